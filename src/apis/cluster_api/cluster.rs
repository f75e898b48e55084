//! Clusters, which are read for their pause, their hold, their site, and what holds up all their Machines.

use super::names::{MOVE_ANNOTATION, PAUSED_ANNOTATION};
use super::owner::RawOwner;
use crate::kube::meta::Condition;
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

impl Cluster {
    pub fn of(raw: &RawOwner) -> Self {
        let (metadata, spec, status) = (&raw.metadata, &raw.spec, raw.status());
        let unmet = |kind| status.condition(kind).filter(|it| it.is_false());
        let failure = status.failure().map(|words| Statement::of_words(&words));
        let said = failure.or(unmet("InfrastructureReady").map(Condition::statement));
        let by = format!("Cluster {}", metadata.name);
        let references = spec
            .infrastructure_ref
            .iter()
            .chain(&*spec.control_plane_ref);
        Self {
            name: NamespacedName::new(&*metadata.namespace, &metadata.name),
            hold: metadata.annotation(HOLD_ANNOTATION),
            paused: *spec.paused || metadata.annotation(PAUSED_ANNOTATION).is_some(),
            is_deleting: metadata.meta().deleted.is_some(),
            is_moving: metadata.annotation(MOVE_ANNOTATION).is_some(),
            is_cut_off: unmet("RemoteConnectionProbe").is_some(),
            references: references
                .map(|it| (it.kind.clone(), it.name.clone()))
                .collect(),
            unready_infrastructure: said.map(|said| Statement {
                by,
                depth: 2,
                ..said
            }),
        }
    }
}
