//! What one Cluster's pace, or its end, means for the others and for the auditor's own objects.

use std::sync::{Arc, Mutex};
use std::task::{Context, Waker};

use futures::FutureExt;
use serde_json::json;

use super::story::{auditor, finish, race};
use super::world::{CLUSTER, INFRA, LEAF, SHARED, World};
use crate::engine::Pace;
use crate::model::time::{hours, minutes};
use crate::model::{Action, Check, Health, Report};
use crate::simulation::stage::RUNTIME;
use crate::stop::Stop;

fn with_a_stuck_machine() -> Arc<Mutex<World>> {
    let mut world = World::new(0);
    world
        .broken
        .insert(("own".to_owned(), "own-w-1".to_owned()));
    world.delete("Machine", "own", "own-w-1");
    world.reconcile();
    world.advance(minutes(5));
    Arc::new(Mutex::new(world))
}

#[test]
fn a_cluster_is_healed_while_anothers_first_look_has_not_ended() {
    let _runtime = RUNTIME.enter();
    let world = with_a_stuck_machine();
    world.lock().unwrap().stalled = Some("hostile".to_owned());
    let (_signal, stop) = Stop::by_hand();
    let auditor = auditor(&world, 0, stop);
    let mut run = auditor.run(Pace::UntilSettled).boxed_local();
    for _ in 0..5000 {
        assert!(
            run.poll_unpin(&mut Context::from_waker(Waker::noop()))
                .is_pending()
        );
    }
    let world = world.lock().unwrap();
    assert_eq!(world.truth.get("Machine", "own", "own-w-1"), None);
    assert!(
        world
            .oracles
            .values()
            .all(|oracle| oracle.violations.is_empty())
    );
}

#[test]
fn the_ledger_and_lease_of_a_cluster_that_has_gone_stay_a_week_and_no_others_go() {
    let world = with_a_stuck_machine();
    let kept = || {
        let world = world.lock().unwrap();
        let names = ["ConfigMap", "Lease"]
            .map(|kind| world.truth.all(kind))
            .concat();
        ["own", "sharing"].map(|namespace| {
            let is_its =
                |(_, name): &&(String, String)| name.ends_with(&format!(".{namespace}.{CLUSTER}"));
            names.iter().filter(is_its).count()
        })
    };
    (0..2).for_each(|_| race(&world, 1));
    assert_eq!(kept(), [2, 2]);
    let is_of_the_cluster = |kind: &str| ["Cluster", "Machine", INFRA, LEAF].contains(&kind);
    world
        .lock()
        .unwrap()
        .truth
        .objects
        .retain(|(kind, namespace, _), _| namespace != "own" || !is_of_the_cluster(kind));
    for (days, expected) in [(6, [2, 2]), (2, [0, 2])] {
        world.lock().unwrap().advance(hours(24 * days));
        race(&world, 1);
        assert_eq!(kept(), expected);
    }
}

#[test]
fn health_is_unknown_while_the_clusters_that_have_gone_cannot_be_listed() {
    let world = Arc::new(Mutex::new(World::new(0)));
    let broken_sources = || {
        let (_signal, stop) = Stop::by_hand();
        let report = finish(auditor(&world, 0, stop).run(Pace::Once))
            .unwrap()
            .report;
        let names: Vec<String> = report.broken_sources().map(|it| it.name.clone()).collect();
        (report.health(), names)
    };
    assert_eq!(broken_sources(), (Health::Well, Vec::new()));
    world.lock().unwrap().unlistable.insert("Lease");
    assert_eq!(
        broken_sources(),
        (Health::Unknown, vec!["gone-clusters".to_owned()])
    );
}

/// A scheduled pass that fixes nothing. Gives its report.
fn watch(world: &Arc<Mutex<World>>) -> Report {
    let (_signal, stop) = Stop::by_hand();
    let mut auditor = auditor(world, 0, stop);
    let policy = &mut auditor.collector.policy;
    (policy.fixes, policy.schedule) = ([Action::MarkUnknown].into(), Some(minutes(5)));
    let report = finish(auditor.run(Pace::Once)).unwrap().report;
    world.lock().unwrap().advance(minutes(5));
    report
}

#[test]
fn a_workload_clusters_list_that_fails_is_named_and_hides_health() {
    let world = Arc::new(Mutex::new(World::new(0)));
    world
        .lock()
        .unwrap()
        .unlistable
        .insert("CertificateSigningRequest");
    let report = watch(&world);
    assert_eq!(report.health(), Health::Unknown);
    assert!(
        report
            .unseen()
            .any(|source| source.name.ends_with("/own/edge"))
    );

    world.lock().unwrap().cut_off.insert("own".to_owned());
    assert!(
        watch(&world)
            .unevaluated()
            .any(|check| check == Check::ORPHAN_NODE)
    );
}

#[tokio::test(start_paused = true)]
async fn a_cloud_whose_credentials_are_not_found_in_time_is_unread_and_holds_only_its_own_fixes() {
    let world = with_a_stuck_machine();
    {
        let mut world = world.lock().unwrap();
        let host = ("sharing".to_owned(), "sharing-w-1".to_owned());
        world.broken.insert(host);
        world.delete("Machine", "sharing", "sharing-w-1");
        world.reconcile();
        world.unanswered = Some(SHARED);
    }
    let (_signal, stop) = Stop::by_hand();
    let auditor = auditor(&world, 0, stop);
    for _ in 0..6 {
        world.lock().unwrap().advance(minutes(5));
        let report = auditor.run(Pace::Once).await.unwrap().report;
        let broken: Vec<_> = report.broken_sources().collect();
        assert!(
            matches!(broken[..], [source] if source.name.contains("sharing") && source.detail.contains("not found in time")),
            "{broken:?}"
        );
        world.lock().unwrap().reconcile();
    }
    let truth = &world.lock().unwrap().truth;
    assert!(truth.get("Machine", "own", "own-w-1").is_none());
    assert!(truth.get("Machine", "sharing", "sharing-w-1").is_some());
    assert!(truth.vm_of("sharing", "sharing-w-1").is_some());
}

#[test]
fn a_clusters_finding_does_not_end_while_the_clusters_cannot_be_listed() {
    let mut world = World::new(0);
    world.patch(
        "Cluster",
        "own",
        CLUSTER,
        json!({"metadata": {"finalizers": ["example.com/held"]}}),
    );
    world.delete("Cluster", "own", CLUSTER);
    let is_of_a_host = |kind: &str| ["Machine", "Node", INFRA, LEAF].contains(&kind);
    world
        .truth
        .objects
        .retain(|(kind, namespace, _), _| namespace != "own" || !is_of_a_host(kind));
    world.truth.vms.retain(|vm| vm.namespace != "own");
    world.advance(hours(1));
    let world = Arc::new(Mutex::new(world));
    let is_open = || {
        watch(&world);
        let history = watch(&world).history.unwrap();
        history
            .findings
            .values()
            .any(|past| past.check == "cluster-stuck" && past.is_open())
    };
    assert!(is_open());
    world.lock().unwrap().unlistable.insert("Cluster");
    assert!(is_open());
    world.lock().unwrap().unlistable.clear();
    world.lock().unwrap().release("Cluster", "own", CLUSTER);
    assert!(!is_open());
}
