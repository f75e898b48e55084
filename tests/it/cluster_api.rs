//! Cluster API's Machines, with a management cluster and a workload cluster.

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, Crd};
use crate::support::dump::{Dump, deleted};
use crate::support::objects::*;
use crate::support::run::{FIX_NOW, Run, auditor};

const FINALIZER: &str = "machine.cluster.x-k8s.io";
const REASONS: [(&str, &str); 9] = [
    ("WaitingForPreDrainHook", "pre-drain-hook"),
    ("DrainingNode", "drain-blocked"),
    ("WaitingForVolumeDetach", "volumes-attached"),
    ("WaitingForPreTerminateHook", "pre-terminate-hook"),
    ("WaitingForInfrastructureDeletion", "instance-remains"),
    ("WaitingForBootstrapDeletion", "instance-gone"),
    ("DeletingNode", "instance-gone"),
    ("DeletionCompleted", "instance-gone"),
    ("InternalError", "unverified"),
];

fn capi_machine(name: &str, namespace: &str) -> Value {
    json!({
        "apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine",
        "metadata": {"name": full(name), "namespace": namespace, "finalizers": [FINALIZER]},
        "spec": {
            "clusterName": CLUSTER, "providerID": format!("openstack:///id-{name}"), "bootstrap": {"dataSecretName": "boot"},
            "infrastructureRef": {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "OpenStackMachine", "name": full(name)},
        },
        "status": {"phase": "Running", "nodeRef": {"name": full(name)}},
    })
}

fn capi_node(name: &str) -> Value {
    let annotations = json!({"cluster.x-k8s.io/machine": full(name), "cluster.x-k8s.io/cluster-name": CLUSTER, "cluster.x-k8s.io/cluster-namespace": "default"});
    node(name, &format!("openstack:///id-{name}"))
        .with(json!({"metadata": {"annotations": null}}))
        .with(json!({"metadata": {"annotations": annotations}}))
}

fn conditions(kind: &str, status: &str, reason: &str) -> Value {
    json!({"conditions": [{"type": kind, "status": status, "reason": reason, "message": "its own words", "lastTransitionTime": LONG_AGO}]})
}

fn management() -> Dump {
    Dump {
        objects: Vec::new(),
        vms: None,
        knows_pods: false,
    }
}

#[test]
fn each_deleting_reason_gives_its_cause_in_both_versions() {
    let deleting = capi_machine("w", "default").with(deleted(30));
    let old = deleting
        .clone()
        .with(json!({"apiVersion": "cluster.x-k8s.io/v1beta1"}));
    for (reason, cause) in REASONS {
        let said = conditions("Deleting", "True", reason);
        for machine in [
            deleting.clone().with(json!({"status": said})),
            old.clone().with(json!({"status": {"v1beta2": said}})),
        ] {
            let report = management()
                .and(machine)
                .finds(&[&format!("stuck-deleting/{cause}")]);
            report.says(
                "stuck-deleting",
                &[
                    "its own words",
                    r#""api":"cluster-api","cluster":"lab-7xk2p""#,
                    r#""fix":null"#,
                ],
            );
        }
    }
    for (condition, cause) in [
        ("DrainingSucceeded", "drain-blocked"),
        ("VolumeDetachSucceeded", "volumes-attached"),
    ] {
        management()
            .and(
                old.clone()
                    .with(json!({"status": conditions(condition, "False", "Waiting")})),
            )
            .finds(&[&format!("stuck-deleting/{cause}")]);
    }
    let hook = annotated(
        "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup",
        "velero",
    );
    management()
        .and(old.clone().with(hook))
        .finds(&["stuck-deleting/pre-drain-hook"])
        .says("stuck-deleting", &["backup (owner velero)"]);
    management()
        .and(old.with(annotated("cluster.x-k8s.io/paused", "")))
        .finds(&["stuck-deleting/paused"]);
}

#[test]
fn a_cluster_api_machine_owns_its_node_and_vm_and_is_compared_with_them() {
    let dump = Dump::new()
        .without("Machine")
        .without("Node")
        .and(capi_machine("w", "default"))
        .and(capi_node("w"));
    dump.finds(&[]);
    dump.clone()
        .vm(json!({"state": "stopped"}))
        .finds(&["instance-down/stopped"]);
    assert_eq!(
        dump.clone()
            .without_vm()
            .finds(&["instance-lost/instance-gone"])
            .fixes(),
        [""; 0]
    );
    let failure = json!({"status": {"deprecated": {"v1beta1": {"failureMessage": "terminated"}}}});
    dump.clone()
        .without_vm()
        .machine(failure)
        .finds(&["failed/instance-gone"]);
    // Seen from inside a workload cluster, its Machines are elsewhere.
    dump.without("Machine").finds(&[]);
}

#[test]
fn a_machine_mirrored_in_both_apis_has_one_finding_and_no_fix() {
    let twin = capi_machine("w", "openshift-cluster-api")
        .with(deleted(30))
        .with(json!({"status": conditions("Deleting", "True", "DrainingNode")}));
    let mirrored = |authority: &str| {
        Dump::new()
            .machine(deleted(30))
            .machine(json!({"status": {"authoritativeAPI": authority}}))
            .node(cordoned())
            .and(twin.clone())
    };
    assert_eq!(
        mirrored("ClusterAPI")
            .finds(&["stuck-deleting/drain-blocked"])
            .fixes(),
        [""; 0]
    );
    assert_eq!(
        mirrored("MachineAPI")
            .finds(&["stuck-deleting/instance-remains"])
            .fixes(),
        ["w delete-instance held not-paused"]
    );
    mirrored("Migrating").finds(&["stuck-deleting/paused"]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_management_cluster_with_a_workload_cluster() {
    let (management, mut workload) = (Cluster::bare(), Cluster::bare());
    management.install(&[
        Crd(
            "cluster.x-k8s.io",
            "Machine",
            "v1beta2",
            "Namespaced",
            Some("capi-machines"),
        ),
        Crd(
            "cluster.x-k8s.io",
            "Cluster",
            "v1beta2",
            "Namespaced",
            Some("capi-clusters"),
        ),
        Crd(
            "infrastructure.cluster.x-k8s.io",
            "OpenStackMachine",
            "v1beta1",
            "Namespaced",
            None,
        ),
    ]);
    let metadata = |name: &str| json!({"name": name, "namespace": "default"});
    let owner = management.create(json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": metadata(CLUSTER), "spec": {"paused": false}}));
    let kubeconfig: Value =
        serde_json::from_slice(&std::fs::read(workload.path("admin.kubeconfig")).unwrap()).unwrap();
    let secret = |kubeconfig: &Value| json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata(&full("kubeconfig")), "stringData": {"value": kubeconfig.to_string()}});
    management.create(secret(&kubeconfig));

    let mut stuck = Vec::new();
    for (reason, cause) in REASONS {
        let name = reason.to_lowercase();
        management.create_deleting(
            capi_machine(&name, "default")
                .with(json!({"status": conditions("Deleting", "True", reason)})),
        );
        workload.create(capi_node(&name));
        stuck.push(format!("{name} stuck-deleting/{cause}"));
    }
    stuck.sort();
    management.create_deleting(json!({
        "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1", "kind": "OpenStackMachine",
        "metadata": metadata(&full("waitingforinfrastructuredeletion")).with(json!({"finalizers": ["example.com/provider"]})),
        "status": conditions("InstanceReady", "False", "InstanceDeleteFailed"),
    }));
    management.create(capi_machine("x-lonely", "default"));
    workload.create(capi_node("x-orphan"));
    workload.create(pod("db-0", "drainingnode"));
    workload.create(budget("db"));

    let audit = |more: &[&str]| {
        let mut command = auditor(["audit", "-ojson", "--deleting-after=0s", "--kubeconfig"]);
        Run::of(command.arg(management.path("admin.kubeconfig")).args(more)).report()
    };
    assert_eq!(audit(&[]).lines(), stuck);
    let report = audit(&["--workload-clusters"]);
    assert_eq!(
        report.lines(),
        [
            &stuck[..],
            &[
                "x-lonely node-missing/node-deleted".to_owned(),
                "x-orphan orphan-node/unverified".to_owned()
            ]
        ]
        .concat()
    );
    for words in [
        "PodDisruptionBudget default/db",
        "is held by finalizer example.com/provider, and says InstanceReady",
    ] {
        assert!(report.0.to_string().contains(words), "{words}");
    }
    management.create(
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "machine-auditor"}}),
    );
    assert_eq!(audit(&FIX_NOW[..3]).fixes(), [""; 0]);

    let marker = management.path("ran");
    let exec = json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "/usr/bin/touch", "args": [marker]}});
    for user in [exec, json!({"tokenFile": management.path("tokens.csv")})] {
        let hostile = secret(
            &kubeconfig
                .clone()
                .with(json!({"users": [{"name": "admin", "user": user}]})),
        );
        management.patch(&hostile, hostile.clone());
        let report = audit(&["--workload-clusters"]);
        assert!(
            report.source("nodes/default/lab-7xk2p")["detail"]
                .as_str()
                .unwrap()
                .contains("names a program or a file")
        );
    }
    assert!(!marker.exists());

    management.patch(&secret(&kubeconfig), secret(&kubeconfig));
    workload.halt();
    let report = audit(&["--workload-clusters"]);
    assert_eq!(
        (
            report.lines(),
            &report.source("nodes/default/lab-7xk2p")["status"]
        ),
        (stuck, &json!("failed"))
    );
    management.patch(&owner, json!({"spec": {"paused": true}}));
    assert!(
        audit(&[])
            .lines()
            .iter()
            .all(|line| line.ends_with("/paused"))
    );
}

#[test]
fn the_management_clusters_nodes_prove_nothing_about_a_workload_clusters_vms() {
    let in_another_project = capi_machine("far", "default");
    Dump::new()
        .and(in_another_project.clone())
        .audit()
        .lacks("instance-lost");
    let alive =
        in_another_project.with(json!({"status": conditions("NodeReady", "True", "NodeReady")}));
    Dump::new().and(alive).audit().lacks("instance-lost");
}

/// As in the output of `hypershift dump`.
#[test]
fn one_apis_machines_do_not_stand_for_the_others() {
    let report = management()
        .and(capi_machine("w", "clusters-demo"))
        .and(node("management", "aws:///z/i-1"))
        .finds(&[]);
    let checks = report.0["checks"].as_array().unwrap();
    assert!(
        checks.contains(&json!({"name": "orphan-node", "evaluated": false, "applies": true})),
        "{checks:?}"
    );
}
