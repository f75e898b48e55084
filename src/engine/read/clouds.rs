//! The open connections to the scopes. They outlive a pass in which they did not fail, and so does the memory of a rejected login.

use secrecy::SecretString;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::OnceCell;

use futures::{StreamExt, stream};

use super::credentials;
use crate::clouds::DeleteRight;
use crate::clouds::{
    self, Access, Cloud, Meter, Opened, Resources, Tenant, VmActor, VmLister, reader,
};
use crate::engine::api_server::ApiServer;
use crate::model::Activity;
use crate::model::Instance;
use crate::model::VmIdentity;
use crate::model::time::{after, hours, whole_seconds};
use crate::model::{
    Answer, CloudError, CloudErrorKind, CloudSettings, Infrastructure, Inventory, Key, Kind,
    Policy, Provider, ReadResult, RejectedLogin, Scope, Snapshot, Survey,
};

const SCOPES_AT_ONCE: usize = 4;

pub type Opener = Box<dyn Fn(&Access) -> Opened + Send + Sync>;

pub struct Clouds {
    api: Arc<dyn ApiServer>,
    settings: BTreeMap<Provider, CloudSettings>,
    machine_namespace: String,
    timeout: std::time::Duration,
    opener: Opener,
    pub meter: Meter,
    open: Mutex<BTreeMap<Scope, Connection>>,
    rejected: Mutex<BTreeMap<String, RejectedLogin>>,
    /// By login, whether this pass has tried it. Hundreds of Clusters can share one wrong password.
    tried: Mutex<BTreeMap<String, Arc<OnceCell<()>>>>,
}

/// All that opens a Cluster's own scope.
pub struct Discovered {
    pub mark: String,
    pub infrastructure: Infrastructure,
    pub keys: BTreeMap<String, SecretString>,
    pub version: String,
    pub origin: String,
    pub are_own: bool,
    pub tenant: Tenant,
}

struct Connection {
    basis: Basis,
    cloud: Arc<dyn Cloud>,
    /// The zones that its last listing left out.
    unreachable_zones: BTreeSet<String>,
    /// A cloud can end a session without saying so, so the next pass logs in afresh.
    has_failed: bool,
}

/// What a connection was built from. When any of it changes, it is built again.
#[derive(PartialEq)]
struct Basis {
    credentials_version: String,
    cluster: String,
    infrastructure: Infrastructure,
    cloud_config: BTreeMap<String, String>,
    extra_ca: Option<String>,
    /// What a Cluster says to trust.
    trust: Option<(Option<String>, Option<String>, bool)>,
}

/// A namespace's own server can answer slowly for ever, and the other clusters' next pass waits for this one.
async fn in_time<T>(scope: &Scope, read: impl Future<Output = T>, late: fn(CloudError) -> T) -> T {
    const DEADLINE: Duration = Duration::from_secs(60);
    if scope.identity().is_none() {
        return read.await;
    }
    let too_slow = |_| {
        late(CloudError::new(
            CloudErrorKind::Unreachable,
            "it did not answer in time",
        ))
    };
    tokio::time::timeout(DEADLINE, read)
        .await
        .unwrap_or_else(too_slow)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The Clusters that share a login share its rejection.
fn ledger_key(scope: &Scope) -> String {
    let Some(identity) = scope.identity() else {
        return format!("{}/{scope}", scope.credential.namespace);
    };
    let namespace = if identity.is_shared {
        "*"
    } else {
        &scope.credential.namespace
    };
    format!(
        "{namespace}/{}/{}/{}",
        scope.location.provider, identity.name, scope.location.account
    )
}

impl Clouds {
    pub fn new(api: Arc<dyn ApiServer>, policy: &Policy, opener: Opener) -> Self {
        Self {
            api,
            settings: policy.clouds.clone(),
            machine_namespace: policy.machine_namespace().to_owned(),
            timeout: policy.cloud_timeout.unsigned_abs(),
            opener,
            meter: Meter::default(),
            open: Mutex::default(),
            rejected: Mutex::default(),
            tried: Mutex::default(),
        }
    }

    fn settings(&self, scope: &Scope) -> CloudSettings {
        self.settings
            .get(&scope.location.provider)
            .cloned()
            .unwrap_or_default()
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

    /// Those of the logins that the survey was read with.
    pub fn rejections(&self, survey: &Survey) -> BTreeMap<String, RejectedLogin> {
        let rejected = lock(&self.rejected);
        let keys = survey
            .snapshots()
            .flat_map(|snapshot| &snapshot.inventories)
            .flat_map(|inventory| &inventory.scope)
            .map(ledger_key);
        keys.filter_map(|key| Some((key.clone(), rejected.get(&key)?.clone())))
            .collect()
    }

    pub fn begin_pass(&self) {
        lock(&self.tried).clear();
    }

    pub async fn has_credentials(&self, scope: &Scope) -> bool {
        credentials::read(&*self.api, scope, &self.settings(scope))
            .await
            .is_ok()
    }

    /// The connection that this pass's listing used.
    fn connection(&self, scope: &Scope) -> Result<Arc<dyn Cloud>, CloudError> {
        let cloud = lock(&self.open)
            .get(scope)
            .map(|connection| connection.cloud.clone());
        cloud.ok_or_else(|| CloudError::credentials("there is no connection to the scope"))
    }

    fn lister(&self, scope: &Scope) -> Result<Arc<dyn VmLister>, CloudError> {
        Ok(self.connection(scope)?)
    }

    pub(in crate::engine) fn actor(&self, scope: &Scope) -> Result<Arc<dyn VmActor>, CloudError> {
        Ok(self.connection(scope)?)
    }

    pub async fn resources_named(&self, scope: &Scope, names: &BTreeSet<String>) -> Resources {
        let resources = match self.lister(scope) {
            Ok(lister) => in_time(scope, lister.resources_named(names), Resources::failed).await,
            Err(error) => Resources::failed(error),
        };
        self.note(scope, resources.error.as_ref()).await;
        resources
    }

    pub async fn list(&self, snapshot: &Snapshot, scopes: BTreeSet<Scope>) -> Vec<Inventory> {
        if scopes.is_empty() {
            return Vec::new();
        }
        let cloud_config = &credentials::cloud_config(&*self.api, &self.machine_namespace).await;
        let list = |scope: Scope| async move {
            let opened = self.connect(&scope, snapshot, cloud_config).await;
            let listed = self.list_opened(&scope, opened).await;
            Inventory {
                origin: credentials::origin(&scope, &self.settings(&scope)),
                scope: Some(scope),
                ..listed
            }
        };
        stream::iter(scopes)
            .map(list)
            .buffered(SCOPES_AT_ONCE)
            .collect()
            .await
    }

    async fn list_opened(&self, scope: &Scope, opened: Opened) -> Inventory {
        let listed = match opened {
            Ok(cloud) => reader::list(&*cloud).await,
            Err(error) => {
                return Inventory {
                    error: Some(error),
                    ..Inventory::default()
                };
            }
        };
        if let Some(connection) = lock(&self.open).get_mut(scope) {
            connection
                .unreachable_zones
                .clone_from(&listed.notes.unreachable_zones);
            connection.has_failed |= listed.notes.marks_error.is_some();
        }
        self.note(
            scope,
            listed.error.as_ref().or(listed.resource_error.as_ref()),
        )
        .await;
        listed
    }

    /// The first Cluster to use a login does so alone, so that a wrong password is sent only once.
    pub async fn list_discovered(&self, scope: &Scope, discovered: Discovered) -> Inventory {
        let list = || async {
            self.list_opened(scope, self.connect_discovered(scope, &discovered).await)
                .await
        };
        let region = match clouds::adapter(scope.location.provider) {
            Some(adapter) if adapter.logs_in_by_region => &scope.location.region,
            _ => "",
        };
        let tried = lock(&self.tried)
            .entry(format!("{} {region}", ledger_key(scope)))
            .or_default()
            .clone();
        let mut as_the_first = None;
        tried
            .get_or_init(|| async { as_the_first = Some(list().await) })
            .await;
        let listed = match as_the_first {
            Some(listed) => listed,
            None => list().await,
        };
        Inventory {
            credentials_version: discovered.version.clone(),
            ..listed
        }
    }

    pub async fn look_up(&self, scope: &Scope, key: &Key) -> Answer {
        let known_gaps = lock(&self.open)
            .get(scope)
            .map(|open| open.unreachable_zones.clone())
            .unwrap_or_default();
        let answer = match self.lister(scope) {
            Ok(cloud) => {
                in_time(
                    scope,
                    reader::look_up(&*cloud, key, &known_gaps),
                    Answer::Unknown,
                )
                .await
            }
            Err(error) => Answer::Unknown(error),
        };
        if let Answer::Unknown(error) = &answer {
            self.note(scope, Some(error)).await;
        }
        answer
    }

    /// Why these credentials may not delete the VM, where the cloud can tell beforehand.
    pub async fn refusal_to_delete(&self, scope: &Scope, vm: &Instance) -> Option<String> {
        match self.lister(scope).ok()?.right_to_delete(vm).await.ok()? {
            DeleteRight::Refused(why) => Some(why),
            DeleteRight::Granted(_) | DeleteRight::Unknown(_) => None,
        }
    }

    /// Many roles do not allow it, so a refusal says nothing of the connection. Nor may it make the lists old.
    pub async fn activity(&self, scope: &Scope, vm: &VmIdentity) -> Activity {
        const DEADLINE: Duration = Duration::from_secs(5);
        let read = async { self.lister(scope)?.activity(vm).await };
        let too_slow = CloudError::new(CloudErrorKind::Unreachable, "it did not answer in time");
        let read = tokio::time::timeout(DEADLINE, read)
            .await
            .unwrap_or(Err(too_slow));
        let activity = read.unwrap_or_else(Activity::withheld);
        let rejection = activity
            .error
            .as_ref()
            .filter(|error| error.kind == CloudErrorKind::LoginRejected);
        self.note(scope, rejection).await;
        activity
    }

    async fn note(&self, scope: &Scope, error: Option<&CloudError>) {
        if let Some(connection) = lock(&self.open).get_mut(scope) {
            connection.has_failed |= error.is_some();
        }
        let Some(error) = error.filter(|error| error.kind == CloudErrorKind::LoginRejected) else {
            return;
        };
        let Some(connection) = lock(&self.open).remove(scope) else {
            return;
        };
        // Other logins are tried again at the next pass: a new key takes a while to work, and a trust policy is
        // mended with no change to the credentials.
        if connection.cloud.can_lock_account() {
            let login = RejectedLogin {
                credentials_version: connection.basis.credentials_version,
                at: self.api.now(),
                detail: error.detail.clone(),
            };
            lock(&self.rejected).insert(ledger_key(scope), login);
        }
        // vCenter has two logins, and the other may still stand.
        connection.cloud.close().await;
    }

    fn check_rejection(&self, scope: &Scope, credentials_version: &str) -> Result<(), CloudError> {
        let mut rejected = lock(&self.rejected);
        let Some(login) = rejected.get(&ledger_key(scope)) else {
            return Ok(());
        };
        let retry_at = after(login.at, hours(1));
        if login.credentials_version == credentials_version && self.api.now() < retry_at {
            let why = format!(
                "no new login until {} or new credentials, since {}",
                whole_seconds(retry_at),
                login.detail
            );
            return Err(CloudError::new(CloudErrorKind::LoginRejected, why));
        }
        rejected.remove(&ledger_key(scope));
        Ok(())
    }

    async fn connect(
        &self,
        scope: &Scope,
        snapshot: &Snapshot,
        cloud_config: &BTreeMap<String, String>,
    ) -> Opened {
        let settings = self.settings(scope);
        let secret = credentials::read(&*self.api, scope, &settings).await?;
        self.check_rejection(scope, &secret.version)?;
        // Infrastructure may name the endpoint, and the default one would then be the wrong place for a credential.
        if snapshot
            .coverage
            .of_kind(Kind::Infrastructure)
            .is_some_and(ReadResult::is_broken)
        {
            return Err(CloudError::new(
                CloudErrorKind::Unreachable,
                "the Infrastructure object, which names the endpoints, could not be read",
            ));
        }
        let infrastructure = snapshot.infrastructure.clone();
        let access = Access {
            cluster: snapshot.cluster_name(),
            infrastructure: infrastructure
                .filter(|infrastructure| infrastructure.provider == Some(scope.location.provider))
                .unwrap_or_default(),
            credentials: secret.data,
            are_own: settings.credentials_dir.is_some(),
            cloud_config: cloud_config.clone(),
            ..self.access_from_config(scope)?
        };
        self.open_with(access, secret.version).await
    }

    async fn connect_discovered(&self, scope: &Scope, discovered: &Discovered) -> Opened {
        self.check_rejection(scope, &discovered.version)?;
        let access = Access {
            cluster: discovered.mark.clone(),
            infrastructure: discovered.infrastructure.clone(),
            credentials: discovered.keys.clone(),
            are_own: discovered.are_own,
            tenant: Some(discovered.tenant.clone()),
            ..self.access_from_config(scope)?
        };
        self.open_with(access, discovered.version.clone()).await
    }

    /// With no credentials yet.
    fn access_from_config(&self, scope: &Scope) -> Result<Access, CloudError> {
        let settings = self.settings(scope);
        let read_ca = |path: &std::path::PathBuf| {
            std::fs::read_to_string(path).map_err(|error| {
                CloudError::credentials(format!("cannot read {}: {error}", path.display()))
            })
        };
        Ok(Access {
            scope: scope.clone(),
            cluster: String::new(),
            infrastructure: Infrastructure::default(),
            credentials: BTreeMap::new(),
            are_own: false,
            cloud_config: BTreeMap::new(),
            extra_ca: settings.ca_file.as_ref().map(read_ca).transpose()?,
            endpoints: settings.endpoints,
            timeout: self.timeout,
            meter: self.meter.clone(),
            tenant: None,
        })
    }

    async fn open_with(&self, access: Access, credentials_version: String) -> Opened {
        let scope = &access.scope;
        let basis = Basis {
            credentials_version,
            cluster: access.cluster.clone(),
            infrastructure: access.infrastructure.clone(),
            cloud_config: access.cloud_config.clone(),
            extra_ca: access.extra_ca.clone(),
            trust: access.tenant.as_ref().map(|tenant| {
                (
                    tenant.ca.clone(),
                    tenant.thumbprint.clone(),
                    tenant.is_unverified,
                )
            }),
        };
        if let Some(connection) = lock(&self.open)
            .get(scope)
            .filter(|connection| connection.basis == basis && !connection.has_failed)
        {
            return Ok(connection.cloud.clone());
        }
        let cloud = (self.opener)(&access)?;
        let replaced = lock(&self.open).insert(
            scope.clone(),
            Connection {
                basis,
                cloud: cloud.clone(),
                unreachable_zones: BTreeSet::new(),
                has_failed: false,
            },
        );
        if let Some(old) = replaced {
            old.cloud.close().await;
        }
        Ok(cloud)
    }

    /// Logs out of every other scope.
    pub async fn keep_only(&self, is_wanted: impl Fn(&Scope) -> bool) {
        let unused: Vec<_> = lock(&self.open)
            .extract_if(.., |scope, _| !is_wanted(scope))
            .collect();
        futures::future::join_all(
            unused
                .iter()
                .map(|(_, connection)| connection.cloud.close()),
        )
        .await;
    }
}
