use super::advice::{node_state, vm_line};
use super::causes::{NOT_READ_MEANING, Row, first_cause, meanings};
use super::definition::CheckDefinition;
use super::draft::{Draft, ManualStep};
use crate::decide::fixes;
use crate::decide::join::{Cluster, Vm};
use crate::model::Query;
use crate::model::{Action, Advice, Age, Cause, Check, Command, Evaluation, Kind, Node, State};

type Test = fn(&Vm<'_>) -> bool;

const CAUSES: &[Row<Test>] = &[
    Row(Cause::INSTANCE_GONE, "Its VM no longer exists.", |vm| {
        matches!(vm, Vm::Absent)
    }),
    Row(
        Cause::INSTANCE_RUNNING,
        "Its VM still runs, with nothing to manage it.",
        |vm| matches!(vm, Vm::Present(seen) if seen.state() == State::Running),
    ),
    Row(
        Cause::INSTANCE_DOWN,
        "Its VM is stopped or in error.",
        |vm| matches!(vm, Vm::Present(seen) if seen.state().is_down()),
    ),
    Row(Cause::UNVERIFIED, NOT_READ_MEANING, |_| true),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::ORPHAN_NODE,
    when: "A Node has no Machine, and either once had one or is not Ready and has no VM. \
           User-provisioned, BYOH, Karpenter and platform-None Nodes are not orphans as such.",
    ages: &[Age::ORPHAN_NODE],
    causes: || meanings(CAUSES),
    fixes: &[Action::DeleteNode],
    reads: &[],
    exclusive: true,
    evaluation,
    run: |cluster| {
        cluster
            .suspect_nodes()
            .filter(|node| !cluster.was_left_by_teardown(node))
            .filter_map(|node| diagnose(cluster, node))
            .collect()
    },
};

fn evaluation(cluster: &Cluster<'_>) -> Evaluation {
    if cluster.snapshot.is_workload() && !cluster.snapshot.has_all(Kind::Nodes) {
        return match cluster
            .snapshot
            .coverage
            .is_broken(&Query::all(Kind::Nodes))
        {
            true => Evaluation::LacksData,
            false => Evaluation::NotApplicable,
        };
    }
    let unmanaged = cluster
        .strays
        .iter()
        .filter(|node| node.managed_by.is_none());
    let mut named = unmanaged
        .filter_map(|node| node.machine.as_ref())
        .filter(|machine| cluster.policy.covers(&machine.path.namespace));
    Evaluation::complete_if(
        cluster.partial_list().is_none() && named.all(|machine| cluster.would_have_read(machine)),
    )
}

fn diagnose(cluster: &Cluster<'_>, node: &Node) -> Option<Draft> {
    let vm = cluster.vm_of_stray(node);
    let cause = first_cause(CAUSES, |test| test(&vm))?;
    let summary = match cause {
        Cause::INSTANCE_GONE => "It has no Machine, and its VM is gone.",
        _ if node.machine.is_none() => return None,
        Cause::INSTANCE_RUNNING => "Its Machine is gone, but its VM still runs.",
        Cause::INSTANCE_DOWN => "Its Machine is gone, and its VM is down.",
        _ if node.kubelet_reports() => {
            "Its Machine is gone, but its kubelet still reports, so its host is alive."
        }
        _ => "Its Machine is gone; its VM could not be checked.",
    };
    let manual = if cause == Cause::INSTANCE_GONE {
        let delete = Command::beside_nodes("delete node").value(&node.meta.name);
        ManualStep::DeleteNode.by(Advice::to_run("Remove it", delete))
    } else {
        ManualStep::RetireHost.by("Find out whether the host is still wanted. To retire it, drain it, check the VM's disks, then remove the VM and the Node.")
    };
    let mut evidence = vec![vm_line(&vm), format!("The Node is {}.", node_state(node))];
    evidence.extend(
        node.machine
            .iter()
            .map(|machine| format!("It belonged to Machine {}.", machine.path)),
    );
    Some(Draft {
        age: Some(Age::ORPHAN_NODE),
        evidence,
        manual,
        proposal: (cause == Cause::INSTANCE_GONE).then(|| fixes::delete_node(cluster, node)),
        ..Draft::new(
            Check::ORPHAN_NODE,
            cause,
            cluster.node_object(node),
            summary,
        )
    })
}
