//! Stateful fakes of the clouds, and the one suite that every adapter must pass against its fake.

mod conformance;
pub mod fake;
mod nutanix;
mod onprem;
pub mod openstack;
mod ovirt;
mod vsphere;
