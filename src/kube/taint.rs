//! Sets and lifts the auditor's out-of-service taint. Each patch tests the whole version of the Node that was read, since
//! its decision rests on the status, the taints and the annotations alike.

use serde_json::json;

use super::change::{Change, Patch};
use crate::model::{AUDITOR, Kind, Node, OUT_OF_SERVICE_TAINT, WriteError};

fn unchanged(node: &Node) -> Patch {
    let mut patch = Patch::default();
    patch.test(
        &["metadata", "resourceVersion"],
        &node.meta.resource_version,
    );
    patch
}

pub fn set(node: &Node) -> Result<Change, WriteError> {
    let mut patch = unchanged(node);
    if node.taints.is_empty() {
        patch.set(&["spec", "taints"], json!([]));
    }
    patch.set(
        &["spec", "taints", "-"],
        json!({"key": OUT_OF_SERVICE_TAINT, "value": AUDITOR, "effect": "NoExecute"}),
    );
    Change::patch(Kind::Nodes, &node.meta, patch)
}

pub fn lift(node: &Node) -> Result<Change, WriteError> {
    let index = node
        .own_taint()
        .ok_or_else(|| WriteError::Conflict("the taint has gone".to_owned()))?;
    let mut patch = unchanged(node);
    patch.remove_item(&["spec", "taints", &index.to_string()]);
    Change::patch(Kind::Nodes, &node.meta, patch)
}
