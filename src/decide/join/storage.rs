//! Which PersistentVolumes keep their data on a host.

use crate::model::{LocalVolume, Node, Snapshot};

/// The volumes that are pinned to one of a host's names, or to a label of one of its Nodes.
pub fn local_to<'a>(
    snapshot: &'a Snapshot,
    names: &[&str],
    nodes: &[&Node],
) -> Vec<&'a LocalVolume> {
    let is_local = |volume: &&LocalVolume| {
        let by_name = volume
            .hosts
            .iter()
            .any(|pin| names.iter().any(|name| name.eq_ignore_ascii_case(pin)));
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
    let is_its_alone = |(key, value): (&String, &String)| {
        volume.hosts.contains(value) && others().all(|other| other.labels.get(key) != Some(value))
    };
    volume.on_host_disk
        || node.labels.iter().any(is_its_alone)
        || !others().any(|other| volume.reaches(other))
}

/// The bound volumes that no Node can reach. Any host whose Node is gone may hold them.
pub fn stranded(snapshot: &Snapshot) -> Vec<&LocalVolume> {
    let is_stranded = |volume: &&LocalVolume| {
        volume.bound && !snapshot.nodes.iter().any(|node| volume.reaches(node))
    };
    snapshot.local_volumes.iter().filter(is_stranded).collect()
}
