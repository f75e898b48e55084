//! The objects of Cluster API's providers and of KubeVirt that no snapshot keeps, as plain JSON, and Secrets.

use async_trait::async_trait;
use serde_json::Value;

use super::change::Change;
use super::client::{Client, Secret};
use super::documents::{Documents, ReadError};
use crate::model::WriteError;

/// Some or all objects of one kind, in whichever version the server prefers.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub group: &'static str,
    pub kind: &'a str,
    /// Empty for a kind that has none.
    pub namespace: &'a str,
    pub name: Option<&'a str>,
}

#[async_trait]
pub trait Objects: Documents {
    async fn secret(&self, namespace: &str, name: &str) -> Result<Secret, ReadError>;

    /// `NotFound` is for a kind that is not served. An object that does not exist is an empty list.
    async fn objects(&self, wanted: Wanted<'_>) -> Result<Vec<Value>, ReadError>;

    /// For a cloud whose VMs are objects. Its adapter has spent the Permit.
    async fn delete_vm(&self, change: &Change) -> Result<(), WriteError>;
}

#[async_trait]
impl Objects for Client {
    async fn secret(&self, namespace: &str, name: &str) -> Result<Secret, ReadError> {
        Client::secret(self, namespace, name).await
    }

    async fn objects(&self, wanted: Wanted<'_>) -> Result<Vec<Value>, ReadError> {
        Client::objects(self, wanted).await
    }

    async fn delete_vm(&self, change: &Change) -> Result<(), WriteError> {
        self.apply(change).await
    }
}
