//! From a snapshot to findings and permits. Pure: no I/O, no clock, and no cloud is named.

mod advice;
mod checks;
mod draft;
mod fixes;
mod gate;
mod guards;
mod hosts;
mod index;
mod join;
mod member;
mod permit;
mod scopes;
mod storage;
mod summary;
mod wants;

use std::collections::{BTreeMap, BTreeSet};

pub use checks::{CHECKS, Definition};
pub use fixes::describe as describe_fix;
pub use guards::describe as describe_guard;
pub use permit::{CloudWrite, ClusterWrite, Intent, Order, Permit, Write};
pub use wants::{Want, Wants};

use crate::model::time::whole_seconds;
use crate::model::{
    Action, Evidence, Finding, FixStatus, Host, Ledger, MAX_SIGHTINGS, Memory, Object, Policy, Report, Sighting,
    Snapshot, Timestamp,
};
use draft::Draft;
use gate::{Gate, Plan};
use join::Fleet;

/// All that a decision depends on.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub snapshot: &'a Snapshot,
    pub memory: &'a Memory,
    pub policy: &'a Policy,
    pub now: Timestamp,
}

/// One fix on one object.
#[derive(Debug, Clone)]
pub struct Task {
    pub object: Object,
    pub action: Action,
}

impl Task {
    pub fn is(&self, object: &Object, action: Action) -> bool {
        self.object.id == object.id && self.action == action
    }
}

pub struct Decision {
    pub report: Report,
    plans: Vec<Plan>,
    seen: Vec<Observation>,
    /// Machine id and name, and the VM id learned for it.
    learned: Vec<(String, String, String)>,
    finished_cleanups: Vec<String>,
    saw_every_vm: bool,
    /// A release waits only for a Node to notice that its VM has been deleted.
    awaits_a_node: bool,
}

struct Observation {
    key: String,
    first: Timestamp,
    grounds: Option<String>,
    is_stopped: bool,
}

/// What else must be read before the facts can support a verdict; with `focus`, on that object alone.
pub fn wants(facts: Facts<'_>, focus: Option<&Task>) -> Wants {
    wants::wants(&Fleet::join(facts), focus)
}

pub fn hosts(facts: Facts<'_>) -> Vec<Host> {
    hosts::hosts(&Fleet::join(facts))
}

pub fn decide(facts: Facts<'_>) -> Decision {
    let fleet = Fleet::join(facts);
    let mut drafts = checks::run_all(&fleet);
    guards::hold_mass_change(&fleet, &mut drafts);
    drafts.sort_by_cached_key(|draft| (draft.since(facts).unwrap_or(Timestamp::MAX), draft.object.clone()));

    let mut gate = Gate::new(&fleet);
    let mut findings: Vec<Finding> = Vec::new();
    let mut seen = Vec::new();
    let mut too_young = 0;
    for draft in drafts {
        let is_due = draft.is_old_enough(facts);
        seen.extend(sighting_of(&draft, is_due, facts));
        if is_due {
            findings.push(gate.finish(draft));
        } else {
            too_young += 1;
        }
    }
    let chores = fixes::chores(&fleet);
    for (object, proposal) in chores.open {
        gate.add_chore(object, proposal);
    }
    findings.sort_by(|a, b| a.rank().cmp(&b.rank()));

    Decision {
        report: summary::report(&fleet, findings, too_young),
        plans: gate.into_plans(),
        seen,
        learned: fixes::learned_ids(&fleet),
        finished_cleanups: chores.finished,
        saw_every_vm: fleet.saw_every_vm(),
        awaits_a_node: fleet.audited().any(|member| member.just_lost_vm && member.node_is_ready()),
    }
}

/// Only a fault with no timestamp of its own, or with a fix to confirm, is worth ledger space.
fn sighting_of(draft: &Draft, is_due: bool, facts: Facts<'_>) -> Option<Observation> {
    let grounds = draft.grounds().filter(|_| is_due);
    (grounds.is_some() || draft.own_since.is_none() || draft.proposal.is_some()).then(|| Observation {
        key: draft.key(),
        first: draft.first_sighting(facts.now),
        grounds,
        is_stopped: draft.vm_is_stopped,
    })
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

    /// The next write of a task. It spends the decision, so each write needs a new one.
    pub fn into_order(self, task: &Task) -> Option<Order> {
        self.plans.into_iter().filter(|plan| task.is(&plan.task.object, plan.task.action)).find_map(Plan::into_order)
    }

    /// Enters this pass's sightings in the ledger.
    pub fn remember(&self, ledger: &mut Ledger, now: Timestamp) {
        // The next process reads the server's clock in whole seconds, and must not find this pass in its future.
        let now = whole_seconds(now);
        let mut earlier = std::mem::take(&mut ledger.sightings);
        let mut seen: Vec<&Observation> = self.seen.iter().collect();
        seen.sort_by_key(|seen| (seen.grounds.is_none(), !earlier.contains_key(&seen.key)));
        let mut sightings = BTreeMap::new();
        for seen in seen.into_iter().take(MAX_SIGHTINGS) {
            let before = earlier.remove(&seen.key);
            let first = before.as_ref().map_or(whole_seconds(seen.first), |before| before.first);
            let stopped_before = before.as_ref().and_then(|before| before.stopped_since);
            let stopped_since = seen.is_stopped.then(|| stopped_before.unwrap_or(now));
            let evidence = seen.grounds.as_ref().map(|grounds| {
                let unchanged = before.and_then(|before| before.evidence).filter(|it| it.grounds == *grounds);
                unchanged.unwrap_or_else(|| Evidence { grounds: grounds.clone(), since: now, pass: ledger.pass })
            });
            sightings.insert(seen.key.clone(), Sighting { first, last: now, evidence, stopped_since });
        }
        // A cloud outage hides faults without healing them: keep their clocks, but not their evidence.
        if !self.saw_every_vm {
            let room = MAX_SIGHTINGS.saturating_sub(sightings.len());
            let hidden = earlier.into_iter().take(room);
            sightings.extend(hidden.map(|(key, sighting)| (key, Sighting { evidence: None, ..sighting })));
        }
        ledger.sightings = sightings;

        for (id, name, vm_id) in &self.learned {
            ledger.touch(id, name, now).learned_id = Some(vm_id.clone());
        }
        let finished: BTreeSet<&String> = self.finished_cleanups.iter().collect();
        for (_, record) in ledger.records.iter_mut().filter(|(id, _)| finished.contains(id)) {
            record.cleanup = None;
        }
    }
}
