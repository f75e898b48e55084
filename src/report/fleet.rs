//! Several clusters for a terminal: a row for each, worst first, and then the findings of each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::phrases::caveats;
use super::table;
use super::tallies::{fleet_heading, hidden_line, unread_sources};
use super::terminal::{Ink, Terminal, width_of};
use crate::model::text::list;
use crate::model::time::human;
use crate::model::{ClusterResult, FixStatus, Fleet, Health, Report, Severity};

const HEADER: [&str; 8] = [
    "CLUSTER",
    "HEALTH",
    "CRITICAL",
    "WARNING",
    "OLDEST",
    "HELD",
    "UNREADABLE",
    "CONTEXT",
];

type Cells = [(Ink, String); 8];

pub fn render(fleet: &Fleet, terminal: Terminal) -> String {
    let mut text = terminal.paragraph(0, Ink::Bold, &fleet_heading(fleet)) + "\n";
    text += &overview(fleet, terminal);
    for cluster in &fleet.clusters {
        let body = match &cluster.outcome {
            Err(why) => terminal.paragraph(0, Ink::Red, &format!("It could not be read: {why}")),
            Ok(audited) if audited.report.findings.is_empty() => continue,
            Ok(audited) => table::findings(&audited.report, terminal),
        };
        let title = cluster.context.as_deref().unwrap_or(&cluster.fallback_name);
        text += "\n";
        text += &terminal.paragraph(0, Ink::Bold, &format!("== {title}"));
        text += &body;
    }
    for (clusters, lines) in shared_caveats(fleet) {
        let whose = match clusters.len() {
            all if all == fleet.clusters.len() => "every cluster".to_owned(),
            _ => list(clusters),
        };
        text += "\n";
        text += &terminal.paragraph(0, Ink::Faint, &format!("In {whose}:"));
        for line in lines {
            text += &terminal.paragraph(2, Ink::Faint, &line);
        }
    }
    let hidden = fleet.audited().map(|audited| audited.hidden.len()).sum();
    for line in hidden_line(hidden).into_iter().chain(next_step(fleet)) {
        text += "\n";
        text += &terminal.paragraph(0, Ink::Bold, &line);
    }
    text
}

/// What was not read or checked, and where. Thirty clusters that lack the same thing are told of once.
fn shared_caveats(fleet: &Fleet) -> Vec<(Vec<&str>, Vec<String>)> {
    let mut clusters_of: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for cluster in &fleet.clusters {
        let report = cluster.audited().map(|audited| &audited.report);
        for line in report.into_iter().flat_map(caveats) {
            clusters_of.entry(line).or_default().push(cluster.name());
        }
    }
    let mut lines_of: BTreeMap<Vec<&str>, Vec<String>> = BTreeMap::new();
    for (line, clusters) in clusters_of {
        lines_of.entry(clusters).or_default().push(line);
    }
    let mut shared = Vec::from_iter(lines_of);
    shared.sort_by_key(|(clusters, _)| Reverse(clusters.len()));
    shared
}

fn next_step(fleet: &Fleet) -> Option<String> {
    let has_findings = |cluster: &&ClusterResult| {
        let audited = cluster.audited();
        audited.is_some_and(|audited| !audited.report.findings.is_empty())
    };
    let flag = match fleet.clusters.iter().find(has_findings)?.context {
        Some(_) => "--context CONTEXT",
        None => "--from PATH",
    };
    Some(format!(
        "For the evidence and the next step: machine-auditor explain NAME {flag}"
    ))
}

fn overview(fleet: &Fleet, terminal: Terminal) -> String {
    let rows: Vec<Cells> = fleet.clusters.iter().map(cells).collect();
    let mut widths = HEADER.map(str::len).to_vec();
    for row in &rows {
        for (width, (_, text)) in widths.iter_mut().zip(row) {
            *width = width_of(text).max(*width);
        }
    }
    // A context as `oc login` names it is very long, and each cluster's own part repeats it.
    let is_too_wide =
        |widths: &[usize]| widths.iter().map(|width| width + 2).sum::<usize>() - 2 > terminal.width;
    if is_too_wide(&widths)
        || fleet
            .clusters
            .iter()
            .all(|cluster| cluster.context.is_none())
    {
        widths.pop();
    }
    if is_too_wide(&widths) {
        return rows.iter().map(|row| stacked(row, terminal)).collect();
    }
    let header = HEADER.map(|title| (Ink::Faint, title.to_owned()));
    std::iter::once(&header)
        .chain(&rows)
        .map(|row| terminal.row(row, &widths))
        .collect()
}

/// For a terminal too narrow for the columns.
fn stacked([(_, name), figures @ .., _]: &Cells, terminal: Terminal) -> String {
    let told: Vec<String> = figures
        .iter()
        .zip(HEADER.iter().skip(1))
        .filter(|((ink, _), _)| *ink != Ink::Faint)
        .map(|((_, figure), title)| format!("{} {figure}", title.to_lowercase()))
        .collect();
    let line = told.join(", ");
    terminal.paragraph(0, Ink::Bold, name) + &terminal.paragraph(2, Ink::Plain, &line)
}

fn health(cluster: &ClusterResult) -> String {
    let lacks_cloud = cluster
        .audited()
        .is_some_and(|audited| audited.report.unread_cloud.is_some());
    match cluster.health() {
        Health::Well if lacks_cloud => "well, no VMs read".to_owned(),
        health => health.to_string(),
    }
}

fn cells(cluster: &ClusterResult) -> Cells {
    let [critical, warning, oldest, held, unreadable] = match cluster.audited() {
        Some(audited) => figures(&audited.report),
        None => [
            dash(),
            dash(),
            dash(),
            dash(),
            (Ink::Red, "everything".to_owned()),
        ],
    };
    [
        (Ink::Bold, cluster.name().to_owned()),
        (Ink::of_health(cluster.health()), health(cluster)),
        critical,
        warning,
        oldest,
        held,
        unreadable,
        (Ink::Plain, cluster.context.clone().unwrap_or_default()),
    ]
}

fn figures(report: &Report) -> [(Ink, String); 5] {
    let number = |ink, count: usize| (if count == 0 { Ink::Faint } else { ink }, count.to_string());
    [
        number(Ink::Red, report.count(Severity::Critical)),
        number(Ink::Yellow, report.count(Severity::Warning)),
        report
            .longest_fault()
            .map_or_else(dash, |age| (Ink::Plain, human(age))),
        number(Ink::Yellow, report.count_fixes(FixStatus::Held)),
        unread_sources(report).map_or_else(dash, |names| (Ink::Yellow, names)),
    ]
}

fn dash() -> (Ink, String) {
    (Ink::Faint, "-".to_owned())
}
