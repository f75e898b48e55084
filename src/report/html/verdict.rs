//! A cluster's health in a few words and a colour.

use maud::Markup;
use maud::html;

use crate::model::{ClusterResult, Health, Report, Severity};

/// From the best to the worst. The first four are all `well`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Spotless,
    WithoutCloud,
    Recent,
    Info,
    Unknown,
    Warning,
    Critical,
}

impl Verdict {
    pub fn of(report: &Report) -> Self {
        match (report.health(), report.worst()) {
            (Health::Unknown, _) => Self::Unknown,
            (_, Some(worst)) => Self::of_severity(worst),
            _ if !report.recent.is_empty() => Self::Recent,
            _ if report.unread_cloud.is_some() => Self::WithoutCloud,
            _ => Self::Spotless,
        }
    }

    pub fn of_cluster(cluster: &ClusterResult) -> Self {
        cluster
            .audited()
            .map_or(Self::Unknown, |audited| Self::of(&audited.report))
    }

    pub fn of_severity(severity: Severity) -> Self {
        match severity {
            Severity::Info => Self::Info,
            Severity::Warning => Self::Warning,
            Severity::Critical => Self::Critical,
        }
    }

    /// The class that gives it its colour.
    pub fn tone(self) -> &'static str {
        match self {
            Self::Spotless | Self::WithoutCloud => "well",
            Self::Recent => "zero",
            Self::Info => "info",
            Self::Unknown => "unread",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }

    pub fn badge(self) -> Markup {
        let words = match self {
            Self::Spotless => "No findings",
            Self::WithoutCloud => "No findings, VMs not read",
            Self::Recent => "No findings yet",
            Self::Info => "Info only",
            Self::Unknown => "Health unknown",
            Self::Warning => "Ill: warning",
            Self::Critical => "Ill: critical",
        };
        html! { span.verdict.(self.tone()) { (words) } }
    }
}
