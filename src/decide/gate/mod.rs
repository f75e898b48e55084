//! Whether a fix whose guards pass may write now, and if not, when it could: switches, second sighting, Lease, back-off
//! and budget.

mod admission;
mod budget;
mod needs;
mod plan;
mod waits;

pub use admission::Gate;
pub use needs::Needs;
pub use plan::{Awaited, Intent, Place, Plan, Task, Wake};
pub use waits::had_no_effect;
