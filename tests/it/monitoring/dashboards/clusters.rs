//! Three clusters under one Prometheus.
//!
//! `shop` has a daemon, which is scraped twice and restarts while fixes are made. `pay` and `calm` push, and have not
//! for long. A fourth job has failed before it learnt its cluster's name.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::super::stack::{Service, Stack};
use crate::clouds::fake::Fake;
use crate::clouds::openstack::OpenStack;
use crate::deployment::pod::Daemon;
use crate::support::cluster::Cluster;
use crate::support::dump::{Dump, deleted, drained, minutes_ago};
use crate::support::objects::*;
use crate::support::run::{Report, Run, auditor};
use crate::support::server::{Reply, Server};
use crate::support::{eventually, free_port};

pub struct ThreeClusters {
    pub stack: Stack,
    pub shop: Report,
    pub pay: Report,
    pub calm: Report,
    /// What `shop` exports.
    pub metrics: String,
    /// In seconds. Everything is asked as of this moment.
    pub now: i64,
    /// The last scrape before the restart was no later.
    pub before_the_fixes: i64,
    daemon: Daemon,
    _servers: (Fake, Cluster, Service),
}

fn history(revived: u64, released: u64, failed: u64, heals: Value) -> Value {
    let totals = [
        ("revive", "applied", revived),
        ("release-finalizer", "applied", released),
        ("delete-instance", "failed", failed),
    ]
    .map(|(action, result, count)| json!({"action": action, "result": result, "count": count}));
    let stored = json!({"schemaVersion": 1, "steps": [], "totals": totals, "heals": heals});
    json!({
        "apiVersion": "v1", "kind": "ConfigMap", "data": {"history.json": stored.to_string()},
        "metadata": {"name": "machine-auditor-history", "namespace": "machine-auditor"},
    })
}

fn named(mut dump: Dump, name: &str) -> Dump {
    dump.objects[0]["status"]["infrastructureName"] = json!(name);
    dump
}

fn of_machine_api(kind: &str, name: &str, content: Value) -> Value {
    let metadata = json!({"name": name, "namespace": NAMESPACE, "uid": name, "creationTimestamp": minutes_ago(30)});
    json!({"apiVersion": "machine.openshift.io/v1beta1", "kind": kind, "metadata": metadata})
        .with(content)
}

/// Each kind of fault has a count of its own, so that no panel can pass with another's query.
fn troubled() -> Dump {
    let spec = json!({"kind": "OpenstackProviderSpec"});
    let mut dump = Dump::new()
        .machine(deleted(120).with(drained()))
        .without_vm();
    for n in 0..2 {
        let quota = json!({"phase": "Failed", "errorMessage": "Quota exceeded for cores", "lastUpdated": minutes_ago(200)});
        dump = dump.and(new_machine(&format!("failed-{n}"), &spec).with(json!({"status": quota})));
    }
    let quiet = json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": minutes_ago(50)}]}});
    let updating = json!({"spec": {"unschedulable": true}})
        .with(annotated(
            "machineconfiguration.openshift.io/state",
            "Degraded",
        ))
        .with(annotated(
            "machineconfiguration.openshift.io/reason",
            "failed to drain node",
        ));
    for (name, number, patch) in [("quiet", 3, quiet), ("updating", 1, updating)] {
        for name in (0..number).map(|n| format!("{name}-{n}")) {
            dump = dump.host(&name, &spec, &format!("openstack:///{name}"));
            let node = dump.objects.last_mut().unwrap();
            *node = node.take().with(patch.clone());
        }
    }
    for n in 0..4 {
        let wants_one = json!({"spec": {"replicas": 1}, "status": {"replicas": 0}});
        dump = dump.and(of_machine_api(
            "MachineSet",
            &format!("short-{n}"),
            wants_one,
        ));
    }
    for n in 0..2 {
        let refusal = json!({"type": "RemediationAllowed", "status": "False", "reason": "TooManyUnhealthy", "lastTransitionTime": minutes_ago(25)});
        let stopped = json!({"spec": {"selector": {}}, "status": {"conditions": [refusal]}});
        dump = dump.and(of_machine_api(
            "MachineHealthCheck",
            &format!("stopped-{n}"),
            stopped,
        ));
    }
    dump
}

/// A whole second that is after all that has been scraped so far, and before all that happens next.
fn moment() -> i64 {
    let next = Timestamp::now().as_second() + 1;
    eventually("the next second", || {
        (Timestamp::now().as_second() >= next).then_some(next)
    })
}

impl ThreeClusters {
    pub fn start() -> Self {
        let gateway = Service::pushgateway();
        let push = format!("--push-gateway={}", gateway.url());
        // With the pods of only one namespace, it has a source that was not wholly read.
        let beside_the_machines = json!({"metadata": {"namespace": NAMESPACE}});
        let mut calm = Dump::new().and(pod("db-0", "w").with(beside_the_machines));
        calm.knows_pods = false;
        let pushed = |dump, name| named(dump, name).run(&["audit", "-ojson", &push]).report();
        let (pay, calm) = (pushed(troubled(), "pay"), pushed(calm, "calm"));

        let fake = Fake::start(OpenStack::default());
        let cluster = fake.cluster();
        let held = fake.machine(&fake.add(Fake::vm("held")));
        cluster.create_deleting(held.with(annotated("machine-auditor.io/hold", "")));
        let long_ago = json!({"count": 7, "seconds": 70_000, "within": [0, 0, 0, 1, 1, 7, 7]});
        let stored = cluster.create(history(7, 0, 0, long_ago));

        let refusing = Server::start(|_| Reply::json(401, json!({})));
        let kubeconfig = json!({
            "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": refusing.url}}],
        });
        let kubeconfig = cluster.file("refused.kubeconfig", &kubeconfig.to_string());
        Run::of(&mut auditor(["audit", &push, "--kubeconfig", &kubeconfig])).fails(3, &[]);

        let [first, second] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        let scrape = |job| json!({"job_name": job, "static_configs": [{"targets": [first, second], "labels": {"cluster": "shop"}}]});
        let pushes = json!({"job_name": "pushes", "honor_labels": true, "static_configs": [{"targets": [gateway.address]}]});
        let scrapes = json!([scrape("pods"), scrape("services"), pushes]);
        let stack = Stack::start(&json!({"groups": []}), &scrapes);
        let wait_for = |query: &str| eventually(query, || stack.query(query).pop());
        let serve = |address: &str| {
            let mut command = cluster.auditor(&["serve", "--remember", "--deleting-after=0s"]);
            command.args(["--schedule=@every 1h", "--listen", address, "--config"]);
            let daemon = Daemon::start(command.arg(cluster.path("config.json")));
            wait_for(&format!(
                "count(machine_auditor_heal_duration_seconds_count{{instance='{address}'}}) == 2"
            ));
            daemon
        };

        assert_eq!(serve(&first).terminate(), Some(0));
        wait_for("absent(machine_auditor_build_info{cluster='shop'})");
        let before_the_fixes = moment();
        // Four more heals, of 10, 15, 25 and 70 minutes.
        let lately = json!({"count": 11, "seconds": 77_200, "within": [0, 2, 2, 4, 4, 11, 11]});
        cluster.patch(&stored, history(8, 3, 2, lately));
        let daemon = serve(&second);
        wait_for("machine_auditor_build_info{cluster_name='unknown'}");
        Self {
            shop: Report(daemon.get("/report.json").json()),
            metrics: daemon.get("/metrics").text,
            now: moment(),
            stack,
            pay,
            calm,
            before_the_fixes,
            daemon,
            _servers: (fake, cluster, gateway),
        }
    }

    pub fn stop_the_daemon(&mut self) {
        assert_eq!(self.daemon.terminate(), Some(0));
        let gone = "absent(machine_auditor_build_info{cluster='shop'})";
        eventually(gone, || self.stack.query(gone).pop());
        self.now = moment();
    }

    /// Of a time in a report.
    pub fn age(&self, time: &Value) -> i64 {
        self.now - second(time)
    }
}

pub fn second(time: &Value) -> i64 {
    let time: Timestamp = time.as_str().unwrap().parse().unwrap();
    time.as_second()
}

pub fn checks_not_run(report: &Report) -> usize {
    let checks = report.0["checks"].as_array().unwrap().iter();
    checks
        .filter(|check| check["applies"] == true && check["evaluated"] == false)
        .count()
}
