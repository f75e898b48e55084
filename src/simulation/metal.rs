//! Hosts on bare metal. A server is a VM that no cloud shows.

use super::truth::{Kubelet, RACK, Truth, own};
use super::world::{Bug, Change, World};
use crate::model::time::minutes;
use crate::model::*;

fn get_stuck(world: &mut World, name: &str) {
    world.give_bug(name, Bug::BrokenSpec);
    world.delete_machine(name, minutes(20));
    if let Some(index) = world.own_vm(name).filter(|_| world.chance(0.7)) {
        world.truth.vms[index].kubelet = Kubelet::CutOff;
    }
}

pub const ILLNESSES: [(&str, Change); 7] = [
    ("its host is wiped, and it stays", |world, name| {
        get_stuck(world, name);
        world.destroy_own_vm(name);
        world.show_as_wiped(name);
    }),
    ("its host is freed without a wipe", |world, name| {
        get_stuck(world, name);
        world.show_as_wiped(name);
        world.metal_host(name).is_wiped_between_uses = false;
    }),
    ("its BareMetalHost is removed", |world, name| {
        get_stuck(world, name);
        world.truth.metal_hosts.retain(|it| it.meta.name != name);
    }),
    ("its consumerRef is cleared by hand", |world, name| {
        get_stuck(world, name);
        world.metal_host(name).consumer = None;
    }),
    (
        "another server is enrolled under its name",
        |world, name| {
            get_stuck(world, name);
            world.show_as_wiped(name);
            world.metal_host(name).meta.uid = world.unique("uid-");
        },
    ),
    ("one look-up will miss", |world, name| {
        world.give_bug(name, Bug::MissesOneLookup)
    }),
    ("an admin removes its finalizer", |world, name| {
        world.drop_machine(name)
    }),
];

impl World {
    pub fn show_as_wiped(&mut self, name: &str) {
        let now = self.now;
        let record = self.metal_host(name);
        (record.stage, record.consumer) = (HostStage::Available, None);
        (record.wanted_on, record.seen_on) = (false, false);
        record.deprovisioning_began = Some(now);
    }

    pub fn metal_host(&mut self, name: &str) -> &mut MetalHost {
        let mut hosts = self.truth.metal_hosts.iter_mut();
        hosts.find(|it| it.meta.name == name).unwrap()
    }

    pub fn add_metal_host(&mut self, name: &str) {
        let had_ip_claims = std::mem::take(&mut self.has_ip_claims);
        self.add_host(name);
        self.has_ip_claims = had_ip_claims;
        self.truth.ports.pop();
        self.vm(name).account = RACK;
        let uid = self.unique("uid-");
        let provider_id = Some(format!("baremetalhost:///{DEFAULT_NAMESPACE}/{name}/{uid}"));
        let node = self.node(name);
        (node.provider, node.vm_id, node.provider_id) = (None, None, provider_id.clone());
        let machine = self.machine(name);
        (machine.vm, machine.provider_id) = (VmFacts::default(), provider_id);
        own(machine).state_annotation = None;
        machine.metal = Some(Box::new(HostClaim {
            name: Some(name.to_owned()),
            uid: Some(uid.clone()),
            ..HostClaim::default()
        }));
        let meta = Meta {
            uid,
            ..machine.meta.clone()
        };
        self.truth.metal_hosts.push(MetalHost {
            meta,
            stage: HostStage::Provisioned,
            consumer: Some(Consumer {
                api: Some(Api::MachineApi),
                kind: "Machine".to_owned(),
                namespace: DEFAULT_NAMESPACE.to_owned(),
                name: name.to_owned(),
            }),
            wanted_on: true,
            seen_on: true,
            is_wiped_between_uses: true,
            ..MetalHost::default()
        });
    }
}

impl Truth {
    /// The record of a Machine's server says what is so, in a way that a fix can go by.
    pub fn has_telling_record(&self, machine: &Machine) -> bool {
        let uid = machine.metal.as_ref().and_then(|claim| claim.uid.as_ref());
        let mut records = self.metal_hosts.iter();
        let record = records.find(|it| Some(&it.meta.uid) == uid);
        record.is_some_and(|record| match self.vm_of(&machine.meta.uid) {
            Some(_) => !machine.is_deleting() && record.consumer.is_some(),
            None => {
                machine.is_deleting()
                    && record.is_wiped_between_uses
                    && record.stage == HostStage::Available
            }
        })
    }
}
