//! Models of the kubelets, and of the machine controller with its bugs.

use super::truth::{Kubelet, Truth, own};
use super::world::{Bug, FINALIZER, World, unknown_state};
use crate::model::*;

impl World {
    pub fn reconcile(&mut self) {
        self.run_controllers();
        self.oracle.observe(&self.truth);
    }

    fn run_controllers(&mut self) {
        let going: Vec<String> = self
            .truth
            .vms
            .iter()
            .filter(|it| it.shown.state == State::Deleting)
            .map(|it| it.shown.id.clone())
            .collect();
        if !self.truth.is_cloud_stuck {
            going.iter().for_each(|id| self.drop_vm_by_id(id));
        }
        self.run_kubelets();
        let Truth { nodes, pods, .. } = &mut self.truth;
        pods.retain(|pod| {
            !nodes
                .iter()
                .any(|node| node.meta.name == pod.node && node.is_out_of_service())
        });
        if self.truth.controller_is_down {
            return;
        }
        for machine in self
            .truth
            .machines
            .clone()
            .iter()
            .filter(|it| it.paused.is_none() && it.meta.namespace == DEFAULT_NAMESPACE)
        {
            if machine.is_deleting() {
                self.reconcile_deletion(machine);
            } else {
                self.reconcile_living(machine);
            }
        }
        self.run_machine_set();
        if self.chance(0.2) {
            self.run_health_check();
        }
    }

    pub fn run_kubelets(&mut self) {
        let running = self
            .truth
            .vms
            .iter()
            .filter(|vm| vm.shown.state == State::Running);
        let kubelets: std::collections::HashMap<String, Kubelet> =
            running.map(|vm| (vm.serial.clone(), vm.kubelet)).collect();
        let version = self.unique("");
        for node in &mut self.truth.nodes {
            let kubelet = kubelets.get(&self.truth.runs_on[&node.meta.uid]);
            let kubelet = kubelet.copied().unwrap_or(Kubelet::CutOff);
            if kubelet != Kubelet::CutOff {
                self.last_heard.remove(&node.meta.uid);
            } else if node.ready {
                let last_heard = self
                    .last_heard
                    .entry(node.meta.uid.clone())
                    .or_insert(self.now);
                if self.now.duration_since(*last_heard) < self.node_lag {
                    continue;
                }
            }
            let (is_ready, complains) = (kubelet == Kubelet::Ready, kubelet == Kubelet::NotReady);
            if (node.ready, node.complaint.is_some()) != (is_ready, complains) {
                (node.ready, node.ready_changed) = (is_ready, Some(self.now));
                node.unreachable = kubelet == Kubelet::CutOff;
                node.complaint = complains.then(|| "NetworkPluginNotReady".to_owned());
                node.meta.resource_version.clone_from(&version);
            }
        }
    }

    fn vm_of(&self, machine: &Machine) -> Option<String> {
        self.truth
            .vms
            .iter()
            .find(|vm| vm.made_for == machine.meta.uid)
            .map(|vm| vm.shown.id.clone())
    }

    fn reconcile_living(&mut self, machine: &Machine) {
        let (name, bug) = (
            &machine.meta.name,
            self.bugs.get(&machine.meta.uid).copied(),
        );
        let is_missed = self.vm_of(machine).is_none() || bug == Some(Bug::MissesOneLookup);
        if machine.phase == Phase::Running && is_missed && bug != Some(Bug::BrokenSpec) {
            self.note(format!("the controller fails {name}"));
            self.fail_machine(name);
            match bug {
                Some(Bug::LeavesStateStale) => {}
                Some(Bug::MissesOneLookup) => drop(self.bugs.remove(&machine.meta.uid)),
                _ => own(self.machine(name)).state_annotation = Some(unknown_state()),
            }
        }
    }

    pub fn reconcile_deletion(&mut self, machine: &Machine) {
        let (name, bug) = (
            &machine.meta.name,
            self.bugs.get(&machine.meta.uid).copied(),
        );
        if !machine.holds_own_finalizer
            || !self.drain(machine)
            || !machine.pre_terminate_hooks.is_empty()
        {
            return;
        }
        let vm = self.vm_of(machine);
        let is_stuck = match bug {
            Some(Bug::BrokenSpec) => true,
            Some(Bug::DeleteFailsOnNotFound) => vm.is_none(),
            Some(Bug::DeletesOnlyById) => machine.vm.id.is_none(),
            Some(Bug::NeedsItsNode) => vm.is_some() && !self.has_node(name),
            _ => false,
        };
        if is_stuck
            || self.truth.vms.iter().any(|it| {
                Some(&it.shown.id) == vm.as_ref()
                    && self.spares_data
                    && (it.holds_data || it.holds_released_data || it.shown.protected)
            })
        {
            return;
        }
        // The real one powers the VM off, destroys it and deletes the Node in three turns, and bad weather shows each.
        let is_slow = self.faults.rate > 0.0 && self.chance(0.5);
        if let Some(id) = &vm {
            let is_on = self
                .truth
                .vm_with_id(id)
                .is_some_and(|it| it.shown.state == State::Running);
            if is_slow && is_on {
                return self.stop_vm(id);
            }
            // Its ports go only with a VM that was still there.
            self.truth
                .ports
                .retain(|port| port.shown.attached_to.as_ref() != Some(id));
            self.drop_vm_by_id(id);
            if is_slow {
                return;
            }
        }
        self.note(format!("the controller finishes {name}"));
        machine
            .node_ref
            .iter()
            .for_each(|node| self.drop_node_named(&node.name));
        self.truth
            .ip_claims
            .retain(|claim| !claim.owner_uids.contains(&machine.meta.uid));
        let kept = machine
            .finalizers
            .iter()
            .filter(|it| *it != FINALIZER)
            .cloned()
            .collect();
        self.set_finalizers(name, kept);
    }

    /// Skipping the drain skips the pre-drain hooks too.
    fn drain(&mut self, machine: &Machine) -> bool {
        let name = &machine.meta.name;
        if machine.drained {
            return true;
        }
        if machine.drain_skipped_by() == DrainSkippedBy::Nobody && machine.node_ref.is_some() {
            if !machine.pre_drain_hooks.is_empty() {
                return false;
            }
            if self
                .truth
                .nodes
                .iter()
                .any(|node| node.meta.name == self.node_name(name) && !node.cordoned)
            {
                self.node(name).cordoned = true;
            }
            if self
                .truth
                .pods
                .iter()
                .any(|pod| pod.node == self.node_name(name))
            {
                return false;
            }
        }
        self.machine(name).drained = true;
        true
    }

    pub fn set_finalizers(&mut self, name: &str, finalizers: Vec<String>) {
        let machine = self.machine(name);
        machine.holds_own_finalizer = finalizers.iter().any(|it| it == FINALIZER);
        machine.finalizers = finalizers;
        if machine.finalizers.is_empty() && machine.is_deleting() {
            self.drop_machine(name);
        }
    }
}
