//! A Machine of either API, reduced to what the checks read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Api, Provider, ResourceKind, Scope, State, Timestamp};

pub const MACHINE_FINALIZER: &str = "machine.machine.openshift.io";
pub const IP_CLAIM_FINALIZER: &str = "machine.openshift.io/ip-claim-protection";
pub const STATE_ANNOTATION: &str = "machine.openshift.io/instance-state";
pub const SKIP_DRAIN_ANNOTATION: &str = "machine.openshift.io/exclude-node-draining";
pub const HOLD_ANNOTATION: &str = "machine-auditor.io/hold";
/// Also the value that tells our own [`SKIP_DRAIN_ANNOTATION`] from an admin's.
pub const AUDITOR: &str = "machine-auditor";
pub const UNKNOWN_STATE: &str = "Unknown";

pub type Labels = BTreeMap<String, String>;

/// What names one version of one Kubernetes object.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub resource_version: String,
    pub created: Option<Timestamp>,
    pub deleted: Option<Timestamp>,
}

impl Meta {
    /// `namespace/name`, or the name alone.
    pub fn path(&self) -> String {
        match self.namespace.as_str() {
            "" => self.name.clone(),
            namespace => format!("{namespace}/{}", self.name),
        }
    }

    /// The UID, which a hand-written file may lack.
    pub fn key(&self) -> String {
        if self.uid.is_empty() { self.path() } else { self.uid.clone() }
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
pub enum Phase {
    #[default]
    None,
    Provisioning,
    Provisioned,
    Running,
    Deleting,
    Failed,
    Unknown,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Machine {
    pub meta: Meta,
    /// Set on a Cluster API Machine.
    pub cluster_api: Option<ClusterApiLinks>,
    pub cluster: Option<String>,
    /// The workload cluster that holds its Node; empty for the audited cluster itself.
    pub home: String,
    pub labels: Labels,
    pub machine_set: Option<String>,
    pub has_controller_owner: bool,
    pub control_plane: bool,
    pub phase: Phase,
    pub failed_since: Option<Timestamp>,
    pub error: Option<String>,
    /// What its controller last wrote in a condition about a failure.
    pub controller_error: Option<String>,
    pub holds_own_finalizer: bool,
    pub finalizers: Vec<String>,
    /// Why its controller leaves it alone.
    pub paused: Option<String>,
    /// It exists in both APIs, or is about to move between them.
    pub mirrored: bool,
    /// Why its controller refuses to start on it.
    pub invalid: Option<String>,
    /// Why the auditor could not read its provider fields.
    pub unreadable: Option<String>,
    pub hold: Option<String>,
    pub pre_drain_hooks: Vec<Hook>,
    pub pre_terminate_hooks: Vec<Hook>,
    pub drained: bool,
    pub drained_at: Option<Timestamp>,
    /// The value of the annotation that skips the drain.
    pub skip_drain: Option<String>,
    /// The step of the deletion that its controller says it is on, and in what words.
    pub reported_step: Option<(DeletionStep, String)>,
    pub node_ref: Option<NodeRef>,
    /// Its controller last saw its Node Ready.
    pub reported_ready: bool,
    pub addresses: Vec<String>,
    pub provider_id: Option<String>,
    pub state_annotation: Option<RecordedState>,
    /// The field of `providerStatus` that holds a state, and that state.
    pub status_state: Option<(String, RecordedState)>,
    pub vm: VmFacts,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterApiLinks {
    pub infra_kind: String,
    pub infra_name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeletionStep {
    AwaitingHook,
    Draining,
    DetachingVolumes,
    DeletingInstance,
    /// The VM has been deleted; only objects are left.
    Finishing,
    /// It has met an error, and does not say where.
    Faulted,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hook {
    pub name: String,
    pub owner: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeRef {
    pub name: String,
    pub uid: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecordedState {
    pub text: String,
    pub meaning: State,
}

/// What a Machine says about its VM, in no cloud's terms.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VmFacts {
    pub provider: Option<Provider>,
    pub scope: Option<Scope>,
    /// The recorded id, spelled as the adapter spells [`super::Instance::id`].
    pub id: Option<String>,
    /// A second name that the VM may have instead of the Machine's.
    pub alias: Option<String>,
    /// How many disks besides the boot disk the Machine declares.
    pub declared_disks: usize,
    /// The devices at which it declares disks, on a cloud that keeps them.
    pub declared_devices: Vec<String>,
    /// What the provider would delete with the VM, by exact name.
    pub leftovers: Vec<(ResourceKind, String)>,
    pub has_ip_claims: bool,
    pub template: Option<String>,
    pub controller_key: ControllerKey,
}

/// How the machine controller itself looks for the VM.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ControllerKey {
    #[default]
    Id,
    Name,
    MachineUidThenName,
}

impl Machine {
    pub fn api(&self) -> Api {
        if self.cluster_api.is_some() { Api::ClusterApi } else { Api::MachineApi }
    }

    /// The resource name that is unambiguous on a cluster with both APIs.
    pub fn resource(&self) -> &'static str {
        match self.api() {
            Api::MachineApi => "machines.machine.openshift.io",
            Api::ClusterApi => "machines.cluster.x-k8s.io",
        }
    }

    pub fn is_deleting(&self) -> bool {
        self.meta.deleted.is_some()
    }

    pub fn has_hooks(&self) -> bool {
        !self.pre_drain_hooks.is_empty() || !self.pre_terminate_hooks.is_empty()
    }

    pub fn once_had_vm(&self) -> bool {
        self.vm.id.is_some() || self.provider_id.is_some() || self.node_ref.is_some() || !self.addresses.is_empty()
    }

    /// Failed because one look-up missed. Releases up to 4.12 capitalise the text and end it with a stop.
    pub fn failed_on_lost_vm(&self) -> bool {
        let is_lost = |text: &str| text.trim_end_matches('.').eq_ignore_ascii_case("can't find created instance");
        self.phase == Phase::Failed && self.error.as_deref().is_some_and(is_lost)
    }

    /// The recorded states that say something other than Unknown.
    pub fn claimed_states(&self) -> impl Iterator<Item = &RecordedState> {
        let in_status = self.status_state.as_ref().map(|(_, state)| state);
        self.state_annotation.iter().chain(in_status).filter(|state| state.is_a_claim())
    }
}

impl RecordedState {
    pub fn is_a_claim(&self) -> bool {
        !self.text.eq_ignore_ascii_case(UNKNOWN_STATE)
    }
}
