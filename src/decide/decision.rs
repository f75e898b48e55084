//! One cluster's findings, and the fixes that may write.

use super::facts::Facts;
use super::gate::{Gate, Intent, Plan, Task};
use super::join::join;
use super::permit::{Expiry, Permitted};
use super::sightings::Observations;
use super::{checks, fixes, summary};
use crate::model::{FixStatus, Ledger, Report};

pub struct Decision {
    plans: Vec<Plan>,
    observations: Observations,
    /// A release waits only for a Node to notice that its VM has been deleted.
    awaits_a_node: bool,
}

pub fn decide(facts: Facts<'_>) -> (Report, Decision) {
    let cluster = join(facts);
    let drafts = checks::run_all(&cluster);
    let observations = Observations::of(&cluster, &drafts);
    let (old_enough, too_young): (Vec<_>, Vec<_>) = drafts.into_iter().partition(|draft| draft.is_old_enough(facts));

    let mut gate = Gate::new(&cluster);
    let mut findings = Vec::new();
    for mut draft in old_enough {
        let fix = gate.add_finding(&mut draft);
        findings.push(draft.into_finding(facts, fix));
    }
    for (object, proposal) in fixes::cleanups(&cluster) {
        gate.add_cleanup(object, proposal);
    }
    let decision = Decision {
        plans: gate.into_plans(),
        observations,
        awaits_a_node: cluster.audited().any(|host| host.just_lost_vm && host.node_is_ready()),
    };
    (summary::report(&cluster, findings, too_young.len()), decision)
}

impl Decision {
    /// The fixes that may write now, oldest first.
    pub fn due(&self) -> Vec<Task> {
        self.plans.iter().filter(|plan| plan.is_due()).map(|plan| plan.task.clone()).collect()
    }

    /// Another pass could move a fix forward.
    pub fn has_pending(&self) -> bool {
        self.awaits_a_node || self.plans.iter().any(|plan| plan.status == FixStatus::Pending)
    }

    /// The next write of a task, if it may write now.
    pub fn intent(&self, task: &Task) -> Option<Intent> {
        self.plans.iter().filter(|plan| task.is(&plan.task.object, plan.task.action)).find_map(Plan::intent)
    }

    /// The Permit for an intent, if this decision comes to the very same step. It spends the decision.
    pub fn into_permit(self, intent: &Intent, expiry: Expiry) -> Option<Permitted> {
        let is_the_same = |plan: &Plan| {
            intent.task.is(&plan.task.object, plan.task.action)
                && plan.intent().is_some_and(|own| own.step == intent.step)
        };
        self.plans.into_iter().find(is_the_same)?.into_permit(expiry)
    }

    /// Enters what this pass saw in the cluster's ledger.
    pub fn remember(&self, ledger: &mut Ledger) {
        self.observations.enter(ledger);
    }
}
