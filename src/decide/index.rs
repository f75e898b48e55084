//! The snapshot's objects by the keys that the join asks for.

use std::collections::HashMap;

use super::Facts;
use crate::model::{Event, Machine, Node, Pod, VolumeAttachment};

pub type Groups<'a, K, T> = HashMap<K, Vec<&'a T>>;

pub struct Index<'a> {
    pub nodes_by_name: HashMap<(&'a str, &'a str), &'a Node>,
    pub nodes_by_vm: Groups<'a, &'a str, Node>,
    pub machines_by_vm: Groups<'a, &'a str, Machine>,
    pub machines_by_name: Groups<'a, &'a str, Machine>,
    pub machines_by_uid: HashMap<&'a str, &'a Machine>,
    pub pods_by_node: Groups<'a, (&'a str, &'a str), Pod>,
    pub attachments_by_node: Groups<'a, &'a str, VolumeAttachment>,
    /// The Machines whose provider would delete a resource of this name.
    pub machines_by_leftover: Groups<'a, &'a str, Machine>,
    pub events: Groups<'a, (&'a str, &'a str), Event>,
}

pub fn group<'a, K: std::hash::Hash + Eq, T>(pairs: impl Iterator<Item = (K, &'a T)>) -> Groups<'a, K, T> {
    let mut groups: Groups<'a, K, T> = HashMap::new();
    for (key, item) in pairs {
        groups.entry(key).or_default().push(item);
    }
    groups
}

impl<'a> Index<'a> {
    pub fn build(facts: Facts<'a>) -> Self {
        let snapshot = facts.snapshot;
        let (machines, nodes) = (snapshot.machines.iter(), snapshot.nodes.iter());
        let names =
            |it: &'a Machine| std::iter::once(&it.meta.name).chain(&it.vm.alias).map(move |name| (name.as_str(), it));
        Self {
            nodes_by_name: nodes.clone().map(|it| ((it.home.as_str(), it.meta.name.as_str()), it)).collect(),
            nodes_by_vm: group(nodes.filter_map(|it| Some((it.vm_id.as_deref()?, it)))),
            machines_by_vm: group(machines.clone().filter_map(|it| Some((known_vm_id(facts, it)?, it)))),
            machines_by_name: group(machines.clone().flat_map(names)),
            machines_by_leftover: group(
                machines.clone().flat_map(|it| it.vm.leftovers.iter().map(move |(_, name)| (name.as_str(), it))),
            ),
            attachments_by_node: group(snapshot.attachments.iter().map(|it| (it.node.as_str(), it))),
            machines_by_uid: machines.map(|it| (it.meta.uid.as_str(), it)).collect(),
            pods_by_node: group(snapshot.pods.iter().map(|it| ((it.home.as_str(), it.node.as_str()), it))),
            events: group(snapshot.events.iter().map(|it| ((it.about.namespace.as_str(), it.about.name.as_str()), it))),
        }
    }
}

pub fn known_vm_id<'a>(facts: Facts<'a>, machine: &'a Machine) -> Option<&'a str> {
    machine.vm.id.as_deref().or_else(|| facts.memory.record(&machine.meta.key())?.learned_id.as_deref())
}
