//! Plain data, shared by every other layer. How any of it is stored is the business of `formats`.

mod activity;
mod advice;
mod api;
mod approval;
mod batch;
mod chain;
mod checkup;
mod cloud;
mod cloud_command;
mod command;
mod controller;
mod coverage;
mod errors;
mod filter;
mod fleet;
mod groups;
mod health;
mod history;
mod hold;
mod impact;
mod labels;
mod ledger;
mod machine;
mod meta;
mod metal;
mod names;
mod namespaces;
mod objection;
mod objects;
mod owner;
mod past_finding;
mod pdb_index;
mod policy;
mod quote;
mod reason;
mod reason_shapes;
mod reason_signs;
mod report;
mod rivals;
mod roots;
mod scheduled;
mod scope;
mod selector;
mod snapshot;
mod statement;
mod step;
pub mod text;
pub mod time;
mod vm_facts;
mod vocabulary;
mod wanted;
mod word;

pub use activity::*;
pub use advice::*;
pub use api::*;
pub use approval::*;
pub use batch::*;
pub use chain::*;
pub use checkup::*;
pub use cloud::*;
pub use cloud_command::*;
pub use command::*;
pub use controller::*;
pub use coverage::*;
pub use errors::*;
pub use filter::*;
pub use fleet::*;
pub use groups::*;
pub use history::*;
pub use hold::*;
pub use impact::*;
pub use jiff::{SignedDuration, Timestamp};
pub use labels::*;
pub use ledger::*;
pub use machine::*;
pub use meta::*;
pub use metal::*;
pub use names::*;
pub use objection::*;
pub use objects::*;
pub use owner::*;
pub use past_finding::*;
pub use pdb_index::*;
pub use policy::*;
pub use reason_shapes::{Fate, names_a_failure, words_of};
pub use report::*;
pub use rivals::*;
pub use scheduled::*;
pub use scope::*;
pub use selector::*;
pub use snapshot::*;
pub use statement::*;
pub use step::*;
pub use vm_facts::*;
pub use vocabulary::*;
pub use wanted::*;
pub use word::*;

/// Property tests draw the same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
