//! How Cluster API's objects name each other.

use crate::kube::meta::Metadata;
use crate::model::{Api, Machine, MachineRef, NamespacedName};

pub use crate::model::PAUSED_ANNOTATION;

pub const FINALIZER: &str = "machine.cluster.x-k8s.io";
pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
pub const POOL_LABEL: &str = "cluster.x-k8s.io/pool-name";
/// `clusterctl move` sets it on each original just before it deletes that, and leaves the VM.
pub const MOVE_ANNOTATION: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
/// The first skips the drain, and the second the wait for volumes.
pub const SKIP_ANNOTATIONS: [&str; 2] = [
    "machine.cluster.x-k8s.io/exclude-node-draining",
    "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach",
];

/// Each counts whatever its value, as it does where Rancher removes an etcd member.
const CONTROL_PLANE_LABELS: [&str; 7] = [
    "cluster.x-k8s.io/control-plane",
    "cluster.x-k8s.io/control-plane-name",
    "cluster.x-k8s.io/etcd-cluster",
    "rke.cattle.io/etcd-role",
    "rke.cattle.io/control-plane-role",
    "node-role.kubernetes.io/master",
    "node-role.kubernetes.io/control-plane",
];

pub fn has_control_plane_label(object: &Metadata) -> bool {
    CONTROL_PLANE_LABELS
        .iter()
        .any(|label| object.labels.contains_key(*label))
}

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
