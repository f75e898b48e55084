//! The entries of a ledger that name a check, cause, fix, step or cloud which only a later release has.

use std::str::FromStr;

use serde_json::{Map, Value};

use super::step_keys::step_of;
use crate::model::{Action, Cause, Check, Provider, Unknowns};

/// The ledger without them. An entry that is damaged stays, for the reader to refuse.
pub fn set_aside(mut file: Value) -> Value {
    clear_section(&mut file);
    for section in entries(&mut file, "workloads") {
        clear_section(section);
    }
    file
}

/// The workload clusters whose sections hold anything unknown.
pub fn sections_with_any(unknowns: &Unknowns) -> Vec<String> {
    let Some(read) = unknowns else {
        return Vec::new();
    };
    let found = read.found.get("workloads").and_then(Value::as_object);
    let understood = read.understood.get("workloads");
    let differing = found
        .into_iter()
        .flatten()
        .filter(|(name, section)| understood.and_then(|all| all.get(name)) != Some(section));
    differing.map(|(name, _)| name.clone()).collect()
}

fn map<'v>(parent: &'v mut Value, field: &str) -> Option<&'v mut Map<String, Value>> {
    parent.get_mut(field)?.as_object_mut()
}

fn entries<'v>(parent: &'v mut Value, field: &str) -> impl Iterator<Item = &'v mut Value> {
    map(parent, field).into_iter().flat_map(Map::values_mut)
}

fn is_later<T: FromStr>(word: Option<&str>) -> bool {
    word.is_some_and(|word| word.parse::<T>().is_err())
}

fn text<'v>(parent: &'v Value, pointer: &str) -> Option<&'v str> {
    parent.pointer(pointer)?.as_str()
}

fn remove(parent: &mut Value, field: &str) {
    parent.as_object_mut().map(|fields| fields.remove(field));
}

fn clear_section(section: &mut Value) {
    if let Some(sightings) = map(section, "sightings") {
        sightings.retain(|key, _| !is_later::<Check>(key.split('/').next()));
    }
    for sighting in entries(section, "sightings") {
        let mut words = text(sighting, "/evidence/grounds")
            .into_iter()
            .flat_map(|grounds| grounds.split(' '));
        if is_later::<Cause>(words.next()) || is_later::<Action>(words.next()) {
            remove(sighting, "evidence");
        }
    }
    for record in entries(section, "records") {
        if let Some(attempts) = map(record, "attempts") {
            attempts.retain(|key, attempt| {
                step_of(key).is_some() && !is_later::<Action>(text(attempt, "/action"))
            });
        }
        for field in ["cleanup", "deletion"] {
            if is_later::<Provider>(text(record, &format!("/{field}/scope/provider"))) {
                remove(record, field);
            }
        }
    }
    // A fix that is not known may destroy something, so it draws on the budget as one that does.
    let spent = section.get_mut("spent").and_then(Value::as_array_mut);
    for action in spent
        .into_iter()
        .flatten()
        .filter_map(|spend| spend.get_mut("action"))
    {
        if is_later::<Action>(action.as_str()) {
            *action = Action::DeleteInstance.to_string().into();
        }
    }
}
