//! The Prometheus text of one finished report. Nothing is kept between renderings, so no series can linger.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use prometheus::{GaugeVec, Opts, Registry, TextEncoder};
use strum::VariantArray;

use super::counters;
use crate::model::text::printable;
use crate::model::{
    Action, Evaluation, Finding, Fix, FixStatus, Health, Impact, Object, Phase, Provider, Report,
    Severity, SourceStatus, Timestamp, Workload, text,
};

/// The findings that get series of their own, worst and oldest first.
const MOST_OBJECTS: usize = 200;
const LONGEST_LABEL: usize = 253;
const OBJECT_LABELS: [&str; 6] = [
    "check",
    "cause",
    "severity",
    "kind",
    "resource_namespace",
    "name",
];
const DETAIL_LABELS: [&str; 10] = [
    "machine_set",
    "blocker",
    "fix",
    "fix_status",
    "held_by",
    "api",
    "resource_cluster",
    "reason",
    "caused_by",
    "workloads_down",
];

/// How a pass went, whether or not it gave a report.
#[derive(Clone)]
pub struct Run {
    pub succeeded: bool,
    pub ended: Timestamp,
    pub duration: Duration,
    pub interval: Duration,
    pub cloud_requests: BTreeMap<(Provider, &'static str), u64>,
}

impl Run {
    /// A follow-up counts as part of its pass, or the gauges would show a pass that cost next to nothing.
    pub fn followed_by(&self, mut follow_up: Self) -> Self {
        follow_up.duration = follow_up.duration.max(self.duration);
        for (kind, count) in &self.cloud_requests {
            *follow_up.cloud_requests.entry(*kind).or_default() += count;
        }
        follow_up
    }
}

#[derive(Default)]
struct Gauges(Registry);

impl Gauges {
    fn add(
        &self,
        name: &str,
        help: &str,
        labels: &[&str],
        series: impl IntoIterator<Item = (Vec<String>, f64)>,
    ) {
        let Ok(gauge) = GaugeVec::new(Opts::new(name, help).namespace("machine_auditor"), labels)
        else {
            return;
        };
        for (values, value) in series {
            let values: Vec<String> = values
                .iter()
                .map(|text| printable(text).chars().take(LONGEST_LABEL).collect())
                .collect();
            if let Ok(series) = gauge.get_metric_with_label_values(&values) {
                series.set(value);
            }
        }
        let _ = self.0.register(Box::new(gauge));
    }

    fn single(&self, name: &str, help: &str, value: Option<f64>) {
        self.add(name, help, &[], value.map(|value| (Vec::new(), value)));
    }

    fn text(&self) -> String {
        TextEncoder::new()
            .encode_to_string(&self.0.gather())
            .unwrap_or_default()
    }
}

fn flag(is_set: bool) -> f64 {
    f64::from(u8::from(is_set))
}

/// Health is here, and not with the findings, since a pass that fails changes it.
pub fn of_run(run: &Run, health: Health) -> String {
    let gauges = Gauges::default();
    let states = Health::VARIANTS
        .iter()
        .map(|state| (vec![state.to_string()], flag(*state == health)));
    gauges.add(
        "health",
        "The cluster's health: 1 for the one state that it is in.",
        &["state"],
        states,
    );
    gauges.single(
        "last_pass_success",
        "Whether the latest pass completed.",
        Some(flag(run.succeeded)),
    );
    gauges.single(
        "last_pass_timestamp_seconds",
        "When the latest pass ended, completed or not.",
        Some(run.ended.as_second() as f64),
    );
    gauges.single(
        "pass_duration_seconds",
        "How long the latest pass took.",
        Some(run.duration.as_secs_f64()),
    );
    let requests = run
        .cloud_requests
        .iter()
        .map(|((provider, outcome), count)| {
            (
                vec![provider.to_string(), (*outcome).to_owned()],
                *count as f64,
            )
        });
    gauges.add(
        "cloud_requests",
        "Requests to clouds in the latest pass.",
        &["provider", "outcome"],
        requests,
    );
    gauges.text() + &of_process(run.interval)
}

/// What is known before the first pass ends.
pub fn of_process(interval: Duration) -> String {
    let gauges = Gauges::default();
    gauges.single(
        "schedule_interval_seconds",
        "The longest gap between two scheduled passes.",
        Some(interval.as_secs_f64()),
    );
    gauges.add(
        "build_info",
        "The auditor's version.",
        &["version"],
        [(vec![env!("CARGO_PKG_VERSION").to_owned()], 1.0)],
    );
    gauges.text()
}

pub fn of_report(report: &Report) -> String {
    let gauges = Gauges::default();
    gauges.single(
        "last_success_timestamp_seconds",
        "When a pass last completed. The findings are as old as this.",
        Some(report.now.as_second() as f64),
    );
    let fix_mode = if report.fixing.is_empty() {
        "report"
    } else {
        "fix"
    };
    gauges.add(
        "info",
        "The audited cluster, and whether fixes are on.",
        &["cluster_name", "fix_mode"],
        [(vec![report.cluster.clone(), fix_mode.to_owned()], 1.0)],
    );
    let mut open: Vec<&Finding> = report.open_findings().collect();
    // The followers of one outage must not take the series of what pages by itself.
    open.sort_by_key(|finding| finding.caused_by.is_some());
    add_objects(&gauges, report, &open);
    add_counts(&gauges, report, &open);
    add_census(&gauges, report);
    gauges.text()
        + &report
            .history
            .as_deref()
            .map(counters::of_history)
            .unwrap_or_default()
}

fn add_objects(gauges: &Gauges, report: &Report, open: &[&Finding]) {
    let shown = || open.iter().take(MOST_OBJECTS);
    let mut bearers: HashMap<_, usize> = HashMap::new();
    shown().for_each(|finding| {
        *bearers
            .entry((
                finding.check,
                &finding.object.namespace,
                &finding.object.name,
            ))
            .or_default() += 1
    });
    let labels = |finding: &Finding| {
        let object = &finding.object;
        let is_shared = bearers
            .get(&(finding.check, &object.namespace, &object.name))
            .is_some_and(|count| *count > 1);
        let name = if is_shared {
            format!("{:.100} ({})", object.name, object.id)
        } else {
            object.name.clone()
        };
        vec![
            finding.check.to_string(),
            finding.cause.to_string(),
            finding.severity.to_string(),
            object.kind.to_string(),
            object.namespace.clone(),
            name,
        ]
    };
    let dated = || shown().filter_map(|finding| Some((labels(finding), finding.since?)));
    let durations = dated().map(|(labels, since)| {
        (
            labels,
            report.now.duration_since(since).as_secs().max(0) as f64,
        )
    });
    gauges.add(
        "stuck_duration_seconds",
        "How long a finding had lasted at the last completed pass.",
        &OBJECT_LABELS,
        durations,
    );
    let starts = dated().map(|(labels, since)| (labels, since.as_second() as f64));
    gauges.add(
        "stuck_since_timestamp_seconds",
        "When a finding began.",
        &OBJECT_LABELS,
        starts,
    );

    let details = shown().map(|finding| {
        let held_by = finding
            .fix
            .iter()
            .flat_map(Fix::held_by)
            .map(|guard| guard.to_string())
            .collect::<Vec<_>>()
            .join(",");
        let api = finding.object.api.map(|api| api.to_string());
        let more = [
            finding.machine_set.clone(),
            finding.blocker.clone(),
            finding
                .fix
                .as_ref()
                .map(|fix| fix.action.to_string())
                .unwrap_or_default(),
            finding
                .fix_status()
                .map(|status| status.to_string())
                .unwrap_or_default(),
            held_by,
            api.unwrap_or_default(),
            finding.object.cluster.clone().unwrap_or_default(),
            finding
                .reason
                .map(|reason| reason.to_string())
                .unwrap_or_default(),
            finding
                .caused_by
                .as_ref()
                .map(|root| format!("{}/{}", root.check, root.object.name))
                .unwrap_or_default(),
            text::list(
                finding
                    .impact
                    .iter()
                    .flat_map(Impact::down)
                    .map(Workload::path),
            ),
        ];
        ([labels(finding), more.to_vec()].concat(), 1.0)
    });
    let detail_labels = [OBJECT_LABELS.as_slice(), &DETAIL_LABELS].concat();
    gauges.add(
        "stuck_info",
        "One series for each finding, with the words for a page.",
        &detail_labels,
        details,
    );
    let dropped = open
        .iter()
        .skip(MOST_OBJECTS)
        .filter(|finding| finding.caused_by.is_none())
        .count() as f64;
    gauges.single(
        "stuck_series_dropped",
        "Findings that no other explains, and that the cap on per-object series left out.",
        Some(dropped),
    );
}

fn add_counts(gauges: &Gauges, report: &Report, open: &[&Finding]) {
    let findings = report.checks.iter().flat_map(|(check, _)| {
        Severity::VARIANTS.iter().filter_map(move |severity| {
            let count = open
                .iter()
                .filter(|finding| finding.check == *check && finding.severity == *severity)
                .count();
            (report.is_evaluated(*check) || count > 0)
                .then(|| (vec![check.to_string(), severity.to_string()], count as f64))
        })
    });
    gauges.add(
        "findings",
        "Findings at the last completed pass. A check that could not run has no zero.",
        &["check", "severity"],
        findings,
    );
    let evaluated = report
        .checks
        .iter()
        .filter(|(_, evaluation)| *evaluation != Evaluation::NotApplicable)
        .map(|(check, _)| (vec![check.to_string()], flag(report.is_evaluated(*check))));
    gauges.add(
        "check_evaluated",
        "Whether a check had all the data that it needs. One that cannot apply has no series.",
        &["check"],
        evaluated,
    );
    let fixes = Action::VARIANTS.iter().flat_map(|action| {
        FixStatus::VARIANTS.iter().map(move |status| {
            let fixes = report
                .findings
                .iter()
                .filter_map(|finding| finding.fix.as_ref());
            let count = fixes
                .filter(|fix| fix.action == *action && fix.status == *status)
                .count();
            (vec![action.to_string(), status.to_string()], count as f64)
        })
    });
    gauges.add(
        "fixes",
        "Fixes at the last completed pass.",
        &["action", "status"],
        fixes,
    );
    let failed_cleanups = Action::VARIANTS.iter().map(|action| {
        let has_failed =
            |(_, fix): &&(Object, Fix)| fix.action == *action && fix.status == FixStatus::Failed;
        let count = report.cleanups.iter().filter(has_failed).count();
        (vec![action.to_string()], count as f64)
    });
    gauges.add(
        "failed_cleanups",
        "What an earlier fix left to finish or to undo, and that failed at the last completed pass.",
        &["action"],
        failed_cleanups,
    );
}

fn add_census(gauges: &Gauges, report: &Report) {
    let census = &report.census;
    let machines = Phase::VARIANTS.iter().map(|phase| {
        (
            vec![phase.to_string()],
            census.machines.get(phase).copied().unwrap_or_default() as f64,
        )
    });
    gauges.add(
        "machines",
        "Machines by phase. Any with a deletionTimestamp counts as Deleting.",
        &["phase"],
        machines,
    );
    let nodes = census.nodes.into_iter().flat_map(|all| {
        [
            ("true", census.ready_nodes),
            ("false", all.saturating_sub(census.ready_nodes)),
        ]
    });
    gauges.add(
        "nodes",
        "Nodes by readiness.",
        &["ready"],
        nodes.map(|(ready, count)| (vec![ready.to_owned()], count as f64)),
    );
    gauges.single(
        "instances",
        "VMs that carry this cluster's mark, or that it claims.",
        census.instances.as_ref().map(|ids| ids.len() as f64),
    );
    let read = report
        .sources
        .iter()
        .filter(|source| source.status != SourceStatus::Skipped);
    let sources = read.map(|source| {
        (
            vec![source.name.clone()],
            flag(source.status == SourceStatus::Complete),
        )
    });
    gauges.add(
        "source_up",
        "Whether a source was read whole. One that was not needed has no series.",
        &["source"],
        sources,
    );
}
