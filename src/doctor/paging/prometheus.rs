//! Whether one Prometheus takes both the auditor's scrape and its rules.

use serde_json::Value;

use super::objects::{
    Installed, Selection, is_openshifts, is_scaled_down, items_at, namespace_of, path_of, probe,
    remedy, text_at,
};
use crate::doctor::read_only::ReadOnly;
use crate::kube::Client;
use crate::model::Probe;

const ON_OPENSHIFT: &str = "Set enableUserWorkload: true in the ConfigMap openshift-monitoring/cluster-monitoring-config. Or use the platform's Prometheus: set the chart's value monitoring.platform=true, and label the namespace machine-auditor with openshift.io/cluster-monitoring=true.";

/// The one that comes nearest to taking both.
pub fn likeliest(installed: &Installed) -> Option<&Value> {
    installed.servers.iter().max_by_key(|server| {
        let scrape = installed
            .scrape
            .as_ref()
            .map(|scrape| installed.selection(server, "serviceMonitor", scrape));
        let rules = installed.selection(server, "rule", &installed.rules);
        (
            scrape.unwrap_or(rules).min(rules),
            !is_scaled_down(server),
            scrape,
            rules,
        )
    })
}

pub fn scrape(installed: &Installed, server: &Value) -> Probe {
    let Some(scrape) = &installed.scrape else {
        return probe("scrape").skipped("the auditor has no ServiceMonitor, and whether a Pushgateway is scraped cannot be seen from here");
    };
    let selected = selects(installed, server, ("scrape", "serviceMonitor"), scrape);
    let names_a_file = items_at(scrape, "/spec/endpoints")
        .iter()
        .any(|endpoint| endpoint.get("bearerTokenFile").is_some());
    let refuses_files =
        server.pointer("/spec/arbitraryFSAccessThroughSMs/deny") == Some(&Value::Bool(true));
    if selected.has_failed() || !(names_a_file && refuses_files) {
        return selected;
    }
    let remedy = match is_openshifts(server) {
        true => {
            "Label the namespace machine-auditor with openshift.io/cluster-monitoring=true, or unset the chart's values monitoring.platform and monitoring.tlsSecret."
        }
        false => {
            "Unset the chart's value monitoring.tlsSecret, or spec.arbitraryFSAccessThroughSMs.deny of that Prometheus."
        }
    };
    selected.failed(
        format!(
            "Prometheus {} refuses a ServiceMonitor that has it send its own token",
            path_of(server)
        ),
        remedy,
    )
}

/// Only for a scrape that sends a token.
pub async fn token(api: &ReadOnly<Client>, installed: &Installed, server: &Value) -> Option<Probe> {
    installed
        .scrape
        .as_ref()?
        .pointer("/spec/endpoints/0/bearerTokenFile")?;
    let name = match text_at(server, "/spec/serviceAccountName") {
        "" => "default",
        name => name,
    };
    let (probe, account) = (
        probe("token"),
        format!("ServiceAccount {}/{name}", namespace_of(server)),
    );
    Some(
        match api.may_account_scrape(namespace_of(server), name).await {
            Ok(true) => probe.passed(format!("{account} may get /metrics")),
            Ok(false) => probe.failed(
                format!("{account} may not get /metrics"),
                "Bind it to a ClusterRole that allows get on the non-resource URL /metrics.",
            ),
            Err(error) => probe.skipped(format!("cannot ask what {account} may do: {error}")),
        },
    )
}

pub fn rules(installed: &Installed, server: &Value) -> Probe {
    selects(installed, server, ("rules", "rule"), &installed.rules)
}

fn selects(
    installed: &Installed,
    server: &Value,
    (name, stem): (&str, &str),
    object: &Value,
) -> Probe {
    let (probe, path) = (probe(name), path_of(server));
    match installed.selection(server, stem, object) {
        Selection::Selected if is_scaled_down(server) => probe.failed(
            format!("Prometheus {path} has no replicas"),
            "Raise its spec.replicas.",
        ),
        Selection::Selected => probe.passed(format!("selected by Prometheus {path}")),
        Selection::OtherNamespaces if is_openshifts(server) => probe.failed(
            "no Prometheus of OpenShift's looks in the auditor's namespace",
            ON_OPENSHIFT,
        ),
        other => probe.failed(
            format!("not selected by Prometheus {path}"),
            remedy(server, stem, other),
        ),
    }
}
