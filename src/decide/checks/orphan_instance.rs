use std::collections::HashSet;

use super::Definition;
use crate::decide::advice::vm_line;
use crate::decide::draft::Draft;
use crate::decide::fixes;
use crate::decide::join::{Fleet, Vm};
use crate::decide::scopes::{ScopeView, Seen};
use crate::model::{Action, Age, Answer, Cause, Check, Instance, Object, ObjectKind, State, text};

pub const DEFINITION: Definition = Definition {
    check: Check::OrphanInstance,
    when: "A VM carries this cluster's mark, and no Machine of either API and no Node claims it. \
           Templates, Karpenter's VMs and hosted clusters are left out.",
    ages: &[Age::OrphanInstance, Age::DeleteOrphan],
    causes: &[
        (Cause::Reappeared, "The auditor released its Machine in the last 7 days, when the VM was gone."),
        (Cause::Duplicate, "A Machine has its name, but recorded another VM."),
        (Cause::Bootstrap, "It is the installer's bootstrap VM."),
        (Cause::NoMachine, "Nothing in the cluster has its name."),
    ],
    fixes: &[Action::DeleteOrphan],
    exclusive: false,
    can_run: |fleet| {
        let mut vms = fleet.scopes.iter().flat_map(ScopeView::all).map(|seen| seen.instance);
        knows_all_owners(fleet) && fleet.saw_every_vm() && vms.all(|vm| vm.owned.is_some() || fleet.is_claimed(vm))
    },
    run: |fleet| unclaimed_vms(fleet).into_iter().map(|(view, seen)| diagnose(fleet, view, seen)).collect(),
};

pub fn knows_all_owners(fleet: &Fleet<'_>) -> bool {
    fleet.gap_in_lists().is_none() && !fleet.snapshot.infrastructure.as_ref().is_some_and(|it| it.hosted)
}

pub fn unclaimed_vms<'f, 'a>(fleet: &'f Fleet<'a>) -> Vec<(&'f ScopeView<'a>, Seen<'a>)> {
    if !knows_all_owners(fleet) {
        return Vec::new();
    }
    // The installer's image can be a plain powered-off VM, and Machines name it by path or by name.
    let named = fleet.snapshot.machines.iter().filter_map(|machine| machine.vm.template.as_deref()?.rsplit('/').next());
    let templates: HashSet<&str> = named.collect();
    let image_prefix = format!("{}-rhcos", fleet.cluster);
    let is_template = |vm: &Instance| {
        vm.template == Some(true) || templates.contains(vm.name.as_str()) || vm.name.starts_with(&image_prefix)
    };
    let is_orphan = |seen: &Seen<'_>| {
        let vm = seen.instance;
        // The listing can be older than the Machines', so a VM may have gone with its Machine since.
        let has_gone = vm.state == State::Deleting || seen.inventory.by_id.get(&vm.id) == Some(&Answer::Absent);
        vm.owned == Some(true)
            && vm.other_cluster.is_none()
            && vm.managed_by.is_none()
            && !fleet.is_claimed(vm)
            && !is_template(vm)
            && !has_gone
    };
    // A gap in a listing hides orphans, but invents none.
    let trusted = fleet.scopes.iter().filter(|view| matches!(view.distrust, None | Some((Cause::Incomplete, _))));
    let mut found: Vec<_> =
        trusted.flat_map(|view| view.all().filter(is_orphan).map(move |seen| (view, seen))).collect();
    found.sort_by_key(|(_, seen)| &seen.instance.id);
    found.dedup_by_key(|(_, seen)| &seen.instance.id);
    found
}

fn diagnose(fleet: &Fleet<'_>, view: &ScopeView<'_>, seen: Seen<'_>) -> Draft {
    let vm = seen.instance;
    let mut records = fleet.memory.ledger.iter().flat_map(|ledger| ledger.records.values());
    let (cause, summary) = if records.any(|record| record.released.is_some() && record.name == vm.name) {
        (Cause::Reappeared, "This VM has appeared since its Machine was released.")
    } else if !fleet.machines_named(&vm.name).is_empty() {
        (Cause::Duplicate, "A Machine has this VM's name, but recorded another VM.")
    } else if vm.name.ends_with("-bootstrap") {
        (Cause::Bootstrap, "The installer's bootstrap VM is still there.")
    } else {
        (Cause::NoMachine, "No Machine and no Node claims this VM.")
    };
    let advice = match vm.foreign_disks(&Default::default()) {
        _ if cause == Cause::Bootstrap => {
            "Once the installation is complete, have the installer remove its bootstrap resources.".to_owned()
        }
        Some(disks) if disks.is_empty() => {
            "It has only a boot disk. If nobody needs it, stop it, wait a day, then remove it.".to_owned()
        }
        Some(disks) => format!("Keep it until you know what disk {} holds, and have detached it.", text::list(disks)),
        None => "Its disks are unknown: check them in the cloud before you act on it.".to_owned(),
    };
    Draft {
        own_since: vm.created,
        vm_is_stopped: seen.state() == State::Stopped,
        age: Some(Age::OrphanInstance),
        evidence: vec![
            vm_line(&Vm::Present(seen)),
            format!("It carries this cluster's mark, in {}.", seen.inventory.name()),
        ],
        advice,
        proposal: Some(fixes::delete_orphan(fleet, view, seen, cause)),
        ..Draft::new(Check::OrphanInstance, cause, Object::new(ObjectKind::Instance, &vm.name, &vm.id), summary)
    }
}
