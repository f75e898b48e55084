//! Keeps what a later release put in a file, when this one writes that file again.
//!
//! The file is remembered as it was found and as it was understood. Whatever lies between the two is put back.

use std::sync::Arc;

use serde_json::Value;

use crate::model::{AsRead, Unknowns};

/// `understood` is the file as this release would write it, with nothing changed.
pub fn remember(found: Value, understood: Value) -> Unknowns {
    (found != understood).then(|| Arc::new(AsRead { found, understood }))
}

pub fn put_back(unknowns: &Unknowns, written: &mut Value) {
    if let Some(read) = unknowns {
        merge(&read.found, &read.understood, written);
    }
}

/// What is unknown stays for as long as the record that it is in.
fn merge(found: &Value, understood: &Value, written: &mut Value) {
    if written == understood {
        return written.clone_from(found);
    }
    match (found, written) {
        (Value::Object(found), Value::Object(written)) => {
            for (key, value) in found {
                match (understood.get(key), written.get_mut(key)) {
                    (Some(known), Some(new)) => merge(value, known, new),
                    (None, None) => drop(written.insert(key.clone(), value.clone())),
                    (None, Some(new)) => merge(value, &Value::Null, new),
                    (Some(_), None) => {}
                }
            }
        }
        (Value::Array(found), Value::Array(written)) => {
            let known = understood.as_array().into_iter().flatten();
            let mut pairs: Vec<(&Value, &Value)> = found.iter().zip(known).collect();
            for new in written {
                if let Some(index) = pairs.iter().position(|(_, known)| is_same_item(known, new)) {
                    let (value, known) = pairs.remove(index);
                    merge(value, known, new);
                }
            }
        }
        _ => {}
    }
}

/// In these files' lists, only an item's counts ever change.
fn is_same_item(old: &Value, new: &Value) -> bool {
    let is_kept =
        |(key, value): (&String, &Value)| value.is_number() || new.get(key) == Some(value);
    old.as_object()
        .is_some_and(|fields| fields.iter().all(is_kept))
}
