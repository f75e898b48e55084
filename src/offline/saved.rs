//! The snapshot file: the model's own fields and nothing else, so no Secret and no user data can be in it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Ledger, Snapshot, Timestamp};

pub const SNAPSHOT_KIND: &str = "MachineAuditorSnapshot";
const SNAPSHOT_VERSION: u64 = 1;

/// What was read, and when.
#[derive(Serialize, Deserialize)]
pub struct Capture {
    pub now: Timestamp,
    pub snapshot: Snapshot,
    pub ledger: Option<Ledger>,
}

impl Capture {
    pub fn to_json(&self) -> serde_json::Result<String> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct File<'a> {
            kind: &'a str,
            schema_version: u64,
            #[serde(flatten)]
            capture: &'a Capture,
        }
        serde_json::to_string(&File { kind: SNAPSHOT_KIND, schema_version: SNAPSHOT_VERSION, capture: self })
    }
}

pub fn open(json: Value) -> Result<Capture, String> {
    match json.get("schemaVersion").and_then(Value::as_u64) {
        Some(SNAPSHOT_VERSION) => {
            serde_json::from_value(json).map_err(|error| format!("the snapshot is damaged: {error}"))
        }
        Some(version) if version > SNAPSHOT_VERSION => {
            Err(format!("the snapshot has version {version}; open it with a newer release"))
        }
        _ => Err("the snapshot has no valid schemaVersion".to_owned()),
    }
}
