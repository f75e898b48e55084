//! What was not seen is never called well.

use serde_json::{Value, json};

use super::estate::{Estate, ago, says};
use crate::deployment::pod::items;
use crate::deployment::read_yaml;
use crate::support::objects::{Edit, serving_request};
use crate::support::repository;

#[test]
fn well_needs_every_machine_node_and_owner() {
    let report = Estate::new().is("well", &[]);
    let applies =
        |name| items(&report.0["checks"]).any(|it| it["name"] == name && it["applies"] == true);
    assert!(applies("pool-stuck") && !applies("state-stale"));
    for kind in [
        "Node",
        "Machine",
        "AcmeMachine",
        "Cluster",
        "AcmeCluster",
        "AcmeControlPlane",
        "MachineDeployment",
        "MachineSet",
    ] {
        let estate = Estate::new().without(kind);
        estate.is("unknown", &[]);
        let table = estate.run(&["audit"]).ok().stdout;
        assert!(
            !table.contains("No findings") && table.contains("pass them with --from"),
            "{table}"
        );
    }
}

#[test]
fn well_needs_the_machine_pool_that_a_machine_names() {
    let in_pool = json!({"metadata": {"labels": {"cluster.x-k8s.io/pool-name": "spot"}}});
    let report = Estate::new()
        .edit("Machine/worker", in_pool)
        .is("unknown", &[]);
    assert!(
        report.0["unseen"].to_string().contains("machine-pools"),
        "{}",
        report.0["unseen"]
    );
}

#[test]
fn every_form_shows_the_one_value_whatever_the_filter() {
    let silent = |minutes| {
        Estate::new().edit(
            "Node/worker",
            says(["Ready", "Unknown", "NodeStatusUnknown", ""], minutes),
        )
    };
    let cases = [
        (
            Estate::new(),
            "No findings. Health: well. VMs were not read",
            "verdict well",
        ),
        (silent(6), "Health: unknown. 1 host down", "verdict unread"),
        (silent(60), "Health: ill.", "verdict warning"),
    ];
    for (estate, line, badge) in cases {
        let shown = |format| {
            estate
                .run(&["audit", "--severity=critical", format])
                .ok()
                .stdout
        };
        assert!(shown("-otable").contains(line), "{}", shown("-otable"));
        assert!(shown("-ohtml").contains(badge));
    }
}

/// The ill cases that are one list of objects.
fn ill_cases() -> Vec<(Vec<Value>, Value)> {
    let expected = read_yaml("tests/fixtures/reports/expected.json");
    let is_plain = |row: &Value| {
        row["args"] == json!(["--from", "input.yaml", "--now", "2026-03-10T12:00:00Z"])
            && row["findings"].is_array()
    };
    let paths = expected
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, row)| is_plain(row))
        .map(|(case, _)| format!("tests/fixtures/reports/{case}/input.yaml"));
    let is_one_list = |path: &String| {
        !std::fs::read_to_string(repository(path))
            .unwrap()
            .contains("\n---")
    };
    let of_reports = paths
        .filter(is_one_list)
        .map(|path| Estate(items(&read_yaml(&path)["items"]).cloned().collect()));
    // These lack nothing, so only their fault keeps them from being well.
    let faults = [
        (
            "Node/worker",
            says(["Ready", "False", "KubeletNotReady", ""], 60),
        ),
        (
            "AcmeMachine/worker",
            says(["Attached", "False", "Lost", ""], 60),
        ),
        (
            "AcmeCluster",
            says(["NetworkReady", "False", "Lost", ""], 60),
        ),
        ("AcmeControlPlane", json!({"spec": {"replicas": 3}})),
        ("MachineDeployment", json!({"spec": {"replicas": 3}})),
    ];
    let whole = faults.map(|(which, patch)| Estate::new().edit(which, patch));
    let audited = |estate: Estate| {
        let report = estate.run(&["audit", "-ojson"]).report().0;
        (estate.0, report)
    };
    of_reports
        .chain(whole)
        .map(audited)
        .filter(|(_, report)| report["health"] == "ill")
        .collect()
}

#[test]
fn taking_a_list_a_node_or_a_field_away_never_heals_unless_the_fault_goes_with_it() {
    let (cases, mut random) = (ill_cases(), fastrand::Rng::with_seed(1));
    assert!(cases.len() >= 40, "{}", cases.len());
    for (objects, report) in &cases {
        let rounds = if report["unseen"] == json!([]) { 24 } else { 3 };
        for round in 0..rounds {
            let (mut left, index) = (objects.clone(), random.usize(..objects.len()));
            let (kind, name) = (
                objects[index]["kind"].as_str().unwrap(),
                &objects[index]["metadata"]["name"],
            );
            let tells = |it: &Value| {
                report["findings"].to_string().contains(
                    it["involvedObject"]["name"]
                        .as_str()
                        .or(it["metadata"]["name"].as_str())
                        .unwrap(),
                )
            };
            let has_the_fault = match round % 3 {
                0 => {
                    left.retain(|it| it["kind"] != kind);
                    let is_of_hosts = ["Machine", "Node", "Cluster", "ControlPlane"]
                        .iter()
                        .any(|it| kind.ends_with(it));
                    !is_of_hosts && objects.iter().any(|it| it["kind"] == kind && tells(it))
                }
                1 if kind == "Node" => {
                    left.remove(index);
                    items(&report["findings"])
                        .any(|it| it["object"]["kind"] == "Node" && it["object"]["name"] == *name)
                }
                _ => {
                    let part = &mut left[index][["metadata", "spec", "status"][random.usize(..3)]];
                    if let Some(fields) = part.as_object_mut()
                        && let Some(key) = random.choice(fields.keys().cloned().collect::<Vec<_>>())
                    {
                        fields.remove(&key);
                    }
                    tells(&objects[index])
                }
            };
            let run = Estate(left).run(&["audit", "-ojson"]);
            let is_well = run.stdout.contains(r#""health": "well""#);
            assert!(
                !is_well || has_the_fault,
                "round {round}, {kind} {name} of {}",
                report["findings"]
            );
        }
    }
}

#[test]
fn a_pending_certificate_hides_no_other_fault() {
    for minutes in [1, 600] {
        let mut estate = Estate::new().edit(
            "Machine/worker",
            says(["InfrastructureReady", "False", "Broken", "it broke"], 300),
        );
        let request = serving_request("worker", &ago(minutes));
        estate.0.push(
            request.with(json!({"spec": {"request": null, "username": "system:node:worker"}})),
        );
        let report = estate.run(&["audit", "-ojson"]).report();
        report.finding("machine-degraded");
        assert_eq!(report.0["health"], "ill");
        assert_eq!(report.findings().len(), if minutes == 1 { 1 } else { 2 });
    }
}

#[test]
fn a_machine_that_only_says_it_is_deleting_still_counts_as_down() {
    Estate::new()
        .edit("Machine/worker", json!({"status": {"phase": "Deleting"}}))
        .edit(
            "Node/worker",
            says(["Ready", "Unknown", "NodeStatusUnknown", ""], 60),
        )
        .is("unknown", &[]);
}
