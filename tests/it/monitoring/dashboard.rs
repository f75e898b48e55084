//! The Grafana dashboard.

use std::process::Command;

use serde_json::{Value, json};

use super::stack::Stack;
use crate::deployment::pod::{items, text};
use crate::deployment::read;
use crate::support::objects::CLUSTER;
use crate::support::run::Run;
use crate::support::{lab, repository};

fn dashboard() -> Value {
    serde_json::from_str(&read("dashboards/overview.json")).unwrap()
}

/// For a Prometheus that sees one fleet twice: scraped as cluster `daemon`, and pushed as cluster `cronjob`.
pub fn assert_every_query_answers(stack: &Stack) {
    let dashboard = dashboard();
    let fill = |query: &str, cluster: &str, name: &str| {
        query
            .replace("$cluster_name", name)
            .replace("$cluster", cluster)
    };
    let panel = |title: &str| {
        items(&dashboard["panels"])
            .find(|it| it["title"] == title)
            .unwrap()
    };
    for (cluster, name, clusters) in [
        ("daemon", ".*", 1),
        ("cronjob", ".*", 1),
        (".*", CLUSTER, 1),
        (".*", ".*", 2),
    ] {
        let ask = |target: &Value| stack.query(&fill(text(&target["expr"]), cluster, name));
        for target in items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"])) {
            assert!(
                !ask(target).is_empty(),
                "no data for {cluster}, {name}: {}",
                target["expr"]
            );
        }
        assert_eq!(
            ask(&panel("Critical")["targets"][0])[0]["value"][1],
            clusters.to_string()
        );
        let rows = ask(&panel("Findings")["targets"][0]);
        assert_eq!(rows.len(), 3 * clusters);
        for row in rows {
            assert!(
                row["metric"]["api"] == "machine-api" && row["value"][1] != "-1",
                "{row}"
            );
        }
    }
    for variable in items(&dashboard["templating"]["list"]).filter(|it| it["type"] == "query") {
        let query = fill(text(&variable["query"]), ".*", ".*");
        let (series, label) = query
            .trim_start_matches("label_values(")
            .trim_end_matches(')')
            .rsplit_once(", ")
            .unwrap();
        assert!(
            items(&stack.api(&format!("label/{label}/values"), &[("match[]", series)])).count() > 0,
            "{query}"
        );
    }
}

#[test]
#[ignore = "needs tests/run"]
fn it_is_valid_by_grafanas_own_model() {
    let check = |dashboard: &Value| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, dashboard.to_string()).unwrap();
        let mut python = Command::new(format!("{}/venv/bin/python", lab("LAB_MONITORING")));
        Run::of(
            python
                .arg(repository("tests/lab/grafana_check.py"))
                .arg(file.path()),
        )
    };
    check(&dashboard()).ok();

    let mut spoilt = dashboard();
    spoilt["panels"][1]["options"]["colorMode"] = json!("loud");
    spoilt["panels"][1]["targets"][0]["expression"] = json!("up");
    spoilt["panels"][2]["type"] = json!("statistic");
    check(&spoilt).fails(
        1,
        &[
            "color_mode cannot be 'loud'",
            "expression is not in the schema",
            "unknown kind of Panel",
        ],
    );
}
