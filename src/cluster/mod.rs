//! The cluster, as a pass needs it.

mod clock;
mod connect;
mod events;
mod keeper;
mod kube;
mod lease;
mod paths;
mod writes;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use serde_json::Value;

pub use connect::connect;
pub use events::Notice;
pub use keeper::Keeper;

use crate::decide::{ClusterWrite, Permit};
use crate::ingest::Object;
use crate::model::{Source, Timestamp, WriteError};

#[async_trait]
pub trait Cluster: Send + Sync {
    /// By the API server's clock, which stamped the objects.
    fn now(&self) -> Timestamp;

    async fn pause(&self, duration: Duration);

    /// A consistent list: never one from a cache that may lag.
    async fn list(&self, query: Query<'_>) -> Result<Listing, ReadError>;

    async fn secret(&self, namespace: &str, name: &str) -> Result<Secret, ReadError>;

    async fn get(&self, kind: Document, namespace: &str, name: &str) -> Result<Value, ReadError>;

    /// Creates one of the auditor's own objects or, given a resourceVersion, replaces that version of it.
    async fn put(&self, kind: Document, namespace: &str, object: &Value) -> Result<Value, WriteError>;

    async fn write(&self, permit: Permit<ClusterWrite>) -> Result<(), WriteError>;

    /// Whether the API server would let this account patch that Machine.
    async fn may_patch(&self, machine: &crate::model::Meta) -> Result<bool, WriteError>;

    /// Opens another cluster. The kubeconfig came from a Secret, so it may not name a file or a program.
    async fn workload(&self, kubeconfig: &SecretString) -> Result<Arc<dyn Cluster>, ReadError>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Document {
    ConfigMap,
    Lease,
    Event,
    Namespace,
}

#[derive(Debug, Clone, Copy)]
pub struct Query<'a> {
    pub source: Source,
    /// Empty for every namespace.
    pub namespace: &'a str,
    pub filter: Filter<'a>,
}

#[derive(Debug, Clone, Copy)]
pub enum Filter<'a> {
    All,
    /// A few, to get a head start on their clouds.
    Sample,
    Named(&'a str),
    OnNode(&'a str),
    OfKind(&'a str),
}

impl<'a> Query<'a> {
    pub fn all(source: Source, namespace: &'a str) -> Self {
        Self { source, namespace, filter: Filter::All }
    }

    pub fn filtered(source: Source, namespace: &'a str, filter: Filter<'a>) -> Self {
        Self { source, namespace, filter }
    }
}

#[derive(Default)]
pub struct Listing {
    pub objects: Vec<Object>,
    /// The objects that could not be understood.
    pub malformed: Vec<String>,
}

pub struct Secret {
    /// Changes whenever the Secret does.
    pub version: String,
    pub data: BTreeMap<String, SecretString>,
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
