//! What a pass concluded, about one cluster or about all of them.

use std::collections::BTreeMap;
use std::time::Duration;

use super::reading::Reading;
use crate::decide::{Task, Wake};
use crate::model::Fix;
use crate::model::text::printable;
use crate::model::{
    Action, CloudError, ClusterId, Finding, FixStatus, Object, Policy, Report, SourceReport,
};

const HISTORY_SOURCE: &str = "history";

pub struct Pass {
    pub report: Report,
    pub reading: Reading,
    pub failures: BTreeMap<Subject, String>,
    pub(super) wakes: Vec<(Task, Wake)>,
    /// When the reading of its whole lists began, on the monotonic clock.
    pub(super) listed_at: Duration,
    /// The number that the ledger gives the next look, unless another auditor writes it first.
    pub(super) next_number: Option<u64>,
}

/// What has failed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Run,
    Ledger(ClusterId),
    /// A fix of the object with this id.
    Fix(String),
}

impl Pass {
    pub(super) fn new(report: Report, reading: Reading) -> Self {
        Self {
            report,
            reading,
            failures: BTreeMap::new(),
            wakes: Vec::new(),
            listed_at: Duration::ZERO,
            next_number: None,
        }
    }

    /// Of files: nothing can be fixed, or looked at again.
    pub fn offline(reading: Reading, policy: &Policy) -> Self {
        Self::new(reading.decide(policy).0, reading)
    }

    /// The looks at all the clusters as one. The audited cluster's comes first.
    pub(super) fn of_all(mut looks: impl Iterator<Item = Self>) -> Option<Self> {
        let mut all = looks.next()?;
        for Self {
            report,
            reading,
            failures,
            wakes,
            ..
        } in looks
        {
            let snapshot = reading.survey.audited;
            all.failures.extend(failures);
            all.wakes.extend(wakes);
            all.report.absorb(report);
            let per_cluster = &mut all.reading.ledger_state.per_cluster;
            per_cluster.insert(snapshot.cluster.clone(), reading.ledger_state);
            all.reading.survey.workloads.push(snapshot);
        }
        all.report.sort_findings();
        Some(all)
    }

    /// Why the cloud of this Machine could not be read. Any other object could be in any scope.
    pub(super) fn cloud_error_for(&self, id: &str) -> Option<&CloudError> {
        let survey = &self.reading.survey;
        let machine = survey.machines().find(|machine| machine.meta.key() == id);
        survey
            .snapshots()
            .flat_map(|snapshot| &snapshot.inventories)
            .filter(|inventory| machine.is_none_or(|machine| machine.vm.scope == inventory.scope))
            .find_map(|inventory| inventory.error.as_ref())
    }

    /// Those of its open findings and of its cleanups.
    pub fn fixes_of<'p>(&'p self, id: &'p str) -> impl Iterator<Item = &'p Fix> {
        let findings = self
            .report
            .open_findings()
            .filter(move |finding| finding.object.id == id);
        findings
            .filter_map(|finding| finding.fix.as_ref())
            .chain(self.cleanups_of(id))
    }

    /// Why one of its fixes is held.
    pub(super) fn hold_on(&self, id: &str) -> Option<String> {
        let held = self.fixes_of(id).find(|fix| !fix.held_by().is_empty())?;
        Some(format!("{} is held: {}", held.action, held.detail))
    }

    pub fn cleanups_of<'p>(&'p self, id: &'p str) -> impl Iterator<Item = &'p Fix> {
        let cleanups = self.report.cleanups.iter();
        cleanups
            .filter(move |(object, _)| object.id == id)
            .map(|(_, fix)| fix)
    }

    /// A later look could move some fix forward.
    pub fn has_wakes(&self) -> bool {
        !self.wakes.is_empty()
    }

    /// A fix waits for something that time will bring.
    pub fn is_unsettled(&self) -> bool {
        self.wakes.iter().any(|(_, wake)| wake.awaits.is_pending())
    }

    pub(super) fn has_applied_a_fix(&self) -> bool {
        self.fixes_with(FixStatus::Applied).next().is_some()
    }

    pub(super) fn log_what_is_awaited(&self) {
        let mut pending = self.fixes_with(FixStatus::Pending);
        if let Some((object, fix)) =
            pending.find_map(|finding| Some((&finding.object, finding.fix.as_ref()?)))
        {
            let (name, detail) = (printable(&object.name), printable(&fix.detail));
            tracing::info!("{} on {name}: {detail}", fix.action);
        }
    }

    pub(super) fn note_failure(&mut self, action: Action, object: &Object, detail: &str) {
        self.failures.insert(
            Subject::Fix(object.id.clone()),
            format!("{action} failed on {}: {detail}", object.name),
        );
    }

    pub(super) fn fixes_with(&self, status: FixStatus) -> impl Iterator<Item = &Finding> {
        self.report
            .findings
            .iter()
            .filter(move |finding| finding.fix_status() == Some(status))
    }

    pub(super) fn note_history_failure(&mut self, why: &str) {
        let sources = &mut self.report.sources;
        sources.retain(|source| source.name != HISTORY_SOURCE);
        sources.push(SourceReport::failed(HISTORY_SOURCE, why));
    }

    /// Takes over what the run's earlier looks did or failed at, so that the last report tells the whole run.
    pub(super) fn inherit(&mut self, earlier: &Self) {
        let history_failure = |pass: &Self| {
            pass.report
                .sources
                .iter()
                .find(|source| source.name == HISTORY_SOURCE)
                .cloned()
        };
        if history_failure(self).is_none() {
            self.report.sources.extend(history_failure(earlier));
        }
        for (subject, why) in &earlier.failures {
            // A failure is forgiven once a later try, or the ladder's next rung, has done the job.
            let is_forgiven = self
                .fixes_with(FixStatus::Applied)
                .any(|finding| matches!(subject, Subject::Fix(id) if *id == finding.object.id));
            if !is_forgiven {
                self.failures
                    .entry(subject.clone())
                    .or_insert_with(|| why.clone());
            }
        }
        for past in earlier
            .fixes_with(FixStatus::Applied)
            .chain(earlier.fixes_with(FixStatus::Failed))
        {
            if !self
                .report
                .findings
                .iter()
                .any(|finding| supersedes(finding, past))
            {
                self.report.findings.push(Finding {
                    is_past: true,
                    ..past.clone()
                });
            }
        }
    }
}

/// That a fix was applied is told whatever became of it later. That it failed is told until there is news of it.
fn supersedes(later: &Finding, earlier: &Finding) -> bool {
    let Some((later_fix, earlier_fix)) = later.fix.as_ref().zip(earlier.fix.as_ref()) else {
        return false;
    };
    let is_same_fix =
        later.object.id == earlier.object.id && later_fix.action == earlier_fix.action;
    is_same_fix
        && (earlier_fix.status != FixStatus::Applied || later_fix.status == FixStatus::Applied)
}
