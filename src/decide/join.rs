//! Lines up each Machine with its Node and its VM.

use std::collections::{BTreeSet, HashSet};
use std::ops::Deref;

use super::Facts;
use super::index::{Index, known_vm_id};
pub use super::member::{Member, Vm};
use super::scopes::{ScopeView, Seen};
use crate::model::{
    Action, Age, Event, Instance, Key, Machine, Node, Object, ObjectKind, Pod, Provider, SignedDuration, Source,
    Timestamp,
};

/// A Node turns NotReady within a minute of its kubelet's last word.
const NODE_GRACE: SignedDuration = SignedDuration::from_secs(90);

pub struct Fleet<'a> {
    facts: Facts<'a>,
    pub cluster: String,
    pub scopes: Vec<ScopeView<'a>>,
    pub members: Vec<Member<'a>>,
    /// The Nodes that no Machine has.
    pub strays: Vec<&'a Node>,
    index: Index<'a>,
}

impl<'a> Deref for Fleet<'a> {
    type Target = Facts<'a>;

    fn deref(&self) -> &Facts<'a> {
        &self.facts
    }
}

impl<'a> Fleet<'a> {
    pub fn join(facts: Facts<'a>) -> Self {
        let mut fleet = Self {
            facts,
            cluster: facts.snapshot.cluster_name(),
            scopes: facts.snapshot.inventories.iter().map(ScopeView::index).collect(),
            members: Vec::new(),
            strays: Vec::new(),
            index: Index::build(facts),
        };
        let mut members: Vec<Member<'a>> = facts.snapshot.machines.iter().map(|it| fleet.member(it)).collect();
        fleet.judge_scopes(&members);
        for member in members.iter_mut().filter(|member| member.seen().is_none()) {
            member.vm = fleet.verdict_on_unseen(member);
        }
        fleet.strays = fleet.find_strays(&members);
        fleet.members = members;
        fleet
    }

    fn member(&self, machine: &'a Machine) -> Member<'a> {
        let is_its_scope = |view: &ScopeView<'_>| view.is_file() || view.inventory.scope == machine.vm.scope;
        let scope = self.scopes.iter().position(is_its_scope);
        let vm_id = known_vm_id(self.facts, machine);
        let seen = self.find_vm(machine, scope, vm_id);
        let on_vm = vm_id.or(seen.map(|seen| seen.instance.id.as_str()));

        let named = |name: &str| self.index.nodes_by_name.get(&(machine.home.as_str(), name)).copied();
        let is_elsewhere = |node: &&Node| match (node.vm_id.as_deref(), on_vm) {
            (Some(its), Some(ours)) => its != ours,
            _ => false,
        };
        let referenced = machine.node_ref.as_ref().and_then(|node| named(&node.name));
        let by_id: Vec<&Node> = on_vm.map(|id| self.nodes_on(id).to_vec()).unwrap_or_default();
        let namesake = named(&machine.meta.name);
        let node = referenced
            .filter(|node| !is_elsewhere(node))
            .or(by_id.first().copied())
            .or(namesake.filter(|node| !is_elsewhere(node)));
        let mut possible_nodes = by_id;
        for node in referenced.into_iter().chain(namesake) {
            if !possible_nodes.iter().any(|known| std::ptr::eq(*known, node)) {
                possible_nodes.push(node);
            }
        }
        Member {
            machine,
            scope,
            vm_id,
            vm: seen.map_or(Vm::Unknown(String::new()), Vm::Present),
            node,
            possible_nodes,
            usurper: referenced.filter(is_elsewhere),
            nodes_known: self.snapshot.knows_all_nodes(&machine.home),
            just_lost_vm: machine.is_deleting() && seen.is_none() && self.just_deleted_vm_of(machine),
        }
    }

    fn just_deleted_vm_of(&self, machine: &Machine) -> bool {
        let mut attempts = self.memory.record(&machine.meta.key()).into_iter().flat_map(|it| it.attempts.values());
        attempts.any(|it| it.action == Action::DeleteInstance && self.age_of(it.at) < NODE_GRACE)
    }

    fn find_vm(&self, machine: &Machine, own: Option<usize>, vm_id: Option<&str>) -> Option<Seen<'a>> {
        let own = own.and_then(|index| self.scopes.get(index));
        let scopes = || own.into_iter().chain(self.scopes_of(machine.vm.provider));
        let by_id = || scopes().find_map(|view| view.with_id(vm_id?).first().copied());
        let by_uid = || scopes().find_map(|view| view.made_by(&machine.meta.uid));
        let by_name = || {
            let names = std::iter::once(&machine.meta.name).chain(&machine.vm.alias);
            let namesakes = names.flat_map(|name| scopes().flat_map(|view| view.with_name(name)));
            namesakes.min_by_key(|seen| (seen.instance.owned != Some(true), seen.instance.other_cluster.is_some()))
        };
        by_id().or_else(by_uid).or_else(|| machine.vm.id.is_none().then(by_name)?)
    }

    fn judge_scopes(&mut self, members: &[Member<'a>]) {
        let ready_at_home = self.snapshot.nodes.iter().filter(|node| node.ready && node.home.is_empty());
        let witnesses: Vec<&str> = ready_at_home
            .filter_map(|node| node.vm_id.as_deref())
            .chain(self.facts.policy.witnesses.iter().map(String::as_str))
            .collect();
        for (index, view) in self.scopes.iter_mut().enumerate() {
            let own: Vec<&Member<'a>> = members.iter().filter(|member| member.scope == Some(index)).collect();
            let ready: Vec<(&str, &str)> = own.iter().filter_map(|member| member.ready_vm()).collect();
            // Another cluster's Node says nothing about where this cluster's VMs are.
            let only_abroad = own.iter().all(|member| !member.machine.home.is_empty());
            let vouching = own.iter().filter(|member| only_abroad || member.machine.home.is_empty());
            let mut ids = vouching.filter_map(|member| member.vouches_for()).chain(witnesses.iter().copied());
            view.has_witness = ids.any(|id| !view.with_id(id).is_empty());
            let abroad =
                own.iter().filter(|member| member.vouches_for().is_some_and(|id| !view.with_id(id).is_empty()));
            view.proven_homes = abroad.map(|member| member.machine.home.as_str()).collect();
            view.has_machines = !own.is_empty();
            view.judge(&ready);
        }
    }

    fn verdict_on_unseen(&self, member: &Member<'a>) -> Vm<'a> {
        let machine = member.machine;
        if let Some(why) = &machine.unreadable {
            return Vm::Unknown(format!("the Machine's provider fields are unreadable: {why}"));
        }
        let Some(view) = self.scope_of(member) else {
            let why =
                if self.scopes.is_empty() { "the cloud was not read" } else { "no cloud is known for this Machine" };
            return Vm::Unknown(why.to_owned());
        };
        if !machine.home.is_empty()
            && (member.vouches_for().is_some() || !view.proven_homes.contains(machine.home.as_str()))
        {
            return Vm::Unknown(format!("{} is not proven to hold the VMs of its cluster", view.inventory.name()));
        }
        let key = match member.vm_id {
            Some(id) => Key::Id(id.to_owned()),
            None if machine.vm.alias.is_some() => return Vm::Unknown("the Machine has no providerID".to_owned()),
            None => Key::Name(machine.meta.name.clone()),
        };
        view.doubt_about(&key).map_or(Vm::Absent, Vm::Unknown)
    }

    fn find_strays(&self, members: &[Member<'a>]) -> Vec<&'a Node> {
        let id = |node: &'a Node| (node.home.as_str(), node.meta.name.as_str());
        let taken: HashSet<(&str, &str)> = members.iter().filter_map(|member| member.node).map(id).collect();
        let has_machine = |node: &Node| {
            let by_vm = node.vm_id.as_deref().is_some_and(|vm| self.index.machines_by_vm.contains_key(vm));
            let annotated = node.machine.as_deref().and_then(|path| path.split_once('/'));
            by_vm
                || annotated.is_some_and(|(namespace, name)| {
                    self.machines_named(name).iter().any(|machine| machine.meta.namespace == namespace)
                })
        };
        self.snapshot.nodes.iter().filter(|node| !taken.contains(&id(node)) && !has_machine(node)).collect()
    }

    /// The Machines that the policy reports on.
    pub fn audited(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(|member| self.policy.covers(&member.machine.meta.namespace))
    }

    /// Those of them that nobody has asked to delete.
    pub fn living(&self) -> impl Iterator<Item = &Member<'a>> {
        self.audited().filter(|member| !member.machine.is_deleting())
    }

    pub fn scope_of(&self, member: &Member<'a>) -> Option<&ScopeView<'a>> {
        self.scopes.get(member.scope?)
    }

    pub fn scopes_of(&self, provider: Option<Provider>) -> impl Iterator<Item = &ScopeView<'a>> {
        self.scopes.iter().filter(move |view| view.may_hold(provider))
    }

    /// Every VM of this name in any scope, each once.
    pub fn namesakes(&self, provider: Option<Provider>, name: &str) -> Vec<&'a Instance> {
        let mut found: Vec<&Instance> = Vec::new();
        for seen in self.scopes_of(provider).flat_map(|view| view.with_name(name)) {
            if !found.iter().any(|known| known.is_same_vm(seen.instance)) {
                found.push(seen.instance);
            }
        }
        found
    }

    /// A Node with no Machine has no scope of its own, so every scope must miss its VM.
    pub fn vm_of_stray(&self, node: &Node) -> Vm<'a> {
        let Some(id) = &node.vm_id else { return Vm::Unknown("the Node has no providerID".to_owned()) };
        let provider = self.provider_of(node);
        if let Some(seen) = self.scopes_of(provider).find_map(|view| view.with_id(id).first().copied()) {
            return Vm::Present(seen);
        }
        let mut scopes = self.scopes_of(provider).filter(|view| view.matters()).peekable();
        if scopes.peek().is_none() {
            return Vm::Unknown("the cloud was not read".to_owned());
        }
        scopes.find_map(|view| view.doubt_about(&Key::Id(id.clone()))).map_or(Vm::Absent, Vm::Unknown)
    }

    /// Old oVirt Nodes have a bare UUID for a providerID.
    pub fn provider_of(&self, node: &Node) -> Option<Provider> {
        let is_bare = node.provider_id.as_deref().is_some_and(|id| !id.contains("://"));
        node.provider.or_else(|| self.snapshot.infrastructure.as_ref().filter(|_| is_bare)?.provider)
    }

    pub fn nodes_on(&self, vm_id: &str) -> &[&'a Node] {
        self.index.nodes_by_vm.get(vm_id).map_or(&[], Vec::as_slice)
    }

    pub fn machines_named(&self, name: &str) -> &[&'a Machine] {
        self.index.machines_by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The Machines that claim a VM: by id, by UID or, with no id to rely on, by name.
    pub fn claimants(&self, vm: &Instance) -> Vec<&'a Machine> {
        let by_id = self.index.machines_by_vm.get(vm.id.as_str()).into_iter().flatten();
        let by_uid = vm.machine_uid.as_deref().and_then(|uid| self.index.machines_by_uid.get(uid));
        let by_name = self.machines_named(&vm.name).iter().filter(|it| it.vm.id.is_none() || it.unreadable.is_some());
        by_id.chain(by_uid).chain(by_name).copied().collect()
    }

    pub fn is_claimed(&self, vm: &Instance) -> bool {
        let namesake = self.index.nodes_by_name.get(&("", vm.name.as_str()));
        !self.claimants(vm).is_empty()
            || !self.nodes_on(&vm.id).is_empty()
            || namesake.is_some_and(|node| node.vm_id.is_none())
    }

    /// The pods on a Node that a drain would evict, as far as they were collected.
    pub fn pods_to_evict(&self, node: &Node) -> Vec<&'a Pod> {
        let pods = self.index.pods_by_node.get(&(node.home.as_str(), node.meta.name.as_str()));
        pods.cloned().unwrap_or_default()
    }

    pub fn events_about(&self, machine: &Machine) -> Vec<&'a Event> {
        let named = self.index.events.get(&(machine.meta.namespace.as_str(), machine.meta.name.as_str()));
        let is_this_one = |event: &&&Event| event.about.uid.is_empty() || event.about.uid == machine.meta.uid;
        named.into_iter().flatten().filter(is_this_one).copied().collect()
    }

    /// The volumes that a Machine's Node, or a VolumeAttachment, still lists.
    pub fn volumes_of(&self, member: &Member<'a>) -> Vec<&'a str> {
        let names: BTreeSet<&str> =
            member.host_names().into_iter().filter(|_| member.machine.home.is_empty()).collect();
        let attached = names.into_iter().filter_map(|name| self.index.attachments_by_node.get(name)).flatten();
        let on_nodes = member.possible_nodes.iter().flat_map(|node| &node.volumes);
        attached.map(|it| &it.volume).chain(on_nodes).map(String::as_str).collect()
    }

    pub fn machines_leaving(&self, resource_name: &str) -> &[&'a Machine] {
        self.index.machines_by_leftover.get(resource_name).map_or(&[], Vec::as_slice)
    }

    /// The living Machines whose VM is missing from a trusted listing, with no direct look-up to settle it.
    pub fn unconfirmed(&self) -> impl Iterator<Item = &Member<'a>> {
        self.living().filter(|member| {
            let is_trusted = self.scope_of(member).is_some_and(|view| view.distrust.is_none());
            is_trusted && member.machine.vm.id.is_some() && matches!(member.vm, Vm::Unknown(_))
        })
    }

    pub fn age_of(&self, time: Timestamp) -> SignedDuration {
        self.now.duration_since(time)
    }

    pub fn is_older(&self, time: Option<Timestamp>, age: Age) -> bool {
        time.is_none_or(|time| self.age_of(time) >= self.policy.age(age))
    }

    pub fn saw_every_vm(&self) -> bool {
        let mut scopes = self.scopes.iter().filter(|view| view.matters()).peekable();
        scopes.peek().is_some() && scopes.all(|view| view.distrust.is_none())
    }

    /// Why something that looks ownerless might have an owner after all.
    pub fn gap_in_lists(&self) -> Option<String> {
        let snapshot = self.snapshot;
        let apis = [Source::Machines, Source::ClusterApiMachines];
        if apis.iter().any(|api| snapshot.is_broken(*api)) || !apis.iter().any(|api| snapshot.is_whole(*api)) {
            Some("the Machines were not all read".to_owned())
        } else if !snapshot.is_whole(Source::Nodes) {
            Some("the Nodes were not all read".to_owned())
        } else {
            None
        }
    }
}

pub fn node_object(node: &Node) -> Object {
    let (namespace, cluster) = node.home.split_once('/').unzip();
    Object {
        namespace: namespace.unwrap_or_default().to_owned(),
        cluster: cluster.map(str::to_owned),
        ..Object::new(ObjectKind::Node, &node.meta.name, node.meta.key())
    }
}
