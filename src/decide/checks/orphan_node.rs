use super::advice::{node_state, vm_line};
use super::definition::{CheckDefinition, NOT_READ};
use super::draft::{Draft, ManualStep};
use crate::decide::fixes;
use crate::decide::join::{Cluster, Vm};
use crate::model::{Action, Advice, Age, Cause, Check, Command, Evaluation, Kind, Node, State};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::OrphanNode,
    when: "A Node has no Machine, and either once had one or is not Ready and has no VM. \
           User-provisioned, BYOH, Karpenter and platform-None Nodes are not orphans as such.",
    ages: &[Age::OrphanNode],
    causes: &[
        (Cause::InstanceGone, "Its VM no longer exists."),
        (
            Cause::InstanceRunning,
            "Its VM still runs, with nothing to manage it.",
        ),
        (Cause::InstanceDown, "Its VM is stopped or in error."),
        NOT_READ,
    ],
    fixes: &[Action::DeleteNode],
    reads: &[],
    exclusive: true,
    evaluation,
    run: |cluster| {
        cluster
            .suspect_nodes()
            .filter_map(|node| diagnose(cluster, node))
            .collect()
    },
};

fn evaluation(cluster: &Cluster<'_>) -> Evaluation {
    if cluster.snapshot.is_workload() && !cluster.snapshot.has_all(Kind::Nodes) {
        return Evaluation::NotApplicable;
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
    let name = &node.meta.name;
    let retire = ManualStep::RetireHost.by("Find out whether the host is still wanted. To retire it, drain it, check the VM's disks, then remove the VM and the Node.");
    let removal = Advice::to_run(
        "Remove it",
        Command::beside_nodes("delete node").value(name),
    );
    let (cause, summary, manual) = match &vm {
        Vm::Absent => (
            Cause::InstanceGone,
            "It has no Machine, and its VM is gone.",
            ManualStep::DeleteNode.by(removal),
        ),
        _ if node.machine.is_none() => return None,
        Vm::Present(seen) if seen.state() == State::Running => (
            Cause::InstanceRunning,
            "Its Machine is gone, but its VM still runs.",
            retire,
        ),
        Vm::Present(seen) if seen.state().is_down() => (
            Cause::InstanceDown,
            "Its Machine is gone, and its VM is down.",
            retire,
        ),
        Vm::Unknown(_) if node.kubelet_reports() => (
            Cause::Unverified,
            "Its Machine is gone, but its kubelet still reports, so its host is alive.",
            retire,
        ),
        _ => (
            Cause::Unverified,
            "Its Machine is gone; its VM could not be checked.",
            retire,
        ),
    };
    let mut evidence = vec![vm_line(&vm), format!("The Node is {}.", node_state(node))];
    evidence.extend(
        node.machine
            .iter()
            .map(|machine| format!("It belonged to Machine {}.", machine.path)),
    );
    Some(Draft {
        age: Some(Age::OrphanNode),
        evidence,
        manual,
        proposal: (cause == Cause::InstanceGone).then(|| fixes::delete_node(cluster, node)),
        ..Draft::new(Check::OrphanNode, cause, cluster.node_object(node), summary)
    })
}
