//! Each write to a Machine or to one of its parts. All test the whole version that was read a moment before.

use serde_json::json;

use super::names::{FINALIZER, SKIP_ANNOTATIONS};
use crate::decide::MachineChange;
use crate::formats;
use crate::kube::{Change, Patch};
use crate::model::NUDGE_ANNOTATION;
use crate::model::{
    APPROVE_ANNOTATION, AUDITOR, Approval, ClusterApiFacts, Kind, Machine, Meta, Part, WriteError,
};

fn patch_of(object: &Meta) -> Patch {
    let mut patch = Patch::default();
    patch.test(&["metadata", "resourceVersion"], &object.resource_version);
    patch
}

fn own_facts(machine: &Machine) -> Result<&ClusterApiFacts, WriteError> {
    let facts = machine.cluster_api().filter(|facts| !facts.is_stand_in);
    facts.ok_or_else(|| WriteError::Refused("it is not a Machine of Cluster API".to_owned()))
}

fn annotating(machine: &Machine, facts: &ClusterApiFacts) -> Patch {
    let mut patch = patch_of(&machine.meta);
    if !facts.has_annotations {
        patch.set(&["metadata", "annotations"], json!({}));
    }
    patch
}

fn of_machine(
    machine: &Machine,
    facts: &ClusterApiFacts,
    patch: Patch,
) -> Result<Change, WriteError> {
    Ok(
        Change::patch(Kind::ClusterApiMachines, &machine.meta, patch)?
            .in_version(&facts.api_version),
    )
}

pub fn change_machine(machine: &Machine, change: &MachineChange) -> Result<Change, WriteError> {
    let facts = own_facts(machine)?;
    let skips = SKIP_ANNOTATIONS.into_iter().zip(&facts.skips);
    let mut patch = annotating(machine, facts);
    match change {
        MachineChange::SkipDrain => {
            for (key, _) in skips.filter(|(_, value)| value.is_none()) {
                patch.set(&["metadata", "annotations", key], AUDITOR);
            }
        }
        MachineChange::RestoreDrain => {
            for (key, _) in skips.filter(|(_, value)| value.as_deref() == Some(AUDITOR)) {
                patch.remove_item(&["metadata", "annotations", key]);
            }
        }
        MachineChange::Delete => {
            return Ok(Change::delete(Kind::ClusterApiMachines, &machine.meta)?
                .in_version(&facts.api_version));
        }
        MachineChange::Nudge(now) => patch.set(
            &["metadata", "annotations", NUDGE_ANNOTATION],
            format!("{now:.0}"),
        ),
        MachineChange::RemoveFinalizer => {
            let kept: Vec<&String> = machine
                .finalizers
                .iter()
                .filter(|name| *name != FINALIZER)
                .collect();
            patch.set(&["metadata", "finalizers"], kept);
        }
        MachineChange::MarkUnknown(_) | MachineChange::Revive | MachineChange::MarkFailed => {
            return Err(WriteError::Refused(
                "Cluster API has no such fix".to_owned(),
            ));
        }
    }
    of_machine(machine, facts, patch)
}

/// A person's own write, and so the one that takes no Permit.
pub fn approve(machine: &Machine, approval: &Approval) -> Result<Change, WriteError> {
    let facts = own_facts(machine)?;
    let mut patch = if facts.has_annotations {
        Patch::default()
    } else {
        annotating(machine, facts)
    };
    patch.set(
        &["metadata", "annotations", APPROVE_ANNOTATION],
        formats::approval::write(approval),
    );
    of_machine(machine, facts, patch)
}

pub fn release_part(part: &Part) -> Result<Change, WriteError> {
    let mut patch = patch_of(&part.meta);
    let kept: Vec<&String> = part
        .finalizers
        .iter()
        .filter(|name| !part.own_finalizers.contains(name))
        .collect();
    patch.set(&["metadata", "finalizers"], kept);
    Ok(Change::patch(Kind::InfraMachines, &part.meta, patch)?
        .of_kind(&part.kind)
        .in_version(&part.api_version))
}

pub fn delete_part(part: &Part) -> Result<Change, WriteError> {
    Ok(Change::delete(Kind::InfraMachines, &part.meta)?
        .of_kind(&part.kind)
        .in_version(&part.api_version))
}
