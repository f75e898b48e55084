//! `helm upgrade --reuse-values` from each earlier release, which carries over its values.yaml in place of today's.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use super::install::{assert_all_read, assert_restricted};
use super::pod::{self, OWN, items, text};
use super::{OPERATOR_CRDS, read};
use crate::clouds::fake::Fake;
use crate::clouds::openstack::OpenStack;
use crate::support::cluster::Cluster;
use crate::support::repository;
use crate::support::run::Run;

/// Oldest first. The first one's fixture is its chart, less the alerts, the notes and the checks of values. Each later
/// one's has the files that changed.
const RELEASES: [&str; 2] = ["f40a36d", "3cfb926"];
/// The auditor's record of what it did, beside its ledger. The first release kept none.
const HISTORY: &str = "update /configmaps machine-auditor-history in machine-auditor";

fn helm(cluster: &Cluster, verb: &str, arguments: &[&str]) {
    let mut helm = cluster.client("helm");
    helm.args([verb, "machine-auditor", "--namespace=machine-auditor"]);
    Run::of(helm.args(arguments)).ok();
}

fn chart_of(cluster: &Cluster, release: &str) -> String {
    let chart = cluster.path("chart").display().to_string();
    let last = RELEASES.iter().position(|it| *it == release).unwrap();
    for layer in &RELEASES[..=last] {
        let files = repository(&format!("tests/fixtures/release-{layer}/chart/."));
        Run::of(Command::new("cp").arg("-R").arg(files).arg(&chart)).ok();
    }
    chart
}

fn list(cluster: &Cluster, kinds: &str) -> Vec<Value> {
    let list = cluster.kubectl(&["get", kinds, "--all-namespaces", "--output=json"]);
    let list: Value = serde_json::from_str(&list).unwrap();
    items(&list["items"]).cloned().collect()
}

/// `VERB GROUP/RESOURCE NAME in NAMESPACE` for all that is bound to the auditor's account.
fn grants(cluster: &Cluster) -> BTreeSet<String> {
    let mut grants = BTreeSet::new();
    for binding in list(cluster, "rolebindings,clusterrolebindings") {
        if !items(&binding["subjects"]).any(|it| it["name"] == "machine-auditor") {
            continue;
        }
        let namespace = binding["metadata"]["namespace"].as_str().unwrap_or("*");
        let roles = match text(&binding["roleRef"]["kind"]) {
            "Role" => format!("namespaces/{namespace}/roles"),
            _ => "clusterroles".to_owned(),
        };
        let name = text(&binding["roleRef"]["name"]);
        let role = cluster.get(&format!(
            "/apis/rbac.authorization.k8s.io/v1/{roles}/{name}"
        ));
        for rule in items(&role.unwrap()["rules"]) {
            let each = |key: &str| match rule[key].as_array() {
                Some(words) => words.iter().map(text).collect(),
                None => vec!["*"],
            };
            for verb in each("verbs") {
                for group in each("apiGroups") {
                    for resource in each("resources") {
                        grants.extend(each("resourceNames").iter().map(|name| {
                            format!("{verb} {group}/{resource} {name} in {namespace}")
                        }));
                    }
                }
            }
        }
    }
    grants
}

fn template(cluster: &Cluster, values: &Value) -> Value {
    if values["mode"] == "cronjob" {
        pod::job_template(cluster)
    } else {
        pod::daemon_template(cluster)
    }
}

/// All but the roles that decides what is written: the pod's flags, variables and config, and its rights in the cloud.
fn switches(cluster: &Cluster, values: &Value) -> Value {
    let container = &template(cluster, values)["spec"]["containers"][0];
    // It only makes a run look again sooner.
    let is_switch = |variable: &&Value| variable["name"] != "MACHINE_AUDITOR_FOLLOW_UP";
    let config = cluster.get(&format!("{OWN}/configmaps/machine-auditor-config"));
    let requests = list(cluster, "credentialsrequests");
    json!({
        "args": items(&container["args"]).filter(|flag| !text(flag).starts_with("--metrics-")).collect::<Vec<_>>(),
        "env": items(&container["env"]).filter(is_switch).collect::<Vec<_>>(),
        "config": config.unwrap()["data"],
        "cloud": requests.iter().map(|it| &it["spec"]["providerSpec"]).collect::<Vec<_>>(),
    })
}

fn upgrade(cluster: &Cluster, old_chart: &str, values: &Value) {
    let file = cluster.file("values.json", &values.to_string());
    helm(
        cluster,
        "install",
        &[old_chart, "--create-namespace", "--values", &file],
    );
    let (granted, switched) = (grants(cluster), switches(cluster, values));
    let chart = repository("deploy/chart").display().to_string();
    helm(cluster, "upgrade", &[&chart, "--reuse-values"]);

    let now = grants(cluster);
    let new_writes: Vec<&String> = now
        .difference(&granted)
        .filter(|it| !it.starts_with("get ") && !it.starts_with("list ") && *it != HISTORY)
        // A review is a question, and stores nothing.
        .filter(|it| !it.contains("reviews "))
        .collect();
    assert!(new_writes.is_empty(), "{new_writes:?} with {values}");
    assert!(now.contains(HISTORY), "{now:?}");
    let is_widened = |grant: &&String| {
        let [verb, resource, _, _, namespace] = grant.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{grant}")
        };
        now.contains(&format!("{verb} {resource} * in {namespace}"))
    };
    let lost = granted.difference(&now).find(|grant| !is_widened(grant));
    assert_eq!(lost, None, "{values}");
    assert_eq!(switches(cluster, values), switched);
    let template = template(cluster, values);
    assert_restricted(cluster, &template);
    assert_eq!(
        template["spec"]["containers"][0]["image"],
        concat!("machine-auditor:", env!("CARGO_PKG_VERSION"))
    );
}

fn upgrades_from(release: &str) {
    let fake = Fake::start(OpenStack::default());
    let cluster = Cluster::openshift();
    cluster.install(&OPERATOR_CRDS);
    let restricted = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    for metadata in [
        json!({"name": "openshift-cloud-credential-operator"}),
        json!({"name": "machine-auditor", "labels": restricted}),
    ] {
        cluster.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    }
    let old_chart = chart_of(&cluster, release);
    for values in [
        json!({}),
        json!({"monitoring": {"platform": true}}),
        json!({"fix": true, "credentials": {"provider": "aws", "request": true}}),
        json!({"mode": "cronjob", "fix": ["default", "delete-node"]}),
    ] {
        upgrade(&cluster, &old_chart, &values);
        helm(&cluster, "uninstall", &[]);
    }

    // One that only reported still reads all that it needs, and still only reports.
    let config = json!({"confirmAfter": "1s", "ages": {"stuck-deleting": "0s"}});
    let values = json!({"mode": "cronjob", "config": config});
    upgrade(&cluster, &old_chart, &values);
    pod::inject_any_ca(&cluster);
    let witness = fake.add(Fake::vm("witness"));
    let objects = fake.dialect.objects(&fake.server.url).into_iter();
    for object in objects.chain([fake.machine(&witness), fake.node(&witness)]) {
        cluster.create(object);
    }
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("stuck"))));
    let report = Run::of(&mut pod::command(
        &cluster,
        &template(&cluster, &values),
        &[],
    ))
    .report();
    assert_eq!(report.lines(), ["stuck stuck-deleting/node-missing"]);
    assert_all_read(&report);
    assert_eq!(cluster.repairs(), [""; 0]);
    assert_eq!(fake.world().names().len(), 2);
}

#[test]
#[ignore = "needs tests/run"]
fn from_f40a36d_it_switches_on_no_new_kind_of_write() {
    upgrades_from("f40a36d");
}

#[test]
#[ignore = "needs tests/run"]
fn from_3cfb926_it_switches_on_no_new_kind_of_write() {
    upgrades_from("3cfb926");
}

/// `fix: true` is carried over too, so it must never come to mean more. The page is generated from the code.
#[test]
fn the_default_fixes_are_those_of_the_first_release() {
    let page = read("docs/checks.md");
    let defaults: Vec<&str> = page
        .split("\n### ")
        .filter(|section| section.contains("A bare `--fix` switches it on"))
        .filter_map(|section| section.lines().next())
        .collect();
    assert_eq!(
        defaults,
        [
            "delete-instance",
            "skip-drain",
            "release-finalizer",
            "mark-unknown",
            "revive"
        ]
    );
}
