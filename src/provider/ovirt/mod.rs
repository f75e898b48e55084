mod api;
mod engine;
mod facts;
mod vm;

use super::Row;
use crate::model::Provider;

pub const ROW: Row = Row {
    provider: Provider::Ovirt,
    platform: "oVirt",
    scheme: "ovirt",
    default_secret: "ovirt-credentials",
    vm_id: super::last_segment,
    place_of: super::no_place,
    state: facts::state,
    facts: facts::facts,
    infrastructure: super::nothing_in_infrastructure,
    open: api::open,
};
