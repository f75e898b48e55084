//! Reads the objects that lead from a cluster's site to its credentials, on behalf of the cluster's namespace.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;

use crate::clouds::access::Tenant;
use crate::kube::meta::{LabelSelector, items};
use crate::kube::{Document, Objects, ReadError, Secret, Wanted};
use crate::model::{CloudError, CloudErrorKind, CloudSettings, Labels, Selector};

pub const INFRASTRUCTURE_GROUP: &str = "infrastructure.cluster.x-k8s.io";

pub const GIVE_OWN: &str =
    "give the auditor credentials of its own, with this namespace among their namespaces";

pub struct Finder<'a> {
    pub api: &'a dyn Objects,
    /// The Cluster's.
    pub namespace: &'a str,
    pub controller_namespace: &'a str,
    pub settings: &'a CloudSettings,
    /// HyperShift runs its provider with an identity of the hosted cluster's.
    pub is_hosted: bool,
}

/// Credentials, with the keys of the Machine API's Secret for that cloud.
#[derive(Default)]
pub struct Login {
    pub keys: BTreeMap<String, SecretString>,
    /// Changes whenever they do, or the identity that they act as.
    pub version: String,
    pub origin: String,
    /// Other namespaces can use them too.
    pub is_shared: bool,
    pub tenant: Tenant,
    /// The account, where only the credentials tell it.
    pub account: Option<String>,
    /// Of the cluster whose objects the VMs are, if that is another one.
    pub kubeconfig: Option<SecretString>,
}

pub fn refusal(why: impl AsRef<str>) -> CloudError {
    CloudError::credentials(why)
}

/// Only an outage of the API server may end by itself.
fn unread(what: &str, error: &ReadError) -> CloudError {
    let kind = match error {
        ReadError::Failed(_) => CloudErrorKind::Unreachable,
        ReadError::NotFound | ReadError::Forbidden(_) => CloudErrorKind::Credentials,
    };
    CloudError::new(kind, format!("cannot read {what}: {error}"))
}

/// Empty when missing.
pub fn text<'v>(object: &'v Value, pointer: &str) -> &'v str {
    object
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

impl Login {
    pub fn with_key(mut self, key: &str, value: &str) -> Self {
        self.keys.insert(key.to_owned(), value.into());
        self
    }

    /// They were reached through an identity that other namespaces may use.
    pub fn through(mut self, identity: &Value) -> Self {
        let generation = identity
            .pointer("/metadata/generation")
            .unwrap_or(&Value::Null);
        self.version += &format!(" {}/{generation}", text(identity, "/metadata/uid"));
        self.origin = format!(
            "identity {}, from {}",
            text(identity, "/metadata/name"),
            self.origin
        );
        self.shared()
    }

    pub fn shared(self) -> Self {
        Self {
            is_shared: true,
            ..self
        }
    }
}

/// A Secret that has been read, of which a login takes only the keys that it names.
pub struct Found {
    secret: Secret,
    origin: String,
}

impl Found {
    pub fn optional(&self, key: &str) -> Option<&str> {
        self.secret.data.get(key).map(ExposeSecret::expose_secret)
    }

    pub fn required(&self, key: &str) -> Result<&str, CloudError> {
        self.optional(key)
            .ok_or_else(|| refusal(format!("{} has no key {key}", self.origin)))
    }

    pub fn login(&self) -> Login {
        Login {
            version: self.secret.version.clone(),
            origin: self.origin.clone(),
            ..Login::default()
        }
    }
}

impl Finder<'_> {
    /// None if it does not exist. The namespace is empty for a kind that has none.
    pub async fn find(
        &self,
        group: &'static str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, CloudError> {
        match self
            .api
            .objects(Wanted {
                group,
                kind,
                namespace,
                name: Some(name),
            })
            .await
        {
            Ok(found) => Ok(found
                .into_iter()
                .find(|object| text(object, "/metadata/name") == name)),
            Err(ReadError::NotFound) => Ok(None),
            Err(error) => Err(unread(&format!("{kind} {name}"), &error)),
        }
    }

    pub async fn identity(
        &self,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Value, CloudError> {
        let found = self
            .find(INFRASTRUCTURE_GROUP, kind, namespace, name)
            .await?;
        found.ok_or_else(|| refusal(format!("{kind} {name} does not exist")))
    }

    /// Only for a namespace that an administrator's object names, never one that the Cluster's objects do.
    pub async fn secret_in(&self, namespace: &str, name: &str) -> Result<Found, CloudError> {
        let origin = format!("Secret {namespace}/{name}");
        if namespace.is_empty() || name.is_empty() {
            return Err(refusal("its identity names no Secret"));
        }
        let secret = self
            .api
            .secret(namespace, name)
            .await
            .map_err(|error| unread(&origin, &error))?;
        Ok(Found { secret, origin })
    }

    /// `named` is the namespace that the reference gives, if any. Several providers would follow it anywhere.
    pub async fn own_secret(&self, named: &str, name: &str) -> Result<Found, CloudError> {
        self.stay_within(named, &format!("Secret {named}/{name}"))?;
        self.secret_in(self.namespace, name).await
    }

    pub fn stay_within(&self, named: &str, what: &str) -> Result<(), CloudError> {
        match named.is_empty() || named == self.namespace {
            true => Ok(()),
            false => Err(refusal(format!(
                "{what} is outside the Cluster's namespace, and is never read for it; {GIVE_OWN}"
            ))),
        }
    }

    /// What the provider's own pod logs in with.
    pub async fn controllers_secret(&self, name: &str) -> Result<Found, CloudError> {
        if self.is_hosted {
            return Err(refusal(format!(
                "a hosted cluster's provider logs in with a token of its own; {GIVE_OWN}"
            )));
        }
        self.secret_in(self.controller_namespace, name).await
    }

    pub async fn config_map(&self, name: &str) -> Result<Value, CloudError> {
        let read = self
            .api
            .get(Document::ConfigMap, self.namespace, name)
            .await;
        read.map_err(|error| unread(&format!("ConfigMap {name}"), &error))
    }

    /// A selector that cannot be understood selects nothing.
    pub async fn is_selected_by(&self, selector: &Value) -> Result<bool, CloudError> {
        let Ok(selector) = LabelSelector::deserialize(selector).map(Selector::from) else {
            return Ok(false);
        };
        let namespace = self.api.get(Document::Namespace, "", self.namespace).await;
        let namespace =
            namespace.map_err(|error| unread(&format!("namespace {}", self.namespace), &error))?;
        let labels = namespace
            .pointer("/metadata/labels")
            .map(Labels::deserialize);
        Ok(selector.matches(&labels.and_then(Result::ok).unwrap_or_default()))
    }

    /// AWS's and Azure's rule. Absent: none. `{}`: all. Else those in `list`, and those of a selector that is not empty.
    pub async fn is_in_allowed_namespaces(
        &self,
        identity: &Value,
        bare_selector: BareSelector,
    ) -> Result<bool, CloudError> {
        let Some(allowed) = identity
            .pointer("/spec/allowedNamespaces")
            .filter(|allowed| allowed.is_object())
        else {
            return Ok(false);
        };
        if allows_all(allowed, bare_selector) {
            return Ok(true);
        }
        let mut listed = items(allowed, "list");
        if listed.any(|name| name == self.namespace) {
            return Ok(true);
        }
        let says_something = |selector: &&Value| {
            LabelSelector::deserialize(*selector)
                .map(Selector::from)
                .is_ok_and(|parsed| !parsed.is_empty())
        };
        match allowed.get("selector").filter(says_something) {
            Some(selector) => self.is_selected_by(selector).await,
            None => Ok(false),
        }
    }

    pub fn require(&self, is_allowed: bool, identity: &Value) -> Result<(), CloudError> {
        let name = text(identity, "/metadata/name");
        is_allowed.then_some(()).ok_or_else(|| {
            refusal(format!(
                "identity {name} does not allow namespace {}",
                self.namespace
            ))
        })
    }
}

/// What a provider makes of `selector: {}`. It compares `allowedNamespaces` with Go's zero value, and its selector is
/// a struct in AWS's and a pointer in Azure's.
#[derive(Clone, Copy, PartialEq)]
pub enum BareSelector {
    IsUnset,
    SelectsNothing,
}

fn allows_all(allowed: &Value, bare_selector: BareSelector) -> bool {
    let is_unset = |parent: &Value, field: &str| parent.get(field).is_none_or(Value::is_null);
    let is_bare = |selector: &Value| {
        is_unset(selector, "matchLabels") && is_unset(selector, "matchExpressions")
    };
    let has_no_selector = is_unset(allowed, "selector")
        || (bare_selector == BareSelector::IsUnset && allowed.get("selector").is_some_and(is_bare));
    is_unset(allowed, "list") && has_no_selector
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_identity_is_open_to_all_only_where_its_provider_takes_it_so() {
        for (allowed, on_aws, on_azure) in [
            (json!({}), true, true),
            (json!({"list": null, "selector": null}), true, true),
            (json!({"selector": {}}), true, false),
            (json!({"selector": {"matchLabels": {}}}), false, false),
            (json!({"selector": {"matchExpressions": []}}), false, false),
            (json!({"list": []}), false, false),
        ] {
            let answers = [BareSelector::IsUnset, BareSelector::SelectsNothing]
                .map(|bare| allows_all(&allowed, bare));
            assert_eq!(answers, [on_aws, on_azure], "{allowed}");
        }
    }
}
