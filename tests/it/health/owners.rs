//! Clusters, control planes and pools, and the conditions of Machines.

use serde_json::{Value, json};

use super::estate::{Estate, ago, says};
use crate::support::objects::Edit;

const PROBE_FAILED: [&str; 4] = [
    "RemoteConnectionProbe",
    "False",
    "ProbeFailed",
    "Remote connection probe failed",
];
const NO_SUBNET: [&str; 4] = [
    "NetworkReady",
    "False",
    "NetworkFailed",
    "got 409: the subnet has a port",
];

fn deleted(minutes: i64) -> Value {
    json!({"metadata": {"deletionTimestamp": ago(minutes), "finalizers": ["example.com/held"]}})
}

fn rolling_out() -> Estate {
    Estate::new().edit(
        "MachineDeployment",
        says(["RollingOut", "True", "RollingOut", ""], 300),
    )
}

#[test]
fn a_cluster_that_is_out_of_reach_is_one_critical_finding_after_ten_minutes() {
    let down = |minutes| {
        Estate::new()
            .without("Node")
            .edit("Cluster", says(PROBE_FAILED, minutes))
            .edit("MachineDeployment", json!({"status": {"readyReplicas": 0}}))
    };
    down(9).is("unknown", &[]);
    down(11).is("ill", &["edge cluster-stuck/unreachable critical"]);
}

#[test]
fn its_machines_alone_can_say_so_if_they_all_do() {
    let cut_off = || says(["NodeReady", "Unknown", "ConnectionDown", ""], 60);
    for missing in ["Node", "Cluster"] {
        let estate = || Estate::new().without("Node").without(missing);
        estate()
            .edit("Machine", cut_off())
            .is("ill", &["edge cluster-stuck/unreachable critical"]);
        estate()
            .edit("Machine/worker", cut_off())
            .is("unknown", &[]);
    }
}

#[test]
fn a_cluster_that_was_never_up_is_not_called_unreachable() {
    let unborn = says(PROBE_FAILED, 60).with(json!({"status": {"phase": "Provisioning"}}));
    let estate = Estate::new()
        .edit("Cluster", unborn)
        .edit("AcmeCluster", says(NO_SUBNET, 60));
    let report = estate.is("ill", &["edge cluster-stuck/provisioning warning"]);
    report.says(
        "cluster-stuck",
        &[
            "AcmeCluster edge says",
            "in-use",
            "Cluster edge > AcmeCluster edge",
        ],
    );
}

#[test]
fn a_deleting_cluster_speaks_for_its_pools() {
    let estate = Estate::new()
        .edit("Cluster", deleted(60))
        .edit("MachineDeployment", deleted(60));
    estate.is("ill", &["edge cluster-stuck/deleting warning"]);
    Estate::new()
        .edit("MachineDeployment", deleted(60))
        .is("ill", &["edge-md pool-stuck/deleting warning"]);
}

#[test]
fn a_rollout_is_stuck_only_once_it_has_stopped_moving() {
    let made = |minutes| json!({"metadata": {"creationTimestamp": ago(minutes)}});
    rolling_out()
        .edit("Machine/worker", made(29))
        .is("well", &[]);
    rolling_out()
        .edit("Machine/worker", made(31))
        .is("ill", &["edge-md pool-stuck/rollout warning"]);
    let on_delete = json!({"spec": {"rollout": {"strategy": {"type": "OnDelete"}}}});
    rolling_out()
        .edit("MachineDeployment", on_delete)
        .is("well", &[]);
}

#[test]
fn a_rollout_that_is_paused_or_waits_for_a_young_drain_is_info() {
    rolling_out()
        .edit("Cluster", json!({"spec": {"paused": true}}))
        .is("well", &["edge-md pool-stuck/rollout info"]);
    let draining = says(["Deleting", "True", "DrainingNode", ""], 40)
        .with(json!({"metadata": {"deletionTimestamp": ago(40)}}));
    rolling_out().edit("Machine/worker", draining).is(
        "well",
        &[
            "edge-md pool-stuck/rollout info",
            "worker stuck-deleting/drain-blocked info",
        ],
    );
}

#[test]
fn a_pool_that_is_scaled_to_zero_is_well_whatever_it_says() {
    let empty = says(["Available", "False", "NoReplicas", ""], 60)
        .with(json!({"spec": {"replicas": 0}, "status": {"replicas": 0}}));
    Estate::new()
        .edit("MachineDeployment", empty)
        .is("well", &[]);
}

#[test]
fn a_cluster_that_waits_for_a_rollout_which_moves_is_not_stuck() {
    let pending = says(
        [
            "TopologyReconciled",
            "False",
            "MachineDeploymentsUpgradePending",
            "",
        ],
        300,
    );
    let made = json!({"metadata": {"creationTimestamp": ago(5)}});
    rolling_out()
        .edit("Cluster", pending.clone())
        .edit("Machine/worker", made)
        .is("well", &[]);
    Estate::new()
        .edit("Cluster", pending)
        .is("ill", &["edge cluster-stuck/provisioning warning"]);
}

#[test]
fn a_condition_points_the_way_that_its_name_does() {
    let bad_while = [
        ("NoDiskPressure", "False"),
        ("CIDRConflict", "True"),
        ("LicenseExpired", "True"),
        ("VpcReconciled", "False"),
    ];
    for (topic, bad) in bad_while {
        for status in ["True", "False"] {
            let report = Estate::new()
                .edit("AcmeCluster", says([topic, status, "Seen", ""], 60))
                .run(&["audit", "-ojson"])
                .report();
            assert_eq!(
                report.findings().len(),
                usize::from(status == bad),
                "{topic} {status}"
            );
        }
    }
}

#[test]
fn an_active_control_plane_machine_set_is_judged_too() {
    let set = |state, status: Value| {
        json!({
         "apiVersion": "machine.openshift.io/v1", "kind": "ControlPlaneMachineSet",
         "metadata": {"name": "cluster", "namespace": "openshift-machine-api", "creationTimestamp": "2025-01-01T00:00:00Z"},
         "spec": {"replicas": 3, "state": state},
         "status": json!({"replicas": 3, "readyReplicas": 3, "updatedReplicas": 3, "conditions": [{"type": "Error", "status": "False"}]}).with(status),
        })
    };
    let lines = |state, status| {
        crate::support::dump::Dump::new()
            .and(set(state, status))
            .audit()
            .lines()
    };
    let degraded = json!({"conditions": [{"type": "Degraded", "status": "True", "reason": "FailedReplacement", "lastTransitionTime": "2025-06-01T00:00:00Z"}]});
    assert_eq!(lines("Active", json!({})), [""; 0]);
    assert_eq!(
        lines("Active", json!({"replicas": 4})),
        ["cluster control-plane-stuck/rollout"]
    );
    assert_eq!(
        lines("Active", degraded.clone()),
        ["cluster control-plane-stuck/failed"]
    );
    assert_eq!(lines("Inactive", degraded), [""; 0]);
}

#[test]
fn a_control_plane_of_any_kind_is_judged_by_its_counts_and_its_own_word() {
    let cases = [
        (json!({"status": {"replicas": 2}}), "rollout"),
        (json!({"spec": {"replicas": 3}}), "short"),
        (json!({"status": {"failureMessage": "no quorum"}}), "failed"),
        (says(["StoreDegraded", "True", "Full", ""], 60), "failed"),
    ];
    for (patch, cause) in cases {
        Estate::new().edit("AcmeControlPlane", patch).is(
            "ill",
            &[&format!("edge-cp control-plane-stuck/{cause} warning")],
        );
    }
    Estate::new()
        .edit(
            "AcmeControlPlane",
            says(["StoreDegraded", "False", "Fine", ""], 60),
        )
        .is("well", &[]);
}

#[test]
fn a_condition_that_only_adds_up_another_fault_is_not_told_again() {
    let unready = says(["Ready", "False", "NotReady", ""], 60);
    let estate = Estate::new()
        .edit("Cluster", unready)
        .edit("AcmeControlPlane", json!({"spec": {"replicas": 3}}));
    estate.is("ill", &["edge-cp control-plane-stuck/short warning"]);
}

#[test]
fn a_lasting_condition_of_a_running_machine_is_told_unless_it_is_harmless() {
    let with = |topic, minutes| {
        Estate::new().edit(
            "AcmeMachine/worker",
            says([topic, "False", "Lost", ""], minutes),
        )
    };
    with("LoadBalancerAttached", 29).is("well", &[]);
    with("LoadBalancerAttached", 31).is("ill", &["worker machine-degraded/condition warning"]);
    with("VMLiveMigratable", 31).is("well", &["worker machine-degraded/condition info"]);
}

#[test]
fn a_providers_word_that_a_vm_is_gone_counts_unless_its_kubelet_reports_and_brings_no_fix() {
    let gone = || {
        Estate::new().edit(
            "AcmeMachine/worker",
            json!({"status": {"instanceState": "terminated"}}),
        )
    };
    let report = gone()
        .without("Node")
        .is("ill", &["worker instance-lost/instance-gone warning"]);
    assert_eq!(report.fixes(), [""; 0]);
    gone().is("well", &[]);
}

#[test]
fn a_hold_withholds_the_advice_to_skip_the_drain_of_a_vm_that_is_said_to_be_stopped() {
    let draining = says(["Deleting", "True", "DrainingNode", ""], 90)
        .with(deleted(90))
        .with(json!({"metadata": {"finalizers": ["machine.cluster.x-k8s.io"]}}));
    for (annotations, is_advised) in [
        (json!({}), true),
        (json!({"machine-auditor.io/hold": ""}), false),
    ] {
        let estate = Estate::new()
            .without("Node")
            .edit(
                "AcmeMachine/worker",
                json!({"status": {"instanceState": "stopped"}}),
            )
            .edit(
                "Machine/worker",
                draining
                    .clone()
                    .with(json!({"metadata": {"annotations": annotations}})),
            );
        let report = estate.run(&["audit", "-ojson"]).report();
        let advice = report.finding("stuck-deleting")["advice"].to_string();
        assert_eq!(
            advice.contains("exclude-node-draining"),
            is_advised,
            "{advice}"
        );
    }
}

#[test]
fn an_infrastructure_machine_of_any_provider_can_be_an_orphan() {
    let estate = Estate::new()
        .without("Machine/worker")
        .without("Node/worker")
        .without("MachineSet")
        .without("MachineDeployment");
    estate
        .is("ill", &["worker orphan-infra-machine/unverified warning"])
        .says("orphan-infra-machine", &["AcmeMachine worker"]);
}

#[test]
fn explain_shows_the_way_down() {
    let text = Estate::new()
        .edit("AcmeCluster", says(NO_SUBNET, 5))
        .run(&["explain", "cluster/edge"])
        .ok()
        .stdout;
    for line in [
        "Cluster edge: no complaint\n  AcmeCluster edge: got 409",
        "\n  MachineDeployment edge-md: 1 of 1 replica, 1 ready\n    Machine worker: Running",
        "too young to count",
    ] {
        assert!(text.contains(line), "{text}");
    }
}
