//! From a Cluster to the scopes that hold its VMs, with credentials that its namespace may use.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::time::{Instant, timeout_at};

use super::clouds::Discovered;
use super::collector::Collector;
use super::credentials;
use crate::apis::cluster_api::providers::{row_of, rows};
use crate::apis::openshift::MIRROR_NAMESPACE;
use crate::clouds::{
    CloudRow, Finder, GIVE_OWN, INFRASTRUCTURE_GROUP, Login, Place, Tenant, site_of,
};
use crate::kube::Objects;
use crate::model::Machine;
use crate::model::{
    Chain, CloudError, CloudErrorKind, CloudSettings, ClusterIdentity, Credential,
    CredentialSource, Location, NamespacedName, Provider, Scope, Site, Snapshot, Vacancy,
};

/// A Cluster's Machines can each name an identity, and each costs a login.
const MOST_SCOPES: usize = 8;

/// The Machines of one Cluster that say the same of where their VMs are.
struct Group {
    row: &'static CloudRow,
    chain: Chain,
    is_hosted: bool,
    members: Vec<usize>,
}

/// With no Machine to name a provider, the Cluster's own references do.
fn group_of_vacant(vacancy: &Vacancy) -> Option<Group> {
    let mut rows = rows().filter_map(|row| row.cloud.as_ref());
    rows.find_map(|row| {
        let mut references = vacancy.references.iter();
        let site_object = references.find(|(kind, _)| row.site_kinds.contains(&kind.as_str()));
        (site_object.is_some() || vacancy.former_cloud == Some(row.provider)).then(|| Group {
            row,
            chain: Chain {
                site_object: site_object.cloned(),
                ..Chain::default()
            },
            is_hosted: vacancy
                .references
                .iter()
                .any(|(kind, _)| kind == "HostedControlPlane"),
            members: Vec::new(),
        })
    })
}

fn groups_of(snapshot: &Snapshot, cluster: &NamespacedName) -> Vec<Group> {
    if let Some(vacancy) = &snapshot.vacancy {
        return Vec::from_iter(group_of_vacant(vacancy));
    }
    let mut groups: BTreeMap<(Provider, &Site), Group> = BTreeMap::new();
    for (index, machine) in snapshot.machines.iter().enumerate() {
        let Some((facts, chain)) = machine.cluster_api().zip(machine.chain()) else {
            continue;
        };
        let Some(row) = row_of(&facts.infra_kind).and_then(|row| row.cloud.as_ref()) else {
            continue;
        };
        if machine.workload_cluster().as_ref() == Some(cluster) {
            let new = || Group {
                row,
                chain: chain.clone(),
                is_hosted: false,
                members: Vec::new(),
            };
            let group = groups
                .entry((row.provider, &chain.site))
                .or_insert_with(new);
            group.is_hosted |= facts.is_hosted;
            group.members.push(index);
        }
    }
    let mut groups: Vec<Group> = groups.into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.members.len()));
    groups.truncate(MOST_SCOPES);
    groups
}

/// A Machine's field takes the place of all that the cluster has under the same first key.
fn overlay(mut site: Site, of_machine: &Site) -> Site {
    let first_key = |path: &str| path.split('.').next().map(str::to_owned);
    site.retain(|path, _| {
        of_machine
            .keys()
            .all(|own| first_key(own) != first_key(path))
    });
    site.extend(of_machine.clone());
    site
}

/// A scope that is not found in time is unreadable, and not absent.
async fn by<T>(
    deadline: Instant,
    read: impl Future<Output = Result<T, CloudError>>,
) -> Result<T, CloudError> {
    let too_slow = |_| {
        CloudError::new(
            CloudErrorKind::Unreachable,
            "its credentials were not found in time",
        )
    };
    timeout_at(deadline, read).await.map_err(too_slow)?
}

impl Collector {
    /// Gives each of the Cluster's Machines its scope, and each scope's login. `remembered` is the ledger's site.
    pub(super) async fn discover(
        &self,
        snapshot: &mut Snapshot,
        cluster: &NamespacedName,
        remembered: &Site,
        deadline: Instant,
    ) -> BTreeMap<Scope, Result<Discovered, CloudError>> {
        let mut found = BTreeMap::new();
        for group in groups_of(snapshot, cluster) {
            let settings = self
                .policy
                .clouds
                .get(&group.row.provider)
                .cloned()
                .unwrap_or_default();
            let controller_namespace = match settings.controller_namespace.as_str() {
                _ if cluster.namespace == MIRROR_NAMESPACE => MIRROR_NAMESPACE,
                "" => group.row.controller_namespace,
                named => named,
            };
            let finder = Finder {
                api: &*self.api,
                namespace: &cluster.namespace,
                controller_namespace,
                settings: &settings,
                is_hosted: group.is_hosted,
            };
            let site = by(deadline, self.site_of_cluster(&finder, &group, remembered)).await;
            if let Ok(site) = &site
                && snapshot.is_workload()
                && snapshot.site.is_empty()
            {
                snapshot.site.clone_from(site);
            }
            let site = site.map(|site| overlay(site, &group.chain.site));
            let mut place = site.as_ref().map(group.row.place).unwrap_or_default();
            if settings.namespaces.include(&cluster.namespace)
                && let Ok(site) = &site
                && snapshot.machines.iter().any(Machine::is_deleting)
            {
                let error = by(deadline, (group.row.log_in)(&finder, site))
                    .await
                    .err()
                    .map(|error| error.to_string());
                snapshot.missing_login = error.filter(|why| why.ends_with("does not exist"));
            }
            let login = match settings.namespaces.include(&cluster.namespace) {
                true => own_login(&finder, group.row, &mut place, site.as_ref().err()),
                false => by(deadline, self.borrowed_login(&finder, group.row, site)).await,
            };
            let (scope, discovered) =
                self.scope_of(cluster, group.row.provider, place, login, &settings);
            for index in &group.members {
                if let Some(machine) = snapshot.machines.get_mut(*index) {
                    machine.vm.scope = Some(scope.clone());
                }
            }
            found.entry(scope).or_insert(discovered);
        }
        found
    }

    async fn site_of_cluster(
        &self,
        finder: &Finder<'_>,
        group: &Group,
        remembered: &Site,
    ) -> Result<Site, CloudError> {
        if let Some((kind, name)) = &group.chain.site_object {
            let api_group = if kind.ends_with("ControlPlane") {
                "controlplane.cluster.x-k8s.io"
            } else {
                INFRASTRUCTURE_GROUP
            };
            if let Some(object) = finder.find(api_group, kind, finder.namespace, name).await? {
                return Ok(site_of(
                    object.get("spec").unwrap_or_default(),
                    group.row.site_fields,
                ));
            }
        }
        let has_own = group
            .row
            .sufficient_field
            .is_some_and(|field| group.chain.site.contains_key(field));
        match (remembered.is_empty(), has_own) {
            (false, _) => Ok(remembered.clone()),
            (true, true) => Ok(group.chain.site.clone()),
            // Its VMs are beside it unless it says otherwise.
            (true, false) if group.row.vm_resource.is_some() => Ok(Site::new()),
            (true, false) => Err(CloudError::credentials(format!(
                "its infrastructure cluster is gone, and no ledger remembers what that said; {GIVE_OWN}"
            ))),
        }
    }

    async fn borrowed_login(
        &self,
        finder: &Finder<'_>,
        row: &CloudRow,
        site: Result<Site, CloudError>,
    ) -> Result<Login, CloudError> {
        if !self.policy.cluster_api.discover_credentials {
            return Err(CloudError::credentials(format!(
                "the config binds no credentials to this namespace; set clusterApi.discoverCredentials, or {GIVE_OWN}"
            )));
        }
        let mut login = (row.log_in)(finder, &site?).await?;
        let host: Arc<dyn Objects> = match login.kubeconfig.take() {
            Some(kubeconfig) => {
                let opened = self
                    .api
                    .workload(&kubeconfig, finder.namespace, self.reach())
                    .await;
                opened.map_err(|error| CloudError::credentials(error.to_string()))?
            }
            None => self.api.clone(),
        };
        login.tenant.vm_host = row.vm_resource.is_some().then_some(host);
        Ok(login)
    }

    fn scope_of(
        &self,
        cluster: &NamespacedName,
        provider: Provider,
        place: Place,
        login: Result<Login, CloudError>,
        settings: &CloudSettings,
    ) -> (Scope, Result<Discovered, CloudError>) {
        let told_account = login.as_ref().ok().and_then(|login| login.account.clone());
        let identity = ClusterIdentity {
            cluster: cluster.name.clone(),
            name: if place.identity.is_empty() {
                "controller".to_owned()
            } else {
                place.identity
            },
            is_shared: login.as_ref().map_or(true, |login| login.is_shared),
        };
        let scope = Scope {
            location: Location {
                provider,
                account: told_account.unwrap_or(place.account),
                region: place.region,
            },
            credential: Credential {
                namespace: cluster.namespace.clone(),
                source: CredentialSource::OfCluster(identity),
            },
        };
        let discovered = login.map(|login| Discovered {
            mark: place.mark.unwrap_or_else(|| cluster.name.clone()),
            infrastructure: place.infrastructure,
            are_own: settings.namespaces.include(&cluster.namespace),
            keys: login.keys,
            version: login.version,
            origin: login.origin,
            tenant: Tenant {
                reach: self.reach(),
                ..login.tenant
            },
        });
        (scope, discovered)
    }
}

/// The auditor's own credentials go only to the config's endpoints, and to its account and region where it names them.
fn own_login(
    finder: &Finder<'_>,
    row: &CloudRow,
    place: &mut Place,
    no_site: Option<&CloudError>,
) -> Result<Login, CloudError> {
    let settings = finder.settings;
    if let Some(outage) = no_site.filter(|error| error.is_outage()) {
        return Err(outage.clone());
    }
    "own".clone_into(&mut place.identity);
    place.infrastructure.endpoints.clear();
    if !settings.account.is_empty() || row.is_account_in_login {
        place.account.clone_from(&settings.account);
    }
    if !settings.region.is_empty() {
        place.region.clone_from(&settings.region);
    }
    let secret = credentials::read_own(settings)?;
    Ok(Login {
        keys: secret.data,
        version: secret.version,
        origin: credentials::own_origin(settings),
        is_shared: !settings.trust_namespaces,
        ..Login::default()
    })
}
