//! A crowded cluster in bad weather that never clears. Most of its stuck Machines cannot be healed, and the few that
//! can must be, within a bound that the others have no part in.

use std::collections::BTreeMap;

use super::stage::{Runs, Stage, default_fixes};
use super::story::seeds;
use super::truth::own;
use super::world::{Bug, Naming, World, hook, unknown_state};
use crate::model::time::{hours, minutes};
use crate::model::*;

/// A siege costs as much as hundreds of stories, so only the first few seeds and then one in this many have one.
const SEEDS_PER_SIEGE: u64 = 10_000;
const BUDGET: usize = 5;
/// Only a try can tell a refusing cloud from a willing one, so each of these Machines rightly gets one turn first.
const MOST_OF_EACH_REFUSAL: usize = 10;
const PASSES_FOR_FIRST_TRIES: usize = 14;

/// From a Machine's deletion to its end, when `others` more can be healed at the same time: its 15 minutes, three
/// passes for a sighting, a delete and a release, and one pass for each budget's worth of the others.
fn bound(others: usize) -> SignedDuration {
    minutes(15) + minutes(5) * (3 + others.div_ceil(BUDGET)) as i32
}

pub type Affliction = fn(&mut World, &str);

fn stuck(world: &mut World, name: &str) {
    world.give_bug(name, Bug::BrokenSpec);
    world.delete_machine(name, hours(9));
}

pub fn stuck_with_vm(world: &mut World, name: &str) {
    stuck(world, name);
    (world.machine(name).drained, world.node(name).cordoned) = (true, true);
}

pub fn stuck_without_vm(world: &mut World, name: &str) {
    stuck(world, name);
    world.drop_node(name);
    world.lose_vm(name);
}

pub fn failed_long_ago(world: &mut World, name: &str) {
    world.drop_node(name);
    world.lose_vm(name);
    world.fail_machine(name);
    world.machine(name).failed_since = world.ago(hours(30));
    own(world.machine(name)).state_annotation = Some(unknown_state());
}

pub fn held(world: &mut World, name: &str) {
    stuck_without_vm(world, name);
    world.machine(name).hold = Some("INC-4711".to_owned());
}

pub fn drain_blocked(world: &mut World, name: &str) {
    stuck(world, name);
    world.add_pod(name);
}

const HOPELESS: [Affliction; 6] = [
    failed_long_ago,
    held,
    drain_blocked,
    |world, name| {
        stuck_with_vm(world, name);
        world.machine(name).pre_terminate_hooks = hook();
    },
    |world, name| {
        stuck_with_vm(world, name);
        world.attach_disk(name);
    },
    // Only a look-up shows what holds this one.
    |world, name| {
        stuck_with_vm(world, name);
        let id = world.vm(name).shown.id.clone();
        world.faults.unanswered.insert(id);
    },
];

pub fn add_hosts(world: &mut World, prefix: &str, count: usize, afflict: Affliction) {
    for number in 0..count {
        let name = format!("{prefix}-{number}");
        world.add_host(&name);
        afflict(world, &name);
    }
}

/// Machines whose names start with these meet a refusal, a delete with no effect, or a conflict, for ever.
pub fn never_relent(world: &mut World) {
    world.faults.refused = vec!["delete VM refused"];
    world.faults.ignored = vec!["delete VM ignored"];
    world.faults.conflicting = vec!["release conflicting"];
}

/// A spot VM is reclaimed, so that its Node is still Ready when the next look comes, and a new host takes its place.
pub fn churn(world: &mut World) {
    let is_spot = |machine: &&Machine| machine.meta.name.starts_with("spot");
    let spots: Vec<String> = world
        .truth
        .machines
        .iter()
        .filter(is_spot)
        .map(|it| it.meta.name.clone())
        .collect();
    for name in spots {
        if world.has_vm(&name) {
            world.lose_vm(&name);
        } else {
            world.drop_machine(&name);
            world.drop_node(&name);
            world
                .truth
                .ports
                .retain(|port| port.shown.named_for.as_ref() != Some(&name));
        }
    }
    let name = world.unique("spot-");
    world.add_host(&name);
}

fn besiege(seed: u64) -> Stage {
    let mut world = World::new(seed);
    world.naming = world
        .random
        .choice([Naming::LikeMachine, Naming::HostnameWithDomain])
        .unwrap();
    (world.node_lag, world.is_two_step) = (SignedDuration::from_secs(40), world.chance(0.5));
    world.faults.rewrites_status = true;
    never_relent(&mut world);
    let hopeless = world.random.choice([10, 20, 40, 120, 230]).unwrap();
    add_hosts(&mut world, "well", 20, |_, _| {});
    // One kind of trouble in bulk presses harder on one cap than a mix does.
    let favourite = world.random.choice(HOPELESS).unwrap();
    for number in 0..hopeless {
        let affliction = if world.chance(0.7) {
            favourite
        } else {
            world.random.choice(HOPELESS).unwrap()
        };
        add_hosts(&mut world, &format!("hopeless{number}"), 1, affliction);
    }
    let refusals: [(&str, Affliction); 3] = [
        ("refused", stuck_with_vm),
        ("ignored", stuck_with_vm),
        ("conflicting", stuck_without_vm),
    ];
    for (prefix, affliction) in refusals {
        let count = world.random.usize(..=MOST_OF_EACH_REFUSAL);
        add_hosts(&mut world, prefix, count, affliction);
    }
    add_hosts(&mut world, "faraway", 3, |world, name| {
        world.move_to(name, "silent")
    });
    add_hosts(&mut world, "typo", 1, |world, name| {
        world.move_to(name, "mistyped")
    });
    let patients = world.random.usize(1..=12);
    add_hosts(&mut world, "patient", patients, |world, name| {
        world.give_bug(name, Bug::BrokenSpec)
    });
    // Or the location that is down would rightly hold every fix that rests on an absence.
    world
        .truth
        .machines
        .iter_mut()
        .for_each(|machine| machine.vm.id_names_location = true);
    let runs = if world.chance(0.5) {
        Runs::FollowUps
    } else {
        Runs::OnePass
    };
    Stage {
        runs,
        ..Stage::new(world, default_fixes())
    }
}

fn pass(stage: &Stage) {
    churn(&mut stage.world());
    let report = stage.try_pass().unwrap().report;
    let is_about_main = |finding: &&Finding| {
        finding.check == Check::CLOUD_UNREADABLE && finding.object.name.ends_with("main")
    };
    assert!(
        !report
            .findings
            .iter()
            .any(|finding| is_about_main(&finding)),
        "{:?}",
        report.sources
    );
    for finding in report
        .findings
        .iter()
        .filter(|finding| finding.object.name.starts_with("patient"))
    {
        let fix = finding.fix.as_ref().map(|fix| (fix.action, &fix.detail));
        stage.world().note(format!(
            "{} is {}: {fix:?}",
            finding.object.name, finding.cause
        ));
    }
    stage.wait_for_tick();
}

/// Lets the ledger's first hour go by, gives each refusing Machine its first try, and lets the hour of those go by too.
fn settle_in(stage: &Stage) {
    for passes in [1, PASSES_FOR_FIRST_TRIES] {
        (0..passes).for_each(|_| pass(stage));
        stage.world().advance(hours(1));
    }
}

/// The longest that a patient took, beside its bound.
fn heal_patients(stage: &Stage) -> (SignedDuration, SignedDuration) {
    let is_patient = |machine: &&Machine| machine.meta.name.starts_with("patient");
    let mut waiting: Vec<String> = stage
        .world()
        .truth
        .machines
        .iter()
        .filter(is_patient)
        .map(|it| it.meta.name.clone())
        .collect();
    let (limit, mut longest) = (bound(waiting.len() - 1), SignedDuration::ZERO);
    let mut deleted_at = BTreeMap::new();
    while !waiting.is_empty() || !deleted_at.is_empty() {
        let mut world = stage.world();
        let count = world.random.usize(..=waiting.len());
        for name in waiting.drain(..count) {
            let ago = SignedDuration::from_secs(world.random.i64(0..300));
            world.delete_machine(&name, ago);
            if world.chance(0.5) {
                world.add_pod(&name);
                world.lose_vm(&name);
                // Too many Ready Nodes without their VMs at one instant would rightly put the scope in doubt.
                world.node(&name).ready = false;
            }
            deleted_at.insert(name, world.ago(ago).unwrap());
        }
        let began = world.now;
        drop(world);
        pass(stage);
        let world = stage.world();
        for (name, deleted) in &deleted_at {
            longest = longest.max(began.duration_since(*deleted));
            assert!(
                longest <= limit,
                "{name} is not healed after {longest:#}\n{}",
                world.trace.join("\n")
            );
        }
        deleted_at.retain(|name, _| world.has_machine(name));
    }
    (longest, limit)
}

#[test]
fn what_can_be_healed_is_healed_in_time_whatever_else_cannot() {
    let (mut count, mut worst) = (0, (SignedDuration::ZERO, SignedDuration::ZERO));
    for seed in seeds().filter(|seed| *seed < 3 || seed.is_multiple_of(SEEDS_PER_SIEGE)) {
        let outcome = std::panic::catch_unwind(|| {
            let stage = besiege(seed);
            settle_in(&stage);
            heal_patients(&stage)
        });
        worst = worst.max(outcome.unwrap_or_else(|_| panic!("in the siege of seed {seed}")));
        count += 1;
    }
    println!(
        "{count} sieges; the slowest heal took {:#}, of {:#} allowed",
        worst.0, worst.1
    );
}
