//! Several clusters in one audit, and the filters.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::dump::{Dump, deleted, drained};
use crate::support::objects::*;
use crate::support::run::{Report, Run, auditor};
use crate::support::server::{Reply, Server};

/// A kubeconfig in a folder of its own.
struct Kubeconfig {
    folder: tempfile::TempDir,
    content: Value,
}

impl Kubeconfig {
    fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            content: json!({"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []}),
        }
    }

    fn add(&mut self, kind: &str, name: &str, body: Value) {
        let list = self.content[format!("{kind}s")].as_array_mut().unwrap();
        list.push(json!({"name": name, kind: body}));
    }

    /// A cluster, a user and a context, all of this name.
    fn route(&mut self, name: &str, cluster: Value, user: Value) {
        self.add("cluster", name, cluster);
        self.add("user", name, user);
        self.add("context", name, json!({"cluster": name, "user": name}));
    }

    fn route_to(&mut self, name: &str, cluster: &Cluster) {
        let text = std::fs::read(cluster.path("auditor.kubeconfig")).unwrap();
        let own: Value = serde_json::from_slice(&text).unwrap();
        let (server, user) = (&own["clusters"][0]["cluster"], &own["users"][0]["user"]);
        self.route(name, server.clone(), user.clone());
    }

    fn login_program(&self, name: &str, script: &str) -> Value {
        let path = self.folder.path().join(name);
        std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": [path]}})
    }

    fn run(&self, arguments: &[&str]) -> Run {
        let path = self.folder.path().join("kubeconfig");
        std::fs::write(&path, self.content.to_string()).unwrap();
        Run::of(auditor(arguments).env("KUBECONFIG", path))
    }
}

fn clusters(run: &Run) -> Vec<Value> {
    let fleet = run.json().0;
    assert_eq!(fleet["schemaVersion"], 1);
    fleet["clusters"].as_array().unwrap().clone()
}

fn contexts(run: &Run) -> Vec<String> {
    let name = |cluster: &Value| cluster["context"].as_str().unwrap().to_owned();
    clusters(run).iter().map(name).collect()
}

fn in_machine_set(name: &str) -> Value {
    let owner = json!({"apiVersion": "machine.openshift.io/v1beta1", "kind": "MachineSet", "name": name, "uid": name, "controller": true});
    json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-machineset": name}, "ownerReferences": [owner]}})
}

#[test]
#[ignore = "needs tests/run"]
fn each_cluster_gets_a_row_and_one_that_is_down_hides_no_other() {
    let (ill, well) = (Cluster::start(), Cluster::start());
    let spec = json!({"kind": "OpenstackProviderSpec"});
    for (cluster, name) in [(&ill, CLUSTER), (&well, "calm-4d8qz")] {
        let named = json!({"status": {"infrastructureName": name}});
        cluster.create(infrastructure("OpenStack").with(named));
    }
    ill.create(
        machine("f", &spec, "openstack:///f")
            .with(failed())
            .with(in_machine_set("batch")),
    );
    ill.create_deleting(machine("d", &spec, "openstack:///d").with(drained()));
    let down = Server::start(|_| Reply::text(503, ""));
    let mut kubeconfig = Kubeconfig::new();
    kubeconfig.route_to("calm", &well);
    kubeconfig.route("down", json!({"server": down.url}), json!({}));
    kubeconfig.route_to("ill", &ill);
    // As `oc project` and an older `oc login` leave them.
    let again = json!({"cluster": "ill", "user": "ill", "namespace": "shop"});
    kubeconfig.add("context", "shop/ill", again);
    kubeconfig.add("user", "expired", json!({"token": "expired"}));
    let expired = json!({"cluster": "ill", "user": "expired"});
    kubeconfig.add("context", "old/ill", expired);
    kubeconfig.content["current-context"] = json!("old/ill");
    let audit = |more: &[&str]| {
        kubeconfig.run(&[&["audit", "--no-cloud", "--deleting-after=0s"], more].concat())
    };

    let run = audit(&["--all-contexts", "-ojson"]);
    run.fails(3, &["1 of 3 clusters could not be read: down"]);
    assert_eq!(contexts(&run), ["down", "ill", "calm"]);
    let [unread, troubled, _] = clusters(&run).try_into().unwrap();
    let keys: Vec<&String> = unread.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["cluster", "context", "error", "health"]);
    let alone = audit(&["--context=ill", "-ojson"]).report().0;
    let timeless = json!({"now": null, "context": null});
    assert_eq!(
        troubled.clone().with(timeless.clone()),
        alone.with(timeless)
    );
    Report(troubled).says("stuck-deleting", &["--context ill"]);

    let table = audit(&["--all-contexts"]).stdout;
    let rows: Vec<Vec<&str>> = table
        .lines()
        .map(|line| line.split_whitespace().collect())
        .collect();
    assert_eq!(
        rows[3],
        ["down", "unknown", "-", "-", "-", "-", "everything", "down"]
    );
    assert_eq!(rows[4][..4], [CLUSTER, "ill", "0", "2"], "{table}");
    // It has no Machine and no Node.
    assert_eq!(
        rows[5],
        ["calm-4d8qz", "unknown", "0", "0", "-", "0", "hosts", "calm"]
    );
    assert!(
        table.contains(&full("f")) && table.contains("503"),
        "{table}"
    );
    let words = table.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.ends_with("explain NAME --context CONTEXT"), "{table}");
    assert!(
        words.contains("calm-4d8qz: Not checked, for want of data: "),
        "{table}"
    );
    let yaml: Value = serde_saphyr::from_str(&audit(&["--all-contexts", "-oyaml"]).stdout).unwrap();
    assert_eq!(yaml["clusters"][0], unread);
    assert_eq!(yaml["clusters"][1]["findings"][0]["check"], "failed");
    let page = audit(&["--all-contexts", "-ohtml"]).stdout;
    assert!(page.contains("calm-4d8qz") && page.contains(&full("f")) && page.contains("503"));

    let both = |more: &[&str]| audit(&[&["--context=calm", "--context=ill"], more].concat());
    assert_eq!(contexts(&both(&["-ojson"]).ok()), ["ill", "calm"]);
    for (filter, code) in [
        ("--check=failed", 1),
        ("--check=orphan-node", 0),
        ("--severity=critical", 0),
        ("--machineset=batch", 1),
        ("--machineset=web", 0),
    ] {
        assert_eq!(both(&["--fail-on=info", filter]).code, code, "{filter}");
    }
    assert_eq!((ill.writes(), well.writes()), (vec![], vec![]));
}

#[test]
fn a_server_or_a_login_that_hangs_or_fails_is_a_row_with_its_cause() {
    let hanging = Server::start(|_| Reply::Hang);
    let rejecting = Server::start(|_| Reply::json(401, json!({})));
    let mut kubeconfig = Kubeconfig::new();
    kubeconfig.route("hangs", json!({"server": hanging.url}), json!({}));
    kubeconfig.route("rejects", json!({"server": rejecting.url}), json!({}));
    // More of them than the runtime has threads. Each ends when the test removes its folder.
    let waits = "while [ -e \"$0\" ]; do /bin/sleep 0.2; done";
    for (name, script) in [
        ("waits-1", waits),
        ("waits-2", waits),
        ("waits-3", waits),
        ("fails", "echo s3cret; echo 'run sso login' >&2; exit 1"),
        ("babbles", "echo '{token: [s3cret'"),
    ] {
        let user = kubeconfig.login_program(name, script);
        kubeconfig.route(name, json!({"server": rejecting.url}), user);
    }
    let run = kubeconfig.run(&["audit", "--all-contexts", "--context-timeout=5s", "-ojson"]);
    run.fails(3, &["7 of 7 clusters", "of 7 clusters done; waiting for"]);
    let clusters = clusters(&run);
    for (name, words) in [
        ("hangs", "API server and cloud did not finish within 5s"),
        ("rejects", "log in again"),
        ("waits-3", "login program did not finish within 5s"),
        ("fails", "run sso login"),
        ("babbles", "something other than a credential"),
    ] {
        let cluster = clusters.iter().find(|it| it["cluster"] == name).unwrap();
        assert!(
            cluster["error"].as_str().unwrap().contains(words),
            "{cluster}"
        );
    }
    assert!(!(run.stdout + &run.stderr).contains("s3cret"));
}

#[test]
fn two_names_for_one_server_are_one_cluster_and_a_gateway_is_many() {
    let (direct, gateway) = [(); 2]
        .map(|()| Server::start(|_| Reply::json(401, json!({}))))
        .into();
    let mut kubeconfig = Kubeconfig::new();
    for name in ["from-the-installer", "from-oc-login"] {
        kubeconfig.route(name, json!({"server": direct.url}), json!({"token": name}));
    }
    kubeconfig.add("cluster", "gateway", json!({"server": gateway.url}));
    for name in ["east", "west"] {
        kubeconfig.add("user", name, kubeconfig.login_program(name, "exit 1"));
        kubeconfig.add("context", name, json!({"cluster": "gateway", "user": name}));
    }
    let run = kubeconfig.run(&["audit", "--all-contexts", "-ojson"]);
    run.fails(3, &["could not be read: east, from-the-installer, west"]);
    assert_eq!(contexts(&run), ["east", "from-the-installer", "west"]);
}

#[test]
fn a_fault_that_is_too_recent_is_filtered_too() {
    let dump = Dump::new().machine(deleted(4).with(in_machine_set("web")));
    for (filter, shown) in [
        ("--check=stuck-deleting", 1),
        ("--check=failed", 0),
        ("--machineset=web", 1),
        ("--machineset=batch", 0),
        ("--severity=warning", 0),
    ] {
        let report = dump.run(&["audit", "-ojson", filter]).report();
        assert_eq!(
            report.0["recent"].as_array().unwrap().len(),
            shown,
            "{filter}"
        );
    }
    let page = Dump::new()
        .machine(deleted(4))
        .run(&["audit", "-ohtml"])
        .stdout;
    assert!(page.contains("No findings yet") && page.contains("1 fault too recent to count"));
}

#[test]
fn a_fleet_is_only_read_and_bad_usage_reaches_no_cluster() {
    let asked = std::sync::Arc::new(std::sync::OnceLock::new());
    let noted = asked.clone();
    let server = Server::start(move |request| {
        let _ = noted.set(request.url.clone());
        Reply::text(500, "")
    });
    let mut kubeconfig = Kubeconfig::new();
    kubeconfig
        .run(&["audit", "--all-contexts"])
        .fails(2, &["has no context"]);
    for name in ["a", "b"] {
        kubeconfig.route(name, json!({"server": server.url}), json!({}));
    }
    let gateway = format!("audit --all-contexts --push-gateway={}", server.url);
    for (line, words) in [
        ("audit --all-contexts --fix", "only reads"),
        ("audit --context=a --context=b --fix", "only reads"),
        ("audit --all-contexts --remember", "only reads"),
        (&gateway, "only reads"),
        ("audit --all-contexts --from=examples", "--from"),
        ("audit --all-contexts --context-timeout=0s", "more than 0s"),
        ("audit --context=a --context=c", "\"c\"; it has: a, b"),
        ("audit --context=a --machineset=web --fix", "--selector"),
        ("audit --check=stuck", "stuck-deleting"),
        ("fix w --yes --context=a --context=b", "--context once"),
        ("serve --context=a --context=b", "--context once"),
        ("serve --severity=critical", "unexpected argument"),
    ] {
        let arguments: Vec<&str> = line.split(' ').collect();
        kubeconfig.run(&arguments).fails(2, &[words]);
    }
    assert_eq!(asked.get(), None);
}

#[test]
fn filters_narrow_one_clusters_report_and_say_what_they_leave_out() {
    let spec = json!({"kind": "OpenstackProviderSpec"});
    let dump = Dump::new()
        .machine(deleted(120).with(drained()).with(in_machine_set("web")))
        .and(
            new_machine("f", &spec)
                .with(failed())
                .with(in_machine_set("batch")),
        );
    let shown = |filters: &[&str]| -> Vec<String> {
        let report = dump.run(&[&["audit", "-ojson"], filters].concat()).report();
        let name = |it: &Value| short(it["object"]["name"].as_str().unwrap()).to_owned();
        report.findings().iter().map(name).collect()
    };
    assert_eq!(shown(&[]), ["w", "f"]);
    assert_eq!(shown(&["--check=failed"]), ["f"]);
    assert_eq!(shown(&["--check=failed,stuck-deleting"]), ["w", "f"]);
    assert_eq!(shown(&["--severity=critical"]), ["w"]);
    assert_eq!(shown(&["--severity=warning"]), ["w", "f"]);
    assert_eq!(shown(&["--machineset=batch"]), ["f"]);
    assert_eq!(shown(&["--machineset=web", "--check=failed"]), [""; 0]);

    for format in ["-otable", "-ohtml"] {
        let typo = dump.run(&["audit", format, "--machineset=wbe"]);
        typo.fails(0, &["--machineset wbe: no Machine belongs to it"]);
        assert!(typo.stdout.contains("The filters leave out 2 findings."));
    }
    let emptied = dump.run(&["audit", "-ohtml", "--check=orphan-node"]).stdout;
    assert!(emptied.contains("Ill: ") && !emptied.contains("No findings"));
    assert_eq!(dump.run(&["audit", "--machineset=web"]).stderr, "");
}
