//! Whether a scope's silence about a VM can be believed. Valid credentials for the wrong account list nothing, and
//! deny every VM, so a scope must show the VMs that the cluster knows to be running.

use std::collections::BTreeSet;

use super::host::Host;
use super::scope_view::{Proof, ScopeView};
use crate::decide::facts::Facts;
use crate::model::time::minutes;
use crate::model::{Answer, Cause, CloudError, CloudErrorKind, Scope, SignedDuration, text};

/// A Node whose VM has gone is NotReady well within this.
pub const NODE_NOTICES_WITHIN: SignedDuration = minutes(2);
/// Spot VMs and autoscalers explain a few missing VMs: one for this many Ready Nodes, and always one.
const READY_NODES_PER_MISSING_VM: usize = 10;

/// `hosts` are the Machines that name this scope.
pub fn prove<'a>(facts: Facts<'a>, view: &ScopeView<'a>, hosts: &[&Host<'a>]) -> Proof<'a> {
    let witness = find_witness(facts, view, hosts);
    let is_remembered = witness.is_none() && was_proven(facts, view);
    let ready: Vec<(&str, &str)> = hosts.iter().filter_map(|host| host.ready_vm()).collect();
    let is_missing = |id: &str| {
        view.inventory.error.is_none()
            && !view.shows(id)
            && !view.inventory.notes.terminated.contains(id)
    };
    let missing: Vec<(&str, &str)> = ready
        .iter()
        .copied()
        .filter(|(_, id)| is_missing(id))
        .collect();
    // A controller deletes a drained host's VM first, and its Node some time later.
    let leaving = hosts
        .iter()
        .filter(|host| host.machine.is_deleting() && host.machine.drained);
    let expected = leaving
        .filter_map(|host| host.ready_vm())
        .filter(|(_, id)| is_missing(id));
    let unexpected = missing.len().saturating_sub(expected.count());
    let are_few_missing = unexpected <= (ready.len() / READY_NODES_PER_MISSING_VM).max(1);
    let distrust = match &view.inventory.error {
        Some(error) => Some(blame(error)),
        // A workload cluster keeps only its own part of a long listing, so a count would mislead.
        None if witness.is_none() && !is_remembered && facts.snapshot.is_workload() => Some((
            Cause::UNPROVEN,
            "it lists no VM that belongs to a Ready Node".to_owned(),
        )),
        None if witness.is_none() && !is_remembered => {
            let shown = text::count(view.inventory.instances.len(), "VM");
            Some((
                Cause::UNPROVEN,
                format!("it lists {shown}, and none belongs to a Ready Node"),
            ))
        }
        None => judge_zones(view, hosts)
            .or_else(|| judge_missing(facts, view, &missing, are_few_missing))
            .or_else(|| judge_omitted(view, &ready)),
    };
    let is_expected = if facts.snapshot.is_workload() {
        // A cluster that is still being built has nothing to prove a scope with, and that is no fault.
        hosts.iter().any(|host| host.vouches_for().is_some())
    } else {
        !hosts.is_empty() || (view.is_file() && facts.snapshot.claims.is_empty())
    };
    Proof {
        matters: is_expected
            || is_remembered
            || witness.is_some()
            || view.inventory.error.is_some(),
        witness,
        is_remembered,
        distrust,
        missing,
        are_few_missing,
    }
}

/// The scopes, as Machines name them, in which one of those very Machines has its VM.
pub struct Vouched<'a>(BTreeSet<Option<&'a Scope>>);

impl<'a> Vouched<'a> {
    pub fn by(hosts: &[Host<'a>], scopes: &[ScopeView<'a>]) -> Self {
        let is_in_own_scope = |host: &&Host<'a>| {
            let own_scope = host.scope.and_then(|index| scopes.get(index));
            host.seen().zip(own_scope).is_some_and(|(seen, view)| {
                seen.is_in(view)
                    && host.vm_id == Some(&seen.instance.id)
                    && view.inventory.scope == host.machine.vm.scope
            })
        };
        Self(
            hosts
                .iter()
                .filter(is_in_own_scope)
                .flat_map(named_scopes)
                .collect(),
        )
    }

    /// Another project's VMs say nothing of where this Machine's is. They prove the scope for it only if a person says so.
    pub fn covers(&self, facts: Facts<'a>, host: &Host<'a>, view: &ScopeView<'a>) -> bool {
        let inventory = view.inventory;
        let record = facts.memory.record(&host.machine.meta.key());
        let deletion = record.and_then(|record| record.deletion.as_ref());
        let has_shown_its_vm = deletion
            .is_some_and(|deletion| inventory.scope.as_ref() == Some(&deletion.scope))
            || host
                .vm_id
                .is_some_and(|id| inventory.notes.terminated.contains(id));
        named_scopes(host).any(|scope| self.0.contains(&scope))
            || has_shown_its_vm
            || view.is_file()
            || was_proven(facts, view)
            || facts.policy.witnesses.iter().any(|id| view.shows(id))
    }
}

/// A mirrored Machine names one in each of its two copies.
fn named_scopes<'a>(host: &Host<'a>) -> impl Iterator<Item = Option<&'a Scope>> + use<'a> {
    let vm = &host.machine.vm;
    let of_twin =
        (host.machine.mirrored && host.machine.chain().is_some()).then_some(vm.scope.as_ref());
    [vm.named_scope.as_deref().or(vm.scope.as_ref())]
        .into_iter()
        .chain(of_twin)
}

/// A cluster's last VM can have no other to vouch for its scope.
fn was_proven(facts: Facts<'_>, view: &ScopeView<'_>) -> bool {
    let remembered = facts
        .memory
        .ledger
        .and_then(|ledger| ledger.proven_scopes.get(&view.inventory.name()));
    view.is_of_one_cluster() && remembered == Some(&view.inventory.credentials_version)
}

/// Only this cluster's own Nodes count: another's say nothing about where this one's VMs are.
fn find_witness<'a>(
    facts: Facts<'a>,
    view: &ScopeView<'a>,
    hosts: &[&Host<'a>],
) -> Option<&'a str> {
    let configured = facts.policy.witnesses.iter().map(String::as_str);
    let vouched = hosts.iter().filter_map(|host| host.vouches_for());
    let of_nodes = facts
        .snapshot
        .nodes
        .iter()
        .filter(|node| node.ready)
        .filter_map(|node| node.vm_id.as_deref());
    // A Cluster that is being deleted has no Ready Node left, so in its own scope any VM that it recorded will do.
    let own_hosts = if view.is_of_one_cluster() { hosts } else { &[] };
    let recorded = own_hosts
        .iter()
        .filter_map(|host| host.machine.vm.id.as_deref());
    let listed: Vec<&str> = configured
        .chain(vouched)
        .chain(of_nodes)
        .chain(recorded)
        .filter(|id| view.shows(id))
        .collect();
    let is_denied = |id: &&&str| view.inventory.by_id.get(**id) == Some(&Answer::Absent);
    let is_confirmed =
        |id: &&&str| matches!(view.inventory.by_id.get(**id), Some(Answer::Present(_)));
    // One that has gone since the listing proves nothing either way. Two mean that the listing no longer stands.
    let may_stand = listed
        .iter()
        .filter(is_denied)
        .collect::<BTreeSet<_>>()
        .len()
        < 2;
    let unrefuted = || {
        if may_stand {
            listed.iter().find(|id| !is_denied(id))
        } else {
            None
        }
    };
    listed.iter().find(is_confirmed).or_else(unrefuted).copied()
}

/// A zone that the listing leaves out matters only if one of the hosts is, or may be, in it.
fn judge_zones(view: &ScopeView<'_>, hosts: &[&Host<'_>]) -> Option<(Cause, String)> {
    let zones = &view.inventory.notes.unreachable_zones;
    let may_be_there = |host: &&Host<'_>| {
        host.machine
            .vm
            .zone
            .as_ref()
            .is_none_or(|zone| zones.contains(zone))
    };
    (!zones.is_empty() && hosts.iter().any(may_be_there)).then(|| {
        (
            Cause::INCOMPLETE,
            format!("the cloud could not reach {}", text::list(zones)),
        )
    })
}

/// A Ready Node's VM must exist, so a scope that misses one may miss others. But a Node is Ready for a while after its
/// VM has gone. So a few that the cloud itself denies are a doubt about their own Machines alone, for that while.
fn judge_missing(
    facts: Facts<'_>,
    view: &ScopeView<'_>,
    missing: &[(&str, &str)],
    are_few: bool,
) -> Option<(Cause, String)> {
    let inventory = view.inventory;
    let mut is_explained = are_few;
    for (_, id) in missing {
        let first_missed = facts
            .memory
            .ledger
            .and_then(|ledger| ledger.missing_vms.get(*id));
        is_explained &= first_missed.is_none_or(|first| facts.age_of(*first) < NODE_NOTICES_WITHIN);
        match inventory.by_id.get(*id) {
            Some(Answer::Absent) => {}
            Some(Answer::Unknown(error)) => return Some(blame(error)),
            Some(Answer::Present(_)) | None => is_explained = false,
        }
    }
    let nodes = || text::list(missing.iter().map(|(node, _)| node));
    (!is_explained).then(|| {
        (
            Cause::UNPROVEN,
            format!("it has no VM for Ready Node {}", nodes()),
        )
    })
}

/// A direct look-up found what the listing had left out.
fn judge_omitted(view: &ScopeView<'_>, ready: &[(&str, &str)]) -> Option<(Cause, String)> {
    let inventory = view.inventory;
    let was_found = |id: &str| matches!(inventory.by_id.get(id), Some(Answer::Present(_)));
    let (node, _) = ready
        .iter()
        .find(|(_, id)| was_found(id) && !inventory.instances.iter().any(|vm| vm.id == *id))?;
    Some((
        Cause::INCOMPLETE,
        format!("its listing leaves out the VM of Ready Node {node}"),
    ))
}

fn blame(error: &CloudError) -> (Cause, String) {
    let cause = match error.kind {
        CloudErrorKind::LoginRejected | CloudErrorKind::Credentials => Cause::CREDENTIALS,
        CloudErrorKind::NoSuchLocation => Cause::UNPROVEN,
        CloudErrorKind::Unreachable | CloudErrorKind::Untrusted | CloudErrorKind::NotSent => {
            Cause::UNREACHABLE
        }
        CloudErrorKind::Throttled => Cause::THROTTLED,
        CloudErrorKind::Incomplete => Cause::INCOMPLETE,
    };
    (cause, error.detail.clone())
}
