//! One look at a live cluster: a whole pass, or a narrow second look at the fixes that it left waiting.

use futures::{StreamExt, stream};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use strum::VariantArray;

use super::collect::{CLUSTERS_AT_ONCE, Collector, Lists, Turns, by_turns};
use super::events::Notice;
use super::fixing::Fixer;
use super::history_store::HistoryStore;
use super::ledger_store::LedgerStore;
use super::pass::{HISTORY_SOURCE, Pass};
use super::reading::Reading;
use super::verify::are_fresh;
use crate::decide::{self, Decision, Task};
use crate::model::{
    Age, Failure, Finding, FixStatus, LedgerState, Severity, Snapshot, SourceReport, SourceStatus,
    Survey,
};
use crate::report::metrics::Run;
use crate::stop::Stop;

/// The reads of one pass. Each request has a deadline too; this one catches an endless run of slow pages.
const READ_DEADLINE: Duration = Duration::from_secs(600);
const EVENTS_PER_PASS: usize = 20;
/// The fixes whose objects a narrow look reads. Any other that gets its turn is read before its write all the same.
const MAX_REVISITS: usize = 20;

pub struct Auditor {
    pub collector: Collector,
    /// This process's name in the Lease.
    pub holder: String,
    pub stop: Stop,
}

async fn all_of<T>(work: impl Iterator<Item = impl Future<Output = T>>) -> Vec<T> {
    stream::iter(work.map(Box::pin))
        .buffer_unordered(CLUSTERS_AT_ONCE)
        .collect()
        .await
}

impl Auditor {
    pub async fn pass(&self) -> Result<Pass, Failure> {
        let mut store = self.open_store().await?;
        let pass = self.whole_pass(&mut store).await;
        store.release().await;
        pass
    }

    /// Goes on from an earlier look of the same run. It lists nothing again while that one's lists stand.
    pub async fn look_again(&self, earlier: &Pass) -> Result<Pass, Failure> {
        let mut store = self.open_store().await?;
        let pass = if self.may_build_on(earlier, &store) {
            self.narrow_look(earlier, &mut store).await
        } else {
            self.whole_pass(&mut store).await
        };
        store.release().await;
        let mut pass = pass?;
        pass.inherit(earlier);
        Ok(pass)
    }

    async fn open_store(&self) -> Result<LedgerStore<'_>, Failure> {
        let Collector { api, policy, .. } = &self.collector;
        api.reload_credentials().await;
        self.stop
            .interrupts(LedgerStore::open(&**api, policy, &self.holder))
            .await
    }

    /// Another auditor that has written the ledger meanwhile has seen newer lists, which these must not overrule.
    fn may_build_on(&self, earlier: &Pass, store: &LedgerStore<'_>) -> bool {
        let is_next_in_ledger = earlier
            .number
            .is_some_and(|number| store.pass_number() == number.checked_add(1));
        are_fresh(earlier.listed_at, self.collector.api.uptime())
            && (is_next_in_ledger || !store.state.holds_lease)
    }

    async fn whole_pass(&self, store: &mut LedgerStore<'_>) -> Result<Pass, Failure> {
        let (listed_at, deadline) = (
            self.collector.api.uptime(),
            tokio::time::Instant::now() + READ_DEADLINE,
        );
        self.recall_rejections(store);
        let Lists {
            mut survey,
            managed,
        } = self.read_by(deadline, self.collector.lists()).await??;
        let turns = Turns::new(&survey.audited, &managed, &self.collector.policy);
        let namespace = store.namespace.clone();
        let audited = async {
            store.bind(&survey);
            self.read_by(
                deadline,
                self.collector.follow_up(&mut survey, &store.state),
            )
            .await?;
            let pass = self.conclude(survey, listed_at, store, None).await;
            self.leave_events(&pass, store).await;
            Ok(pass)
        };
        let each = by_turns(managed)
            .into_iter()
            .map(|snapshot| self.pass_over_managed(snapshot, listed_at, &namespace, &turns));
        let (pass, managed) = futures::join!(audited, all_of(each));
        self.merge(pass?, managed, &namespace).await
    }

    async fn read_by<T>(
        &self,
        deadline: tokio::time::Instant,
        read: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        let too_slow = |_| {
            Failure::Runtime("reading the cluster and its clouds took over 10 minutes".to_owned())
        };
        self.stop
            .interrupts(tokio::time::timeout_at(deadline, read))
            .await?
            .map_err(too_slow)
    }

    pub(super) fn recall_rejections(&self, store: &LedgerStore<'_>) {
        if let Some(ledgers) = &store.state.ledgers {
            self.collector
                .clouds
                .recall_rejections(&ledgers.rejected_logins);
        }
    }

    async fn narrow_look(
        &self,
        earlier: &Pass,
        store: &mut LedgerStore<'_>,
    ) -> Result<Pass, Failure> {
        let mut survey = earlier.reading.survey.clone();
        let is_managed = |snapshot: &mut Snapshot| {
            earlier
                .reading
                .ledger_state
                .apart
                .contains_key(&snapshot.cluster)
        };
        let managed: Vec<Snapshot> = survey.workloads.extract_if(.., is_managed).collect();
        let namespace = store.namespace.clone();
        let audited = async {
            store.bind(&survey);
            for snapshot in survey.snapshots_mut() {
                let before = snapshot.coverage.clone();
                self.revisit(snapshot, &store.state, earlier).await?;
                if let Some(why) = snapshot.coverage.essential_failure_since(&before) {
                    return Err(Failure::Runtime(why));
                }
            }
            Ok(self
                .conclude(survey, earlier.listed_at, store, Some(earlier))
                .await)
        };
        let each = by_turns(managed)
            .into_iter()
            .map(|snapshot| self.look_again_at_managed(snapshot, earlier, &namespace));
        let (pass, managed) = futures::join!(audited, all_of(each));
        self.merge(pass?, managed, &namespace).await
    }

    /// Reads again what this cluster's fixes that are due rest on.
    pub(super) async fn revisit(
        &self,
        snapshot: &mut Snapshot,
        ledger_state: &LedgerState,
        earlier: &Pass,
    ) -> Result<(), Failure> {
        let now = self.collector.api.now();
        let due = earlier
            .wakes
            .iter()
            .filter(|(task, wake)| task.cluster == snapshot.cluster && wake.at <= now);
        let tasks: Vec<&Task> = due.map(|(task, _)| task).take(MAX_REVISITS).collect();
        if !tasks.is_empty() {
            let reread = self.collector.reread(snapshot, ledger_state, |facts| {
                decide::reads_to_revisit(facts, &tasks)
            });
            self.stop.interrupts(reread).await?;
        }
        Ok(())
    }

    /// Decides, enters what was seen in the ledger, and applies the fixes that are due.
    pub(super) async fn conclude(
        &self,
        survey: Survey,
        listed_at: Duration,
        store: &mut LedgerStore<'_>,
        earlier: Option<&Pass>,
    ) -> Pass {
        let mut reading = Reading {
            survey,
            ledger_state: store.state.clone(),
            now: self.collector.api.now(),
        };
        let (mut report, mut decisions) = reading.decide(&self.collector.policy);
        let number = self.remember(store, &reading.survey, &decisions).await;
        if number.is_some() && decisions.iter().any(Decision::has_seen_vain_tries) {
            // The budget that they held is free now, and they are at the back of the queue for it.
            reading.ledger_state = store.state.clone();
            (report, decisions) = reading.decide(&self.collector.policy);
        }
        let mut pass = Pass {
            report,
            reading,
            failures: BTreeMap::new(),
            wakes: Vec::new(),
            listed_at,
            number,
        };
        let failed: Vec<Finding> = pass.fixes_with(FixStatus::Failed).cloned().collect();
        for Finding { object, fix, .. } in failed {
            fix.inspect(|fix| pass.note_failure(fix.action, &object, &fix.detail));
        }
        let mut history = HistoryStore::new(&*self.collector.api, &store.namespace);
        Fixer::new(&self.collector, &self.stop, &mut history, &mut pass)
            .run(store, &decisions)
            .await;
        self.attach_history(history, &mut pass, earlier).await;
        if let Some(why) = &store.failure {
            // Faults that only the ledger dates would look new for ever, and nothing else would say so.
            if pass.reading.ledger_state.error.is_none() {
                let source = SourceReport {
                    name: "ledger".to_owned(),
                    status: SourceStatus::Failed,
                    detail: why.clone(),
                };
                pass.report.sources.push(source);
            }
            pass.failures.insert(String::new(), why.clone());
            pass.wakes.clear();
        }
        pass
    }

    /// A narrow look that has written nothing goes by the history that its pass read.
    async fn attach_history(
        &self,
        mut store: HistoryStore<'_>,
        pass: &mut Pass,
        earlier: Option<&Pass>,
    ) {
        let policy = &self.collector.policy;
        let is_managed = pass.reading.survey.audited.is_workload();
        if earlier.is_none() && !is_managed && (policy.keeps_ledger() || policy.explained.is_some())
        {
            let _ = self.stop.interrupts(store.load()).await;
        }
        pass.report.history = store.history().or_else(|| earlier?.report.history.clone());
        // An auditor that fixes nothing has nothing to put in it.
        if let Some(why) = store.failure.filter(|_| !policy.fixes.is_empty()) {
            tracing::warn!("{why}; fixes go on, and are not recorded");
            pass.report.sources.push(SourceReport {
                name: HISTORY_SOURCE.to_owned(),
                status: SourceStatus::Failed,
                detail: why,
            });
        }
    }

    async fn remember(
        &self,
        store: &mut LedgerStore<'_>,
        survey: &Survey,
        decisions: &[Decision],
    ) -> Option<u64> {
        if !store.state.holds_lease {
            return None;
        }
        let stored = store.update(|ledgers| {
            for (snapshot, decision) in survey.snapshots().zip(decisions) {
                if let Some(ledger) = ledgers.of_mut(&snapshot.cluster) {
                    decision.remember(ledger);
                }
            }
            ledgers.rejected_logins = self.collector.clouds.rejections(survey);
            let policy = &self.collector.policy;
            if policy.remember {
                ledgers.scheduled_ages = Age::VARIANTS
                    .iter()
                    .map(|age| (*age, policy.age(*age)))
                    .collect();
            }
        });
        if let Err(why) = stored.await {
            tracing::warn!("{why}; this pass applies no fix");
            return None;
        }
        store.pass_number()
    }

    pub(super) async fn leave_events(&self, pass: &Pass, store: &LedgerStore<'_>) {
        if !self.collector.policy.finding_events || !store.state.holds_lease {
            return;
        }
        let (findings, namespace) = (&pass.report.findings, &store.namespace);
        for finding in findings
            .iter()
            .filter(|finding| finding.is_open())
            .take(EVENTS_PER_PASS)
        {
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

    pub fn describe_run(&self, succeeded: bool, began: Instant, interval: Duration) -> Run {
        let (ended, cloud_requests) =
            (self.collector.api.now(), self.collector.clouds.meter.take());
        Run {
            succeeded,
            ended,
            duration: began.elapsed(),
            interval,
            cloud_requests,
        }
    }

    /// Ends the cloud logins.
    pub async fn close(&self) {
        let _ = tokio::time::timeout(
            Duration::from_secs(5),
            self.collector.clouds.keep_only(|_| false),
        )
        .await;
    }
}
