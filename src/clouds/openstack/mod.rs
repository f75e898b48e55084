mod api;
mod cluster_api;
mod common;
mod export;
mod facts;
mod keystone;
mod neutron;
mod nova;

use crate::clouds::adapter::{self, Adapter};

pub const ADAPTER: Adapter = Adapter {
    provider: facts::PROVIDER,
    platform: "OpenStack",
    scheme: "openstack",
    default_secret: "openstack-cloud-credentials",
    vm_id: adapter::last_segment,
    ids: adapter::UUIDS,
    place_of: adapter::no_place,
    state: facts::state,
    power: facts::POWER,
    facts: facts::facts,
    infrastructure: adapter::nothing_in_infrastructure,
    open: api::open,
    logs_in_by_region: false,
    export: Some(export::FORMAT),
    cluster_api: Some(cluster_api::ROW),
};
