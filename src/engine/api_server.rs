//! A cluster's API server, as a pass needs it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;

use crate::apis::Parsed;
use crate::decide::{ClusterWrite, Permit};
use crate::kube::Permission;
use crate::kube::{Objects, ReadError};
use crate::model::{Approval, Machine, Node, Query, WriteError};
use crate::reach::Reach;

#[async_trait]
pub trait ApiServer: Objects {
    /// A monotonic clock, which nothing can set back.
    fn uptime(&self) -> Duration;

    /// For how long it has been asked, and has answered nothing.
    fn silent_for(&self) -> Duration {
        Duration::ZERO
    }

    /// Picks up credentials that have been rewritten since the last pass.
    async fn reload_credentials(&self) {}

    async fn list(&self, query: &Query) -> Result<Listing, ReadError>;

    async fn write(&self, permit: Permit<ClusterWrite>) -> Result<(), WriteError>;

    /// Records a person's approval on the Machine.
    async fn approve(&self, machine: &Machine, approval: &Approval) -> Result<(), WriteError>;

    /// The name of this account, if the server tells it.
    async fn whoami(&self) -> Option<String> {
        None
    }

    /// What this account would need for a write, and does not have.
    async fn missing_permission(&self, write: &ClusterWrite) -> Result<Option<String>, WriteError>;

    /// A server that knows no roles allows everything.
    async fn is_allowed(&self, _: &Permission) -> Result<bool, WriteError> {
        Ok(true)
    }

    /// Has the server try a write, its webhooks included, and store nothing.
    async fn dry_run(&self, write: &ClusterWrite) -> Result<(), WriteError>;

    fn is_on_loopback(&self) -> bool {
        false
    }

    /// Opens another cluster with a kubeconfig from a Secret of this namespace.
    async fn workload(
        &self,
        kubeconfig: &SecretString,
        namespace: &str,
        reach: Reach,
    ) -> Result<Arc<dyn ApiServer>, ReadError>;
}

#[derive(Default)]
pub struct Listing {
    /// Machines and Nodes that need nothing more. They are most of a pass's memory, so the snapshot takes these very lists.
    pub machines: Vec<Machine>,
    pub nodes: Vec<Node>,
    /// Any others.
    pub objects: Vec<Parsed>,
    /// The objects that could not be understood.
    pub malformed: Vec<String>,
}
