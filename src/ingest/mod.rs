//! Kubernetes JSON into the model, for live and offline audits alike.

mod assembly;
mod cluster_api;
mod csr;
mod machine;
mod meta;
mod node;
mod platform;
mod storage;
mod workload;

use serde::{Deserialize, Deserializer};

pub use assembly::Assembly;

use crate::model::{
    Budget, Controller, Event, HealthCheck, Infrastructure, IpClaim, LocalVolume, Machine, Node, PendingCsr, Pod,
    Source, VolumeAttachment,
};

pub const CONTROLLER_NAME: &str = "machine-api-controllers";

#[derive(Debug, Clone)]
pub enum Object {
    /// With its provider fields, if its cloud is not known until Infrastructure has been read.
    Machine(Box<Machine>, Option<Box<machine::ProviderFields>>),
    Node(Box<Node>),
    Pod(Box<Pod>),
    Budget(Box<Budget>),
    Event(Box<Event>),
    Attachment(VolumeAttachment),
    LocalVolume(LocalVolume),
    PendingCsr(PendingCsr),
    HealthCheck(Box<HealthCheck>),
    IpClaim(Box<IpClaim>),
    Controller(Box<Controller>),
    Infrastructure(Box<Infrastructure>),
    NamespaceHold(String, String),
    Upgrade(String),
    Cluster(cluster_api::Cluster),
    InfraMachine(Box<cluster_api::InfraMachine>),
}

/// The source that objects of this kind belong to, if the auditor reads them.
pub fn source_of(api_version: &str, kind: &str) -> Option<Source> {
    let (api_version, kind) = (api_version.to_ascii_lowercase(), kind.to_ascii_lowercase());
    let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
    Some(match (group, kind.as_str()) {
        ("machine.openshift.io", "machine") => Source::Machines,
        ("machine.openshift.io", "machinehealthcheck") => Source::HealthChecks,
        ("cluster.x-k8s.io", "machine") => Source::ClusterApiMachines,
        ("cluster.x-k8s.io", "cluster") => Source::Clusters,
        ("infrastructure.cluster.x-k8s.io", kind) if kind.ends_with("machine") => Source::InfraMachines,
        ("ipam.cluster.x-k8s.io", "ipaddressclaim") => Source::IpClaims,
        ("config.openshift.io", "infrastructure") => Source::Infrastructure,
        ("config.openshift.io", "clusterversion") => Source::ClusterVersion,
        ("", "node") => Source::Nodes,
        ("", "pod") => Source::Pods,
        ("", "namespace") => Source::Namespace,
        ("", "persistentvolume") => Source::PersistentVolumes,
        ("" | "events.k8s.io", "event") => Source::Events,
        ("policy", "poddisruptionbudget") => Source::Budgets,
        ("apps", "deployment") => Source::Controller,
        ("storage.k8s.io", "volumeattachment") => Source::VolumeAttachments,
        ("certificates.k8s.io", "certificatesigningrequest") => Source::Csrs,
        _ => return None,
    })
}

/// None for an object that no check reads, such as an approved CSR.
pub fn parse<'de, D: Deserializer<'de>>(source: Source, json: D) -> Result<Option<Object>, D::Error> {
    Ok(match source {
        Source::Machines => Some(machine::Raw::deserialize(json)?.into_object()),
        Source::ClusterApiMachines => Some(cluster_api::RawMachine::deserialize(json)?.into_object()),
        Source::Clusters => Some(cluster_api::RawCluster::deserialize(json)?.into_object()),
        Source::InfraMachines => Some(cluster_api::RawInfraMachine::deserialize(json)?.into_object()),
        Source::Nodes => Some(node::Raw::deserialize(json)?.into_object()),
        Source::Pods => workload::RawPod::deserialize(json)?.into_object(),
        Source::Budgets => Some(workload::RawBudget::deserialize(json)?.into_object()),
        Source::Events => workload::RawEvent::deserialize(json)?.into_object(),
        Source::VolumeAttachments => Some(storage::RawAttachment::deserialize(json)?.into_object()),
        Source::PersistentVolumes => storage::RawVolume::deserialize(json)?.into_object(),
        Source::IpClaims => Some(storage::RawIpClaim::deserialize(json)?.into_object()),
        Source::Csrs => csr::Raw::deserialize(json)?.into_object(),
        Source::HealthChecks => Some(platform::RawHealthCheck::deserialize(json)?.into_object()),
        Source::Infrastructure => platform::RawInfrastructure::deserialize(json)?.into_object(),
        Source::Controller => platform::RawDeployment::deserialize(json)?.into_object(),
        Source::Namespace => platform::RawNamespace::deserialize(json)?.into_object(),
        Source::ClusterVersion => platform::RawClusterVersion::deserialize(json)?.into_object(),
    })
}

/// Names an object that [`parse`] refused, and why.
pub fn describe_malformed(object: &serde_json::Value, error: &dyn std::fmt::Display) -> String {
    let name = object.pointer("/metadata/name").and_then(|name| name.as_str()).unwrap_or("an object with no name");
    crate::model::text::clip(&format!("{name} ({error})"))
}
