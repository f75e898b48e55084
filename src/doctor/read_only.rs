//! The only ways from `doctor` to a cluster and to a cloud. Each keeps its connection to itself, and passes on no write.

use crate::reach::Reach;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use serde_json::Value;

use crate::clouds::{Access, DeleteRight, Opened, Page, Resources, VmActor, VmLister, open};
use crate::decide::{CloudWrite, ClusterWrite, Permit};
use crate::engine::{ApiServer, Listing};
use crate::kube::{
    Change, Client, Document, Documents, Objects, Permission, ReadError, Secret, Wanted,
};
use crate::model::{
    Approval, CloudError, Instance, Kind, Machine, Query, Scope, Timestamp, WriteError,
};

fn refused<T>() -> Result<T, WriteError> {
    Err(WriteError::NotSent("doctor changes nothing".to_owned()))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct ReadOnly<A: ?Sized> {
    api: Arc<A>,
    /// What its reads of single Secrets, ConfigMaps and the like have needed. No table has their names.
    used: Mutex<BTreeSet<Permission>>,
}

impl<A: ?Sized> ReadOnly<A> {
    pub fn new(api: Arc<A>) -> Self {
        Self {
            api,
            used: Mutex::default(),
        }
    }

    pub(super) fn permissions_used(&self) -> BTreeSet<Permission> {
        lock(&self.used).clone()
    }
}

impl ReadOnly<Client> {
    pub(super) async fn may(&self, permission: &Permission) -> Result<bool, WriteError> {
        self.api.may(permission).await
    }

    pub(super) async fn may_account_scrape(
        &self,
        namespace: &str,
        name: &str,
    ) -> Result<bool, WriteError> {
        self.api.may_account_scrape(namespace, name).await
    }

    pub(super) async fn resources_of(&self, kind: Kind) -> Result<BTreeSet<String>, ReadError> {
        self.api.resources_of(kind).await
    }
}

#[async_trait]
impl<A: ApiServer + ?Sized> Documents for ReadOnly<A> {
    fn now(&self) -> Timestamp {
        self.api.now()
    }

    async fn pause(&self, duration: Duration) {
        self.api.pause(duration).await;
    }

    async fn get(&self, kind: Document, namespace: &str, name: &str) -> Result<Value, ReadError> {
        lock(&self.used).insert(Permission::on_document("get", kind, namespace, name));
        self.api.get(kind, namespace, name).await
    }

    async fn names(&self, kind: Document, namespace: &str) -> Result<Vec<String>, ReadError> {
        self.api.names(kind, namespace).await
    }

    async fn delete(&self, _: Document, _: &str, _: &Value) -> Result<(), WriteError> {
        refused()
    }

    async fn put(&self, _: Document, _: &str, _: &Value) -> Result<Value, WriteError> {
        refused()
    }
}

#[async_trait]
impl<A: ApiServer + ?Sized> ApiServer for ReadOnly<A> {
    fn uptime(&self) -> Duration {
        self.api.uptime()
    }

    async fn list(&self, query: &Query) -> Result<Listing, ReadError> {
        self.api.list(query).await
    }

    async fn write(&self, _: Permit<ClusterWrite>) -> Result<(), WriteError> {
        refused()
    }

    async fn approve(&self, _: &Machine, _: &Approval) -> Result<(), WriteError> {
        refused()
    }

    async fn whoami(&self) -> Option<String> {
        self.api.whoami().await
    }

    async fn missing_permission(&self, write: &ClusterWrite) -> Result<Option<String>, WriteError> {
        self.api.missing_permission(write).await
    }

    async fn dry_run(&self, write: &ClusterWrite) -> Result<(), WriteError> {
        self.api.dry_run(write).await
    }

    fn is_on_loopback(&self) -> bool {
        self.api.is_on_loopback()
    }

    async fn workload(
        &self,
        kubeconfig: &SecretString,
        namespace: &str,
        reach: Reach,
    ) -> Result<Arc<dyn ApiServer>, ReadError> {
        let api = self.api.workload(kubeconfig, namespace, reach).await?;
        Ok(Arc::new(ReadOnly::new(api)))
    }
}

#[async_trait]
impl<A: ApiServer + ?Sized> Objects for ReadOnly<A> {
    async fn secret(&self, namespace: &str, name: &str) -> Result<Secret, ReadError> {
        lock(&self.used).insert(Permission {
            verb: "get",
            resource: "secrets".to_owned(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            ..Permission::default()
        });
        self.api.secret(namespace, name).await
    }

    async fn objects(&self, wanted: Wanted<'_>) -> Result<Vec<Value>, ReadError> {
        self.api.objects(wanted).await
    }

    async fn delete_vm(&self, _: &Change) -> Result<(), WriteError> {
        refused()
    }
}

/// Opens clouds for a pass, and keeps each for the questions that come after it.
#[derive(Default)]
pub struct ReadOnlyClouds(Mutex<BTreeMap<Scope, Arc<dyn VmLister>>>);

impl ReadOnlyClouds {
    pub fn open(&self, access: &Access) -> Opened {
        let lister: Arc<dyn VmLister> = open(access)?;
        lock(&self.0).insert(access.scope.clone(), lister.clone());
        Ok(Arc::new(OnlyLister(lister)))
    }

    pub(super) fn lister(&self, scope: &Scope) -> Option<Arc<dyn VmLister>> {
        lock(&self.0).get(scope).cloned()
    }
}

struct OnlyLister(Arc<dyn VmLister>);

#[async_trait]
impl VmLister for OnlyLister {
    async fn page(
        &self,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        self.0.page(name, cursor).await
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError> {
        self.0.find(id).await
    }

    async fn resources(&self) -> Resources {
        self.0.resources().await
    }

    async fn resources_named(&self, names: &BTreeSet<String>) -> Resources {
        self.0.resources_named(names).await
    }

    async fn right_to_delete(&self, vm: &Instance) -> Result<DeleteRight, CloudError> {
        self.0.right_to_delete(vm).await
    }

    fn can_lock_account(&self) -> bool {
        self.0.can_lock_account()
    }

    async fn close(&self) {
        self.0.close().await;
    }
}

#[async_trait]
impl VmActor for OnlyLister {
    async fn write(&self, _: Permit<CloudWrite>) -> Result<(), WriteError> {
        refused()
    }
}
