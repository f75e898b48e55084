//! The result of a pass. Its serialised form is the public JSON report.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Action, Api, Cause, Check, FixStatus, Guard, Phase, Severity, SourceStatus, Timestamp};

pub const REPORT_VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub schema_version: u32,
    pub now: Timestamp,
    pub cluster: String,
    pub sources: Vec<SourceReport>,
    pub checks: Vec<CheckReport>,
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub census: Census,
    /// The fixes that were switched on.
    #[serde(skip)]
    pub fixing: Vec<Action>,
}

/// Counts for the table's heading and the gauges.
#[derive(Debug, Clone, Default)]
pub struct Census {
    pub machines: BTreeMap<Phase, usize>,
    pub nodes: Option<usize>,
    pub ready_nodes: usize,
    /// The cluster's VMs, if any listing was read.
    pub instances: Option<usize>,
    /// Faults seen that have not yet lasted long enough to report.
    pub too_young: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct SourceReport {
    pub name: String,
    pub status: SourceStatus,
    pub detail: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct CheckReport {
    pub name: Check,
    pub evaluated: bool,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub check: Check,
    pub cause: Cause,
    pub severity: Severity,
    pub object: Object,
    pub since: Option<Timestamp>,
    pub summary: String,
    pub evidence: Vec<String>,
    pub advice: String,
    pub fix: Option<Fix>,
    /// The one thing in the way, such as a budget or a hook.
    #[serde(skip)]
    pub blocker: String,
    #[serde(skip)]
    pub machine_set: String,
    /// An earlier pass of the same run saw it, and the last did not.
    #[serde(skip)]
    pub is_past: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Object {
    pub kind: ObjectKind,
    pub namespace: String,
    pub name: String,
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<Api>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
pub enum ObjectKind {
    Machine,
    Node,
    Instance,
    Resource,
    Scope,
    Controller,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    pub action: Action,
    pub status: FixStatus,
    pub held_by: Vec<Guard>,
    /// Why it has that status, in plain words.
    pub detail: String,
    #[serde(skip)]
    pub verdicts: Vec<Verdict>,
}

#[derive(Debug, Clone)]
pub struct Verdict {
    pub guard: Guard,
    /// Why the guard holds the fix.
    pub objection: Option<String>,
}

impl Object {
    pub fn new(kind: ObjectKind, name: impl Into<String>, id: impl Into<String>) -> Self {
        Self { kind, namespace: String::new(), name: name.into(), id: id.into(), api: None, cluster: None }
    }
}

impl Finding {
    /// Worst first, then oldest.
    pub fn rank(&self) -> impl Ord + '_ {
        (std::cmp::Reverse(self.severity), self.since.unwrap_or(Timestamp::MAX), self.check, &self.object)
    }

    pub fn fix_status(&self) -> Option<FixStatus> {
        self.fix.as_ref().map(|fix| fix.status)
    }
}

/// One host's three records, side by side.
#[derive(Debug, Clone, Default)]
pub struct Host {
    pub name: String,
    /// The object ids under which its findings are filed.
    pub ids: Vec<String>,
    pub machine: Column,
    pub node: Column,
    pub vm: Column,
    pub timeline: Vec<(Timestamp, String)>,
}

#[derive(Debug, Clone, Default)]
pub struct Column {
    pub name: String,
    pub state: String,
    pub facts: Vec<String>,
}
