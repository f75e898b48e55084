use super::{Definition, NOT_READ};
use crate::decide::advice::{node_state, vm_line};
use crate::decide::draft::Draft;
use crate::decide::fixes;
use crate::decide::join::{Fleet, Vm, node_object};
use crate::model::text::shell_word;
use crate::model::{Action, Age, Cause, Check, Node, Source, State};

pub const DEFINITION: Definition = Definition {
    check: Check::OrphanNode,
    when: "A Node has no Machine, and either once had one or is not Ready and has no VM. \
           User-provisioned, BYOH, Karpenter and platform-None Nodes are not orphans as such.",
    ages: &[Age::OrphanNode],
    causes: &[
        (Cause::InstanceGone, "Its VM no longer exists."),
        (Cause::InstanceRunning, "Its VM still runs, with nothing to manage it."),
        (Cause::InstanceDown, "Its VM is stopped or in error."),
        NOT_READ,
    ],
    fixes: &[Action::DeleteNode],
    exclusive: false,
    can_run: |fleet| {
        fleet.gap_in_lists().is_none()
            && fleet.strays.iter().all(|node| node.managed_by.is_some() || its_api_was_read(fleet, node))
    },
    run: |fleet| {
        fleet.strays.iter().filter(|it| could_be_orphan(fleet, it)).filter_map(|it| diagnose(fleet, it)).collect()
    },
};

pub fn its_api_was_read(fleet: &Fleet<'_>, node: &Node) -> bool {
    let machines = if node.cluster.is_some() { Source::ClusterApiMachines } else { Source::Machines };
    node.machine.is_none() || fleet.snapshot.is_whole(machines)
}

pub fn could_be_orphan(fleet: &Fleet<'_>, node: &Node) -> bool {
    let was_listed = |namespace: &str| {
        let has_others = || fleet.members.iter().any(|member| member.machine.meta.namespace == namespace);
        fleet.policy.covers(namespace) && (namespace == fleet.policy.machine_namespace() || has_others())
    };
    let is_suspect = match node.machine.as_deref().and_then(|path| path.split_once('/')) {
        Some((namespace, _)) => was_listed(namespace),
        None => !node.ready && node.home.is_empty(),
    };
    is_suspect && its_api_was_read(fleet, node) && node.managed_by.is_none() && fleet.gap_in_lists().is_none()
}

/// A VM has its Machine's name, which on some clouds is not the Node's.
pub fn former_vm_name(node: &Node) -> &str {
    node.machine.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or(&node.meta.name)
}

fn diagnose(fleet: &Fleet<'_>, node: &Node) -> Option<Draft> {
    let vm = fleet.vm_of_stray(node);
    let name = shell_word(&node.meta.name);
    let retire = format!(
        "To retire the host, drain it (oc adm drain {name}), check the VM's disks, then remove the VM and the Node."
    );
    let (cause, summary, advice) = match &vm {
        Vm::Absent => {
            (Cause::InstanceGone, "It has no Machine, and its VM is gone.", format!("Remove it: oc delete node {name}"))
        }
        _ if node.machine.is_none() => return None,
        Vm::Present(seen) if seen.state() == State::Running => {
            (Cause::InstanceRunning, "Its Machine is gone, but its VM still runs.", retire)
        }
        Vm::Present(seen) if seen.state().is_down() => {
            (Cause::InstanceDown, "Its Machine is gone, and its VM is down.", retire)
        }
        _ => (Cause::Unverified, "Its Machine is gone; its VM could not be checked.", retire),
    };
    let mut evidence = vec![vm_line(&vm), format!("The Node is {}.", node_state(node))];
    evidence.extend(node.machine.iter().map(|machine| format!("It belonged to Machine {machine}.")));
    Some(Draft {
        age: Some(Age::OrphanNode),
        evidence,
        advice,
        proposal: (cause == Cause::InstanceGone).then(|| fixes::delete_node(fleet, node, former_vm_name(node))),
        ..Draft::new(Check::OrphanNode, cause, node_object(node), summary)
    })
}
