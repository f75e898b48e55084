//! Kubernetes JSON into the model, for live and offline audits alike.

use serde::{Deserialize, Deserializer};

use super::core::{csr, node, platform, storage, workload};
use super::parsed::Parsed;
use super::{cluster_api, groups, metal, openshift};
use crate::model::{Api, Kind};

/// None for an object that no check reads, such as a finished pod.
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
        Kind::Clusters => {
            let raw = cluster_api::RawOwner::deserialize(json)?;
            let owner = raw.to_model(kind).map(Box::new);
            Some(Parsed::Cluster(cluster_api::Cluster::of(&raw), owner))
        }
        Kind::MachineDeployments
        | Kind::MachinePools
        | Kind::ControlPlaneMachineSets
        | Kind::HostedClusters
        | Kind::NodePools
        | Kind::ControlPlanes
        | Kind::InfraOwners => {
            let owner = cluster_api::RawOwner::deserialize(json)?.to_model(kind);
            owner.map(Box::new).map(Parsed::Owner)
        }
        Kind::InfraMachines => Some(Parsed::Link(Box::new(
            cluster_api::RawInfraMachine::deserialize(json)?.into_model(),
        ))),
        Kind::BootstrapConfigs => Some(Parsed::Link(Box::new(
            cluster_api::RawBootstrapConfig::deserialize(json)?.into_model(),
        ))),
        Kind::BareMetalHosts => Some(Parsed::MetalHost(Box::new(
            metal::RawHost::deserialize(json)?.into_model(),
        ))),
        Kind::Agents => Some(Parsed::Agent(Box::new(
            cluster_api::RawAgent::deserialize(json)?.into_model(),
        ))),
        Kind::MachineSets => machine_set(json, Api::MachineApi)?,
        Kind::ClusterApiMachineSets => machine_set(json, Api::ClusterApi)?,
        Kind::Nodes => Some(node::Raw::deserialize(json)?.into_object()),
        Kind::Pods => workload::RawPod::deserialize(json)?.into_object(),
        Kind::Pdbs => Some(workload::RawPdb::deserialize(json)?.into_object()),
        Kind::Events => workload::RawEvent::deserialize(json)?.into_object(),
        Kind::VolumeAttachments => Some(storage::RawAttachment::deserialize(json)?.into_object()),
        Kind::PersistentVolumes => storage::RawVolume::deserialize(json)?.into_object(),
        Kind::IpClaims => Some(storage::RawIpClaim::deserialize(json)?.into_object()),
        Kind::Csrs => csr::Raw::deserialize(json)?.into_object(),
        Kind::HealthChecks => Some(health_check(json, Api::MachineApi)?),
        Kind::ClusterApiHealthChecks => Some(health_check(json, Api::ClusterApi)?),
        Kind::Infrastructure => platform::RawInfrastructure::deserialize(json)?.into_object(),
        Kind::Controller | Kind::Providers => {
            platform::RawDeployment::deserialize(json)?.into_object(kind)
        }
        Kind::Namespace => platform::RawNamespace::deserialize(json)?.into_object(),
        Kind::ClusterVersion => platform::RawClusterVersion::deserialize(json)?.into_object(),
    })
}

fn machine_set<'de, D: Deserializer<'de>>(json: D, api: Api) -> Result<Option<Parsed>, D::Error> {
    let set = groups::RawMachineSet::deserialize(json)?.into_model(api);
    Ok(set.map(Box::new).map(Parsed::MachineSet))
}

fn health_check<'de, D: Deserializer<'de>>(json: D, api: Api) -> Result<Parsed, D::Error> {
    let check = groups::RawHealthCheck::deserialize(json)?.into_model(api);
    Ok(Parsed::HealthCheck(Box::new(check)))
}

/// Names an object that [`parse`] refused, and why.
pub fn describe_malformed(object: &serde_json::Value, error: &dyn std::fmt::Display) -> String {
    let name = object
        .pointer("/metadata/name")
        .and_then(|name| name.as_str())
        .unwrap_or("an object with no name");
    crate::model::text::clip(&format!("{name} ({error})"))
}
