//! A Machine: the facts that both APIs have, and one API's own.

use super::chain::Chain;
use jiff::Timestamp;

use super::advice::Advice;
use super::api::{
    Api, ApiFacts, CLUSTER_LABEL, CONTROLLER_NAME, ChainLink, ClusterApiFacts, DEFAULT_NAMESPACE,
    DeletionStage, HOSTED_CONTROLLERS, OpenShiftFacts, RecordedState, StatePlace, UNKNOWN_STATE,
    ZONE_LABEL,
};
use super::approval::Approval;
use super::command::Command;
use super::hold::Hold;
use super::labels::{Labelled, PackedLabels};
use super::meta::{AUDITOR, Meta, NamespacedName};
use super::metal::{Consumer, HostClaim};
use super::statement::Statement;
use super::vm_facts::VmFacts;
use super::vocabulary::Phase;

/// The error of a Machine that failed because one look-up missed.
pub const LOST_VM_ERROR: &str = "can't find created instance";

#[derive(Debug, Clone, Default)]
pub struct Machine {
    pub meta: Meta,
    pub own: ApiFacts,
    pub cluster: Option<String>,
    pub labels: PackedLabels,
    pub machine_set: Option<String>,
    pub has_controller_owner: bool,
    /// The name of that owner.
    pub owner: Option<String>,
    /// Its VM is a spot or preemptible one.
    pub interruptible: bool,
    pub control_plane: bool,
    pub phase: Phase,
    pub failed_since: Option<Timestamp>,
    pub error: Option<String>,
    /// What its controller last wrote in a condition about a failure.
    pub controller_error: Option<String>,
    /// What it and the objects that it owns say is wrong, or awaited.
    pub statements: Vec<Statement>,
    /// It is deleting, and its status shows no sign that its controller knows.
    pub deletion_unseen: bool,
    pub holds_own_finalizer: bool,
    pub finalizers: Vec<String>,
    /// Why its controller leaves it alone.
    pub paused: Option<String>,
    /// It exists in both APIs, or is about to move between them.
    pub mirrored: bool,
    /// Why the auditor could not read its provider fields.
    pub unreadable: Option<String>,
    pub hold: Option<String>,
    /// Those on its Cluster, on the objects that it owns, and on its copy in the other API.
    pub holds_around: Vec<Hold>,
    pub approval: Option<Approval>,
    pub pre_drain_hooks: Vec<Hook>,
    pub pre_terminate_hooks: Vec<Hook>,
    pub drained: bool,
    pub drained_at: Option<Timestamp>,
    pub node_ref: Option<NodeRef>,
    pub addresses: Vec<String>,
    pub provider_id: Option<String>,
    pub vm: VmFacts,
    /// Present if it is on bare metal.
    pub metal: Option<Box<HostClaim>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hook {
    pub name: String,
    pub owner: String,
}

impl Hook {
    pub fn guards_quorum(&self) -> bool {
        self.name == "EtcdQuorumOperator"
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct NodeRef {
    pub name: String,
    pub uid: String,
}

/// Who has told the controller to skip a Machine's drain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DrainSkippedBy {
    Nobody,
    Auditor,
    SomebodyElse,
}

impl Machine {
    pub fn api(&self) -> Api {
        match self.own {
            ApiFacts::OpenShift(_) => Api::MachineApi,
            ApiFacts::ClusterApi(_) => Api::ClusterApi,
        }
    }

    pub fn openshift(&self) -> Option<&OpenShiftFacts> {
        match &self.own {
            ApiFacts::OpenShift(facts) => Some(facts),
            ApiFacts::ClusterApi(_) => None,
        }
    }

    pub fn cluster_api(&self) -> Option<&ClusterApiFacts> {
        match &self.own {
            ApiFacts::OpenShift(_) => None,
            ApiFacts::ClusterApi(facts) => Some(facts),
        }
    }

    pub fn is_deleting(&self) -> bool {
        self.meta.deleted.is_some()
    }

    pub fn workload_cluster(&self) -> Option<NamespacedName> {
        let name = self.cluster_api().and(self.cluster.as_ref())?;
        Some(NamespacedName::new(&self.meta.namespace, name))
    }

    pub fn zone(&self) -> Option<&str> {
        let labelled = self
            .labels
            .label(ZONE_LABEL)
            .filter(|zone| !zone.is_empty());
        labelled.or(self.vm.zone.as_deref())
    }

    pub fn hooks(&self) -> impl Iterator<Item = &Hook> {
        self.pre_drain_hooks.iter().chain(&self.pre_terminate_hooks)
    }

    /// It is a member of an external etcd cluster, and runs no kubelet.
    pub fn needs_no_node(&self) -> bool {
        self.node_ref.is_none() && self.labels.label("cluster.x-k8s.io/etcd-cluster").is_some()
    }

    pub fn once_had_vm(&self) -> bool {
        self.vm.id.is_some()
            || self.provider_id.is_some()
            || self.node_ref.is_some()
            || !self.addresses.is_empty()
    }

    /// Failed because one look-up missed. Releases up to 4.12 capitalise the text and end it with a stop.
    pub fn failed_on_lost_vm(&self) -> bool {
        let is_lost = |text: &str| {
            text.trim_end_matches('.')
                .eq_ignore_ascii_case(LOST_VM_ERROR)
        };
        self.phase == Phase::Failed && self.error.as_deref().is_some_and(is_lost)
    }

    /// Why its controller refuses to start on it.
    pub fn invalid(&self) -> Option<&str> {
        self.openshift()?.invalid.as_deref()
    }

    /// What puts its cluster's label back, if that is missing.
    pub fn command_to_label(&self, cluster: &str) -> Option<Command> {
        let is_missing =
            self.openshift().is_some() && self.cluster.is_none() && !cluster.is_empty();
        is_missing.then(|| {
            self.command("label --overwrite")
                .value(&format!("{CLUSTER_LABEL}={cluster}"))
        })
    }

    pub fn drain_skipped_by(&self) -> DrainSkippedBy {
        let values = match &self.own {
            ApiFacts::OpenShift(facts) => std::slice::from_ref(&facts.skip_drain),
            ApiFacts::ClusterApi(facts) => facts.skips.as_slice(),
        };
        if values.iter().flatten().any(|value| value == AUDITOR) {
            DrainSkippedBy::Auditor
        } else if values.iter().all(Option::is_some) {
            DrainSkippedBy::SomebodyElse
        } else {
            DrainSkippedBy::Nobody
        }
    }

    pub fn chain(&self) -> Option<&Chain> {
        self.cluster_api()?.chain.as_deref()
    }

    /// It is no Machine, but stands in for the parts that one has left behind.
    pub fn is_stand_in(&self) -> bool {
        self.cluster_api().is_some_and(|facts| facts.is_stand_in)
    }

    /// It exists in both APIs, and it is not settled that this copy is the one to write to.
    pub fn is_mirror_in_doubt(&self) -> bool {
        self.mirrored && !self.cluster_api().is_some_and(|facts| facts.leads_its_twin)
    }

    /// Where its idle copy is, if that is in the Machine API.
    pub fn mirror_namespace(&self) -> Option<&'static str> {
        (self.mirrored && self.api() == Api::ClusterApi).then_some(DEFAULT_NAMESPACE)
    }

    pub fn own_hold(&self) -> Option<Hold> {
        let Meta {
            namespace, name, ..
        } = &self.meta;
        let hold = Hold::on("Machine", namespace, name, self.hold.as_ref()?);
        Some(hold.of_resource(self.api().row().machine_resource))
    }

    /// The Deployments in its namespace that act on it.
    pub fn controller_names(&self) -> &'static [&'static str] {
        match &self.own {
            ApiFacts::OpenShift(_) => &[CONTROLLER_NAME],
            ApiFacts::ClusterApi(facts) if facts.is_hosted => &HOSTED_CONTROLLERS,
            ApiFacts::ClusterApi(_) => &[],
        }
    }

    /// The name that its provider gives its VM.
    pub fn vm_name(&self) -> &str {
        let exact = if self.vm.is_alias_exact {
            self.vm.alias.as_ref()
        } else {
            None
        };
        exact.unwrap_or(&self.meta.name)
    }

    /// What a VM that was made for it records of that, where the cloud keeps any such thing.
    pub fn maker(&self) -> &str {
        self.vm.maker.as_ref().unwrap_or(&self.meta.uid)
    }

    /// The VM's state as `oc get machines` shows it.
    pub fn shown_state(&self) -> Option<&str> {
        Some(&self.openshift()?.state_annotation.as_ref()?.text)
    }

    /// The recorded states that say something other than Unknown.
    pub fn claimed_states(&self) -> Vec<(StatePlace, &RecordedState)> {
        let Some(facts) = self.openshift() else {
            return Vec::new();
        };
        let annotated = facts
            .state_annotation
            .iter()
            .map(|state| (StatePlace::Annotation, state));
        let in_status = facts
            .status_state
            .iter()
            .map(|(field, state)| (StatePlace::StatusField(field.clone()), state));
        annotated
            .chain(in_status)
            .filter(|(_, state)| !state.text.eq_ignore_ascii_case(UNKNOWN_STATE))
            .collect()
    }

    /// The stage of the deletion that its controller says it is at, and in what words.
    pub fn reported_stage(&self) -> Option<&(DeletionStage, String)> {
        self.cluster_api()?.reported_stage.as_ref()
    }

    /// Its controller last saw its Node Ready.
    pub fn reported_ready(&self) -> bool {
        self.cluster_api().is_some_and(|facts| facts.reported_ready)
    }

    /// What its controller says of a Node that it last saw unready.
    pub fn reported_unready(&self) -> Option<&Statement> {
        self.cluster_api()?.reported_unready.as_deref()
    }

    /// No health check counts it, or acts on it.
    pub fn skips_remediation(&self) -> bool {
        self.cluster_api()
            .is_some_and(|facts| facts.skips_remediation)
    }

    /// Its own record is enough for any health check to count it as unhealthy.
    pub fn is_condemned(&self) -> bool {
        self.phase == Phase::Failed || self.cluster_api().is_some_and(|facts| facts.is_condemned)
    }

    /// A health check has written on it that it is unhealthy.
    pub fn has_failed_health_check(&self) -> bool {
        self.cluster_api()
            .is_some_and(|facts| facts.failed_health_check)
    }

    /// Its VM's state as its provider last recorded it, which is all there is while the cloud is unread.
    pub fn recorded_state(&self) -> Option<&RecordedState> {
        match &self.own {
            ApiFacts::OpenShift(_) => self.claimed_states().first().map(|(_, state)| *state),
            ApiFacts::ClusterApi(facts) => facts.reported_vm.as_ref().map(|(_, state)| state),
        }
    }

    pub fn recorded_vm_id(&self) -> Option<&str> {
        let reported = || Some(self.cluster_api()?.reported_vm.as_ref()?.0.as_str());
        self.vm
            .id
            .as_deref()
            .or_else(reported)
            .filter(|id| !id.is_empty())
    }

    /// A host names the Machine itself or, in an API that has one, its infrastructure machine.
    pub fn is_consumer(&self, consumer: &Consumer) -> bool {
        let name = self
            .cluster_api()
            .map_or(&self.meta.name, |facts| &facts.infra_name);
        consumer.api == Some(self.api())
            && consumer.namespace == self.meta.namespace
            && consumer.name == *name
    }

    /// The objects that it owns, directly or not.
    pub fn links(&self) -> Vec<ChainLink> {
        let Some(facts) = self.cluster_api() else {
            return Vec::new();
        };
        let infra = ChainLink {
            kind: facts.infra_kind.clone(),
            name: facts.infra_name.clone(),
            depth: 1,
        };
        std::iter::once(infra)
            .chain(facts.links.iter().cloned())
            .collect()
    }

    /// A kubelet may use its Machine's name or one of its addresses, with or without a domain.
    pub fn is_known_as(&self, node_name: &str) -> bool {
        let short = node_name.split('.').next().unwrap_or(node_name);
        std::iter::once(&self.meta.name)
            .chain(&self.addresses)
            .any(|name| name == node_name || name == short)
    }

    /// How to correct what it asks the cloud for.
    pub fn spec_remedy(&self) -> Advice {
        match (self.infra_object(), self.is_deleting()) {
            (None, true) => Advice::to_run(
                "Repair its providerSpec, and the controller can finish by itself",
                self.command("edit"),
            ),
            (None, false) => Advice::new(
                "Correct what the error names in the providerSpec of its MachineSet, or make that exist.",
            ),
            (Some(object), true) => Advice::new(format!(
                "Restore what {object} names, and its provider can finish by itself."
            )),
            (Some(object), false) => Advice::new(format!(
                "Make a corrected copy of the template of {object}, and point the Machine's owner at it."
            )),
        }
    }

    /// The kind and name of the object that stands between it and its VM, in an API that has one.
    pub fn infra_object(&self) -> Option<String> {
        self.cluster_api()
            .map(|facts| format!("{} {}", facts.infra_kind, facts.infra_name))
    }

    /// `oc VERB` on this Machine.
    pub fn command(&self, verb: &'static str) -> Command {
        Command::beside_machines_in(&self.meta.namespace, verb)
            .words(self.api().row().machine_resource)
            .value(&self.meta.name)
    }

    /// Where its controller says what it is doing.
    pub fn controller_log(&self) -> Advice {
        if let Some(object) = self.infra_object() {
            return Advice::new(format!(
                "Read the conditions of {object} and the log of its provider."
            ));
        }
        let logs = Command::beside_machines_in(&self.meta.namespace, "logs")
            .value(&format!("deploy/{CONTROLLER_NAME}"));
        Advice::to_run(
            "Read the controller's log",
            logs.words("-c machine-controller"),
        )
    }
}
