//! The chart, the manifests and the daemon, as an operator would run them.

pub mod chart;
mod credentials;
mod cronjob;
mod daemon;
mod exposure;
mod image;
pub mod install;
mod namespaces;
mod paging;
pub mod pod;
mod release;
mod upgrade;

use std::fs;

use crate::support::cluster::{Cluster, Crd};
use crate::support::repository;

pub const OPERATOR_CRDS: [Crd; 3] = [
    Crd(
        "monitoring.coreos.com",
        "ServiceMonitor",
        "v1",
        "Namespaced",
        None,
    ),
    Crd(
        "monitoring.coreos.com",
        "PrometheusRule",
        "v1",
        "Namespaced",
        None,
    ),
    Crd(
        "cloudcredential.openshift.io",
        "CredentialsRequest",
        "v1",
        "Namespaced",
        None,
    ),
];

pub fn read(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

pub fn read_yaml(path: &str) -> serde_json::Value {
    serde_saphyr::from_str(&read(path)).unwrap()
}

/// The API server refuses any field that it does not know.
pub fn apply(cluster: &Cluster, manifest: &str) {
    let file = format!(
        "--filename={}",
        repository("deploy/manifests").join(manifest).display()
    );
    cluster.kubectl(&["apply", "--validate=strict", &file]);
}
