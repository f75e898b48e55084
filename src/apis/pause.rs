//! Sets and lifts the auditor's pause of a MachineHealthCheck. Both controllers heed the annotation whatever its value,
//! so the value can say whose pause it is. The pause thus outlives any crash and any lost ledger.

use serde_json::json;

use crate::kube::{Change, Patch};
use crate::model::{AUDITOR, HealthCheck, PAUSED_ANNOTATION, Timestamp, WriteError};

const PATH: [&str; 3] = ["metadata", "annotations", PAUSED_ANNOTATION];

/// None unless the value is the auditor's own.
pub fn time_in(value: &str) -> Option<Timestamp> {
    value
        .strip_prefix(AUDITOR)?
        .strip_prefix(" since ")?
        .parse()
        .ok()
}

pub fn set(check: &HealthCheck, now: Timestamp) -> Result<Change, WriteError> {
    let mut patch = unchanged(check);
    if !check.has_annotations {
        patch.set(&["metadata", "annotations"], json!({}));
    }
    patch.set(&PATH, format!("{AUDITOR} since {now:.0}"));
    change(check, patch)
}

pub fn lift(check: &HealthCheck) -> Result<Change, WriteError> {
    let mut patch = unchanged(check);
    patch.remove_item(&PATH);
    change(check, patch)
}

fn unchanged(check: &HealthCheck) -> Patch {
    let mut patch = Patch::default();
    patch.test(
        &["metadata", "resourceVersion"],
        &check.meta.resource_version,
    );
    patch
}

fn change(check: &HealthCheck, patch: Patch) -> Result<Change, WriteError> {
    Ok(
        Change::patch(check.api.row().health_checks, &check.meta, patch)?
            .in_version(&check.api_version),
    )
}
