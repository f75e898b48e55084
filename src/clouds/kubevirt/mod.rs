mod api;
mod cluster_api;
mod vm;

use super::adapter::{self, Adapter};
use crate::model::VmFacts;

pub const ADAPTER: Adapter = Adapter {
    provider: vm::PROVIDER,
    platform: "KubeVirt",
    scheme: "kubevirt",
    // Only Cluster API has a provider for it.
    default_secret: "",
    vm_id: adapter::last_segment,
    ids: adapter::UUIDS,
    place_of: adapter::no_place,
    state: vm::state,
    power: vm::POWER,
    facts: |_| Ok(VmFacts::default()),
    infrastructure: adapter::nothing_in_infrastructure,
    open: api::open,
    logs_in_by_region: false,
    export: None,
    cluster_api: Some(cluster_api::ROW),
};
