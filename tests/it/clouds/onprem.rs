//! What the tests of vSphere, Nutanix and oVirt share.

use std::process::Command;

use serde_json::{Value, json};

use super::fake::{Call, Fake};
use crate::support::cluster::Cluster;
use crate::support::run::{FIX_NOW, Run};
use crate::support::{eventually, lab, repository};

/// Replaces what the config file has under `clouds`.
pub fn configure(cluster: &Cluster, clouds: Value) {
    cluster.file(
        "config.json",
        &json!({"cloudTimeout": "3s", "clouds": clouds}).to_string(),
    );
}

/// Moves a Secret's keys out of the cluster and into the folder `own`, beside the config file.
pub fn mount(cluster: &Cluster, secret: &Value) {
    for (key, value) in secret["stringData"].as_object().unwrap() {
        cluster.file(&format!("own/{key}"), value.as_str().unwrap());
    }
    cluster.delete(secret);
}

/// The VMs that a pass lists, as the adapter understood them.
pub fn listed(cluster: &Cluster) -> Vec<Value> {
    let run = Run::of(
        cluster
            .auditor(&["snapshot", "--config"])
            .arg(cluster.path("config.json")),
    )
    .ok();
    let snapshot: Value = serde_json::from_str(&run.stdout).unwrap();
    fn instances(value: &Value) -> Option<&Vec<Value>> {
        let mut inside = value
            .as_object()
            .into_iter()
            .flat_map(|it| it.values())
            .chain(value.as_array().into_iter().flatten());
        value["instances"]
            .as_array()
            .or_else(|| inside.find_map(instances))
    }
    instances(&snapshot).unwrap().clone()
}

/// Runs a script that drives the fake with the vendor's SDK, and gives what the SDK understood.
pub fn drive(script: &str, fake: &Fake) -> Value {
    let mut python = Command::new(lab("LAB_ONPREM_PYTHON"));
    python
        .env_clear()
        .arg(repository("tests/lab").join(script))
        .args([&fake.server.url, super::fake::PASSWORD]);
    serde_json::from_str(&Run::of(&mut python).ok().stdout).unwrap()
}

/// The cloud's task outlasts the auditor's patience.
pub fn waits_for_a_slow_deletion(fake: &Fake) {
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("w"))));
    // Without `--wait`, which would ask again at once.
    let once: Vec<&str> = FIX_NOW
        .into_iter()
        .filter(|flag| *flag != "--wait")
        .collect();
    let report = eventually("the delete", || {
        let report = fake.audit(&cluster, &once).report();
        (fake.world().count(Call::Write) > 0).then_some(report)
    });
    assert_eq!(report.fixes(), ["w delete-instance pending"]);
    assert!(report.0.to_string().contains("waits for the effect"));
    assert!(cluster.machine("w").is_some());
}
