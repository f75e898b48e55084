//! What else to read, all of it derived from what the checks, guards and fixes declare. A healthy cluster needs nothing.

use std::collections::BTreeSet;

use super::checks;
use super::facts::Facts;
use super::fixes::{self, LEFTOVERS, fix_definition};
use super::gate::Task;
use super::join::{Cluster, Target, join};
use super::reads::{Read, Request};
use crate::model::Snapshot;

/// Most urgent first, so that a cap cuts what matters least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Proof,
    ConfirmedFix,
    PossibleFix,
    Diagnosis,
}

/// The requests that would turn this snapshot's suspicions into verdicts, most urgent first.
pub fn follow_up_reads(facts: Facts<'_>) -> Vec<Request> {
    let cluster = &join(facts);
    let mut wanted: Vec<(Urgency, Target<'_>, BTreeSet<Read>)> = Vec::new();
    for host in cluster.hosts.iter().filter(|host| host.ready_vm().is_some() && host.seen().is_none()) {
        wanted.push((Urgency::Proof, Target::Machine(host), [Read::Vm].into()));
    }
    for draft in checks::run_all(cluster).iter().filter(|draft| draft.is_old_enough(facts)) {
        let Some(target) = Target::of(cluster, &draft.object) else { continue };
        let mut reads =
            draft.proposal.as_ref().map(|proposal| fix_definition(proposal.action).reads()).unwrap_or_default();
        reads.extend(draft.reads);
        let has_evidence =
            facts.memory.sighting(draft.check, &draft.object.id).is_some_and(|seen| seen.evidence.is_some());
        let urgency = match draft.proposal {
            _ if has_evidence => Urgency::ConfirmedFix,
            Some(_) => Urgency::PossibleFix,
            None => Urgency::Diagnosis,
        };
        wanted.push((urgency, target, reads));
    }
    for (object, _) in fixes::cleanups(cluster) {
        wanted.extend(
            Target::leftovers_of(cluster, &object.id).map(|target| (Urgency::ConfirmedFix, target, LEFTOVERS.reads())),
        );
    }
    // No check can tell that these are at fault until their VMs have been looked up.
    let machines =
        cluster.living().filter(|host| host.seen().is_none() && host.machine.once_had_vm()).map(Target::Machine);
    let nodes = cluster.suspect_nodes().filter(|node| lacks_vm(cluster, node)).map(Target::Node);
    wanted.extend(machines.chain(nodes).map(|target| (Urgency::Diagnosis, target, [Read::Vm, Read::Namesakes].into())));

    wanted.sort_by_key(|(urgency, ..)| *urgency);
    let mut listed = BTreeSet::new();
    let mut requests = Vec::new();
    for (_, target, reads) in wanted {
        let beyond_the_listing = reads.into_iter().filter(|read| !read.is_in_listing());
        let all = beyond_the_listing.flat_map(|read| read.requests(cluster, target));
        requests.extend(all.filter(|request| !is_answered(facts.snapshot, request) && listed.insert(request.clone())));
    }
    requests
}

fn lacks_vm(cluster: &Cluster<'_>, node: &crate::model::Node) -> bool {
    node.vm_id.as_ref().is_some_and(|id| !cluster.scopes.iter().any(|view| view.shows(id)))
}

fn is_answered(snapshot: &Snapshot, request: &Request) -> bool {
    match request {
        Request::List(query) => snapshot.coverage.result(query).is_some(),
        Request::LookUp(scope, key) => snapshot
            .inventories
            .iter()
            .any(|inventory| inventory.scope.as_ref() == Some(scope) && inventory.answer(key).is_some()),
        Request::Resources(..) => false,
    }
}

/// All that a task's guards and steps read, whether or not the snapshot has an older answer.
pub fn reads_before_write(facts: Facts<'_>, task: &Task) -> BTreeSet<Request> {
    requests_of(facts, task, |_| true)
}

/// The few of them that are read once more after the intent is stored.
pub fn last_look_reads(facts: Facts<'_>, task: &Task) -> BTreeSet<Request> {
    requests_of(facts, task, Read::is_in_last_look)
}

fn requests_of(facts: Facts<'_>, task: &Task, is_wanted: fn(Read) -> bool) -> BTreeSet<Request> {
    let cluster = &join(facts);
    let own = Target::of(cluster, &task.object).map(|target| (target, fix_definition(task.action)));
    let leftovers = Target::leftovers_of(cluster, &task.object.id).filter(|_| task.action == LEFTOVERS.action);
    let mut requests = BTreeSet::new();
    for (target, fix) in own.into_iter().chain(leftovers.map(|target| (target, &LEFTOVERS))) {
        let reads = fix.reads().into_iter().filter(|read| is_wanted(*read));
        requests.extend(reads.flat_map(|read| read.requests(cluster, target)));
    }
    requests
}

/// The names of the Nodes whose pods could explain a deletion.
pub fn nodes_being_drained(facts: Facts<'_>) -> BTreeSet<String> {
    let cluster = &join(facts);
    let deleting = cluster.audited().filter(|host| host.machine.is_deleting());
    deleting.flat_map(|host| Target::Machine(host).nodes(cluster)).map(|node| node.meta.name.clone()).collect()
}
