//! Cluster API's workload clusters, which hold the Nodes. One that is not read has unknown Nodes, not none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::{Instant, timeout, timeout_at};

use super::{Read, absorb};
use crate::cluster::{Cluster, Query, ReadError};
use crate::ingest::Assembly;
use crate::model::{Coverage, Policy, Snapshot, Source, SourceStatus};

const AT_ONCE: usize = 8;
const DEADLINE_FOR_ONE: Duration = Duration::from_secs(15);
const DEADLINE_FOR_ALL: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Workloads(Mutex<BTreeMap<String, Arc<dyn Cluster>>>);

fn too_slow() -> ReadError {
    ReadError::Failed("the workload cluster did not answer in time".to_owned())
}

impl Workloads {
    pub async fn read_nodes(&self, management: &dyn Cluster, policy: &Policy, snapshot: Snapshot) -> Snapshot {
        let abroad = snapshot.machines.iter().filter(|it| !it.home.is_empty() && policy.covers(&it.meta.namespace));
        let homes: BTreeSet<String> = abroad.map(|machine| machine.home.clone()).collect();
        let mut assembly = Assembly::from(snapshot);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
        let end = Instant::now() + DEADLINE_FOR_ALL;
        let reads = stream::iter(homes).map(|home| async move {
            let deadline = end.min(Instant::now() + DEADLINE_FOR_ONE);
            let read = match policy.read_workload_clusters {
                true => {
                    Some(timeout_at(deadline, self.open(management, &home)).await.unwrap_or_else(|_| Err(too_slow())))
                }
                false => None,
            };
            (home, read)
        });
        let mut reads = std::pin::pin!(reads.buffer_unordered(AT_ONCE));
        while let Some((home, read)) = reads.next().await {
            let coverage = match read {
                Some(read) => absorb(&mut assembly, &home, read),
                None => Coverage::new(SourceStatus::Skipped, "--workload-clusters reads them"),
            };
            assembly.snapshot.homes.insert(home, coverage);
        }
        assembly.snapshot
    }

    async fn open(&self, management: &dyn Cluster, home: &str) -> Read {
        let (namespace, name) = home.split_once('/').unwrap_or_default();
        let unreadable =
            |why: &dyn std::fmt::Display| ReadError::Failed(format!("cannot read Secret {home}-kubeconfig: {why}"));
        let secret =
            management.secret(namespace, &format!("{name}-kubeconfig")).await.map_err(|error| unreadable(&error))?;
        let cluster =
            management.workload(secret.data.get("value").ok_or_else(|| unreadable(&"it has no key value"))?).await?;
        let nodes = cluster.list(Query::all(Source::Nodes, "")).await?;
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(home.to_owned(), cluster);
        Ok(nodes)
    }

    pub async fn list(&self, home: &str, query: Query<'_>) -> Read {
        let cluster = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(home).cloned();
        timeout(DEADLINE_FOR_ONE, cluster.ok_or_else(too_slow)?.list(query)).await.unwrap_or_else(|_| Err(too_slow()))
    }
}
