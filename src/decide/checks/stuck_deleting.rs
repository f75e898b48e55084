use super::causes::{HostTest, NOT_READ, Row, first_cause, meanings};
use super::chain_diagnosis;
use super::definition::{CheckDefinition, needs_machines};
use super::deletion_diagnosis::{
    awaits_its_turn, diagnosis, pods_await_their_turn, vm_awaits_its_turn,
};
use super::draft::{Draft, ManualStep};
use super::metal::{deletion, loss, trouble};
use super::{advice, drain, reason};
use crate::decide::fixes::{self, Proposal};
use crate::decide::guards::pods_objection_id;
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::declared::Read;
use crate::model::time::minutes;
use crate::model::{
    Action, Advice, Age, Cause, Chain, Check, Defect, DeletionStage, Part, Severity,
};

const DELETING_CRITICAL: Age = Age::new("deleting-critical", minutes(45))
    .noting("after which any other stuck deletion is critical");

const CAUSES: &[Row<HostTest>] = &[
    Row(
        Cause::PAUSED,
        "The Machine or its Cluster is paused, or the other API is authoritative.",
        |_, host| host.machine.paused.is_some(),
    ),
    Row(
        Cause::FOREIGN_FINALIZER,
        "Only other controllers' finalizers are left.",
        |_, host| !host.machine.holds_own_finalizer && !host.machine.finalizers.is_empty(),
    ),
    Row(
        Cause::INVALID_MACHINE,
        "It has no cluster label or no providerSpec, so its controller will not start.",
        |_, host| host.machine.invalid().is_some(),
    ),
    Row(
        Cause::PRE_DRAIN_HOOK,
        "It has a pre-drain hook and is not drained.",
        |_, host| !host.machine.pre_drain_hooks.is_empty() && !host.machine.drained,
    ),
    Row(
        Cause::CONTROLLER_IDLE,
        "No controller has seen the deletion: its status has not changed, and its Node is not cordoned. Where a fix applies or a budget would block the drain, one of the causes below is given instead.",
        is_controller_idle,
    ),
    Row(
        Cause::UNVERIFIED,
        "Its Node's pods were not read, because the pass reached a cap on reads.",
        pods_await_their_turn,
    ),
    Row(
        Cause::DRAIN_BLOCKED,
        "Its Node has pods left to evict. Where pods were not collected: it is not drained.",
        |cluster, host| may_be_draining(host) && drain::is_blocked(cluster, host),
    ),
    Row(
        Cause::VOLUMES_ATTACHED,
        "Its controller says that it waits for volumes to detach. On bare metal: a volume is attached, and the host is not yet being wiped.",
        |cluster, host| {
            let is_held_on_metal = host.metal.is_some() && !cluster.volumes_of(host).is_empty();
            may_be_draining(host)
                && (is_at(host, DeletionStage::DetachingVolumes) || is_held_on_metal)
        },
    ),
    Row(
        Cause::PRE_TERMINATE_HOOK,
        "It has a pre-terminate hook.",
        |_, host| !host.machine.pre_terminate_hooks.is_empty(),
    ),
    trouble::PAUSED,
    trouble::DETACHED,
    trouble::BMC,
    trouble::CLEANING,
    trouble::ERROR,
    trouble::DELAYED,
    deletion::DEPROVISIONING,
    deletion::STILL_ON,
    loss::REPLACED,
    loss::REASSIGNED,
    loss::GONE,
    Row(
        Cause::INSTANCE_GONE,
        "Its VM no longer exists.",
        |_, host| {
            host.vm_is_absent() || (is_at(host, DeletionStage::Finishing) && host.seen().is_none())
        },
    ),
    Row(
        Cause::VOLUMES_ATTACHED,
        "Its Node or a VolumeAttachment still lists a volume.",
        |cluster, host| !cluster.volumes_of(host).is_empty(),
    ),
    Row(
        Cause::FOREIGN_DISK,
        "Its VM has a disk that the Machine did not declare.",
        |_, host| host.foreign_disks().is_some_and(|disks| !disks.is_empty()),
    ),
    Row(
        Cause::INSTANCE_REMAINS,
        "Its controller says that it is deleting the VM.",
        |_, host| is_at(host, DeletionStage::DeletingInstance),
    ),
    Row(
        Cause::UNVERIFIED,
        "Its VM was not looked up, because the pass reached a cap on reads.",
        vm_awaits_its_turn,
    ),
    Row(
        Cause::INSTANCE_UNRECORDED,
        "The VM's id was never recorded.",
        |_, host| host.machine.vm.id.is_none() && host.machine.provider_id.is_none(),
    ),
    Row(
        Cause::NODE_MISSING,
        "`nodeRef` names no Node.",
        |_, host| host.lost_its_node(),
    ),
    Row(
        Cause::INSTANCE_REMAINS,
        "Its VM is still there, for none of the reasons above.",
        |_, host| host.seen().is_some(),
    ),
    NOT_READ,
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::STUCK_DELETING,
    when: "A Machine has a `deletionTimestamp`, whatever its phase says. Such a Machine gets no other finding. \
           A deletion that waits for a pause, a hook, a drain or a BareMetalHost starts as `info`, since upgrades drain for hours. \
           Any other starts as `warning`, as does a drain that cannot end or whose host is down.",
    ages: &[
        Age::STUCK_DELETING,
        Age::WAITING_WARNING,
        Age::WAITING_CRITICAL,
        DELETING_CRITICAL,
        Age::CREATE_IN_FLIGHT,
    ],
    causes: || meanings(CAUSES),
    fixes: &[
        Action::DeleteInstance,
        Action::SkipDrain,
        Action::ReleaseFinalizer,
        Action::MarkOutOfService,
        Action::Nudge,
    ],
    reads: &[
        Read::MissingVm,
        Read::Events,
        Read::Pods,
        Read::Pdbs,
        Read::BudgetPods,
        Read::Volumes,
        Read::Upgrade,
    ],
    exclusive: true,
    evaluation: needs_machines,
    run: |cluster| {
        cluster
            .reported_hosts()
            .filter(|host| host.machine.is_deleting())
            .filter_map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn is_at(host: &Host<'_>, stage: DeletionStage) -> bool {
    let reported = host.machine.reported_stage();
    reported.is_some_and(|(reported, _)| *reported == stage)
}

fn may_be_draining(host: &Host<'_>) -> bool {
    !host.vm_is_absent() && !deletion::is_past_drain(host)
}

/// A cap on reads has left it for a later pass.
fn is_unread(cluster: &Cluster<'_>, host: &Host<'_>, cause: Cause) -> bool {
    cause == Cause::UNVERIFIED && awaits_its_turn(cluster, host)
}

fn propose<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>, cause: Cause) -> Option<Proposal> {
    let delete = || fixes::delete_instance(cluster, host);
    let has_only_snapshots = || {
        host.seen()
            .zip(host.foreign_disks())
            .is_some_and(|(seen, disks)| disks.iter().all(|disk| seen.instance.is_snapshot(disk)))
    };
    match cause {
        _ if is_unread(cluster, host, cause) => None,
        Cause::HOST_REASSIGNED => Some(fixes::release_on_metal(cluster, host)),
        Cause::INSTANCE_GONE => Some(fixes::finish_without_vm(cluster, host)),
        Cause::DRAIN_BLOCKED if host.is_out_of_sight || host.lacks_proof => {
            Some(fixes::finish_without_vm(cluster, host))
        }
        Cause::DRAIN_BLOCKED if are_pods_given_up(host) => Some(delete()),
        Cause::DRAIN_BLOCKED if drain::is_free(cluster, host) => fixes::nudge(cluster, host),
        Cause::DRAIN_BLOCKED => fixes::mark_out_of_service(cluster, host),
        // The controller is still at an earlier step, which no waiver gets past.
        Cause::VOLUMES_ATTACHED
            if host
                .machine
                .chain()
                .is_some_and(|chain| !chain.leaf().is_some_and(Part::is_deleting)) =>
        {
            None
        }
        // These are held, by an objection that a person may waive.
        Cause::VOLUMES_ATTACHED | Cause::FOREIGN_DISK => has_only_snapshots().then(delete),
        Cause::INSTANCE_UNRECORDED
        | Cause::NODE_MISSING
        | Cause::INSTANCE_REMAINS
        | Cause::UNVERIFIED => match host.seen() {
            Some(_) if awaits_the_cloud(cluster, host) => None,
            Some(_) => Some(delete()),
            None if is_denied_in_vain(cluster, host) => {
                Some(fixes::finish_without_vm(cluster, host))
            }
            // Nothing shows which fix it needs, if any.
            None => None,
        },
        _ => None,
    }
}

/// Its scope lacks its VM, and is not believed. The fix is shown, with what holds it.
fn is_denied_in_vain(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    host.is_out_of_sight
        || cluster
            .scope_of(host)
            .is_some_and(|view| host.is_unproven_in(view))
}

/// It gives way to a later cause that has a fix, or that would be in the way whether or not a controller runs.
fn is_controller_idle<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> bool {
    let has_begun = !host.machine.deletion_unseen || host.node.is_some_and(|node| node.cordoned);
    let is_explained = host.machine.chain().is_some_and(Chain::is_abandoned)
        || host.is_down()
        || host.is_shutting_down()
        || host.credentials_error.is_some();
    if has_begun || is_explained {
        return false;
    }
    let later = CAUSES
        .rsplit(|Row(cause, ..)| *cause == Cause::CONTROLLER_IDLE)
        .next();
    let Some(cause) = first_cause(later.unwrap_or_default(), |test| test(cluster, host)) else {
        return false;
    };
    let has_fix = cluster.policy.may_finish(host.machine)
        && propose(cluster, host, cause).is_some_and(|it| it.action != Action::Nudge);
    let is_held_by_a_budget = host
        .node
        .is_some_and(|node| drain::is_held_by_a_budget(cluster, node));
    let could_go_on =
        is_about_the_vm(cause) || (cause == Cause::DRAIN_BLOCKED && !is_held_by_a_budget);
    could_go_on && !has_fix && !is_unread(cluster, host, cause)
}

/// Nothing in the cluster is in the way: it is the controller's dealings with the cloud that fail.
fn is_about_the_vm(cause: Cause) -> bool {
    matches!(
        cause,
        Cause::INSTANCE_GONE
            | Cause::INSTANCE_UNRECORDED
            | Cause::NODE_MISSING
            | Cause::INSTANCE_REMAINS
            | Cause::UNVERIFIED
    )
}

/// Somebody else has already told the cloud to stop or delete the VM. Only a person may ask it again.
fn awaits_the_cloud(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    let record = cluster.memory.record(&host.machine.meta.key());
    let is_own_deletion = record.is_some_and(|record| record.deletion.is_some());
    host.is_shutting_down() && !is_own_deletion && !cluster.is_in_a_persons_hands(&host.object())
}

/// A person has asked to delete the VM with pods still on its Node.
fn are_pods_given_up(host: &Host<'_>) -> bool {
    host.waiver
        .zip(pods_objection_id(host))
        .is_some_and(|(waiver, id)| waiver.names(&id))
}

/// What the advice for this cause comes to, where that can destroy something.
fn manual_step(host: &Host<'_>, cause: Cause) -> Option<ManualStep> {
    let chain = host.machine.chain();
    match cause {
        _ if chain.is_some_and(|chain| chain.has(Defect::Moving)) => None,
        Cause::INSTANCE_GONE if !host.machine.control_plane => Some(ManualStep::Release),
        Cause::INVALID_MACHINE | Cause::PAUSED => Some(ManualStep::ResumeDeletion),
        // Its advice is to skip the drain.
        Cause::DRAIN_BLOCKED if host.fate().is_some() => Some(ManualStep::ResumeDeletion),
        _ => chain
            .filter(|chain| chain.lacks_owner)
            .map(|_| ManualStep::ResumeDeletion),
    }
}

fn diagnose<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Option<Draft> {
    let machine = host.machine;
    let cause = first_cause(CAUSES, |test| test(cluster, host))?;
    let proposal = propose(cluster, host, cause);
    let diagnosis = deletion::diagnosis(cluster, host, cause)
        .unwrap_or_else(|| diagnosis(cluster, host, cause, proposal.as_ref()));
    let is_waiting = match cause {
        Cause::PAUSED | Cause::PRE_DRAIN_HOOK | Cause::PRE_TERMINATE_HOOK => true,
        Cause::HOST_PAUSED | Cause::HOST_DELAYED | Cause::HOST_DEPROVISIONING => true,
        Cause::DRAIN_BLOCKED => !host.is_down(),
        _ => cause == Cause::UNVERIFIED && pods_await_their_turn(cluster, host),
    };
    let has_lasted = |age: Age| cluster.is_older(machine.meta.deleted, age);
    let has_backed_off = cause == Cause::DRAIN_BLOCKED && drain::has_backed_off(cluster, host);
    let severity = match is_waiting {
        true if has_lasted(Age::WAITING_CRITICAL) && !has_backed_off => Severity::Critical,
        true if !has_lasted(Age::WAITING_WARNING) && !diagnosis.is_hopeless => Severity::Info,
        false if has_lasted(DELETING_CRITICAL) => Severity::Critical,
        _ => Severity::Warning,
    };
    let mut evidence = diagnosis.evidence;
    evidence.extend(advice::evidence(cluster, host));
    if proposal
        .as_ref()
        .is_some_and(|proposal| proposal.action.ends_a_deletion())
    {
        // First, since the history keeps only the start of the evidence.
        evidence.splice(..0, fixes::left_behind(cluster, host));
    }
    evidence.extend(
        machine
            .reported_stage()
            .map(|(_, words)| format!("The controller is at: {words}")),
    );
    evidence.extend(chain_diagnosis::evidence(cluster, host));
    if cause == Cause::DRAIN_BLOCKED && !host.node.is_some_and(|node| cluster.knows_pods_of(node)) {
        evidence.push("The Node's pods were not collected.".to_owned());
    }
    if let Some(message) = &cluster.snapshot.upgrade
        && is_waiting
    {
        evidence.push(format!("An upgrade is in progress: {message}"));
    }
    let advice = chain_diagnosis::advice(cluster, host).unwrap_or(diagnosis.advice);
    let teardown = chain_diagnosis::to_finish_its_cluster(
        cluster,
        host,
        "To finish its whole Cluster, and give up the pods on it",
    );
    let advice = advice.and(
        teardown
            .filter(|_| !machine.control_plane && !cluster.is_in_teardown(host))
            .unwrap_or_default(),
    );
    let (advice, manual) = match manual_step(host, cause) {
        Some(step) => (Advice::default(), step.by(advice)),
        None => (advice, None),
    };
    let successor = cluster.successor_of(host).map(|name| format!("Machine {name}, which nobody has deleted, is on the same host. Finishing this deletion would drain or delete that host."));
    evidence.extend(successor.clone());
    let has_successor = successor.is_some();
    let draft = Draft {
        severity,
        reason: diagnosis.reason,
        own_since: machine.meta.deleted,
        age: Some(Age::STUCK_DELETING),
        evidence,
        advice: successor.map(Advice::new).unwrap_or_default().and(advice),
        manual: if has_successor { None } else { manual },
        blocker: diagnosis.blocker,
        proposal,
        ..Draft::about(host, Check::STUCK_DELETING, cause, diagnosis.summary)
    };
    if !is_about_the_vm(cause) || draft.reason.is_some() {
        return Some(draft);
    }
    Some(draft.citing(reason::of_deletion(cluster, host), cluster, Some(machine)))
}
