//! The only caller of anything that changes a Machine, a Node or a VM.
//! Each write goes: read everything again, decide again, record the intent, write.

use std::time::Duration;

use crate::cluster::{Filter, Keeper, Notice, Query, ReadError};
use crate::collect::Collector;
use crate::decide::{self, Facts, Intent, Order, Task, Write};
use crate::ingest::Object;
use crate::model::time::{minutes, parse_rfc3339};
use crate::model::{Answer, FixStatus, Key, Meta, Scope, SignedDuration, Source, WriteError, text};
use crate::stop::Stop;

/// More than any Machine has ports, trunks, claims and Nodes; the next pass goes on from there.
const MAX_STEPS: usize = 40;
/// What was read longer ago than this is no ground for a write.
const FRESH_FOR: SignedDuration = minutes(2);
const LAST_LOOK_LASTS: SignedDuration = SignedDuration::from_secs(10);
const POLLS_AFTER_DELETE: usize = 10;

pub struct Outcome {
    pub status: FixStatus,
    pub detail: String,
}

#[derive(Default)]
struct Progress {
    done: Vec<String>,
    errors: Vec<String>,
}

impl Progress {
    fn outcome(self, status: FixStatus, last_words: Option<String>) -> Outcome {
        let done = (!self.done.is_empty()).then(|| format!("done: {}", self.done.join(", ")));
        let parts: Vec<String> = done.into_iter().chain(self.errors).chain(last_words).collect();
        Outcome { status, detail: parts.join("; ") }
    }
}

pub async fn apply(collector: &Collector, keeper: &mut Keeper<'_>, stop: &Stop, task: &Task) -> Outcome {
    let mut progress = Progress::default();
    let mut has_deleted_vm = false;
    for _ in 0..MAX_STEPS {
        let Order { intent, write } = match fresh_order(collector, keeper, stop, task).await {
            Ok(order) => order,
            // What is left of the leftovers is in the ledger, for the next pass.
            Err(_) if has_deleted_vm => return progress.outcome(FixStatus::Applied, None),
            Err(why) => return progress.outcome(FixStatus::Pending, Some(why)),
        };
        let result = match last_look(collector, keeper, stop, &intent).await {
            Ok(()) => perform(collector, &intent, write).await,
            Err(error) => Err(error),
        };
        announce(collector, keeper, &intent, &result).await;
        if let Err(why) = keeper.update(|ledger| ledger.record_result(&intent.object.id, &intent.step, &result)).await {
            tracing::warn!("{why}");
        }
        match result {
            Ok(()) => {
                has_deleted_vm |= intent.deletes_vm.is_some();
                progress.done.push(intent.step);
                if intent.is_last {
                    return progress.outcome(FixStatus::Applied, None);
                }
            }
            Err(WriteError::Conflict(_)) => {
                return progress
                    .outcome(FixStatus::Pending, Some("the object changed; the next pass looks again".to_owned()));
            }
            Err(error) => {
                progress.errors.push(format!("could not {}: {error}", intent.step));
                if !intent.is_tidying || !matches!(error, WriteError::Refused(_)) {
                    return progress.outcome(FixStatus::Failed, None);
                }
            }
        }
    }
    progress.outcome(FixStatus::Pending, Some("the next pass goes on".to_owned()))
}

/// An order from a decision on new reads, with its intent safely in the ledger.
async fn fresh_order(
    collector: &Collector,
    keeper: &mut Keeper<'_>,
    stop: &Stop,
    task: &Task,
) -> Result<Order, String> {
    let cluster = &collector.cluster;
    let began = cluster.now();
    let memory = &keeper.memory;
    let refresh = async { Ok(collector.follow_up(collector.lists().await?, memory, Some(task)).await) };
    let snapshot = stop.interrupts(refresh).await.flatten().map_err(|failure| failure.to_string())?;
    let decision = decide::decide(Facts { snapshot: &snapshot, memory, policy: &collector.policy, now: cluster.now() });
    let order = decision.into_order(task).ok_or("a second look found things changed; the next pass looks again")?;
    let require_fresh = || match cluster.now().duration_since(began) > FRESH_FOR {
        true => Err("the second look took too long to be relied on".to_owned()),
        false => Ok(()),
    };
    require_fresh()?;
    keeper.update(|ledger| order.intent.enter(ledger, cluster.now())).await?;
    require_fresh().map(|()| order)
}

async fn perform(collector: &Collector, intent: &Intent, write: Write) -> Result<(), WriteError> {
    let (scope, permit) = match write {
        Write::Cluster(permit) => return collector.cluster.write(permit).await,
        Write::Cloud(scope, permit) => (scope, permit),
    };
    collector.clouds.get(&scope)?.write(permit).await?;
    if let Some(id) = &intent.deletes_vm {
        await_deletion(collector, &scope, id).await;
    }
    Ok(())
}

/// A hold, a lost Lease or a signal may have come while the intent was being stored.
async fn last_look(
    collector: &Collector,
    keeper: &mut Keeper<'_>,
    stop: &Stop,
    intent: &Intent,
) -> Result<(), WriteError> {
    let cluster = &collector.cluster;
    let began = cluster.now();
    let put_off = |why: String| Err(WriteError::Conflict(why));
    if let Some(machine) = &intent.machine {
        let will_release = collector.policy.fixes.contains(&crate::model::Action::ReleaseFinalizer);
        if will_release && intent.is_irreversible && !cluster.may_patch(machine).await? {
            return Err(WriteError::Refused("this account may not patch machines; install the fix role".to_owned()));
        }
        require_unchanged(collector, machine).await?;
    }
    let namespace = Query::filtered(Source::Namespace, "", Filter::Named(collector.policy.machine_namespace()));
    for query in [namespace, Query::all(Source::Nodes, "")] {
        let listing = cluster.list(query).await.map_err(|error| WriteError::Conflict(error.to_string()))?;
        for object in listing.objects {
            let hold = match object {
                Object::NamespaceHold(_, hold) => Some(hold),
                Object::Node(node) if intent.nodes.contains(&node.meta.name) => node.hold,
                _ => None,
            };
            if hold.is_some_and(|hold| parse_rfc3339(&hold).is_none_or(|end| end > cluster.now())) {
                return put_off("a hold has been set".to_owned());
            }
        }
    }
    keeper.renew().await.map_err(WriteError::Conflict)?;
    if stop.is_asked() || cluster.now().duration_since(began) > LAST_LOOK_LASTS {
        return put_off("the last look no longer stands".to_owned());
    }
    Ok(())
}

/// Stands in for the precondition that a cloud cannot check: no hook or hold has been added meanwhile.
async fn require_unchanged(collector: &Collector, machine: &Meta) -> Result<(), WriteError> {
    let query = Query::filtered(Source::Machines, &machine.namespace, Filter::Named(&machine.name));
    match collector.cluster.list(query).await.as_ref().map(|listing| listing.objects.as_slice()) {
        Ok([Object::Machine(current, _)]) if current.meta == *machine => Ok(()),
        Ok(_) | Err(ReadError::NotFound) => Err(WriteError::Conflict("the Machine changed".to_owned())),
        Err(error) => Err(WriteError::Unsure(format!("cannot read the Machine again: {error}"))),
    }
}

/// Gives the cloud a moment, so that the leftovers can go in the same pass.
async fn await_deletion(collector: &Collector, scope: &Scope, id: &str) {
    for _ in 0..POLLS_AFTER_DELETE {
        if !matches!(collector.clouds.look_up(scope, &Key::Id(id.to_owned())).await, Answer::Present(_)) {
            return;
        }
        collector.cluster.pause(Duration::from_secs(1)).await;
    }
}

async fn announce(collector: &Collector, keeper: &Keeper<'_>, intent: &Intent, result: &Result<(), WriteError>) {
    let Intent { object, action, .. } = intent;
    let [name, step, evidence] = [&object.name, &intent.step, &intent.grounds].map(|it| text::printable(it));
    let (reason, message) = match result {
        Ok(()) => {
            tracing::info!(%action, kind = %object.kind, name, step, evidence, "fix applied");
            ("FixApplied", format!("{action}: {step}. {evidence}"))
        }
        Err(WriteError::Conflict(why)) => return tracing::info!(%action, name, step, why, "fix put off"),
        Err(error) => {
            tracing::error!(%action, kind = %object.kind, name, step, %error, evidence, "fix failed");
            ("FixFailed", format!("{action}: could not {step}: {error}"))
        }
    };
    let notice = Notice { object, reason, warning: result.is_err(), message, repeat_key: None };
    notice.leave(&*collector.cluster, &keeper.namespace).await;
}
