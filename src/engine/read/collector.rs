//! The connections through which a pass reads.

use super::answers::Listed;
use crate::reach::Reach;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::clouds::{Clouds, Opener};
use crate::engine::api_server::ApiServer;
use crate::inventory::InventoryFile;
use crate::model::{NamespacedName, Policy, Query};
use std::collections::BTreeMap;

type Workloads = BTreeMap<NamespacedName, Arc<dyn ApiServer>>;

pub struct Collector {
    pub api: Arc<dyn ApiServer>,
    pub policy: Policy,
    pub clouds: Clouds,
    /// Stands in for the clouds.
    pub(super) inventory: Option<InventoryFile>,
    workloads: Mutex<Workloads>,
}

impl Collector {
    pub fn new(
        api: Arc<dyn ApiServer>,
        policy: Policy,
        opener: Opener,
        inventory: Option<InventoryFile>,
    ) -> Self {
        let clouds = Clouds::new(api.clone(), &policy, opener);
        Self {
            api,
            policy,
            clouds,
            inventory,
            workloads: Mutex::default(),
        }
    }

    /// The workload clusters that are open.
    pub(super) fn workloads(&self) -> MutexGuard<'_, Workloads> {
        self.workloads
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn ask(&self, query: Query) -> (Query, Listed) {
        let listed = self.api.list(&query).await;
        (query, listed)
    }

    /// Where the kubeconfigs and endpoints that a namespace names may lead.
    pub(super) fn reach(&self) -> Reach {
        Reach::new(
            self.policy.cluster_api.trust_addresses,
            self.api.is_on_loopback(),
        )
    }

    /// Its workload clusters are each read and fixed on their own.
    pub(super) fn manages(&self, namespace: &str) -> bool {
        self.policy.manages(namespace) && self.inventory.is_none()
    }
}
