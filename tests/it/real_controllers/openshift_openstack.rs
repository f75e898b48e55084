//! OpenShift's controllers on the real OpenStack.

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::drill::Drill;
use super::openshift::*;
use super::program::supplied;
use crate::clouds::openstack::credentials;
use crate::real_openstack::{Project, certificate};
use crate::support::objects::*;

const PROVIDER: (&str, &str) = ("openshift-openstack", NO_MIGRATION);
const PROVIDER_OF_2021: (&str, &str) = ("openshift-4.7-openstack", "");

fn provider_spec() -> Value {
    crate::clouds::openstack::provider_spec().with(json!({
        "apiVersion": "machine.openshift.io/v1alpha1", "flavor": "small", "image": "rhcos",
        "networks": [{"filter": {"name": "machines"}}], "userDataSecret": {"name": "user-data"},
        "tags": [format!("openshiftClusterID={CLUSTER}")], "serverMetadata": {"openshiftClusterID": CLUSTER},
    }))
}

fn with_hosts(
    provider: (&'static str, &str),
    names: &[&str],
) -> Option<(Drill<Project>, Vec<String>)> {
    supplied(&[provider.0, MACHINE_SETS, NODE_LINK, HEALTH_CHECKS])?;
    let project = Project::create();
    let objects = vec![
        infrastructure("OpenStack").with(json!({"status": {"platformStatus": {"openstack": {}}}})),
        credentials(project.auth()).with(json!({"stringData": {"cacert": certificate()}})),
        config_map(
            "openshift-config",
            "cloud-provider-config",
            json!({"ca-bundle.pem": certificate()}),
        ),
    ];
    let drill = start(project, objects, provider);
    // One at a time, or the provider of 2021 takes one's server for the other's.
    for (name, count) in names.iter().zip(1..) {
        drill.cluster.create(lone_machine(name, &provider_spec()));
        drill.await_hosts(count);
    }
    let hosts = drill.begin(names.len());
    Some((drill, hosts))
}

#[test]
#[ignore = "needs tests/run"]
fn scaling_both_ways_is_calm_and_leaks_no_port() {
    let Some((drill, _)) = with_hosts(PROVIDER, &["a"]) else {
        return;
    };
    drill.calmly(|| {
        let workers = drill.cluster.create(pool("workers", 2, &provider_spec()));
        drill.await_hosts(3);
        drill
            .cluster
            .patch(&workers, json!({"spec": {"replicas": 0}}));
        drill.await_hosts(1);
    });
    drill.stage("openshift-openstack-scaled", &[]);
    assert_eq!(drill.cloud.ports(), ["a-0"]);
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_machine_whose_vm_was_deleted_first_goes_by_itself_and_its_leaked_port_is_told() {
    let Some((drill, hosts)) = with_hosts(PROVIDER, &["w-1", "w-10"]) else {
        return;
    };
    drill.cloud.destroy_vm(&hosts[0]);
    drill.await_phase(&hosts[0], "Failed");
    drill.stage(
        "openshift-openstack-vm-deleted",
        &[(&hosts[0], "failed/instance-gone")],
    );
    drill.delete_machine(&hosts[0]);
    drill.await_gone(&hosts[0]);
    drill.stage(
        "openshift-openstack-port-leaked",
        &[("w-1-0", "leaked-resource/port")],
    );
    drill.end(&[&hosts[0]]);
}

/// It searches by a pattern, finds the neighbour, and then gets a 404 for its own id for ever.
#[test]
#[ignore = "needs tests/run"]
fn in_2021_a_machine_whose_vm_was_deleted_first_is_stuck_until_it_is_healed() {
    let Some((drill, hosts)) = with_hosts(PROVIDER_OF_2021, &["w-1", "w-10"]) else {
        return;
    };
    let host = &hosts[0];
    drill.cloud.destroy_vm(host);
    drill.workload.call(
        "DELETE",
        &format!("/api/v1/namespaces/default/pods/{host}?gracePeriodSeconds=0"),
        None,
    );
    drill.delete_machine(host);
    drill.stage(
        "openshift-2021-vm-deleted",
        &[(host, "stuck-deleting/instance-gone")],
    );
    drill.stays(host, "Deleting");
    drill.heals(host, "release-finalizer");
    drill.await_no_trace(host);
    drill.end(&[host]);
}
