//! Each write to a Machine, Node or IP claim as a request, with its preconditions.

use http::Method;
use serde_json::{Value, json};

use super::paths;
use crate::decide::ClusterWrite;
use crate::model::{
    AUDITOR, IP_CLAIM_FINALIZER, Meta, SKIP_DRAIN_ANNOTATION, STATE_ANNOTATION, UNKNOWN_STATE, WriteError,
};

type Request = Result<(Method, String, Value), WriteError>;

pub fn request(write: &ClusterWrite) -> Request {
    let path = |meta: &Meta| paths::item("machine.openshift.io/v1beta1", &meta.namespace, "machines", &meta.name);
    let annotate = |meta: &Meta, key: &str, value: Option<&str>| {
        patch_metadata(path(meta), meta, "annotations", json!({key: value}))
    };
    let set_status = |meta: &Meta, status: Value| -> Request {
        Ok((
            Method::PATCH,
            format!("{}/status", path(meta)),
            json!({"metadata": preconditions(meta)?, "status": status}),
        ))
    };
    match write {
        ClusterWrite::SkipDrain(meta) => annotate(meta, SKIP_DRAIN_ANNOTATION, Some(AUDITOR)),
        ClusterWrite::RestoreDrain(meta) => annotate(meta, SKIP_DRAIN_ANNOTATION, None),
        ClusterWrite::AnnotateUnknown(meta) => annotate(meta, STATE_ANNOTATION, Some(UNKNOWN_STATE)),
        // Admission waives its providerSpec checks only for a patch that changes nothing else.
        ClusterWrite::RemoveFinalizer { machine, kept } => {
            patch_metadata(path(machine), machine, "finalizers", json!(kept))
        }
        ClusterWrite::SetStatusUnknown { machine, field } => {
            set_status(machine, json!({"providerStatus": {field: UNKNOWN_STATE}}))
        }
        ClusterWrite::Revive(meta) => {
            set_status(meta, json!({"phase": "Running", "errorReason": null, "errorMessage": null}))
        }
        // The controller's own words, so that `revive` can undo it should the VM come back.
        ClusterWrite::MarkFailed(meta) => {
            set_status(meta, json!({"phase": "Failed", "errorMessage": "can't find created instance"}))
        }
        ClusterWrite::DeleteNode(meta) => {
            let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions(meta)?});
            Ok((Method::DELETE, paths::item("v1", "", "nodes", &meta.name), options))
        }
        ClusterWrite::ReleaseIpClaim(claim) => {
            let path = paths::item(&claim.api_version, &claim.meta.namespace, "ipaddressclaims", &claim.meta.name);
            let kept: Vec<&String> = claim.finalizers.iter().filter(|it| *it != IP_CLAIM_FINALIZER).collect();
            patch_metadata(path, &claim.meta, "finalizers", json!(kept))
        }
    }
}

fn patch_metadata(path: String, meta: &Meta, field: &str, value: Value) -> Request {
    let mut metadata = preconditions(meta)?;
    metadata.insert(field.to_owned(), value);
    Ok((Method::PATCH, path, json!({"metadata": metadata})))
}

/// The API server takes an empty precondition as none.
fn preconditions(meta: &Meta) -> Result<serde_json::Map<String, Value>, WriteError> {
    if meta.uid.is_empty() || meta.resource_version.is_empty() {
        return Err(WriteError::Refused(format!("{} has no UID or resourceVersion", meta.path())));
    }
    let fields = [("uid", &meta.uid), ("resourceVersion", &meta.resource_version)];
    Ok(fields.into_iter().map(|(key, value)| (key.to_owned(), json!(value))).collect())
}
