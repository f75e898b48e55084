//! The stored and published forms, each with its own types and its own version. Other programs and later releases
//! read them, so a field here is never renamed or removed, whatever happens to the model.

pub mod approval;
pub mod checkup;
mod cloud;
pub mod fleet;
pub mod history;
pub mod ledger;
pub mod report;
pub mod snapshot;
mod stored;
mod unknown;
mod unusable;

pub use unusable::Unusable;
