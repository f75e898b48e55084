//! Gathers objects into snapshots, and settles what depends on more than one of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::parsed::Parsed;
use crate::apis::cluster_api::{Agent, Chains, Cluster, Link, Parts, cluster_of_machine};
use crate::apis::openshift::{
    MIRROR_NAMESPACE, ProviderFields, defers_to_cluster_api, is_migrated_to_cluster_api,
};
use crate::clouds;
use crate::model::{
    Api, ApiFacts, Kind, Machine, Meta, NamespacedName, Node, PendingCsr, Query, ReadResult,
    Selection, Snapshot, Statement, Vacancy,
};

#[derive(Default)]
pub struct Assembly {
    pub snapshot: Snapshot,
    /// By index into the snapshot's Machines.
    unplaced: Vec<(usize, Box<ProviderFields>)>,
    clusters: Vec<Cluster>,
    links: Vec<Link>,
    agents: Vec<Agent>,
    approved_csrs: Vec<PendingCsr>,
}

impl From<Snapshot> for Assembly {
    fn from(snapshot: Snapshot) -> Self {
        Self {
            snapshot,
            ..Self::default()
        }
    }
}

impl Assembly {
    pub fn add(&mut self, objects: impl IntoIterator<Item = Parsed>) {
        let snapshot = &mut self.snapshot;
        for object in objects {
            match object {
                Parsed::Machine(machine, fields) => {
                    self.unplaced
                        .extend(fields.map(|fields| (snapshot.machines.len(), fields)));
                    snapshot.machines.push(*machine);
                }
                Parsed::Node(node) => snapshot.nodes.push(*node),
                Parsed::Pod(pod) => snapshot.pods.push(*pod),
                Parsed::Pdb(pdb) => snapshot.pdbs.push(*pdb),
                Parsed::Event(event) => snapshot.events.push(*event),
                Parsed::Attachment(attachment) => snapshot.attachments.push(attachment),
                Parsed::LocalVolume(volume) => snapshot.local_volumes.push(volume),
                Parsed::PendingCsr(csr) => snapshot.pending_csrs.push(csr),
                Parsed::HealthCheck(check) => snapshot.health_checks.push(*check),
                Parsed::IpClaim(claim) => snapshot.ip_claims.push(*claim),
                Parsed::Controller(controller) => snapshot.controllers.push(*controller),
                Parsed::Infrastructure(infrastructure) => {
                    snapshot.infrastructure = Some(*infrastructure)
                }
                Parsed::Namespace {
                    name,
                    hold,
                    is_ending,
                } => {
                    snapshot
                        .ending_namespaces
                        .extend(is_ending.then(|| name.clone()));
                    snapshot
                        .namespace_holds
                        .extend(hold.map(|hold| (name, hold)));
                }
                Parsed::Upgrade(message) => snapshot.upgrade = Some(message),
                Parsed::Cluster(cluster, owner) => {
                    self.clusters.push(cluster);
                    snapshot.owners.extend(owner.map(|owner| *owner));
                }
                Parsed::Owner(owner) => snapshot.owners.push(*owner),
                Parsed::Provider(provider) => snapshot.providers.push(*provider),
                Parsed::Link(link) => self.links.push(*link),
                Parsed::Agent(agent) => self.agents.push(*agent),
                Parsed::MetalHost(host) => snapshot.metal_hosts.push(*host),
                Parsed::MachineSet(set) => snapshot.machine_sets.push(*set),
                Parsed::ApprovedCsr(csr) => self.approved_csrs.push(csr),
            }
        }
    }

    /// Gives the audited cluster, and the workload clusters with their Machines alone.
    /// Call it once Machines, Nodes, Clusters and Infrastructure are all in.
    /// A Cluster that has no Machine is a workload cluster too.
    pub fn settle(mut self) -> (Snapshot, Vec<Snapshot>) {
        self.place_machines();
        self.hear_cluster_api_objects();
        self.drop_superseded_csrs();
        let mut audited = self.snapshot;
        merge_mirrors(&mut audited.machines);
        audited.machines.sort_by(|a, b| {
            (&a.meta.namespace, &a.meta.name).cmp(&(&b.meta.namespace, &b.meta.name))
        });

        let vacant = vacant_clusters(&audited, self.clusters);
        let mut workloads = split_off_workloads(&mut audited);
        workloads.extend(vacant);
        (audited, workloads)
    }

    fn place_machines(&mut self) {
        let platform = self
            .snapshot
            .infrastructure
            .as_ref()
            .and_then(|infrastructure| infrastructure.provider);
        for (index, fields) in self.unplaced.drain(..) {
            if let Some(machine) = self.snapshot.machines.get_mut(index) {
                fields.describe_vm(machine, platform.and_then(clouds::adapter));
            }
        }
    }

    /// Gives the Machines, and the stand-ins for those that are missing, with their chains.
    pub fn into_machines(mut self) -> Vec<Machine> {
        self.hear_cluster_api_objects();
        merge_mirrors(&mut self.snapshot.machines);
        self.snapshot.machines
    }

    fn hear_cluster_api_objects(&mut self) {
        let Snapshot {
            machines,
            coverage,
            machine_sets,
            ip_claims,
            ..
        } = &mut self.snapshot;
        let chains = Chains::new(&self.clusters, &self.links);
        let parts = Parts::new(
            coverage,
            &self.clusters,
            &self.links,
            machine_sets,
            ip_claims,
        );
        // Files that have the parts and none of the Machines say nothing of which are missing.
        let knows_machines = coverage
            .of_kind(Kind::ClusterApiMachines)
            .is_some_and(ReadResult::is_whole)
            || machines
                .iter()
                .any(|machine| machine.api() == Api::ClusterApi);
        if knows_machines {
            machines.extend(parts.stand_ins(machines));
        }
        for machine in machines {
            chains.inform(machine);
            parts.complete(machine);
        }
        for machine in self
            .snapshot
            .machines
            .iter_mut()
            .filter(|machine| machine.is_deleting())
        {
            let agent = self.agents.iter().find(|agent| agent.is_of(machine));
            machine.statements.extend(agent.map(Agent::statement));
        }
        let paused: HashSet<&NamespacedName> = self
            .clusters
            .iter()
            .filter(|cluster| cluster.paused)
            .map(|cluster| &cluster.name)
            .collect();
        for set in &mut self.snapshot.machine_sets {
            let cluster = NamespacedName::new(
                &set.meta.namespace,
                set.cluster.as_deref().unwrap_or_default(),
            );
            if paused.contains(&cluster) {
                set.hold = Some(Statement::of_words(&format!("Cluster {cluster} is paused")));
            }
        }
    }

    /// A kubelet asks again and again, and its earlier requests stay pending for a day after a later one is approved.
    fn drop_superseded_csrs(&mut self) {
        let mut approved = HashMap::new();
        for csr in &self.approved_csrs {
            let latest = approved
                .entry((csr.node.as_str(), csr.is_serving))
                .or_insert(csr.created);
            *latest = csr.created.max(*latest);
        }
        self.snapshot.pending_csrs.retain(|csr| {
            approved
                .get(&(csr.node.as_str(), csr.is_serving))
                .is_none_or(|latest| *latest <= csr.created)
        });
    }
}

/// A Machine that exists in both APIs is kept once, as its authoritative copy, with the holds of both.
fn merge_mirrors(machines: &mut Vec<Machine>) {
    let is_twin = |machine: &Machine| {
        machine.api() == Api::ClusterApi
            && machine.meta.namespace == MIRROR_NAMESPACE
            && !machine.is_stand_in()
    };
    let twins = machines
        .iter()
        .zip(0..)
        .filter(|(machine, _)| is_twin(machine));
    let twins: HashMap<String, usize> = twins
        .map(|(twin, index)| (twin.meta.name.clone(), index))
        .collect();
    let mut idle = HashSet::new();
    for index in 0..machines.len() {
        let original = machines.get(index).filter(|it| it.api().is_openshift());
        let Some(&twins_index) = original.and_then(|it| twins.get(&it.meta.name)) else {
            continue;
        };
        let Ok([original, twin]) = machines.get_disjoint_mut([index, twins_index]) else {
            continue;
        };
        if let ApiFacts::ClusterApi(facts) = &mut twin.own {
            facts.leads_its_twin = is_migrated_to_cluster_api(original);
        }
        // Its VM was made with the credentials that its other copy names.
        twin.vm.named_scope = original.vm.scope.clone().map(Box::new);
        let (kept, copy, copys_index) = match defers_to_cluster_api(original) {
            true => (twin, original, index),
            false => (original, twin, twins_index),
        };
        kept.mirrored = true;
        kept.holds_around.extend(copy.own_hold());
        kept.holds_around.extend(copy.holds_around.clone());
        idle.insert(copys_index);
    }
    let mut indexes = 0..;
    machines.retain(|_| indexes.next().is_some_and(|index| !idle.contains(&index)));
}

/// One that is paused or moving is left out, since its Machines may be in another management cluster.
fn vacant_clusters(audited: &Snapshot, clusters: Vec<Cluster>) -> Vec<Snapshot> {
    if !audited.has_all(Kind::ClusterApiMachines) {
        return Vec::new();
    }
    let occupied: HashSet<NamespacedName> = audited
        .machines
        .iter()
        .filter_map(cluster_of_machine)
        .chain(audited.nodes.iter().filter_map(|node| node.cluster.clone()))
        .collect();
    let is_vacant = |cluster: &Cluster| {
        let is_the_audited_one = cluster.name.namespace == MIRROR_NAMESPACE;
        !occupied.contains(&cluster.name)
            && !is_the_audited_one
            && !cluster.paused
            && !cluster.is_moving
    };
    clusters
        .into_iter()
        .filter(is_vacant)
        .map(
            |Cluster {
                 name, references, ..
             }| Snapshot {
                vacancy: Some(Vacancy {
                    references,
                    former_cloud: None,
                }),
                ..Snapshot::of_workload(name)
            },
        )
        .collect()
}

/// A Cluster API Cluster may be the audited cluster itself, with its Nodes right here. Each other one is a workload cluster.
fn split_off_workloads(audited: &mut Snapshot) -> Vec<Snapshot> {
    let clusters: HashSet<NamespacedName> = audited
        .machines
        .iter()
        .filter_map(cluster_of_machine)
        .collect();
    for node in &mut audited.nodes {
        if let Some(cluster) = node
            .cluster
            .as_ref()
            .filter(|cluster| !clusters.contains(cluster))
        {
            node.managed_by
                .get_or_insert_with(|| format!("Cluster API, as part of Cluster {cluster}"));
        }
    }
    let by_name = audited
        .infrastructure
        .as_ref()
        .map(|infrastructure| NamespacedName::new(MIRROR_NAMESPACE, &infrastructure.name));
    let vms_here: HashSet<&str> = audited
        .nodes
        .iter()
        .filter_map(|node| node.vm_id.as_deref())
        .collect();
    let by_vm = audited.machines.iter().filter(|machine| {
        machine
            .vm
            .id
            .as_deref()
            .is_some_and(|id| vms_here.contains(id))
    });
    let by_annotation = audited.nodes.iter().filter_map(|node| node.cluster.clone());
    let local: HashSet<NamespacedName> = by_vm
        .filter_map(cluster_of_machine)
        .chain(by_annotation)
        .chain(by_name)
        .chain(clusters_of_unlinked_nodes(audited))
        .collect();

    let workload_of =
        |machine: &Machine| cluster_of_machine(machine).filter(|cluster| !local.contains(cluster));
    let mut workloads = BTreeMap::new();
    for machine in audited
        .machines
        .extract_if(.., |machine| workload_of(machine).is_some())
    {
        let name = workload_of(&machine).unwrap_or_default();
        workloads
            .entry(name.clone())
            .or_insert_with(|| Snapshot::of_workload(name))
            .machines
            .push(machine);
    }
    workloads.into_values().collect()
}

/// The Clusters whose Nodes are here, although no controller has marked one: a Node of nobody's has the name of a
/// Machine that has none, and no address that says otherwise.
fn clusters_of_unlinked_nodes(audited: &Snapshot) -> HashSet<NamespacedName> {
    let unowned = audited
        .nodes
        .iter()
        .filter(|node| node.cluster.is_none() && node.machine.is_none());
    let unowned: HashMap<&str, &Node> = unowned
        .map(|node| (node.meta.name.as_str(), node))
        .collect();
    let is_ip = |address: &&String| address.parse::<std::net::IpAddr>().is_ok();
    let has_unlinked_node = |machine: &&Machine| {
        let mut names = std::iter::once(&machine.meta.name).chain(&machine.addresses);
        names
            .find_map(|name| unowned.get(name.as_str()))
            .is_some_and(|node| {
                let (its, ours) = (
                    node.addresses.iter().filter(is_ip),
                    machine.addresses.iter().filter(is_ip),
                );
                its.clone().next().is_none()
                    || ours.clone().next().is_none()
                    || ours.into_iter().any(|ip| node.addresses.contains(ip))
            })
    };
    let (linked, unlinked): (Vec<&Machine>, Vec<&Machine>) = audited
        .machines
        .iter()
        .partition(|machine| machine.node_ref.is_some());
    // A Cluster that has linked any Node would have marked it, so that Node is elsewhere.
    let elsewhere: HashSet<NamespacedName> =
        linked.into_iter().filter_map(cluster_of_machine).collect();
    let candidates = unlinked
        .into_iter()
        .filter(has_unlinked_node)
        .filter_map(cluster_of_machine);
    candidates
        .filter(|cluster| !elsewhere.contains(cluster))
        .collect()
}

/// Puts a Machine that was read again, with its chain, in the place of the old one.
pub fn replace_chained(snapshot: &mut Snapshot, id: &str, found: Vec<Machine>) {
    let old = snapshot
        .machines
        .extract_if(.., |machine| machine.meta.key() == id)
        .next();
    let Some((old, mut new)) = old.zip(found.into_iter().find(|machine| machine.meta.key() == id))
    else {
        return;
    };
    // Only a whole pass finds its scope, or its twin. One that has changed its Cluster is left to the next.
    if new.cluster == old.cluster {
        new.vm.scope.clone_from(&old.vm.scope);
        new.vm.named_scope.clone_from(&old.vm.named_scope);
    }
    let is_in_doubt = old.is_mirror_in_doubt() || new.is_mirror_in_doubt();
    new.mirrored = old.mirrored;
    if let ApiFacts::ClusterApi(facts) = &mut new.own {
        facts.leads_its_twin = old.mirrored && !is_in_doubt;
    }
    snapshot.machines.push(new);
}

/// Puts a query's new answer in the place of whatever the snapshot had for it.
pub fn replace(snapshot: &mut Snapshot, query: &Query, mut objects: Vec<Parsed>) {
    let is_asked = |meta: &Meta| {
        let is_named = !matches!(&query.selection, Selection::Named(name) if *name != meta.name);
        is_named
            && query
                .namespace
                .as_ref()
                .is_none_or(|namespace| *namespace == meta.namespace)
    };
    match query.kind {
        Kind::Machines | Kind::ClusterApiMachines => {
            let old = snapshot.machines.extract_if(.., |machine| {
                machine.api().row().machines == query.kind && is_asked(&machine.meta)
            });
            // Only the whole lists can show that it has a twin.
            let mirrored: Vec<Machine> = old.filter(|machine| machine.mirrored).collect();
            for object in &mut objects {
                if let Parsed::Machine(machine, _) = object {
                    for old in mirrored
                        .iter()
                        .filter(|old| old.meta.name == machine.meta.name)
                    {
                        machine.mirrored = true;
                        machine.holds_around.clone_from(&old.holds_around);
                    }
                }
            }
        }
        Kind::Nodes => {
            let old = snapshot.nodes.extract_if(.., |node| is_asked(&node.meta));
            let has_left =
                |_: &Node| matches!(query.selection, Selection::Named(_)) && objects.is_empty();
            snapshot.nodes_just_left.extend(old.filter(has_left));
        }
        Kind::Pods => snapshot.pods.retain(|pod| match &query.selection {
            Selection::OnNode(node) => *node != pod.node,
            _ => !is_asked(&pod.meta),
        }),
        Kind::Namespace => snapshot
            .namespace_holds
            .retain(|held, _| matches!(&query.selection, Selection::Named(name) if name != held)),
        Kind::Pdbs => snapshot.pdbs.retain(|pdb| !is_asked(&pdb.meta)),
        Kind::Events => snapshot.events.retain(|event| !is_asked(&event.about)),
        Kind::HealthChecks | Kind::ClusterApiHealthChecks => snapshot
            .health_checks
            .retain(|check| check.api.row().health_checks != query.kind || !is_asked(&check.meta)),
        Kind::MachineSets | Kind::ClusterApiMachineSets => snapshot
            .machine_sets
            .retain(|set| set.api.row().machine_sets != query.kind || !is_asked(&set.meta)),
        Kind::IpClaims => snapshot.ip_claims.retain(|claim| !is_asked(&claim.meta)),
        Kind::VolumeAttachments => snapshot.attachments.clear(),
        Kind::PersistentVolumes => snapshot.local_volumes.clear(),
        Kind::Csrs => snapshot.pending_csrs.clear(),
        Kind::Controller => snapshot
            .controllers
            .retain(|controller| !is_asked(&controller.meta)),
        Kind::Infrastructure => snapshot.infrastructure = None,
        Kind::ClusterVersion => snapshot.upgrade = None,
        Kind::BareMetalHosts => snapshot.metal_hosts.retain(|host| !is_asked(&host.meta)),
        Kind::Providers => snapshot.providers.clear(),
        // No request after the lists is for these.
        _ => {}
    }
    let mut assembly = Assembly::from(std::mem::take(snapshot));
    assembly.add(objects);
    assembly.place_machines();
    assembly.drop_superseded_csrs();
    *snapshot = assembly.snapshot;
}
