//! One outage is one story: its root, and what it hurts.

use serde_json::{Value, json};

use crate::health::estate::provider;
use crate::support::dump::{Dump, deleted, minutes_ago};
use crate::support::objects::{Edit, NAMESPACE, full, not_ready, pod};
use crate::support::run::Report;

fn silent(minutes: i64) -> Value {
    json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": minutes_ago(minutes)}]}})
}

/// Beside `w` and the witness, a zone whose first hosts have been silent for so many minutes.
fn zone(size: usize, silent_for: &[i64]) -> Dump {
    let mut dump = Dump::new();
    for index in 0..size {
        let name = format!("z{index}");
        dump = dump.host(
            &name,
            &json!({"kind": "OpenstackProviderSpec"}),
            &format!("openstack:///id-{name}"),
        );
        let [.., machine, node] = &mut dump.objects[..] else {
            panic!()
        };
        *machine = machine
            .take()
            .with(json!({"metadata": {"labels": {"machine.openshift.io/zone": "east"}}}));
        *node = node.take().with(
            silent_for
                .get(index)
                .map_or(json!({}), |minutes| silent(*minutes)),
        );
    }
    dump
}

/// `NAME CHECK SEVERITY`, and the name of its root, in the report's order.
fn story(report: &Report) -> Vec<String> {
    let line = |it: &Value| {
        let root = it["causedBy"]["object"]["name"]
            .as_str()
            .map(|name| format!(" < {name}"));
        let words = format!(
            "{} {} {}{}",
            it["object"]["name"],
            it["check"],
            it["severity"],
            root.unwrap_or_default()
        );
        words.replace('"', "").replace(&full(""), "")
    };
    report.findings().iter().map(line).collect()
}

#[test]
fn a_dead_zone_comes_first_with_its_hosts_under_it_and_an_unrelated_fault_beside_it() {
    let dump = zone(4, &[30, 20, 12]).machine(deleted(600));
    let report = dump.audit();
    assert_eq!(
        story(&report),
        [
            "east outage critical",
            "w stuck-deleting critical",
            "z0 node-not-ready warning < east",
            "z1 node-not-ready warning < east",
            "z2 node-not-ready warning < east"
        ]
    );
    assert_eq!(report.finding("outage")["since"], minutes_ago(12));
    let table = dump.run(&["audit"]).ok().stdout;
    let places =
        ["Zone east", "└ 3 Machines", "stuck-deleting/"].map(|words| table.find(words).unwrap());
    assert!(places.is_sorted(), "{table}");
    let filtered = dump.run(&["audit", "--check=node-not-ready"]).ok().stdout;
    assert!(
        filtered.contains("  3 Machines") && !filtered.contains('└'),
        "{filtered}"
    );
}

#[test]
fn an_outage_takes_three_hosts_over_half_and_five_minutes() {
    for (size, silent_for) in [(3, &[30, 30][..]), (6, &[30, 30, 30]), (3, &[30, 30, 4])] {
        let report = zone(size, silent_for).audit();
        assert!(
            story(&report)
                .iter()
                .all(|line| line.ends_with("node-not-ready warning")),
            "{:?}",
            story(&report)
        );
    }
}

#[test]
fn a_dead_controller_explains_what_began_after_it_and_is_as_severe_as_that() {
    let down =
        json!({"type": "Available", "status": "False", "lastTransitionTime": minutes_ago(120)});
    let metadata =
        json!({"name": "machine-api-controllers", "namespace": NAMESPACE, "labels": null});
    let controller =
        provider("", 0).with(json!({"metadata": metadata, "status": {"conditions": [down]}}));
    let stuck_for = |minutes| {
        story(
            &Dump::new()
                .unrecorded()
                .machine(deleted(minutes))
                .and(controller.clone())
                .audit(),
        )
    };
    assert_eq!(
        stuck_for(60),
        [
            "machine-api-controllers controller-down critical",
            "w stuck-deleting critical < machine-api-controllers"
        ]
    );
    assert_eq!(
        stuck_for(180),
        [
            "w stuck-deleting critical",
            "machine-api-controllers controller-down warning"
        ]
    );
}

pub fn replica(name: &str, node: &str, kind: &str, owner: &str) -> Value {
    let owners = json!([{"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": owner, "controller": true}]);
    pod(name, node).with(json!({
        "metadata": {"ownerReferences": owners, "labels": {"pod-template-hash": "5d"}},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    }))
}

#[test]
fn a_host_is_critical_once_a_workload_has_no_ready_pod_left() {
    let web = [("web-a", "w"), ("web-b", "witness")]
        .map(|(name, node)| replica(name, node, "ReplicaSet", "web-5d"));
    let stopped = Dump::new()
        .node(not_ready())
        .vm(json!({"state": "stopped"}));
    let dump = web.into_iter().fold(stopped, Dump::and);
    assert_eq!(story(&dump.audit()), ["w instance-down warning"]);

    let dump = dump.and(replica("db-0", "w", "StatefulSet", "db"));
    let report = dump.audit();
    assert_eq!(story(&report), ["w instance-down critical"]);
    let workloads = json!([
        {"kind": "StatefulSet", "namespace": "default", "name": "db", "ready": 0, "wanted": 1},
        {"kind": "Deployment", "namespace": "default", "name": "web", "ready": 1, "wanted": 2},
    ]);
    assert_eq!(
        report.findings()[0]["impact"],
        json!({"pods": 2, "volumes": 0, "workloads": workloads})
    );
    let text = dump.run(&["explain", &full("w")]).ok().stdout;
    let places = [
        "No pod is ready of StatefulSet default/db",
        "What to do",
        "Evidence",
        "Timeline",
    ]
    .map(|words| text.find(words).unwrap());
    assert!(places.is_sorted(), "{text}");
}

#[test]
fn impact_is_unknown_and_not_zero_where_the_pods_were_not_read() {
    let mut dump = Dump::new().node(not_ready());
    assert_eq!(dump.audit().findings()[0]["impact"]["pods"], 0);
    dump.knows_pods = false;
    assert_eq!(dump.audit().findings()[0]["impact"], Value::Null);
}
