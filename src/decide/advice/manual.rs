//! The steps that a person takes by hand and that can destroy something, under the guards of the fixes that they stand for.

use crate::decide::checks::{Manual, ManualStep};
use crate::decide::guards::{Case, guard_definition, signs_of_life};
use crate::decide::join::{Cluster, Target};
use crate::model::Guard::{
    Disposable, Gone, NoData, NoHold, NodeIdentity, NotControlPlane, Ours, WakesNothing, WholeLists,
};
use crate::model::{Action, Advice, Guard, Nature, Object, Objection, text};

const OBJECTIONS_TOLD: usize = 2;
/// They ask for the proof that an unattended write needs, or wait for the very step that is advised. None hides a harm.
const ONLY_FOR_A_FIX: [&str; 11] = [
    "create-in-flight",
    "infrastructure-unread",
    "machine-malformed",
    "name-unchecked",
    "not-stopped-long-enough",
    "owners-unlisted",
    "vm-age-unknown",
    "vm-not-stopped",
    "vm-template",
    "vm-unconfirmed",
    "vm-unmarked",
];

/// A hazard takes the step's place, and so does a doubt that a failed read has left. Any other doubt goes before it.
/// `told` is the advice that comes first.
pub fn vetted<'a>(
    cluster: &'a Cluster<'a>,
    object: &Object,
    manual: &Manual,
    told: &Advice,
) -> Advice {
    let Some(target) = Target::of(cluster, object) else {
        return Advice::default();
    };
    let mut objections = objections_to(cluster, target, manual.step);
    objections.retain(|objection| !ONLY_FOR_A_FIX.contains(&objection.rule()));
    objections.sort_by_key(|objection| objection.nature);
    let is_hazardous = objections
        .first()
        .is_some_and(|objection| objection.nature == Nature::Hazard);
    if !is_hazardous && let Some(doubt) = doubt_about_absence(cluster, target, manual.step) {
        return Advice::new(format!("Do not {} yet: {doubt}.", words_for(manual.step)));
    }
    let Some(first) = objections.first() else {
        return manual.advice.clone();
    };
    let details = text::list(
        objections
            .iter()
            .take(OBJECTIONS_TOLD)
            .map(|objection| &objection.detail),
    );
    // Words without a command already say what to check.
    if first.nature == Nature::Unknown && manual.advice.commands().next().is_none() {
        return manual.advice.clone();
    }
    if first.nature == Nature::Unknown && !has_failed_to_read(cluster, target) {
        return Advice::new(format!("Check this first: {details}.")).and(manual.advice.clone());
    }
    let refusal = Advice::new(format!("Do not {} yet: {details}.", words_for(manual.step)));
    match told.to_string().contains(&first.remedy.to_string()) {
        true => refusal,
        false => refusal.and(first.remedy.clone()),
    }
}

/// A fix waits for a second sighting, by which time such a scope has been explained or distrusted. Advice cannot wait.
fn doubt_about_absence<'a>(
    cluster: &'a Cluster<'a>,
    target: Target<'a>,
    step: ManualStep,
) -> Option<String> {
    let rests_on_absence = matches!(
        step,
        ManualStep::DeleteMachine | ManualStep::Release | ManualStep::DeleteNode
    ) && target.seen().is_none()
        && target.vm_id().is_some();
    let scopes = target.scopes(cluster);
    if !rests_on_absence {
        return None;
    }
    let (node, _) = scopes.iter().find_map(|view| view.proof.missing.first())?;
    Some(format!(
        "the cloud also lacks the VM of Ready Node {node}, so this one may only be out of sight"
    ))
}

fn words_for(step: ManualStep) -> &'static str {
    match step {
        ManualStep::DeleteMachine => "delete the Machine",
        ManualStep::ResumeDeletion => "let the deletion go on",
        ManualStep::Release => "finish the deletion by hand",
        ManualStep::StartVm => "start the VM",
        ManualStep::DeleteNode => "delete the Node",
        ManualStep::RetireHost => "retire the host",
        ManualStep::DeleteOrphan => "stop or delete the VM",
    }
}

fn objections_to<'a>(
    cluster: &'a Cluster<'a>,
    target: Target<'a>,
    step: ManualStep,
) -> Vec<Objection> {
    let has_vm = target.seen().is_some();
    let had_vm = target.host().is_some_and(|host| host.machine.once_had_vm());
    let (action, guards): (Action, &[Guard]) = match step {
        ManualStep::DeleteMachine if has_vm => (
            Action::DeleteInstance,
            &[
                NotControlPlane,
                NoHold,
                NodeIdentity,
                Ours,
                NoData,
                WakesNothing,
                WholeLists,
            ],
        ),
        ManualStep::DeleteMachine if !had_vm => (
            Action::DeleteInstance,
            &[NotControlPlane, NoHold, WakesNothing, WholeLists],
        ),
        ManualStep::DeleteMachine | ManualStep::Release => (
            Action::ReleaseFinalizer,
            &[
                NotControlPlane,
                NoHold,
                NodeIdentity,
                Gone,
                WakesNothing,
                WholeLists,
            ],
        ),
        ManualStep::ResumeDeletion if has_vm => {
            (Action::DeleteInstance, &[NoHold, NodeIdentity, NoData])
        }
        ManualStep::ResumeDeletion => (Action::DeleteInstance, &[NoHold, NodeIdentity]),
        ManualStep::StartVm => (Action::Revive, &[NoHold]),
        ManualStep::DeleteNode => (
            Action::DeleteNode,
            &[NotControlPlane, NoHold, Gone, WholeLists],
        ),
        ManualStep::RetireHost => (Action::DeleteNode, &[NotControlPlane, NoHold]),
        ManualStep::DeleteOrphan => (Action::DeleteOrphan, &[NotControlPlane, NoHold, Disposable]),
    };
    let case = Case {
        cluster,
        target,
        action,
        step_reads: &[],
        reason: None,
    };
    let mut objections: Vec<Objection> = guards
        .iter()
        .flat_map(|guard| guard_definition(*guard).judge(&case).objections)
        .collect();
    if matches!(step, ManualStep::DeleteMachine | ManualStep::StartVm) && !guards.contains(&Gone) {
        objections.extend(signs_of_life(&case));
    }
    objections
}

/// What was asked for and not given may hide a hazard, as against what these files or this config never had.
fn has_failed_to_read<'a>(cluster: &'a Cluster<'a>, target: Target<'a>) -> bool {
    let mut scopes = cluster.scopes.iter();
    cluster.has_failed_list()
        || target
            .host()
            .is_some_and(|host| host.lacks_proof || cluster.lacks_health_checks_of(host))
        || scopes.any(|view| view.inventory.error.is_some() || view.inventory.has_lost_its_ports())
        || target.scopes(cluster).iter().any(|view| !view.is_trusted())
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_rule_named_here_exists() {
        for name in ONLY_FOR_A_FIX {
            let mut rules = Guard::VARIANTS
                .iter()
                .flat_map(|guard| guard_definition(*guard).rules);
            assert!(rules.any(|rule| rule.name == name), "{name}");
        }
    }
}
