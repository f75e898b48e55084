//! Everything that one pass read: a snapshot for each cluster.

use super::api::CONTROLLER_NAME;
use super::chain::Site;
use super::controller::Controller;
use super::names::Provider;
use super::owner::Owner;
use super::scope::Scope;
use std::collections::{BTreeMap, BTreeSet};

use super::cloud::Inventory;
use super::command::Client;
use super::coverage::{Coverage, Query};
use super::groups::{HealthCheck, MachineSet};
use super::machine::Machine;
use super::meta::{ClusterId, Meta, NamespacedName};
use super::metal::MetalHost;
use super::objects::{
    Event, Infrastructure, IpClaim, LocalVolume, Node, Pdb, PendingCsr, Pod, VolumeAttachment,
};
use super::vm_facts::VmFacts;
use super::vocabulary::Kind;

/// One cluster, as it was read.
#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub cluster: ClusterId,
    pub coverage: Coverage,
    pub infrastructure: Option<Infrastructure>,
    pub machines: Vec<Machine>,
    /// What the Machines that are not judged here lay claim to.
    pub claims: Vec<Claim>,
    /// The ids of the VMs that other clusters' Nodes are on.
    pub foreign_node_vms: BTreeSet<String>,
    pub nodes: Vec<Node>,
    /// Those that were listed, and were gone when they were read again. No file stores them.
    pub nodes_just_left: Vec<Node>,
    pub pods: Vec<Pod>,
    pub pdbs: Vec<Pdb>,
    pub events: Vec<Event>,
    pub attachments: Vec<VolumeAttachment>,
    pub local_volumes: Vec<LocalVolume>,
    pub pending_csrs: Vec<PendingCsr>,
    pub machine_sets: Vec<MachineSet>,
    pub health_checks: Vec<HealthCheck>,
    /// The audited cluster has them all, and a workload cluster on bare metal those of its namespace.
    pub metal_hosts: Vec<MetalHost>,
    pub ip_claims: Vec<IpClaim>,
    pub controllers: Vec<Controller>,
    /// Cluster API's core and providers, which serve every cluster.
    pub providers: Vec<Controller>,
    pub owners: Vec<Owner>,
    /// The hold annotation, by namespace.
    pub namespace_holds: BTreeMap<String, String>,
    /// The namespaces that are being deleted.
    pub ending_namespaces: BTreeSet<String>,
    /// A workload cluster's, as this pass found it, for its ledger to keep.
    pub site: Site,
    /// Why the ledgers of the Clusters that have gone were not all read. No file stores it.
    pub departures_error: Option<String>,
    /// The auditor reads this Cluster's cloud with credentials of its own, and the provider's are missing.
    pub missing_login: Option<String>,
    /// It is a workload cluster that has no Machine.
    pub vacancy: Option<Vacancy>,
    /// The ClusterVersion's message, while an upgrade runs.
    pub upgrade: Option<String>,
    pub inventories: Vec<Inventory>,
    /// The ids of the objects whose detail reads a cap cut short.
    pub unread: BTreeSet<String>,
    /// The ids of those that got theirs, each with whether its fix looked as if it could run.
    pub turns_taken: BTreeMap<String, bool>,
}

/// What leads to the cloud of a Cluster that has no Machine.
#[derive(Debug, Clone)]
pub struct Vacancy {
    /// The kinds and names of its infrastructure cluster and its control plane.
    pub references: Vec<(String, String)>,
    /// For a Cluster that has gone, and so has none: the cloud that its ledger remembers.
    pub former_cloud: Option<Provider>,
}

/// A Machine of another namespace or cluster, reduced to what it owns.
#[derive(Debug, Clone)]
pub struct Claim {
    pub cluster: ClusterId,
    pub meta: Meta,
    pub vm: VmFacts,
    pub is_unreadable: bool,
}

impl Claim {
    pub fn of(machine: &Machine, cluster: &ClusterId) -> Self {
        Self {
            cluster: cluster.clone(),
            meta: machine.meta.clone(),
            vm: VmFacts {
                scope: None,
                named_scope: None,
                ..machine.vm.clone()
            },
            is_unreadable: machine.unreadable.is_some(),
        }
    }
}

impl Snapshot {
    pub fn of_workload(name: NamespacedName) -> Self {
        Self {
            cluster: ClusterId::Workload(name),
            ..Self::default()
        }
    }

    pub fn is_workload(&self) -> bool {
        self.cluster != ClusterId::Audited
    }

    /// It is a workload cluster that was read with credentials of its own, so its marks were read against its own name.
    pub fn has_own_scopes(&self) -> bool {
        let mut scopes = self
            .inventories
            .iter()
            .flat_map(|inventory| &inventory.scope);
        self.is_workload() && scopes.any(|scope| scope.identity().is_some())
    }

    /// `oc`, unless all that was read is plain Cluster API.
    pub fn client(&self) -> Client {
        let is_plain = |machine: &Machine| {
            machine.cluster_api().is_some_and(|facts| !facts.is_hosted) && !machine.mirrored
        };
        let is_of_cluster_api = |owner: &Owner| owner.role == Kind::Clusters;
        let has_machines = self.is_workload()
            || !self.machines.is_empty()
            || !self.providers.is_empty()
            || self.owners.iter().any(is_of_cluster_api);
        match has_machines && self.infrastructure.is_none() && self.machines.iter().all(is_plain) {
            true => Client::Kubectl,
            false => Client::Oc,
        }
    }

    pub fn workload_name(&self) -> Option<&NamespacedName> {
        match &self.cluster {
            ClusterId::Audited => None,
            ClusterId::Workload(name) => Some(name),
        }
    }

    /// It is only visited for the VMs that it may have left behind.
    pub fn has_gone(&self) -> bool {
        self.vacancy
            .as_ref()
            .is_some_and(|vacancy| vacancy.former_cloud.is_some())
    }

    /// Every object of the kind was read, in every namespace.
    pub fn has_all(&self, kind: Kind) -> bool {
        self.coverage.is_whole(&Query::all(kind))
    }

    /// Of the Events of its namespace, which several workload clusters can share, whether this one concerns it.
    pub fn is_concerned_with(&self, event: &Event) -> bool {
        let ClusterId::Workload(cluster) = &self.cluster else {
            return true;
        };
        let name = &event.about.name;
        // A Machine that has been replaced is known only by how its name begins.
        let is_named_after = |owner: &String| name == owner || owner_in_name(name) == owner;
        let is_its = |machine: &Machine| {
            machine.meta.name == *name
                || machine.owner.as_ref().is_some_and(is_named_after)
                || machine.links().iter().any(|link| link.name == *name)
        };
        cluster.namespace == event.about.namespace
            && (self
                .machine_sets
                .iter()
                .any(|set| is_named_after(&set.meta.name))
                || self.owners.iter().any(|owner| owner.meta.name == *name)
                || self.machines.iter().any(is_its))
    }

    /// The infrastructure name, or else the one name on which its Machines agree.
    pub fn cluster_name(&self) -> String {
        if let Some(infrastructure) = self
            .infrastructure
            .as_ref()
            .filter(|infrastructure| !infrastructure.name.is_empty())
        {
            return infrastructure.name.clone();
        }
        let mut names = self
            .machines
            .iter()
            .filter_map(|machine| machine.cluster.as_deref());
        let own = self.workload_name().map(|cluster| cluster.name.as_str());
        let first = names.next().or(own).unwrap_or_default();
        if names.all(|name| name == first) {
            first.to_owned()
        } else {
            String::new()
        }
    }
}

/// An owner names each of its Machines after itself, with a dash and a few random letters.
pub fn owner_in_name(machine_name: &str) -> &str {
    machine_name
        .rsplit_once('-')
        .map_or(machine_name, |(owner, _)| owner)
}

/// The audited cluster, and the workload clusters whose Machines it stores.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    pub audited: Snapshot,
    pub workloads: Vec<Snapshot>,
}

impl Survey {
    /// A Machine that its lists lack has gone.
    pub fn has_every_machine(&self) -> bool {
        !self.has_broken(Kind::Machines) && !self.has_broken(Kind::ClusterApiMachines)
    }

    /// So has a stand-in, which only the lists of parts can show.
    pub fn has_whole_lists(&self) -> bool {
        self.has_every_machine() && !self.has_broken(Kind::InfraMachines)
    }

    fn has_broken(&self, kind: Kind) -> bool {
        self.snapshots()
            .any(|snapshot| snapshot.coverage.has_broken(kind))
    }

    /// Hands each workload cluster what the audited cluster stores about its Machines, and the audited cluster the
    /// claims of the others, lest their VMs look ownerless.
    pub fn new(mut audited: Snapshot, mut workloads: Vec<Snapshot>) -> Self {
        for workload in &mut workloads {
            for (query, result) in audited
                .coverage
                .iter()
                .filter(|(query, _)| query.kind.is_stored_with_machines())
            {
                workload.coverage.record(query.clone(), result.clone());
            }
            let claims = workload
                .machines
                .iter()
                .map(|machine| Claim::of(machine, &workload.cluster));
            audited.claims.extend(claims);

            let ClusterId::Workload(name) = &workload.cluster else {
                continue;
            };
            if workload
                .machines
                .iter()
                .any(|machine| machine.metal.is_some())
            {
                let hosts = audited
                    .metal_hosts
                    .iter()
                    .filter(|host| host.meta.namespace == name.namespace);
                workload.metal_hosts = hosts.cloned().collect();
            }
            let is_beside = |controller: &&Controller| {
                let is_its_own = |machine: &Machine| {
                    machine
                        .controller_names()
                        .contains(&controller.meta.name.as_str())
                };
                controller.meta.namespace == name.namespace
                    && workload.machines.iter().any(is_its_own)
            };
            let controllers: Vec<Controller> = audited
                .controllers
                .iter()
                .filter(is_beside)
                .cloned()
                .collect();
            workload.controllers.extend(controllers);
            let is_its = |meta: &Meta, cluster: &Option<String>| {
                meta.namespace == name.namespace && cluster.as_ref() == Some(&name.name)
            };
            let sets = audited
                .machine_sets
                .extract_if(.., |set| is_its(&set.meta, &set.cluster));
            workload.machine_sets.extend(sets);
            workload.providers.clone_from(&audited.providers);
            workload.owners.extend(
                audited
                    .owners
                    .extract_if(.., |owner| owner.belongs_to(name)),
            );
            let checks = audited
                .health_checks
                .extract_if(.., |check| is_its(&check.meta, &check.cluster));
            workload.health_checks.extend(checks);
            let events: Vec<Event> = audited
                .events
                .extract_if(.., |event| workload.is_concerned_with(event))
                .collect();
            workload.events.extend(events);
        }
        audited
            .controllers
            .retain(|controller| controller.meta.name == CONTROLLER_NAME);
        let mut survey = Self { audited, workloads };
        survey.note_foreign_nodes();
        survey
    }

    /// A workload cluster on its own, in the place of the audited one.
    pub fn of_one(workload: Snapshot) -> Self {
        Self {
            audited: workload,
            workloads: Vec::new(),
        }
    }

    pub fn note_foreign_nodes(&mut self) {
        let nodes = self.workloads.iter().flat_map(|workload| &workload.nodes);
        self.audited
            .foreign_node_vms
            .extend(nodes.filter_map(|node| node.vm_id.clone()));
    }

    pub fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        std::iter::once(&self.audited).chain(&self.workloads)
    }

    pub fn snapshots_mut(&mut self) -> impl Iterator<Item = &mut Snapshot> {
        std::iter::once(&mut self.audited).chain(&mut self.workloads)
    }

    pub fn machines(&self) -> impl Iterator<Item = &Machine> {
        self.snapshots().flat_map(|snapshot| &snapshot.machines)
    }

    /// A workload cluster gets those that its Machines name. The audited cluster gets all but those that serve one
    /// workload cluster alone: any may hold its orphans.
    pub fn set_inventories(&mut self, mut inventories: Vec<Inventory>) {
        for Snapshot {
            machines,
            inventories: its_own,
            ..
        } in &mut self.workloads
        {
            let is_named = |inventory: &&Inventory| {
                inventory.scope.is_none()
                    || machines
                        .iter()
                        .any(|machine| machine.vm.scope == inventory.scope)
            };
            *its_own = inventories.iter().filter(is_named).cloned().collect();
        }
        let is_a_workloads = |name: NamespacedName| {
            let cluster = ClusterId::Workload(name);
            self.workloads
                .iter()
                .any(|workload| workload.cluster == cluster)
        };
        inventories.retain(|inventory| {
            !inventory
                .scope
                .as_ref()
                .and_then(Scope::cluster)
                .is_some_and(is_a_workloads)
        });
        self.audited.inventories = inventories;
    }
}
