//! What a fix needs beyond its guards, so that a preview can ask for each beforehand. Nothing here can give a Permit.

use super::waits::Stopped;
use crate::decide::fixes::{Proposal, Rung};
use crate::decide::permit::{CloudWrite, ClusterWrite, Step};
use crate::model::{Instance, Scope, Timestamp};

pub struct Needs {
    /// The writes to the cluster that it cannot do without.
    pub writes: Vec<ClusterWrite>,
    pub vm_to_delete: Option<(Scope, Instance)>,
    /// Which budget has no room for it, and until when. One that is set to 0 never has.
    pub over_budget: Option<(String, Option<Timestamp>)>,
    pub ledger_error: Option<String>,
}

impl Needs {
    pub(super) fn of(
        proposal: &Proposal,
        over_budget: Option<Stopped>,
        ledger_error: Option<&str>,
    ) -> Self {
        let (mut writes, mut vm_to_delete) = (proposal.pauses_ahead.clone(), None);
        for rung in &proposal.ladder {
            match rung {
                Rung::Required(Step::Cluster(write)) => writes.push(write.clone()),
                Rung::Required(Step::Cloud(scope, CloudWrite::Delete(vm))) => {
                    vm_to_delete = Some((scope.clone(), vm.clone()))
                }
                Rung::Required(Step::Cloud(..)) | Rung::Optional(_) => {}
            }
        }
        writes.extend(proposal.sequel.as_deref().cloned());
        Self {
            writes,
            vm_to_delete,
            over_budget: over_budget.map(|stopped| (stopped.detail, stopped.until)),
            ledger_error: ledger_error.map(str::to_owned),
        }
    }
}
