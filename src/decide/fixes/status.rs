//! The fixes that only correct what a Machine records.

use super::definition::fix_definition;
use super::proposal::{Proposal, Rung};
use crate::decide::join::{Cluster, Host, Target};
use crate::decide::permit::{MachineChange, Step};
use crate::model::Action;

fn propose<'a>(
    cluster: &'a Cluster<'a>,
    host: &'a Host<'a>,
    action: Action,
    changes: Vec<MachineChange>,
) -> Proposal {
    let ladder = changes
        .into_iter()
        .map(|change| Rung::Required(Step::on(host.machine, change)))
        .collect();
    Proposal::judge(
        cluster,
        fix_definition(action),
        Target::Machine(host),
        ladder,
    )
}

pub fn mark_unknown<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Proposal {
    // The status first: admission checks a patch of the annotation against the whole spec, and may refuse it.
    let places = host
        .machine
        .claimed_states()
        .into_iter()
        .rev()
        .map(|(place, _)| place);
    propose(
        cluster,
        host,
        Action::MarkUnknown,
        places.map(MachineChange::MarkUnknown).collect(),
    )
}

pub fn revive<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Proposal {
    propose(cluster, host, Action::Revive, vec![MachineChange::Revive])
}

pub fn mark_failed<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Proposal {
    propose(
        cluster,
        host,
        Action::MarkFailed,
        vec![MachineChange::MarkFailed],
    )
}
