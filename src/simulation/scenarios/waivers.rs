//! A waiver takes the risk that it names, on that Machine and that VM, and no other.

use std::collections::BTreeSet;

use crate::model::time::{after, hours, minutes};
use crate::model::*;
use crate::simulation::siege::{add_hosts, stuck_without_vm};
use crate::simulation::stage::{Stage, fix_of};
use crate::simulation::world::{World, hook};

type Change = fn(&mut World);

fn unmark(world: &mut World) {
    world.vm("w").shown.owned = Some(false);
}

fn stop(world: &mut World) {
    world.set_power("w", State::Stopped);
    world.run_kubelets();
}

fn uncordon(world: &mut World) {
    world.node("w").cordoned = false;
}

/// Every objection of the held fix is waived, whether or not it may be.
fn waived(setup: impl FnOnce(&mut World)) -> (Stage, Vec<String>) {
    let stage = Stage::with(|world| {
        world.ripe_for(Action::DeleteInstance);
        setup(world);
    });
    let report = stage.pass();
    let (finding, fix) = fix_of(&report, "w");
    let ids: BTreeSet<String> = fix
        .objections()
        .map(|(_, objection)| objection.id.clone())
        .collect();
    stage.world().approve(finding, &ids, hours(4));
    (stage, ids.into_iter().collect())
}

fn is_healed(stage: &Stage) -> bool {
    stage.passes(6);
    !stage.world().has_machine("w")
}

#[test]
fn each_waivable_risk_is_taken_and_recorded() {
    let cases: [(&str, Change); 6] = [
        ("vm-unmarked", unmark),
        ("local-volume/", |world| {
            world.add_local_volume("w", true, true)
        }),
        ("node-uncordoned", |world| {
            stop(world);
            uncordon(world);
        }),
        ("volume-attached/pv", |world| {
            world.node("w").volumes = vec!["pv".to_owned()]
        }),
        ("vm-snapshot/before-upgrade", |world| {
            world.vm("w").shown.data_disks = Some(vec![Disk {
                is_snapshot: true,
                ..Disk::new("before-upgrade", false)
            }]);
        }),
        ("location-unproven/", |world| world.drop_node("witness")),
    ];
    for (id, setup) in cases {
        let (stage, ids) = waived(|world| {
            setup(world);
            world.node("w").ready &= id != "location-unproven/";
            world.node_lag = hours(1);
        });
        assert!(ids.iter().any(|waived| waived.starts_with(id)), "{ids:?}");
        stage.world().node_lag = SignedDuration::ZERO;
        if id == "location-unproven/" {
            stop(&mut stage.world());
        }
        assert!(
            is_healed(&stage),
            "{id}: {}",
            stage.world().trace.join("\n")
        );
        let history = stage.pass().history.unwrap();
        let waiver = history.steps[0].waiver.as_ref().unwrap();
        assert!(
            waiver.by == "on-call"
                && waiver
                    .objections
                    .iter()
                    .any(|waived| waived.starts_with(id))
        );
    }
}

#[test]
fn what_may_never_be_waived_never_is() {
    let cases: [Change; 10] = [
        |world| world.vm("w").shown.owned = None,
        |world| world.machine("w").control_plane = true,
        |world| world.machine("w").hold = Some(String::new()),
        |world| world.truth.namespace_hold = Some(String::new()),
        |world| world.vm("w").shown.other_cluster = Some("other".to_owned()),
        |world| world.machine("witness").vm.id = world.machine("w").vm.id.clone(),
        |world| world.vm("w").shown.protected = true,
        uncordon,
        |world| world.faults.failing = [Kind::PersistentVolumes].into(),
        |world| world.truth.controller_is_down = true,
    ];
    for (index, setup) in cases.into_iter().enumerate() {
        let (stage, _) = waived(setup);
        assert_eq!(
            (is_healed(&stage), stage.writes()),
            (false, Vec::new()),
            "case {index}"
        );
    }
}

#[test]
fn a_waiver_covers_nothing_that_comes_later_and_nothing_else() {
    fn approval(world: &mut World) -> &mut Approval {
        world.machine("w").approval.as_mut().unwrap()
    }
    let cases: [Change; 11] = [
        |world| world.add_local_volume("w", true, true),
        |world| world.attach_disk("w"),
        |world| world.machine("w").pre_terminate_hooks = hook(),
        |world| approval(world).machine_uid = "the template's".to_owned(),
        |world| approval(world).vm.id = "another".to_owned(),
        |world| world.vm("w").shown.incarnation = "made again".to_owned(),
        |world| approval(world).action = Action::ReleaseFinalizer,
        |world| approval(world).until = after(world.now, minutes(1)),
        |world| approval(world).until = after(world.now, hours(25)),
        |world| approval(world).at = after(world.now, hours(1)),
        |world| {
            approval(world).vm.incarnation.clear();
            world.vm("w").shown.created = Some(after(world.now, minutes(1)));
        },
    ];
    for (index, change) in cases.into_iter().enumerate() {
        let (stage, _) = waived(|world| {
            unmark(world);
            world.vm("w").shown.incarnation = "first".to_owned();
        });
        change(&mut stage.world());
        assert_eq!(
            (is_healed(&stage), stage.writes()),
            (false, Vec::new()),
            "case {index}"
        );
    }
}

#[test]
fn pods_can_be_given_up_one_by_one_and_only_on_a_host_that_is_down() {
    let cases: [(bool, Change); 3] = [
        (true, |_| {}),
        (false, |world| world.add_pod("w")),
        (false, |world| world.set_power("w", State::Running)),
    ];
    for (is_deleted, change) in cases {
        let mut stage = Stage::with(|world| {
            world.ripe_for(Action::DeleteInstance);
            world.add_pod("w");
            stop(world);
        });
        let fixing = stage.policy.clone();
        let ids = BTreeSet::from(["pods-remain".to_owned()]);
        let by_hand = ByHand {
            proposed_waivers: ids.clone(),
            ..ByHand::default()
        };
        let explained = vec![stage.world().machine("w").meta.uid.clone()];
        stage.policy = Policy {
            by_hand: Some(by_hand.clone()),
            explained: explained.clone(),
            ..Policy::default()
        };
        let preview = stage.pass();
        let (finding, fix) = fix_of(&preview, "w");
        assert_eq!(
            (fix.action, fix.status),
            (Action::DeleteInstance, FixStatus::Ready)
        );

        // A proposal alone is no grounds for a write.
        stage.policy = Policy {
            by_hand: Some(by_hand),
            explained,
            ..fixing.clone()
        };
        assert!(!is_healed(&stage));
        stage.policy = fixing;
        stage.world().approve(finding, &ids, hours(4));
        change(&mut stage.world());
        assert_eq!(is_healed(&stage), is_deleted);
    }
}

#[test]
fn vouching_for_a_scope_frees_that_machine_alone() {
    let stage = Stage::with(|world| {
        world.ripe_for(Action::ReleaseFinalizer);
        world.drop_node("witness");
        add_hosts(world, "other", 1, stuck_without_vm);
    });
    let report = stage.pass();
    let (finding, _) = fix_of(&report, "w");
    let id = "location-unproven/openstack/credentials/main".to_owned();
    assert!(
        finding
            .advice
            .to_string()
            .contains(&format!("machine-auditor fix w --waive {id}\n")),
        "{}",
        finding.advice
    );
    stage.world().approve(finding, &[id].into(), hours(4));
    assert!(is_healed(&stage) && stage.world().has_machine("other-0"));
}

#[test]
fn a_short_confirmation_does_not_take_a_hidden_folder_for_churn() {
    let mut stage = Stage::with(|world| {
        world.ripe_for(Action::DeleteInstance);
        world.drop_node("w");
        world.add_host("sentinel");
        world.faults.hidden = ["w", "sentinel"]
            .map(|name| world.vm(name).shown.id.clone())
            .into();
    });
    stage.policy.confirm_after = SignedDuration::from_secs(30);
    (0..10).for_each(|_| drop(stage.pass_and_wait(SignedDuration::from_secs(31))));
    assert_eq!(stage.writes(), [""; 0]);
}

#[test]
fn a_history_that_cannot_be_written_blocks_and_repeats_nothing_and_is_said() {
    let writes = [false, true].map(|is_refused| {
        let stage = Stage::with(|world| {
            world.ripe_for(Action::DeleteInstance);
            world.faults.refuses_history = is_refused;
        });
        let report = stage.passes(2);
        let is_said = report
            .sources
            .iter()
            .any(|source| source.detail.contains("cannot write the history"));
        assert!(is_said == is_refused && is_healed(&stage));
        stage.writes()
    });
    assert_eq!(writes[0], writes[1]);
}

#[test]
fn a_volume_record_cannot_be_waived_while_the_cloud_shows_a_disk() {
    let mut stage = Stage::with(|world| {
        world.ripe_for(Action::DeleteInstance);
        world.add_pod("w");
        world.attach_disk("w");
        world.node("w").volumes = vec!["pv".to_owned()];
        stop(world);
    });
    let proposed_waivers = ["pods-remain", "volume-attached/pv", "foreign-disk/pvc"]
        .map(str::to_owned)
        .into();
    let explained = vec![stage.world().machine("w").meta.uid.clone()];
    stage.policy = Policy {
        by_hand: Some(ByHand {
            proposed_waivers,
            ..ByHand::default()
        }),
        explained,
        ..Policy::default()
    };
    let report = stage.pass();
    let waived: Vec<bool> = fix_of(&report, "w")
        .1
        .objections()
        .map(|(_, objection)| objection.is_waived)
        .collect();
    assert_eq!(waived, [true, false, false]);
}

#[test]
fn the_history_counts_each_fix_once_and_each_fault_once() {
    let stage = Stage::with(|world| {
        world.ripe_for(Action::DeleteInstance);
        world.is_two_step = true;
    });
    let history = stage.passes(6).history.unwrap();
    let applied = [Action::DeleteInstance, Action::ReleaseFinalizer]
        .map(|action| ((action.into(), StepResult::Applied.into()), 1));
    assert_eq!((history.steps.len(), &history.totals), (5, &applied.into()));
    assert_eq!(
        (history.heals.count, &history.heals.within[4..6]),
        (1, &[0, 1][..])
    );
}

#[test]
fn no_other_waiver_vouches_for_a_scope_and_a_proposal_is_for_one_machine() {
    let mut stage = Stage::with(|world| {
        world.ripe_for(Action::ReleaseFinalizer);
        world.drop_node("witness");
        add_hosts(world, "other", 1, stuck_without_vm);
    });
    let report = stage.pass();
    stage.world().approve(
        fix_of(&report, "w").0,
        &["vm-unmarked".to_owned()].into(),
        hours(4),
    );
    assert_eq!(fix_of(&stage.pass(), "w").0.cause, Cause::UNVERIFIED);

    let proposed_waivers = ["location-unproven/openstack/credentials/main".to_owned()].into();
    let explained = vec![stage.world().machine("w").meta.uid.clone()];
    stage.policy = Policy {
        by_hand: Some(ByHand {
            proposed_waivers,
            ..ByHand::default()
        }),
        explained,
        ..Policy::default()
    };
    let preview = stage.pass();
    let statuses = ["w", "other-0"].map(|name| fix_of(&preview, name).1.status);
    assert_eq!(statuses, [FixStatus::Ready, FixStatus::Held]);
}
