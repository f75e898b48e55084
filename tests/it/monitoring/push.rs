//! What a Pushgateway is left holding.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::stack::{Service, assert_lints_clean};
use crate::clouds::fake::Fake;
use crate::clouds::openstack::{OpenStack, provider_spec};
use crate::support::objects::{CLUSTER, Edit, LONG_AGO, full, infrastructure, machine, node};
use crate::support::run::{Run, auditor};
use crate::support::server::{Reply, Server};

fn deleting(name: &str) -> Value {
    let metadata = json!({"metadata": {"uid": name, "deletionTimestamp": LONG_AGO}});
    machine(name, &provider_spec(), &format!("openstack:///{name}")).with(metadata)
}

/// Audits a cluster of these objects and one healthy host, from files.
fn push(url: &str, cluster: &str, objects: &[Value], vms: &[Value]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, content: Value| {
        fs::write(folder.path().join(name), content.to_string()).unwrap();
        folder.path().join(name)
    };
    let standing = [
        infrastructure("OpenStack").with(json!({"status": {"infrastructureName": cluster}})),
        machine("witness", &provider_spec(), "openstack:///witness"),
        node("witness", "openstack:///witness"),
    ];
    let objects =
        json!({"apiVersion": "v1", "kind": "List", "items": ([&standing, objects].concat())});
    let witness =
        [json!({"id": "witness", "name": full("witness"), "state": "running", "owned": true})];
    let inventory =
        json!({"schemaVersion": 1, "complete": true, "instances": ([&witness, vms].concat())});
    let mut command = auditor([
        "audit",
        "--now=2026-02-01T00:00:00Z",
        "--output=json",
        "--push-gateway",
        url,
    ]);
    Run::of(
        command
            .arg("--from")
            .arg(file("objects.json", objects))
            .arg("--inventory")
            .arg(file("vms.json", inventory)),
    )
}

/// The gateway's lines for a metric that have all these words.
fn series(gateway: &Service, metric: &str, words: &[&str]) -> Vec<String> {
    let start = format!("machine_auditor_{metric}{{");
    let is_wanted =
        |line: &&str| line.starts_with(&start) && words.iter().all(|word| line.contains(word));
    gateway
        .pushed()
        .lines()
        .filter(is_wanted)
        .map(str::to_owned)
        .collect()
}

#[test]
#[ignore = "needs tests/run"]
fn resolved_findings_vanish_a_failed_pass_keeps_the_last_success_and_clusters_stay_apart() {
    let gateway = Service::pushgateway();
    let url = gateway.url();
    push(&url, CLUSTER, &[deleting("w-1")], &[]).ok();
    push(&url, "other/one", &[deleting("w-2")], &[]).ok();
    let kept = || {
        [
            series(&gateway, "stuck_info", &[]),
            series(&gateway, "last_success_timestamp_seconds", &[]),
        ]
    };
    let before = kept();
    assert_eq!(before.each_ref().map(Vec::len), [2, 2]);

    let refusing = Server::start(|_| Reply::text(403, ""));
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": {"server": refusing.url}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab"}}],
    });
    fs::write(&kubeconfig, config.to_string()).unwrap();
    Run::of(auditor(["audit", "--push-gateway", &url, "--kubeconfig"]).arg(kubeconfig.path()))
        .fails(3, &["cannot list"]);
    assert_eq!(kept(), before);
    assert_eq!(series(&gateway, "last_pass_success", &["} 0"]).len(), 1);

    push(&url, CLUSTER, &[], &[]).ok();
    assert_eq!(series(&gateway, "last_pass_success", &["} 0"]), [""; 0]);
    assert_eq!(
        series(&gateway, "stuck_info", &[]),
        series(&gateway, "stuck_info", &["\"other/one\"", "w-2"])
    );
    assert_eq!(series(&gateway, "stuck_duration_seconds", &[]).len(), 1);
}

#[test]
#[ignore = "needs tests/run"]
fn a_cluster_with_no_name_is_not_taken_for_a_failed_pass() {
    let gateway = Service::pushgateway();
    let of_another =
        json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-cluster": "another"}}});
    assert_eq!(
        push(&gateway.url(), "", &[deleting("w-1").with(of_another)], &[])
            .report()
            .0["cluster"],
        ""
    );
    push(&gateway.url(), CLUSTER, &[], &[]).ok();
    assert_eq!(
        series(
            &gateway,
            "schedule_interval_seconds",
            &["cluster_name=\"unnamed\""]
        )
        .len(),
        1
    );
}

#[test]
#[ignore = "needs tests/run"]
fn series_are_capped_namesakes_stay_apart_and_odd_names_stay_text() {
    let gateway = Service::pushgateway();
    let orphan =
        |id: &str, name: &str| json!({"id": id, "name": name, "state": "running", "owned": true});
    let vms = [
        orphan("a", "twin"),
        orphan("b", "twin"),
        orphan("c", "odd\"} 1\nup{a=\"\\"),
    ];
    push(&gateway.url(), CLUSTER, &[], &vms).ok();
    assert_eq!(series(&gateway, "stuck_info", &["twin"]).len(), 2);
    assert_eq!(series(&gateway, "stuck_info", &[]).len(), 3);
    assert_eq!(
        series(&gateway, "stuck_duration_seconds", &[]),
        [""; 0],
        "nothing dates them"
    );
    assert_lints_clean(&gateway.pushed());

    let many: Vec<Value> = (0..250)
        .map(|index| deleting(&format!("w-{index}")))
        .collect();
    push(&gateway.url(), CLUSTER, &many, &vms).ok();
    assert_eq!(series(&gateway, "stuck_info", &["critical"]).len(), 200);
    assert_eq!(series(&gateway, "stuck_series_dropped", &["} 53"]).len(), 1);
    assert_eq!(
        series(
            &gateway,
            "findings",
            &["stuck-deleting", "critical", "} 250"]
        )
        .len(),
        1
    );
}

#[test]
fn a_refused_push_fails_the_run_keeps_the_report_and_hides_the_password() {
    let gateway = Server::start(|request| {
        match (request.header("authorization"), request.segments().first()) {
            ("Basic bWU6aHVudGVyMg==", Some(&"prefix")) => Reply::text(503, "out of order"),
            _ => Reply::text(401, ""),
        }
    });
    let run = push(
        &format!("{}/prefix/", gateway.url.replace("://", "://me:hunter2@")),
        CLUSTER,
        &[deleting("w-1")],
        &[],
    );
    run.fails(3, &["cannot push to", "out of order"]);
    assert!(!run.stderr.contains("hunter2"));
    assert_eq!(run.json().findings().len(), 1);
    push("gateway:9091", CLUSTER, &[], &[]).fails(2, &["needs a URL"]);
}

#[test]
fn a_push_is_tried_again_unless_the_gateway_refuses_it_for_good() {
    for (status, code, requests) in [(503, 0, 4), (400, 3, 1)] {
        let count = Arc::new(AtomicUsize::new(0));
        let counted = count.clone();
        let gateway = Server::start(move |_| match counted.fetch_add(1, Ordering::SeqCst) {
            0 => Reply::text(status, ""),
            _ => Reply::text(200, ""),
        });
        assert_eq!(push(&gateway.url, CLUSTER, &[], &[]).code, code);
        assert_eq!(count.load(Ordering::SeqCst), requests);
    }
}

#[test]
#[ignore = "needs tests/run"]
fn a_failed_run_takes_its_name_from_the_infrastructure_or_else_from_the_ledger() {
    let cluster = Fake::start(OpenStack::default()).cluster();
    cluster.audit(&["--remember", "--no-cloud"]).ok();
    for resource in ["nodes", "infrastructures"] {
        cluster.revoke(resource);
        let gateway = Service::pushgateway();
        assert_eq!(
            cluster
                .audit(&["--no-cloud", "--push-gateway", &gateway.url()])
                .code,
            3
        );
        assert_eq!(
            series(&gateway, "last_pass_success", &[CLUSTER, "} 0"]).len(),
            1,
            "{}",
            gateway.pushed()
        );
    }
}
