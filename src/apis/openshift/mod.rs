//! OpenShift's Machine API.

mod machine;
mod names;
mod writes;

pub use machine::{ProviderFields, RawMachine, defers_to_cluster_api, is_migrated_to_cluster_api};
pub use names::{MIRROR_NAMESPACE, machine_of_node};
pub use writes::{approve, change_machine, release_ip_claim, touched_by};
