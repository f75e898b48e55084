//! The loose join. The strict one says what the auditor may act on, and this one says what holds it back.
//!
//! It follows identifiers from record to record: from a Machine to a Node of its address, and on to the VM that this
//! Node names. It stops at whatever is strictly another host's.

use std::collections::HashSet;

use super::cluster::Cluster;
use super::host::Host;
use super::identifiers::{self, Directory, Identifier};
use super::matches::{Match, Matches, Place};
use super::scope_view::Seen;
use crate::model::{Instance, MetalHost, Node, Resource};

/// No host has this many records. Past it, something common to many has been taken for an identifier.
const MOST_MATCHES: usize = 64;

impl<'a> Cluster<'a> {
    pub fn matches_of_host(&self, host: &Host<'a>) -> Matches<'a> {
        let mut search = Search::new(self, host.seen());
        search.pending.extend(identifiers::of_machine(host.machine));
        for id in host
            .vm_id
            .into_iter()
            .chain(host.seen().map(|seen| seen.instance.id.as_str()))
        {
            search.add_all_with_id(id);
        }
        for node in &host.possible_nodes {
            // Its deletion reaches a Node of that name whosever it is, but another's Node leads to nothing of its own.
            let is_anothers = !host.is_linked_to(node) && self.is_strictly_owned(node);
            search.add_node(node, !is_anothers);
        }
        for port in self
            .scope_of(host)
            .iter()
            .flat_map(|view| view.leftovers_named_by(host.machine))
        {
            let user = if port.is_up {
                port.attached_to.as_deref()
            } else {
                None
            };
            search
                .pending
                .extend(user.map(identifiers::of_id).unwrap_or_default());
        }
        search.finish()
    }

    pub fn matches_of_node(&self, node: &'a Node) -> Matches<'a> {
        let mut search = Search::new(self, None);
        search.add_node(node, true);
        search.finish()
    }

    pub fn matches_of_vm(&self, seen: Seen<'a>) -> Matches<'a> {
        let mut search = Search::new(self, Some(seen));
        search.add_all_with_id(&seen.instance.id);
        search.finish()
    }

    /// For a VM of which nothing but its id is left.
    pub fn matches_of_id(&self, id: &str) -> Matches<'a> {
        let mut search = Search::new(self, None);
        search.add_all_with_id(id);
        search.finish()
    }

    pub fn matches_of_metal_host(&self, record: &MetalHost) -> Matches<'a> {
        let mut search = Search::new(self, None);
        search.pending.extend(identifiers::of_metal_host(record));
        search.finish()
    }

    pub fn hosts_like_node(&self, node: &Node) -> Vec<&Host<'a>> {
        self.hosts_with_any(&identifiers::of_node(node))
    }

    pub fn hosts_like_vm(&self, vm: &Instance) -> Vec<&Host<'a>> {
        self.hosts_with_any(&identifiers::of_vm(vm))
    }

    pub fn hosts_like_metal_host(&self, record: &MetalHost) -> Vec<&Host<'a>> {
        self.hosts_with_any(&identifiers::of_metal_host(record))
    }

    /// A host whose own VM is in sight has simply been given the address since.
    fn hosts_with_any(&self, wanted: &[Identifier]) -> Vec<&Host<'a>> {
        let directory = self.host_directory.get_or_init(|| {
            Directory::of(self.hosts.iter().enumerate().map(|(index, host)| {
                let mut known = identifiers::of_machine(host.machine);
                known.extend(host.node.map(identifiers::of_node).unwrap_or_default());
                known.retain(|identifier| !identifier.is_address() || host.seen().is_none());
                (index, known)
            }))
        });
        let found = wanted
            .iter()
            .flat_map(|identifier| directory.find(identifier).take(MOST_MATCHES));
        let mut indexes: Vec<usize> = found.collect();
        indexes.sort_unstable();
        indexes.dedup();
        indexes
            .into_iter()
            .filter_map(|index| self.hosts.get(index))
            .collect()
    }

    fn linked_nodes(&self) -> &HashSet<String> {
        self.linked_nodes.get_or_init(|| {
            let linked = self
                .hosts
                .iter()
                .filter_map(|host| host.node.filter(|node| host.is_linked_to(node)));
            linked.map(|node| node.meta.name.clone()).collect()
        })
    }

    fn is_strictly_owned(&self, node: &Node) -> bool {
        let is_on_anothers_vm = node
            .vm_id
            .as_deref()
            .is_some_and(|id| node.managed_by.is_some() || self.is_recorded(id));
        is_on_anothers_vm || self.linked_nodes().contains(&node.meta.name)
    }

    /// A Machine has recorded this VM, or another cluster's Node is on it.
    fn is_recorded(&self, vm_id: &str) -> bool {
        self.index.owners_by_vm.contains_key(vm_id)
            || self.snapshot.foreign_node_vms.contains(vm_id)
    }

    /// A copy keeps the name of its VM and often the mark of its maker, so those give it only to a Machine that recorded none.
    fn is_vm_strictly_owned(&self, vm: &Instance) -> bool {
        let is_managed = |node: &&Node| node.managed_by.is_some();
        self.is_recorded(&vm.id)
            || self.nodes_on(&vm.id).iter().any(is_managed)
            || self.claimants(vm).iter().any(|owner| owner.vm.id.is_none())
    }

    fn loose_directory(&self) -> &Directory<Place> {
        self.loose_directory.get_or_init(|| {
            let nodes = self.snapshot.nodes.iter().enumerate();
            let nodes = nodes
                .filter(|(_, node)| !self.is_strictly_owned(node))
                .map(|(index, node)| (Place::Node(index), identifiers::of_node(node)));
            let in_scopes = self.scopes.iter().enumerate().flat_map(|(scope, view)| {
                let vms = view.all().enumerate();
                let vms = vms
                    .filter(|(_, seen)| !self.is_vm_strictly_owned(seen.instance))
                    .map(move |(index, seen)| {
                        (Place::Vm(scope, index), identifiers::of_vm(seen.instance))
                    });
                let ports = view.inventory.resources.iter().enumerate();
                let ports = ports
                    .filter(|(_, port)| {
                        view.unseen_user_of(port)
                            .is_some_and(|vm| !self.is_recorded(vm))
                    })
                    .map(move |(index, port)| {
                        (Place::Port(scope, index), identifiers::of_port(port))
                    });
                vms.chain(ports)
            });
            Directory::of(nodes.chain(in_scopes))
        })
    }
}

struct Search<'c, 'a> {
    cluster: &'c Cluster<'a>,
    own_vm: Option<Seen<'a>>,
    matches: Matches<'a>,
    pending: Vec<Identifier>,
    /// Whatever is found from here on was reached through an address.
    is_past_an_address: bool,
}

impl<'c, 'a> Search<'c, 'a> {
    fn new(cluster: &'c Cluster<'a>, own_vm: Option<Seen<'a>>) -> Self {
        Self {
            cluster,
            own_vm,
            matches: Matches::default(),
            pending: own_vm
                .map(|seen| identifiers::of_vm(seen.instance))
                .unwrap_or_default(),
            is_past_an_address: false,
        }
    }

    /// Addresses go last, so that a record which something firmer leads to is known as such.
    fn finish(mut self) -> Matches<'a> {
        let directory = self.cluster.loose_directory();
        let mut followed = HashSet::new();
        while !self.pending.is_empty() {
            let firm = self
                .pending
                .iter()
                .rposition(|identifier| !identifier.is_address());
            self.is_past_an_address |= firm.is_none();
            let identifier = self.pending.swap_remove(firm.unwrap_or(0));
            if !followed.insert(identifier.clone()) {
                continue;
            }
            for place in directory.find(&identifier) {
                self.add(place);
                let Matches {
                    nodes, vms, ports, ..
                } = &self.matches;
                if nodes.len() + vms.len() + ports.len() > MOST_MATCHES {
                    self.matches.is_cut_short = true;
                    return self.matches;
                }
            }
        }
        self.matches
    }

    fn add(&mut self, place: Place) -> Option<()> {
        let cluster = self.cluster;
        match place {
            Place::Node(index) => self.add_node(cluster.snapshot.nodes.get(index)?, true),
            Place::Vm(scope, index) => self.add_vm(cluster.scopes.get(scope)?.nth(index)?),
            Place::Port(scope, index) => {
                self.add_port(cluster.scopes.get(scope)?.inventory.resources.get(index)?)
            }
        }
        Some(())
    }

    /// The directory leaves these out, since a Machine has recorded the id.
    fn add_all_with_id(&mut self, id: &str) {
        let cluster = self.cluster;
        self.pending.extend(identifiers::of_id(id));
        for node in cluster.nodes_on(id) {
            self.add_node(node, true);
        }
        for view in &cluster.scopes {
            view.with_id(id)
                .into_iter()
                .for_each(|seen| self.add_vm(seen));
            view.ports_up_on_unseen(id)
                .iter()
                .for_each(|port| self.add_port(port));
        }
    }

    fn add_node(&mut self, node: &'a Node, leads_on: bool) {
        if self
            .matches
            .nodes
            .iter()
            .any(|known| std::ptr::eq(known.found, node))
        {
            return;
        }
        self.matches.nodes.push(Match {
            found: node,
            is_by_address: self.is_past_an_address && node.vm_id.is_some(),
        });
        if leads_on {
            self.pending.extend(identifiers::of_node(node));
        }
    }

    fn add_vm(&mut self, seen: Seen<'a>) {
        let mut known = self
            .matches
            .vms
            .iter()
            .map(|matched| matched.found)
            .chain(self.own_vm);
        if known.any(|known| known.is_surely(seen)) {
            return;
        }
        self.matches.vms.push(Match {
            found: seen,
            is_by_address: self.is_past_an_address,
        });
        self.pending.extend(identifiers::of_vm(seen.instance));
    }

    fn add_port(&mut self, port: &'a Resource) {
        // A listing from before the auditor's own delete still has the port up.
        let is_stale = port
            .attached_to
            .as_deref()
            .is_some_and(|vm| self.cluster.has_deleted(vm));
        if is_stale
            || self
                .matches
                .ports
                .iter()
                .any(|known| known.found.id == port.id)
        {
            return;
        }
        self.matches.ports.push(Match {
            found: port,
            is_by_address: self.is_past_an_address,
        });
        self.pending.extend(identifiers::of_port(port));
    }
}
