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

stored_struct!(Machine for model::Machine {
    meta: Meta,
    #[serde(flatten)]
    own: OwnFacts,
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
    node_ref: Option<NodeRef>,
    addresses: Vec<String>,
    provider_id: Option<String>,
    vm: VmFacts,
    #[serde(default)]
    metal: Option<Box<HostClaim>>,
});

stored_struct!(OwnFacts {
    cluster_api: Option<ClusterApiLinks>,
    reported_step: Option<(DeletionStage, String)>,
    reported_ready: bool,
    invalid: Option<String>,
    skip_drain: Option<String>,
    state_annotation: Option<RecordedState>,
    status_state: Option<(String, RecordedState)>,
});

stored_struct!(ClusterApiLinks for ClusterApiFacts {
    infra_kind: String,
    infra_name: String,
    #[serde(default)]
    infra_group: String,
    #[serde(default)]
    cut_off: Option<Box<Statement>>,
    #[serde(default)]
    fate: Option<Box<(Fate, Statement)>>,
    #[serde(default)]
    links: Vec<ChainLink>,
    #[serde(default)]
    reported_unready: Option<Box<Statement>>,
    #[serde(default)]
    reported_vm: Option<(String, RecordedState)>,
    #[serde(default)]
    chain: Option<Box<Chain>>,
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
    failed_health_check: bool,
    #[serde(default)]
    conditions: Labels,
    #[serde(default)]
    skips: [Option<String>; 2],
    // These two are stored in `OwnFacts`.
    #[serde(skip)]
    reported_stage: Option<(DeletionStage, String)>,
    #[serde(skip)]
    reported_ready: bool,
    // Only a write needs these.
    #[serde(skip)]
    api_version: String,
    #[serde(skip)]
    has_annotations: bool,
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

stored_enum!(Fate for model::Fate { Gone, Stopped });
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

impl Stored<ApiFacts> for OwnFacts {
    fn store(own: &ApiFacts) -> Self {
        let (openshift, cluster_api) = match own {
            ApiFacts::OpenShift(facts) => (facts, None),
            ApiFacts::ClusterApi(facts) => (&OpenShiftFacts::default(), Some(facts)),
        };
        Self {
            cluster_api: cluster_api.map(Stored::store),
            reported_step: cluster_api.and_then(|facts| Stored::store(&facts.reported_stage)),
            reported_ready: cluster_api.is_some_and(|facts| facts.reported_ready),
            invalid: openshift.invalid.clone(),
            skip_drain: openshift.skip_drain.clone(),
            state_annotation: Stored::store(&openshift.state_annotation),
            status_state: Stored::store(&openshift.status_state),
        }
    }

    fn load(self) -> ApiFacts {
        match self.cluster_api {
            Some(facts) => ApiFacts::ClusterApi(ClusterApiFacts {
                reported_stage: self.reported_step.load(),
                reported_ready: self.reported_ready,
                ..facts.load()
            }),
            None => ApiFacts::OpenShift(OpenShiftFacts {
                invalid: self.invalid,
                skip_drain: self.skip_drain,
                state_annotation: self.state_annotation.load(),
                status_state: self.status_state.load(),
                verbatim: Verbatim::default(),
            }),
        }
    }
}
