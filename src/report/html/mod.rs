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
mod room;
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
use room::{Room, fitted};
use scene::Scene;

pub fn render(audited: &Audited) -> String {
    fitted(|room| {
        let scene = Scene::alone(audited).abridged(room.findings);
        let lost_link = lost_link(std::slice::from_ref(&scene), Kind::File);
        frame::page(
            Kind::File,
            &audited.report.cluster,
            html! { (lost_link) (cluster(scene, room)) },
        )
    })
}

/// The daemon's page, which keeps itself up to date. `notice` stands above everything, such as why the report is old.
pub fn render_status(audited: Option<&Audited>, notice: Option<&str>) -> String {
    fitted(|room| {
        let scene = audited.map(|audited| Scene::alone(audited).abridged(room.findings));
        let body = html! {
            (lost_link(scene.as_slice(), Kind::Status))
            // A browser does not reload a page that is open at a link.
            @if let Some(scene) = &scene {
                noscript { p.notice.mild.pinned { "Scripts are off. This page is of " (scene.report.now.strftime("%Y-%m-%d %H:%M UTC")) "; reload it for a newer one." } }
            }
            @if let Some(notice) = notice { p.notice role="alert" { (notice) } }
            @if let Some(scene) = scene { (cluster(scene, room)) }
        };
        let name = audited.map_or("", |audited| &audited.report.cluster);
        frame::page(Kind::Status, name, body)
    })
}

/// What the script shows while the reader is at a link that leads nowhere.
fn lost_link(scenes: &[Scene<'_>], kind: Kind) -> Markup {
    let is_whole = |scene: &Scene<'_>| {
        scene.hidden.is_empty()
            && scene
                .report
                .findings
                .iter()
                .all(|finding| scene.lists(finding))
    };
    let is_blind = |scene: &Scene<'_>| scene.report.broken_sources().next().is_some();
    let words = match kind {
        _ if scenes.is_empty() && kind == Kind::Status => {
            "No pass has completed yet. This link opens as soon as one has."
        }
        _ if !scenes.iter().all(is_whole) => {
            "This link's finding is not listed here. It has ended, or is among those that the page leaves out."
        }
        Kind::File => "This link leads to a finding that is not in this report.",
        Kind::Status if scenes.iter().any(is_blind) => {
            "This link's finding no longer shows, but not everything could be read, so it may not have ended."
        }
        Kind::Status => "This link's finding has ended.",
    };
    html! { p.notice.mild.pinned #gone role="status" hidden { (words) } }
}

pub fn render_fleet(fleet: &Fleet) -> String {
    fitted(|room| of_fleet(fleet, room))
}

fn of_fleet(fleet: &Fleet, room: Room) -> String {
    let ill = fleet
        .audited()
        .filter(|audited| !audited.report.findings.is_empty())
        .count();
    let total: usize = fleet
        .audited()
        .map(|audited| audited.report.findings.len())
        .sum();
    let share = if total <= room.findings {
        total
    } else {
        (room.findings / ill.max(1)).max(1)
    };
    // The clusters are worst first.
    let mut left = room.findings;
    let abridge = |scene| {
        let scene = Scene::abridged(scene, share.min(left));
        left = left.saturating_sub(share.min(scene.report.findings.len()));
        scene
    };
    let scenes: Vec<Scene<'_>> = fleet
        .clusters
        .iter()
        .filter_map(Scene::in_fleet)
        .map(abridge)
        .collect();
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
        (lost_link(&scenes, Kind::File))
        (heading(&title, &scenes, verdict.unwrap_or(Verdict::Unknown), &facts))
        (first_screen(&scenes, &gaps, read))
        (clusters::section(fleet, &scenes))
        (map::section(&scenes, room))
        (recent::section(&scenes))
        (past::section(&scenes))
        (gaps::section(&gaps))
    };
    frame::page(Kind::File, &title, body)
}

fn cluster(scene: Scene<'_>, room: Room) -> Markup {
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
        (map::section(scenes, room))
        (recent::section(scenes))
        (past::section(scenes))
        (gaps::section(&gaps))
        (map::every_host(&scene, room))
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
