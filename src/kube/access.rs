//! What this account may do, and what there is to do it to. Every account may ask both, and asking changes nothing.

use std::collections::BTreeSet;
use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use serde_json::{Value, json};

use super::client::Client;
use super::documents::{Document, ReadError};
use super::kinds;
use super::paths::{self, escape};
use crate::model::{Kind, WriteError};

/// One thing that a role can allow. An empty namespace or name stands for all.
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

impl Client {
    pub async fn may(&self, permission: &Permission) -> Result<bool, WriteError> {
        let attributes = json!({
            "verb": permission.verb,
            "group": permission.group,
            "resource": permission.resource,
            "subresource": permission.subresource,
            "namespace": permission.namespace,
            "name": permission.name,
        });
        let review: Value = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": attributes},
        });
        let path = paths::collection("authorization.k8s.io/v1", "", "selfsubjectaccessreviews");
        let answer = self.send_write(http::Method::POST, &path, &review).await?;
        Ok(answer.pointer("/status/allowed") == Some(&Value::Bool(true)))
    }

    /// The resources that the server has of a kind: none, one, or one for each provider.
    pub async fn resources_of(&self, kind: Kind) -> Result<BTreeSet<String>, ReadError> {
        let info = kinds::info(kind);
        if info.group.is_empty() {
            return Ok([info.plural.to_owned()].into());
        }
        let group: APIGroup = match self.read_json(&format!("/apis/{}", info.group)).await {
            Err(ReadError::NotFound) => return Ok(BTreeSet::new()),
            read => read?,
        };
        let mut found = BTreeSet::new();
        for version in &group.versions {
            let path = format!("/apis/{}/{}", info.group, escape(&version.version));
            let served: APIResourceList = self.read_json(&path).await?;
            let of_kind = served.resources.into_iter().filter(|resource| {
                !resource.name.contains('/')
                    && kinds::of_object(&version.group_version, &resource.kind) == Some(kind)
            });
            found.extend(of_kind.map(|resource| resource.name));
        }
        Ok(found)
    }
}
