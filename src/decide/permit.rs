//! The right to make one write, for a few seconds. Nothing outside `decide` can make one.

use std::sync::Arc;

use crate::model::HealthCheck;
use crate::model::Timestamp;
use crate::model::{
    Instance, IpClaim, Machine, Meta, Node, Part, Resource, Scope, State, StatePlace, StepId,
};

/// Deliberately not `Clone`: the write consumes it.
pub struct Permit<W> {
    write: W,
    expiry: Expiry,
}

impl<W> Permit<W> {
    /// The write, and what to ask just before its request is sent, however long a login has taken meanwhile.
    pub fn spend(self) -> (W, Expiry) {
        (self.write, self.expiry)
    }
}

/// Says whether a Permit has lapsed, and why. Whoever takes the last look supplies it, since `decide` has no clock.
#[derive(Clone)]
pub struct Expiry(Arc<dyn Fn() -> Result<(), String> + Send + Sync>);

impl Expiry {
    pub fn new(check: impl Fn() -> Result<(), String> + Send + Sync + 'static) -> Self {
        Self(Arc::new(check))
    }

    pub fn check(&self) -> Result<(), String> {
        (self.0)()
    }
}

#[derive(Debug, Clone)]
pub enum CloudWrite {
    PowerOff(Instance),
    Delete(Instance),
    DeleteResource(Resource),
}

/// Each carries the object as the decision saw it, for the write to test.
#[derive(Debug, Clone)]
pub enum ClusterWrite {
    Machine(Box<Machine>, MachineChange),
    DeleteNode(Meta),
    ReleaseIpClaim(IpClaim),
    TaintNode(Box<Node>),
    UntaintNode(Box<Node>),
    DeletePart(Box<Part>),
    ReleasePart(Box<Part>),
    /// An IP claim that a part's provider holds.
    ReleasePartsClaim(Box<Part>),
    PauseHealthCheck(Box<HealthCheck>, Timestamp),
    LiftPause(Box<HealthCheck>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum MachineChange {
    SkipDrain,
    RestoreDrain,
    RemoveFinalizer,
    MarkUnknown(StatePlace),
    Revive,
    MarkFailed,
    Delete,
    Nudge(Timestamp),
}

#[expect(clippy::large_enum_variant, reason = "only a few exist at a time")]
pub enum Permitted {
    Cluster(Permit<ClusterWrite>),
    Cloud(Scope, Permit<CloudWrite>),
}

/// One rung of a fix's ladder.
#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "only a few exist at a time")]
pub enum Step {
    Cluster(ClusterWrite),
    Cloud(Scope, CloudWrite),
}

impl Step {
    pub fn on(machine: &Machine, change: MachineChange) -> Self {
        Self::Cluster(ClusterWrite::Machine(Box::new(machine.clone()), change))
    }

    pub fn id(&self) -> StepId {
        match self {
            Self::Cloud(_, CloudWrite::PowerOff(vm)) => StepId::PowerOff { vm: vm.id.clone() },
            Self::Cloud(_, CloudWrite::Delete(vm)) => StepId::DeleteVm { vm: vm.id.clone() },
            Self::Cloud(_, CloudWrite::DeleteResource(resource)) => StepId::DeleteResource {
                kind: resource.kind,
                id: resource.id.clone(),
            },
            Self::Cluster(ClusterWrite::DeleteNode(node)) => StepId::DeleteNode {
                name: node.name.clone(),
            },
            Self::Cluster(ClusterWrite::ReleaseIpClaim(claim)) => StepId::ReleaseIpClaim {
                name: claim.meta.name.clone(),
            },
            Self::Cluster(ClusterWrite::ReleasePartsClaim(claim)) => StepId::ReleaseIpClaim {
                name: claim.meta.name.clone(),
            },
            Self::Cluster(ClusterWrite::DeletePart(part)) => StepId::DeletePart {
                kind: part.kind.clone(),
                name: part.meta.name.clone(),
            },
            Self::Cluster(ClusterWrite::ReleasePart(part)) => StepId::ReleasePart {
                kind: part.kind.clone(),
                name: part.meta.name.clone(),
            },
            Self::Cluster(ClusterWrite::TaintNode(node)) => StepId::TaintNode {
                name: node.meta.name.clone(),
            },
            Self::Cluster(ClusterWrite::UntaintNode(node)) => StepId::UntaintNode {
                name: node.meta.name.clone(),
            },
            Self::Cluster(ClusterWrite::PauseHealthCheck(check, _)) => StepId::PauseHealthCheck {
                name: check.meta.name.clone(),
            },
            Self::Cluster(ClusterWrite::LiftPause(check)) => StepId::LiftPause {
                name: check.meta.name.clone(),
            },
            Self::Cluster(ClusterWrite::Machine(machine, change)) => match change {
                MachineChange::Delete => StepId::DeleteMachine {
                    set: machine.owner.clone().unwrap_or_default(),
                },
                MachineChange::Nudge(_) => StepId::Nudge,
                MachineChange::SkipDrain => StepId::SkipDrain,
                MachineChange::RestoreDrain => StepId::RestoreDrain,
                MachineChange::RemoveFinalizer => StepId::RemoveFinalizer,
                MachineChange::MarkUnknown(place) => StepId::MarkUnknown(place.clone()),
                MachineChange::Revive => StepId::Revive,
                MachineChange::MarkFailed => StepId::MarkFailed,
            },
        }
    }

    /// The cloud is already deleting the VM, so asking again can destroy nothing more.
    pub fn is_under_way(&self) -> bool {
        matches!(self, Self::Cloud(_, CloudWrite::Delete(vm)) if vm.state == State::Deleting)
    }

    pub fn permit(self, expiry: Expiry) -> Permitted {
        match self {
            Self::Cluster(write) => Permitted::Cluster(Permit { write, expiry }),
            Self::Cloud(scope, write) => Permitted::Cloud(scope, Permit { write, expiry }),
        }
    }
}
