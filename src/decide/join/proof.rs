//! Whether a scope's silence about a VM can be believed. Valid credentials for the wrong account list nothing, and
//! deny every VM, so a scope must show the VMs that the cluster knows to be running.

use super::host::Host;
use super::scope_view::{Proof, ScopeView};
use crate::decide::facts::Facts;
use crate::model::{Answer, Cause, CloudError, CloudErrorKind, text};

/// `hosts` are the Machines that name this scope.
pub fn prove<'a>(facts: Facts<'a>, view: &ScopeView<'a>, hosts: &[&Host<'a>]) -> Proof<'a> {
    let witness = find_witness(facts, view, hosts);
    let distrust = match &view.inventory.error {
        Some(error) => Some(blame(error)),
        None if witness.is_none() => {
            let shown = text::count(view.inventory.instances.len(), "VM");
            Some((Cause::Unproven, format!("it lists {shown}, and none belongs to a Ready Node")))
        }
        None => find_hole(view, hosts),
    };
    let is_expected = if facts.snapshot.is_workload() {
        // A cluster that is still being built has nothing to prove a scope with, and that is no fault.
        hosts.iter().any(|host| host.vouches_for().is_some())
    } else {
        !hosts.is_empty() || (view.is_file() && facts.snapshot.claims.is_empty())
    };
    Proof { matters: is_expected || witness.is_some() || view.inventory.error.is_some(), witness, distrust }
}

/// Only this cluster's own Nodes count: another's say nothing about where this one's VMs are.
fn find_witness<'a>(facts: Facts<'a>, view: &ScopeView<'a>, hosts: &[&Host<'a>]) -> Option<&'a str> {
    let configured = facts.policy.witnesses.iter().map(String::as_str);
    let vouched = hosts.iter().filter_map(|host| host.vouches_for());
    let of_nodes = facts.snapshot.nodes.iter().filter(|node| node.ready).filter_map(|node| node.vm_id.as_deref());
    let listed: Vec<&str> = configured.chain(vouched).chain(of_nodes).filter(|id| view.shows(id)).collect();
    let is_denied = |id: &&&str| view.inventory.by_id.get(**id) == Some(&Answer::Absent);
    let is_confirmed = |id: &&&str| matches!(view.inventory.by_id.get(**id), Some(Answer::Present(_)));
    // One that has gone since the listing proves nothing either way. Two mean that the listing no longer stands.
    let may_stand = listed.iter().filter(is_denied).collect::<std::collections::BTreeSet<_>>().len() < 2;
    let unrefuted = || listed.iter().find(|id| !is_denied(id)).filter(|_| may_stand);
    listed.iter().find(is_confirmed).or_else(unrefuted).copied()
}

/// A Ready Node's VM must exist, so a scope that misses one may miss others.
fn find_hole(view: &ScopeView<'_>, hosts: &[&Host<'_>]) -> Option<(Cause, String)> {
    let inventory = view.inventory;
    let ready: Vec<(&str, &str)> = hosts.iter().filter_map(|host| host.ready_vm()).collect();
    let missed: Vec<(&str, &str)> = ready.iter().copied().filter(|(_, id)| !view.shows(id)).collect();
    for (_, id) in &missed {
        if let Some(Answer::Unknown(error)) = inventory.by_id.get(*id) {
            return Some(blame(error));
        }
    }
    if !missed.is_empty() {
        let nodes = text::list(missed.iter().map(|(node, _)| node));
        return Some((Cause::Unproven, format!("it has no VM for Ready Node {nodes}")));
    }
    let was_omitted = |id: &str| inventory.by_id.contains_key(id) && !inventory.instances.iter().any(|vm| vm.id == id);
    let (node, _) = ready.iter().find(|(_, id)| was_omitted(id))?;
    Some((Cause::Incomplete, format!("its listing leaves out the VM of Ready Node {node}")))
}

fn blame(error: &CloudError) -> (Cause, String) {
    let cause = match error.kind {
        CloudErrorKind::LoginRejected | CloudErrorKind::Credentials => Cause::Credentials,
        CloudErrorKind::NoSuchLocation => Cause::Unproven,
        CloudErrorKind::Unreachable | CloudErrorKind::NotSent => Cause::Unreachable,
        CloudErrorKind::Throttled => Cause::Throttled,
        CloudErrorKind::Incomplete => Cause::Incomplete,
    };
    (cause, error.detail.clone())
}
