//! What is read for each cluster after the lists. A workload cluster has deadlines, so that it can hold up no other.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};

use super::answers::{Answered, file};
use super::collector::Collector;
use super::lists::Lists;
use super::quota::Quota;
use super::turns::namespace_of;
use crate::apis::openshift::MIRROR_NAMESPACE;
use crate::decide::keep_relevant;
use crate::model::{
    CloudError, CloudErrorKind, ClusterId, Failure, Inventory, Kind, Ledger, LedgerState,
    NamespacedName, Policy, Query, Rivals, Snapshot, Survey,
};

const DEADLINE_FOR_A_CLOUD: Duration = Duration::from_secs(60);

/// After this the lists would soon be too old for a write.
const DEADLINE_FOR_ALL: Duration = Duration::from_secs(120);

/// Each request has a deadline too. This one catches an endless run of slow answers.
const DEADLINE_FOR_THE_AUDITED: Duration = Duration::from_secs(600);

/// What the looks of one pass share.
pub struct SharedReads {
    /// When the reading of the lists began, on the monotonic clock.
    pub listed_at: Duration,
    /// The workload clusters that have looks of their own.
    pub separate_clusters: BTreeSet<ClusterId>,
    /// The same, if any could have a ledger of its own and the lists show them all.
    pub all_workloads: Option<BTreeSet<ClusterId>>,
    rivals: Rivals,
    /// By namespace, so that one with many Clusters gets no more look-ups than any other.
    quotas: BTreeMap<String, Quota>,
    end: Instant,
}

impl SharedReads {
    pub fn new(lists: &Lists, policy: &Policy, listed_at: Duration) -> Self {
        let audited = &lists.survey.audited;
        let snapshots = || lists.survey.snapshots().chain(&lists.separate);
        let quotas =
            snapshots().map(|snapshot| (namespace_of(snapshot).to_owned(), Quota::new(policy)));

        let nobody = Snapshot::default();
        Self {
            listed_at,
            separate_clusters: lists
                .separate
                .iter()
                .map(|snapshot| snapshot.cluster.clone())
                .collect(),
            all_workloads: lists.all_clusters(policy),
            rivals: Rivals::of(if lists.separate.is_empty() {
                &nobody
            } else {
                audited
            }),
            quotas: quotas.collect(),
            end: Instant::now() + DEADLINE_FOR_ALL,
        }
    }
}

impl Collector {
    /// Reads all that a look needs beyond its part of the lists.
    pub async fn complete(
        &self,
        survey: &mut Survey,
        ledger_state: &LedgerState,
        shared: &SharedReads,
    ) -> Result<(), Failure> {
        let Some(name) = survey.audited.workload_name().cloned() else {
            let read_details = self.read_details(survey, ledger_state, &shared.quotas);
            let too_slow = "reading the cluster and its clouds took over 10 minutes";
            let read = timeout(DEADLINE_FOR_THE_AUDITED, read_details).await;
            return read.map_err(|_| Failure::Runtime(too_slow.to_owned()));
        };
        self.read_workload(&mut survey.audited, &name, ledger_state, shared)
            .await;
        // What is left unread stays unknown, which holds the fixes that need it.
        let deadline = shared.end.min(Instant::now() + DEADLINE_FOR_A_CLOUD);
        let _ = timeout_at(
            deadline,
            self.read_details(survey, ledger_state, &shared.quotas),
        )
        .await;
        Ok(())
    }

    async fn read_workload(
        &self,
        snapshot: &mut Snapshot,
        name: &NamespacedName,
        ledger_state: &LedgerState,
        shared: &SharedReads,
    ) {
        let controllers: BTreeSet<&str> = snapshot
            .machines
            .iter()
            .flat_map(|machine| machine.controller_names())
            .copied()
            .collect();
        let controllers = controllers
            .into_iter()
            .map(|controller| Query::named(Kind::Controller, controller).within(&name.namespace));
        let queries: Vec<Query> = controllers
            .chain([Query::named(Kind::Namespace, &name.namespace)])
            .collect();
        for query in queries {
            let (query, listed) = self.ask(query).await;
            file(snapshot, Answered::List(query, listed));
        }
        if !snapshot.has_gone() {
            self.read_nodes(snapshot, shared.end).await;
        }
        let ledger = ledger_state.memory_of(&snapshot.cluster).ledger;
        snapshot.inventories = self
            .read_clouds_of(snapshot, name, ledger, shared.end)
            .await;
        if snapshot.has_gone() {
            // Its credentials usually go with it, and that is no fault. An outage is one: it may hide a VM.
            snapshot.inventories.retain(|inventory| {
                !inventory
                    .error
                    .as_ref()
                    .is_some_and(CloudError::is_about_credentials)
            });
        }
        shared.rivals.hand_to(snapshot);
    }

    /// The Clusters that are the audited cluster itself. A Machine could claim any Node, so only the word of the Nodes
    /// or of Infrastructure counts.
    pub(super) async fn read_own_clusters(&self, audited: &mut Snapshot) -> Vec<Inventory> {
        let by_name = audited
            .infrastructure
            .iter()
            .map(|infrastructure| NamespacedName::new(MIRROR_NAMESPACE, &infrastructure.name));
        let attested = audited
            .nodes
            .iter()
            .filter_map(|node| node.cluster.clone())
            .chain(by_name);
        let clusters: BTreeSet<NamespacedName> = attested
            .filter(|name| self.manages(&name.namespace))
            .collect();
        let mut inventories = Vec::new();
        for name in clusters {
            inventories.extend(
                self.read_clouds_of(audited, &name, None, Instant::now() + DEADLINE_FOR_ALL)
                    .await,
            );
        }
        inventories
    }

    async fn read_clouds_of(
        &self,
        snapshot: &mut Snapshot,
        name: &NamespacedName,
        ledger: Option<&Ledger>,
        end: Instant,
    ) -> Vec<Inventory> {
        let remembered = &ledger.map(|ledger| ledger.site.clone()).unwrap_or_default();
        let departed = ledger.iter().flat_map(|ledger| ledger.departures.keys());
        let wanted: Vec<String> = self
            .policy
            .witnesses
            .iter()
            .chain(departed)
            .cloned()
            .collect();
        let deadline = end.min(Instant::now() + DEADLINE_FOR_A_CLOUD);
        let found = self.discover(snapshot, name, remembered, deadline).await;
        self.clouds
            .keep_only(|scope| scope.cluster().as_ref() != Some(name) || found.contains_key(scope))
            .await;
        let mut inventories = Vec::new();
        for (scope, discovered) in found {
            let too_slow =
                |_| CloudError::new(CloudErrorKind::Unreachable, "it was not listed in time");
            let origin = discovered
                .as_ref()
                .map_or("what its Cluster names".to_owned(), |found| {
                    found.origin.clone()
                });
            let listed = match discovered {
                Ok(discovered) => {
                    timeout_at(deadline, self.clouds.list_discovered(&scope, discovered))
                        .await
                        .map_err(too_slow)
                }
                Err(error) => Err(error),
            };
            let listed = listed.unwrap_or_else(|error| Inventory {
                error: Some(error),
                ..Inventory::default()
            });
            let mut inventory = Inventory {
                scope: Some(scope),
                origin,
                ..listed
            };
            keep_relevant(snapshot, &wanted, &mut inventory);
            inventories.push(inventory);
        }
        inventories
    }
}
