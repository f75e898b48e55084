//! The snapshot file, version 1. It has a field for each fact and none for anything else, so no Secret and no user
//! data can be in it.

mod clusters;
mod coverage;
mod machine;
mod objects;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ledger;
use crate::model::{Ledgers, Survey, Timestamp};
use clusters::Clusters;

pub const SNAPSHOT_KIND: &str = "MachineAuditorSnapshot";
const VERSION: u64 = 1;

/// What was read, and when.
pub struct Capture {
    pub now: Timestamp,
    pub survey: Survey,
    pub ledgers: Option<Ledgers>,
}

/// The ledger has a version of its own.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<L> {
    kind: String,
    schema_version: u64,
    now: Timestamp,
    snapshot: Clusters,
    ledger: Option<L>,
}

pub fn write(capture: &Capture) -> serde_json::Result<String> {
    serde_json::to_string(&File {
        kind: SNAPSHOT_KIND.to_owned(),
        schema_version: VERSION,
        now: capture.now,
        snapshot: Clusters::store(&capture.survey),
        ledger: capture.ledgers.as_ref().map(ledger::File::store),
    })
}

pub fn read(json: Value) -> Result<Capture, String> {
    let file: File<Value> = match json.get("schemaVersion").and_then(Value::as_u64) {
        Some(VERSION) => {
            File::deserialize(json).map_err(|error| format!("the snapshot is damaged: {error}"))?
        }
        Some(version) if version > VERSION => {
            return Err(format!(
                "the snapshot has version {version}; open it with a newer release"
            ));
        }
        _ => return Err("the snapshot has no valid schemaVersion".to_owned()),
    };
    let ledgers = file
        .ledger
        .map(ledger::read)
        .transpose()
        .map_err(|why| format!("the snapshot's field ledger {why}"))?;
    Ok(Capture {
        now: file.now,
        survey: file.snapshot.load(),
        ledgers,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASED: [&str; 2] = [
        include_str!("../../../tests/fixtures/snapshot-v1.json"),
        include_str!("../../../tests/fixtures/release-f40a36d/snapshot.json"),
    ];

    fn assert_kept(old: &Value, new: &Value, path: &str) {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => {
                for (key, value) in old {
                    assert_kept(
                        value,
                        new.get(key)
                            .unwrap_or_else(|| panic!("{path}.{key} is lost")),
                        &format!("{path}.{key}"),
                    );
                }
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                old.iter()
                    .zip(new)
                    .for_each(|(old, new)| assert_kept(old, new, &format!("{path}[]")));
            }
            _ => assert_eq!(old, new, "{path}"),
        }
    }

    #[test]
    fn released_snapshots_open_whole() {
        for text in RELEASED {
            let mut old: Value = serde_json::from_str(text).unwrap();
            let new: Value =
                serde_json::from_str(&write(&read(old.clone()).unwrap()).unwrap()).unwrap();
            if !old["ledger"].is_null() {
                old["ledger"] = ledger::tests::migrated(old["ledger"].take());
            }
            assert_kept(&old, &new, "");
            assert_eq!(
                serde_json::from_str::<Value>(&write(&read(new.clone()).unwrap()).unwrap())
                    .unwrap(),
                new
            );
        }
    }

    #[test]
    fn a_field_that_is_missing_is_not_taken_for_empty() {
        for field in [
            "hold",
            "localVolumes",
            "dataDisks",
            "preDrainHooks",
            "trouble",
        ] {
            let renamed = RELEASED[1].replace(&format!("\"{field}\""), "\"renamed\"");
            assert!(
                read(serde_json::from_str(&renamed).unwrap())
                    .err()
                    .unwrap()
                    .contains(field)
            );
        }
    }
}
