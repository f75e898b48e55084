//! No fix wakes a stopped health check over a host that lives.

use super::audits::{audit, objections};
use crate::model::*;
use crate::simulation::siege::add_hosts;
use crate::simulation::stage::{Stage, default_fixes, fix_of};
use crate::simulation::world::World;

const WAKES: [&str; 1] = ["wakes-health-check/workers"];
const NOTHING: [&str; 0] = [];

/// Eight of ten Machines are falsely Failed, under a limit of 40%.
fn falsely_failed_pool(is_paused: bool) -> Stage {
    let mut world = World::new(0);
    add_hosts(&mut world, "well", 2, |_, _| {});
    add_hosts(&mut world, "failed", 8, |world, name| {
        world.fail_machine(name)
    });
    world.add_health_check(Amount::Percent(40));
    world.run_health_check();
    world.pause_health_check(is_paused);
    Stage::new(world, default_fixes())
}

fn count(stage: &Stage, phase: Phase) -> usize {
    let world = stage.world();
    let machines = world.truth.machines.iter();
    machines.filter(|machine| machine.phase == phase).count()
}

#[test]
fn revivals_stop_short_of_the_limit_and_go_on_once_the_printed_pause_is_set() {
    let stage = falsely_failed_pool(false);
    let report = stage.passes(5);
    assert_eq!(
        (count(&stage, Phase::Failed), count(&stage, Phase::Deleting)),
        (5, 0)
    );
    let held = report
        .findings
        .iter()
        .find_map(|it| it.fix.as_ref())
        .unwrap();
    let (_, objection) = held.objections().next().unwrap();
    assert_eq!(objection.id, WAKES[0]);
    assert!(objection.remedy.to_string().ends_with(
        ": oc -n openshift-machine-api annotate machinehealthchecks.machine.openshift.io workers cluster.x-k8s.io/paused="
    ));
    stage.world().pause_health_check(true);
    stage.passes(3);
    assert_eq!(count(&stage, Phase::Running), 10);
}

#[test]
fn a_paused_health_check_holds_nothing() {
    let stage = falsely_failed_pool(true);
    stage.passes(3);
    assert_eq!(count(&stage, Phase::Running), 10);
}

/// `w` is ripe, `other` is Failed, and a limit of one has stopped the check.
fn beside_failed(action: Action, change: fn(&mut World)) -> Vec<String> {
    objections(&audit(|world| {
        world.ripe_for(action);
        world.add_host("other");
        world.fail_machine("other");
        world.add_health_check(Amount::Count(1));
        change(world);
    }))
}

#[test]
fn every_fix_that_ends_a_machines_illness_is_held_unless_the_other_host_has_nothing_to_lose() {
    for action in [
        Action::Revive,
        Action::DeleteInstance,
        Action::SkipDrain,
        Action::ReleaseFinalizer,
    ] {
        assert_eq!(beside_failed(action, |_| {}), WAKES, "{action}");
        let harmless: [fn(&mut World); 5] = [
            |world| world.lose_vm("other"),
            |world| {
                world.set_power("other", State::Stopped);
                world.run_kubelets();
            },
            |world| world.machine("other").has_controller_owner = false,
            // It is acting already.
            |world| world.add_health_check(Amount::Count(2)),
            |world| world.add_health_check(Amount::Count(0)),
        ];
        for (index, change) in harmless.into_iter().enumerate() {
            assert_eq!(
                beside_failed(action, change),
                NOTHING,
                "{action}, case {index}"
            );
        }
    }
}

#[test]
fn a_status_that_is_ahead_of_the_lists_or_behind_them_is_believed() {
    let third_is_failed = |counted: u32| {
        objections(&audit(|world| {
            world.ripe_for(Action::Revive);
            add_hosts(world, "other", 2, |world, name| world.fail_machine(name));
            world.add_health_check(Amount::Count(1));
            world.truth.health_check.as_mut().unwrap().counted_unhealthy = Some(counted);
        }))
    };
    assert_eq!(third_is_failed(3), NOTHING);
    assert_eq!(third_is_failed(2), WAKES);
    let says_stopped: fn(&mut World) = |world| {
        world.add_health_check(Amount::Count(2));
        world.truth.health_check.as_mut().unwrap().short_circuited = true;
    };
    assert_eq!(beside_failed(Action::Revive, says_stopped), WAKES);
}

#[test]
fn a_deletion_that_may_end_by_itself_is_counted_as_gone() {
    let report = audit(|world| {
        world.ripe_for(Action::Revive);
        add_hosts(world, "other", 1, |world, name| world.fail_machine(name));
        add_hosts(world, "going", 3, |world, name| {
            world.delete_machine(name, time::minutes(1))
        });
        world.add_health_check(Amount::Count(1));
    });
    assert_eq!(objections(&report), WAKES);
}

#[test]
fn health_checks_that_cannot_be_read_hold_a_fix_only_beside_a_host_that_one_could_destroy() {
    let unread: fn(&mut World) = |world| _ = world.faults.failing.insert(Kind::HealthChecks);
    assert_eq!(
        beside_failed(Action::Revive, unread),
        ["health-checks-unread"]
    );
    let alone = audit(|world| {
        world.ripe_for(Action::Revive);
        unread(world);
    });
    assert_eq!(fix_of(&alone, "w").1.status, FixStatus::Ready);
}

#[test]
fn a_host_that_is_off_has_nothing_to_lose_only_once_its_disks_were_read() {
    fn stopped(world: &mut World) {
        world.faults.lists_no_disks = true;
        world.set_power("other", State::Stopped);
        world.run_kubelets();
    }
    assert_eq!(beside_failed(Action::Revive, stopped), NOTHING);
    let doubts: [fn(&mut World); 4] = [
        |world| {
            stopped(world);
            world.attach_disk("other");
            world.node("other").volumes.clear();
            world.truth.attachments.clear();
        },
        |world| {
            stopped(world);
            world.vm("other").shown.data_disks = None;
        },
        |world| {
            stopped(world);
            world.vm("other").shown.protected = true;
        },
        |world| {
            stopped(world);
            world.node("other").volumes.push("pv".to_owned());
        },
    ];
    for (index, doubt) in doubts.into_iter().enumerate() {
        assert_eq!(beside_failed(Action::Revive, doubt), WAKES, "case {index}");
    }
}
