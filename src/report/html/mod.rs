//! The page: one file that asks for nothing outside itself, and can be read with scripts off.
//!
//! Every word goes through `maud`, which escapes it. The only script is `page.js`, which the page's policy names by its hash.

mod anchor;
mod clusters;
mod faults;
mod finding;
mod frame;
mod gaps;
mod glance;
mod map;
mod past;
mod recent;
mod scene;
mod verdict;

use maud::{Markup, html};

use super::phrases::fix_line;
use super::tallies::hidden_line;
use crate::model::text::count;
use crate::model::{Audited, FixStatus, Fleet, Report, Severity};
use crate::report::html::verdict::Verdict;
use crate::report::phrases::health_line;
use frame::Kind;
use gaps::Gap;
use glance::Tile;
use scene::Scene;

pub fn render(audited: &Audited) -> String {
    frame::page(
        Kind::File,
        &audited.report.cluster,
        cluster(Scene::alone(audited).abridged()),
    )
}

/// The daemon's page, which keeps itself up to date. `notice` stands above everything, such as why the report is old.
pub fn render_status(audited: Option<&Audited>, notice: Option<&str>) -> String {
    let body = html! {
        @if let Some(notice) = notice { p.notice role="alert" { (notice) } }
        @if let Some(audited) = audited { (cluster(Scene::alone(audited).abridged())) }
    };
    let name = audited.map_or("", |audited| &audited.report.cluster);
    frame::page(Kind::Status, name, body)
}

pub fn render_fleet(fleet: &Fleet) -> String {
    let scenes: Vec<Scene<'_>> = fleet.clusters.iter().filter_map(Scene::in_fleet).collect();
    let reports = || fleet.audited().map(|audited| &audited.report);
    let title = count(fleet.clusters.len(), "cluster");
    let verdict = fleet.clusters.iter().map(Verdict::of_cluster).max();
    let facts = [count(reports().map(machines).sum(), "Machine")];
    let gaps = gaps::find(&scenes, Some(fleet));
    let read = Tile::share(
        "Clusters read",
        scenes.len(),
        fleet.clusters.len(),
        "unread",
    );
    let body = html! {
        (heading(&title, &scenes, verdict.unwrap_or(Verdict::Unknown), &facts))
        (first_screen(&scenes, &gaps, read))
        (clusters::section(fleet, &scenes))
        (map::section(&scenes))
        (recent::section(&scenes))
        (past::section(&scenes))
        (gaps::section(&gaps))
    };
    frame::page(Kind::File, &title, body)
}

fn cluster(scene: Scene<'_>) -> Markup {
    let report = scene.report;
    let census = &report.census;
    let vms = census.instances.as_ref();
    let facts = [
        count(machines(report), "Machine"),
        census
            .nodes
            .map_or("Nodes not read".to_owned(), |all| count(all, "Node")),
        vms.map_or("VMs not read".to_owned(), |ids| count(ids.len(), "VM")),
    ];
    let nodes = match census.nodes {
        Some(all) => Tile::share("Nodes Ready", census.ready_nodes, all, "plain"),
        None => Tile::unknown("Nodes Ready"),
    };
    let scenes = std::slice::from_ref(&scene);
    let gaps = gaps::find(scenes, None);
    html! {
        (heading(scene.name, scenes, Verdict::of(report), &facts))
        (first_screen(scenes, &gaps, nodes))
        @if !report.findings.is_empty() {
            section {
                (faults::title_and_filter("Faults", scenes))
                div.panel { (faults::list(&scene)) }
                p.note { (fix_line(report)) }
            }
        }
        (map::section(scenes))
        (recent::section(scenes))
        (past::section(scenes))
        (gaps::section(&gaps))
        (map::every_host(&scene))
        (gaps::files_read(report))
    }
}

fn heading(title: &str, scenes: &[Scene<'_>], verdict: Verdict, facts: &[String]) -> Markup {
    let time = scenes.iter().map(|scene| scene.report.now).max();
    let hidden = scenes.iter().map(|scene| scene.hidden.len()).sum();
    html! {
        header {
            p.brand {
                "machine-auditor"
                @if let Some(time) = time { " · " (time.strftime("%Y-%m-%d %H:%M UTC")) }
            }
            h1 { (title) " " (verdict.badge()) }
            p.note {
                (facts.join(" · "))
                @if let Some(line) = recent::line(scenes) { " · " a href={ "#" (line.anchor) } { (line.title) } }
            }
        }
        @if let ([scene], Verdict::Unknown) = (scenes, verdict) { p.notice.mild { (health_line(scene.report)) } }
        @if let Some(line) = hidden_line(hidden) { p.notice.mild { (line) } }
    }
}

fn first_screen(scenes: &[Scene<'_>], gaps: &[Gap<'_>], last_tile: Tile) -> Markup {
    let total = |of: &dyn Fn(&Report) -> usize| scenes.iter().map(|scene| of(scene.report)).sum();
    let findings = |severity| total(&|report| report.count(severity));
    let fixes = |status| total(&|report| report.count_fixes(status));
    let tiles = [
        Tile::new("Critical", findings(Severity::Critical), "critical"),
        Tile::new("Warning", findings(Severity::Warning), "warning"),
        Tile::new("Info", findings(Severity::Info), "info"),
        Tile::new("Fixes ready", fixes(FixStatus::Ready), "plain"),
        Tile::new("Fixes held", fixes(FixStatus::Held), "plain"),
        last_tile,
    ];
    let mut worst = glance::worst(scenes);
    if worst.len() < glance::CARD_LINES {
        worst.extend(recent::line(scenes));
    }
    html! {
        (glance::tiles(&tiles))
        div.cards {
            (glance::card("Worst faults", &worst, "None was found."))
            (past::healed(scenes))
            (gaps::first_few(gaps))
        }
    }
}

fn machines(report: &Report) -> usize {
    report.census.machines.values().sum()
}
