//! The Grafana dashboards: their form, and the value of every query.

mod clusters;
mod console;
mod fleet;
mod overview;
mod panels;

use std::process::Command;

use serde_json::{Value, json};

use crate::deployment::read;
use crate::support::run::Run;
use crate::support::{lab, repository};
use clusters::ThreeClusters;

fn dashboard(name: &str) -> Value {
    serde_json::from_str(&read(&format!("dashboards/{name}.json"))).unwrap()
}

#[test]
#[ignore = "needs tests/run"]
fn every_query_has_the_right_value_for_three_clusters() {
    let mut clusters = ThreeClusters::start();
    overview::assert_values(&clusters);
    console::assert_agrees_with_the_overview(&clusters);
    fleet::assert_values(&clusters);
    fleet::assert_each_row_leads_to_its_own_overview(&clusters);
    clusters.stop_the_daemon();
    fleet::assert_a_silent_cluster_keeps_its_row(&clusters);
}

#[test]
#[ignore = "needs tests/run"]
fn both_are_valid_by_grafanas_own_model() {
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
    check(&dashboard("overview")).ok();
    check(&dashboard("fleet")).ok();

    let mut spoilt = dashboard("overview");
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
