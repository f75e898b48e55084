//! The stored form of a Machine, which has the fields of both APIs side by side.

use super::chain::Chain;
use super::metal::HostClaim;
use super::objects::{Meta, Statement};
use crate::formats::approval::Approval;
use crate::formats::cloud::Scope;
use crate::formats::stored::{Stored, stored_enum, stored_struct};
use crate::model::{
    self, ApiFacts, ClusterApiFacts, ClusterId, Labels, OpenShiftFacts, Phase, Provider,
    ResourceKind, State, Timestamp, Verbatim,
};

stored_struct!(Machine {
    meta: Meta,
    cluster_api: Option<ClusterApiLinks>,
    cluster: Option<String>,
    labels: Labels,
    machine_set: Option<String>,
    has_controller_owner: bool,
    #[serde(default)]
    owner: Option<String>,
    #[serde(default)]
    interruptible: bool,
    #[serde(default)]
    statements: Vec<Statement>,
    #[serde(default)]
    deletion_unseen: bool,
    control_plane: bool,
    phase: Phase,
    failed_since: Option<Timestamp>,
    error: Option<String>,
    controller_error: Option<String>,
    holds_own_finalizer: bool,
    finalizers: Vec<String>,
    paused: Option<String>,
    mirrored: bool,
    invalid: Option<String>,
    unreadable: Option<String>,
    hold: Option<String>,
    #[serde(default)]
    holds_around: Vec<Hold>,
    #[serde(default)]
    approval: Option<Approval>,
    pre_drain_hooks: Vec<Hook>,
    pre_terminate_hooks: Vec<Hook>,
    drained: bool,
    drained_at: Option<Timestamp>,
    skip_drain: Option<String>,
    reported_step: Option<(DeletionStage, String)>,
    node_ref: Option<NodeRef>,
    reported_ready: bool,
    addresses: Vec<String>,
    provider_id: Option<String>,
    state_annotation: Option<RecordedState>,
    status_state: Option<(String, RecordedState)>,
    vm: VmFacts,
    #[serde(default)]
    metal: Option<HostClaim>,
});

stored_struct!(ClusterApiLinks {
    infra_kind: String,
    infra_name: String,
    #[serde(default)]
    links: Vec<ChainLink>,
    #[serde(default)]
    reported_unready: Option<Statement>,
    #[serde(default)]
    reported_vm: Option<(String, RecordedState)>,
    #[serde(default)]
    chain: Option<Chain>,
    #[serde(default)]
    is_stand_in: bool,
    #[serde(default)]
    is_hosted: bool,
    #[serde(default)]
    leads_its_twin: bool,
    #[serde(default)]
    skips_remediation: bool,
    #[serde(default)]
    is_condemned: bool,
    #[serde(default)]
    skips: [Option<String>; 2],
});

stored_struct!(ChainLink for model::ChainLink {
    kind: String,
    name: String,
    depth: u32,
});

stored_struct!(Hold for model::Hold {
    kind: String,
    resource: String,
    namespace: String,
    name: String,
    value: String,
});

stored_struct!(Hook for model::Hook {
    name: String,
    owner: String,
});

stored_struct!(NodeRef for model::NodeRef {
    name: String,
    uid: String,
});

stored_struct!(RecordedState for model::RecordedState {
    text: String,
    meaning: State,
});

stored_struct!(VmFacts for model::VmFacts {
    provider: Option<Provider>,
    scope: Option<Scope>,
    #[serde(default)]
    named_scope: Option<Box<Scope>>,
    id: Option<String>,
    #[serde(default)]
    id_names_location: bool,
    #[serde(default)]
    may_be_unmarked: bool,
    #[serde(default)]
    zone: Option<String>,
    alias: Option<String>,
    #[serde(default)]
    is_alias_exact: bool,
    #[serde(default)]
    maker: Option<String>,
    declared_disks: usize,
    #[serde(default)]
    declared_devices: Vec<String>,
    leftovers: Vec<(ResourceKind, String)>,
    #[serde(default)]
    left_behind: Vec<String>,
    has_ip_claims: bool,
    template: Option<String>,
    controller_key: ControllerKey,
});

stored_struct!(Claim {
    meta: Meta,
    vm: VmFacts,
    unreadable: bool
});

stored_enum!(ControllerKey for model::ControllerKey { Id, Name, MachineUidThenName });

stored_enum!(DeletionStage for model::DeletionStage {
    AwaitingHook,
    Draining,
    DetachingVolumes,
    DeletingInstance,
    Finishing,
    Faulted,
});

impl Stored<model::Claim> for Claim {
    fn store(claim: &model::Claim) -> Self {
        Self {
            meta: Stored::store(&claim.meta),
            vm: Stored::store(&claim.vm),
            unreadable: claim.is_unreadable,
        }
    }

    fn load(self) -> model::Claim {
        model::Claim {
            cluster: ClusterId::Audited,
            meta: self.meta.load(),
            vm: self.vm.load(),
            is_unreadable: self.unreadable,
        }
    }
}

impl Stored<model::Machine> for Machine {
    fn store(machine: &model::Machine) -> Self {
        let openshift = machine.openshift().cloned().unwrap_or_default();
        let links = |facts: &ClusterApiFacts| ClusterApiLinks {
            infra_kind: facts.infra_kind.clone(),
            infra_name: facts.infra_name.clone(),
            links: Stored::store(&facts.links),
            reported_unready: Stored::store(&facts.reported_unready),
            reported_vm: Stored::store(&facts.reported_vm),
            chain: facts.chain.as_deref().map(Chain::store),
            is_stand_in: facts.is_stand_in,
            is_hosted: facts.is_hosted,
            leads_its_twin: facts.leads_its_twin,
            skips_remediation: facts.skips_remediation,
            is_condemned: facts.is_condemned,
            skips: facts.skips.clone(),
        };
        Self {
            meta: Stored::store(&machine.meta),
            cluster_api: machine.cluster_api().map(links),
            cluster: machine.cluster.clone(),
            labels: machine.labels.unpacked(),
            machine_set: machine.machine_set.clone(),
            has_controller_owner: machine.has_controller_owner,
            owner: machine.owner.clone(),
            interruptible: machine.interruptible,
            statements: Stored::store(&machine.statements),
            deletion_unseen: machine.deletion_unseen,
            control_plane: machine.control_plane,
            phase: machine.phase,
            failed_since: machine.failed_since,
            error: machine.error.clone(),
            controller_error: machine.controller_error.clone(),
            holds_own_finalizer: machine.holds_own_finalizer,
            finalizers: machine.finalizers.clone(),
            paused: machine.paused.clone(),
            mirrored: machine.mirrored,
            invalid: openshift.invalid,
            unreadable: machine.unreadable.clone(),
            hold: machine.hold.clone(),
            holds_around: Stored::store(&machine.holds_around),
            approval: Stored::store(&machine.approval),
            pre_drain_hooks: Stored::store(&machine.pre_drain_hooks),
            pre_terminate_hooks: Stored::store(&machine.pre_terminate_hooks),
            drained: machine.drained,
            drained_at: machine.drained_at,
            skip_drain: openshift.skip_drain,
            reported_step: machine.reported_stage().map(Stored::store),
            node_ref: Stored::store(&machine.node_ref),
            reported_ready: machine.reported_ready(),
            addresses: machine.addresses.clone(),
            provider_id: machine.provider_id.clone(),
            state_annotation: Stored::store(&openshift.state_annotation),
            status_state: Stored::store(&openshift.status_state),
            vm: Stored::store(&machine.vm),
            metal: machine.metal.as_deref().map(HostClaim::store),
        }
    }

    fn load(self) -> model::Machine {
        let own = match self.cluster_api {
            Some(own) => ApiFacts::ClusterApi(ClusterApiFacts {
                infra_kind: own.infra_kind,
                infra_name: own.infra_name,
                links: own.links.load(),
                reported_unready: own.reported_unready.load(),
                reported_vm: own.reported_vm.load(),
                reported_stage: self.reported_step.load(),
                reported_ready: self.reported_ready,
                chain: own.chain.map(|chain| Box::new(chain.load())),
                is_stand_in: own.is_stand_in,
                is_hosted: own.is_hosted,
                leads_its_twin: own.leads_its_twin,
                skips_remediation: own.skips_remediation,
                is_condemned: own.is_condemned,
                skips: own.skips,
                api_version: String::new(),
                has_annotations: false,
            }),
            None => ApiFacts::OpenShift(OpenShiftFacts {
                invalid: self.invalid,
                skip_drain: self.skip_drain,
                state_annotation: self.state_annotation.load(),
                status_state: self.status_state.load(),
                verbatim: Verbatim::default(),
            }),
        };
        model::Machine {
            meta: self.meta.load(),
            own,
            cluster: self.cluster,
            labels: self.labels.into(),
            machine_set: self.machine_set,
            has_controller_owner: self.has_controller_owner,
            owner: self.owner,
            interruptible: self.interruptible,
            statements: self.statements.load(),
            deletion_unseen: self.deletion_unseen,
            control_plane: self.control_plane,
            phase: self.phase,
            failed_since: self.failed_since,
            error: self.error,
            controller_error: self.controller_error,
            holds_own_finalizer: self.holds_own_finalizer,
            finalizers: self.finalizers,
            paused: self.paused,
            mirrored: self.mirrored,
            unreadable: self.unreadable,
            hold: self.hold,
            holds_around: self.holds_around.load(),
            approval: self.approval.load(),
            pre_drain_hooks: self.pre_drain_hooks.load(),
            pre_terminate_hooks: self.pre_terminate_hooks.load(),
            drained: self.drained,
            drained_at: self.drained_at,
            node_ref: self.node_ref.load(),
            addresses: self.addresses,
            provider_id: self.provider_id,
            metal: self.metal.map(|claim| Box::new(claim.load())),
            vm: self.vm.load(),
        }
    }
}
