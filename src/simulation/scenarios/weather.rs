//! Three Machines that can be healed, while something else is wrong.

use serde_json::json;

use crate::kube::Document;
use crate::model::time::{after, hours, minutes};
use crate::model::*;
use crate::report::metrics;
use crate::simulation::siege::{
    Affliction, add_hosts, churn, drain_blocked, failed_long_ago, held, never_relent,
    stuck_with_vm, stuck_without_vm,
};
use crate::simulation::stage::{Runs, Stage, default_fixes, lines};
use crate::simulation::world::{Bug, World};

/// Twenty healthy hosts, whatever `setup` adds, and three Machines that were deleted after all of those.
fn with_patients(affliction: Affliction, setup: impl FnOnce(&mut World)) -> Stage {
    let mut world = World::new(0);
    add_hosts(&mut world, "well", 20, |_, _| {});
    setup(&mut world);
    add_hosts(&mut world, "patient", 3, affliction);
    (0..3).for_each(|number| {
        world.machine(&format!("patient-{number}")).meta.deleted = world.ago(hours(1))
    });
    Stage::new(world, default_fixes())
}

fn patients_left(stage: &Stage) -> usize {
    stage
        .world()
        .truth
        .machines
        .iter()
        .filter(|machine| machine.meta.name.starts_with("patient"))
        .count()
}

/// How many passes it takes, or None if twelve are not enough.
fn passes_to_heal(stage: &Stage) -> Option<usize> {
    (1..=12).find(|_| {
        stage.try_pass().unwrap();
        stage.wait_for_tick();
        patients_left(stage) == 0
    })
}

fn source<'r>(report: &'r Report, name: &str) -> Option<&'r SourceReport> {
    report.sources.iter().find(|source| source.name == name)
}

fn line_of(report: &Report, name: &str) -> String {
    lines(report)
        .into_iter()
        .find(|line| line.starts_with(&format!("{name} ")))
        .unwrap_or_default()
}

fn names_its_location(world: &mut World, name: &str) {
    stuck_without_vm(world, name);
    world.machine(name).vm.id_names_location = true;
}

#[test]
fn old_failed_or_held_machines_do_not_take_the_look_ups() {
    for affliction in [failed_long_ago, held] {
        let stage = with_patients(stuck_without_vm, |world| {
            add_hosts(world, "old", 120, affliction)
        });
        assert_eq!(passes_to_heal(&stage), Some(2));
    }
}

#[test]
fn a_cap_is_told_and_every_object_gets_its_turn() {
    let stage = with_patients(stuck_without_vm, |world| add_hosts(world, "old", 120, held));
    let first = stage.pass();
    assert!(
        source(&first, "follow-ups")
            .unwrap()
            .detail
            .contains("maxLookups")
    );
    let mut unverified: Vec<String> = lines(&first)
        .into_iter()
        .filter(|line| line.contains("/unverified"))
        .collect();
    assert!(!unverified.is_empty());
    for _ in 0..3 {
        let later = lines(&stage.pass());
        unverified.retain(|line| later.contains(line));
    }
    assert_eq!(unverified, [""; 0]);
}

#[test]
fn an_object_that_a_person_names_is_read_whatever_the_caps() {
    let names: [fn(&mut Policy); 2] = [
        |policy| policy.only = vec!["old-7".to_owned()],
        |policy| policy.explained = vec!["machine/old-7".to_owned()],
    ];
    for name in names {
        let mut stage = with_patients(stuck_without_vm, |world| add_hosts(world, "old", 10, held));
        stage.policy.max_lookups = 0;
        name(&mut stage.policy);
        let report = stage.pass();
        assert!(
            line_of(&report, "old-7").contains("instance-gone")
                && line_of(&report, "old-6").contains("unverified")
        );
    }
}

#[test]
fn blocked_drains_do_not_take_the_pod_lists() {
    let stage = with_patients(stuck_with_vm, |world| {
        add_hosts(world, "blocked", 130, drain_blocked)
    });
    let report = stage.pass();
    assert_eq!(
        line_of(&report, "patient-0"),
        "patient-0 stuck-deleting/instance-remains delete-instance pending"
    );
    let blocked = lines(&report)
        .iter()
        .filter(|line| line.contains("drain-blocked"))
        .count();
    assert_eq!(
        (blocked, source(&report, "follow-ups").is_some()),
        (MAX_POD_LISTS - 3, true)
    );
    assert_eq!(passes_to_heal(&stage), Some(2));
}

#[test]
fn fixes_that_change_nothing_do_not_take_the_budget() {
    let cases: [(&str, Affliction, usize); 3] = [
        ("refused", stuck_with_vm, 2),
        ("conflicting", stuck_without_vm, 2),
        ("ignored", stuck_with_vm, 4),
    ];
    for (prefix, affliction, passes) in cases {
        let stage = with_patients(stuck_without_vm, |world| {
            never_relent(world);
            add_hosts(world, prefix, 10, affliction);
            world.truth.ports.clear();
        });
        assert_eq!(passes_to_heal(&stage), Some(passes), "{prefix}");
    }
}

#[test]
fn a_delete_with_no_effect_is_never_called_applied() {
    let stage = with_patients(stuck_with_vm, |world| {
        world.faults.ignored = vec!["delete VM"]
    });
    let told: Vec<String> = (0..8).flat_map(|_| lines(&stage.pass())).collect();
    let (early, late) = told.split_at(9);
    assert!(
        early.iter().all(|line| line.ends_with("pending")),
        "{told:?}"
    );
    assert!(late.iter().all(|line| line.ends_with("failed")), "{told:?}");
}

#[test]
fn a_controller_that_rewrites_status_starves_no_write() {
    let stage = with_patients(stuck_without_vm, |world| {
        world.faults.rewrites_status = true
    });
    assert_eq!(passes_to_heal(&stage), Some(2));
}

#[test]
fn churn_is_a_doubt_about_the_reclaimed_host_alone() {
    let stage = with_patients(stuck_without_vm, |world| {
        world.node_lag = SignedDuration::from_secs(40);
        churn(world);
    });
    for _ in 0..6 {
        churn(&mut stage.world());
        assert!(
            !lines(&stage.try_pass().unwrap().report)
                .concat()
                .contains("cloud-unreadable")
        );
        stage.wait_for_tick();
    }
    assert_eq!(patients_left(&stage), 0);
}

#[test]
fn a_later_look_asks_whether_a_reclaimed_hosts_node_has_noticed() {
    let mut stage = with_patients(stuck_without_vm, |world| {
        world.node_lag = SignedDuration::from_secs(40);
        world.lose_vm("well-0");
    });
    stage.runs = Runs::FollowUps;
    assert!(!lines(&stage.pass()).concat().contains("cloud-unreadable"));
    assert_eq!(patients_left(&stage), 0);
}

#[test]
fn a_folder_that_the_credentials_cannot_see_holds_every_absence() {
    for (runs, ready_hosts_in_it) in [
        (Runs::OnePass, 1),
        (Runs::FollowUps, 1),
        (Runs::UntilSettled, 2),
        (Runs::FollowUps, 3),
    ] {
        let stage = Stage {
            runs,
            ..with_patients(stuck_with_vm, |_| {})
        };
        let names = (0..3)
            .map(|number| format!("patient-{number}"))
            .chain((0..ready_hosts_in_it).map(|number| format!("well-{number}")));
        for name in names {
            let mut world = stage.world();
            let id = world.vm(&name).shown.id.clone();
            world.faults.hidden.insert(id);
            if name.starts_with("patient") {
                world.drop_node(&name);
            }
        }
        // Over a tenth of the Ready Nodes is no churn, even the first time.
        let is_doubted_at_once = lines(
            &Stage {
                runs: Runs::OnePass,
                world: stage.world.clone(),
                policy: Policy::default(),
            }
            .pass(),
        )
        .concat()
        .contains("unproven");
        assert_eq!(is_doubted_at_once, ready_hosts_in_it == 3);
        assert_eq!((passes_to_heal(&stage), stage.writes()), (None, Vec::new()));
        assert!(
            lines(&stage.pass())
                .concat()
                .contains("cloud-unreadable/unproven")
        );
    }
}

#[test]
fn the_port_of_a_vm_that_has_only_gone_out_of_sight_is_not_cleaned_up() {
    let stage = Stage::with(|world| {
        world.ripe_for(Action::DeleteInstance);
        world.faults.refused = vec!["delete VM"];
    });
    stage.passes(2);
    let id = stage.world().vm("w").shown.id.clone();
    stage.world().faults.hidden.insert(id);
    stage.pass();
    assert_eq!(stage.writes(), [""; 0]);
}

#[test]
fn a_location_that_is_down_holds_only_a_vm_that_could_be_there() {
    let add_faraway = |world: &mut World| {
        add_hosts(world, "faraway", 1, |world, name| {
            world.move_to(name, "silent")
        })
    };
    assert_eq!(
        passes_to_heal(&with_patients(names_its_location, add_faraway)),
        Some(2)
    );
    assert_eq!(
        passes_to_heal(&with_patients(stuck_with_vm, add_faraway)).map(|_| ()),
        None
    );
    let stage = with_patients(stuck_without_vm, add_faraway);
    assert_eq!(passes_to_heal(&stage), None);
    assert!(line_of(&stage.pass(), "patient-0").ends_with("held gone"));
}

#[test]
fn a_location_that_does_not_exist_holds_only_the_machines_that_name_it() {
    let stage = with_patients(stuck_without_vm, |world| {
        add_hosts(world, "typo", 1, |world, name| {
            world.move_to(name, "mistyped");
            stuck_without_vm(world, name);
        });
    });
    assert_eq!(passes_to_heal(&stage), Some(2));
    let report = stage.pass();
    assert!(
        line_of(&report, "typo-0") == "typo-0 stuck-deleting/node-missing",
        "{:?}",
        lines(&report)
    );
    assert!(report.is_evaluated(Check::ORPHAN_INSTANCE));
}

fn lose_secret(world: &mut World, name: &str) {
    world
        .machine(name)
        .vm
        .scope
        .as_mut()
        .unwrap()
        .credential
        .source = CredentialSource::Secret("missing".to_owned());
}

#[test]
fn a_missing_secret_holds_an_absence_but_not_a_vm_in_plain_sight() {
    let stage = with_patients(
        |world, name| {
            stuck_with_vm(world, name);
            lose_secret(world, name);
        },
        |world| {
            add_hosts(world, "gone", 1, stuck_without_vm);
            lose_secret(world, "gone-0");
        },
    );
    let report = stage.pass();
    let patient = report
        .findings
        .iter()
        .find(|finding| finding.object.name == "patient-0")
        .unwrap();
    assert!(
        patient.summary.contains("credentials do not work"),
        "{}",
        patient.summary
    );
    for check in [
        Check::ORPHAN_INSTANCE,
        Check::ORPHAN_NODE,
        Check::LEAKED_RESOURCE,
    ] {
        assert!(report.is_evaluated(check), "{check}");
    }
    assert_eq!(passes_to_heal(&stage), Some(2));
    assert_eq!(
        line_of(&stage.pass(), "gone-0"),
        "gone-0 stuck-deleting/node-missing"
    );
}

/// From a deletion at any time between two ticks of the schedule, the longest time to the Machine's release.
fn longest_heal(has_vm: bool) -> SignedDuration {
    let heal = |seconds: i64| {
        let mut stage = Stage::with(|world| world.node_lag = SignedDuration::from_secs(40));
        (stage.runs, stage.policy) = (Runs::FollowUps, default_fixes());
        let deleted = {
            let mut world = stage.world();
            world.delete_machine("w", SignedDuration::from_secs(seconds));
            if !has_vm {
                world.add_pod("w");
                world.lose_vm("w");
            }
            world.ago(SignedDuration::from_secs(seconds)).unwrap()
        };
        let mut last = None;
        while stage.world().has_machine("w") {
            stage.wait_for_tick();
            last = stage.try_pass().ok();
        }
        let world = stage.world();
        assert!(
            !metrics::of_report(&last.unwrap().report).contains("name=\"w\""),
            "a healed finding is in the metrics"
        );
        assert!(world.calls["list Nodes"] <= 4, "{:?}", world.calls);
        world.now.duration_since(deleted)
    };
    (0..300).step_by(10).map(heal).max().unwrap()
}

#[test]
fn a_heal_waits_for_nothing_but_its_own_deadlines_and_needs_no_extra_pass() {
    assert!(
        longest_heal(false) < minutes(19),
        "{:#}",
        longest_heal(false)
    );
    assert!(longest_heal(true) < minutes(20), "{:#}", longest_heal(true));
}

#[test]
fn one_pass_with_the_clock_a_day_ahead_blocks_nothing_afterwards() {
    let stage = with_patients(stuck_without_vm, |world| {
        add_hosts(world, "more", 7, stuck_without_vm)
    });
    let now = stage.world().now;
    stage.world().now = after(now, hours(24));
    stage.pass();
    let spec = json!({"holderIdentity": "killed", "leaseDurationSeconds": 45, "renewTime": stage.world().now});
    stage.world().documents.get_mut(&Document::Lease).unwrap()["spec"] = spec;
    stage.world().now = after(now, minutes(5));
    stage.passes(2);
    assert_eq!(
        stage
            .writes()
            .iter()
            .filter(|write| write.starts_with("release"))
            .count(),
        5
    );
    stage.passes(12);
    assert_eq!(patients_left(&stage), 0);
}

#[test]
fn learned_ids_never_push_an_intent_out_of_the_ledger() {
    let stage = with_patients(stuck_with_vm, |world| {
        world.faults.refused = vec!["delete VM"];
        add_hosts(world, "new", MAX_RECORDS + 100, |world, name| {
            world.forget_id(name)
        });
    });
    stage.passes(2);
    let ledgers = stage
        .try_pass()
        .unwrap()
        .reading
        .ledger_state
        .ledgers
        .unwrap();
    let with_intents = ledgers
        .audited
        .records
        .values()
        .filter(|record| !record.attempts.is_empty());
    assert_eq!(with_intents.count(), 3);
}

#[test]
fn a_run_tells_of_a_deletion_even_if_the_same_fix_is_held_later() {
    let mut stage = Stage::with(|world| {
        world.ripe_for(Action::DeleteInstance);
        world.truth.ports.clear();
        world.truth.is_cloud_stuck = true;
        let hold = |world: &mut World| world.machine("w").hold = Some(String::new());
        world.traps = vec![
            ("write", Box::new(|_| {})),
            ("put ledger", Box::new(|_| {})),
            ("put ledger", Box::new(hold)),
        ];
    });
    stage.runs = Runs::UntilSettled;
    let report = stage.try_pass().unwrap().report;
    let expected = ["applied", "held no-hold"]
        .map(|end| format!("w stuck-deleting/instance-remains delete-instance {end}"));
    assert_eq!(lines(&report), expected);
}

#[test]
fn waiting_ends_when_the_role_forbids_the_fix() {
    let mut stage = Stage::with(|world| {
        world.ripe_for(Action::DeleteInstance);
        world.give_bug("w", Bug::BrokenSpec);
        world.may_patch_machines = false;
    });
    stage.runs = Runs::UntilSettled;
    assert!(
        stage
            .try_pass()
            .unwrap()
            .failures
            .values()
            .any(|why| why.contains("install the fix role"))
    );
    assert!(stage.world().uptime < minutes(3));
}

#[test]
fn a_finding_does_not_end_while_its_machine_cannot_be_read() {
    let mut stage = Stage::with(|world| world.ripe_for(Action::DeleteInstance));
    (stage.policy.fixes, stage.policy.schedule) =
        ([Action::MarkUnknown].into(), Some(time::minutes(5)));
    let is_open = |report: &Report| {
        report
            .history
            .as_ref()
            .unwrap()
            .findings
            .values()
            .any(PastFinding::is_open)
    };
    assert!(is_open(&stage.passes(2)));
    stage.world().drop_machine("w");
    stage.world().faults.malformed.insert(Kind::Machines);
    let report = stage.passes(2);
    let history = report.history.as_ref().unwrap();
    assert!(history.findings.values().all(PastFinding::is_open));
    assert!(
        report
            .unevaluated()
            .any(|check| check == Check::STUCK_DELETING)
    );
}

#[test]
fn a_clouds_list_that_fails_hides_health() {
    let stage = Stage::with(|_| {});
    assert_eq!(stage.pass().health(), Health::Well);
    stage.world().faults.resources = Some(CloudErrorKind::Unreachable);
    assert_eq!(stage.pass().health(), Health::Unknown);
}
