//! What the real controllers had written at one stage of a drill. The replay needs no server.

use std::fs;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cloud::Vm;
use crate::support::objects::Edit;
use crate::support::repository;
use crate::support::run::{Report, Run, auditor};

const FOLDER: &str = "tests/fixtures/drills";
/// An inventory that has neither marks nor ports, cannot be refused and is proven only by a Ready Node, differs from the cloud in these.
const ONLY_LIVE: [&str; 3] = [
    " orphan-instance/",
    " leaked-resource/",
    " cloud-unreadable/",
];

fn in_files(lines: &[String]) -> Vec<String> {
    let is_in_files = |line: &&String| !ONLY_LIVE.iter().any(|check| line.contains(check));
    lines.iter().filter(is_in_files).cloned().collect()
}

/// Every fault counts at once, but for a host that is still being made.
pub fn no_waiting() -> Value {
    let ages = [
        "stuck-deleting",
        "instance-lost",
        "instance-down",
        "never-joined",
        "node-missing",
        "node-not-ready",
        "machineset-short",
        "remediation-stopped",
        "orphan-infra-machine",
        "state-stale",
        "orphan-node",
        "orphan-instance",
        "leaked-resource",
        "controller-down",
    ];
    json!({"ages": Value::from_iter(ages.map(|age| (age, "0s")))})
}

#[derive(Serialize, Deserialize)]
pub struct Recording {
    now: String,
    findings: Vec<String>,
    /// The drill's own, beside those of [`no_waiting`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ages: Option<Value>,
    vms: Vec<Value>,
    /// Those of the cluster that has the Machines, and then those of any workload cluster.
    objects: Vec<Vec<Value>>,
}

impl Recording {
    pub fn new(findings: &[String], vms: Vec<Vm>, objects: Vec<Vec<Value>>) -> Self {
        let row = |vm: Vm| {
            let (state, id) = (
                if vm.is_on { "running" } else { "stopped" },
                vm.provider_id.rsplit('/').next(),
            );
            json!({"id": id, "name": vm.name, "state": state})
        };
        let plain = |object: Value| object.with(json!({"metadata": {"managedFields": null}}));

        Self {
            now: format!("{:.0}", jiff::Timestamp::now()),
            findings: in_files(findings),
            ages: None,
            vms: vms.into_iter().map(row).collect(),
            objects: objects
                .into_iter()
                .map(|list| list.into_iter().map(plain).collect())
                .collect(),
        }
    }

    fn replay(&self) -> Report {
        let folder = tempfile::tempdir().unwrap();
        let file = |name: &str, content: Value| {
            let path = folder.path().join(name);
            fs::write(&path, content.to_string()).unwrap();
            path
        };
        let mut command = auditor(["audit", "-ojson", "--now", &self.now]);
        command.arg("--config").arg(file(
            "config.json",
            no_waiting().with(json!({"ages": self.ages.clone().unwrap_or(json!({}))})),
        ));
        let inventory = json!({"schemaVersion": 1, "complete": true, "instances": self.vms});
        command.arg("--inventory").arg(file("vms.json", inventory));
        for (index, items) in self.objects.iter().enumerate() {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
            command
                .arg("--from")
                .arg(file(&format!("{index}.json"), list));
        }
        Run::of(&mut command).json()
    }

    /// How its replay differs from what the live audit found.
    pub fn fault(&self) -> Option<String> {
        let report = self.replay();
        let sources = report.0["sources"].to_string();
        let is_right = in_files(&report.lines()) == self.findings && !sources.contains("malformed");
        (!is_right).then(|| {
            format!(
                "from files {:?}, and live {:?}; {sources}",
                report.lines(),
                self.findings
            )
        })
    }

    /// With UPDATE_GOLDEN=1.
    pub fn save(&self, name: &str) {
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            let text = serde_json::to_string(self)
                .unwrap()
                .replace("{\"apiVersion\"", "\n{\"apiVersion\"");
            fs::create_dir_all(repository(FOLDER)).unwrap();
            fs::write(repository(FOLDER).join(format!("{name}.json")), text + "\n").unwrap();
        }
    }
}

#[test]
fn every_recorded_stage_gives_from_files_what_it_gave_live() {
    let files: Vec<_> = fs::read_dir(repository(FOLDER))
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    assert!(files.len() >= 20);
    for path in files {
        let recording: Recording = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert_eq!(recording.fault(), None, "{}", path.display());
    }
}

/// A live drill is over before a lasting condition could count.
#[test]
fn what_the_real_controllers_leave_on_a_healthy_cluster_is_still_no_finding_a_day_later() {
    for name in ["cluster-api-owners-well", "cluster-api-rolled-out"] {
        let path = repository(FOLDER).join(format!("{name}.json"));
        let mut recording: Recording = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        let later = recording.now.parse::<jiff::Timestamp>().unwrap()
            + jiff::SignedDuration::from_hours(24);
        recording.now = later.to_string();
        assert_eq!(recording.replay().0["health"], "well", "{name}");
    }
}

#[test]
fn a_teardown_that_the_vsphere_provider_wrote_is_read_whole() {
    let report = Run::of(&mut auditor([
        "audit",
        "-ojson",
        "--deleting-after=0s",
        "--from=tests/fixtures/cluster-api-vsphere.yaml",
    ]))
    .json();
    assert!(
        !report.0.to_string().contains("malformed"),
        "{:#}",
        report.0
    );
    report.says("stuck-deleting", &["instance-remains", "VSphereVM"]);
}
