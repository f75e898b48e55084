use super::advice::vm_line;
use super::causes::{Row, first_found, meanings};
use super::definition::{CheckDefinition, needs_marks};
use super::draft::{Draft, ManualStep};
use crate::decide::fixes;
use crate::decide::join::{Cluster, ScopeView, Seen, Vm};
use crate::decide::reads::declared::Read;
use crate::model::time::minutes;
use crate::model::{
    Action, Advice, Age, Cause, Check, Instance, Object, ObjectKind, VmFacts, text,
};

const BOOTSTRAP: Cause = Cause("bootstrap");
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
    when: "A VM carries this cluster's mark, and no Machine of either API and no Node claims it. \
           Templates, Karpenter's VMs and hosted clusters are left out.",
    ages: &[AGE, Age::DELETE_ORPHAN],
    causes: || meanings(CAUSES),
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
        cluster
            .unclaimed_vms()
            .into_iter()
            .filter_map(|(view, seen)| diagnose(cluster, view, seen))
            .collect()
    },
};

/// None of its Ready Nodes' VMs has the mark, so an orphan would have none either.
fn marks_nothing(cluster: &Cluster<'_>, view: &ScopeView<'_>) -> bool {
    let ready = cluster.snapshot.nodes.iter().filter(|node| node.ready);
    let vms = ready.flat_map(|node| view.with_id(node.vm_id.as_deref().unwrap_or_default()));
    let mut marks = vms.filter_map(|seen| seen.instance.owned).peekable();
    marks.peek().is_some() && marks.all(|is_marked| !is_marked)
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
            ManualStep::DeleteOrphan.by(
                "It has only a boot disk. If nobody needs it, stop it, wait a day, then remove it.",
            ),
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
            "Its disks are unknown: check them in the cloud before you act on it.".into(),
            None,
        ),
    };
    Some(Draft {
        own_since: vm.created,
        vm_is_stopped: seen.is_powered_off(),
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
