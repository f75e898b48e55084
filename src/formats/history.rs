//! The history, version 1. `history -o json` prints its steps in the same form.

use serde::Serialize;
use serde_json::Value;

use super::stored::{Stored, stored_struct};
use crate::model::{self, Action, History, ObjectKind, StepResult, Timestamp};

const VERSION: u64 = 1;

stored_struct!(File {
    schema_version: u64,
    steps: Vec<Step>,
    totals: Vec<Total>,
    heals: Heals,
});

stored_struct!(Step for model::PastStep {
    at: Timestamp,
    kind: ObjectKind,
    namespace: String,
    name: String,
    id: String,
    action: Action,
    step: String,
    is_main: bool,
    result: StepResult,
    error: String,
    evidence: String,
    stuck_since: Option<Timestamp>,
    by: String,
    waiver: Option<Waiver>,
});

stored_struct!(Waiver for model::UsedWaiver {
    objections: Vec<String>,
    by: String,
    reason: String,
});

stored_struct!(Total {
    action: Action,
    result: StepResult,
    count: u64
});

stored_struct!(Heals for model::Heals {
    count: u64,
    seconds: u64,
    within: Vec<u64>,
});

pub fn write(history: &History) -> String {
    let total = |(&(action, result), &count)| Total {
        action,
        result,
        count,
    };
    let file = File {
        schema_version: VERSION,
        steps: Stored::store(&history.steps),
        totals: history.totals.iter().map(total).collect(),
        heals: Stored::store(&history.heals),
    };
    serde_json::to_string(&file).unwrap_or_default()
}

/// An error completes a sentence that begins with the name of whatever holds the history.
pub fn read(text: &str) -> Result<History, String> {
    let json: Value = serde_json::from_str(text).unwrap_or_default();
    if let Some(version) = json
        .get("schemaVersion")
        .and_then(Value::as_u64)
        .filter(|version| *version > VERSION)
    {
        return Err(format!(
            "was written by a newer release (version {version})"
        ));
    }
    let file: File = serde_json::from_value(json).map_err(|_| "does not hold a history")?;
    Ok(History {
        steps: file.steps.load(),
        totals: file
            .totals
            .into_iter()
            .map(|total| ((total.action, total.result), total.count))
            .collect(),
        heals: file.heals.load(),
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    schema_version: u64,
    steps: Vec<Step>,
}

pub fn listing(steps: &[&model::PastStep]) -> Listing {
    Listing {
        schema_version: VERSION,
        steps: steps.iter().map(|step| Step::store(step)).collect(),
    }
}
