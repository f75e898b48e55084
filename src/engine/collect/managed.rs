//! Reads one workload cluster that has credentials of its own, within deadlines, so that it can hold up no other.

use super::turns::namespace_of;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::answers::{Answered, file};
use super::collector::Collector;
use super::quota::Quota;
use crate::decide::keep_relevant;
use crate::machine_api::openshift::MIRROR_NAMESPACE;
use crate::model::{
    CloudError, CloudErrorKind, ClusterId, Inventory, Kind, LedgerState, NamespacedName, Policy,
    Query, Rivals, Site, Snapshot,
};

const DEADLINE_FOR_A_CLOUD: Duration = Duration::from_secs(60);

/// After this the lists would soon be too old for a write.
const DEADLINE_FOR_ALL: Duration = Duration::from_secs(120);

/// What the managed clusters of one pass share.
pub struct Turns {
    rivals: Rivals,
    /// By namespace, so that one with many Clusters gets no more look-ups than any other.
    quotas: BTreeMap<String, Quota>,
    end: Instant,
}

impl Turns {
    pub fn new(audited: &Snapshot, managed: &[Snapshot], policy: &Policy) -> Self {
        let quotas = managed
            .iter()
            .map(|snapshot| (namespace_of(snapshot).to_owned(), Quota::new(policy)));
        let nobody = Snapshot::default();
        Self {
            rivals: Rivals::of(if managed.is_empty() { &nobody } else { audited }),
            quotas: quotas.collect(),
            end: Instant::now() + DEADLINE_FOR_ALL,
        }
    }
}

impl Collector {
    pub async fn read_managed(
        &self,
        snapshot: &mut Snapshot,
        ledger_state: &LedgerState,
        turns: &Turns,
    ) {
        let ClusterId::Workload(name) = snapshot.cluster.clone() else {
            return;
        };
        let controllers: BTreeSet<&str> = snapshot
            .machines
            .iter()
            .flat_map(|machine| machine.controller_names())
            .copied()
            .collect();
        let controllers = controllers
            .into_iter()
            .map(|it| Query::named(Kind::Controller, it).within(&name.namespace));
        let queries: Vec<Query> = controllers
            .chain([Query::named(Kind::Namespace, &name.namespace)])
            .collect();
        for query in queries {
            let (query, listed) = self.ask(query).await;
            file(snapshot, Answered::List(query, listed));
        }
        self.read_nodes(snapshot, turns.end).await;

        let remembered = ledger_state
            .memory_of(&snapshot.cluster)
            .ledger
            .map(|ledger| ledger.site.clone());
        snapshot.inventories = self
            .read_clouds_of(snapshot, &name, &remembered.unwrap_or_default(), turns.end)
            .await;
        turns.rivals.hand_to(snapshot);

        // What is left unread stays unknown, which holds the fixes that need it.
        if let Some(quota) = turns.quotas.get(&name.namespace) {
            let deadline = turns.end.min(Instant::now() + DEADLINE_FOR_A_CLOUD);
            let _ = timeout_at(
                deadline,
                self.follow_up_on(vec![snapshot], ledger_state, quota),
            )
            .await;
        }
    }

    /// The Clusters that are the audited cluster itself. A Machine could claim any Node, so only the word of the Nodes
    /// or of Infrastructure counts.
    pub(super) async fn read_own_clusters(&self, audited: &mut Snapshot) -> Vec<Inventory> {
        let by_name = audited
            .infrastructure
            .iter()
            .map(|it| NamespacedName::new(MIRROR_NAMESPACE, &it.name));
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
                self.read_clouds_of(
                    audited,
                    &name,
                    &Site::new(),
                    Instant::now() + DEADLINE_FOR_ALL,
                )
                .await,
            );
        }
        inventories
    }

    async fn read_clouds_of(
        &self,
        snapshot: &mut Snapshot,
        name: &NamespacedName,
        remembered: &Site,
        end: Instant,
    ) -> Vec<Inventory> {
        let deadline = end.min(Instant::now() + DEADLINE_FOR_A_CLOUD);
        let found = timeout_at(deadline, self.discover(snapshot, name, remembered))
            .await
            .unwrap_or_default();
        self.clouds
            .keep_only(|scope| scope.cluster().as_ref() != Some(name) || found.contains_key(scope))
            .await;
        let mut inventories = Vec::new();
        for (scope, discovered) in found {
            let too_slow =
                |_| CloudError::new(CloudErrorKind::Unreachable, "it was not listed in time");
            let origin = discovered
                .as_ref()
                .map_or("what its Cluster names".to_owned(), |it| it.origin.clone());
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
            keep_relevant(snapshot, &self.policy.witnesses, &mut inventory);
            inventories.push(inventory);
        }
        inventories
    }
}
