//! OpenShift's controllers on the vCenter simulator.

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::drill::{Drill, name_of};
use super::openshift::*;
use super::program::supplied;
use crate::deployment::pod::Daemon;
use crate::real_vsphere::{PASSWORD, VCenter, credentials};
use crate::support::cluster::path_of;
use crate::support::eventually;
use crate::support::objects::*;
use crate::support::run::{Report, Run};

pub const PROVIDER: &str = "openshift-vsphere";
const PROVIDER_OF_2021: &str = "openshift-4.7-vsphere";
pub const PAUSED: &str = "cluster.x-k8s.io/paused";

pub fn provider_spec() -> Value {
    json!({
        "apiVersion": "machine.openshift.io/v1beta1", "kind": "VSphereMachineProviderSpec",
        "credentialsSecret": {"name": "vsphere-cloud-credentials"}, "userDataSecret": {"name": "user-data"},
        "template": full("rhcos"), "cloneMode": "linkedClone", "network": {"devices": [{"networkName": "VM Network"}]},
        "workspace": {"server": "127.0.0.1", "datacenter": "DC0", "datastore": "LocalDS_0", "resourcePool": "/DC0/host/DC0_C0/Resources"},
    })
}

fn start_with(provider: (&'static str, &str)) -> Option<Drill<VCenter>> {
    supplied(&[provider.0, MACHINE_SETS, NODE_LINK, HEALTH_CHECKS])?;
    let vcenter = VCenter::with_template();
    let ini = format!(
        "[Global]\ninsecure-flag = \"1\"\nport = {}\nsecret-name = a\nsecret-namespace = b\n[VirtualCenter \"127.0.0.1\"]\ndatacenters = DC0\n",
        vcenter.port
    );
    let objects = vec![
        infrastructure("VSphere").with(
            json!({"spec": {"cloudConfig": {"name": "cloud-provider-config", "key": "config"}}}),
        ),
        config_map(
            "openshift-config",
            "cloud-provider-config",
            json!({"config": ini}),
        ),
        config_map(
            "openshift-config-managed",
            "kube-cloud-config",
            json!({"cloud.conf": ini}),
        ),
        credentials(PASSWORD),
    ];
    Some(start(vcenter, objects, provider))
}

pub fn with_pool(replicas: usize) -> Option<(Drill<VCenter>, Vec<String>)> {
    let drill = start_with((
        PROVIDER,
        &format!("{NO_MIGRATION},VSphereHostVMGroupZonal=false"),
    ))?;
    drill
        .cluster
        .create(pool("workers", replicas, &provider_spec()));
    let hosts = drill.begin(replicas);
    Some((drill, hosts))
}

pub fn scale(drill: &Drill<VCenter>, name: &str, replicas: usize) {
    drill.cluster.patch(
        &machine_set(name, 0),
        json!({"spec": {"replicas": replicas}}),
    );
}

fn not_among<'h>(before: &'h [String], after: &[String]) -> Vec<&'h String> {
    before.iter().filter(|host| !after.contains(host)).collect()
}

/// vCenter hides each VM from one look-up.
pub fn fail_falsely(drill: &Drill<VCenter>, hosts: &[String]) {
    hosts
        .iter()
        .for_each(|host| drop(drill.cloud.control(&format!("hide?vm={host}"))));
    hosts
        .iter()
        .for_each(|host| drill.await_phase(host, "Failed"));
    drill.cloud.control("show");
}

#[test]
#[ignore = "needs tests/run"]
fn scaling_both_ways_is_calm() {
    let Some((drill, before)) = with_pool(2) else {
        return;
    };
    drill.calmly(|| {
        for replicas in [5, 2] {
            scale(&drill, "workers", replicas);
            drill.await_hosts(replicas);
        }
    });
    drill.stage("openshift-scaled", &[]);
    drill.end(&not_among(&before, &drill.await_hosts(2)));
}

#[test]
#[ignore = "needs tests/run"]
fn a_rolling_reboot_is_calm() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    drill.cluster.create(health_check("100%"));
    drill.calmly(|| drill.reboot(&hosts));
    drill.stage("openshift-rebooted", &[]);
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn deleting_a_machine_set_is_calm() {
    let Some((drill, _)) = with_pool(1) else {
        return;
    };
    let spare = drill.cluster.create(pool("spare", 4, &provider_spec()));
    drill.await_hosts(5);
    drill.calmly(|| {
        drill.cluster.delete(&spare);
        drill.await_hosts(1);
    });
    drill.stage("openshift-set-deleted", &[]);
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_machine_deleted_while_it_is_being_made_leaves_no_vm() {
    let Some((drill, _)) = with_pool(1) else {
        return;
    };
    drill.cloud.control("fail?task=PowerOnMultiVM");
    let host = name_of(&drill.cluster.create(lone_machine("new", &provider_spec())));
    drill.cloud.await_failure();
    drill.stays(&host, "Provisioning");
    drill.delete_machine(&host);
    drill.stays(&host, "Deleting");
    drill.stage(
        "openshift-deleted-while-made",
        &[(&host, "stuck-deleting/instance-unrecorded")],
    );
    drill.heals(&host, "delete-instance");
    drill.await_no_trace(&host);
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_destroyed_vm_with_no_health_check_is_told_and_left() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    drill.cloud.destroy_vm(&hosts[0]);
    drill.await_phase(&hosts[0], "Failed");
    drill.stays(&hosts[0], "Failed");
    drill.stage(
        "openshift-vm-destroyed",
        &[(&hosts[0], "failed/instance-gone")],
    );
    drill.heal();
    assert_eq!(drill.cluster.repairs(), [""; 0]);
    drill.end(&[&hosts[0]]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_destroyed_vm_under_a_health_check_is_replaced_without_the_auditor() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    drill.cluster.create(health_check("100%"));
    drill.cloud.destroy_vm(&hosts[0]);
    drill.nudge(&hosts[0]);
    drill.await_no_trace(&hosts[0]);
    drill.await_hosts(2);
    drill.stage("openshift-vm-replaced", &[]);
    drill.end(&[&hosts[0]]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_machine_whose_node_was_deleted_first_goes_without_the_auditor() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    drill.workload.delete(&drill.node(&hosts[0]).unwrap());
    drill.stage(
        "openshift-node-deleted",
        &[(&hosts[0], "node-missing/node-deleted")],
    );
    drill.delete_machine(&hosts[0]);
    drill.await_no_trace(&hosts[0]);
    drill.end(&[&hosts[0]]);
}

#[test]
#[ignore = "needs tests/run"]
fn in_2021_a_machine_whose_node_was_deleted_first_is_stuck_until_it_is_healed() {
    let Some(drill) = start_with((PROVIDER_OF_2021, "")) else {
        return;
    };
    for name in ["a", "b"] {
        drill.cluster.create(lone_machine(name, &provider_spec()));
    }
    let host = &drill.begin(2)[0];
    drill.workload.delete(&drill.node(host).unwrap());
    drill.delete_machine(host);
    drill.stays(host, "Deleting");
    drill.stage(
        "openshift-2021-node-deleted",
        &[(host, "stuck-deleting/node-missing")],
    );
    drill.heals(host, "delete-instance");
    drill.await_no_trace(host);
    drill.end(&[host]);
}

/// The controller reads its dead task for ever.
fn heals_after_failed(task: &str) {
    let Some((drill, _)) = with_pool(1) else {
        return;
    };
    let host = name_of(&drill.cluster.create(lone_machine("w", &provider_spec())));
    drill.await_hosts(2);
    drill.cloud.control(&format!("fail?task={task}"));
    drill.delete_machine(&host);
    drill.cloud.await_failure();
    drill.stays(&host, "Deleting");
    drill.stage(
        &format!("openshift-failed-{}", task.to_lowercase()),
        &[(&host, "stuck-deleting/instance-remains")],
    );
    drill.heals(&host, "delete-instance");
    drill.await_no_trace(&host);
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_failed_power_off_is_healed() {
    heals_after_failed("PowerOffVM");
}

#[test]
#[ignore = "needs tests/run"]
fn a_failed_destroy_is_healed() {
    heals_after_failed("Destroy");
}

#[test]
#[ignore = "needs tests/run"]
fn a_gone_vm_behind_a_budget_has_its_drain_skipped() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    let host = &hosts[0];
    drill.protect_pod(host);
    drill.cloud.destroy_vm(host);
    drill.delete_machine(host);
    drill.stays(host, "Deleting");
    drill.stage(
        "openshift-gone-behind-budget",
        &[(host, "stuck-deleting/instance-gone")],
    );
    drill.heals(host, "skip-drain");
    drill.await_no_trace(host);
    drill.end(&[host]);
}

#[test]
#[ignore = "needs tests/run"]
fn one_falsely_failed_machine_is_revived() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    fail_falsely(&drill, &hosts[..1]);
    drill.stays(&hosts[0], "Failed");
    drill.stage(
        "openshift-falsely-failed",
        &[(&hosts[0], "falsely-failed/instance-running")],
    );
    drill.heals(&hosts[0], "revive");
    assert_eq!(drill.await_hosts(2), hosts);
    drill.stage("openshift-revived", &[]);
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn eight_falsely_failed_machines_never_wake_their_health_check() {
    let Some((drill, hosts)) = with_pool(10) else {
        return;
    };
    fail_falsely(&drill, &hosts[..8]);
    let check = drill.cluster.create(health_check("40%"));
    drill.stays(&hosts[0], "Failed");
    let mut findings: Vec<(&str, &str)> = hosts[..8]
        .iter()
        .map(|host| (host.as_str(), "falsely-failed/instance-running"))
        .collect();
    findings.push(("workers", "remediation-stopped/too-many-unhealthy"));
    drill.stage("openshift-eight-falsely-failed", &findings);

    drill.heal();
    let held = drill.audit().fixes();
    assert!(
        held.len() > 4
            && held
                .iter()
                .all(|it| it.ends_with("revive held wakes-nothing")),
        "{held:?}"
    );
    drill
        .audit()
        .says("falsely-failed", &[&format!("{PAUSED}=")]);
    drill.end(&[]);

    drill.cluster.patch(&check, annotated(PAUSED, ""));
    drill.heal();
    assert_eq!(drill.await_hosts(10), hosts);
    drill
        .cluster
        .patch(&check, json!({"metadata": {"annotations": {PAUSED: null}}}));
    drill.stays(&hosts[0], "Running");
    drill.stage("openshift-eight-revived", &[]);
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_daemon_outlives_a_restarted_vcenter_and_a_rotated_password() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    let serve = ["serve", "--listen=127.0.0.1:0", "--schedule=@every 1s"];
    let daemon = Daemon::start(&mut drill.auditor(&serve, json!({})));
    daemon.shows("/readyz", "ok");
    let report = || Report(daemon.get("/report.json").json());
    let later_report = || {
        let before = report().0["now"].clone();
        eventually("a later pass", || {
            Some(report()).filter(|it| it.0["now"] != before)
        })
    };
    drill.cloud.control("restart");
    for _ in 0..3 {
        assert_eq!(later_report().lines(), [""; 0]);
    }

    drill.cloud.control("restart?password=rotated");
    daemon.shows("/report.json", "InvalidLogin");
    report().says("cloud-unreadable", &["credentials"]);
    drill.stays(&hosts[0], "Running");
    let secret = credentials("rotated");
    drill
        .cluster
        .patch(&secret, json!({"stringData": secret["stringData"]}));
    eventually("the daemon to see again", || {
        later_report().findings().is_empty().then_some(())
    });
    drill.stage("openshift-password-rotated", &[]);
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn nothing_is_fixed_while_the_machine_controller_is_down() {
    let Some((drill, _)) = with_pool(1) else {
        return;
    };
    let host = name_of(&drill.cluster.create(lone_machine("w", &provider_spec())));
    drill.await_hosts(2);
    let set_available = |count: u32| {
        let status = json!({"status": {"readyReplicas": count, "availableReplicas": count}});
        drill
            .cluster
            .call(
                "PATCH",
                &format!("{}/status", path_of(&deployment())),
                Some(&status),
            )
            .json();
    };
    drill.halt(PROVIDER);
    set_available(0);
    drill.workload.delete(&drill.node(&host).unwrap());
    drill.delete_machine(&host);
    drill.stage(
        "openshift-controller-down",
        &[
            ("machine-api-controllers", "controller-down/unavailable"),
            (&host, "stuck-deleting/node-missing"),
        ],
    );
    assert_eq!(
        drill.heal().fixes(),
        ["w delete-instance held controller-up"]
    );
    drill.resume(PROVIDER);
    set_available(1);
    drill.await_no_trace(&host);
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn each_other_controller_that_is_down_shows_in_what_it_leaves_undone() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    drill.halt(MACHINE_SETS);
    scale(&drill, "workers", 3);
    drill.stage(
        "openshift-machineset-down",
        &[("workers", "machineset-short/unverified")],
    );

    drill.halt(NODE_LINK);
    drill.resume(MACHINE_SETS);
    let new = eventually("a third Machine", || {
        drill
            .machines()
            .iter()
            .map(name_of)
            .find(|it| !hosts.contains(it))
    });
    drill.await_phase(&new, "Provisioned");
    drill.stage(
        "openshift-nodelink-down",
        &[(&new, "node-missing/node-unlinked")],
    );
    drill.resume(NODE_LINK);
    drill.await_hosts(3);

    drill.halt(HEALTH_CHECKS);
    drill.cluster.create(health_check("100%"));
    drill.cloud.destroy_vm(&new);
    drill.await_phase(&new, "Failed");
    drill.stage(
        "openshift-healthcheck-down",
        &[(&new, "failed/instance-gone")],
    );
    drill.resume(HEALTH_CHECKS);
    drill.await_no_trace(&new);
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_stripped_finalizer_leaves_a_living_host_that_nobody_is_told_to_destroy() {
    let Some((drill, _)) = with_pool(1) else {
        return;
    };
    let host = name_of(
        &drill
            .cluster
            .create(lone_machine("w", &provider_spec()).with(hooked("preDrain"))),
    );
    drill.await_hosts(2);
    drill.delete_machine(&host);
    drill.stage(
        "openshift-hooked",
        &[(&host, "stuck-deleting/pre-drain-hook")],
    );
    drill.cluster.patch(
        &drill.machine(&host).unwrap(),
        json!({"metadata": {"finalizers": null}}),
    );
    drill.await_gone(&host);
    let report = drill.stage(
        "openshift-finalizer-stripped",
        &[(&host, "orphan-node/instance-running")],
    );
    assert!(
        !report.finding("orphan-node")["advice"]
            .to_string()
            .contains("delete node")
    );
    Run::of(&mut drill.auditor(&["fix", &host, "--yes"], json!({}))).fails(3, &[]);
    assert!(drill.cloud.has_vm(&host) && drill.node(&host).is_some());
    drill.end(&[]);
}
