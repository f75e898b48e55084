//! Healthy hosts judged as if they had been deleted, drained and then left stuck. Nothing here can give a Permit.

use std::collections::BTreeSet;

use crate::decide::facts::Facts;
use crate::decide::fixes::delete_instance;
use crate::decide::join::{Cluster, Host, ScopeView, Target, join};
use crate::decide::reads::declared::{Read, Request};
use crate::model::{Cause, Guard, Instance, Inventory, Objection, State};

/// What a deletion, its drain or a fix's own reads would settle, by guard and rule.
const SETTLED_BY_THEN: [(Guard, &str); 7] = [
    (Guard::Chained, "leaf-not-deleting"),
    (Guard::Releasable, "not-deleting"),
    (Guard::Idle, "node-uncordoned"),
    (Guard::Idle, "pods-remain"),
    (Guard::Idle, "pods-unread"),
    (Guard::NoData, "volume-attached"),
    (Guard::Ours, "vm-unconfirmed"),
];
/// What somebody has set up on purpose, and the guards are there to respect.
const MEANT: [&str; 11] = [
    "in-pool",
    "shared-credentials",
    "namespace-held",
    "machine-held",
    "node-held",
    "paused",
    "mirrored",
    "lifecycle-hook",
    "local-volume",
    "vm-protected",
    "vm-snapshot",
];
const FOREIGN_DISK: &str = "foreign-disk";

pub enum Rehearsal {
    /// The objections that would outlast the drain.
    Judged(Vec<(Weight, Objection)>),
    NotJudged(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Fault,
    Meant,
    /// A disk that may be one of the Node's volumes, under another name.
    MayPass,
}

/// How far one cluster believes a scope, and VMs to try it with.
pub struct LocationProof<'a> {
    pub inventory: &'a Inventory,
    pub matters: bool,
    pub distrust: Option<(Cause, String)>,
    pub witness: Option<&'a Instance>,
    pub worker: Option<&'a Instance>,
}

pub fn location_proofs(facts: Facts<'_>) -> Vec<LocationProof<'_>> {
    let cluster = join(facts);
    let mut proofs = Vec::new();
    for view in &cluster.scopes {
        let witness = view.proof.witness.and_then(|id| view.with_id(id).pop());
        let workers = healthy_workers(&cluster).filter_map(Host::seen);
        // A role can be limited to the VMs that have the mark.
        let worker = workers
            .filter(|seen| seen.is_in(view))
            .min_by_key(|seen| seen.instance.owned != Some(true));
        proofs.push(LocationProof {
            inventory: view.inventory,
            matters: view.proof.matters,
            distrust: view.proof.distrust.clone(),
            witness: witness.map(|seen| seen.instance),
            worker: worker.map(|seen| seen.instance),
        });
    }
    proofs
}

fn healthy_workers<'c, 'a>(cluster: &'c Cluster<'a>) -> impl Iterator<Item = &'c Host<'a>> {
    cluster.living().filter(|host| {
        let is_control_plane =
            host.machine.control_plane || host.node.is_some_and(|node| node.control_plane);
        host.is_well() && !is_control_plane
    })
}

fn is_in_trusted_scope<'a>(cluster: &Cluster<'a>, host: &Host<'a>) -> bool {
    cluster.scope_of(host).is_some_and(ScopeView::is_trusted)
}

/// Most clouds' listings have all that the guards ask about a VM.
fn awaits_look_up(host: &Host<'_>) -> bool {
    host.seen().is_some_and(|seen| {
        let vm = seen.instance;
        let is_sketchy = vm.data_disks.is_none() || vm.state == State::Unknown;
        is_sketchy && !seen.inventory.by_id.contains_key(&vm.id)
    })
}

/// What [`rehearse`] needs beyond a pass's own reads, within this many look-ups.
pub fn rehearsal_reads(facts: Facts<'_>, lookups_left: &mut usize) -> BTreeSet<Request> {
    let cluster = &join(facts);
    let mut requests = BTreeSet::new();
    for host in healthy_workers(cluster).filter(|host| is_in_trusted_scope(cluster, host)) {
        let target = Target::Machine(host);
        requests.extend(Read::Volumes.requests(cluster, target));
        if awaits_look_up(host) && *lookups_left > 0 {
            *lookups_left -= 1;
            requests.extend(Read::Vm.requests(cluster, target));
        }
    }
    requests
}

/// For each healthy worker, by its Machine's name.
pub fn rehearse(facts: Facts<'_>) -> Vec<(String, Rehearsal)> {
    let cluster = &join(facts);
    healthy_workers(cluster)
        .map(|host| (host.machine.meta.name.clone(), judge(cluster, host)))
        .collect()
}

fn judge<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Rehearsal {
    let verdicts = delete_instance(cluster, host).verdicts;
    if verdicts
        .iter()
        .any(|verdict| verdict.guard == Guard::FixableApi && verdict.holds())
    {
        return Rehearsal::NotJudged("no fix applies to their API or namespace");
    }
    if !is_in_trusted_scope(cluster, host) {
        return Rehearsal::NotJudged("their cloud was not read, or is not believed");
    }
    if awaits_look_up(host) {
        return Rehearsal::NotJudged(
            "each needs a look-up, and maxLookups in the config allows no more",
        );
    }
    let mut lasting = Vec::new();
    for verdict in &verdicts {
        let objections = verdict
            .standing()
            .filter(|objection| !SETTLED_BY_THEN.contains(&(verdict.guard, objection.rule())));
        for objection in objections {
            let weight = match objection.rule() {
                FOREIGN_DISK => weigh_disk(cluster, host, &objection.subject),
                rule if MEANT.contains(&rule) => Some(Weight::Meant),
                _ => Some(Weight::Fault),
            };
            lasting.extend(weight.map(|weight| (weight, objection.clone())));
        }
    }
    Rehearsal::Judged(lasting)
}

/// None for a disk that is one of the Node's volumes, which a drain detaches. A volume's handle ends in its disk's name
/// on most clouds. On the others, only their numbers can be compared.
fn weigh_disk<'a>(cluster: &Cluster<'a>, host: &Host<'a>, disk: &str) -> Option<Weight> {
    let is_handle_of = |volume: &str, disk: &str| {
        let last = volume.rsplit(['/', '^']).next().unwrap_or(volume);
        last.eq_ignore_ascii_case(disk)
    };
    let volumes = cluster.volumes_of(host);
    let is_a_volume = |disk: &str| volumes.iter().any(|volume| is_handle_of(volume, disk));
    if is_a_volume(disk) {
        return None;
    }
    // The Node's record and a VolumeAttachment give one volume two names.
    let on_node = host.node.map_or(0, |node| node.volumes.len());
    let attached = on_node.max(volumes.len().saturating_sub(on_node));
    let is_snapshot = |disk: &&&str| {
        host.seen()
            .is_some_and(|seen| seen.instance.is_snapshot(disk))
    };
    let disks = host.foreign_disks().unwrap_or_default();
    let disks = disks.iter().filter(|disk| !is_snapshot(disk)).count();
    Some(if disks > attached {
        Weight::Fault
    } else {
        Weight::MayPass
    })
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::decide::guards::guard_definition;

    #[test]
    fn every_rule_named_here_exists() {
        let has = |guard: Guard, name: &str| {
            let rules = guard_definition(guard).rules;
            rules.iter().any(|rule| rule.name == name)
        };
        for (guard, name) in SETTLED_BY_THEN {
            assert!(has(guard, name), "{name}");
        }
        for name in MEANT.into_iter().chain([FOREIGN_DISK]) {
            assert!(Guard::VARIANTS.iter().any(|it| has(*it, name)), "{name}");
        }
    }
}
