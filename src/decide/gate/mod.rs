//! Whether a fix whose guards pass may write now: switches, second sighting, Lease, back-off and budget.

mod admission;
mod budget;
mod plan;

pub use admission::Gate;
pub use plan::{Intent, Place, Plan, Task};
