//! A fleet's clusters: a row for each, which opens on its faults.

use maud::{Markup, html};

use super::faults;
use super::scene::{Scene, row_anchor};
use super::verdict::Verdict;
use crate::model::text::count;
use crate::model::time::human;
use crate::model::{ClusterResult, FixStatus, Fleet, Report, Severity};
use crate::report::phrases::{caveats, heading, health_line};
use crate::report::tallies::unread_sources;

const TITLES: [&str; 5] = ["Critical", "Warning", "Oldest", "Held", "Unreadable"];

/// With more than this, the clusters that are well are folded away, so that the map is never far down.
const MOST_ROWS: usize = 10;

pub fn section(fleet: &Fleet, scenes: &[Scene<'_>]) -> Markup {
    // There is a scene for each cluster that was read, in the same order.
    let mut scenes_left = scenes.iter();
    let (mut shown, mut folded, mut folded_names) = (Vec::new(), Vec::new(), Vec::new());
    for cluster in &fleet.clusters {
        let row = row(cluster, cluster.audited().and_then(|_| scenes_left.next()));
        if fleet.clusters.len() > MOST_ROWS && Verdict::of_cluster(cluster) <= Verdict::WithoutCloud
        {
            folded.push(row);
            folded_names.push(names(cluster));
        } else {
            shown.push(row);
        }
    }
    let is_filtered = scenes.iter().any(|scene| !scene.hidden.is_empty());
    html! {
        section {
            (faults::title_and_filter("Clusters", scenes))
            div.panel {
                div.cluster.titles aria-hidden="true" {
                    span { "Cluster" }
                    @for title in TITLES { span { (title) } }
                }
                @for row in shown { (row) }
                @if !folded.is_empty() {
                    details.holder.rest data-name=(folded_names.join(" ")) {
                        summary {
                            (count(folded.len(), "cluster")) " with no finding"
                            @if is_filtered { " that matches" }
                            " " span.matches {}
                        }
                        div { @for row in folded { (row) } }
                    }
                }
            }
        }
    }
}

/// What the filter finds it by.
fn names(cluster: &ClusterResult) -> String {
    let context = cluster.context.as_deref().unwrap_or_default();
    format!("{} {context}", cluster.name())
}

fn row(cluster: &ClusterResult, scene: Option<&Scene<'_>>) -> Markup {
    let context = cluster
        .context
        .as_ref()
        .filter(|context| *context != cluster.name());
    html! {
        details.holder data-name=(names(cluster)) {
            summary.cluster {
                span.dot.(Verdict::of_cluster(cluster).tone()) {
                    b { (cluster.name()) }
                    @if let Some(context) = context { " " span.note { (context) } }
                    " " span.matches {}
                }
                @for (title, (tone, figure)) in TITLES.iter().zip(figures(scene.map(|shown| shown.report))) {
                    " " span.figure.(tone) data-title=(title) { (figure) }
                }
            }
            div.inside id=(row_anchor(cluster)) {
                @if let Err(why) = &cluster.outcome { p.notice { "It could not be read: " (why) } }
                @if let Some(scene) = scene {
                    p.note { (heading(scene.report)) ". " (health_line(scene.report)) }
                    @if !scene.faults.is_empty() { div.panel { (faults::list(scene)) } }
                    @for line in caveats(scene.report) { p.note { (line) } }
                }
            }
        }
    }
}

fn figures(report: Option<&Report>) -> [(&'static str, String); 5] {
    let dash = || ("zero", "-".to_owned());
    let Some(report) = report else {
        let everything = ("unread", "everything".to_owned());
        return [dash(), dash(), dash(), dash(), everything];
    };
    let number =
        |tone, number: usize| (if number == 0 { "zero" } else { tone }, number.to_string());
    [
        number("critical", report.count(Severity::Critical)),
        number("warning", report.count(Severity::Warning)),
        report
            .longest_fault()
            .map_or_else(dash, |age| ("plain", human(age))),
        number("plain", report.count_fixes(FixStatus::Held)),
        unread_sources(report).map_or_else(dash, |names| ("unread", names)),
    ]
}
