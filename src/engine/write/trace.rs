//! What each step leaves behind: a log line, an Event and an entry in the history.

use super::events::Notice;
use crate::decide::{self, Facts, Intent, Task};
use crate::engine::api_server::ApiServer;
use crate::engine::read::Collector;
use crate::engine::stores::{HistoryStore, LedgerStore};
use crate::model::Action;
use crate::model::time::{hours, minutes, whole_seconds};
use crate::model::{Effect, PastStep, StepResult, Survey, WriteError, text};
use crate::progress;

const FOUND_DONE: &str = "no answer to the request was seen, and a later pass found the step done";
const NEVER_KNOWN: &str =
    "no answer to the request was seen, and no later pass could tell its effect";

/// The history's entry for a step that is about to be taken.
pub async fn entry_for(api: &dyn ApiServer, intent: &Intent) -> PastStep {
    let Task { object, action, .. } = &intent.task;
    PastStep {
        by: api.whoami().await.unwrap_or_default(),
        at: whole_seconds(api.now()),
        kind: object.kind.into(),
        namespace: object.namespace.clone(),
        name: object.name.clone(),
        id: object.id.clone(),
        action: if intent.step.is_pause() {
            Action::PauseHealthCheck
        } else {
            *action
        }
        .into(),
        step: text::printable(&intent.step.to_string()),
        is_main: intent.is_main,
        result: StepResult::Requested.into(),
        error: String::new(),
        evidence: text::clip(&intent.justification),
        stuck_since: intent.stuck_since,
        waiver: intent.waiver.clone(),
    }
}

/// Enters in the history what became of the writes whose answers were lost, or whose auditor was killed.
pub async fn settle_intents(
    collector: &Collector,
    survey: &Survey,
    store: &mut LedgerStore<'_>,
    history: &mut HistoryStore<'_>,
) {
    if !store.state.holds_lease {
        return;
    }
    for snapshot in survey.snapshots() {
        let facts = Facts::new(
            snapshot,
            &store.state,
            &collector.policy,
            collector.api.now(),
        );
        let mut settled = Vec::new();
        for (step, entry, is_done) in decide::effects_of_unanswered(facts) {
            let age = facts.age_of(entry.at);
            let result = match is_done {
                Some(true) => Some((StepResult::Applied, FOUND_DONE)),
                // A cloud can take some minutes to show what it has accepted.
                Some(false) if age > minutes(10) => None,
                None if age > hours(1) => Some((StepResult::Requested, NEVER_KNOWN)),
                Some(false) | None => continue,
            };
            if let Some((result, error)) = result {
                let entry = PastStep {
                    result: result.into(),
                    error: error.to_owned(),
                    ..entry.clone()
                };
                history
                    .change(|history| history.settle(entry.clone()))
                    .await;
            }
            if history.failure.is_none() || age > hours(24) {
                settled.push((entry.id.clone(), step.clone()));
            }
        }
        let ledgers = store.state.ledgers.as_mut();
        if let Some(ledger) = ledgers.and_then(|ledgers| ledgers.of_mut(&snapshot.cluster)) {
            settled
                .iter()
                .for_each(|(id, step)| ledger.forget_unanswered(id, step));
        }
    }
}

pub async fn leave(
    api: &dyn ApiServer,
    own_namespace: &str,
    history: &mut HistoryStore<'_>,
    intent: &Intent,
    entry: PastStep,
    outcome: &Result<Effect, WriteError>,
) {
    let Task { object, action, .. } = &intent.task;
    let waiver = intent.waiver.as_ref().map(|waiver| {
        format!(
            "{} waived {}: {}. ",
            waiver.by,
            waiver.objections.join(", "),
            waiver.reason
        )
    });
    let evidence = waiver.unwrap_or_default() + &intent.justification;
    let [name, step, evidence] =
        [&object.name, &intent.step.to_string(), &evidence].map(|words| text::printable(words));
    let (result, reason, message) = match outcome {
        Ok(Effect::NotYetSeen) => {
            tracing::info!(%action, kind = %object.kind, name, step, evidence, "fix asked for");
            (
                StepResult::Requested,
                "FixRequested",
                format!("{action}: asked to {step}, with no effect yet. {evidence}"),
            )
        }
        Ok(Effect::Seen) => {
            tracing::info!(%action, kind = %object.kind, name, step, evidence, "fix applied");
            (
                StepResult::Applied,
                "FixApplied",
                format!("{action}: {step}. {evidence}"),
            )
        }
        Err(WriteError::Conflict(why) | WriteError::NotSent(why)) => {
            progress::tell(&object.name, || format!("put off: {step}: {why}"));
            return tracing::info!(%action, name, step, why, "fix put off");
        }
        Err(error) => {
            tracing::error!(%action, kind = %object.kind, name, step, %error, evidence, "fix failed");
            (
                StepResult::Failed,
                "FixFailed",
                format!("{action}: could not {step}: {error}"),
            )
        }
    };
    progress::tell(&object.name, || format!("{result}: {step}"));
    let error = outcome.as_ref().err().map(WriteError::to_string);
    let entry = PastStep {
        result: result.into(),
        error: text::clip(&error.unwrap_or_default()),
        ..entry
    };
    history.change(|history| history.add(entry.clone())).await;
    let notice = Notice {
        object,
        reason,
        warning: outcome.is_err(),
        message,
        repeat_key: None,
    };
    notice.leave(api, own_namespace).await;
}
