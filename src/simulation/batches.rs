//! A person fixes a whole pool, beside a daemon. Their `fix` is killed at any moment, and is run again.
//! It takes a fifth of `SEEDS`, since each of its stories costs that much more.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use futures::FutureExt;

use super::harms::Scene;
use super::stage::{RUNTIME, Stage, default_fixes, every_fix};
use super::story::{add_control_plane, seeds};
use super::world::{Bug, World};
use crate::engine::{Batch, Order};
use crate::model::time::minutes;
use crate::model::*;

impl Stage {
    /// `fix NAMES --yes`, beside a pass of the daemon if there is one. It is killed at its poll number `killed_at`.
    /// Gives nothing if it was killed, or could not make its plan.
    pub fn fix(
        &self,
        names: &[&str],
        has_daemon: bool,
        killed_at: Option<usize>,
    ) -> Option<Vec<(Member, Standing)>> {
        let _runtime = RUNTIME.enter();
        {
            let mut world = self.world();
            world.signals.clear();
            world.oracle.forget();
            world.oracle.person = Some(0);
        }
        let (mut person, daemon) = (self.auditor(0), self.auditor(1));
        person.collector.policy.confirm_after = SignedDuration::from_secs(30);
        let (names, waivers): (Vec<String>, _) = (
            names.iter().map(ToString::to_string).collect(),
            BTreeSet::new(),
        );
        let fixing = async {
            let batch = Batch::plan(
                &mut person,
                &Order {
                    names: &names,
                    waivers: &waivers,
                    timeout: minutes(6),
                },
            )
            .await
            .ok()?;
            Some(batch.see_through(&mut person).await.standings)
        };
        let mut fixing = fixing.boxed_local();
        let mut beside = has_daemon.then(|| self.run(&daemon).boxed_local());
        let (context, mut polls) = (&mut Context::from_waker(Waker::noop()), 0);
        let standings = loop {
            if self.world().chance(0.3) {
                beside.take_if(|pass| pass.poll_unpin(context).is_ready());
            }
            polls += 1;
            if killed_at == Some(polls) {
                self.world().note("fix is killed");
                break None;
            }
            if let Poll::Ready(standings) = fixing.poll_unpin(context) {
                break standings;
            }
        };
        self.world().oracle.person = None;
        standings
    }
}

fn cast(seed: u64) -> Stage {
    let mut world = World::new(seed);
    world.add_host("witness");
    add_control_plane(&mut world);
    let workers: Vec<String> = (1..=world.random.usize(2..=5))
        .map(|number| format!("w-{number}"))
        .collect();
    workers.iter().for_each(|name| world.add_host(name));
    world.form_pool();
    (world.successors_fail, world.is_two_step) = (world.chance(0.15), world.chance(0.5));
    world.faults.lists_no_disks = world.chance(0.5);
    let limit = world
        .random
        .choice([Amount::Percent(40), Amount::Count(1), Amount::Count(1)])
        .unwrap();
    world.add_health_check(limit);
    for name in &workers {
        match world.random.u8(..8) {
            0..=3 => world.fail_machine(name),
            4 => world.lose_vm(name),
            5 => {
                world.give_bug(name, Bug::DeleteFailsOnNotFound);
                world.lose_vm(name);
            }
            6 => {
                world.fail_machine(name);
                world.set_power(name, State::Stopped);
                if world.chance(0.5) {
                    world.attach_disk(name);
                }
            }
            _ => {}
        }
    }
    if world.chance(0.5) {
        world.fall_ill();
    }
    if world.chance(0.3) && world.has_machine("cp") {
        world.fail_machine("cp");
    }
    world.run_kubelets();
    world.advance(minutes(6));
    world.faults.rate = world.random.choice([0.0, 0.002, 0.01]).unwrap();
    let policy = if world.chance(0.3) {
        every_fix()
    } else {
        default_fixes()
    };
    Stage::new(world, policy)
}

/// A "done" must be true of some moment of the run, and nothing undoes a deletion.
fn judge_standings(world: &mut World, standings: &[(Member, Standing)]) {
    for (member, standing) in standings {
        if let (Ok(promise), Standing::Done(_)) = (&member.promise, standing) {
            let was_made = |step: &StepId| {
                *step != StepId::Revive
                    || world.writes.contains(&format!("revive {}", member.name))
                    || world
                        .truth
                        .machine(&member.id)
                        .is_none_or(|it| it.phase != Phase::Failed)
            };
            let is_true = match &promise.goal {
                Goal::Gone => world.truth.machine(&member.id).is_none(),
                Goal::Replaced(_) => {
                    world.truth.machine(&member.id).is_none() && !world.successors_fail
                }
                Goal::Steps(steps) => steps.iter().all(was_made),
                Goal::Ready => true,
            };
            world
                .oracle
                .require(is_true, "fix said that something was done, and it was not");
        }
    }
}

fn tell(seed: u64) -> Stage {
    let stage = cast(seed);
    for is_last in [false, false, true] {
        let (has_daemon, killed_at) = {
            let mut world = stage.world();
            if world.chance(0.3) {
                world.add_hazard();
            }
            (
                world.chance(0.6),
                (!is_last).then(|| world.random.usize(1..900)),
            )
        };
        let standings = stage.fix(&["machineset/w", "cp"], has_daemon, killed_at);
        if let Some(standings) = standings {
            judge_standings(&mut stage.world(), &standings);
            break;
        }
        stage.world().reconcile();
    }

    // The daemon alone must lift a pause that nothing needs any longer.
    stage.world().end_faults();
    let is_forgotten = || {
        let world = stage.world();
        let scene = Scene {
            truth: &world.truth,
            now: world.now,
            orphan_age: SignedDuration::ZERO,
        };
        let is_left = world
            .truth
            .health_check
            .as_ref()
            .is_some_and(|check| check.own_pause.is_some());
        is_left
            && world
                .truth
                .unhealthy()
                .iter()
                .all(|it| it.is_deleting() && !scene.lives(it))
    };
    for passes in 0.. {
        if !is_forgotten() {
            break;
        }
        if passes == 4 {
            stage.world().oracle.require(false, "a pause was forgotten");
            break;
        }
        stage.wait_for_tick();
        stage.race(1);
    }
    stage
}

#[test]
fn no_batch_ends_in_harm_a_false_done_or_a_forgotten_pause() {
    let seeds = seeds().start / 5..seeds().end.div_ceil(5);
    let (untold, tally, failures) = (
        Mutex::new(seeds.clone()),
        Mutex::new(BTreeMap::<String, usize>::new()),
        Mutex::new(Vec::new()),
    );
    let tell_all = || {
        for seed in std::iter::from_fn(|| untold.lock().unwrap().next()) {
            let stage = tell(seed);
            let world = stage.world();
            if !world.oracle.violations.is_empty() {
                failures.lock().unwrap().push(format!(
                    "seed {}: {:?}\n{}",
                    seed * 5,
                    world.oracle.violations,
                    world.trace.join("\n")
                ));
            }
            for write in &world.writes {
                *tally
                    .lock()
                    .unwrap()
                    .entry(write.rsplit_once(' ').unwrap().0.to_owned())
                    .or_default() += 1;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(tell_all);
        }
    });
    let (tally, failures) = (tally.into_inner().unwrap(), failures.into_inner().unwrap());
    assert!(
        failures.is_empty(),
        "{} failed\n{}",
        failures.len(),
        failures[..failures.len().min(20)].join("\n\n")
    );
    println!(
        "{seeds:?}: no violation in {} writes: {tally:?}",
        tally.values().sum::<usize>()
    );
    for write in ["pause", "lift pause", "revive", "delete Machine"] {
        assert!(
            seeds.end - seeds.start < 50 || tally.contains_key(write),
            "no {write} in {tally:?}"
        );
    }
}
