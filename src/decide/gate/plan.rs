//! A fix that has been through the gate, and the intent of its next write.

use super::needs::Needs;
use crate::decide::fixes::{Proposal, Rung};
use crate::decide::permit::{CloudWrite, ClusterWrite, Expiry, Permitted, Step};
use crate::model::{
    Action, Attempt, Cleanup, ClusterId, Deletion, Ledger, Object, Spend, StepId, Timestamp,
    UsedWaiver,
};

/// One fix on one object.
#[derive(Debug, Clone)]
pub struct Task {
    pub cluster: ClusterId,
    pub object: Object,
    pub action: Action,
}

impl Task {
    pub fn is(&self, object: &Object, action: Action) -> bool {
        self.object.id == object.id && self.action == action
    }
}

/// Why a fix is proposed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    /// It needs a second sighting, and counts against the budget.
    Finding,
    /// It finishes or undoes a fix that had both.
    Cleanup,
}

/// When another look could move a fix forward.
#[derive(Debug, Clone, Copy)]
pub struct Wake {
    pub at: Timestamp,
    pub awaits: Awaited,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Awaited {
    /// The fault is still too young to report.
    Age,
    /// A second sighting, the Lease, the budget, or the effect of a step.
    Clearance,
    /// Nothing: the fix may write now.
    Turn,
    /// The next try of a fix that has failed.
    Retry,
}

impl Awaited {
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Clearance | Self::Turn)
    }
}

pub struct Plan {
    pub task: Task,
    pub wake: Option<Wake>,
    /// Present only when the fix may write now.
    pub(super) cleared: Option<Cleared>,
    /// Present only in a preview.
    pub needs: Option<Box<Needs>>,
}

pub(super) struct Cleared {
    pub proposal: Proposal,
    pub origin: Origin,
    pub justification: String,
    pub stuck_since: Option<Timestamp>,
}

impl Cleared {
    /// Its next step draws on the budget.
    pub fn is_charged(&self) -> bool {
        self.origin == Origin::Finding && !self.proposal.next_step().is_some_and(Step::is_under_way)
    }
}

impl Plan {
    pub fn is_due(&self) -> bool {
        self.cleared.is_some()
    }

    pub fn intent(&self) -> Option<Intent> {
        let cleared = self.cleared.as_ref()?;
        let Cleared {
            proposal,
            justification,
            ..
        } = cleared;
        let (next, later) = proposal.ladder.split_first()?;
        let required = later.iter().filter_map(|rung| match rung {
            Rung::Required(Step::Cluster(write)) => Some(write),
            Rung::Required(Step::Cloud(..)) | Rung::Optional(_) => None,
        });
        Some(Intent {
            task: self.task.clone(),
            step: next.step().id(),
            place: match next {
                _ if later.is_empty() => Place::Last,
                Rung::Required(_) => Place::Required,
                Rung::Optional(_) => Place::Optional,
            },
            required_later: required
                .chain(proposal.sequel.as_deref())
                .cloned()
                .collect(),
            justification: justification.clone(),
            stuck_since: cleared.stuck_since,
            waiver: proposal.waiver.clone(),
            is_main: cleared.origin == Origin::Finding
                && match next.step() {
                    Step::Cloud(_, write) => matches!(write, CloudWrite::Delete(_)),
                    Step::Cluster(_) => later.is_empty(),
                },
            is_charged: cleared.is_charged(),
            deletion: match next.step() {
                Step::Cloud(scope, CloudWrite::Delete(vm)) => Some(Deletion {
                    scope: scope.clone(),
                    vm: vm.id.clone(),
                    took_effect: None,
                }),
                _ => None,
            },
            cleanup: proposal.cleanup.as_deref().cloned(),
        })
    }

    pub fn into_permit(self, expiry: Expiry) -> Option<Permitted> {
        let (Rung::Required(step) | Rung::Optional(step)) =
            self.cleared?.proposal.ladder.into_iter().next()?;
        Some(step.permit(expiry))
    }
}

/// Where a step stands in its ladder.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    Required,
    /// If it is refused, the ladder goes on.
    Optional,
    Last,
}

/// What goes into the ledger before a write, and into the log and an Event after it.
#[derive(Debug, Clone)]
pub struct Intent {
    pub task: Task,
    pub step: StepId,
    pub place: Place,
    /// The writes to the cluster without which this one would leave the job half done.
    pub required_later: Vec<ClusterWrite>,
    pub justification: String,
    pub stuck_since: Option<Timestamp>,
    pub waiver: Option<UsedWaiver>,
    /// It is the step that its fix is named for.
    pub is_main: bool,
    is_charged: bool,
    deletion: Option<Deletion>,
    cleanup: Option<Cleanup>,
}

impl Intent {
    pub fn enter(&self, ledger: &mut Ledger, now: Timestamp) {
        let Task { object, action, .. } = &self.task;
        let action = *action;
        if self.is_charged {
            ledger.spent.push(Spend {
                object: object.id.clone(),
                action,
                step: Some(self.step.clone()),
                at: now,
                pass: ledger.pass,
            });
        }
        let record = ledger.touch(&object.id, &object.name, now);
        let count = record
            .attempts
            .get(&self.step)
            .map_or(1, |attempt| attempt.count.saturating_add(1));
        record.attempts.insert(
            self.step.clone(),
            Attempt {
                action,
                at: now,
                count,
                error: None,
                refused: false,
            },
        );
        if self.deletion.is_some() {
            record.deletion.clone_from(&self.deletion);
        }
        if self.cleanup.is_some() {
            record.cleanup.clone_from(&self.cleanup);
        }
        if action.is_release() {
            record.released = Some(now);
        }
    }
}
