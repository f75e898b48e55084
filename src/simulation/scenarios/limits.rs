//! What stands between a fix whose guards pass and its write: switches, sightings, Lease, ledger, budget, back-off.

use serde_json::json;

use crate::kube::Document;
use crate::model::time::{hours, minutes};
use crate::model::*;
use crate::simulation::stage::{Stage, default_fixes, lines};
use crate::simulation::truth::own;
use crate::simulation::world::{Bug, World, hook};

fn ripe(action: Action) -> Stage {
    Stage::with(|world| world.ripe_for(action))
}

fn detail(report: &Report) -> String {
    let fix = report
        .findings
        .iter()
        .find_map(|it| it.fix.as_ref())
        .unwrap();
    format!("{}: {}", fix.status, fix.detail)
}

#[track_caller]
fn stays_unfixed(stage: &Stage, words: &str) {
    let report = stage.passes(6);
    assert!(detail(&report).contains(words), "{}", detail(&report));
    assert_eq!(stage.writes(), [""; 0]);
}

#[test]
fn a_fix_runs_only_where_it_is_switched_on() {
    let with = |action: Action, policy: Policy| Stage {
        policy,
        ..ripe(action)
    };
    let looking = with(Action::Revive, Policy::default());
    stays_unfixed(&looking, "ready: every guard passes; --fix switches it on");
    assert!(looking.world().documents.is_empty());
    stays_unfixed(
        &with(
            Action::Revive,
            Policy {
                remember: true,
                ..Policy::default()
            },
        ),
        "ready",
    );
    stays_unfixed(
        &with(Action::DeleteNode, default_fixes()),
        "--fix=delete-node",
    );
    stays_unfixed(
        &with(
            Action::Revive,
            Policy {
                only: vec!["w-10".to_owned()],
                ..default_fixes()
            },
        ),
        "--only",
    );
    stays_unfixed(
        &with(
            Action::Revive,
            Policy {
                selector: "pool=gpu".parse().ok(),
                ..default_fixes()
            },
        ),
        "--selector",
    );

    let chosen = with(
        Action::Revive,
        Policy {
            only: vec!["w".to_owned()],
            selector: "!pool".parse().ok(),
            ..default_fixes()
        },
    );
    chosen.settle();
    assert_eq!(chosen.writes(), ["revive w"]);
}

#[test]
fn a_fix_needs_the_same_evidence_on_consecutive_passes_two_minutes_apart() {
    let stage = ripe(Action::Revive);
    stage.pass_and_wait(minutes(1));
    assert!(
        detail(&stage.pass_and_wait(minutes(1))).contains("pending: waits for a second sighting")
    );
    assert_eq!(stage.writes(), [""; 0]);
    assert!(detail(&stage.pass()).starts_with("applied"));

    let interruptions: [fn(&Stage); 3] = [
        |stage| stage.world().advance(hours(2)),
        |stage| stage.world().vm("w").shown.incarnation = "2".to_owned(),
        |stage| {
            stage.world().faults.cloud = Some(CloudErrorKind::Throttled);
            stage.pass();
            stage.world().faults.cloud = None;
        },
    ];
    for interrupt in interruptions {
        let stage = ripe(Action::Revive);
        stage.pass();
        interrupt(&stage);
        stage.pass();
        assert_eq!(stage.writes(), [""; 0]);
        stage.pass();
        assert_eq!(stage.writes(), ["revive w"]);
    }
    let mut hasty = ripe(Action::Revive);
    hasty.policy.confirm_after = SignedDuration::ZERO;
    assert!(detail(&hasty.pass()).starts_with("pending"));
}

fn take_lease(world: &mut World) {
    let spec =
        json!({"holderIdentity": "rival", "leaseDurationSeconds": 86_400, "renewTime": world.now});
    world.documents.insert(
        Document::Lease,
        json!({"metadata": {"resourceVersion": "taken"}, "spec": spec}),
    );
}

#[test]
fn only_the_holder_of_the_lease_writes() {
    let stage = ripe(Action::Revive);
    stage.pass();
    take_lease(&mut stage.world());
    stays_unfixed(&stage, "pending: another auditor holds the Lease");

    let stage = ripe(Action::Revive);
    stage.pass();
    stage.world().traps = vec![
        ("put ledger", Box::new(|_| {})),
        ("get Machine", Box::new(take_lease)),
    ];
    stage.pass();
    assert_eq!(stage.writes(), [""; 0]);
}

#[test]
fn a_ledger_that_is_not_ours_to_read_stops_fixes_and_is_kept() {
    let foreign = crate::formats::ledger::write(&Ledgers {
        cluster: "other".to_owned(),
        ..Ledgers::default()
    });
    for (text, words) in [
        ("{", "no valid JSON"),
        (r#"{"schemaVersion": 4}"#, "newer release"),
        (&foreign, "cluster other"),
    ] {
        let stage = ripe(Action::Revive);
        let stored = json!({"metadata": {"resourceVersion": "1"}, "data": {"ledger.json": text}});
        stage
            .world()
            .documents
            .insert(Document::ConfigMap, stored.clone());
        stays_unfixed(&stage, words);
        assert_eq!(
            lines(&stage.pass()),
            ["w falsely-failed/instance-running revive held ledger"]
        );
        assert_eq!(
            super::audits::objections(&stage.pass()),
            ["ledger-unusable"]
        );
        assert_eq!(stage.world().documents[&Document::ConfigMap], stored);
    }
}

#[test]
fn whatever_changes_before_a_write_stops_it() {
    type Change = fn(&mut World);
    let changes: [(&str, Change); 5] = [
        ("get Machine", |world| world.attach_disk("w")),
        ("get Machine", |world| world.add_pod("w")),
        ("get Machine", |world| {
            world.truth.namespace_hold = Some(String::new())
        }),
        ("get Machine", |world| {
            world.machine("w").pre_terminate_hooks = hook()
        }),
        ("list pods", |world| world.advance(minutes(3))),
    ];
    for (moment, change) in changes {
        let stage = ripe(Action::DeleteInstance);
        stage.pass();
        stage.world().traps = vec![("put ledger", Box::new(|_| {})), (moment, Box::new(change))];
        assert!(detail(&stage.pass()).starts_with("pending"));
        assert_eq!(stage.writes(), [""; 0], "{moment}");
    }
}

#[test]
fn a_disk_attached_after_the_power_off_saves_the_vm() {
    let stage = ripe(Action::DeleteInstance);
    stage.world().is_two_step = true;
    stage.world().traps = vec![
        ("write", Box::new(|_| {})),
        ("get Machine", Box::new(|world| world.attach_disk("w"))),
    ];
    assert_eq!(lines(&stage.settle()), ["w stuck-deleting/foreign-disk"]);
    assert_eq!(stage.writes(), ["power off w"]);
}

fn crowd(size: usize, sicken: fn(&mut World, &str, i64)) -> Stage {
    let stage = Stage::with(|world| world.truth.ports.clear());
    for number in 0..size {
        let (name, mut world) = (format!("c-{number:02}"), stage.world());
        world.add_host(&name);
        sicken(&mut world, &name, number as i64);
        world.truth.ports.clear();
    }
    stage
}

#[test]
fn the_budget_is_five_a_pass_and_twenty_an_hour_oldest_first() {
    let stage = crowd(30, |world, name, number| {
        world.drop_node(name);
        world.lose_vm(name);
        world.delete_machine(name, hours(1) + minutes(number));
    });
    let totals: Vec<usize> = (0..21)
        .map(|_| (stage.pass(), stage.writes().len()).1)
        .collect();
    // A new ledger has one pass's budget for its first hour.
    assert_eq!(
        totals,
        [
            0, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 10, 15, 20, 25, 25, 25, 25, 25, 25
        ]
    );
    assert_eq!(stage.writes()[..2], ["release c-29", "release c-28"]);

    let stage = crowd(25, |world, name, _| world.fail_machine(name));
    let totals: Vec<usize> = (0..3)
        .map(|_| (stage.pass(), stage.writes().len()).1)
        .collect();
    assert_eq!(totals, [0, 20, 25]);
}

#[test]
fn look_ups_are_capped_and_a_healthy_fleet_needs_none() {
    let stage = crowd(200, |_, _, _| {});
    stage.pass();
    let lookups = |stage: &Stage| {
        stage
            .world()
            .calls
            .iter()
            .filter(|(call, _)| call.starts_with("find"))
            .map(|(_, count)| count)
            .sum::<usize>()
    };
    assert_eq!(
        (
            lookups(&stage),
            stage.world().calls.get("list pods").copied()
        ),
        (0, None)
    );

    let mut stage = crowd(200, |world, name, _| world.lose_vm(name));
    stage
        .policy
        .ages
        .insert(Age::INSTANCE_LOST, SignedDuration::ZERO);
    let report = stage.pass();
    assert_eq!(lookups(&stage), 100);
    assert!(
        report
            .findings
            .iter()
            .filter_map(|it| it.fix.as_ref())
            .all(|fix| fix.held_by() == [Guard::NoMassChange])
    );
}

#[test]
fn a_delete_that_changes_nothing_backs_off_and_never_releases() {
    let stage = ripe(Action::DeleteInstance);
    stage.world().faults.ignored = vec!["delete VM"];
    let details: Vec<String> = (0..30)
        .map(|_| detail(&stage.pass_and_wait(minutes(1))))
        .collect();
    assert!(
        details.last().unwrap().contains("with no effect"),
        "{details:#?}"
    );
    assert!(stage.world().calls["write"] <= 6);
    assert!(stage.world().has_machine("w") && stage.writes().is_empty());
}

#[test]
fn a_refused_step_is_reported_and_the_ladder_goes_on() {
    let stage = ripe(Action::SkipDrain);
    stage.world().faults.refused = vec!["skip drain", "delete port"];
    stage.pass();
    let report = stage.pass();
    let details: Vec<&str> = report
        .findings
        .iter()
        .flat_map(|it| &it.fix)
        .map(|fix| fix.detail.as_str())
        .collect();
    assert!(
        details[0].contains("could not skip") && details[1].contains("could not delete port"),
        "{details:?}"
    );
    assert_eq!(stage.writes(), ["delete Node w", "release w"]);
    assert_eq!(lines(&stage.pass()), ["w-0 leaked-resource/port"]);
}

#[test]
fn release_does_not_wait_for_a_skip_drain_that_is_off() {
    let mut stage = ripe(Action::SkipDrain);
    stage.policy.fixes.remove(&Action::SkipDrain);
    stage.settle();
    assert_eq!(
        stage.writes(),
        ["delete port w-0", "delete Node w", "release w"]
    );
}

#[test]
fn skip_drain_is_taken_back_before_a_stopped_controller_returns() {
    let stage = Stage::with(|world| {
        world.add_pod("w");
        world.delete_machine("w", hours(1));
        own(world.machine("w")).skip_drain = Some(AUDITOR.to_owned());
        world.truth.controller_is_down = true;
    });
    stage.pass();
    assert_eq!(stage.writes(), ["restore drain w"]);
}

#[test]
fn skip_drain_is_taken_back_when_the_vm_reappears_but_an_admins_is_not() {
    for (value, expected) in [(AUDITOR, &["restore drain w"][..]), ("", &[])] {
        let stage = Stage::with(|world| {
            world.add_pod("w");
            world.delete_machine("w", hours(1));
            own(world.machine("w")).skip_drain = Some(value.to_owned());
        });
        stage.settle();
        assert_eq!(stage.writes(), expected);
    }
}

#[test]
fn leftovers_are_removed_even_if_the_controller_finishes_first() {
    let mut stage = Stage::with(|world| {
        world.drop_node("w");
        world.delete_machine("w", hours(1));
        let uid = world.machine("w").meta.uid.clone();
        world.bugs.insert(uid, Bug::NeedsItsNode);
    });
    stage.policy.selector = "!pool".parse().ok();
    stage.settle();
    assert_eq!(stage.writes(), ["delete VM w", "delete port w-0"]);
    assert!(!stage.world().has_machine("w"));
}

#[test]
fn only_the_machines_own_unattached_leftovers_are_removed() {
    let doubts: [fn(&mut World); 4] = [
        |world| world.truth.ports[1].shown.attached_to = Some("another".to_owned()),
        |world| world.truth.ports[1].shown.other_cluster = Some("other".to_owned()),
        |world| world.truth.ports[1].shown.created = world.ago(hours(100)),
        |world| {
            world
                .machine("witness")
                .vm
                .leftovers
                .push((ResourceKind::Port, "w-0".to_owned()))
        },
    ];
    for doubt in doubts {
        let stage = ripe(Action::ReleaseFinalizer);
        doubt(&mut stage.world());
        stage.settle();
        assert_eq!(stage.writes(), ["delete Node w", "release w"]);
    }
}

#[test]
fn ip_claims_are_released_before_the_machine() {
    let stage = Stage::with(|world| {
        world.ripe_for(Action::ReleaseFinalizer);
        world.machine("w").vm.has_ip_claims = true;
        for (name, owner) in [
            ("own", world.machine("w").meta.uid.clone()),
            ("other", "other".to_owned()),
        ] {
            let (meta, finalizers) = (
                Meta {
                    name: name.to_owned(),
                    namespace: DEFAULT_NAMESPACE.to_owned(),
                    ..Meta::default()
                },
                vec![IP_CLAIM_FINALIZER.to_owned()],
            );
            world.truth.ip_claims.push(IpClaim {
                meta,
                owner_uids: vec![owner],
                finalizers,
                ..IpClaim::default()
            });
        }
        world.faults.failing.insert(Kind::IpClaims);
    });
    stays_unfixed(&stage, "IP claims could not be listed");
    stage.world().faults.failing.clear();
    stage.settle();
    assert_eq!(
        stage.writes(),
        [
            "delete port w-0",
            "release claim own",
            "delete Node w",
            "release w"
        ]
    );
}

#[test]
fn a_vm_that_appears_after_its_machine_was_released_says_so() {
    let stage = ripe(Action::ReleaseFinalizer);
    stage.passes(2);
    let created = stage.world().ago(hours(1));
    stage.world().add_vm("w", "", created);
    assert_eq!(
        lines(&stage.pass()),
        ["w orphan-instance/reappeared delete-orphan held disposable"]
    );
}

#[test]
fn the_ledger_dates_a_fault_that_has_no_timestamp_and_an_outage_does_not_reset_it() {
    let mut stage = Stage::with(|world| {
        world.vm("w").shown.state = State::Stopped;
        own(world.machine("w")).state_annotation = None;
    });
    stage.policy = Policy::default();
    assert_eq!(stage.pass().findings[0].since, None);
    stage.policy.remember = true;
    let first = stage.pass();
    assert_eq!((first.findings.len(), first.recent.len()), (0, 1));
    stage.world().faults.cloud = Some(CloudErrorKind::Unreachable);
    stage.pass_and_wait(minutes(20));
    stage.world().faults.cloud = None;
    assert_eq!(stage.pass().findings[0].since, Some(first.now));
}

#[test]
fn a_node_that_has_not_yet_noticed_our_delete_leaves_the_scope_proven() {
    let stage = ripe(Action::DeleteInstance);
    (0..2).for_each(|index| {
        drop(stage.pass_and_wait(if index == 0 {
            minutes(5)
        } else {
            SignedDuration::from_secs(30)
        }))
    });
    stage.world().node("w").ready = true;
    let pass = stage.try_pass().unwrap();
    assert_eq!(
        lines(&pass.report),
        ["w stuck-deleting/instance-gone release-finalizer held gone"]
    );
    assert!(pass.is_unsettled());
    stage.world().advance(minutes(2));
    assert!(!lines(&stage.pass()).concat().contains("cloud-unreadable"));
    assert!(
        lines(&stage.pass())
            .concat()
            .contains("cloud-unreadable/unproven")
    );
}

#[test]
fn a_vm_that_never_finishes_deleting_ends_as_a_failure() {
    let stage = ripe(Action::DeleteInstance);
    stage.world().truth.is_cloud_stuck = true;
    stage.passes(3);
    assert_eq!(stage.world().vm("w").shown.state, State::Deleting);
    stage.world().faults.ignored = vec!["delete VM"];
    let fails = |_| {
        stage.world().advance(minutes(1));
        stage
            .try_pass()
            .unwrap()
            .failures
            .values()
            .any(|why| why.contains("with no effect"))
    };
    assert!((0..25).any(fails));
}

#[test]
fn a_vm_that_the_cloud_is_slow_to_shut_down_is_blamed_on_the_cloud_and_not_deleted_again() {
    for (state, word) in [
        (State::Deleting, "shutting-down"),
        (State::Stopped, "STOPPING"),
    ] {
        let stage = ripe(Action::DeleteInstance);
        {
            let world = &mut *stage.world();
            world.truth.is_cloud_stuck = true;
            let vm = &mut world.vm("w").shown;
            (vm.state, vm.native_state) = (state, crate::clouds::native_state_of_any(word));
        }
        stage.passes(3);
        let report = stage.pass();
        assert_eq!(lines(&report), ["w stuck-deleting/instance-remains"]);
        let finding = &report.findings[0];
        assert_eq!(finding.reason, Some(Reason::CloudBusy));
        assert!(finding.summary.contains(word) && !finding.summary.contains("controller"));
        assert_eq!(stage.writes(), [""; 0]);
    }
}

#[test]
fn a_leftover_that_will_not_go_does_not_keep_the_machine() {
    let stage = ripe(Action::ReleaseFinalizer);
    stage.world().faults.ignored = vec!["delete port"];
    stage.settle();
    assert_eq!(stage.writes(), ["delete Node w", "release w"]);
}

#[test]
fn a_leftover_that_will_not_go_is_reported_after_the_controller_has_finished() {
    let stage = Stage::with(|world| {
        world.drop_node("w");
        world.delete_machine("w", hours(1));
        let uid = world.machine("w").meta.uid.clone();
        world.bugs.insert(uid, Bug::NeedsItsNode);
        world.faults.ignored = vec!["delete port"];
    });
    assert_eq!(lines(&stage.settle()), ["w-0 leaked-resource/port"]);
}

#[test]
fn a_look_up_that_fails_does_not_read_as_health() {
    let stage = ripe(Action::MarkFailed);
    let id = stage.world().machine("w").vm.id.clone().unwrap();
    stage.world().faults.unanswered.insert(id);
    let report = stage.pass();
    assert!(!report.is_evaluated(Check::INSTANCE_LOST));
    assert!(
        report
            .sources
            .iter()
            .any(|it| it.name == "look-ups" && it.status == SourceStatus::Incomplete)
    );
}

#[test]
fn nodes_past_the_cap_on_look_ups_count_towards_a_mass_change() {
    let mut stage = crowd(300, |_, _, _| {});
    (0..200).for_each(|number| {
        stage
            .world()
            .add_node(&format!("stray-{number}"), &format!("gone-{number}"))
            .ready = false
    });
    stage
        .policy
        .ages
        .insert(Age::ORPHAN_NODE, SignedDuration::ZERO);
    let held: Vec<Vec<Guard>> = stage
        .pass()
        .findings
        .into_iter()
        .filter_map(|it| Some(it.fix?.held_by()))
        .collect();
    assert_eq!(held, vec![[Guard::NoMassChange]; 50]);
}

#[test]
fn a_malformed_machine_claims_the_vm_of_its_name() {
    let stage = Stage::with(|world| {
        world.drop_node("w");
        world.vm("w").shown.state = State::Stopped;
        let machine = world.machine("w");
        (machine.vm.id, machine.unreadable) =
            (Some("edited".to_owned()), Some("two ids".to_owned()));
    });
    assert_eq!(lines(&stage.settle()), ["w node-missing/node-deleted"]);
}

#[test]
fn a_power_off_that_somebody_reverses_keeps_its_share_of_the_budget() {
    let stage = Stage::with(|world| {
        world.is_two_step = true;
        world.ripe_for(Action::DeleteInstance);
        world.faults.refused = vec!["delete VM"];
    });
    stage.passes(2);
    assert_eq!(stage.writes(), ["power off w"]);
    stage.world().set_power("w", State::Running);
    stage.world().faults.refused.push("power off");
    stage.passes(3);
    let ledgers = stage.try_pass().unwrap().reading.ledger_state.ledgers;
    assert_eq!(ledgers.unwrap().audited.spent.len(), 1);
}
