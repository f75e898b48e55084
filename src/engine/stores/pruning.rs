//! Deletes the ledger and the Lease of a Cluster that has gone, once the ledger holds nothing that still matters.

use std::collections::BTreeSet;

use super::config_map::ConfigMap;
use super::ledger::{LEDGER_NAME, decode, name_for};
use crate::kube::{Document, Documents, Lease, ReadError};
use crate::model::{AUDITOR, ClusterId, Policy};

const MOST_IN_A_PASS: usize = 50;

/// `namespace` is where the ledgers are. Every ledger has a Lease, and those are the smaller to list.
pub async fn prune_ledgers(
    api: &dyn Documents,
    policy: &Policy,
    holder: &str,
    namespace: &str,
    existing: &BTreeSet<ClusterId>,
) -> Result<(), String> {
    let in_use: BTreeSet<String> = existing
        .iter()
        .map(|cluster| name_for(AUDITOR, cluster))
        .collect();
    let leases = api.names(Document::Lease, namespace).await;
    let mut pruned = 0;
    for lease in leases.map_err(|error| error.to_string())? {
        let Some(cluster) = lease.strip_prefix(&format!("{AUDITOR}.")) else {
            continue;
        };
        let is_managed = cluster
            .split_once('.')
            .is_some_and(|(namespace, _)| policy.manages(namespace));
        if is_managed && !in_use.contains(&lease) && pruned < MOST_IN_A_PASS {
            pruned += usize::from(prune(api, policy, holder, namespace, cluster).await?);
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
