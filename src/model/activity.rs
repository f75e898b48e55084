//! What a cloud says has been done to a VM, and of the hypervisor that it is on. It only explains: no write rests on it.

use jiff::Timestamp;

use super::errors::CloudError;

const MOST_OPERATIONS: usize = 3;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Activity {
    /// Oldest first.
    pub operations: Vec<Operation>,
    /// What is wrong beneath the VM, on a cloud that does not name its hypervisors.
    pub host_fault: Option<String>,
    /// Why the cloud did not tell it.
    pub error: Option<CloudError>,
}

/// A task, an action or an event, as its cloud calls it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Operation {
    pub at: Option<Timestamp>,
    pub name: String,
    /// Empty where the cloud itself did it, or does not say.
    pub by: String,
    /// Present if it failed. It is empty where the cloud gives no reason.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hypervisor {
    pub name: String,
    /// Its state in the cloud's own word, unless that is the healthy one.
    pub fault: Option<String>,
}

impl Activity {
    /// Keeps the latest few.
    pub fn of(operations: impl IntoIterator<Item = Operation>) -> Self {
        let mut operations = Vec::from_iter(operations);
        operations.sort_by_key(|operation| operation.at);
        operations.drain(..operations.len().saturating_sub(MOST_OPERATIONS));
        Self {
            operations,
            ..Self::default()
        }
    }

    pub fn withheld(error: CloudError) -> Self {
        Self {
            error: Some(error),
            ..Self::default()
        }
    }
}

impl Operation {
    pub fn new(at: Option<&str>, name: &str, by: Option<&str>) -> Self {
        Self {
            at: at.and_then(|time| super::time::parse_time(time).ok()),
            name: super::text::clip(name),
            by: super::text::clip(by.unwrap_or_default()),
            failure: None,
        }
    }

    pub fn failing(self, why: Option<&str>) -> Self {
        Self {
            failure: why.map(super::text::clip),
            ..self
        }
    }

    pub fn in_words(&self) -> String {
        let by = if self.by.is_empty() {
            String::new()
        } else {
            format!(" by {}", self.by)
        };
        match self.failure.as_deref() {
            None => format!("{}{by}", self.name),
            Some("") => format!("{}{by} failed", self.name),
            Some(why) => format!("{}{by} failed: {why}", self.name),
        }
    }
}
