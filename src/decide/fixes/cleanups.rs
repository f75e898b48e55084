//! What is left to do, or to undo, after an earlier fix. It can outlive the finding, and even the Machine.

use super::definition::{LEFTOVERS, RESTORE_DRAIN};
use super::leftovers::delete_resources;
use super::out_of_service::back_in_service;
use super::proposal::{Proposal, Rung};
use crate::decide::join::{Cluster, Host, Target};
use crate::decide::permit::{MachineChange, Step};
use crate::model::{Cleanup, CloudErrorKind, DrainSkippedBy, Object, ObjectKind, Record, Resource};

pub fn cleanups<'a>(cluster: &'a Cluster<'a>) -> Vec<(Object, Proposal)> {
    // The auditor taints no Node of a workload cluster, whatever such a Node says.
    let mut proposals = if cluster.snapshot.is_workload() {
        Vec::new()
    } else {
        back_in_service(cluster)
    };
    for host in cluster
        .reported_hosts()
        .filter(|host| cluster.policy.may_finish(host.machine))
    {
        if host.machine.drain_skipped_by() == DrainSkippedBy::Auditor && may_be_back(cluster, host)
        {
            let ladder = Rung::only(Step::on(host.machine, MachineChange::RestoreDrain));
            proposals.push((
                host.object(),
                Proposal::judge(cluster, &RESTORE_DRAIN, Target::Machine(host), ladder),
            ));
        }
    }
    for (id, record) in cluster.memory.records() {
        let Some((cleanup, target)) = record
            .cleanup
            .as_ref()
            .zip(Target::leftovers_of(cluster, id))
        else {
            continue;
        };
        // The config may have changed since the fix that left this.
        if !cluster.policy.may_clean_up(&cleanup.scope) {
            continue;
        }
        let Some(ladder) =
            steps_left(cluster, id, record, cleanup).filter(|ladder| !ladder.is_empty())
        else {
            continue;
        };
        let object = Object {
            namespace: cleanup.namespace.clone(),
            ..Object::new(ObjectKind::Machine, &record.name, id)
        };
        proposals.push((object, Proposal::judge(cluster, &LEFTOVERS, target, ladder)));
    }
    proposals
}

fn may_be_back<'a>(cluster: &Cluster<'a>, host: &Host<'a>) -> bool {
    let matches = cluster.matches_of_host(host).firm();
    host.seen().is_some() || matches.show_life() || !matches.vms.is_empty()
}

/// The ids of the records whose leftovers need no more attention.
pub fn finished_cleanups(cluster: &Cluster<'_>) -> Vec<String> {
    let is_finished = |(id, record): &(&String, &Record)| {
        let left = record
            .cleanup
            .as_ref()
            .and_then(|cleanup| steps_left(cluster, id, record, cleanup));
        left.is_some_and(|ladder| ladder.is_empty())
    };
    cluster
        .memory
        .records()
        .filter(is_finished)
        .map(|(id, _)| id.clone())
        .collect()
}

/// None while the scope's resources cannot be believed.
fn steps_left(
    cluster: &Cluster<'_>,
    id: &str,
    record: &Record,
    cleanup: &Cleanup,
) -> Option<Vec<Rung>> {
    // A new Machine of the same name adopts the ports that it finds.
    if cluster
        .owners_named(&record.name)
        .iter()
        .any(|owner| owner.meta.key() != id)
    {
        return Some(Vec::new());
    }
    let view = cluster
        .scopes
        .iter()
        .find(|view| view.inventory.scope.as_ref() == Some(&cleanup.scope))?;
    let is_in_outage = view
        .inventory
        .resource_error
        .as_ref()
        .is_some_and(|error| error.kind != CloudErrorKind::Credentials);
    if !view.is_trusted() || is_in_outage {
        return None;
    }
    let is_left = |resource: &&Resource| {
        cleanup.resources.contains(&resource.id)
            && resource.serves_only(Some(&cleanup.instance))
            && resource.other_cluster.is_none()
    };
    let mut ladder = delete_resources(
        &cleanup.scope,
        view.inventory.resources.iter().filter(is_left).collect(),
    );
    ladder.retain(|rung| !cluster.memory.has_given_up(id, &rung.step().id()));
    Some(ladder)
}
