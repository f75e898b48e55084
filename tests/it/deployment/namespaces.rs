//! The chart's roles in tenants' namespaces, which come and go.

use std::sync::Arc;

use serde_json::json;

use super::install::helm_install;
use super::pod::{OWN, text};
use crate::support::cluster::{Cluster, Crd};
use crate::support::controllers::Controllers;
use crate::support::eventually;
use crate::support::http::{self, Response};

/// Takes the Machine's finalizer off, with the auditor's token.
fn release(cluster: &Cluster, namespace: &str, query: &str) -> Response {
    let issued = cluster.call(
        "POST",
        &format!("{OWN}/serviceaccounts/machine-auditor/token"),
        Some(&json!({"spec": {}})),
    );
    let url = format!(
        "{}/apis/cluster.x-k8s.io/v1beta2/namespaces/{namespace}/machines/w{query}",
        cluster.url
    );
    let request = http::request("PATCH", &url).bearer_auth(text(&issued.json()["status"]["token"]));
    http::send(
        request
            .header("Content-Type", "application/merge-patch+json")
            .body(r#"{"metadata": {"finalizers": null}}"#),
    )
}

#[test]
#[ignore = "needs tests/run"]
fn a_missing_namespace_fails_nothing_and_a_role_can_outlive_one_without_reaching_another() {
    let cluster = Arc::new(Cluster::bare());
    cluster.install(&[Crd(
        "cluster.x-k8s.io",
        "Machine",
        "v1beta2",
        "Namespaced",
        None,
    )]);
    for name in ["fleet", "fleet-2"] {
        cluster
            .create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        let metadata =
            json!({"name": "w", "namespace": name, "finalizers": ["machine.cluster.x-k8s.io"]});
        cluster.create(json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "metadata": metadata}));
    }
    let install = |outlives: bool| {
        let listed = ["fleet", "later"];
        helm_install(
            &cluster,
            "machine-auditor",
            &json!({
                "openshift": false, "fix": true, "monitoring": {"enabled": false},
                "workloadClusters": [{"namespace": "later", "name": "edge"}],
                "clusterApi": {"secretNamespaces": listed, "outliveNamespaces": outlives},
                "config": {"clusterApi": {"fix": listed}},
            }),
        )
    };
    assert!(install(false).contains("The namespace later does not exist"));
    assert_eq!(release(&cluster, "fleet", "?dryRun=All").status, 200);

    let _controllers = Controllers::start(&cluster, Vec::new);
    cluster
        .call("DELETE", "/api/v1/namespaces/fleet", None)
        .json();
    eventually("the role to go", || {
        (release(&cluster, "fleet", "?dryRun=All").status == 403).then_some(())
    });
    assert!(install(false).contains("The namespace fleet does not exist or is being deleted"));

    install(true);
    eventually("the policy", || {
        release(&cluster, "fleet-2", "?dryRun=All")
            .text
            .contains("may write only in")
            .then_some(())
    });
    assert_eq!(release(&cluster, "fleet-2", "").status, 403);
    release(&cluster, "fleet", "").json();
    eventually("the namespace to go", || {
        cluster
            .get("/api/v1/namespaces/fleet")
            .is_none()
            .then_some(())
    });
}
