//! How Cluster API's objects name each other.

use crate::kube::meta::Metadata;
use crate::model::{Api, Machine, MachineRef, NamespacedName};

pub const PAUSED_ANNOTATION: &str = "cluster.x-k8s.io/paused";

fn named_by(node: &Metadata, annotation: &str) -> Option<NamespacedName> {
    let namespace = node
        .annotation("cluster.x-k8s.io/cluster-namespace")
        .unwrap_or_default();
    Some(NamespacedName::new(namespace, node.annotation(annotation)?))
}

pub fn machine_of_node(node: &Metadata) -> Option<MachineRef> {
    Some(MachineRef {
        api: Api::ClusterApi,
        path: named_by(node, "cluster.x-k8s.io/machine")?,
    })
}

pub fn cluster_of_node(node: &Metadata) -> Option<NamespacedName> {
    named_by(node, "cluster.x-k8s.io/cluster-name")
}

/// None for a Machine of the other API, and for its twin in this one.
pub fn cluster_of_machine(machine: &Machine) -> Option<NamespacedName> {
    let name = || {
        NamespacedName::new(
            &machine.meta.namespace,
            machine.cluster.as_deref().unwrap_or_default(),
        )
    };
    (machine.api() == Api::ClusterApi && !machine.mirrored).then(name)
}
