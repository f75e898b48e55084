//! The fixes that have a controller do the work: it makes another Machine, or tries again.

use super::definition::fix_definition_for;
use super::deletion::steps_to_finish;
use super::proposal::{Proposal, Rung};
use crate::decide::join::{Cluster, Host, Target};
use crate::decide::permit::{MachineChange, Step};
use crate::model::{Action, Reason};

fn is_offered(cluster: &Cluster<'_>, action: Action, host: &Host<'_>) -> bool {
    let machine = host.machine;
    machine.metal.is_none()
        && !machine.control_plane
        && cluster.policy.may_finish(machine)
        && cluster.wants(action, host)
}

/// `reason` is why the Machine failed.
pub fn replace<'a>(
    cluster: &'a Cluster<'a>,
    host: &'a Host<'a>,
    reason: Option<Reason>,
) -> Option<Proposal> {
    if !is_offered(cluster, Action::Replace, host) {
        return None;
    }
    let target = Target::Machine(host);
    let ladder = Rung::only(Step::on(host.machine, MachineChange::Delete));
    let fix = fix_definition_for(Action::Replace, target);
    Some(Proposal {
        outlook: steps_to_finish(cluster, host),
        ..Proposal::judge_for(cluster, fix, target, ladder, reason)
    })
}

pub fn nudge<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Option<Proposal> {
    if !is_offered(cluster, Action::Nudge, host) {
        return None;
    }
    let ladder = Rung::only(Step::on(host.machine, MachineChange::Nudge(cluster.now)));
    let outlook = if host.machine.is_deleting() {
        steps_to_finish(cluster, host)
    } else {
        Vec::new()
    };
    Some(Proposal {
        outlook,
        ..Proposal::of(cluster, Action::Nudge, Target::Machine(host), ladder)
    })
}

/// The first that nothing holds, or else the first.
pub fn best_of<const N: usize>(candidates: [Option<Proposal>; N]) -> Option<Proposal> {
    candidates
        .into_iter()
        .flatten()
        .min_by_key(Proposal::is_held)
}
