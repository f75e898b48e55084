//! Drills beside upstream's own machine controllers. `tests/run real_controllers` runs them, given LAB_CONTROLLERS.

mod cloud;
mod cluster_api;
mod cluster_api_openstack;
mod cluster_api_vsphere;
mod drill;
mod health;
mod kubelet;
pub mod openshift;
mod openshift_openstack;
mod openshift_vsphere;
mod program;
mod recording;
mod stories;
mod tickets;
