//! The open connections to the scopes. They outlive a pass, and so does the memory of a rejected login.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::{StreamExt, stream};

use super::credentials;
use crate::cluster::Cluster;
use crate::model::time::{after, hours, whole_seconds};
use crate::model::{
    Answer, CloudSettings, Infrastructure, Inventory, Key, Policy, Provider, RejectedLogin, Scope, Snapshot, Trouble,
    TroubleKind,
};
use crate::provider::{Access, Cloud, Meter, Opened, reader};

const SCOPES_AT_ONCE: usize = 4;

pub type Opener = Box<dyn Fn(&Access) -> Opened + Send + Sync>;

pub struct Clouds {
    cluster: Arc<dyn Cluster>,
    settings: BTreeMap<Provider, CloudSettings>,
    timeout: std::time::Duration,
    opener: Opener,
    pub meter: Meter,
    open: Mutex<BTreeMap<Scope, Connection>>,
    rejected: Mutex<BTreeMap<String, RejectedLogin>>,
}

struct Connection {
    basis: Basis,
    cloud: Arc<dyn Cloud>,
}

/// What a connection was built from. When any of it changes, it is built again.
#[derive(PartialEq)]
struct Basis {
    credentials_version: String,
    cluster: String,
    infrastructure: Infrastructure,
    cloud_config: BTreeMap<String, String>,
    extra_ca: Option<String>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn ledger_key(scope: &Scope) -> String {
    format!("{}/{scope}", scope.namespace)
}

impl Clouds {
    pub fn new(cluster: Arc<dyn Cluster>, policy: &Policy, opener: Opener) -> Self {
        Self {
            cluster,
            settings: policy.clouds.clone(),
            timeout: policy.cloud_timeout.unsigned_abs(),
            opener,
            meter: Meter::default(),
            open: Mutex::default(),
            rejected: Mutex::default(),
        }
    }

    fn settings(&self, scope: &Scope) -> CloudSettings {
        self.settings.get(&scope.provider).cloned().unwrap_or_default()
    }

    /// The rejections that earlier processes left in the ledger.
    pub fn recall_rejections(&self, stored: &BTreeMap<String, RejectedLogin>) {
        let mut rejected = lock(&self.rejected);
        for (key, login) in stored {
            if rejected.get(key).is_none_or(|known| known.at < login.at) {
                rejected.insert(key.clone(), login.clone());
            }
        }
    }

    pub fn rejections(&self) -> BTreeMap<String, RejectedLogin> {
        lock(&self.rejected).clone()
    }

    pub async fn has_credentials(&self, scope: &Scope) -> bool {
        credentials::read(&*self.cluster, scope, &self.settings(scope)).await.is_ok()
    }

    /// The connection that this pass's listing used.
    pub fn get(&self, scope: &Scope) -> Result<Arc<dyn Cloud>, Trouble> {
        let cloud = lock(&self.open).get(scope).map(|connection| connection.cloud.clone());
        cloud.ok_or_else(|| Trouble::credentials("there is no connection to the scope"))
    }

    pub async fn list(&self, snapshot: &Snapshot, scopes: BTreeSet<Scope>) -> Vec<Inventory> {
        if scopes.is_empty() {
            return Vec::new();
        }
        let cloud_config = &credentials::cloud_config(&*self.cluster).await;
        let list = |scope: Scope| async move {
            let listed = match self.connect(&scope, snapshot, cloud_config).await {
                Ok(cloud) => {
                    let listed = reader::list(&*cloud).await;
                    self.note(&scope, listed.trouble.as_ref().or(listed.resource_trouble.as_ref())).await;
                    listed
                }
                Err(trouble) => Inventory { trouble: Some(trouble), ..Inventory::default() },
            };
            Inventory { origin: credentials::origin(&scope, &self.settings(&scope)), scope: Some(scope), ..listed }
        };
        stream::iter(scopes).map(list).buffered(SCOPES_AT_ONCE).collect().await
    }

    pub async fn look_up(&self, scope: &Scope, key: &Key) -> Answer {
        let answer = match self.get(scope) {
            Ok(cloud) => reader::look_up(&*cloud, key).await,
            Err(trouble) => Answer::Unknown(trouble),
        };
        if let Answer::Unknown(trouble) = &answer {
            self.note(scope, Some(trouble)).await;
        }
        answer
    }

    async fn note(&self, scope: &Scope, trouble: Option<&Trouble>) {
        let Some(trouble) = trouble.filter(|it| it.kind == TroubleKind::LoginRejected) else { return };
        let Some(connection) = lock(&self.open).remove(scope) else { return };
        let credentials_version = connection.basis.credentials_version;
        let login = RejectedLogin { credentials_version, at: self.cluster.now(), detail: trouble.detail.clone() };
        lock(&self.rejected).insert(ledger_key(scope), login);
        // vCenter has two logins, and the other may still stand.
        connection.cloud.close().await;
    }

    fn check_rejection(&self, scope: &Scope, credentials_version: &str) -> Result<(), Trouble> {
        let mut rejected = lock(&self.rejected);
        let Some(login) = rejected.get(&ledger_key(scope)) else { return Ok(()) };
        let retry_at = after(login.at, hours(1));
        if login.credentials_version == credentials_version && self.cluster.now() < retry_at {
            let why =
                format!("no new login until {} or new credentials, since {}", whole_seconds(retry_at), login.detail);
            return Err(Trouble::new(TroubleKind::LoginRejected, why));
        }
        rejected.remove(&ledger_key(scope));
        Ok(())
    }

    async fn connect(&self, scope: &Scope, snapshot: &Snapshot, cloud_config: &BTreeMap<String, String>) -> Opened {
        let settings = self.settings(scope);
        let secret = credentials::read(&*self.cluster, scope, &settings).await?;
        self.check_rejection(scope, &secret.version)?;
        // Infrastructure may name the endpoint, and the default one would then be the wrong place for a credential.
        if snapshot.is_broken(crate::model::Source::Infrastructure) {
            return Err(Trouble::new(
                TroubleKind::Unreachable,
                "the Infrastructure object, which names the endpoints, could not be read",
            ));
        }
        let read_ca = |path: &std::path::PathBuf| {
            std::fs::read_to_string(path)
                .map_err(|error| Trouble::credentials(format!("cannot read {}: {error}", path.display())))
        };
        let basis = Basis {
            credentials_version: secret.version,
            cluster: snapshot.cluster_name(),
            infrastructure: snapshot
                .infrastructure
                .clone()
                .filter(|it| it.provider == Some(scope.provider))
                .unwrap_or_default(),
            cloud_config: cloud_config.clone(),
            extra_ca: settings.ca_file.as_ref().map(read_ca).transpose()?,
        };
        if let Some(connection) = lock(&self.open).get(scope).filter(|connection| connection.basis == basis) {
            return Ok(connection.cloud.clone());
        }
        let cloud = (self.opener)(&Access {
            scope: scope.clone(),
            cluster: basis.cluster.clone(),
            infrastructure: basis.infrastructure.clone(),
            credentials: secret.data,
            are_own: settings.credentials_dir.is_some(),
            cloud_config: basis.cloud_config.clone(),
            endpoints: settings.endpoints,
            extra_ca: basis.extra_ca.clone(),
            timeout: self.timeout,
            meter: self.meter.clone(),
        })?;
        let replaced = lock(&self.open).insert(scope.clone(), Connection { basis, cloud: cloud.clone() });
        if let Some(old) = replaced {
            old.cloud.close().await;
        }
        Ok(cloud)
    }

    /// Logs out of every other scope.
    pub async fn keep_only(&self, scopes: &BTreeSet<Scope>) {
        let unused: Vec<_> = lock(&self.open).extract_if(.., |scope, _| !scopes.contains(scope)).collect();
        futures::future::join_all(unused.iter().map(|(_, connection)| connection.cloud.close())).await;
    }
}
