//! One audit of a world, and what its report says.

use crate::decide::{Facts, decide};
use crate::model::*;
use crate::simulation::stage::{Stage, fix_of, lines};
use crate::simulation::world::World;

/// An audit that keeps no ledger, so that every fault with no date of its own counts.
pub fn audit(setup: impl FnOnce(&mut World)) -> Report {
    audit_edited(setup, |_| {})
}

/// For what the simulated servers cannot be made to say.
pub fn audit_edited(setup: impl FnOnce(&mut World), edit: impl FnOnce(&mut Snapshot)) -> Report {
    let stage = Stage {
        policy: Policy::default(),
        ..Stage::with(setup)
    };
    let mut reading = stage.try_pass().unwrap().reading;
    edit(&mut reading.survey.audited);
    decide(Facts::new(
        &reading.survey.audited,
        &reading.ledger_state,
        &stage.policy,
        reading.now,
    ))
    .0
}

pub fn says(report: &Report, words: &str) -> bool {
    lines(report).concat().contains(words)
}

pub fn objections(report: &Report) -> Vec<String> {
    fix_of(report, "w")
        .1
        .objections()
        .map(|(_, objection)| objection.id.clone())
        .collect()
}
