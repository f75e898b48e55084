//! Cuts a shared account's listing down to one cluster's part of it: hundreds of clusters can list the same account.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::identifiers::{self, Directory, Identifier};
use crate::model::{Inventory, Resource, Snapshot, Survey};

const LONGEST_KEPT_WHOLE: usize = 20;

/// What the loose join would match is kept, and so is whatever carries the cluster's mark.
pub fn keep_relevant(snapshot: &Snapshot, witnesses: &[String], inventory: &mut Inventory) {
    if inventory.instances.len().max(inventory.resources.len()) <= LONGEST_KEPT_WHOLE {
        return;
    }
    let matched = Sieve::of(inventory).matches(snapshot, witnesses);
    let vms = inventory.instances.iter().enumerate();
    let vms = vms.filter(|(index, vm)| vm.owned == Some(true) || matched.contains(index));
    let ports = (inventory.instances.len()..).zip(inventory.resources.iter());
    let ports = ports.filter(|(index, port)| {
        port.owned
            || port.part_of.is_some()
            || port.attached_to.is_none()
            || matched.contains(index)
    });
    inventory.resources = Arc::new(ports.map(|(_, port)| port.clone()).collect());
    inventory.instances = Arc::new(vms.map(|(_, vm)| vm.clone()).collect());
}

/// Hands out a file's VMs. The audited cluster gets all, since any may be its orphan. A workload cluster gets its own.
pub fn share_file(survey: &mut Survey, witnesses: &[String], file: Inventory) {
    if !survey.workloads.is_empty() {
        let sieve = Sieve::of(&file);
        for workload in &mut survey.workloads {
            let matched = sieve.matches(workload, witnesses).into_iter();
            let vms = matched.filter_map(|index| file.instances.get(index));
            workload.inventories = vec![Inventory {
                instances: Arc::new(vms.cloned().collect()),
                ..file.clone()
            }];
        }
    }
    survey.audited.inventories = vec![file];
}

/// A listing's VMs and then its resources, by their places in that order.
struct Sieve {
    identifiers: Vec<Vec<Identifier>>,
    directory: Directory<usize>,
}

impl Sieve {
    fn of(inventory: &Inventory) -> Self {
        let of_vms = inventory.instances.iter().map(identifiers::of_vm);
        let of_resources = inventory.resources.iter().map(of_resource);
        let identifiers: Vec<_> = of_vms.chain(of_resources).collect();
        Self {
            directory: Directory::of(identifiers.iter().cloned().enumerate()),
            identifiers,
        }
    }

    /// A record that shares one identifier with the cluster leads on by its others.
    fn matches(&self, snapshot: &Snapshot, witnesses: &[String]) -> BTreeSet<usize> {
        let known = of_cluster(snapshot, witnesses);
        let find = |identifier| self.directory.find(identifier);
        let direct: BTreeSet<usize> = known.iter().flat_map(find).collect();
        let theirs = direct
            .iter()
            .filter_map(|index| self.identifiers.get(*index));
        theirs.flatten().flat_map(find).collect()
    }
}

fn of_cluster(snapshot: &Snapshot, witnesses: &[String]) -> Vec<Identifier> {
    let machines = &snapshot.machines;
    let leftovers = machines.iter().flat_map(|machine| &machine.vm.leftovers);
    let names = leftovers.map(|(_, name)| name).chain(witnesses);
    machines
        .iter()
        .flat_map(identifiers::of_machine)
        .chain(snapshot.nodes.iter().flat_map(identifiers::of_node))
        .chain(names.flat_map(|name| identifiers::of_id(name)))
        .collect()
}

fn of_resource(resource: &Resource) -> Vec<Identifier> {
    let mut its = identifiers::of_port(resource);
    its.extend(identifiers::of_id(&resource.name));
    its
}
