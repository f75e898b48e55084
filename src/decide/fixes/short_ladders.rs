//! The fixes that need no more than their guards and a step or two.

use super::leftovers::destroy;
use super::parts;
use super::proposal::{Proposal, Rung};
use crate::decide::join::{Cluster, Host, ScopeView, Seen, Target};
use crate::decide::permit::{ClusterWrite, MachineChange, Step};
use crate::model::{Action, Node};

pub fn mark_unknown<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Proposal {
    // The status first: admission checks a patch of the annotation against the whole spec, and may refuse it.
    let places = host.machine.claimed_states().into_iter().rev();
    let steps = places.map(|(place, _)| Step::on(host.machine, MachineChange::MarkUnknown(place)));
    let ladder = steps.map(Rung::Required).collect();
    Proposal::of(cluster, Action::MarkUnknown, Target::Machine(host), ladder)
}

pub fn revive<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Proposal {
    let ladder = Rung::only(Step::on(host.machine, MachineChange::Revive));
    Proposal::of(cluster, Action::Revive, Target::Machine(host), ladder)
}

pub fn mark_failed<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Proposal {
    let ladder = Rung::only(Step::on(host.machine, MachineChange::MarkFailed));
    Proposal::of(cluster, Action::MarkFailed, Target::Machine(host), ladder)
}

/// It writes to the Machine's own objects alone, and never to its host or its Node.
pub fn release_on_metal<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Proposal {
    let target = Target::Machine(host);
    let ladder = Vec::from_iter(parts::release(host.machine));
    Proposal::of(cluster, Action::ReleaseFinalizer, target, ladder)
}

pub fn delete_node<'a>(cluster: &'a Cluster<'a>, node: &'a Node) -> Proposal {
    let ladder = Rung::only(Step::Cluster(ClusterWrite::DeleteNode(node.meta.clone())));
    Proposal::of(cluster, Action::DeleteNode, Target::Node(node), ladder)
}

pub fn delete_orphan<'a>(
    cluster: &'a Cluster<'a>,
    view: &'a ScopeView<'a>,
    seen: Seen<'a>,
) -> Proposal {
    let target = Target::Vm(view, seen);
    Proposal::of(cluster, Action::DeleteOrphan, target, destroy(seen))
}
