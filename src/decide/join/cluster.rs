//! One cluster, joined, and the questions that checks and guards ask of it.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Deref;

use strum::VariantArray;

use super::host::{Host, Vm};
use super::identifiers::Directory;
use super::index::{Claimant, Groups, Index, MOST_PDBS_OF_A_POD};
use super::kin::Kin;
use super::matches::Place;
use super::scope_view::ScopeView;
use super::tally::Tally;
use crate::decide::facts::Facts;
use crate::model::Action;
use crate::model::Owner;
use crate::model::{
    Api, Audience, Chain, Client, CloudErrorKind, ClusterState, Controller, Event, Instance, Kind,
    Machine, Node, Object, Pdb, Pod, Provider, Query, ReadResult, Selection, SourceStatus,
    Timestamp,
};

pub struct Cluster<'a> {
    pub facts: Facts<'a>,
    pub name: String,
    pub(super) client: Client,
    pub scopes: Vec<ScopeView<'a>>,
    pub hosts: Vec<Host<'a>>,
    /// The Nodes that no Machine has.
    pub strays: Vec<&'a Node>,
    pub(super) index: Index<'a>,
    /// Indexes into `hosts`, by the Machine's key.
    pub(super) hosts_by_id: HashMap<String, usize>,
    pub(super) has_failed_list: OnceCell<bool>,
    pub(super) abandoned_count: OnceCell<usize>,
    /// One for each of the snapshot's health checks.
    pub(super) tallies: Vec<OnceCell<Tally>>,
    /// Indexes into `hosts`.
    pub(super) likely_victims: OnceCell<Vec<usize>>,
    /// The loose join's indexes, which a healthy cluster never needs.
    pub(super) loose_directory: OnceCell<Directory<Place>>,
    pub(super) host_directory: OnceCell<Directory<usize>>,
    pub(super) linked_nodes: OnceCell<HashSet<String>>,
    /// Indexes into `strays`.
    pub(super) strays_by_name: OnceCell<HashMap<String, usize>>,
    pub(super) names_of_unlinked: OnceCell<HashSet<String>>,
    pub(super) kin: Kin<'a>,
    /// At most one for each API.
    pub(super) neglect: Vec<Neglect<'a>>,
}

/// The oldest Machine that a controller has ignored since the last one that it acted on.
#[derive(Clone, Copy)]
pub struct Neglect<'a> {
    pub controller: &'a Controller,
    pub machine: &'a Machine,
    pub since: Timestamp,
}

impl<'a> Deref for Cluster<'a> {
    type Target = Facts<'a>;

    fn deref(&self) -> &Facts<'a> {
        &self.facts
    }
}

fn members<'g, T>(groups: &'g Groups<&str, T>, key: &str) -> &'g [T] {
    groups.get(key).map_or(&[], Vec::as_slice)
}

impl<'a> Cluster<'a> {
    pub fn audience(&self) -> Audience<'a> {
        Audience {
            invocation: &self.facts.policy.invocation,
            client: self.client,
            workload: self.facts.snapshot.workload_name(),
        }
    }

    /// The hosts that the policy reports on.
    pub fn reported_hosts(&self) -> impl Iterator<Item = &Host<'a>> {
        self.covered().filter(|host| !host.machine.is_stand_in())
    }

    /// Those that stand in for the parts which a Machine has left behind.
    pub fn stand_ins(&self) -> impl Iterator<Item = &Host<'a>> {
        self.covered().filter(|host| host.machine.is_stand_in())
    }

    fn covered(&self) -> impl Iterator<Item = &Host<'a>> {
        self.hosts
            .iter()
            .filter(|host| self.policy.covers(&host.machine.meta.namespace))
    }

    /// No Node can be read, and the fixes for a VM that is gone may do without: the whole Cluster is going or gone,
    /// or the config allows it and the controller is cut off too.
    pub fn does_without_nodes(&self, host: &Host<'a>) -> bool {
        let is_excused = |chain: &Chain| {
            chain.cluster != ClusterState::Living
                || (chain.is_cut_off && self.policy.finishes_without_nodes())
        };
        self.snapshot.is_workload()
            && host.metal.is_none()
            && host.machine.vm.id.is_some()
            && host.machine.chain().is_some_and(is_excused)
    }

    /// Somebody has deleted its whole Cluster. A namespace's end deletes Clusters that nobody had in mind, and does not count.
    pub fn is_cluster_going(&self, host: &Host<'a>) -> bool {
        let namespace = &host.machine.meta.namespace;
        let is_namespace_staying = self
            .snapshot
            .coverage
            .is_whole(&Query::named(Kind::Namespace, namespace))
            && !self.snapshot.ending_namespaces.contains(namespace);
        let is_cluster_deleting = host
            .machine
            .chain()
            .is_some_and(|chain| chain.cluster == ClusterState::Deleting);
        self.snapshot.is_workload() && is_cluster_deleting && is_namespace_staying
    }

    /// The config, or a person who has named the Cluster, takes that for proof that nothing on it is wanted.
    pub fn is_in_teardown(&self, host: &Host<'a>) -> bool {
        self.policy.deletes_in_teardown() && self.is_cluster_going(host)
    }

    /// Cluster API deletes no Node of a Cluster that is being deleted, so such a Node is no fault.
    pub fn was_left_by_teardown(&self, node: &Node) -> bool {
        let is_going = |owner: &Owner| {
            owner.role == Kind::Clusters
                && owner.is_deleting()
                && self
                    .snapshot
                    .workload_name()
                    .is_some_and(|name| name.names(&owner.meta))
        };
        node.machine.is_some() && self.snapshot.owners.iter().any(is_going)
    }

    /// Those of them that nobody has asked to delete.
    pub fn living(&self) -> impl Iterator<Item = &Host<'a>> {
        self.reported_hosts()
            .filter(|host| !host.machine.is_deleting())
    }

    pub fn host(&self, id: &str) -> Option<&Host<'a>> {
        self.hosts.get(*self.hosts_by_id.get(id)?)
    }

    /// `explain` or `fix` has named it or its MachineSet.
    pub fn is_explained(&self, object: &Object) -> bool {
        let host = self.host(&object.id);
        let machine_set = host.and_then(|host| host.machine.machine_set.as_ref());
        [&object.name, &object.id]
            .into_iter()
            .chain(host.into_iter().flat_map(Host::aliases))
            .chain(machine_set)
            .any(|name| self.policy.explains(&object.namespace, name))
    }

    /// A person has asked about it, and no daemon writes on this decision.
    pub fn is_in_a_persons_hands(&self, object: &Object) -> bool {
        let policy = self.policy;
        !policy.explained.is_empty()
            && (policy.by_hand.is_some() || policy.fixes.is_empty())
            && self.is_explained(object)
    }

    /// An opt-in fix is proposed only where it is on, or a person has asked.
    pub fn wants(&self, action: Action, host: &Host<'a>) -> bool {
        self.policy.fixes.contains(&action) || self.is_in_a_persons_hands(&host.object())
    }

    pub fn scope_of(&self, host: &Host<'a>) -> Option<&ScopeView<'a>> {
        self.scopes.get(host.scope?)
    }

    pub fn scopes_of(&self, provider: Option<Provider>) -> impl Iterator<Item = &ScopeView<'a>> {
        self.scopes
            .iter()
            .filter(move |view| view.may_hold(provider))
    }

    /// Every VM of this name in any scope, each once.
    pub fn namesakes(&self, provider: Option<Provider>, name: &str) -> Vec<&'a Instance> {
        let mut found: Vec<&Instance> = Vec::new();
        for seen in self
            .scopes_of(provider)
            .flat_map(|view| view.with_name(name))
        {
            if !found.iter().any(|known| known.is_same_vm(seen.instance)) {
                found.push(seen.instance);
            }
        }
        found
    }

    pub fn node_named(&self, name: &str) -> Option<&'a Node> {
        self.index.nodes_by_name.get(name).copied()
    }

    pub fn nodes_on(&self, vm_id: &str) -> &[&'a Node] {
        members(&self.index.nodes_by_vm, vm_id)
    }

    pub fn owners_named(&self, name: &str) -> &[Claimant<'a>] {
        members(&self.index.owners_by_name, name)
    }

    /// The Machines whose provider would delete a resource of this name.
    pub fn owners_of_resource(&self, name: &str) -> &[Claimant<'a>] {
        members(&self.index.owners_by_leftover, name)
    }

    /// The Machines that claim a VM: by id, by UID or, with no id to rely on, by name.
    pub fn claimants(&self, vm: &Instance) -> Vec<Claimant<'a>> {
        let by_id = members(&self.index.owners_by_vm, &vm.id);
        let by_uid = vm
            .machine_uid
            .as_deref()
            .and_then(|uid| self.index.owners_by_uid.get(uid));
        let by_name = self
            .owners_named(&vm.name)
            .iter()
            .filter(|owner| owner.vm.id.is_none() || owner.is_unreadable);
        by_id.iter().chain(by_uid).chain(by_name).copied().collect()
    }

    pub fn is_claimed(&self, vm: &Instance) -> bool {
        !self.claimants(vm).is_empty()
            || !self.nodes_on(&vm.id).is_empty()
            || self.snapshot.foreign_node_vms.contains(&vm.id)
            || self
                .node_named(&vm.name)
                .is_some_and(|node| node.vm_id.is_none())
    }

    /// The pods on a Node that a drain would evict, as far as they were collected.
    pub fn pods_to_evict(&self, node: &Node) -> &[&'a Pod] {
        members(&self.index.pods_by_node, &node.meta.name)
    }

    pub fn unready_pods_under(&self, pdb: &'a Pdb) -> &[&'a Pod] {
        let key = (pdb.meta.namespace.as_str(), pdb.meta.name.as_str());
        self.index.unready_pods.get(&key).map_or(&[], Vec::as_slice)
    }

    /// The first few budgets that cover a pod.
    pub fn pdbs_of(&self, pod: &Pod) -> Vec<&'a Pdb> {
        let mut pdbs: Vec<&Pdb> = self
            .index
            .pdbs
            .covering(pod)
            .take(MOST_PDBS_OF_A_POD)
            .collect();
        pdbs.sort_by_key(|pdb| &pdb.meta.name);
        pdbs
    }

    pub fn knows_pods_of(&self, node: &Node) -> bool {
        self.snapshot
            .coverage
            .is_whole(&Query::pods_on(&node.meta.name))
    }

    pub fn events_about(&self, machine: &Machine) -> Vec<&'a Event> {
        let mut events = self.events_of("Machine", &machine.meta.namespace, &machine.meta.name);
        events.retain(|event| event.about.uid.is_empty() || event.about.uid == machine.meta.uid);
        events
    }

    pub fn events_of(&self, kind: &str, namespace: &str, name: &str) -> Vec<&'a Event> {
        let named = self
            .index
            .events
            .get(&(namespace, name))
            .into_iter()
            .flatten();
        named
            .copied()
            .filter(|event| event.about_kind == kind)
            .collect()
    }

    /// The Machines that a MachineSet of this name owns, deleting or not.
    pub fn members_of(&self, namespace: &str, set: &str) -> Vec<&Host<'a>> {
        let indexes = self
            .index
            .machines_by_owner
            .get(&(namespace, set))
            .into_iter()
            .flatten();
        indexes.filter_map(|index| self.hosts.get(*index)).collect()
    }

    /// Another Machine, which nobody has deleted, is on the same Node or VM.
    pub fn successor_of(&self, host: &Host<'a>) -> Option<&'a str> {
        let by_vm = host
            .vm_id
            .map(|id| members(&self.index.owners_by_vm, id))
            .unwrap_or_default();
        let by_node = host
            .node
            .and_then(|node| node.machine.as_ref())
            .map(|named| self.owners_named(&named.path.name));
        let is_other = |owner: &&Claimant<'a>| {
            !owner.is(host.machine)
                && owner.meta.deleted.is_none()
                && owner.meta.namespace == host.machine.meta.namespace
        };
        Some(
            &by_vm
                .iter()
                .chain(by_node.unwrap_or_default())
                .find(is_other)?
                .meta
                .name,
        )
    }

    /// The cloud was seen to act on the auditor's delete of this VM.
    pub fn has_deleted(&self, vm_id: &str) -> bool {
        let mut deletions = self
            .memory
            .records()
            .filter_map(|(_, record)| record.deletion.as_ref());
        deletions.any(|deletion| deletion.vm == vm_id && deletion.took_effect.is_some())
    }

    /// The living Machines whose VM is missing from a trusted listing, with no direct look-up to settle it.
    pub fn unconfirmed(&self) -> impl Iterator<Item = &Host<'a>> {
        self.living().filter(|host| {
            let is_trusted = self.scope_of(host).is_some_and(ScopeView::is_trusted);
            is_trusted
                && host.machine.vm.id.is_some()
                && matches!(host.vm, Vm::Unknown(_))
                && !self.is_missing_under_ready_node(host)
        })
    }

    pub fn is_missing_under_ready_node(&self, host: &Host<'a>) -> bool {
        host.ready_vm()
            .zip(self.scope_of(host))
            .is_some_and(|(ready, view)| view.proof.missing.contains(&ready))
    }

    /// Every location that exists was listed, with one credential or another.
    pub fn saw_every_vm(&self) -> bool {
        let trusted: Vec<&ScopeView<'a>> = self
            .scopes
            .iter()
            .filter(|view| view.proof.matters && view.is_trusted())
            .collect();
        let location =
            |view: &ScopeView<'a>| view.inventory.scope.as_ref().map(|scope| &scope.location);
        let hides_vms = |view: &ScopeView<'a>| match &view.inventory.error {
            Some(error) if error.kind == CloudErrorKind::NoSuchLocation => false,
            Some(error) if error.is_about_credentials() => trusted
                .iter()
                .all(|other| location(other) != location(view)),
            _ => view.proof.matters && !view.is_trusted(),
        };
        !trusted.is_empty() && !self.scopes.iter().any(hides_vms)
    }

    /// How each API's Machines were read, where they were asked for.
    pub fn machine_lists(&self) -> impl Iterator<Item = &'a ReadResult> {
        let coverage = &self.snapshot.coverage;
        Api::VARIANTS
            .iter()
            .filter_map(|api| coverage.of_kind(api.row().machines))
    }

    /// It is an OpenShift that has no Machines of its own, by its platform or because it is hosted.
    pub fn is_without_machines(&self) -> bool {
        let infrastructure = self.snapshot.infrastructure.as_ref();
        self.hosts.is_empty()
            && infrastructure.is_some_and(|it| it.is_without_machines || it.hosted)
    }

    /// The API is served, or some of its objects were read.
    pub fn uses(&self, api: Api) -> bool {
        let list = self.snapshot.coverage.of_kind(api.row().machines);
        list.is_some_and(|list| list.status != SourceStatus::Skipped)
            || self.hosts.iter().any(|host| host.machine.api() == api)
            || self.snapshot.owners.iter().any(|owner| owner.api() == api)
    }

    /// Something that a guard reads was asked for and not given, as against files that never had it.
    pub fn has_failed_list(&self) -> bool {
        *self.has_failed_list.get_or_init(|| {
            let only_explains = |query: &Query| match (query.kind, &query.selection) {
                (
                    Kind::Events
                    | Kind::Pdbs
                    | Kind::Csrs
                    | Kind::ClusterVersion
                    | Kind::Agents
                    | Kind::Providers,
                    _,
                ) => true,
                // No fix applies to a provider that has a group of its own.
                (Kind::InfraMachines, Selection::OfKind(kind)) => kind.contains('.'),
                (kind, _) => kind.is_owner() && kind != Kind::Clusters,
            };
            let mut lists = self.snapshot.coverage.iter();
            lists.any(|(query, result)| result.is_broken() && !only_explains(query))
        })
    }

    /// The list that may lack a Machine or a Node of this cluster.
    pub fn partial_list(&self) -> Option<Kind> {
        if self.machine_lists().any(ReadResult::is_broken)
            || !self.machine_lists().any(ReadResult::is_whole)
        {
            Some(Kind::Machines)
        } else if !self
            .snapshot
            .coverage
            .of_kind(Kind::Nodes)
            .is_some_and(ReadResult::is_whole)
        {
            Some(Kind::Nodes)
        } else {
            None
        }
    }
}
