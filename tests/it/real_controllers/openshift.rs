//! OpenShift's controllers on an API server of the test's own, on either cloud.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::drill::Drill;
use super::kubelet::Kubelets;
use super::program::Program;
use crate::support::cluster::{Cluster, Crd};
use crate::support::objects::*;

pub const MACHINE_SETS: &str = "openshift-machineset";
pub const NODE_LINK: &str = "openshift-nodelink";
pub const HEALTH_CHECKS: &str = "openshift-healthcheck";
const NO_SERVERS: &str = "--metrics-bind-address=0 --health-addr=0";
pub const NO_MIGRATION: &str = "--feature-gates=MachineAPIMigration=false";

/// `objects` are the cloud's own configuration, and `provider` is its controller with that one's flags.
pub fn start<C: Cloud>(
    cloud: C,
    objects: Vec<Value>,
    (provider, flags): (&'static str, &str),
) -> Drill<C> {
    let (cluster, cloud) = (Arc::new(Cluster::start()), Arc::new(cloud));
    // Without the first the MachineSet controller exits, and without the second no deletion on vSphere ends.
    cluster.install(&[
        Crd("config.openshift.io", "DNS", "v1", "Cluster", None),
        Crd(
            "ipam.cluster.x-k8s.io",
            "IPAddressClaim",
            "v1beta1",
            "Namespaced",
            None,
        ),
    ]);
    cluster.create(json!({"apiVersion": "config.openshift.io/v1", "kind": "DNS", "metadata": {"name": "cluster"}, "spec": {}}));
    cluster.create(secret(
        "user-data",
        json!({"userData": "{}", "disableTemplating": "true"}),
    ));
    cluster.create(deployment());
    objects
        .into_iter()
        .for_each(|object| drop(cluster.create(object)));
    let programs = [
        (provider, format!("{NO_SERVERS} {flags}")),
        (
            MACHINE_SETS,
            format!("{NO_SERVERS} {NO_MIGRATION} --webhook-enabled=false"),
        ),
        (NODE_LINK, String::new()),
        (HEALTH_CHECKS, NO_SERVERS.to_owned()),
    ];
    let programs = programs.map(|(name, flags)| {
        (
            name,
            Program::start(name, &cluster, &format!("--namespace={NAMESPACE} {flags}")),
        )
    });
    let own = ["machines", "machinesets", "machinehealthchecks"]
        .map(|plural| format!("/apis/machine.openshift.io/v1beta1/{plural}"));
    let others = [
        "/apis/config.openshift.io/v1/infrastructures",
        "/apis/apps/v1/deployments",
    ]
    .map(str::to_owned);
    Drill {
        programs: Mutex::new(programs.into()),
        kubelets: Kubelets::start(&cluster, cloud.clone()),
        workload: cluster.clone(),
        cluster,
        cloud,
        lists: [&own[..], &others].concat(),
        config: json!({}),
        things: Mutex::default(),
    }
}

/// It only stands for the controllers, which run as processes.
pub fn deployment() -> Value {
    let labels = json!({"k8s-app": "controller"});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "machine-api-controllers", "namespace": NAMESPACE},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "main"}]}}},
        "status": {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1},
    })
}

pub fn pool(name: &str, replicas: usize, provider_spec: &Value) -> Value {
    let labels = &new_machine("", provider_spec)["metadata"]["labels"];
    let template =
        json!({"metadata": {"labels": labels}, "spec": {"providerSpec": {"value": provider_spec}}});
    machine_set(name, 0).with(json!({"spec": {"replicas": replicas, "template": template}}))
}

/// A Machine of no MachineSet, which nothing replaces.
pub fn lone_machine(name: &str, provider_spec: &Value) -> Value {
    new_machine(name, provider_spec).with(json!({"metadata": {"finalizers": null}, "status": null}))
}

pub fn health_check(max_unhealthy: &str) -> Value {
    stopped_health_check("workers", LONG_AGO)
        .with(json!({"spec": {"maxUnhealthy": max_unhealthy}, "status": null}))
}

pub fn config_map(namespace: &str, name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data})
}
