//! The fixes that finish a Machine's deletion.

use super::leftovers::{delete_resources, destroy, leftovers_of, leftovers_with_parts};
use super::parts;
use super::proposal::{Proposal, Rung};
use crate::decide::guards::{predates, was_made_by};
use crate::decide::join::{Cluster, Form, Host, Target};
use crate::decide::permit::{ClusterWrite, MachineChange, Step};
use crate::model::{Action, Chain, Cleanup, DeletionStage, DrainSkippedBy, Node, StepId};

pub fn delete_instance<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Proposal {
    let machine = host.machine;
    let mut ladder = Vec::new();
    let mut cleanup = None;
    if let Some(seen) = host.seen()
        && let Some(scope) = &seen.inventory.scope
    {
        let resources = leftovers_with_parts(cluster, host, seen);
        cleanup = (!resources.is_empty()).then(|| Cleanup {
            namespace: machine.meta.namespace.clone(),
            scope: scope.clone(),
            instance: seen.instance.id.clone(),
            resources: resources
                .iter()
                .map(|resource| resource.id.clone())
                .collect(),
        });
        ladder.extend(destroy(seen));
        ladder.extend(delete_resources(scope, resources));
    }
    let will_release = cluster.wants(Action::ReleaseFinalizer, host);
    let sequel = match parts::release(machine) {
        Some(Rung::Required(Step::Cluster(write))) if will_release => Some(Box::new(write)),
        _ => None,
    };

    let later = outlook(cluster, host, &ladder);
    Proposal {
        sequel,
        cleanup: cleanup.map(Box::new),
        outlook: later,
        ..Proposal::of(
            cluster,
            Action::DeleteInstance,
            Target::Machine(host),
            ladder,
        )
    }
}

/// For a deleting Machine whose VM is gone: the gentlest fix that has not been tried.
pub fn finish_without_vm<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Proposal {
    let (machine, target) = (host.machine, Target::Machine(host));
    let is_open = |step: &StepId| !cluster.memory.has_given_up(&machine.meta.key(), step);

    let may_skip =
        cluster.policy.fixes.is_empty() || cluster.policy.fixes.contains(&Action::SkipDrain);
    if may_skip && awaits_drain(host) && is_open(&StepId::SkipDrain) {
        let ladder = Rung::only(Step::on(machine, MachineChange::SkipDrain));
        let outlook = outlook(cluster, host, &ladder);
        return Proposal {
            outlook,
            ..Proposal::of(cluster, Action::SkipDrain, target, ladder)
        };
    }

    let mut ladder = tidying(cluster, host);
    ladder.retain(|rung| is_open(&rung.step().id()));
    ladder.extend(parts::release(machine));
    let is_ahead = |step: &StepId| ladder.iter().all(|rung| rung.step().id() != *step);
    Proposal {
        outlook: parts::all_releases(machine).filter(is_ahead).collect(),
        ..Proposal::of(cluster, Action::ReleaseFinalizer, target, ladder)
    }
}

fn awaits_drain(host: &Host<'_>) -> bool {
    let machine = host.machine;
    let is_draining = match host.form() {
        Form::ClusterApiVm | Form::ClusterApiMetal => {
            let stage = machine.reported_stage().map(|(stage, _)| *stage);
            !machine.chain().is_some_and(Chain::is_abandoned)
                && matches!(
                    stage,
                    Some(DeletionStage::Draining | DeletionStage::DetachingVolumes)
                )
        }
        Form::OpenShiftVm | Form::OpenShiftMetal | Form::ClusterApiUnknownProvider => {
            host.node.is_some() && !machine.drained
        }
    };
    is_draining && machine.drain_skipped_by() == DrainSkippedBy::Nobody
}

/// The steps that would follow `ladder`, if the controller did not finish by itself.
fn outlook<'a>(cluster: &Cluster<'a>, host: &Host<'a>, ladder: &[Rung]) -> Vec<StepId> {
    let skip = awaits_drain(host).then_some(StepId::SkipDrain);
    let tidy = tidying(cluster, host)
        .into_iter()
        .map(|rung| rung.step().id());
    let all = skip
        .into_iter()
        .chain(tidy)
        .chain(parts::all_releases(host.machine));
    all.filter(|step| ladder.iter().all(|rung| rung.step().id() != *step))
        .collect()
}

/// Every step that could end its deletion, whether or not that has begun.
pub fn steps_to_finish<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Vec<StepId> {
    let mut ladder = Vec::new();
    if let Some(seen) = host.seen()
        && let Some(scope) = &seen.inventory.scope
    {
        ladder.extend(destroy(seen));
        ladder.extend(delete_resources(
            scope,
            leftovers_with_parts(cluster, host, seen),
        ));
    }
    let mut steps: Vec<StepId> = ladder.iter().map(|rung| rung.step().id()).collect();
    steps.push(StepId::SkipDrain);
    steps.extend(
        outlook(cluster, host, &ladder)
            .into_iter()
            .filter(|step| *step != StepId::SkipDrain),
    );
    steps
}

/// What the controller would have removed before it let go.
fn tidying<'a>(cluster: &Cluster<'a>, host: &Host<'a>) -> Vec<Rung> {
    let machine = host.machine;
    let mut ladder = Vec::new();
    if let Some(scope) = cluster
        .scope_of(host)
        .and_then(|view| view.inventory.scope.as_ref())
    {
        ladder.extend(delete_resources(
            scope,
            leftovers_of(cluster, host, host.vm_id),
        ));
    }
    // Its Node may be in another cluster, to which nothing is ever written.
    if let Some(chain) = machine.chain() {
        ladder.extend(parts::release_claims(chain));
        return ladder;
    }
    let claims = cluster.snapshot.ip_claims.iter();
    for claim in claims.filter(|claim| claim.is_held_for(&machine.meta)) {
        let release = ClusterWrite::ReleaseIpClaim(claim.clone());
        ladder.push(Rung::Optional(Step::Cluster(release)));
    }
    for node in &host.possible_nodes {
        if node.meta.deleted.is_none() && is_its_own(host, node) {
            let delete = ClusterWrite::DeleteNode(node.meta.clone());
            ladder.push(Rung::Optional(Step::Cluster(delete)));
        }
    }
    ladder
}

/// A Node that only shares the name is not this Machine's to delete.
fn is_its_own(host: &Host<'_>, node: &Node) -> bool {
    let by_vm = node.vm_id.is_some()
        && node.vm_id.as_deref()
            == host
                .vm_id
                .or(host.seen().map(|seen| seen.instance.id.as_str()));
    let by_uid = host
        .machine
        .node_ref
        .as_ref()
        .is_some_and(|reference| reference.uid == node.meta.uid);
    by_vm || by_uid
}

/// Each VM or BareMetalHost that is surely a Machine's own, though the Machine never recorded its id.
pub fn learned_ids<'c, 'a>(
    cluster: &'c Cluster<'a>,
) -> impl Iterator<Item = (&'c Host<'a>, &'a str)> {
    let unrecorded = cluster
        .reported_hosts()
        .filter(|host| host.machine.vm.id.is_none() && cluster.policy.may_finish(host.machine));
    unrecorded.filter_map(|host| {
        if let Some(claim) = &host.machine.metal {
            let is_wanted = claim.uid.is_none() && cluster.policy.fix_bare_metal;
            if !is_wanted {
                return None;
            }
            let record = host.own_metal_host()?;
            return Some((host, record.meta.uid.as_str()));
        }
        let (machine, seen) = (host.machine, host.seen()?);
        let vm = seen.instance;
        let is_marked_and_new =
            vm.owned == Some(true) && !vm.created.is_some_and(|created| predates(created, machine));
        let is_its_own = (is_marked_and_new || was_made_by(vm, machine))
            && seen.inventory.scope.is_some()
            && vm.other_cluster.is_none()
            && cluster
                .namesakes(machine.vm.provider, machine.vm_name())
                .len()
                == 1;
        is_its_own.then_some((host, vm.id.as_str()))
    })
}
