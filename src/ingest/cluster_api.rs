//! Cluster API's Machines, Clusters and infrastructure machines, in v1beta1 and v1beta2.

use serde::Deserialize;

use super::Object;
use super::machine::{node_ref, phase};
use super::meta::{Addresses, Condition, Conditions, Metadata, Opt, Reference, Time, WithConditions, message};
use crate::model::{ClusterApiLinks, DeletionStep, HOLD_ANNOTATION, Hook, Machine, Phase, VmFacts, text};
use crate::provider;

const FINALIZER: &str = "machine.cluster.x-k8s.io";
pub const PAUSED_ANNOTATION: &str = "cluster.x-k8s.io/paused";
const PRE_DRAIN_PREFIX: &str = "pre-drain.delete.hook.machine.cluster.x-k8s.io";
const PRE_TERMINATE_PREFIX: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io";

#[derive(Deserialize)]
pub struct RawMachine {
    metadata: Metadata,
    #[serde(default)]
    spec: Opt<Spec>,
    #[serde(default)]
    status: Opt<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    cluster_name: Option<String>,
    #[serde(rename = "providerID")]
    provider_id: Option<String>,
    infrastructure_ref: Opt<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Opt<String>,
    node_ref: Option<Reference>,
    addresses: Addresses,
    last_updated: Time,
    failure_reason: Opt<String>,
    failure_message: Opt<String>,
    conditions: Conditions,
    /// In v1beta1, the conditions of v1beta2.
    v1beta2: Opt<WithConditions>,
    /// In v1beta2, the conditions and failure of v1beta1.
    deprecated: Opt<Deprecated>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Deprecated {
    v1beta1: Option<Box<Status>>,
}

impl Status {
    /// New-style conditions first. The two styles share no type that is read by name here.
    fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let old = self.deprecated.v1beta1.iter().flat_map(|old| old.conditions.iter());
        self.v1beta2.conditions.iter().chain(self.conditions.iter()).chain(old)
    }

    fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions().find(|condition| *condition.r#type == kind)
    }

    fn failure(&self) -> Option<String> {
        let own = message(&self.failure_message).or(message(&self.failure_reason));
        own.or_else(|| self.deprecated.v1beta1.as_ref()?.failure())
    }

    /// The Deleting condition's reason, or the reason that the old-style conditions amount to.
    fn deletion(&self) -> Option<(&str, &Condition)> {
        if let Some(deleting) = self.condition("Deleting").filter(|it| it.is_true()) {
            return Some((&deleting.reason, deleting));
        }
        let old_style = [
            ("PreDrainDeleteHookSucceeded", "WaitingForPreDrainHook"),
            ("DrainingSucceeded", "DrainingNode"),
            ("VolumeDetachSucceeded", "WaitingForVolumeDetach"),
            ("PreTerminateDeleteHookSucceeded", "WaitingForPreTerminateHook"),
        ];
        let unmet = |kind: &str| self.condition(kind).filter(|it| it.is_false());
        let infrastructure = unmet("InfrastructureReady").and_then(|it| match it.reason.as_str() {
            "Deleting" => Some(("WaitingForInfrastructureDeletion", it)),
            "Deleted" => Some(("DeletingNode", it)),
            _ => None,
        });
        infrastructure.or_else(|| old_style.into_iter().find_map(|(kind, reason)| Some((reason, unmet(kind)?))))
    }

    fn complaint(&self, kinds: &[&str]) -> Option<String> {
        let condition =
            kinds.iter().find_map(|kind| self.condition(kind).filter(|it| !it.is_true() && !it.message.is_empty()))?;
        Some(format!("{}: {}", *condition.r#type, condition.words()))
    }
}

fn step_of(reason: &str) -> Option<DeletionStep> {
    Some(match reason {
        "InternalError" => DeletionStep::Faulted,
        "WaitingForPreDrainHook" | "WaitingForPreTerminateHook" => DeletionStep::AwaitingHook,
        "DrainingNode" => DeletionStep::Draining,
        "WaitingForVolumeDetach" => DeletionStep::DetachingVolumes,
        "WaitingForInfrastructureDeletion" => DeletionStep::DeletingInstance,
        "WaitingForBootstrapDeletion" | "DeletingNode" | "DeletionCompleted" => DeletionStep::Finishing,
        _ => return None,
    })
}

/// The annotations with a hook's prefix. If the controller waits for one that is not there, its words stand in.
fn hooks(metadata: &Metadata, prefix: &str, awaited: Option<&Condition>) -> Vec<Hook> {
    let annotated = metadata.annotations.iter().filter_map(|(key, owner)| {
        let name = key.strip_prefix(prefix)?.trim_start_matches('/');
        Some(Hook { name: if name.is_empty() { key.clone() } else { name.to_owned() }, owner: text::clip(owner) })
    });
    let hooks: Vec<Hook> = annotated.collect();
    match awaited {
        Some(condition) if hooks.is_empty() => {
            vec![Hook { name: format!("({})", condition.words()), owner: String::new() }]
        }
        _ => hooks,
    }
}

impl RawMachine {
    pub fn into_object(self) -> Object {
        let Self { metadata, spec: Opt(spec), status: Opt(status) } = self;
        let error = status.failure();
        // From 1.11 a failure no longer sets the phase.
        let phase = if error.is_some() { Phase::Failed } else { phase(&status.phase) };
        let deletion = status.deletion();
        let awaiting = |wanted: &str| deletion.filter(|(reason, _)| *reason == wanted).map(|(_, condition)| condition);
        let is_past_drain = deletion.is_some_and(|(reason, _)| {
            step_of(reason).is_some() && !matches!(reason, "WaitingForPreDrainHook" | "DrainingNode" | "InternalError")
        });
        let internal_error = deletion
            .filter(|(reason, _)| step_of(reason).is_none())
            .map(|(reason, it)| format!("{reason}: {}", it.words()));
        let cluster = text::non_empty(spec.cluster_name).or(metadata.label("cluster.x-k8s.io/cluster-name"));
        let provider_id = text::non_empty(spec.provider_id);
        let (row, id) = provider::split_provider_id(provider_id.as_deref().unwrap_or_default());
        let infra = spec.infrastructure_ref.0;
        let machine = Machine {
            meta: metadata.meta(),
            home: format!("{}/{}", *metadata.namespace, cluster.as_deref().unwrap_or_default()),
            cluster,
            machine_set: metadata
                .label("cluster.x-k8s.io/set-name")
                .or(metadata.label("cluster.x-k8s.io/deployment-name")),
            has_controller_owner: metadata.owner().is_some(),
            control_plane: metadata.labels.contains_key("cluster.x-k8s.io/control-plane"),
            phase,
            failed_since: status.last_updated.0.filter(|_| phase == Phase::Failed),
            error,
            controller_error: internal_error.or(status.complaint(&[
                "InfrastructureReady",
                "BootstrapConfigReady",
                "BootstrapReady",
            ])),
            holds_own_finalizer: metadata.finalizers.iter().any(|it| it == FINALIZER),
            paused: match metadata.annotation(PAUSED_ANNOTATION) {
                Some(_) => Some(format!("it has the annotation {PAUSED_ANNOTATION}")),
                None => status
                    .condition("Paused")
                    .filter(|it| it.is_true())
                    .map(|_| "its Paused condition is true".to_owned()),
            },
            hold: metadata.annotation(HOLD_ANNOTATION),
            pre_drain_hooks: hooks(&metadata, PRE_DRAIN_PREFIX, awaiting("WaitingForPreDrainHook")),
            pre_terminate_hooks: hooks(&metadata, PRE_TERMINATE_PREFIX, awaiting("WaitingForPreTerminateHook")),
            drained: is_past_drain
                || status.condition("DrainingSucceeded").is_some_and(Condition::is_true)
                || (metadata.annotation("machine.cluster.x-k8s.io/exclude-node-draining").is_some()
                    && deletion.is_none()),
            reported_step: deletion
                .and_then(|(reason, it)| Some((step_of(reason)?, format!("{reason}: {}", it.words())))),
            reported_ready: ["NodeReady", "NodeHealthy"]
                .iter()
                .any(|kind| status.condition(kind).is_some_and(Condition::is_true)),
            provider_id,
            vm: VmFacts {
                provider: row.or(provider::row_named(&infra.kind)).map(|row| row.provider),
                id,
                alias: Some(infra.name.clone()),
                ..VmFacts::default()
            },
            cluster_api: Some(ClusterApiLinks { infra_kind: infra.kind.0, infra_name: infra.name.0 }),
            node_ref: node_ref(status.node_ref),
            addresses: status.addresses.into_texts(),
            finalizers: metadata.finalizers.0,
            labels: metadata.labels.0,
            ..Machine::default()
        };
        Object::Machine(Box::new(machine), None)
    }
}

#[derive(Debug, Clone)]
pub struct Cluster {
    /// `namespace/name`.
    pub path: String,
    pub paused: bool,
}

#[derive(Deserialize)]
pub struct RawCluster {
    metadata: Metadata,
    #[serde(default)]
    spec: Opt<ClusterSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClusterSpec {
    paused: Opt<bool>,
}

impl RawCluster {
    pub fn into_object(self) -> Object {
        let paused = *self.spec.paused || self.metadata.annotation(PAUSED_ANNOTATION).is_some();
        Object::Cluster(Cluster { path: self.metadata.meta().path(), paused })
    }
}

#[derive(Debug, Clone)]
pub struct InfraMachine {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub paused: bool,
    /// What holds it, and what its provider last said.
    pub account: Option<String>,
}

#[derive(Deserialize)]
pub struct RawInfraMachine {
    kind: String,
    metadata: Metadata,
    #[serde(default)]
    status: Opt<Status>,
}

impl RawInfraMachine {
    pub fn into_object(self) -> Object {
        let Self { kind, metadata, status } = self;
        let meta = metadata.meta();
        let held = (meta.deleted.is_some() && !metadata.finalizers.is_empty())
            .then(|| format!("is held by finalizer {}", text::list(metadata.finalizers.iter())));
        let is_complaint = |it: &&Condition| it.is_false() && !matches!(it.r#type.as_str(), "Paused" | "Deleting");
        let complaint = status.conditions().filter(is_complaint).min_by_key(|it| it.message.is_empty());
        let said = status.failure().or(complaint.map(|it| format!("{}: {}", *it.r#type, it.words())));
        let parts: Vec<String> = held.into_iter().chain(said.map(|words| format!("says {words}"))).collect();
        Object::InfraMachine(Box::new(InfraMachine {
            account: (!parts.is_empty()).then(|| format!("{kind} {} {}", meta.name, parts.join(", and "))),
            paused: metadata.annotation(PAUSED_ANNOTATION).is_some(),
            kind,
            namespace: meta.namespace,
            name: meta.name,
        }))
    }
}
