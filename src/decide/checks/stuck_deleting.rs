use super::{Definition, NOT_READ, drain, has_machines};
use crate::decide::advice::{self, controller_log, oc};
use crate::decide::draft::Draft;
use crate::decide::fixes;
use crate::decide::join::{Fleet, Member};
use crate::model::{Action, Age, Cause, Check, DeletionStep, Guard, Hook, Machine, Severity, Verdict, text};

pub const DEFINITION: Definition = Definition {
    check: Check::StuckDeleting,
    when: "A Machine has a `deletionTimestamp`, whatever its phase says. Such a Machine gets no other finding. \
           A deletion that is waiting (paused, a hook, a drain) starts as `info`, since upgrades drain for hours; \
           any other starts as `warning`.",
    ages: &[Age::StuckDeleting, Age::WaitingWarning, Age::WaitingCritical, Age::DeletingCritical],
    causes: &[
        (Cause::Paused, "The Machine or its Cluster is paused, or the other API is authoritative."),
        (Cause::ForeignFinalizer, "Only other controllers' finalizers are left."),
        (Cause::InvalidMachine, "It has no cluster label or no providerSpec, so its controller will not start."),
        (Cause::PreDrainHook, "It has a pre-drain hook and is not drained."),
        (Cause::DrainBlocked, "Its Node has pods left to evict. Where pods were not collected: it is not drained."),
        (Cause::PreTerminateHook, "It has a pre-terminate hook."),
        (Cause::InstanceGone, "Its VM no longer exists."),
        (Cause::VolumesAttached, "Its Node or a VolumeAttachment still lists a volume."),
        (Cause::ForeignDisk, "Its VM has a disk that the Machine did not declare."),
        (Cause::InstanceUnrecorded, "The VM's id was never recorded."),
        (Cause::NodeMissing, "`nodeRef` names no Node."),
        (Cause::InstanceRemains, "Nothing is in the way, yet the VM is still there."),
        NOT_READ,
    ],
    fixes: &[Action::DeleteInstance, Action::SkipDrain, Action::ReleaseFinalizer],
    exclusive: true,
    can_run: has_machines,
    run: |fleet| fleet.audited().filter(|it| it.machine.is_deleting()).map(|it| diagnose(fleet, it)).collect(),
};

fn cause(fleet: &Fleet<'_>, member: &Member<'_>) -> Cause {
    let machine = member.machine;
    let reported = |step: DeletionStep| machine.reported_step.as_ref().is_some_and(|(it, _)| *it == step);
    if machine.paused.is_some() {
        Cause::Paused
    } else if !machine.holds_own_finalizer && !machine.finalizers.is_empty() {
        Cause::ForeignFinalizer
    } else if machine.invalid.is_some() {
        Cause::InvalidMachine
    } else if !machine.pre_drain_hooks.is_empty() && !machine.drained {
        Cause::PreDrainHook
    } else if !member.vm_is_absent() && drain::is_blocked(fleet, member) {
        Cause::DrainBlocked
    } else if reported(DeletionStep::DetachingVolumes) && !member.vm_is_absent() {
        Cause::VolumesAttached
    } else if !machine.pre_terminate_hooks.is_empty() {
        Cause::PreTerminateHook
    } else if member.vm_is_absent() || (reported(DeletionStep::Finishing) && member.seen().is_none()) {
        Cause::InstanceGone
    } else if !fleet.volumes_of(member).is_empty() {
        Cause::VolumesAttached
    } else if member.foreign_disks().is_some_and(|disks| !disks.is_empty()) {
        Cause::ForeignDisk
    } else if reported(DeletionStep::DeletingInstance) {
        Cause::InstanceRemains
    } else if machine.vm.id.is_none() && machine.provider_id.is_none() {
        Cause::InstanceUnrecorded
    } else if member.lost_its_node() {
        Cause::NodeMissing
    } else if member.seen().is_some() {
        Cause::InstanceRemains
    } else {
        Cause::Unverified
    }
}

/// Nothing but the VM itself keeps this deleting Machine.
pub fn may_delete_vm(fleet: &Fleet<'_>, member: &Member<'_>) -> bool {
    leads_to_delete(cause(fleet, member))
}

fn leads_to_delete(cause: Cause) -> bool {
    matches!(cause, Cause::InstanceUnrecorded | Cause::NodeMissing | Cause::InstanceRemains | Cause::Unverified)
}

/// A summary, the thing in the way, and what to do.
pub struct Story {
    pub summary: String,
    pub blocker: String,
    pub advice: String,
    pub evidence: Vec<String>,
    /// Waiting cannot end it.
    pub is_hopeless: bool,
}

impl Story {
    pub fn new(summary: impl Into<String>, blocker: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            blocker: blocker.into(),
            advice: advice.into(),
            evidence: Vec::new(),
            is_hopeless: false,
        }
    }
}

fn diagnose(fleet: &Fleet<'_>, member: &Member<'_>) -> Draft {
    let machine = member.machine;
    let cause = cause(fleet, member);
    let story = story(fleet, member, cause);
    let is_waiting =
        matches!(cause, Cause::Paused | Cause::PreDrainHook | Cause::PreTerminateHook | Cause::DrainBlocked);
    let has_lasted = |age: Age| fleet.is_older(machine.meta.deleted, age);
    let severity = match is_waiting {
        true if has_lasted(Age::WaitingCritical) => Severity::Critical,
        true if !has_lasted(Age::WaitingWarning) && !story.is_hopeless => Severity::Info,
        false if has_lasted(Age::DeletingCritical) => Severity::Critical,
        _ => Severity::Warning,
    };
    let mut evidence = story.evidence;
    evidence.extend(advice::evidence(fleet, member));
    evidence.extend(machine.reported_step.iter().map(|(_, words)| format!("The controller is at: {words}")));
    let upgrade = fleet.snapshot.upgrade.as_ref().filter(|_| is_waiting && machine.home.is_empty());
    evidence.extend(upgrade.map(|message| format!("An upgrade is in progress: {message}")));
    let proposal = match cause {
        Cause::InstanceGone => Some(fixes::finish_without_vm(fleet, member)),
        _ => leads_to_delete(cause).then(|| fixes::delete_instance(fleet, member)),
    };
    let doubts_the_loss =
        |it: &Verdict| it.objection.is_some() && matches!(it.guard, Guard::Gone | Guard::NodeIdentity);
    let advice = match proposal.iter().flat_map(|it| &it.verdicts).any(doubts_the_loss) {
        true => "The host may be alive under another id. Settle what holds the fix before you delete anything by hand."
            .to_owned(),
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
        ..Draft::about(member, Check::StuckDeleting, cause, story.summary)
    }
}

fn story(fleet: &Fleet<'_>, member: &Member<'_>, cause: Cause) -> Story {
    let machine = member.machine;
    let reason = |why: &Option<String>| why.clone().unwrap_or_default();
    match cause {
        Cause::Paused => Story::new(
            format!("The controller leaves it alone: {}.", reason(&machine.paused)),
            reason(&machine.paused),
            "Lift the pause, or look at the Machine of the same name in the API that is authoritative.",
        ),
        Cause::ForeignFinalizer => {
            let finalizers = text::list(&machine.finalizers);
            let advice =
                "The machine controller has finished. Find the controller that owns the finalizer, and why it has not.";
            Story::new(format!("Only finalizer {finalizers} is left."), format!("finalizer {finalizers}"), advice)
        }
        Cause::InvalidMachine => Story::new(
            format!("The controller will not start on it: {}.", reason(&machine.invalid)),
            reason(&machine.invalid),
            format!("Put back what is missing, and the deletion goes on: {}", oc("edit", machine)),
        ),
        Cause::PreDrainHook => hook_story("pre-drain", &machine.pre_drain_hooks),
        Cause::PreTerminateHook => hook_story("pre-terminate", &machine.pre_terminate_hooks),
        Cause::DrainBlocked => drain::story(fleet, member),
        Cause::InstanceGone => {
            Story::new("Its VM is gone, but the controller has not let go.", "", release_advice(machine))
        }
        Cause::VolumesAttached => {
            let volumes = fleet.volumes_of(member);
            let what =
                if volumes.is_empty() { "A volume".to_owned() } else { format!("Volume {}", text::list(&volumes)) };
            let advice = "Find why it does not detach: oc get volumeattachments, then the CSI controller's log. \
                          Keep the VM until it has: on some clouds its disks go with it.";
            Story::new(format!("{what} is still attached."), text::list(&volumes), advice)
        }
        Cause::ForeignDisk => {
            let disks = text::list(member.foreign_disks().unwrap_or_default());
            let advice = "Stop whatever uses the disk, then detach it in the cloud, keeping its data. The VM is deleted once it is off.";
            Story::new(format!("Its VM holds disk {disks}, which the Machine did not declare."), disks, advice)
        }
        _ => Story::new(vm_summary(member, cause), "", vm_advice(member)),
    }
}

fn hook_story(kind: &str, hooks: &[Hook]) -> Story {
    let named = text::list(hooks.iter().map(|hook| match hook.owner.as_str() {
        "" => hook.name.clone(),
        owner => format!("{} (owner {owner})", hook.name),
    }));
    let advice = if hooks.iter().any(|hook| hook.name == "EtcdQuorumOperator") {
        "etcd lifts its hook once a replacement has joined and this member is removed. Check: oc get clusteroperator etcd. \
         Never remove the hook or skip the drain: that can cost quorum."
    } else {
        "Ask the hook's owner why it has not lifted it. Remove the hook by hand only if that owner is gone for good."
    };
    Story::new(format!("It waits for {kind} hook {named}."), format!("hook {named}"), advice)
}

fn release_advice(machine: &Machine) -> String {
    match &machine.cluster_api {
        Some(links) => format!(
            "See whether {} {} still exists, and what holds it. Removing only the Machine's finalizer leaves that object behind.",
            links.infra_kind, links.infra_name
        ),
        None if machine.control_plane => {
            "Remove its etcd member first, by the procedure for an unhealthy member.".to_owned()
        }
        None => format!(
            "By hand: confirm in the cloud that the VM is gone, delete its Node and its ports or NICs, then remove the finalizer: {}",
            oc("edit", machine)
        ),
    }
}

fn vm_summary(member: &Member<'_>, cause: Cause) -> String {
    match (cause, member.seen()) {
        (Cause::InstanceUnrecorded, Some(_)) => "Its VM's id was never recorded, but a VM has its name.",
        (Cause::InstanceUnrecorded, None) => {
            "Its VM's id was never recorded, and the cloud could not be searched by name."
        }
        (Cause::NodeMissing, Some(_)) => "Its Node was deleted first, and its VM is still there.",
        (Cause::NodeMissing, None) => "Its Node was deleted first; its VM could not be checked.",
        (Cause::InstanceRemains, _) => "Nothing is in the way, yet the controller has not deleted its VM.",
        _ => "Nothing in the cluster is in the way; its VM could not be checked.",
    }
    .to_owned()
}

fn vm_advice(member: &Member<'_>) -> String {
    let caution = match member.foreign_disks() {
        Some(_) => "Its VM has no undeclared disk.",
        None => "Its VM's disks are unknown: check them before you act on the VM.",
    };
    format!("{caution} {}", controller_log(member.machine))
}
