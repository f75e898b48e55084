//! The snapshot file, version 1. It has a field for each fact and none for anything else, so no Secret and no user
//! data can be in it.

mod chain;
mod clusters;
mod coverage;
mod machine;
mod metal;
mod objects;
mod owner;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::ledger;
use super::stored::Stored;
use crate::model::text::clip;
use crate::model::{Ledgers, ReadResult, Survey, Timestamp};
use clusters::Clusters;

pub const SNAPSHOT_KIND: &str = "MachineAuditorSnapshot";
const VERSION: u64 = 1;
/// Twice what a ConfigMap holds.
const LARGEST_LEDGER: usize = 2 << 20;

/// What was read, and when.
pub struct Capture {
    pub now: Timestamp,
    pub survey: Survey,
    pub ledgers: Option<Ledgers>,
    pub provenance: Provenance,
}

/// What a report says of the files that a capture was made from. A live one has nothing to say.
#[derive(Default)]
pub struct Provenance {
    /// They had no capture time, so their newest timestamp stands for it.
    pub is_time_guessed: bool,
    /// What was passed over or lost, if anything was.
    pub files: Option<ReadResult>,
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
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_time_guessed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    files: Option<coverage::ReadResult>,
}

pub fn write(capture: &Capture) -> serde_json::Result<String> {
    serde_json::to_string(&File {
        kind: SNAPSHOT_KIND.to_owned(),
        schema_version: VERSION,
        now: capture.now,
        snapshot: Clusters::store(&capture.survey),
        ledger: capture.ledgers.as_ref().map(ledger::to_json),
        is_time_guessed: capture.provenance.is_time_guessed,
        files: Stored::store(&capture.provenance.files),
    })
}

pub fn read(json: Value) -> Result<Capture, String> {
    read_text(&json.to_string())
}

/// From its text, since as a JSON value a large snapshot takes ten times the memory.
pub fn read_text(json: &str) -> Result<Capture, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Header<'a> {
        #[serde(borrow)]
        schema_version: Option<&'a RawValue>,
    }
    let damaged = |error: serde_json::Error| match error.classify() {
        Category::Eof => "the snapshot is truncated; save it again".to_owned(),
        _ => clip(&format!("the snapshot is damaged: {error}")),
    };
    let header: Header<'_> = serde_json::from_str(json).map_err(damaged)?;
    let file: File<&RawValue> = match header
        .schema_version
        .and_then(|version| version.get().parse().ok())
    {
        Some(VERSION) => serde_json::from_str(json).map_err(damaged)?,
        Some(version) if version > VERSION => {
            return Err(format!(
                "the snapshot has version {version}; open it with a newer release"
            ));
        }
        _ => return Err("the snapshot has no valid schemaVersion".to_owned()),
    };
    let ledgers = file
        .ledger
        .map(|ledger| read_ledger(ledger.get()))
        .transpose()
        .map_err(|why| format!("the snapshot's field ledger {why}"))?;
    Ok(Capture {
        now: file.now,
        survey: file.snapshot.load(),
        ledgers,
        provenance: Provenance {
            is_time_guessed: file.is_time_guessed,
            files: file.files.load(),
        },
    })
}

fn read_ledger(json: &str) -> Result<Ledgers, String> {
    if json
        .bytes()
        .filter(|byte| !byte.is_ascii_whitespace())
        .count()
        > LARGEST_LEDGER
    {
        return Err("is larger than any that a cluster can store".to_owned());
    }
    let json = serde_json::from_str(json).map_err(|error| format!("is damaged: {error}"))?;
    ledger::read(json).map_err(|why| why.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASED: [&str; 3] = [
        include_str!("../../../tests/fixtures/snapshot-v1.json"),
        include_str!("../../../tests/fixtures/release-f40a36d/snapshot.json"),
        include_str!("../../../tests/fixtures/release-3cfb926/snapshot.json"),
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

    /// Takes out the three fields that `queries` has replaced.
    fn assert_coverage_is_kept(old: &mut Value, queries: &Value) {
        let mut take = |field: &str| old.as_object_mut().unwrap().remove(field).unwrap();
        let has = |home: &str, kind: &str, field: &str, value: &Value| {
            let mut queries = queries.as_array().unwrap().iter();
            queries.any(|it| it["home"] == home && it["kind"] == kind && it[field] == *value)
        };
        for (kind, result) in take("sources").as_object().unwrap() {
            assert!(has("", kind, "result", result), "{kind}");
        }
        for (home, result) in take("homes").as_object().unwrap() {
            assert!(has(home, "nodes", "result", result), "{home}");
        }
        for read in take("podsRead").as_array().unwrap() {
            let selection = serde_json::json!({"onNode": read[1]});
            assert!(has(
                read[0].as_str().unwrap(),
                "pods",
                "selection",
                &selection
            ));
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
            assert_coverage_is_kept(&mut old["snapshot"], &new["snapshot"]["queries"]);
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
