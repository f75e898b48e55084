//! The history. Version 2 has the form of version 1, and may hold words and fields that its reader does not know.
//! `history -o json` prints its steps in the same form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::stored::{Stored, stored_struct};
use super::unknown;
use super::unusable::{Unusable, version_of};
use crate::model::Ender;
use crate::model::Severity;
use crate::model::{self, Action, History, ObjectKind, StepResult, Timestamp, Word};

const VERSION: u64 = 2;
const LISTING_VERSION: u64 = 1;

stored_struct!(File {
    schema_version: u64,
    steps: Vec<Step>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    findings: BTreeMap<String, Finding>,
    totals: Vec<Total>,
    heals: Heals,
});

stored_struct!(Step for model::PastStep {
    at: Timestamp,
    kind: Word<ObjectKind>,
    namespace: String,
    name: String,
    id: String,
    action: Word<Action>,
    step: String,
    is_main: bool,
    result: Word<StepResult>,
    error: String,
    evidence: String,
    stuck_since: Option<Timestamp>,
    by: String,
    waiver: Option<Waiver>,
});

stored_struct!(Finding for model::PastFinding {
    cluster: String,
    kind: Word<ObjectKind>,
    namespace: String,
    name: String,
    id: String,
    check: String,
    cause: String,
    severity: Option<Word<Severity>>,
    summary: String,
    began: Timestamp,
    end: Option<End>,
});

stored_struct!(End for model::End {
    at: Timestamp,
    by: Word<Ender>,
    detail: String,
});

stored_struct!(Waiver for model::UsedWaiver {
    objections: Vec<String>,
    by: String,
    reason: String,
});

stored_struct!(Total {
    action: Word<Action>,
    result: Word<StepResult>,
    count: u64
});

stored_struct!(Heals for model::Heals {
    count: u64,
    seconds: u64,
    within: Vec<u64>,
});

fn to_json(history: &History) -> Value {
    let total = |((action, result), count)| Total {
        action,
        result,
        count,
    };
    let file = File {
        schema_version: VERSION,
        steps: Stored::store(&history.steps),
        findings: Stored::store(&history.findings),
        totals: history.totals.clone().into_iter().map(total).collect(),
        heals: Stored::store(&history.heals),
    };
    serde_json::to_value(file).unwrap_or_default()
}

pub fn write(history: &History) -> String {
    let mut json = to_json(history);
    unknown::put_back(&history.unknowns, &mut json);
    json.to_string()
}

pub fn read(text: &str) -> Result<History, Unusable> {
    let mut json: Value = serde_json::from_str(text).unwrap_or_default();
    version_of(&json, VERSION)?;
    let file = File::deserialize(&json)
        .map_err(|_| Unusable::Damaged("does not hold a history".to_owned()))?;
    let key_of = |total: &Total| (total.action.clone(), total.result.clone());
    let mut history = History {
        steps: file.steps.load(),
        findings: file.findings.load(),
        totals: file
            .totals
            .iter()
            .map(|total| (key_of(total), total.count))
            .collect(),
        heals: file.heals.load(),
        unknowns: None,
    };
    // What was found and what was understood are compared item by item, so both must be in this release's order.
    if let Some(Value::Array(totals)) = json.get_mut("totals") {
        totals.sort_by_cached_key(|total| Total::deserialize(total).ok().as_ref().map(key_of));
    }
    if let Some(version) = json.get_mut("schemaVersion") {
        *version = VERSION.into();
    }
    history.unknowns = unknown::remember(json, to_json(&history));
    Ok(history)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    schema_version: u64,
    steps: Vec<Step>,
    findings: Vec<Finding>,
}

pub fn listing(steps: &[&model::PastStep], findings: &[&model::PastFinding]) -> Listing {
    Listing {
        schema_version: LISTING_VERSION,
        findings: findings
            .iter()
            .map(|finding| Finding::store(finding))
            .collect(),
        steps: steps.iter().map(|step| Step::store(step)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn released() -> Value {
        let text = include_str!("../../tests/fixtures/release-3cfb926/history-configmap.json");
        let config_map: Value = serde_json::from_str(text).unwrap();
        serde_json::from_str(config_map["data"]["history.json"].as_str().unwrap()).unwrap()
    }

    fn rewritten(history: &History) -> Value {
        serde_json::from_str(&write(history)).unwrap()
    }

    #[test]
    fn the_released_history_opens_whole_and_is_listed_as_it_was() {
        let mut old = released();
        let history = read(&old.to_string()).unwrap();
        assert_eq!(history.unknowns, None);
        old["schemaVersion"] = 2.into();
        assert_eq!(rewritten(&history), old);
        let listed = include_str!("../../tests/fixtures/release-3cfb926/history.json");
        assert_eq!(
            json!(listing(&Vec::from_iter(&history.steps), &[]))["steps"],
            serde_json::from_str::<Value>(listed).unwrap()["steps"]
        );
    }

    #[test]
    fn a_later_releases_words_and_fields_outlast_a_new_step() {
        let mut later = released();
        later["pages"] = json!([{"check": "outage"}]);
        later["heals"]["slowest"] = 7.into();
        later["steps"][0]["batch"] = "b-1".into();
        later["steps"][1]["action"] = "reboot".into();
        later["steps"][1]["kind"] = "Cluster".into();
        later["steps"][1]["result"] = "undone".into();
        let totals = later["totals"].as_array_mut().unwrap();
        totals
            .iter_mut()
            .for_each(|total| total["unit"] = "steps".into());
        let known = totals.len();
        totals.insert(
            0,
            json!({"action": "reboot", "result": "undone", "count": 3, "unit": "hosts"}),
        );

        let mut history = read(&later.to_string()).unwrap();
        assert_eq!(history.steps[1].action.to_string(), "reboot");
        let main = history
            .steps
            .iter()
            .find(|step| step.is_a_fix() && step.kind.is(ObjectKind::Machine));
        history.add(model::PastStep {
            id: "new".to_owned(),
            ..main.unwrap().clone()
        });
        let new = rewritten(&history);
        let steps = later["steps"].as_array().unwrap();
        assert_eq!(new["steps"].as_array().unwrap()[..steps.len()], steps[..]);
        assert_eq!(new["steps"][steps.len()].get("batch"), None);
        assert_eq!(
            (&new["pages"], &new["heals"]["slowest"]),
            (&later["pages"], &json!(7))
        );
        let totals = new["totals"].as_array().unwrap();
        assert!(totals[..known].iter().all(|total| total["unit"] == "steps"));
        assert_eq!(totals[known..], [later["totals"][0].clone()]);
    }
}
