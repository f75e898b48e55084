//! A person's `fix` on a management cluster.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::story::{auditor, finish, race};
use super::world::{CLUSTER, INFRA, LEAF, World};
use crate::engine::{Batch, Order};
use crate::model::time::minutes;
use crate::model::{AUDITOR, Failure, SignedDuration};
use crate::stop::Stop;

/// `fix NAME --yes`. Gives a line for each member.
fn fix(world: &Arc<Mutex<World>>, name: &str) -> Result<String, Failure> {
    fix_while(world, name, |_| {})
}

/// The world changes once the plan is made.
fn fix_while(
    world: &Arc<Mutex<World>>,
    name: &str,
    change: impl FnOnce(&mut World),
) -> Result<String, Failure> {
    let (_signal, stop) = Stop::by_hand();
    let mut person = auditor(world, 0, stop);
    person.collector.policy.confirm_after = SignedDuration::from_secs(30);
    let order = Order {
        names: &[name.to_owned()],
        waivers: &BTreeSet::new(),
        timeout: minutes(20),
    };
    let batch = finish(Batch::plan(&mut person, &order))?;
    change(&mut world.lock().unwrap());
    let standings = finish(batch.see_through(&mut person)).standings;
    let lines = standings
        .iter()
        .map(|(member, standing)| format!("{} {standing:?}\n", member.name));
    Ok(lines.collect())
}

fn has(world: &Arc<Mutex<World>>, kind: &str, name: &str) -> bool {
    world.lock().unwrap().truth.get(kind, "own", name).is_some()
}

/// Its VM is gone, and its provider will never let go.
fn strand(world: &mut World, name: &str) {
    world.broken.insert(("own".to_owned(), name.to_owned()));
    world.lose_vm("own", name);
    world.delete("Machine", "own", name);
    world.reconcile();
}

#[test]
fn the_control_plane_of_a_deleted_cluster_is_finished_only_after_its_workers() {
    let mut world = World::new(0);
    for name in ["own-witness", "own-w-2"] {
        let label = json!({"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}});
        world.patch("Machine", "own", name, label);
    }
    world.patch(
        "Cluster",
        "own",
        CLUSTER,
        json!({"metadata": {"finalizers": ["cluster.cluster.x-k8s.io"]}}),
    );
    world.delete("Cluster", "own", CLUSTER);
    strand(&mut world, "own-w-1");
    strand(&mut world, "own-w-2");
    world.advance(minutes(10));
    let world = Arc::new(Mutex::new(world));

    let lines = fix(&world, "own-w-2").unwrap();
    assert!(
        lines.contains("its Cluster still has the worker own-w-1"),
        "{lines}"
    );
    assert_eq!(world.lock().unwrap().writes, [""; 0]);

    let lines = fix(&world, "own-w-1").unwrap();
    assert!(!has(&world, "Machine", "own-w-1"), "{lines}");
    (0..3).for_each(|_| race(&world, 1));
    assert!(
        has(&world, "Machine", "own-w-2"),
        "a daemon finished the control plane"
    );

    let lines = fix(&world, "own-w-2").unwrap();
    assert!(
        lines.contains("Done") && !has(&world, "Machine", "own-w-2"),
        "{lines}"
    );
}

#[test]
fn a_part_is_not_called_gone_while_its_kind_cannot_be_listed() {
    let mut world = World::new(0);
    strand(&mut world, "own-w-1");
    world.release("Machine", "own", "own-w-1");
    world.delete("Node", "own", "own-w-1");
    world.advance(minutes(10));
    let world = Arc::new(Mutex::new(world));
    (0..3).for_each(|_| race(&world, 1));
    assert!(!has(&world, INFRA, "own-w-1"));
    let lines = fix(&world, "own-w-1").unwrap();
    assert!(lines.contains("no longer exists"), "{lines}");

    world.lock().unwrap().unlistable.insert(INFRA);
    let answer = fix(&world, "own-w-1").unwrap_err().to_string();
    assert!(
        answer.contains("cannot tell whether own-w-1 still exists"),
        "{answer}"
    );
}

#[test]
fn the_lease_of_another_cluster_does_not_end_a_fix() {
    let mut world = World::new(0);
    strand(&mut world, "own-w-1");
    world.delete("Machine", "sharing", "sharing-w-1");
    world
        .broken
        .insert(("sharing".to_owned(), "sharing-w-1".to_owned()));
    world.forbidden = Some(format!("{AUDITOR}.sharing.{CLUSTER}"));
    world.advance(minutes(10));
    let world = Arc::new(Mutex::new(world));
    let lines = fix(&world, "own-w-1").unwrap();
    assert!(lines.starts_with("own-w-1 Done"), "{lines}");

    world.lock().unwrap().unlistable.insert(INFRA);
    let answer = fix(&world, "own-w-1").unwrap_err().to_string();
    assert!(answer.contains("not wholly listed"), "{answer}");
}

#[test]
fn a_list_of_another_providers_parts_does_not_keep_a_machine_from_being_gone() {
    let mut world = World::new(0);
    strand(&mut world, "own-w-1");
    let reference = json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "AWSMachine"});
    let patch = json!({"spec": {"infrastructureRef": reference}});
    world.patch("Machine", "sharing", "sharing-w-1", patch);
    world.unlistable.insert("AWSMachine");
    world.advance(minutes(10));
    let world = Arc::new(Mutex::new(world));
    let lines = fix(&world, "own-w-1").unwrap();
    assert!(lines.starts_with("own-w-1 Done"), "{lines}");
    assert!(!has(&world, "Machine", "own-w-1"));
}

#[test]
fn a_part_is_not_called_done_when_its_kind_cannot_be_listed_after_the_plan() {
    let mut world = World::new(0);
    strand(&mut world, "own-w-1");
    world.release("Machine", "own", "own-w-1");
    world.delete("Node", "own", "own-w-1");
    world.advance(minutes(10));
    let world = Arc::new(Mutex::new(world));
    let lines = fix_while(&world, "own-w-1", |world| {
        world.unlistable.extend([INFRA, LEAF]);
    })
    .unwrap();
    assert!(lines.starts_with("own-w-1 NotDone"), "{lines}");
    assert!(has(&world, INFRA, "own-w-1"));
}
