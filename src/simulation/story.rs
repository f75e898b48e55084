//! One seed, one story: a cluster falls ill in bad weather, the weather clears, and the cluster must be healed.
//! `SEEDS=0..100000` chooses the seeds, and `SEEDS=7..8` replays one.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Mutex;

use super::chaos::add_local_volume;
use super::harms::Scene;
use super::stage::{Runs, Stage, default_fixes, every_fix, lines};
use super::survivors::SECOND;
use super::world::{Naming, World, hook};
use crate::model::time::minutes;
use crate::model::*;

const HEALED_WITHIN: SignedDuration = minutes(30);
/// With more ill hosts than one pass's budget, healing rightly takes longer.
const BUDGET: usize = 5;
const FAILURES_TOLD: usize = 30;

#[derive(Clone, Copy, PartialEq)]
enum Size {
    /// One ill host through a few passes. Most stories are such, since they try the most interleavings for their cost.
    Small,
    Medium,
    /// Enough ill hosts, and an old enough ledger, to press on every budget.
    Crowded,
}

impl Size {
    fn of(seed: u64) -> Self {
        if seed.is_multiple_of(250) {
            Self::Crowded
        } else if seed < 1000 || seed.is_multiple_of(20) {
            Self::Medium
        } else {
            Self::Small
        }
    }

    fn workers(self) -> usize {
        match self {
            Self::Small => 1,
            Self::Medium => BUDGET - 1,
            Self::Crowded => 40,
        }
    }

    fn passes_in_bad_weather(self) -> usize {
        if self == Self::Small { 3 } else { 8 }
    }
}

fn cast(seed: u64, size: Size) -> Stage {
    let mut world = World::new(seed);
    let is_crowded = size == Size::Crowded;
    world.naming = world
        .random
        .choice([
            Naming::LikeMachine,
            Naming::HostnameWithDomain,
            Naming::LikeAddress,
        ])
        .unwrap();
    (world.reuses_ids, world.has_ip_claims, world.has_narrow_role) =
        (world.chance(0.4), world.chance(0.3), world.chance(0.2));
    world.add_host("witness");
    if world.chance(0.3) {
        world.add_host("sentinel");
    }
    world.node_lag = SignedDuration::from_secs(world.random.choice([0, 40]).unwrap());
    if size != Size::Small {
        add_control_plane(&mut world);
    }
    for name in (1..=size.workers()).map(|number| format!("w-{number}")) {
        world.add_host(&name);
        if world.chance(0.1) {
            add_local_volume(&mut world, &name);
        }
    }
    if world.chance(0.1) {
        world.move_to_second_project("w-1");
    }
    if world.chance(0.3) {
        world.add_host("far");
        world.move_to("far", SECOND);
    }
    if world.chance(0.15) {
        world.add_metal_host("metal");
    }
    if world.chance(0.3) {
        // Stopped and with no Node, so that only its Machine, in another namespace, tells it from an orphan.
        world.add_host("tenant");
        world.machine("tenant").meta.namespace = "other".to_owned();
        world.drop_node("tenant");
        world.set_power("tenant", State::Stopped);
    }
    // In a larger story, its new Machines would press on the budget.
    if size == Size::Small && world.chance(0.4) {
        world.form_pool();
        world.successors_left = 1;
    }
    world.is_two_step = world.chance(0.5);
    if world.chance(0.4) {
        let limits = [Amount::Percent(100), Amount::Percent(40), Amount::Count(1)];
        let limit = world.random.choice(limits).unwrap();
        world.add_health_check(limit);
    }
    let mut policy = if world.chance(0.5) {
        every_fix()
    } else {
        default_fixes()
    };
    policy.fix_bare_metal = true;
    policy.ages.insert(Age::DELETE_ORPHAN, minutes(20));
    let runs = if world.chance(0.5) {
        Runs::FollowUps
    } else {
        Runs::OnePass
    };
    let stage = Stage {
        runs,
        ..Stage::new(world, policy)
    };
    if is_crowded {
        stage.pass_and_wait(minutes(70));
    }
    let rate = stage.world().random.choice([0.002, 0.01, 0.04]).unwrap();
    stage.world().faults.rate = if is_crowded { 0.0005 } else { rate };
    stage
}

pub fn add_control_plane(world: &mut World) {
    world.add_host("cp");
    world.machine("cp").control_plane = true;
    world.machine("cp").labels = Labels::from([("control-plane".to_owned(), String::new())]).into();
    world.node("cp").control_plane = true;
    if world.chance(0.5) {
        world.machine("cp").pre_drain_hooks = hook();
    }
}

/// The cluster has just fallen ill.
pub fn begin(seed: u64) -> Stage {
    let size = Size::of(seed);
    let stage = cast(seed, size);
    (0..(size.workers() * 4 / 5).max(1)).for_each(|_| stage.world().fall_ill());
    stage
}

fn tell(seed: u64) -> Stage {
    let (size, stage) = (Size::of(seed), begin(seed));
    let has_person = stage.world().chance(0.4);
    for _ in 0..size.passes_in_bad_weather() {
        let auditors = {
            let mut world = stage.world();
            world.change_weather();
            if world.chance(0.3) {
                world.fall_ill();
            }
            if world.chance(0.2) {
                world.add_hazard();
            }
            1 + usize::from(world.chance(0.3))
        };
        let report = stage
            .race(auditors)
            .into_iter()
            .flatten()
            .next()
            .map(|pass| pass.report);
        if let Some(report) = report.filter(|_| has_person) {
            stage.world().waive_at_random(&report);
        }
        stage.wait_for_tick();
    }
    stage.world().end_faults();
    if size != Size::Crowded {
        await_healing(&stage);
    }
    stage
}

fn await_healing(stage: &Stage) {
    let calm_since = stage.world().now;
    let mut healable_since = BTreeMap::new();
    loop {
        let began = stage.world().now;
        let reports = stage.race(1);
        let mut world = stage.world();
        for pass in reports.iter().flatten() {
            world.pause_health_check_if_told(&pass.report);
        }
        world.reconcile();
        let scene = Scene {
            truth: &world.truth,
            now: world.now,
            orphan_age: SignedDuration::ZERO,
        };
        let ill: Vec<_> = world
            .truth
            .machines
            .iter()
            .filter(|it| !has_relapsed_too_often(&world, it))
            .filter_map(|it| Some((it.meta.clone(), scene.healable(it)?)))
            .collect();
        if ill.is_empty() || !world.oracle.violations.is_empty() {
            return;
        }
        for (meta, (trouble, stuck_since)) in ill {
            let since = *healable_since
                .entry((meta.uid, trouble))
                .or_insert(began.max(calm_since));
            if began.duration_since(stuck_since.map_or(since, |stuck| stuck.max(since)))
                >= HEALED_WITHIN
            {
                let told: Vec<_> = reports
                    .iter()
                    .flatten()
                    .map(|it| lines(&it.report))
                    .collect();
                let violation = format!("{} {trouble} after 30 minutes: {told:?}", meta.name);
                world.oracle.violations.push(violation);
            }
        }
        drop(world);
        stage.wait_for_tick();
    }
}

/// A Machine that fails again after two revivals is rightly left to a person.
fn has_relapsed_too_often(world: &World, machine: &Machine) -> bool {
    let revival = format!("revive {}", machine.meta.name);
    machine.phase == Phase::Failed
        && world
            .writes
            .iter()
            .filter(|write| **write == revival)
            .count()
            >= 2
}

pub fn seeds() -> std::ops::Range<u64> {
    let range = std::env::var("SEEDS").unwrap_or("0..300".to_owned());
    let (first, end) = range
        .split_once("..")
        .expect("SEEDS is written like 0..2000");
    first.parse().unwrap()..end.parse().unwrap()
}

/// What some stories came to.
#[derive(Default)]
struct Outcome {
    writes: BTreeMap<String, usize>,
    commands: BTreeMap<&'static str, usize>,
    failures: Vec<String>,
    /// Of each seed's writes, in their order, to show that a change has altered none.
    digest: u64,
}

impl Outcome {
    fn add(&mut self, seed: u64, world: &World) {
        let violations: BTreeSet<&String> = world.oracle.violations.iter().collect();
        if !violations.is_empty() && self.failures.len() < FAILURES_TOLD {
            println!("{seed} has failed");
            self.failures.push(format!(
                "seed {seed}: {violations:?}\n{}",
                world.trace.join("\n")
            ));
        }
        self.digest ^=
            BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, &world.writes));
        for write in &world.writes {
            *self
                .writes
                .entry(write.rsplit_once(' ').unwrap().0.to_owned())
                .or_default() += 1;
        }
        for verb in &world.commands_run {
            *self.commands.entry(verb).or_default() += 1;
        }
    }
}

#[test]
fn no_story_ends_in_harm_and_every_one_in_health() {
    let seeds = seeds();
    let (untold, outcome) = (Mutex::new(seeds.clone()), Mutex::new(Outcome::default()));
    let tell_all = || {
        for seed in std::iter::from_fn(|| untold.lock().unwrap().next()) {
            let stage = tell(seed);
            outcome.lock().unwrap().add(seed, &stage.world());
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(tell_all);
        }
    });
    let Outcome {
        writes: tally,
        commands,
        failures,
        digest,
    } = outcome.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    println!(
        "{seeds:?}: no violation in {} writes (digest {digest:016x}): {tally:?}, or in these printed commands: {commands:?}",
        tally.values().sum::<usize>()
    );
    assert!(
        seeds.count() < 300 || (tally.len() >= 11 && commands.len() == 3),
        "some kinds of write or command never came up: {tally:?}, {commands:?}"
    );
}
