//! The alert rules, their runbooks and the example route.

use serde_json::Value;

use super::stack::program;
use crate::deployment::pod::{items, text};
use crate::deployment::{read, read_yaml};
use crate::support::repository;
use crate::support::run::{Run, auditor};

const CASES: [&str; 5] = [
    "alerts/tests/findings.yaml",
    "alerts/tests/hosts.yaml",
    "alerts/tests/lifecycle.yaml",
    "alerts/tests/owners.yaml",
    "alerts/tests/roots.yaml",
];

fn alerts() -> Vec<Value> {
    let rules = read_yaml("alerts/rules.yaml");
    items(&rules["groups"])
        .flat_map(|group| items(&group["rules"]))
        .filter(|it| it["alert"].is_string())
        .cloned()
        .collect()
}

#[test]
#[ignore = "needs tests/run"]
fn promtool_passes_every_case() {
    Run::of(
        program("promtool")
            .args(["check", "rules", "--lint-fatal"])
            .arg(repository("alerts/rules.yaml")),
    )
    .ok();
    Run::of(
        program("promtool")
            .args(["test", "rules"])
            .args(CASES.map(repository)),
    )
    .ok();
}

#[test]
#[ignore = "needs tests/run"]
fn the_example_route_pages_for_our_critical_alerts_alone() {
    let config = repository("alerts/alertmanager.yaml");
    Run::of(program("amtool").arg("check-config").arg(&config)).ok();
    let alerts = alerts();
    let ours = alerts.iter().map(|alert| {
        let severity = text(&alert["labels"]["severity"]);
        let receiver = match severity {
            "critical" => "pager",
            "warning" => "tickets",
            _ => "nobody",
        };
        (text(&alert["alert"]), severity, receiver)
    });
    let openshifts = [
        "MachineWithoutValidNode",
        "MachineWithNoRunningPhase",
        "MachineNotYetDeleted",
        "MachineAPIOperatorMetricsCollectionFailing",
        "MachineHealthCheckUnterminatedShortCircuit",
    ];
    let theirs = openshifts
        .into_iter()
        .flat_map(|name| ["warning", "critical"].map(|severity| (name, severity, "nobody")));
    for (name, severity, receiver) in ours.chain(theirs) {
        let mut amtool = program("amtool");
        amtool
            .args([
                "config",
                "routes",
                "test",
                "--verify.receivers",
                receiver,
                "--config.file",
            ])
            .arg(&config);
        Run::of(
            amtool
                .arg(format!("alertname={name}"))
                .arg(format!("severity={severity}")),
        )
        .ok();
    }
}

#[test]
fn each_alert_has_a_runbook_with_steps_a_firing_case_and_a_quiet_one() {
    let (runbooks, files) = (read("docs/runbooks.md"), CASES.map(read_yaml));
    let cases = || {
        files
            .iter()
            .flat_map(|file| items(&file["tests"]))
            .flat_map(|test| items(&test["alert_rule_test"]))
    };
    for alert in alerts() {
        let name = text(&alert["alert"]);
        assert_eq!(
            alert["annotations"]["runbook"],
            format!("machine-auditor explain {name}")
        );
        let section = runbooks
            .split("\n## ")
            .find(|section| section.lines().next() == Some(name));
        assert!(
            section.is_some_and(|section| section.contains("\n2. ")),
            "{name} has no runbook with steps"
        );
        for fires in [true, false] {
            let is_case = |case: &Value| {
                case["alertname"] == name && (items(&case["exp_alerts"]).count() > 0) == fires
            };
            assert!(
                cases().any(is_case),
                "{name} has no case with firing={fires}"
            );
        }
    }
}

#[test]
fn each_check_has_an_alert() {
    let report = Run::of(&mut auditor([
        "audit",
        "--from=examples/cluster.yaml",
        "--output=json",
    ]))
    .report();
    let alerts = alerts();
    assert!(items(&report.0["checks"]).count() > 0);
    for check in items(&report.0["checks"]) {
        let selector = format!("check={}", check["name"]);
        assert!(
            alerts
                .iter()
                .any(|alert| text(&alert["expr"]).contains(&selector)),
            "no alert selects {selector}"
        );
    }
}
