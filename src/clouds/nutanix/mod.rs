mod api;
mod cluster_api;
mod facts;
mod marks;
mod prism;
mod v3;
mod v4;

use crate::clouds::adapter::{self, Adapter};

pub const ADAPTER: Adapter = Adapter {
    provider: facts::PROVIDER,
    platform: "Nutanix",
    scheme: "nutanix",
    default_secret: "nutanix-credentials",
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
