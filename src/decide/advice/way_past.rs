//! The auditor's own command for a fix, and the way past whatever holds it.

use crate::decide::join::UNPROVEN_LOCATION;
use crate::model::{Advice, Command, Fix, Nature, Object, ObjectKind, Objection, Policy, Verdict};

const REMEDIES_TOLD: usize = 3;

/// `machine-auditor fix NAME`. Two VMs can share a name, so a VM goes by its id.
pub fn fix_command(object: &Object, policy: &Policy) -> Command {
    let name = if object.kind == ObjectKind::Instance {
        object.id.clone()
    } else if object.kind == ObjectKind::MachineHealthCheck {
        // Its MachineSet often has the same name.
        format!("mhc/{}", object.full_name())
    } else {
        object.full_name()
    };
    let command = Command::auditor("fix").value(&name);
    match &policy.namespace {
        Some(namespace) => command.words("-n").value(namespace),
        None => command,
    }
}

pub(super) fn way_past(fix: &Fix, object: &Object, policy: &Policy) -> Advice {
    let standing: Vec<&Objection> = fix.verdicts.iter().flat_map(Verdict::standing).collect();
    // What an unproven scope leaves unknown is known as soon as somebody vouches for it.
    let is_unproven = standing
        .iter()
        .any(|objection| objection.id.starts_with(UNPROVEN_LOCATION));
    let follows_from_it = |objection: &Objection| {
        is_unproven && !objection.waivable && objection.nature == Nature::Unknown
    };
    let standing: Vec<&Objection> = standing
        .into_iter()
        .filter(|objection| !follows_from_it(objection))
        .collect();

    let mut remedies: Vec<&Advice> = standing.iter().map(|objection| &objection.remedy).collect();
    remedies.dedup();
    let advice = remedies
        .into_iter()
        .take(REMEDIES_TOLD)
        .cloned()
        .fold(Advice::default(), Advice::and);
    if !standing.iter().all(|objection| objection.waivable) {
        return advice;
    }
    let waivable = fix
        .objections()
        .map(|(_, objection)| objection)
        .filter(|objection| objection.waivable);
    let command = waivable.fold(fix_command(object, policy), |command, objection| {
        command.words("--waive").value(&objection.id)
    });
    advice.and(Advice::to_run(
        "Or, if you have checked, take the risk yourself",
        command,
    ))
}
