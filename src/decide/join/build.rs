//! The join itself: which VM and which Node are a Machine's.

use std::collections::HashSet;

use super::cluster::Cluster;
use super::host::{Host, Vm};
use super::index::{Index, known_vm_id};
use super::kin::Kin;
use super::proof::{Vouched, prove};
use super::scope_view::{ScopeView, Seen};
use super::waiver::Waiver;
use crate::decide::facts::Facts;
use crate::model::{Key, Kind, Machine, Node, SignedDuration, StepId};

/// A Node turns NotReady within a minute of its kubelet's last word.
const NODE_GRACE: SignedDuration = SignedDuration::from_secs(90);

pub fn join(facts: Facts<'_>) -> Cluster<'_> {
    let snapshot = facts.snapshot;
    let mut cluster = Cluster {
        facts,
        name: snapshot.cluster_name(),
        client: snapshot.client(),
        scopes: snapshot.inventories.iter().map(ScopeView::index).collect(),
        hosts: Vec::new(),
        strays: Vec::new(),
        index: Index::build(facts),
        hosts_by_id: snapshot
            .machines
            .iter()
            .map(|machine| machine.meta.key())
            .zip(0..)
            .collect(),
        has_failed_list: Default::default(),
        abandoned_count: Default::default(),
        tallies: vec![Default::default(); snapshot.health_checks.len()],
        likely_victims: Default::default(),
        loose_directory: Default::default(),
        host_directory: Default::default(),
        linked_nodes: Default::default(),
        strays_by_name: Default::default(),
        names_of_unlinked: Default::default(),
        kin: Kin::of(snapshot),
        neglect: Default::default(),
    };
    let mut hosts: Vec<Host<'_>> = snapshot
        .machines
        .iter()
        .map(|machine| host_of(&cluster, machine))
        .collect();
    for (index, view) in cluster.scopes.iter_mut().enumerate() {
        let its_hosts: Vec<&Host<'_>> = hosts
            .iter()
            .filter(|host| host.scope == Some(index))
            .collect();
        view.proof = prove(facts, view, &its_hosts);
    }
    let vouched = Vouched::by(&hosts, &cluster.scopes);
    for host in hosts.iter_mut().filter(|host| host.seen().is_none()) {
        let view = cluster.scope_of(host);
        host.lacks_proof =
            view.is_some_and(|view| view.is_trusted() && !vouched.covers(facts, host, view));
        let doubt = doubt_about_absence(&cluster, host);
        let life = match view {
            Some(view) if doubt.is_none() => sign_of_life(&cluster, host, view),
            _ => None,
        };
        host.is_out_of_sight = life.is_some();
        host.vm = doubt.or(life).map_or(Vm::Absent, Vm::Unknown);
    }
    cluster.strays = find_strays(&cluster, &hosts);
    cluster.hosts = hosts;
    cluster.neglect = cluster.find_neglect();
    cluster
}

fn host_of<'a>(cluster: &Cluster<'a>, machine: &'a Machine) -> Host<'a> {
    let named = cluster
        .scopes
        .iter()
        .enumerate()
        .find(|(_, view)| view.is_file() || view.inventory.scope == machine.vm.scope);
    let credentials_error = named
        .and_then(|(_, view)| view.inventory.error.as_ref())
        .filter(|error| error.is_about_credentials());
    let scope = credentials_error
        .and_then(|_| find_substitute_scope(cluster, machine))
        .or(named.map(|(index, _)| index));
    // On bare metal the learned id is a BareMetalHost's.
    let vm_id = match machine.metal {
        Some(_) => machine.vm.id.as_deref(),
        None => known_vm_id(cluster.facts, &machine.meta, &machine.vm),
    };
    let seen = find_vm(cluster, machine, scope, vm_id);
    let on_vm = vm_id.or(seen.map(|seen| seen.instance.id.as_str()));

    let is_elsewhere = |node: &&Node| {
        node.vm_id
            .as_deref()
            .zip(on_vm)
            .is_some_and(|(its, ours)| its != ours)
    };
    let referenced = machine
        .node_ref
        .as_ref()
        .and_then(|node| cluster.node_named(&node.name));
    let by_id = on_vm.map(|id| cluster.nodes_on(id)).unwrap_or_default();
    let namesake = cluster.node_named(&machine.meta.name);
    let node = referenced
        .iter()
        .chain(by_id)
        .chain(&namesake)
        .copied()
        .find(|node| !is_elsewhere(node));

    let mut possible_nodes = by_id.to_vec();
    for node in referenced.into_iter().chain(namesake) {
        if !possible_nodes
            .iter()
            .any(|known| known.meta.name == node.meta.name)
        {
            possible_nodes.push(node);
        }
    }
    Host {
        machine,
        scope,
        credentials_error,
        metal: match &machine.metal {
            Some(claim) if scope.is_none() => Some(cluster.metal_of(machine, claim)),
            _ => None,
        },
        vm_id,
        vm: seen.map_or(Vm::Unknown(String::new()), Vm::Present),
        node,
        possible_nodes,
        reused_node: referenced.filter(is_elsewhere),
        nodes_known: cluster.snapshot.has_all(Kind::Nodes),
        just_lost_vm: seen.is_none() && has_just_deleted_vm(cluster, machine),
        lacks_proof: false,
        is_out_of_sight: false,
        waiver: Waiver::find(cluster.facts, machine, vm_id, seen),
    }
}

/// For a Machine whose own credentials do not work: a scope of the same namespace and location that shows its recorded
/// VM, or that showed it until the auditor deleted it. One that never did proves nothing, since it may be another account.
fn find_substitute_scope(cluster: &Cluster<'_>, machine: &Machine) -> Option<usize> {
    let (own, id) = machine.vm.scope.as_ref().zip(machine.vm.id.as_ref())?;
    let deletion = cluster
        .memory
        .record(&machine.meta.key())
        .and_then(|record| record.deletion.as_ref());
    cluster.scopes.iter().position(|view| {
        let (Some(scope), None) = (&view.inventory.scope, &view.inventory.error) else {
            return false;
        };
        let has_shown = view.shows(id)
            || deletion.is_some_and(|deletion| deletion.scope == *scope && deletion.vm == *id);
        scope.location == own.location
            && scope.credential.namespace == own.credential.namespace
            && has_shown
    })
}

/// This chooses the VM that a fix would delete. The guard `ours` then judges the choice.
fn find_vm<'a>(
    cluster: &Cluster<'a>,
    machine: &Machine,
    own_scope: Option<usize>,
    vm_id: Option<&str>,
) -> Option<Seen<'a>> {
    let own_scope = own_scope.and_then(|index| cluster.scopes.get(index));
    let scopes = || {
        own_scope
            .into_iter()
            .chain(cluster.scopes_of(machine.vm.provider))
    };

    // An id is the best evidence, whatever the VM is called now.
    if let Some(id) = vm_id
        && let Some(seen) = scopes().find_map(|view| view.with_id(id).first().copied())
    {
        return Some(seen);
    }
    // Some clouds record which Machine made a VM.
    if let Some(seen) = scopes().find_map(|view| view.made_by(machine.maker())) {
        return Some(seen);
    }
    // A VM that only has the name of a Machine that recorded another is not its VM.
    if machine.vm.id.is_some() {
        return None;
    }
    // Of several with its name, the one with this cluster's mark, and then the one without another's.
    let names = std::iter::once(&machine.meta.name).chain(&machine.vm.alias);
    let namesakes = names.flat_map(|name| scopes().flat_map(|view| view.with_name(name)));
    namesakes.min_by_key(|seen| {
        (
            seen.instance.owned != Some(true),
            seen.instance.other_cluster.is_some(),
        )
    })
}

fn has_just_deleted_vm(cluster: &Cluster<'_>, machine: &Machine) -> bool {
    let Some(record) = cluster.memory.record(&machine.meta.key()) else {
        return false;
    };
    let mut deletes = record
        .attempts
        .iter()
        .filter(|(step, _)| matches!(step, StepId::DeleteVm { .. }));
    deletes.any(|(_, attempt)| cluster.age_of(attempt.at) < NODE_GRACE)
}

/// Why a VM that no scope shows may exist all the same.
fn doubt_about_absence<'a>(cluster: &Cluster<'a>, host: &Host<'a>) -> Option<String> {
    let machine = host.machine;
    if let Some(why) = &machine.unreadable {
        return Some(format!(
            "the Machine's provider fields are unreadable: {why}"
        ));
    }
    let Some(view) = cluster.scope_of(host) else {
        let why = if cluster.scopes.is_empty() {
            "the cloud was not read"
        } else {
            "no cloud is known for this Machine"
        };
        return Some(why.to_owned());
    };
    let key = match host.vm_id {
        Some(id) => Key::Id(id.to_owned()),
        None if machine.vm.alias.is_some() && !machine.vm.is_alias_exact => {
            return Some("the Machine has no providerID".to_owned());
        }
        None => Key::Name(machine.vm_name().to_owned()),
    };
    if let Some(doubt) = host.doubt_about(view, &key) {
        return Some(doubt);
    }
    let is_said_to_run = host.is_reported_ready() || cluster.is_missing_under_ready_node(host);
    is_said_to_run.then(|| {
        format!(
            "{} does not have it, but its Node is still Ready",
            view.inventory.name()
        )
    })
}

/// What the host's own records say against the cloud's denial of its VM.
fn sign_of_life<'a>(
    cluster: &Cluster<'a>,
    host: &Host<'a>,
    view: &ScopeView<'a>,
) -> Option<String> {
    let reports = host
        .node
        .is_some_and(|node| node.kubelet_reports() && host.is_linked_to(node));
    let port = host.vm_id.and_then(|id| {
        if cluster.has_deleted(id) {
            None
        } else {
            view.ports_up_on_unseen(id).first()
        }
    });
    let sign = match port {
        _ if reports && !host.just_lost_vm => "its kubelet still reports".to_owned(),
        Some(port) => format!("{} {} is up on it", port.kind, port.name),
        None => return None,
    };
    Some(format!(
        "{} does not have it, but {sign}",
        view.inventory.name()
    ))
}

fn find_strays<'a>(cluster: &Cluster<'a>, hosts: &[Host<'a>]) -> Vec<&'a Node> {
    let taken: HashSet<&str> = hosts
        .iter()
        .filter_map(|host| Some(host.node?.meta.name.as_str()))
        .collect();
    let has_machine = |node: &Node| {
        let by_vm = node
            .vm_id
            .as_deref()
            .is_some_and(|id| cluster.index.owners_by_vm.contains_key(id));
        let by_annotation = node.machine.as_ref().is_some_and(|named| {
            cluster
                .owners_named(&named.path.name)
                .iter()
                .any(|owner| owner.meta.namespace == named.path.namespace)
        });
        taken.contains(node.meta.name.as_str()) || by_vm || by_annotation
    };
    cluster
        .snapshot
        .nodes
        .iter()
        .filter(|node| !has_machine(node))
        .collect()
}
