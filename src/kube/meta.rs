//! The pieces that most kinds share.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::model::time::parse_time;
use crate::model::{Expression, Labels, Meta, Selector, Statement, Timestamp, expression, text};

/// A field for which missing and null both mean the default. A wrong type is still an error.
#[derive(Default)]
pub struct Opt<T>(pub T);

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for Opt<T> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        Ok(Self(Option::deserialize(json)?.unwrap_or_default()))
    }
}

impl<T> std::ops::Deref for Opt<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// The items of a list in a free-form object. There are none if the field is missing, or is no list.
pub fn items<'v>(object: &'v Value, field: &str) -> std::slice::Iter<'v, Value> {
    let list = object.get(field).and_then(Value::as_array);
    list.map(|list| list.iter()).unwrap_or_default()
}

/// Most kinds have this shape.
#[derive(Deserialize)]
pub struct RawObject<Spec: Default, Status: Default> {
    pub metadata: Metadata,
    #[serde(default)]
    pub spec: Opt<Spec>,
    #[serde(default)]
    pub status: Opt<Status>,
}

/// A field that only adds detail. A shape that was not expected costs that field, and not its object.
#[derive(Default)]
pub struct Side<T>(pub T);

impl<'de, T: DeserializeOwned + Default> Deserialize<'de> for Side<T> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        Ok(Self(
            T::deserialize(Value::deserialize(json)?).unwrap_or_default(),
        ))
    }
}

impl<T> std::ops::Deref for Side<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[derive(Default, Clone, Copy)]
pub struct Time(pub Option<Timestamp>);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let text = text::non_empty(Option::deserialize(json)?);
        text.map(|text| parse_time(&text))
            .transpose()
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    #[serde(default)]
    pub namespace: Opt<String>,
    #[serde(default)]
    uid: Opt<String>,
    #[serde(default)]
    resource_version: Opt<String>,
    #[serde(default)]
    pub generation: Option<i64>,
    #[serde(default)]
    pub creation_timestamp: Time,
    #[serde(default)]
    deletion_timestamp: Time,
    #[serde(default)]
    pub labels: Opt<Labels>,
    #[serde(default)]
    pub annotations: Opt<Labels>,
    #[serde(default)]
    pub finalizers: Opt<Vec<String>>,
    #[serde(default)]
    pub owner_references: Opt<Vec<Reference>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub api_version: Opt<String>,
    pub api_group: Opt<String>,
    pub namespace: Opt<String>,
    pub kind: Opt<String>,
    pub name: Opt<String>,
    pub uid: Opt<String>,
    pub controller: Opt<bool>,
}

impl Reference {
    /// Cluster API's v1beta2 names the group, and all before it the version too.
    pub fn group(&self) -> &str {
        let of_version = self.api_version.split_once('/');
        of_version.map_or(&self.api_group, |(group, _)| group)
    }
}

impl Metadata {
    pub fn meta(&self) -> Meta {
        Meta {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            uid: self.uid.clone(),
            resource_version: self.resource_version.clone(),
            created: self.creation_timestamp.0,
            deleted: self.deletion_timestamp.0,
        }
    }

    pub fn label(&self, key: &str) -> Option<String> {
        text::non_empty(self.labels.get(key).cloned())
    }

    pub fn annotation(&self, key: &str) -> Option<String> {
        self.annotations.get(key).cloned()
    }

    pub fn owner(&self) -> Option<&Reference> {
        self.owner_references.iter().find(|owner| *owner.controller)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: Opt<String>,
    pub status: Opt<String>,
    pub reason: Opt<String>,
    pub message: Side<String>,
    severity: Side<String>,
    pub last_transition_time: Time,
}

impl Condition {
    pub fn is_true(&self) -> bool {
        *self.status == "True"
    }

    pub fn is_unknown(&self) -> bool {
        *self.status == "Unknown"
    }

    pub fn is_false(&self) -> bool {
        *self.status == "False"
    }

    /// Its message, or else its reason.
    pub fn words(&self) -> String {
        message(&self.message).unwrap_or_else(|| text::whole(&self.reason))
    }

    pub fn statement(&self) -> Statement {
        // A summary of other conditions, such as "1 of 2 completed", says nothing of its own.
        let is_tally = self.message.ends_with(" completed")
            && self.message.starts_with(|c: char| c.is_ascii_digit());
        let is_waiting = |text: &str| {
            text.get(..7)
                .is_some_and(|start| start.eq_ignore_ascii_case("waiting"))
        };
        Statement {
            topic: text::clip(&self.r#type),
            code: text::clip(&self.reason),
            words: if is_tally {
                String::new()
            } else {
                text::whole(&self.message)
            },
            since: self.last_transition_time.0,
            is_wait: *self.severity == "Info"
                || is_waiting(&self.reason)
                || is_waiting(&self.message),
            ..Statement::default()
        }
    }
}

#[derive(Default, Deserialize)]
pub struct Conditions(Opt<Vec<Condition>>);

impl Conditions {
    pub fn get(&self, kind: &str) -> Option<&Condition> {
        self.iter().find(|condition| *condition.r#type == kind)
    }

    pub fn is_true(&self, kind: &str) -> bool {
        self.get(kind).is_some_and(Condition::is_true)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Condition> {
        self.0.iter()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WithConditions {
    pub conditions: Conditions,
}

/// Each is an object with an `address`, or in some providers' kinds the text alone.
#[derive(Default, Deserialize)]
pub struct Addresses(Side<Vec<Value>>);

impl Addresses {
    pub fn into_texts(self) -> Vec<String> {
        let text_of = |item: &Value| Some(item.get("address").unwrap_or(item).as_str()?.to_owned());
        let mut texts: Vec<String> = self
            .0
            .iter()
            .filter_map(text_of)
            .filter(|text| !text.is_empty())
            .collect();
        texts.dedup();
        texts.shrink_to_fit();
        texts
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LabelSelector {
    match_labels: Opt<Labels>,
    match_expressions: Opt<Vec<Requirement>>,
}

#[derive(Deserialize)]
#[serde(try_from = "RawRequirement")]
struct Requirement(Expression);

#[derive(Deserialize)]
struct RawRequirement {
    key: String,
    operator: String,
    #[serde(default)]
    values: Opt<Vec<String>>,
}

impl TryFrom<RawRequirement> for Requirement {
    type Error = String;

    fn try_from(raw: RawRequirement) -> Result<Self, String> {
        let known = expression(&raw.key, &raw.operator, &raw.values);
        known
            .map(Self)
            .ok_or_else(|| format!("{:?} is not an operator of label selectors", raw.operator))
    }
}

impl From<LabelSelector> for Selector {
    fn from(raw: LabelSelector) -> Self {
        let labels = raw
            .match_labels
            .0
            .into_iter()
            .map(|(key, value)| Expression::Equal(key, value));
        Self(
            labels
                .chain(
                    raw.match_expressions
                        .0
                        .into_iter()
                        .map(|requirement| requirement.0),
                )
                .collect(),
        )
    }
}

/// A message from a controller, if it says anything.
pub fn message(text: &str) -> Option<String> {
    text::non_empty(Some(text::whole(text)))
}
