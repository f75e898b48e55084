//! The faults that are too young to count. In an outage's first minutes, they are all that there is to see.

use maud::{Markup, html};

use super::glance::Line;
use super::scene::{Scene, object_name};
use crate::model::Recent;
use crate::model::text::{count, list};

const ANCHOR: &str = "recent";
const MOST_LISTED: usize = 200;

fn all<'a>(scenes: &'a [Scene<'a>]) -> Vec<(&'a Scene<'a>, &'a Recent)> {
    let of_scene = |scene: &'a Scene<'a>| {
        scene
            .report
            .recent
            .iter()
            .map(move |recent| (scene, recent))
    };
    scenes.iter().flat_map(of_scene).collect()
}

/// For the first screen.
pub fn line(scenes: &[Scene<'_>]) -> Option<Line> {
    let faults = all(scenes);
    let mut checks: Vec<String> = faults
        .iter()
        .map(|(_, finding)| finding.check.to_string())
        .collect();
    checks.sort();
    checks.dedup();
    (!faults.is_empty()).then(|| Line {
        tone: "zero",
        title: format!("{} too recent to count", count(faults.len(), "fault")),
        aside: String::new(),
        detail: list(&checks),
        anchor: ANCHOR.to_owned(),
    })
}

pub fn section(scenes: &[Scene<'_>]) -> Markup {
    let faults = all(scenes);
    html! {
        @if !faults.is_empty() {
            details.more {
                summary { h2 { "Too recent to count " small { (count(faults.len(), "fault")) } } }
                ul.panel.lines id=(ANCHOR) {
                    @for (scene, fault) in faults.iter().take(MOST_LISTED) {
                        li {
                            b { (object_name(&fault.object)) }
                            @if let Some(cluster) = scene.label() { " in " (cluster) }
                            " " code.kind { (fault.check) "/" (fault.cause) }
                            " " span.aside { (scene.age(fault.since)) }
                        }
                    }
                    @if faults.len() > MOST_LISTED {
                        li.note { "The JSON report has the other " (faults.len() - MOST_LISTED) "." }
                    }
                }
            }
        }
    }
}
