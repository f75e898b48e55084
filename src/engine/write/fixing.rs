//! The fixes of one look. Those that are due go first, and then those that their results have made due: the next rung
//! of a ladder, or the next in line for the budget that a refused fix gave back.

use std::time::Duration;

use super::apply::{Outcome, apply};
use super::verify::{Verifier, are_fresh};
use crate::decide::{self, Awaited, Decision, Task, Wake};
use crate::engine::outcome::{Pass, Subject};
use crate::engine::read::Collector;
use crate::engine::stores::{HistoryStore, LedgerStore};
use crate::model::time::after;
use crate::model::{Finding, FixStatus, Report, SignedDuration};
use crate::stop::Stop;

/// Fixes that fail spend no budget, so this many rounds of them end a look.
const MAX_ROUNDS: usize = 8;
/// A fix that was put off is not tried again at once, so that a conflict cannot become a busy loop.
const SHORTEST_REST: SignedDuration = SignedDuration::from_secs(1);

pub struct Fixer<'a, 'h> {
    history: &'a mut HistoryStore<'h>,
    collector: &'a Collector,
    stop: &'a Stop,
    pass: &'a mut Pass,
    /// The pass's own, unless its lists had to be read again.
    listed_at: Duration,
    tried: Vec<(Task, FixStatus)>,
}

fn is_about(finding: &Finding, task: &Task) -> bool {
    finding
        .fix
        .as_ref()
        .is_some_and(|fix| task.is(&finding.object, fix.action))
}

fn is_same_fault(one: &Finding, other: &Finding) -> bool {
    one.check == other.check && one.object == other.object
}

/// The older forms stay, to tell what was done about them.
fn add_newer_form(findings: &mut Vec<Finding>, newer: &Finding) {
    findings
        .iter_mut()
        .filter(|finding| is_same_fault(finding, newer))
        .for_each(|finding| finding.is_past = true);
    findings.push(newer.clone());
}

fn wakes_of(decisions: &[Decision]) -> impl Iterator<Item = (Task, Wake)> {
    decisions
        .iter()
        .flat_map(Decision::wakes)
        .map(|(task, wake)| (task.clone(), wake))
}

impl<'a, 'h> Fixer<'a, 'h> {
    pub fn new(
        collector: &'a Collector,
        stop: &'a Stop,
        history: &'a mut HistoryStore<'h>,
        pass: &'a mut Pass,
    ) -> Self {
        Self {
            history,
            collector,
            stop,
            listed_at: pass.listed_at,
            pass,
            tried: Vec::new(),
        }
    }

    pub async fn run(mut self, store: &mut LedgerStore<'_>, decisions: &[Decision]) {
        self.pass.wakes = wakes_of(decisions).collect();
        let mut due = self.untried(decisions);
        let mut latest = None;
        for _ in 0..MAX_ROUNDS {
            if due.is_empty() || !self.may_write(store) {
                break;
            }
            for task in due {
                if let Some(outcome) = self.try_fix(store, &task).await {
                    self.tell(task, outcome, latest.as_ref().map(|(report, _)| report));
                }
            }
            let (report, decisions) = self.decide_again(store);
            due = self.untried(&decisions);
            latest = Some((report, decisions));
        }
        if let Some((report, decisions)) = latest {
            self.mark_healed(&report);
            self.renew_wakes(&decisions);
            self.tell_dead_ends(&report);
        }
        self.rest_what_is_still_due();
    }

    fn may_write(&self, store: &LedgerStore<'_>) -> bool {
        store.state.holds_lease && !self.stop.is_asked()
    }

    fn status_of(&self, task: &Task) -> Option<FixStatus> {
        self.tried
            .iter()
            .find(|(tried, _)| task.is(&tried.object, tried.action))
            .map(|(_, status)| *status)
    }

    fn has_touched(&self, object_id: &str) -> bool {
        self.tried
            .iter()
            .any(|(task, _)| task.object.id == object_id)
    }

    fn untried(&self, decisions: &[Decision]) -> Vec<Task> {
        decisions
            .iter()
            .flat_map(Decision::due)
            .filter(|task| self.status_of(task).is_none())
            .cloned()
            .collect()
    }

    fn decide_again(&mut self, store: &LedgerStore<'_>) -> (Report, Vec<Decision>) {
        let reading = &mut self.pass.reading;
        reading.ledger_state = store.state.clone();
        reading.now = self.collector.api.now();
        reading.decide(&self.collector.policy)
    }

    /// None if it could not be begun.
    async fn try_fix(&mut self, store: &mut LedgerStore<'_>, task: &Task) -> Option<Outcome> {
        let (collector, stop) = (self.collector, self.stop);
        if !self.may_write(store) {
            return None;
        }
        let uptime = collector.api.uptime();
        if !are_fresh(self.listed_at, uptime) {
            // A workload cluster's fix waits for new lists, which read its cloud again.
            if self.pass.reading.survey.audited.is_workload() {
                return None;
            }
            self.pass.reading.survey = stop
                .interrupts(collector.lists())
                .await
                .flatten()
                .ok()?
                .survey;
            self.listed_at = uptime;
        }
        let snapshot = self
            .pass
            .reading
            .survey
            .snapshots_mut()
            .find(|snapshot| snapshot.cluster == task.cluster)?;
        let mut verifier = Verifier {
            collector,
            stop,
            snapshot: snapshot.clone(),
            listed_at: self.listed_at,
        };
        let outcome = apply(&mut verifier, store, self.history, task).await;
        if outcome.has_written {
            let reread = collector.reread(&mut verifier.snapshot, &store.state, |facts| {
                decide::reads_to_revisit(facts, &[task])
            });
            let _ = stop.interrupts(reread).await;
        }
        // One object that could not be read again must not make the lists look broken to all the other fixes.
        if verifier
            .snapshot
            .coverage
            .essential_failure_since(&snapshot.coverage)
            .is_none()
        {
            *snapshot = verifier.snapshot;
        }
        Some(outcome)
    }

    /// Puts an outcome into the report. `source` is the report that found the task due, unless the first one did.
    fn tell(
        &mut self,
        task: Task,
        Outcome { status, detail, .. }: Outcome,
        source: Option<&Report>,
    ) {
        match status {
            FixStatus::Failed => self.pass.note_failure(task.action, &task.object, &detail),
            // The ladder has gone on without the step that failed.
            FixStatus::Applied => drop(
                self.pass
                    .failures
                    .remove(&Subject::Fix(task.object.id.clone())),
            ),
            _ => {}
        }
        let findings = &mut self.pass.report.findings;
        let newer = source.and_then(|report| {
            report
                .findings
                .iter()
                .find(|finding| is_about(finding, &task))
        });
        if !findings.iter().any(|finding| is_about(finding, &task))
            && let Some(newer) = newer
        {
            add_newer_form(findings, newer);
        }
        let fixes = findings
            .iter_mut()
            .filter(|finding| is_about(finding, &task))
            .flat_map(|finding| &mut finding.fix);
        for fix in fixes {
            fix.status = status;
            fix.detail.clone_from(&detail);
        }
        for (object, cleanup) in &mut self.pass.report.cleanups {
            if status == FixStatus::Failed && task.is(object, cleanup.action) {
                cleanup.status = status;
                cleanup.detail.clone_from(&detail);
            }
        }
        self.tried.push((task, status));
    }

    fn mark_healed(&mut self, latest: &Report) {
        for finding in &mut self.pass.report.findings {
            let was_fixed = |(task, status): &(Task, FixStatus)| {
                task.object.id == finding.object.id && *status == FixStatus::Applied
            };
            let remains = |later: &Finding| is_same_fault(later, finding);
            finding.is_healed = self.tried.iter().any(was_fixed)
                && latest.is_evaluated(finding.check)
                && !latest.findings.iter().any(remains);
        }
    }

    /// For each object that was touched, the latest decision's wakes take the place of the first one's.
    fn renew_wakes(&mut self, latest: &[Decision]) {
        let mut wakes = std::mem::take(&mut self.pass.wakes);
        wakes.retain(|(task, _)| !self.has_touched(&task.object.id));
        wakes.extend(wakes_of(latest).filter(|(task, _)| self.has_touched(&task.object.id)));
        for (task, _) in self
            .tried
            .iter()
            .filter(|(_, status)| *status == FixStatus::Pending)
        {
            // What put it off may have passed by the next look, which will say so if it has not.
            if !wakes
                .iter()
                .any(|(waking, _)| waking.object.id == task.object.id)
            {
                wakes.push((
                    task.clone(),
                    Wake {
                        at: self.pass.reading.now,
                        awaits: Awaited::Turn,
                    },
                ));
            }
        }
        for (task, wake) in &mut wakes {
            // A missing permission leaves no try in the ledger to back off from.
            if self.status_of(task) == Some(FixStatus::Failed) && wake.awaits == Awaited::Turn {
                *wake = Wake {
                    at: after(self.pass.reading.now, self.collector.policy.interval),
                    awaits: Awaited::Retry,
                };
            }
        }
        self.pass.wakes = wakes;
    }

    /// A fix can leave its object stuck in a new way that no later look is due to report.
    fn tell_dead_ends(&mut self, latest: &Report) {
        for newer in &latest.findings {
            let is_awaited = self
                .pass
                .wakes
                .iter()
                .any(|(task, _)| task.object.id == newer.object.id);
            let findings = &self.pass.report.findings;
            let older = findings
                .iter()
                .find(|older| !older.is_past && is_same_fault(older, newer));
            let has_moved_on = older.is_some_and(|older| {
                older.fix_status() == Some(FixStatus::Applied) && older.cause != newer.cause
            });
            if has_moved_on && !is_awaited {
                add_newer_form(&mut self.pass.report.findings, newer);
            }
        }
    }

    fn rest_what_is_still_due(&mut self) {
        let rest = (self.collector.policy.confirm_after / 4).max(SHORTEST_REST);
        let earliest = after(self.collector.api.now(), rest);
        for (_, wake) in self
            .pass
            .wakes
            .iter_mut()
            .filter(|(_, wake)| wake.awaits == Awaited::Turn)
        {
            wake.at = wake.at.max(earliest);
        }
    }
}
