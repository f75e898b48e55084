use super::definition::{CheckDefinition, NOT_READ, needs_machines};
use super::draft::Draft;
use super::story::Story;
use super::{advice, drain};
use crate::decide::fixes;
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::Read;
use crate::model::{
    Action, Advice, Age, Cause, Check, Command, DeletionStage, Guard, Hook, Machine, Severity,
    Verdict, text,
};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::StuckDeleting,
    when: "A Machine has a `deletionTimestamp`, whatever its phase says. Such a Machine gets no other finding. \
           A deletion that is waiting (paused, a hook, a drain) starts as `info`, since upgrades drain for hours; \
           any other starts as `warning`.",
    ages: &[
        Age::StuckDeleting,
        Age::WaitingWarning,
        Age::WaitingCritical,
        Age::DeletingCritical,
    ],
    causes: &[
        (
            Cause::Paused,
            "The Machine or its Cluster is paused, or the other API is authoritative.",
        ),
        (
            Cause::ForeignFinalizer,
            "Only other controllers' finalizers are left.",
        ),
        (
            Cause::InvalidMachine,
            "It has no cluster label or no providerSpec, so its controller will not start.",
        ),
        (
            Cause::PreDrainHook,
            "It has a pre-drain hook and is not drained.",
        ),
        (
            Cause::DrainBlocked,
            "Its Node has pods left to evict. Where pods were not collected: it is not drained.",
        ),
        (Cause::PreTerminateHook, "It has a pre-terminate hook."),
        (Cause::InstanceGone, "Its VM no longer exists."),
        (
            Cause::VolumesAttached,
            "Its Node or a VolumeAttachment still lists a volume.",
        ),
        (
            Cause::ForeignDisk,
            "Its VM has a disk that the Machine did not declare.",
        ),
        (Cause::InstanceUnrecorded, "The VM's id was never recorded."),
        (Cause::NodeMissing, "`nodeRef` names no Node."),
        (
            Cause::InstanceRemains,
            "Nothing is in the way, yet the VM is still there.",
        ),
        NOT_READ,
    ],
    fixes: &[
        Action::DeleteInstance,
        Action::SkipDrain,
        Action::ReleaseFinalizer,
    ],
    reads: &[
        Read::MissingVm,
        Read::Events,
        Read::Pods,
        Read::Pdbs,
        Read::Volumes,
        Read::Upgrade,
    ],
    exclusive: true,
    evaluation: needs_machines,
    run: |cluster| {
        cluster
            .audited()
            .filter(|host| host.machine.is_deleting())
            .map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn cause(cluster: &Cluster<'_>, host: &Host<'_>) -> Cause {
    let machine = host.machine;
    let reported = |wanted: DeletionStage| {
        machine
            .reported_stage()
            .is_some_and(|(stage, _)| *stage == wanted)
    };
    if machine.paused.is_some() {
        Cause::Paused
    } else if !machine.holds_own_finalizer && !machine.finalizers.is_empty() {
        Cause::ForeignFinalizer
    } else if machine.invalid().is_some() {
        Cause::InvalidMachine
    } else if !machine.pre_drain_hooks.is_empty() && !machine.drained {
        Cause::PreDrainHook
    } else if pods_await_their_turn(cluster, host) {
        Cause::Unverified
    } else if !host.vm_is_absent() && drain::is_blocked(cluster, host) {
        Cause::DrainBlocked
    } else if reported(DeletionStage::DetachingVolumes) && !host.vm_is_absent() {
        Cause::VolumesAttached
    } else if !machine.pre_terminate_hooks.is_empty() {
        Cause::PreTerminateHook
    } else if host.vm_is_absent() || (reported(DeletionStage::Finishing) && host.seen().is_none()) {
        Cause::InstanceGone
    } else if !cluster.volumes_of(host).is_empty() {
        Cause::VolumesAttached
    } else if host.foreign_disks().is_some_and(|disks| !disks.is_empty()) {
        Cause::ForeignDisk
    } else if reported(DeletionStage::DeletingInstance) {
        Cause::InstanceRemains
    } else if vm_awaits_its_turn(cluster, host) {
        Cause::Unverified
    } else if machine.vm.id.is_none() && machine.provider_id.is_none() {
        Cause::InstanceUnrecorded
    } else if host.lost_its_node() {
        Cause::NodeMissing
    } else if host.seen().is_some() {
        Cause::InstanceRemains
    } else {
        Cause::Unverified
    }
}

/// It may be draining or have finished long ago: a cap on reads left its pods unread.
fn pods_await_their_turn(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    let are_pods_unknown = host.node.is_some_and(|node| !cluster.knows_pods_of(node));
    let may_be_draining =
        !host.vm_is_absent() && !host.machine.drained && host.machine.reported_stage().is_none();
    was_capped(cluster, host) && are_pods_unknown && may_be_draining
}

fn vm_awaits_its_turn(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    was_capped(cluster, host) && host.seen().is_none() && !host.vm_is_absent()
}

fn awaits_its_turn(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    pods_await_their_turn(cluster, host) || vm_awaits_its_turn(cluster, host)
}

fn was_capped(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    cluster.snapshot.unread.contains(&host.machine.meta.key())
}

/// Nothing but the VM itself keeps the Machine.
fn leads_to_delete(cause: Cause) -> bool {
    matches!(
        cause,
        Cause::InstanceUnrecorded | Cause::NodeMissing | Cause::InstanceRemains | Cause::Unverified
    )
}

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Draft {
    let machine = host.machine;
    let cause = cause(cluster, host);
    let story = story(cluster, host, cause);
    let is_unread = cause == Cause::Unverified && awaits_its_turn(cluster, host);
    let is_waiting = matches!(
        cause,
        Cause::Paused | Cause::PreDrainHook | Cause::PreTerminateHook | Cause::DrainBlocked
    ) || (is_unread && pods_await_their_turn(cluster, host));
    let has_lasted = |age: Age| cluster.is_older(machine.meta.deleted, age);
    let severity = match is_waiting {
        true if has_lasted(Age::WaitingCritical) => Severity::Critical,
        true if !has_lasted(Age::WaitingWarning) && !story.is_hopeless => Severity::Info,
        false if has_lasted(Age::DeletingCritical) => Severity::Critical,
        _ => Severity::Warning,
    };
    let mut evidence = story.evidence;
    evidence.extend(advice::evidence(cluster, host));
    evidence.extend(
        machine
            .reported_stage()
            .map(|(_, words)| format!("The controller is at: {words}")),
    );
    let upgrade = cluster.snapshot.upgrade.as_ref().filter(|_| is_waiting);
    evidence.extend(upgrade.map(|message| format!("An upgrade is in progress: {message}")));
    let proposal = match cause {
        Cause::InstanceGone => Some(fixes::finish_without_vm(cluster, host)),
        _ => (leads_to_delete(cause) && !is_unread).then(|| fixes::delete_instance(cluster, host)),
    };
    let doubts_the_loss = |verdict: &Verdict| {
        verdict.holds() && matches!(verdict.guard, Guard::Gone | Guard::NodeIdentity)
    };
    let advice = match proposal.iter().flat_map(|proposal| &proposal.verdicts).any(doubts_the_loss) {
        true => "The host may be alive under another id. Settle what holds the fix before you delete anything by hand."
            .into(),
        false => story.advice,
    };
    Draft {
        severity,
        own_since: machine.meta.deleted,
        age: Some(Age::StuckDeleting),
        evidence,
        advice,
        blocker: story.blocker,
        proposal,
        ..Draft::about(host, Check::StuckDeleting, cause, story.summary)
    }
}

fn story(cluster: &Cluster<'_>, host: &Host<'_>, cause: Cause) -> Story {
    let machine = host.machine;
    let (paused, invalid) = (
        machine.paused.as_deref().unwrap_or_default(),
        machine.invalid().unwrap_or_default(),
    );
    match cause {
        Cause::Paused => Story::new(
            format!("The controller leaves it alone: {paused}."),
            paused,
            "Lift the pause, or look at the Machine of the same name in the API that is authoritative.",
        ),
        Cause::ForeignFinalizer => {
            let finalizers = text::list(&machine.finalizers);
            let advice = "The machine controller has finished. Find the controller that owns the finalizer, and why it has not.";
            Story::new(
                format!("Only finalizer {finalizers} is left."),
                format!("finalizer {finalizers}"),
                advice,
            )
        }
        Cause::InvalidMachine => Story::new(
            format!("The controller will not start on it: {invalid}."),
            invalid,
            Advice::to_run(
                "Put back what is missing, and the deletion goes on",
                machine.command("edit"),
            ),
        ),
        Cause::PreDrainHook => hook_story("pre-drain", &machine.pre_drain_hooks),
        Cause::PreTerminateHook => hook_story("pre-terminate", &machine.pre_terminate_hooks),
        Cause::DrainBlocked => drain::story(cluster, host),
        Cause::InstanceGone => Story::new(
            "Its VM is gone, but the controller has not let go.",
            "",
            release_advice(machine),
        ),
        Cause::VolumesAttached => {
            let volumes = cluster.volumes_of(host);
            let what = if volumes.is_empty() {
                "A volume".to_owned()
            } else {
                format!("Volume {}", text::list(&volumes))
            };
            let advice = Advice::to_run("Find why it does not detach", Command::oc("get volumeattachments")).then(
                ", then the CSI controller's log. Keep the VM until it has: on some clouds its disks go with it.",
            );
            Story::new(
                format!("{what} is still attached."),
                text::list(&volumes),
                advice,
            )
        }
        Cause::ForeignDisk => {
            let disks = text::list(host.foreign_disks().unwrap_or_default());
            let advice = "Stop whatever uses the disk, then detach it in the cloud, keeping its data. The VM is deleted once it is off.";
            Story::new(
                format!("Its VM holds disk {disks}, which the Machine did not declare."),
                disks,
                advice,
            )
        }
        _ if awaits_its_turn(cluster, host) => Story::new(
            "It waits for its turn to be looked at, since this pass reached a cap on reads.",
            "",
            "A later pass reads it. So does machine-auditor explain, given its name.",
        ),
        _ => match host.credentials_error {
            Some(error) if cause == Cause::InstanceRemains => Story::new(
                format!(
                    "Its VM is still there, and the Machine's credentials do not work: {error}"
                ),
                "credentials",
                "Restore or correct the Secret, and the controller can finish by itself.",
            ),
            _ => Story::new(vm_summary(host, cause), "", vm_advice(host)),
        },
    }
}

fn hook_story(kind: &str, hooks: &[Hook]) -> Story {
    let named = text::list(hooks.iter().map(|hook| match hook.owner.as_str() {
        "" => hook.name.clone(),
        owner => format!("{} (owner {owner})", hook.name),
    }));
    let advice = if hooks.iter().any(Hook::guards_quorum) {
        let words =
            "etcd lifts its hook once a replacement has joined and this member is removed. Check";
        Advice::to_run(words, Command::oc("get clusteroperator etcd"))
            .then(". Never remove the hook or skip the drain: that can cost quorum.")
    } else {
        Advice::new(
            "Ask the hook's owner why it has not lifted it. Remove the hook by hand only if that owner is gone for good.",
        )
    };
    Story::new(
        format!("It waits for {kind} hook {named}."),
        format!("hook {named}"),
        advice,
    )
}

fn release_advice(machine: &Machine) -> Advice {
    match machine.infra_object() {
        Some(object) => Advice::new(format!(
            "See whether {object} still exists, and what holds it. Removing only the Machine's finalizer leaves that object behind."
        )),
        None if machine.control_plane => {
            Advice::new("Remove its etcd member first, by the procedure for an unhealthy member.")
        }
        None => Advice::to_run(
            "By hand: confirm in the cloud that the VM is gone, delete its Node and its ports or NICs, then remove the finalizer",
            machine.command("edit"),
        ),
    }
}

fn vm_summary(host: &Host<'_>, cause: Cause) -> String {
    match (cause, host.seen()) {
        (Cause::InstanceUnrecorded, Some(_)) => {
            "Its VM's id was never recorded, but a VM has its name."
        }
        (Cause::InstanceUnrecorded, None) => {
            "Its VM's id was never recorded, and the cloud could not be searched by name."
        }
        (Cause::NodeMissing, Some(_)) => "Its Node was deleted first, and its VM is still there.",
        (Cause::NodeMissing, None) => "Its Node was deleted first; its VM could not be checked.",
        (Cause::InstanceRemains, _) => {
            "Nothing is in the way, yet the controller has not deleted its VM."
        }
        _ => "Nothing in the cluster is in the way; its VM could not be checked.",
    }
    .to_owned()
}

fn vm_advice(host: &Host<'_>) -> Advice {
    let caution = match host.foreign_disks() {
        Some(_) => "Its VM has no undeclared disk.",
        None => "Its VM's disks are unknown: check them before you act on the VM.",
    };
    Advice::new(format!("{caution} ")).followed_by(host.machine.controller_log())
}
