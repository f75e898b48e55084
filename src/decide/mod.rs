//! From one cluster's snapshot to findings and permits. Pure: no I/O and no clock.

mod advice;
mod checks;
mod decision;
mod facts;
mod fixes;
mod gate;
mod guards;
mod join;
mod memory;
mod permit;
mod reads;
mod story;
mod views;

pub use checks::{CHECKS, CheckDefinition, all_ages};
pub use decision::{Decision, count_faults, decide};
pub use facts::Facts;
pub use fixes::{CLUSTER_API_FIXES, METAL_FIXES, RELEASE_ON_METAL3, REPLACEMENTS, fix_definition};
pub use gate::{Awaited, Intent, Needs, Place, Task, Wake};
pub use guards::{PODS_REMAIN, guard_definition};
pub use join::{keep_relevant, share_file};
pub use memory::chronicle::Look;
pub use memory::effects::effects_of_unanswered;
pub use permit::{CloudWrite, ClusterWrite, Expiry, MachineChange, Permit, Permitted};
pub use reads::after_lists::{Need, detail_reads, nodes_whose_pods_matter};
pub use reads::before_write::{last_look_reads, reads_before_write, reads_to_revisit};
pub use reads::declared::{ChainKey, Read, Request, events_query};
pub use reads::suspects::reads_to_confirm;
pub use views::asked::{LogQuery, log_query, node_under};
pub use views::goals::{Sight, sights};
pub use views::groups::{
    Group, Replaced, deletions_ahead, groups_named, health_checks_around, lately_replaced,
};
pub use views::lineage::lineage;
pub use views::records::host_records;
pub use views::rehearsal::{
    LocationProof, Rehearsal, Weight, location_proofs, rehearsal_reads, rehearse,
};
