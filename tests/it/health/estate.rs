//! A healthy Cluster API cluster of a provider that the auditor has never heard of, with its own Nodes.

use serde_json::{Value, json};

use crate::support::dump::list;
use crate::support::objects::Edit;
use crate::support::run::{Report, Run, auditor};

const NOW: &str = "2026-03-10T12:00:00Z";
pub const CORE: &str = "cluster.x-k8s.io/v1beta2";
pub const PROVIDER: &str = "acme.example.com";

pub fn ago(minutes: i64) -> String {
    (NOW.parse::<jiff::Timestamp>().unwrap() - jiff::SignedDuration::from_mins(minutes)).to_string()
}

/// A patch that gives an object one condition, which has stood for so many minutes.
pub fn says([kind, status, reason, message]: [&str; 4], minutes: i64) -> Value {
    json!({"status": {"conditions": [{"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": ago(minutes)}]}})
}

fn object(api_version: &str, kind: &str, name: &str, owner: Option<(&str, &str)>) -> Value {
    let owners = owner.map(|(kind, name)| json!([{"apiVersion": CORE, "kind": kind, "name": name, "uid": format!("{kind}-{name}"), "controller": true}]));
    json!({"apiVersion": api_version, "kind": kind, "metadata": {
        "name": name, "namespace": "fleet", "uid": format!("{kind}-{name}"), "creationTimestamp": ago(9000),
        "labels": {"cluster.x-k8s.io/cluster-name": "edge"}, "ownerReferences": owners,
    }})
}

fn reference(kind: &str, name: &str) -> Value {
    json!({"apiGroup": PROVIDER, "kind": kind, "name": name})
}

fn host(name: &str, owner: (&str, &str)) -> [Value; 3] {
    let id = format!("acme://{name}");
    let machine = object(CORE, "Machine", name, Some(owner)).with(json!({
        "metadata": {"finalizers": ["machine.cluster.x-k8s.io"]},
        "spec": {"clusterName": "edge", "providerID": id, "infrastructureRef": reference("AcmeMachine", name)},
        "status": {"phase": "Running", "nodeRef": {"name": name}},
    }));
    let marks = json!({"cluster.x-k8s.io/cluster-name": "edge", "cluster.x-k8s.io/cluster-namespace": "fleet", "cluster.x-k8s.io/machine": name});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "uid": name, "annotations": marks}, "spec": {"providerID": id}});
    let infra = object(
        &format!("{PROVIDER}/v1"),
        "AcmeMachine",
        name,
        Some(("Machine", name)),
    );
    [
        machine,
        infra.with(json!({"status": {"ready": true}})),
        node.with(says(["Ready", "True", "KubeletReady", ""], 9000)),
    ]
}

pub fn provider(name: &str, available: u32) -> Value {
    let labels = json!({"cluster.x-k8s.io/provider": name});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": format!("{name}-manager"), "namespace": "fleet", "labels": labels},
        "spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "main"}]}}},
        "status": {"replicas": 1, "readyReplicas": available, "availableReplicas": available},
    })
}

pub struct Estate(pub Vec<Value>);

impl Estate {
    pub fn new() -> Self {
        let (own, cluster) = (format!("{PROVIDER}/v1"), Some(("Cluster", "edge")));
        let one = json!({"spec": {"replicas": 1, "clusterName": "edge"}, "status": {"replicas": 1, "readyReplicas": 1}});
        let owners = [
            object(CORE, "Cluster", "edge", None).with(json!({
                "spec": {"infrastructureRef": reference("AcmeCluster", "edge"), "controlPlaneRef": reference("AcmeControlPlane", "edge-cp")},
                "status": {"phase": "Provisioned"},
            })),
            object(&own, "AcmeCluster", "edge", cluster).with(json!({"status": {"ready": true}})),
            object(&own, "AcmeControlPlane", "edge-cp", cluster).with(one.clone()),
            object(CORE, "MachineDeployment", "edge-md", cluster).with(one.clone()),
            object(CORE, "MachineSet", "edge-md-1", Some(("MachineDeployment", "edge-md"))).with(one),
            provider("cluster-api", 1),
            provider("infrastructure-acme", 1),
        ];
        let hosts = [
            host("cp", ("AcmeControlPlane", "edge-cp")),
            host("worker", ("MachineSet", "edge-md-1")),
        ];
        Self(
            owners
                .into_iter()
                .chain(hosts.into_iter().flatten())
                .collect(),
        )
    }

    /// `which` is a kind, or `KIND/NAME`.
    pub fn edit(mut self, which: &str, patch: Value) -> Self {
        let mut matched = self.0.iter_mut().filter(|it| is(it, which)).peekable();
        assert!(matched.peek().is_some(), "{which}");
        matched.for_each(|it| *it = it.take().with(patch.clone()));
        self
    }

    pub fn without(mut self, which: &str) -> Self {
        self.0.retain(|it| !is(it, which));
        self
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, list(&self.0).to_string()).unwrap();
        Run::of(
            auditor(arguments)
                .args(["--now", NOW, "--from"])
                .arg(file.path()),
        )
    }

    /// Each finding is `NAME CHECK/CAUSE SEVERITY`.
    #[track_caller]
    pub fn is(&self, health: &str, findings: &[&str]) -> Report {
        let report = self.run(&["audit", "-ojson"]).report();
        let line = |it: &Value| {
            format!(
                "{} {}/{} {}",
                it["object"]["name"], it["check"], it["cause"], it["severity"]
            )
            .replace('"', "")
        };
        let mut lines: Vec<String> = report.findings().iter().map(line).collect();
        lines.sort();
        assert_eq!(lines, findings, "{}", report.0["findings"]);
        assert_eq!(report.0["health"], health, "{}", report.0["unseen"]);
        report
    }
}

fn is(object: &Value, which: &str) -> bool {
    let (kind, name) = which.split_once('/').unwrap_or((which, ""));
    object["kind"] == kind && (name.is_empty() || object["metadata"]["name"] == name)
}
