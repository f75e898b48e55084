//! The taint goes only on the Node of a host that is surely off, and comes off again.

use crate::model::time::minutes;
use crate::model::*;
use crate::report::metrics;
use crate::simulation::siege::add_hosts;
use crate::simulation::stage::{Stage, default_fixes, lines, plain_fixes};
use crate::simulation::truth::own;
use crate::simulation::world::World;

type Change = fn(&mut World);

fn stage(change: Change) -> Stage {
    let stage = Stage::with(|world| {
        world.ripe_for(Action::MarkOutOfService);
        change(world);
    });
    Stage {
        policy: plain_fixes(),
        ..stage
    }
}

#[test]
fn a_host_that_is_off_or_gone_is_tainted_after_five_minutes_and_two_sightings() {
    let changes: [Change; 3] = [
        |_| {},
        |world| world.lose_vm("w"),
        |world| world.fail_machine("w"),
    ];
    for change in changes {
        let stage = stage(change);
        let is_tainted = || stage.writes().contains(&"taint w".to_owned());
        (0..7).for_each(|_| drop(stage.pass_and_wait(minutes(1))));
        assert!(!is_tainted());
        stage.pass();
        assert!(is_tainted(), "{}", stage.world().trace.join("\n"));
    }
}

#[test]
fn any_other_host_is_never_tainted() {
    let changes: [Change; 14] = [
        |world| {
            world.lose_vm("w");
            (world.machine("w").vm.id, world.node("w").vm_id) = (None, None);
            world.fail_machine("w");
            own(world.machine("w")).state_annotation = None;
        },
        |world| world.vm("w").shown.state = State::Running,
        |world| world.vm("w").shown.state = State::Unknown,
        |world| world.vm("w").shown.state = State::Error,
        |world| world.vm("w").shown.native_state = crate::clouds::native_state_of_any("stopping"),
        |world| world.vm("w").shown.native_state = crate::clouds::native_state_of_any("SUSPENDED"),
        |world| world.faults.unanswered = [world.vm("w").shown.id.clone()].into(),
        |world| world.node("w").unreachable = false,
        |world| world.node("w").ready_changed = None,
        |world| world.node("w").vm_id = None,
        |world| world.node("w").control_plane = true,
        |world| {
            let id = world.vm("w").shown.id.clone();
            world.add_vm("twin", "", None).shown = Instance {
                id,
                incarnation: "twin".to_owned(),
                ..world.vm("w").shown.clone()
            };
        },
        |world| {
            add_hosts(world, "zone", 3, |world, name| {
                world.set_power(name, State::Stopped)
            });
            world.run_kubelets();
        },
        |world| {
            add_hosts(world, "zone", 3, |world, name| {
                world.lose_vm(name);
                world.fail_machine(name);
                own(world.machine(name)).state_annotation = None;
            });
        },
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let stage = stage(change);
        stage.passes(8);
        assert_eq!(stage.writes(), [""; 0], "case {index}");
    }
}

#[test]
fn a_bare_fix_only_says_that_it_could() {
    let policy = Policy {
        explained: vec!["w".to_owned()],
        by_hand: Some(ByHand::default()),
        ..default_fixes()
    };
    let stage = Stage {
        policy,
        ..stage(|_| {})
    };
    assert!(
        lines(&stage.passes(8))
            .contains(&"w instance-down/stopped mark-out-of-service ready".to_owned())
    );
    assert_eq!(stage.writes(), [""; 0]);
}

#[test]
fn its_own_taint_comes_off_each_time_that_the_node_is_back_and_no_other_does() {
    let stage = stage(|_| {});
    for _ in 0..4 {
        for state in [State::Stopped, State::Running] {
            stage.world().set_power("w", state);
            stage.world().run_kubelets();
            stage.passes(3);
        }
    }
    assert_eq!(stage.writes(), ["taint w", "untaint w"].repeat(4));
    let taint = |value: &str| {
        vec![Taint {
            key: OUT_OF_SERVICE_TAINT.to_owned(),
            value: value.to_owned(),
        }]
    };
    stage.world().node("w").taints = taint("nodeshutdown");
    stage.passes(2);
    assert_eq!(stage.writes().len(), 8);

    stage.world().node("w").taints = taint(AUDITOR);
    stage.world().drop_machine("w");
    stage.pass();
    assert!(stage.world().node("w").taints.is_empty());
}

#[test]
fn it_is_not_offered_for_the_control_plane_or_for_a_vm_in_error() {
    let changes: [Change; 2] = [
        |world| world.machine("w").control_plane = true,
        |world| world.vm("w").shown.state = State::Error,
    ];
    for change in changes {
        let told = lines(&stage(change).passes(8)).concat();
        assert!(
            told.contains("instance-down") && !told.contains("mark-out-of-service"),
            "{told}"
        );
    }
}

#[test]
fn a_taint_that_will_not_come_off_is_exported_in_every_pass() {
    let stage = stage(|_| {});
    let series = "machine_auditor_failed_cleanups{action=\"mark-out-of-service\"}";
    assert!(metrics::of_report(&stage.passes(3)).contains(&format!("{series} 0")));
    stage.world().faults.refused = vec!["untaint"];
    stage.world().set_power("w", State::Running);
    stage.world().run_kubelets();
    for pass in 0..12 {
        let report = stage.pass();
        assert!(
            metrics::of_report(&report).contains(&format!("{series} 1")),
            "pass {pass}: {:?}",
            report.cleanups
        );
    }
}
