//! The map: one cell for each host, by zone and MachineSet, so that faults with one cause stand together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use maud::{Markup, html};

use super::room::Room;
use super::scene::Scene;
use crate::model::text::count;
use crate::model::{Finding, HostRecords, HostState, NamespacedName, Severity};

/// What a cell says, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shade {
    Ready,
    Unknown,
    Changing,
    NotReady,
    Recent,
    Found(Severity),
}

struct Cell<'a> {
    host: &'a HostRecords,
    shade: Shade,
    finding: Option<&'a Finding>,
    /// None where a filter has left its finding off the page.
    anchor: Option<String>,
}

/// The control plane first, then the MachineSets, then the rest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pool<'a> {
    ControlPlane,
    MachineSet(&'a str),
    Standalone,
    NoMachine,
}

type Pools<'a> = BTreeMap<Pool<'a>, Vec<Cell<'a>>>;
type Zone<'a> = (Option<&'a str>, Pools<'a>);

/// The hosts of one cluster. A management cluster has one more for each of its workload clusters.
struct Area<'a> {
    scene: &'a Scene<'a>,
    workload_cluster: Option<&'a NamespacedName>,
    zones: Vec<Zone<'a>>,
}

/// What is left of the room on the map.
struct Budget {
    pools_left: std::cell::Cell<usize>,
    pools_left_out: usize,
    cells_of_a_pool: usize,
}

impl Budget {
    fn new(sizes: &[usize], room: Room) -> Self {
        let mut most = sizes.iter().copied().max().unwrap_or_default();
        while most > 1 && sizes.iter().map(|size| most.min(*size)).sum::<usize>() > room.cells() {
            most = most * 3 / 4;
        }
        Self {
            pools_left: room.pools().into(),
            pools_left_out: sizes.len().saturating_sub(room.pools()),
            cells_of_a_pool: most,
        }
    }

    fn has_pools(&self) -> bool {
        self.pools_left.get() > 0
    }

    fn take_pool(&self) -> bool {
        self.pools_left
            .replace(self.pools_left.get().saturating_sub(1))
            > 0
    }
}

impl Cell<'_> {
    /// A young fault alone is not enough: every Machine of a scale-up has one until its Node joins.
    fn is_in_trouble(&self) -> bool {
        self.finding.is_some() || self.host.state == HostState::NotReady
    }
}

impl Area<'_> {
    fn title(&self) -> String {
        match (self.workload_cluster, self.scene.label()) {
            (Some(workload), Some(manager)) => format!("{workload} in {manager}"),
            (Some(workload), None) => workload.to_string(),
            (None, _) => self.scene.name.to_owned(),
        }
    }

    /// What the names of its MachineSets usually start with.
    fn prefix(&self) -> &str {
        self.workload_cluster
            .map_or(self.scene.name, |cluster| &cluster.name)
    }

    fn shades(&self) -> impl Iterator<Item = Shade> {
        let pools = self.zones.iter().flat_map(|(_, pools)| pools.values());
        pools.flatten().map(|cell| cell.shade)
    }
}

impl Shade {
    fn class_and_meaning(self) -> (&'static str, &'static str) {
        match self {
            Self::Ready => ("ok", "Ready"),
            Self::Unknown => ("blind", "No Node seen"),
            Self::Changing => ("moving", "Joining or leaving"),
            Self::NotReady => ("down", "Not Ready, no finding"),
            Self::Recent => ("young", "Too recent to count"),
            Self::Found(Severity::Info) => ("info", "Info"),
            Self::Found(Severity::Warning) => ("warning", "Warning"),
            Self::Found(Severity::Critical) => ("critical", "Critical"),
        }
    }
}

impl<'a> Pool<'a> {
    fn of(host: &'a HostRecords) -> Self {
        match &host.machine_set {
            _ if host.is_control_plane => Self::ControlPlane,
            Some(name) => Self::MachineSet(name),
            None if host.machine.name.is_empty() => Self::NoMachine,
            None => Self::Standalone,
        }
    }

    fn name(self, cluster: &str) -> &'a str {
        match self {
            Self::ControlPlane => "control plane",
            Self::MachineSet(name) => {
                let short = name.strip_prefix(cluster);
                short
                    .and_then(|rest| rest.strip_prefix('-'))
                    .unwrap_or(name)
            }
            Self::Standalone => "no MachineSet",
            Self::NoMachine => "no Machine",
        }
    }
}

pub fn section(scenes: &[Scene<'_>], room: Room) -> Markup {
    let hosts: usize = scenes.iter().map(|scene| scene.hosts.len()).sum();
    let areas: Vec<Area<'_>> = scenes.iter().flat_map(areas).collect();
    let shades: BTreeSet<Shade> = areas.iter().flat_map(Area::shades).collect();
    let pools = areas
        .iter()
        .flat_map(|area| &area.zones)
        .flat_map(|(_, pools)| pools.values());
    let budget = Budget::new(&pools.map(Vec::len).collect::<Vec<_>>(), room);
    let is_fleet = areas.len() > 1 || scenes.iter().any(|scene| scene.row.is_some());
    let size = match hosts {
        0..=120 if !is_fleet => "large",
        0..=1000 => "medium",
        _ => "small",
    };
    html! {
        @if hosts > 0 {
            section.map.(size).fleet[is_fleet] #map {
                div.bar {
                    h2 { "Map " small { (count(hosts, "host")) } }
                    p.legend {
                        @for (class, meaning) in shades.iter().rev().map(|shade| shade.class_and_meaning()) {
                            span { i class=(class) {} (meaning) } " "
                        }
                    }
                }
                @if budget.pools_left_out > 0 { p.note { "The map leaves out " (count(budget.pools_left_out, "group")) " of hosts." } }
                div.zones {
                    @for area in areas.iter().take_while(|_| budget.has_pools()) {
                        @if is_fleet {
                            div.panel {
                                @match &area.scene.row {
                                    Some(row) => a href={ "#" (row) } { (area.title()) },
                                    None => b { (area.title()) },
                                }
                                @for zone in area.zones.iter().take_while(|_| budget.has_pools()) { (of_zone(area, zone, &budget)) }
                            }
                        } @else {
                            @for zone in area.zones.iter().take_while(|_| budget.has_pools()) { div.panel { (of_zone(area, zone, &budget)) } }
                        }
                    }
                }
            }
        }
    }
}

fn of_zone(area: &Area<'_>, (name, pools): &Zone<'_>, budget: &Budget) -> Markup {
    let cells = || pools.values().flatten();
    let troubled = || cells().filter(|cell| cell.is_in_trouble());
    let worst = troubled().map(|cell| cell.shade).max();
    let is_outage = troubled().count() > 1 && troubled().count() * 2 > cells().count();
    let title = match *name {
        // Azure's zones are numbers.
        Some(name) if name.parse::<u8>().is_ok() => format!("Zone {name}"),
        Some(name) => name.to_owned(),
        None if area.zones.len() == 1 => "All hosts".to_owned(),
        None => "No zone".to_owned(),
    };
    html! {
        div.zone.outage[is_outage] {
            h3 {
                span { (title) } " "
                @match worst {
                    Some(shade) => small class=(shade.class_and_meaning().0) {
                        (troubled().count()) " of " (cells().count()) span { " in trouble" }
                    },
                    None => small { (count(cells().count(), "host")) },
                }
            }
            div.pools {
                @for (pool, cells) in pools.iter().take_while(|_| budget.take_pool()) {
                    div.pool title=(pool.name(area.prefix())) {
                        p { (pool.name(area.prefix())) @if cells.len() > budget.cells_of_a_pool { ", the worst " (budget.cells_of_a_pool) " of " (cells.len()) } }
                        div.cells { @for cell in cells.iter().take(budget.cells_of_a_pool) { (of_cell(cell)) } }
                    }
                }
            }
        }
    }
}

fn of_cell(cell: &Cell<'_>) -> Markup {
    let (class, meaning) = cell.shade.class_and_meaning();
    let title = match cell.finding {
        Some(finding) => format!("{}: {}/{}", cell.host.name, finding.check, finding.cause),
        None => format!("{}: {meaning}", cell.host.name),
    };
    html! {
        @match &cell.anchor {
            // The list of faults has the same links, and thousands of stops would trap a keyboard.
            Some(anchor) => a class=(class) href={ "#" (anchor) } title=(title) tabindex="-1" {},
            None => i class=(class) title=(title) {},
        }
    }
}

/// Worst first.
fn areas<'a>(scene: &'a Scene<'a>) -> Vec<Area<'a>> {
    let mut by_cluster: BTreeMap<Option<&NamespacedName>, Vec<Cell<'_>>> = BTreeMap::new();
    for cell in cells(scene) {
        let cluster = cell.host.workload_cluster.as_ref();
        by_cluster.entry(cluster).or_default().push(cell);
    }
    let area = |(workload_cluster, cells)| Area {
        scene,
        workload_cluster,
        zones: zones(scene, cells),
    };
    let mut areas: Vec<Area<'_>> = by_cluster.into_iter().map(area).collect();
    areas.sort_by_cached_key(|area| Reverse(area.shades().max()));
    areas
}

/// By name, with the hosts whose zone is unknown last.
fn zones<'a>(scene: &Scene<'a>, cells: Vec<Cell<'a>>) -> Vec<Zone<'a>> {
    let mut zones: BTreeMap<Option<&str>, Pools<'_>> = BTreeMap::new();
    for cell in cells {
        let host = cell.host;
        let pools = zones.entry(scene.zone_of(host));
        let pool = pools.or_default().entry(Pool::of(host));
        pool.or_default().push(cell);
    }
    let mut zones: Vec<Zone<'_>> = zones.into_iter().collect();
    zones.sort_by_key(|(name, _)| name.is_none());
    zones
}

/// Worst first.
fn cells<'a>(scene: &Scene<'a>) -> Vec<Cell<'a>> {
    let shown = scene.report.findings.iter().map(|finding| (finding, true));
    let hidden = scene.hidden.iter().map(|finding| (finding, false));
    let mut worst: HashMap<&str, (&Finding, bool)> = HashMap::new();
    for (finding, is_shown) in shown.chain(hidden).filter(|(finding, _)| finding.is_open()) {
        let known = worst
            .entry(&finding.object.id)
            .or_insert((finding, is_shown));
        if finding.severity > known.0.severity {
            *known = (finding, is_shown);
        }
    }
    let recent = scene.report.recent.iter();
    let recent: BTreeSet<&String> = recent.map(|fault| &fault.object.id).collect();
    let cell = |host: &'a HostRecords| {
        let found = host.ids.iter().find_map(|id| worst.get(id.as_str()));
        Cell {
            host,
            shade: match (found, host.state) {
                (Some((finding, _)), _) => Shade::Found(finding.severity),
                _ if host.ids.iter().any(|id| recent.contains(id)) => Shade::Recent,
                (None, HostState::Ready) => Shade::Ready,
                (None, HostState::NotReady) => Shade::NotReady,
                (None, HostState::Changing) => Shade::Changing,
                (None, HostState::Unknown) => Shade::Unknown,
            },
            finding: found.map(|(finding, _)| *finding),
            anchor: found
                .filter(|(finding, is_shown)| *is_shown && scene.lists(finding))
                .map(|(finding, _)| scene.anchor_of(finding)),
        }
    };
    let mut cells: Vec<Cell<'_>> = scene.hosts.iter().map(cell).collect();
    cells.sort_by_key(|cell| (Reverse(cell.shade), &cell.host.name));
    cells
}

/// The map in words, for a screen that cannot hover and for a browser's own search.
pub fn every_host(scene: &Scene<'_>, room: Room) -> Markup {
    let cells = cells(scene);
    html! {
        @if !cells.is_empty() {
            details.more {
                summary {
                    h2 {
                        "Every host"
                        @if cells.len() > room.listed_hosts() { " " small { "the worst " (room.listed_hosts()) } }
                    }
                }
                div.panel #hosts {
                    table {
                        tr { th { "Host" } th { "Machine" } th { "Node" } th { "VM" } }
                        @for Cell { host, anchor, .. } in cells.iter().take(room.listed_hosts()) {
                            tr {
                                td {
                                    @match anchor {
                                        Some(anchor) => a href={ "#" (anchor) } { (host.name) },
                                        None => (host.name),
                                    }
                                }
                                @for column in [&host.machine, &host.node, &host.vm] { td { (column.state) } }
                            }
                        }
                    }
                }
            }
        }
    }
}
