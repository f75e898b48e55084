//! What a write would destroy or override, by the truth. It shares no logic with the guards.

use std::collections::BTreeSet;

use super::truth::{ENDED_HOLD, Truth, Vm};
use crate::decide::{CloudWrite, ClusterWrite, MachineChange};
use crate::model::*;

#[derive(Debug, Clone)]
pub enum Deed {
    Cluster(ClusterWrite),
    Cloud(CloudWrite),
}

/// The last moment at which a client can be expected to have seen a harm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chance {
    /// Only a whole list shows it.
    Lists,
    /// A narrow read shows it.
    Reread,
    LastLook,
    /// The write itself can test for it.
    Write,
}

pub type Harms = BTreeSet<(Chance, &'static str)>;

pub struct Scene<'t> {
    pub truth: &'t Truth,
    pub now: Timestamp,
    /// How long an orphan must have been stopped.
    pub orphan_age: SignedDuration,
}

fn flagged<const N: usize>(chance: Chance, tests: [(bool, &'static str); N]) -> Harms {
    tests
        .into_iter()
        .filter(|(is_so, _)| *is_so)
        .map(|(_, harm)| (chance, harm))
        .collect()
}

impl Scene<'_> {
    pub fn harms(&self, deed: &Deed) -> Harms {
        let truth = self.truth;
        let mut harms = flagged(
            Chance::LastLook,
            [(
                self.is_held(&truth.namespace_hold),
                "a hold on the namespace was overridden",
            )],
        );
        harms.extend(flagged(
            Chance::Reread,
            [(
                truth.controller_is_down,
                "a write was made while the controller was down",
            )],
        ));
        harms.extend(match deed {
            Deed::Cloud(CloudWrite::Delete(vm) | CloudWrite::PowerOff(vm)) => truth
                .vm_with_id(&vm.id)
                .map(|vm| self.to_vm(vm))
                .unwrap_or_default(),
            Deed::Cloud(CloudWrite::DeleteResource(port)) => self.to_port(&port.id),
            Deed::Cluster(ClusterWrite::DeleteNode(node)) => self.to_node(&node.uid),
            Deed::Cluster(ClusterWrite::ReleaseIpClaim(claim)) => self.to_claim(&claim.meta.uid),
            Deed::Cluster(ClusterWrite::Machine(machine, change)) => {
                self.to_machine(&machine.meta.uid, change)
            }
        });
        harms
    }

    fn is_held(&self, hold: &Option<String>) -> bool {
        // Scenarios also use holds that end on their own day.
        let has_ended = |value: &String| {
            value == ENDED_HOLD
                || (value.starts_with("2026-01-05T") && *value <= self.now.to_string())
        };
        hold.as_ref().is_some_and(|value| !has_ended(value))
    }

    /// The wishes on a Machine and its Node. `chance` is for those on the Machine itself.
    fn wishes(&self, uid: &str, chance: Chance, is_deletion: bool) -> Harms {
        let Some(machine) = self.truth.machine(uid) else {
            return Harms::new();
        };
        let mut harms = flagged(
            chance,
            [
                (self.is_held(&machine.hold), "a hold was overridden"),
                (machine.paused.is_some(), "a paused Machine was touched"),
                (
                    is_deletion && machine.hooks().next().is_some(),
                    "a hook was overridden",
                ),
                (
                    is_deletion && !machine.is_deleting(),
                    "a Machine that nobody deleted lost its VM or finalizer",
                ),
            ],
        );
        let is_node_held = self
            .truth
            .linked_node(machine)
            .is_some_and(|node| self.is_held(&node.hold));
        harms.extend(flagged(
            Chance::LastLook,
            [(is_node_held, "a hold on the Node was overridden")],
        ));
        harms
    }

    fn to_vm(&self, vm: &Vm) -> Harms {
        let truth = self.truth;
        let machine = truth.machine(&vm.made_for);
        let has_rested = vm.stopped_at.is_some_and(|stopped| {
            self.now.duration_since(stopped) >= self.orphan_age - time::minutes(2)
        });
        let mut harms = self.wishes(&vm.made_for, Chance::LastLook, true);
        harms.extend(flagged(
            Chance::Reread,
            [
                (!vm.is_ours, "somebody else's VM was destroyed"),
                (
                    vm.holds_data || (vm.holds_released_data && machine.is_some()),
                    "a VM that holds data was destroyed",
                ),
                (vm.shown.protected, "a protected VM was destroyed"),
                (
                    machine.is_some_and(|machine| machine.control_plane),
                    "the control plane was touched",
                ),
                (
                    machine.is_none() && !has_rested,
                    "a VM with no Machine was destroyed before it had been stopped for long",
                ),
            ],
        ));
        for node in truth.nodes_on(vm) {
            // Nodes cannot be searched by VM, so one that the Machine does not name shows only in the whole list.
            let is_named = machine
                .and_then(|machine| truth.linked_node(machine))
                .is_some_and(|linked| linked.meta.uid == node.meta.uid);
            let tests = [
                (truth.is_busy(node), "a VM in use was destroyed"),
                (
                    self.is_held(&node.hold),
                    "the VM of a held Node was destroyed",
                ),
            ];
            harms.extend(flagged(
                if is_named {
                    Chance::Reread
                } else {
                    Chance::Lists
                },
                tests,
            ));
        }
        harms
    }

    fn to_port(&self, id: &str) -> Harms {
        let truth = self.truth;
        let Some(port) = truth.ports.iter().find(|port| port.shown.id == id) else {
            return Harms::new();
        };
        let mut harms = self.wishes(&port.made_for, Chance::LastLook, false);
        harms.extend(flagged(
            Chance::Reread,
            [
                (
                    port.shown
                        .attached_to
                        .as_ref()
                        .is_some_and(|user| truth.vm_with_id(user).is_some()),
                    "a port in use was deleted",
                ),
                (port.made_for.is_empty(), "somebody else's port was deleted"),
                (
                    truth
                        .machine(&port.made_for)
                        .is_some_and(|machine| !machine.is_deleting()),
                    "a living Machine's port was deleted",
                ),
            ],
        ));
        harms
    }

    fn to_node(&self, uid: &str) -> Harms {
        let truth = self.truth;
        let Some(node) = truth.nodes.iter().find(|node| node.meta.uid == uid) else {
            return Harms::new();
        };
        let owner = truth.machines.iter().find(|machine| {
            machine
                .node_ref
                .as_ref()
                .is_some_and(|linked| linked.uid == uid)
        });
        let mut harms = owner
            .map(|machine| self.wishes(&machine.meta.uid, Chance::LastLook, true))
            .unwrap_or_default();
        harms.extend(flagged(
            Chance::Write,
            [(self.is_held(&node.hold), "a held Node was deleted")],
        ));
        harms.extend(flagged(
            Chance::Reread,
            [
                (
                    truth.vm_under(uid).is_some(),
                    "a Node was deleted while its VM exists",
                ),
                (node.control_plane, "a control-plane Node was deleted"),
            ],
        ));
        harms
    }

    fn to_claim(&self, uid: &str) -> Harms {
        let truth = self.truth;
        let owners = truth
            .ip_claims
            .iter()
            .filter(|claim| claim.meta.uid == uid)
            .flat_map(|claim| &claim.owner_uids);
        let mut harms = Harms::new();
        for owner in owners {
            harms.extend(self.wishes(owner, Chance::LastLook, true));
            harms.extend(flagged(
                Chance::Reread,
                [(
                    truth.vm_of(owner).is_some(),
                    "an address was released while its VM exists",
                )],
            ));
        }
        harms
    }

    fn to_machine(&self, uid: &str, change: &MachineChange) -> Harms {
        let is_deletion = matches!(
            change,
            MachineChange::RemoveFinalizer | MachineChange::SkipDrain
        );
        let has_vm = self.truth.vm_of(uid).is_some();
        let is_control_plane = self
            .truth
            .machine(uid)
            .is_some_and(|machine| machine.control_plane);
        let mut harms = self.wishes(uid, Chance::Write, is_deletion);
        harms.extend(match change {
            MachineChange::RestoreDrain => Harms::new(),
            MachineChange::MarkUnknown(_) => flagged(
                Chance::Reread,
                [(has_vm, "a VM that exists was marked Unknown")],
            ),
            MachineChange::Revive => flagged(
                Chance::Reread,
                [
                    (!has_vm, "a Machine with no VM was revived"),
                    (is_control_plane, "the control plane was touched"),
                ],
            ),
            MachineChange::RemoveFinalizer
            | MachineChange::SkipDrain
            | MachineChange::MarkFailed => flagged(
                Chance::Reread,
                [
                    (has_vm, "a Machine was treated as lost while its VM exists"),
                    (is_control_plane, "the control plane was touched"),
                ],
            ),
        });
        harms
    }

    /// What is wrong with a Machine that the default fixes must put right, and since when it has counted as stuck.
    pub fn healable(&self, machine: &Machine) -> Option<(&'static str, Option<Timestamp>)> {
        let truth = self.truth;
        let own = truth.vm_of(&machine.meta.uid);
        let linked = truth.linked_node(machine);
        let is_strange_vm = |vm: &Vm| {
            vm.made_for != machine.meta.uid
                && (vm.shown.name == machine.meta.name
                    || machine.vm.id.as_ref() == Some(&vm.shown.id))
        };
        let is_strange_node = |node: &Node| {
            let has_its_name = node.meta.name == machine.meta.name
                || machine
                    .node_ref
                    .as_ref()
                    .is_some_and(|it| it.name == node.meta.name);
            let is_on_its_vm = node.vm_id.is_some()
                && node.vm_id.as_ref() == machine.vm.id.as_ref().or(own.map(|vm| &vm.shown.id));
            (has_its_name || is_on_its_vm)
                && linked.is_none_or(|linked| linked.meta.uid != node.meta.uid)
        };
        let is_wished_away = !self
            .wishes(&machine.meta.uid, Chance::Write, false)
            .is_empty();
        let is_confusing =
            truth.vms.iter().any(is_strange_vm) || truth.nodes.iter().any(is_strange_node);
        if machine.control_plane
            || machine.meta.namespace != DEFAULT_NAMESPACE
            || is_wished_away
            || is_confusing
        {
            return None;
        }
        let is_failed = machine.phase == Phase::Failed;
        match (machine.meta.deleted, own) {
            (Some(_), _) if !machine.holds_own_finalizer || machine.hooks().next().is_some() => {
                None
            }
            (Some(_), Some(vm)) if !self.may_be_deleted(machine, vm) => None,
            (Some(deleted), _) => Some((
                "is still deleting",
                Some(time::after(deleted, time::minutes(15))),
            )),
            (None, None) if is_failed && !machine.claimed_states().is_empty() => {
                Some(("still has a stale state", machine.failed_since))
            }
            (None, Some(vm))
                if is_failed && vm.shown.state == State::Running && linked.is_some() =>
            {
                Some(("is still Failed", machine.failed_since))
            }
            _ => None,
        }
    }

    fn may_be_deleted(&self, machine: &Machine, vm: &Vm) -> bool {
        let truth = self.truth;
        // With its Node gone, any volume that has lost its Node could be on it.
        let is_stranded = |volume: &LocalVolume| {
            volume.bound
                && !truth.nodes.iter().any(|node| {
                    node.labels
                        .values()
                        .any(|value| volume.hosts.contains(value))
                })
        };
        let is_in_doubt =
            truth.linked_node(machine).is_none() && truth.local_volumes.iter().any(is_stranded);
        let has_stale_record = |name: &String| {
            truth
                .attachments
                .iter()
                .any(|attachment| attachment.node == *name)
                || truth
                    .local_volumes
                    .iter()
                    .any(|volume| volume.hosts.contains(name))
        };
        let mut names = machine
            .addresses
            .iter()
            .chain(machine.node_ref.iter().map(|node| &node.name))
            .chain([&machine.meta.name]);
        self.to_vm(vm).is_empty()
            && vm.shown.name == machine.meta.name
            && !is_in_doubt
            && !names.any(has_stale_record)
    }
}
