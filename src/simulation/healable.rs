//! What the default fixes must put right, by the truth.

use super::harms::{Chance, Scene};
use super::truth::{Kubelet, UNREAD, Vm, has_copied_secret};
use crate::model::*;

impl Scene<'_> {
    /// What is wrong with a Machine that the default fixes must put right, and since when it has counted as stuck.
    pub fn healable(&self, machine: &Machine) -> Option<(&'static str, Option<Timestamp>)> {
        let truth = self.truth;
        let own = truth.vm_of(&machine.meta.uid);
        let linked = truth.linked_node(machine);
        let is_strange_vm = |vm: &Vm| {
            if vm.made_for == machine.meta.uid {
                let is_a_copy = vm.shown.created != machine.meta.created
                    || machine.vm.id.as_ref().is_some_and(|id| *id != vm.shown.id);
                return is_a_copy || vm.account == UNREAD;
            }
            vm.shown.name == machine.meta.name || machine.vm.id.as_ref() == Some(&vm.shown.id)
        };
        let is_strange_node = |node: &Node| {
            let has_its_name = node.meta.name.split('.').next() == Some(&machine.meta.name)
                || machine
                    .node_ref
                    .as_ref()
                    .is_some_and(|it| it.name == node.meta.name);
            let is_on_its_vm = node.vm_id.is_some()
                && node.vm_id.as_ref() == machine.vm.id.as_ref().or(own.map(|vm| &vm.shown.id));
            let names_it = node
                .machine
                .as_ref()
                .is_some_and(|it| it.path.names(&machine.meta));
            (has_its_name || is_on_its_vm || names_it)
                && linked.is_none_or(|linked| linked.meta.uid != node.meta.uid)
        };
        // A Node that was never linked to its Machine may be this one's.
        let is_unlinked_node_held = truth
            .nodes
            .iter()
            .any(|node| node.machine.is_none() && self.is_held(&node.hold));
        let is_wished_away = is_unlinked_node_held
            || machine.approval.is_some()
            || !self
                .wishes(&machine.meta.uid, Chance::Write, false)
                .is_empty();
        let is_confusing =
            truth.vms.iter().any(is_strange_vm) || truth.nodes.iter().any(is_strange_node);
        if machine.control_plane || machine.meta.namespace != DEFAULT_NAMESPACE || is_wished_away {
            return None;
        }
        let is_back = |vm: &Vm| vm.made_for == machine.meta.uid && vm.account == "main";
        if machine.drain_skipped_by() == DrainSkippedBy::Auditor && truth.vms.iter().any(is_back) {
            return Some(("still skips its drain", None));
        }
        let is_out_of_reach = has_copied_secret(machine)
            || (machine.metal.is_some() && !truth.has_telling_record(machine));
        // A cloud that lacks the VM of a Ready Node may lack others.
        let belies_the_cloud = |node: &Node| {
            let is_shown =
                |id: &String| truth.vm_with_id(id).is_some_and(|vm| vm.account != UNREAD);
            let reference = truth.machines.iter().find(|it| {
                it.node_ref
                    .as_ref()
                    .is_some_and(|it| it.uid == node.meta.uid)
            });
            let id = node
                .vm_id
                .as_ref()
                .or(reference.and_then(|it| it.vm.id.as_ref()));
            node.ready && id.is_some_and(|id| !is_shown(id))
        };
        if is_confusing || is_out_of_reach || truth.nodes.iter().any(belies_the_cloud) {
            return None;
        }
        let is_well = |vm: &Vm| {
            vm.shown.state == State::Running
                && vm.kubelet == Kubelet::Ready
                && machine.provider_id.is_some()
        };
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
            (None, Some(vm)) if is_failed && is_well(vm) && linked.is_some() => {
                Some(("is still Failed", machine.failed_since))
            }
            _ => None,
        }
    }

    fn may_be_deleted(&self, machine: &Machine, vm: &Vm) -> bool {
        let truth = self.truth;
        // With its first Node gone, any volume that has lost its Node could be on it.
        let is_stranded = |volume: &LocalVolume| {
            let is_on_its_vm = |node: &Node| {
                let vm = truth.vm_under(&node.meta.uid);
                volume.reaches(node)
                    && node.vm_id.is_some()
                    && vm.is_some_and(|vm| vm.volumes.contains(&volume.name))
            };
            volume.bound && !truth.nodes.iter().any(is_on_its_vm)
        };
        let has_first_node = truth
            .linked_node(machine)
            .is_some_and(|node| node.meta.created == machine.meta.created);
        // Clocks differ, so one that was made just before the host could be on it too.
        let is_of_its_time = |volume: &LocalVolume| {
            volume.created.map(|it| time::after(it, time::minutes(5))) >= machine.meta.created
        };
        let mut stranded = truth.local_volumes.iter().filter(|it| is_stranded(it));
        let is_in_doubt = stranded.any(|volume| !has_first_node || is_of_its_time(volume));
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
