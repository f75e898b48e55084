//! Real must-gathers, and a drill that OpenShift's own controllers wrote. LAB_SAMPLES names their folder.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::objects::Edit;
use crate::support::optional_data;
use crate::support::run::{Report, Run, auditor};

fn audit(path: &Path) -> Report {
    Run::of(auditor(["audit", "-ojson", "--from"]).arg(path)).report()
}

#[test]
fn the_drill_gives_exactly_its_expected_findings() {
    let Some(drill) = optional_data("LAB_SAMPLES", "everything").map(|it| it.join("drill")) else {
        return;
    };
    let expected: Vec<Value> =
        serde_json::from_slice(&std::fs::read(drill.join("expected.json")).unwrap()).unwrap();
    let sorted = |rows: Vec<Value>| {
        rows.iter()
            .map(Value::to_string)
            .collect::<std::collections::BTreeSet<_>>()
    };
    for input in ["oc-get.yaml", "inspect.tar.gz"] {
        let mut command = auditor([
            "audit",
            "-ojson",
            "--now=2026-12-25T08:00:00Z",
            "--inventory=inventory.json",
            "--from",
            input,
        ]);
        let report = Run::of(command.current_dir(&drill)).report();
        let found = report.findings().iter().map(|it| {
            json!([
                it["object"]["name"],
                it["check"],
                it["cause"],
                it["fix"]["action"]
            ])
        });
        assert_eq!(
            sorted(found.collect()),
            sorted(
                expected
                    .iter()
                    .map(|it| json!([it["name"], it["check"], it["cause"], it["fix"]]))
                    .collect()
            )
        );
        let lacks_secret = |it: &&Value| {
            it["reason"] == "credentials" && it["summary"].as_str().unwrap().contains("not found")
        };
        assert_eq!(report.findings().iter().filter(lacks_secret).count(), 2);
        assert!(report.0.to_string().contains(
            "Pod shop/orders-db-0 can never be evicted under PodDisruptionBudget shop/orders-db "
        ));
    }
}

#[test]
fn real_must_gathers_are_well() {
    let Some(folder) = optional_data("LAB_SAMPLES", "everything").map(|it| it.join("must-gather"))
    else {
        return;
    };
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let gathers: Vec<_> = paths
        .filter(|path| path.is_dir() || path.extension().is_some_and(|it| it == "gz"))
        .collect();
    assert_eq!(gathers.len(), 4);
    for path in gathers {
        let report = audit(&path).0;
        assert_eq!(report["health"], "well", "{path:?}: {}", report["unseen"]);
    }
}

#[test]
fn real_must_gathers_are_clean_and_show_just_the_fault_edited_in() {
    let Some(folder) = optional_data("LAB_SAMPLES", "everything").map(|it| it.join("must-gather"))
    else {
        return;
    };
    let deleted = json!({"metadata": {"deletionTimestamp": "2021-01-01T00:00:00Z"}});
    let lost =
        json!({"status": {"phase": "Failed", "errorMessage": "Can't find created instance."}});
    let unjoined = json!({"status": {"nodeRef": {"name": "gone"}, "providerStatus": null}, "spec": {"providerID": null}, "metadata": {"name": "renamed"}});
    let stray = json!({
        "apiVersion": "machine.openshift.io/v1beta1", "kind": "Machine", "spec": null, "status": null,
        "metadata": {"name": "new", "namespace": "openshift-machine-api", "creationTimestamp": "2021-01-01T00:00:00Z"},
    });
    for (platform, patch, finding) in [
        ("aws", deleted, "stuck-deleting/controller-idle"),
        ("azure", lost, "falsely-failed/unverified"),
        ("vsphere", unjoined, "node-missing/node-deleted"),
        ("metal", stray, "stuck-provisioning/unverified"),
    ] {
        let (original, copy) = (
            folder.join(format!("must-gather-{platform}")),
            tempfile::tempdir().unwrap(),
        );
        assert_eq!(audit(&original).lines(), [""; 0], "{platform}");
        Run::of(
            Command::new("cp")
                .args(["-R", "--no-preserve=mode"])
                .arg(&original)
                .arg(copy.path()),
        )
        .ok();
        let pattern = if platform == "metal" {
            "*/core/nodes/*.yaml"
        } else {
            "*/machine.openshift.io/machines/*worker*.yaml"
        };
        let found = Run::of(
            Command::new("find")
                .arg(copy.path())
                .args(["-path", pattern]),
        )
        .stdout;
        let file = Path::new(found.lines().min().unwrap());
        let object: Value =
            serde_saphyr::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
        let is_new_object = !patch["metadata"]["name"].is_null();
        let target = if is_new_object {
            file.with_file_name("added.yaml")
        } else {
            file.to_owned()
        };
        std::fs::write(
            target,
            object
                .with(json!({"metadata": {"uid": "edited"}}))
                .with(patch)
                .to_string(),
        )
        .unwrap();
        let lines = audit(copy.path()).lines();
        assert!(
            lines.len() == 1 && lines[0].ends_with(finding),
            "{platform}: {lines:?}"
        );
    }
}
