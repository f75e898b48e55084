//! What tells one step of a fix from the object's other steps.

use std::fmt;

use super::api::StatePlace;
use super::vocabulary::ResourceKind;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum StepId {
    PowerOff { vm: String },
    DeleteVm { vm: String },
    DeleteResource { kind: ResourceKind, id: String },
    SkipDrain,
    RestoreDrain,
    RemoveFinalizer,
    MarkUnknown(StatePlace),
    Revive,
    MarkFailed,
    DeleteNode { name: String },
    ReleaseIpClaim { name: String },
    TaintNode { name: String },
    UntaintNode { name: String },
    DeletePart { kind: String, name: String },
    ReleasePart { kind: String, name: String },
    DeleteMachine { set: String },
    Nudge,
    PauseHealthCheck { name: String },
    LiftPause { name: String },
}

impl StepId {
    /// If it is due again, it may have worked and been reversed since.
    pub fn is_reversible(&self) -> bool {
        matches!(
            self,
            Self::PowerOff { .. }
                | Self::SkipDrain
                | Self::MarkFailed
                | Self::TaintNode { .. }
                | Self::PauseHealthCheck { .. }
        )
    }

    pub fn is_pause(&self) -> bool {
        matches!(self, Self::PauseHealthCheck { .. })
    }

    pub fn undoes(&self) -> Option<Self> {
        match self {
            Self::TaintNode { name } => Some(Self::UntaintNode { name: name.clone() }),
            Self::UntaintNode { name } => Some(Self::TaintNode { name: name.clone() }),
            _ => None,
        }
    }
}

/// What the step does, to follow "could not" or "asked to". Nothing stores these words, or reads them back.
impl fmt::Display for StepId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PowerOff { vm } => write!(out, "power off VM {vm}"),
            Self::DeleteVm { vm } => write!(out, "delete VM {vm}"),
            Self::DeleteResource { kind, id } => write!(out, "delete {kind} {id}"),
            Self::SkipDrain => write!(out, "skip the drain"),
            Self::RestoreDrain => write!(out, "restore the drain"),
            Self::RemoveFinalizer => write!(out, "remove the finalizer"),
            Self::MarkUnknown(StatePlace::Annotation) => {
                write!(out, "set the state annotation to Unknown")
            }
            Self::MarkUnknown(StatePlace::StatusField(field)) => {
                write!(out, "set {field} to Unknown")
            }
            Self::Revive => write!(out, "set the phase to Running"),
            Self::MarkFailed => write!(out, "set the phase to Failed"),
            Self::DeleteNode { name } => write!(out, "delete Node {name}"),
            Self::TaintNode { name } => write!(out, "taint Node {name} as out of service"),
            Self::UntaintNode { name } => {
                write!(out, "take the out-of-service taint off Node {name}")
            }
            Self::DeletePart { kind, name } => write!(out, "delete {kind} {name}"),
            Self::ReleasePart { kind, name } => {
                write!(out, "remove the finalizer of {kind} {name}")
            }
            Self::DeleteMachine { set } => write!(
                out,
                "delete the Machine, for MachineSet {set} to make another"
            ),
            Self::Nudge => write!(out, "annotate the Machine, to wake its controller"),
            Self::PauseHealthCheck { name } => write!(out, "pause MachineHealthCheck {name}"),
            Self::LiftPause { name } => write!(out, "lift the pause of MachineHealthCheck {name}"),
            Self::ReleaseIpClaim { name } => write!(out, "release IP claim {name}"),
        }
    }
}
