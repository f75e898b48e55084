//! The conditions beyond the guards, in the order in which a fix meets them.

use super::budget::Budget;
use super::needs::Needs;
use super::plan::{Awaited, Cleared, Origin, Plan, Task, Wake};
use super::waits::await_pause;
use super::waits::{
    Stopped, await_confirmation, await_controller, await_retry, recent_deletion, soon,
};
use crate::decide::checks::Draft;
use crate::decide::fixes::Proposal;
use crate::decide::join::Cluster;
use crate::decide::permit::Step;
use crate::model::time::whole_seconds;
use crate::model::{Action, Fix, FixStatus, Grounds, Guard, Object, SightingKey};

/// What the ledger must have seen before.
type Sighted = (SightingKey, Grounds);

pub struct Gate<'c, 'a> {
    cluster: &'c Cluster<'a>,
    budget: Budget,
    /// What would be left of it, if the fixes that a person is being shown were applied.
    rehearsed_budget: Budget,
    plans: Vec<Plan>,
}

impl<'c, 'a> Gate<'c, 'a> {
    pub fn new(cluster: &'c Cluster<'a>) -> Self {
        Self {
            cluster,
            budget: Budget::new(cluster.facts),
            rehearsed_budget: Budget::new(cluster.facts),
            plans: Vec::new(),
        }
    }

    pub fn into_plans(self) -> Vec<Plan> {
        self.plans
    }

    /// Takes the draft's proposal, if it has one. The budget goes to those that are added first.
    pub fn add_finding(&mut self, draft: &mut Draft) -> Option<Fix> {
        let sighted = draft.grounds().map(|grounds| (draft.key(), grounds));
        let cleared = Cleared {
            proposal: draft.proposal.take()?,
            origin: Origin::Finding,
            justification: draft.justification(),
            stuck_since: draft.since(self.cluster.facts).map(whole_seconds),
        };
        Some(self.add(draft.object.clone(), cleared, sighted))
    }

    pub fn add_cleanup(&mut self, object: Object, proposal: Proposal) -> Fix {
        let justification = format!("the rest of an earlier {}", proposal.action);
        self.add(
            object,
            Cleared {
                proposal,
                origin: Origin::Cleanup,
                justification,
                stuck_since: None,
            },
            None,
        )
    }

    /// A fault that is too young to report is looked at again when it no longer is, if its fix could then run.
    pub fn add_young(&mut self, draft: &Draft) {
        let Some((grounds, at)) = draft.grounds().zip(draft.due_at(self.cluster.facts)) else {
            return;
        };
        if self
            .check_switches(&draft.object, grounds.action, Origin::Finding)
            .is_ok()
        {
            let task = self.task(draft.object.clone(), grounds.action);
            self.plans.push(Plan {
                task,
                wake: Some(Wake {
                    at,
                    awaits: Awaited::Age,
                }),
                cleared: None,
                needs: None,
            });
        }
    }

    fn task(&self, object: Object, action: Action) -> Task {
        Task {
            cluster: self.cluster.snapshot.cluster.clone(),
            object,
            action,
        }
    }

    /// Only for a fix that a person is being shown.
    fn needs_of(&mut self, object: &Object, candidate: &Cleared) -> Option<Box<Needs>> {
        let (cluster, proposal) = (self.cluster, &candidate.proposal);
        if !cluster.policy.fixes.is_empty()
            || proposal.is_held()
            || !cluster.is_in_a_persons_hands(object)
        {
            return None;
        }
        let over_budget = match candidate.is_charged() {
            true => self
                .rehearsed_budget
                .draw(&object.id, proposal.action)
                .err(),
            false => None,
        };
        Some(Box::new(Needs::of(
            proposal,
            over_budget,
            cluster.memory.error,
        )))
    }

    fn add(&mut self, object: Object, candidate: Cleared, sighted: Option<Sighted>) -> Fix {
        let needs = self.needs_of(&object, &candidate);
        let (action, verdicts) = (
            candidate.proposal.action,
            candidate.proposal.verdicts.clone(),
        );
        let (vm, steps) = (
            candidate.proposal.vm_identity.clone(),
            candidate.proposal.steps(),
        );
        let (
            cleared,
            Stopped {
                status,
                detail,
                until,
            },
        ) = match self.admit(&object, &candidate, sighted) {
            Ok(()) => (
                Some(candidate),
                Stopped::pending("confirmed, and next in line", Some(self.cluster.now)),
            ),
            Err(stopped) => (None, stopped),
        };
        let awaits = match status {
            _ if cleared.is_some() => Awaited::Turn,
            FixStatus::Failed => Awaited::Retry,
            _ => Awaited::Clearance,
        };
        let wake = until.map(|at| Wake { at, awaits });
        self.plans.push(Plan {
            task: self.task(object, action),
            wake,
            cleared,
            needs,
        });
        Fix {
            action,
            status,
            detail,
            until,
            verdicts,
            vm,
            steps,
        }
    }

    fn admit(
        &mut self,
        object: &Object,
        candidate: &Cleared,
        sighted: Option<Sighted>,
    ) -> Result<(), Stopped> {
        let (
            facts,
            Cleared {
                proposal, origin, ..
            },
        ) = (self.cluster.facts, candidate);
        let switches = self.check_switches(object, proposal.action, *origin);
        if proposal.is_held() {
            let first_of_each = proposal
                .verdicts
                .iter()
                .filter_map(|verdict| verdict.standing().next());
            let details: Vec<&str> = first_of_each
                .map(|objection| objection.detail.as_str())
                .collect();
            let until = (switches.is_ok()
                && (self.awaits_own_deletion(object, candidate)
                    || self.awaits_next_part(object, proposal)))
            .then(|| soon(facts));
            return Err(Stopped {
                status: FixStatus::Held,
                detail: details.join("; "),
                until,
            });
        }
        switches.map_err(|detail| Stopped {
            status: FixStatus::Ready,
            detail,
            until: None,
        })?;
        if let Some(step) = proposal
            .next_step()
            .map(Step::id)
            .filter(|step| !facts.policy.allows_step(&object.id, step))
        {
            return Err(Stopped {
                status: FixStatus::Ready,
                detail: format!("its next step, to {step}, was not in the plan"),
                until: None,
            });
        }
        let ledger = if facts.memory.holds_lease {
            facts.memory.ledger
        } else {
            None
        };
        let ledger = ledger.ok_or_else(|| {
            Stopped::pending("another auditor holds the Lease", Some(soon(facts)))
        })?;
        if let Some((key, grounds)) = sighted {
            await_confirmation(facts, ledger, &key, &grounds)?;
            await_controller(facts, ledger, &object.id, proposal.action)?;
        }
        await_pause(facts, proposal.paused_at)?;
        let step = proposal
            .next_step()
            .ok_or_else(|| Stopped::pending("it has no step left", None))?;
        if let Some(attempt) = ledger.attempt(&object.id, &step.id()) {
            await_retry(facts, attempt, step)?;
        }
        if candidate.is_charged() {
            self.budget.draw(&object.id, proposal.action)
        } else {
            Ok(())
        }
    }

    /// Only `gone` holds it, and only until the cloud or a Node has caught up with the auditor's own delete.
    fn awaits_own_deletion(&self, object: &Object, candidate: &Cleared) -> bool {
        let mut holding = candidate
            .proposal
            .verdicts
            .iter()
            .filter(|verdict| verdict.holds());
        let is_catching_up = match candidate.origin {
            Origin::Finding => self
                .cluster
                .host(&object.id)
                .is_some_and(|host| host.just_lost_vm && host.node_is_ready()),
            Origin::Cleanup => recent_deletion(self.cluster.facts, &object.id).is_some(),
        };
        is_catching_up && holding.all(|verdict| verdict.guard == Guard::Gone)
    }

    /// Only `chained` holds it, and the auditor has just freed the controller to delete the next object.
    fn awaits_next_part(&self, object: &Object, proposal: &Proposal) -> bool {
        let facts = self.cluster.facts;
        let is_freed =
            |ledger| await_controller(facts, ledger, &object.id, proposal.action).is_err();
        let mut holding = proposal.verdicts.iter().filter(|verdict| verdict.holds());
        holding.all(|verdict| verdict.guard == Guard::Chained)
            && facts.memory.ledger.is_some_and(is_freed)
    }

    fn check_switches(
        &self,
        object: &Object,
        action: Action,
        origin: Origin,
    ) -> Result<(), String> {
        let policy = self.cluster.policy;
        // Whoever fixes anything lifts a pause that any auditor has left.
        let is_lift = action == Action::PauseHealthCheck;
        if is_lift && !policy.fixes.is_empty() {
            return Ok(());
        }
        if !policy.fixes.contains(&action) {
            let is_default = policy.fixes.is_empty() && (is_lift || !action.is_opt_in());
            let flag = if is_default {
                "--fix".to_owned()
            } else {
                format!("--fix={action}")
            };
            return Err(format!("every guard passes; {flag} switches it on"));
        }
        if self.cluster.scopes.iter().any(|view| view.is_file()) {
            return Err("an inventory file is never grounds for a write".to_owned());
        }
        if !policy.only.is_empty() && !policy.only.iter().any(|only| object.goes_by(only)) {
            return Err("every guard passes, but --only leaves it out".to_owned());
        }
        // A cleanup's Machine may be gone, and its labels with it.
        if origin == Origin::Finding
            && let Some(selector) = policy.selector.as_ref()
            && !self
                .cluster
                .host(&object.id)
                .is_some_and(|host| selector.matches(&host.machine.labels))
        {
            return Err("every guard passes, but --selector leaves it out".to_owned());
        }
        Ok(())
    }
}
