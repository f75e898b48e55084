//! The steps that let go of a deleting Machine's objects, once its VM or its host has gone.

use super::proposal::Rung;
use crate::decide::join::{NextPart, next_part};
use crate::decide::permit::{ClusterWrite, MachineChange, Step};
use crate::model::{Chain, Machine, Part, StepId};

/// The one write that comes next. With a chain, there may be none.
pub fn release(machine: &Machine) -> Option<Rung> {
    let boxed = |part: &Part| Box::new(part.clone());
    let step = match machine
        .chain()
        .map_or(NextPart::Machine, |chain| next_part(machine, chain))
    {
        NextPart::Release(part) => Step::Cluster(ClusterWrite::ReleasePart(boxed(part))),
        NextPart::Delete(part) => Step::Cluster(ClusterWrite::DeletePart(boxed(part))),
        NextPart::Machine => Step::on(machine, MachineChange::RemoveFinalizer),
        NextPart::Wait(_) => return None,
    };
    Some(Rung::Required(step))
}

pub fn release_claims(chain: &Chain) -> impl Iterator<Item = Rung> {
    let step =
        |claim: &Part| Step::Cluster(ClusterWrite::ReleasePartsClaim(Box::new(claim.clone())));
    chain.ip_claims.iter().map(step).map(Rung::Optional)
}

/// Every object that may have to be deleted, and every finalizer that may have to go, in order.
pub fn all_releases(machine: &Machine) -> impl Iterator<Item = StepId> {
    let parts = machine.chain().into_iter().flat_map(|chain| &chain.parts);
    let deletes = parts
        .clone()
        .rev()
        .filter(|part| !part.is_deleting())
        .map(|part| StepId::DeletePart {
            kind: part.kind.clone(),
            name: part.meta.name.clone(),
        });
    let of_parts = parts.map(|part| StepId::ReleasePart {
        kind: part.kind.clone(),
        name: part.meta.name.clone(),
    });
    deletes
        .chain(of_parts)
        .chain((!machine.is_stand_in()).then_some(StepId::RemoveFinalizer))
}
