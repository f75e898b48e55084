//! The Nodes that no Machine has, by the names and addresses that make them look like a Machine's own.

use std::collections::{HashMap, HashSet};

use super::cluster::Cluster;
use crate::model::{Machine, Node};

/// A kubelet may use its Machine's name or one of its addresses, with or without a domain.
fn names_of(node: &Node) -> impl Iterator<Item = &str> {
    let name = node.meta.name.as_str();
    let short = name.split('.').next().unwrap_or(name);
    let addresses = node.addresses.iter().map(String::as_str);
    [name, short].into_iter().chain(addresses)
}

fn names_of_machine(machine: &Machine) -> impl Iterator<Item = &String> {
    std::iter::once(&machine.meta.name).chain(&machine.addresses)
}

impl<'a> Cluster<'a> {
    pub fn stray_like(&self, machine: &Machine) -> Option<&'a Node> {
        let by_name = self.strays_by_name.get_or_init(|| {
            let mut by_name = HashMap::new();
            for (index, node) in self.strays.iter().enumerate().rev() {
                by_name.extend(names_of(node).map(|name| (name.to_owned(), index)));
            }
            by_name
        });
        let first = names_of_machine(machine)
            .filter_map(|name| by_name.get(name))
            .min()?;
        self.strays.get(*first).copied()
    }

    pub fn resembles_unlinked_machine(&self, node: &Node) -> bool {
        let names = self.names_of_unlinked.get_or_init(|| {
            let machines = self.living().map(|host| host.machine);
            let unlinked = machines.filter(|machine| machine.node_ref.is_none());
            unlinked
                .flat_map(names_of_machine)
                .cloned()
                .collect::<HashSet<_>>()
        });
        names_of(node).any(|name| names.contains(name))
    }
}
