//! Which volumes are attached to a host, and which PersistentVolumes keep their data on it.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::cluster::Cluster;
use super::host::Host;
use super::identifiers::are_one_name;
use crate::model::{Labelled, LocalVolume, Node, Snapshot, VolumeAttachment};

impl<'a> Cluster<'a> {
    /// The Nodes whose storage may be the host's.
    fn storage_nodes(&self, host: &Host<'a>) -> Vec<&'a Node> {
        self.matches_of_host(host).firm().into_nodes()
    }

    fn attachments_to(&self, host: &Host<'a>) -> Vec<&'a VolumeAttachment> {
        let names = storage_names(host, &self.storage_nodes(host));
        let attached = names
            .iter()
            .filter_map(|name| self.index.attachments_by_node.get(name.as_str()));
        let mut attached: Vec<&VolumeAttachment> = attached.flatten().copied().collect();
        // One can be found under two names.
        attached.sort_by_key(|attachment| (&attachment.volume, &attachment.node, &attachment.name));
        attached.dedup_by(|one, other| std::ptr::eq(*one, *other));
        attached
    }

    /// The volumes that a Machine's Node, or a VolumeAttachment, still lists.
    pub fn volumes_of(&self, host: &Host<'a>) -> Vec<&'a str> {
        let attached = self
            .attachments_to(host)
            .into_iter()
            .map(|attachment| &attachment.volume);
        let on_nodes = self
            .storage_nodes(host)
            .into_iter()
            .flat_map(|node| &node.volumes);
        attached.chain(on_nodes).map(String::as_str).collect()
    }

    /// The name of the VolumeAttachment by which a volume is on this host.
    pub fn attachment_of(&self, host: &Host<'a>, volume: &str) -> Option<&'a str> {
        let mut attached = self.attachments_to(host).into_iter();
        let found = attached
            .find(|attachment| attachment.volume == volume && !attachment.name.is_empty())?;
        Some(&found.name)
    }

    pub fn local_volumes_of(&self, host: &Host<'a>) -> Vec<&'a LocalVolume> {
        let nodes = self.storage_nodes(host);
        let names = storage_names(host, &nodes);
        local_to(
            self.snapshot,
            &Vec::from_iter(names.iter().map(String::as_str)),
            &nodes,
        )
    }
}

/// Every name under which storage may know a host, in lower case, each with its domain and without.
fn storage_names(host: &Host<'_>, nodes: &[&Node]) -> BTreeSet<String> {
    let of_nodes = nodes
        .iter()
        .flat_map(|node| node.hostname.iter().chain([&node.meta.name]));
    let of_vm = host
        .seen()
        .into_iter()
        .flat_map(|seen| seen.instance.addresses.iter().chain([&seen.instance.name]));
    let others = of_nodes
        .chain(of_vm)
        .chain(&host.machine.addresses)
        .map(String::as_str);
    let mut names = BTreeSet::new();
    for name in others.chain(host.node_names()) {
        let short = if name.parse::<IpAddr>().is_err() {
            name.split_once('.')
        } else {
            None
        };
        names.extend(short.map(|(short, _)| short.to_ascii_lowercase()));
        names.insert(name.to_ascii_lowercase());
    }
    names
}

/// The volumes that are pinned to one of a host's names, or to a label of one of its Nodes.
pub fn local_to<'a>(
    snapshot: &'a Snapshot,
    names: &[&str],
    nodes: &[&Node],
) -> Vec<&'a LocalVolume> {
    let is_local = |volume: &&LocalVolume| {
        let by_name = volume.hosts.iter().any(|pin| {
            names.iter().any(|name| {
                name.eq_ignore_ascii_case(pin) || (pin.contains('.') && are_one_name(name, pin))
            })
        });
        by_name
            || nodes
                .iter()
                .any(|node| is_pinned_to(snapshot, volume, node))
    };
    snapshot.local_volumes.iter().filter(is_local).collect()
}

/// A label that other Nodes share, such as a datacenter's, only says where a network disk can be attached.
fn is_pinned_to(snapshot: &Snapshot, volume: &LocalVolume, node: &Node) -> bool {
    if !volume.reaches(node) {
        return false;
    }
    let others = || {
        snapshot
            .nodes
            .iter()
            .filter(|other| other.meta.name != node.meta.name)
    };
    let is_its_alone = |(key, value): (&str, &str)| {
        volume.hosts.iter().any(|host| host == value)
            && others().all(|other| other.labels.label(key) != Some(value))
    };
    volume.on_host_disk
        || node.labels.iter().any(is_its_alone)
        || !others().any(|other| volume.reaches(other))
}

/// The bound volumes that no Node can have. Any host whose Node is gone may hold them.
pub fn stranded<'a>(cluster: &Cluster<'a>) -> Vec<&'a LocalVolume> {
    let snapshot = cluster.snapshot;
    let is_stranded = |volume: &&LocalVolume| {
        let may_have_it =
            |node: &Node| volume.reaches(node) && !is_newer_than(cluster, node, volume);
        volume.bound && !snapshot.nodes.iter().any(may_have_it)
    };
    snapshot.local_volumes.iter().filter(is_stranded).collect()
}

/// A new host can take an old one's name and labels, but not its data.
fn is_newer_than(cluster: &Cluster<'_>, node: &Node, volume: &LocalVolume) -> bool {
    let vm = node
        .vm_id
        .iter()
        .flat_map(|id| cluster.scopes.iter().flat_map(|view| view.with_id(id)))
        .next();
    let born = vm
        .and_then(|seen| seen.instance.created)
        .or(node.meta.created);
    born.zip(volume.created)
        .is_some_and(|(host, volume)| host >= volume)
}
