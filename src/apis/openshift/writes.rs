//! Each write to a Machine or an IP claim as a patch that tests the fields which the decision rested on.

use serde_json::{Value, json};

use super::names::{FINALIZER, SKIP_DRAIN_ANNOTATION, STATE_ANNOTATION};
use crate::decide::MachineChange;
use crate::formats;
use crate::kube::{Change, Patch};
use crate::model::NUDGE_ANNOTATION;
use crate::model::{
    APPROVE_ANNOTATION, AUDITOR, Action, Approval, HOLD_ANNOTATION, IP_CLAIM_FINALIZER, IpClaim,
    Kind, LOST_VM_ERROR, Machine, OpenShiftFacts, StatePlace, UNKNOWN_STATE, WriteError,
};

pub fn change_machine(machine: &Machine, change: &MachineChange) -> Result<Change, WriteError> {
    let facts = own_facts(machine)?;
    let mut patch = common_tests(machine, facts);
    match change {
        MachineChange::SkipDrain => annotate(&mut patch, facts, SKIP_DRAIN_ANNOTATION, AUDITOR),
        MachineChange::Delete => return Change::delete(Kind::Machines, &machine.meta),
        MachineChange::Nudge(now) => {
            annotate(&mut patch, facts, NUDGE_ANNOTATION, &format!("{now:.0}"))
        }
        MachineChange::RestoreDrain => {
            patch.remove(&["metadata", "annotations", SKIP_DRAIN_ANNOTATION])
        }
        MachineChange::MarkUnknown(StatePlace::Annotation) => {
            annotate(&mut patch, facts, STATE_ANNOTATION, UNKNOWN_STATE)
        }
        // Admission waives its checks of the providerSpec only where this leaves no finalizer, and changes nothing else.
        MachineChange::RemoveFinalizer => patch.set(
            &["metadata", "finalizers"],
            without(&machine.finalizers, FINALIZER),
        ),
        MachineChange::MarkUnknown(StatePlace::StatusField(field)) => {
            patch.set(&["status", "providerStatus", field], UNKNOWN_STATE)
        }
        MachineChange::Revive => {
            set_phase(&mut patch, facts, "Running");
            patch.remove(&["status", "errorReason"]);
            patch.remove(&["status", "errorMessage"]);
        }
        // The controller's own words, so that `revive` can undo it should the VM come back.
        MachineChange::MarkFailed => {
            set_phase(&mut patch, facts, "Failed");
            patch.set(&["status", "errorMessage"], LOST_VM_ERROR);
        }
    }
    let is_of_status = matches!(
        change,
        MachineChange::Revive
            | MachineChange::MarkFailed
            | MachineChange::MarkUnknown(StatePlace::StatusField(_))
    );
    let request = Change::patch(Kind::Machines, &machine.meta, patch)?;
    Ok(if is_of_status {
        request.of_status()
    } else {
        request
    })
}

/// A person's own write, and so the one that takes no Permit. It tests the same fields as any other.
pub fn approve(machine: &Machine, approval: &Approval) -> Result<Change, WriteError> {
    let facts = own_facts(machine)?;
    let mut patch = common_tests(machine, facts);
    annotate(
        &mut patch,
        facts,
        APPROVE_ANNOTATION,
        &formats::approval::write(approval),
    );
    Change::patch(Kind::Machines, &machine.meta, patch)
}

fn own_facts(machine: &Machine) -> Result<&OpenShiftFacts, WriteError> {
    machine
        .openshift()
        .ok_or_else(|| WriteError::Refused("it is not a Machine of the Machine API".to_owned()))
}

/// What any guard may have read. The rest of the status and the other annotations are free to change.
fn common_tests(machine: &Machine, facts: &OpenShiftFacts) -> Patch {
    let verbatim = &facts.verbatim;
    let mut patch = Patch::default();
    patch.test(&["metadata", "generation"], verbatim.generation);
    patch.test(
        &["metadata", "finalizers"],
        Some(&machine.finalizers).filter(|names| !names.is_empty()),
    );
    patch.test(
        &["metadata", "labels"],
        Some(machine.labels.unpacked()).filter(|labels| !labels.is_empty()),
    );
    if verbatim.has_annotations {
        patch.test(&["metadata", "annotations", HOLD_ANNOTATION], &machine.hold);
        patch.test(
            &["metadata", "annotations", SKIP_DRAIN_ANNOTATION],
            &facts.skip_drain,
        );
    } else {
        patch.test(&["metadata", "annotations"], Value::Null);
    }
    if verbatim.has_status {
        patch.test(&["status", "authoritativeAPI"], &verbatim.authoritative_api);
        if let Some(node) = &machine.node_ref {
            patch.test(&["status", "nodeRef", "name"], &node.name);
        }
    } else {
        patch.test(&["status"], Value::Null);
    }
    patch
}

fn annotate(patch: &mut Patch, facts: &OpenShiftFacts, key: &str, value: &str) {
    if !facts.verbatim.has_annotations {
        patch.set(&["metadata", "annotations"], json!({}));
    }
    patch.set(&["metadata", "annotations", key], value);
}

fn set_phase(patch: &mut Patch, facts: &OpenShiftFacts, phase: &str) {
    if facts.verbatim.has_status {
        patch.test(&["status", "phase"], &facts.verbatim.phase);
    } else {
        patch.set(&["status"], json!({}));
    }
    patch.set(&["status", "phase"], phase);
}

fn without<'a>(finalizers: &'a [String], unwanted: &str) -> Vec<&'a String> {
    finalizers.iter().filter(|name| *name != unwanted).collect()
}

pub fn release_ip_claim(claim: &IpClaim) -> Result<Change, WriteError> {
    let mut patch = Patch::default();
    patch.test(&["metadata", "finalizers"], &claim.finalizers);
    for (index, uid) in claim.owner_uids.iter().enumerate() {
        patch.test(
            &["metadata", "ownerReferences", &index.to_string(), "uid"],
            uid,
        );
    }
    patch.set(
        &["metadata", "finalizers"],
        without(&claim.finalizers, IP_CLAIM_FINALIZER),
    );
    Ok(Change::patch(Kind::IpClaims, &claim.meta, patch)?.in_version(&claim.api_version))
}

/// For the manual: what a fix changes on a Machine.
pub fn touched_by(action: Action) -> Option<String> {
    match action {
        Action::SkipDrain => Some(format!("the annotation `{SKIP_DRAIN_ANNOTATION}`")),
        Action::ReleaseFinalizer => Some(format!("the finalizer `{FINALIZER}`")),
        Action::MarkUnknown => Some(format!(
            "the annotation `{STATE_ANNOTATION}` and the state in `status.providerStatus`"
        )),
        Action::Revive | Action::MarkFailed => {
            Some("`status.phase` and the error beside it".to_owned())
        }
        Action::Nudge => Some(format!("the annotation `{NUDGE_ANNOTATION}`")),
        Action::DeleteInstance
        | Action::Replace
        | Action::PauseHealthCheck
        | Action::DeleteNode
        | Action::DeleteOrphan
        | Action::MarkOutOfService => None,
    }
}
