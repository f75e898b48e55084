//! Clusters, which are read for their pause, their hold, their site, and what holds up all their Machines.

use serde::Deserialize;

use super::names::{MOVE_ANNOTATION, PAUSED_ANNOTATION};
use super::status::Status;
use crate::kube::meta::{Condition, Opt, RawObject, Reference};
use crate::model::{HOLD_ANNOTATION, NamespacedName, Statement};

#[derive(Debug, Clone)]
pub struct Cluster {
    pub name: NamespacedName,
    pub hold: Option<String>,
    pub paused: bool,
    pub is_deleting: bool,
    pub is_moving: bool,
    /// Its controller cannot reach its API server.
    pub is_cut_off: bool,
    /// The kinds and names of its infrastructure cluster and its control plane.
    pub references: Vec<(String, String)>,
    /// Why its network, load balancer and the like are not there yet, or have failed.
    pub unready_infrastructure: Option<Statement>,
}

pub type RawCluster = RawObject<ClusterSpec, Status>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterSpec {
    paused: Opt<bool>,
    infrastructure_ref: Option<Reference>,
    control_plane_ref: Option<Reference>,
}

impl RawCluster {
    pub fn into_model(self) -> Cluster {
        let paused = *self.spec.paused || self.metadata.annotation(PAUSED_ANNOTATION).is_some();
        let unready = self
            .status
            .condition("InfrastructureReady")
            .filter(|condition| condition.is_false());
        let failure = self
            .status
            .failure()
            .map(|words| Statement::of_words(&words));
        let said = failure.or(unready.map(Condition::statement));
        let by = format!("Cluster {}", self.metadata.name);
        Cluster {
            hold: self.metadata.annotation(HOLD_ANNOTATION),
            is_deleting: self.metadata.meta().deleted.is_some(),
            is_moving: self.metadata.annotation(MOVE_ANNOTATION).is_some(),
            is_cut_off: self
                .status
                .condition("RemoteConnectionProbe")
                .is_some_and(Condition::is_false),
            references: self
                .spec
                .infrastructure_ref
                .iter()
                .chain(&self.spec.control_plane_ref)
                .map(|reference| (reference.kind.clone(), reference.name.clone()))
                .collect(),
            unready_infrastructure: said.map(|said| Statement {
                by,
                depth: 2,
                ..said
            }),
            name: NamespacedName::new(self.metadata.namespace.0, self.metadata.name),
            paused,
        }
    }
}
