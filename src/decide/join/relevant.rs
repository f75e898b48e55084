//! Cuts a shared account's listing down to one cluster's part of it: hundreds of clusters can list the same account.

use std::sync::Arc;

use super::identifiers::{self, Directory, Identifier};
use crate::model::{Instance, Inventory, Resource, Snapshot};

const LONGEST_KEPT_WHOLE: usize = 20;

/// What the loose join would match is kept, and so is whatever carries the cluster's mark.
pub fn keep_relevant(snapshot: &Snapshot, witnesses: &[String], inventory: &mut Inventory) {
    if inventory.instances.len().max(inventory.resources.len()) <= LONGEST_KEPT_WHOLE {
        return;
    }
    let of_vms: Vec<_> = inventory.instances.iter().map(identifiers::of_vm).collect();
    let of_ports: Vec<_> = inventory.resources.iter().map(of_resource).collect();

    let mut known = of_cluster(snapshot, witnesses);
    // A record that shares one identifier with the cluster leads on by its others.
    let direct = directory_of(known.clone());
    let matched = of_vms
        .iter()
        .chain(&of_ports)
        .filter(|its| has_any(&direct, its));
    known.extend(matched.flatten().cloned());
    let known = directory_of(known);

    let is_relevant_vm =
        |(vm, its): &(&Instance, &Vec<Identifier>)| vm.owned == Some(true) || has_any(&known, its);
    let vms = inventory
        .instances
        .iter()
        .zip(&of_vms)
        .filter(is_relevant_vm);
    inventory.instances = Arc::new(vms.map(|(vm, _)| vm.clone()).collect());

    let is_relevant_port = |(port, its): &(&Resource, &Vec<Identifier>)| {
        port.owned || port.part_of.is_some() || port.attached_to.is_none() || has_any(&known, its)
    };
    let ports = inventory
        .resources
        .iter()
        .zip(&of_ports)
        .filter(is_relevant_port);
    inventory.resources = Arc::new(ports.map(|(port, _)| port.clone()).collect());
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

fn directory_of(known: Vec<Identifier>) -> Directory<()> {
    Directory::of([((), known)].into_iter())
}

fn has_any(known: &Directory<()>, identifiers: &[Identifier]) -> bool {
    identifiers.iter().any(|it| known.find(it).next().is_some())
}
