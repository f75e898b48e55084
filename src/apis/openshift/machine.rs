//! The Machine API's Machines, from OpenShift 4.4 on.

use serde::Deserialize;
use serde_json::Value;

use super::names::{FINALIZER, SKIP_DRAIN_ANNOTATION, STATE_ANNOTATION};
use crate::apis::common::{asks_for_spot, node_ref, owning_set, phase};
use crate::apis::metal;
use crate::clouds::{self, Adapter, Fields};
use crate::formats;
use crate::kube::meta::{
    Addresses, Condition, Conditions, Metadata, Opt, Reference, Side, Time, WithConditions, items,
    message,
};
use crate::model::{
    APPROVE_ANNOTATION, ApiFacts, CLUSTER_LABEL, HOLD_ANNOTATION, Hook, Labels, Machine,
    OpenShiftFacts, Phase, RecordedState, State, Statement, Verbatim, VmFacts, text,
};

const ROLE_LABELS: [&str; 2] = [
    "machine.openshift.io/cluster-api-machine-role",
    "machine.openshift.io/cluster-api-machine-type",
];
const INTERRUPTIBLE_LABEL: &str = "machine.openshift.io/interruptible-instance";
const OWN_AUTHORITY: &str = "MachineAPI";
const OTHER_AUTHORITY: &str = "ClusterAPI";

#[derive(Deserialize)]
pub struct RawMachine {
    metadata: Metadata,
    #[serde(default)]
    spec: Opt<Spec>,
    status: Option<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(rename = "providerID")]
    provider_id: Option<String>,
    provider_spec: Opt<ProviderSpec>,
    lifecycle_hooks: Opt<Hooks>,
    #[serde(rename = "authoritativeAPI")]
    authoritative_api: Opt<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProviderSpec {
    value: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Hooks {
    pre_drain: Opt<Vec<RawHook>>,
    pre_terminate: Opt<Vec<RawHook>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawHook {
    name: String,
    owner: String,
}

fn hooks(raw: Opt<Vec<RawHook>>) -> Vec<Hook> {
    raw.0
        .into_iter()
        .map(|RawHook { name, owner }| Hook { name, owner })
        .collect()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Option<String>,
    error_reason: Side<String>,
    error_message: Side<String>,
    node_ref: Option<Reference>,
    addresses: Addresses,
    provider_status: Value,
    conditions: Conditions,
    last_updated: Time,
    #[serde(rename = "authoritativeAPI")]
    authoritative_api: Option<String>,
}

#[derive(Debug, Clone)]
pub struct ProviderFields {
    annotations: Labels,
    spec: Value,
    status: Value,
}

/// Its twin in Cluster API is the authoritative copy.
pub fn defers_to_cluster_api(machine: &Machine) -> bool {
    machine
        .openshift()
        .is_some_and(|facts| facts.verbatim.authoritative_api.as_deref() == Some(OTHER_AUTHORITY))
}

/// No migration back is under way either.
pub fn is_migrated_to_cluster_api(machine: &Machine) -> bool {
    defers_to_cluster_api(machine)
        && machine
            .openshift()
            .is_some_and(|facts| facts.verbatim.wanted_authority == OTHER_AUTHORITY)
}

impl Status {
    fn paused(&self) -> Option<String> {
        match self.authoritative_api.as_deref().unwrap_or_default() {
            OTHER_AUTHORITY => Some("Cluster API is authoritative".to_owned()),
            "" | OWN_AUTHORITY => self
                .conditions
                .is_true("Paused")
                .then(|| "its Paused condition is true".to_owned()),
            _ => Some("it is migrating between the two APIs".to_owned()),
        }
    }

    fn controller_error(&self) -> Option<String> {
        let lookup = self
            .conditions
            .get("InstanceExists")
            .filter(|condition| *condition.reason == "ErrorCheckingProvider");
        let drain = self
            .conditions
            .get("Drained")
            .filter(|condition| condition.is_false());
        let of_provider = items(&self.provider_status, "conditions");
        let mut failures = of_provider.filter(|condition| {
            condition
                .get("status")
                .is_some_and(|status| status == "False")
        });
        let creation = failures.find_map(|failure| message(failure.get("message")?.as_str()?));
        let error = lookup
            .or(drain)
            .map(|condition| condition.words())
            .or(creation);
        error.filter(|error| *error != text::whole(&self.error_message))
    }

    fn statements(&self) -> Vec<Statement> {
        let lookup = self
            .conditions
            .get("InstanceExists")
            .filter(|condition| *condition.reason == "ErrorCheckingProvider");
        let of_provider = WithConditions::deserialize(&self.provider_status).unwrap_or_default();
        // Old providers record a failed create as a condition that is true.
        let is_failure =
            |condition: &&Condition| condition.is_false() || condition.reason.ends_with("Failed");
        let failures = of_provider.conditions.iter().filter(is_failure);
        lookup
            .into_iter()
            .chain(failures)
            .map(Condition::statement)
            .collect()
    }
}

impl RawMachine {
    /// With its provider fields, if they do not say which cloud it is on.
    pub fn into_model(self) -> (Machine, Option<ProviderFields>) {
        let Self {
            metadata,
            spec: Opt(spec),
            status,
        } = self;
        let has_status = status.is_some();
        let status = status.unwrap_or_default();
        let phase = phase(status.phase.as_deref().unwrap_or_default());
        let cluster = metadata.label(CLUSTER_LABEL);
        let missing = status
            .conditions
            .get("InstanceExists")
            .filter(|condition| *condition.reason == "InstanceMissing");
        let failed_since = missing
            .and_then(|condition| condition.last_transition_time.0)
            .or(status.last_updated.0);
        let drained = status
            .conditions
            .get("Drained")
            .filter(|condition| condition.is_true());
        let has_master_role = ROLE_LABELS.iter().any(|key| {
            matches!(
                metadata.label(key).as_deref(),
                Some("master" | "control-plane" | "arbiter")
            )
        });
        let own = OpenShiftFacts {
            invalid: match (&cluster, &spec.provider_spec.value) {
                (None, _) => Some(format!("it has no label {CLUSTER_LABEL}")),
                (_, Value::Null) => Some("it has no providerSpec".to_owned()),
                _ => None,
            },
            skip_drain: metadata.annotation(SKIP_DRAIN_ANNOTATION),
            verbatim: Verbatim {
                generation: metadata.generation,
                has_annotations: !metadata.annotations.is_empty(),
                has_status,
                phase: status.phase.clone(),
                authoritative_api: status.authoritative_api.clone(),
                wanted_authority: spec.authoritative_api.clone(),
            },
            ..OpenShiftFacts::default()
        };
        let mut machine = Machine {
            own: ApiFacts::OpenShift(own),
            meta: metadata.meta(),
            machine_set: metadata
                .label("machine.openshift.io/cluster-api-machineset")
                .or_else(|| owning_set(&metadata)),
            owner: metadata.owner().map(|owner| owner.name.clone()),
            interruptible: metadata.labels.contains_key(INTERRUPTIBLE_LABEL)
                || asks_for_spot(&spec.provider_spec.value),
            statements: status.statements(),
            deletion_unseen: metadata.meta().deleted.is_some()
                && phase != Phase::Deleting
                && status.conditions.get("Drained").is_none(),
            has_controller_owner: metadata.owner().is_some(),
            control_plane: has_master_role
                || metadata
                    .owner_references
                    .iter()
                    .any(|owner| *owner.kind == "ControlPlaneMachineSet"),
            phase,
            failed_since: if phase == Phase::Failed {
                failed_since
            } else {
                None
            },
            error: message(&status.error_message).or(message(&status.error_reason)),
            controller_error: status.controller_error(),
            holds_own_finalizer: metadata
                .finalizers
                .iter()
                .any(|finalizer| finalizer == FINALIZER),
            paused: status.paused(),
            mirrored: !matches!(spec.authoritative_api.as_str(), "" | OWN_AUTHORITY)
                || metadata
                    .finalizers
                    .iter()
                    .any(|finalizer| finalizer == "sync.machine.openshift.io/finalizer"),
            cluster,
            hold: metadata.annotation(HOLD_ANNOTATION),
            approval: metadata
                .annotation(APPROVE_ANNOTATION)
                .and_then(|text| formats::approval::read(&text)),
            pre_drain_hooks: hooks(spec.lifecycle_hooks.0.pre_drain),
            pre_terminate_hooks: hooks(spec.lifecycle_hooks.0.pre_terminate),
            drained: drained.is_some(),
            drained_at: drained.and_then(|condition| condition.last_transition_time.0),
            node_ref: node_ref(status.node_ref),
            addresses: status.addresses.into_texts(),
            provider_id: text::non_empty(spec.provider_id),
            finalizers: metadata.finalizers.0,
            labels: metadata.labels.0.into(),
            ..Machine::default()
        };
        let fields = ProviderFields {
            annotations: metadata.annotations.0,
            spec: spec.provider_spec.0.value,
            status: status.provider_status,
        };
        let by_kind = fields
            .spec
            .get("kind")
            .and_then(Value::as_str)
            .and_then(clouds::adapter_named);
        let adapter =
            by_kind.or_else(|| clouds::split_provider_id(machine.provider_id.as_deref()?).0);
        fields.describe_vm(&mut machine, adapter);
        (machine, adapter.is_none().then_some(fields))
    }
}

impl ProviderFields {
    /// Fills in all that depends on the Machine's cloud.
    pub fn describe_vm(&self, machine: &mut Machine, adapter: Option<&Adapter>) {
        let recorded = |text: &str| {
            let meaning = adapter.map_or(State::Unknown, |adapter| (adapter.state)(text));
            message(text).map(|text| RecordedState { text, meaning })
        };
        let in_status = |field: &str| {
            Some((
                field.to_owned(),
                recorded(self.status.get(field)?.as_str()?)?,
            ))
        };
        if let ApiFacts::OpenShift(own) = &mut machine.own {
            own.state_annotation = self
                .annotations
                .get(STATE_ANNOTATION)
                .and_then(|text| recorded(text));
            own.status_state = in_status("instanceState").or_else(|| in_status("vmState"));
        }

        let (scheme, id) =
            clouds::split_provider_id(machine.provider_id.as_deref().unwrap_or_default());
        machine.vm = VmFacts {
            provider: adapter.map(|adapter| adapter.provider),
            id,
            ..VmFacts::default()
        };
        let Some(adapter) = adapter else {
            machine.metal = metal::claim::of_openshift(
                &machine.meta.namespace,
                machine.provider_id.as_deref(),
                &self.annotations,
                &self.spec,
            );
            return;
        };
        machine.metal = None;
        let has_scheme = machine
            .provider_id
            .as_deref()
            .is_some_and(|id| id.contains("://"));
        let facts = (adapter.facts)(&Fields {
            name: &machine.meta.name,
            namespace: &machine.meta.namespace,
            cluster: machine.cluster.as_deref().unwrap_or_default(),
            default_secret: adapter.default_secret,
            has_provider_id: machine.provider_id.is_some(),
            annotations: &self.annotations,
            spec: &self.spec,
            status: &self.status,
        });
        match facts {
            Err(why) => machine.unreadable = Some(why),
            Ok(facts) => {
                let recorded = machine.vm.id.take();
                if has_scheme && scheme.is_none_or(|named| named.provider != adapter.provider) {
                    machine.unreadable =
                        Some("its providerID is of another cloud than its providerSpec".to_owned());
                } else if recorded.is_some() && facts.id.is_some() && recorded != facts.id {
                    machine.unreadable =
                        Some("its providerID and its status name different VMs".to_owned());
                }
                machine.vm = VmFacts {
                    provider: Some(adapter.provider),
                    id: recorded.or(facts.id),
                    ..facts
                };
                let named = machine
                    .provider_id
                    .as_deref()
                    .zip(machine.vm.scope.as_ref());
                machine.vm.id_names_location = named.is_some_and(|(provider_id, scope)| {
                    adapter.names_location(provider_id, &scope.location)
                });
            }
        }
    }
}
