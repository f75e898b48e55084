//! Follows an alert from the auditor to a receiver, as far as the cluster lets it be read.

mod alertmanager;
mod network;
mod objects;
mod prometheus;
mod routing;

use super::read_only::ReadOnly;
use crate::kube::Client;
use crate::model::Probe;
use objects::{Installed, probe};

pub async fn check(api: &ReadOnly<Client>) -> Vec<Probe> {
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
    let mut probes = vec![
        prometheus::scrape(&installed, server),
        prometheus::rules(&installed, server),
    ];
    probes.push(network::check(api, &installed, server).await);
    probes.extend(prometheus::token(api, &installed, server).await);
    probes.push(alertmanager::check(api, &installed, server).await);
    probes
}
