//! Each fix as its guards and its ladder of steps.

mod cleanups;
mod definition;
mod deletion;
mod leftovers;
mod out_of_service;
mod parts;
mod pauses;
mod proposal;
mod replacement;
mod short_ladders;

pub use cleanups::{cleanups, finished_cleanups};
pub use definition::{
    CLUSTER_API_FIXES, LEFTOVERS, METAL_FIXES, RELEASE_ON_METAL3, REPLACEMENTS, fix_definition,
    fix_definition_for,
};
pub use deletion::{delete_instance, finish_without_vm, learned_ids, steps_to_finish};
pub use leftovers::left_behind;
pub use out_of_service::mark_out_of_service;
pub use pauses::lift_pause;
pub use proposal::{Proposal, Rung};
pub use replacement::{best_of, nudge, replace};
pub use short_ladders::{
    delete_node, delete_orphan, mark_failed, mark_unknown, release_on_metal, revive,
};
