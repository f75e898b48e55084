//! What changes in the last seconds before a write.

use serde_json::json;

use super::audits::audit;
use crate::kube::Document;
use crate::model::*;
use crate::simulation::stage::{Stage, lines};
use crate::simulation::world::World;

type Change = fn(&mut World);

/// The fix is confirmed, and `change` comes as its intent is stored.
fn as_the_intent_is_stored(action: Action, change: Change) -> Stage {
    let stage = Stage::with(|world| world.ripe_for(action));
    stage.pass();
    stage.world().traps = vec![
        ("put ledger", Box::new(|_| {})),
        ("put ledger", Box::new(change)),
    ];
    stage
}

#[test]
fn a_hold_that_lands_as_the_intent_is_stored_stops_the_write() {
    let holds: [Change; 3] = [
        |world| world.machine("w").hold = Some(String::new()),
        |world| world.node("w").hold = Some(String::new()),
        |world| world.truth.namespace_hold = Some(String::new()),
    ];
    for action in [
        Action::DeleteInstance,
        Action::SkipDrain,
        Action::ReleaseFinalizer,
        Action::Revive,
    ] {
        for hold in holds {
            let stage = as_the_intent_is_stored(action, hold);
            stage.passes(3);
            assert!(stage.world().traps.is_empty());
            assert_eq!(stage.writes(), [""; 0], "{action}");
        }
    }
}

#[test]
fn a_last_read_that_stalls_is_no_ground_for_a_write() {
    let stalls: [Change; 2] = [
        |world| world.advance(SignedDuration::from_secs(11)),
        |world| {
            let spec = json!({"holderIdentity": "rival", "leaseDurationSeconds": 45, "renewTime": world.now});
            world.documents.insert(
                Document::Lease,
                json!({"metadata": {"resourceVersion": "taken"}, "spec": spec}),
            );
        },
    ];
    for stall in stalls {
        let stage = as_the_intent_is_stored(Action::DeleteInstance, |_| {});
        stage.world().traps.push(("get Machine", Box::new(stall)));
        stage.pass();
        assert!(stage.world().traps.is_empty());
        assert_eq!(stage.writes(), [""; 0]);
    }
}

#[test]
fn leftovers_wait_for_a_hold_on_the_node_and_for_a_controller_that_is_down() {
    let doubts: [Change; 2] = [
        |world| world.node("w").hold = Some(String::new()),
        |world| world.truth.controller_is_down = true,
    ];
    for doubt in doubts {
        let stage = Stage::with(|world| world.ripe_for(Action::DeleteInstance));
        stage.world().traps = vec![("write", Box::new(doubt))];
        stage.passes(5);
        assert_eq!(stage.writes(), ["delete VM w"]);
    }
}

#[test]
fn a_host_that_is_removed_between_the_lists_is_not_reported() {
    let removals: [Change; 2] = [
        |world| {
            world.delete_machine("w", SignedDuration::ZERO);
            world.vm("w").shown.state = State::Stopped;
        },
        |world| {
            world.lose_vm("w");
            world.drop_node("w");
            world.drop_machine("w");
        },
    ];
    for remove in removals {
        let report = audit(|world| {
            world.add_host("other");
            world.traps = vec![
                ("list Machines", Box::new(|_| {})),
                ("page", Box::new(remove)),
            ];
        });
        assert_eq!(lines(&report), [""; 0]);
    }
}

#[test]
fn a_pool_that_is_being_deleted_puts_its_scope_in_no_doubt() {
    for is_drained in [true, false] {
        let report = audit(|world| {
            for name in ["a", "b", "c"] {
                world.add_host(name);
                world.delete_machine(name, SignedDuration::ZERO);
                world.machine(name).drained = is_drained;
                world.lose_vm(name);
            }
            world
                .truth
                .nodes
                .iter_mut()
                .for_each(|node| node.ready = true);
        });
        assert_eq!(
            lines(&report).is_empty(),
            is_drained,
            "{:?}",
            lines(&report)
        );
    }
}

#[test]
fn a_host_that_registers_under_another_name_after_the_list_keeps_its_vm() {
    let stage = Stage::with(|world| world.ripe_for(Action::DeleteInstance));
    stage.pass();
    let rejoin = |world: &mut World| {
        world.drop_node("w");
        world.machine("w").node_ref = None;
        world.names.insert(
            "w".to_owned(),
            ("os-w".to_owned(), "w.lan.example".to_owned()),
        );
        world.register_node("w");
        world.add_pod("w");
    };
    stage.world().traps = vec![("put ledger", Box::new(rejoin))];
    stage.passes(3);
    assert!(stage.world().traps.is_empty());
    assert_eq!(stage.writes(), [""; 0]);
}
