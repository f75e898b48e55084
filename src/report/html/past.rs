//! What the auditor has done: the latest heals for the first screen, and its steps in full below.

use std::cmp::Reverse;
use std::collections::HashSet;

use maud::{Markup, html};

use super::glance::{Line, card};
use super::scene::Scene;
use crate::model::time::{hours, human};
use crate::model::{PastStep, SignedDuration};
use crate::report::history;
use crate::report::phrases::FILES_SOURCE;

const LATELY: SignedDuration = hours(24 * 7);
const MOST_STEPS: usize = 50;

/// Newest first.
fn steps<'a>(scenes: &'a [Scene<'a>]) -> Vec<(&'a Scene<'a>, &'a PastStep)> {
    let mut steps = Vec::new();
    for scene in scenes {
        let own = scene
            .report
            .history
            .iter()
            .flat_map(|history| &history.steps);
        steps.extend(own.rev().map(|step| (scene, step)));
    }
    steps.sort_by_key(|(_, step)| Reverse(step.at));
    steps
}

/// An object that has been fixed and still has a finding is not healed.
pub fn healed(scenes: &[Scene<'_>]) -> Markup {
    let mut passed_over: HashSet<(Option<&String>, &str)> = HashSet::new();
    for scene in scenes {
        let findings = scene.report.findings.iter().chain(scene.hidden);
        let open = findings.filter(|finding| finding.is_open());
        passed_over.extend(open.map(|finding| (scene.row.as_ref(), finding.object.id.as_str())));
    }
    let mut lines = Vec::new();
    for (scene, step) in steps(scenes) {
        let ago = scene.report.now.duration_since(step.at);
        let is_a_fix = step.is_a_fix();
        if is_a_fix && ago <= LATELY && passed_over.insert((scene.row.as_ref(), &step.id)) {
            let stuck = step
                .stuck_for()
                .map(|duration| format!(", after {}", human(duration)));
            lines.push(Line {
                tone: "well",
                title: step.name.clone(),
                aside: format!("{} ago", human(ago)),
                detail: format!("{}{}", step.action, stuck.unwrap_or_default()),
                anchor: "fixes".to_owned(),
            });
        }
    }
    let reports = || scenes.iter().map(|scene| scene.report);
    let mut sources = reports().flat_map(|report| &report.sources);
    let if_empty = if reports().any(|report| report.history.is_some()) {
        "Nothing in the last 7 days."
    } else if sources.any(|source| source.name == FILES_SOURCE) {
        "Files hold no history of fixes."
    } else {
        "The history of fixes was not read."
    };
    card("Healed lately", &lines, if_empty)
}

pub fn section(scenes: &[Scene<'_>]) -> Markup {
    let steps = steps(scenes);
    html! {
        @if !steps.is_empty() {
            details.more {
                summary { h2 { "Recent fixes" } }
                ul.panel.lines #fixes {
                    @for (scene, step) in steps.iter().take(MOST_STEPS) {
                        li {
                            b { (history::headline(step)) }
                            p.note {
                                (history::time_of(step))
                                @if let Some(cluster) = scene.label() { ", " (cluster) }
                                ". " (history::outcome(step)) "."
                                @if let Some(line) = history::waiver_line(step) { " " (line) }
                            }
                        }
                    }
                    @if steps.len() > MOST_STEPS {
                        li.note { "For the older ones, run " code { "machine-auditor history" } "." }
                    }
                }
            }
        }
    }
}
