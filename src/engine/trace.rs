//! What each step leaves behind: a log line, an Event and an entry in the history.

use super::api_server::ApiServer;
use super::events::Notice;
use super::history_store::HistoryStore;
use crate::decide::{Intent, Task};
use crate::model::time::whole_seconds;
use crate::model::{Effect, PastStep, StepResult, WriteError, text};
use crate::progress;

pub async fn leave(
    api: &dyn ApiServer,
    own_namespace: &str,
    history: &mut HistoryStore<'_>,
    intent: &Intent,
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
            progress::tell(|| format!("put off: {step}: {why}"));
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
    progress::tell(|| format!("{result}: {step}"));
    let entry = PastStep {
        at: whole_seconds(api.now()),
        kind: object.kind.into(),
        namespace: object.namespace.clone(),
        name: object.name.clone(),
        id: object.id.clone(),
        action: (*action).into(),
        step,
        is_main: intent.is_main,
        result: result.into(),
        error: outcome
            .as_ref()
            .err()
            .map(|error| text::clip(&error.to_string()))
            .unwrap_or_default(),
        evidence: text::clip(&intent.justification),
        stuck_since: intent.stuck_since,
        by: api.whoami().await.unwrap_or_default(),
        waiver: intent.waiver.clone(),
    };
    history.add(entry).await;
    let notice = Notice {
        object,
        reason,
        warning: outcome.is_err(),
        message,
        repeat_key: None,
    };
    notice.leave(api, own_namespace).await;
}
