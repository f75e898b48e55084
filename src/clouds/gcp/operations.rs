//! A zone's operations on one instance. Compute Engine files its own doings there too, such as a host error.

use serde::Deserialize;

use crate::model::{Activity, Operation, text};

#[derive(Deserialize)]
pub struct Operations {
    #[serde(default)]
    items: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    operation_type: String,
    insert_time: Option<String>,
    user: Option<String>,
    error: Option<Errors>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Errors {
    errors: Vec<Notice>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Notice {
    pub code: String,
    pub message: String,
}

impl Errors {
    pub fn in_words(&self) -> String {
        text::list(
            self.errors
                .iter()
                .map(|error| format!("{}: {}", error.code, error.message)),
        )
    }
}

impl Operations {
    pub fn into_activity(self) -> Activity {
        Activity::of(self.items.iter().map(|item| {
            Operation::new(
                item.insert_time.as_deref(),
                &item.operation_type,
                item.user.as_deref(),
            )
            .failing(item.error.as_ref().map(Errors::in_words).as_deref())
        }))
    }
}
