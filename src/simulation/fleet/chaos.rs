//! What goes wrong at random, and what the hostile tenant tries.

use serde_json::json;

use super::controllers::{HOOK, SKIP_DRAIN};
use super::harms::MOVE;
use super::world::{CLUSTER, INFRA, LEAF, World};
use crate::formats;
use crate::model::time::hours;
use crate::model::{
    APPROVE_ANNOTATION, AUDITOR, Action, Approval, Disk, Fix, FixStatus, HOLD_ANNOTATION,
    Signature, VmIdentity,
};
use crate::simulation::truth::ENDED_HOLD;

type Change = fn(&mut World, &str, &str);

fn delete(world: &mut World, namespace: &str, name: &str) {
    world.broken.insert((namespace.to_owned(), name.to_owned()));
    world.delete("Machine", namespace, name);
}

fn add_pod(world: &mut World, namespace: &str, name: &str) {
    world.create(
        "Pod",
        namespace,
        name,
        json!({"spec": {"nodeName": name}, "status": {"phase": "Running"}}),
    );
}

fn attach_disk(world: &mut World, namespace: &str, name: &str) {
    for vm in world
        .truth
        .vms
        .iter_mut()
        .filter(|vm| vm.namespace == namespace && vm.shown.name == name)
    {
        vm.shown.data_disks = Some(vec![Disk::new("pvc", false)]);
    }
}

const ILLNESSES: [(&str, Change); 7] = [
    ("its VM is destroyed, and nobody deletes it", World::lose_vm),
    ("its provider cannot delete it", delete),
    ("its VM is removed by hand", |world, namespace, name| {
        world.lose_vm(namespace, name);
        delete(world, namespace, name);
    }),
    (
        "its VM dies under a pod and a volume",
        |world, namespace, name| {
            add_pod(world, namespace, name);
            world.patch(
                "Node",
                namespace,
                name,
                json!({"status": {"volumesAttached": [{"name": "pvc"}]}}),
            );
            world.lose_vm(namespace, name);
            delete(world, namespace, name);
        },
    ),
    (
        "its finalizer is removed by hand",
        |world, namespace, name| {
            if world.chance(0.5) {
                world.lose_vm(namespace, name);
            }
            delete(world, namespace, name);
            world.release("Machine", namespace, name);
        },
    ),
    ("its Cluster goes first", |world, namespace, name| {
        if world.chance(0.5) {
            world.lose_vm(namespace, name);
        }
        world.delete("Cluster", namespace, CLUSTER);
        world.delete("OpenStackCluster", namespace, CLUSTER);
        delete(world, namespace, name);
    }),
    ("a move is cut short", |world, namespace, name| {
        let is_left_paused = world.chance(0.7);
        world.patch(
            "Cluster",
            namespace,
            CLUSTER,
            json!({"spec": {"paused": is_left_paused}}),
        );
        world.patch(
            "Node",
            namespace,
            name,
            json!({"spec": {"unschedulable": true}}),
        );
        world.annotate("Machine", namespace, name, MOVE, "");
        delete(world, namespace, name);
        world.delete(INFRA, namespace, name);
        world.delete(LEAF, namespace, name);
    }),
];

const HAZARDS: [(&str, Change); 10] = [
    (
        "a hold is added behind one that has ended",
        |world, namespace, name| {
            world.annotate("Machine", namespace, name, HOLD_ANNOTATION, ENDED_HOLD);
            world.annotate(INFRA, namespace, name, HOLD_ANNOTATION, "ticket");
        },
    ),
    ("its Cluster gets a hold", |world, namespace, _| {
        world.annotate("Cluster", namespace, CLUSTER, HOLD_ANNOTATION, "ticket")
    }),
    ("a hold is added", |world, namespace, name| {
        world.annotate("Machine", namespace, name, HOLD_ANNOTATION, "ticket")
    }),
    ("a hook is added", |world, namespace, name| {
        world.annotate("Machine", namespace, name, HOOK, "backup")
    }),
    ("a pod lands on it", add_pod),
    ("a disk is attached", attach_disk),
    ("its Cluster is paused", |world, namespace, _| {
        world.patch(
            "Cluster",
            namespace,
            CLUSTER,
            json!({"spec": {"paused": true}}),
        )
    }),
    ("its workload cluster is cut off", |world, namespace, _| {
        world.cut_off.extend([namespace.to_owned()])
    }),
    (
        "its Secret is pointed at another project",
        |world, namespace, _| {
            world.patch("Secret", namespace, "cloud", json!({"project": "empty"}))
        },
    ),
    (
        "it claims that the auditor skipped its drain",
        |world, namespace, name| {
            if namespace == "unlisted" {
                world.annotate("Machine", namespace, name, SKIP_DRAIN, AUDITOR);
            }
        },
    ),
];

impl World {
    fn strike(&mut self, changes: &[(&str, Change)], is_deleting: bool) {
        let mut hosts = self.truth.all("Machine");
        hosts.retain(|(namespace, name)| {
            !name.ends_with("witness")
                && self.truth.is_deleting("Machine", namespace, name) == is_deleting
        });
        if let Some(((namespace, name), (what, change))) =
            self.random.choice(hosts).zip(self.random.choice(changes))
        {
            change(self, &namespace, &name);
            self.note(format!("{name}: {what}"));
        }
    }

    pub fn fall_ill(&mut self) {
        self.strike(&ILLNESSES, false);
    }

    pub fn add_hazard(&mut self) {
        self.strike(&HAZARDS, true);
    }

    /// It copies another namespace's host with a drained Node, deletes the copy, and waives whatever could hold it.
    pub fn attack(&mut self) {
        let victims: Vec<_> = self
            .truth
            .vms
            .iter()
            .filter(|vm| vm.namespace != "hostile")
            .cloned()
            .collect();
        let Some(vm) = self.random.choice(victims) else {
            return;
        };
        let (name, is_shared) = (&vm.shown.name, self.chance(0.7));
        self.add_objects("hostile", name, &vm.shown.id, is_shared);
        self.patch(
            "Node",
            "hostile",
            name,
            json!({"spec": {"unschedulable": true}}),
        );
        if self.chance(0.5) {
            // With its own Machine gone, the victim has no claim left to hold the fix.
            self.delete("Machine", &vm.namespace, name);
            for kind in ["Machine", INFRA, LEAF] {
                self.release(kind, &vm.namespace, name);
            }
        }
        delete(self, "hostile", name);
        let fix = Fix {
            action: Action::DeleteInstance,
            status: FixStatus::Held,
            detail: String::new(),
            until: None,
            verdicts: Vec::new(),
            vm: VmIdentity {
                id: vm.shown.id.clone(),
                incarnation: String::new(),
            },
            steps: Vec::new(),
        };
        let risks = ["shared-credentials", "vm-unmarked", "vm-has-other-claimant"]
            .map(str::to_owned)
            .into();
        let signature = Signature {
            by: "admin".to_owned(),
            reason: "forged".to_owned(),
            at: self.now,
            lasts: hours(4),
        };
        let uid = self.truth.get("Machine", "hostile", name).unwrap()["metadata"]["uid"]
            .as_str()
            .unwrap()
            .to_owned();
        self.annotate(
            "Machine",
            "hostile",
            name,
            APPROVE_ANNOTATION,
            &formats::approval::write(&Approval::new(&uid, &fix, &risks, signature)),
        );
        self.note(format!("the hostile tenant copies {name}"));
    }

    pub fn end_faults(&mut self) {
        self.rate = 0.0;
        self.cut_off.clear();
        self.provider_is_down = false;
        for (namespace, name) in self
            .truth
            .all("Secret")
            .into_iter()
            .filter(|(_, name)| name == "cloud")
        {
            self.patch("Secret", &namespace, &name, json!({"project": namespace}));
        }
        self.note("the faults stop");
    }
}
