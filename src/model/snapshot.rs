//! Everything that one pass read.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Budget, Controller, Event, HealthCheck, Infrastructure, Inventory, IpClaim, LocalVolume, Machine, Node, PendingCsr,
    Pod, Source, SourceStatus, VolumeAttachment,
};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Snapshot {
    /// A source with no entry was not collected.
    pub sources: BTreeMap<Source, Coverage>,
    /// How well the Nodes of each workload cluster were read.
    pub homes: BTreeMap<String, Coverage>,
    /// `(home, node)` for each Node whose pods were listed on their own.
    pub pods_read: BTreeSet<(String, String)>,
    pub infrastructure: Option<Infrastructure>,
    pub machines: Vec<Machine>,
    /// The Machines of other namespaces, which are read only for the VMs that they claim. None: they were not read.
    #[serde(skip)]
    pub other_machines: Option<Vec<Machine>>,
    pub nodes: Vec<Node>,
    pub pods: Vec<Pod>,
    pub budgets: Vec<Budget>,
    pub events: Vec<Event>,
    pub attachments: Vec<VolumeAttachment>,
    pub local_volumes: Vec<LocalVolume>,
    pub pending_csrs: Vec<PendingCsr>,
    pub health_checks: Vec<HealthCheck>,
    pub ip_claims: Vec<IpClaim>,
    pub controller: Option<Controller>,
    /// The hold annotation, by namespace.
    pub namespace_holds: BTreeMap<String, String>,
    /// The ClusterVersion's message, while an upgrade runs.
    pub upgrade: Option<String>,
    pub inventories: Vec<Inventory>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub status: SourceStatus,
    pub detail: String,
}

impl Coverage {
    pub fn new(status: SourceStatus, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into() }
    }

    pub fn complete() -> Self {
        Self::new(SourceStatus::Complete, "")
    }
}

impl Snapshot {
    pub fn status(&self, source: Source) -> SourceStatus {
        self.sources.get(&source).map_or(SourceStatus::Skipped, |coverage| coverage.status)
    }

    pub fn is_whole(&self, source: Source) -> bool {
        self.status(source) == SourceStatus::Complete
    }

    /// Reading it was tried and went wrong, wholly or in part.
    pub fn is_broken(&self, source: Source) -> bool {
        matches!(self.status(source), SourceStatus::Failed | SourceStatus::Incomplete)
    }

    /// Records how a read went. One bad read of a source outweighs any number of good ones.
    pub fn cover(&mut self, source: Source, coverage: Coverage) {
        if !self.is_broken(source) {
            self.sources.insert(source, coverage);
        }
    }

    pub fn knows_all_nodes(&self, home: &str) -> bool {
        match home {
            "" => self.is_whole(Source::Nodes),
            _ => self.homes.get(home).is_some_and(|coverage| coverage.status == SourceStatus::Complete),
        }
    }

    pub fn knows_pods_of(&self, node: &Node) -> bool {
        (node.home.is_empty() && self.is_whole(Source::Pods) && self.pods_read.is_empty())
            || self.pods_read.contains(&(node.home.clone(), node.meta.name.clone()))
    }

    /// The infrastructure name, or else the one name on which the cluster's own Machines agree.
    pub fn cluster_name(&self) -> String {
        if let Some(infrastructure) = self.infrastructure.as_ref().filter(|it| !it.name.is_empty()) {
            return infrastructure.name.clone();
        }
        let own = self.machines.iter().filter(|machine| machine.home.is_empty());
        let mut names = own.filter_map(|machine| machine.cluster.as_deref());
        let first = names.next().unwrap_or_default();
        if names.all(|name| name == first) { first.to_owned() } else { String::new() }
    }
}
