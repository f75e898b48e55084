//! Nodes.

use serde::Deserialize;

use super::update;
use crate::apis::parsed::Parsed;
use crate::apis::{cluster_api, openshift};
use crate::clouds;
use crate::kube::meta::{Addresses, Condition, Conditions, Opt, RawObject, Side, Time};
use crate::model::{HOLD_ANNOTATION, Labels, Node, PRESSURES, Taint, text};

const CONTROL_PLANE_ROLES: [&str; 3] = [
    "node-role.kubernetes.io/master",
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/arbiter",
];
/// What the clouds' termination handlers set on a spot VM's notice. OpenShift's sets the condition Terminating.
const RECLAIM_TAINTS: [&str; 2] = [
    "aws-node-termination-handler/spot-itn",
    "cloud.google.com/impending-node-termination",
];
const MANAGERS: [(&str, &str); 3] = [
    ("karpenter.sh/nodepool", "Karpenter"),
    ("karpenter.sh/provisioner-name", "Karpenter"),
    (
        "windowsmachineconfig.openshift.io/byoh",
        "the Windows Machine Config Operator",
    ),
];

pub type Raw = RawObject<Spec, Status>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    #[serde(rename = "providerID")]
    provider_id: Option<String>,
    unschedulable: Opt<bool>,
    taints: Opt<Vec<RawTaint>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawTaint {
    key: Opt<String>,
    value: Opt<String>,
    #[serde(rename = "timeAdded")]
    time_added: Time,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    conditions: Conditions,
    addresses: Addresses,
    volumes_attached: Opt<Vec<Volume>>,
    volumes_in_use: Opt<Vec<String>>,
    node_info: Side<NodeInfo>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeInfo {
    #[serde(rename = "systemUUID")]
    system_uuid: Option<String>,
}

#[derive(Deserialize)]
struct Volume {
    name: String,
}

fn unusual_conditions(conditions: &Conditions) -> Labels {
    let is_usual = |condition: &&Condition| {
        *condition.r#type == "Ready"
            || (condition.is_false() && PRESSURES.contains(&condition.r#type.as_str()))
    };
    let unusual = conditions.iter().filter(|condition| !is_usual(condition));
    unusual
        .map(|condition| (condition.r#type.clone(), condition.status.clone()))
        .collect()
}

impl Raw {
    pub fn into_object(self) -> Parsed {
        let Self {
            metadata,
            spec: Opt(spec),
            status: Opt(status),
        } = self;
        let provider_id = text::non_empty(spec.provider_id);
        let (adapter, vm_id) =
            clouds::split_provider_id(provider_id.as_deref().unwrap_or_default());
        let mut volumes: Vec<String> = status
            .volumes_attached
            .0
            .into_iter()
            .map(|volume| volume.name)
            .chain(status.volumes_in_use.0)
            .collect();
        volumes.sort();
        volumes.dedup();
        let is_karpenters = metadata
            .owner_references
            .iter()
            .any(|owner| *owner.kind == "NodeClaim");
        let is_set = |label: &str| {
            metadata
                .labels
                .get(label)
                .is_some_and(|value| value != "false")
        };
        let manager = MANAGERS
            .iter()
            .find(|(label, _)| is_set(label))
            .map(|(_, manager)| *manager);
        Parsed::Node(Box::new(Node {
            meta: metadata.meta(),
            provider: adapter.map(|adapter| adapter.provider),
            provider_id,
            vm_id,
            hostname: metadata
                .label("kubernetes.io/hostname")
                .filter(|hostname| *hostname != metadata.name),
            system_uuid: text::non_empty(status.node_info.0.system_uuid),
            machine: openshift::machine_of_node(&metadata)
                .or_else(|| cluster_api::machine_of_node(&metadata)),
            cluster: cluster_api::cluster_of_node(&metadata),
            managed_by: manager
                .or(is_karpenters.then_some("Karpenter"))
                .map(str::to_owned),
            control_plane: CONTROL_PLANE_ROLES
                .iter()
                .any(|role| metadata.labels.contains_key(*role)),
            ready: status.conditions.is_true("Ready"),
            ready_changed: status
                .conditions
                .get("Ready")
                .and_then(|condition| condition.last_transition_time.0),
            unreachable: status
                .conditions
                .get("Ready")
                .is_some_and(|condition| condition.is_unknown()),
            complaint: status
                .conditions
                .get("Ready")
                .filter(|condition| !condition.is_true())
                .map(Condition::words),
            conditions: unusual_conditions(&status.conditions).into(),
            cordoned: *spec.unschedulable,
            cordoned_at: spec
                .taints
                .iter()
                .find(|taint| *taint.key == "node.kubernetes.io/unschedulable")
                .and_then(|taint| taint.time_added.0),
            update: update::of_node(&metadata, *spec.unschedulable).map(Box::new),
            is_reclaimed: status.conditions.is_true("Terminating")
                || spec
                    .taints
                    .iter()
                    .any(|taint| RECLAIM_TAINTS.contains(&taint.key.as_str())),
            taints: spec
                .taints
                .0
                .into_iter()
                .map(|taint| Taint {
                    key: taint.key.0,
                    value: taint.value.0,
                })
                .collect(),
            hold: metadata.annotation(HOLD_ANNOTATION),
            addresses: status.addresses.into_texts(),
            volumes,
            labels: metadata.labels.0.into(),
        }))
    }
}
