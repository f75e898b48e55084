//! The Kubernetes objects around a Machine, reduced to what the checks read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Labels, Meta, Provider, Selector, Timestamp};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    pub meta: Meta,
    /// See [`super::Machine::home`].
    pub home: String,
    pub provider: Option<Provider>,
    pub provider_id: Option<String>,
    pub vm_id: Option<String>,
    pub hostname: Option<String>,
    pub labels: Labels,
    /// `namespace/name` of the Machine that it says it has.
    pub machine: Option<String>,
    /// `namespace/name` of the Cluster API Cluster that it says it belongs to.
    pub cluster: Option<String>,
    /// Something other than a Machine looks after it.
    pub managed_by: Option<String>,
    pub control_plane: bool,
    pub ready: bool,
    pub ready_changed: Option<Timestamp>,
    pub cordoned: bool,
    pub hold: Option<String>,
    pub addresses: Vec<String>,
    pub volumes: Vec<String>,
}

/// A pod that a drain would evict: it is not finished, a mirror or a DaemonSet's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pod {
    pub meta: Meta,
    pub home: String,
    pub node: String,
    pub labels: Labels,
    pub finalizers: Vec<String>,
}

/// A PodDisruptionBudget.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Budget {
    pub meta: Meta,
    pub home: String,
    /// None selects no pod.
    pub selector: Option<Selector>,
    pub min_available: Option<Amount>,
    pub max_unavailable: Option<Amount>,
    pub expected_pods: Option<u32>,
    pub disruptions_allowed: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Amount {
    Count(u32),
    Percent(u32),
}

impl Amount {
    /// Rounded up, as the disruption controller does.
    pub fn of(self, total: u32) -> u64 {
        match self {
            Self::Count(count) => count.into(),
            Self::Percent(percent) => (u64::from(percent) * u64::from(total)).div_ceil(100),
        }
    }
}

impl std::fmt::Display for Amount {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Count(count) => write!(out, "{count}"),
            Self::Percent(percent) => write!(out, "{percent}%"),
        }
    }
}

/// An Event about a Machine.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub about: Meta,
    pub reason: String,
    pub message: String,
    pub warning: bool,
    pub last_seen: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeAttachment {
    pub node: String,
    pub volume: String,
}

/// A PersistentVolume that only some hosts can reach.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LocalVolume {
    pub name: String,
    /// The values that its affinity asks for under any key but a zone's or a region's.
    pub hosts: Vec<String>,
    /// A Node that meets any one of these can reach it.
    pub terms: Vec<AffinityTerm>,
    /// It is a path or a device of a host, so its data is on a host however many match.
    pub on_host_disk: bool,
    pub bound: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct AffinityTerm {
    pub labels: Selector,
    /// On `metadata.name`, the only field that Kubernetes allows.
    pub fields: Selector,
}

impl LocalVolume {
    pub fn reaches(&self, node: &Node) -> bool {
        self.terms.iter().any(|term| {
            let fields = || Labels::from([("metadata.name".to_owned(), node.meta.name.clone())]);
            term.labels.matches(&node.labels) && (term.fields.0.is_empty() || term.fields.matches(&fields()))
        })
    }
}

/// A kubelet's certificate request that nobody has approved or denied.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PendingCsr {
    pub name: String,
    pub node: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HealthCheck {
    pub meta: Meta,
    pub selector: Selector,
    pub paused: bool,
    pub external_remediation: bool,
    /// Too many Machines are unhealthy for it to act.
    pub short_circuited: bool,
}

/// The `machine-api-controllers` Deployment.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Controller {
    pub meta: Meta,
    pub wanted: u32,
    pub available: u32,
    pub unavailable_since: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IpClaim {
    pub meta: Meta,
    pub api_version: String,
    pub owner_uids: Vec<String>,
    pub finalizers: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Infrastructure {
    pub name: String,
    pub provider: Option<Provider>,
    /// Its workers' Machines live on another cluster.
    pub hosted: bool,
    /// The name of a sovereign cloud, or a universe domain.
    pub environment: String,
    /// URLs, by service or by server.
    pub endpoints: BTreeMap<String, String>,
    /// The accounts and regions that the cluster was installed into.
    pub places: Vec<(String, String)>,
}
