//! The clusters that the properties start from.

use std::path::{Path, PathBuf};

use serde_json::Value;
use strum::VariantArray;

use crate::engine::Reading;
use crate::files::MemoryBudget;
use crate::inventory::InventoryFile;
use crate::model::*;
use crate::simulation::stage::{Stage, every_fix};
use crate::simulation::story;
use crate::simulation::world::{Bug, IdForm, Naming, World};

const STORIES: u64 = 40;

/// Each cloud's providerID, and how its Nodes are named.
const CLOUDS: [(IdForm, Naming); 8] = [
    (
        |_, serial| format!("aws:///eu-west-1a/i-0a{serial:015x}"),
        Naming::LikeAddress,
    ),
    (
        |name, _| {
            format!(
                "azure:///subscriptions/s/resourceGroups/RG/providers/Microsoft.Compute/virtualMachines/{name}"
            )
        },
        Naming::LikeMachine,
    ),
    (
        |name, _| format!("gce://project/europe-west1-b/{name}"),
        Naming::HostnameWithDomain,
    ),
    (
        |_, serial| format!("openstack:///{}", uuid(serial)),
        Naming::LikeMachine,
    ),
    (
        |_, serial| format!("vsphere://{}", uuid(serial).to_uppercase()),
        Naming::HostnameWithDomain,
    ),
    (
        |_, serial| format!("nutanix://{}", uuid(serial)),
        Naming::LikeMachine,
    ),
    (
        |_, serial| format!("ovirt://{}", uuid(serial)),
        Naming::HostnameWithDomain,
    ),
    (|name, _| format!("kubevirt://{name}"), Naming::LikeMachine),
];

fn uuid(serial: u64) -> String {
    format!("4210a1b2-c3d4-e5f6-0718-{serial:012x}")
}

#[derive(Clone)]
pub struct Sample {
    pub name: String,
    pub survey: Survey,
    pub ledger_state: LedgerState,
    pub now: Timestamp,
}

impl Sample {
    fn of(name: String, reading: Reading) -> Self {
        Self {
            name,
            survey: reading.survey,
            ledger_state: reading.ledger_state,
            now: reading.now,
        }
    }

    pub fn report(&self) -> Report {
        self.report_under(&policy())
    }

    pub fn report_without(&self, action: Action) -> Report {
        let mut policy = policy();
        policy.fixes.remove(&action);
        self.report_under(&policy)
    }

    fn report_under(&self, policy: &Policy) -> Report {
        let reading = Reading {
            survey: self.survey.clone(),
            ledger_state: self.ledger_state.clone(),
            now: self.now,
        };
        reading.decide(policy).0
    }
}

fn policy() -> Policy {
    let mut policy = every_fix();
    policy.fix_bare_metal = true;
    policy.ages.insert(Age::DELETE_ORPHAN, SignedDuration::ZERO);
    policy
}

pub fn all() -> Vec<Sample> {
    let fixtures = fixtures();
    let completed: Vec<Sample> = fixtures.iter().cloned().map(complete).collect();
    [fixtures, completed, ripe_worlds(), stories()].concat()
}

fn load(input: PathBuf, inventory: Option<PathBuf>) -> Vec<Sample> {
    let loaded =
        crate::offline::load(std::slice::from_ref(&input), &mut MemoryBudget::default()).unwrap();
    let sample = |loaded: crate::offline::Loaded| {
        let mut capture = loaded.capture;
        if let Some(path) = inventory.clone() {
            let file = InventoryFile {
                path,
                is_complete: false,
            };
            capture
                .survey
                .set_inventories(vec![file.read_for(&capture.survey).unwrap()]);
        }
        if let Some(ledgers) = &mut capture.ledgers {
            ledgers.open_for(&capture.survey);
        }
        Sample {
            name: input.display().to_string(),
            survey: capture.survey,
            ledger_state: LedgerState {
                ledgers: capture.ledgers,
                ..LedgerState::default()
            },
            now: capture.now,
        }
    };
    loaded.into_iter().map(sample).collect()
}

fn fixtures() -> Vec<Sample> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut samples = load(
        root.join("examples/cluster.yaml"),
        Some(root.join("examples/inventory.json")),
    );
    for path in [
        "snapshot-v1.json",
        "release-f40a36d/snapshot.json",
        "release-3cfb926/snapshot.json",
    ] {
        samples.extend(load(root.join("tests/fixtures").join(path), None));
    }
    let reports = root.join("tests/fixtures/reports");
    let expected: Value =
        serde_json::from_slice(&std::fs::read(reports.join("expected.json")).unwrap()).unwrap();
    let cases = expected.as_object().unwrap().iter();
    for (name, _) in cases.filter(|(_, row)| row["refusal"].is_null()) {
        let existing =
            |file: &str| Some(reports.join(name).join(file)).filter(|path| path.exists());
        let input = existing("input.yaml").or(existing("input"));
        samples.extend(load(
            input.unwrap_or_else(|| reports.join(name)),
            existing("inventory.json"),
        ));
    }
    samples
}

/// Most fixtures lack lists, which holds every fix. Here nothing was left out, and only Ready Nodes have VMs.
fn complete(mut sample: Sample) -> Sample {
    let is_cloud_unread = sample
        .survey
        .snapshots()
        .all(|it| it.inventories.is_empty());
    let nodes = sample.survey.snapshots().flat_map(|it| &it.nodes);
    let vm_of = |node: &Node| {
        Some(Instance {
            id: node.vm_id.clone().filter(|_| node.ready)?,
            name: node
                .machine
                .as_ref()
                .map_or(&node.meta.name, |it| &it.path.name)
                .clone(),
            state: State::Running,
            template: Some(false),
            data_disks: Some(Vec::new()),
            ..Instance::default()
        })
    };
    let instances = nodes.filter_map(vm_of).collect::<Vec<_>>().into();
    if is_cloud_unread {
        sample.survey.set_inventories(vec![Inventory {
            instances,
            ..Inventory::default()
        }]);
    }
    sample.survey.snapshots_mut().for_each(list_everything);
    sample.name += ", completed";
    sample
}

fn list_everything(snapshot: &mut Snapshot) {
    for kind in [
        Kind::Nodes,
        Kind::Pods,
        Kind::VolumeAttachments,
        Kind::PersistentVolumes,
    ] {
        snapshot
            .coverage
            .record(Query::all(kind), ReadResult::complete());
    }
}

/// Two passes in which every write is refused, and what a pass reads only of a suspect.
fn read(name: String, stage: &Stage) -> Sample {
    stage.world().faults.refused = vec![""];
    stage.pass_and_wait(time::minutes(45));
    let mut sample = Sample::of(name, stage.try_pass().unwrap().reading);
    let (snapshot, truth) = (&mut sample.survey.audited, stage.world().truth.clone());
    (snapshot.pods, snapshot.attachments, snapshot.local_volumes) =
        (truth.pods, truth.attachments, truth.local_volumes);
    list_everything(snapshot);
    answer_look_ups(snapshot);
    sample
}

/// Host `w` is ripe for each fix, on each cloud.
pub fn ripe_worlds() -> Vec<Sample> {
    let mut samples = Vec::new();
    for (id_form, naming) in CLOUDS {
        for action in Action::VARIANTS {
            let mut world = World::new(0);
            (world.id_form, world.naming) = (Some(id_form), naming);
            for (name, address) in [("witness", "10.0.0.7"), ("w", "fd00::9")] {
                world.add_host(name);
                world.machine(name).addresses.push(address.to_owned());
                world.node(name).addresses.push(address.to_owned());
            }
            world.give_bug("w", Bug::BrokenSpec);
            world.ripe_for(*action);
            let name = format!("{action} on {}", id_form("w", 0));
            samples.push(read(name, &Stage::new(world, policy())));
        }
    }
    samples
}

fn stories() -> Vec<Sample> {
    let sample = |seed: u64| {
        let mut stage = story::begin(seed);
        stage.policy = policy();
        let mut world = stage.world();
        world.faults.rate = 0.0;
        world.reconcile();
        drop(world);
        read(format!("story {seed}"), &stage)
    };
    (1..=STORIES).map(sample).collect()
}

/// As the engine would ask next, so that no fix is held only for a look-up that a change has made due.
pub fn answer_look_ups(snapshot: &mut Snapshot) {
    let machines = || snapshot.machines.iter();
    let nodes = || snapshot.nodes.iter();
    let listed = || {
        snapshot
            .inventories
            .iter()
            .flat_map(|it| it.instances.iter())
    };
    let ids = machines()
        .filter_map(|it| it.vm.id.clone())
        .chain(nodes().filter_map(|it| it.vm_id.clone()))
        .chain(listed().map(|it| it.id.clone()));
    let names = machines()
        .map(|it| it.vm_name().to_owned())
        .chain(nodes().map(|it| it.meta.name.clone()))
        .chain(nodes().filter_map(|it| Some(it.machine.as_ref()?.path.name.clone())));
    let keys: Vec<Key> = ids.map(Key::Id).chain(names.map(Key::Name)).collect();
    let live = snapshot.inventories.iter_mut();
    for inventory in live.filter(|it| it.scope.is_some() && it.error.is_none()) {
        for key in &keys {
            let fits = |vm: &&Instance| match key {
                Key::Id(id) => vm.id == *id,
                Key::Name(name) => vm.name == *name,
            };
            let found: Vec<Instance> = inventory.instances.iter().filter(fits).cloned().collect();
            let answer = if found.is_empty() {
                Answer::Absent
            } else {
                Answer::Present(found)
            };
            inventory.record(key.clone(), answer);
        }
    }
}
