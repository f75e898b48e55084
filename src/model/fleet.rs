//! The reports on several clusters, side by side.

use std::cmp::Reverse;

use jiff::SignedDuration;

use super::filter::Filter;
use super::report::{Finding, HostRecords, Report, SourceReport};
use super::vocabulary::{FixStatus, Severity, SourceStatus};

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

/// How bad things are, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Well,
    /// No finding, but a fault that may become one.
    Recent,
    Info,
    /// No finding, but not everything could be read.
    Unsure,
    Warning,
    Unread,
    Critical,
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
                Reverse((cluster.health(), tally)),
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

    pub fn health(&self) -> Health {
        self.audited()
            .map_or(Health::Unread, |audited| audited.report.health())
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

impl From<Severity> for Health {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Info => Self::Info,
            Severity::Warning => Self::Warning,
            Severity::Critical => Self::Critical,
        }
    }
}

impl Report {
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_open())
    }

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
            matches!(
                source.status,
                SourceStatus::Failed | SourceStatus::Incomplete
            )
        })
    }

    pub fn health(&self) -> Health {
        let found = self
            .open_findings()
            .map(|finding| Health::from(finding.severity));
        let unseen = self.broken_sources().map(|_| Health::Unsure);
        let young = self.recent.first().map(|_| Health::Recent);
        found
            .chain(unseen)
            .chain(young)
            .max()
            .unwrap_or(Health::Well)
    }
}
