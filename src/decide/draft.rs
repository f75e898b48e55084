//! A fault as a check describes it, before its age and its fix are judged.

use super::Facts;
use super::fixes::Proposal;
use super::join::Member;
use crate::model::{Age, Cause, Check, MAX_SIGHTINGS, Object, Severity, Timestamp};

pub struct Draft {
    pub check: Check,
    pub cause: Cause,
    pub severity: Severity,
    pub object: Object,
    /// The object's own timestamp for the fault.
    pub own_since: Option<Timestamp>,
    /// A sign that the fault is older than its first sighting.
    pub began_by: Option<Timestamp>,
    /// None: reported at once.
    pub age: Option<Age>,
    pub summary: String,
    pub evidence: Vec<String>,
    pub advice: String,
    pub blocker: String,
    pub machine_set: String,
    pub proposal: Option<Proposal>,
    pub vm_is_stopped: bool,
}

impl Draft {
    pub fn new(check: Check, cause: Cause, object: Object, summary: impl Into<String>) -> Self {
        Self {
            check,
            cause,
            severity: Severity::Warning,
            object,
            own_since: None,
            began_by: None,
            age: None,
            summary: summary.into(),
            evidence: Vec::new(),
            advice: String::new(),
            blocker: String::new(),
            machine_set: String::new(),
            proposal: None,
            vm_is_stopped: false,
        }
    }

    pub fn about(member: &Member<'_>, check: Check, cause: Cause, summary: impl Into<String>) -> Self {
        Self {
            machine_set: member.machine.machine_set.clone().unwrap_or_default(),
            ..Self::new(check, cause, member.object(), summary)
        }
    }

    pub fn key(&self) -> String {
        sighting_key(self.check, &self.object.id)
    }

    pub fn first_sighting(&self, now: Timestamp) -> Timestamp {
        self.began_by.map_or(now, |began| began.min(now))
    }

    pub fn since(&self, facts: Facts<'_>) -> Option<Timestamp> {
        let memory = facts.memory;
        // A fault that a full ledger cannot take would otherwise look new for ever.
        let has_room = memory.ledger.as_ref().is_some_and(|ledger| ledger.sightings.len() < MAX_SIGHTINGS);
        self.own_since
            .or_else(|| memory.sighting(&self.key()).map(|sighting| sighting.first))
            .or_else(|| (memory.recording && has_room).then(|| self.first_sighting(facts.now)))
    }

    pub fn is_old_enough(&self, facts: Facts<'_>) -> bool {
        match (self.age, self.since(facts)) {
            // The API server's clock is read in whole seconds, so it can seem to lag a timestamp.
            (Some(age), Some(since)) => facts.now.duration_since(since.min(facts.now)) >= facts.policy.age(age),
            _ => true,
        }
    }

    /// What must stay the same between two sightings. None while a guard holds the fix.
    pub fn grounds(&self) -> Option<String> {
        let proposal = self.proposal.as_ref().filter(|proposal| !proposal.is_held())?;
        Some(format!("{} {} {}", self.cause, proposal.action, proposal.vm))
    }
}

pub fn sighting_key(check: Check, object_id: &str) -> String {
    format!("{check}/{object_id}")
}
