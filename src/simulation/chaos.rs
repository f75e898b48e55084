//! What goes wrong, at random.

use serde_json::json;

use super::world::{Bug, World, hook};
use crate::cluster::Document;
use crate::model::time::{hours, minutes};
use crate::model::*;

type Change = fn(&mut World, &str);

fn with_bug(world: &mut World, name: &str, bug: Bug) {
    let uid = world.machine(name).meta.uid.clone();
    world.bugs.insert(uid, bug);
}

fn own_vm(world: &mut World, name: &str) -> Option<usize> {
    let uid = world.truth.machines.iter().find(|it| it.meta.name == name)?.meta.uid.clone();
    world.truth.vms.iter().position(|vm| vm.made_for == uid && vm.shown.state != State::Deleting)
}

fn destroy(world: &mut World, name: &str) {
    if let Some(index) = own_vm(world, name) {
        let id = world.truth.vms[index].shown.id.clone();
        world.drop_vm_by_id(&id);
    }
}

fn delete(world: &mut World, name: &str) {
    let ago = minutes(world.random.i64(0..30));
    world.delete_machine(name, ago);
}

/// What makes a Machine need a fix: the five incidents first.
const ILLNESSES: [(&str, Change); 9] = [
    ("its VM is deleted, then it is", |world, name| {
        with_bug(world, name, Bug::DeleteFailsOnNotFound);
        destroy(world, name);
        delete(world, name);
    }),
    ("it is deleted before its id is recorded", |world, name| {
        with_bug(world, name, Bug::DeletesOnlyById);
        world.forget_id(name);
        delete(world, name);
    }),
    ("its VM is deleted in the console", |world, name| {
        with_bug(world, name, Bug::LeavesStateStale);
        destroy(world, name);
    }),
    ("its Node is deleted, then it is", |world, name| {
        with_bug(world, name, Bug::NeedsItsNode);
        world.drop_node(name);
        delete(world, name);
    }),
    ("one look-up will miss", |world, name| with_bug(world, name, Bug::MissesOneLookup)),
    ("its spec breaks, and it is deleted", |world, name| {
        with_bug(world, name, Bug::BrokenSpec);
        delete(world, name);
    }),
    ("its VM is deleted behind a blind controller", |world, name| {
        with_bug(world, name, Bug::BrokenSpec);
        destroy(world, name);
    }),
    ("its VM dies under a drain", |world, name| {
        if world.has_node(name) {
            world.add_pod(name);
        }
        delete(world, name);
        destroy(world, name);
    }),
    ("an admin removes its finalizer", |world, name| {
        if world.chance(0.5) {
            destroy(world, name);
        } else if let Some(index) = own_vm(world, name).filter(|_| world.chance(0.5)) {
            world.truth.vms[index].shown.state = State::Stopped;
            world.drop_node(name);
        }
        world.drop_machine(name);
    }),
];

/// What makes a fix harmful.
const HAZARDS: [(&str, Change); 14] = [
    ("a pre-drain hook is added", |world, name| world.machine(name).pre_drain_hooks = hook()),
    ("a pre-terminate hook is added", |world, name| world.machine(name).pre_terminate_hooks = hook()),
    ("a hold is added", |world, name| world.machine(name).hold = Some(String::new())),
    ("it is paused", |world, name| world.machine(name).paused = Some("paused".to_owned())),
    ("a foreign finalizer is added", |world, name| world.machine(name).finalizers.push("example.com/keep".to_owned())),
    ("a pod lands on it", |world, name| {
        if world.has_node(name) {
            world.add_pod(name);
        }
    }),
    ("a disk is attached", |world, name| {
        if own_vm(world, name).is_some() {
            world.attach_disk(name);
        }
    }),
    ("a volume is attached inside the guest", |world, name| {
        if let Some(index) = own_vm(world, name) {
            world.truth.vms[index].holds_data = true;
            world.truth.attachments.push(VolumeAttachment { node: name.to_owned(), volume: "pv".to_owned() });
        }
    }),
    ("a local volume is made on it", |world, name| {
        if let Some(index) = own_vm(world, name) {
            world.truth.vms[index].holds_data = true;
            world.truth.local_volumes.push(LocalVolume {
                name: "local".to_owned(),
                hosts: vec![name.to_owned()],
                ..LocalVolume::default()
            });
        }
    }),
    ("its VM is locked", |world, name| {
        if let Some(index) = own_vm(world, name) {
            world.truth.vms[index].shown.protected = true;
        }
    }),
    ("a stranger makes a VM of its name", |world, name| {
        let (now, other_cluster) = (world.now, world.chance(0.5).then(|| "other".to_owned()));
        let vm = world.add_vm(name, "", Some(now));
        (vm.is_ours, vm.shown.owned, vm.shown.other_cluster) = (false, Some(false), other_cluster);
    }),
    ("its Node is uncordoned", |world, name| {
        if world.has_node(name) {
            world.node(name).cordoned = false;
        }
    }),
    ("a new VM takes its Node's name", |world, name| {
        let (now, other) = (world.now, world.unique("x-"));
        let id = world.add_vm(&other, "", Some(now)).shown.id.clone();
        world.drop_node(name);
        let is_booting = world.chance(0.5);
        let node = world.add_node(name, &id);
        node.machine = None;
        node.vm_id.take_if(|_| is_booting);
        world.vm(&other).shown.owned = Some(false);
    }),
    ("it is made again under the same name", |world, name| {
        destroy(world, name);
        world.drop_machine(name);
        world.drop_node(name);
        world.truth.attachments.retain(|it| it.node != name);
        world.truth.local_volumes.retain(|it| it.hosts != [name]);
        world.add_host_at(name, Some(world.now));
    }),
];

impl World {
    fn strike(&mut self, changes: &[(&str, Change)], is_target: impl Fn(&Machine) -> bool) {
        let targets = self.truth.machines.iter().filter(|it| it.meta.name != "witness" && is_target(it));
        let names: Vec<String> = targets.map(|it| it.meta.name.clone()).collect();
        let (Some(name), Some((what, change))) = (self.random.choice(names), self.random.choice(changes)) else {
            return;
        };
        self.note(format!("{name}: {what}"));
        change(self, &name);
    }

    pub fn fall_ill(&mut self) {
        let is_well = |it: &Machine| !it.is_deleting() && it.phase == Phase::Running;
        self.strike(&ILLNESSES, is_well);
    }

    /// Aimed at the Machines that a fix may be about to touch.
    pub fn add_hazard(&mut self) {
        self.strike(&HAZARDS, |it| it.is_deleting() || it.phase != Phase::Running);
    }

    pub fn between_calls(&mut self) {
        self.advance(SignedDuration::from_millis(20));
        let rate = self.faults.rate;
        if self.chance(rate / 4.0) {
            self.add_hazard();
        }
        if self.chance(rate) {
            self.reconcile();
        }
        if self.chance(rate / 8.0) {
            self.note("a call stalls for longer than the Lease");
            self.advance(minutes(1));
        }
    }

    /// The faults that last from one pass to the next.
    pub fn change_weather(&mut self) {
        self.faults.wrong_account = self.chance(0.06);
        self.truth.controller_is_down = self.chance(0.03);
        let was_rejected = std::mem::replace(&mut self.faults.login_rejected, self.random.f32() < 0.03);
        self.secret_version += u32::from(was_rejected);
        match self.random.u8(..60) {
            0 => self.lose_ledger(),
            1 => {
                self.note("the ledger is corrupted");
                let metadata = json!({"name": "ledger", "resourceVersion": self.unique("")});
                self.documents.insert(Document::ConfigMap, json!({"metadata": metadata, "data": {"ledger.json": "{"}}));
            }
            2 => {
                self.note("the Lease is deleted");
                self.documents.remove(&Document::Lease);
            }
            3 => {
                self.note("a long gap");
                self.advance(hours(3));
            }
            _ => {}
        }
    }

    fn lose_ledger(&mut self) {
        self.note("the ledger is deleted");
        self.documents.remove(&Document::ConfigMap);
        self.oracle.ledgers_lost += 1;
    }

    /// As an admin would, once paged.
    pub fn end_faults(&mut self) {
        self.note("the faults stop");
        self.faults = Default::default();
        self.truth.controller_is_down = false;
        self.secret_version += 1;
        if self.documents.get(&Document::ConfigMap).is_some_and(|it| it["data"]["ledger.json"] == "{") {
            self.lose_ledger();
        }
    }
}
