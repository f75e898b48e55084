//! The free-form parts of a Machine, read so that a wrong type is an error and never a default.

use serde_json::Value;

use crate::model::time::parse_time;
use crate::model::{
    Credential, CredentialSource, Labels, Location, NamespacedName, Provider, Scope, Timestamp,
};

pub struct Fields<'a> {
    pub name: &'a str,
    pub namespace: &'a str,
    pub cluster: &'a str,
    /// The Secret that the provider reads when a Machine names none.
    pub default_secret: &'a str,
    pub has_provider_id: bool,
    pub annotations: &'a Labels,
    pub spec: &'a Value,
    pub status: &'a Value,
}

/// The value at a dotted path, or None if any step is missing or null.
fn at<'v>(root: &'v Value, path: &str) -> Result<Option<&'v Value>, String> {
    let mut value = root;
    for key in path.split('.') {
        value = match value {
            Value::Null => return Ok(None),
            Value::Object(fields) => fields.get(key).unwrap_or(&Value::Null),
            _ => return Err(format!("the parent of {path} is not an object")),
        };
    }
    Ok(Some(value).filter(|value| !value.is_null()))
}

/// Empty when missing.
pub fn text_at<'v>(root: &'v Value, path: &str) -> Result<&'v str, String> {
    at(root, path)?.map_or(Ok(""), |value| {
        value.as_str().ok_or_else(|| format!("{path} is not text"))
    })
}

/// Empty when missing.
pub fn list_at<'v>(root: &'v Value, path: &str) -> Result<&'v [Value], String> {
    let as_list = |value: &'v Value| {
        value
            .as_array()
            .map(Vec::as_slice)
            .ok_or_else(|| format!("{path} is not a list"))
    };
    at(root, path)?.map_or(Ok(&[]), as_list)
}

pub fn flag_at(root: &Value, path: &str) -> Result<bool, String> {
    at(root, path)?.map_or(Ok(false), |value| {
        value
            .as_bool()
            .ok_or_else(|| format!("{path} is not true or false"))
    })
}

pub fn id_from(text: &str) -> Option<String> {
    Some(text.trim().to_ascii_lowercase()).filter(|id| !id.is_empty())
}

impl Fields<'_> {
    pub fn annotation(&self, key: &str) -> &str {
        self.annotations.get(key).map_or("", String::as_str)
    }

    /// The scope opened by the Secret that the field `reference` names.
    pub fn scope(
        &self,
        provider: Provider,
        reference: &str,
        account: &str,
        region: &str,
    ) -> Result<Option<Scope>, String> {
        let name = match text_at(self.spec, &format!("{reference}.name"))? {
            "" => self.default_secret,
            name => name,
        };
        let source = match text_at(self.spec, &format!("{reference}.namespace"))? {
            elsewhere if !elsewhere.is_empty() && elsewhere != self.namespace => {
                CredentialSource::SecretElsewhere(NamespacedName::new(elsewhere, name))
            }
            _ => CredentialSource::Secret(name.to_owned()),
        };
        Ok(Some(Scope {
            location: Location {
                provider,
                account: account.to_owned(),
                region: region.to_owned(),
            },
            credential: Credential {
                namespace: self.namespace.to_owned(),
                source,
            },
        }))
    }
}

/// A time that is missing or cannot be read is unknown.
pub fn time_in(text: Option<&str>) -> Option<Timestamp> {
    parse_time(text?).ok()
}
