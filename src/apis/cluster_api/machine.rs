//! Cluster API's Machines.

use crate::formats;
use serde::Deserialize;

use super::names::{
    CLUSTER_LABEL, FINALIZER, MOVE_ANNOTATION, PAUSED_ANNOTATION, POOL_LABEL, SKIP_ANNOTATIONS,
    has_control_plane_label,
};
use super::providers::row_of;
use super::status::Status;
use crate::apis::common::{node_ref, owning_set, phase};
use crate::apis::metal;
use crate::clouds;
use crate::clouds::INFRASTRUCTURE_GROUP;
use crate::kube::meta::{Condition, Metadata, Opt, Reference};
use crate::model::{
    APPROVE_ANNOTATION, ApiFacts, Chain, ChainLink, ClusterApiFacts, Defect, DeletionStage,
    HOLD_ANNOTATION, Hook, Labelled, Machine, Phase, VmFacts, text,
};

const PRE_DRAIN_PREFIX: &str = "pre-drain.delete.hook.machine.cluster.x-k8s.io";
const PRE_TERMINATE_PREFIX: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawMachine {
    #[serde(default)]
    api_version: Opt<String>,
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
    bootstrap: Opt<Bootstrap>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Bootstrap {
    config_ref: Option<Reference>,
}

fn stage_of(reason: &str) -> Option<DeletionStage> {
    Some(match reason {
        "InternalError" => DeletionStage::Faulted,
        "WaitingForPreDrainHook" | "WaitingForPreTerminateHook" => DeletionStage::AwaitingHook,
        "DrainingNode" => DeletionStage::Draining,
        "WaitingForVolumeDetach" => DeletionStage::DetachingVolumes,
        "WaitingForInfrastructureDeletion" => DeletionStage::DeletingInstance,
        "WaitingForBootstrapDeletion" | "DeletingNode" | "DeletionCompleted" => {
            DeletionStage::Finishing
        }
        _ => return None,
    })
}

/// The annotations with a hook's prefix. If the controller waits for one that is not there, its words stand in.
fn hooks(metadata: &Metadata, prefix: &str, awaited: Option<&Condition>) -> Vec<Hook> {
    let annotated = metadata.annotations.iter().filter_map(|(key, owner)| {
        let name = key.strip_prefix(prefix)?.trim_start_matches('/');
        Some(Hook {
            name: if name.is_empty() {
                key.clone()
            } else {
                name.to_owned()
            },
            owner: text::clip(owner),
        })
    });
    let hooks: Vec<Hook> = annotated.collect();
    match awaited {
        Some(condition) if hooks.is_empty() => {
            vec![Hook {
                name: format!("({})", condition.words()),
                owner: String::new(),
            }]
        }
        _ => hooks,
    }
}

/// Only the workers' owners are known, so any other is taken for some kind of control plane.
fn is_of_control_plane(machine: &Metadata) -> bool {
    let has_other_owner = machine.owner().is_some_and(|owner| {
        !["MachineSet", "MachinePool", "Cluster"].contains(&owner.kind.as_str())
    });
    let has_hook = machine
        .annotations
        .contains_key(&format!("{PRE_TERMINATE_PREFIX}/kcp-cleanup"));
    has_control_plane_label(machine) || has_other_owner || has_hook
}

/// What the Machine alone says of its chain. Another group, such as the vSphere supervisor's, has kinds of the same names.
fn unread_chain(machine: &Metadata, infra: &Reference) -> Option<Box<Chain>> {
    row_of(&infra.kind)
        .filter(|row| row.kind == *infra.kind && infra.group() == INFRASTRUCTURE_GROUP)?;
    let mut defects = Vec::new();
    if !infra.namespace.is_empty() && *infra.namespace != *machine.namespace {
        defects.push((
            Defect::NotOwned,
            format!(
                "its infrastructure machine is in namespace {}",
                *infra.namespace
            ),
        ));
    }
    if machine.annotation(MOVE_ANNOTATION).is_some() {
        defects.push((
            Defect::Moving,
            "the Machine is marked for a move".to_owned(),
        ));
    }
    if machine.labels.label(POOL_LABEL).is_some()
        || machine
            .owner()
            .is_some_and(|owner| *owner.kind == "MachinePool")
    {
        defects.push((Defect::InPool, "it belongs to a MachinePool".to_owned()));
    }
    Some(Box::new(Chain {
        defects,
        ..Chain::default()
    }))
}

impl RawMachine {
    pub fn into_model(self) -> Machine {
        let Self {
            api_version,
            metadata,
            spec: Opt(spec),
            status: Opt(status),
        } = self;
        let error = status.failure();
        // From 1.11 a failure no longer sets the phase.
        let phase = if error.is_some() {
            Phase::Failed
        } else {
            phase(&status.phase)
        };
        let deletion = status.deletion();
        let awaiting = |wanted: &str| {
            deletion
                .filter(|(reason, _)| *reason == wanted)
                .map(|(_, condition)| condition)
        };
        let is_past_drain = deletion.is_some_and(|(reason, _)| {
            stage_of(reason).is_some()
                && !matches!(
                    reason,
                    "WaitingForPreDrainHook" | "DrainingNode" | "InternalError"
                )
        });
        let internal_error = deletion
            .filter(|(reason, _)| stage_of(reason).is_none())
            .map(|(reason, condition)| format!("{reason}: {}", condition.words()));
        let cluster = text::non_empty(spec.cluster_name).or(metadata.label(CLUSTER_LABEL));
        let provider_id = text::non_empty(spec.provider_id);
        let (adapter, id) = clouds::split_provider_id(provider_id.as_deref().unwrap_or_default());
        let infra = spec.infrastructure_ref.0;
        let own = ClusterApiFacts {
            infra_kind: infra.kind.clone(),
            infra_name: infra.name.clone(),
            infra_group: match infra.group() {
                INFRASTRUCTURE_GROUP => String::new(),
                group => group.to_owned(),
            },
            cut_off: status.cut_off().map(Box::new),
            reported_stage: deletion.and_then(|(reason, condition)| {
                Some((
                    stage_of(reason)?,
                    format!("{reason}: {}", condition.words()),
                ))
            }),
            reported_ready: ["NodeReady", "NodeHealthy"]
                .iter()
                .any(|kind| status.condition(kind).is_some_and(Condition::is_true)),
            reported_unready: if status.node_ref.is_some() {
                status.unready_node().map(Box::new)
            } else {
                None
            },
            links: spec
                .bootstrap
                .0
                .config_ref
                .into_iter()
                .map(|config| ChainLink {
                    kind: config.kind.0,
                    name: config.name.0,
                    depth: 1,
                })
                .collect(),
            reported_vm: None,
            chain: unread_chain(&metadata, &infra),
            is_hosted: metadata
                .annotation("hypershift.openshift.io/nodePool")
                .is_some(),
            skips_remediation: ["cluster.x-k8s.io/skip-remediation", PAUSED_ANNOTATION]
                .iter()
                .any(|key| metadata.annotation(key).is_some()),
            is_condemned: metadata
                .annotation("cluster.x-k8s.io/remediate-machine")
                .is_some(),
            failed_health_check: status
                .condition("HealthCheckSucceeded")
                .is_some_and(Condition::is_false),
            conditions: status.statuses().into(),
            skips: SKIP_ANNOTATIONS.map(|key| metadata.annotation(key)),
            api_version: api_version.0,
            has_annotations: !metadata.annotations.is_empty(),
            ..ClusterApiFacts::default()
        };
        let has_begun_deleting = status.phase.starts_with("Delet")
            || deletion.is_some()
            || status.condition("DrainingSucceeded").is_some();
        Machine {
            own: ApiFacts::ClusterApi(own),
            meta: metadata.meta(),
            cluster,
            machine_set: metadata
                .label("cluster.x-k8s.io/set-name")
                .or(metadata.label("cluster.x-k8s.io/deployment-name"))
                .or_else(|| owning_set(&metadata)),
            owner: metadata.owner().map(|owner| owner.name.clone()),
            interruptible: metadata
                .labels
                .contains_key("cluster.x-k8s.io/interruptible"),
            statements: status.statements(),
            deletion_unseen: metadata.meta().deleted.is_some() && !has_begun_deleting,
            has_controller_owner: metadata.owner().is_some(),
            control_plane: is_of_control_plane(&metadata),
            phase,
            failed_since: if phase == Phase::Failed {
                status.last_updated.0
            } else {
                None
            },
            error,
            controller_error: internal_error.or(status.complaint(&[
                "InfrastructureReady",
                "BootstrapConfigReady",
                "BootstrapReady",
            ])),
            holds_own_finalizer: metadata
                .finalizers
                .iter()
                .any(|finalizer| finalizer == FINALIZER),
            paused: match metadata.annotation(PAUSED_ANNOTATION) {
                Some(_) => Some(format!("it has the annotation {PAUSED_ANNOTATION}")),
                None => status
                    .condition("Paused")
                    .filter(|condition| condition.is_true())
                    .map(|_| "its Paused condition is true".to_owned()),
            },
            hold: metadata.annotation(HOLD_ANNOTATION),
            approval: metadata
                .annotation(APPROVE_ANNOTATION)
                .and_then(|text| formats::approval::read(&text)),
            pre_drain_hooks: hooks(
                &metadata,
                PRE_DRAIN_PREFIX,
                awaiting("WaitingForPreDrainHook"),
            ),
            pre_terminate_hooks: hooks(
                &metadata,
                PRE_TERMINATE_PREFIX,
                awaiting("WaitingForPreTerminateHook"),
            ),
            drained: is_past_drain
                || status
                    .condition("DrainingSucceeded")
                    .is_some_and(Condition::is_true)
                || (metadata
                    .annotation("machine.cluster.x-k8s.io/exclude-node-draining")
                    .is_some()
                    && deletion.is_none()),
            metal: metal::claim::of_cluster_api(&infra.kind, provider_id.as_deref()),
            provider_id,
            vm: VmFacts {
                provider: adapter
                    .or(clouds::adapter_named(&infra.kind))
                    .map(|adapter| adapter.provider),
                id,
                alias: Some(infra.name.clone()),
                ..VmFacts::default()
            },
            node_ref: node_ref(status.node_ref),
            addresses: status.addresses.into_texts(),
            finalizers: metadata.finalizers.0,
            labels: metadata.labels.0.into(),
            ..Machine::default()
        }
    }
}
