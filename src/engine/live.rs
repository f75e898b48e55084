//! [`ApiServer`] on a real cluster.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::{ExposeSecret, SecretString};

use super::api_server::{ApiServer, Listing};
use crate::apis::{self, Parsed, approval_of, change_of};
use crate::decide::{ClusterWrite, Permit};
use crate::kube::Permission;
use crate::kube::{self, Client, ReadError};
use crate::model::{Approval, Kind, Machine, Query, WriteError};
use crate::reach::Reach;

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
impl ApiServer for Client {
    fn uptime(&self) -> Duration {
        self.clock.uptime()
    }

    fn silent_for(&self) -> Duration {
        Client::silent_for(self)
    }

    async fn reload_credentials(&self) {
        self.reload().await;
    }

    async fn list(&self, query: &Query) -> Result<Listing, ReadError> {
        Client::list(self, query, |listing, json| add(listing, query.kind, json)).await
    }

    async fn write(&self, permit: Permit<ClusterWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        let change = change_of(&write)?;
        expiry.check().map_err(WriteError::NotSent)?;
        self.apply(&change).await
    }

    async fn approve(&self, machine: &Machine, approval: &Approval) -> Result<(), WriteError> {
        self.apply(&approval_of(machine, approval)?).await
    }

    async fn whoami(&self) -> Option<String> {
        self.account().await
    }

    async fn missing_permission(&self, write: &ClusterWrite) -> Result<Option<String>, WriteError> {
        let needed = change_of(write)?.permission();
        Ok((!self.may(&needed).await?).then(|| format!("{} {}", needed.verb, needed.resource)))
    }

    async fn is_allowed(&self, permission: &Permission) -> Result<bool, WriteError> {
        self.may(permission).await
    }

    async fn dry_run(&self, write: &ClusterWrite) -> Result<(), WriteError> {
        Client::dry_run(self, &change_of(write)?).await
    }

    fn is_on_loopback(&self) -> bool {
        Client::is_on_loopback(self)
    }

    async fn workload(
        &self,
        kubeconfig: &SecretString,
        namespace: &str,
        reach: Reach,
    ) -> Result<Arc<dyn ApiServer>, ReadError> {
        let client = kube::connect_untrusted(kubeconfig.expose_secret(), namespace, reach).await?;
        Ok(Arc::new(client))
    }
}
