//! The few objects that the auditor handles as plain JSON: its own, and the cluster's settings.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use crate::model::{Timestamp, WriteError};

#[async_trait]
pub trait Documents: Send + Sync {
    /// By the API server's clock, which stamped the objects.
    fn now(&self) -> Timestamp;

    async fn pause(&self, duration: Duration);

    async fn get(&self, kind: Document, namespace: &str, name: &str) -> Result<Value, ReadError>;

    async fn names(&self, kind: Document, namespace: &str) -> Result<Vec<String>, ReadError>;

    /// Deletes this very version of one of the auditor's own objects.
    async fn delete(
        &self,
        kind: Document,
        namespace: &str,
        object: &Value,
    ) -> Result<(), WriteError>;

    /// Creates one of the auditor's own objects or, given a resourceVersion, replaces that version of it.
    async fn put(
        &self,
        kind: Document,
        namespace: &str,
        object: &Value,
    ) -> Result<Value, WriteError>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Document {
    ConfigMap,
    Lease,
    Event,
    Namespace,
}

impl Document {
    pub(super) fn api_version_and_plural(self) -> (&'static str, &'static str) {
        match self {
            Self::ConfigMap => ("v1", "configmaps"),
            Self::Event => ("v1", "events"),
            Self::Namespace => ("v1", "namespaces"),
            Self::Lease => ("coordination.k8s.io/v1", "leases"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ReadError {
    /// The object, or its whole kind, does not exist.
    #[error("it does not exist")]
    NotFound,
    #[error("{0}; grant that, as the roles in deploy/ do")]
    Forbidden(String),
    #[error("{0}")]
    Failed(String),
}
