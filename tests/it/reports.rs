//! The cases of tests/fixtures/reports, whose README says what each key means.

use regex::RegexBuilder;
use serde_json::Value;

use crate::support::repository;
use crate::support::run::{Run, auditor};

fn run(case: &str, arguments: &[&str]) -> Run {
    Run::of(auditor(arguments).current_dir(repository("tests/fixtures/reports").join(case)))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn fits(finding: &Value, wanted: &Value) -> bool {
    let equals = |wanted: &Value, found: &Value| wanted.is_null() || wanted == found;
    let matches = |key: &str, fields: &[&str]| {
        let pattern = RegexBuilder::new(wanted[key].as_str().unwrap_or_default())
            .case_insensitive(true)
            .build()
            .unwrap();
        fields
            .iter()
            .any(|field| pattern.is_match(&finding[*field].to_string()))
    };
    equals(&wanted["name"], &finding["object"]["name"])
        && ["check", "cause", "reason", "severity"]
            .iter()
            .all(|key| equals(&wanted[key], &finding[key]))
        && matches("says", &["summary"])
        && matches("mentions", &["summary", "evidence", "advice"])
}

/// What is wrong with the answer to one case.
fn faults(case: &str, row: &Value) -> Vec<String> {
    let mut arguments = vec!["audit", "-ojson"];
    arguments.extend(items(&row["args"]).iter().map(|it| it.as_str().unwrap()));
    if let Some(refusal) = row["refusal"].as_str() {
        run(case, &arguments).fails(2, &[refusal]);
        return Vec::new();
    }
    let report = run(case, &arguments).report();
    let is_found = |wanted: &&Value| {
        let recent = items(&report.0["recent"])
            .iter()
            .filter(|_| wanted["recent"] == true);
        report
            .findings()
            .iter()
            .chain(recent)
            .any(|finding| fits(finding, wanted))
    };
    let is_unwanted = |it: &&Value| {
        items(&row["never"]).contains(&it["check"])
            || (row["calm"] == true && it["severity"] != "info")
    };
    let missing = items(&row["findings"])
        .iter()
        .filter(|wanted| !is_found(wanted));
    let missing = missing.map(|wanted| format!("{case}: no {wanted} in {}", report.0["findings"]));
    missing
        .chain(
            report
                .findings()
                .iter()
                .filter(is_unwanted)
                .map(|it| format!("{case}: unwanted {it}")),
        )
        .collect()
}

#[test]
fn every_case_gets_its_expected_findings() {
    let expected: serde_json::Map<String, Value> =
        serde_json::from_str(include_str!("../fixtures/reports/expected.json")).unwrap();
    let runnable = expected.iter().filter(|(_, row)| row["args"].is_array());
    let faults: Vec<String> = runnable.flat_map(|(case, row)| faults(case, row)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn explain_shows_a_condition_that_has_long_been_unmet() {
    let text = run(
        "rancher-plan-not-applied",
        &["explain", "demo-md-a", "--from=input.yaml"],
    )
    .ok()
    .stdout;
    assert!(
        text.contains("10h ago  The Machine has said since: PlanApplied"),
        "{text}"
    );
}

#[test]
fn the_remedy_for_a_bad_spec_comes_before_the_way_past_the_guards() {
    let report = run(
        "invalid-spec-blocks-delete",
        &[
            "audit",
            "-ojson",
            "--from=input.yaml",
            "--inventory=inventory.json",
        ],
    )
    .report();
    let advice = report.finding("stuck-deleting")["advice"].as_str().unwrap();
    assert!(advice.starts_with("Repair its providerSpec"), "{advice}");
}

#[test]
fn one_missing_secret_is_one_row() {
    let table = run(
        "credentials-secret-missing",
        &["audit", "--from=input.yaml"],
    )
    .ok()
    .stdout;
    assert_eq!(
        table
            .matches("stuck-provisioning/unverified: credentials")
            .count(),
        1,
        "{table}"
    );
    assert_eq!(table.matches("gcp-cloud-credentials").count(), 1, "{table}");
    assert!(table.contains("3 Machines  "), "{table}");
}
