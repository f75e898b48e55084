//! When the auditor's pause on one of Cluster API's health checks may be lifted.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::story::{auditor, finish};
use super::world::{CLUSTER, INFRA, World};
use crate::engine::Pace;
use crate::simulation::stage::fix_of;
use crate::stop::Stop;

const PAUSED: &str = "cluster.x-k8s.io/paused";
const HOST: &str = "own-w-1";
const CHECK: &str = "MachineHealthCheck";

fn set_ready(world: &mut World, status: &str) {
    world.patch(
        "Node",
        "own",
        HOST,
        json!({"status": {"conditions": [{"type": "Ready", "status": status}]}}),
    );
}

/// The check found a running host unhealthy before it was paused. Says whether that host still needs the pause.
fn is_needed_after(change: impl FnOnce(&mut World)) -> bool {
    let mut world = World::new(0);
    let silent = json!([{"type": "Ready", "status": "Unknown"}]);
    world.create(CHECK, "own", "workers", json!({
        "metadata": {"annotations": {PAUSED: "machine-auditor since 2026-01-05T09:00:00Z"}},
        "spec": {"clusterName": CLUSTER, "selector": {}, "checks": {"unhealthyNodeConditions": silent}},
    }));
    world.patch(
        "Machine",
        "own",
        HOST,
        json!({"status": {"conditions": [{"type": "HealthCheckSucceeded", "status": "False"}]}}),
    );
    set_ready(&mut world, "Unknown");
    change(&mut world);

    let (_signal, stop) = Stop::by_hand();
    let mut auditor = auditor(&Arc::new(Mutex::new(world)), 0, stop);
    auditor.collector.policy.fixes.clear();
    let report = finish(auditor.run(Pace::Once)).unwrap().report;
    let mut objections = fix_of(&report, "workers").1.objections();
    objections.any(|(_, objection)| objection.id == "pause-still-needed")
}

#[test]
fn the_verdict_that_a_paused_check_has_left_on_a_recovered_host_does_not_keep_the_pause() {
    let recovered = |kind: &'static str, name: &'static str, patch: Value| {
        is_needed_after(|world| {
            set_ready(world, "True");
            world.patch(kind, "own", name, patch);
        })
    };
    assert!(is_needed_after(|_| {}));
    assert!(!recovered("Machine", HOST, json!({})));
    let asked = json!({"metadata": {"annotations": {"cluster.x-k8s.io/remediate-machine": ""}}});
    assert!(recovered("Machine", HOST, asked));
}

#[test]
fn a_machines_own_condition_keeps_the_pause_whatever_the_last_verdict_was() {
    let listed = json!({"unhealthyMachineConditions": [{"type": "Disk", "status": "False"}]});
    for spec in [listed.clone(), json!({"checks": listed})] {
        for (verdict, disk, is_needed) in [
            ("False", "False", true),
            ("True", "False", true),
            ("False", "True", false),
        ] {
            let conditions = json!([
                {"type": "HealthCheckSucceeded", "status": verdict},
                {"type": "Disk", "status": disk},
            ]);
            let found = is_needed_after(|world| {
                set_ready(world, "True");
                world.patch(CHECK, "own", "workers", json!({"spec": spec}));
                let status = json!({"status": {"conditions": conditions}});
                world.patch("Machine", "own", HOST, status);
            });
            assert_eq!(found, is_needed, "{spec} {conditions}");
        }
    }
}

#[test]
fn only_a_machines_own_annotation_shields_it_from_a_health_check() {
    for key in [PAUSED, "cluster.x-k8s.io/skip-remediation"] {
        assert!(!is_needed_after(
            |world| world.annotate("Machine", "own", HOST, key, "")
        ));
    }
    assert!(is_needed_after(
        |world| world.annotate(INFRA, "own", HOST, PAUSED, "")
    ));
    assert!(is_needed_after(|world| world.patch(
        "Cluster",
        "own",
        CLUSTER,
        json!({"spec": {"paused": true}})
    )));
}
