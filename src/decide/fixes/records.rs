//! The fixes that only correct what a Machine records.

use super::Proposal;
use crate::decide::guards::{gone, revivable};
use crate::decide::join::{Fleet, Member};
use crate::decide::permit::ClusterWrite;
use crate::model::{Action, RecordedState};

pub fn mark_unknown(fleet: &Fleet<'_>, member: &Member<'_>) -> Proposal {
    let machine = member.machine;
    let meta = machine.meta.clone();
    // Status first: admission checks the annotation's patch against the whole providerSpec, and may refuse it.
    let (write, is_last_step) = match machine.status_state.as_ref().filter(|(_, state)| state.is_a_claim()) {
        Some((field, _)) => (
            ClusterWrite::SetStatusUnknown { machine: meta, field: field.clone() },
            !machine.state_annotation.as_ref().is_some_and(RecordedState::is_a_claim),
        ),
        None => (ClusterWrite::AnnotateUnknown(meta), true),
    };
    Proposal { is_last_step, ..Proposal::patch(fleet, member, Action::MarkUnknown, vec![gone(fleet, member)], write) }
}

pub fn revive(fleet: &Fleet<'_>, member: &Member<'_>) -> Proposal {
    let write = ClusterWrite::Revive(member.machine.meta.clone());
    Proposal::patch(fleet, member, Action::Revive, vec![revivable(fleet, member)], write)
}

pub fn mark_failed(fleet: &Fleet<'_>, member: &Member<'_>) -> Proposal {
    let write = ClusterWrite::MarkFailed(member.machine.meta.clone());
    Proposal::patch(fleet, member, Action::MarkFailed, vec![gone(fleet, member)], write)
}
