//! The ledgers of Clusters that have gone: which still name VMs, and the deletion of those that hold nothing that matters.

use std::collections::BTreeSet;

use super::config_map::ConfigMap;
use super::config_map::left_alone;
use super::ledger::{LEDGER_NAME, decode, name_for};
use crate::kube::{Document, Documents, Lease, ReadError};
use crate::model::{AUDITOR, ClusterId, NamespacedName, Policy};

const MOST_IN_A_PASS: usize = 50;

/// Each as `NAMESPACE.NAME`. `namespace` is where the ledgers are. Every ledger has a Lease, and those are the smaller to list.
async fn gone_clusters(
    api: &dyn Documents,
    policy: &Policy,
    namespace: &str,
    existing: &BTreeSet<ClusterId>,
) -> Result<Vec<String>, String> {
    let in_use: BTreeSet<String> = existing
        .iter()
        .map(|cluster| name_for(AUDITOR, cluster))
        .collect();
    let leases = api
        .names(Document::Lease, namespace)
        .await
        .map_err(|error| error.to_string())?;
    let unused = leases.iter().filter(|lease| !in_use.contains(*lease));
    let is_managed = |cluster: &&str| {
        cluster
            .split_once('.')
            .is_some_and(|(namespace, _)| policy.manages(namespace))
    };
    let prefix = format!("{AUDITOR}.");
    Ok(unused
        .filter_map(|lease| lease.strip_prefix(&prefix))
        .filter(is_managed)
        .map(str::to_owned)
        .collect())
}

#[derive(Default)]
pub struct Departed {
    /// The Clusters that have gone and may have left VMs behind, each with the name of its cloud.
    pub clusters: Vec<(NamespacedName, String)>,
    /// Why there may be more.
    pub error: Option<String>,
}

pub async fn clusters_with_departures(
    api: &dyn Documents,
    policy: &Policy,
    namespace: &str,
    existing: &BTreeSet<ClusterId>,
) -> Departed {
    let mut departed = Departed::default();
    let gone = gone_clusters(api, policy, namespace, existing).await;
    departed.error = gone
        .as_ref()
        .err()
        .map(|why| format!("cannot list the Leases: {why}"));
    for cluster in gone.unwrap_or_default() {
        let name = format!("{LEDGER_NAME}.{cluster}");
        let read = match api.get(Document::ConfigMap, namespace, &name).await {
            Ok(stored) => decode(&ConfigMap(stored))
                .map_err(|why| left_alone(namespace, &name, "ledger", &why)),
            Err(ReadError::NotFound) => continue,
            Err(error) => Err(format!("cannot read ConfigMap {namespace}/{name}: {error}")),
        };
        match read {
            Ok(mut ledgers) => {
                ledgers.begin_pass(api.now(), policy.forget_after);
                if let Some((_, departure)) = ledgers.audited.departures.pop_first() {
                    departed
                        .clusters
                        .push((NamespacedName::from_path(&ledgers.cluster), departure.cloud));
                }
            }
            Err(why) => departed.error = Some(why),
        }
    }
    departed
}

pub async fn prune_ledgers(
    api: &dyn Documents,
    policy: &Policy,
    holder: &str,
    namespace: &str,
    existing: &BTreeSet<ClusterId>,
) -> Result<(), String> {
    let mut pruned = 0;
    for cluster in gone_clusters(api, policy, namespace, existing).await? {
        if pruned < MOST_IN_A_PASS {
            pruned += usize::from(prune(api, policy, holder, namespace, &cluster).await?);
        }
    }
    Ok(())
}

/// False if it must stay.
async fn prune(
    api: &dyn Documents,
    policy: &Policy,
    holder: &str,
    namespace: &str,
    cluster: &str,
) -> Result<bool, String> {
    let name = format!("{LEDGER_NAME}.{cluster}");
    let stored = match api.get(Document::ConfigMap, namespace, &name).await {
        Ok(stored) => Some(ConfigMap(stored)),
        Err(ReadError::NotFound) => None,
        Err(error) => return Err(error.to_string()),
    };
    if let Some(stored) = &stored {
        // What this release cannot read may matter to the one that wrote it.
        let Some(mut ledgers) = decode(stored)
            .ok()
            .filter(|ledgers| ledgers.unknowns.is_none())
        else {
            return Ok(false);
        };
        ledgers.begin_pass(api.now(), policy.forget_after);
        if ledgers.audited.outlasts_its_cluster() {
            return Ok(false);
        }
    }
    let Some(lease) =
        Lease::acquire(api, namespace, &format!("{AUDITOR}.{cluster}"), holder).await?
    else {
        return Ok(false);
    };
    if let Some(stored) = stored {
        let deleted = api.delete(Document::ConfigMap, namespace, &stored.0).await;
        deleted.map_err(|error| error.to_string())?;
    }
    lease.delete(api).await.map_err(|error| error.to_string())?;
    tracing::info!(
        ledger = name,
        "pruned the ledger of a Cluster that has gone"
    );
    Ok(true)
}
