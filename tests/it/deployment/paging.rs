//! What the chart finds of a monitoring stack, and what `doctor` says of the way to a pager.

use serde_json::{Value, json};

use super::install::helm_install;
use super::pod::items;
use super::read;
use crate::support::checkup::Checkup;
use crate::support::cluster::{Cluster, Crd};
use crate::support::objects::Edit;
use crate::support::repository;
use crate::support::run::Run;

const GROUP: &str = "monitoring.coreos.com";
const PLATFORM: &str = "openshift-monitoring";
const USER: &str = "openshift-user-workload-monitoring";
const WAY: [&str; 4] = ["scrape", "rules", "network", "route"];

fn with_the_operator(cluster: Cluster, namespaces: &[&str]) -> Cluster {
    let crd = |kind, version, file| Crd(GROUP, kind, version, "Namespaced", Some(file));
    cluster.install(&[
        crd("ServiceMonitor", "v1", "monitoring-servicemonitors"),
        crd("PrometheusRule", "v1", "monitoring-prometheusrules"),
        crd("Prometheus", "v1", "monitoring-prometheuses"),
        crd("Alertmanager", "v1", "monitoring-alertmanagers"),
        crd(
            "AlertmanagerConfig",
            "v1alpha1",
            "monitoring-alertmanagerconfigs",
        ),
    ]);
    for name in namespaces {
        cluster
            .create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    }
    cluster
}

fn object(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": format!("{GROUP}/v1"), "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

fn prometheus(namespace: &str, labels: &Value, namespaces: &Value, alerts_to: &str) -> Value {
    let spec = json!({
        "serviceMonitorSelector": labels, "ruleSelector": labels,
        "serviceMonitorNamespaceSelector": namespaces, "ruleNamespaceSelector": namespaces,
        "alerting": {"alertmanagers": [{"namespace": alerts_to, "name": "alertmanager", "port": "web"}]},
    });
    object("Prometheus", namespace, "main", spec)
}

fn selecting_all_configs() -> Value {
    json!({"alertmanagerConfigSelector": {}, "alertmanagerConfigNamespaceSelector": {}})
}

fn pager() -> Value {
    json!({"monitoring": {"pager": {"webhookConfigs": [{"url": "http://127.0.0.1:1/hook"}]}}})
}

fn doctor(cluster: &Cluster) -> Checkup {
    cluster.use_account("machine-auditor", "machine-auditor");
    Run::of(&mut cluster.auditor(&["doctor", "-ojson"])).checkup()
}

#[track_caller]
fn assert_leads_to_a_pager(checkup: &Checkup) {
    WAY.iter().for_each(|step| checkup.says(step, &["passed"]));
}

#[test]
#[ignore = "needs tests/run"]
fn under_kube_prometheus_stack_each_gap_has_its_value_and_the_chart_finds_them_all() {
    let cluster = with_the_operator(Cluster::bare(), &["observability"]);
    let plain = json!({"openshift": false});
    let notes = helm_install(&cluster, "machine-auditor", &plain);
    assert!(
        notes.contains("Found no Prometheus") && notes.contains("Nobody is paged"),
        "{notes}"
    );
    doctor(&cluster).says("prometheus", &["failed", "no Prometheus object"]);

    let release = json!({"matchLabels": {"release": "stack"}});
    cluster.create(prometheus(
        "observability",
        &release,
        &json!({}),
        "observability",
    ));
    cluster.create(object(
        "Alertmanager",
        "observability",
        "main",
        selecting_all_configs(),
    ));
    let checkup = doctor(&cluster);
    for step in ["scrape", "rules"] {
        checkup.says(
            step,
            &["failed", r#"{\"release\":\"stack\"}"#, "monitoring.labels"],
        );
    }
    checkup.says(
        "network",
        &[
            "failed",
            "Add observability to",
            "networkPolicy.fromNamespaces",
        ],
    );
    checkup.says(
        "route",
        &["skipped", "a Secret that this account cannot read"],
    );

    let notes = helm_install(&cluster, "machine-auditor", &plain.with(pager()));
    assert!(
        notes.contains("Found Prometheus observability/main"),
        "{notes}"
    );
    assert_leads_to_a_pager(&doctor(&cluster));
    cluster.create(object("Alertmanager", "observability", "other", json!({})));
    doctor(&cluster).says("route", &["skipped", "only some Alertmanagers"]);
    cluster.kubectl(&["-n=observability", "delete", "alertmanager/other"]);
    for (kind, step) in [("Alertmanager", "route"), ("Prometheus", "scrape")] {
        cluster.patch(
            &object(kind, "observability", "main", json!({})),
            json!({"spec": {"replicas": 0}}),
        );
        doctor(&cluster).says(step, &["failed", "no replicas"]);
    }
    let sidecars = cluster.kubectl(&[
        "get",
        "configmaps",
        "-A",
        "-l=grafana_dashboard=1",
        "-ojson",
    ]);
    let sidecars: Value = serde_json::from_str(&sidecars).unwrap();
    let shipped: Value = serde_json::from_str(
        sidecars["items"][0]["data"]["machine-auditor.json"]
            .as_str()
            .unwrap(),
    )
    .unwrap();
    assert_eq!(
        shipped,
        serde_json::from_str::<Value>(&read("dashboards/overview.json")).unwrap()
    );
}

#[test]
#[ignore = "needs tests/run"]
fn on_openshift_it_follows_either_prometheus_and_sees_a_route_that_comes_too_late() {
    let cluster = with_the_operator(Cluster::openshift(), &[PLATFORM, USER]);
    let label = "openshift.io/cluster-monitoring";
    cluster.create(prometheus(
        PLATFORM,
        &json!({}),
        &json!({"matchLabels": {label: "true"}}),
        PLATFORM,
    ));
    cluster.create(object("Alertmanager", PLATFORM, "main", json!({})));
    helm_install(&cluster, "default", &json!({}));
    doctor(&cluster).says("scrape", &["failed", "enableUserWorkload: true"]);

    let of_users =
        json!({"matchExpressions": [{"key": label, "operator": "NotIn", "values": ["true"]}]});
    let no_files = json!({"spec": {"arbitraryFSAccessThroughSMs": {"deny": true}}});
    let for_users =
        cluster.create(prometheus(USER, &json!({}), &of_users, PLATFORM).with(no_files));
    let secret = cluster.create(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "alertmanager-main", "namespace": PLATFORM}}));
    let routed = |is_ours_first: bool| {
        let mut config = super::read_yaml("alerts/alertmanager.yaml");
        let routes = config["route"]["routes"].as_array_mut().unwrap();
        let stock = json!({"matchers": ["severity = critical"], "receiver": "Critical"});
        routes.insert(if is_ours_first { routes.len() } else { 0 }, stock);
        cluster.patch(
            &secret,
            json!({"stringData": {"alertmanager.yaml": config.to_string()}}),
        );
        let run = cluster.as_a_person(&["doctor", "-ojson"]);
        assert!(!run.stdout.contains("pager.example"));
        run.checkup()
    };
    assert_leads_to_a_pager(&routed(true));
    routed(false).says(
        "route",
        &["failed", "Critical", "tells nobody", "monitoring.pager"],
    );

    helm_install(&cluster, "default", &pager());
    doctor(&cluster).says("route", &["failed", "enableAlertmanagerConfig: true"]);
    cluster.create(object(
        "Alertmanager",
        USER,
        "user-workload",
        selecting_all_configs(),
    ));
    cluster.patch(
        &for_users,
        json!({"spec": prometheus(USER, &json!({}), &of_users, USER)["spec"]}),
    );
    assert_leads_to_a_pager(&doctor(&cluster));

    helm_install(
        &cluster,
        "default",
        &json!({"monitoring": {"platform": true}}),
    );
    assert_leads_to_a_pager(&routed(true));
    doctor(&cluster).says("token", &["failed", "openshift-monitoring/default"]);
    cluster.kubectl(&[
        "create",
        "clusterrolebinding",
        "scraper",
        "--clusterrole=system:monitoring",
        "--serviceaccount=openshift-monitoring:default",
    ]);
    doctor(&cluster).says("token", &["passed"]);
    cluster.kubectl(&[
        "label",
        "namespace",
        "machine-auditor",
        &format!("{label}-"),
    ]);
    doctor(&cluster).says("scrape", &["failed", "its own token", label]);
}

#[test]
#[ignore = "needs tests/run"]
fn every_object_is_held_to_its_schema() {
    let cluster = with_the_operator(Cluster::openshift(), &["machine-auditor"]);
    let key = json!({"name": "pagerduty", "key": "key"});
    let all = json!({"testPage": true, "runbookUrl": "https://wiki.example/runbooks", "pager": {"pagerdutyConfigs": [{"routingKey": key}]}});
    for monitoring in [
        json!({}),
        json!({"platform": true}),
        all.with(json!({"tlsSecret": "tls"})),
    ] {
        let values = cluster.file(
            "values.json",
            &json!({"monitoring": monitoring}).to_string(),
        );
        let mut helm = cluster.client("helm");
        helm.args([
            "template",
            "--namespace=machine-auditor",
            "--values",
            &values,
        ]);
        let rendered = Run::of(helm.arg(repository("deploy/chart"))).ok().stdout;
        let file = cluster.file("chart.yaml", &rendered);
        let made = cluster.kubectl(&[
            "create",
            "--validate=strict",
            "--dry-run=server",
            "-oname",
            "-f",
            &file,
        ]);
        let has_route = monitoring.get("pager").is_some();
        assert_eq!(made.contains("alertmanagerconfig"), has_route, "{made}");
        assert!(
            made.contains("configmap/machine-auditor-dashboard\n"),
            "{made}"
        );

        let objects: Vec<Value> = serde_saphyr::from_multiple(&rendered).unwrap();
        let rules = objects
            .iter()
            .find(|it| it["kind"] == "PrometheusRule")
            .unwrap();
        let rules = items(&rules["spec"]["groups"]).flat_map(|group| items(&group["rules"]));
        for alert in rules.filter(|rule| rule["alert"].is_string()) {
            assert_eq!(alert["labels"]["namespace"] == "machine-auditor", has_route);
            let link = alert["annotations"]["runbook_url"].as_str();
            assert!(
                link.is_none_or(|link| link.starts_with("https://")),
                "{link:?}"
            );
        }
    }
}
