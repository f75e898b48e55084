//! What stands around a deleting Machine's chain, and the states in which no fix is safe.

use crate::decide::join::{Cluster, Host};
use crate::model::Command;
use crate::model::VmDeed;
use crate::model::{Advice, ClusterState, Defect};

pub fn evidence(cluster: &Cluster<'_>, host: &Host<'_>) -> Vec<String> {
    let Some(chain) = host.machine.chain() else {
        return Vec::new();
    };
    let is_ending = cluster
        .snapshot
        .ending_namespaces
        .contains(&host.machine.meta.namespace);
    let lines = [
        (
            chain.cluster == ClusterState::Missing,
            "Its Cluster is gone, and its controller does nothing without it.",
        ),
        (
            chain.cluster == ClusterState::Deleting,
            "Its whole Cluster is being deleted, so no drain is made.",
        ),
        (
            chain.lacks_owner,
            "Its MachineSet is gone, and newer controllers do nothing without it.",
        ),
        (
            chain.is_cut_off,
            "Its controller cannot reach the workload cluster.",
        ),
        (
            is_ending,
            "Its namespace is being deleted, which takes the Secrets with it.",
        ),
    ];
    lines
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, line)| line.to_owned())
        .collect()
}

/// None unless its Cluster is being deleted, and `fix` could finish that.
pub fn to_finish_its_cluster(
    cluster: &Cluster<'_>,
    host: &Host<'_>,
    words: &str,
) -> Option<Advice> {
    let machine = host.machine;
    let is_going = machine.chain()?.cluster == ClusterState::Deleting
        && !cluster
            .snapshot
            .ending_namespaces
            .contains(&machine.meta.namespace);
    let name = machine
        .workload_cluster()
        .filter(|_| is_going && cluster.policy.may_finish(machine))?;
    Some(Advice::to_run(
        words,
        Command::auditor("fix").value(&format!("cluster/{name}")),
    ))
}

/// It takes the place of the cause's own advice.
pub fn advice(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Advice> {
    let (machine, chain) = (host.machine, host.machine.chain()?);
    if chain.has(Defect::Moving) {
        return Some("A move to another management cluster was interrupted, and the VM is meant to stay. Finish the move. Lift no pause, and delete no VM.".into());
    }
    if machine.control_plane && machine.hooks().next().is_none() {
        let words = "Its whole Cluster is being deleted, so etcd no longer matters. No daemon finishes a control plane, but a person may, after the workers";
        if let Some(advice) = to_finish_its_cluster(cluster, host, words) {
            return Some(advice);
        }
    }
    if host.vm_is_absent() || machine.paused.is_some() || host.metal.is_some() {
        return None;
    }
    let show = || host.in_cloud().hint(VmDeed::Show, "To see the VM");
    if chain.cluster == ClusterState::Missing {
        return Some(Advice::new("No fix is safe while the VM may exist: the Cluster may have been moved or restored elsewhere. If it was not, check the VM's disks and delete it in the cloud.").and(show()));
    }
    if chain.lacks_owner {
        return Some(Advice::to_run(
            "Remove the owner reference to the MachineSet that is gone, and the deletion goes on",
            machine.command("edit"),
        ));
    }
    if cluster
        .snapshot
        .ending_namespaces
        .contains(&machine.meta.namespace)
        && host.credentials_error.is_some()
    {
        return Some(Advice::new("No Secret can be made in a namespace that is being deleted. Give the auditor credentials of its own for it, or delete the VM in the cloud. Never remove the namespace's finalizer.").and(show()));
    }
    (chain.is_cut_off && !host.nodes_known && chain.cluster == ClusterState::Living)
        .then(|| "No fix is safe while the VM may exist and its Node cannot be seen. Bring the workload cluster's API server back, and the deletion goes on.".into())
}
