//! One look at one cluster: read what its decision needs, decide, remember, and apply the fixes that are due.

use std::rc::Rc;
use std::time::Duration;

use super::auditor::Auditor;
use super::outcome::{Pass, Subject};
use super::read::{Collector, SharedReads};
use super::reading::Reading;
use super::stores::{HistoryStore, LedgerStore, prune_ledgers};
use super::write::{Fixer, are_fresh, leave_finding_events, settle_intents};
use crate::decide::{self, Decision, Facts, Task};
use crate::engine::read::Lists;
use crate::engine::stores::clusters_with_departures;
use crate::model::Report;
use crate::model::Scheduled;
use crate::model::{ClusterId, Failure, Finding, FixStatus, LedgerState, SourceReport, Survey};

/// The fixes whose objects a later look reads. Any other that gets its turn is read before its write all the same.
const MAX_REVISITS: usize = 20;

/// What a look begins with.
pub enum Start {
    /// The cluster's part of a pass's lists.
    Lists(Box<Survey>, Rc<SharedReads>),
    /// An earlier look, whose lists may still stand.
    Earlier(Rc<Pass>),
}

impl Auditor {
    /// The audited cluster's Lease is taken before anything is listed. Its namespace is that of all the others.
    pub(super) async fn open_store(
        &self,
        cluster: &ClusterId,
        namespace: &str,
    ) -> Result<LedgerStore<'_>, Failure> {
        let Collector {
            api,
            policy,
            clouds,
            ..
        } = &self.collector;
        let open = async {
            if *cluster == ClusterId::Audited {
                api.reload_credentials().await;
                LedgerStore::open(&**api, policy, Some(&self.holder), cluster, None).await
            } else {
                LedgerStore::open(&**api, policy, None, cluster, Some(namespace)).await
            }
        };
        let store = self.stop.interrupts(open).await?;
        if let Some(ledgers) = &store.state.ledgers {
            clouds.recall_rejections(&ledgers.rejected_logins);
        }
        Ok(store)
    }

    /// `namespace` is where the ledgers are.
    pub(super) async fn lists(&self, namespace: &str) -> Result<Lists, Failure> {
        let Collector { api, policy, .. } = &self.collector;
        let mut lists = self.collector.lists().await?;
        if let Some(existing) = lists.all_clusters(policy) {
            let departed = clusters_with_departures(&**api, policy, namespace, &existing).await;
            // Only an auditor that keeps the ledgers needs the right to list them.
            lists.survey.audited.departures_error =
                departed.error.filter(|_| policy.keeps_ledger());
            for (name, cloud) in departed.clusters {
                if policy.manages(&name.namespace) {
                    lists.add_gone(name, &cloud);
                }
            }
        }
        Ok(lists)
    }

    /// None if the look must begin with new lists. The caller releases the store.
    pub(super) async fn look<'a>(
        &'a self,
        start: Start,
        store: &mut LedgerStore<'a>,
    ) -> Result<Option<Pass>, Failure> {
        match start {
            Start::Lists(mut survey, shared) => {
                store.bind(&survey);
                let read = self.collector.complete(&mut survey, &store.state, &shared);
                self.stop.interrupts(read).await??;
                let pass = self.conclude(*survey, shared.listed_at, store, None).await;
                self.tidy_up(&pass, store, &shared).await;
                Ok(Some(pass))
            }
            Start::Earlier(earlier) => {
                // Another auditor that has written the ledger meanwhile has seen newer lists, which these must not overrule.
                if store.pass_number() != earlier.next_number
                    || !are_fresh(earlier.listed_at, self.collector.api.uptime())
                {
                    return Ok(None);
                }
                let mut survey = earlier.reading.survey.clone();
                store.bind(&survey);
                self.revisit(&mut survey, &store.state, &earlier).await?;
                let pass = self.conclude(survey, earlier.listed_at, store, Some(&earlier));
                Ok(Some(pass.await))
            }
        }
    }

    /// Reads again what the fixes that are due rest on.
    async fn revisit(
        &self,
        survey: &mut Survey,
        ledger_state: &LedgerState,
        earlier: &Pass,
    ) -> Result<(), Failure> {
        let now = self.collector.api.now();
        for snapshot in survey.snapshots_mut() {
            let due = earlier
                .wakes
                .iter()
                .filter(|(task, wake)| task.cluster == snapshot.cluster && wake.at <= now);
            let tasks: Vec<&Task> = due.map(|(task, _)| task).take(MAX_REVISITS).collect();
            if tasks.is_empty() {
                continue;
            }
            let before = snapshot.coverage.clone();
            let reread = self.collector.reread(snapshot, ledger_state, |facts| {
                decide::reads_to_revisit(facts, &tasks)
            });
            self.stop.interrupts(reread).await?;
            if let Some(why) = snapshot.coverage.essential_failure_since(&before) {
                return Err(Failure::Runtime(why));
            }
        }
        Ok(())
    }

    async fn conclude<'a>(
        &'a self,
        survey: Survey,
        listed_at: Duration,
        store: &mut LedgerStore<'a>,
        earlier: Option<&Pass>,
    ) -> Pass {
        let Collector { api, policy, .. } = &self.collector;
        let mut next_number = store.pass_number();
        self.lease_if_needed(&survey, store).await;
        let mut history = HistoryStore::new(&**api, &store.namespace);
        settle_intents(&self.collector, &survey, store, &mut history).await;

        let mut reading = Reading {
            survey,
            ledger_state: store.state.clone(),
            now: api.now(),
        };
        let (mut report, mut decisions) = reading.decide(policy);
        if self
            .remember(store, &reading.survey, &report, &decisions)
            .await
        {
            next_number = store.pass_number().map(|number| number.saturating_add(1));
            if decisions
                .iter()
                .any(Decision::has_seen_ineffective_attempts)
            {
                // Their share of the budget is free now, and they are at the back of the queue for it.
                reading.ledger_state = store.state.clone();
                (report, decisions) = reading.decide(policy);
            }
        }
        let mut pass = Pass {
            listed_at,
            next_number,
            ..Pass::new(report, reading)
        };
        let failed: Vec<Finding> = pass.fixes_with(FixStatus::Failed).cloned().collect();
        for Finding { object, fix, .. } in failed {
            fix.inspect(|fix| pass.note_failure(fix.action, &object, &fix.detail));
        }
        Fixer::new(&self.collector, &self.stop, &mut history, &mut pass)
            .run(store, &decisions)
            .await;
        self.attach_history(history, &mut pass, earlier).await;
        if let Some(why) = &store.failure {
            // Faults that only the ledger dates would look new for ever, and nothing else would say so.
            if pass.reading.ledger_state.error.is_none() {
                pass.report
                    .sources
                    .push(SourceReport::failed("ledger", why));
            }
            let cluster = pass.reading.survey.audited.cluster.clone();
            pass.failures.insert(Subject::Ledger(cluster), why.clone());
            pass.wakes.clear();
        }
        pass
    }

    /// A workload cluster that is well, with nothing to remember, costs no write.
    async fn lease_if_needed<'a>(&'a self, survey: &Survey, store: &mut LedgerStore<'a>) {
        let Collector { api, policy, .. } = &self.collector;
        let snapshot = &survey.audited;
        let facts = Facts::new(snapshot, &store.state, policy, api.now());
        let Some(ledger) = facts.memory.ledger else {
            return;
        };
        if !snapshot.is_workload() || !policy.keeps_ledger() {
            return;
        }
        let mut machines = snapshot.machines.iter();
        let may_fix =
            !policy.fixes.is_empty() && machines.any(|machine| policy.may_finish(machine));
        if !decide::decide(facts)
            .1
            .is_worth_remembering(ledger, may_fix)
        {
            return;
        }
        let number = store.pass_number();
        let (holder, namespace) = (Some(self.holder.as_str()), Some(store.namespace.as_str()));
        *store = LedgerStore::open(&**api, policy, holder, &snapshot.cluster, namespace).await;
        store.bind(survey);
        // Another auditor has entered newer lists while this one was reading.
        if store.pass_number() != number {
            store.state.holds_lease = false;
        }
    }

    /// False if the ledger was not written.
    async fn remember(
        &self,
        store: &mut LedgerStore<'_>,
        survey: &Survey,
        report: &Report,
        decisions: &[Decision],
    ) -> bool {
        if !store.state.holds_lease {
            return false;
        }
        let Collector { policy, clouds, .. } = &self.collector;
        let stored = store.update(|ledgers| {
            for (snapshot, decision) in survey.snapshots().zip(decisions) {
                if let Some(ledger) = ledgers.of_mut(&snapshot.cluster) {
                    decision.remember(ledger);
                }
            }
            ledgers.rejected_logins = clouds.rejections(survey);
            if let Some(interval) = policy.schedule {
                ledgers.scheduled = Some(Scheduled::of(report, interval));
                let ages = decide::all_ages()
                    .into_iter()
                    .map(|age| (age, policy.age(age)));
                ledgers.scheduled_ages = ages.collect();
            }
        });
        let stored = stored.await;
        if let Err(why) = &stored {
            tracing::warn!("{why}; this pass applies no fix");
        }
        stored.is_ok()
    }

    /// There is one history for all clusters. A look that wrote nothing reads it only once a pass.
    async fn attach_history(
        &self,
        mut store: HistoryStore<'_>,
        pass: &mut Pass,
        earlier: Option<&Pass>,
    ) {
        let policy = &self.collector.policy;
        let is_wanted = policy.keeps_ledger() || !policy.explained.is_empty();
        if is_wanted && earlier.is_none() && !pass.reading.survey.audited.is_workload() {
            let _ = self.stop.interrupts(store.load()).await;
        }
        pass.report.history = store.history().or_else(|| earlier?.report.history.clone());
        // An auditor that keeps no ledger has nothing to put in it.
        if let Some(why) = &store.failure
            && policy.keeps_ledger()
        {
            tracing::warn!("{why}; the pass goes on, and is not recorded");
            pass.note_history_failure(why);
        }
    }

    async fn tidy_up(&self, pass: &Pass, store: &LedgerStore<'_>, shared: &SharedReads) {
        let Collector { api, policy, .. } = &self.collector;
        if !store.state.holds_lease {
            return;
        }
        if policy.finding_events {
            leave_finding_events(&**api, &store.namespace, &pass.report.findings).await;
        }
        if let Some(existing) = &shared.all_workloads
            && !pass.reading.survey.audited.is_workload()
        {
            let prune = prune_ledgers(&**api, policy, &self.holder, &store.namespace, existing);
            if let Ok(Err(why)) = self.stop.interrupts(prune).await {
                tracing::warn!("cannot prune the ledgers of Clusters that have gone: {why}");
            }
        }
    }
}
