//! The result of a pass.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::advice::Advice;
use super::api::{Api, DEFAULT_NAMESPACE};
use super::cloud::VmIdentity;
use super::history::History;
use super::impact::Impact;
use super::meta::{Meta, NamespacedName};
use super::names::{Cause, Check};
use super::objection::{Objection, Verdict};
use super::step::StepId;
use super::vocabulary::{
    Action, FixStatus, Guard, ObjectKind, Phase, Reason, Severity, SourceStatus,
};
use super::wanted::is_meant;

/// The source that names what was seen, and is of an API that the auditor does not read.
pub const UNAUDITED_SOURCE: &str = "other-apis";

#[derive(Debug, Clone)]
pub struct Report {
    pub now: Timestamp,
    pub cluster: String,
    pub sources: Vec<SourceReport>,
    /// Every check, in the order in which they run.
    pub checks: Vec<(Check, Evaluation)>,
    pub findings: Vec<Finding>,
    /// The faults that are too young to count, oldest first.
    pub recent: Vec<Recent>,
    pub census: Census,
    /// The worst that it had before a filter was applied.
    pub worst_hidden: Option<Severity>,
    /// What would read the VMs of the hosts whose cloud was not read, if it has any.
    pub unread_cloud: Option<&'static str>,
    /// The fixes that were switched on.
    pub fixing: Vec<Action>,
    /// What is left to do, or to undo, after earlier fixes.
    pub cleanups: Vec<(Object, Fix)>,
    /// None where it was not read.
    pub history: Option<Arc<History>>,
}

/// Counts for the table's heading and the gauges.
#[derive(Debug, Clone, Default)]
pub struct Census {
    pub machines: BTreeMap<Phase, usize>,
    pub nodes: Option<usize>,
    pub ready_nodes: usize,
    /// The ids of the cluster's VMs, if any listing was read.
    pub instances: Option<BTreeSet<String>>,
    pub metal_hosts: usize,
    pub hosts_down: usize,
    /// The workload clusters whose Nodes are not in the count.
    pub clusters_without_nodes: usize,
}

#[derive(Debug, Clone)]
pub struct Recent {
    pub object: Object,
    pub check: Check,
    pub cause: Cause,
    pub since: Option<Timestamp>,
}

#[derive(Debug, Clone)]
pub struct SourceReport {
    pub name: String,
    pub status: SourceStatus,
    pub detail: String,
    /// Without it, the cluster cannot be called well.
    pub hides_health: bool,
}

impl SourceReport {
    pub fn new(name: impl Into<String>, status: SourceStatus, detail: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            status,
            detail: detail.into(),
            hides_health: false,
        }
    }

    pub fn failed(name: &str, detail: &str) -> Self {
        Self::new(name, SourceStatus::Failed, detail)
    }

    pub fn hiding_health(self) -> Self {
        Self {
            hides_health: true,
            ..self
        }
    }

    fn add_failure(&mut self, other: Self) {
        const LONGEST_DETAIL: usize = 4096;
        self.status = SourceStatus::Failed;
        self.hides_health |= other.hides_health;
        if self.detail.len() < LONGEST_DETAIL && !self.detail.contains(&other.detail) {
            self.detail = format!("{}; {}", self.detail, other.detail);
        }
    }
}

/// Whether a check's silence means that all is well. Over several clusters, the last in this order counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evaluation {
    /// The cluster has nothing of the kind that it looks at.
    NotApplicable,
    Complete,
    LacksData,
}

impl Evaluation {
    pub fn complete_if(has_data: bool) -> Self {
        if has_data {
            Self::Complete
        } else {
            Self::LacksData
        }
    }
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub check: Check,
    pub cause: Cause,
    pub reason: Option<Reason>,
    pub severity: Severity,
    pub object: Object,
    pub since: Option<Timestamp>,
    pub summary: String,
    pub evidence: Vec<String>,
    pub advice: Advice,
    pub fix: Option<Fix>,
    /// The one thing in the way, such as a PodDisruptionBudget or a hook.
    pub blocker: String,
    pub machine_set: String,
    /// An earlier look of the same run saw it. It is kept only to tell what was done about it.
    pub is_past: bool,
    /// A read after its fix no longer showed it.
    pub is_healed: bool,
    /// It is too young to count before this, and is told only because a person asked about its object.
    pub counts_from: Option<Timestamp>,
    /// The findings that would explain it, the likeliest first. One may be in another cluster's report, or in none.
    pub suspected_roots: Vec<Root>,
    /// The one of those that is in this report.
    pub caused_by: Option<Root>,
    /// How many findings it explains.
    pub followers: usize,
    /// None where its host is not down, or its pods were not read.
    pub impact: Option<Impact>,
}

/// Another finding, by its check and its object.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root {
    pub check: Check,
    pub object: Object,
}

/// What a finding is about.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Object {
    pub kind: ObjectKind,
    pub namespace: String,
    pub name: String,
    pub id: String,
    pub api: Option<Api>,
    pub cluster: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Fix {
    pub action: Action,
    pub status: FixStatus,
    /// Why it has that status, in plain words.
    pub detail: String,
    /// When that could change, if time alone can change it.
    pub until: Option<Timestamp>,
    pub verdicts: Vec<Verdict>,
    pub vm: VmIdentity,
    /// Its own steps, and then those of the fixes that would follow it.
    pub steps: Vec<StepId>,
}

impl Fix {
    pub fn held_by(&self) -> Vec<Guard> {
        self.verdicts
            .iter()
            .filter(|verdict| verdict.holds())
            .map(|verdict| verdict.guard)
            .collect()
    }

    pub fn objections(&self) -> impl Iterator<Item = (Guard, &Objection)> {
        self.verdicts.iter().flat_map(|verdict| {
            verdict
                .objections
                .iter()
                .map(|objection| (verdict.guard, objection))
        })
    }
}

impl Object {
    pub fn new(kind: ObjectKind, name: impl Into<String>, id: impl Into<String>) -> Self {
        Self {
            kind,
            namespace: String::new(),
            name: name.into(),
            id: id.into(),
            api: None,
            cluster: None,
        }
    }

    /// Without a UID, a MachineSet and a MachineHealthCheck of one name must still be two objects.
    pub fn of(kind: ObjectKind, meta: &Meta) -> Self {
        let id = match meta.uid.as_str() {
            "" => format!("{kind}/{}", meta.path()),
            uid => uid.to_owned(),
        };
        Self {
            namespace: meta.namespace.clone(),
            ..Self::new(kind, &meta.name, id)
        }
    }

    /// With its namespace, unless that is the only one that its API has.
    pub fn full_name(&self) -> String {
        match self.namespace.as_str() {
            "" | DEFAULT_NAMESPACE => self.name.clone(),
            namespace => format!("{namespace}/{}", self.name),
        }
    }

    pub fn goes_by(&self, wanted: &str) -> bool {
        [&self.name, &self.id]
            .into_iter()
            .any(|name| is_meant(wanted, &self.namespace, name))
    }
}

impl Finding {
    pub fn fix_status(&self) -> Option<FixStatus> {
        self.fix.as_ref().map(|fix| fix.status)
    }

    /// A report also tells of what has just been healed.
    pub fn is_open(&self) -> bool {
        !self.is_past && !self.is_healed
    }

    pub fn workloads_down(&self) -> usize {
        self.impact.iter().flat_map(Impact::down).count()
    }

    /// Worst first, then by harm, then oldest. A Machine that only waits for the control plane follows the one that it waits for.
    fn rank<'a>(&'a self, checks: &[(Check, Evaluation)]) -> impl Ord + use<'a> {
        (
            std::cmp::Reverse((
                self.severity,
                self.caused_by.is_none(),
                self.followers,
                self.workloads_down(),
            )),
            self.reason == Some(Reason::ControlPlane),
            self.since.unwrap_or(Timestamp::MAX),
            checks.iter().position(|(check, _)| *check == self.check),
            &self.object,
        )
    }
}

impl Report {
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_open())
    }

    pub fn is_evaluated(&self, check: Check) -> bool {
        self.checks.contains(&(check, Evaluation::Complete))
    }

    /// The checks that apply, and lacked some of their data.
    pub fn unevaluated(&self) -> impl Iterator<Item = Check> {
        let lacking = self
            .checks
            .iter()
            .filter(|(_, evaluation)| *evaluation == Evaluation::LacksData);
        lacking.map(|(check, _)| *check)
    }

    pub fn sort_findings(&mut self) {
        self.settle_roots();
        let checks = &self.checks;
        self.findings
            .sort_by(|a, b| a.rank(checks).cmp(&b.rank(checks)));
        self.recent.sort_by_cached_key(|recent| {
            (
                recent.since.unwrap_or(Timestamp::MAX),
                recent.object.clone(),
            )
        });
    }

    /// The reports on several clusters as one. The audited cluster's comes first.
    pub fn of_all(mut reports: impl Iterator<Item = Self>) -> Option<Self> {
        let mut all = reports.next()?;
        reports.for_each(|report| all.absorb(report));
        all.sort_findings();
        Some(all)
    }

    /// Adds a workload cluster's report. A source, a scope or a controller that both have read is told once, at its worst.
    pub fn absorb(&mut self, other: Self) {
        for source in other.sources {
            match self
                .sources
                .iter_mut()
                .find(|known| known.name == source.name)
            {
                Some(known) if known.status == SourceStatus::Complete => *known = source,
                Some(known) if source.status == SourceStatus::Failed => known.add_failure(source),
                Some(known) if source.hides_health && !known.hides_health => *known = source,
                Some(_) => {}
                None => self.sources.push(source),
            }
        }
        for ((_, known), (_, evaluation)) in self.checks.iter_mut().zip(other.checks) {
            *known = evaluation.max(*known);
        }
        for finding in other.findings {
            let is_told =
                |known: &Finding| known.check == finding.check && known.object == finding.object;
            let is_shared = matches!(
                finding.object.kind,
                ObjectKind::Scope | ObjectKind::Controller
            );
            if !is_shared || !self.findings.iter().any(is_told) {
                self.findings.push(finding);
            }
        }
        self.unread_cloud = self.unread_cloud.or(other.unread_cloud);
        self.recent.extend(other.recent);
        self.cleanups.extend(other.cleanups);
        self.census.absorb(other.census);
        // Each look has the one history as it was at its last step.
        let histories = self.history.take().into_iter().chain(other.history);
        self.history = histories.max_by_key(|history| history.progress());
    }
}

impl Census {
    fn absorb(&mut self, other: Self) {
        for (phase, count) in other.machines {
            *self.machines.entry(phase).or_default() += count;
        }
        if let Some(count) = other.nodes {
            *self.nodes.get_or_insert_default() += count;
        }
        if let Some(ids) = other.instances {
            self.instances.get_or_insert_default().extend(ids);
        }
        self.ready_nodes += other.ready_nodes;
        self.metal_hosts += other.metal_hosts;
        self.hosts_down += other.hosts_down;
        self.clusters_without_nodes += other.clusters_without_nodes;
    }
}

/// One host's three records, side by side.
#[derive(Debug, Clone, Default)]
pub struct HostRecords {
    pub namespace: String,
    pub name: String,
    /// The object ids under which its findings are filed.
    pub ids: Vec<String>,
    pub machine_set: Option<String>,
    pub zone: Option<String>,
    /// Its Cluster API Cluster.
    pub workload_cluster: Option<NamespacedName>,
    pub is_control_plane: bool,
    pub state: HostState,
    pub machine: Column,
    pub node: Column,
    /// Or its bare-metal host.
    pub vm: Column,
    pub is_metal: bool,
    pub timeline: Vec<(Timestamp, String)>,
}

/// A host at a glance, whatever its findings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum HostState {
    Ready,
    NotReady,
    /// It is being created or deleted.
    Changing,
    /// Its Node was not read, or it is only a VM.
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Default)]
pub struct Column {
    pub name: String,
    pub state: String,
    pub facts: Vec<String>,
}

impl HostRecords {
    pub fn third_record(&self) -> &'static str {
        if self.is_metal { "Host" } else { "VM" }
    }

    /// `wanted` is a name or an id, and may start with a kind or a namespace: `node/NAME`.
    pub fn goes_by(&self, wanted: &str) -> bool {
        let mut names = [&self.name, &self.node.name].into_iter().chain(&self.ids);
        names.any(|name| is_meant(wanted, &self.namespace, name))
    }
}
