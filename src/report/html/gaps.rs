//! What could not be read or checked, and so what the page's silence does not vouch for.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::glance::{Line, card};
use super::scene::Scene;
use crate::model::text::{count, list};
use crate::model::{Check, Fleet, Report, SourceStatus};
use crate::report::phrases::what_checks_lacked;
use crate::report::phrases::{CAPTURE_TIME_SOURCE, FILES_SOURCE, gap_detail, source_names};

const ANCHOR: &str = "unchecked";

pub struct Gap<'a> {
    tone: &'static str,
    title: String,
    detail: String,
    /// On a page of several clusters, those that have it.
    clusters: Vec<&'a str>,
}

/// Whole clusters first, then sources, then checks. What several clusters share is told once.
pub fn find<'a>(scenes: &'a [Scene<'a>], fleet: Option<&Fleet>) -> Vec<Gap<'a>> {
    let mut sources: BTreeMap<(Vec<&str>, &str), Vec<&str>> = BTreeMap::new();
    let mut checks: BTreeMap<(Vec<Check>, String), Vec<&str>> = BTreeMap::new();
    for scene in scenes {
        let report = scene.report;
        let guessed_time = report.sources.iter();
        let guessed_time = guessed_time.filter(|source| source.name == CAPTURE_TIME_SOURCE);
        // A collector leaves out several kinds for one reason.
        let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for source in report.broken_sources().chain(guessed_time) {
            let names = by_reason.entry(gap_detail(source)).or_default();
            names.push(&source.name);
        }
        for (detail, names) in by_reason {
            let clusters = sources.entry((names, detail)).or_default();
            clusters.extend(scene.label());
        }
        let skipped: Vec<Check> = report.unevaluated().collect();
        if !skipped.is_empty() {
            checks
                .entry((skipped, what_checks_lacked(report)))
                .or_default()
                .extend(scene.label());
        }
    }
    let unread = fleet.into_iter().flat_map(Fleet::unread);
    let unread = unread.map(|(cluster, why)| Gap {
        tone: "unread",
        title: format!("Cluster {}", cluster.name()),
        detail: why.to_owned(),
        clusters: Vec::new(),
    });
    let sources = sources.into_iter().map(|((names, detail), clusters)| Gap {
        tone: "unread",
        title: match names.as_slice() {
            [CAPTURE_TIME_SOURCE] => "No capture time".to_owned(),
            names => format!("Not wholly read: {}", source_names(names)),
        },
        detail: detail.to_owned(),
        clusters,
    });
    let checks = checks.into_iter().map(|((checks, why), clusters)| {
        let names: Vec<String> = checks.iter().map(Check::to_string).collect();
        Gap {
            tone: "zero",
            title: format!("{} lacked data", count(checks.len(), "check")),
            detail: format!("{why} So these did not run in full: {}.", names.join(", ")),
            clusters,
        }
    });
    unread.chain(sources).chain(checks).collect()
}

pub fn first_few(gaps: &[Gap<'_>]) -> Markup {
    let line = |gap: &Gap<'_>| Line {
        tone: gap.tone,
        title: gap.title.clone(),
        aside: match gap.clusters.len() {
            0 => String::new(),
            number => count(number, "cluster"),
        },
        detail: gap.detail.clone(),
        anchor: ANCHOR.to_owned(),
    };
    let lines: Vec<Line> = gaps.iter().map(line).collect();
    card("Not checked", &lines, "Nothing. Every check had its data.")
}

pub fn section(gaps: &[Gap<'_>]) -> Markup {
    html! {
        @if !gaps.is_empty() {
            details.more {
                summary { h2 { "Not checked" } }
                ul.panel.lines id=(ANCHOR) {
                    @for gap in gaps {
                        li {
                            b { (gap.title) }
                            @if !gap.clusters.is_empty() { " in " (list(&gap.clusters)) }
                            p.note { (gap.detail) }
                        }
                    }
                }
            }
        }
    }
}

/// Files that were read only in part are a gap, and are told as one.
pub fn files_read(report: &Report) -> Markup {
    let mut sources = report.sources.iter();
    let files = sources
        .find(|source| source.name == FILES_SOURCE && source.status == SourceStatus::Complete);
    html! { @if let Some(files) = files { footer.note { "Files: " (files.detail) "." } } }
}
