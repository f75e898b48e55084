//! A ConfigMap that holds one of the auditor's files.

use serde_json::{Value, json};

use crate::formats::Unusable;

/// As it was last read or written, so that its other keys, labels and annotations are written back.
#[derive(Clone)]
pub struct ConfigMap(pub Value);

impl ConfigMap {
    pub fn named(name: &str) -> Self {
        Self(json!({"metadata": {"name": name}}))
    }

    pub fn text(&self, key: &str) -> &str {
        let text = self.0.get("data").and_then(|data| data.get(key)?.as_str());
        text.unwrap_or_default()
    }

    pub fn with_text(&self, key: &str, text: String) -> Value {
        let fields_of = |value: Option<&Value>| value.and_then(Value::as_object).cloned();
        let mut object = fields_of(Some(&self.0)).unwrap_or_default();
        let mut data = fields_of(object.get("data")).unwrap_or_default();
        data.insert(key.to_owned(), text.into());
        object.insert("apiVersion".to_owned(), "v1".into());
        object.insert("kind".to_owned(), "ConfigMap".into());
        object.insert("data".to_owned(), data.into());
        object.into()
    }
}

/// `file` is `ledger` or `history`. One that a newer release keeps is in use, and must not be deleted.
pub fn left_alone(namespace: &str, name: &str, file: &str, why: &Unusable) -> String {
    let way_out = match why {
        Unusable::Newer(_) => "use that release or a later one".to_owned(),
        Unusable::Damaged(_) => format!("it is left as it is, and deleting it starts a new {file}"),
    };
    format!("ConfigMap {namespace}/{name} {why}; {way_out}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_keys_are_written_back() {
        let stored =
            ConfigMap(json!({"data": {"a": "old", "b": "kept"}, "binaryData": {"c": "AA=="}}));
        let written = stored.with_text("a", "new".to_owned());
        assert_eq!(written["data"], json!({"a": "new", "b": "kept"}));
        assert_eq!(written["binaryData"], stored.0["binaryData"]);
    }

    #[test]
    fn nobody_is_invited_to_delete_a_newer_releases_file() {
        assert_eq!(
            left_alone("n", "l", "ledger", &Unusable::Newer(9)),
            "ConfigMap n/l was written by a newer release (version 9); use that release or a later one"
        );
    }
}
