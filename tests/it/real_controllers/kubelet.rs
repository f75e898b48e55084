//! A stand-in for the kubelet on each VM that is on.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::cloud::{Cloud, Vm};
use crate::support::cluster::{Cluster, path_of};
use crate::support::controllers::{Controllers, is_ready};

pub struct Kubelets {
    /// The hosts whose kubelets do not run, although their VMs do.
    pub stopped: Arc<Mutex<BTreeSet<String>>>,
    _controllers: Controllers,
}

impl Kubelets {
    /// With Kubernetes' own controllers.
    pub fn start(cluster: &Arc<Cluster>, cloud: Arc<dyn Cloud>) -> Self {
        let stopped = Arc::new(Mutex::new(BTreeSet::new()));
        let (nodes, silent, started) = (
            cluster.clone(),
            stopped.clone(),
            Mutex::new(BTreeSet::new()),
        );
        let tick = move || {
            let mut vms = cloud.vms();
            vms.retain(|vm| vm.is_on && !silent.lock().unwrap().contains(&vm.name));
            let mut started = started.lock().unwrap();
            // A kubelet registers only as it starts, so a Node that is deleted stays deleted.
            for vm in vms.iter().filter(|vm| !started.contains(&vm.provider_id)) {
                register(&nodes, vm);
            }
            *started = vms.iter().map(|vm| vm.provider_id.clone()).collect();
            let names: Vec<String> = vms.into_iter().map(|vm| vm.name).collect();
            report(&nodes, &names);
            run_pods(&nodes, &names);
            names
        };
        Self {
            stopped,
            _controllers: Controllers::start(cluster, tick),
        }
    }
}

fn conditions() -> [Value; 4] {
    let now = format!("{:.0}", Timestamp::now());
    ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure"].map(|kind| {
        let status = if kind == "Ready" { "True" } else { "False" };
        json!({"type": kind, "status": status, "lastHeartbeatTime": now, "lastTransitionTime": now})
    })
}

fn register(cluster: &Cluster, vm: &Vm) {
    let addresses = json!([{"type": "InternalIP", "address": vm.address}, {"type": "Hostname", "address": vm.name}]);
    let node = json!({
        "metadata": {"name": vm.name, "labels": {"kubernetes.io/hostname": vm.name}},
        "spec": {"providerID": vm.provider_id},
        "status": {"addresses": addresses, "conditions": conditions()},
    });
    cluster.call("POST", "/api/v1/nodes", Some(&node));
}

fn report(cluster: &Cluster, alive: &[String]) {
    for node in cluster.list("/api/v1/nodes") {
        if alive.iter().any(|name| node["metadata"]["name"] == **name) && !is_ready(&node) {
            let status = json!({"status": {"conditions": conditions()}});
            cluster.call(
                "PATCH",
                &format!("{}/status", path_of(&node)),
                Some(&status),
            );
        }
    }
}

fn run_pods(cluster: &Cluster, alive: &[String]) {
    let mut pods = cluster.list("/api/v1/pods");
    pods.retain(|pod| alive.iter().any(|name| pod["spec"]["nodeName"] == **name));
    for pod in pods {
        if pod["metadata"]["deletionTimestamp"].is_string() {
            cluster.call(
                "DELETE",
                &format!("{}?gracePeriodSeconds=0", path_of(&pod)),
                None,
            );
        } else if !is_ready(&pod) {
            let status = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
            cluster.call("PATCH", &format!("{}/status", path_of(&pod)), Some(&status));
        }
    }
}
