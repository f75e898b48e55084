mod activity;
mod api;
mod cluster_api;
mod facts;
mod settings;
mod soap;
mod tags;
mod vm;

use crate::clouds::adapter::{self, Adapter};

pub const ADAPTER: Adapter = Adapter {
    provider: facts::PROVIDER,
    platform: "VSphere",
    scheme: "vsphere",
    default_secret: "vsphere-cloud-credentials",
    vm_id: adapter::last_segment,
    ids: adapter::UUIDS,
    place_of: adapter::no_place,
    state: facts::state,
    power: facts::POWER,
    facts: facts::facts,
    infrastructure: facts::infrastructure,
    open: api::open,
    logs_in_by_region: false,
    export: None,
    cluster_api: Some(cluster_api::ROW),
};
