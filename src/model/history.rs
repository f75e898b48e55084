//! What has happened on a cluster: its latest findings, the auditor's latest steps, and totals that outlast those.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::past_finding::PastFinding;
use super::time::hours;
use super::vocabulary::{Action, ObjectKind, StepResult};
use super::wanted::is_meant;
use super::word::{Unknowns, Word};

pub const MAX_HISTORY_STEPS: usize = 1000;
pub const HISTORY_KEPT_FOR: SignedDuration = hours(24 * 30);
/// The upper bounds of `heal_duration_seconds`.
pub const HEAL_BUCKETS: [u64; 7] = [300, 900, 1200, 1800, 3600, 14_400, 86_400];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct History {
    /// Oldest first.
    pub steps: Vec<PastStep>,
    /// By [`PastFinding::key`].
    pub findings: BTreeMap<String, PastFinding>,
    pub totals: BTreeMap<(Word<Action>, Word<StepResult>), u64>,
    pub heals: Heals,
    pub unknowns: Unknowns,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PastStep {
    pub at: Timestamp,
    pub kind: Word<ObjectKind>,
    pub namespace: String,
    pub name: String,
    pub id: String,
    pub action: Word<Action>,
    /// In words, which nothing reads back.
    pub step: String,
    /// It is what its fix is named for, and not a preparation or a cleanup.
    pub is_main: bool,
    pub result: Word<StepResult>,
    pub error: String,
    pub evidence: String,
    pub stuck_since: Option<Timestamp>,
    /// The account that made the write.
    pub by: String,
    pub waiver: Option<UsedWaiver>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct UsedWaiver {
    pub objections: Vec<String>,
    pub by: String,
    pub reason: String,
}

/// How long faults had lasted when their first fix was made.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Heals {
    pub count: u64,
    pub seconds: u64,
    /// For each of [`HEAL_BUCKETS`], how many took no longer.
    pub within: Vec<u64>,
}

impl PastStep {
    pub fn stuck_for(&self) -> Option<SignedDuration> {
        Some(
            self.at
                .duration_since(self.stuck_since?)
                .max(SignedDuration::ZERO),
        )
    }

    /// `name` is a name or an id, and may start with a kind or a namespace.
    pub fn is_about(&self, name: &str) -> bool {
        self.id == name || is_meant(name, &self.namespace, &self.name)
    }

    pub fn has_failed(&self) -> bool {
        self.result.is(StepResult::Failed)
    }

    pub fn is_a_fix(&self) -> bool {
        self.is_main && !self.has_failed()
    }
}

impl History {
    /// Drops this many findings: those that ended first, and then the latest to begin. No step makes room for one.
    pub fn shed_findings(&mut self, count: usize) {
        let mut order = Vec::from_iter(&self.findings);
        order.sort_by_key(|(_, past)| {
            (
                past.is_open(),
                past.end.as_ref().map(|end| end.at),
                Reverse(past.began),
            )
        });
        let keys: Vec<String> = order
            .into_iter()
            .take(count)
            .map(|(key, _)| key.clone())
            .collect();
        for key in keys {
            self.findings.remove(&key);
        }
    }

    /// It grows with each step that is added.
    pub fn progress(&self) -> impl Ord + use<> {
        let latest = self.steps.iter().map(|step| step.at).max();
        (
            self.totals
                .values()
                .fold(0, |sum: u64, count| sum.saturating_add(*count)),
            latest,
            self.steps.len(),
        )
    }

    /// Adds a step whose result was learned late, unless it is there already. It takes the place of a false failure.
    pub fn settle(&mut self, step: PastStep) {
        let is_same = |known: &PastStep| {
            (&known.id, &known.step, known.at) == (&step.id, &step.step, step.at)
        };
        if let Some(index) = self.steps.iter().position(is_same) {
            let has_failed = self.steps.get(index).is_some_and(PastStep::has_failed);
            if !has_failed || !step.result.is(StepResult::Applied) {
                return;
            }
            self.steps.remove(index);
        }
        self.add(step);
        self.steps.sort_by_key(|step| step.at);
    }

    pub fn add(&mut self, step: PastStep) {
        if step.is_main || step.has_failed() {
            let total = self
                .totals
                .entry((step.action.clone(), step.result.clone()))
                .or_default();
            *total = total.saturating_add(1);
        }
        let is_same_fault =
            |earlier: &PastStep| earlier.id == step.id && earlier.stuck_since == step.stuck_since;
        let is_first_fix = step.is_a_fix()
            && !self
                .steps
                .iter()
                .any(|earlier| earlier.is_a_fix() && is_same_fault(earlier));
        if is_first_fix && let Some(duration) = step.stuck_for() {
            self.heals.add(duration.as_secs().unsigned_abs());
        }
        self.steps
            .retain(|earlier| step.at.duration_since(earlier.at) < HISTORY_KEPT_FOR);
        self.steps.push(step);
        self.steps
            .drain(..self.steps.len().saturating_sub(MAX_HISTORY_STEPS));
    }
}

impl Heals {
    fn add(&mut self, seconds: u64) {
        self.count = self.count.saturating_add(1);
        self.seconds = self.seconds.saturating_add(seconds);
        self.within.resize(HEAL_BUCKETS.len(), 0);
        for (count, bound) in self.within.iter_mut().zip(HEAL_BUCKETS) {
            *count = count.saturating_add((seconds <= bound).into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::after;

    fn step(hour: i64) -> PastStep {
        PastStep {
            at: after(Timestamp::UNIX_EPOCH, hours(hour)),
            kind: ObjectKind::Machine.into(),
            namespace: String::new(),
            name: "w".to_owned(),
            id: hour.to_string(),
            action: Action::Revive.into(),
            step: String::new(),
            is_main: true,
            result: StepResult::Applied.into(),
            error: String::new(),
            evidence: String::new(),
            stuck_since: None,
            by: String::new(),
            waiver: None,
        }
    }

    #[test]
    fn it_keeps_a_thousand_steps_or_thirty_days_and_the_totals_for_ever() {
        let mut history = History::default();
        (0..1200).for_each(|_| history.add(step(0)));
        history.add(step(24 * 30 - 1));
        assert_eq!(history.steps.len(), MAX_HISTORY_STEPS);
        history.add(step(24 * 30));
        assert_eq!(
            (history.steps.len(), history.totals.values().sum()),
            (2, 1202_u64)
        );
    }
}
