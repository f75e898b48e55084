//! A write to one object, with the tests that the API server makes before it applies it.

use http::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::permission::Permission;
use super::{kinds, paths};
use crate::model::{Kind, Meta, WriteError};

pub struct Change {
    pub(super) method: Method,
    pub(super) body: Value,
    plural: String,
    api_version: String,
    subresource: Option<&'static str>,
    object: Meta,
}

/// A JSON patch. Unlike a resourceVersion, its tests fail only for a change to the fields that they name.
#[derive(Default)]
pub struct Patch(Vec<Value>);

impl Patch {
    /// A null value tests that the field is absent. Its parent must be there.
    pub fn test(&mut self, path: &[&str], value: impl Serialize) {
        self.0
            .push(json!({"op": "test", "path": pointer(path), "value": value}));
    }

    pub fn set(&mut self, path: &[&str], value: impl Serialize) {
        self.0
            .push(json!({"op": "add", "path": pointer(path), "value": value}));
    }

    pub fn remove_item(&mut self, path: &[&str]) {
        self.0.push(json!({"op": "remove", "path": pointer(path)}));
    }

    /// Whether or not the field is there.
    pub fn remove(&mut self, path: &[&str]) {
        self.set(path, "");
        self.remove_item(path);
    }
}

fn pointer(path: &[&str]) -> String {
    path.iter()
        .map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1")))
        .collect()
}

impl Change {
    fn new(method: Method, kind: Kind, object: &Meta, body: Value) -> Result<Self, WriteError> {
        // The API server takes an empty precondition as none.
        if object.uid.is_empty() || object.resource_version.is_empty() {
            return Err(WriteError::Refused(format!(
                "{} has no UID or resourceVersion",
                object.path()
            )));
        }
        let info = kinds::info(kind);
        let version = info.versions.first().copied().unwrap_or_default();
        let api_version = if info.group.is_empty() {
            version.to_owned()
        } else {
            format!("{}/{version}", info.group)
        };
        Ok(Self {
            method,
            body,
            plural: info.plural.to_owned(),
            api_version,
            subresource: None,
            object: object.clone(),
        })
    }

    /// It always tests the UID.
    pub fn patch(kind: Kind, object: &Meta, patch: Patch) -> Result<Self, WriteError> {
        let mut whole = Patch::default();
        whole.test(&["metadata", "uid"], &object.uid);
        whole.0.extend(patch.0);
        Self::new(Method::PATCH, kind, object, whole.0.into())
    }

    /// A delete can test no field, so it tests the whole version that was read.
    pub fn delete(kind: Kind, object: &Meta) -> Result<Self, WriteError> {
        let preconditions = json!({"uid": object.uid, "resourceVersion": object.resource_version});
        Self::new(
            Method::DELETE,
            kind,
            object,
            json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions}),
        )
    }

    /// A VM that is an object. The guards have judged that very VM, whatever its status has done since.
    pub fn delete_by_uid(
        api_version: &str,
        plural: &str,
        object: Meta,
    ) -> Result<Self, WriteError> {
        if object.uid.is_empty() {
            return Err(WriteError::Refused(format!("{} has no UID", object.path())));
        }
        let body = json!({"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": "Background", "preconditions": {"uid": object.uid}});
        Ok(Self {
            method: Method::DELETE,
            body,
            plural: plural.to_owned(),
            api_version: api_version.to_owned(),
            subresource: None,
            object,
        })
    }

    /// For a group to which each provider adds kinds of its own.
    pub fn of_kind(self, kind: &str) -> Self {
        Self {
            plural: format!("{}s", kind.to_ascii_lowercase()),
            ..self
        }
    }

    pub fn of_status(self) -> Self {
        Self {
            subresource: Some("status"),
            ..self
        }
    }

    pub fn in_version(self, api_version: &str) -> Self {
        Self {
            api_version: api_version.to_owned(),
            ..self
        }
    }

    pub(super) fn path(&self) -> String {
        let path = paths::item(
            &self.api_version,
            &self.object.namespace,
            &self.plural,
            &self.object.name,
        );
        self.subresource
            .map_or(path.clone(), |subresource| format!("{path}/{subresource}"))
    }

    /// What RBAC must allow.
    pub fn permission(&self) -> Permission {
        let group = self.api_version.split_once('/').map(|(group, _)| group);
        Permission {
            verb: if self.method == Method::PATCH {
                "patch"
            } else {
                "delete"
            },
            group: group.unwrap_or_default().to_owned(),
            resource: self.plural.clone(),
            subresource: self.subresource.unwrap_or_default(),
            namespace: self.object.namespace.clone(),
            name: self.object.name.clone(),
        }
    }
}
