//! What collectors do to objects, undone.

use serde_json::{Value, json};

use crate::kube::kinds;
use crate::model::time::parse_time;
use crate::model::{Kind, MASKED_ID, Timestamp};
use crate::offline::paths;
use crate::offline::typing::{at, text_at};

/// Masked alike, these would make every host the same VM.
const IDENTIFIERS: [&str; 3] = [
    "/status/providerStatus/instanceId",
    "/status/providerStatus/vmId",
    "/status/infrastructureName",
];

/// Insights writes an x for each letter. troubleshoot.sh, and people, leave a word in its place.
fn is_masked(value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    let last_part = text.rsplit('/').next().unwrap_or(text).to_ascii_lowercase();
    let is_crossed_out = last_part.contains("xxx")
        && last_part
            .trim_start_matches("i-")
            .chars()
            .all(|letter| "x-.".contains(letter));
    is_crossed_out || last_part.contains("***") || last_part.contains("redacted")
}

pub fn undo(kind: Kind, object: &mut Value, path: &str) {
    if kind.is_essential() || kind == Kind::Infrastructure {
        forget_what_is_masked(object);
    }
    if is_saved_by_clusterctl(object, path) {
        undo_pause(kind, object);
    }
}

fn forget_what_is_masked(object: &mut Value) {
    if let Some(id) = object
        .pointer_mut("/spec/providerID")
        .filter(|id| is_masked(id))
    {
        *id = MASKED_ID.into();
    }
    for pointer in IDENTIFIERS {
        if let Some(id) = object.pointer_mut(pointer).filter(|id| is_masked(id)) {
            id.take();
        }
    }
    if let Some(Value::Array(addresses)) = object.pointer_mut("/status/addresses") {
        addresses.retain(|entry| !entry.get("address").is_some_and(is_masked));
    }
}

pub fn is_saved_by_clusterctl(object: &Value, path: &str) -> bool {
    let parts = [
        &["kind"][..],
        &["metadata", "namespace"],
        &["metadata", "name"],
    ]
    .map(|field| text_at(object, field));
    paths::document_stem(path).is_some_and(|stem| stem.split('_').eq(parts))
}

/// `clusterctl move --to-directory` pauses each Cluster while it saves it.
fn undo_pause(kind: Kind, object: &mut Value) {
    if kind == Kind::Clusters
        && let Some(paused) = object.pointer_mut("/spec/paused")
    {
        paused.take();
    }
    if let Some(Value::Array(conditions)) = object.pointer_mut("/status/conditions") {
        conditions.retain(|condition| text_at(condition, &["type"]) != "Paused");
    }
}

/// Insights keeps no more of an Event than its words, and a Machine's controller begins those with the Machine's name.
pub fn event_of_insights(item: &Value) -> Option<Value> {
    let (namespace, time) = (
        item.get("namespace")?.as_str()?,
        item.get("lastTimestamp")?.as_str()?,
    );
    let (reason, message) = (
        item.get("reason")?.as_str()?,
        item.get("message")?.as_str()?,
    );
    let machine = message
        .split_once(": ")
        .map(|(name, _)| name)
        .filter(|name| !name.contains(' '));
    Some(json!({
        "metadata": {"namespace": namespace, "name": format!("{}.{reason}.{time}", machine.unwrap_or_default())},
        "involvedObject": machine.map(|name| json!({"kind": "Machine", "name": name})),
        "lastTimestamp": time, "reason": reason, "message": message, "type": item.get("type"),
    }))
}

/// Insights writes a CSR with Go's names for its fields, and masks the request. The requester's name is left.
pub fn csr_of_insights(document: &Value) -> Option<Value> {
    let requester = at(document, &["Spec", "Username"])?;
    Some(json!({
        "apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest",
        "metadata": document.get("ObjectMeta")?,
        "spec": {"username": requester, "usages": at(document, &["Spec", "Usages"])},
        "status": {"conditions": at(document, &["Status", "Conditions"])},
    }))
}

/// In its bucket, this lies beside the archive of a backup.
pub fn is_velero_note(path: &str) -> bool {
    paths::name(path) == "velero-backup.json"
}

/// From a bundle's note about itself: Velero's, or the `metadata.yaml` of Rancher and Harvester.
pub fn capture_time(note: &Value, path: &str) -> Option<Timestamp> {
    let time = if is_velero_note(path) {
        // It completes only when its volumes are copied, which can be hours later.
        at(note, &["status", "startTimestamp"])
    } else {
        note.get("bundlecreatedat").or(note.get("bundleCreatedAt"))
    };
    parse_time(time?.as_str()?).ok()
}

/// The kinds that Insights' own account of its run says it failed to gather.
pub fn failed_gatherers(document: &Value) -> Vec<Kind> {
    let reports = document
        .get("status_reports")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let failed = reports.filter(|report| {
        at(report, &["errors"])
            .and_then(Value::as_array)
            .is_some_and(|errors| !errors.is_empty())
    });
    let gathered = |report: &Value| {
        let name = text_at(report, &["name"])
            .strip_prefix("clusterconfig/")?
            .replace('_', "");
        kinds::of_folder("core", &name).or_else(|| kinds::of_folder("machine.openshift.io", &name))
    };
    failed.filter_map(gathered).collect()
}
