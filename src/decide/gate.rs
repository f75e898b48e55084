//! Whether a fix whose guards pass may write now: switches, second sighting, Lease, back-off and budget.

use std::collections::{BTreeSet, HashMap};

use super::Task;
use super::draft::Draft;
use super::fixes::Proposal;
use super::join::Fleet;
use super::permit::{CloudWrite, Intent, Order, Step};
use crate::model::time::{after, hours, human, minutes, whole_seconds};
use crate::model::{
    Attempt, Finding, Fix, FixStatus, Guard, Labels, Ledger, Object, SignedDuration, TRIES_BEFORE_GIVING_UP, Verdict,
    text,
};

/// How long a cloud may take over a delete that it has accepted.
const CLOUD_PATIENCE: SignedDuration = minutes(10);
/// Fixes that destroy nothing still cost a fresh read each, so they too are limited per pass.
const HARMLESS_FIXES_PER_DESTRUCTIVE: usize = 4;

pub struct Plan {
    pub task: Task,
    pub status: FixStatus,
    /// Present only when the fix may write now.
    cleared: Option<Cleared>,
}

struct Cleared {
    proposal: Proposal,
    grounds: String,
    counts_against_budget: bool,
}

impl Plan {
    pub fn is_due(&self) -> bool {
        self.cleared.is_some()
    }

    pub fn into_order(self) -> Option<Order> {
        let Cleared { proposal, grounds, counts_against_budget } = self.cleared?;
        let step = proposal.step?;
        let intent = Intent {
            object: self.task.object,
            action: self.task.action,
            step: step.name(),
            is_last: proposal.is_last_step,
            is_tidying: !proposal.is_last_step && step.is_tidying(),
            is_irreversible: matches!(step, Step::Cloud(..)) || step.is_tidying(),
            deletes_vm: match &step {
                Step::Cloud(_, CloudWrite::Delete(vm)) => Some(vm.id.clone()),
                _ => None,
            },
            grounds,
            machine: proposal.machine,
            nodes: proposal.nodes,
            cleanup: proposal.cleanup,
            counts_against_budget,
        };
        Some(Order { intent, write: step.permit() })
    }
}

type Wait = (FixStatus, String);

pub struct Gate<'f, 'a> {
    fleet: &'f Fleet<'a>,
    labels: HashMap<String, &'a Labels>,
    this_pass: BTreeSet<String>,
    this_hour: BTreeSet<String>,
    harmless_this_pass: BTreeSet<String>,
    plans: Vec<Plan>,
}

impl<'f, 'a> Gate<'f, 'a> {
    pub fn new(fleet: &'f Fleet<'a>) -> Self {
        let spent = |destructive: bool, this_pass_only: bool| {
            let ledger = fleet.memory.ledger.iter();
            ledger
                .flat_map(|ledger| ledger.spent.iter().filter(move |it| !this_pass_only || it.pass == ledger.pass))
                .filter(|spend| spend.action.is_destructive() == destructive)
                .map(|spend| spend.object.clone())
                .collect()
        };
        let selectable = fleet.snapshot.machines.iter().filter(|_| fleet.policy.selector.is_some());
        Self {
            fleet,
            labels: selectable.map(|machine| (machine.meta.key(), &machine.labels)).collect(),
            this_pass: spent(true, true),
            this_hour: spent(true, false),
            harmless_this_pass: spent(false, true),
            plans: Vec::new(),
        }
    }

    pub fn into_plans(self) -> Vec<Plan> {
        self.plans
    }

    pub fn finish(&mut self, mut draft: Draft) -> Finding {
        let since = draft.since(**self.fleet).map(whole_seconds);
        let sighting = draft.grounds().map(|grounds| (draft.key(), grounds));
        let grounds = format!("{}/{}: {} {}", draft.check, draft.cause, draft.summary, draft.evidence.join(" "));
        let fix = draft.proposal.take().map(|it| self.plan(draft.object.clone(), it, sighting, grounds));
        Finding {
            check: draft.check,
            cause: draft.cause,
            severity: draft.severity,
            object: draft.object,
            since,
            summary: draft.summary,
            evidence: draft.evidence,
            advice: draft.advice,
            fix,
            blocker: draft.blocker,
            machine_set: draft.machine_set,
            is_past: false,
        }
    }

    /// A chore finishes or undoes a confirmed fix, so it needs no second sighting and no budget.
    pub fn add_chore(&mut self, object: Object, proposal: Proposal) {
        let grounds = format!("follow-up of an earlier {}", proposal.action);
        self.plan(object, proposal, None, grounds);
    }

    fn plan(
        &mut self,
        object: Object,
        mut proposal: Proposal,
        sighting: Option<(String, String)>,
        grounds: String,
    ) -> Fix {
        let action = proposal.action;
        if let Some(trouble) = self.fleet.memory.trouble.as_ref().filter(|_| self.fleet.policy.fixes.contains(&action))
        {
            proposal.verdicts.push(Verdict { guard: Guard::Ledger, objection: Some(trouble.clone()) });
        }
        let outcome = self.admit(&object, &proposal, sighting.as_ref());
        let is_cleared = outcome.is_ok();
        let (status, detail) = outcome.err().unwrap_or((FixStatus::Pending, "confirmed, and next in line".to_owned()));
        let verdicts = proposal.verdicts.clone();
        let held_by = verdicts.iter().filter(|it| it.objection.is_some()).map(|it| it.guard).collect();
        let cleared = is_cleared.then(|| Cleared { proposal, grounds, counts_against_budget: sighting.is_some() });
        self.plans.push(Plan { task: Task { object, action }, status, cleared });
        Fix { action, status, held_by, detail, verdicts }
    }

    fn admit(&mut self, object: &Object, proposal: &Proposal, sighting: Option<&(String, String)>) -> Result<(), Wait> {
        if proposal.is_held() {
            let objections: Vec<&str> = proposal.verdicts.iter().filter_map(|it| it.objection.as_deref()).collect();
            return Err((FixStatus::Held, objections.join("; ")));
        }
        self.is_switched_on(object, proposal, sighting.is_none()).map_err(|why| (FixStatus::Ready, why))?;
        let pending = |why: &str| (FixStatus::Pending, why.to_owned());
        let memory = self.fleet.memory;
        let ledger = memory.ledger.as_ref().filter(|_| memory.holds_lease);
        let ledger = ledger.ok_or_else(|| pending("another auditor holds the Lease"))?;
        if let Some((key, grounds)) = sighting {
            self.is_confirmed(ledger, key, grounds).map_err(|why| pending(&why))?;
        }
        let step = proposal.step.as_ref().ok_or_else(|| pending("waits for the cloud"))?;
        if let Some(attempt) = ledger.attempt(&object.id, &step.name()) {
            self.may_retry(attempt, &step.name(), proposal.cloud_is_deleting)?;
        }
        if sighting.is_some() {
            self.take_budget(ledger, object, proposal).map_err(|why| pending(&why))?;
        }
        Ok(())
    }

    fn is_switched_on(&self, object: &Object, proposal: &Proposal, is_chore: bool) -> Result<(), String> {
        let (policy, action) = (self.fleet.policy, proposal.action);
        if !policy.fixes.contains(&action) {
            let is_default = policy.fixes.is_empty() && !action.is_opt_in();
            let flag = if is_default { "--fix".to_owned() } else { format!("--fix={action}") };
            return Err(format!("every guard passes; {flag} switches it on"));
        }
        if self.fleet.scopes.iter().any(|view| view.is_file()) {
            return Err("an inventory file is never grounds for a write".to_owned());
        }
        if !policy.only.is_empty() && !policy.only.contains(&object.name) {
            return Err("every guard passes, but --only leaves it out".to_owned());
        }
        let selects =
            |selector: &crate::model::Selector| self.labels.get(&object.id).is_some_and(|it| selector.matches(it));
        // A chore's Machine may be gone, and its labels with it.
        if !is_chore && !policy.selector.as_ref().is_none_or(selects) {
            return Err("every guard passes, but --selector leaves it out".to_owned());
        }
        Ok(())
    }

    fn is_confirmed(&self, ledger: &Ledger, key: &str, grounds: &str) -> Result<(), String> {
        let needed = self.fleet.policy.confirm_after;
        let evidence = ledger.sightings.get(key).and_then(|it| it.evidence.as_ref()).filter(|it| it.grounds == grounds);
        let seen_for = evidence.filter(|it| it.pass < ledger.pass).map(|it| self.fleet.age_of(it.since));
        if seen_for.is_some_and(|seen_for| seen_for >= needed) {
            return Ok(());
        }
        let left = needed.saturating_sub(seen_for.unwrap_or_default());
        Err(format!("waits for a second sighting, in {} or more", human(left)))
    }

    fn may_retry(&self, attempt: &Attempt, step: &str, cloud_is_deleting: bool) -> Result<(), Wait> {
        let now = self.fleet.now;
        let is_first_wait = attempt.count == 1 && attempt.error.is_none();
        if cloud_is_deleting && is_first_wait && now < after(attempt.at, CLOUD_PATIENCE) {
            return Err((FixStatus::Pending, "waits for the cloud to finish the delete".to_owned()));
        }
        let retry_at = attempt.retry_at(self.fleet.policy.confirm_after);
        if now >= retry_at {
            return Ok(());
        }
        let next = format!("next try in {}", human(retry_at.duration_since(now)));
        Err(match &attempt.error {
            Some(error) => (FixStatus::Failed, format!("could not {step}: {error}; {next}")),
            None if attempt.count >= TRIES_BEFORE_GIVING_UP => {
                (FixStatus::Failed, format!("asked {} times to {step}, with no effect; {next}", attempt.count))
            }
            None => (FixStatus::Pending, format!("asked to {step}, and waits for the effect; {next}")),
        })
    }

    fn take_budget(&mut self, ledger: &Ledger, object: &Object, proposal: &Proposal) -> Result<(), String> {
        let policy = self.fleet.policy;
        let has_room = |spent: &BTreeSet<String>, limit: usize| spent.contains(&object.id) || spent.len() < limit;
        let over =
            |limit: usize, period: &str| Err(format!("over the budget of {} {period}", text::count(limit, "fix")));
        if !proposal.action.is_destructive() {
            let limit = policy.max_fixes.saturating_mul(HARMLESS_FIXES_PER_DESTRUCTIVE);
            if !has_room(&self.harmless_this_pass, limit) {
                return over(limit, "a pass");
            }
            self.harmless_this_pass.insert(object.id.clone());
            return Ok(());
        }
        // A lost ledger must not hand out a new hour's budget.
        let is_new = self.fleet.age_of(ledger.created) < hours(1);
        let hourly = if is_new { policy.max_fixes.min(policy.max_fixes_per_hour) } else { policy.max_fixes_per_hour };
        if !has_room(&self.this_pass, policy.max_fixes) {
            return over(policy.max_fixes, "a pass");
        }
        if !has_room(&self.this_hour, hourly) {
            return over(hourly, if is_new { "in a new ledger's first hour" } else { "an hour" });
        }
        self.this_pass.insert(object.id.clone());
        self.this_hour.insert(object.id.clone());
        Ok(())
    }
}
