//! What this account may do, and what there is to do it to. Every account may ask both, and asking changes nothing.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use serde_json::{Value, json};

use super::client::Client;
use super::documents::ReadError;
use super::kinds;
use super::paths::{self, escape};
use super::permission::Permission;
use crate::model::{Kind, WriteError};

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
