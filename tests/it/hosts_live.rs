//! The checks of hosts and their groups, and the owner chain, on a real API server.

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, Crd};
use crate::support::objects::*;
use crate::support::run::Report;

const AT_ONCE: &str = "ages: {machineset-short: 0s, csr-pending: 0s, stuck-provisioning: 0s}";

fn audit(cluster: &Cluster) -> Report {
    let config = cluster.file("config.yaml", AT_ONCE);
    cluster
        .audit(&["-ojson", "--no-cloud", "--config", &config])
        .report()
}

fn is_evaluated(report: &Report, check: &str) -> bool {
    report.0["checks"]
        .as_array()
        .unwrap()
        .contains(&json!({"name": check, "evaluated": true}))
}

fn add_host(cluster: &Cluster, name: &str, change: Value) {
    let id = format!("openstack:///id-{name}");
    cluster.create(machine(
        name,
        &json!({"kind": "OpenstackProviderSpec"}),
        &id,
    ));
    cluster.create(node(name, &id).with(change));
}

#[test]
#[ignore = "needs tests/run"]
fn the_shipped_role_finds_each_fault_and_a_forbidden_list_fails_only_its_own_check() {
    let cluster = Cluster::start();
    let now = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
    cluster.create(infrastructure("OpenStack"));
    add_host(&cluster, "w", json!({}));
    add_host(&cluster, "dead", not_ready());
    add_host(&cluster, "draining", updating(false, &now));
    cluster.create(pod("db-0", "draining"));
    cluster.create(budget("db"));
    cluster.create(serving_request("csr-1", &now));
    cluster.create(stopped_health_check("check", LONG_AGO));
    let set = cluster.create(machine_set("set", 2));
    cluster.create(event(
        &set,
        "ReconcileError",
        "failed to sync machines: exceeded quota: machines",
        &now,
    ));

    let mut expected = vec![
        "check remediation-stopped/too-many-unhealthy",
        "dead node-not-ready/unverified",
        "draining drain-stuck/drain-blocked",
        "set machineset-short/create-refused",
        "w csr-pending/serving",
    ];
    assert_eq!(audit(&cluster).lines(), expected);

    let path = format!(
        "/apis/rbac.authorization.k8s.io/v1/namespaces/{NAMESPACE}/roles/machine-auditor-read"
    );
    let role = cluster.get(&path).unwrap();
    let narrower: Value =
        serde_json::from_str(&role["rules"].to_string().replace("\"machinesets\",", "")).unwrap();
    cluster.patch(&role, json!({"rules": narrower}));
    let report = crate::support::eventually("the role to change", || {
        Some(audit(&cluster)).filter(|it| !is_evaluated(it, "machineset-short"))
    });
    expected.remove(3);
    assert_eq!(report.lines(), expected);
    assert_eq!(report.source("machine-sets")["status"], "failed");
    assert_eq!(cluster.writes(), [""; 0]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_loop_is_found_though_its_only_machine_is_too_young_for_any_other_check() {
    let cluster = Cluster::start();
    let spec = json!({"kind": "OpenstackProviderSpec"});
    let lately = (jiff::Timestamp::now() - jiff::SignedDuration::from_mins(5))
        .strftime("%FT%TZ")
        .to_string();
    for name in ["set-bbbbb", "set-ccccc", "set-ddddd"] {
        let message = format!(
            "Machine {NAMESPACE}/check/{}/ has been remediated by requesting to delete Machine object",
            full(name)
        );
        cluster.create(
            event(
                &new_machine(name, &spec),
                "MachineDeleted",
                &message,
                &lately,
            )
            .with(json!({"type": "Normal"})),
        );
    }
    cluster.create(new_machine("set-zzzzz", &spec).with(member_of("set")));
    assert_eq!(
        cluster.audit(&["-ojson", "--no-cloud"]).report().lines(),
        ["set remediation-loop/never-ready"]
    );
}

fn object(group: &str, version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": format!("{group}cluster.x-k8s.io/{version}"), "kind": kind, "metadata": {"name": name, "namespace": "default"}})
}

fn unmet(kind: &str, reason: &str, message: &str) -> Value {
    json!({"status": {"conditions": [{"type": kind, "status": "False", "reason": reason, "message": message, "lastTransitionTime": LONG_AGO}]}})
}

fn waiting_machine(name: &str) -> Value {
    let reference = |group: &str, kind: &str| json!({"apiGroup": format!("{group}.cluster.x-k8s.io"), "kind": kind, "name": name});
    object("", "v1beta2", "Machine", name).with(json!({
        "spec": {"clusterName": "edge", "bootstrap": {"configRef": reference("bootstrap", "KubeadmConfig")}, "infrastructureRef": reference("infrastructure", "OpenStackMachine")},
        "status": {"phase": "Provisioning"},
    }))
}

#[test]
#[ignore = "needs tests/run"]
fn the_reason_comes_from_the_far_end_of_the_owner_chain_and_the_awaited_machine_leads() {
    let cluster = Cluster::start();
    let core = |kind, upstream| Crd("cluster.x-k8s.io", kind, "v1beta2", "Namespaced", upstream);
    let provider = |kind| {
        Crd(
            "infrastructure.cluster.x-k8s.io",
            kind,
            "v1beta1",
            "Namespaced",
            None,
        )
    };
    cluster.install(&[
        core("Machine", Some("capi-machines")),
        core("Cluster", Some("capi-clusters")),
        core("MachineSet", None),
        core("MachineHealthCheck", None),
        provider("OpenStackMachine"),
        provider("OpenStackServer"),
        Crd(
            "bootstrap.cluster.x-k8s.io",
            "KubeadmConfig",
            "v1beta2",
            "Namespaced",
            None,
        ),
    ]);
    cluster.create(waiting_machine("a-worker"));
    let config = object("bootstrap.", "v1beta2", "KubeadmConfig", "a-worker")
        .with(json!({"spec": {"token": "join-token"}}));
    cluster.create(config.with(unmet(
        "DataSecretAvailable",
        "NotAvailable",
        "Waiting for Cluster control plane to be initialized",
    )));
    cluster.create(
        waiting_machine("cp")
            .with(json!({"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}})),
    );
    cluster.create(
        object("infrastructure.", "v1beta1", "OpenStackMachine", "cp").with(unmet(
            "InstanceReady",
            "InstanceNotReady",
            "",
        )),
    );
    let server = object("infrastructure.", "v1beta1", "OpenStackServer", "cp");
    cluster.create(server.with(unmet(
        "InstanceReady",
        "InstanceCreateFailed",
        "error creating server: Quota exceeded for cores",
    )));
    let held = unmet(
        "MachinesCreated",
        "PreflightCheckFailed",
        "it is provisioning (\"ControlPlaneIsStable\" preflight check failed)",
    );
    cluster.create(
        object("", "v1beta2", "MachineSet", "set")
            .with(json!({"spec": {"clusterName": "edge", "replicas": 2}}))
            .with(held),
    );

    let report = audit(&cluster);
    let told = report
        .findings()
        .iter()
        .map(|it| json!([it["object"]["name"], it["check"], it["reason"]]));
    assert_eq!(
        told.collect::<Value>(),
        json!([
            ["cp", "stuck-provisioning", "quota"],
            ["set", "machineset-short", "control-plane"],
            ["a-worker", "stuck-provisioning", "control-plane"]
        ])
    );
    report.says(
        "stuck-provisioning",
        &["OpenStackServer cp says: Quota exceeded for cores"],
    );
    assert!(
        report
            .0
            .to_string()
            .contains("It waits for control-plane Machine cp.")
    );
    let snapshot = crate::support::run::Run::of(&mut cluster.auditor(&["snapshot", "--no-cloud"]))
        .ok()
        .stdout;
    assert!(snapshot.contains("Quota exceeded for cores") && !snapshot.contains("join-token"));
}
