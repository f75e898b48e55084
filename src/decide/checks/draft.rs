//! A fault as a check describes it, before its age and its fix are judged.

use crate::decide::facts::Facts;
use crate::decide::fixes::Proposal;
use crate::decide::join::Host;
use crate::decide::reads::declared::Read;
use crate::model::time::{after, whole_seconds};
use crate::model::{
    Advice, Age, Cause, Check, Finding, Fix, Grounds, MAX_SIGHTINGS, Object, Reason, Recent,
    Severity, SightingKey, Timestamp, text,
};

/// What a person can do by hand that may destroy something.
#[derive(Clone, Copy)]
pub enum ManualStep {
    DeleteMachine,
    /// Clearing what keeps a controller from deleting the VM.
    ResumeDeletion,
    /// Removing a finalizer, with the Node and the leftovers.
    Release,
    /// It destroys nothing unless a copy of the VM runs.
    StartVm,
    DeleteNode,
    RetireHost,
    DeleteOrphan,
}

/// Advice that is given only if the guards of its step allow it.
pub struct Manual {
    pub step: ManualStep,
    pub advice: Advice,
}

impl ManualStep {
    pub fn by(self, advice: impl Into<Advice>) -> Option<Manual> {
        Some(Manual {
            step: self,
            advice: advice.into(),
        })
    }
}

pub struct Draft {
    pub check: Check,
    pub cause: Cause,
    pub reason: Option<Reason>,
    pub severity: Severity,
    pub object: Object,
    /// The object's own timestamp for the fault.
    pub own_since: Option<Timestamp>,
    /// A sign that the fault is older than its first sighting.
    pub began_by: Option<Timestamp>,
    /// A sign that the fault is no older than this.
    pub not_before: Option<Timestamp>,
    /// None: reported at once.
    pub age: Option<Age>,
    pub summary: String,
    pub evidence: Vec<String>,
    /// For its reason. The finding's advice is chosen from this and the next three.
    pub remedy: Advice,
    /// For its cause. It destroys nothing.
    pub advice: Advice,
    pub manual: Option<Manual>,
    pub is_control_plane_down: bool,
    pub blocker: String,
    pub machine_set: String,
    pub proposal: Option<Proposal>,
    pub vm_is_stopped: bool,
    /// What it reads could make it count at once, so that is read however young it is.
    pub is_read_early: bool,
    /// Its check's.
    pub reads: &'static [Read],
}

impl Draft {
    pub fn new(check: Check, cause: Cause, object: Object, summary: impl Into<String>) -> Self {
        Self {
            check,
            cause,
            reason: None,
            not_before: None,
            is_read_early: false,
            severity: Severity::Warning,
            object,
            own_since: None,
            began_by: None,
            age: None,
            summary: summary.into(),
            evidence: Vec::new(),
            remedy: Advice::default(),
            advice: Advice::default(),
            manual: None,
            is_control_plane_down: false,
            blocker: String::new(),
            machine_set: String::new(),
            proposal: None,
            vm_is_stopped: false,
            reads: &[],
        }
    }

    pub fn about(host: &Host<'_>, check: Check, cause: Cause, summary: impl Into<String>) -> Self {
        Self {
            machine_set: host.machine.machine_set.clone().unwrap_or_default(),
            ..Self::new(check, cause, host.object(), summary)
        }
    }

    pub fn key(&self) -> SightingKey {
        SightingKey {
            check: self.check,
            object_id: self.object.id.clone(),
        }
    }

    pub fn first_sighting(&self, now: Timestamp) -> Timestamp {
        self.began_by.map_or(now, |began| began.min(now))
    }

    pub fn since(&self, facts: Facts<'_>) -> Option<Timestamp> {
        let memory = facts.memory;
        // A fault that a full ledger cannot take would otherwise look new for ever.
        let has_room = memory
            .ledger
            .is_some_and(|ledger| ledger.sightings.len() < MAX_SIGHTINGS);
        self.own_since
            .or_else(|| {
                memory
                    .sighting(self.check, &self.object.id)
                    .map(|sighting| sighting.first)
            })
            .or_else(|| (memory.recording && has_room).then(|| self.first_sighting(facts.now)))
    }

    /// When it is, or was, old enough to report. None: at once.
    pub fn due_at(&self, facts: Facts<'_>) -> Option<Timestamp> {
        // The API server's clock is read in whole seconds, so it can seem to lag a timestamp.
        let began = self.since(facts).max(self.not_before)?;
        Some(after(began.min(facts.now), facts.policy.age(self.age?)))
    }

    pub fn is_old_enough(&self, facts: Facts<'_>) -> bool {
        self.due_at(facts).is_none_or(|due| due <= facts.now)
    }

    /// None while a guard holds the fix.
    pub fn grounds(&self) -> Option<Grounds> {
        let proposal = self
            .proposal
            .as_ref()
            .filter(|proposal| !proposal.is_held())?;
        Some(Grounds {
            cause: self.cause,
            action: proposal.action,
            vm: proposal.vm.clone(),
        })
    }

    /// For the log and the Event that a write leaves.
    pub fn justification(&self) -> String {
        let evidence: Vec<String> = self.evidence.iter().map(|line| text::clip(line)).collect();
        format!(
            "{}/{}: {} {}",
            self.check,
            self.cause,
            self.summary,
            evidence.join(" ")
        )
    }

    pub fn into_recent(self, facts: Facts<'_>) -> Recent {
        Recent {
            since: self.since(facts).max(self.not_before).map(whole_seconds),
            check: self.check,
            cause: self.cause,
            object: self.object,
        }
    }

    pub fn into_finding(self, facts: Facts<'_>, fix: Option<Fix>, advice: Advice) -> Finding {
        Finding {
            since: self.since(facts).map(whole_seconds),
            counts_from: self.due_at(facts).filter(|due| *due > facts.now),
            check: self.check,
            cause: self.cause,
            reason: self.reason,
            severity: self.severity,
            object: self.object,
            summary: self.summary,
            evidence: self.evidence,
            advice,
            fix,
            blocker: self.blocker,
            machine_set: self.machine_set,
            is_past: false,
            is_healed: false,
            suspected_roots: Vec::new(),
            caused_by: None,
            followers: 0,
            impact: None,
        }
    }
}
