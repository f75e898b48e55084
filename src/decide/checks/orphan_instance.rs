use std::collections::HashSet;

use super::advice::{node_state, vm_line};
use super::causes::{Row, first_found, meanings};
use super::definition::{CheckDefinition, needs_marks};
use super::draft::{Draft, ManualStep};
use crate::decide::fixes;
use crate::decide::join::{Cluster, ScopeView, Seen, Vm};
use crate::decide::reads::declared::Read;
use crate::model::VmDeed;
use crate::model::time::minutes;
use crate::model::{
    Action, Advice, Age, Cause, Check, Departure, Instance, Object, ObjectKind, VmFacts, text,
};

const BOOTSTRAP: Cause = Cause("bootstrap");
const OUTLIVED: Cause = Cause("outlived");
const AGE: Age = Age::new("orphan-instance", minutes(30));

/// Gives the summary.
type Test = fn(&Cluster<'_>, &Instance) -> Option<&'static str>;

const CAUSES: &[Row<Test>] = &[
    Row(
        Cause("reappeared"),
        "The auditor released its Machine in the last 7 days, when the VM was gone.",
        |cluster, vm| {
            let mut records = cluster.memory.records();
            let was_released =
                records.any(|(_, record)| record.released.is_some() && record.name == vm.name);
            was_released.then_some("This VM has appeared since its Machine was released.")
        },
    ),
    Row(
        Cause("duplicate"),
        "A Machine has its name, but recorded another VM.",
        |cluster, vm| {
            let has_namesake = !cluster.owners_named(&vm.name).is_empty();
            has_namesake.then_some("A Machine has this VM's name, but recorded another VM.")
        },
    ),
    Row(BOOTSTRAP, "It is the installer's bootstrap VM.", |_, vm| {
        vm.is_bootstrap()
            .then_some("The installer's bootstrap VM is still there.")
    }),
    Row(
        Cause("no-machine"),
        "Nothing in the cluster has its name.",
        |_, _| Some("No Machine and no Node claims this VM."),
    ),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::ORPHAN_INSTANCE,
    when: "A VM carries this cluster's mark, and no Machine of either API and no Node claims it; or it has outlived a Machine that the ledger saw deleting. \
           Templates, Karpenter's VMs and hosted clusters are left out.",
    ages: &[AGE, Age::DELETE_ORPHAN],
    causes: || {
        [meanings(CAUSES), vec![(OUTLIVED, "It has no mark, or has a Node, and the ledger saw its Machine go. It is only reported.")]].concat()
    },
    fixes: &[Action::DeleteOrphan],
    reads: &[Read::Vm],
    exclusive: false,
    evaluation: |cluster| {
        let mut vms = cluster
            .scopes
            .iter()
            .flat_map(ScopeView::all)
            .map(|seen| seen.instance);
        let has_every_zone = cluster
            .scopes
            .iter()
            .all(|view| view.inventory.notes.unreachable_zones.is_empty());
        let knows_marks = vms.all(|vm| vm.owned.is_some() || cluster.is_claimed(vm))
            && !cluster
                .scopes
                .iter()
                .any(|view| marks_nothing(cluster, view));
        needs_marks(
            cluster,
            cluster.knows_usual_owners() && cluster.saw_every_vm() && knows_marks && has_every_zone,
        )
    },
    run: |cluster| {
        let marked = cluster.unclaimed_vms().into_iter();
        let mut drafts: Vec<Draft> = marked
            .filter_map(|(view, seen)| diagnose(cluster, view, seen))
            .collect();
        let told: HashSet<String> = drafts.iter().map(|draft| draft.object.id.clone()).collect();
        let outlived = cluster
            .outlived_vms()
            .filter(|(seen, _)| !told.contains(&seen.instance.id));
        drafts.extend(outlived.map(|(seen, departure)| of_outlived(cluster, seen, departure)));
        drafts
    },
};

/// None of its Ready Nodes' VMs has the mark, so an orphan would have none either.
fn marks_nothing(cluster: &Cluster<'_>, view: &ScopeView<'_>) -> bool {
    let ready = cluster.snapshot.nodes.iter().filter(|node| node.ready);
    let vms = ready.flat_map(|node| view.with_id(node.vm_id.as_deref().unwrap_or_default()));
    let mut marks = vms.filter_map(|seen| seen.instance.owned).peekable();
    marks.peek().is_some() && marks.all(|is_marked| !is_marked)
}

fn of_outlived(cluster: &Cluster<'_>, seen: Seen<'_>, departure: &Departure) -> Draft {
    let vm = seen.instance;
    let whose = if cluster.snapshot.has_gone() {
        " and its Cluster"
    } else {
        ""
    };
    let mut summary = format!(
        "This VM has outlived its Machine, {}{whose}, and nothing will delete it.",
        departure.machine
    );
    let mut advice = "If nobody needs it, check its disks, stop it, and remove it in the cloud.";
    if let Some(node) = cluster.nodes_on(&vm.id).first() {
        summary += &format!(
            " Node {} is on it, and is {}.",
            node.meta.name,
            node_state(node)
        );
        advice = "If nobody needs it, drain its Node and check its disks. Then stop it, remove it in the cloud, and delete the Node.";
    }
    let object = cluster.placed(Object::new(ObjectKind::Instance, &vm.name, &vm.id));
    Draft {
        own_since: Some(departure.left),
        age: Some(AGE),
        evidence: vec![
            vm_line(&Vm::Present(seen)),
            format!("It is in {}.", seen.inventory.name()),
        ],
        manual: ManualStep::DeleteOrphan
            .by(Advice::new(advice).and(seen.in_cloud().hint(VmDeed::Show, "To see the VM"))),
        ..Draft::new(Check::ORPHAN_INSTANCE, OUTLIVED, object, summary)
    }
}

fn diagnose(cluster: &Cluster<'_>, view: &ScopeView<'_>, seen: Seen<'_>) -> Option<Draft> {
    let vm = seen.instance;
    let (cause, summary) = first_found(CAUSES, |test| test(cluster, vm))?;
    let (advice, manual) = match vm.foreign_disks(&VmFacts::default()) {
        _ if cause == BOOTSTRAP => (
            "Once the installation is complete, have the installer remove its bootstrap resources."
                .into(),
            None,
        ),
        Some(disks) if disks.is_empty() => (
            Advice::default(),
            ManualStep::DeleteOrphan.by(Advice::new(
                "It has only a boot disk. If nobody needs it, stop it, wait a day, then remove it.",
            )
            .and(if seen.is_powered_off() {
                Advice::default()
            } else {
                seen.in_cloud().hint(VmDeed::Stop, "To stop it")
            })),
        ),
        Some(disks) => (
            format!(
                "Keep it until you know what disk {} holds, and have detached it.",
                text::list(disks)
            )
            .into(),
            None,
        ),
        None => (
            seen.in_cloud().advice(
                VmDeed::Show,
                "Its disks are unknown: check them in the cloud before you act on it",
            ),
            None,
        ),
    };
    Some(Draft {
        own_since: vm.created,
        // The ledger goes by the id, so a twin would inherit this VM's time.
        vm_is_stopped: seen.is_powered_off() && view.with_id(&vm.id).len() <= 1,
        age: Some(AGE),
        evidence: vec![
            vm_line(&Vm::Present(seen)),
            format!(
                "It carries this cluster's mark, in {}.",
                seen.inventory.name()
            ),
        ],
        advice,
        manual,
        proposal: Some(fixes::delete_orphan(cluster, view, seen)),
        ..Draft::new(
            Check::ORPHAN_INSTANCE,
            cause,
            cluster.placed(Object::new(ObjectKind::Instance, &vm.name, &vm.id)),
            summary,
        )
    })
}
