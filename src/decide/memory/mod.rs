//! What a pass leaves in the ledger and the history.

mod departures;
pub mod effects;
pub mod sightings;
