//! The finalizers and annotations of OpenShift's Machine API.

use crate::kube::meta::Metadata;
use crate::model::{Api, MachineRef, NamespacedName, text};

pub const FINALIZER: &str = "machine.machine.openshift.io";
pub const STATE_ANNOTATION: &str = "machine.openshift.io/instance-state";
pub const SKIP_DRAIN_ANNOTATION: &str = "machine.openshift.io/exclude-node-draining";
/// Where OpenShift keeps the Cluster API twins of its own Machines.
pub const MIRROR_NAMESPACE: &str = "openshift-cluster-api";

pub fn machine_of_node(node: &Metadata) -> Option<MachineRef> {
    let path = text::non_empty(node.annotation("machine.openshift.io/machine"))?;
    Some(MachineRef {
        api: Api::MachineApi,
        path: NamespacedName::from_path(&path),
    })
}
