//! What the auditor remembers between passes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::time::{hours, minutes};
use super::{Action, Scope, SignedDuration, Timestamp, WriteError};

pub const LEDGER_VERSION: u32 = 1;
pub const MAX_SIGHTINGS: usize = 2000;
pub const MAX_RECORDS: usize = 400;
pub const RECORDS_KEPT_FOR: SignedDuration = hours(24 * 7);
pub const TRIES_BEFORE_GIVING_UP: u32 = 3;
const LONGEST_BACK_OFF: SignedDuration = minutes(10);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    pub schema_version: u32,
    pub cluster: String,
    pub created: Timestamp,
    /// The number of the current pass.
    pub pass: u64,
    /// By `check/object id`.
    pub sightings: BTreeMap<String, Sighting>,
    /// By object id.
    pub records: BTreeMap<String, Record>,
    pub spent: Vec<Spend>,
    /// By scope.
    pub rejected_logins: BTreeMap<String, RejectedLogin>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sighting {
    pub first: Timestamp,
    pub last: Timestamp,
    /// Present while every guard of its fix passes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    /// Every pass since then has found the VM stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped_since: Option<Timestamp>,
}

/// The grounds for a fix, unchanged since a given pass.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub grounds: String,
    pub since: Timestamp,
    pub pass: u64,
}

/// What has been learned about, or done to, one object.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub name: String,
    pub touched: Timestamp,
    /// The id of a VM that the Machine never recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub learned_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cleanup: Option<Cleanup>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub released: Option<Timestamp>,
    pub revivals: u32,
    /// Intents, by step, each written before its write.
    pub attempts: BTreeMap<String, Attempt>,
}

/// The leftovers of a VM, noted before it was deleted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cleanup {
    pub namespace: String,
    pub scope: Scope,
    pub instance: String,
    pub resources: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub action: Action,
    pub at: Timestamp,
    pub count: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default)]
    pub refused: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub object: String,
    pub action: Action,
    pub at: Timestamp,
    pub pass: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RejectedLogin {
    /// The version of the Secret or files, which says nothing of what they hold.
    pub credentials_version: String,
    pub at: Timestamp,
    pub detail: String,
}

impl Ledger {
    pub fn new(cluster: &str, now: Timestamp) -> Self {
        Self { schema_version: LEDGER_VERSION, cluster: cluster.to_owned(), created: now, ..Self::default() }
    }

    /// Drops what has expired by `now`.
    pub fn expire(&mut self, now: Timestamp, forget_after: SignedDuration) {
        let age = |then: Timestamp| now.duration_since(then);
        self.sightings.retain(|_, sighting| age(sighting.last).abs() <= forget_after);
        self.spent.retain(|spend| age(spend.at) < hours(1));
        self.rejected_logins.retain(|_, login| age(login.at) < hours(1));
        self.records.retain(|_, record| age(record.touched) < RECORDS_KEPT_FOR);
    }

    pub fn begin_pass(&mut self) {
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

    pub fn attempt(&self, id: &str, step: &str) -> Option<&Attempt> {
        self.records.get(id)?.attempts.get(step)
    }

    pub fn record_result(&mut self, id: &str, step: &str, result: &Result<(), WriteError>) {
        let Some(record) = self.records.get_mut(id) else { return };
        let Some(attempt) = record.attempts.get_mut(step) else { return };
        match result {
            // Counted here and not with the intent, lest two crashes pass for two relapses.
            Ok(()) => record.revivals = record.revivals.saturating_add((attempt.action == Action::Revive).into()),
            Err(WriteError::Conflict(_)) => drop(record.attempts.remove(step)),
            Err(error) => {
                attempt.error = Some(super::text::clip(&error.to_string()));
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
        super::time::after(self.at, wait.min(LONGEST_BACK_OFF))
    }
}

/// The ledger as one decision sees it.
#[derive(Debug, Clone, Default)]
pub struct Memory {
    pub ledger: Option<Ledger>,
    /// This pass adds its sightings, so something not yet in the ledger is new.
    pub recording: bool,
    pub holds_lease: bool,
    /// Why the stored ledger cannot be used.
    pub trouble: Option<String>,
}

impl Memory {
    pub fn record(&self, id: &str) -> Option<&Record> {
        self.ledger.as_ref()?.records.get(id)
    }

    pub fn sighting(&self, key: &str) -> Option<&Sighting> {
        self.ledger.as_ref()?.sightings.get(key)
    }

    /// The step got a clear no, or has been tried too often to expect better.
    pub fn was_refused(&self, id: &str, step: &str) -> bool {
        let attempt = self.ledger.as_ref().and_then(|ledger| ledger.attempt(id, step));
        attempt.is_some_and(|it| it.refused || it.count >= TRIES_BEFORE_GIVING_UP)
    }
}
