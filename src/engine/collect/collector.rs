//! The connections through which a pass reads.

use std::sync::Arc;

use super::clouds::{Clouds, Opener};
use super::workloads::Workloads;
use crate::engine::api_server::ApiServer;
use crate::inventory::InventoryFile;
use crate::model::Policy;

pub struct Collector {
    pub api: Arc<dyn ApiServer>,
    pub policy: Policy,
    pub clouds: Clouds,
    /// Stands in for the clouds.
    pub(super) inventory: Option<InventoryFile>,
    pub(super) workloads: Workloads,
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
            workloads: Workloads::default(),
        }
    }
}
