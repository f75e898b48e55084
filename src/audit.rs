//! One pass over a live cluster, and passes repeated until the fixes are through.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crate::apply::{Outcome, apply};
use crate::cluster::{Keeper, Notice};
use crate::collect::Collector;
use crate::decide::{self, Decision, Facts};
use crate::model::{
    Action, Failure, Finding, FixStatus, Memory, Object, Policy, Report, Severity, Snapshot, SourceReport,
    SourceStatus, Timestamp,
};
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
    pub snapshot: Snapshot,
    pub memory: Memory,
    pub now: Timestamp,
    /// Another pass soon could move a fix forward.
    pub unsettled: bool,
    /// By the id of each object whose fix has failed, why. The id is empty for the ledger.
    pub failures: BTreeMap<String, String>,
}

fn describe_failure(action: Action, object: &Object, detail: &str) -> String {
    format!("{action} failed on {}: {detail}", object.name)
}

impl Pass {
    pub fn facts<'a>(&'a self, policy: &'a Policy) -> Facts<'a> {
        Facts { snapshot: &self.snapshot, memory: &self.memory, policy, now: self.now }
    }
}

impl Auditor {
    pub async fn pass(&self) -> Result<Pass, Failure> {
        let collector = &self.collector;
        let mut keeper =
            self.stop.interrupts(Keeper::open(&*collector.cluster, &collector.policy, &self.holder)).await?;
        let pass = self.pass_with(&mut keeper).await;
        keeper.release().await;
        pass
    }

    async fn pass_with(&self, keeper: &mut Keeper<'_>) -> Result<Pass, Failure> {
        let collector = &self.collector;
        let too_slow = |_| Failure::Runtime("reading the cluster and its clouds took over 10 minutes".to_owned());
        let snapshot =
            self.stop.interrupts(tokio::time::timeout(READ_DEADLINE, self.read(keeper))).await?.map_err(too_slow)??;
        let now = collector.cluster.now();
        let memory = keeper.memory.clone();
        let decision = decide::decide(Facts { snapshot: &snapshot, memory: &memory, policy: &collector.policy, now });
        self.remember(keeper, &decision, now).await;

        let (due, mut unsettled) = (decision.due(), decision.has_pending());
        let mut report = decision.report;
        let mut failures = BTreeMap::new();
        for task in due {
            if !keeper.memory.holds_lease || self.stop.is_asked() {
                break;
            }
            let Outcome { status, detail } = apply(collector, keeper, &self.stop, &task).await;
            if status == FixStatus::Failed {
                failures.insert(task.object.id.clone(), describe_failure(task.action, &task.object, &detail));
            }
            let fixes = report
                .findings
                .iter_mut()
                .filter_map(|it| it.fix.as_mut().filter(|fix| task.is(&it.object, fix.action)));
            fixes.for_each(|fix| (fix.status, fix.detail) = (status, detail.clone()));
        }
        for (object, fix) in report.findings.iter().filter_map(|it| Some((&it.object, it.fix.as_ref()?))) {
            if fix.status == FixStatus::Failed {
                failures.insert(object.id.clone(), describe_failure(fix.action, object, &fix.detail));
            }
        }
        if collector.policy.finding_events && keeper.memory.holds_lease {
            self.leave_events(&report.findings, &keeper.namespace).await;
        }
        if let Some(why) = &keeper.failure {
            // Faults that only the ledger dates would look new for ever, and nothing else would say so.
            if memory.trouble.is_none() {
                let (name, status) = ("ledger".to_owned(), SourceStatus::Failed);
                report.sources.push(SourceReport { name, status, detail: why.clone() });
            }
            failures.insert(String::new(), why.clone());
            unsettled = false;
        }
        Ok(Pass { report, snapshot, memory, now, unsettled, failures })
    }

    async fn read(&self, keeper: &mut Keeper<'_>) -> Result<Snapshot, Failure> {
        if let Some(ledger) = &keeper.memory.ledger {
            self.collector.clouds.recall_rejections(&ledger.rejected_logins);
        }
        let snapshot = self.collector.lists().await?;
        keeper.bind(&snapshot.cluster_name());
        Ok(self.collector.follow_up(snapshot, &keeper.memory, None).await)
    }

    async fn remember(&self, keeper: &mut Keeper<'_>, decision: &Decision, now: Timestamp) {
        if !keeper.memory.holds_lease {
            return;
        }
        let stored = keeper.update(|ledger| {
            decision.remember(ledger, now);
            ledger.rejected_logins = self.collector.clouds.rejections();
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
            notice.leave(&*self.collector.cluster, namespace).await;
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
            self.stop.interrupts(self.collector.cluster.pause(interval)).await?;
        }
    }

    pub fn describe_run(&self, succeeded: bool, began: Instant, interval: Duration) -> Run {
        let (ended, cloud_requests) = (self.collector.cluster.now(), self.collector.clouds.meter.take());
        Run { succeeded, ended, duration: began.elapsed(), interval, cloud_requests }
    }

    /// Ends the cloud logins.
    pub async fn close(&self) {
        let _ = tokio::time::timeout(Duration::from_secs(5), self.collector.clouds.keep_only(&BTreeSet::new())).await;
    }
}
