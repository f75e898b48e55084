//! One pass over a live cluster, and passes repeated until the fixes are through.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::apply::{Outcome, apply};
use super::collect::Collector;
use super::events::Notice;
use super::ledger_store::LedgerStore;
use super::reading::Reading;
use super::verify::{LISTS_LAST, REREAD_LASTS, Verifier};
use crate::decide::{Decision, Task};
use crate::model::{Action, Failure, Finding, FixStatus, Object, Report, Severity, SourceReport, SourceStatus, Survey};
use crate::report::metrics::Run;
use crate::stop::Stop;

/// The reads of one pass. Each request has a deadline too; this one catches an endless run of slow pages.
const READ_DEADLINE: Duration = Duration::from_secs(600);
/// Longer than the hourly budget can keep a fix waiting.
const PATIENCE: Duration = Duration::from_secs(70 * 60);
const EVENTS_PER_PASS: usize = 20;

pub struct Auditor {
    pub collector: Collector,
    /// This process's name in the Lease.
    pub holder: String,
    pub stop: Stop,
}

/// What a pass read and concluded.
pub struct Pass {
    pub report: Report,
    pub reading: Reading,
    /// Another pass soon could move a fix forward.
    pub unsettled: bool,
    /// By the id of each object whose fix has failed, why. The id is empty for the ledger.
    pub failures: BTreeMap<String, String>,
}

fn describe_failure(action: Action, object: &Object, detail: &str) -> String {
    format!("{action} failed on {}: {detail}", object.name)
}

impl Auditor {
    pub async fn pass(&self) -> Result<Pass, Failure> {
        let collector = &self.collector;
        let mut store =
            self.stop.interrupts(LedgerStore::open(&*collector.api, &collector.policy, &self.holder)).await?;
        let pass = self.pass_with(&mut store).await;
        store.release().await;
        pass
    }

    async fn pass_with(&self, store: &mut LedgerStore<'_>) -> Result<Pass, Failure> {
        let collector = &self.collector;
        let too_slow = |_| Failure::Runtime("reading the cluster and its clouds took over 10 minutes".to_owned());
        let listed_at = collector.api.uptime();
        let survey =
            self.stop.interrupts(tokio::time::timeout(READ_DEADLINE, self.read(store))).await?.map_err(too_slow)??;
        let reading = Reading { survey, ledger_state: store.state.clone(), now: collector.api.now() };
        let (mut report, decisions) = reading.decide(&collector.policy);
        self.remember(store, &reading.survey, &decisions).await;

        let mut unsettled = decisions.iter().any(Decision::has_pending);
        let mut failures = BTreeMap::new();
        let mut relisted = None;
        for task in decisions.iter().flat_map(Decision::due) {
            if !store.state.holds_lease || self.stop.is_asked() {
                break;
            }
            let Some(verifier) = self.verifier(&task, (&reading.survey, listed_at), &mut relisted).await else { break };
            let Outcome { status, detail, is_forbidden } = apply(verifier, store, &task).await;
            unsettled &= !is_forbidden;
            if status == FixStatus::Failed {
                failures.insert(task.object.id.clone(), describe_failure(task.action, &task.object, &detail));
            }
            for Finding { object, fix, .. } in &mut report.findings {
                if let Some(fix) = fix.as_mut().filter(|fix| task.is(object, fix.action)) {
                    (fix.status, fix.detail) = (status, detail.clone());
                }
            }
        }
        for Finding { object, fix, .. } in &report.findings {
            if let Some(fix) = fix.as_ref().filter(|fix| fix.status == FixStatus::Failed) {
                failures.insert(object.id.clone(), describe_failure(fix.action, object, &fix.detail));
            }
        }
        if collector.policy.finding_events && store.state.holds_lease {
            self.leave_events(&report.findings, &store.namespace).await;
        }
        if let Some(why) = &store.failure {
            // Faults that only the ledger dates would look new for ever, and nothing else would say so.
            if reading.ledger_state.error.is_none() {
                report.sources.push(SourceReport {
                    name: "ledger".to_owned(),
                    status: SourceStatus::Failed,
                    detail: why.clone(),
                });
            }
            failures.insert(String::new(), why.clone());
            unsettled = false;
        }
        Ok(Pass { report, reading, unsettled, failures })
    }

    /// Starts from the pass's lists, or from new ones if those would expire before the write.
    async fn verifier(
        &self,
        task: &Task,
        first: (&Survey, Duration),
        relisted: &mut Option<(Survey, Duration)>,
    ) -> Option<Verifier<'_>> {
        let collector = &self.collector;
        let now = collector.api.uptime();
        if now + REREAD_LASTS / 2 > relisted.as_ref().map_or(first.1, |(_, listed_at)| *listed_at) + LISTS_LAST {
            *relisted = Some((self.stop.interrupts(collector.lists()).await.flatten().ok()?, now));
        }
        let (survey, listed_at) = relisted.as_ref().map_or(first, |(survey, listed_at)| (survey, *listed_at));
        let snapshot = survey.snapshots().find(|snapshot| snapshot.cluster == task.cluster)?.clone();
        Some(Verifier { collector, stop: &self.stop, snapshot, listed_at })
    }

    async fn read(&self, store: &mut LedgerStore<'_>) -> Result<Survey, Failure> {
        if let Some(ledgers) = &store.state.ledgers {
            self.collector.clouds.recall_rejections(&ledgers.rejected_logins);
        }
        let mut survey = self.collector.lists().await?;
        store.bind(&survey);
        self.collector.follow_up(&mut survey, &store.state).await;
        Ok(survey)
    }

    async fn remember(&self, store: &mut LedgerStore<'_>, survey: &Survey, decisions: &[Decision]) {
        if !store.state.holds_lease {
            return;
        }
        let stored = store.update(|ledgers| {
            for (snapshot, decision) in survey.snapshots().zip(decisions) {
                if let Some(ledger) = ledgers.of_mut(&snapshot.cluster) {
                    decision.remember(ledger);
                }
            }
            ledgers.rejected_logins = self.collector.clouds.rejections();
        });
        if let Err(why) = stored.await {
            tracing::warn!("{why}; this pass applies no fix");
        }
    }

    async fn leave_events(&self, findings: &[Finding], namespace: &str) {
        for finding in findings.iter().take(EVENTS_PER_PASS) {
            let kind = format!("{}/{}", finding.check, finding.cause);
            let notice = Notice {
                object: &finding.object,
                reason: "Finding",
                warning: finding.severity > Severity::Info,
                message: format!("{kind}: {}", finding.summary),
                repeat_key: Some(kind),
            };
            notice.leave(&*self.collector.api, namespace).await;
        }
    }

    /// The last pass, with the fixes that earlier ones applied or failed at, so that the report tells the whole run.
    pub async fn passes_until_settled(&self) -> Result<Pass, Failure> {
        let confirm_after = self.collector.policy.confirm_after.unsigned_abs();
        let interval = confirm_after.clamp(Duration::from_secs(1), Duration::from_secs(30));
        let mut history: Vec<Finding> = Vec::new();
        let mut failures: BTreeMap<String, String> = BTreeMap::new();
        let mut last_progress = Instant::now();
        loop {
            let mut pass = self.pass().await?;
            let findings = &pass.report.findings;
            let with_status = |status: FixStatus| findings.iter().filter(move |it| it.fix_status() == Some(status));
            // A failure is forgiven once the next rung of the ladder has done the job.
            failures.retain(|id, _| !with_status(FixStatus::Applied).any(|it| it.object.id == *id));
            failures.append(&mut pass.failures);
            let key = |it: &Finding| (it.object.id.clone(), it.fix.as_ref().map(|fix| fix.action));
            if with_status(FixStatus::Applied).next().is_some() {
                last_progress = Instant::now();
            }
            let gives_up = pass.unsettled && last_progress.elapsed() > PATIENCE + confirm_after;
            if gives_up {
                failures.insert(
                    String::new(),
                    "--wait gave up: the pending fixes made no progress for over an hour".to_owned(),
                );
            }
            if !pass.unsettled || gives_up {
                let current: BTreeSet<_> = findings.iter().map(key).collect();
                pass.report.findings.extend(history.into_iter().filter(|it| !current.contains(&key(it))));
                return Ok(Pass { failures, ..pass });
            }
            for finding in with_status(FixStatus::Applied).chain(with_status(FixStatus::Failed)) {
                history.retain(|it| key(it) != key(finding));
                history.push(Finding { is_past: true, ..finding.clone() });
            }
            if let Some((finding, fix)) = with_status(FixStatus::Pending).find_map(|it| Some((it, it.fix.as_ref()?))) {
                let name = crate::model::text::printable(&finding.object.name);
                tracing::info!("{} on {name}: {}", fix.action, fix.detail);
            }
            drop(pass);
            self.stop.interrupts(self.collector.api.pause(interval)).await?;
        }
    }

    pub fn describe_run(&self, succeeded: bool, began: Instant, interval: Duration) -> Run {
        let (ended, cloud_requests) = (self.collector.api.now(), self.collector.clouds.meter.take());
        Run { succeeded, ended, duration: began.elapsed(), interval, cloud_requests }
    }

    /// Ends the cloud logins.
    pub async fn close(&self) {
        let _ = tokio::time::timeout(Duration::from_secs(5), self.collector.clouds.keep_only(&BTreeSet::new())).await;
    }
}
