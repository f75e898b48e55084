//! One cluster's findings, the fixes that may write now, and when the others could.

use super::facts::Facts;
use super::gate::{Gate, Intent, Plan, Task, Wake};
use super::join::join;
use super::memory::sightings::Observations;
use super::permit::{Expiry, Permitted};
use super::views::summary;
use super::{advice, checks, fixes};
use crate::decide::gate::Needs;
use crate::model::Grounds;
use crate::model::SightingKey;
use crate::model::{Ledger, Report};

use super::story;

pub struct Decision {
    plans: Vec<Plan>,
    observations: Observations,
}

/// At most how many findings [`decide`] would give, for a fraction of the memory.
pub fn count_faults(facts: Facts<'_>) -> usize {
    checks::run_all(&join(facts)).len()
}

pub fn decide(facts: Facts<'_>) -> (Report, Decision) {
    let cluster = join(facts);
    let mut drafts = checks::run_all(&cluster);
    // Oldest first, but behind all the others if a fix has let it down.
    drafts.sort_by_key(|draft| facts.memory.set_back(&draft.object.id));
    let observations = Observations::of(&cluster, &drafts);

    let mut gate = Gate::new(&cluster);
    let mut cleanups = Vec::new();
    for (object, proposal) in fixes::cleanups(&cluster) {
        cleanups.push((object.clone(), gate.add_cleanup(object, proposal)));
    }
    let (mut findings, mut recent) = (Vec::new(), Vec::new());
    for mut draft in drafts {
        if draft.is_old_enough(facts) || cluster.is_explained(&draft.object) {
            let fix = gate.add_finding(&mut draft);
            let advice = advice::choose(&cluster, &draft, fix.as_ref());
            findings.push(draft.into_finding(facts, fix, advice));
        } else {
            gate.add_young(&draft);
            recent.push(draft.into_recent(facts));
        }
    }
    story::tell(&cluster, &mut findings);
    (
        Report {
            cleanups,
            ..summary::report(&cluster, findings, recent)
        },
        Decision {
            plans: gate.into_plans(),
            observations,
        },
    )
}

impl Decision {
    /// The fixes that may write now, in their order.
    pub fn due(&self) -> impl Iterator<Item = &Task> {
        self.plans
            .iter()
            .filter(|plan| plan.is_due())
            .map(|plan| &plan.task)
    }

    /// When another look could move each fix forward.
    pub fn wakes(&self) -> impl Iterator<Item = (&Task, Wake)> {
        self.plans
            .iter()
            .filter_map(|plan| Some((&plan.task, plan.wake?)))
    }

    /// For each fix that a person is being shown, and that no guard holds.
    pub fn needs(&self) -> impl Iterator<Item = (&Task, &Needs)> {
        self.plans
            .iter()
            .filter_map(|plan| Some((&plan.task, plan.needs.as_deref()?)))
    }

    /// The faults whose fixes pass every guard.
    pub fn grounds(&self) -> impl Iterator<Item = (&SightingKey, &Grounds)> {
        self.observations.grounds()
    }

    /// The next write of a task, if it may write now.
    pub fn intent(&self, task: &Task) -> Option<Intent> {
        self.plans
            .iter()
            .filter(|plan| task.is(&plan.task.object, plan.task.action))
            .find_map(Plan::intent)
    }

    /// The Permit for an intent, if this decision comes to the very same step. It spends the decision.
    pub fn into_permit(self, intent: &Intent, expiry: Expiry) -> Option<Permitted> {
        let is_the_same = |plan: &Plan| {
            intent.task.is(&plan.task.object, plan.task.action)
                && plan.intent().is_some_and(|own| own.step == intent.step)
        };
        self.plans
            .into_iter()
            .find(is_the_same)?
            .into_permit(expiry)
    }

    /// Some step has turned out to have changed nothing, so remembering this decision can free some of the budget.
    pub fn has_seen_ineffective_attempts(&self) -> bool {
        !self.observations.ineffective_attempts.is_empty()
    }

    /// Remembering it would change the ledger. Only where fixes apply is a site or a proof worth keeping.
    pub fn is_worth_remembering(&self, ledger: &Ledger, may_fix: bool) -> bool {
        !ledger.is_empty()
            || !self.observations.is_uneventful()
            || (may_fix && self.observations.has_news_for(ledger))
    }

    /// Enters what this pass saw in the cluster's ledger.
    pub fn remember(&self, ledger: &mut Ledger) {
        self.observations.enter(ledger);
    }
}
