//! Plain data, shared by every other layer.

mod cloud;
mod failure;
mod ledger;
mod machine;
mod objects;
mod policy;
mod report;
mod selector;
mod snapshot;
pub mod text;
pub mod time;
mod vocabulary;

pub use cloud::*;
pub use failure::*;
pub use jiff::{SignedDuration, Timestamp};
pub use ledger::*;
pub use machine::*;
pub use objects::*;
pub use policy::*;
pub use report::*;
pub use selector::*;
pub use snapshot::*;
pub use vocabulary::*;

/// Property tests draw the same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
