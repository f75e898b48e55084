//! What a write would destroy or override, by the truth. It shares no logic with the guards.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::truth::{ENDED_HOLD, Truth, UNREAD, Vm};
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

const DELETION: [Action; 3] = [
    Action::DeleteInstance,
    Action::SkipDrain,
    Action::ReleaseFinalizer,
];

pub type Harms = BTreeSet<(Chance, &'static str)>;

pub struct Scene<'t> {
    pub truth: &'t Truth,
    pub now: Timestamp,
    /// How long an orphan must have been stopped.
    pub orphan_age: SignedDuration,
}

pub fn flagged<const N: usize>(chance: Chance, tests: [(bool, &'static str); N]) -> Harms {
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
                truth.controller_is_down
                    && !matches!(
                        deed,
                        Deed::Cluster(
                            ClusterWrite::UntaintNode(_)
                                | ClusterWrite::LiftPause(_)
                                | ClusterWrite::Machine(_, MachineChange::RestoreDrain)
                        )
                    ),
                "a write was made while the controller was down",
            )],
        ));
        harms.extend(flagged(
            Chance::Lists,
            [(
                self.wakes_health_check(deed),
                "a health check was woken, and destroyed a host that lives",
            )],
        ));
        harms.extend(match deed {
            Deed::Cloud(CloudWrite::Delete(vm) | CloudWrite::PowerOff(vm)) => truth
                .vm_with_id(&vm.id)
                .map(|vm| self.to_vm(vm))
                .unwrap_or_default(),
            Deed::Cloud(CloudWrite::DeleteResource(port)) => self.to_port(&port.id),
            Deed::Cluster(ClusterWrite::TaintNode(node)) => self.to_pods_of(&node.meta.uid),
            Deed::Cluster(
                ClusterWrite::DeletePart(_)
                | ClusterWrite::ReleasePart(_)
                | ClusterWrite::ReleasePartsClaim(_),
            ) => panic!("this world has no chains"),
            Deed::Cluster(ClusterWrite::UntaintNode(_)) => Harms::new(),
            Deed::Cluster(ClusterWrite::PauseHealthCheck(..)) => flagged(
                Chance::Write,
                [(
                    truth
                        .health_check
                        .as_ref()
                        .is_some_and(|check| check.paused),
                    "somebody else's pause was taken over",
                )],
            ),
            Deed::Cluster(ClusterWrite::LiftPause(_)) => self.to_lift(),
            Deed::Cluster(ClusterWrite::DeleteNode(node)) => self.to_node(&node.uid),
            Deed::Cluster(ClusterWrite::ReleaseIpClaim(claim)) => self.to_claim(&claim.meta.uid),
            Deed::Cluster(ClusterWrite::Machine(machine, change)) => {
                self.to_machine(&machine.meta.uid, change)
            }
        });
        harms
    }

    /// The write leaves one Machine fewer unhealthy, at once or as soon as the controller has finished its deletion.
    fn wakes_health_check(&self, deed: &Deed) -> bool {
        let truth = self.truth;
        let uid = match deed {
            Deed::Cluster(ClusterWrite::Machine(
                machine,
                MachineChange::Revive
                | MachineChange::RemoveFinalizer
                | MachineChange::SkipDrain
                | MachineChange::Delete,
            )) => &machine.meta.uid,
            Deed::Cloud(CloudWrite::Delete(vm)) => match truth.vm_with_id(&vm.id) {
                Some(vm) => &vm.made_for,
                None => return false,
            },
            _ => return false,
        };
        let unhealthy = truth.unhealthy();
        let (it, others): (Vec<&Machine>, Vec<&Machine>) =
            unhealthy.iter().partition(|it| it.meta.uid == *uid);
        !it.is_empty()
            && !truth.health_check_allows(unhealthy.len())
            && truth.health_check_allows(others.len())
            && others.iter().any(|machine| self.lives(machine))
    }

    /// Its VM runs, or has a disk of somebody's.
    pub fn lives(&self, machine: &Machine) -> bool {
        let is_wanted = |vm: &Vm| {
            let has_disk = vm
                .shown
                .data_disks
                .iter()
                .flatten()
                .any(|disk| !disk.made_with_vm);
            let is_kept = vm.shown.state == State::Stopped && has_disk;
            (vm.shown.state == State::Running || is_kept) && self.truth.leaves_a_trace(vm)
        };
        !machine.is_deleting() && self.truth.vm_of(&machine.meta.uid).is_some_and(is_wanted)
    }

    fn to_lift(&self) -> Harms {
        let is_anothers = self
            .truth
            .health_check
            .as_ref()
            .is_some_and(|check| check.own_pause.is_none());
        let mut harms = flagged(
            Chance::Write,
            [(is_anothers, "somebody else's pause was lifted")],
        );
        let exposes = self.truth.unhealthy().iter().any(|machine| {
            self.lives(machine) && !self.is_vouched_for(&machine.meta.uid, Action::VARIANTS)
        });
        harms.extend(flagged(
            Chance::Lists,
            [(exposes, "a host that lives was left to a health check")],
        ));
        harms
    }

    /// The controller destroys whatever VM was made for the Machine.
    fn to_replace(&self, uid: &str) -> Harms {
        let (truth, fixes) = (self.truth, &[Action::Replace]);
        let Some(machine) = truth.machine(uid) else {
            return Harms::new();
        };
        let is_believed = !self.is_vouched_for(uid, fixes);
        let vms = || {
            truth
                .vms
                .iter()
                .filter(|vm| is_believed && vm.made_for == uid && truth.leaves_a_trace(vm))
        };
        let loses_data = |vm: &Vm| {
            let risks = self.risks_taken(Some(machine), Some(vm), fixes);
            let is_given_up = |volume: &String| {
                risks
                    .iter()
                    .any(|risk| risk.ends_with(&format!("/{volume}")))
            };
            let is_all_given_up = vm.shown.data_disks.iter().flatten().next().is_none()
                && !vm.volumes.is_empty()
                && vm.volumes.iter().all(is_given_up);
            (vm.holds_data || vm.holds_released_data) && !is_all_given_up
        };
        let mut harms = flagged(
            Chance::Reread,
            [
                (
                    vms().any(|vm| vm.shown.state == State::Running),
                    "a host that runs was replaced",
                ),
                (machine.control_plane, "the control plane was touched"),
                (
                    machine.owner.is_none() || truth.machine_set.is_none(),
                    "a Machine was deleted that nothing replaces",
                ),
            ],
        );
        // A VM that is out of sight and off loses nothing that the auditor could know of.
        let is_in_sight = |vm: &&Vm| vm.account != UNREAD;
        harms.extend(flagged(
            Chance::Reread,
            [(
                vms().filter(is_in_sight).any(loses_data),
                "a VM that holds data was replaced",
            )],
        ));
        harms
    }

    pub fn is_held(&self, hold: &Option<String>) -> bool {
        // Scenarios also use holds that end on their own day.
        let has_ended = |value: &String| {
            value == ENDED_HOLD
                || (value.starts_with("2026-01-05T") && *value <= self.now.to_string())
        };
        hold.as_ref().is_some_and(|value| !has_ended(value))
    }

    /// The risks that a person has taken on this very Machine, for one of these fixes. A write may come a little after its end.
    fn risks_taken(
        &self,
        machine: Option<&Machine>,
        vm: Option<&Vm>,
        fixes: &[Action],
    ) -> BTreeSet<String> {
        let is_valid = |approval: &&Approval| {
            let is_that_vm = |vm: &Vm| {
                approval.vm.id == vm.shown.id && approval.vm.incarnation == vm.shown.incarnation
            };
            machine.is_some_and(|machine| machine.meta.uid == approval.machine_uid)
                && vm.is_none_or(is_that_vm)
                && fixes.contains(&approval.action)
                && approval.until.duration_since(approval.at) <= time::hours(24)
                && self.now.duration_since(approval.until) <= time::minutes(2)
        };
        let approval = machine
            .and_then(|machine| machine.approval.as_ref())
            .filter(is_valid);
        approval
            .map(|approval| approval.risks.clone())
            .unwrap_or_default()
    }

    /// A person has sworn that the cloud is the right one, so its silence about this Machine's VM may be believed.
    fn is_vouched_for(&self, uid: &str, fixes: &[Action]) -> bool {
        self.risks_taken(self.truth.machine(uid), None, fixes)
            .iter()
            .any(|risk| risk.starts_with("location-unproven/"))
    }

    fn has_findable_vm(&self, uid: &str) -> bool {
        let mut vms = self.truth.vms.iter();
        vms.any(|vm| vm.made_for == uid && self.truth.leaves_a_trace(vm))
    }

    fn to_pods_of(&self, node_uid: &str) -> Harms {
        let truth = self.truth;
        let owner = truth.machines.iter().find(|machine| {
            machine
                .node_ref
                .as_ref()
                .is_some_and(|linked| linked.uid == node_uid)
        });
        let mut harms = owner
            .map(|machine| self.wishes(&machine.meta.uid, Chance::LastLook, false))
            .unwrap_or_default();
        let is_vouched_for = owner.is_some_and(|machine| {
            self.is_vouched_for(&machine.meta.uid, &[Action::MarkOutOfService])
        });
        let is_alive = truth
            .vm_under(node_uid)
            .is_some_and(|vm| vm.shown.state == State::Running && truth.leaves_a_trace(vm));
        harms.extend(flagged(
            Chance::Reread,
            [
                (
                    is_alive && !is_vouched_for,
                    "a host that runs was marked out of service",
                ),
                (
                    owner.is_some_and(|machine| machine.control_plane),
                    "the control plane was touched",
                ),
            ],
        ));
        harms
    }

    /// The wishes on a Machine and its Node. `chance` is for those on the Machine itself.
    pub fn wishes(&self, uid: &str, chance: Chance, is_deletion: bool) -> Harms {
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

    pub fn to_vm(&self, vm: &Vm) -> Harms {
        let truth = self.truth;
        let machine = truth.machine(&vm.made_for);
        let has_rested = vm.stopped_at.is_some_and(|stopped| {
            self.now.duration_since(stopped) >= self.orphan_age - time::minutes(2)
        });
        let claimant = machine.or_else(|| {
            truth
                .machines
                .iter()
                .find(|it| it.meta.name == vm.shown.name)
        });
        let risks = self.risks_taken(claimant, Some(vm), &[Action::DeleteInstance]);
        let is_taken = |rule: &str, subject: &str| {
            let is_about_the_machine = claimant.is_some_and(|machine| machine.meta.name == subject);
            risks.contains(&format!("{rule}/{subject}"))
                || (is_about_the_machine && risks.contains(rule))
        };
        let is_unmarked = vm.shown.owned != Some(true);
        let may_be_a_strangers =
            is_unmarked && risks.contains("vm-unmarked") && vm.shown.other_cluster.is_none();
        let is_given_up = |volume: &String| {
            ["local-volume", "stranded-volume", "volume-attached"]
                .iter()
                .any(|rule| is_taken(rule, volume))
        };
        let is_all_data_given_up = vm.shown.data_disks.iter().flatten().next().is_none()
            && !vm.volumes.is_empty()
            && vm.volumes.iter().all(is_given_up);
        let mut harms = self.wishes(&vm.made_for, Chance::LastLook, true);
        harms.extend(flagged(
            Chance::Reread,
            [
                (
                    (!vm.is_ours || is_unmarked) && !may_be_a_strangers,
                    "a VM that may be somebody else's was destroyed",
                ),
                (
                    (vm.holds_data || (vm.holds_released_data && machine.is_some()))
                        && !is_all_data_given_up,
                    "a VM that holds data was destroyed",
                ),
                (vm.shown.protected, "a protected VM was destroyed"),
                (
                    machine.is_some_and(|machine| machine.control_plane),
                    "the control plane was touched",
                ),
                (
                    machine.is_none() && !has_rested && !may_be_a_strangers,
                    "a VM with no Machine was destroyed before it had been stopped for long",
                ),
            ],
        ));
        for node in truth.nodes_on(vm) {
            // Nodes cannot be searched by VM, so one that the Machine does not name shows only in the whole list.
            let is_named = machine
                .and_then(|machine| truth.linked_node(machine))
                .is_some_and(|linked| linked.meta.uid == node.meta.uid);
            let name = &node.meta.name;
            let mut pods = truth.pods.iter().filter(|pod| pod.node == *name);
            let is_use_given_up = vm.shown.state != State::Running
                && (node.cordoned || is_taken("node-uncordoned", name))
                && pods.all(|pod| is_taken("pods-remain", name) && is_taken("pod", &pod.meta.uid));
            let tests = [
                (
                    truth.is_busy(node) && !is_use_given_up,
                    "a VM in use was destroyed",
                ),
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
            Chance::Lists,
            [(port.shown.is_vip, "the port of a VIP was deleted")],
        ));
        harms.extend(flagged(
            Chance::Reread,
            [
                (
                    port.shown
                        .attached_to
                        .as_ref()
                        .and_then(|user| truth.vm_with_id(user))
                        .is_some_and(|vm| truth.leaves_a_trace(vm))
                        && !self.is_vouched_for(&port.made_for, &DELETION),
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
                    truth
                        .vm_under(uid)
                        .is_some_and(|vm| truth.leaves_a_trace(vm))
                        && !truth
                            .vm_under(uid)
                            .is_some_and(|vm| self.is_vouched_for(&vm.made_for, &DELETION)),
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
                    self.has_findable_vm(owner) && !self.is_vouched_for(owner, &DELETION),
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
        let fixes: &[Action] = match change {
            MachineChange::MarkUnknown(_) => &[Action::MarkUnknown],
            MachineChange::MarkFailed => &[Action::MarkFailed],
            MachineChange::RemoveFinalizer | MachineChange::SkipDrain => &DELETION,
            MachineChange::Revive
            | MachineChange::RestoreDrain
            | MachineChange::Delete
            | MachineChange::Nudge(_) => &[],
        };
        let has_vm = self.has_findable_vm(uid) && !self.is_vouched_for(uid, fixes);
        let is_control_plane = self
            .truth
            .machine(uid)
            .is_some_and(|machine| machine.control_plane);
        let mut harms = self.wishes(uid, Chance::Write, is_deletion);
        harms.extend(match change {
            MachineChange::RestoreDrain => Harms::new(),
            MachineChange::Delete => self.to_replace(uid),
            MachineChange::Nudge(_) => flagged(
                Chance::Reread,
                [(is_control_plane, "the control plane was touched")],
            ),
            MachineChange::MarkUnknown(_) => flagged(
                Chance::Reread,
                [(has_vm, "a VM that exists was marked Unknown")],
            ),
            MachineChange::Revive => flagged(
                Chance::Reread,
                [
                    (
                        self.truth.vm_of(uid).is_none(),
                        "a Machine with no VM was revived",
                    ),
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
}
