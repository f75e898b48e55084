//! Why a ledger or a history cannot be used.

use serde_json::Value;

/// Each completes a sentence that begins with the name of whatever holds the file.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("was written by a newer release (version {0})")]
    Newer(u64),
    #[error("{0}")]
    Damaged(String),
}

/// The file's own version, unless it is past this release's.
pub(super) fn version_of(json: &Value, newest: u64) -> Result<Option<u64>, Unusable> {
    match json.get("schemaVersion").and_then(Value::as_u64) {
        Some(version) if version > newest => Err(Unusable::Newer(version)),
        version => Ok(version),
    }
}
