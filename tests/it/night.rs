//! What `explain` and `history` tell somebody who was just woken, on the real API server.

use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::clouds::azure::Azure;
use crate::clouds::fake::{Call, Fake, Power, Vm};
use crate::clouds::gcp::Gcp;
use crate::clouds::openstack::OpenStack;
use crate::deployment::pod::Daemon;
use crate::support::cluster::{Cluster, path_of};
use crate::support::objects::*;
use crate::support::pod_logs;
use crate::support::proxy::Proxy;
use crate::support::run::{FIX_NOW, Run};
use crate::support::server::Reply;

const HISTORY: &str = "/api/v1/namespaces/machine-auditor/configmaps/machine-auditor-history";

fn scheduled_pass(cluster: &Cluster, flags: &[&str]) {
    cluster.audit(&[&["--remember"], flags].concat()).ok();
}

fn remove(cluster: &Cluster, machine: &Value) {
    cluster.patch(machine, json!({"metadata": {"finalizers": null}}));
    cluster.call("DELETE", &path_of(machine), None);
}

/// `NAME CHECK ENDER`, sorted.
fn past(cluster: &Cluster) -> Vec<String> {
    let listing = cluster.as_a_person(&["history", "-ojson"]).report();
    let line = |it: &Value| {
        format!("{} {} {}", it["name"], it["check"], it["end"]["by"])
            .replace('"', "")
            .replace(&full(""), "")
    };
    let mut lines: Vec<String> = listing.findings().iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
#[ignore = "needs tests/run"]
fn explain_says_what_the_scheduled_auditor_will_do_or_why_it_will_not() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let machine = cluster.create_deleting(fake.machine(&Fake::vm("w")));
    let explain = || cluster.as_a_person(&["explain", &full("w")]).ok();
    explain().prints(&["No. No scheduled auditor keeps a ledger here"]);

    scheduled_pass(&cluster, &["--deleting-after=210m"]);
    explain().prints(&[
        "too young to count for another 3h",
        "has release-finalizer switched off",
    ]);
    scheduled_pass(&cluster, &["--deleting-after=210m", "--fix"]);
    explain().prints(&[
        "Probably. It counts in 3h",
        "then applies release-finalizer",
    ]);
    assert!(
        !explain().stdout.contains("other ages") && !explain().stdout.contains("switches it on")
    );

    let fixing = ["--deleting-after=0s", "--fix"];
    scheduled_pass(&cluster, &[&fixing[..], &["--confirm-after=90m"]].concat());
    explain().prints(&[
        "Yes. The scheduled auditor can apply release-finalizer in 1h",
        "second sighting",
    ]);
    scheduled_pass(
        &cluster,
        &[&fixing[..], &["--confirm-after=0s", "--max-fixes=0"]].concat(),
    );
    explain().prints(&["No. ", "over the budget of 0 fixes"]);
    cluster.patch(&machine, annotated("machine-auditor.io/hold", ""));
    scheduled_pass(&cluster, &fixing);
    explain().prints(&["but a guard holds it: the Machine has the hold annotation"]);
    cluster.patch(&machine, json!({"metadata": {"annotations": null}}));

    // Only the scheduled auditor is blind, and the command in its alert still finds what it means.
    fake.world()
        .always
        .push((Call::FirstPage, Reply::text(403, "")));
    let report = cluster
        .audit(&[&fixing[..], &["--remember", "-ojson"]].concat())
        .json();
    fake.world().always.clear();
    explain().prints(&["is blind. It cannot read cloud/"]);
    let scope = report.finding("cloud-unreadable")["object"]["name"]
        .as_str()
        .unwrap();
    cluster
        .as_a_person(&["explain", scope])
        .ok()
        .prints(&["does not show from here", "cloud-unreadable/credentials"]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_scheduled_auditor_that_has_stopped_is_said_not_to_run() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&Fake::vm("w")));
    scheduled_pass(&cluster, &["--fix"]);
    let proxy = Proxy::start(&cluster);
    proxy.shift_clock(SignedDuration::from_mins(40));
    Run::of(&mut cluster.auditor(&["explain", &full("w")]))
        .ok()
        .prints(&["is not running: its last pass was 40m ago"]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_history_that_refuses_the_findings_is_a_failed_source() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&Fake::vm("w")));
    let proxy = Proxy::start(&cluster);
    let flags = ["--remember", "--deleting-after=0s"];
    let detail = || {
        let report = cluster.audit(&[&flags[..], &["-ojson"]].concat()).json();
        report.source("history")["detail"].to_string()
    };
    proxy.hook(|request| {
        let is_history = request.body.contains("history.json");
        is_history.then(|| Reply::text(403, "exceeded quota"))
    });
    assert!(detail().contains("cannot write the history"));
    let mut serve = cluster.auditor(&["serve"]);
    let daemon = Daemon::start(serve.args(flags).arg("--listen=127.0.0.1:0"));
    daemon.shows("/metrics", r#"source="history"} 0"#);
    drop(daemon);

    proxy.hook(|request| {
        let is_history = request.url.path() == HISTORY;
        is_history.then(|| Reply::text(403, "forbidden"))
    });
    assert!(detail().contains("cannot read the history"));
}

#[test]
#[ignore = "needs tests/run"]
fn the_history_tells_what_began_what_ended_and_who_ended_it() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let now = format!("{:.0}", jiff::Timestamp::now());
    let lately = json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": now}]}});
    let [back, blip, replaced, deleted, _] = [
        ("back", not_ready()),
        ("blip", lately.clone()),
        ("replaced", lately),
        ("deleted", not_ready()),
        ("ill", not_ready()),
    ]
    .map(|(name, state)| {
        let vm = fake.add(Fake::vm(name));
        cluster.create(fake.node(&vm).with(state));
        (cluster.create(fake.machine(&vm)), fake.node(&vm))
    });
    cluster.create_deleting(fake.machine(&Fake::vm("stuck")));
    scheduled_pass(&cluster, &["--deleting-after=0s"]);
    let began = [
        "back node-not-ready null",
        "deleted node-not-ready null",
        "ill node-not-ready null",
        "stuck stuck-deleting null",
    ];
    assert_eq!(past(&cluster), began);
    let version = || cluster.get(HISTORY).unwrap()["metadata"]["resourceVersion"].clone();
    let before = version();
    scheduled_pass(&cluster, &["--deleting-after=0s"]);
    assert_eq!(version(), before);

    for (_, node) in [&back, &blip] {
        cluster.call(
            "PATCH",
            &format!("{}/status", path_of(node)),
            Some(&json!({"status": node["status"]})),
        );
    }
    for (machine, node) in [&replaced, &deleted] {
        remove(&cluster, machine);
        cluster.delete(node);
        fake.world()
            .vms
            .retain(|vm| machine["metadata"]["name"] != vm.name);
    }
    // The words are the real controller's.
    let remediate = |name: &str| {
        let words = format!(
            "Machine {NAMESPACE}/workers/{0}/{0} has been remediated by requesting to delete Machine object",
            full(name)
        );
        cluster.create(
            event(
                &new_machine(name, &json!({})),
                "MachineDeleted",
                &words,
                &now,
            )
            .with(json!({"type": "Normal"})),
        )
    };
    remediate("unseen");
    cluster
        .as_a_person(&["explain", &full("unseen")])
        .ok()
        .prints(&["no longer exists", "deleted by MachineHealthCheck workers"]);
    remediate("replaced");
    cluster
        .audit(&[&FIX_NOW[..], &["--remember"]].concat())
        .ok();
    cluster.call(
        "DELETE",
        &format!("/api/v1/namespaces/{NAMESPACE}/events"),
        None,
    );
    scheduled_pass(&cluster, &[]);
    let expected = [
        "back node-not-ready unknown",
        "deleted node-not-ready deletion",
        "ill node-not-ready null",
        "replaced node-not-ready health-check",
        "stuck stuck-deleting auditor",
        "unseen  health-check",
    ];
    assert_eq!(past(&cluster), expected);
    cluster
        .as_a_person(&["explain", &full("replaced")])
        .ok()
        .prints(&[
            "node-not-ready/instance-running (too young to count)",
            "deleted by MachineHealthCheck workers",
        ]);
    cluster
        .as_a_person(&["history", &full("stuck")])
        .ok()
        .prints(&[
            "ended by the auditor's release-finalizer",
            "applied: remove the finalizer",
        ]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_finding_does_not_end_while_its_check_is_blind() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let vm = fake.add(Vm {
        power: Power::Off,
        ..Fake::vm("w")
    });
    cluster.create(fake.machine(&vm));
    cluster.create(fake.node(&vm));
    let config = cluster.file("quick.yaml", "ages: {instance-down: 0s}");
    scheduled_pass(&cluster, &["--config", &config]);
    scheduled_pass(&cluster, &["--config", &config, "--no-cloud"]);
    assert_eq!(past(&cluster), ["w instance-down null"]);
}

#[test]
fn a_storm_of_findings_pushes_out_no_step() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.host(Cluster::in_memory());
    let step = json!({
        "at": format!("{:.0}", jiff::Timestamp::now()), "kind": "Machine", "namespace": NAMESPACE, "name": "old", "id": "old", "action": "revive", "step": "s",
        "isMain": true, "result": "applied", "error": "", "evidence": "e".repeat(640), "stuckSince": null, "by": "", "waiver": null,
    });
    let full_history = json!({"schemaVersion": 2, "steps": vec![step; 1000], "totals": [], "heals": {"count": 0, "seconds": 0, "within": []}});
    let metadata = json!({"name": "machine-auditor-history", "namespace": "machine-auditor"});
    cluster.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"history.json": full_history.to_string()}}));
    for index in 0..400 {
        cluster.create(
            new_machine(&format!("f{index}"), &fake.dialect.provider_spec()).with(failed()),
        );
    }
    scheduled_pass(&cluster, &["--no-cloud"]);
    let listing = Run::of(&mut cluster.auditor(&["history", "-ojson"])).report();
    assert_eq!(listing.0["steps"].as_array().unwrap().len(), 1000);
    assert!(
        (1..300).contains(&listing.findings().len()),
        "{}",
        listing.findings().len()
    );
}

#[test]
#[ignore = "needs tests/run"]
fn explain_reads_the_controllers_log_with_a_persons_login_which_the_daemons_role_may_not() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("w"))));
    cluster.create(pod("db-0", "witness"));
    let line = format!(
        "E0105 09:57:00.000000       1 controller.go:9] {}: port is in use, token: hunter2",
        full("w")
    );
    let _kubelet = pod_logs::serve(&cluster, "witness", move || line.clone());
    cluster.as_a_person(&["explain", &full("w")]).ok().prints(&["The controller's log - machine-controller, 0s ago: lab-7xk2p-w: port is in use, token: [removed] MACHINE"]);
    Run::of(&mut cluster.auditor(&["explain", &full("w")]))
        .ok()
        .prints(&["may not read the logs of"]);
    cluster
        .as_a_person(&["explain", "pod/db-0"])
        .ok()
        .prints(&["Pod default/db-0 is on Node lab-7xk2p-witness"]);
}

/// A cluster with one stopped VM, whose cloud refuses to tell its activity and then tells it.
fn tells_who_stopped_it(
    fake: &Fake,
    path: &'static str,
    answer: Value,
    words: &str,
) -> Vec<(String, String)> {
    let cluster = fake.host(Cluster::in_memory());
    let vm = fake.add(Vm {
        power: Power::Off,
        ..Fake::vm("w")
    });
    cluster.create(fake.machine(&vm));
    cluster.create(fake.node(&vm).with(not_ready()));
    fake.world().by_path.push((path, Reply::text(403, "")));
    let refused = fake.audit(&cluster, &["-ojson"]).report();
    assert_eq!(refused.lines(), ["w instance-down/stopped"]);
    fake.world().by_path = vec![(path, Reply::json(200, answer))];
    let told = fake.audit(&cluster, &["-ojson"]).report();
    told.says("instance-down", &[words]);
    assert_eq!(refused.0["sources"], told.0["sources"]);
    let world = fake.world();
    let (_, request) = world
        .calls
        .iter()
        .find(|(_, request)| request.url.path().ends_with(path))
        .unwrap();
    request.url.query_pairs().into_owned().collect()
}

#[test]
fn compute_engine_and_azure_tell_what_was_done_to_a_vm_and_lose_nothing_if_they_refuse() {
    let operations = json!({"kind": "compute#operationList", "items": [
        {"operationType": "stop", "insertTime": "2026-01-05T01:00:00.000-08:00", "user": "ops@example.com"},
        {"operationType": "insert", "insertTime": "2026-01-01T01:00:00.000-08:00", "user": "machine-api@example.com"},
    ]});
    let query = tells_who_stopped_it(
        &Fake::start(Gcp::new()),
        "/operations",
        operations,
        "stop by ops@example.com",
    );
    assert!(query[0].1.starts_with("targetId = "), "{query:?}");

    let entry = |status: &str| {
        json!({
            "eventTimestamp": "2026-01-05T09:00:00.9792776Z", "caller": "ops@example.com", "status": {"value": status},
            "operationName": {"value": "Microsoft.Compute/virtualMachines/start/action"},
            "properties": {"statusMessage": r#"{"error":{"code":"AllocationFailed","message":"There is no room in this zone."}}"#},
        })
    };
    let log = json!({"value": [entry("Failed"), entry("Started")]});
    let words = "virtualMachines/start/action by ops@example.com failed: There is no room";
    let query = tells_who_stopped_it(
        &Fake::start(Azure::default()),
        "/eventtypes/management/values",
        log,
        words,
    );
    assert!(
        query[1].1.ends_with("/virtualMachines/lab-7xk2p-w'"),
        "{query:?}"
    );
}
