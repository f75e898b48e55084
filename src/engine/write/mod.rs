//! From a fix that is due to its writes, and what each write leaves behind.

mod apply;
mod events;
mod fixing;
mod trace;
mod verify;

pub use events::leave_finding_events;
pub use fixing::Fixer;
pub use trace::settle_intents;
pub use verify::are_fresh;
