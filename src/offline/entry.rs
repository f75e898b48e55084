//! One object as it is kept.

use serde_json::Value;

use super::lenient::Lenient;
use super::typing::{at, conditions, text_at};
use crate::apis::{self, Parsed};
use crate::files::weigh;
use crate::model::time::parse_time;
use crate::model::{Kind, Timestamp};

/// An entry's place in its map, and later in the snapshot and the join.
const ENTRY_BYTES: usize = 768;

/// Two copies of an object have the same.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: Kind,
    /// With its namespace, and with its own kind where each provider has another.
    path: Box<str>,
}

pub struct Entry {
    /// Tells the later of two copies.
    pub version: (Option<Timestamp>, u64),
    pub object: Result<Option<Parsed>, String>,
    /// An estimate of the memory that it takes, with its key.
    pub bytes: usize,
}

fn time(value: &Value) -> Option<Timestamp> {
    parse_time(value.as_str()?).ok()
}

impl Key {
    pub fn of(kind: Kind, json: &Value) -> Self {
        let has_many_kinds = crate::kube::kinds::info(kind).versions.is_empty();
        let own_kind = if has_many_kinds {
            text_at(json, &["kind"])
        } else {
            ""
        };
        let namespace = text_at(json, &["metadata", "namespace"]);
        let path = match at(json, &["metadata", "name"]) {
            Some(Value::String(name)) => format!("{own_kind}/{namespace}/{}", name.trim()),
            other => format!("{own_kind}/{namespace}/{}", other.unwrap_or(&Value::Null)),
        };
        Self {
            kind,
            path: path.into(),
        }
    }

    pub fn namespace(&self) -> &str {
        self.path.split('/').nth(1).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.path.splitn(3, '/').nth(2).unwrap_or_default()
    }
}

impl Entry {
    pub fn of(key: &Key, json: &Value) -> Self {
        let (object, weight) = weigh(json, || {
            apis::parse(key.kind, Lenient::new(json))
                .map_err(|error| apis::describe_malformed(json, &error))
        });
        let version = at(json, &["metadata", "resourceVersion"]);
        let version =
            version.and_then(|version| version.as_u64().or_else(|| version.as_str()?.parse().ok()));
        Self {
            version: (
                at(json, &["metadata", "creationTimestamp"]).and_then(time),
                version.unwrap_or_default(),
            ),
            bytes: ENTRY_BYTES + key.path.len() + weight,
            object,
        }
    }

    pub fn parsed(&self) -> Option<&Parsed> {
        self.object.as_ref().ok()?.as_ref()
    }
}

/// The latest moment that an object mentions as past.
pub fn newest_time(kind: Kind, json: &Value) -> Option<Timestamp> {
    let paths: [&[&str]; 5] = [
        &["metadata", "creationTimestamp"],
        &["status", "lastUpdated"],
        &["lastTimestamp"],
        &["eventTime"],
        &["series", "lastObservedTime"],
    ];
    // A pod's deletionTimestamp is a deadline, and so can be in the future.
    let deleted = if kind != Kind::Pods {
        at(json, &["metadata", "deletionTimestamp"])
    } else {
        None
    };
    let of_conditions = conditions(json).flat_map(|condition| {
        [
            condition.get("lastTransitionTime"),
            condition.get("lastHeartbeatTime"),
        ]
    });
    let stamps = paths
        .into_iter()
        .map(|path| at(json, path))
        .chain([deleted])
        .chain(of_conditions);
    stamps.flatten().filter_map(time).max()
}
