//! Clusters, which are read only for their pause.

use serde::Deserialize;

use super::names::PAUSED_ANNOTATION;
use crate::kube::meta::{Metadata, Opt};
use crate::model::NamespacedName;

#[derive(Debug, Clone)]
pub struct Cluster {
    pub name: NamespacedName,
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
    pub fn into_model(self) -> Cluster {
        let paused = *self.spec.paused || self.metadata.annotation(PAUSED_ANNOTATION).is_some();
        Cluster {
            name: NamespacedName::new(self.metadata.namespace.0, self.metadata.name),
            paused,
        }
    }
}
