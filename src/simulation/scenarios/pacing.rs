//! When a fix waits, when it tries again, and what each try costs of the budget.

use crate::engine::Pass;
use crate::model::time::{hours, minutes};
use crate::model::*;
use crate::simulation::siege::{add_hosts, stuck_without_vm};
use crate::simulation::stage::{Runs, Stage, default_fixes, fix_of};
use crate::simulation::world::World;

const DELETED_VM: &str = "vm-of-w";

type Change = fn(&mut World);

/// `w`'s VM is ripe for deletion, and has had its first sighting.
fn sighted(change: Change) -> Stage {
    let stage = Stage::with(|world| {
        world.ripe_for(Action::DeleteInstance);
        change(world);
    });
    stage.pass();
    stage
}

fn pass_after(stage: &Stage, gap: SignedDuration) -> Pass {
    stage.world().advance(gap);
    stage.try_pass().unwrap()
}

fn ledger(pass: Pass) -> Ledger {
    pass.reading.ledger_state.ledgers.unwrap().audited
}

/// As the next process reads it, with fixes off.
fn stored_ledger(stage: &Stage) -> Ledger {
    let reader = Stage {
        policy: Policy::default(),
        runs: Runs::OnePass,
        world: stage.world.clone(),
    };
    ledger(reader.try_pass().unwrap())
}

fn deletes(stage: &Stage) -> usize {
    stage
        .world()
        .trace
        .iter()
        .filter(|line| line.contains(": delete VM w"))
        .count()
}

/// The VM is deleted, and its Machine and its port's listing go before the port can.
fn with_port_left(trouble: Change) -> Stage {
    let stage = sighted(|world| {
        let id = Some(DELETED_VM.to_owned());
        DELETED_VM.clone_into(&mut world.vm("w").shown.id);
        (world.machine("w").vm.id, world.node("w").vm_id) = (id.clone(), id.clone());
        world.truth.ports[1].shown.attached_to = id;
    });
    stage.world().traps = vec![(
        "write",
        Box::new(|world| world.faults.resources = Some(CloudErrorKind::Throttled)),
    )];
    stage.pass();
    let world = &mut *stage.world();
    world.drop_machine("w");
    world.drop_node("w");
    world.faults.resources = None;
    trouble(world);
    Stage {
        policy: default_fixes(),
        runs: Runs::OnePass,
        world: stage.world.clone(),
    }
}

#[test]
fn a_noted_port_is_remembered_through_an_outage_and_forgotten_once_it_has_gone() {
    let cases: [(bool, Change); 6] = [
        (true, |world| {
            world.faults.resources = Some(CloudErrorKind::Throttled)
        }),
        (true, |world| world.faults.wrong_account = true),
        // The cloud has not yet unbound it from the VM that has gone.
        (true, |world| {
            world.truth.ports[1].shown.attached_to = Some(DELETED_VM.to_owned())
        }),
        (false, |world| {
            world.faults.resources = Some(CloudErrorKind::Credentials)
        }),
        (false, |world| {
            world.truth.ports[1].shown.attached_to = world.truth.ports[0].shown.attached_to.clone()
        }),
        (false, |world| {
            world.truth.ports[1].shown.other_cluster = Some("other".to_owned())
        }),
    ];
    for (index, (is_deleted, trouble)) in cases.into_iter().enumerate() {
        let stage = with_port_left(trouble);
        let first = stage.pass();
        assert!(
            first
                .cleanups
                .iter()
                .all(|(object, _)| object.namespace == DEFAULT_NAMESPACE)
        );
        stage.world().faults = Default::default();
        stage.passes(2);
        assert_eq!(
            stage.writes().contains(&"delete port w-0".to_owned()),
            is_deleted,
            "case {index}"
        );
        let ledger = stored_ledger(&stage);
        assert!(
            ledger
                .records
                .values()
                .all(|record| record.cleanup.is_none()),
            "case {index}"
        );
        assert_eq!(ledger.spent.len(), 1, "a cleanup costs nothing");
    }
}

#[test]
fn a_delete_that_is_under_way_is_asked_for_again_after_ten_minutes_and_at_no_cost() {
    let stage = sighted(|world| {
        world.truth.is_cloud_stuck = true;
        world.truth.ports.clear();
    });
    for (gap, count) in [(0, 1), (9, 1), (2, 2)] {
        pass_after(&stage, minutes(gap));
        assert_eq!(
            (deletes(&stage), stored_ledger(&stage).spent.len()),
            (count, 1)
        );
    }
}

#[test]
fn a_slow_cloud_is_not_polled_without_a_pause() {
    let stage = Stage {
        runs: Runs::FollowUps,
        ..sighted(|world| world.truth.is_cloud_stuck = true)
    };
    stage.pass();
    assert!(
        stage.world().calls["put ledger"] < 40,
        "{:?}",
        stage.world().calls
    );
}

#[test]
fn a_delete_is_judged_vain_only_when_the_cloud_has_had_its_time() {
    let is_vain = |stage: &Stage, gap: i64| {
        let looker = Stage {
            policy: Policy {
                remember: true,
                ..Policy::default()
            },
            runs: Runs::OnePass,
            world: stage.world.clone(),
        };
        pass_after(&looker, minutes(gap));
        stored_ledger(stage).spent.is_empty()
    };
    let running = sighted(|world| world.faults.ignored = vec!["delete VM"]);
    running.try_pass().unwrap();
    assert_eq!(
        fix_of(&running.try_pass().unwrap().report, "w").1.status,
        FixStatus::Pending
    );
    for _ in 0..2 {
        assert_eq!([is_vain(&running, 1), is_vain(&running, 1)], [false, true]);
        running.try_pass().unwrap();
    }
    // A VM that is stopped may be on its way out, the first time.
    let stopped = sighted(|world| {
        world.faults.ignored = vec!["delete VM"];
        world.set_power("w", State::Stopped);
    });
    for expected in [false, true] {
        stopped.try_pass().unwrap();
        assert_eq!(is_vain(&stopped, 5), expected);
    }
}

#[test]
fn waiting_is_for_what_time_will_bring_and_nothing_else() {
    let refused = sighted(|world| world.faults.refused = vec!["delete VM"]);
    refused.try_pass().unwrap();
    assert!(!refused.try_pass().unwrap().is_unsettled());

    fn namesake(world: &mut World) {
        world.add_vm("w", "", None).shown.owned = Some(false);
    }
    let after_own_delete: [(bool, Change); 3] = [
        (true, |_| {}),
        (false, |world| world.machine("w").hold = Some(String::new())),
        (false, |world| {
            world.node("w").ready = false;
            namesake(world);
        }),
    ];
    for (index, (is_awaited, change)) in after_own_delete.into_iter().enumerate() {
        let stage = sighted(|world| world.node_lag = hours(1));
        stage.try_pass().unwrap();
        change(&mut stage.world());
        assert_eq!(
            stage.try_pass().unwrap().is_unsettled(),
            is_awaited,
            "case {index}"
        );
    }
    let held = Stage::with(|world| {
        world.ripe_for(Action::ReleaseFinalizer);
        namesake(world);
    });
    assert!(!held.try_pass().unwrap().is_unsettled());
}

#[test]
fn two_decisions_in_one_look_are_one_sighting() {
    let mut stage = sighted(|_| {});
    stage.policy.confirm_after = SignedDuration::ZERO;
    add_hosts(&mut stage.world(), "new", 1, stuck_without_vm);
    stage.pass();
    assert!(
        !stage.writes().is_empty() && !stage.writes().concat().contains("new-0"),
        "{:?}",
        stage.writes()
    );
}

#[test]
fn a_ready_fix_names_the_flag_that_switches_it_on() {
    for (action, fixes, flag) in [
        (Action::Revive, &[][..], "--fix "),
        (Action::Revive, &[Action::SkipDrain], "--fix=revive "),
        (Action::MarkFailed, &[], "--fix=mark-failed "),
    ] {
        let mut stage = Stage::with(|world| world.ripe_for(action));
        stage.policy.fixes = fixes.iter().copied().collect();
        assert!(
            fix_of(&stage.passes(3), "w").1.detail.contains(flag),
            "{flag}"
        );
    }
}

#[test]
fn a_person_waits_only_for_an_absence_and_not_for_an_old_back_off() {
    let by_hand = |stage: &mut Stage| {
        let began = stage.world().now;
        let id = stage.world().machine("w").meta.uid.clone();
        let fixes = std::mem::take(&mut stage.policy.fixes);
        let plan = fix_of(&stage.try_pass().unwrap().report, "w")
            .1
            .steps
            .clone();
        stage.policy.fixes = fixes;
        stage.policy.by_hand = Some(ByHand {
            began,
            agreed_steps: [(id, plan.into_iter().collect())].into(),
            ..ByHand::default()
        });
    };
    for (action, is_at_once) in [
        (Action::DeleteInstance, true),
        (Action::ReleaseFinalizer, false),
    ] {
        let mut stage = Stage::with(|world| world.ripe_for(action));
        by_hand(&mut stage);
        (0..2).for_each(|_| drop(stage.try_pass()));
        assert_eq!(!stage.writes().is_empty(), is_at_once);
    }
    let mut stage = sighted(|world| world.faults.refused = vec!["delete VM"]);
    stage.try_pass().unwrap();
    by_hand(&mut stage);
    (0..3).for_each(|_| drop(stage.try_pass()));
    assert_eq!(deletes(&stage), 2);
}

#[test]
fn another_credential_stands_in_only_for_the_vm_that_it_deleted() {
    let stage = sighted(|world| {
        let scope = world.machine("w").vm.scope.as_mut().unwrap();
        scope.credential.source = CredentialSource::Secret("missing".to_owned());
    });
    stage.pass();
    stage.world().drop_node("w");
    stage.world().machine("w").vm.id = Some("never-seen".to_owned());
    stage.passes(4);
    assert!(deletes(&stage) == 1 && stage.world().has_machine("w"));
}

#[test]
fn a_deletion_that_took_effect_is_never_given_back_to_the_budget() {
    for is_ignored in [false, true] {
        let stage = Stage::with(|world| {
            world.ripe_for(Action::DeleteInstance);
            world
                .faults
                .ignored
                .extend(is_ignored.then_some("delete VM"));
        });
        stage.pass();
        let mut ledger = ledger(stage.try_pass().unwrap());
        let deletion = |ledger: &Ledger| {
            let mut spent = ledger.spent.iter().cloned();
            spent.find(|spend| matches!(spend.step, Some(StepId::DeleteVm { .. })))
        };
        let spend = deletion(&ledger).unwrap();
        ledger.refund(&spend.object, &spend.step.unwrap());
        assert_eq!(deletion(&ledger).is_none(), is_ignored);
    }
}
