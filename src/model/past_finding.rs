//! One finding in the history: when it began, and how it ended.

use jiff::Timestamp;

use super::vocabulary::{Ender, ObjectKind, Severity};
use super::wanted::is_meant;
use super::word::Word;

#[derive(Debug, Clone, PartialEq)]
pub struct PastFinding {
    /// The workload cluster whose look found it, as `namespace/name`. Empty for the audited cluster's.
    pub cluster: String,
    pub kind: Word<ObjectKind>,
    pub namespace: String,
    pub name: String,
    pub id: String,
    /// These two are empty for a Machine that a health check deleted between two passes.
    pub check: String,
    pub cause: String,
    /// The worst that it came to. None while it is too young to count.
    pub severity: Option<Word<Severity>>,
    pub summary: String,
    pub began: Timestamp,
    pub end: Option<End>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct End {
    /// When a pass first missed it.
    pub at: Timestamp,
    pub by: Word<Ender>,
    /// The fix and its account, the health check, or the next finding.
    pub detail: String,
}

impl PastFinding {
    /// It never changes, and keys sort by when their findings began.
    pub fn key(&self) -> String {
        format!("{} {} {}", self.began, self.check, self.id)
    }

    pub fn is_about(&self, name: &str) -> bool {
        self.id == name || is_meant(name, &self.namespace, &self.name)
    }

    pub fn is_open(&self) -> bool {
        self.end.is_none()
    }

    /// It has counted, or has ended in a way that is worth telling.
    pub fn is_told(&self) -> bool {
        self.severity.is_some() || !self.is_open()
    }
}
