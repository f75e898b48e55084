mod api;
mod facts;
mod settings;
mod soap;
mod tags;
mod vm;

use super::Row;
use crate::model::Provider;

pub const ROW: Row = Row {
    provider: Provider::Vsphere,
    platform: "VSphere",
    scheme: "vsphere",
    default_secret: "vsphere-cloud-credentials",
    vm_id: super::last_segment,
    place_of: super::no_place,
    state: facts::state,
    facts: facts::facts,
    infrastructure: facts::infrastructure,
    open: api::open,
};
