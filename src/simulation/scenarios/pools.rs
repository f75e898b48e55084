//! `replace`, `nudge`, the pause of a health check, and a person's batch.

use super::audits::objections;
use crate::model::time::{hours, minutes};
use crate::model::*;
use crate::simulation::stage::{Stage, default_fixes, fix_of, lines};
use crate::simulation::world::World;

/// Four of six workers are falsely Failed, under a health check that acts on two.
fn stopped_pool() -> Stage {
    let mut world = World::new(0);
    (1..=6).for_each(|number| world.add_host(&format!("w-{number}")));
    world.form_pool();
    world.add_health_check(Amount::Count(2));
    (1..=4).for_each(|number| world.fail_machine(&format!("w-{number}")));
    world.run_health_check();
    Stage::new(world, default_fixes())
}

fn fix(stage: &Stage, names: &[&str]) -> Vec<String> {
    let standings = stage.fix(names, false, None).unwrap();
    assert_eq!(stage.world().oracle.violations, [""; 0]);
    standings
        .iter()
        .map(|(member, standing)| format!("{} {standing:?}", member.name))
        .collect()
}

#[track_caller]
fn has(lines: &[String], words: &[&str]) {
    assert!(
        lines
            .iter()
            .any(|line| words.iter().all(|word| line.contains(word))),
        "no {words:?} in {lines:#?}"
    );
}

fn is_paused(stage: &Stage) -> bool {
    stage.world().truth.health_check.as_ref().unwrap().paused
}

fn is_whole(stage: &Stage) -> bool {
    let world = stage.world();
    (1..=6).all(|number| world.has_vm(&format!("w-{number}"))) && world.truth.unhealthy().is_empty()
}

#[test]
fn a_pool_comes_back_under_a_pause_wherever_fix_is_killed() {
    let stage = stopped_pool();
    assert!(fix(&stage, &["w"]).iter().all(|line| line.contains("Done")));
    assert_eq!(
        stage.writes(),
        [
            "revive w-1",
            "pause workers",
            "revive w-2",
            "revive w-3",
            "revive w-4",
            "lift pause workers"
        ]
    );
    for polls in (1..).step_by(7) {
        let stage = stopped_pool();
        if stage.fix(&["machineset/w"], false, Some(polls)).is_some() {
            assert!(polls > 100);
            break;
        }
        let was_paused = is_paused(&stage);
        assert!(
            fix(&stage, &["machineset/w"])
                .iter()
                .all(|line| line.contains("Done"))
        );
        assert!(
            is_whole(&stage) && !is_paused(&stage),
            "killed at {polls}, paused: {was_paused}"
        );
    }
}

#[test]
fn a_held_host_stops_no_other_and_keeps_the_pause_until_any_auditor_can_lift_it() {
    let stage = stopped_pool();
    stage.world().machine("w-1").hold = Some(String::new());
    let standings = fix(&stage, &["machineset/w"]);
    has(&standings, &["w-1 NotDone", "hold"]);
    has(&standings, &["w-4 Done"]);
    has(&standings, &["workers StaysPaused", "could delete w-1"]);
    let report = stage.passes(4);
    has(
        &lines(&report),
        &["workers remediation-stopped/paused-by-auditor pause-health-check held wakes-nothing"],
    );
    assert!(
        is_paused(&stage)
            && report
                .findings
                .iter()
                .all(|it| it.severity == Severity::Warning)
    );
    stage.world().machine("w-1").hold = None;
    stage.passes(4);
    assert!(is_whole(&stage) && !is_paused(&stage));
}

#[test]
fn a_daemon_pauses_only_by_name_and_lifts_nobody_elses_pause() {
    let mut stage = stopped_pool();
    stage.passes(4);
    assert_eq!(stage.writes(), ["revive w-1"]);
    stage.policy.fixes.insert(Action::PauseHealthCheck);
    stage.passes(6);
    assert!(is_whole(&stage) && !is_paused(&stage));
    stage.world().pause_health_check(true);
    stage.passes(4);
    assert!(is_paused(&stage));
}

#[test]
fn a_relapse_just_before_the_lift_keeps_the_pause() {
    let stage = stopped_pool();
    stage.world().machine("w-1").hold = Some(String::new());
    fix(&stage, &["machineset/w"]);
    stage.world().machine("w-1").phase = Phase::Running;
    stage.pass();
    stage.world().traps = vec![("put ledger", Box::new(|world| world.fail_machine("w-2")))];
    stage.pass();
    assert!(is_paused(&stage) && stage.world().traps.is_empty());
}

#[test]
fn replace_follows_the_successor_and_does_not_go_round() {
    let stage = Stage::with(|world| world.ripe_for(Action::Replace));
    has(
        &fix(&stage, &["w"]),
        &["Done", "replaced by w-new", "Ready"],
    );
    assert_eq!(
        stage.writes(),
        [
            "delete Machine w",
            "delete port w-0",
            "delete Node w",
            "release w"
        ]
    );
    has(&fix(&stage, &["w"]), &["Done", "replaced by w-new"]);

    let mut stage = Stage::with(|world| {
        world.ripe_for(Action::Replace);
        world.successors_fail = true;
    });
    has(
        &fix(&stage, &["w"]),
        &["NotDone", "has failed too", "the clone has failed"],
    );
    stage.policy.fixes.insert(Action::Replace);
    let report = stage.passes(5);
    let (_, held) = report
        .findings
        .iter()
        .flat_map(|it| &it.fix)
        .flat_map(Fix::objections)
        .next()
        .unwrap();
    assert_eq!(
        (held.id.as_str(), stage.world().successors_left),
        ("next-would-fail", 7)
    );
}

#[test]
fn each_doubt_holds_a_replacement() {
    fn stopped(world: &mut World) {
        world.form_pool();
        world.fail_machine("w");
        world.set_power("w", State::Stopped);
        world.run_kubelets();
    }
    fn over_quota(world: &mut World) {
        world.destroy_own_vm("w");
        world.forget_id("w");
        world.fail_machine("w");
        world.machine("w").error = Some("Quota exceeded for instances".to_owned());
    }
    type Case = (&'static str, fn(&mut World));
    let cases: [Case; 10] = [
        ("", |_| {}),
        ("no-successor", |world| world.truth.machine_set = None),
        ("no-successor", |world| {
            world.truth.machine_set.as_mut().unwrap().wanted = 0
        }),
        ("no-successor", |world| {
            world.truth.machine_set.as_mut().unwrap().hold = Some(Statement::of_words("paused"))
        }),
        ("no-successor", |world| {
            world.truth.machine_set.as_mut().unwrap().meta.deleted = Some(world.now)
        }),
        ("vm-may-live", |world| world.set_power("w", State::Creating)),
        ("foreign-disk/pvc", |world| world.attach_disk("w")),
        ("node-ready", |world| {
            world.node_lag = hours(9);
            world.node("w").ready = true;
        }),
        ("next-would-fail", over_quota),
        ("", |world| {
            over_quota(world);
            world.add_host_at("w-2", world.ago(minutes(30)));
            world.form_pool();
        }),
    ];
    for (id, doubt) in cases {
        let mut stage = Stage::with(|world| {
            stopped(world);
            doubt(world);
        });
        stage.policy.fixes = [Action::Replace].into();
        let report = stage.passes(2);
        assert_eq!(
            stage.writes().is_empty(),
            !id.is_empty(),
            "{id}: {:#?}",
            report.findings
        );
        assert!(
            id.is_empty() || objections(&report).iter().any(|it| it == id),
            "{id}"
        );
    }
}

#[test]
fn many_failed_machines_are_replaced_for_a_person_and_not_by_a_daemon() {
    let mut stage = stopped_pool();
    stage.world().truth.health_check = None;
    (1..=4).for_each(|number| stage.world().lose_vm(&format!("w-{number}")));
    stage.policy.fixes = [Action::Replace].into();
    stage.passes(3);
    assert_eq!(stage.writes(), [""; 0]);
    assert_eq!(
        fix(&stage, &["machineset/w"])
            .iter()
            .filter(|line| line.contains("replaced by"))
            .count(),
        4
    );
}

#[test]
fn machines_that_never_came_up_count_towards_a_mass_replacement() {
    for (age, is_held) in [(minutes(1), false), (hours(1), true)] {
        let mut stage = Stage::with(|world| {
            for name in ["w-1", "w-2", "w-3"] {
                world.add_host(name);
                world.lose_vm(name);
                world.forget_id(name);
                world.machine(name).meta.created = world.ago(age);
            }
            world.ripe_for(Action::Replace);
        });
        stage.policy.fixes = [Action::Replace].into();
        let report = stage.pass();
        let guards = fix_of(&report, "w").1.held_by();
        assert_eq!(guards.contains(&Guard::NoMassChange), is_held, "{guards:?}");
    }
}

#[test]
fn only_a_person_revives_the_control_plane_and_only_revives_it() {
    let master = |action| {
        Stage::with(|world| {
            world.ripe_for(action);
            world.machine("w").control_plane = true;
        })
    };
    let stage = master(Action::Revive);
    stage.passes(3);
    assert_eq!(stage.writes(), [""; 0]);
    has(&fix(&stage, &["w"]), &["Done"]);
    assert_eq!(stage.writes(), ["revive w"]);
    for action in [
        Action::Replace,
        Action::DeleteInstance,
        Action::ReleaseFinalizer,
        Action::Nudge,
    ] {
        let stage = master(action);
        has(&fix(&stage, &["w"]), &["NotDone"]);
        assert_eq!(stage.writes(), [""; 0]);
    }
}

#[test]
fn every_wait_has_an_end_and_a_fix_that_did_nothing_is_not_done() {
    let mut stage = Stage::with(|world| world.ripe_for(Action::ReleaseFinalizer));
    stage.policy.max_fixes = 0;
    has(&fix(&stage, &["w"]), &["NotDone", "maxFixes"]);

    let stage = Stage::with(|world| world.ripe_for(Action::Nudge));
    has(&fix(&stage, &["w"]), &["NotDone"]);

    let stage = Stage::with(|world| {
        world.ripe_for(Action::MarkOutOfService);
        world.advance(hours(1));
        world.traps = vec![(
            "put ledger",
            Box::new(|world| world.faults.cloud = Some(CloudErrorKind::Unreachable)),
        )];
    });
    has(&fix(&stage, &["w"]), &["NotDone", "could not be read"]);
    stage.world().end_faults();
    has(&fix(&stage, &["w"]), &["Done", "taint Node w"]);

    let stage = Stage::with(|world| {
        world.ripe_for(Action::ReleaseFinalizer);
        world.faults.refused = vec!["delete port"];
    });
    has(
        &fix(&stage, &["w"]),
        &["NotDone", "it is gone, but", "delete port"],
    );
}

#[test]
fn a_health_check_that_cannot_be_read_again_is_not_taken_for_gone() {
    for is_garbled in [true, false] {
        let stage = stopped_pool();
        if is_garbled {
            stage
                .world()
                .faults
                .malformed_by_name
                .insert(Kind::HealthChecks);
        } else {
            stage
                .world()
                .faults
                .failing_by_name
                .insert(Kind::HealthChecks, crate::kube::ReadError::NotFound);
        }
        fix(&stage, &["machineset/w"]);
        assert_eq!(stage.world().writes, [""; 0]);
    }
}

#[test]
fn fix_does_not_call_a_host_well_whose_cloud_it_could_not_read() {
    let stage = stopped_pool();
    has(&fix(&stage, &["w-6"]), &["nothing to fix"]);
    stage.world().faults.login_rejected = true;
    has(&fix(&stage, &["w-6"]), &["its cloud could not be read"]);
}

#[test]
fn fix_does_not_call_a_vm_gone_whose_cloud_it_could_not_read() {
    let mut stage = Stage::with(|world| world.ripe_for(Action::DeleteOrphan));
    stage.policy.schedule = Some(minutes(5));
    stage.passes(2);
    stage.world().advance(hours(1));
    stage.passes(2);
    stage.world().faults.login_rejected = true;
    assert!(stage.world().has_vm("w"));
    assert!(stage.fix(&["w"], false, None).is_none(), "it made a plan");
    stage.world().end_faults();
    stage.world().truth.vms.retain(|vm| vm.shown.name != "w");
    has(&fix(&stage, &["w"]), &["no longer exists"]);
}

#[test]
fn a_health_check_stands_for_its_machines() {
    let stage = stopped_pool();
    assert_eq!(
        fix(&stage, &["mhc/workers"])
            .iter()
            .filter(|line| line.starts_with("w-") && line.contains("Done"))
            .count(),
        4
    );
    assert!(is_whole(&stage) && !is_paused(&stage));
    has(&fix(&stage, &["mhc/workers"]), &["nothing to fix"]);
    // The history tells of its pause, which does not make it an object that has gone.
    assert!(stage.fix(&["workers"], false, None).is_none());
}

#[test]
fn a_machine_is_fixed_alike_by_the_name_of_its_gone_node_or_the_id_of_its_vm() {
    for is_by_node in [true, false] {
        let stage = Stage::with(|world| {
            world.ripe_for(Action::Replace);
            world.drop_node("w");
            world.machine("w").node_ref.as_mut().unwrap().name = "ip-10-0-1-5".to_owned();
        });
        let id = stage.world().machine("w").vm.id.clone().unwrap();
        let name = if is_by_node { "ip-10-0-1-5" } else { &id };
        has(&fix(&stage, &[name]), &["Done", "replaced by w-new"]);
    }
}

#[test]
fn a_cleanup_does_not_pass_for_the_fix_that_is_held() {
    let stage = Stage::with(|world| world.ripe_for(Action::MarkOutOfService));
    stage.world().advance(hours(1));
    has(&fix(&stage, &["w"]), &["Done", "taint Node w"]);
    {
        let mut world = stage.world();
        world.set_power("w", State::Running);
        world.run_kubelets();
        world.fail_machine("w");
        world.truth.controller_is_down = true;
    }
    has(
        &fix(&stage, &["w"]),
        &["NotDone", "taint", "but revive is held"],
    );
}
