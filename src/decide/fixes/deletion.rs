//! The fixes that finish a deletion, or remove what one left behind.

use super::Proposal;
use crate::decide::guards::{self, gone, idle, no_data, ours, predates, released};
use crate::decide::join::{Fleet, Member};
use crate::decide::permit::{CloudWrite, ClusterWrite, Step};
use crate::decide::scopes::{ScopeView, Seen};
use crate::model::{
    Action, Cause, Cleanup, Guard, IP_CLAIM_FINALIZER, MACHINE_FINALIZER, Node, Resource, Source, State, TroubleKind,
    Verdict,
};

fn destroy(seen: Seen<'_>) -> Option<Step> {
    let (scope, vm) = (seen.inventory.scope.clone()?, seen.instance.clone());
    Some(Step::Cloud(scope, if vm.must_power_off { CloudWrite::PowerOff(vm) } else { CloudWrite::Delete(vm) }))
}

pub fn delete_instance(fleet: &Fleet<'_>, member: &Member<'_>) -> Proposal {
    let own = vec![released(member.machine), idle(fleet, member), ours(fleet, member), no_data(fleet, member)];
    let mut proposal = Proposal::on(fleet, member, Action::DeleteInstance, own, member.seen().and_then(destroy));
    await_leftovers(fleet, member, &mut proposal);
    if let Some(seen) = member.seen() {
        let resources = leftovers(fleet, member, Some(&seen.instance.id));
        proposal.cleanup = seen.inventory.scope.clone().filter(|_| !resources.is_empty()).map(|scope| Cleanup {
            namespace: member.machine.meta.namespace.clone(),
            scope,
            instance: seen.instance.id.clone(),
            resources: resources.iter().map(|resource| resource.id.clone()).collect(),
        });
        proposal.is_last_step = !seen.instance.must_power_off && proposal.cleanup.is_none();
        proposal.cloud_is_deleting = seen.state() == State::Deleting;
    }
    proposal
}

/// Going ahead in a passing outage would leak the leftovers. A missing permission will not pass.
fn await_leftovers(fleet: &Fleet<'_>, member: &Member<'_>, proposal: &mut Proposal) {
    let trouble = fleet.scope_of(member).and_then(|scope| scope.inventory.resource_trouble.as_ref());
    let trouble = trouble.filter(|it| it.kind != TroubleKind::Credentials && !member.machine.vm.leftovers.is_empty());
    let proven = proposal.verdicts.iter_mut().find(|verdict| verdict.guard == Guard::Proven);
    if let Some((trouble, Verdict { objection, .. })) = trouble.zip(proven) {
        objection.get_or_insert_with(|| format!("its leftovers could not be listed: {trouble}"));
    }
}

/// What bears the exact names that the provider would delete, and serves nothing but this VM.
fn leftovers<'a>(fleet: &Fleet<'a>, member: &Member<'a>, vm_id: Option<&str>) -> Vec<&'a Resource> {
    let machine = member.machine;
    let named = machine.vm.leftovers.iter().filter_map(|(kind, name)| {
        let found = fleet.scope_of(member)?.resources_by_name.get(name.as_str())?;
        Some(found.iter().copied().filter(|it| it.kind == *kind))
    });
    let is_leftover = |it: &&Resource| {
        fleet.machines_leaving(&it.name).iter().all(|claimant| std::ptr::eq(*claimant, machine))
            && (it.attached_to.is_none() || it.attached_to.as_deref() == vm_id)
            && it.other_cluster.is_none()
            && !it.created.is_some_and(|created| predates(created, machine))
    };
    let mut found: Vec<&Resource> = named.flatten().filter(is_leftover).collect();
    found.sort_by_key(|resource| resource.kind);
    found
}

/// For a deleting Machine whose VM is gone: the gentlest fix that has not been tried.
pub fn finish_without_vm(fleet: &Fleet<'_>, member: &Member<'_>) -> Proposal {
    let machine = member.machine;
    let own = vec![released(machine), gone(fleet, member)];
    let is_open = |step: &Step| !fleet.memory.was_refused(&machine.meta.key(), &step.name());

    let skip = Step::Cluster(ClusterWrite::SkipDrain(machine.meta.clone()));
    let may_skip = fleet.policy.fixes.is_empty() || fleet.policy.fixes.contains(&Action::SkipDrain);
    if may_skip && member.node.is_some() && !machine.drained && machine.skip_drain.is_none() && is_open(&skip) {
        return Proposal::on(fleet, member, Action::SkipDrain, own, Some(skip));
    }

    // A step of tidying that is refused is reported, and does not keep the Machine for ever.
    let tidying = tidying(fleet, member).into_iter().find(is_open);
    let is_last_step = tidying.is_none();
    let step = tidying.unwrap_or_else(|| {
        let kept = machine.finalizers.iter().filter(|it| *it != MACHINE_FINALIZER).cloned().collect();
        Step::Cluster(ClusterWrite::RemoveFinalizer { machine: machine.meta.clone(), kept })
    });
    let mut proposal =
        Proposal { is_last_step, ..Proposal::on(fleet, member, Action::ReleaseFinalizer, own, Some(step)) };
    await_leftovers(fleet, member, &mut proposal);
    if machine.vm.has_ip_claims && fleet.snapshot.is_broken(Source::IpClaims) {
        let lists = proposal.verdicts.iter_mut().find(|verdict| verdict.guard == Guard::WholeLists);
        lists.map(|verdict| verdict.objection.get_or_insert_with(|| "its IP claims could not be listed".to_owned()));
    }
    proposal
}

fn tidying(fleet: &Fleet<'_>, member: &Member<'_>) -> Vec<Step> {
    let machine = member.machine;
    let resources = leftovers(fleet, member, member.vm_id).into_iter().filter_map(|resource| {
        Some(Step::Cloud(machine.vm.scope.clone()?, CloudWrite::DeleteResource(resource.clone())))
    });
    let claims = fleet.snapshot.ip_claims.iter().filter(|claim| {
        claim.owner_uids.contains(&machine.meta.uid) && claim.finalizers.iter().any(|it| it == IP_CLAIM_FINALIZER)
    });
    // A Node that only shares the name is not this Machine's to delete.
    let is_its_own = |node: &&&Node| {
        let by_vm = node.vm_id.is_some() && node.vm_id.as_deref() == member.vm_id;
        let by_uid = machine.node_ref.as_ref().is_some_and(|it| it.uid == node.meta.uid);
        node.meta.deleted.is_none() && (by_vm || by_uid)
    };
    let nodes = member.possible_nodes.iter().filter(is_its_own);
    resources
        .chain(claims.map(|claim| Step::Cluster(ClusterWrite::ReleaseIpClaim(claim.clone()))))
        .chain(nodes.map(|node| Step::Cluster(ClusterWrite::DeleteNode(node.meta.clone()))))
        .collect()
}

pub fn delete_node(fleet: &Fleet<'_>, node: &Node, vm_name: &str) -> Proposal {
    let mut verdicts = guards::for_ownerless(fleet, vm_name, Some(node), None);
    verdicts.push(guards::gone_without_machine(fleet, node, vm_name));
    let step = Step::Cluster(ClusterWrite::DeleteNode(node.meta.clone()));
    let proposal = Proposal::new(Action::DeleteNode, verdicts, node.vm_id.clone().unwrap_or_default(), Some(step));
    Proposal { nodes: vec![node.meta.name.clone()], ..proposal }
}

pub fn delete_orphan(fleet: &Fleet<'_>, view: &ScopeView<'_>, seen: Seen<'_>, cause: Cause) -> Proposal {
    let vm = seen.instance;
    let mut verdicts = guards::for_ownerless(fleet, &vm.name, None, Some(vm));
    verdicts.extend([guards::proven(Some(view)), guards::disposable(fleet, seen, cause)]);
    let proposal = Proposal::new(Action::DeleteOrphan, verdicts, &vm.incarnation, destroy(seen));
    Proposal { is_last_step: !vm.must_power_off, ..proposal }
}

/// The id of each VM that is surely a Machine's own, though the Machine never recorded it.
pub fn learned_ids(fleet: &Fleet<'_>) -> Vec<(String, String, String)> {
    let unrecorded =
        fleet.audited().filter(|member| member.machine.vm.id.is_none() && member.machine.cluster_api.is_none());
    unrecorded
        .filter_map(|member| {
            let (meta, seen) = (&member.machine.meta, member.seen()?);
            let vm = seen.instance;
            let is_marked = vm.owned == Some(true) || vm.machine_uid.as_ref() == Some(&meta.uid);
            let is_its_own = is_marked
                && seen.inventory.scope.is_some()
                && vm.other_cluster.is_none()
                && !vm.created.is_some_and(|created| predates(created, member.machine))
                && fleet.namesakes(member.machine.vm.provider, &meta.name).len() == 1;
            is_its_own.then(|| (meta.key(), meta.name.clone(), vm.id.clone()))
        })
        .collect()
}
