//! [`ApiServer`] on a real cluster.

use crate::reach::Reach;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::api_server::{ApiServer, Listing};
use crate::apis::{self, Parsed, approval_of, change_of};
use crate::decide::{ClusterWrite, Permit};
use crate::kube::{
    self, Change, Client, Document, Documents, Objects, Origin, ReadError, Secret, Wanted,
};
use crate::model::{Approval, Kind, Machine, Query, Timestamp, WriteError};

pub struct Live {
    client: Client,
    /// None for a client that lives for one pass.
    origin: Option<Origin>,
    uptime: Mutex<Uptime>,
    account: OnceCell<Option<String>>,
}

struct Uptime {
    total: Duration,
    last_read: (Instant, SystemTime),
}

impl Live {
    pub fn new(client: Client, origin: Option<Origin>) -> Self {
        Self {
            client,
            origin,
            account: OnceCell::new(),
            uptime: Mutex::new(Uptime {
                total: Duration::ZERO,
                last_read: (Instant::now(), SystemTime::now()),
            }),
        }
    }

    pub async fn may(&self, permission: &kube::Permission) -> Result<bool, WriteError> {
        self.client.may(permission).await
    }

    pub async fn resources_of(&self, kind: Kind) -> Result<BTreeSet<String>, ReadError> {
        self.client.resources_of(kind).await
    }
}

fn add(listing: &mut Listing, kind: Kind, json: &[u8]) {
    match apis::parse(kind, &mut serde_json::Deserializer::from_slice(json)) {
        Ok(Some(Parsed::Machine(machine, None))) => listing.machines.push(*machine),
        Ok(Some(Parsed::Node(node))) => listing.nodes.push(*node),
        Ok(object) => listing.objects.extend(object),
        Err(error) => listing.malformed.push(apis::describe_malformed(
            &serde_json::from_slice(json).unwrap_or_default(),
            &error,
        )),
    }
}

#[async_trait]
impl Documents for Live {
    fn now(&self) -> Timestamp {
        self.client.now()
    }

    async fn pause(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    async fn get(&self, kind: Document, namespace: &str, name: &str) -> Result<Value, ReadError> {
        self.client.get(kind, namespace, name).await
    }

    async fn names(&self, kind: Document, namespace: &str) -> Result<Vec<String>, ReadError> {
        self.client.names(kind, namespace).await
    }

    async fn delete(
        &self,
        kind: Document,
        namespace: &str,
        object: &Value,
    ) -> Result<(), WriteError> {
        self.client.delete(kind, namespace, object).await
    }

    async fn put(
        &self,
        kind: Document,
        namespace: &str,
        object: &Value,
    ) -> Result<Value, WriteError> {
        self.client.put(kind, namespace, object).await
    }
}

#[async_trait]
impl ApiServer for Live {
    /// `Instant` stands still while a laptop sleeps, so a step forward of the wall clock counts too.
    fn uptime(&self) -> Duration {
        let mut uptime = self.uptime.lock().unwrap_or_else(PoisonError::into_inner);
        let now = (Instant::now(), SystemTime::now());
        let (instant, wall) = std::mem::replace(&mut uptime.last_read, now);
        let by_wall_clock = now.1.duration_since(wall).unwrap_or_default();
        uptime.total += now.0.duration_since(instant).max(by_wall_clock);
        uptime.total
    }

    fn silent_for(&self) -> Duration {
        self.client.silent_for()
    }

    async fn reload_credentials(&self) {
        if let Some(origin) = &self.origin {
            origin.reload(&self.client).await;
        }
    }

    async fn list(&self, query: &Query) -> Result<Listing, ReadError> {
        self.client
            .list(query, |listing, json| add(listing, query.kind, json))
            .await
    }

    async fn write(&self, permit: Permit<ClusterWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        let change = change_of(&write)?;
        expiry.check().map_err(WriteError::NotSent)?;
        self.client.apply(&change).await
    }

    async fn approve(&self, machine: &Machine, approval: &Approval) -> Result<(), WriteError> {
        self.client.apply(&approval_of(machine, approval)?).await
    }

    async fn whoami(&self) -> Option<String> {
        self.account
            .get_or_init(|| self.client.whoami())
            .await
            .clone()
    }

    async fn missing_permission(&self, write: &ClusterWrite) -> Result<Option<String>, WriteError> {
        let change = change_of(write)?;
        Ok((!self.client.is_allowed(&change).await?).then(|| change.permission()))
    }

    async fn dry_run(&self, write: &ClusterWrite) -> Result<(), WriteError> {
        self.client.dry_run(&change_of(write)?).await
    }

    fn is_on_loopback(&self) -> bool {
        self.client.is_on_loopback()
    }

    async fn workload(
        &self,
        kubeconfig: &SecretString,
        namespace: &str,
        reach: Reach,
    ) -> Result<Arc<dyn ApiServer>, ReadError> {
        let client = kube::connect_untrusted(kubeconfig.expose_secret(), namespace, reach).await?;
        Ok(Arc::new(Self::new(client, None)))
    }
}

#[async_trait]
impl Objects for Live {
    async fn secret(&self, namespace: &str, name: &str) -> Result<Secret, ReadError> {
        self.client.secret(namespace, name).await
    }

    async fn objects(&self, wanted: Wanted<'_>) -> Result<Vec<Value>, ReadError> {
        self.client.objects(wanted).await
    }

    async fn delete_vm(&self, change: &Change) -> Result<(), WriteError> {
        self.client.apply(change).await
    }
}
