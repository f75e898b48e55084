mod api;
mod engine;
mod facts;
mod vm;

use crate::inventory::clouds::adapter::{self, Adapter};
use crate::model::Provider;

pub const ADAPTER: Adapter = Adapter {
    provider: Provider::Ovirt,
    platform: "oVirt",
    scheme: "ovirt",
    default_secret: "ovirt-credentials",
    vm_id: adapter::last_segment,
    place_of: adapter::no_place,
    state: facts::state,
    facts: facts::facts,
    infrastructure: adapter::nothing_in_infrastructure,
    open: api::open,
};
