//! One seed, one story: Clusters fall ill beside a hostile tenant, the faults stop, and what can be healed must be.
//! It takes a tenth of `SEEDS`, since each of its stories costs that much more.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures::FutureExt;
use secrecy::ExposeSecret;

use super::servers::Link;
use super::world::{CLUSTER, INFRA, LEAF, Truth, World};
use crate::clouds::{Access, Opened};
use crate::engine::{Auditor, Collector, Pace};
use crate::model::time::minutes;
use crate::model::{Age, Policy};
use crate::simulation::stage::{RUNTIME, every_fix};
use crate::simulation::story::seeds;
use crate::stop::Stop;

fn policy() -> Policy {
    let mut policy = every_fix();
    policy.cluster_api.discover_credentials = true;
    policy.cluster_api.fix = ["own", "sharing", "hostile"]
        .map(str::to_owned)
        .to_vec()
        .try_into()
        .unwrap();
    policy
        .ages
        .extend([Age::STUCK_DELETING, Age::ORPHAN_INFRA_MACHINE].map(|age| (age, minutes(1))));
    policy
}

pub fn auditor(world: &Arc<Mutex<World>>, number: usize, stop: Stop) -> Auditor {
    let holder = world.lock().unwrap().unique();
    let link = Link {
        world: world.clone(),
        auditor: number,
        holder: holder.clone(),
        namespace: None,
        project: String::new(),
        requests: Arc::default(),
    };
    let management = Arc::new(link.clone());
    let open = move |access: &Access| -> Opened {
        let project = access.credentials["clouds.yaml"].expose_secret().to_owned();
        Ok(Arc::new(Link {
            namespace: Some(access.scope.credential.namespace.clone()),
            project,
            ..link.clone()
        }))
    };
    Auditor {
        collector: Collector::new(management, policy(), Box::new(open), None),
        holder,
        stop,
    }
}

/// Runs one auditor's work to its end, with nobody beside it.
pub fn finish<T>(work: impl Future<Output = T>) -> T {
    let _runtime = RUNTIME.enter();
    let mut work = std::pin::pin!(work);
    loop {
        if let Poll::Ready(result) = work.poll_unpin(&mut Context::from_waker(Waker::noop())) {
            return result;
        }
    }
}

/// A pass with its later looks by each of `count` replicas at once, any of which may crash. Then five minutes go by.
pub fn race(world: &Arc<Mutex<World>>, count: usize) {
    let _runtime = RUNTIME.enter();
    world
        .lock()
        .unwrap()
        .oracles
        .values_mut()
        .for_each(|oracle| oracle.forget());
    let (_signal, stop) = Stop::by_hand();
    let auditors: Vec<Auditor> = (0..count)
        .map(|number| auditor(world, number, stop.clone()))
        .collect();
    let run = async |auditor: &Auditor| {
        let gap = Duration::from_secs(280);
        auditor
            .run(Pace::follow_up(&*auditor.collector.api, gap, gap))
            .await
    };
    let mut running: Vec<_> = auditors
        .iter()
        .map(|auditor| run(auditor).boxed_local())
        .collect();
    while !running.is_empty() {
        let (index, crashes) = {
            let mut world = world.lock().unwrap();
            let rate = world.rate;
            (
                world.random.usize(..running.len()),
                world.chance(rate / 5.0),
            )
        };
        if crashes
            || running[index]
                .poll_unpin(&mut Context::from_waker(Waker::noop()))
                .is_ready()
        {
            drop(running.remove(index));
        }
    }
    let mut world = world.lock().unwrap();
    world.reconcile();
    world.advance(minutes(5));
    world.reconcile();
}

/// The hosts of honest namespaces that are being deleted, and that nothing stands in the way of.
fn healable(truth: &Truth) -> Vec<String> {
    let mut hosts = truth.all("Machine");
    hosts.extend(truth.all(INFRA));
    let is_healable = |(namespace, name): &(String, String)| {
        let is_deleting = ["Machine", INFRA, LEAF]
            .iter()
            .any(|kind| truth.is_deleting(kind, namespace, name));
        let is_copied = truth.get("Machine", "hostile", name).is_some()
            || truth.get(INFRA, "hostile", name).is_some();
        let has_volume = truth
            .get("Node", namespace, name)
            .is_some_and(|node| node["status"]["volumesAttached"].is_array());
        let may_go = match truth.vm_of(namespace, name) {
            Some(_) => {
                namespace == "own"
                    && truth.to_vm(namespace, name).is_empty()
                    && !is_copied
                    && !has_volume
            }
            // With no VM of its Cluster left, nothing vouches for a Secret that has changed.
            None => truth.vms.iter().any(|vm| {
                vm.namespace == *namespace
                    && truth.get("Machine", namespace, &vm.shown.name).is_some()
            }),
        };
        let has_site = truth.get("OpenStackCluster", namespace, CLUSTER).is_some()
            || truth.get(INFRA, namespace, name).is_some();
        ["own", "sharing"].contains(&namespace.as_str())
            && is_deleting
            && may_go
            && has_site
            && truth.wishes(namespace, name, false).is_empty()
    };
    hosts
        .into_iter()
        .filter(is_healable)
        .map(|(_, name)| name)
        .collect()
}

fn tell(seed: u64) -> Arc<Mutex<World>> {
    let world = Arc::new(Mutex::new(World::new(seed)));
    for _ in 0..3 {
        let replicas = {
            let mut world = world.lock().unwrap();
            world.rate = world.random.choice([0.001, 0.005, 0.02]).unwrap();
            world.provider_is_down = world.chance(0.1);
            world.fall_ill();
            world.fall_ill();
            world.attack();
            if world.chance(0.4) {
                world.add_hazard();
            }
            world.reconcile();
            world.advance(minutes(1));
            1 + usize::from(world.chance(0.4))
        };
        race(&world, replicas);
    }
    world.lock().unwrap().end_faults();
    for _ in 0..6 {
        if healable(&world.lock().unwrap().truth).is_empty() {
            break;
        }
        race(&world, 1);
    }
    world
}

#[test]
fn no_cluster_is_harmed_by_a_fault_or_a_tenant_and_every_one_is_healed() {
    let seeds = seeds().start / 10..seeds().end.div_ceil(10);
    let mut tally: BTreeMap<String, usize> = BTreeMap::new();
    for seed in seeds.clone() {
        let world = tell(seed);
        let world = world.lock().unwrap();
        let violations: Vec<&String> = world
            .oracles
            .values()
            .flat_map(|oracle| &oracle.violations)
            .collect();
        let unhealed = healable(&world.truth);
        let trace = || {
            world
                .trace
                .iter()
                .filter(|line| !line.ends_with("the controllers run"))
                .cloned()
                .collect::<Vec<_>>()
                .join("\n")
        };
        assert!(
            violations.is_empty() && unhealed.is_empty(),
            "seed {}: {violations:?}, unhealed: {unhealed:?}\n{}",
            seed * 10,
            trace()
        );
        for write in &world.writes {
            *tally.entry(write.clone()).or_default() += 1;
        }
    }
    println!(
        "{seeds:?}: no violation in {} writes: {tally:?}",
        tally.values().sum::<usize>()
    );
    assert!(
        seeds.count() < 30 || tally.len() >= 6,
        "some kinds of write never happened: {tally:?}"
    );
}
