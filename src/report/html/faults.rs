//! The faults, grouped as in the table and closed, and the filter above them.

use std::collections::{BTreeSet, HashMap};

use maud::{Markup, html};

use super::anchor::anchor;
use super::finding;
use super::scene::{Scene, object_name, title};
use crate::model::ObjectKind;
use crate::model::text::{self, count};
use crate::model::{Check, Finding, Fix, FixStatus};
use crate::report::groups::Row;
use crate::report::phrases::kind_of_fault;

/// Any more are folded away, so that the map is never far down.
const MOST_ROWS: usize = 10;

/// The script reveals the filter, which could do nothing without it.
pub fn title_and_filter(title: &str, scenes: &[Scene<'_>]) -> Markup {
    let findings = || scenes.iter().flat_map(|scene| &scene.report.findings);
    let checks: BTreeSet<Check> = findings().map(|finding| finding.check).collect();
    html! {
        div.bar {
            h2 { (title) " " small #shown aria-live="polite" { (count(findings().count(), "finding")) } }
            @if !checks.is_empty() {
                div.filter role="search" {
                    input #words type="search" placeholder="Name, zone, MachineSet or any text" aria-label="Filter by text";
                    select #severity aria-label="Filter by severity" {
                        option value="" { "Any severity" }
                        option value="warning critical" { "Warning or worse" }
                        option value="critical" { "Critical" }
                    }
                    select #check aria-label="Filter by check" {
                        option value="" { "Any check" }
                        @for check in checks { option { (check) } }
                    }
                }
            }
        }
    }
}

pub fn list(scene: &Scene<'_>) -> Markup {
    let faults: Vec<&Row<'_>> = scene
        .faults
        .iter()
        .filter(|fault| scene.lists(fault.first))
        .collect();
    let (shown, rest) = faults.split_at(faults.len().min(MOST_ROWS));
    let unlisted = scene
        .report
        .findings
        .iter()
        .filter(|finding| !scene.lists(finding))
        .count();
    let owner = scene.row.as_deref().unwrap_or_default();
    html! {
        @if unlisted > 0 {
            p.note { "This page leaves out " (count(unlisted, "finding")) ", which are in its counts and in the JSON report." }
        }
        @for fault in shown { (row(scene, fault)) }
        @if !rest.is_empty() {
            details.holder.rest {
                summary { (count(rest.len(), "more fault")) " " span.matches {} }
                div id=(anchor("more", "faults", &[owner])) {
                    @for fault in rest { (row(scene, fault)) }
                }
            }
        }
    }
}

fn row(scene: &Scene<'_>, fault: &Row<'_>) -> Markup {
    let first = fault.first;
    let line = html! {
        summary.row {
            (severity(first))
            span.what {
                @if fault.follows { span.note { "└ " } }
                b { (title(fault)) }
                @if let Some(place) = scene.place_of(fault) { " in " (place) }
                " " code.kind {
                    (first.check) "/" (first.cause)
                    @if let Some(reason) = first.reason { " " span.reason { (reason) } }
                }
                " " span.matches {}
            }
            " " span.state {
                @if let Some(fix) = &first.fix {
                    span.fix.(fix.status) { (fix_in_brief(fix)) } " "
                }
                span.age { (scene.age(first.since)) }
            }
            @for summary in fault.summaries() { " " span.why { (summary) } }
            @if let Some(note) = fault.impact_note() { " " span.why { (note) } }
            @if let Some(note) = fault.echo_note() { " " span.why.note { (note) } }
        }
    };
    let echoes = fault.echoes.iter().map(|echo| (&echo.object.id, *echo));
    let echoes: HashMap<&String, &Finding> = echoes.collect();
    let entry = |finding: &Finding, line| {
        entry(
            scene,
            (finding, fault),
            echoes.get(&finding.object.id).copied(),
            line,
        )
    };
    if fault.members.len() == 1 {
        return entry(first, line);
    }
    html! {
        details.holder {
            (line)
            div.members id=(scene.anchor_of_fault(fault)) {
                @for member in fault.members.iter().filter(|member| scene.lists(member)) {
                    (entry(member, member_line(scene, member)))
                }
            }
        }
    }
}

/// The anchor is on the part that is folded away, because a browser unfolds that for a link without any script.
fn entry(
    scene: &Scene<'_>,
    (finding, fault): (&Finding, &Row<'_>),
    echo: Option<&Finding>,
    line: Markup,
) -> Markup {
    let own_zone =
        (finding.object.kind == ObjectKind::Zone).then_some(finding.object.name.as_str());
    let zone = scene
        .host_of(finding)
        .and_then(|host| scene.zone_of(host))
        .or(own_zone);
    let group = (fault.members.len() == 1).then(|| scene.anchor_of_group(fault));
    let words_to_find = [
        scene.label().unwrap_or_default(),
        zone.unwrap_or_default(),
        &finding.machine_set,
        &kind_of_fault(finding),
    ]
    .join(" ");
    html! {
        details.finding data-severity=(finding.severity) data-check=(finding.check) data-words=(words_to_find)
            data-set=(finding.machine_set) data-zone=[zone] data-group=[group] {
            (line)
            (finding::body(scene, finding, echo))
        }
    }
}

fn member_line(scene: &Scene<'_>, finding: &Finding) -> Markup {
    let zone = scene.host_of(finding).and_then(|host| scene.zone_of(host));
    html! {
        summary.member {
            (severity(finding)) span.name { (object_name(&finding.object)) }
            " " span.note { @if let Some(zone) = zone { (zone) } }
            " " span.age { (scene.age(finding.since)) }
        }
    }
}

fn fix_in_brief(fix: &Fix) -> String {
    match fix.status {
        FixStatus::Held if !fix.held_by().is_empty() => {
            format!("{} held by {}", fix.action, text::list(fix.held_by()))
        }
        status => format!("{} {status}", fix.action),
    }
}

fn severity(finding: &Finding) -> Markup {
    html! {
        @if finding.is_open() { span.badge.(finding.severity) { (finding.severity) } }
        @else if finding.is_healed { span.badge.well { "healed" } }
        @else { span.badge.zero { "earlier" } }
        " "
    }
}
