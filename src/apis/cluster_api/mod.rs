//! Cluster API, in v1beta1 and v1beta2.

mod agent;
mod chain;
mod cluster;
mod link;
mod machine;
mod names;
mod owner;
mod parts;
mod polarity;
pub mod providers;
mod status;
mod writes;

pub use agent::{AGENT_MACHINE, Agent, RawAgent};
pub use chain::Chains;
pub use cluster::Cluster;
pub use link::{Link, RawBootstrapConfig, RawInfraMachine};
pub use machine::RawMachine;
pub use names::{PAUSED_ANNOTATION, cluster_of_machine, cluster_of_node, machine_of_node};
pub use owner::RawOwner;
pub use parts::Parts;
pub use status::Status;
pub use writes::{approve, change_machine, delete_part, release_part};
