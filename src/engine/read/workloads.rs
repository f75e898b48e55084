//! Cluster API's workload clusters, which hold the Nodes. One that is not read has unknown Nodes, not none.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::{Instant, timeout_at};

use super::answers::{Answered, Listed, file};
use super::collector::Collector;
use super::turns::by_turns;
use crate::engine::api_server::ApiServer;
use crate::kube::ReadError;
use crate::model::{ClusterId, Kind, NamespacedName, Query, ReadResult, Snapshot, SourceStatus};

const DEADLINE_FOR_ONE: Duration = Duration::from_secs(15);
const DEADLINE_FOR_ALL: Duration = Duration::from_secs(120);

/// Each has up to four connections to its API server, and as many to its cloud.
pub fn clusters_at_once() -> usize {
    crate::descriptors::room_for(8).min(48)
}

fn too_slow() -> ReadError {
    ReadError::Failed("the workload cluster did not answer in time".to_owned())
}

impl Collector {
    /// For the workload clusters that have no credentials of their own.
    pub(super) async fn read_nodes_of_all(&self, workloads: &mut [Snapshot]) {
        let end = Instant::now() + DEADLINE_FOR_ALL;
        let read = async |snapshot: &mut Snapshot| match &snapshot.cluster {
            ClusterId::Workload(name) if !self.policy.covers(&name.namespace) => {}
            _ if self.policy.read_workload_clusters => self.read_nodes(snapshot, end).await,
            _ => snapshot.coverage.record(
                Query::all(Kind::Nodes),
                ReadResult::new(SourceStatus::Skipped, "--workload-clusters reads them"),
            ),
        };
        stream::iter(by_turns(workloads))
            .for_each_concurrent(clusters_at_once(), &read)
            .await;
    }

    pub(super) async fn read_nodes(&self, snapshot: &mut Snapshot, end: Instant) {
        let ClusterId::Workload(name) = snapshot.cluster.clone() else {
            return;
        };
        let deadline = end.min(Instant::now() + DEADLINE_FOR_ONE);
        for kind in [Kind::Nodes, Kind::Csrs] {
            let query = Query::all(kind);
            let listed = self.list_by(deadline, &name, &query).await;
            let has_failed = listed.is_err();
            file(snapshot, Answered::List(query, listed));
            if has_failed {
                break;
            }
        }
        self.close_workload(&snapshot.cluster);
    }

    /// Hundreds of idle connections would use up the file descriptors. A later read opens one again.
    pub fn close_workload(&self, cluster: &ClusterId) {
        if let ClusterId::Workload(name) = cluster {
            self.workloads().remove(name);
        }
    }

    pub(super) async fn list_in_workload(&self, cluster: &NamespacedName, query: &Query) -> Listed {
        self.list_by(Instant::now() + DEADLINE_FOR_ONE, cluster, query)
            .await
    }

    async fn list_by(&self, deadline: Instant, cluster: &NamespacedName, query: &Query) -> Listed {
        let list = async { self.open_workload(cluster).await?.list(query).await };
        timeout_at(deadline, list)
            .await
            .unwrap_or_else(|_| Err(too_slow()))
    }

    async fn open_workload(
        &self,
        cluster: &NamespacedName,
    ) -> Result<Arc<dyn ApiServer>, ReadError> {
        if let Some(api) = self.workloads().get(cluster) {
            return Ok(api.clone());
        }
        let unreadable = |why: &dyn std::fmt::Display| {
            ReadError::Failed(format!("cannot read Secret {cluster}-kubeconfig: {why}"))
        };
        let secret = self
            .api
            .secret(&cluster.namespace, &format!("{}-kubeconfig", cluster.name))
            .await;
        let secret = secret.map_err(|error| unreadable(&error))?;
        let kubeconfig = secret
            .data
            .get("value")
            .ok_or_else(|| unreadable(&"it has no key value"))?;
        let api = self
            .api
            .workload(kubeconfig, &cluster.namespace, self.reach())
            .await?;
        self.workloads().insert(cluster.clone(), api.clone());
        Ok(api)
    }
}
