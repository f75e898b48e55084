//! Gathers objects into a snapshot, and settles what depends on more than one of them.

use std::collections::{HashMap, HashSet};

use super::Object;
use super::cluster_api::{Cluster, InfraMachine};
use super::machine::{CLUSTER_API_IS_AUTHORITATIVE, ProviderFields};
use crate::model::{Machine, Snapshot};
use crate::provider;

const MIRROR_NAMESPACE: &str = "openshift-cluster-api";

#[derive(Default)]
pub struct Assembly {
    pub snapshot: Snapshot,
    /// By index into the snapshot's Machines.
    unplaced: Vec<(usize, Box<ProviderFields>)>,
    clusters: Vec<Cluster>,
    infra_machines: Vec<InfraMachine>,
}

impl From<Snapshot> for Assembly {
    fn from(snapshot: Snapshot) -> Self {
        Self { snapshot, ..Self::default() }
    }
}

impl Assembly {
    /// Adds objects from a workload cluster, or from the audited one when `home` is empty.
    pub fn add(&mut self, home: &str, objects: impl IntoIterator<Item = Object>) {
        let snapshot = &mut self.snapshot;
        for object in objects {
            let home = home.to_owned();
            match object {
                Object::Machine(machine, fields) => {
                    self.unplaced.extend(fields.map(|fields| (snapshot.machines.len(), fields)));
                    snapshot.machines.push(*machine);
                }
                Object::Node(node) => snapshot.nodes.push(crate::model::Node { home, ..*node }),
                Object::Pod(pod) => snapshot.pods.push(crate::model::Pod { home, ..*pod }),
                Object::Budget(budget) => snapshot.budgets.push(crate::model::Budget { home, ..*budget }),
                Object::Event(event) => snapshot.events.push(*event),
                Object::Attachment(attachment) => snapshot.attachments.push(attachment),
                Object::LocalVolume(volume) => snapshot.local_volumes.push(volume),
                Object::PendingCsr(csr) => snapshot.pending_csrs.push(csr),
                Object::HealthCheck(check) => snapshot.health_checks.push(*check),
                Object::IpClaim(claim) => snapshot.ip_claims.push(*claim),
                Object::Controller(controller) => snapshot.controller = Some(*controller),
                Object::Infrastructure(infrastructure) => snapshot.infrastructure = Some(*infrastructure),
                Object::NamespaceHold(namespace, hold) => drop(snapshot.namespace_holds.insert(namespace, hold)),
                Object::Upgrade(message) => snapshot.upgrade = Some(message),
                Object::Cluster(cluster) => self.clusters.push(cluster),
                Object::InfraMachine(machine) => self.infra_machines.push(*machine),
            }
        }
    }

    /// Call it once Machines, Nodes, Clusters and Infrastructure are all in.
    pub fn settle(mut self) -> Snapshot {
        let platform = self.snapshot.infrastructure.as_ref().and_then(|it| provider::row(it.provider?));
        for (index, fields) in &self.unplaced {
            if let Some(machine) = self.snapshot.machines.get_mut(*index) {
                fields.describe_vm(machine, platform);
            }
        }
        self.hear_cluster_api_objects();
        let mut snapshot = self.snapshot;
        merge_mirrors(&mut snapshot.machines);
        find_homes(&mut snapshot);
        snapshot.machines.sort_by(|a, b| (&a.meta.namespace, &a.meta.name).cmp(&(&b.meta.namespace, &b.meta.name)));
        snapshot
    }

    fn hear_cluster_api_objects(&mut self) {
        let paused: HashSet<&str> = self.clusters.iter().filter(|it| it.paused).map(|it| it.path.as_str()).collect();
        let infra: HashMap<_, _> =
            self.infra_machines.iter().map(|it| ((&it.kind, &it.namespace, &it.name), it)).collect();
        for machine in &mut self.snapshot.machines {
            let Some(links) = &machine.cluster_api else { continue };
            if paused.contains(machine.home.as_str()) {
                machine.paused = Some(format!("Cluster {} is paused", machine.home));
            }
            let Some(infra) = infra.get(&(&links.infra_kind, &machine.meta.namespace, &links.infra_name)) else {
                continue;
            };
            if infra.paused {
                machine.paused.get_or_insert_with(|| format!("{} {} is paused", infra.kind, infra.name));
            }
            let said: Vec<&str> = infra.account.iter().chain(&machine.controller_error).map(String::as_str).collect();
            machine.controller_error = crate::model::text::non_empty(Some(said.join("; ")));
        }
    }
}

/// A Machine that exists in both APIs is kept once, as its authoritative copy.
fn merge_mirrors(machines: &mut Vec<Machine>) {
    let is_twin = |it: &Machine| it.cluster_api.is_some() && it.meta.namespace == MIRROR_NAMESPACE;
    let twins: HashSet<String> = machines.iter().filter(|it| is_twin(it)).map(|it| it.meta.name.clone()).collect();
    let originals = machines.iter().filter(|it| it.cluster_api.is_none() && twins.contains(&it.meta.name));
    let twin_leads: HashMap<String, bool> = originals
        .map(|it| (it.meta.name.clone(), it.paused.as_deref() == Some(CLUSTER_API_IS_AUTHORITATIVE)))
        .collect();
    machines.retain_mut(|machine| {
        let Some(twin_leads) =
            twin_leads.get(&machine.meta.name).filter(|_| machine.cluster_api.is_none() || is_twin(machine))
        else {
            return true;
        };
        machine.mirrored = true;
        machine.home.clear();
        *twin_leads == is_twin(machine)
    });
}

/// A Cluster API Cluster may be the audited cluster itself, with its Nodes right here.
fn find_homes(snapshot: &mut Snapshot) {
    let homes: HashSet<String> =
        snapshot.machines.iter().filter(|it| !it.home.is_empty()).map(|it| it.home.clone()).collect();
    for node in &mut snapshot.nodes {
        if let Some(cluster) = node.cluster.as_ref().filter(|cluster| !homes.contains(*cluster)) {
            node.managed_by.get_or_insert_with(|| format!("Cluster API, as part of Cluster {cluster}"));
        }
    }
    if homes.is_empty() {
        return;
    }
    let own_name = snapshot.infrastructure.as_ref().map(|it| format!("{MIRROR_NAMESPACE}/{}", it.name));
    let vms_here: HashSet<&str> = snapshot.nodes.iter().filter_map(|node| node.vm_id.as_deref()).collect();
    let by_vm = snapshot.machines.iter().filter(|it| it.vm.id.as_deref().is_some_and(|id| vms_here.contains(id)));
    let by_annotation = snapshot.nodes.iter().filter_map(|node| node.cluster.clone());
    let local: HashSet<String> = by_vm.map(|it| it.home.clone()).chain(by_annotation).chain(own_name).collect();
    for machine in snapshot.machines.iter_mut().filter(|it| local.contains(&it.home)) {
        machine.home.clear();
    }
}
