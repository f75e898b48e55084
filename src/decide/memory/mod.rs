//! What a pass leaves in the ledger and the history.

pub mod chronicle;
mod departures;
pub mod effects;
pub mod sightings;
