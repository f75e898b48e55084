//! `fix`, its waivers, the printed remedies and the history, on the real API server.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::clouds::fake::{Fake, Power, Vm};
use crate::clouds::openstack::{OpenStack, provider_spec};
use crate::contract::{fields, metric_shapes};
use crate::deployment::pod::Daemon;
use crate::support::cluster::{Cluster, path_of};
use crate::support::controllers::{Controllers, is_ready};
use crate::support::dump::drained;
use crate::support::objects::*;
use crate::support::proxy::Proxy;
use crate::support::run::{FIX_NOW, Report, Run, auditor};
use crate::support::{Process, eventually, matches_golden};

const HISTORY: &str = "/api/v1/namespaces/machine-auditor/configmaps/machine-auditor-history";
const APPROVE: &str = "machine-auditor.io/approve";

/// As a person with an admin's login runs it.
pub fn by_hand(cluster: &Cluster, arguments: &[&str]) -> Run {
    let config = cluster.file(
        "by-hand.yaml",
        "{confirmAfter: 1s, ages: {out-of-service: 1s}}",
    );
    let mut command = auditor(arguments);
    Run::of(
        command
            .env("KUBECONFIG", cluster.path("admin.kubeconfig"))
            .env("MACHINE_AUDITOR_CONFIG", config),
    )
}

fn look(cluster: &Cluster) -> Report {
    cluster.audit(&["-ojson", "--deleting-after=0s"]).report()
}

fn steps(cluster: &Cluster, arguments: &[&str]) -> Vec<Value> {
    let listing = by_hand(cluster, &[&["history", "-ojson"], arguments].concat()).report();
    listing.0["steps"].as_array().unwrap().clone()
}

fn set_power(fake: &Fake, name: &str, power: Power) {
    fake.world()
        .vms
        .iter_mut()
        .filter(|vm| vm.name == full(name))
        .for_each(|vm| vm.power = power);
}

/// Runs the first `oc` command in some advice, through a shell, as it is printed.
fn paste(cluster: &Cluster, advice: &Value) {
    let line = advice
        .as_str()
        .unwrap()
        .lines()
        .find_map(|line| line.split_once(": oc "))
        .unwrap()
        .1;
    let oc = cluster.client("oc");
    let mut shell = Command::new("sh");
    shell.envs(oc.get_envs().map(|(key, value)| (key, value.unwrap())));
    Run::of(
        shell
            .args(["-c", &format!("\"$0\" {line}")])
            .arg(oc.get_program()),
    )
    .ok();
}

#[test]
#[ignore = "needs tests/run"]
fn each_remedy_that_is_a_command_clears_its_objection() {
    let fake = Fake::start(OpenStack::default());
    let cluster = Arc::new(fake.cluster());
    let (vm, hold) = (
        fake.add(Fake::vm("w")),
        annotated("machine-auditor.io/hold", "INC-1"),
    );
    let unlabelled =
        json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-cluster": null}}});
    let machine = cluster.create_deleting(fake.machine(&vm).with(drained()).with(unlabelled));
    let own_node = cluster.create(fake.node(&vm));
    let report = look(&cluster);
    assert_eq!(report.lines(), ["w stuck-deleting/invalid-machine"]);
    paste(&cluster, &report.finding("stuck-deleting")["advice"]);

    cluster.patch(&machine, hold.clone());
    cluster.patch(&own_node, hold.clone());
    cluster
        .call(
            "PATCH",
            &format!("/api/v1/namespaces/{NAMESPACE}"),
            Some(&hold),
        )
        .json();
    cluster.create(attachment("csi-4f2", "w"));
    // A second Node on the VM, whose pod is no part of the controller's own drain.
    let twin = node("twin", &fake.dialect.provider_id(&vm))
        .with(cordoned())
        .with(json!({"metadata": {"annotations": null}}));
    cluster.create(twin);
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true});
    cluster.create(pod("web-0", "twin").with(json!({"metadata": {"ownerReferences": [owner]}, "spec": {"terminationGracePeriodSeconds": 0}})));

    let objections = || {
        look(&cluster).finding("stuck-deleting")["fix"]["objections"]
            .as_array()
            .unwrap()
            .clone()
    };
    let mut cleared = Vec::new();
    while let Some(first) = objections().first() {
        assert!(!cleared.contains(&first["id"]), "{first} is still there");
        paste(&cluster, &first["remedy"]);
        cleared.push(first["id"].clone());
    }
    let rules: Vec<&str> = cleared
        .iter()
        .map(|id| id.as_str().unwrap().split('/').next().unwrap())
        .collect();
    assert_eq!(
        rules,
        [
            "namespace-held",
            "machine-held",
            "node-held",
            "pods-remain",
            "node-uncordoned",
            "volume-attached"
        ]
    );
    assert_eq!(look(&cluster).fixes(), ["w delete-instance ready"]);
}

#[test]
#[ignore = "needs tests/run"]
fn fix_shows_the_plan_asks_ends_the_page_and_leaves_a_history() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let (name, vm) = (
        full("w"),
        fake.add(Vm {
            power: Power::Off,
            cluster: None,
            ..Fake::vm("w")
        }),
    );
    cluster.create_deleting(fake.machine(&vm).with(drained()));
    cluster.create(fake.node(&vm).with(not_ready()));
    cluster.create_deleting(fake.machine(&Fake::vm("bystander")));
    let fix = |more: &[&str]| by_hand(&cluster, &[&["fix", &name], more].concat());

    by_hand(&cluster, &["fix", &full("v"), "--yes"])
        .fails(2, &["no Machine, Node, VM, MachineSet", &name]);
    assert!(
        by_hand(&cluster, &["fix", &full("witness")])
            .ok()
            .stdout
            .contains("nothing to fix")
    );
    let held = fix(&["--yes"]);
    held.fails(3, &["delete-instance is held", "not cordoned"]);
    for words in [
        "1.  delete VM",
        "2.  delete Node",
        "3.  remove the finalizer",
        "--waive node-uncordoned --waive vm-unmarked",
    ] {
        assert!(held.stdout.contains(words), "{}", held.stdout);
    }
    fix(&["--yes", "--waive=vm-unmarked"]).fails(3, &["not cordoned"]);
    fix(&["--yes", "--waive=vm-unmraked"]).fails(2, &["no objection vm-unmraked", "vm-unmarked"]);
    let waivers = [
        "--waive=vm-unmarked",
        "--waive=node-uncordoned",
        "--reason=INC-7 <b>",
    ];
    fix(&waivers).fails(2, &["--yes"]);
    fix(&[&waivers[..], &["--dry-run"]].concat()).ok();
    assert!(
        cluster.machine("w").unwrap()["metadata"]["annotations"].is_null()
            && cluster.get(HISTORY).is_none()
    );
    let only = cluster.audit(&[
        "--fix",
        "--deleting-after=0s",
        "--only=typo",
        "--only",
        &name,
    ]);
    only.fails(
        0,
        &[
            "--only typo was not found",
            "was not fixed: delete-instance is held",
        ],
    );

    fix(&[&waivers[..], &["--yes"]].concat())
        .fails(0, &["applied: delete VM", "applied: remove the finalizer"]);
    assert!(
        fake.world().names() == ["witness"]
            && cluster.machine("w").is_none()
            && cluster.machine("bystander").is_some()
    );
    fix(&["--yes"]).ok().prints(&["no longer exists"]);

    let past = steps(&cluster, &[&name, "--since=1h"]);
    let waiver = json!({"objections": ["node-uncordoned", "vm-unmarked"], "by": "admin", "reason": "INC-7 <b>"});
    assert_eq!(
        (past.len(), &past[0]["waiver"], &past[2]["by"]),
        (3, &waiver, &json!("admin"))
    );
    assert_eq!(steps(&cluster, &["other"]).len(), 0);
    let mut found = BTreeSet::new();
    fields(
        &by_hand(&cluster, &["history", "-ojson"]).report().0,
        "",
        &mut found,
    );
    matches_golden("tests/golden/history.txt", &String::from_iter(found));
    let explained = by_hand(&cluster, &["explain", &name]).ok().stdout;
    assert!(
        explained.contains("no longer exists") && explained.contains("admin waived"),
        "{explained}"
    );

    // A process that did none of it counts it, and counts it once.
    let mut serve = cluster.auditor(&[
        "serve",
        "--listen=127.0.0.1:0",
        "--remember",
        "--deleting-after=7m",
        "--schedule=@every 1s",
    ]);
    let daemon = Daemon::start(&mut serve);
    let metrics = daemon.shows(
        "/metrics",
        "machine_auditor_fixes_total{action=\"delete-instance\",result=\"applied\"} 1\n",
    );
    assert!(
        metrics.contains("machine_auditor_heal_duration_seconds_count 1\n"),
        "{metrics}"
    );
    let metrics = daemon.shows("/metrics", "machine_auditor_cloud_requests{");
    matches_golden("tests/golden/daemon-metrics.txt", &metric_shapes(&metrics));
    assert!(
        daemon
            .shows("/", "Recent fixes")
            .contains("INC-7 &lt;b&gt;")
    );
    let explained = by_hand(&cluster, &["explain", &full("witness")])
        .ok()
        .stdout;
    assert!(
        explained
            .replace('\n', " ")
            .contains("other ages: out-of-service is 5m there and 1s here."),
        "{explained}"
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_daemon_honours_the_waiver_of_a_person_with_no_cloud_and_not_its_copy() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let unmarked = |name: &str| {
        fake.add(Vm {
            cluster: None,
            ..Fake::vm(name)
        })
    };
    cluster.create_deleting(fake.machine(&unmarked("w")));
    by_hand(
        &cluster,
        &[
            "fix",
            &full("w"),
            "--no-cloud",
            "--waive=vm-unmarked",
            "--yes",
        ],
    )
    .fails(3, &["waiver is recorded"]);
    let approval = cluster.machine("w").unwrap()["metadata"]["annotations"][APPROVE].clone();
    cluster.create_deleting(
        fake.machine(&unmarked("copy"))
            .with(annotated(APPROVE, approval.as_str().unwrap())),
    );
    cluster.create_deleting(
        fake.machine(&unmarked("garbled"))
            .with(annotated(APPROVE, "yes")),
    );
    let expected = [
        "copy delete-instance held ours",
        "garbled delete-instance held ours",
        "w delete-instance applied",
        "w release-finalizer applied",
    ];
    assert_eq!(cluster.audit(&FIX_NOW).report().fixes(), expected);
}

#[test]
#[ignore = "needs tests/run"]
fn with_no_ready_node_a_person_vouches_for_the_cloud_and_a_missing_secret_is_named() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let renamed = provider_spec().with(json!({"cloudsSecret": {"name": "old-credentials"}}));
    let lost = cluster.create_deleting(machine(
        "lost",
        &renamed,
        &fake.dialect.provider_id(&Fake::vm("lost")),
    ));
    let explained = by_hand(&cluster, &["explain", &full("lost")])
        .ok()
        .stdout
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    for words in [
        "old-credentials: it does not exist",
        "Secret openstack-cloud-credentials works",
        "get secrets",
    ] {
        assert!(
            explained.contains(words) && !explained.contains("delete-instance"),
            "{explained}"
        );
    }
    cluster.patch(&lost, json!({"metadata": {"finalizers": null}}));

    cluster.delete(&cluster.node("witness").unwrap());
    cluster.create_deleting(fake.machine(&Fake::vm("w")));
    let held = by_hand(&cluster, &["fix", &full("w"), "--yes"]);
    held.fails(3, &["unproven"]);
    let line = held
        .stdout
        .lines()
        .find_map(|line| line.trim().strip_prefix("machine-auditor "))
        .unwrap();
    by_hand(
        &cluster,
        &line.split(' ').chain(["--yes"]).collect::<Vec<_>>(),
    )
    .ok();
    assert_eq!(cluster.machine("w"), None);
}

#[test]
#[ignore = "needs tests/run"]
fn a_history_that_is_damaged_is_left_alone_and_said_and_stops_no_fix() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let metadata = json!({"name": "machine-auditor-history", "namespace": "machine-auditor"});
    let newer = json!({"history.json": r#"{"schemaVersion": 9}"#});
    cluster.create(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": newer}),
    );
    cluster.create_deleting(fake.machine(&Fake::vm("w")));
    let report = cluster.audit(&FIX_NOW).report();
    assert_eq!(report.fixes(), ["w release-finalizer applied"]);
    assert!(
        report.source("history")["detail"]
            .to_string()
            .contains("newer release")
    );
    assert_eq!(cluster.get(HISTORY).unwrap()["data"], newer);
    by_hand(&cluster, &["history"]).fails(3, &["newer release"]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_stateful_sets_pod_on_a_stopped_vm_is_freed_and_the_taint_comes_off_again() {
    let fake = Arc::new(Fake::start(OpenStack::default()));
    let cluster = Arc::new(fake.cluster());
    for name in ["off", "silent", "strange", "spare"] {
        let vm = fake.add(Fake::vm(name));
        cluster.create(fake.machine(&vm));
        cluster.create(fake.node(&vm));
    }
    let impatient = json!([{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1}]);
    let template = pod("", "off").with(json!({"apiVersion": null, "kind": null, "status": null, "metadata": {"name": null}, "spec": {"tolerations": impatient}}));
    cluster.create(json!({
        "apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db", "namespace": "default"},
        "spec": {"selector": {"matchLabels": {"app": "db"}}, "template": template},
    }));
    let cloud = fake.clone();
    let _controllers = Controllers::start(&cluster, move || {
        let world = cloud.world();
        let alive = world
            .vms
            .iter()
            .filter(|vm| vm.power == Power::On && vm.name != full("silent"));
        alive.map(|vm| vm.name.clone()).collect()
    });
    let path = path_of(&pod("db-0", "off"));
    let first = eventually("the pod", || cluster.get(&path));
    set_power(&fake, "off", Power::Off);
    set_power(&fake, "strange", Power::Strange);
    eventually("the pod to be Terminating", || {
        cluster
            .get(&path)
            .filter(|pod| pod["metadata"]["deletionTimestamp"].is_string())
    });

    let audit = || {
        by_hand(
            &cluster,
            &["audit", "--fix=mark-out-of-service", "--wait", "-ojson"],
        )
        .report()
    };
    let is_tainted = |name: &str| {
        cluster.node(name).unwrap()["spec"]["taints"]
            .to_string()
            .contains("out-of-service")
    };
    eventually("the taint", || Some(audit()).filter(|_| is_tainted("off")));
    eventually("the pod to be freed", || {
        cluster
            .get(&path)
            .is_none_or(|pod| pod["metadata"]["uid"] != first["metadata"]["uid"])
            .then_some(())
    });
    for name in ["silent", "strange"] {
        assert!(
            !is_ready(&cluster.node(name).unwrap()) && !is_tainted(name),
            "{name}"
        );
    }

    set_power(&fake, "off", Power::On);
    let back = json!({"status": {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": jiff::Timestamp::now()}]}});
    cluster
        .call(
            "PATCH",
            &format!("/api/v1/nodes/{}/status", full("off")),
            Some(&back),
        )
        .json();
    eventually("the taint to come off", || {
        (by_hand(&cluster, &["fix", &full("off"), "--yes"]).code == 0 && !is_tainted("off"))
            .then_some(())
    });
}

#[test]
#[ignore = "needs tests/run"]
fn a_fix_that_is_interrupted_after_each_write_goes_on_when_it_is_run_again() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let vm = fake.add(Fake::vm("w"));
    cluster.create_deleting(fake.machine(&vm));
    cluster.create(fake.node(&vm).with(cordoned()).with(not_ready()));
    let (proxy, config) = (
        Proxy::start(&cluster),
        cluster.file("quick.yaml", "confirmAfter: 1s"),
    );
    let mut codes = Vec::new();
    while cluster.machine("w").is_some() && codes.len() < 6 {
        let mut command = cluster.auditor(&["fix", &full("w"), "--yes", "--config", &config]);
        let mut process = Process(
            command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let id = process.0.id().to_string();
        // A step's Event is the last thing that it leaves.
        proxy.hook(move |request| {
            if request.method == "POST" && request.url.path().ends_with("/events") {
                Run::of(Command::new("sh").args(["-c", "kill -INT $0 && sleep 0.3", &id]));
            }
            None
        });
        codes.push(process.0.wait().unwrap().code().unwrap());
    }
    assert_eq!((&codes[..3], codes.len()), (&[3, 3, 3][..], 4));
    let words: Vec<Value> = steps(&cluster, &[])
        .iter()
        .map(|step| step["step"].clone())
        .collect();
    let expected = [
        format!("delete VM {}", vm.uuid()),
        "skip the drain".to_owned(),
        format!("delete Node {}", vm.name),
        "remove the finalizer".to_owned(),
    ];
    assert_eq!(words, expected);
}

#[test]
#[ignore = "needs tests/run"]
fn the_unready_pod_behind_a_short_budget_is_found_on_another_node() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let vm = fake.add(Fake::vm("w"));
    cluster.create_deleting(fake.machine(&vm));
    let short = budget("db").with(json!({"status": {"expectedPods": 2}}));
    for object in [
        fake.node(&vm),
        short,
        pod("db-0", "w"),
        pod("db-1", "witness"),
    ] {
        cluster.create(object);
    }
    look(&cluster).says("stuck-deleting", &["pod db-1 is not Ready"]);
}
