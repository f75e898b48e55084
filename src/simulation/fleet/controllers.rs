//! Models of Cluster API's Machine controller, of a provider with a leaf, and of the kubelets.

use serde_json::json;

use super::world::{CLUSTER, INFRA, LEAF, World};
use crate::model::State;

pub const HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup";
pub const SKIP_DRAIN: &str = "machine.cluster.x-k8s.io/exclude-node-draining";
pub const SKIP_VOLUMES: &str = "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach";

impl World {
    pub fn reconcile(&mut self) {
        self.truth
            .vms
            .retain(|vm| vm.shown.state != State::Deleting);
        // A hostile tenant's Nodes say whatever it likes.
        for (namespace, name) in self
            .truth
            .all("Node")
            .into_iter()
            .filter(|(namespace, _)| namespace != "hostile")
        {
            let status = if self.truth.vm_of(&namespace, &name).is_some() {
                "True"
            } else {
                "Unknown"
            };
            self.patch(
                "Node",
                &namespace,
                &name,
                json!({"status": {"conditions": [{"type": "Ready", "status": status}]}}),
            );
        }
        for (namespace, name) in self.truth.all("Machine") {
            let is_idle = self.truth.get("Cluster", &namespace, CLUSTER).is_none()
                || self.truth.is_paused(&namespace);
            if !is_idle && self.truth.is_deleting("Machine", &namespace, &name) {
                let step = self.run_core(&namespace, &name);
                let deleting = json!({"type": "Deleting", "status": "True", "reason": step});
                self.patch(
                    "Machine",
                    &namespace,
                    &name,
                    json!({"status": {"phase": "Deleting", "conditions": [deleting]}}),
                );
                self.run_provider(&namespace, &name);
            }
        }
        self.note("the controllers run");
    }

    /// Gives the step at which it waits.
    fn run_core(&mut self, namespace: &str, name: &str) -> &'static str {
        let has = |key: &str| self.truth.has_annotation("Machine", namespace, name, key);
        let (skips_drain, skips_volumes, is_hooked) =
            (has(SKIP_DRAIN), has(SKIP_VOLUMES), has(HOOK));
        let is_past_drain = self.truth.get(INFRA, namespace, name).is_none()
            || self.truth.is_deleting(INFRA, namespace, name);
        if !skips_drain && !is_past_drain {
            if self.cut_off.contains(namespace) {
                return "DrainingNode";
            }
            self.patch(
                "Node",
                namespace,
                name,
                json!({"spec": {"unschedulable": true}}),
            );
            if self.truth.get("Pod", namespace, name).is_some() {
                return "DrainingNode";
            }
        }
        let has_volume = self
            .truth
            .get("Node", namespace, name)
            .is_some_and(|node| node["status"]["volumesAttached"].is_array());
        if has_volume && !skips_volumes && !is_past_drain && !self.cut_off.contains(namespace) {
            return "WaitingForVolumeDetach";
        }
        if is_hooked {
            return "WaitingForPreTerminateHook";
        }
        if self.truth.get(INFRA, namespace, name).is_some() {
            self.delete(INFRA, namespace, name);
            return "WaitingForInfrastructureDeletion";
        }
        self.delete("Node", namespace, name);
        self.release("Machine", namespace, name);
        "DeletionCompleted"
    }

    /// It runs only while the Machine exists, which is why that must go last.
    fn run_provider(&mut self, namespace: &str, name: &str) {
        if self.provider_is_down || !self.truth.is_deleting(INFRA, namespace, name) {
            return;
        }
        self.delete(LEAF, namespace, name);
        if self
            .broken
            .contains(&(namespace.to_owned(), name.to_owned()))
        {
            return;
        }
        self.lose_vm(namespace, name);
        self.release(LEAF, namespace, name);
        self.release(INFRA, namespace, name);
    }
}
