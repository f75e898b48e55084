//! The Grafana dashboards: their form, and the value of every query.

mod clusters;
mod console;
mod fleet;
mod overview;
mod panels;

use std::process::Command;

use serde_json::{Value, json};

use crate::deployment::pod::items;
use crate::deployment::read;
use crate::support::run::Run;
use crate::support::{lab, repository};
use clusters::{ThreeClusters, second};
use panels::{ALL, Panels};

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
    assert_only_a_fresh_report_is_well(&clusters);
    clusters.stop_the_daemon();
    fleet::assert_a_silent_cluster_keeps_its_row(&clusters);
}

fn assert_only_a_fresh_report_is_well(clusters: &ThreeClusters) {
    let when_pushed = second(&clusters.calm.0["now"]).to_string();
    for name in ["overview", "fleet"] {
        let mut panels = Panels::of(name, clusters, [ALL, "calm|pay"]);
        panels.is("Not well", 2);
        let earlier = panels.dashboard.to_string().replace("time()", &when_pushed);
        panels.dashboard = serde_json::from_str(&earlier).unwrap();
        panels.is("Not well", 1);
    }
}

/// Grafana gives a tile with no value the colour of its first step.
#[test]
fn no_tile_is_green_without_a_value() {
    for dashboard in ["overview", "fleet"].map(dashboard) {
        for tile in items(&dashboard["panels"]).filter(|panel| panel["type"] == "stat") {
            let first = &tile["fieldConfig"]["defaults"]["thresholds"]["steps"][0];
            assert_ne!(first["color"], "green", "{}", tile["title"]);
        }
    }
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
