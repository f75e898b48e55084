//! Whether a write whose answer was never seen took effect. No write rests on this.

use crate::decide::facts::Facts;
use crate::decide::join::{Cluster, ScopeView, join};
use crate::model::{DrainSkippedBy, Machine, PastStep, Phase, State, StepId};

/// Each with whether its effect is there now, or None if what was read does not tell.
pub fn effects_of_unanswered(facts: Facts<'_>) -> Vec<(&StepId, &PastStep, Option<bool>)> {
    let Some(ledger) = facts
        .memory
        .ledger
        .filter(|ledger| !ledger.unanswered.is_empty())
    else {
        return Vec::new();
    };
    let cluster = join(facts);
    let unanswered = ledger.unanswered.iter();
    unanswered
        .map(|(step, entry)| (step, entry, is_done(&cluster, &entry.id, step)))
        .collect()
}

pub fn is_done(cluster: &Cluster<'_>, object_id: &str, step: &StepId) -> Option<bool> {
    let machine = cluster.host(object_id).map(|host| host.machine);
    // What is missing from whole lists has gone.
    let is_gone = cluster.partial_list().is_none().then_some(true);
    let vm_state = |id: &str| {
        let mut shown = cluster.scopes.iter().flat_map(|view| view.with_id(id));
        shown.next().map(|seen| seen.instance.state)
    };
    let is_gone_from_cloud = cluster.saw_every_vm().then_some(true);
    let part = |machine: &Machine, kind: &str, name: &str| {
        let mut parts = machine.chain().into_iter().flat_map(|chain| &chain.parts);
        parts
            .find(|part| part.kind == kind && part.meta.name == name)
            .cloned()
    };
    let health_check = |name: &str| {
        cluster
            .snapshot
            .health_checks
            .iter()
            .find(|check| check.meta.name == name)
    };
    match step {
        StepId::PowerOff { vm } => vm_state(vm).map(|state| state != State::Running),
        StepId::DeleteVm { vm } => vm_state(vm)
            .map(|state| state == State::Deleting)
            .or(is_gone_from_cloud),
        StepId::DeleteResource { kind, id } => {
            let is_unlisted = |view: &ScopeView<'_>| view.inventory.error_in(*kind).is_some();
            let mut resources = cluster
                .scopes
                .iter()
                .flat_map(|view| view.inventory.resources.iter());
            if resources.any(|resource| resource.id == *id) {
                Some(false)
            } else if cluster.scopes.iter().any(is_unlisted) {
                None
            } else {
                is_gone_from_cloud
            }
        }
        // A controller finishes a Machine as soon as its drain is skipped.
        StepId::SkipDrain => machine
            .map(|machine| machine.drain_skipped_by() == DrainSkippedBy::Auditor)
            .or(is_gone),
        StepId::RestoreDrain => Some(machine?.drain_skipped_by() != DrainSkippedBy::Auditor),
        StepId::RemoveFinalizer => machine
            .map(|machine| !machine.holds_own_finalizer)
            .or(is_gone),
        StepId::MarkUnknown(place) => Some(
            machine?
                .claimed_states()
                .iter()
                .all(|(its, _)| its != place),
        ),
        StepId::Revive => Some(machine?.phase != Phase::Failed),
        StepId::MarkFailed => Some(machine?.phase == Phase::Failed),
        StepId::DeleteNode { name } => cluster.node_named(name).map(|_| false).or(is_gone),
        StepId::TaintNode { name } => Some(cluster.node_named(name)?.own_taint().is_some()),
        StepId::UntaintNode { name } => Some(cluster.node_named(name)?.own_taint().is_none()),
        StepId::DeletePart { kind, name } => machine
            .and_then(|machine| part(machine, kind, name))
            .map(|part| part.is_deleting())
            .or(is_gone),
        StepId::ReleasePart { kind, name } => machine
            .and_then(|machine| part(machine, kind, name))
            .map(|part| part.own_finalizers.is_empty())
            .or(is_gone),
        StepId::DeleteMachine { .. } => machine.map(Machine::is_deleting).or(is_gone),
        StepId::PauseHealthCheck { name } => Some(health_check(name)?.paused),
        StepId::LiftPause { name } => Some(health_check(name)?.own_pause.is_none()),
        // A pass lists no claims, and keeps no such annotation.
        StepId::ReleaseIpClaim { .. } | StepId::Nudge => None,
    }
}
