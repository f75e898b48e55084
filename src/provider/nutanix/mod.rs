mod api;
mod facts;
mod prism;
mod v3;
mod v4;

use super::Row;
use crate::model::Provider;

pub const ROW: Row = Row {
    provider: Provider::Nutanix,
    platform: "Nutanix",
    scheme: "nutanix",
    default_secret: "nutanix-credentials",
    vm_id: super::last_segment,
    place_of: super::no_place,
    state: facts::state,
    facts: facts::facts,
    infrastructure: facts::infrastructure,
    open: api::open,
};
