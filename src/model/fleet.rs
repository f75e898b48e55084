//! The reports on several clusters, side by side.

use std::cmp::Reverse;

use jiff::SignedDuration;

use super::filter::Filter;
use super::report::{Finding, HostRecords, Report, SourceReport};
use super::vocabulary::{FixStatus, Health, Severity, SourceStatus};

/// Worst cluster first.
pub struct Fleet {
    pub clusters: Vec<ClusterResult>,
}

pub struct ClusterResult {
    /// What it is called where its report has no name for it, or it has no report.
    pub fallback_name: String,
    /// None for files.
    pub context: Option<String>,
    /// Why it could not be read, if it could not.
    pub outcome: Result<Audited, String>,
}

/// A report, with what a page shows beside it.
#[derive(Clone)]
pub struct Audited {
    pub report: Report,
    /// Empty where no page is drawn.
    pub hosts: Vec<HostRecords>,
    /// What a filter took out of the report.
    pub hidden: Vec<Finding>,
}

impl Fleet {
    pub fn new(mut clusters: Vec<ClusterResult>) -> Self {
        clusters.sort_by_cached_key(|cluster| {
            let tally = cluster.audited().map(|audited| {
                let report = &audited.report;
                (
                    report.count(Severity::Critical),
                    report.count(Severity::Warning),
                    report.longest_fault(),
                )
            });
            (
                Reverse((cluster.urgency(), tally)),
                cluster.name().to_owned(),
                cluster.context.clone(),
            )
        });
        Self { clusters }
    }

    pub fn audited(&self) -> impl Iterator<Item = &Audited> {
        self.clusters.iter().filter_map(ClusterResult::audited)
    }

    /// Each cluster that could not be read, with why.
    pub fn unread(&self) -> impl Iterator<Item = (&ClusterResult, &str)> {
        self.clusters
            .iter()
            .filter_map(|cluster| Some((cluster, cluster.outcome.as_ref().err()?.as_str())))
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.audited()
            .map(|audited| audited.report.count(severity))
            .sum()
    }
}

impl ClusterResult {
    pub fn audited(&self) -> Option<&Audited> {
        self.outcome.as_ref().ok()
    }

    pub fn name(&self) -> &str {
        match self.audited() {
            Some(audited) if !audited.report.cluster.is_empty() => &audited.report.cluster,
            _ => &self.fallback_name,
        }
    }

    /// One that could not be read at all comes after those with a critical finding, and before the rest.
    fn urgency(&self) -> impl Ord + use<> {
        let worst = self.audited().and_then(|audited| audited.report.worst());
        (
            worst == Some(Severity::Critical),
            self.outcome.is_err(),
            self.health(),
            worst,
        )
    }

    pub fn health(&self) -> Health {
        self.audited()
            .map_or(Health::Unknown, |audited| audited.report.health())
    }
}

impl Audited {
    pub fn new(mut report: Report, hosts: Vec<HostRecords>, filter: &Filter) -> Self {
        let hidden = filter.apply(&mut report, &hosts);
        Self {
            report,
            hosts,
            hidden,
        }
    }
}

impl Report {
    pub fn count(&self, severity: Severity) -> usize {
        self.open_findings()
            .filter(|finding| finding.severity == severity)
            .count()
    }

    pub fn count_fixes(&self, status: FixStatus) -> usize {
        self.open_findings()
            .filter(|finding| finding.fix_status() == Some(status))
            .count()
    }

    pub fn longest_fault(&self) -> Option<SignedDuration> {
        let earliest = self
            .open_findings()
            .filter_map(|finding| finding.since)
            .min()?;
        Some(self.now.duration_since(earliest))
    }

    pub fn broken_sources(&self) -> impl Iterator<Item = &SourceReport> {
        self.sources.iter().filter(|source| {
            source.hides_health
                || matches!(
                    source.status,
                    SourceStatus::Failed | SourceStatus::Incomplete
                )
        })
    }
}
