//! Owners and providers on a real API server, under the chart's role.

use serde_json::json;

use super::estate::{Estate, PROVIDER, provider};
use crate::chains::fleet::Fleet;
use crate::support::cluster::{Cluster, Crd};
use crate::support::objects::Edit;

#[test]
#[ignore = "needs tests/run"]
fn a_providers_own_kinds_are_found_by_reference_and_what_the_role_forbids_is_said() {
    let cluster = Fleet::start(&[]).management;
    let group = "controlplane.cluster.x-k8s.io";
    cluster.install(&[
        Crd(group, "AcmeControlPlane", "v1", "Namespaced", None),
        Crd(PROVIDER, "AcmeCluster", "v1", "Namespaced", None),
    ]);
    cluster.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "fleet"}}));
    let estate = Estate::new()
        .edit(
            "Cluster",
            json!({"spec": {"controlPlaneRef": {"apiGroup": group}}}),
        )
        .edit(
            "AcmeControlPlane",
            json!({"apiVersion": format!("{group}/v1"), "status": {"failureMessage": "no quorum"}}),
        );
    for object in estate
        .0
        .into_iter()
        .filter(|it| it["kind"] == "Cluster" || it["kind"] == "AcmeControlPlane")
    {
        cluster.create(object.with(json!({"metadata": {"ownerReferences": null}})));
    }
    cluster.create(provider("cluster-api", 0));
    let config = cluster.file(
        "config.json",
        &json!({"ages": {"control-plane-stuck": "0s"}}).to_string(),
    );
    let report = cluster.audit(&["-ojson", "--config", &config]).json();
    assert_eq!(
        report.lines(),
        [
            "cluster-api-manager controller-down/unavailable",
            "edge-cp control-plane-stuck/failed"
        ]
    );
    assert_eq!(report.source("infra-owners")["status"], "failed");
    assert!(report.0["unseen"].to_string().contains("infra-owners"));
    report.lacks("cluster-stuck");
    let checkup = crate::support::run::Run::of(&mut cluster.auditor(&["doctor"])).stdout;
    assert!(
        checkup.contains("FAIL  controller cluster-api") && checkup.contains("acmeclusters"),
        "{checkup}"
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_pass_fails_if_either_machine_api_cannot_be_listed() {
    let cluster = Fleet::on(Cluster::openshift(), &[], true).management;
    let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/machine-auditor-read";
    let mut role = cluster.get(path).unwrap();
    role["rules"]
        .as_array_mut()
        .unwrap()
        .retain(|rule| rule["apiGroups"] != json!(["cluster.x-k8s.io"]));
    cluster.call("PUT", path, Some(&role)).json();
    let run = crate::support::eventually("the role to apply", || {
        Some(cluster.audit(&[])).filter(|run| !run.stderr.is_empty())
    });
    run.fails(3, &["cannot list Cluster API Machines"]);
}
