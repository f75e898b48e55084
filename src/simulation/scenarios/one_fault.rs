//! One request goes wrong, and everything else works.

use strum::VariantArray;

use crate::model::time::minutes;
use crate::model::*;
use crate::report::metrics;
use crate::simulation::stage::{Runs, Stage};
use crate::simulation::world::World;

#[test]
fn a_list_that_hangs_fails_or_is_garbled_holds_only_the_fixes_that_need_it() {
    use Kind::*;
    let troubles: [fn(&mut World, Kind) -> bool; 3] = [
        |world, kind| world.faults.hanging.insert(kind),
        |world, kind| world.faults.failing.insert(kind),
        |world, kind| world.faults.malformed.insert(kind),
    ];
    let always = [Machines, Nodes, Infrastructure, Controller, Namespace];
    let needs: [(Action, &str, &[Kind]); 3] = [
        (
            Action::DeleteInstance,
            "delete VM w",
            &[Pods, VolumeAttachments, PersistentVolumes],
        ),
        (Action::ReleaseFinalizer, "release w", &[]),
        (Action::MarkUnknown, "annotate unknown w", &[]),
    ];
    let served = Kind::VARIANTS
        .iter()
        .filter(|kind| **kind != ClusterApiMachines);
    for (action, write, needed) in needs {
        for trouble in troubles {
            let is_held = |kind: &Kind| {
                let mut stage = Stage::with(|world| {
                    world.ripe_for(action);
                    trouble(world, *kind);
                });
                stage.runs = Runs::FollowUps;
                for _ in 0..2 {
                    if let Ok(pass) = stage.try_pass() {
                        let gauges = metrics::of_report(&pass.report);
                        assert!(
                            !gauges.contains(&format!("source_up{{source=\"{kind}\"}} 1")),
                            "{kind}"
                        );
                    }
                    stage.wait_for_tick();
                }
                !stage.writes().iter().any(|made| made == write)
            };
            let holding: Vec<Kind> = served.clone().copied().filter(is_held).collect();
            let is_needed = |kind: &&Kind| always.contains(kind) || needed.contains(kind);
            let expected: Vec<Kind> = Kind::VARIANTS.iter().filter(is_needed).copied().collect();
            assert_eq!(holding, expected, "{action}");
        }
    }
}

fn results_of_deletes(report: &Report) -> Vec<String> {
    let steps = report.history.iter().flat_map(|history| &history.steps);
    let deletes = steps.filter(|step| step.action.is(Action::DeleteInstance) && step.is_main);
    deletes.map(|step| step.result.to_string()).collect()
}

#[test]
fn a_delete_whose_answer_was_lost_ends_as_applied_only_if_it_worked() {
    for (has_worked, result) in [(true, "applied"), (false, "failed")] {
        let stage = Stage::with(|world| {
            world.ripe_for(Action::DeleteInstance);
            world.faults.unacknowledged = vec!["delete VM"];
            if !has_worked {
                world.faults.ignored = vec!["delete VM"];
            }
        });
        assert_eq!(results_of_deletes(&stage.passes(2)), ["failed"]);
        stage.world().machine("w").hold = Some("true".to_owned());
        assert_eq!(results_of_deletes(&stage.passes(4)), [result]);
        let ledgers = stage.try_pass().unwrap().reading.ledger_state.ledgers;
        assert_eq!(ledgers.unwrap().audited.unanswered, []);
    }
}

#[test]
fn a_delete_that_lands_as_its_auditor_is_killed_is_in_the_history_once() {
    for (last_call, expected) in [("write", vec![]), ("keep history", vec!["applied"])] {
        let stage = Stage::with(|world| world.ripe_for(Action::DeleteInstance));
        stage.pass();
        stage.kill_at(last_call);
        stage.world().advance(minutes(1));
        if stage.world().has_machine("w") {
            stage.world().machine("w").hold = Some("true".to_owned());
        }
        assert_eq!(
            results_of_deletes(&stage.passes(4)),
            expected,
            "{last_call}"
        );
        assert_eq!(stage.world().has_vm("w"), expected.is_empty());
    }
}
