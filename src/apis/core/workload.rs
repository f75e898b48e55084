//! Pods, their disruption budgets, and Events.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Deserialize;

use crate::apis::common::amount;
use crate::apis::parsed::Parsed;
use crate::kube::meta::{Conditions, LabelSelector, Metadata, Opt, RawObject, Reference, Time};
use crate::model::{Event, Meta, Pdb, Pod, Selector, text};

pub type RawPod = RawObject<PodSpec, PodStatus>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    node_name: Opt<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodStatus {
    conditions: Conditions,
    phase: Opt<String>,
}

/// A Deployment names each of its ReplicaSets after itself and the hash of its template. A Job is meant to end.
fn workload_of(pod: &Metadata) -> Option<(String, String)> {
    let owner = pod.owner().filter(|owner| *owner.kind != "Job")?;
    let hash = pod
        .label("pod-template-hash")
        .filter(|_| *owner.kind == "ReplicaSet");
    Some(
        match hash.and_then(|hash| owner.name.strip_suffix(&format!("-{hash}"))) {
            Some(name) => ("Deployment".to_owned(), name.to_owned()),
            None => (owner.kind.clone(), owner.name.clone()),
        },
    )
}

impl RawPod {
    /// Only the pods that a drain would evict, once they are on a Node, are kept.
    pub fn into_object(self) -> Option<Parsed> {
        let metadata = self.metadata;
        let stays = matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
            || metadata.annotation("kubernetes.io/config.mirror").is_some()
            || metadata
                .owner()
                .is_some_and(|owner| *owner.kind == "DaemonSet");
        let pod = Pod {
            meta: metadata.meta(),
            node: self.spec.0.node_name.0,
            unready: !self.status.conditions.is_true("Ready"),
            workload: workload_of(&metadata),
            labels: metadata.labels.0,
            finalizers: metadata.finalizers.0,
        };
        (!stays).then(|| Parsed::Pod(Box::new(pod)))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawPdb {
    #[serde(default)]
    api_version: Opt<String>,
    metadata: Metadata,
    #[serde(default)]
    spec: Opt<PdbSpec>,
    #[serde(default)]
    status: Opt<PdbStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PdbSpec {
    selector: Option<LabelSelector>,
    min_available: Option<IntOrString>,
    max_unavailable: Option<IntOrString>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PdbStatus {
    expected_pods: Option<u32>,
    disruptions_allowed: Option<u32>,
}

impl RawPdb {
    pub fn into_object(self) -> Parsed {
        let spec = self.spec.0;
        // An empty selector covers every pod in policy/v1, and none in v1beta1.
        let covers_any =
            |selector: &Selector| !selector.is_empty() || *self.api_version != "policy/v1beta1";
        Parsed::Pdb(Box::new(Pdb {
            meta: self.metadata.meta(),
            selector: spec.selector.map(Selector::from).filter(covers_any),
            min_available: spec.min_available.as_ref().and_then(amount),
            max_unavailable: spec.max_unavailable.as_ref().and_then(amount),
            expected_pods: self.status.expected_pods,
            disruptions_allowed: self.status.disruptions_allowed,
        }))
    }
}

/// The core shape and the events.k8s.io shape.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawEvent {
    metadata: Metadata,
    #[serde(default, alias = "regarding")]
    involved_object: Opt<Reference>,
    #[serde(default, alias = "note")]
    message: Opt<String>,
    #[serde(default)]
    reason: Opt<String>,
    #[serde(default)]
    r#type: Opt<String>,
    #[serde(default, alias = "deprecatedLastTimestamp")]
    last_timestamp: Time,
    #[serde(default, alias = "deprecatedFirstTimestamp")]
    first_timestamp: Time,
    #[serde(default)]
    event_time: Time,
    #[serde(default)]
    series: Opt<Series>,
    #[serde(default, alias = "reportingController")]
    reporting_component: Opt<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Series {
    last_observed_time: Time,
}

impl RawEvent {
    /// The auditor's own Events are left out, lest it quote itself as the controller.
    pub fn into_object(self) -> Option<Parsed> {
        let about = self.involved_object.0;
        let is_of_a_chain = ["Machine", "MachineSet"]
            .iter()
            .any(|kind| about.kind.ends_with(kind))
            || about.api_version.contains("cluster.x-k8s.io/")
            || about.api_version.starts_with("hypershift.openshift.io/");
        if !is_of_a_chain || *self.reporting_component == crate::model::AUDITOR {
            return None;
        }
        let times = [
            self.series.last_observed_time,
            self.last_timestamp,
            self.event_time,
            self.metadata.creation_timestamp,
        ];
        Some(Parsed::Event(Box::new(Event {
            about: Meta {
                namespace: self.metadata.namespace.0,
                name: about.name.0,
                uid: about.uid.0,
                ..Meta::default()
            },
            about_kind: text::clip(&about.kind),
            reason: text::clip(&self.reason),
            message: text::whole(&self.message),
            first_seen: self.first_timestamp.0.or(self.event_time.0),
            warning: *self.r#type == "Warning",
            last_seen: times.into_iter().find_map(|time| time.0),
        })))
    }
}
