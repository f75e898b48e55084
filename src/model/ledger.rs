//! What the auditor remembers between passes: a ledger for each cluster.

use super::chain::Site;
use super::scheduled::Scheduled;
use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::errors::WriteError;
use super::history::PastStep;
use super::meta::{ClusterId, NamespacedName};
use super::names::{Age, Cause, Check};
use super::scope::Scope;
use super::snapshot::{Snapshot, Survey};
use super::step::StepId;
use super::text::clip;
use super::time::{after, hours, minutes};
use super::vocabulary::Action;
use super::word::Unknowns;

pub const MAX_SIGHTINGS: usize = 2000;
const MAX_UNANSWERED: usize = 50;
pub const MAX_RECORDS: usize = 400;
pub const RECORDS_KEPT_FOR: SignedDuration = hours(24 * 7);
pub const TRIES_BEFORE_GIVING_UP: u32 = 3;
/// A VM that no pass has been able to see for this long is forgotten.
const DEPARTURES_KEPT_FOR: SignedDuration = hours(24);
const LONGEST_BACK_OFF: SignedDuration = minutes(10);

/// All that is stored on one audited cluster.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ledgers {
    /// The audited cluster's infrastructure name.
    pub cluster: String,
    /// Whose ledger `audited` is. A workload cluster with a ConfigMap of its own has its ledger in that place.
    pub home: ClusterId,
    pub audited: Ledger,
    pub workloads: BTreeMap<NamespacedName, Ledger>,
    /// By the credential's namespace and the scope's name.
    pub rejected_logins: BTreeMap<String, RejectedLogin>,
    /// The ages that the scheduled auditor goes by, and so `explain` too.
    pub scheduled_ages: BTreeMap<Age, SignedDuration>,
    pub scheduled: Option<Scheduled>,
    pub unknowns: Unknowns,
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
    /// By id, when a scope first missed the VM of a Node that has been Ready since.
    pub missing_vms: BTreeMap<String, Timestamp>,
    /// By object id. It is kept only while there are more objects to read than one pass may.
    pub turns: BTreeMap<String, Turn>,
    /// A workload cluster's, for when the object that has it is gone.
    pub site: Site,
    /// By the name of each of a Cluster's own scopes, the version of the credentials with which it last showed one of
    /// that Cluster's VMs.
    pub proven_scopes: BTreeMap<String, String>,
    /// The writes that were begun and whose answers were not seen, each as the history would have it.
    pub unanswered: Vec<(StepId, PastStep)>,
    /// By id, the VMs that should go with their Machines. One that stays is a leak, whatever marks it lacks.
    pub departures: BTreeMap<String, Departure>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Departure {
    pub machine: String,
    /// The name of its cloud.
    pub cloud: String,
    /// When its Machine was last seen.
    pub left: Timestamp,
    /// When either was.
    pub seen: Timestamp,
}

/// An object's last turn at the detail reads.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Turn {
    pub pass: u64,
    /// Before those reads, its fix looked as if it could run.
    pub was_promising: bool,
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
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grounds {
    pub cause: Cause,
    pub action: Action,
    /// Which VM, down to its incarnation, in a form that is only ever compared.
    pub vm: String,
}

impl Grounds {
    /// Skipping the drain and releasing the finalizer are two rungs of one ladder, on the same absence.
    pub fn are_for_release(&self) -> bool {
        self.action.is_release()
    }

    /// A sighting with these grounds counts as one of the other's.
    pub fn serve_for(&self, other: &Self) -> bool {
        let is_one_ladder = self.are_for_release() && other.are_for_release();
        self.cause == other.cause
            && self.vm == other.vm
            && (self.action == other.action || is_one_ladder)
    }
}

/// What has been learned about, or done to, one object.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record {
    pub name: String,
    pub touched: Timestamp,
    /// The id of a VM, or the UID of a BareMetalHost, that the Machine never recorded.
    pub learned_id: Option<String>,
    pub cleanup: Option<Cleanup>,
    pub released: Option<Timestamp>,
    pub revivals: u32,
    pub deletion: Option<Deletion>,
    /// When a fix last failed, conflicted or had no effect. Until one succeeds, the object is at the back of every queue.
    pub set_back: Option<Timestamp>,
    /// Intents, each stored before its write.
    pub attempts: BTreeMap<StepId, Attempt>,
}

/// A VM that the auditor has set out to delete.
#[derive(Debug, Clone, PartialEq)]
pub struct Deletion {
    /// The scope that showed it.
    pub scope: Scope,
    pub vm: String,
    /// When the cloud was seen to act on the request.
    pub took_effect: Option<Timestamp>,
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
    /// None in a ledger of version 1.
    pub step: Option<StepId>,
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
        Self {
            audited: Ledger {
                created: now,
                ..Ledger::default()
            },
            ..Self::default()
        }
    }

    pub fn of(&self, cluster: &ClusterId) -> Option<&Ledger> {
        match cluster {
            _ if *cluster == self.home => Some(&self.audited),
            ClusterId::Audited => None,
            ClusterId::Workload(name) => self.workloads.get(name),
        }
    }

    pub fn of_mut(&mut self, cluster: &ClusterId) -> Option<&mut Ledger> {
        match cluster {
            _ if *cluster == self.home => Some(&mut self.audited),
            ClusterId::Audited => None,
            ClusterId::Workload(name) => self.workloads.get_mut(name),
        }
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Ledger> {
        std::iter::once(&mut self.audited).chain(self.workloads.values_mut())
    }

    /// Drops what has expired by `now`, and counts a new pass.
    pub fn begin_pass(&mut self, now: Timestamp, forget_after: SignedDuration) {
        self.rejected_logins
            .retain(|_, login| now.duration_since(login.at).abs() < hours(1));
        self.all_mut()
            .for_each(|ledger| ledger.begin_pass(now, forget_after));
        self.workloads.retain(|_, ledger| !ledger.is_empty());
    }

    /// Gives each workload cluster a ledger. Version 1 kept its sightings among the audited cluster's, so they move.
    pub fn open_for(&mut self, survey: &Survey) {
        let present: BTreeSet<_> = survey
            .snapshots()
            .filter_map(Snapshot::workload_name)
            .collect();
        // A workload cluster with no Machine names no scope. The audited cluster reads all that are shared.
        let occupied = survey
            .workloads
            .iter()
            .filter(|it| !it.machines.is_empty() || it.has_own_scopes());
        let occupied: BTreeSet<_> = occupied.filter_map(Snapshot::workload_name).collect();
        for (_, ledger) in self
            .workloads
            .iter_mut()
            .filter(|(name, _)| !occupied.contains(name))
        {
            self.audited.departures.append(&mut ledger.departures);
        }
        self.workloads
            .retain(|name, ledger| present.contains(name) || ledger.outlasts_its_cluster());
        for snapshot in &survey.workloads {
            let ClusterId::Workload(name) = &snapshot.cluster else {
                continue;
            };
            let audited = &mut self.audited;
            self.workloads.entry(name.clone()).or_insert_with(|| {
                let machines = snapshot.machines.iter().map(|machine| &machine.meta);
                let ids: BTreeSet<String> = machines
                    .chain(snapshot.nodes.iter().map(|node| &node.meta))
                    .map(|meta| meta.key())
                    .collect();
                let sightings = audited
                    .sightings
                    .extract_if(.., |key, _| ids.contains(&key.object_id))
                    .collect();
                Ledger {
                    created: audited.created,
                    pass: audited.pass,
                    sightings,
                    ..Ledger::default()
                }
            });
        }
    }
}

impl Ledger {
    pub fn is_empty(&self) -> bool {
        self.sightings.is_empty()
            && self.records.is_empty()
            && self.spent.is_empty()
            && self.missing_vms.is_empty()
            && self.turns.is_empty()
            && self.unanswered.is_empty()
            && self.departures.is_empty()
    }

    /// Something in it is pending, or worth reporting, even if its Cluster has gone. Each of these expires.
    pub fn outlasts_its_cluster(&self) -> bool {
        let matters = |record: &Record| record.cleanup.is_some() || !record.attempts.is_empty();
        !self.sightings.is_empty()
            || !self.spent.is_empty()
            || !self.departures.is_empty()
            || self.records.values().any(matters)
    }

    /// A step is only ever tried again because its last try had no effect.
    pub fn await_answer(&mut self, step: &StepId, entry: PastStep) {
        self.forget_unanswered(&entry.id, step);
        self.unanswered.push((step.clone(), entry));
        self.unanswered
            .drain(..self.unanswered.len().saturating_sub(MAX_UNANSWERED));
    }

    pub fn forget_unanswered(&mut self, id: &str, step: &StepId) {
        self.unanswered
            .retain(|(its, entry)| its != step || entry.id != id);
    }

    fn begin_pass(&mut self, now: Timestamp, forget_after: SignedDuration) {
        let age = |then: Timestamp| now.duration_since(then);
        self.sightings
            .retain(|_, sighting| age(sighting.last).abs() <= forget_after);
        self.spent.retain(|spend| age(spend.at) < hours(1));
        self.records
            .retain(|_, record| age(record.touched) < RECORDS_KEPT_FOR);
        self.departures
            .retain(|_, departure| age(departure.seen).abs() < DEPARTURES_KEPT_FOR);
        self.pass = self.pass.saturating_add(1);
        self.times_mut().for_each(|time| *time = now.min(*time));
    }

    /// Every time from which something is waited for. One that a clock running ahead wrote would put that wait off.
    fn times_mut(&mut self) -> impl Iterator<Item = &mut Timestamp> {
        let of_sightings = self.sightings.values_mut().flat_map(|sighting| {
            let evidence = sighting
                .evidence
                .as_mut()
                .map(|evidence| &mut evidence.since);
            [&mut sighting.first]
                .into_iter()
                .chain(evidence)
                .chain(&mut sighting.stopped_since)
        });
        let of_records = self.records.values_mut().flat_map(|record| {
            let effect = record
                .deletion
                .as_mut()
                .and_then(|deletion| deletion.took_effect.as_mut());
            let attempts = record.attempts.values_mut().map(|attempt| &mut attempt.at);
            attempts
                .chain(effect)
                .chain(&mut record.set_back)
                .chain([&mut record.touched])
        });
        let of_budget = self
            .spent
            .iter_mut()
            .map(|spend| &mut spend.at)
            .chain([&mut self.created]);
        of_sightings
            .chain(of_records)
            .chain(of_budget)
            .chain(self.missing_vms.values_mut())
    }

    /// A learned id is only a convenience, so it never takes another record's place.
    pub fn learn_id(&mut self, id: &str, name: &str, vm_id: &str, now: Timestamp) {
        if self.records.len() < MAX_RECORDS || self.records.contains_key(id) {
            self.touch(id, name, now).learned_id = Some(vm_id.to_owned());
        }
    }

    /// The record of an object, made if need be at the cost of the stalest other one.
    pub fn touch(&mut self, id: &str, name: &str, now: Timestamp) -> &mut Record {
        if self.records.len() >= MAX_RECORDS && !self.records.contains_key(id) {
            let stalest = self.records.iter().min_by_key(|(_, record)| record.worth());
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
        let mut by_age: Vec<_> = self
            .records
            .iter()
            .map(|(id, record)| (record.worth(), id.clone()))
            .collect();
        by_age.sort();
        by_age.truncate(by_age.len() / 2);
        if by_age.is_empty() {
            let count = self.sightings.len();
            self.sightings = std::mem::take(&mut self.sightings)
                .into_iter()
                .take(count / 2)
                .collect();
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

    /// Gives back what a step drew from the budget, once it is known to have destroyed nothing.
    pub fn refund(&mut self, id: &str, step: &StepId) {
        // A listing that is older than a deletion still shows its VM.
        let deletion = self
            .records
            .get(id)
            .and_then(|record| record.deletion.as_ref());
        if matches!(step, StepId::DeleteVm { .. })
            && deletion.is_some_and(|deletion| deletion.took_effect.is_some())
        {
            return;
        }
        self.spent
            .retain(|spend| spend.object != id || spend.step.as_ref() != Some(step));
    }

    pub fn record_result(
        &mut self,
        id: &str,
        step: &StepId,
        result: &Result<Effect, WriteError>,
        now: Timestamp,
    ) {
        if !matches!(result, Err(WriteError::Unsure(_))) {
            self.forget_unanswered(id, step);
        }
        let Some(record) = self.records.get_mut(id) else {
            return;
        };
        let Some(attempt) = record.attempts.get_mut(step) else {
            return;
        };
        let tried_at = attempt.at;
        match result {
            Ok(Effect::NotYetSeen) => {}
            Ok(Effect::Seen) => {
                record.set_back = None;
                // Counted here and not with the intent, lest two crashes look like two relapses.
                record.revivals = record
                    .revivals
                    .saturating_add((*step == StepId::Revive).into());
                if let (StepId::DeleteVm { .. }, Some(deletion)) = (step, &mut record.deletion) {
                    deletion.took_effect = Some(now);
                }
                // A host can go down and come back many times, and each time is a first try.
                if let Some(undone) = step.undoes() {
                    record.attempts.remove(&undone);
                }
            }
            Err(WriteError::NotSent(_)) => drop(record.attempts.remove(step)),
            Err(WriteError::Conflict(_)) => {
                record.attempts.remove(step);
                record.set_back = Some(now);
            }
            // It is never given up, so no ladder goes on past it, and better credentials are noticed.
            Err(WriteError::Barred(why)) => {
                attempt.error = Some(clip(why));
                attempt.count = 1;
                record.set_back = Some(now);
            }
            Err(error @ (WriteError::Refused(_) | WriteError::Unsure(_))) => {
                attempt.error = Some(clip(&error.to_string()));
                attempt.refused = matches!(error, WriteError::Refused(_));
                record.set_back = Some(now);
            }
        }
        // Only this try is known to have changed nothing: an earlier one may have.
        if matches!(
            result,
            Err(WriteError::NotSent(_)
                | WriteError::Conflict(_)
                | WriteError::Refused(_)
                | WriteError::Barred(_))
        ) {
            self.spent.retain(|spend| {
                spend.object != id || spend.at != tried_at || spend.step.as_ref() != Some(step)
            });
        }
    }
}

/// What came of a write that was accepted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effect {
    Seen,
    /// A cloud said yes, and shows the VM as it was.
    NotYetSeen,
}

impl Record {
    /// When there is no room, the least goes first.
    fn worth(&self) -> (bool, bool, Timestamp) {
        (
            self.cleanup.is_some(),
            !self.attempts.is_empty(),
            self.touched,
        )
    }
}

impl Attempt {
    /// The wait doubles with each try.
    pub fn retry_at(&self, first_wait: SignedDuration) -> Timestamp {
        let doublings = self.count.saturating_sub(1).min(16);
        let wait = first_wait
            .max(SignedDuration::from_secs(5))
            .saturating_mul(1 << doublings);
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
    /// Those of the workload clusters that are stored on their own.
    pub per_cluster: BTreeMap<ClusterId, LedgerState>,
}

impl LedgerState {
    /// All of them as one, for a snapshot.
    pub fn into_ledgers(self, now: Timestamp) -> Option<Ledgers> {
        let mut all = self.ledgers;
        for (cluster, state) in self.per_cluster {
            if let (ClusterId::Workload(name), Some(own)) = (cluster, state.ledgers) {
                all.get_or_insert_with(|| Ledgers::new(now))
                    .workloads
                    .insert(name, own.audited);
            }
        }
        all
    }

    pub fn memory_of(&self, cluster: &ClusterId) -> Memory<'_> {
        if let Some(own) = self.per_cluster.get(cluster) {
            return own.memory_of(cluster);
        }
        Memory {
            ledger: self
                .ledgers
                .as_ref()
                .and_then(|ledgers| ledgers.of(cluster)),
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

    pub fn set_back(self, id: &str) -> Option<Timestamp> {
        self.record(id)?.set_back
    }

    pub fn sighting(self, check: Check, object_id: &str) -> Option<&'a Sighting> {
        self.ledger?.sightings.get(&SightingKey {
            check,
            object_id: object_id.to_owned(),
        })
    }

    /// The step got a clear no, or has been tried too often to expect better.
    pub fn has_given_up(self, id: &str, step: &StepId) -> bool {
        let attempt = self.ledger.and_then(|ledger| ledger.attempt(id, step));
        attempt.is_some_and(|attempt| attempt.refused || attempt.count >= TRIES_BEFORE_GIVING_UP)
    }
}
