//! The parts of a report that are not findings: what was read, what ran, and the counts.

use std::collections::BTreeSet;

use crate::decide::checks::CHECKS;
use crate::decide::join::{Cluster, Host, ScopeView};
use crate::model::time::{minutes, whole_seconds};
use crate::model::{
    Cause, Census, Check, CloudError, ClusterId, Finding, Kind, MAX_POD_LISTS, Node, Phase,
    ReadResult, Recent, Report, SignedDuration, SourceReport, SourceStatus, UNAUDITED_SOURCE, text,
};

use super::unseen;

const JOINS_WITHIN: SignedDuration = minutes(5);

pub fn report(cluster: &Cluster<'_>, findings: Vec<Finding>, mut recent: Vec<Recent>) -> Report {
    recent.extend(just_lost(cluster));
    let mut report = Report {
        now: whole_seconds(cluster.now),
        cluster: cluster.name.clone(),
        sources: sources(cluster),
        checks: CHECKS
            .iter()
            .map(|definition| (definition.check, (definition.evaluation)(cluster)))
            .collect(),
        findings,
        recent,
        census: census(cluster),
        fixing: cluster.policy.fixes.iter().copied().collect(),
        cleanups: Vec::new(),
        history: None,
        worst_hidden: None,
        unread_cloud: unseen::cloud(cluster),
    };
    report.sort_findings();
    report
}

fn sources(cluster: &Cluster<'_>) -> Vec<SourceReport> {
    let snapshot = cluster.snapshot;
    let mut sources = Vec::new();
    let unseen = unseen::kinds(cluster);
    for kind in snapshot.coverage.kinds().union(&unseen).copied() {
        let name = match &snapshot.cluster {
            ClusterId::Workload(workload) if matches!(kind, Kind::Nodes | Kind::Controller) => {
                format!("{kind}/{workload}")
            }
            ClusterId::Workload(workload) if !kind.is_stored_with_machines() => {
                // The findings that need a list which was not asked for say so.
                if !unseen.contains(&kind) {
                    continue;
                }
                format!("{kind}/{workload}")
            }
            _ => kind.to_string(),
        };
        let result = snapshot
            .coverage
            .of_kind(kind)
            .cloned()
            .unwrap_or_else(ReadResult::not_collected);
        sources.push(SourceReport {
            hides_health: unseen.contains(&kind),
            ..SourceReport::new(name, result.status, result.detail)
        });
    }
    if unseen::is_empty(cluster) && unseen.is_empty() {
        sources.push(
            SourceReport::new(
                "hosts",
                SourceStatus::Skipped,
                "there is no Machine and no Node",
            )
            .hiding_health(),
        );
    }
    let unreadable = snapshot.machines.iter().filter_map(|machine| {
        Some(format!(
            "{} ({})",
            machine.meta.name,
            machine.unreadable.as_ref()?
        ))
    });
    let unreadable = text::list(unreadable);
    if !unreadable.is_empty() {
        sources.push(SourceReport::new(
            "provider-specs",
            SourceStatus::Incomplete,
            format!("malformed, so never fixed: {unreadable}"),
        ));
    }
    let managers: BTreeSet<&String> = snapshot
        .nodes
        .iter()
        .filter(|node| node.cluster.is_none())
        .flat_map(|node| &node.managed_by)
        .collect();
    if !managers.is_empty() {
        let detail = format!(
            "some Nodes are managed by {}, whose own objects are not audited",
            text::list(managers)
        );
        sources.push(SourceReport::new(
            UNAUDITED_SOURCE,
            SourceStatus::Skipped,
            detail,
        ));
    }
    if cluster.scopes.is_empty() && !snapshot.is_workload() {
        sources.push(SourceReport::new(
            "cloud",
            SourceStatus::Skipped,
            "no VMs were read",
        ));
    }
    sources.extend(cluster.scopes.iter().flat_map(scope_sources));
    sources.extend(
        snapshot
            .departures_error
            .iter()
            .map(|why| SourceReport::failed("gone-clusters", why).hiding_health()),
    );
    if !snapshot.unread.is_empty() {
        let waiting = text::count(snapshot.unread.len(), "object");
        let detail = format!(
            "a cap was reached ({} look-ups, set by maxLookups, and the pods of {MAX_POD_LISTS} Nodes); left unverified for a later pass: {waiting}",
            cluster.policy.max_lookups
        );
        sources.push(
            SourceReport::new("follow-ups", SourceStatus::Incomplete, detail).hiding_health(),
        );
    }
    let unanswered = cluster
        .unconfirmed()
        .filter(|host| !snapshot.unread.contains(&host.machine.meta.key()));
    let unconfirmed = text::list(unanswered.map(|host| &host.machine.meta.name));
    if !unconfirmed.is_empty() {
        let detail =
            format!("not in the cloud's listing, and no direct look-up could tell: {unconfirmed}");
        sources
            .push(SourceReport::new("look-ups", SourceStatus::Incomplete, detail).hiding_health());
    }
    sources.extend(
        cluster
            .memory
            .error
            .map(|error| SourceReport::new("ledger", SourceStatus::Failed, error)),
    );
    sources
}

fn scope_sources(view: &ScopeView<'_>) -> Vec<SourceReport> {
    let inventory = view.inventory;
    let name = inventory
        .scope
        .as_ref()
        .map_or_else(|| inventory.name(), |scope| format!("cloud/{scope}"));
    let distrust = if view.proof.matters {
        view.proof.distrust.as_ref()
    } else {
        None
    };
    let (status, detail) = match distrust {
        None if view.proof.missing.is_empty() => (SourceStatus::Complete, inventory.origin.clone()),
        None => {
            let nodes = text::list(view.proof.missing.iter().map(|(node, _)| node));
            (
                SourceStatus::Complete,
                format!(
                    "{}: it has no VM for Node {nodes}, which may not have noticed yet",
                    inventory.origin
                ),
            )
        }
        Some((Cause::INCOMPLETE | Cause::UNPROVEN, why)) => (
            SourceStatus::Incomplete,
            format!("{}: {why}", inventory.origin),
        ),
        Some((_, why)) => (SourceStatus::Failed, format!("{}: {why}", inventory.origin)),
    };
    let mut sources = vec![SourceReport::new(&name, status, detail)];
    if inventory.error.is_none() {
        let failed = |part: &str, error: &CloudError| {
            SourceReport::new(
                format!("{name}/{part}"),
                SourceStatus::Failed,
                &error.detail,
            )
            .hiding_health()
        };
        sources.extend(
            inventory
                .resource_error
                .as_ref()
                .map(|error| failed("resources", error)),
        );
        sources.extend(
            inventory
                .notes
                .power_error
                .as_ref()
                .map(|error| failed("power-states", error)),
        );
        let marks_error = inventory.notes.marks_error.as_ref();
        sources.extend(marks_error.map(|error| failed("marks", error)));
        let zones = text::list(&inventory.notes.unreachable_zones);
        sources.extend((!zones.is_empty()).then(|| {
            SourceReport::new(
                format!("{name}/zones"),
                SourceStatus::Incomplete,
                format!("the cloud could not reach {zones}"),
            )
        }));
    }
    sources
}

/// The Machines whose VMs a trusted scope misses, while their Nodes have not yet noticed.
fn just_lost(cluster: &Cluster<'_>) -> Vec<Recent> {
    let is_just_lost = |host: &&Host<'_>| {
        cluster.scope_of(host).is_some_and(ScopeView::is_trusted)
            && cluster.is_missing_under_ready_node(host)
    };
    let recent = |host: &Host<'_>| Recent {
        object: host.object(),
        check: Check::INSTANCE_LOST,
        cause: Cause::INSTANCE_GONE,
        since: None,
    };
    cluster.living().filter(is_just_lost).map(recent).collect()
}

fn census(cluster: &Cluster<'_>) -> Census {
    let mut census = Census::default();
    for host in cluster.reported_hosts() {
        let phase = if host.machine.is_deleting() {
            Phase::Deleting
        } else {
            host.machine.phase
        };
        *census.machines.entry(phase).or_default() += 1;
    }
    let nodes = &cluster.snapshot.nodes;
    let were_read = cluster
        .snapshot
        .coverage
        .of_kind(Kind::Nodes)
        .is_some_and(|list| list.status != SourceStatus::Skipped);
    census.nodes = were_read.then_some(nodes.len());
    census.ready_nodes = nodes.iter().filter(|node| node.ready).count();
    let is_down = |host: &&Host<'_>| host.is_failing() || cluster.is_missing_under_ready_node(host);
    // A Node that has only just registered is on its way.
    let is_new = |node: &Node| {
        !node.unreachable
            && node
                .meta
                .created
                .is_some_and(|created| cluster.age_of(created) < JOINS_WITHIN)
    };
    let strays_down = cluster
        .strays
        .iter()
        .filter(|node| !node.ready && !is_new(node));
    let is_joining = |host: &&Host<'_>| host.node.is_some_and(|node| !node.ready && is_new(node));
    census.hosts_down = cluster
        .living()
        .filter(is_down)
        .filter(|host| !is_joining(host))
        .count()
        + strays_down.count();
    census.clusters_without_nodes =
        usize::from(cluster.snapshot.is_workload() && unseen::lacks_nodes(cluster));
    census.metal_hosts = cluster.audited_metal_hosts().count();
    let listed = cluster
        .scopes
        .iter()
        .flat_map(ScopeView::all)
        .map(|seen| seen.instance);
    let ours: BTreeSet<String> = listed
        .filter(|vm| {
            vm.template != Some(true) && (vm.owned == Some(true) || cluster.is_claimed(vm))
        })
        .map(|vm| vm.id.clone())
        .collect();
    census.instances = (cluster.saw_every_vm() || !ours.is_empty()).then_some(ours);
    census
}
