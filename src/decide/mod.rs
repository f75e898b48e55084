//! From one cluster's snapshot to findings and permits. Pure: no I/O and no clock.

mod advice;
mod checks;
mod decision;
mod effects;
mod facts;
mod fixes;
mod follow_up;
mod gate;
mod guards;
mod join;
mod permit;
mod reads;
mod records;
mod rehearsal;
mod reread;
mod sightings;
mod summary;
mod suspects;

pub use checks::{CHECKS, CheckDefinition};
pub use decision::{Decision, count_faults, decide};
pub use effects::effects_of_unanswered;
pub use facts::Facts;
pub use fixes::{CLUSTER_API_FIXES, METAL_FIXES, fix_definition};
pub use follow_up::{Need, follow_up_reads, nodes_being_drained};
pub use gate::{Awaited, Intent, Place, Task, Wake};
pub use guards::{PODS_REMAIN, guard_definition};
pub use join::keep_relevant;
pub use permit::{CloudWrite, ClusterWrite, Expiry, MachineChange, Permit, Permitted};
pub use reads::{ChainKey, Read, Request};
pub use records::host_records;
pub use rehearsal::{LocationProof, Rehearsal, Weight, location_proofs, rehearsal_reads, rehearse};
pub use reread::{last_look_reads, reads_before_write, reads_to_revisit};
pub use suspects::reads_to_confirm;
