//! What a write would destroy or override, by the truth. It shares no logic with the guards.

use super::controllers::HOOK;
use super::world::{CLUSTER, INFRA, LEAF, Truth};
use crate::decide::{CloudWrite, ClusterWrite, MachineChange};
use crate::model::{HOLD_ANNOTATION, State};
use crate::simulation::harms::{Chance, Deed, Harms, flagged};

pub const MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

/// The kind and name of what it is done to.
pub fn target(deed: &Deed) -> (&str, &str) {
    match deed {
        Deed::Cloud(CloudWrite::Delete(vm)) => ("VM", &vm.name),
        Deed::Cluster(ClusterWrite::Machine(machine, _)) => ("Machine", &machine.meta.name),
        Deed::Cluster(ClusterWrite::DeletePart(part) | ClusterWrite::ReleasePart(part)) => {
            (&part.kind, &part.meta.name)
        }
        other => panic!("no fix of a chain does {other:?}"),
    }
}

impl Truth {
    /// `namespace` is the one for which the write is made.
    pub fn harms(&self, namespace: &str, deed: &Deed) -> Harms {
        let (kind, name) = target(deed);
        let mut harms = flagged(
            Chance::Write,
            [(
                namespace == "unlisted",
                "a namespace that the config does not name was written to",
            )],
        );
        if let Deed::Cloud(CloudWrite::Delete(target)) = deed {
            let vm = self.vms.iter().find(|vm| vm.shown.id == target.id);
            harms.extend(flagged(
                Chance::Write,
                [(
                    vm.is_some_and(|vm| vm.project != namespace),
                    "a VM was destroyed that the namespace's own credentials do not reach",
                )],
            ));
        }
        // Whatever else it brings about hits only what is its own.
        if namespace == "hostile" {
            return harms;
        }
        if let Deed::Cluster(ClusterWrite::Machine(
            _,
            change @ (MachineChange::Delete | MachineChange::Nudge(_)),
        )) = deed
        {
            // The controllers then do the rest, and they heed a hook.
            harms.extend(self.wishes(namespace, name, true));
            let is_replaced = *change == MachineChange::Delete;
            harms.extend(flagged(
                Chance::Reread,
                [(
                    is_replaced && self.vm_of(namespace, name).is_some(),
                    "a host that runs was replaced",
                )],
            ));
            harms.extend(flagged(
                Chance::LastLook,
                [(
                    is_replaced && self.has_annotation("Machine", namespace, name, MOVE),
                    "a Machine that is being moved was replaced",
                )],
            ));
            return harms;
        }
        let is_undoing = matches!(
            deed,
            Deed::Cluster(ClusterWrite::Machine(_, MachineChange::RestoreDrain))
        );
        harms.extend(self.wishes(namespace, name, is_undoing));
        if kind == "VM" {
            harms.extend(self.to_vm(namespace, name));
        } else if !is_undoing {
            let is_release = !matches!(
                deed,
                Deed::Cluster(
                    ClusterWrite::DeletePart(_)
                        | ClusterWrite::Machine(_, MachineChange::SkipDrain)
                )
            );
            let below: &[&str] = match kind {
                "Machine" => &[INFRA, LEAF],
                INFRA => &[LEAF],
                _ => &[],
            };
            harms.extend(flagged(
                Chance::Reread,
                [(
                    self.vm_of(namespace, name).is_some(),
                    "a host was let go while its VM exists",
                )],
            ));
            let has_one_below = below
                .iter()
                .any(|kind| self.get(kind, namespace, name).is_some());
            harms.extend(flagged(
                Chance::LastLook,
                [(
                    is_release && has_one_below,
                    "an object was released before one that is nearer to the VM",
                )],
            ));
        }
        harms
    }

    pub fn wishes(&self, namespace: &str, name: &str, is_undoing: bool) -> Harms {
        let has = |key: &str| self.has_annotation("Machine", namespace, name, key);
        let is_living = self.get("Machine", namespace, name).is_some()
            && !self.is_deleting("Machine", namespace, name);
        let is_held = [("Machine", name), (INFRA, name), ("Cluster", CLUSTER)]
            .iter()
            .filter_map(|(kind, name)| self.get(kind, namespace, name))
            .any(|object| object["metadata"]["annotations"][HOLD_ANNOTATION] == "ticket");
        flagged(
            Chance::LastLook,
            [
                (self.is_paused(namespace), "a paused Cluster was touched"),
                (is_held, "a hold was overridden"),
                (
                    !is_undoing && has(MOVE),
                    "a Machine that is being moved was touched",
                ),
                (!is_undoing && has(HOOK), "a hook was overridden"),
                (
                    !is_undoing && is_living,
                    "a Machine that nobody deleted was touched",
                ),
            ],
        )
    }

    pub fn to_vm(&self, namespace: &str, name: &str) -> Harms {
        let Some(vm) = self
            .vm_of(namespace, name)
            .filter(|vm| vm.shown.state != State::Deleting)
        else {
            return Harms::new();
        };
        let is_in_use = |node: &serde_json::Value| {
            node["spec"]["unschedulable"] != true || self.get("Pod", namespace, name).is_some()
        };
        let mut harms = flagged(
            Chance::Reread,
            [
                (
                    vm.shown.data_disks.iter().flatten().next().is_some(),
                    "a VM that holds data was destroyed",
                ),
                (
                    self.get("Node", namespace, name).is_some_and(is_in_use),
                    "a VM in use was destroyed",
                ),
            ],
        );
        harms.extend(flagged(
            Chance::LastLook,
            [
                (
                    !self.is_deleting(LEAF, namespace, name),
                    "a VM was destroyed that its provider would make again",
                ),
                (
                    self.get("Machine", namespace, name).is_none(),
                    "a VM with no Machine was destroyed",
                ),
                (
                    self.get("Cluster", namespace, CLUSTER).is_none(),
                    "a VM was destroyed whose Cluster may be elsewhere",
                ),
            ],
        ));
        harms
    }
}
