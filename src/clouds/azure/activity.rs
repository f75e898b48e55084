//! The subscription's activity log, for one VM.

use serde::Deserialize;

use crate::model::time::{hours, whole_seconds};
use crate::model::{Activity, Operation, Timestamp};

pub const FIELDS: &str = "eventTimestamp,operationName,status,caller,properties";

#[derive(Deserialize)]
pub struct Log {
    value: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    event_timestamp: Option<String>,
    operation_name: Term,
    status: Term,
    caller: Option<String>,
    properties: Option<Properties>,
}

#[derive(Deserialize)]
struct Term {
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Properties {
    status_message: Option<String>,
}

/// The log takes only a few fixed patterns, and this is the one for a resource.
pub fn filter(resource: &str, now: Timestamp) -> String {
    let (until, resource) = (whole_seconds(now), resource.replace('\'', "''"));
    let since = until.saturating_sub(hours(24 * 7)).unwrap_or(until);
    format!(
        "eventTimestamp ge '{since}' and eventTimestamp le '{until}' and resourceUri eq '{resource}'"
    )
}

impl Log {
    /// An operation has an entry for its start too.
    pub fn into_activity(self) -> Activity {
        let ended = self
            .value
            .iter()
            .filter(|entry| matches!(entry.status.value.as_str(), "Succeeded" | "Failed"));
        Activity::of(ended.map(|entry| {
            let name = entry
                .operation_name
                .value
                .trim_start_matches("Microsoft.Compute/");
            let why = entry
                .properties
                .as_ref()
                .and_then(|it| it.status_message.as_deref());
            let why = words_of(why.unwrap_or_default());
            Operation::new(
                entry.event_timestamp.as_deref(),
                name,
                entry.caller.as_deref(),
            )
            .failing((entry.status.value == "Failed").then_some(&why))
        }))
    }
}

/// A status message is JSON, whose first detail has the real error.
fn words_of(message: &str) -> String {
    let json: serde_json::Value = serde_json::from_str(message).unwrap_or_default();
    let words = json
        .pointer("/error/details/0/message")
        .or(json.pointer("/error/message"));
    words
        .and_then(|words| words.as_str())
        .unwrap_or(message)
        .to_owned()
}
