//! One outage is one story: its root, and what it hurts.

use serde_json::{Value, json};

use crate::health::estate::provider;
use crate::support::dump::{Dump, NOW, deleted, list, minutes_ago};
use crate::support::objects::{
    Edit, NAMESPACE, attachment, full, new_machine, not_ready, pod, updating,
};
use crate::support::run::{Report, Run, auditor};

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
fn an_update_excuses_its_hosts_only_for_as_long_as_a_reboot_takes() {
    for (minutes, is_an_outage) in [(12, false), (120, true)] {
        let mut dump = zone(3, &[minutes; 3]);
        for node in dump.objects.iter_mut().filter(|it| it["kind"] == "Node") {
            *node = node.take().with(updating(true, &minutes_ago(minutes + 2)));
        }
        let lines = story(&dump.audit());
        assert_eq!(
            lines.contains(&"east outage critical".to_owned()),
            is_an_outage,
            "{lines:?}"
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

#[test]
fn a_follower_of_a_dead_controller_is_not_told_to_see_whether_that_runs() {
    let metadata =
        json!({"name": "machine-api-controllers", "namespace": NAMESPACE, "labels": null});
    let unseen = json!({"metadata": {"deletionTimestamp": minutes_ago(60)}});
    let dump = Dump::new().without_cloud().machine(unseen);
    dump.audit().says(
        "stuck-deleting",
        &["controller-idle", "See whether the controller runs"],
    );
    let report = dump
        .and(provider("", 0).with(json!({"metadata": metadata})))
        .audit();
    let advice = report.finding("stuck-deleting")["advice"].as_str().unwrap();
    assert!(
        advice.ends_with("machine-auditor explain machine-api-controllers")
            && !advice.contains("See whether"),
        "{advice}"
    );
}

#[test]
fn explain_takes_a_pod_or_a_volume_to_its_host() {
    let dump = Dump::new()
        .node(silent(2))
        .and(replica("db-0", "w", "StatefulSet", "db"))
        .and(attachment("csi-1", "w"));
    for (name, what) in [
        ("db-0", "Pod default/db-0"),
        ("pod/default/db-0", "Pod default/db-0"),
        ("pv/pv-1", "Volume pv-1"),
    ] {
        let text = dump.run(&["explain", name]).ok().stdout;
        assert!(
            text.starts_with(&format!("{what} is on Node {}.", full("w")))
                && text.contains("node-not-ready/"),
            "{text}"
        );
    }
    dump.run(&["explain", "other/db-0"])
        .fails(2, &["pod, volume"]);
}

#[test]
fn explain_from_files_names_the_cluster_folds_the_guards_and_breaks_no_id() {
    let id = "openstack:///4214f5a2-1111-4222-8333-444455556666";
    let dump = Dump::new()
        .without_vm()
        .without("Node")
        .machine(deleted(60).with(json!({"spec": {"providerID": id}})));
    let text = dump.run(&["explain", &full("w")]).ok().stdout;
    let places = [
        "check that it is",
        "stuck-deleting/",
        "Will it be healed?",
        "do not show whether",
        "What to do",
        "guards pass",
        "Evidence",
        id,
    ];
    assert!(
        places
            .map(|words| text
                .find(words)
                .unwrap_or_else(|| panic!("{words}: {text}")))
            .is_sorted(),
        "{text}"
    );
    assert!(
        !text.contains("whole-lists") && !text.contains("ready"),
        "{text}"
    );
}

#[test]
fn explain_quotes_the_controllers_log_from_a_must_gather_and_no_report_has_it() {
    let folder = tempfile::tempdir().unwrap();
    let dump = Dump::new().machine(deleted(60));
    std::fs::write(
        folder.path().join("objects.json"),
        list(&dump.objects).to_string(),
    )
    .unwrap();
    let log = |pod: &str, words: &str| {
        let logs = folder.path().join(format!(
            "namespaces/{NAMESPACE}/pods/{pod}/machine-controller/machine-controller/logs"
        ));
        std::fs::create_dir_all(&logs).unwrap();
        let line = format!(
            "{} E0105 09:57:00.000000       1 actuator.go:57] {}: {words}\n",
            minutes_ago(3),
            full("w")
        );
        std::fs::write(logs.join("current.log"), line.repeat(2)).unwrap();
    };
    log(
        "machine-api-controllers-5d8c7b9f4-x7k2p",
        "the disk is locked, password=hunter2",
    );
    log(
        "machine-api-controllers-extra-5d8c7b9f4-x7k2p",
        "a stranger",
    );
    let archive = tempfile::tempdir().unwrap();
    let archive = archive.path().join("must-gather.tar.gz");
    Run::of(
        std::process::Command::new("tar")
            .arg("czf")
            .arg(&archive)
            .arg("-C")
            .arg(folder.path())
            .arg("."),
    )
    .ok();
    for input in [folder.path(), &archive] {
        let run = |arguments: &[&str]| {
            Run::of(auditor(arguments).args(["--now", NOW, "--from"]).arg(input))
                .ok()
                .stdout
        };
        let text = run(&["explain", &full("w")]);
        let quote = format!(
            "machine-controller, 3m ago, 2 times: {}: the disk is locked, password=[removed]",
            full("w")
        );
        assert!(
            text.contains(&quote) && !text.contains("stranger"),
            "{text}"
        );
        assert!(
            ![run(&["audit", "-ojson"]), run(&["snapshot"])]
                .concat()
                .contains("disk is")
        );
    }
}

#[test]
fn a_page_of_ten_thousand_findings_is_under_two_megabytes_and_counts_them_all() {
    let mut dump = Dump::new().without_cloud();
    for index in 0..10_000 {
        // Each is a fault of its own, and the first few hundred say all that Kubernetes lets them.
        let word: String = index
            .to_string()
            .bytes()
            .map(|digit| char::from(digit + 49))
            .collect();
        let error = format!("{word} ").repeat(if index < 300 { 2000 } else { 1 });
        let labels =
            json!({"machine.openshift.io/cluster-api-machineset": format!("set-{}", index / 2)});
        let status = json!({"phase": "Failed", "errorMessage": error, "lastUpdated": minutes_ago(20_000 - index)});
        dump.objects.push(
            new_machine(
                &format!("f{index}"),
                &json!({"kind": "OpenstackProviderSpec"}),
            )
            .with(json!({"metadata": {"labels": labels}, "status": status})),
        );
    }
    let page = dump.run(&["audit", "-ohtml"]).ok().stdout;
    assert!(page.len() < 2_000_000, "{}", page.len());
    for words in [
        "10000 findings",
        "This page leaves out",
        "The map leaves out",
    ] {
        assert!(page.contains(words), "{words}");
    }
}
