mod api;
mod facts;
mod settings;
mod soap;
mod tags;
mod vm;

use crate::inventory::clouds::adapter::{self, Adapter};
use crate::model::Provider;

pub const ADAPTER: Adapter = Adapter {
    provider: Provider::Vsphere,
    platform: "VSphere",
    scheme: "vsphere",
    default_secret: "vsphere-cloud-credentials",
    vm_id: adapter::last_segment,
    place_of: adapter::no_place,
    state: facts::state,
    facts: facts::facts,
    infrastructure: facts::infrastructure,
    open: api::open,
};
