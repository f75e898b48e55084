//! Kubernetes JSON into the model, for live and offline audits alike.

mod assembly;
mod csr;
mod node;
mod parsed;
mod platform;
mod storage;
mod workload;

use serde::{Deserialize, Deserializer};

pub use assembly::{Assembly, replace};
pub use parsed::Parsed;

use crate::machine_api::{cluster_api, openshift};
use crate::model::Kind;

/// None for an object that no check reads, such as an approved CSR.
pub fn parse<'de, D: Deserializer<'de>>(kind: Kind, json: D) -> Result<Option<Parsed>, D::Error> {
    Ok(match kind {
        Kind::Machines => {
            let (machine, fields) = openshift::RawMachine::deserialize(json)?.into_model();
            Some(Parsed::Machine(Box::new(machine), fields.map(Box::new)))
        }
        Kind::ClusterApiMachines => Some(Parsed::Machine(
            Box::new(cluster_api::RawMachine::deserialize(json)?.into_model()),
            None,
        )),
        Kind::Clusters => Some(Parsed::Cluster(
            cluster_api::RawCluster::deserialize(json)?.into_model(),
        )),
        Kind::InfraMachines => Some(Parsed::InfraMachine(Box::new(
            cluster_api::RawInfraMachine::deserialize(json)?.into_model(),
        ))),
        Kind::Nodes => Some(node::Raw::deserialize(json)?.into_object()),
        Kind::Pods => workload::RawPod::deserialize(json)?.into_object(),
        Kind::Pdbs => Some(workload::RawPdb::deserialize(json)?.into_object()),
        Kind::Events => workload::RawEvent::deserialize(json)?.into_object(),
        Kind::VolumeAttachments => Some(storage::RawAttachment::deserialize(json)?.into_object()),
        Kind::PersistentVolumes => storage::RawVolume::deserialize(json)?.into_object(),
        Kind::IpClaims => Some(storage::RawIpClaim::deserialize(json)?.into_object()),
        Kind::Csrs => csr::Raw::deserialize(json)?.into_object(),
        Kind::HealthChecks => Some(platform::RawHealthCheck::deserialize(json)?.into_object()),
        Kind::Infrastructure => platform::RawInfrastructure::deserialize(json)?.into_object(),
        Kind::Controller => platform::RawDeployment::deserialize(json)?.into_object(),
        Kind::Namespace => platform::RawNamespace::deserialize(json)?.into_object(),
        Kind::ClusterVersion => platform::RawClusterVersion::deserialize(json)?.into_object(),
    })
}

/// Names an object that [`parse`] refused, and why.
pub fn describe_malformed(object: &serde_json::Value, error: &dyn std::fmt::Display) -> String {
    let name = object
        .pointer("/metadata/name")
        .and_then(|name| name.as_str())
        .unwrap_or("an object with no name");
    crate::model::text::clip(&format!("{name} ({error})"))
}
