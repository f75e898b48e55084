//! Patience, Metal3 and Agents, from files.

use serde_json::{Value, json};

use super::rack::*;
use crate::support::dump::{Dump, deleted, minutes_ago};
use crate::support::objects::*;

fn dump(objects: Vec<Value>) -> Dump {
    Dump {
        objects,
        vms: None,
        knows_pods: true,
    }
}

fn born(minutes: i64) -> Value {
    json!({"metadata": {"creationTimestamp": minutes_ago(minutes)}})
}

fn on_metal(machine: Value, host: Value) -> Dump {
    let well = provider_id("well", "");
    let others = [
        infrastructure("BareMetal"),
        crate::support::objects::machine("well", &spec(), &well),
        node("well", &well),
        its_host("well", "provisioned"),
    ];
    dump([vec![machine, host], others.to_vec()].concat())
}

#[test]
fn provisioning_gets_an_hour_and_a_half_from_when_the_host_began() {
    let since = |minutes: i64| {
        its_host("w", "provisioning").with(began("provision", &minutes_ago(minutes)))
    };
    on_metal(provisioning("w").with(born(600)), since(70)).finds(&[]);
    on_metal(provisioning("w").with(born(600)), since(100))
        .finds(&["stuck-provisioning/instance-building"]);
}

#[test]
fn a_wipe_is_only_info_for_an_hour() {
    for (minutes, severity) in [(50, "info"), (70, "warning")] {
        let machine = machine("w", &spec(), &provider_id("w", "")).with(deleted(minutes));
        let report = on_metal(machine, its_host("w", "deprovisioning"))
            .finds(&["stuck-deleting/host-deprovisioning"]);
        assert_eq!(report.finding("stuck-deleting")["severity"], severity);
    }
}

#[test]
fn remediation_and_servicing_excuse_a_dark_host_and_a_missing_node() {
    let running = machine("w", &spec(), &provider_id("w", "")).with(born(600));
    let dark = its_host("w", "provisioned").with(switched_off());
    assert_ne!(
        on_metal(running.clone(), dark.clone()).audit().lines(),
        [""; 0]
    );
    on_metal(
        running
            .clone()
            .with(annotated("host.metal3.io/external-remediation", "")),
        dark.clone(),
    )
    .finds(&[]);
    on_metal(
        running,
        dark.with(json!({"status": {"operationalStatus": "servicing"}})),
    )
    .finds(&[]);
}

fn cluster_api_machine(infra_kind: &str, provider_id: &str) -> Value {
    json!({
        "apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Machine",
        "metadata": {"name": full("w"), "namespace": NAMESPACE, "finalizers": ["machine.cluster.x-k8s.io"]},
        "spec": {"clusterName": "edge", "providerID": provider_id, "infrastructureRef": {"kind": infra_kind, "name": "w-infra"}},
        "status": {"conditions": [{"type": "DrainingSucceeded", "status": "True"}]},
    })
    .with(deleted(90))
}

#[test]
fn a_metal3_machine_is_joined_through_its_infrastructure_machine() {
    let machine = cluster_api_machine(
        "Metal3Machine",
        &format!("metal3://{NAMESPACE}/{}/w-infra", full("w-host")),
    );
    let consumer = json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1", "kind": "Metal3Machine", "name": "w-infra"});
    let host = host("w", "deprovisioning")
        .with(json!({"spec": {"consumerRef": consumer}}))
        .with(in_error("provisioning error", "Cleaning failed"));
    assert_eq!(
        dump(vec![machine, host])
            .finds(&["stuck-deleting/host-cleaning-failed"])
            .fixes(),
        [""; 0]
    );
}

#[test]
fn the_hook_of_an_agent_machine_is_explained_by_its_agent() {
    let hook = annotated(
        "pre-terminate.delete.hook.machine.cluster.x-k8s.io/agentmachine",
        "",
    );
    let machine = cluster_api_machine("AgentMachine", "agent://a-1").with(hook);
    for (state, words) in [
        ("reclaiming-rebooting", "boot back into discovery"),
        ("known-unbound", "provider is not acting"),
    ] {
        let agent = json!({
            "apiVersion": "agent-install.openshift.io/v1beta1", "kind": "Agent",
            "metadata": {"name": "a-1", "namespace": "inventory"}, "status": {"debugInfo": {"state": state}},
        });
        let report =
            dump(vec![machine.clone(), agent]).finds(&["stuck-deleting/pre-terminate-hook"]);
        report.says("stuck-deleting", &[state, words, "Never remove it"]);
    }
}

#[test]
fn the_error_of_a_host_is_told_once_in_whatever_state_it_is() {
    let id = provider_id("w", "");
    let erring = |state| its_host("w", state).with(in_error("registration error", "401"));
    let reported = |dump: Dump| {
        let config = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&config, "ages: {host-unhealthy: 0s}").unwrap();
        let path = config.path().to_str().unwrap();
        dump.run(&["audit", "-ojson", "--config", path])
            .report()
            .lines()
    };
    for state in ["provisioned", "registering", "inspecting"] {
        let running = on_metal(machine("w", &spec(), &id), erring(state)).and(node("w", &id));
        assert_eq!(
            reported(running),
            ["w-host host-unhealthy/bmc-unreachable"],
            "{state}"
        );
    }
    let new = on_metal(provisioning("w").with(born(600)), erring("provisioning"));
    assert_eq!(reported(new), ["w stuck-provisioning/host-error"]);
}

#[test]
fn a_control_plane_host_that_is_off_is_critical_without_its_node() {
    let role = json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-machine-role": "master"}}});
    let machine = machine("w", &spec(), &provider_id("w", ""))
        .with(born(600))
        .with(role);
    for (power, severity) in [(switched_off(), "critical"), (json!({}), "warning")] {
        let report = on_metal(machine.clone(), its_host("w", "provisioned").with(power))
            .finds(&["node-missing/node-deleted"]);
        assert_eq!(report.finding("node-missing")["severity"], severity);
    }
}
