//! Everything that a record of a host can be known by, in one spelling each.

use std::collections::HashMap;
use std::net::IpAddr;

use uuid::Uuid;

use crate::model::{Instance, MASKED_ID, Machine, MetalHost, Node, Resource};

/// More dots than any host name has.
const MOST_LABELS: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Identifier {
    /// A name or an id, in lower case. On several clouds an id ends in the VM's name, so the two are one kind.
    Word(String),
    Uuid(Uuid),
    Address(IpAddr),
}

impl Identifier {
    /// None for what every host has, such as `localhost`.
    pub fn of(text: &str) -> Option<Self> {
        let text = text.trim().trim_end_matches('.').to_ascii_lowercase();
        if let Ok(address) = text.parse::<IpAddr>() {
            let address = address.to_canonical();
            return is_of_one_host(address).then_some(Self::Address(address));
        }
        if let Ok(uuid) = Uuid::try_parse(&text.replace([' ', '-'], "")) {
            // Firmware and hypervisors disagree on the order of the first eight bytes.
            let swapped = Uuid::from_bytes_le(uuid.into_bytes());
            return (!uuid.is_nil() && !uuid.is_max()).then_some(Self::Uuid(uuid.min(swapped)));
        }
        let is_anybodys =
            text == MASKED_ID || matches!(text.split('.').next(), Some("" | "localhost"));
        (!is_anybodys).then_some(Self::Word(text))
    }

    pub fn is_address(&self) -> bool {
        matches!(self, Self::Address(_))
    }

    /// `a` and `a.b` of `a.b.c`: the name without its domain, wherever that begins.
    fn stems(&self) -> Vec<Self> {
        let Self::Word(word) = self else {
            return Vec::new();
        };
        let dots = word.match_indices('.').take(MOST_LABELS);
        dots.filter_map(|(index, _)| Self::of(word.get(..index)?))
            .collect()
    }
}

fn is_of_one_host(address: IpAddr) -> bool {
    let is_link_local = match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    !is_link_local && !address.is_loopback() && !address.is_unspecified()
}

/// In any letter case, and with or without a domain.
pub fn are_one_name(one: &str, other: &str) -> bool {
    Identifier::of(one)
        .zip(Identifier::of(other))
        .is_some_and(|(one, other)| {
            one == other || one.stems().contains(&other) || other.stems().contains(&one)
        })
}

/// An id that is a path is known by its last part, which outlasts a move to another zone or group.
fn of_texts<'t>(texts: impl IntoIterator<Item = &'t String>) -> Vec<Identifier> {
    texts
        .into_iter()
        .filter_map(|text| Identifier::of(text.rsplit('/').next()?))
        .collect()
}

pub fn of_machine(machine: &Machine) -> Vec<Identifier> {
    let vm = &machine.vm;
    let node_name = machine.node_ref.iter().map(|node| &node.name);
    let metal_host = machine
        .metal
        .iter()
        .flat_map(|claim| claim.uid.iter().chain(&claim.name));
    of_texts(
        [&machine.meta.name, &machine.meta.uid]
            .into_iter()
            .chain([&vm.id, &vm.alias, &vm.maker].into_iter().flatten())
            .chain(node_name)
            .chain(metal_host)
            .chain(&machine.addresses),
    )
}

pub fn of_node(node: &Node) -> Vec<Identifier> {
    let annotated = node.machine.iter().map(|machine| &machine.path.name);
    of_texts(
        [&node.vm_id, &node.hostname, &node.system_uuid]
            .into_iter()
            .flatten()
            .chain([&node.meta.name])
            .chain(annotated)
            .chain(&node.addresses),
    )
}

pub fn of_vm(vm: &Instance) -> Vec<Identifier> {
    let mut identifiers = of_texts([&vm.id, &vm.name].into_iter().chain(&vm.machine_uid));
    // Any other incarnation is unique only within its location.
    identifiers.extend(
        Identifier::of(&vm.incarnation)
            .filter(|identifier| matches!(identifier, Identifier::Uuid(_))),
    );
    // Clusters that share an account commonly share their address ranges too.
    if vm.other_cluster.is_none() && vm.managed_by.is_none() {
        identifiers.extend(of_texts(&vm.addresses));
    }
    identifiers
}

pub fn of_port(port: &Resource) -> Vec<Identifier> {
    let addresses = match port.other_cluster {
        Some(_) => &[],
        None => port.addresses.as_slice(),
    };
    of_texts(
        port.attached_to
            .iter()
            .chain(&port.named_for)
            .chain(addresses),
    )
}

pub fn of_metal_host(host: &MetalHost) -> Vec<Identifier> {
    let consumer = host.consumer.iter().map(|consumer| &consumer.name);
    of_texts(
        [&host.meta.name, &host.meta.uid]
            .into_iter()
            .chain(consumer),
    )
}

pub fn of_id(id: &str) -> Vec<Identifier> {
    of_texts([&id.to_owned()])
}

/// Finds records by any of their identifiers.
pub struct Directory<T> {
    by_identifier: HashMap<Identifier, Vec<T>>,
    by_stem: HashMap<Identifier, Vec<T>>,
}

impl<T: Copy> Directory<T> {
    pub fn of(records: impl Iterator<Item = (T, Vec<Identifier>)>) -> Self {
        let mut directory = Self {
            by_identifier: HashMap::new(),
            by_stem: HashMap::new(),
        };
        for (record, identifiers) in records {
            for identifier in identifiers {
                for stem in identifier.stems() {
                    directory.by_stem.entry(stem).or_default().push(record);
                }
                directory
                    .by_identifier
                    .entry(identifier)
                    .or_default()
                    .push(record);
            }
        }
        directory
    }

    /// A record can come more than once.
    pub fn find(&self, identifier: &Identifier) -> impl Iterator<Item = T> {
        let shorter = identifier
            .stems()
            .into_iter()
            .filter_map(|stem| self.by_identifier.get(&stem));
        let same = self.by_identifier.get(identifier).into_iter();
        let longer = self.by_stem.get(identifier);
        same.chain(longer).chain(shorter).flatten().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_identifier_has_many_spellings_and_a_likeness_is_none() {
        for (one, other, is_same) in [
            ("W-1", "w-1.Corp.Example.", true),
            ("k8s-v1.30-a", "k8s-v1.30-a.corp", true),
            ("k8s-v1.30-a", "k8s-v1.30-b", false),
            ("w-1", "w-10", false),
            ("10.0.0.1", "::ffff:10.0.0.1", true),
            ("fd00:0::7", "FD00::7", true),
            ("10.0.0.1", "10", false),
            (
                "4210A1B2-C3D4-E5F6-0718-293A4B5C6D7E",
                "b2a11042-d4c3-f6e5-0718-293a4b5c6d7e",
                true,
            ),
            (
                "42 10 a1 b2 c3 d4 e5 f6-07 18 29 3a 4b 5c 6d 7e",
                "4210a1b2c3d4e5f60718293a4b5c6d7e",
                true,
            ),
            ("localhost.localdomain", "localhost.localdomain", false),
            ("169.254.169.2", "169.254.169.2", false),
            ("", "", false),
        ] {
            assert_eq!(are_one_name(one, other), is_same, "{one} and {other}");
            let directory = Directory::of([((), of_id(one))].into_iter());
            let is_found = of_id(other)
                .iter()
                .any(|it| directory.find(it).next().is_some());
            assert_eq!(is_found, is_same, "{one} and {other}");
        }
    }
}
