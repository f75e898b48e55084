//! The cluster's own settings and controllers.

use serde::Deserialize;

use crate::apis::parsed::Parsed;
use crate::clouds;
use crate::kube::kinds::PROVIDER_LABEL;
use crate::kube::meta::{Conditions, Metadata, Opt, RawObject, WithConditions};
use crate::model::{
    CONTROLLER_NAME, Controller, HOLD_ANNOTATION, HOSTED_CONTROLLERS, Infrastructure, Kind,
};

pub type RawInfrastructure = RawObject<InfrastructureSpec, InfrastructureStatus>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InfrastructureSpec {
    platform_spec: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InfrastructureStatus {
    infrastructure_name: Opt<String>,
    control_plane_topology: Opt<String>,
    /// All that releases before 4.2 wrote.
    platform: Opt<String>,
    platform_status: serde_json::Value,
}

impl RawInfrastructure {
    pub fn into_object(self) -> Option<Parsed> {
        let status = self.status.0;
        let platform = status
            .platform_status
            .get("type")
            .and_then(|word| word.as_str())
            .unwrap_or(&status.platform);
        let adapter = clouds::adapter_named(platform);
        let described = adapter.map(|adapter| {
            (adapter.infrastructure)(&self.spec.platform_spec, &status.platform_status)
        });
        let infrastructure = Infrastructure {
            name: status.infrastructure_name.0,
            provider: adapter.map(|adapter| adapter.provider),
            hosted: *status.control_plane_topology == "External",
            is_without_machines: ["None", "External"].contains(&platform),
            ..described.unwrap_or_default()
        };
        (self.metadata.name == "cluster").then(|| Parsed::Infrastructure(Box::new(infrastructure)))
    }
}

pub type RawDeployment = RawObject<Replicas, Replicas>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Replicas {
    replicas: Option<u32>,
    available_replicas: Opt<u32>,
    conditions: Conditions,
}

impl RawDeployment {
    pub fn into_object(self, asked: Kind) -> Option<Parsed> {
        let unavailable = self
            .status
            .conditions
            .get("Available")
            .filter(|condition| condition.is_false());
        let controller = Controller {
            meta: self.metadata.meta(),
            wanted: self.spec.replicas.unwrap_or(1),
            available: *self.status.available_replicas,
            unavailable_since: unavailable.and_then(|condition| condition.last_transition_time.0),
            provider: self.metadata.label(PROVIDER_LABEL),
        };
        let name = controller.meta.name.as_str();
        if asked == Kind::Controller
            && (name == CONTROLLER_NAME || HOSTED_CONTROLLERS.contains(&name))
        {
            return Some(Parsed::Controller(Box::new(controller)));
        }
        controller
            .provider
            .is_some()
            .then(|| Parsed::Provider(Box::new(controller)))
    }
}

#[derive(Deserialize)]
pub struct RawNamespace {
    metadata: Metadata,
}

impl RawNamespace {
    pub fn into_object(self) -> Option<Parsed> {
        let (hold, is_ending) = (
            self.metadata.annotation(HOLD_ANNOTATION),
            self.metadata.meta().deleted.is_some(),
        );
        (hold.is_some() || is_ending).then_some(Parsed::Namespace {
            name: self.metadata.name,
            hold,
            is_ending,
        })
    }
}

#[derive(Deserialize)]
pub struct RawClusterVersion {
    #[serde(default)]
    status: Opt<WithConditions>,
}

impl RawClusterVersion {
    pub fn into_object(self) -> Option<Parsed> {
        self.status
            .conditions
            .get("Progressing")
            .filter(|condition| condition.is_true())
            .map(|condition| Parsed::Upgrade(condition.words()))
    }
}
