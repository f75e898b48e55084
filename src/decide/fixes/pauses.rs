//! The lifting of the auditor's own pause. `Proposal` sets one, as the first step of the fix that needs it.

use super::proposal::{Proposal, Rung};
use crate::decide::join::{Cluster, Target};
use crate::decide::permit::{ClusterWrite, Step};
use crate::model::{Action, HealthCheck};

pub fn lift_pause<'a>(cluster: &'a Cluster<'a>, check: &'a HealthCheck) -> Proposal {
    let ladder = Rung::only(Step::Cluster(ClusterWrite::LiftPause(Box::new(
        check.clone(),
    ))));
    Proposal::of(
        cluster,
        Action::PauseHealthCheck,
        Target::HealthCheck(check),
        ladder,
    )
}
