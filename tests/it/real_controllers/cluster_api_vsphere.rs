//! Cluster API with its vSphere provider, on the vCenter simulator.

use serde_json::json;

use super::cloud::Cloud;
use super::cluster_api::*;
use super::drill::Drill;
use super::program::supplied;
use crate::chains::fleet::CORE;
use crate::real_vsphere::{PASSWORD, VCenter};
use crate::support::eventually;
use crate::support::objects::*;

const PROVIDER: &str = "cluster-api-vsphere";

pub fn with_workers(count: usize) -> Option<(Drill<VCenter>, Vec<String>, Management)> {
    supplied(&[CORE_PROGRAM, PROVIDER])?;
    let vcenter = VCenter::with_template();
    let server = format!("127.0.0.1:{}", vcenter.port);
    let provider = Provider {
        program: PROVIDER,
        prefix: "VSphere",
        leaves: "v1beta1/vspherevms",
        credentials: json!({"username": "lab", "password": PASSWORD}),
        cluster_spec: json!({"server": server, "identityRef": {"kind": "Secret", "name": "cloud"}, "disableClusterModule": true}),
        machine_spec: json!({
            "server": server, "template": full("rhcos"), "cloneMode": "linkedClone", "datacenter": "DC0", "datastore": "LocalDS_0",
            "resourcePool": "/DC0/host/DC0_C0/Resources", "network": {"devices": [{"networkName": "VM Network", "dhcp4": true}]},
        }),
    };
    Some(provider.start(vcenter, count))
}

#[test]
#[ignore = "needs tests/run"]
fn a_rollout_is_calm() {
    let Some((drill, workers, _management)) = with_workers(3) else {
        return;
    };
    drill.calmly(|| roll_out(&drill, &workers));
    drill.stage("cluster-api-rolled-out", &[]);
    drill.end(&Vec::from_iter(&workers));
}

#[test]
#[ignore = "needs tests/run"]
fn a_destroyed_vm_leaves_its_machine_running_until_a_health_check_is_there() {
    let Some((drill, workers, _management)) = with_workers(1) else {
        return;
    };
    let host = &workers[0];
    drill.cloud.destroy_vm(host);
    drill.stays(host, "Running");
    drill.stage(
        "cluster-api-vm-destroyed",
        &[(host, "instance-lost/instance-gone")],
    );
    let checks = json!({"unhealthyNodeConditions": [{"type": "Ready", "status": "Unknown", "timeoutSeconds": 1}]});
    drill.cluster.create(json!({
        "apiVersion": CORE, "kind": "MachineHealthCheck", "metadata": {"name": "workers", "namespace": TENANT},
        "spec": {"clusterName": CLUSTER, "selector": {"matchLabels": {"pool": "workers"}}, "checks": checks},
    }));
    drill.await_no_trace(host);
    drill.await_hosts(2);
    drill.stage("cluster-api-vm-replaced", &[]);
    drill.end(&[host]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_gone_vm_behind_a_budget_has_its_drain_skipped() {
    let Some((drill, workers, _management)) = with_workers(1) else {
        return;
    };
    skips_the_drain_of_a_gone_vm(&drill, &workers[0], "cluster-api-gone-behind-budget");
}

#[test]
#[ignore = "needs tests/run"]
fn a_vm_that_the_provider_cannot_destroy_is_deleted_but_not_while_its_webhook_is_down() {
    let Some((drill, workers, _management)) = with_workers(1) else {
        return;
    };
    let host = &workers[0];
    drill.cloud.control("fail?task=Destroy&always=yes");
    retire(&drill, host, 0);
    drill.cloud.await_failure();
    drill.stays(host, "Deleting");
    drill.stage(
        "cluster-api-failed-destroy",
        &[(host, "stuck-deleting/instance-remains")],
    );

    drill.halt(PROVIDER);
    drill.cloud.control("fail");
    drill
        .heal()
        .says("stuck-deleting", &["failed", "dry run", "webhook"]);
    assert!(drill.cloud.has_vm(host));
    assert_eq!(drill.cluster.repairs(), [""; 0]);

    // From here on the provider's own tries fail, and the auditor's do not.
    drill
        .cloud
        .control("fail?task=Destroy&always=yes&spare=machine-auditor");
    drill.resume(PROVIDER);
    let applied = format!("{} delete-instance applied", short(host));
    eventually("the heal", || {
        drill.heal().fixes().contains(&applied).then_some(())
    });
    drill.await_no_trace(host);
    drill.end(&[host]);
}

#[test]
#[ignore = "needs tests/run"]
fn nothing_is_deleted_while_the_core_is_down() {
    let Some((drill, workers, _management)) = with_workers(1) else {
        return;
    };
    let host = &workers[0];
    drill.protect_pod(host);
    retire(&drill, host, 0);
    drill.stage(
        "cluster-api-drain-blocked",
        &[(host, "stuck-deleting/drain-blocked")],
    );
    drill.halt(CORE_PROGRAM);
    drill.workload.delete(&budget(host));
    drill.heal();
    assert_eq!(drill.cluster.repairs(), [""; 0]);
    drill.end(&[]);
    drill.resume(CORE_PROGRAM);
    drill.await_no_trace(host);
    drill.end(&[host]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_stripped_finalizer_is_told_and_its_vm_is_left() {
    let Some((drill, workers, _management)) = with_workers(1) else {
        return;
    };
    let host = &workers[0];
    drill.protect_pod(host);
    retire(&drill, host, 0);
    drill.await_phase(host, "Deleting");
    drill.cluster.patch(
        &drill.machine(host).unwrap(),
        json!({"metadata": {"finalizers": null}}),
    );
    drill.await_gone(host);
    drill.stage(
        "cluster-api-finalizer-stripped",
        &[(host, "orphan-infra-machine/instance-remains")],
    );
    drill.heal();
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_deleted_namespace_takes_no_vm_by_the_auditors_hand() {
    let Some((drill, workers, _management)) = with_workers(1) else {
        return;
    };
    let (worker, master) = (&workers[0], &full("cp"));
    drill
        .cloud
        .control("fail?task=Destroy&always=yes&spare=machine-auditor");
    drill
        .cluster
        .call("DELETE", &format!("/api/v1/namespaces/{TENANT}"), None)
        .json();
    drill.cloud.await_failure();
    drill.stays(worker, "Deleting");
    drill.stage(
        "cluster-api-namespace-deleted",
        &[
            (worker, "stuck-deleting/instance-remains"),
            (master, "stuck-deleting/instance-remains"),
        ],
    );
    drill.heal();
    assert!(drill.cloud.has_vm(worker) && drill.cloud.has_vm(master));
    // The controllers drain both.
    drill.end(&[worker, master]);
}
