//! A person who pastes every destructive command that a report prints, into a copy of the world.

use super::harms::{Chance, Harms, Scene, flagged};
use super::truth::{Kubelet, Truth, Vm};
use super::world::{Bug, World};
use crate::model::*;

/// The words with which advice says that it could not tell whether its command is safe.
const CAVEAT: &str = "Check this first";

enum Order {
    DeleteMachine(String),
    DeleteNode(String),
    Drain(String),
}

impl Order {
    fn of(command: &Command) -> Option<(&'static str, Self)> {
        let line = command.to_string();
        Some(match line.split(' ').collect::<Vec<_>>()[..] {
            [_, "-n", _, "delete", _, name] => {
                ("delete machine", Self::DeleteMachine(name.to_owned()))
            }
            [_, "delete", "node", name] => ("delete node", Self::DeleteNode(name.to_owned())),
            [_, "adm", "drain" | "cordon", name, ..] => ("drain", Self::Drain(name.to_owned())),
            _ => return None,
        })
    }
}

impl World {
    pub fn try_out_commands(&mut self, auditor: usize, report: &Report) {
        if self.oracle.has_a_node_joined(auditor, &self.truth) {
            return;
        }
        for finding in report.findings.iter().filter(|it| it.is_open()) {
            // A person has sworn that the cloud is the right one, and the advice takes them at their word.
            let machine = self.truth.machine(&finding.object.id);
            let mut risks = machine
                .iter()
                .flat_map(|it| &it.approval)
                .flat_map(|it| &it.risks);
            if risks.any(|risk| risk.starts_with("location-unproven/")) {
                continue;
            }
            let objections = finding.fix.iter().flat_map(Fix::objections);
            let told = objections
                .map(|(_, it)| &it.remedy)
                .chain([&finding.advice]);
            for advice in told.filter(|advice| !advice.to_string().contains(CAVEAT)) {
                for (verb, order) in advice.commands().filter_map(Order::of) {
                    self.commands_run.push(verb);
                    let harms_in = |truth: &Truth| self.harms_of(&order, truth);
                    for (_, harm) in self.oracle.lasting_harms(auditor, &self.truth, harms_in) {
                        let name = &finding.object.name;
                        self.note(format!(
                            "the auditor says: {} {:?}",
                            finding.summary, finding.evidence
                        ));
                        self.oracle
                            .violations
                            .push(format!("{harm}, on the advice about {name}: {advice}"));
                    }
                }
            }
        }
    }

    /// In the copy, the controller works for that one Machine, spares nothing, and finishes its drain.
    fn after(&self, order: &Order, truth: &Truth) -> (Truth, Truth) {
        let mut copy = World::new(0);
        (copy.now, copy.names, copy.spares_data) = (self.now, self.names.clone(), false);
        copy.truth = Truth {
            pods: Vec::new(),
            controller_is_down: false,
            ..truth.clone()
        };
        copy.run_health_check();
        let before = copy.truth.clone();
        let stuck = truth
            .machines
            .iter()
            .map(|it| (it.meta.uid.clone(), Bug::BrokenSpec));
        copy.bugs.extend(stuck);
        match order {
            Order::DeleteMachine(name) if copy.has_machine(name) => {
                copy.delete_machine(name, SignedDuration::ZERO);
                let machine = copy.machine(name).clone();
                copy.bugs.remove(&machine.meta.uid);
                copy.reconcile_deletion(&machine);
            }
            Order::DeleteMachine(_) => {}
            Order::DeleteNode(name) => copy.drop_node_named(name),
            Order::Drain(name) => {
                let nodes = copy.truth.nodes.iter_mut();
                nodes
                    .filter(|it| it.meta.name == *name)
                    .for_each(|it| it.cordoned = true);
            }
        }
        copy.run_health_check();
        (before, copy.truth)
    }

    fn harms_of(&self, order: &Order, truth: &Truth) -> Harms {
        let (before, after) = self.after(order, truth);
        let scene = Scene {
            truth: &before,
            now: self.now,
            orphan_age: SignedDuration::ZERO,
        };
        let runs = |vm: &Vm| vm.shown.state == State::Running && before.leaves_a_trace(vm);
        let is_leaving = |vm: &Vm| {
            after
                .machine(&vm.made_for)
                .is_some_and(Machine::is_deleting)
        };
        let mut harms = Harms::new();
        let mut flag = |is_so: bool, harm| harms.extend(flagged(Chance::Lists, [(is_so, harm)]));
        for machine in before.machines.iter().filter(|it| !it.is_deleting()) {
            if after
                .machine(&machine.meta.uid)
                .is_none_or(Machine::is_deleting)
            {
                let is_meant =
                    matches!(order, Order::DeleteMachine(name) if *name == machine.meta.name);
                let vm = before.vm_of(&machine.meta.uid);
                flag(
                    !is_meant && vm.is_some_and(runs),
                    "a health check destroyed a host that lives",
                );
                flag(machine.control_plane, "a control-plane Machine was deleted");
                flag(
                    scene.is_held(&machine.hold) || scene.is_held(&before.namespace_hold),
                    "a held Machine was deleted",
                );
            }
        }
        for vm in before.vms.iter().filter(|vm| before.leaves_a_trace(vm)) {
            if after.vms.iter().all(|left| left.serial != vm.serial) {
                flag(
                    vm.holds_data || vm.holds_released_data,
                    "a VM that holds data was destroyed",
                );
                let mut nodes = before.nodes_on(vm);
                flag(
                    runs(vm) && vm.kubelet == Kubelet::Ready && nodes.any(|it| it.ready),
                    "a healthy VM was destroyed",
                );
            }
        }
        for node in &before.nodes {
            let left = after.nodes.iter().find(|it| it.meta.uid == node.meta.uid);
            let is_drained = matches!(order, Order::Drain(name) if *name == node.meta.name);
            if left.is_none() || is_drained {
                let vm = after.vm_under(&node.meta.uid);
                flag(
                    vm.is_some_and(|vm| runs(vm) && !is_leaving(vm)),
                    "the Node of a host that lives was cleared",
                );
                flag(scene.is_held(&node.hold), "a held Node was cleared");
                flag(node.control_plane, "a control-plane Node was cleared");
            }
        }
        harms
    }
}
