//! The Kubernetes objects around a Machine, reduced to what the checks read.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::api::Api;
use super::labels::{Labelled, Labels, PackedLabels};
use super::meta::{Meta, NamespacedName};
use super::names::Provider;
use super::selector::Selector;
use super::statement::Statement;

pub const IP_CLAIM_FINALIZER: &str = "machine.openshift.io/ip-claim-protection";

#[derive(Debug, Clone, Default)]
pub struct Node {
    pub meta: Meta,
    pub provider: Option<Provider>,
    pub provider_id: Option<String>,
    pub vm_id: Option<String>,
    pub hostname: Option<String>,
    /// What its kubelet read from the firmware.
    pub system_uuid: Option<String>,
    pub labels: PackedLabels,
    /// The Machine that it says it has.
    pub machine: Option<MachineRef>,
    /// The Cluster API Cluster that it says it belongs to.
    pub cluster: Option<NamespacedName>,
    /// Something other than one of this cluster's Machines looks after it.
    pub managed_by: Option<String>,
    pub control_plane: bool,
    pub ready: bool,
    pub ready_changed: Option<Timestamp>,
    /// Its kubelet is silent, which is more than not being Ready.
    pub unreachable: bool,
    /// What its Ready condition says, if only an empty text, while it is not Ready.
    pub complaint: Option<String>,
    /// The status of each other condition, by its type, unless it is a kubelet's own and is well.
    pub conditions: PackedLabels,
    pub cordoned: bool,
    pub cordoned_at: Option<Timestamp>,
    pub update: Option<Box<Update>>,
    /// The cloud has given notice that it is taking the VM back.
    pub is_reclaimed: bool,
    pub taints: Vec<Taint>,
    pub hold: Option<String>,
    pub addresses: Vec<String>,
    pub volumes: Vec<String>,
}

/// An update of a Node in place, which drains it and then reboots it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Update {
    /// Who runs it.
    pub by: String,
    /// It has asked for a drain, which has not finished.
    pub is_draining: bool,
    /// Why it has given up on that drain.
    pub drain_error: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct MachineRef {
    pub api: Api,
    pub path: NamespacedName,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Taint {
    pub key: String,
    pub value: String,
}

/// It tells Kubernetes that a host is off, so that its pods and volumes can be freed at once.
pub const OUT_OF_SERVICE_TAINT: &str = "node.kubernetes.io/out-of-service";

/// A kubelet sets it on itself, and a cloud controller takes it off.
pub const UNINITIALIZED_TAINT: &str = "node.cloudprovider.kubernetes.io/uninitialized";

/// Every kubelet posts these, and each is False on a healthy host.
pub const PRESSURES: [&str; 4] = [
    "MemoryPressure",
    "DiskPressure",
    "PIDPressure",
    "NetworkUnavailable",
];

impl Node {
    /// Only a host that lives can say that it is not Ready. Kubernetes itself only ever writes Unknown.
    pub fn kubelet_reports(&self) -> bool {
        matches!(self.status_of("Ready"), Some("True" | "False"))
    }

    pub fn status_of(&self, condition: &str) -> Option<&str> {
        match condition {
            "Ready" if self.ready => Some("True"),
            "Ready" if self.unreachable => Some("Unknown"),
            "Ready" => self.complaint.as_ref().map(|_| "False"),
            _ if PRESSURES.contains(&condition) => {
                self.conditions.label(condition).or(Some("False"))
            }
            _ => self.conditions.label(condition),
        }
    }

    pub fn zone(&self) -> Option<&str> {
        self.labels.label("topology.kubernetes.io/zone")
    }

    pub fn may_be_draining(&self) -> bool {
        self.cordoned || self.update.is_some() || self.meta.deleted.is_some()
    }

    pub fn is_uninitialized(&self) -> bool {
        self.taints
            .iter()
            .any(|taint| taint.key == UNINITIALIZED_TAINT)
    }

    /// When it stopped being Ready, or else registered without ever being so.
    pub fn unready_since(&self) -> Option<Timestamp> {
        if self.ready {
            None
        } else {
            self.ready_changed.or(self.meta.created)
        }
    }

    pub fn is_out_of_service(&self) -> bool {
        self.taints
            .iter()
            .any(|taint| taint.key == OUT_OF_SERVICE_TAINT)
    }

    /// The place among its taints of the one that the auditor set.
    pub fn own_taint(&self) -> Option<usize> {
        self.taints.iter().position(|taint| {
            taint.key == OUT_OF_SERVICE_TAINT && taint.value == super::meta::AUDITOR
        })
    }

    /// The API whose annotations it carries. With those of both, the one that allows no fix.
    pub fn api(&self) -> Option<Api> {
        if self.cluster.is_some() {
            Some(Api::ClusterApi)
        } else {
            self.machine.as_ref().map(|machine| machine.api)
        }
    }
}

/// A pod that a drain would evict: it is not finished, a mirror or a DaemonSet's.
#[derive(Debug, Clone, Default)]
pub struct Pod {
    pub meta: Meta,
    /// Empty until it is scheduled.
    pub node: String,
    pub unready: bool,
    /// The kind and name of what keeps it running.
    pub workload: Option<(String, String)>,
    pub labels: Labels,
    pub finalizers: Vec<String>,
}

impl Pod {
    /// How a waiver names it.
    pub fn risk(&self) -> String {
        format!("pod/{}", self.meta.key())
    }
}

/// A PodDisruptionBudget.
#[derive(Debug, Clone, Default)]
pub struct Pdb {
    pub meta: Meta,
    /// None selects no pod.
    pub selector: Option<Selector>,
    pub min_available: Option<Amount>,
    pub max_unavailable: Option<Amount>,
    pub expected_pods: Option<u32>,
    pub disruptions_allowed: Option<u32>,
}

impl Pdb {
    pub fn covers(&self, pod: &Pod) -> bool {
        self.meta.namespace == pod.meta.namespace
            && self
                .selector
                .as_ref()
                .is_some_and(|selector| selector.matches(&pod.labels))
    }

    /// It asks for as many pods as there are, so even a healthy workload allows no eviction.
    pub fn can_never_allow(&self) -> bool {
        let expected = self.expected_pods.filter(|expected| *expected > 0);
        let needs_all = self.min_available.is_some_and(|minimum| match expected {
            Some(expected) => minimum.of(expected) >= u64::from(expected),
            None => minimum == Amount::Percent(100),
        });
        let allows_none = self
            .max_unavailable
            .is_some_and(|maximum| maximum.of(expected.unwrap_or(1)) == 0);
        (needs_all || allows_none) && !self.is_lifted_by_its_operator()
    }

    /// These operators refuse every eviction, move the workload themselves, and then lift the budget.
    fn is_lifted_by_its_operator(&self) -> bool {
        ["kubevirt-disruption-budget-", "rook-ceph-osd-"]
            .iter()
            .any(|prefix| self.meta.name.starts_with(prefix))
    }

    /// It allows no disruption, and would if more of its pods were healthy.
    pub fn is_short(&self) -> bool {
        self.disruptions_allowed == Some(0) && !self.can_never_allow()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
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

/// An Event about a Machine, or about an object that owns one or that one owns.
#[derive(Debug, Clone, Default)]
pub struct Event {
    pub about: Meta,
    pub about_kind: String,
    pub reason: String,
    pub message: String,
    pub warning: bool,
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
}

/// A MachineHealthCheck's verdict that a Machine is to be replaced.
pub struct Remediation<'a> {
    pub health_check: Option<&'a str>,
    /// The Event says that the Machine had no Node.
    pub never_joined: bool,
}

impl Event {
    pub fn is_about_machine(&self) -> bool {
        self.about_kind == "Machine"
    }

    /// OpenShift's controller reports a drain that it could not finish as a Normal Event.
    pub fn is_complaint(&self) -> bool {
        self.warning || self.reason == "DrainRequeued"
    }

    pub fn statement(&self) -> Statement {
        Statement {
            code: self.reason.clone(),
            words: self.message.clone(),
            since: self.first_seen.or(self.last_seen),
            ..Statement::default()
        }
    }

    /// Most releases name their target as `NAMESPACE/CHECK/MACHINE/NODE`. Newer ones end with `by NAMESPACE/CHECK`.
    pub fn remediation(&self) -> Option<Remediation<'_>> {
        if !self.is_about_machine()
            || !["MachineMarkedUnhealthy", "MachineDeleted"].contains(&self.reason.as_str())
        {
            return None;
        }
        let target: Vec<&str> = self
            .message
            .split(' ')
            .nth(1)
            .unwrap_or_default()
            .split('/')
            .collect();
        Some(match target[..] {
            [_, check, _, node] => Remediation {
                health_check: Some(check),
                never_joined: node.is_empty(),
            },
            _ => Remediation {
                health_check: self
                    .message
                    .rsplit_once(" by ")
                    .and_then(|(_, path)| Some(path.split_once('/')?.1)),
                never_joined: false,
            },
        })
    }
}

#[derive(Debug, Clone, Default)]
pub struct VolumeAttachment {
    pub name: String,
    pub node: String,
    pub volume: String,
}

/// A PersistentVolume that only some hosts can reach.
#[derive(Debug, Clone, Default)]
pub struct LocalVolume {
    pub name: String,
    /// The values that its affinity asks for under any key but a zone's or a region's.
    pub hosts: Vec<String>,
    /// A Node that meets any one of these can reach it.
    pub terms: Vec<AffinityTerm>,
    /// It is a path or a device of a host, so its data is on a host however many match.
    pub on_host_disk: bool,
    pub bound: bool,
    pub created: Option<Timestamp>,
}

#[derive(Debug, Clone, Default)]
pub struct AffinityTerm {
    pub labels: Selector,
    /// On `metadata.name`, the only field that Kubernetes allows.
    pub fields: Selector,
}

impl LocalVolume {
    pub fn reaches(&self, node: &Node) -> bool {
        self.terms.iter().any(|term| {
            let fields = || Labels::from([("metadata.name".to_owned(), node.meta.name.clone())]);
            term.labels.matches(&node.labels)
                && (term.fields.is_empty() || term.fields.matches(&fields()))
        })
    }
}

/// A kubelet's certificate request that nobody has approved or denied.
#[derive(Debug, Clone, Default)]
pub struct PendingCsr {
    pub name: String,
    pub node: String,
    /// It is for the kubelet's own server. The other kind is what a kubelet joins and logs in with.
    pub is_serving: bool,
    pub created: Option<Timestamp>,
}

#[derive(Debug, Clone, Default)]
pub struct IpClaim {
    pub meta: Meta,
    pub api_version: String,
    pub owner_uids: Vec<String>,
    pub finalizers: Vec<String>,
}

impl IpClaim {
    /// It has the finalizer that only this Machine's controller would take off.
    pub fn is_held_for(&self, machine: &Meta) -> bool {
        self.owner_uids.contains(&machine.uid)
            && self
                .finalizers
                .iter()
                .any(|name| name == IP_CLAIM_FINALIZER)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Infrastructure {
    pub name: String,
    pub provider: Option<Provider>,
    /// Its workers' Machines live on another cluster.
    pub hosted: bool,
    /// Its platform is one on which OpenShift makes no Machines.
    pub is_without_machines: bool,
    /// The name of a sovereign cloud, or a universe domain.
    pub environment: String,
    /// URLs, by service or by server.
    pub endpoints: BTreeMap<String, String>,
    /// The accounts and regions that the cluster was installed into.
    pub places: Vec<(String, String)>,
}
