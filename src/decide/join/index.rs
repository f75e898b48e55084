//! The snapshot's objects by the keys that the join asks for.

use std::collections::HashMap;
use std::hash::Hash;

use crate::decide::facts::Facts;
use crate::model::{
    Api, Event, Machine, MachineSet, Meta, MetalHost, Node, PdbIndex, Pod, VmFacts,
    VolumeAttachment,
};

/// Two budgets already forbid a pod's eviction, so only the first few are looked for.
pub const MOST_PDBS_OF_A_POD: usize = 5;

pub type Groups<K, T> = HashMap<K, Vec<T>>;

pub fn group<K: Hash + Eq, T>(pairs: impl Iterator<Item = (K, T)>) -> Groups<K, T> {
    let mut groups: Groups<K, T> = HashMap::new();
    for (key, item) in pairs {
        groups.entry(key).or_default().push(item);
    }
    groups
}

/// A Machine of any namespace or cluster, as a possible owner of a VM or a resource.
#[derive(Clone, Copy)]
pub struct Claimant<'a> {
    pub meta: &'a Meta,
    pub vm: &'a VmFacts,
    pub is_unreadable: bool,
}

impl Claimant<'_> {
    pub fn is(&self, machine: &Machine) -> bool {
        std::ptr::eq(self.meta, &machine.meta)
    }
}

pub struct Index<'a> {
    pub owners: Vec<Claimant<'a>>,
    pub owners_by_vm: Groups<&'a str, Claimant<'a>>,
    pub owners_by_name: Groups<&'a str, Claimant<'a>>,
    pub owners_by_uid: HashMap<&'a str, Claimant<'a>>,
    /// The Machines whose provider would delete a resource of this name.
    pub owners_by_leftover: Groups<&'a str, Claimant<'a>>,
    /// Indexes into the snapshot's Machines, by their namespace and their owner's name.
    pub machines_by_owner: Groups<(&'a str, &'a str), usize>,
    /// By namespace and name.
    pub metal_hosts: HashMap<(&'a str, &'a str), &'a MetalHost>,
    /// The MachineSets that have the hold annotation, by namespace and name.
    pub held_sets: HashMap<(Api, &'a str, &'a str), &'a MachineSet>,
    pub nodes_by_name: HashMap<&'a str, &'a Node>,
    pub nodes_by_vm: Groups<&'a str, &'a Node>,
    pub pods_by_node: Groups<&'a str, &'a Pod>,
    pub pdbs: PdbIndex<'a>,
    /// By the namespace and name of a budget that covers them.
    pub unready_pods: Groups<(&'a str, &'a str), &'a Pod>,
    pub attachments_by_node: Groups<&'a str, &'a VolumeAttachment>,
    /// By the namespace and name of the object that they are about.
    pub events: Groups<(&'a str, &'a str), &'a Event>,
}

impl<'a> Index<'a> {
    pub fn build(facts: Facts<'a>) -> Self {
        let snapshot = facts.snapshot;
        let pdbs = PdbIndex::new(snapshot.pdbs.iter());
        let here = snapshot.machines.iter().map(|machine| Claimant {
            meta: &machine.meta,
            vm: &machine.vm,
            is_unreadable: machine.unreadable.is_some(),
        });
        let elsewhere = snapshot.claims.iter().map(|claim| Claimant {
            meta: &claim.meta,
            vm: &claim.vm,
            is_unreadable: claim.is_unreadable,
        });
        let owners: Vec<Claimant<'a>> = here.chain(elsewhere).collect();
        let all = || owners.iter().copied();
        let names = |owner: Claimant<'a>| {
            std::iter::once(&owner.meta.name)
                .chain(&owner.vm.alias)
                .map(move |name| (name.as_str(), owner))
        };
        let leftovers = |owner: Claimant<'a>| {
            owner
                .vm
                .leftovers
                .iter()
                .map(move |(_, name)| (name.as_str(), owner))
        };
        let about = |event: &'a Event| (event.about.namespace.as_str(), event.about.name.as_str());
        Self {
            owners_by_vm: group(
                all().filter_map(|owner| Some((known_vm_id(facts, owner.meta, owner.vm)?, owner))),
            ),
            owners_by_name: group(all().flat_map(names)),
            owners_by_uid: all()
                .map(|owner| {
                    (
                        owner.vm.maker.as_ref().unwrap_or(&owner.meta.uid).as_str(),
                        owner,
                    )
                })
                .collect(),
            owners_by_leftover: group(all().flat_map(leftovers)),
            machines_by_owner: group(snapshot.machines.iter().zip(0..).filter_map(
                |(machine, index)| {
                    let owner = machine.owner.as_ref().or(machine.machine_set.as_ref())?;
                    Some(((machine.meta.namespace.as_str(), owner.as_str()), index))
                },
            )),
            metal_hosts: snapshot
                .metal_hosts
                .iter()
                .map(|host| {
                    (
                        (host.meta.namespace.as_str(), host.meta.name.as_str()),
                        host,
                    )
                })
                .collect(),
            held_sets: snapshot
                .machine_sets
                .iter()
                .filter(|set| set.hold_annotation.is_some())
                .map(|set| {
                    (
                        (set.api, set.meta.namespace.as_str(), set.meta.name.as_str()),
                        set,
                    )
                })
                .collect(),
            nodes_by_name: snapshot
                .nodes
                .iter()
                .map(|node| (node.meta.name.as_str(), node))
                .collect(),
            nodes_by_vm: group(
                snapshot
                    .nodes
                    .iter()
                    .filter_map(|node| Some((node.vm_id.as_deref()?, node))),
            ),
            pods_by_node: group(snapshot.pods.iter().map(|pod| (pod.node.as_str(), pod))),
            unready_pods: unready_by_budget(&snapshot.pods, &pdbs),
            pdbs,
            attachments_by_node: attachments_by_node(snapshot),
            events: group(snapshot.events.iter().map(|event| (about(event), event))),
            owners,
        }
    }
}

/// A Node that no Machine names could be any host's of that short name, so its attachments are listed under that too.
fn attachments_by_node(snapshot: &crate::model::Snapshot) -> Groups<&str, &VolumeAttachment> {
    let references = snapshot
        .machines
        .iter()
        .flat_map(|machine| &machine.node_ref);
    let linked: std::collections::HashSet<&str> = references
        .map(|reference| reference.name.as_str())
        .collect();
    let mut entries = Vec::new();
    for attachment in &snapshot.attachments {
        let node = attachment.node.as_str();
        entries.push((node, attachment));
        if let Some((short, _)) = node.split_once('.')
            && !linked.contains(node)
        {
            entries.push((short, attachment));
        }
    }
    group(entries.into_iter())
}

fn unready_by_budget<'a>(
    pods: &'a [Pod],
    pdbs: &PdbIndex<'a>,
) -> Groups<(&'a str, &'a str), &'a Pod> {
    let mut groups: Groups<_, _> = HashMap::new();
    for pod in pods.iter().filter(|pod| pod.unready) {
        for pdb in pdbs.covering(pod).take(MOST_PDBS_OF_A_POD) {
            let key = (pdb.meta.namespace.as_str(), pdb.meta.name.as_str());
            groups.entry(key).or_default().push(pod);
        }
    }
    groups
}

/// Recorded on the Machine, or else learned into the ledger.
pub fn known_vm_id<'a>(facts: Facts<'a>, meta: &Meta, vm: &'a VmFacts) -> Option<&'a str> {
    vm.id
        .as_deref()
        .or_else(|| facts.memory.record(&meta.key())?.learned_id.as_deref())
}
