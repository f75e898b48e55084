mod api;
mod engine;
mod facts;
mod vm;

use crate::clouds::adapter::{self, Adapter};

pub const ADAPTER: Adapter = Adapter {
    provider: facts::PROVIDER,
    platform: "oVirt",
    scheme: "ovirt",
    default_secret: "ovirt-credentials",
    vm_id: adapter::last_segment,
    ids: adapter::UUIDS,
    place_of: adapter::no_place,
    state: facts::state,
    power: facts::POWER,
    facts: facts::facts,
    infrastructure: adapter::nothing_in_infrastructure,
    open: api::open,
    logs_in_by_region: false,
    export: None,
    cluster_api: None,
};
