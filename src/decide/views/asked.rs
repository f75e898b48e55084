//! What lies around the object that `explain` was asked about.

use crate::decide::facts::Facts;
use crate::decide::join::join;
use crate::model::{NamespacedName, Snapshot, is_meant};

/// Where to look for what a Machine's controllers have said of it.
pub struct LogQuery {
    pub names: Vec<String>,
    pub deployments: Vec<NamespacedName>,
}

/// For the Machine with this id.
pub fn log_query(facts: Facts<'_>, machine_id: &str) -> Option<LogQuery> {
    let cluster = join(facts);
    let machine = cluster.host(machine_id)?.machine;
    let own = machine
        .controller_names()
        .iter()
        .map(|name| NamespacedName::new(&machine.meta.namespace, *name));
    let shared = cluster
        .providers_of(machine)
        .map(|provider| NamespacedName::new(&provider.meta.namespace, &provider.meta.name));
    let links = machine.links().into_iter().map(|link| link.name);
    Some(LogQuery {
        names: links.chain([machine.meta.name.clone()]).collect(),
        deployments: own.chain(shared).collect(),
    })
}

/// For the name of a pod or a PersistentVolume: what it is, in words, and the name of its Node.
pub fn node_under(snapshot: &Snapshot, wanted: &str) -> Option<(String, String)> {
    let (kind, name) = wanted.split_once('/').unwrap_or_default();
    let without = |kinds: &[&str]| if kinds.contains(&kind) { name } else { wanted };
    let (pod_name, volume) = (
        without(&["pod", "pods", "po"]),
        without(&["pv", "persistentvolume", "volume"]),
    );
    let mut pods = snapshot.pods.iter().filter(|pod| !pod.node.is_empty());
    if let Some(pod) = pods.find(|pod| is_meant(pod_name, &pod.meta.namespace, &pod.meta.name)) {
        return Some((format!("Pod {}", pod.meta.path()), pod.node.clone()));
    }
    let attached = snapshot
        .attachments
        .iter()
        .find(|attachment| attachment.volume == volume || attachment.name == volume);
    let local = || {
        let volume = snapshot
            .local_volumes
            .iter()
            .find(|local| local.name == volume)?;
        Some(
            &snapshot
                .nodes
                .iter()
                .find(|node| volume.reaches(node))?
                .meta
                .name,
        )
    };
    let node = attached.map(|attachment| &attachment.node).or_else(local)?;
    Some((format!("Volume {volume}"), node.clone()))
}
