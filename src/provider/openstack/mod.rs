mod api;
pub mod export;
mod facts;
mod keystone;
mod neutron;
mod nova;

use super::Row;
use crate::model::Provider;

pub const ROW: Row = Row {
    provider: Provider::Openstack,
    platform: "OpenStack",
    scheme: "openstack",
    default_secret: "openstack-cloud-credentials",
    vm_id: super::last_segment,
    place_of: super::no_place,
    state: facts::state,
    facts: facts::facts,
    infrastructure: super::nothing_in_infrastructure,
    open: api::open,
};
