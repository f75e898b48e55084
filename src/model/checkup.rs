//! What `doctor` found.

use jiff::Timestamp;
use serde::Serialize;

use super::advice::Advice;

#[derive(Debug, Default)]
pub struct Checkup {
    pub now: Timestamp,
    pub cluster: String,
    /// Whose permissions were checked, if the API server tells.
    pub account: Option<String>,
    pub probes: Vec<Probe>,
}

/// One thing that was tried.
#[derive(Debug, Clone)]
pub struct Probe {
    pub area: Area,
    pub name: String,
    /// The permission or the location, where there are several under one name.
    pub subject: String,
    pub needed_for: Purpose,
    pub status: ProbeStatus,
    pub detail: String,
    pub remedy: Advice,
    /// The names of the Machines that it is about.
    pub machines: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Area {
    Kubernetes,
    Cloud,
    Workers,
    Monitoring,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Purpose {
    Reporting,
    Paging,
    Fixing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProbeStatus {
    Passed,
    /// Worth knowing, and perhaps meant.
    Warning,
    Failed,
    /// It could not be tried, or does not apply. That proves nothing.
    Skipped,
}

impl Probe {
    /// One that has not been tried yet.
    pub fn new(area: Area, name: &str, subject: impl Into<String>, needed_for: Purpose) -> Self {
        Self {
            area,
            name: name.to_owned(),
            subject: subject.into(),
            needed_for,
            status: ProbeStatus::Skipped,
            detail: String::new(),
            remedy: Advice::default(),
            machines: Vec::new(),
        }
    }

    fn ended(self, status: ProbeStatus, detail: impl Into<String>, remedy: Advice) -> Self {
        Self {
            status,
            detail: detail.into(),
            remedy,
            ..self
        }
    }

    pub fn passed(self, detail: impl Into<String>) -> Self {
        self.ended(ProbeStatus::Passed, detail, Advice::default())
    }

    pub fn skipped(self, why: impl Into<String>) -> Self {
        self.ended(ProbeStatus::Skipped, why, Advice::default())
    }

    pub fn warning(self, detail: impl Into<String>, remedy: impl Into<Advice>) -> Self {
        self.ended(ProbeStatus::Warning, detail, remedy.into())
    }

    pub fn failed(self, detail: impl Into<String>, remedy: impl Into<Advice>) -> Self {
        self.ended(ProbeStatus::Failed, detail, remedy.into())
    }

    pub fn has_failed(&self) -> bool {
        self.status == ProbeStatus::Failed
    }
}

impl Checkup {
    pub fn has_passed(&self) -> bool {
        !self.probes.iter().any(Probe::has_failed)
    }
}
