//! The right to make one write. Nothing outside `decide` can make one.

use crate::model::{
    Action, Attempt, Cleanup, Instance, IpClaim, Ledger, Meta, Object, Resource, Scope, Spend, Timestamp,
};

/// Deliberately not `Clone`: the write consumes it.
#[derive(Debug)]
pub struct Permit<W>(W);

impl<W> Permit<W> {
    pub fn spend(self) -> W {
        self.0
    }
}

#[derive(Debug, Clone)]
pub enum CloudWrite {
    PowerOff(Instance),
    Delete(Instance),
    DeleteResource(Resource),
}

/// Each names the version of the object that the decision saw.
#[derive(Debug, Clone)]
pub enum ClusterWrite {
    SkipDrain(Meta),
    RestoreDrain(Meta),
    RemoveFinalizer { machine: Meta, kept: Vec<String> },
    AnnotateUnknown(Meta),
    SetStatusUnknown { machine: Meta, field: String },
    Revive(Meta),
    MarkFailed(Meta),
    DeleteNode(Meta),
    ReleaseIpClaim(IpClaim),
}

pub enum Write {
    Cluster(Permit<ClusterWrite>),
    Cloud(Scope, Permit<CloudWrite>),
}

/// One write that a fix would make next.
pub(super) enum Step {
    Cluster(ClusterWrite),
    Cloud(Scope, CloudWrite),
}

impl Step {
    /// Says what the step does, and tells it from the object's other steps in the ledger.
    pub fn name(&self) -> String {
        match self {
            Self::Cloud(_, CloudWrite::PowerOff(vm)) => format!("power off VM {}", vm.id),
            Self::Cloud(_, CloudWrite::Delete(vm)) => format!("delete VM {}", vm.id),
            Self::Cloud(_, CloudWrite::DeleteResource(it)) => format!("delete {} {}", it.kind, it.id),
            Self::Cluster(ClusterWrite::SkipDrain(_)) => "skip the drain".to_owned(),
            Self::Cluster(ClusterWrite::RestoreDrain(_)) => "restore the drain".to_owned(),
            Self::Cluster(ClusterWrite::RemoveFinalizer { .. }) => "remove the finalizer".to_owned(),
            Self::Cluster(ClusterWrite::AnnotateUnknown(_)) => "set the state annotation to Unknown".to_owned(),
            Self::Cluster(ClusterWrite::SetStatusUnknown { field, .. }) => format!("set {field} to Unknown"),
            Self::Cluster(ClusterWrite::Revive(_)) => "set the phase to Running".to_owned(),
            Self::Cluster(ClusterWrite::MarkFailed(_)) => "set the phase to Failed".to_owned(),
            Self::Cluster(ClusterWrite::DeleteNode(node)) => format!("delete Node {}", node.name),
            Self::Cluster(ClusterWrite::ReleaseIpClaim(claim)) => format!("release IP claim {}", claim.meta.name),
        }
    }

    pub fn is_tidying(&self) -> bool {
        matches!(
            self,
            Self::Cloud(_, CloudWrite::DeleteResource(_))
                | Self::Cluster(ClusterWrite::ReleaseIpClaim(_) | ClusterWrite::DeleteNode(_))
        )
    }

    pub fn permit(self) -> Write {
        match self {
            Self::Cluster(write) => Write::Cluster(Permit(write)),
            Self::Cloud(scope, write) => Write::Cloud(scope, Permit(write)),
        }
    }
}

pub struct Order {
    pub intent: Intent,
    pub write: Write,
}

/// What goes into the ledger before a write, and into the log and an Event after it.
#[derive(Debug, Clone)]
pub struct Intent {
    pub object: Object,
    pub action: Action,
    pub step: String,
    /// Once it has succeeded the fix has nothing left to do.
    pub is_last: bool,
    /// It removes a leftover, so the fix can go on without it.
    pub is_tidying: bool,
    pub is_irreversible: bool,
    /// The id of the VM that it deletes.
    pub deletes_vm: Option<String>,
    pub grounds: String,
    /// A cloud has no preconditions, so this version of the Machine is checked just before the write.
    pub machine: Option<Meta>,
    /// The Nodes on which a hold stops the write.
    pub nodes: Vec<String>,
    pub(super) cleanup: Option<Cleanup>,
    pub(super) counts_against_budget: bool,
}

impl Intent {
    pub fn enter(&self, ledger: &mut Ledger, now: Timestamp) {
        let (id, action, pass) = (&self.object.id, self.action, ledger.pass);
        if self.counts_against_budget {
            ledger.spent.retain(|spend| spend.object != *id || spend.action != action);
            ledger.spent.push(Spend { object: id.clone(), action, at: now, pass });
        }
        let record = ledger.touch(id, &self.object.name, now);
        let count = record.attempts.get(&self.step).map_or(1, |attempt| attempt.count.saturating_add(1));
        record.attempts.insert(self.step.clone(), Attempt { action, at: now, count, error: None, refused: false });
        if self.cleanup.is_some() {
            record.cleanup.clone_from(&self.cleanup);
        }
        if matches!(action, Action::ReleaseFinalizer | Action::SkipDrain) {
            record.released = Some(now);
        }
    }
}
