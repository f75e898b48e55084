//! The Deployments of the controllers that act on Machines.

use jiff::Timestamp;

use super::meta::Meta;
use super::report::Object;
use super::vocabulary::ObjectKind;

/// The Deployment of a machine controller, or of one of Cluster API's providers.
#[derive(Debug, Clone, Default)]
pub struct Controller {
    pub meta: Meta,
    pub wanted: u32,
    pub available: u32,
    pub unavailable_since: Option<Timestamp>,
    /// Which provider it is, as its label says: `cluster-api`, or such as `infrastructure-aws`.
    pub provider: Option<String>,
}

impl Controller {
    pub fn object(&self) -> Object {
        Object {
            namespace: self.meta.namespace.clone(),
            ..Object::new(ObjectKind::Controller, &self.meta.name, self.meta.key())
        }
    }

    pub fn is_core(&self) -> bool {
        self.provider
            .as_deref()
            .is_some_and(|name| ["cluster-api", "core-cluster-api"].contains(&name))
    }

    pub fn is_provider_of(&self, infra_kind: &str) -> bool {
        let cloud = self
            .provider
            .as_ref()
            .and_then(|name| name.strip_prefix("infrastructure-"));
        cloud.is_some_and(|cloud| infra_kind.to_ascii_lowercase().starts_with(cloud))
    }

    /// To begin a sentence with.
    pub fn title(&self) -> String {
        match &self.provider {
            Some(_) if self.is_core() => "Cluster API's core controller".to_owned(),
            Some(name) => format!("The controller of provider {name}"),
            None => "The machine controller".to_owned(),
        }
    }
}
