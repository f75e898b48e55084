//! The conditions beyond the guards, in the order in which a fix meets them.

use super::budget::Budget;
use super::plan::{Cleared, Origin, Plan, Task};
use crate::decide::checks::Draft;
use crate::decide::fixes::Proposal;
use crate::decide::join::Cluster;
use crate::decide::permit::{CloudWrite, Step};
use crate::model::time::{after, human, minutes};
use crate::model::{
    Action, Attempt, Fix, FixStatus, Grounds, Ledger, Object, SightingKey, SignedDuration, State,
    TRIES_BEFORE_GIVING_UP,
};

/// How long a cloud may take over a delete that it has accepted.
const CLOUD_PATIENCE: SignedDuration = minutes(10);

/// Why a fix does not write now.
struct Stopped {
    status: FixStatus,
    detail: String,
}

fn pending(detail: impl Into<String>) -> Stopped {
    Stopped { status: FixStatus::Pending, detail: detail.into() }
}

/// What the ledger must have seen before.
type Sighted = (SightingKey, Grounds);

pub struct Gate<'c, 'a> {
    cluster: &'c Cluster<'a>,
    budget: Budget,
    plans: Vec<Plan>,
}

impl<'c, 'a> Gate<'c, 'a> {
    pub fn new(cluster: &'c Cluster<'a>) -> Self {
        Self { cluster, budget: Budget::new(cluster.facts), plans: Vec::new() }
    }

    pub fn into_plans(self) -> Vec<Plan> {
        self.plans
    }

    /// Takes the draft's proposal, if it has one.
    pub fn add_finding(&mut self, draft: &mut Draft) -> Option<Fix> {
        let sighted = draft.grounds().map(|grounds| (draft.key(), grounds));
        let cleared =
            Cleared { proposal: draft.proposal.take()?, origin: Origin::Finding, justification: draft.justification() };
        Some(self.add(draft.object.clone(), cleared, sighted))
    }

    pub fn add_cleanup(&mut self, object: Object, proposal: Proposal) {
        let justification = format!("follow-up of an earlier {}", proposal.action);
        self.add(object, Cleared { proposal, origin: Origin::Cleanup, justification }, None);
    }

    fn add(&mut self, object: Object, candidate: Cleared, sighted: Option<Sighted>) -> Fix {
        let (action, verdicts) = (candidate.proposal.action, candidate.proposal.verdicts.clone());
        let (cleared, Stopped { status, detail }) = match self.admit(&object, &candidate, sighted) {
            Ok(()) => (Some(candidate), pending("confirmed, and next in line")),
            Err(stopped) => (None, stopped),
        };
        let task = Task { cluster: self.cluster.snapshot.cluster.clone(), object, action };
        self.plans.push(Plan { task, status, cleared });
        Fix { action, status, detail, verdicts }
    }

    fn admit(&mut self, object: &Object, candidate: &Cleared, sighted: Option<Sighted>) -> Result<(), Stopped> {
        let Cleared { proposal, origin, .. } = candidate;
        if proposal.is_held() {
            let first_of_each = proposal.verdicts.iter().filter_map(|verdict| verdict.objections.first());
            let details: Vec<&str> = first_of_each.map(|objection| objection.detail.as_str()).collect();
            return Err(Stopped { status: FixStatus::Held, detail: details.join("; ") });
        }
        self.check_switches(object, proposal.action, *origin)
            .map_err(|detail| Stopped { status: FixStatus::Ready, detail })?;
        let memory = self.cluster.memory;
        let ledger =
            memory.ledger.filter(|_| memory.holds_lease).ok_or_else(|| pending("another auditor holds the Lease"))?;
        if let Some((key, grounds)) = sighted {
            self.check_confirmed(ledger, &key, &grounds)?;
        }
        let step = proposal.ladder.first().ok_or_else(|| pending("waits for the cloud"))?.step();
        if let Some(attempt) = ledger.attempt(&object.id, &step.id()) {
            self.check_back_off(attempt, step)?;
        }
        match origin {
            Origin::Finding => self.budget.draw(&object.id, proposal.action).map_err(pending),
            Origin::Cleanup => Ok(()),
        }
    }

    fn check_switches(&self, object: &Object, action: Action, origin: Origin) -> Result<(), String> {
        let policy = self.cluster.policy;
        if !policy.fixes.contains(&action) {
            let is_default = policy.fixes.is_empty() && !action.is_opt_in();
            let flag = if is_default { "--fix".to_owned() } else { format!("--fix={action}") };
            return Err(format!("every guard passes; {flag} switches it on"));
        }
        if self.cluster.scopes.iter().any(|view| view.is_file()) {
            return Err("an inventory file is never grounds for a write".to_owned());
        }
        if !policy.only.is_empty() && !policy.only.contains(&object.name) {
            return Err("every guard passes, but --only leaves it out".to_owned());
        }
        // A cleanup's Machine may be gone, and its labels with it.
        if let Some(selector) = policy.selector.as_ref().filter(|_| origin == Origin::Finding)
            && !self.cluster.host(&object.id).is_some_and(|host| selector.matches(&host.machine.labels))
        {
            return Err("every guard passes, but --selector leaves it out".to_owned());
        }
        Ok(())
    }

    fn check_confirmed(&self, ledger: &Ledger, key: &SightingKey, grounds: &Grounds) -> Result<(), Stopped> {
        let needed = self.cluster.policy.confirm_after;
        let evidence = ledger.sightings.get(key).and_then(|sighting| sighting.evidence.as_ref());
        let earlier = evidence.filter(|evidence| evidence.grounds == *grounds && evidence.pass < ledger.pass);
        let seen_for = earlier.map(|evidence| self.cluster.age_of(evidence.since));
        if seen_for.is_some_and(|seen_for| seen_for >= needed) {
            return Ok(());
        }
        let left = needed.saturating_sub(seen_for.unwrap_or_default());
        Err(pending(format!("waits for a second sighting, in {} or more", human(left))))
    }

    fn check_back_off(&self, attempt: &Attempt, step: &Step) -> Result<(), Stopped> {
        let now = self.cluster.now;
        let is_being_deleted = matches!(step, Step::Cloud(_, CloudWrite::Delete(vm)) if vm.state == State::Deleting);
        let is_first_wait = attempt.count == 1 && attempt.error.is_none();
        if is_being_deleted && is_first_wait && now < after(attempt.at, CLOUD_PATIENCE) {
            return Err(pending("waits for the cloud to finish the delete"));
        }
        let retry_at = attempt.retry_at(self.cluster.policy.confirm_after);
        if now >= retry_at {
            return Ok(());
        }
        let (step, next) = (step.id(), format!("next try in {}", human(retry_at.duration_since(now))));
        let failed = |detail: String| Stopped { status: FixStatus::Failed, detail };
        Err(match &attempt.error {
            Some(error) => failed(format!("could not {step}: {error}; {next}")),
            None if attempt.count >= TRIES_BEFORE_GIVING_UP => {
                failed(format!("asked {} times to {step}, with no effect; {next}", attempt.count))
            }
            None => pending(format!("asked to {step}, and waits for the effect; {next}")),
        })
    }
}
