//! The sentences that the table, the page and `explain` share.

use std::collections::BTreeSet;

use crate::model::text::{count, list};
use crate::model::time::human;
use crate::model::{
    Finding, FixStatus, Health, Object, ObjectKind, ReadResult, Report, SourceReport, SourceStatus,
    UNAUDITED_SOURCE,
};

pub const FILES_SOURCE: &str = "files";
pub const CAPTURE_TIME_SOURCE: &str = "capture-time";

pub fn age(report: &Report, finding: &Finding) -> String {
    finding.since.map_or_else(
        || "-".to_owned(),
        |since| human(report.now.duration_since(since)),
    )
}

/// `CHECK/CAUSE`, with the reason where there is one.
pub fn kind_of_fault(finding: &Finding) -> String {
    let reason = finding.reason.map(|reason| format!(": {reason}"));
    format!(
        "{}/{}{}",
        finding.check,
        finding.cause,
        reason.unwrap_or_default()
    )
}

pub fn heading(report: &Report) -> String {
    let census = &report.census;
    let machines = count(census.machines.values().sum(), "Machine");
    let nodes = census.nodes.map_or("Nodes not read".to_owned(), |all| {
        format!("{} ({} Ready)", count(all, "Node"), census.ready_nodes)
    });
    let nodes = match census.clusters_without_nodes {
        _ if census.nodes.is_none() => nodes,
        0 => nodes,
        unread => format!(
            "{nodes}, the Nodes of {} not read",
            count(unread, "workload cluster")
        ),
    };
    let vms = census
        .instances
        .as_ref()
        .map_or("VMs not read".to_owned(), |ids| count(ids.len(), "VM"));
    let vms = match (census.metal_hosts, &census.instances) {
        (0, _) => vms,
        (hosts, None) => count(hosts, "bare-metal host"),
        (hosts, Some(_)) => format!("{vms}, {}", count(hosts, "bare-metal host")),
    };
    let cluster = if report.cluster.is_empty() {
        "Cluster"
    } else {
        &report.cluster
    };
    format!(
        "{cluster} at {}: {machines}, {nodes}, {vms}",
        report.now.strftime("%Y-%m-%d %H:%M UTC")
    )
}

/// The report's health, with what was not seen beside it. Only `well` says that there are no findings.
pub fn health_line(report: &Report) -> String {
    let unseen: BTreeSet<&str> = report
        .unseen()
        .filter_map(|source| source.name.split('/').next())
        .collect();
    let down = report.census.hosts_down;
    let mut parts = Vec::new();
    if report.health() == Health::Unknown && down > 0 {
        parts.push(format!(
            "{} down, with no warning yet.",
            count(down, "host")
        ));
    }
    if !unseen.is_empty() {
        parts.push(format!("Not seen: {}.", list(unseen)));
    }
    if let Some(remedy) = report.unread_cloud {
        parts.push(format!("VMs were not read ({remedy})."));
    }
    let is_spotless =
        report.health() == Health::Well && report.worst().is_none() && report.findings.is_empty();
    let verdict = match is_spotless {
        true => "No findings. Health: well.".to_owned(),
        false => format!("Health: {}.", report.health()),
    };
    [vec![verdict], parts].concat().join(" ")
}

/// Each workload cluster's Nodes are a source of their own, and there can be hundreds.
pub fn source_names(names: &[&str]) -> String {
    let (of_one, shared): (Vec<&str>, Vec<&str>) =
        names.iter().partition(|name| name.starts_with("nodes/"));
    let of_one = list(of_one);
    shared
        .into_iter()
        .chain((!of_one.is_empty()).then_some(of_one.as_str()))
        .collect::<Vec<_>>()
        .join(", ")
}

/// A Node or a VM of a workload cluster is nothing without that cluster's name.
pub fn in_cluster(object: &Object, name: String) -> String {
    match (&object.cluster, object.kind) {
        (Some(cluster), ObjectKind::Node | ObjectKind::Instance | ObjectKind::Resource) => {
            format!("{name} in {cluster}")
        }
        _ => name,
    }
}

/// Why a source was not read, with what would read it.
pub fn gap_detail(source: &SourceReport) -> &str {
    match source.detail == ReadResult::not_collected().detail {
        true => "not collected; save them too, and pass them with --from",
        false => &source.detail,
    }
}

/// Why some checks lacked their data, in sentences.
pub fn what_checks_lacked(report: &Report) -> String {
    let is_lacking = |source: &&SourceReport| {
        source.hides_health
            || matches!(
                source.status,
                SourceStatus::Failed | SourceStatus::Incomplete
            )
    };
    let lacking: BTreeSet<&str> = report
        .sources
        .iter()
        .filter(is_lacking)
        .filter_map(|source| source.name.split('/').next())
        .collect();
    let of_sources =
        (!lacking.is_empty()).then(|| format!("These were not wholly read: {}.", list(lacking)));
    let of_cloud = report
        .unread_cloud
        .map(|remedy| format!("The VMs were not read ({remedy})."));
    match Vec::from_iter(of_cloud.into_iter().chain(of_sources)).join(" ") {
        none if none.is_empty() => {
            "The input lacks the kinds of object that they look at.".to_owned()
        }
        sentences => sentences,
    }
}

/// What silence in this report does not vouch for.
pub fn caveats(report: &Report) -> Vec<String> {
    // A scope's error is a finding already.
    let is_told = |name: &str| {
        name == "inventory"
            || (name.starts_with("cloud/")
                && !["/resources", "/power-states", "/zones"]
                    .iter()
                    .any(|part| name.ends_with(part)))
    };
    let broken = report
        .broken_sources()
        .filter(|source| !is_told(&source.name));
    // A collector leaves out several kinds for one reason.
    let mut by_reason: Vec<(&str, Vec<&str>)> = Vec::new();
    for source in broken {
        match by_reason
            .iter_mut()
            .find(|(why, _)| *why == gap_detail(source))
        {
            Some((_, names)) => names.push(&source.name),
            None => by_reason.push((gap_detail(source), vec![&source.name])),
        }
    }
    let mut lines: Vec<String> = by_reason
        .into_iter()
        .map(|(why, names)| format!("Not wholly read: {}: {why}", source_names(&names)))
        .collect();
    for source in report
        .sources
        .iter()
        .filter(|source| source.status != SourceStatus::Incomplete)
    {
        match source.name.as_str() {
            FILES_SOURCE => lines.push(format!("Files: {}.", source.detail)),
            UNAUDITED_SOURCE => lines.push(format!("Other APIs: {}.", source.detail)),
            CAPTURE_TIME_SOURCE => lines.push(format!("No capture time: {}.", source.detail)),
            _ => {}
        }
    }
    let unevaluated: Vec<String> = report
        .unevaluated()
        .map(|check| check.to_string())
        .collect();
    if !unevaluated.is_empty() {
        lines.push(format!(
            "Not checked, for want of data: {}.",
            unevaluated.join(", ")
        ));
    }
    if !report.recent.is_empty() {
        let faults = report.recent.iter().map(|recent| {
            let age = recent
                .since
                .map(|since| format!(", {}", human(report.now.duration_since(since))));
            format!(
                "{} ({}{})",
                recent.object.name,
                recent.check,
                age.unwrap_or_default()
            )
        });
        let is_time_guessed = report
            .sources
            .iter()
            .any(|source| source.name == CAPTURE_TIME_SOURCE);
        let unless = if is_time_guessed {
            ", but reported with a later --now"
        } else {
            ""
        };
        lines.push(format!(
            "Too recent to count yet{unless}: {}.",
            list(faults)
        ));
    }
    lines
}

/// What `--fix` did, or would do.
pub fn fix_line(report: &Report) -> String {
    let fixes = || {
        report
            .findings
            .iter()
            .filter_map(|finding| finding.fix.as_ref())
    };
    let with = |status: FixStatus| fixes().filter(move |fix| fix.status == status);
    if !report.fixing.is_empty() {
        let statuses = [
            FixStatus::Applied,
            FixStatus::Failed,
            FixStatus::Pending,
            FixStatus::Held,
            FixStatus::Ready,
        ];
        let tallies = statuses
            .map(|status| (with(status).count(), status))
            .into_iter()
            .filter(|(number, _)| *number > 0);
        let tallies: Vec<String> = tallies
            .map(|(number, status)| format!("{number} {status}"))
            .collect();
        return if tallies.is_empty() {
            "--fix had nothing to do.".to_owned()
        } else {
            format!("--fix: {}.", tallies.join(", "))
        };
    }
    let tally = |opt_in: bool| {
        let mut actions = std::collections::BTreeMap::new();
        with(FixStatus::Ready)
            .filter(|fix| fix.action.is_opt_in() == opt_in)
            .for_each(|fix| *actions.entry(fix.action).or_insert(0) += 1);
        list(
            actions
                .into_iter()
                .map(|(action, number)| format!("{number} {action}")),
        )
    };
    let mut line = match tally(false).as_str() {
        "" => "--fix would change nothing".to_owned(),
        ready => format!("--fix would apply {ready}"),
    };
    if !tally(true).is_empty() {
        line += &format!("; opt-in: {}", tally(true));
    }
    match with(FixStatus::Held).count() {
        0 => line + ".",
        held => format!("{line}; guards hold {}.", count(held, "fix")),
    }
}
