//! Follows an alert from the auditor to a receiver, as far as the cluster lets it be read.

mod alertmanager;
mod network;
mod objects;
mod prometheus;
mod routing;

use crate::kube::Objects;
use crate::model::Probe;
use objects::{Installed, probe};

pub async fn check(api: &dyn Objects) -> Vec<Probe> {
    let installed = match Installed::read(api).await {
        Ok(installed) => installed,
        Err(why) => return vec![probe("prometheus").skipped(why)],
    };
    let Some(server) = prometheus::likeliest(&installed) else {
        return vec![probe("prometheus").failed(
            "the cluster has no Prometheus object, so nothing reads the auditor's rules",
            "Install a Prometheus, or set monitoring.enabled=false and give yours the scrape and alerts/rules.yaml.",
        )];
    };
    vec![
        prometheus::scrape(&installed, server),
        prometheus::rules(&installed, server),
        network::check(api, &installed, server).await,
        alertmanager::check(api, &installed, server).await,
    ]
}
