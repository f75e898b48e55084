//! Cluster API, in v1beta1 and v1beta2.

mod cluster;
mod infra_machine;
mod machine;
mod names;
mod status;

pub use cluster::{Cluster, RawCluster};
pub use infra_machine::{InfraMachine, RawInfraMachine};
pub use machine::RawMachine;
pub use names::{PAUSED_ANNOTATION, cluster_of_machine, cluster_of_node, machine_of_node};
