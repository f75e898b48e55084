mod api;
mod common;
pub mod export;
mod facts;
mod keystone;
mod neutron;
mod nova;

use crate::inventory::clouds::adapter::{self, Adapter};
use crate::model::Provider;

pub const ADAPTER: Adapter = Adapter {
    provider: Provider::Openstack,
    platform: "OpenStack",
    scheme: "openstack",
    default_secret: "openstack-cloud-credentials",
    vm_id: adapter::last_segment,
    place_of: adapter::no_place,
    state: facts::state,
    facts: facts::facts,
    infrastructure: adapter::nothing_in_infrastructure,
    open: api::open,
};
