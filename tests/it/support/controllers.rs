//! Kubernetes' own controllers, and a stand-in for the kubelets, so that Nodes and pods fail as they really do.

use std::fs::File;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Process;
use super::cluster::{Cluster, path_of, tool};

const CONTROLLERS: &str = "garbage-collector-controller,node-lifecycle-controller,taint-eviction-controller,\
                           pod-garbage-collector-controller,disruption-controller,statefulset-controller,namespace-controller,cronjob-controller,job-controller";

pub struct Controllers {
    _manager: Process,
    stopped: Arc<AtomicBool>,
    kubelets: Option<JoinHandle<()>>,
}

impl Controllers {
    /// `alive` gives the names of the Nodes whose kubelets run. Any other is NotReady after 12 seconds, not the usual 50.
    pub fn start(cluster: &Arc<Cluster>, alive: impl Fn() -> Vec<String> + Send + 'static) -> Self {
        let stopped = Arc::new(AtomicBool::new(false));
        let (shared, is_stopped) = (cluster.clone(), stopped.clone());
        let kubelets = std::thread::spawn(move || {
            while !is_stopped.load(Ordering::SeqCst) {
                alive().iter().for_each(|node| renew_lease(&shared, node));
                std::thread::sleep(Duration::from_secs(1));
            }
        });
        let mut manager = tool("kube-controller-manager");
        manager
            .arg(format!("--controllers={CONTROLLERS}"))
            .arg("--kubeconfig")
            .arg(cluster.path("admin.kubeconfig"));
        manager.args([
            "--secure-port=0",
            "--leader-elect=false",
            "--node-eviction-rate=10",
            "--unhealthy-zone-threshold=0.99",
        ]);
        manager.args([
            "--node-monitor-period=1s",
            "--node-monitor-grace-period=12s",
        ]);
        let log = File::create(cluster.path("controllers.log")).unwrap();
        let manager = Process(manager.stdout(Stdio::null()).stderr(log).spawn().unwrap());
        Self {
            _manager: manager,
            stopped,
            kubelets: Some(kubelets),
        }
    }
}

impl Drop for Controllers {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = self.kubelets.take().map(JoinHandle::join);
    }
}

fn renew_lease(cluster: &Cluster, node: &str) {
    let lease = json!({
        "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": node, "namespace": "kube-node-lease"},
        "spec": {"holderIdentity": node, "leaseDurationSeconds": 40, "renewTime": format!("{:.6}", Timestamp::now())},
    });
    if cluster.call("PATCH", &path_of(&lease), Some(&lease)).status == 404 {
        cluster.create(lease);
    }
}

pub fn is_ready(node: &Value) -> bool {
    let mut conditions = node["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}
