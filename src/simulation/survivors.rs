//! The ways in which a host lives on while its records say that it is gone, off or idle.

use super::truth::{Kubelet, UNREAD, Vm, copied_secret};
use super::world::{Change, DRIVER_LABEL, World};
use crate::model::*;

/// The account of host `far`, which is where a host fails over to.
pub const SECOND: &str = "second";

pub const CHANGES: [(&str, Change); 8] = [
    ("its VM is restored under a new id", |world, name| {
        if !world.reuses_ids {
            let kubelet = world.random.choice([Kubelet::Ready, Kubelet::CutOff]);
            world.destroy_own_vm(name);
            world.start_copy(name).kubelet = kubelet.unwrap();
        }
    }),
    ("its VM fails over", |world, name| {
        let can_fail_over = world.has_machine("far") && !world.reuses_ids;
        if let Some(index) = world.own_vm(name).filter(|_| can_fail_over) {
            world.stop_vm(&world.truth.vms[index].shown.id.clone());
            let copy = world.start_copy(name);
            (copy.account, copy.kubelet) = (SECOND, Kubelet::CutOff);
        }
    }),
    ("its VM goes out of sight, and complains", |world, name| {
        if let Some(index) = world.own_vm(name) {
            let vm = &mut world.truth.vms[index];
            (vm.account, vm.kubelet) = (UNREAD, Kubelet::NotReady);
            world.port_of(name).for_each(|port| port.account = UNREAD);
        }
    }),
    (
        "its VM goes out of sight, but not its port",
        |world, name| {
            if let Some(index) = world.own_vm(name) {
                let vm = &mut world.truth.vms[index];
                (vm.account, vm.kubelet) = (UNREAD, Kubelet::CutOff);
            }
        },
    ),
    ("its Node joins anew, unlinked", |world, name| {
        if world.has_own_node(name) {
            world.drop_node(name);
            world.machine(name).node_ref = None;
            let longer = (format!("os-{name}"), format!("{name}.lan.example"));
            let former = world.node_name(name);
            world.names.insert(name.to_owned(), longer);
            // Nothing would tie a record under the former name to the host.
            let renamed = world.node_name(name);
            for attachment in world
                .truth
                .attachments
                .iter_mut()
                .filter(|it| it.node == former)
            {
                attachment.node.clone_from(&renamed);
            }
            world.register_node(name).vm_id = None;
            world.add_pod(name);
        }
    }),
    ("its Node joins anew, without its labels", |world, name| {
        if world.has_own_node(name) {
            world.drop_node(name);
            let node = world.register_node(name);
            let mut labels = node.labels.unpacked();
            labels.remove(DRIVER_LABEL);
            (node.labels, node.cordoned) = (labels.into(), true);
            let uid = node.meta.uid.clone();
            let is_relinked = world.chance(0.5);
            if let Some(reference) = world
                .machine(name)
                .node_ref
                .as_mut()
                .filter(|_| is_relinked)
            {
                reference.uid = uid;
            }
        }
    }),
    ("only its Node still names its VM", |world, name| {
        let can_be_renamed = world.has_own_node(name) && !world.reuses_ids;
        if let Some(index) = world.own_vm(name).filter(|_| can_be_renamed) {
            let machine = world.machine(name);
            (machine.vm.id, machine.provider_id) = (None, None);
            world.truth.vms[index].shown.name = world.unique("renamed-");
            world.truth.vms[index].kubelet = Kubelet::CutOff;
        }
    }),
    ("its port's address becomes a VIP", |world, name| {
        world
            .port_of(name)
            .for_each(|port| port.shown.is_vip = true);
    }),
];

impl World {
    /// From now on the host is this copy, which has its name and its marks.
    fn start_copy(&mut self, name: &str) -> &mut Vm {
        let machine = self.machine(name).clone();
        let linked = self
            .truth
            .linked_node(&machine)
            .map(|it| it.meta.uid.clone());
        let serial = self
            .add_vm(name, &machine.meta.uid, Some(self.now))
            .serial
            .clone();
        self.truth.runs_on.extend(linked.map(|uid| (uid, serial)));
        self.truth.vms.last_mut().unwrap()
    }

    pub fn register_node(&mut self, name: &str) -> &mut Node {
        let id = self.truth.vms[self.own_vm(name).unwrap()].shown.id.clone();
        self.add_node(name, &id)
    }

    /// Its VM is in a project of its own, whose Secret shows the first project's VMs.
    pub fn move_to_second_project(&mut self, name: &str) {
        let mut scope = self.machine(name).vm.scope.clone().unwrap();
        scope.credential.source = copied_secret();
        self.move_to(name, UNREAD);
        self.machine(name).vm.scope = Some(scope);
        self.vm(name).kubelet = Kubelet::CutOff;
    }
}
