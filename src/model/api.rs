//! What only one of the two Machine APIs has.

use super::chain::Chain;
use super::reason_shapes::Fate;
use serde::{Deserialize, Serialize};

use super::advice::Advice;
use super::command::Command;
use super::labels::PackedLabels;
use super::statement::Statement;
use super::vocabulary::{Kind, State};

/// Where OpenShift keeps its Machines.
pub const DEFAULT_NAMESPACE: &str = "openshift-machine-api";
/// The Deployment of OpenShift's machine controller.
pub const CONTROLLER_NAME: &str = "machine-api-controllers";
/// The Deployments that HyperShift runs beside each hosted cluster's Machines.
pub const HOSTED_CONTROLLERS: [&str; 2] = ["cluster-api", "capi-provider"];
pub const CLUSTER_LABEL: &str = "machine.openshift.io/cluster-api-cluster";
pub const ZONE_LABEL: &str = "machine.openshift.io/zone";
/// Both APIs pause a MachineHealthCheck with it.
pub const PAUSED_ANNOTATION: &str = "cluster.x-k8s.io/paused";
pub const UNKNOWN_STATE: &str = "Unknown";

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Api {
    #[default]
    MachineApi,
    ClusterApi,
}

/// What differs between the two APIs, as far as data can say it.
pub struct ApiRow {
    pub title: &'static str,
    pub machines: Kind,
    pub machine_sets: Kind,
    pub health_checks: Kind,
    /// The names of those resources that are unambiguous on a cluster with both APIs.
    pub machine_resource: &'static str,
    pub machine_set_resource: &'static str,
    pub health_check_resource: &'static str,
    /// The one namespace in which its controller expects Machines, if it has one.
    pub usual_namespace: Option<&'static str>,
    /// Where to read how a control plane is recovered.
    pub recovery_guide: &'static str,
    /// Its MachineSets replace a deleting Machine only once it has gone.
    pub counts_deleting_machines: bool,
    /// Its Machines take no bare-metal host that is paused or marked unhealthy.
    pub heeds_marks_on_hosts: bool,
}

impl Api {
    pub fn row(self) -> &'static ApiRow {
        match self {
            Self::MachineApi => &ApiRow {
                title: "the Machine API",
                machines: Kind::Machines,
                machine_sets: Kind::MachineSets,
                health_checks: Kind::HealthChecks,
                machine_resource: "machines.machine.openshift.io",
                machine_set_resource: "machinesets.machine.openshift.io",
                health_check_resource: "machinehealthchecks.machine.openshift.io",
                usual_namespace: Some(DEFAULT_NAMESPACE),
                recovery_guide: "https://docs.redhat.com/en/documentation/openshift_container_platform/4.18/html/backup_and_restore/control-plane-backup-and-restore",
                counts_deleting_machines: false,
                heeds_marks_on_hosts: false,
            },
            Self::ClusterApi => &ApiRow {
                title: "Cluster API",
                machines: Kind::ClusterApiMachines,
                machine_sets: Kind::ClusterApiMachineSets,
                health_checks: Kind::ClusterApiHealthChecks,
                machine_resource: "machines.cluster.x-k8s.io",
                machine_set_resource: "machinesets.cluster.x-k8s.io",
                health_check_resource: "machinehealthchecks.cluster.x-k8s.io",
                usual_namespace: None,
                recovery_guide: "https://etcd.io/docs/v3.5/op-guide/recovery/",
                counts_deleting_machines: true,
                heeds_marks_on_hosts: true,
            },
        }
    }

    pub fn is_openshift(self) -> bool {
        self == Self::MachineApi
    }

    /// What to do about a controller that has not acted on an object of this namespace.
    pub fn wake_controller(self, namespace: &str) -> Advice {
        match self {
            Self::MachineApi => Advice::to_run(
                "See whether the controller runs and leads, and restart it if its log is still",
                Command::beside_machines_in(namespace, "logs")
                    .value(&format!("deploy/{CONTROLLER_NAME}"))
                    .words("--all-containers --tail=20"),
            ),
            Self::ClusterApi => Advice::to_run(
                "The controller also does nothing while the object's Cluster or owner is missing. See whether it runs, and restart it if its log is still",
                Command::beside_machines("get pods -A -l cluster.x-k8s.io/provider=cluster-api"),
            ),
        }
    }
}

#[derive(Debug, Clone)]
pub enum ApiFacts {
    OpenShift(OpenShiftFacts),
    ClusterApi(ClusterApiFacts),
}

impl Default for ApiFacts {
    fn default() -> Self {
        Self::OpenShift(OpenShiftFacts::default())
    }
}

#[derive(Debug, Clone, Default)]
pub struct OpenShiftFacts {
    /// Why its controller refuses to start on it.
    pub invalid: Option<String>,
    /// The value of the annotation that skips the drain.
    pub skip_drain: Option<String>,
    pub state_annotation: Option<RecordedState>,
    /// The field of `providerStatus` that holds a state, and that state.
    pub status_state: Option<(String, RecordedState)>,
    pub verbatim: Verbatim,
}

/// Fields exactly as they were read, for a write to test that they still are. No file stores them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verbatim {
    /// It moves on with any change to the spec, where the hooks and the providerID are.
    pub generation: Option<i64>,
    pub has_annotations: bool,
    pub has_status: bool,
    pub phase: Option<String>,
    pub authoritative_api: Option<String>,
    pub wanted_authority: String,
}

#[derive(Debug, Clone, Default)]
pub struct ClusterApiFacts {
    pub infra_kind: String,
    pub infra_name: String,
    /// Empty for the group that most providers share.
    pub infra_group: String,
    /// The stage of the deletion that its controller says it is at, and in what words.
    pub reported_stage: Option<(DeletionStage, String)>,
    /// Its controller last saw its Node Ready.
    pub reported_ready: bool,
    /// What it says of a Node that it last saw unready, or found deleted.
    pub reported_unready: Option<Box<Statement>>,
    /// It says that its controller cannot reach its Node's cluster.
    pub cut_off: Option<Box<Statement>>,
    /// What its provider says has become of its VM, and since when.
    pub fate: Option<Box<(Fate, Statement)>>,
    /// The other objects of its chain: its bootstrap config, and whatever its infrastructure machine owns.
    pub links: Vec<ChainLink>,
    /// Its VM's id and state, as its provider records them.
    pub reported_vm: Option<(String, RecordedState)>,
    /// None if its provider is not one that the auditor knows.
    pub chain: Option<Box<Chain>>,
    /// There is no such Machine: it stands in for an infrastructure machine that has none, and has that one's identity.
    pub is_stand_in: bool,
    /// It belongs to one of HyperShift's NodePools.
    pub is_hosted: bool,
    /// It has a twin in the Machine API, whose spec and status both make this one authoritative.
    pub leads_its_twin: bool,
    /// Its own annotations keep every health check from counting it. A paused Cluster or provider object does not.
    pub skips_remediation: bool,
    /// Somebody has asked for its remediation.
    pub is_condemned: bool,
    /// A health check found it unhealthy when that last ran. A paused one never takes this back.
    pub failed_health_check: bool,
    /// The status of each of its conditions, by type. A health check may judge any of them.
    pub conditions: PackedLabels,
    /// The values of the annotations that skip the drain and the wait for volumes.
    pub skips: [Option<String>; 2],
    /// As it was read, for a write. No file stores these.
    pub api_version: String,
    pub has_annotations: bool,
}

/// An object that a Machine owns, in the Machine's namespace.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChainLink {
    pub kind: String,
    pub name: String,
    /// As in a [`Statement`].
    pub depth: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeletionStage {
    AwaitingHook,
    Draining,
    DetachingVolumes,
    DeletingInstance,
    /// The VM has been deleted; only objects are left.
    Finishing,
    /// It has met an error, and does not say where.
    Faulted,
}

/// A VM's state as its Machine records it.
#[derive(Debug, Clone)]
pub struct RecordedState {
    pub text: String,
    pub meaning: State,
}

/// Where a Machine records its VM's state.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum StatePlace {
    Annotation,
    StatusField(String),
}
