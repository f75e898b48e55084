//! One drill: a cluster with its real controllers, a cloud, the auditor, and a note of all that must outlive it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::kubelet::Kubelets;
use super::program::Program;
use super::recording::{Recording, no_waiting};
use crate::support::cluster::{Cluster, path_of};
use crate::support::controllers::is_ready;
use crate::support::eventually;
use crate::support::objects::*;
use crate::support::run::{FIX_NOW, Report, Run};

/// A controller acts on a change within a second, unless it will not act at all.
const TIME_TO_ACT: Duration = Duration::from_secs(8);
const LONGEST_STAGE: Duration = Duration::from_secs(100);
/// The chart's CronJob makes pods by the wall clock, and nothing schedules those.
const PODS_ON_NODES: &str = "/api/v1/pods?fieldSelector=spec.nodeName!=";
const BESIDE_NODES: [&str; 3] = [
    "/api/v1/nodes",
    "/api/v1/pods",
    "/apis/policy/v1/poddisruptionbudgets",
];

/// Its host's name, and what it is.
type Thing = (String, String);

pub struct Drill<C> {
    pub programs: Mutex<BTreeMap<&'static str, Program>>,
    pub kubelets: Kubelets,
    pub cloud: Arc<C>,
    /// The cluster that has the Machines.
    pub cluster: Arc<Cluster>,
    /// The one that has the Nodes.
    pub workload: Arc<Cluster>,
    /// The lists to record. The first is that of the Machines.
    pub lists: Vec<String>,
    pub config: Value,
    pub things: Mutex<BTreeSet<Thing>>,
}

pub fn name_of(object: &Value) -> String {
    object["metadata"]["name"].as_str().unwrap().to_owned()
}

impl<C: Cloud> Drill<C> {
    pub fn halt(&self, program: &str) {
        self.programs
            .lock()
            .unwrap()
            .get_mut(program)
            .unwrap()
            .halt();
    }

    pub fn resume(&self, program: &str) {
        self.programs
            .lock()
            .unwrap()
            .get_mut(program)
            .unwrap()
            .resume();
    }

    pub fn machines(&self) -> Vec<Value> {
        self.cluster.list(&self.lists[0])
    }

    pub fn machine(&self, name: &str) -> Option<Value> {
        self.machines().into_iter().find(|it| name_of(it) == name)
    }

    pub fn node(&self, name: &str) -> Option<Value> {
        self.workload.get(&format!("/api/v1/nodes/{name}"))
    }

    pub fn delete_machine(&self, name: &str) {
        self.cluster.delete(&self.machine(name).unwrap());
    }

    /// Any change to a Machine has its controller look at it again.
    pub fn nudge(&self, name: &str) {
        if let Some(machine) = self.machine(name) {
            let change = annotated("example.com/nudge", &fastrand::u32(..).to_string());
            self.cluster
                .call("PATCH", &path_of(&machine), Some(&change));
        }
    }

    pub fn await_phase(&self, name: &str, phase: &str) {
        eventually(&format!("{name} to be {phase}"), || {
            self.nudge(name);
            self.machine(name)
                .filter(|it| it["status"]["phase"] == phase)
        });
    }

    pub fn await_gone(&self, name: &str) {
        eventually(&format!("{name} to go"), || {
            self.machine(name).is_none().then_some(())
        });
    }

    /// Until there are just this many Machines, all Running. Gives their names.
    pub fn await_hosts(&self, count: usize) -> Vec<String> {
        let mut nudged = std::time::Instant::now();
        eventually(&format!("{count} Running Machines"), || {
            let (running, others): (Vec<Value>, Vec<Value>) = self
                .machines()
                .into_iter()
                .partition(|it| it["status"]["phase"] == "Running");
            // A change during a slow reconcile makes it conflict, so the controller is given time.
            if nudged.elapsed() > TIME_TO_ACT {
                nudged = std::time::Instant::now();
                let coming = others
                    .iter()
                    .filter(|it| it["metadata"]["deletionTimestamp"].is_null());
                coming.for_each(|machine| self.nudge(&name_of(machine)));
            }
            (running.len() == count && others.is_empty())
                .then(|| running.iter().map(name_of).collect())
        })
    }

    /// Gives each host a pod, and notes all that there now is.
    pub fn begin(&self, count: usize) -> Vec<String> {
        let hosts = self.await_hosts(count);
        for host in &hosts {
            let labels = json!({"metadata": {"labels": {"app": host}}, "status": null});
            self.workload.create(pod(host, short(host)).with(labels));
        }
        let mut told = Vec::new();
        eventually("the pods", || {
            let mut unready = self.workload.list(PODS_ON_NODES);
            assert!(unready.len() >= count, "a host has no pod");
            unready.retain(|pod| !is_ready(pod));
            // Shown only if the drill fails.
            if unready != told {
                println!("not ready: {}", json!(unready));
                told.clone_from(&unready);
            }
            unready.is_empty().then_some(())
        });
        *self.things.lock().unwrap() = self.everything();
        hosts
    }

    fn everything(&self) -> BTreeSet<Thing> {
        let vms = self
            .cloud
            .vms()
            .into_iter()
            .map(|vm| (vm.name, format!("VM {}", vm.provider_id)));
        let ports = self.cloud.port_names().into_iter();
        let ports = ports.map(|name| {
            (
                name.strip_suffix("-0").unwrap_or(&name).to_owned(),
                format!("port {name}"),
            )
        });
        let objects = ["/api/v1/nodes", PODS_ON_NODES]
            .into_iter()
            .flat_map(|path| self.workload.list(path));
        let objects = objects.map(|it| {
            (
                name_of(&it),
                format!("{} {}", it["kind"], it["metadata"]["uid"]),
            )
        });
        vms.chain(ports).chain(objects).collect()
    }

    /// No VM, Node, port or pod has been lost, but those of these hosts.
    #[track_caller]
    pub fn end(&self, retired: &[&String]) {
        let mut lost = &*self.things.lock().unwrap() - &self.everything();
        lost.retain(|(host, _)| !retired.contains(&host));
        assert_eq!(lost, BTreeSet::new());
    }

    /// Nothing is left of the host, in the cloud or in either cluster.
    #[track_caller]
    pub fn await_no_trace(&self, name: &str) {
        self.await_gone(name);
        eventually(&format!("all of {name} to go"), || {
            let is_left = |(host, what): &Thing| host == name && !what.contains("Pod");
            (!self.everything().iter().any(is_left)).then_some(())
        });
    }

    /// The controllers are woken and given time, and the Machine is then still in this phase.
    #[track_caller]
    pub fn stays(&self, name: &str, phase: &str) {
        self.nudge(name);
        std::thread::sleep(TIME_TO_ACT);
        assert_eq!(
            self.machine(name).expect("it has gone")["status"]["phase"],
            phase
        );
    }

    pub fn auditor(&self, arguments: &[&str], config: Value) -> std::process::Command {
        let file = format!("config-{}.json", fastrand::u32(..));
        let config = self
            .cluster
            .file(&file, &self.config.clone().with(config).to_string());
        let mut command = self.cluster.auditor(arguments);
        command.args(["--config", &config]);
        command
    }

    /// `fix NAMES --yes`, with an admin's login.
    pub fn fix(&self, names: &[&str]) -> std::process::Command {
        let mut command = self.auditor(
            &[&["fix", "--yes", "--timeout=4m"], names].concat(),
            json!({"confirmAfter": "5s"}),
        );
        command.env("KUBECONFIG", self.cluster.path("admin.kubeconfig"));
        command
    }

    #[track_caller]
    pub fn fixes(&self, names: &[&str]) -> Run {
        let run = Run::of(&mut self.fix(names));
        println!("{}{}", run.stdout, run.stderr);
        run.ok()
    }

    pub fn audit(&self) -> Report {
        Run::of(&mut self.auditor(&["audit", "-ojson"], no_waiting())).json()
    }

    /// With the default fixes.
    pub fn heal(&self) -> Report {
        Run::of(&mut self.auditor(&[&["audit"], &FIX_NOW[..]].concat(), no_waiting())).json()
    }

    /// The default fixes are run, and this one is among those applied.
    #[track_caller]
    pub fn heals(&self, host: &str, fix: &str) {
        let (report, line) = (self.heal(), format!("{} {fix} applied", short(host)));
        assert!(report.fixes().contains(&line), "{:#?}", report.findings());
    }

    /// Audits at default settings without a pause, for as long as `change` takes. None may find anything.
    #[track_caller]
    pub fn calmly(&self, change: impl FnOnce()) {
        struct End<'a>(&'a AtomicBool);
        impl Drop for End<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::SeqCst);
            }
        }
        let has_ended = AtomicBool::new(false);
        let mut audit = self.auditor(&["audit", "-ojson"], json!({}));
        let reports: Vec<Report> = std::thread::scope(|scope| {
            let audits = scope.spawn(|| {
                let next =
                    || (!has_ended.load(Ordering::SeqCst)).then(|| Run::of(&mut audit).json());
                std::iter::from_fn(next).collect()
            });
            let end = End(&has_ended);
            change();
            drop(end);
            audits.join().unwrap()
        });
        println!("{} audits", reports.len());
        assert!(!reports.is_empty());
        for report in reports {
            assert_eq!(report.lines(), [""; 0], "{:#?}", report.findings());
        }
    }

    /// Waits until the auditor finds just these, live and from the objects alone, and records the objects.
    #[track_caller]
    pub fn stage(&self, name: &str, findings: &[(&str, &str)]) -> Report {
        let mut expected: Vec<String> = findings
            .iter()
            .map(|(object, what)| format!("{} {what}", short(object)))
            .collect();
        expected.sort();
        let deadline = Instant::now() + LONGEST_STAGE;
        loop {
            let report = self.audit();
            let mut recording = Recording::new(&expected, self.cloud.vms(), self.objects());
            recording.ages = self.config.get("ages").cloned();
            let fault = match report.lines() == expected {
                true => recording.fault(),
                false => Some(format!(
                    "found {:?}, not {expected:?}: {}",
                    report.lines(),
                    json!(report.findings())
                )),
            };
            let Some(fault) = fault else {
                recording.save(name);
                return report;
            };
            assert!(Instant::now() < deadline, "{name}: {fault}");
            std::thread::sleep(Duration::from_secs(2));
        }
    }

    fn objects(&self) -> Vec<Vec<Value>> {
        let warnings = "/api/v1/events?fieldSelector=type=Warning";
        let paths = self.lists.iter().map(String::as_str).chain([warnings]);
        let beside_machines: Vec<Value> = paths.flat_map(|path| self.cluster.list(path)).collect();
        let beside_nodes: Vec<Value> = BESIDE_NODES
            .iter()
            .flat_map(|path| self.workload.list(path))
            .collect();
        match Arc::ptr_eq(&self.cluster, &self.workload) {
            true => vec![[beside_machines, beside_nodes].concat()],
            false => vec![beside_machines, beside_nodes],
        }
    }

    /// A budget that allows the host's pod no disruption.
    pub fn protect_pod(&self, host: &str) {
        let selector =
            json!({"spec": {"selector": {"matchLabels": {"app": host}}}, "status": null});
        let budget = self.workload.create(budget(host).with(selector));
        eventually("the budget", || {
            self.workload
                .get(&path_of(&budget))
                .filter(|it| it["status"]["expectedPods"] == 1)
        });
    }

    /// Each host in turn falls silent until its Node is not Ready, and comes back.
    pub fn reboot(&self, hosts: &[String]) {
        for host in hosts {
            self.kubelets.stopped.lock().unwrap().insert(host.clone());
            eventually("the Node to fall silent", || {
                self.node(host).filter(|it| !is_ready(it))
            });
            self.kubelets.stopped.lock().unwrap().remove(host);
            eventually("the Node to come back", || self.node(host).filter(is_ready));
        }
    }
}
