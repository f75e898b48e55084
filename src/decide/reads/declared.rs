//! What checks, guards and fixes can declare that they read, and the requests that each comes to.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::decide::join::{Change, Cluster, Forecast, Host, ScopeView, Target, machine_set_query};
use crate::model::HealthCheck;
use crate::model::VmIdentity;
use crate::model::{CONTROLLER_NAME, ChainLink, Key, Kind, Machine, NamespacedName, Query, Scope};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Read {
    /// The whole lists of Machines, Nodes and VMs. They are too large to read again for each write, so they expire.
    Lists,
    Machine,
    Nodes,
    Namespace,
    MachineSet,
    Controller,
    /// The VM, only if the listing lacks it.
    MissingVm,
    Vm,
    Namesakes,
    /// The other VMs that share an identifier with it.
    Lookalikes,
    Witness,
    Leftovers,
    Pods,
    Pdbs,
    /// The pods that share a spent budget with one that is to be evicted.
    BudgetPods,
    Volumes,
    IpClaims,
    MetalHosts,
    HealthChecks,
    Events,
    Upgrade,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    List(Query),
    LookUp(Scope, Key),
    /// The ports, NICs and disks that have these names.
    Resources(Scope, BTreeSet<String>),
    Activity(Scope, VmIdentity),
    /// A Machine with all of its chain.
    Chain(ChainKey),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChainKey {
    pub id: String,
    pub kind: Kind,
    pub path: NamespacedName,
    /// A stand-in's, which is all that it can be found by.
    pub infra: Option<ChainLink>,
    pub mirror_namespace: Option<&'static str>,
}

impl ChainKey {
    /// What its result is filed under.
    pub fn query(&self) -> Query {
        Query::named(self.kind, &self.path.name).within(&self.path.namespace)
    }
}

impl Read {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Lists => "the pass's whole lists",
            Self::Machine => "the Machine",
            Self::Nodes => "its Nodes",
            Self::Namespace => "its namespace",
            Self::MachineSet => "its MachineSet",
            Self::Lookalikes => "any other VM that shares an identifier with it",
            Self::Controller => "the machine controller's Deployment",
            Self::MissingVm => "the VM, if the listing lacks it",
            Self::Vm => "the VM",
            Self::Namesakes => "the VMs of its name",
            Self::Witness => "one Ready Node's VM, and any that the scope missed",
            Self::Leftovers => "its ports, NICs and disks",
            Self::Pods => "its Nodes' pods",
            Self::Pdbs => "PodDisruptionBudgets",
            Self::BudgetPods => "the pods beside a budget that allows no disruption",
            Self::Volumes => "VolumeAttachments and PersistentVolumes",
            Self::IpClaims => "IP claims",
            Self::MetalHosts => "the BareMetalHosts",
            Self::HealthChecks => "the MachineHealthChecks that select it",
            Self::Events => "Events",
            Self::Upgrade => "the ClusterVersion",
        }
    }

    /// Where a person can still put a hold or a hook in the last seconds.
    pub fn is_in_last_look(self) -> bool {
        matches!(self, Self::Machine | Self::Nodes | Self::Namespace)
    }

    /// A scope's listing holds the answer, so only a write needs it asked again.
    pub fn is_in_listing(self) -> bool {
        matches!(self, Self::Witness | Self::Leftovers | Self::Lookalikes)
    }

    pub fn requests<'a>(self, cluster: &'a Cluster<'a>, target: Target<'a>) -> Vec<Request> {
        if let Target::HealthCheck(check) = target
            && self != Self::Namespace
        {
            return self.before_lifting(cluster, check);
        }
        let by_id = target.vm_id().map(|id| Key::Id(id.to_owned()));
        let by_name = Key::Name(target.vm_name().to_owned());
        let look_up = |key: &dyn Fn(&ScopeView<'_>) -> Option<Key>| {
            let request = |view: &ScopeView<'_>| {
                Some(Request::LookUp(scope_to_ask(view, target)?, key(view)?))
            };
            target
                .scopes(cluster)
                .into_iter()
                .filter_map(request)
                .collect()
        };
        let chained = target
            .host()
            .map(|host| host.machine)
            .filter(|machine| machine.chain().is_some());
        match self {
            Self::Machine if chained.is_some() => chained.map(chain_request).into_iter().collect(),
            Self::MissingVm if target.seen().is_some() => Vec::new(),
            Self::MissingVm | Self::Vm => look_up(&|_| by_id.clone().or(Some(by_name.clone()))),
            Self::HealthChecks => target
                .host()
                .map(|host| health_check_reads(cluster, host))
                .unwrap_or_default(),
            Self::Namesakes => look_up(&|_| Some(by_name.clone())),
            Self::Lookalikes => lookalikes(cluster, target),
            Self::Witness => {
                let witnesses: Vec<Request> =
                    look_up(&|view| Some(Key::Id(view.proof.witness?.to_owned())));
                witnesses
                    .into_iter()
                    .chain(missing_hosts(cluster))
                    .collect()
            }
            Self::Leftovers => target
                .scopes(cluster)
                .into_iter()
                .filter_map(|view| leftovers(view, target))
                .collect(),
            _ => self
                .queries(cluster, target)
                .into_iter()
                .map(Request::List)
                .collect(),
        }
    }

    /// A Machine that was fixed under the pause may have relapsed since the lists, so the latest are read again.
    fn before_lifting<'a>(self, cluster: &'a Cluster<'a>, check: &HealthCheck) -> Vec<Request> {
        const MOST_HOSTS: usize = 20;
        match self {
            Self::HealthChecks => {
                let mut requests = victim_reads(cluster, check);
                requests.push(Request::List(check.query()));
                requests
            }
            Self::Machine | Self::Nodes => {
                let mut records: Vec<_> = cluster.memory.records().collect();
                records.sort_by_key(|(_, record)| Reverse(record.touched));
                let hosts = records.into_iter().filter_map(|(id, _)| cluster.host(id));
                hosts
                    .filter(|host| check.selects(host.machine))
                    .take(MOST_HOSTS)
                    .flat_map(|host| self.requests(cluster, Target::Machine(host)))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn queries<'a>(self, cluster: &'a Cluster<'a>, target: Target<'a>) -> Vec<Query> {
        let machine = target.host().map(|host| host.machine);
        let namespace = target.namespace(cluster);
        let is_audited = !cluster.snapshot.is_workload();
        // Nothing runs on a VM that is gone, and nothing can be lost with it.
        let may_have_vm = !target.host().is_some_and(|host| host.vm_is_absent());
        let nodes = || target.nodes(cluster).into_iter();
        match self {
            Self::Machine => machine
                .filter(|machine| !machine.is_stand_in())
                .map(|machine| {
                    Query::named(machine.api().row().machines, &machine.meta.name).within(namespace)
                })
                .into_iter()
                .collect(),
            // A workload cluster that has not answered would only use up the time that a Permit has.
            Self::Nodes | Self::Volumes
                if !is_audited && !cluster.snapshot.has_all(Kind::Nodes) =>
            {
                Vec::new()
            }
            Self::Nodes => {
                let mut names: BTreeSet<&str> =
                    nodes().map(|node| node.meta.name.as_str()).collect();
                names.extend(
                    target
                        .host()
                        .map_or(vec![target.name()], |host| host.node_names()),
                );
                names
                    .into_iter()
                    .map(|name| Query::named(Kind::Nodes, name))
                    .collect()
            }
            Self::Namespace => target
                .namespaces(cluster)
                .map(|name| Query::named(Kind::Namespace, name))
                .collect(),
            Self::MachineSet => Vec::from_iter(target.host().and_then(machine_set_query)),
            Self::Controller => controller_queries(cluster, target),
            Self::Pods if may_have_vm => nodes()
                .map(|node| Query::pods_on(&node.meta.name))
                .collect(),
            Self::Pdbs if nodes().any(|node| !cluster.pods_to_evict(node).is_empty()) => {
                vec![Query::all(Kind::Pdbs)]
            }
            Self::BudgetPods => {
                let pods = nodes().flat_map(|node| cluster.pods_to_evict(node));
                let spent =
                    pods.filter(|pod| cluster.pdbs_of(pod).iter().any(|pdb| pdb.is_short()));
                spent
                    .map(|pod| Query::all(Kind::Pods).within(&pod.meta.namespace))
                    .take(1)
                    .collect()
            }
            Self::Volumes if may_have_vm && (is_audited || cluster.snapshot.has_own_scopes()) => {
                vec![
                    Query::all(Kind::VolumeAttachments),
                    Query::all(Kind::PersistentVolumes),
                ]
            }
            Self::IpClaims if machine.is_some_and(|machine| machine.vm.has_ip_claims) => {
                vec![Query::all(Kind::IpClaims).within(namespace)]
            }
            Self::MetalHosts => vec![Query::all(Kind::BareMetalHosts)],
            Self::Events => machine
                .map(|_| events_query(namespace))
                .into_iter()
                .collect(),
            Self::Upgrade if is_audited => vec![Query::all(Kind::ClusterVersion)],
            _ => Vec::new(),
        }
    }
}

fn health_check_reads<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Vec<Request> {
    let checks = cluster
        .health_check_queries(host)
        .into_iter()
        .map(Request::List);
    let forecasts = cluster.forecast(host, Change::StopsCounting).into_iter();
    let woken = forecasts.filter(Forecast::wakes);
    checks
        .chain(woken.flat_map(|forecast| victim_reads(cluster, forecast.check)))
        .collect()
}

/// Only its volumes and its disks show that a host which is off has nothing to lose.
fn victim_reads<'a>(cluster: &'a Cluster<'a>, check: &HealthCheck) -> Vec<Request> {
    /// More would use up a pass's look-ups, so they all count as having something to lose.
    const MOST_LOOK_UPS: usize = 20;
    let mut requests = Vec::new();
    if cluster.snapshot.has_all(Kind::Nodes) {
        requests.push(Request::List(Query::all(Kind::PersistentVolumes)));
    }
    let in_doubt = cluster.victims_with_unread_disks(check);
    if in_doubt.len() <= MOST_LOOK_UPS {
        for host in in_doubt {
            requests.extend(Read::Vm.requests(cluster, Target::Machine(host)));
        }
    }
    requests
}

/// Each in the scope that shows it. A VM that one of its Nodes names is asked for too, in case the listing left it out.
fn lookalikes<'a>(cluster: &'a Cluster<'a>, target: Target<'a>) -> Vec<Request> {
    let matches = target.matches(cluster);
    let look_up =
        |scope: Option<Scope>, id: &str| Some(Request::LookUp(scope?, Key::Id(id.to_owned())));
    let shown = matches.vms.iter().filter_map(|matched| {
        look_up(
            matched.found.inventory.scope.clone(),
            &matched.found.instance.id,
        )
    });
    let mut requests: Vec<Request> = shown.collect();
    let named = matches
        .nodes
        .iter()
        .filter_map(|matched| matched.found.vm_id.as_deref());
    for id in named.filter(|id| !cluster.scopes.iter().any(|view| view.shows(id))) {
        let scopes = target.scopes(cluster).into_iter();
        requests.extend(scopes.filter_map(|view| look_up(scope_to_ask(view, target), id)));
    }
    // A host that has failed over since the lists has its name in another scope.
    if let Some(provider) = target.host().and_then(|host| host.machine.vm.provider) {
        for scope in cluster
            .scopes_of(Some(provider))
            .filter_map(answering_scope)
        {
            requests.push(Request::LookUp(
                scope,
                Key::Name(target.vm_name().to_owned()),
            ));
        }
    }
    requests
}

fn chain_request(machine: &Machine) -> Request {
    Request::Chain(ChainKey {
        id: machine.meta.key(),
        kind: machine.api().row().machines,
        mirror_namespace: machine.mirror_namespace(),
        path: NamespacedName::new(&machine.meta.namespace, &machine.meta.name),
        infra: if machine.is_stand_in() {
            machine.links().into_iter().next()
        } else {
            None
        },
    })
}

/// The Deployments that act on the target.
pub fn controller_queries<'a>(cluster: &'a Cluster<'a>, target: Target<'a>) -> Vec<Query> {
    let Some(machine) = target.host().map(|host| host.machine) else {
        return Vec::from_iter(
            (!cluster.snapshot.is_workload()).then(|| controller_query(cluster)),
        );
    };
    if machine.controller_names().is_empty() {
        return vec![Query::all(Kind::Providers)];
    }
    let names = machine.controller_names().iter();
    names
        .map(|name| Query::named(Kind::Controller, name).within(&machine.meta.namespace))
        .collect()
}

pub fn events_query(namespace: &str) -> Query {
    Query::all(Kind::Events).within(namespace)
}

pub fn controller_query(cluster: &Cluster<'_>) -> Query {
    Query::named(Kind::Controller, CONTROLLER_NAME).within(cluster.policy.machine_namespace())
}

/// A scope that is unreadable, or has no witness, gets no more requests: their answers would prove nothing.
fn answering_scope(view: &ScopeView<'_>) -> Option<Scope> {
    if view.inventory.error.is_none() && (view.proof.witness.is_some() || view.proof.is_remembered)
    {
        view.inventory.scope.clone()
    } else {
        None
    }
}

fn scope_to_ask(view: &ScopeView<'_>, target: Target<'_>) -> Option<Scope> {
    match target {
        Target::Machine(host) if host.is_vouched_for(view) => view.inventory.scope.clone(),
        _ => answering_scope(view),
    }
}

/// Whether these Nodes are still Ready without their VMs decides whether their scopes stay proven.
pub fn missing_hosts(cluster: &Cluster<'_>) -> Vec<Request> {
    let mut requests = Vec::new();
    for view in cluster
        .scopes
        .iter()
        .filter(|view| view.proof.are_few_missing)
    {
        for (node, id) in &view.proof.missing {
            requests.push(Request::List(Query::named(Kind::Nodes, node)));
            requests.extend(
                answering_scope(view)
                    .map(|scope| Request::LookUp(scope, Key::Id((*id).to_owned()))),
            );
        }
    }
    requests
}

fn leftovers(view: &ScopeView<'_>, target: Target<'_>) -> Option<Request> {
    let names: BTreeSet<String> = match target {
        Target::Machine(host) => host
            .machine
            .vm
            .leftovers
            .iter()
            .map(|(_, name)| name.clone())
            .collect(),
        Target::Leftovers { cleanup, .. } => {
            let noted = view
                .inventory
                .resources
                .iter()
                .filter(|resource| cleanup.resources.contains(&resource.id));
            noted.map(|resource| resource.name.clone()).collect()
        }
        Target::Node(_) | Target::Vm(..) | Target::HealthCheck(_) => BTreeSet::new(),
    };
    if names.is_empty() {
        return None;
    }
    let scope = scope_to_ask(view, target)?;
    Some(Request::Resources(scope, names))
}
