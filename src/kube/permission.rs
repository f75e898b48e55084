//! One thing that a role can allow.

use std::fmt;

use super::documents::Document;

/// An empty namespace or name stands for all.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    pub verb: &'static str,
    pub group: String,
    pub resource: String,
    pub subresource: &'static str,
    pub namespace: String,
    pub name: String,
}

impl Permission {
    pub fn on_document(verb: &'static str, kind: Document, namespace: &str, name: &str) -> Self {
        let (api_version, plural) = kind.api_version_and_plural();
        Self {
            verb,
            group: api_version
                .split_once('/')
                .map_or("", |(group, _)| group)
                .to_owned(),
            resource: plural.to_owned(),
            subresource: "",
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.verb, self.resource)?;
        let parts = [
            (".", self.group.as_str()),
            ("/", self.subresource),
            (" ", &self.name),
            (" in ", &self.namespace),
        ];
        parts
            .iter()
            .filter(|(_, part)| !part.is_empty())
            .try_for_each(|(before, part)| write!(out, "{before}{part}"))
    }
}
