//! What the tests of AWS, Azure and GCP share.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::fake::{Call, Fake, Power, Vm};
use crate::support::cluster::Cluster;
use crate::support::objects::{Edit, STATE, annotated, failed, not_ready};
use crate::support::run::{FIX_NOW, Report, Run};
use crate::support::server::{Reply, Request, Server};
use crate::support::{lab, repository};

pub const NOTHING: [&str; 0] = [];

pub fn form(request: &Request) -> BTreeMap<String, String> {
    let mut url = request.url.clone();
    url.set_query(Some(&request.body));
    url.query_pairs().into_owned().collect()
}

/// A server that no credential may reach.
pub struct Elsewhere {
    pub server: Server,
    visits: Arc<Mutex<Vec<Request>>>,
}

impl Elsewhere {
    pub fn start() -> Self {
        let visits = Arc::new(Mutex::new(Vec::new()));
        let log = visits.clone();
        let server = Server::start(move |request| {
            log.lock().unwrap().push(request.clone());
            Reply::text(404, "")
        });
        Self { server, visits }
    }

    /// Texts that would lead here if they were pasted into a host name or a path.
    pub fn lures(&self) -> [String; 3] {
        let address = self.server.url.trim_start_matches("http://");
        [
            format!("x@{address}/"),
            format!("../../..//{address}/"),
            format!("{}/?", self.server.url),
        ]
    }

    #[track_caller]
    pub fn assert_unvisited(&self) {
        let visits = self.visits.lock().unwrap();
        assert!(visits.is_empty(), "{visits:?}");
    }
}

/// Replaces the config file's settings for one cloud.
pub fn configure(cluster: &Cluster, cloud: &str, settings: Value) {
    cluster.file(
        "config.json",
        &json!({"cloudTimeout": "10s", "clouds": {cloud: settings}}).to_string(),
    );
}

/// A read-only pass. Only its own calls are left in the fake's log.
pub fn look(fake: &Fake, cluster: &Cluster) -> Report {
    fake.world().calls.clear();
    fake.audit(cluster, &["-ojson"]).report()
}

pub fn remove(cluster: &Cluster, machine: &Value) {
    cluster.patch(machine, json!({"metadata": {"finalizers": null}}));
    cluster.delete(machine);
}

/// `field` is where this cloud's providerStatus has the state, and `running` its word for it.
pub fn a_vm_deleted_from_outside_is_marked_and_a_stopped_one_is_not(
    fake: &Fake,
    cluster: &Cluster,
    field: &str,
    running: &str,
) {
    let says_running =
        annotated(STATE, running).with(json!({"status": {"providerStatus": {field: running}}}));
    let stopped = fake.add(Vm {
        power: Power::Off,
        ..Fake::vm("stopped")
    });
    let machines = [
        cluster.create(
            fake.machine(&Fake::vm("lost"))
                .with(says_running.clone())
                .with(failed()),
        ),
        cluster.create(fake.machine(&stopped).with(says_running)),
    ];
    let node = cluster.create(fake.node(&stopped).with(not_ready()));
    let lines = look(fake, cluster).lines();
    let expected = [
        "lost failed/instance-gone",
        "lost state-stale/instance-gone",
        "stopped instance-down/stopped",
        "stopped state-stale/state-changed",
    ];
    assert_eq!(lines, expected);

    assert_eq!(
        fake.audit(cluster, &FIX_NOW).report().fixes(),
        ["lost mark-unknown applied"]
    );
    for (name, state) in [("lost", "Unknown"), ("stopped", running)] {
        let machine = cluster.machine(name).unwrap();
        assert_eq!(
            [
                &machine["metadata"]["annotations"][STATE],
                &machine["status"]["providerStatus"][field]
            ],
            [state; 2]
        );
    }
    assert_eq!(fake.world().count(Call::Write), 0);
    machines.iter().for_each(|machine| remove(cluster, machine));
    cluster.delete(&node);
    fake.world().vms.retain(|vm| vm.serial != stopped.serial);
}

/// The VMs that the auditor takes from the fake's next answers.
pub fn listed(cluster: &Cluster) -> Vec<Value> {
    let run = Run::of(
        cluster
            .auditor(&["snapshot", "--config"])
            .arg(cluster.path("config.json")),
    )
    .report();
    let inventory = &run.0["snapshot"]["inventories"][0];
    assert!(inventory["trouble"].is_null(), "{inventory:#}");
    inventory["instances"]
        .as_array()
        .unwrap_or_else(|| panic!("{:#}", run.0))
        .clone()
}

/// The paths in a fake's object that a recorded one lacks, or has with another type. Tags are left out.
pub fn invented(fake: &Value, recorded: &Value) -> Vec<String> {
    let under = |key: &str, fake, recorded| -> Vec<String> {
        invented(fake, recorded)
            .into_iter()
            .map(|path| format!("/{key}{path}"))
            .collect()
    };
    match (fake, recorded) {
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .filter(|(key, _)| !["tags", "labels"].contains(&key.as_str()))
            .flat_map(|(key, value)| under(key, value, &recorded[key]))
            .collect(),
        (Value::Array(items), Value::Array(_)) => items
            .iter()
            .flat_map(|it| under("0", it, &recorded[0]))
            .collect(),
        _ if std::mem::discriminant(fake) == std::mem::discriminant(recorded) => Vec::new(),
        _ => vec![String::new()],
    }
}

/// Runs a script of tests/lab against a fake with this CA, and gives what it prints.
pub fn vendors_sdk(script: &str, ca: &str, input: Value) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let bundle = folder.path().join("ca.pem");
    std::fs::write(&bundle, ca).unwrap();
    let mut python = Command::new(format!("{}/venv/bin/python", lab("LAB_SDK")));
    python
        .arg(repository("tests/lab").join(script))
        .arg(input.to_string())
        .env_clear();
    python
        .env("HOME", folder.path())
        .env("REQUESTS_CA_BUNDLE", bundle);
    // Should the SDK try a host of its own, the request ends here and fails the test.
    let proxy = Elsewhere::start();
    python
        .env("ALL_PROXY", &proxy.server.url)
        .env("NO_PROXY", "127.0.0.1")
        .env("NO_GCE_CHECK", "true");
    let run = Run::of(&mut python);
    proxy.assert_unvisited();
    run.report().0
}
