//! All the clusters of a snapshot file. Their objects share one list for each kind, where `home` tells them apart:
//! it is a workload cluster's `namespace/name`, or empty for the audited cluster.

use std::collections::{BTreeMap, BTreeSet};

use super::coverage::{Query, ReadResult};
use super::machine::{Claim, Machine};
use super::metal::MetalHost;
use super::objects::{
    Controller, Event, HealthCheck, Infrastructure, IpClaim, LocalVolume, MachineSet, Node, Pdb,
    PendingCsr, Pod, VolumeAttachment,
};
use super::owner::Owner;
use crate::formats::cloud::Inventory;
use crate::formats::stored::{Stored, stored_struct};
use crate::model::{self, ClusterId, Kind, NamespacedName, Snapshot, Survey};

#[derive(serde::Serialize, serde::Deserialize)]
pub struct AtHome<T> {
    #[serde(flatten)]
    object: T,
    #[serde(default)]
    home: String,
}

stored_struct!(Clusters {
    /// None in the first release's files, which have the next three fields in its place.
    #[serde(default)]
    queries: Option<Vec<Query>>,
    /// How each kind was read on the audited cluster.
    #[serde(default, skip_serializing)]
    sources: BTreeMap<Kind, ReadResult>,
    /// How the Nodes of each workload cluster were read.
    #[serde(default, skip_serializing)]
    homes: BTreeMap<String, ReadResult>,
    /// The home and name of each Node whose pods were listed on their own.
    #[serde(default, skip_serializing)]
    pods_read: BTreeSet<(String, String)>,
    /// The home and id of each object whose detail reads a cap cut short.
    #[serde(default)]
    unread: BTreeSet<(String, String)>,
    infrastructure: Option<Infrastructure>,
    machines: Vec<AtHome<Machine>>,
    /// The Machines of the namespaces that were not audited.
    #[serde(default)]
    claims: Vec<Claim>,
    nodes: Vec<AtHome<Node>>,
    pods: Vec<AtHome<Pod>>,
    budgets: Vec<AtHome<Pdb>>,
    events: Vec<Event>,
    attachments: Vec<VolumeAttachment>,
    local_volumes: Vec<LocalVolume>,
    pending_csrs: Vec<AtHome<PendingCsr>>,
    #[serde(default)]
    machine_sets: Vec<MachineSet>,
    health_checks: Vec<HealthCheck>,
    #[serde(default)]
    metal_hosts: Vec<MetalHost>,
    ip_claims: Vec<IpClaim>,
    controller: Option<Controller>,
    #[serde(default)]
    providers: Vec<Controller>,
    #[serde(default)]
    owners: Vec<Owner>,
    /// What the workload clusters have of the fields that hold only the audited cluster's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    workloads: BTreeMap<String, Workload>,
    namespace_holds: BTreeMap<String, String>,
    #[serde(default)]
    ending_namespaces: BTreeSet<String>,
    upgrade: Option<String>,
    inventories: Vec<Inventory>,
});

stored_struct!(Workload {
    attachments: Vec<VolumeAttachment>,
    local_volumes: Vec<LocalVolume>,
    controllers: Vec<Controller>,
    namespace_holds: BTreeMap<String, String>,
    ending_namespaces: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    missing_login: Option<String>,
});

impl Workload {
    fn store(snapshot: &Snapshot) -> Self {
        Self {
            attachments: Stored::store(&snapshot.attachments),
            local_volumes: Stored::store(&snapshot.local_volumes),
            controllers: Stored::store(&snapshot.controllers),
            namespace_holds: snapshot.namespace_holds.clone(),
            ending_namespaces: snapshot.ending_namespaces.clone(),
            missing_login: snapshot.missing_login.clone(),
        }
    }

    fn load_into(self, snapshot: &mut Snapshot) {
        snapshot.attachments = self.attachments.load();
        snapshot.local_volumes = self.local_volumes.load();
        snapshot.controllers = self.controllers.load();
        snapshot.namespace_holds = self.namespace_holds;
        snapshot.ending_namespaces = self.ending_namespaces;
        snapshot.missing_login = self.missing_login;
    }
}

fn home_of(snapshot: &Snapshot) -> String {
    match &snapshot.cluster {
        ClusterId::Audited => String::new(),
        ClusterId::Workload(name) => name.to_string(),
    }
}

fn gather<M, S: Stored<M>>(survey: &Survey, list: fn(&Snapshot) -> &Vec<M>) -> Vec<AtHome<S>> {
    let mut gathered = Vec::new();
    for snapshot in survey.snapshots() {
        gathered.extend(list(snapshot).iter().map(|object| AtHome {
            object: S::store(object),
            home: home_of(snapshot),
        }));
    }
    gathered
}

/// For the objects that say by themselves which cluster they belong to.
fn pool<M, S: Stored<M>>(survey: &Survey, list: fn(&Snapshot) -> &Vec<M>) -> Vec<S> {
    survey.snapshots().flat_map(list).map(S::store).collect()
}

/// Each scope once, with the answers that any cluster got from it.
fn merged_inventories(survey: &Survey) -> Vec<model::Inventory> {
    let mut merged = survey.audited.inventories.clone();
    for inventory in survey
        .workloads
        .iter()
        .flat_map(|snapshot| &snapshot.inventories)
    {
        if let Some(known) = merged
            .iter_mut()
            .find(|known| known.scope == inventory.scope)
        {
            known.by_id.extend(inventory.by_id.clone());
            known.by_name.extend(inventory.by_name.clone());
        } else {
            merged.push(inventory.clone());
        }
    }
    merged
}

fn queries(survey: &Survey) -> Vec<Query> {
    let mut queries = Vec::new();
    for snapshot in survey.snapshots() {
        queries.extend(snapshot.coverage.iter().map(|(query, result)| Query {
            home: home_of(snapshot),
            kind: query.kind,
            namespace: query.namespace.clone(),
            selection: Stored::store(&query.selection),
            result: Stored::store(result),
        }));
    }
    queries
}

impl Clusters {
    pub fn store(survey: &Survey) -> Self {
        let audited = &survey.audited;
        let mut machines: Vec<AtHome<Machine>> = gather(survey, |snapshot| &snapshot.machines);
        machines.sort_by_cached_key(|machine| {
            (
                machine.object.meta.namespace.clone(),
                machine.object.meta.name.clone(),
            )
        });
        Self {
            sources: BTreeMap::new(),
            homes: BTreeMap::new(),
            pods_read: BTreeSet::new(),
            queries: Some(queries(survey)),
            unread: survey
                .snapshots()
                .flat_map(|snapshot| {
                    snapshot
                        .unread
                        .iter()
                        .map(|id| (home_of(snapshot), id.clone()))
                })
                .collect(),
            infrastructure: Stored::store(&audited.infrastructure),
            machines,
            claims: audited
                .claims
                .iter()
                .filter(|claim| claim.cluster == ClusterId::Audited)
                .map(Claim::store)
                .collect(),
            nodes: gather(survey, |snapshot| &snapshot.nodes),
            pods: gather(survey, |snapshot| &snapshot.pods),
            budgets: gather(survey, |snapshot| &snapshot.pdbs),
            events: pool(survey, |snapshot| &snapshot.events),
            attachments: Stored::store(&audited.attachments),
            local_volumes: Stored::store(&audited.local_volumes),
            pending_csrs: gather(survey, |snapshot| &snapshot.pending_csrs),
            machine_sets: pool(survey, |snapshot| &snapshot.machine_sets),
            health_checks: pool(survey, |snapshot| &snapshot.health_checks),
            metal_hosts: Stored::store(&audited.metal_hosts),
            ip_claims: Stored::store(&audited.ip_claims),
            providers: Stored::store(&audited.providers),
            owners: pool(survey, |snapshot| &snapshot.owners),
            controller: audited.controllers.first().map(Controller::store),
            workloads: survey
                .workloads
                .iter()
                .map(|snapshot| (home_of(snapshot), Workload::store(snapshot)))
                .collect(),
            namespace_holds: audited.namespace_holds.clone(),
            ending_namespaces: audited.ending_namespaces.clone(),
            upgrade: audited.upgrade.clone(),
            inventories: Stored::store(&merged_inventories(survey)),
        }
    }

    pub fn load(self) -> Survey {
        let mut homes = Homes {
            audited: Snapshot {
                departures_error: None,
                nodes_just_left: Vec::new(),
                missing_login: None,
                infrastructure: self.infrastructure.load(),
                claims: self.claims.load(),
                events: self.events.load(),
                attachments: self.attachments.load(),
                local_volumes: self.local_volumes.load(),
                machine_sets: self.machine_sets.load(),
                health_checks: self.health_checks.load(),
                metal_hosts: self.metal_hosts.load(),
                ip_claims: self.ip_claims.load(),
                providers: self.providers.load(),
                owners: self.owners.load(),
                controllers: self.controller.into_iter().map(Controller::load).collect(),
                namespace_holds: self.namespace_holds,
                upgrade: self.upgrade,
                ending_namespaces: self.ending_namespaces,
                cluster: ClusterId::Audited,
                // Filled in below. Every field is named, so that a new one cannot be forgotten.
                coverage: Default::default(),
                machines: Vec::new(),
                nodes: Vec::new(),
                pods: Vec::new(),
                pdbs: Vec::new(),
                pending_csrs: Vec::new(),
                unread: BTreeSet::new(),
                inventories: Vec::new(),
                foreign_node_vms: BTreeSet::new(),
                // Only the ledger is made from these, and a replay writes none.
                site: Default::default(),
                vacancy: None,
                turns_taken: BTreeMap::new(),
            },
            workloads: BTreeMap::new(),
        };
        homes.scatter(self.machines, |snapshot| &mut snapshot.machines);
        homes.scatter(self.nodes, |snapshot| &mut snapshot.nodes);
        homes.scatter(self.pending_csrs, |snapshot| &mut snapshot.pending_csrs);
        homes.scatter(self.pods, |snapshot| &mut snapshot.pods);
        homes.scatter(self.budgets, |snapshot| &mut snapshot.pdbs);
        for (home, workload) in self.workloads {
            workload.load_into(homes.at(&home));
        }
        for (home, id) in self.unread {
            homes.at(&home).unread.insert(id);
        }
        match self.queries {
            Some(queries) => {
                for Query {
                    home,
                    kind,
                    namespace,
                    selection,
                    result,
                } in queries
                {
                    homes.at(&home).coverage.record(
                        model::Query {
                            kind,
                            namespace,
                            selection: selection.load(),
                        },
                        result.load(),
                    );
                }
            }
            None => homes.infer_coverage(self.sources, self.homes, self.pods_read),
        }
        let mut survey = Survey::new(homes.audited, homes.workloads.into_values().collect());
        survey.set_inventories(self.inventories.load());
        let rivals = model::Rivals::of(&survey.audited);
        for workload in survey
            .workloads
            .iter_mut()
            .filter(|workload| workload.has_own_scopes())
        {
            rivals.hand_to(workload);
        }
        survey
    }
}

struct Homes {
    audited: Snapshot,
    workloads: BTreeMap<String, Snapshot>,
}

impl Homes {
    fn at(&mut self, home: &str) -> &mut Snapshot {
        if home.is_empty() {
            return &mut self.audited;
        }
        self.workloads
            .entry(home.to_owned())
            .or_insert_with(|| Snapshot::of_workload(NamespacedName::from_path(home)))
    }

    fn scatter<M, S: Stored<M>>(
        &mut self,
        objects: Vec<AtHome<S>>,
        list: fn(&mut Snapshot) -> &mut Vec<M>,
    ) {
        for AtHome { object, home } in objects {
            list(self.at(&home)).push(object.load());
        }
    }

    fn infer_coverage(
        &mut self,
        sources: BTreeMap<Kind, ReadResult>,
        nodes: BTreeMap<String, ReadResult>,
        pods_read: BTreeSet<(String, String)>,
    ) {
        // Nor do those files say which API a Node's Machine is of.
        let snapshots = self.workloads.values_mut().chain([&mut self.audited]);
        for node in snapshots.flat_map(|snapshot| &mut snapshot.nodes) {
            if let Some(named) = node.machine.as_mut().filter(|_| node.cluster.is_some()) {
                named.api = model::Api::ClusterApi;
            }
        }
        for (kind, result) in sources {
            let result: model::ReadResult = result.load();
            // Where pods were listed Node by Node, `complete` speaks only for those Nodes.
            if kind != Kind::Pods || pods_read.is_empty() || !result.is_whole() {
                self.audited
                    .coverage
                    .record(model::Query::all(kind), result);
            }
        }
        for (home, result) in nodes {
            self.at(&home)
                .coverage
                .record(model::Query::all(Kind::Nodes), result.load());
        }
        for (home, node) in pods_read {
            self.at(&home)
                .coverage
                .record(model::Query::pods_on(&node), model::ReadResult::complete());
        }
    }
}
