//! The ledger. Version 2 differs from version 1 in the keys of its attempts, and in fields that it adds. Version 3 has
//! the same form, and may hold words and fields that its reader does not know.

mod later_words;
mod step_keys;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::step_keys::{key_of, step_of, step_of_version_1};
use super::cloud::Scope;
use super::history::Step;
use super::stored::{Stored, stored_struct, stored_text};
use super::unknown;
use super::unusable::{Unusable, version_of};
use crate::model::FixStatus;
use crate::model::Word;
use crate::model::{self, Action, Ledgers, PastStep, SignedDuration, StepId, Timestamp};

const VERSION: u64 = 3;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    schema_version: u64,
    cluster: String,
    #[serde(flatten)]
    audited: Ledger,
    rejected_logins: BTreeMap<String, RejectedLogin>,
    /// By `namespace/name`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    workloads: BTreeMap<String, Ledger>,
    /// In seconds, by their keys in the config file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    scheduled_ages: BTreeMap<String, i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    scheduled: Option<Scheduled>,
}

stored_struct!(Scheduled for model::Scheduled {
    last_pass: Timestamp,
    interval_seconds: u64,
    fixes: Vec<Word<Action>>,
    blind_spots: Vec<String>,
    prospects: BTreeMap<String, Prospect>,
});

stored_struct!(Prospect for model::Prospect {
    action: Word<Action>,
    status: Word<FixStatus>,
    detail: String,
    until: Option<Timestamp>,
});

stored_struct!(Ledger for model::Ledger {
    created: Timestamp,
    pass: u64,
    sightings: BTreeMap<SightingKey, Sighting>,
    /// By object id.
    records: BTreeMap<String, Record>,
    spent: Vec<Spend>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    missing_vms: BTreeMap<String, Timestamp>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    turns: BTreeMap<String, Turn>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    site: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    proven_scopes: BTreeMap<String, String>,
    /// By `step key, object id`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    unanswered: BTreeMap<String, Step>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    departures: BTreeMap<String, Departure>,
});

stored_struct!(Departure for model::Departure {
    machine: String,
    cloud: String,
    left: Timestamp,
    seen: Timestamp,
});

stored_struct!(Turn for model::Turn {
    pass: u64,
    was_promising: bool,
});

stored_struct!(Deletion for model::Deletion {
    scope: Scope,
    vm: String,
    took_effect: Option<Timestamp>,
});

stored_struct!(Sighting for model::Sighting {
    first: Timestamp,
    last: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    evidence: Option<Evidence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stopped_since: Option<Timestamp>,
});

stored_text!(SightingKey for model::SightingKey,
    write: |key: &model::SightingKey| format!("{}/{}", key.check, key.object_id),
    read: |text: &str| {
        let (check, id) = text.split_once('/')?;
        Some(model::SightingKey { check: check.parse().ok()?, object_id: id.to_owned() })
    }
);

stored_text!(Grounds for model::Grounds,
    write: |grounds: &model::Grounds| format!("{} {} {}", grounds.cause, grounds.action, grounds.vm),
    read: |text: &str| match text.splitn(3, ' ').collect::<Vec<_>>()[..] {
        [cause, action, vm] => Some(model::Grounds { cause: cause.parse().ok()?, action: action.parse().ok()?, vm: vm.to_owned() }),
        _ => None,
    }
);

// Version 1's sentences have spaces where no key has one.
stored_text!(StepKey for StepId, write: key_of, read: |key| step_of(key).or_else(|| step_of_version_1(key)));

stored_struct!(Evidence for model::Evidence {
    grounds: Grounds,
    since: Timestamp,
    pass: u64,
});

stored_struct!(Record for model::Record {
    name: String,
    touched: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    learned_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cleanup: Option<Cleanup>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    released: Option<Timestamp>,
    revivals: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    deletion: Option<Deletion>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    set_back: Option<Timestamp>,
    attempts: BTreeMap<StepKey, Attempt>,
});

stored_struct!(Cleanup for model::Cleanup {
    namespace: String,
    scope: Scope,
    instance: String,
    resources: BTreeSet<String>,
});

stored_struct!(Attempt for model::Attempt {
    action: Action,
    at: Timestamp,
    count: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    refused: bool,
});

stored_struct!(Spend {
    object: String,
    action: Action,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    step: Option<String>,
    at: Timestamp,
    pass: u64,
});

impl Stored<model::Spend> for Spend {
    fn store(spend: &model::Spend) -> Self {
        Self {
            object: spend.object.clone(),
            action: spend.action,
            step: spend.step.as_ref().map(key_of),
            at: spend.at,
            pass: spend.pass,
        }
    }

    fn load(self) -> model::Spend {
        model::Spend {
            object: self.object,
            action: self.action,
            step: self.step.as_deref().and_then(step_of),
            at: self.at,
            pass: self.pass,
        }
    }
}

stored_struct!(RejectedLogin for model::RejectedLogin {
    credentials_version: String,
    at: Timestamp,
    detail: String,
});

pub fn write(ledgers: &Ledgers) -> String {
    match ledgers.unknowns {
        Some(_) => to_json(ledgers).to_string(),
        None => serde_json::to_string(&File::store(ledgers)).unwrap_or_default(),
    }
}

pub(super) fn to_json(ledgers: &Ledgers) -> Value {
    let mut file = File::store(ledgers);
    // A section with nothing left in it that this release knows may still hold something that it does not.
    for name in later_words::sections_with_any(&ledgers.unknowns) {
        let empty = || {
            Ledger::store(&model::Ledger {
                created: ledgers.audited.created,
                pass: ledgers.audited.pass,
                ..model::Ledger::default()
            })
        };
        file.workloads.entry(name).or_insert_with(empty);
    }
    let mut json = serde_json::to_value(file).unwrap_or_default();
    unknown::put_back(&ledgers.unknowns, &mut json);
    json
}

pub fn read(mut found: Value) -> Result<Ledgers, Unusable> {
    let load = |json: &Value| {
        let ledgers = File::deserialize(json).ok().map(File::load);
        ledgers.ok_or_else(|| Unusable::Damaged("does not hold a ledger".to_owned()))
    };
    if version_of(&found, VERSION)? == Some(1) {
        return load(&found);
    }
    let mut ledgers = load(&later_words::set_aside(found.clone()))?;
    if let Some(version) = found.get_mut("schemaVersion") {
        *version = VERSION.into();
    }
    ledgers.unknowns = unknown::remember(found, to_json(&ledgers));
    Ok(ledgers)
}

impl File {
    fn store(ledgers: &Ledgers) -> Self {
        let Ledgers {
            cluster,
            home: _,
            audited,
            workloads,
            rejected_logins,
            scheduled_ages,
            scheduled,
            unknowns: _,
        } = ledgers;
        let in_use = workloads.iter().filter(|(_, ledger)| !ledger.is_empty());
        Self {
            schema_version: VERSION,
            cluster: cluster.clone(),
            audited: Ledger::store(audited),
            rejected_logins: Stored::store(rejected_logins),
            scheduled: Stored::store(scheduled),
            scheduled_ages: scheduled_ages
                .iter()
                .map(|(age, value)| (age.to_string(), value.as_secs()))
                .collect(),
            workloads: in_use
                .map(|(name, ledger)| (name.to_string(), Ledger::store(ledger)))
                .collect(),
        }
    }

    fn load(self) -> Ledgers {
        let age = |(key, seconds): (String, i64)| {
            Some((key.parse().ok()?, SignedDuration::from_secs(seconds)))
        };
        Ledgers {
            cluster: self.cluster,
            home: model::ClusterId::Audited,
            audited: self.audited.load(),
            workloads: self.workloads.load(),
            rejected_logins: self.rejected_logins.load(),
            scheduled: self.scheduled.load(),
            scheduled_ages: self.scheduled_ages.into_iter().filter_map(age).collect(),
            unknowns: None,
        }
    }
}

impl Stored<Vec<(StepId, PastStep)>> for BTreeMap<String, Step> {
    fn store(unanswered: &Vec<(StepId, PastStep)>) -> Self {
        let store = |(step, entry): &(StepId, PastStep)| {
            (
                format!("{}, {}", key_of(step), entry.id),
                Step::store(entry),
            )
        };
        unanswered.iter().map(store).collect()
    }

    /// A step that only a later release knows is left for that release to settle.
    fn load(self) -> Vec<(StepId, PastStep)> {
        let load = |(key, entry): (String, Step)| {
            let step = step_of(key.strip_suffix(&entry.id)?.strip_suffix(", ")?)?;
            Some((step, entry.load()))
        };
        self.into_iter().filter_map(load).collect()
    }
}

#[cfg(test)]
pub(super) mod tests {

    use serde_json::json;

    use super::*;
    use crate::model::time::hours;

    /// What this release makes of a released ledger.
    pub fn migrated(mut ledger: Value) -> Value {
        if std::mem::replace(&mut ledger["schemaVersion"], VERSION.into()) != 1 {
            return ledger;
        }
        for record in ledger["records"].as_object_mut().unwrap().values_mut() {
            let attempts = record["attempts"].as_object().unwrap().clone().into_iter();
            record["attempts"] = attempts
                .map(|(key, value)| (key_of(&step_of_version_1(&key).unwrap()), value))
                .collect();
        }
        ledger
    }

    fn in_config_map(text: &str) -> Value {
        let config_map: Value = serde_json::from_str(text).unwrap();
        serde_json::from_str(config_map["data"]["ledger.json"].as_str().unwrap()).unwrap()
    }

    fn of_version_2() -> Value {
        in_config_map(include_str!(
            "../../../tests/fixtures/release-3cfb926/ledger-configmap.json"
        ))
    }

    #[test]
    fn released_ledgers_open_whole() {
        for old in [
            serde_json::from_str(include_str!("../../../tests/fixtures/ledger-v1.json")).unwrap(),
            in_config_map(include_str!(
                "../../../tests/fixtures/release-f40a36d/ledger-configmap.json"
            )),
            of_version_2(),
        ] {
            let ledgers = read(old.clone()).unwrap();
            assert_eq!(ledgers.unknowns, None);
            let new: Value = serde_json::from_str(&write(&ledgers)).unwrap();
            assert_eq!(new, migrated(old));
            assert_eq!(read(new).unwrap(), ledgers);
        }
    }

    #[test]
    fn a_later_releases_words_and_fields_outlast_a_pass_and_its_fixes_count_against_the_budget() {
        let mut later = migrated(of_version_2());
        let at = later["spent"][0]["at"].clone();
        let id = later["records"]
            .as_object()
            .unwrap()
            .keys()
            .next()
            .unwrap()
            .clone();
        let sighting = json!({"first": at, "last": at});
        let attempt = json!({"action": "reboot", "at": at, "count": 1, "refused": false});
        let scope =
            json!({"provider": "ibm", "namespace": "n", "secret": "", "account": "", "region": ""});
        let grounds = json!({"grounds": "short reboot vm", "since": at, "pass": 1});
        let additions = [
            ("".to_owned(), "pauses", json!({"workers": at})),
            ("/sightings".to_owned(), "outage/zone-a", sighting.clone()),
            (
                "/sightings".to_owned(),
                "failed/x",
                json!({"first": at, "last": at, "evidence": grounds}),
            ),
            (format!("/records/{id}"), "successor", json!("w-9")),
            (
                format!("/records/{id}"),
                "cleanup",
                json!({"namespace": "n", "scope": scope, "instance": "i", "resources": []}),
            ),
            (
                format!("/records/{id}/attempts"),
                "reboot-vm",
                attempt.clone(),
            ),
            (format!("/records/{id}/attempts"), "mark-failed", attempt),
            ("/spent/0".to_owned(), "action", json!("reboot")),
            ("/spent/0".to_owned(), "step", json!("reboot-vm")),
            ("/spent/1".to_owned(), "batch", json!(4)),
        ];
        for (place, key, value) in &additions {
            later.pointer_mut(place).unwrap()[key] = value.clone();
        }
        later["workloads"] = json!({"fleet/edge": {
            "created": at, "pass": 1, "records": {}, "spent": [],
            "sightings": {"later-check/p": sighting, "failed/y": sighting},
        }});

        let mut ledgers = read(later.clone()).unwrap();
        assert_eq!(to_json(&ledgers), later);
        assert!(ledgers.audited.spent[0].action.is_destructive());
        assert_eq!(
            ledgers.audited.spent.len(),
            later["spent"].as_array().unwrap().len()
        );

        let now = ledgers.audited.spent.last().unwrap().at;
        ledgers
            .workloads
            .values_mut()
            .for_each(|ledger| ledger.sightings.clear());
        ledgers.begin_pass(now, hours(1));
        ledgers.audited.touch(&id, "renamed", now);
        ledgers.audited.spent.pop();
        let new: Value = serde_json::from_str(&write(&ledgers)).unwrap();
        assert_eq!(new["records"][&id]["name"], "renamed");
        for (place, key, value) in &additions {
            assert_eq!(new.pointer(place).unwrap()[key], *value, "{place}/{key}");
        }
        assert_eq!(
            new["workloads"]["fleet/edge"]["sightings"],
            json!({"later-check/p": sighting})
        );
        assert!(read(new).is_ok());
    }

    #[test]
    fn a_field_that_is_missing_is_not_taken_for_empty() {
        let text = include_str!("../../../tests/fixtures/ledger-v1.json");
        for field in ["spent", "attempts", "refused", "revivals", "delete VM"] {
            assert!(
                read(serde_json::from_str(&text.replace(field, "renamed")).unwrap()).is_err(),
                "{field}"
            );
        }
    }
}
