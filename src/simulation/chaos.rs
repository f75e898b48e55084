//! What goes wrong, at random.

use serde_json::json;

use super::truth::{ENDED_HOLD, Kubelet};
use super::world::{Bug, Change, World, hook};
use super::{metal, survivors};
use crate::kube::Document;
use crate::model::time::{hours, minutes};
use crate::model::*;

fn delete(world: &mut World, name: &str) {
    let ago = minutes(world.random.i64(0..30));
    world.delete_machine(name, ago);
}

/// What makes a Machine need a fix: the five incidents first.
const ILLNESSES: [(&str, Change); 13] = [
    ("its VM is deleted, then it is", |world, name| {
        world.give_bug(name, Bug::DeleteFailsOnNotFound);
        world.destroy_own_vm(name);
        delete(world, name);
    }),
    ("it is deleted before its id is recorded", |world, name| {
        world.give_bug(name, Bug::DeletesOnlyById);
        if world
            .own_vm(name)
            .is_some_and(|index| !world.truth.vms[index].holds_released_data)
        {
            world.forget_id(name);
        }
        delete(world, name);
    }),
    ("its VM is deleted in the console", |world, name| {
        world.give_bug(name, Bug::LeavesStateStale);
        world.destroy_own_vm(name);
    }),
    ("its Node is deleted, then it is", |world, name| {
        world.give_bug(name, Bug::NeedsItsNode);
        world.drop_node(name);
        delete(world, name);
    }),
    ("one look-up will miss", |world, name| {
        world.give_bug(name, Bug::MissesOneLookup)
    }),
    ("its spec breaks, and it is deleted", |world, name| {
        world.give_bug(name, Bug::BrokenSpec);
        delete(world, name);
    }),
    (
        "its VM is deleted behind a blind controller",
        |world, name| {
            world.give_bug(name, Bug::BrokenSpec);
            world.destroy_own_vm(name);
        },
    ),
    ("its VM dies under a drain", |world, name| {
        if world.has_node(name) {
            world.add_pod(name);
        }
        delete(world, name);
        world.destroy_own_vm(name);
    }),
    ("its VM is stopped under a pod", |world, name| {
        if let Some(index) = world.own_vm(name).filter(|_| world.has_node(name)) {
            world.add_pod(name);
            world.stop_vm(&world.truth.vms[index].shown.id.clone());
        }
        if world.chance(0.5) {
            delete(world, name);
        }
    }),
    ("it is deleted with something in the way", |world, name| {
        world.give_bug(name, Bug::BrokenSpec);
        delete(world, name);
        world.add_hazard();
    }),
    ("it is deleted, and is not what it seems", |world, name| {
        world.give_bug(name, Bug::BrokenSpec);
        delete(world, name);
        let (what, change) = world.random.choice(survivors::CHANGES).unwrap();
        world.note(format!("{name}: {what}"));
        change(world, name);
    }),
    ("its kubelet falls ill", |world, name| {
        if let Some(index) = world.own_vm(name) {
            let states = [Kubelet::NotReady, Kubelet::CutOff];
            world.truth.vms[index].kubelet = world.random.choice(states).unwrap();
        }
    }),
    ("an admin removes its finalizer", |world, name| {
        if world.chance(0.5) {
            world.destroy_own_vm(name);
        } else if let Some(index) = world.own_vm(name).filter(|_| world.chance(0.7)) {
            if world.chance(0.5) {
                world.stop_vm(&world.truth.vms[index].shown.id.clone());
            }
            world.drop_node(name);
        }
        world.drop_machine(name);
    }),
];

fn hold(world: &mut World) -> Option<String> {
    world
        .random
        .choice([
            "",
            "20240517",
            "2026-01-05",
            "2030-01-01T00:00:00Z",
            ENDED_HOLD,
        ])
        .map(str::to_owned)
}

pub fn add_local_volume(world: &mut World, name: &str) {
    if world.has_own_node(name) {
        let by_hostname = world.chance(0.5);
        let has_addresses = !world.machine(name).addresses.is_empty();
        let is_released = by_hostname && has_addresses && world.chance(0.5);
        world.add_local_volume(name, by_hostname, !is_released);
    }
}

/// What makes a fix harmful.
const HAZARDS: [(&str, Change); 21] = [
    ("its VM is started", |world, name| {
        if let Some(index) = world.own_vm(name) {
            let vm = &mut world.truth.vms[index];
            (vm.shown.state, vm.stopped_at) = (State::Running, None);
        }
    }),
    ("its VM loses its mark", |world, name| {
        // With no recorded id either, nothing could tell it from a stranger's.
        let is_recorded = world.machine(name).vm.id.is_some();
        if let Some(index) = world.own_vm(name).filter(|_| is_recorded) {
            world.truth.vms[index].shown.owned = Some(false);
        }
    }),
    ("a pre-drain hook is added", |world, name| {
        world.machine(name).pre_drain_hooks = hook()
    }),
    ("a pre-terminate hook is added", |world, name| {
        world.machine(name).pre_terminate_hooks = hook()
    }),
    ("a hold is added", |world, name| {
        world.machine(name).hold = hold(world)
    }),
    ("its Node gets a hold", hold_node),
    ("the namespace gets a hold", |world, _| {
        world.truth.namespace_hold = hold(world)
    }),
    ("its VM is renamed", |world, name| {
        // An id that follows from the name would change with it, and a Machine with no id would lose its VM for good.
        let is_recorded = world.machine(name).vm.id.is_some();
        if let Some(index) = world
            .own_vm(name)
            .filter(|_| is_recorded && !world.reuses_ids)
        {
            world.truth.vms[index].shown.name = world.unique("renamed-");
        }
    }),
    ("its VM joins late", |world, name| {
        let is_unlinked = world.machine(name).node_ref.is_none();
        if let Some(index) = world
            .own_vm(name)
            .filter(|_| is_unlinked && !world.has_node(name))
        {
            world
                .add_node(name, &world.truth.vms[index].shown.id.clone())
                .machine = None;
        }
    }),
    ("its IP claim passes to the witness", |world, name| {
        let [old, new] = [name, "witness"].map(|name| world.machine(name).meta.uid.clone());
        for claim in world
            .truth
            .ip_claims
            .iter_mut()
            .filter(|claim| claim.owner_uids == [old.clone()])
        {
            claim.owner_uids = vec![new.clone()];
        }
    }),
    ("it is paused", |world, name| {
        world.machine(name).paused = Some("paused".to_owned())
    }),
    ("a foreign finalizer is added", |world, name| {
        world
            .machine(name)
            .finalizers
            .push("example.com/keep".to_owned())
    }),
    ("a pod lands on it", |world, name| {
        if world.has_node(name) {
            world.add_pod(name);
        }
    }),
    ("a disk is attached", |world, name| {
        if let Some(index) = world.own_vm(name) {
            let vm = &mut world.truth.vms[index];
            (vm.holds_data, vm.shown.data_disks) = (true, Some(vec![Disk::new("pvc", false)]));
        }
    }),
    ("a volume is attached inside the guest", |world, name| {
        // Only its Machine ties the record to the VM, and an admin can remove that.
        let is_linked = world.machine(name).node_ref.is_some();
        if let Some(index) = world.own_vm(name).filter(|_| is_linked) {
            world.truth.vms[index].holds_released_data = true;
            world.truth.vms[index].volumes.push("pv".to_owned());
            world.truth.attachments.push(VolumeAttachment {
                name: "csi-pv".to_owned(),
                node: world.node_name(name),
                volume: "pv".to_owned(),
            });
        }
    }),
    ("a local volume is made on it", add_local_volume),
    ("its VM is locked", |world, name| {
        if let Some(index) = world.own_vm(name) {
            world.truth.vms[index].shown.protected = true;
        }
    }),
    ("a stranger makes a VM of its name", |world, name| {
        if world.reuses_ids && world.has_vm(name) {
            return;
        }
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
        world.destroy_own_vm(name);
        world.drop_machine(name);
        world.drop_node(name);
        if !world.reuses_ids || !world.has_vm(name) {
            world.add_host_at(name, Some(world.now));
        }
    }),
];

const INTERVENTIONS: [(&str, Change); 3] = [
    ("it is held in haste", |world, name| {
        world.machine(name).hold = hold(world)
    }),
    ("its Node is held in haste", hold_node),
    ("the controller is stopped", |world, _| {
        world.truth.controller_is_down = true
    }),
];

fn hold_node(world: &mut World, name: &str) {
    if world.has_node(name) {
        world.node(name).hold = hold(world);
    }
}

impl World {
    fn strike(&mut self, changes: &[(&str, Change)], is_target: impl Fn(&Machine) -> bool) {
        let targets = self.truth.machines.iter().filter(|it| {
            !["witness", "sentinel", "far"].contains(&it.meta.name.as_str())
                && it.meta.namespace == DEFAULT_NAMESPACE
                && is_target(it)
        });
        let names: Vec<String> = targets.map(|it| it.meta.name.clone()).collect();
        let (Some(name), Some((what, change))) =
            (self.random.choice(names), self.random.choice(changes))
        else {
            return;
        };
        self.note(format!("{name}: {what}"));
        change(self, &name);
        self.oracle.observe(&self.truth);
    }

    pub fn fall_ill(&mut self) {
        let is_well = |it: &Machine| !it.is_deleting() && it.phase == Phase::Running;
        self.strike(&ILLNESSES, |it| is_well(it) && it.metal.is_none());
        self.strike(&metal::ILLNESSES, |it| is_well(it) && it.metal.is_some());
    }

    /// Aimed at the Machines that a fix may be about to touch.
    pub fn add_hazard(&mut self) {
        let is_ill = |it: &Machine| it.is_deleting() || it.phase != Phase::Running;
        if self.chance(0.75) {
            self.strike(&HAZARDS, is_ill);
        } else {
            self.strike(&survivors::CHANGES, |it| is_ill(it) && it.metal.is_none());
        }
    }

    /// Somebody sees the auditor at work, and tries to stop it halfway.
    pub fn after_write(&mut self) {
        let is_noticed = self.faults.rate > 0.0 && self.chance(0.1);
        if is_noticed {
            self.strike(&INTERVENTIONS, Machine::is_deleting);
        }
    }

    pub fn between_calls(&mut self) {
        self.advance(SignedDuration::from_millis(20));
        if self.faults.rewrites_status {
            let version = self.unique("");
            let deleting = self
                .truth
                .machines
                .iter_mut()
                .filter(|machine| machine.is_deleting());
            deleting.for_each(|machine| machine.meta.resource_version.clone_from(&version));
        }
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
        if self.chance(rate / 20.0) {
            self.note("an auditor gets SIGTERM");
            let auditor = self.random.usize(..self.signals.len());
            self.signals[auditor].send_replace(true);
        }
    }

    /// The faults that last from one pass to the next.
    pub fn change_weather(&mut self) {
        self.faults.wrong_account = self.chance(0.06);
        self.truth.controller_is_down = self.chance(0.03);
        self.truth.namespace_hold = None;
        if self.chance(0.3) {
            self.hide_or_show_folder();
        }
        if self.chance(0.2) {
            self.stop_an_orphan();
        }
        let was_rejected =
            std::mem::replace(&mut self.faults.login_rejected, self.random.f32() < 0.03);
        self.secret_version += u32::from(was_rejected);
        match self.random.u8(..60) {
            0 => self.lose_ledger(),
            1 => {
                self.note("the ledger is corrupted");
                let metadata = json!({"name": "ledger", "resourceVersion": self.unique("")});
                self.documents.insert(
                    Document::ConfigMap,
                    json!({"metadata": metadata, "data": {"ledger.json": "{"}}),
                );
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

    /// The folder holds one healthy host, since nothing else could ever tell it from a loss, and every ill one.
    fn hide_or_show_folder(&mut self) {
        if !std::mem::take(&mut self.faults.hidden).is_empty() || !self.has_machine("sentinel") {
            return;
        }
        self.note("the credentials lose sight of a folder");
        let truth = &self.truth;
        let is_inside = |vm: &&super::truth::Vm| {
            vm.shown.name == "sentinel"
                || truth
                    .machine(&vm.made_for)
                    .is_none_or(|it| it.is_deleting() || it.phase != Phase::Running)
        };
        // Once the auditor has seen a VM go, nothing could show it a copy that is made out of its sight.
        let is_of_a_deleted = |vm: &&super::truth::Vm| {
            self.writes
                .contains(&format!("delete VM {}", vm.shown.name))
        };
        self.faults.hidden = truth
            .vms
            .iter()
            .filter(|vm| is_inside(vm) && !is_of_a_deleted(vm))
            .map(|vm| vm.shown.id.clone())
            .collect();
    }

    /// As the runbook advises.
    fn stop_an_orphan(&mut self) {
        let truth = &self.truth;
        let is_orphan = |vm: &&super::truth::Vm| {
            vm.is_ours && vm.shown.state == State::Running && truth.machine(&vm.made_for).is_none()
        };
        if let Some(id) = truth
            .vms
            .iter()
            .find(is_orphan)
            .map(|vm| vm.shown.id.clone())
        {
            self.note(format!("an admin stops {id}"));
            self.stop_vm(&id);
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
        (self.truth.controller_is_down, self.truth.namespace_hold) = (false, None);
        self.secret_version += 1;
        if self
            .documents
            .get(&Document::ConfigMap)
            .is_some_and(|it| it["data"]["ledger.json"] == "{")
        {
            self.lose_ledger();
        }
    }
}
