//! What a fix can be waiting for, and until when.

use crate::decide::facts::Facts;
use crate::decide::join::NODE_NOTICES_WITHIN;
use crate::decide::permit::{CloudWrite, Step};
use crate::model::time::{after, human, minutes};
use crate::model::{
    Action, Attempt, FixStatus, Grounds, Ledger, SightingKey, SignedDuration, State, StepId,
    TRIES_BEFORE_GIVING_UP, Timestamp,
};

/// How long a cloud may take over a delete that it has accepted.
const CLOUD_PATIENCE: SignedDuration = minutes(10);
/// The most that the controller is given to finish by itself, after a step that frees it to.
const CONTROLLER_GRACE: SignedDuration = minutes(1);
const PAUSE_IS_SEEN_WITHIN: SignedDuration = SignedDuration::from_secs(5);
const POLL_AT_LEAST: SignedDuration = SignedDuration::from_secs(1);
const POLL_AT_MOST: SignedDuration = SignedDuration::from_secs(15);

/// Why a fix does not write now.
pub struct Stopped {
    pub status: FixStatus,
    pub detail: String,
    /// When that could change, if time alone can change it.
    pub until: Option<Timestamp>,
}

impl Stopped {
    pub fn pending(detail: impl Into<String>, until: Option<Timestamp>) -> Self {
        Self {
            status: FixStatus::Pending,
            detail: detail.into(),
            until,
        }
    }
}

/// When to ask again about something whose end is not known.
pub fn soon(facts: Facts<'_>) -> Timestamp {
    after(
        facts.now,
        facts
            .policy
            .confirm_after
            .clamp(POLL_AT_LEAST, POLL_AT_MOST),
    )
}

/// When the cloud was seen to act on the auditor's delete of this object's VM, if that was lately.
pub fn recent_deletion<'a>(facts: Facts<'a>, object_id: &str) -> Option<(&'a str, Timestamp)> {
    let deletion = facts.memory.record(object_id)?.deletion.as_ref()?;
    let took_effect = deletion
        .took_effect
        .filter(|time| facts.age_of(*time) < CLOUD_PATIENCE)?;
    Some((&deletion.vm, took_effect))
}

/// The same grounds must have been seen by an earlier look, long enough ago.
pub fn await_confirmation(
    facts: Facts<'_>,
    ledger: &Ledger,
    key: &SightingKey,
    grounds: &Grounds,
) -> Result<(), Stopped> {
    // The auditor confirmed this VM before it deleted it, and that serves the rest of the ladder.
    if grounds.are_for_release()
        && recent_deletion(facts, &key.object_id).is_some_and(|(vm, _)| vm == grounds.vm)
    {
        return Ok(());
    }
    // A person who has looked at a VM that is there needs no second opinion, but an absence can be a passing one.
    let is_in_plain_sight = matches!(
        grounds.action,
        Action::DeleteInstance | Action::Revive | Action::Nudge
    );
    let needed = match facts.policy.by_hand {
        Some(_) if is_in_plain_sight => SignedDuration::ZERO,
        _ => facts.policy.confirm_after,
    };
    let stored = ledger
        .sightings
        .get(key)
        .and_then(|sighting| sighting.evidence.as_ref());
    let stored = stored.filter(|evidence| evidence.grounds.serve_for(grounds));
    let own = facts
        .policy
        .by_hand
        .as_ref()
        .and_then(|by_hand| by_hand.sightings.get(key));
    let own = own
        .filter(|(its, _)| its.serve_for(grounds))
        .map(|(_, since)| *since);
    let was_seen_before =
        own.is_some() || stored.is_some_and(|evidence| evidence.pass < ledger.pass);
    let since = stored
        .map(|evidence| evidence.since)
        .into_iter()
        .chain(own)
        .min()
        .unwrap_or(facts.now);
    // A Ready Node's VM that was already missing then may show a blind spot, which only time tells from churn.
    let suspect = ledger
        .missing_vms
        .values()
        .filter(|missed| **missed <= since && !is_in_plain_sight);
    let settled_at = suspect.map(|missed| after(*missed, NODE_NOTICES_WITHIN));
    let confirmed_at = settled_at.fold(after(since, needed), Timestamp::max);
    if confirmed_at <= facts.now && was_seen_before {
        return Ok(());
    }
    let left = human(confirmed_at.duration_since(facts.now));
    Err(Stopped::pending(
        format!("waits for a second sighting, in {left} or more"),
        Some(confirmed_at),
    ))
}

/// The controller cleans up more than the auditor can, so it gets its chance before the Machine is released.
pub fn await_controller(
    facts: Facts<'_>,
    ledger: &Ledger,
    object_id: &str,
    action: Action,
) -> Result<(), Stopped> {
    let frees_controller = |step: &StepId| match step {
        StepId::DeleteMachine { .. } | StepId::Nudge => {
            action.ends_a_deletion() || (action == Action::Nudge && *step != StepId::Nudge)
        }
        StepId::SkipDrain | StepId::DeletePart { .. } | StepId::ReleasePart { .. } => {
            action == Action::ReleaseFinalizer
        }
        _ => false,
    };
    let attempts = ledger
        .records
        .get(object_id)
        .into_iter()
        .flat_map(|record| &record.attempts);
    let by_step = attempts
        .filter(|(step, attempt)| frees_controller(step) && attempt.error.is_none())
        .map(|(_, attempt)| attempt.at)
        .max();
    let by_deletion = recent_deletion(facts, object_id)
        .filter(|_| action == Action::ReleaseFinalizer)
        .map(|(_, time)| time);
    let until = by_step
        .max(by_deletion)
        .map(|time| after(time, facts.policy.confirm_after.min(CONTROLLER_GRACE)));
    match until.filter(|until| facts.now < *until) {
        Some(until) => Err(Stopped::pending(
            "gives the controller a moment to finish by itself",
            Some(until),
        )),
        None => Ok(()),
    }
}

/// The health check's controller watches Machines and health checks apart, and could see the fix before the pause.
pub fn await_pause(facts: Facts<'_>, paused_at: Option<Timestamp>) -> Result<(), Stopped> {
    match paused_at.filter(|time| facts.age_of(*time).abs() < PAUSE_IS_SEEN_WITHIN) {
        Some(time) => Err(Stopped::pending(
            "gives the health check a moment to see its pause",
            Some(after(time, PAUSE_IS_SEEN_WITHIN)),
        )),
        None => Ok(()),
    }
}

pub fn await_retry(facts: Facts<'_>, attempt: &Attempt, step: &Step) -> Result<(), Stopped> {
    let now = facts.now;
    let is_first_wait = attempt.count == 1 && attempt.error.is_none();
    if step.is_under_way() && is_first_wait && now < after(attempt.at, CLOUD_PATIENCE) {
        return Err(Stopped::pending(
            "waits for the cloud to finish the delete",
            Some(soon(facts)),
        ));
    }
    let retry_at = attempt.retry_at(facts.policy.confirm_after);
    let is_asked_anew = facts
        .policy
        .by_hand
        .as_ref()
        .is_some_and(|by_hand| attempt.at < by_hand.began);
    if now >= retry_at || is_asked_anew {
        return Ok(());
    }
    let (step, next) = (
        step.id(),
        format!("next try in {}", human(retry_at.duration_since(now))),
    );
    let (status, detail) = match &attempt.error {
        Some(error) => (
            FixStatus::Failed,
            format!("could not {step}: {error}; {next}"),
        ),
        None if attempt.count >= TRIES_BEFORE_GIVING_UP => (
            FixStatus::Failed,
            format!(
                "asked {} times to {step}, with no effect; {next}",
                attempt.count
            ),
        ),
        None => (
            FixStatus::Pending,
            format!("asked to {step}, and waits for the effect; {next}"),
        ),
    };
    Err(Stopped {
        status,
        detail,
        until: Some(retry_at),
    })
}

/// The step is still to be done, well after it was last tried.
pub fn had_no_effect(facts: Facts<'_>, object_id: &str, step: &Step) -> bool {
    let Some(attempt) = facts
        .memory
        .ledger
        .and_then(|ledger| ledger.attempt(object_id, &step.id()))
    else {
        return false;
    };
    let may_be_going = match step {
        // Some clouds show a VM that they are deleting as stopping.
        Step::Cloud(_, CloudWrite::Delete(vm)) => {
            vm.state == State::Deleting || (vm.state != State::Running && attempt.count == 1)
        }
        _ => false,
    };
    !may_be_going
        && facts.now
            >= Attempt {
                count: 1,
                ..attempt.clone()
            }
            .retry_at(facts.policy.confirm_after)
}
