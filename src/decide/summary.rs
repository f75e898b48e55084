//! The parts of a report that are not findings: what was read, what ran, and the counts.

use std::collections::BTreeSet;

use super::checks::CHECKS;
use super::join::Fleet;
use super::scopes::ScopeView;
use crate::model::time::whole_seconds;
use crate::model::{
    Cause, Census, CheckReport, Finding, Phase, REPORT_VERSION, Report, Source, SourceReport, SourceStatus, text,
};

pub fn report(fleet: &Fleet<'_>, findings: Vec<Finding>, too_young: usize) -> Report {
    Report {
        schema_version: REPORT_VERSION,
        now: whole_seconds(fleet.now),
        cluster: fleet.cluster.clone(),
        sources: sources(fleet),
        checks: CHECKS.iter().map(|it| CheckReport { name: it.check, evaluated: (it.can_run)(fleet) }).collect(),
        findings,
        census: census(fleet, too_young),
        fixing: fleet.policy.fixes.iter().copied().collect(),
    }
}

fn sources(fleet: &Fleet<'_>) -> Vec<SourceReport> {
    let snapshot = fleet.snapshot;
    let entry =
        |name: String, status: SourceStatus, detail: &str| SourceReport { name, status, detail: detail.to_owned() };
    let mut sources: Vec<SourceReport> =
        snapshot.sources.iter().map(|(source, it)| entry(source.to_string(), it.status, &it.detail)).collect();
    sources.extend(snapshot.homes.iter().map(|(home, it)| entry(format!("nodes/{home}"), it.status, &it.detail)));

    let unreadable: Vec<String> = snapshot
        .machines
        .iter()
        .filter_map(|machine| Some(format!("{} ({})", machine.meta.name, machine.unreadable.as_ref()?)))
        .collect();
    if !unreadable.is_empty() {
        let detail = format!("malformed, so never fixed: {}", text::list(unreadable));
        sources.push(entry("provider-specs".to_owned(), SourceStatus::Incomplete, &detail));
    }
    if fleet.scopes.is_empty() {
        sources.push(entry("cloud".to_owned(), SourceStatus::Skipped, "no VMs were read"));
    }
    sources.extend(fleet.scopes.iter().flat_map(scope_sources));
    let unconfirmed = text::list(fleet.unconfirmed().map(|member| &member.machine.meta.name));
    if !unconfirmed.is_empty() {
        let detail = format!("not in the cloud's listing, and no direct look-up could tell: {unconfirmed}");
        sources.push(entry("look-ups".to_owned(), SourceStatus::Incomplete, &detail));
    }
    if let Some(trouble) = &fleet.memory.trouble {
        sources.push(entry("ledger".to_owned(), SourceStatus::Failed, trouble));
    }
    sources
}

fn scope_sources(view: &ScopeView<'_>) -> Vec<SourceReport> {
    let inventory = view.inventory;
    let name = match &inventory.scope {
        Some(scope) => format!("cloud/{scope}"),
        None => "inventory".to_owned(),
    };
    let (status, detail) = match view.distrust.as_ref().filter(|_| view.matters()) {
        None => (SourceStatus::Complete, inventory.origin.clone()),
        Some((Cause::Incomplete | Cause::Unproven, why)) => {
            (SourceStatus::Incomplete, format!("{}: {why}", inventory.origin))
        }
        Some((_, why)) => (SourceStatus::Failed, format!("{}: {why}", inventory.origin)),
    };
    let resources = inventory.resource_trouble.as_ref().filter(|_| inventory.trouble.is_none()).map(|trouble| {
        SourceReport { name: format!("{name}/resources"), status: SourceStatus::Failed, detail: trouble.detail.clone() }
    });
    std::iter::once(SourceReport { name, status, detail }).chain(resources).collect()
}

fn census(fleet: &Fleet<'_>, too_young: usize) -> Census {
    let mut census = Census { too_young, ..Census::default() };
    for member in fleet.audited() {
        let phase = if member.machine.is_deleting() { Phase::Deleting } else { member.machine.phase };
        *census.machines.entry(phase).or_default() += 1;
    }
    let nodes = &fleet.snapshot.nodes;
    census.nodes = (fleet.snapshot.status(Source::Nodes) != SourceStatus::Skipped).then_some(nodes.len());
    census.ready_nodes = nodes.iter().filter(|node| node.ready).count();
    let listed = fleet.scopes.iter().flat_map(ScopeView::all).map(|seen| seen.instance);
    let ours: BTreeSet<&str> = listed
        .filter(|vm| vm.template != Some(true) && (vm.owned == Some(true) || fleet.is_claimed(vm)))
        .map(|vm| vm.id.as_str())
        .collect();
    census.instances = (fleet.saw_every_vm() || !ours.is_empty()).then_some(ours.len());
    census
}
