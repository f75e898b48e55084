//! The checks on what hosts hang from. They only report.

mod account;
pub mod cluster_stuck;
pub mod control_plane_stuck;
pub mod pool_stuck;
mod replicas;
mod trouble;
