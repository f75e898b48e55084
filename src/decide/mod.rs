//! From one cluster's snapshot to findings and permits. Pure: no I/O and no clock. It names no cloud, and knows
//! neither Machine API's details.

mod checks;
mod decision;
mod facts;
mod fixes;
mod follow_up;
mod gate;
mod guards;
mod join;
mod permit;
mod reads;
mod records;
mod sightings;
mod summary;

pub use checks::{CHECKS, CheckDefinition};
pub use decision::{Decision, decide};
pub use facts::Facts;
pub use fixes::fix_definition;
pub use follow_up::{follow_up_reads, last_look_reads, nodes_being_drained, reads_before_write};
pub use gate::{Intent, Place, Task};
pub use guards::guard_definition;
pub use permit::{CloudWrite, ClusterWrite, Expiry, MachineChange, Permit, Permitted};
pub use reads::{Read, Request};
pub use records::host_records;
