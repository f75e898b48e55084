//! Cluster API's fixes, on real API servers with upstream's CRDs and the chart's roles. No controller runs.

pub mod fleet;
mod holds;
mod kubevirt;
mod openshift;
mod other_clouds;
mod real_aws;
mod real_openstack;
pub mod real_vsphere;
