//! What a set of objects shows of which cluster it is from.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use crate::apis::Parsed;
use crate::apis::cluster_api::cluster_of_machine;
use crate::model::{Api, Kind, Machine, NamespacedName, Node};
use crate::offline::collector::Collector;
use crate::offline::parts::Part;

/// Two parts that have the same one are of one cluster.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Link<'a> {
    /// The infrastructure name, or another of a cluster's marks.
    Mark(&'a str),
    Uid(&'a str),
    Vm(&'a str),
    Workload(NamespacedName),
}

#[derive(Clone, Default)]
pub struct Identity<'a> {
    marks: BTreeMap<Kind, &'a str>,
    /// The cluster that most of its Machine API Machines are labelled with.
    label: Option<&'a str>,
    /// The Cluster API Cluster that its Nodes belong to.
    pub workload: Option<NamespacedName>,
    /// Its Nodes look like all that a cluster has.
    has_all_nodes: bool,
    has_control_plane: bool,
    pub has_nodes: bool,
    pub has_machines: bool,
    pub has_hosts: bool,
}

pub fn machines(part: &Part) -> impl Iterator<Item = &Machine> {
    part.objects.parsed().filter_map(|object| match object {
        Parsed::Machine(machine, _) => Some(&**machine),
        _ => None,
    })
}

fn nodes(part: &Part) -> impl Iterator<Item = &Node> {
    part.objects.parsed().filter_map(|object| match object {
        Parsed::Node(node) => Some(&**node),
        _ => None,
    })
}

/// The Machines that are stored in the cluster that their Nodes are in.
fn own_machines(part: &Part) -> impl Iterator<Item = &Machine> {
    machines(part).filter(|machine| machine.api() == Api::MachineApi)
}

fn majority<T: Eq + Hash>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts: HashMap<T, usize> = HashMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    let all: usize = counts.values().sum();
    counts
        .into_iter()
        .find(|(_, count)| 2 * count > all)
        .map(|(value, _)| value)
}

/// The Cluster of each VM that a Cluster API Machine is on.
pub fn clusters_by_vm(parts: &[Part]) -> HashMap<&str, &Machine> {
    let machines = parts
        .iter()
        .flat_map(machines)
        .filter(|machine| machine.api() == Api::ClusterApi);
    machines
        .filter_map(|machine| Some((machine.vm.id.as_deref()?, machine)))
        .collect()
}

impl<'a> Identity<'a> {
    pub fn of(part: &'a Part, by_vm: &HashMap<&str, &Machine>) -> Self {
        let cluster_of = |node: &Node| {
            node.cluster
                .clone()
                .or_else(|| cluster_of_machine(by_vm.get(node.vm_id.as_deref()?)?))
        };
        let workloads: Vec<NamespacedName> = nodes(part).filter_map(cluster_of).collect();
        let count = nodes(part).count();
        let is_of_one = 2 * workloads.len() >= count
            && workloads.windows(2).all(|pair| pair.first() == pair.last());
        let workload = if is_of_one {
            workloads.into_iter().next()
        } else {
            None
        };
        let is_bundle = part.collector != Collector::Unknown;
        let is_list = count > 1 || part.objects.seen.listed.contains(&Kind::Nodes);
        let has_control_plane = nodes(part).any(|node| node.control_plane);
        let could_be_all = workload.is_some() || has_control_plane;
        Self {
            marks: part
                .objects
                .marks
                .iter()
                .map(|(kind, mark)| (*kind, mark.as_str()))
                .collect(),
            label: majority(own_machines(part).filter_map(|machine| machine.cluster.as_deref())),
            has_all_nodes: count > 0 && (is_bundle || is_list && could_be_all),
            has_control_plane,
            has_nodes: count > 0,
            has_machines: machines(part).next().is_some(),
            has_hosts: part.has_hosts(),
            workload,
        }
    }

    pub fn links(&self, part: &'a Part) -> impl Iterator<Item = Link<'a>> + use<'a> {
        let marks: Vec<&str> = self.marks.values().copied().chain(self.label).collect();
        let of_machines = own_machines(part).flat_map(|machine| {
            let node = machine.node_ref.as_ref().map(|node| Link::Uid(&node.uid));
            [
                Some(Link::Uid(&machine.meta.uid)),
                node,
                machine.vm.id.as_deref().map(Link::Vm),
            ]
        });
        let of_nodes = nodes(part).flat_map(|node| {
            [
                Some(Link::Uid(&node.meta.uid)),
                node.vm_id.as_deref().map(Link::Vm),
            ]
        });
        let of_hosts = of_machines
            .chain(of_nodes)
            .flatten()
            .filter(|link| *link != Link::Uid(""));
        marks
            .into_iter()
            .map(Link::Mark)
            .chain(self.workload.clone().map(Link::Workload))
            .chain(of_hosts)
    }

    fn name(&self) -> Option<&str> {
        self.marks
            .get(&Kind::Infrastructure)
            .copied()
            .or(self.label)
    }

    /// For two that share this link.
    pub fn is_one_with(&self, other: &Self, link: &Link<'_>) -> bool {
        // Many clusters call themselves `local` or `default`. Two copies of one would share a Node too.
        let is_whole = |identity: &Self| identity.has_all_nodes && identity.has_control_plane;
        let are_namesakes = matches!(link, Link::Workload(_)) && is_whole(self) && is_whole(other);
        !are_namesakes && !self.contradicts(other)
    }

    fn contradicts(&self, other: &Self) -> bool {
        self.marks
            .iter()
            .any(|(kind, mark)| differ(Some(mark), other.marks.get(kind)))
            || differ(self.label, other.label)
            || differ(self.workload.as_ref(), other.workload.as_ref())
    }

    /// For two that have no link.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let has_foreign_nodes =
            |one: &Self, other: &Self| one.label.is_some() && other.workload.is_some();
        self.contradicts(other)
            || self.has_all_nodes && other.has_all_nodes
            || self.has_hosts && other.has_hosts && differ(self.name(), other.name())
            || has_foreign_nodes(self, other)
            || has_foreign_nodes(other, self)
    }

    /// Those that say more of themselves found the clusters, and the others then join them.
    pub fn certainty(&self) -> impl Ord + use<> {
        (
            self.has_hosts,
            self.has_all_nodes,
            self.name().is_some(),
            self.has_nodes,
        )
    }

    pub fn absorb(&mut self, other: &Self) {
        self.marks.extend(&other.marks);
        self.label = self.label.or(other.label);
        self.workload = self.workload.take().or_else(|| other.workload.clone());
        self.has_all_nodes |= other.has_all_nodes;
        self.has_control_plane |= other.has_control_plane;
        self.has_nodes |= other.has_nodes;
        self.has_machines |= other.has_machines;
        self.has_hosts |= other.has_hosts;
    }
}

fn differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one != other)
}

/// The Nodes and Machines that a part's objects name. Other clusters may have their like.
pub fn hosts_named(part: &Part) -> impl Iterator<Item = (Kind, &str)> {
    let names = part.objects.parsed().filter_map(|object| match object {
        Parsed::Node(node) => Some((Kind::Nodes, &node.meta.name)),
        Parsed::Pod(pod) => Some((Kind::Nodes, &pod.node)),
        Parsed::Attachment(attachment) => Some((Kind::Nodes, &attachment.node)),
        Parsed::PendingCsr(csr) => Some((Kind::Nodes, &csr.node)),
        Parsed::Machine(machine, _) => Some((Kind::Machines, &machine.meta.name)),
        Parsed::Event(event) => Some((Kind::Machines, &event.about.name)),
        _ => None,
    });
    let node_refs = own_machines(part).filter_map(|machine| machine.node_ref.as_ref());
    names
        .chain(node_refs.map(|node| (Kind::Nodes, &node.name)))
        .map(|(kind, name)| (kind, name.as_str()))
        .filter(|(_, name)| !name.is_empty())
}
