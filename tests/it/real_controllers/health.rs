//! The faults that no Machine shows, beside Cluster API's core and its vSphere provider.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::cloud::Cloud;
use super::cluster_api::{CORE_PROGRAM, TENANT, deployment, retire};
use super::cluster_api_vsphere::with_workers;
use crate::chains::fleet::{CORE, GROUP};
use crate::health::estate::provider;
use crate::support::cluster::path_of;
use crate::support::eventually;
use crate::support::objects::{CLUSTER, Edit, full};
use crate::support::run::Run;

/// The open connections. None once the cable is cut.
type Cable = Arc<Mutex<Option<Vec<TcpStream>>>>;

/// Gives the address of its near end.
fn lay_cable(far_end: String) -> (String, Cable) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, cable) = (
        listener.local_addr().unwrap().to_string(),
        Arc::new(Mutex::new(Some(Vec::new()))),
    );
    let shared = cable.clone();
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let mut open = shared.lock().unwrap();
            let Some(open) = open.as_mut() else { return };
            let far = TcpStream::connect(&far_end).unwrap();
            for (from, to) in [(&near, &far), (&far, &near)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
            open.extend([near, far]);
        }
    });
    (address, cable)
}

#[test]
#[ignore = "needs tests/run"]
fn a_workload_cluster_that_is_cut_off_is_critical() {
    let Some((mut drill, _, _management)) = with_workers(1) else {
        return;
    };
    drill.config["ages"] = json!({"cluster-unreachable": "0s"});
    let server = drill.workload.url.trim_start_matches("https://");
    let (address, cable) = lay_cable(server.to_owned());
    let kubeconfig = std::fs::read_to_string(drill.workload.path("admin.kubeconfig")).unwrap();
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": full("kubeconfig"), "namespace": TENANT}});
    drill.cluster.patch(
        &secret,
        json!({"stringData": {"value": kubeconfig.replace(server, &address)}}),
    );
    drill.halt(CORE_PROGRAM);
    drill.resume(CORE_PROGRAM);
    eventually("the core to connect", || {
        cable.lock().unwrap().as_ref()?.first().map(drop)
    });
    drill.stays(&full("cp"), "Running");
    assert_eq!(drill.audit().0["health"], "well");

    let open = cable.lock().unwrap().take().unwrap();
    open.iter()
        .for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    let report = drill.stage(
        "cluster-api-cut-off",
        &[(CLUSTER, "cluster-stuck/unreachable")],
    );
    assert_eq!(report.finding("cluster-stuck")["severity"], "critical");
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_pool_with_no_template_and_a_cluster_that_cannot_go_are_told() {
    let Some((mut drill, workers, _management)) = with_workers(1) else {
        return;
    };
    drill.config["ages"] =
        json!({"pool-stuck": "0s", "cluster-stuck": "0s", "waiting-warning": "0s"});
    assert_eq!(
        drill.stage("cluster-api-owners-well", &[]).0["health"],
        "well"
    );
    let mut spec = drill.cluster.get(&path_of(&deployment())).unwrap()["spec"].take();
    let labels = json!({"pool": "lost", "cluster.x-k8s.io/deployment-name": null});
    spec = spec.with(json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"infrastructureRef": {"name": "missing"}}}}));
    let lost = drill
        .cluster
        .create(deployment().with(json!({"metadata": {"name": "lost"}, "spec": spec})));
    let report = drill.stage("cluster-api-no-template", &[("lost", "pool-stuck/short")]);
    report.says("pool-stuck", &["VSphereMachineTemplate"]);
    drill.cluster.delete(&lost);

    let named = |api_version: &str, kind: &str| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": CLUSTER, "namespace": TENANT}});
    let site = named(&format!("{GROUP}/v1beta1"), "VSphereCluster");
    let secret = named("v1", "Secret").with(json!({"metadata": {"name": "cloud"}}));
    for held in [site, secret] {
        drill.cluster.patch(
            &held,
            json!({"metadata": {"finalizers": ["example.com/held"]}}),
        );
    }
    drill.cluster.delete(&named(CORE, "Cluster"));
    drill.await_gone(&full("cp"));
    // A real workload cluster's API server goes with its control plane, and takes the Nodes with it.
    drill.workload.call("DELETE", "/api/v1/nodes", None);
    let report = drill.stage(
        "cluster-api-cluster-held",
        &[(CLUSTER, "cluster-stuck/deleting")],
    );
    report.says("cluster-stuck", &["VSphereCluster"]);
    drill.end(&[&workers[0], &full("cp")]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_core_that_hangs_or_is_down_is_told() {
    let Some((drill, workers, _management)) = with_workers(1) else {
        return;
    };
    let (host, core) = (&workers[0], drill.cluster.create(provider(CORE_PROGRAM, 1)));
    drill.halt(CORE_PROGRAM);
    drill.delete_machine(host);
    let expected = |cause| {
        [
            ("cluster-api-manager", cause),
            (host.as_str(), "stuck-deleting/controller-idle"),
        ]
    };
    drill.stage("cluster-api-core-idle", &expected("controller-down/idle"));
    let status = json!({"status": {"readyReplicas": 0, "availableReplicas": 0}});
    drill
        .cluster
        .call(
            "PATCH",
            &format!("{}/status", path_of(&core)),
            Some(&status),
        )
        .json();
    drill.stage(
        "cluster-api-core-down",
        &expected("controller-down/unavailable"),
    );
    Run::of(&mut drill.auditor(&["doctor"], json!({}))).fails(1, &[]);
    drill.resume(CORE_PROGRAM);
    drill.await_no_trace(host);
    drill.end(&[host]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_vm_that_outlives_its_whole_chain_is_told_and_left() {
    let Some((drill, workers, _management)) = with_workers(1) else {
        return;
    };
    let host = &workers[0];
    drill.cloud.control("fail?task=Destroy&always=yes");
    retire(&drill, host, 0);
    drill.cloud.await_failure();
    Run::of(&mut drill.auditor(&["audit", "--remember"], json!({}))).ok();
    let leaf = json!({"apiVersion": format!("{GROUP}/v1beta1"), "kind": "VSphereVM", "metadata": {"name": host, "namespace": TENANT}});
    drill
        .cluster
        .patch(&leaf, json!({"metadata": {"finalizers": null}}));
    drill.await_gone(host);
    drill.stage(
        "cluster-api-vm-outlives",
        &[(host, "orphan-instance/outlived")],
    );
    drill.heal();
    assert!(drill.cloud.has_vm(host));
}
