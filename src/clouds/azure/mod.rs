mod activity;
mod api;
mod cluster_api;
mod export;
mod facts;
mod leftovers;
mod login;
mod permissions;
mod vm;

use crate::clouds::adapter::{self, Adapter};

pub const ADAPTER: Adapter = Adapter {
    provider: facts::PROVIDER,
    platform: "Azure",
    scheme: "azure",
    default_secret: "azure-cloud-credentials",
    vm_id: facts::vm_id,
    ids: adapter::PATHS,
    place_of: facts::place_of,
    state: facts::state,
    power: facts::POWER,
    facts: facts::facts,
    infrastructure: facts::infrastructure,
    open: api::open,
    logs_in_by_region: false,
    export: Some(export::FORMAT),
    cluster_api: Some(cluster_api::ROW),
};
