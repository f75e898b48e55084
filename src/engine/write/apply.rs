//! The only caller of anything that changes a Machine, a Node or a VM. Each step of a ladder goes:
//! read again, decide again, store the intent, last look, write.

use std::cell::Cell;

use super::trace;
use super::verify::Verifier;
use crate::decide::{Intent, Permitted, Place, Task};
use crate::engine::read::Collector;
use crate::engine::stores::{HistoryStore, LedgerStore};
use crate::model::{
    Answer, Effect, FixStatus, Key, Ledger, LedgerState, PastStep, Scope, State, StepId, WriteError,
};
use crate::polling::{self, Progress};

/// More than any Machine has ports, trunks, claims and Nodes; the next pass goes on from there.
const MAX_STEPS: usize = 40;

pub struct Outcome {
    pub status: FixStatus,
    pub detail: String,
    pub has_written: bool,
}

#[derive(Default)]
struct Journal {
    done: Vec<StepId>,
    errors: Vec<String>,
    /// A step was accepted, whether or not its effect has been seen.
    has_written: bool,
}

impl Journal {
    fn has_deleted_vm(&self) -> bool {
        self.done
            .iter()
            .any(|step| matches!(step, StepId::DeleteVm { .. }))
    }

    fn outcome(self, status: FixStatus, last_words: Option<String>) -> Outcome {
        let steps: Vec<String> = self.done.iter().map(StepId::to_string).collect();
        let done = (!steps.is_empty()).then(|| format!("done: {}", steps.join(", ")));
        let parts: Vec<String> = done
            .into_iter()
            .chain(self.errors)
            .chain(last_words)
            .collect();
        Outcome {
            status,
            detail: parts.join("; "),
            has_written: self.has_written,
        }
    }

    /// What is left of a deleted VM's leftovers is in the ledger, for a later pass.
    fn put_off(self, why: String) -> Outcome {
        match self.has_deleted_vm() {
            true => self.outcome(FixStatus::Applied, None),
            false => self.outcome(FixStatus::Pending, Some(why)),
        }
    }
}

pub async fn apply(
    verifier: &mut Verifier<'_>,
    store: &mut LedgerStore<'_>,
    history: &mut HistoryStore<'_>,
    task: &Task,
) -> Outcome {
    let collector = verifier.collector;
    let mut journal = Journal::default();
    for _ in 0..MAX_STEPS {
        let verified = match verifier.reread(task, &store.state).await {
            Ok(verified) => verified,
            Err(why) => return journal.put_off(why),
        };
        let intent = &verified.intent;
        let entry = trace::entry_for(&*collector.api, intent).await;
        let begun = match check_later_steps(collector, intent).await {
            Ok(()) => store_intent(collector, store, intent, &entry).await,
            Err(error) => {
                let set_back = |ledger: &mut Ledger| {
                    let now = collector.api.now();
                    ledger
                        .touch(&task.object.id, &task.object.name, now)
                        .set_back = Some(now)
                };
                let _ = store.update_ledger(&task.cluster, set_back).await;
                Err(error)
            }
        };
        let has_intent = begun.is_ok();
        let result = match begun {
            Ok(before) => match verifier.last_look(&verified, &before, store).await {
                Ok(permitted) => write(collector, intent, permitted).await,
                Err(why) => Err(WriteError::NotSent(why)),
            },
            Err(error) => Err(error),
        };
        // The history comes first: until the ledger has the result, a later pass would make up for a lost entry.
        trace::leave(
            &*collector.api,
            &store.namespace,
            history,
            intent,
            entry,
            &result,
        )
        .await;
        if has_intent {
            store_result(collector, store, intent, &result).await;
        }
        journal.has_written |= result.is_ok();
        let has_given_up = store
            .state
            .memory_of(&task.cluster)
            .has_given_up(&task.object.id, &intent.step);
        match result {
            Ok(Effect::NotYetSeen) if has_given_up => {
                let words = format!("asked again to {}, with no effect", intent.step);
                return journal.outcome(FixStatus::Failed, Some(words));
            }
            Ok(Effect::NotYetSeen) => {
                let words = format!("asked to {}, and waits for the effect", intent.step);
                return journal.outcome(FixStatus::Pending, Some(words));
            }
            Ok(Effect::Seen) => {
                journal.done.push(intent.step.clone());
                if intent.place == Place::Last {
                    return journal.outcome(FixStatus::Applied, None);
                }
            }
            Err(WriteError::Conflict(_)) => {
                return journal.put_off("the object changed; the next pass looks again".to_owned());
            }
            Err(WriteError::NotSent(why)) => return journal.put_off(why),
            Err(error) => {
                journal
                    .errors
                    .push(format!("could not {}: {error}", intent.step));
                let goes_on = intent.place == Place::Optional && has_given_up;
                if !goes_on {
                    return journal.outcome(FixStatus::Failed, None);
                }
            }
        }
    }
    journal.put_off("the next pass goes on".to_owned())
}

/// A ladder that would be forbidden or refused halfway is not begun.
async fn check_later_steps(collector: &Collector, intent: &Intent) -> Result<(), WriteError> {
    for write in &intent.required_later {
        match collector.api.missing_permission(write).await {
            Ok(None) => {}
            Ok(Some(permission)) => {
                let why = format!(
                    "this account may not {permission}, as a later step must; install the fix role"
                );
                return Err(WriteError::Refused(why));
            }
            Err(error) => {
                return Err(WriteError::NotSent(format!(
                    "cannot ask whether the later steps are permitted: {error}"
                )));
            }
        }
        match collector.api.dry_run(write).await {
            // That step is decided afresh, on the object as it then is.
            Ok(()) | Err(WriteError::Conflict(_)) => {}
            Err(error @ WriteError::NotSent(_)) => return Err(error),
            Err(error) => {
                return Err(WriteError::Refused(format!(
                    "a later step would fail, as its dry run did: {error}"
                )));
            }
        }
    }
    Ok(())
}

/// Gives the ledgers as they were before.
async fn store_intent(
    collector: &Collector,
    store: &mut LedgerStore<'_>,
    intent: &Intent,
    entry: &PastStep,
) -> Result<LedgerState, WriteError> {
    let before = store.state.clone();
    let enter = |ledger: &mut Ledger| {
        intent.enter(ledger, collector.api.now());
        ledger.await_answer(&intent.step, entry.clone());
    };
    let stored = store.update_ledger(&intent.task.cluster, enter).await;
    stored.map(|()| before).map_err(WriteError::NotSent)
}

async fn store_result(
    collector: &Collector,
    store: &mut LedgerStore<'_>,
    intent: &Intent,
    result: &Result<Effect, WriteError>,
) {
    let Task {
        cluster, object, ..
    } = &intent.task;
    let enter = |ledger: &mut Ledger| {
        ledger.record_result(&object.id, &intent.step, result, collector.api.now())
    };
    if let Err(why) = store.update_ledger(cluster, enter).await {
        tracing::warn!("{why}");
    }
}

async fn write(
    collector: &Collector,
    intent: &Intent,
    permitted: Permitted,
) -> Result<Effect, WriteError> {
    match permitted {
        Permitted::Cluster(permit) => collector.api.write(permit).await?,
        Permitted::Cloud(scope, permit) => {
            collector.clouds.actor(&scope)?.write(permit).await?;
            if let StepId::DeleteVm { vm } = &intent.step {
                return Ok(await_deletion(collector, &scope, vm).await);
            }
        }
    }
    Ok(Effect::Seen)
}

/// Gives the cloud a moment, so that the leftovers can go in the same pass.
async fn await_deletion(collector: &Collector, scope: &Scope, id: &str) -> Effect {
    let (key, effect) = (Key::Id(id.to_owned()), Cell::new(Effect::NotYetSeen));
    let has_gone = || async {
        let answer = collector.clouds.look_up(scope, &key).await;
        match &answer {
            Answer::Absent => effect.set(Effect::Seen),
            Answer::Present(found) if found.iter().all(|vm| vm.state == State::Deleting) => {
                effect.set(Effect::Seen)
            }
            Answer::Present(_) | Answer::Unknown(_) => {}
        }
        Ok(Progress::ended_if(!matches!(answer, Answer::Present(_))))
    };
    let _ = polling::poll_with(
        polling::SHORT_PATIENCE,
        |pause| collector.api.pause(pause),
        has_gone,
    )
    .await;
    effect.get()
}
