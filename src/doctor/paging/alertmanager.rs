//! Whether an Alertmanager has a route from a critical alert of the auditor's to somebody.

use secrecy::ExposeSecret;
use serde_json::Value;

use super::objects::{
    Installed, OPERATOR, Selection, is_openshifts, is_scaled_down, items_at, list, namespace_of,
    path_of, probe, remedy, text_at,
};
use super::routing::{self, Destination};
use crate::kube::Objects;
use crate::model::{AUDITOR, Probe, ProbeStatus};

const GIVE_A_ROUTE: &str = "Set the chart's value monitoring.pager, or put the routes of alerts/alertmanager.yaml before Alertmanager's own.";
const ON_OPENSHIFT: &str = "Set alertmanager: {enabled: true, enableAlertmanagerConfig: true} in the ConfigMap openshift-user-workload-monitoring/user-workload-monitoring-config.";

pub async fn check(api: &dyn Objects, installed: &Installed, server: &Value) -> Probe {
    let targets = items_at(server, "/spec/alerting/alertmanagers");
    if targets.is_empty()
        && server
            .pointer("/spec/additionalAlertManagerConfigs")
            .is_none()
    {
        return probe("route").failed(
            format!("Prometheus {} sends its alerts nowhere", path_of(server)),
            "Name an Alertmanager in its spec.alerting.alertmanagers.",
        );
    }
    let both = futures::try_join!(
        list(api, OPERATOR, "Alertmanager", ""),
        list(api, OPERATOR, "AlertmanagerConfig", AUDITOR)
    );
    let (managers, configs) = match both {
        Ok(both) => both,
        Err(why) => return probe("route").skipped(why),
    };
    let is_sent_to = |manager: &&Value| {
        targets
            .iter()
            .any(|target| match text_at(target, "/namespace") {
                "" => namespace_of(manager) == namespace_of(server),
                namespace => namespace_of(manager) == namespace,
            })
    };
    let mut probes = Vec::new();
    for manager in managers.iter().filter(is_sent_to) {
        probes.push(through(api, installed, manager, &configs).await);
    }
    // A target names a Service, which could lead to any Alertmanager of its namespace.
    let is_passed = |probe: &Probe| probe.status == ProbeStatus::Passed;
    if probes.len() > targets.len() && probes.iter().any(is_passed) && !probes.iter().all(is_passed)
    {
        return probe("route").skipped("only some Alertmanagers of that namespace lead to anybody, and which of them Prometheus uses cannot be seen from here");
    }
    // One way is enough.
    let best = probes
        .into_iter()
        .min_by_key(|probe| (probe.status != ProbeStatus::Passed, probe.has_failed()));
    best.unwrap_or_else(|| {
        probe("route").skipped(format!(
            "the Alertmanager of Prometheus {} is not an object of this cluster",
            path_of(server)
        ))
    })
}

async fn through(
    api: &dyn Objects,
    installed: &Installed,
    manager: &Value,
    configs: &[Value],
) -> Probe {
    let (probe, path) = (probe("route"), path_of(manager));
    if is_scaled_down(manager) {
        return probe.failed(
            format!("Alertmanager {path} has no replicas"),
            "Raise its spec.replicas.",
        );
    }
    let mut unselected = None;
    for config in configs {
        let Some(Destination::Somebody(receiver)) = config.get("spec").and_then(routing::of_a_page)
        else {
            continue;
        };
        match installed.selection(manager, "alertmanagerConfig", config) {
            Selection::Selected => {
                return probe.passed(format!(
                    "Alertmanager {path} sends a page to {receiver:?} of AlertmanagerConfig {}",
                    path_of(config)
                ));
            }
            _ if is_openshifts(manager) => unselected = Some(ON_OPENSHIFT.to_owned()),
            other => unselected = Some(remedy(manager, "alertmanagerConfig", other)),
        }
    }
    match (by_its_own_routes(api, manager).await, unselected) {
        (Ok(Destination::Somebody(receiver)), _) => probe.passed(format!("Alertmanager {path} sends a page to {receiver:?}")),
        (_, Some(remedy)) => probe.failed(format!("Alertmanager {path} does not select the auditor's AlertmanagerConfig"), remedy),
        (Ok(Destination::Nobody(receiver)), None) => {
            probe.failed(format!("Alertmanager {path} sends a page to {receiver:?}, which tells nobody"), GIVE_A_ROUTE)
        }
        (Err(why), None) => probe.skipped(format!("the auditor has no AlertmanagerConfig that leads to anybody, and the routes of Alertmanager {path} {why}")),
    }
}

/// The Secret holds the pager's keys, so the auditor's own role cannot read it, and no error quotes it.
async fn by_its_own_routes(
    api: &dyn Objects,
    manager: &Value,
) -> Result<Destination, &'static str> {
    if manager
        .pointer("/spec/alertmanagerConfiguration/name")
        .is_some()
    {
        return Err("are in an AlertmanagerConfig of its own");
    }
    let name = match text_at(manager, "/spec/configSecret") {
        "" => format!("alertmanager-{}", text_at(manager, "/metadata/name")),
        name => name.to_owned(),
    };
    let secret = api.secret(namespace_of(manager), &name).await;
    let secret = secret
        .map_err(|_| "are in a Secret that this account cannot read; run doctor as an admin too")?;
    let text = secret.data.get("alertmanager.yaml");
    let config: Option<Value> =
        text.and_then(|text| serde_saphyr::from_str(text.expose_secret()).ok());
    config
        .as_ref()
        .and_then(routing::of_a_page)
        .ok_or("could not be followed")
}
