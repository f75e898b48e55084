//! What the auditor remembers between passes: a ledger for each cluster.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::errors::WriteError;
use super::meta::{ClusterId, NamespacedName};
use super::scope::Scope;
use super::snapshot::Survey;
use super::step::StepId;
use super::text::clip;
use super::time::{after, hours, minutes};
use super::vocabulary::{Action, Cause, Check};

pub const MAX_SIGHTINGS: usize = 2000;
pub const MAX_RECORDS: usize = 400;
pub const RECORDS_KEPT_FOR: SignedDuration = hours(24 * 7);
pub const TRIES_BEFORE_GIVING_UP: u32 = 3;
const LONGEST_BACK_OFF: SignedDuration = minutes(10);

/// All that is stored on one audited cluster.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ledgers {
    /// The audited cluster's infrastructure name.
    pub cluster: String,
    pub audited: Ledger,
    pub workloads: BTreeMap<NamespacedName, Ledger>,
    /// By the credential's namespace and the scope's name.
    pub rejected_logins: BTreeMap<String, RejectedLogin>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ledger {
    pub created: Timestamp,
    /// The number of the current pass.
    pub pass: u64,
    pub sightings: BTreeMap<SightingKey, Sighting>,
    /// By object id.
    pub records: BTreeMap<String, Record>,
    pub spent: Vec<Spend>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SightingKey {
    pub check: Check,
    pub object_id: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Sighting {
    pub first: Timestamp,
    pub last: Timestamp,
    /// Present while every guard of its fix passes.
    pub evidence: Option<Evidence>,
    /// Every pass since then has found the VM stopped.
    pub stopped_since: Option<Timestamp>,
}

/// The grounds for a fix, unchanged since a given pass.
#[derive(Debug, Clone, PartialEq)]
pub struct Evidence {
    pub grounds: Grounds,
    pub since: Timestamp,
    pub pass: u64,
}

/// What must stay the same between two sightings.
#[derive(Debug, Clone, PartialEq)]
pub struct Grounds {
    pub cause: Cause,
    pub action: Action,
    /// Which VM, down to its incarnation, in a form that is only ever compared.
    pub vm: String,
}

/// What has been learned about, or done to, one object.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record {
    pub name: String,
    pub touched: Timestamp,
    /// The id of a VM that the Machine never recorded.
    pub learned_id: Option<String>,
    pub cleanup: Option<Cleanup>,
    pub released: Option<Timestamp>,
    pub revivals: u32,
    /// Intents, each stored before its write.
    pub attempts: BTreeMap<StepId, Attempt>,
}

/// The leftovers of a VM, noted before it was deleted.
#[derive(Debug, Clone, PartialEq)]
pub struct Cleanup {
    pub namespace: String,
    pub scope: Scope,
    pub instance: String,
    pub resources: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Attempt {
    pub action: Action,
    pub at: Timestamp,
    pub count: u32,
    pub error: Option<String>,
    pub refused: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Spend {
    pub object: String,
    pub action: Action,
    pub at: Timestamp,
    pub pass: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RejectedLogin {
    /// The version of the Secret or files, which says nothing of what they hold.
    pub credentials_version: String,
    pub at: Timestamp,
    pub detail: String,
}

impl Ledgers {
    pub fn new(now: Timestamp) -> Self {
        Self { audited: Ledger { created: now, ..Ledger::default() }, ..Self::default() }
    }

    pub fn of(&self, cluster: &ClusterId) -> Option<&Ledger> {
        match cluster {
            ClusterId::Audited => Some(&self.audited),
            ClusterId::Workload(name) => self.workloads.get(name),
        }
    }

    pub fn of_mut(&mut self, cluster: &ClusterId) -> Option<&mut Ledger> {
        match cluster {
            ClusterId::Audited => Some(&mut self.audited),
            ClusterId::Workload(name) => self.workloads.get_mut(name),
        }
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Ledger> {
        std::iter::once(&mut self.audited).chain(self.workloads.values_mut())
    }

    /// Drops what has expired by `now`, and counts a new pass.
    pub fn begin_pass(&mut self, now: Timestamp, forget_after: SignedDuration) {
        self.rejected_logins.retain(|_, login| now.duration_since(login.at) < hours(1));
        self.all_mut().for_each(|ledger| ledger.begin_pass(now, forget_after));
        self.workloads.retain(|_, ledger| !ledger.is_empty());
    }

    /// Gives each workload cluster a ledger. Version 1 kept its sightings among the audited cluster's, so they move.
    pub fn open_for(&mut self, survey: &Survey) {
        for snapshot in &survey.workloads {
            let ClusterId::Workload(name) = &snapshot.cluster else { continue };
            let audited = &mut self.audited;
            self.workloads.entry(name.clone()).or_insert_with(|| {
                let machines = snapshot.machines.iter().map(|machine| &machine.meta);
                let ids: BTreeSet<String> =
                    machines.chain(snapshot.nodes.iter().map(|node| &node.meta)).map(|meta| meta.key()).collect();
                let sightings = audited.sightings.extract_if(.., |key, _| ids.contains(&key.object_id)).collect();
                Ledger { created: audited.created, pass: audited.pass, sightings, ..Ledger::default() }
            });
        }
    }
}

impl Ledger {
    pub fn is_empty(&self) -> bool {
        self.sightings.is_empty() && self.records.is_empty() && self.spent.is_empty()
    }

    fn begin_pass(&mut self, now: Timestamp, forget_after: SignedDuration) {
        let age = |then: Timestamp| now.duration_since(then);
        self.sightings.retain(|_, sighting| age(sighting.last).abs() <= forget_after);
        self.spent.retain(|spend| age(spend.at) < hours(1));
        self.records.retain(|_, record| age(record.touched) < RECORDS_KEPT_FOR);
        self.pass = self.pass.saturating_add(1);
    }

    /// The record of an object, made if need be at the cost of the stalest other one.
    pub fn touch(&mut self, id: &str, name: &str, now: Timestamp) -> &mut Record {
        if self.records.len() >= MAX_RECORDS && !self.records.contains_key(id) {
            let stalest = self.records.iter().min_by_key(|(_, record)| (record.cleanup.is_some(), record.touched));
            if let Some(id) = stalest.map(|(id, _)| id.clone()) {
                self.records.remove(&id);
            }
        }
        let record = self.records.entry(id.to_owned()).or_default();
        name.clone_into(&mut record.name);
        record.touched = now;
        record
    }

    /// Drops the staler half of its records or, with none to spare, half of its sightings. The budget is never shed.
    /// False if there was nothing to drop.
    pub fn shed(&mut self) -> bool {
        let mut by_age: Vec<_> = self.records.iter().map(|(id, record)| (record.touched, id.clone())).collect();
        by_age.sort();
        by_age.truncate(by_age.len() / 2);
        if by_age.is_empty() {
            let count = self.sightings.len();
            self.sightings = std::mem::take(&mut self.sightings).into_iter().take(count / 2).collect();
            return count > 0;
        }
        for (_, id) in by_age {
            self.records.remove(&id);
        }
        true
    }

    pub fn attempt(&self, id: &str, step: &StepId) -> Option<&Attempt> {
        self.records.get(id)?.attempts.get(step)
    }

    pub fn record_result(&mut self, id: &str, step: &StepId, result: &Result<(), WriteError>) {
        let Some(record) = self.records.get_mut(id) else { return };
        let Some(attempt) = record.attempts.get_mut(step) else { return };
        match result {
            // Counted here and not with the intent, lest two crashes look like two relapses.
            Ok(()) => record.revivals = record.revivals.saturating_add((*step == StepId::Revive).into()),
            Err(WriteError::Conflict(_) | WriteError::NotSent(_)) => drop(record.attempts.remove(step)),
            Err(error) => {
                attempt.error = Some(clip(&error.to_string()));
                attempt.refused = matches!(error, WriteError::Refused(_));
            }
        }
    }
}

impl Attempt {
    /// The wait doubles with each try.
    pub fn retry_at(&self, first_wait: SignedDuration) -> Timestamp {
        let doublings = self.count.saturating_sub(1).min(16);
        let wait = first_wait.max(SignedDuration::from_secs(5)).saturating_mul(1 << doublings);
        after(self.at, wait.min(LONGEST_BACK_OFF))
    }
}

/// The stored ledgers, and what this pass may do with them.
#[derive(Debug, Clone, Default)]
pub struct LedgerState {
    pub ledgers: Option<Ledgers>,
    /// This pass adds its sightings, so something not yet in the ledger is new.
    pub recording: bool,
    pub holds_lease: bool,
    /// Why the stored ledgers cannot be used.
    pub error: Option<String>,
}

impl LedgerState {
    pub fn memory_of(&self, cluster: &ClusterId) -> Memory<'_> {
        Memory {
            ledger: self.ledgers.as_ref().and_then(|ledgers| ledgers.of(cluster)),
            recording: self.recording,
            holds_lease: self.holds_lease,
            error: self.error.as_deref(),
        }
    }
}

/// One cluster's ledger, as a decision sees it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Memory<'a> {
    pub ledger: Option<&'a Ledger>,
    pub recording: bool,
    pub holds_lease: bool,
    pub error: Option<&'a str>,
}

impl<'a> Memory<'a> {
    pub fn record(self, id: &str) -> Option<&'a Record> {
        self.ledger?.records.get(id)
    }

    pub fn records(self) -> impl Iterator<Item = (&'a String, &'a Record)> {
        self.ledger.into_iter().flat_map(|ledger| &ledger.records)
    }

    pub fn sighting(self, check: Check, object_id: &str) -> Option<&'a Sighting> {
        self.ledger?.sightings.get(&SightingKey { check, object_id: object_id.to_owned() })
    }

    /// The step got a clear no, or has been tried too often to expect better.
    pub fn has_given_up(self, id: &str, step: &StepId) -> bool {
        let attempt = self.ledger.and_then(|ledger| ledger.attempt(id, step));
        attempt.is_some_and(|attempt| attempt.refused || attempt.count >= TRIES_BEFORE_GIVING_UP)
    }
}
