//! The taint that lets Kubernetes free the pods and volumes of a host that is off.

use super::definition::BACK_IN_SERVICE;
use super::proposal::{Proposal, Rung};
use crate::decide::join::{Cluster, Host, Target};
use crate::decide::permit::{ClusterWrite, Step};
use crate::model::{Action, Node, Object, State};

/// None unless its VM is stopped or gone, under a silent Node that nobody has tainted yet.
pub fn mark_out_of_service<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Option<Proposal> {
    let node = host
        .node
        .filter(|node| node.unreachable && !node.is_out_of_service())?;
    let is_stopped = host
        .seen()
        .is_some_and(|seen| seen.state() == State::Stopped);
    if host.machine.control_plane || !(is_stopped || host.vm_is_absent()) {
        return None;
    }
    let taint = Step::Cluster(ClusterWrite::TaintNode(Box::new(node.clone())));
    let (action, target) = (Action::MarkOutOfService, Target::Machine(host));
    Some(Proposal::of(cluster, action, target, Rung::only(taint)))
}

pub fn back_in_service<'a>(cluster: &'a Cluster<'a>) -> Vec<(Object, Proposal)> {
    let is_back = |node: &&Node| node.ready && node.own_taint().is_some();
    let propose = |target: Target<'a>, node: &Node| {
        let untaint = Step::Cluster(ClusterWrite::UntaintNode(Box::new(node.clone())));
        Proposal::judge(cluster, &BACK_IN_SERVICE, target, Rung::only(untaint))
    };
    let of_hosts = cluster.reported_hosts().filter_map(|host| {
        Some((
            host.object(),
            propose(Target::Machine(host), host.node.filter(is_back)?),
        ))
    });
    let of_strays = cluster
        .strays
        .iter()
        .copied()
        .filter(is_back)
        .map(|node| (cluster.node_object(node), propose(Target::Node(node), node)));
    of_hosts.chain(of_strays).collect()
}
