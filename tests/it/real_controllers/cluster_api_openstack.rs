//! Cluster API with its OpenStack provider, on the real OpenStack.

use serde_json::json;

use super::cluster_api::*;
use super::drill::Drill;
use super::program::supplied;
use crate::real_openstack::{Project, certificate};

const PROVIDER: &str = "cluster-api-openstack";

fn with_workers(count: usize) -> Option<(Drill<Project>, Vec<String>, Management)> {
    supplied(&[CORE_PROGRAM, PROVIDER])?;
    let project = Project::create();
    let clouds = json!({"clouds": {"lab": {"auth": project.auth()}}});
    let provider = Provider {
        program: PROVIDER,
        prefix: "OpenStack",
        leaves: "v1alpha1/openstackservers",
        credentials: json!({"clouds.yaml": clouds.to_string(), "cacert": certificate()}),
        cluster_spec: json!({
            "identityRef": {"name": "cloud", "cloudName": "lab"}, "network": {"filter": {"name": "machines"}},
            "disableExternalNetwork": true, "disableAPIServerFloatingIP": true,
        }),
        machine_spec: json!({"flavor": "small", "image": {"filter": {"name": "rhcos"}}}),
    };
    Some(provider.start(project, count))
}

#[test]
#[ignore = "needs tests/run"]
fn a_rollout_is_calm_and_leaks_no_port() {
    let Some((drill, workers, _management)) = with_workers(1) else {
        return;
    };
    drill.calmly(|| roll_out(&drill, &workers));
    drill.stage("cluster-api-openstack-rolled-out", &[]);
    drill.await_no_trace(&workers[0]);
    drill.end(&[&workers[0]]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_gone_vm_behind_a_budget_has_its_drain_skipped() {
    let Some((drill, workers, _management)) = with_workers(1) else {
        return;
    };
    skips_the_drain_of_a_gone_vm(
        &drill,
        &workers[0],
        "cluster-api-openstack-gone-behind-budget",
    );
}
