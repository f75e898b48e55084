//! Controllers that are down, idle, or behind a webhook that cannot be called.

use serde_json::json;

use super::estate::{Estate, ago, says};
use crate::support::dump::{Dump, deleted};
use crate::support::objects::Edit;

#[test]
fn a_provider_with_no_replica_is_down() {
    let estate = Estate::new().edit(
        "Deployment/infrastructure-acme-manager",
        json!({"status": {"availableReplicas": 0}}),
    );
    estate.is(
        "ill",
        &["infrastructure-acme-manager controller-down/unavailable warning"],
    );
}

#[test]
fn a_controller_is_idle_only_if_it_has_done_nothing_since() {
    let ignored = || {
        Estate::new().edit(
            "Machine/worker",
            json!({"metadata": {"deletionTimestamp": ago(12)}}),
        )
    };
    ignored().is("ill", &["cluster-api-manager controller-down/idle warning"]);
    ignored()
        .edit(
            "Machine/cp",
            json!({"metadata": {"creationTimestamp": ago(11)}}),
        )
        .is("well", &[]);
    ignored()
        .edit("Cluster", json!({"spec": {"paused": true}}))
        .is("well", &[]);
}

#[test]
fn a_webhook_that_cannot_be_called_is_told_once() {
    let error = r#"Internal error occurred: failed calling webhook "default.acme.example.com": connection refused"#;
    let estate = Estate::new().edit("AcmeMachine", says(["Synced", "False", "Error", error], 15));
    estate.is(
        "ill",
        &["default.acme.example.com controller-down/webhook warning"],
    );
}

#[test]
fn an_idle_controller_holds_a_fix() {
    let controller = super::estate::provider("machine-api-controllers", 1)
        .with(json!({"metadata": {"name": "machine-api-controllers", "namespace": "openshift-machine-api", "labels": null}}));
    let unseen = deleted(60).with(json!({"status": {"phase": "Running"}}));
    let report = Dump::new()
        .machine(unseen)
        .unrecorded()
        .and(controller)
        .audit();
    report.says("stuck-deleting", &["controller-idle", "controller-up"]);
}
