//! Each fix as its guards and its ladder of steps.

mod cleanups;
mod definition;
mod deletion;
mod leftovers;
mod metal;
mod out_of_service;
mod ownerless;
mod parts;
mod proposal;
mod status;

pub use cleanups::{cleanups, finished_cleanups};
pub use definition::{
    CLUSTER_API_FIXES, LEFTOVERS, METAL_FIXES, fix_definition, fix_definition_for,
};
pub use deletion::{delete_instance, finish_without_vm, learned_ids};
pub use leftovers::left_behind;
pub use metal::{release_on_metal, revive_on_metal};
pub use out_of_service::mark_out_of_service;
pub use ownerless::{delete_node, delete_orphan};
pub use proposal::{Proposal, Rung};
pub use status::{mark_failed, mark_unknown, revive};
