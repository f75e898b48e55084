//! For each cause of a stuck deletion, what is in the way and what a person can do about it.

use super::diagnosis::Diagnosis;
use super::drain;
use super::metal::trouble;
use crate::decide::advice::way_past::fix_command;
use crate::decide::fixes::Proposal;
use crate::decide::guards::{is_dead, pods_objection_id, volume_remedy};
use crate::decide::join::{Cluster, Host};
use crate::model::Node;
use crate::model::VmDeed;
use crate::model::{
    Advice, Cause, Command, Fate, Hook, Instance, Machine, Reason, Statement, text,
};

/// It may be draining or have finished long ago: a cap on reads left its pods unread.
pub fn pods_await_their_turn(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    let are_pods_unknown = host.node.is_some_and(|node| !cluster.knows_pods_of(node));
    let may_be_draining =
        !host.vm_is_absent() && !host.machine.drained && host.machine.reported_stage().is_none();
    was_capped(cluster, host) && are_pods_unknown && may_be_draining
}

pub fn vm_awaits_its_turn(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    was_capped(cluster, host) && host.seen().is_none() && !host.vm_is_absent()
}

pub fn awaits_its_turn(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    pods_await_their_turn(cluster, host) || vm_awaits_its_turn(cluster, host)
}

fn was_capped(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    cluster.snapshot.unread.contains(&host.machine.meta.key())
}

pub fn diagnosis(
    cluster: &Cluster<'_>,
    host: &Host<'_>,
    cause: Cause,
    proposal: Option<&Proposal>,
) -> Diagnosis {
    let machine = host.machine;
    let (paused, invalid) = (
        machine.paused.as_deref().unwrap_or_default(),
        machine.invalid().unwrap_or_default(),
    );
    match cause {
        Cause::PAUSED => Diagnosis::new(
            format!("The controller leaves it alone: {paused}."),
            paused,
            "Lift the pause, or look at the Machine of the same name in the API that is authoritative.",
        ),
        Cause::FOREIGN_FINALIZER => {
            let finalizers = text::list(&machine.finalizers);
            let advice = "The machine controller has finished. Find the controller that owns the finalizer, and why it has not.";
            Diagnosis::new(
                format!("Only finalizer {finalizers} is left."),
                format!("finalizer {finalizers}"),
                advice,
            )
        }
        Cause::INVALID_MACHINE => Diagnosis::new(
            format!("The controller will not start on it: {invalid}."),
            invalid,
            Advice::to_run(
                "Put back what is missing, and the deletion goes on",
                machine
                    .command_to_label(&cluster.name)
                    .unwrap_or_else(|| machine.command("edit")),
            ),
        ),
        Cause::PRE_DRAIN_HOOK => of_hooks(cluster, host, "pre-drain", &machine.pre_drain_hooks),
        Cause::PRE_TERMINATE_HOOK => {
            of_hooks(cluster, host, "pre-terminate", &machine.pre_terminate_hooks)
        }
        Cause::CONTROLLER_IDLE => Diagnosis::new(
            "No controller has seen its deletion, so no drain has begun.",
            "",
            machine.api().wake_controller(&machine.meta.namespace),
        ),
        Cause::DRAIN_BLOCKED if host.is_down() => of_down_host(cluster, host, proposal),
        Cause::DRAIN_BLOCKED if host.fate().is_some() && !machine.control_plane => {
            of_host_said_down(cluster, host)
        }
        Cause::DRAIN_BLOCKED
            if host
                .node
                .map_or(host.has_unready_node(), |node| node.unreachable) =>
        {
            of_silent_host(cluster, host)
        }
        Cause::DRAIN_BLOCKED => drain::diagnosis(cluster, host),
        Cause::INSTANCE_GONE => Diagnosis::new(
            "Its VM is gone, but the controller has not let go.",
            "",
            release_advice(machine),
        ),
        Cause::VOLUMES_ATTACHED => of_volumes(cluster, host, proposal),
        Cause::FOREIGN_DISK => {
            let disks = text::list(host.foreign_disks().unwrap_or_default());
            let advice = "Stop whatever uses the disk, then detach it in the cloud, keeping its data. The VM is deleted once it is off.";
            Diagnosis::new(
                format!("Its VM holds disk {disks}, which the Machine did not declare."),
                disks,
                Advice::new(advice).and(show_vm(host)),
            )
        }
        _ if awaits_its_turn(cluster, host) => Diagnosis::new(
            "It waits for its turn to be looked at, since this pass reached a cap on reads.",
            "",
            "A later pass reads it. So does machine-auditor explain, given its name.",
        ),
        _ => match host
            .credentials_error
            .map(ToString::to_string)
            .or(cluster.snapshot.missing_login.clone())
        {
            Some(error) => {
                let vm = if host.seen().is_some() {
                    "Its VM is still there"
                } else {
                    "Its VM could not be checked"
                };
                let summary = format!("{vm}, and the Machine's credentials do not work: {error}");
                Diagnosis {
                    reason: Some(Reason::Credentials),
                    ..Diagnosis::new(summary, "credentials", credentials_advice(cluster, host))
                }
            }
            None => match host.seen().filter(|seen| seen.instance.is_shutting_down()) {
                Some(seen) => of_busy_cloud(seen.instance),
                None => Diagnosis::new(vm_summary(host, cause), "", vm_advice(host)),
            },
        },
    }
}

/// No kubelet is there to end the pods, so whatever else holds them is beside the point.
fn of_down_host(cluster: &Cluster<'_>, host: &Host<'_>, proposal: Option<&Proposal>) -> Diagnosis {
    let of_pods = drain::diagnosis(cluster, host);
    let state = host
        .seen()
        .map(|seen| seen.instance.state_text())
        .unwrap_or_default();
    let mut advice = if cluster.matches_of_host(host).firm().show_life() {
        Advice::new("Do not start the VM, since the host may be running elsewhere.")
    } else if host.node.is_some_and(Node::is_out_of_service) {
        Advice::new("Do not start the VM until its pods have moved.")
    } else {
        host.in_cloud().advice(
            VmDeed::Start,
            "Starting the VM in the cloud also lets the drain go on",
        )
    };
    let is_deletion = proposal.is_some_and(|proposal| proposal.action.ends_a_deletion());
    let may_be_deleted =
        host.machine.api().is_openshift() && !host.machine.control_plane && is_dead(cluster, host);
    let is_off = host.seen().is_some_and(|seen| seen.is_powered_off()) && is_dead(cluster, host);
    let condition = if is_off {
        "host is off"
    } else {
        "host is down"
    };
    if may_be_deleted
        && !is_deletion
        && let Some(id) = pods_objection_id(host)
    {
        let command = fix_command(&host.object(), cluster.policy)
            .words("--waive")
            .value(&id);
        advice = advice.and(Advice::to_run(
            "To delete the VM with its pods still on it",
            command,
        ));
    }
    Diagnosis {
        summary: format!(
            "Its {condition} (the VM is {state}), so its pods cannot end. {}",
            of_pods.summary
        ),
        advice,
        reason: Some(Reason::HostDown),
        is_hopeless: true,
        ..of_pods
    }
}

/// As [`of_down_host`], where nothing proves that the host is off.
fn of_silent_host(cluster: &Cluster<'_>, host: &Host<'_>) -> Diagnosis {
    let of_pods = drain::diagnosis(cluster, host);
    let advice = "Look at the VM in the cloud. Start it, or confirm that it is off, before you force anything: \
        a host that is only cut off still runs its pods, and they could then run twice.";
    Diagnosis {
        summary: format!(
            "Its Node is unreachable, so its pods cannot end. {}",
            of_pods.summary
        ),
        advice: Advice::new(advice).and(show_vm(host)),
        reason: Some(Reason::HostDown),
        is_hopeless: true,
        ..of_pods
    }
}

/// As [`of_down_host`], where only its provider says so.
fn of_host_said_down(cluster: &Cluster<'_>, host: &Host<'_>) -> Diagnosis {
    let of_pods = drain::diagnosis(cluster, host);
    let state = if host.said_to_be(Fate::Gone).is_some() {
        "gone"
    } else {
        "stopped"
    };
    let advice = format!(
        "Confirm in the cloud that the VM is {state}, and that it holds no data that you need. Its pods do not run then, so give the Machine a drain timeout, \
   or the annotation machine.cluster.x-k8s.io/exclude-node-draining, and the deletion goes on."
    );
    Diagnosis {
        summary: format!(
            "Its provider says that its VM is {state}, so its pods cannot end. {}",
            of_pods.summary
        ),
        advice: Advice::new(advice).and(show_vm(host)),
        reason: Some(Reason::HostDown),
        is_hopeless: true,
        ..of_pods
    }
}

fn of_volumes<'a>(
    cluster: &Cluster<'a>,
    host: &Host<'a>,
    proposal: Option<&Proposal>,
) -> Diagnosis {
    let volumes = cluster.volumes_of(host);
    let Some(first) = volumes.first() else {
        let advice = Advice::to_run(
            "Keep the VM, and find why the volume does not detach",
            Command::beside_nodes("get volumeattachments"),
        );
        return Diagnosis::new("A volume is still attached.", "", advice);
    };
    let record = cluster
        .attachment_of(host, first)
        .map(|name| format!(", by VolumeAttachment {name}"))
        .unwrap_or_default();
    let in_the_cloud = match host.foreign_disks() {
        Some(disks) if disks.is_empty() => "The cloud shows no such disk on the VM.".to_owned(),
        Some(disks) => format!("The cloud shows disk {} on the VM.", text::list(disks)),
        None => "The VM's disks were not read.".to_owned(),
    };
    // A held fix gives the same remedy first.
    let advice = if proposal.is_some() && cluster.policy.may_finish(host.machine) {
        Advice::default()
    } else {
        volume_remedy(cluster, host, first)
    };
    let names = text::list(&volumes);
    Diagnosis::new(
        format!("Volume {names} is still attached{record}. {in_the_cloud}"),
        names,
        advice,
    )
}

fn show_vm(host: &Host<'_>) -> Advice {
    host.in_cloud().hint(VmDeed::Show, "To see the VM")
}

fn of_busy_cloud(vm: &Instance) -> Diagnosis {
    let summary = format!(
        "The cloud has begun to shut its VM down, and has not finished (the VM is {}).",
        vm.state_text()
    );
    let advice = format!(
        "The controller waits for the cloud. If this lasts, ask the cloud's operator about VM {}.",
        vm.id
    );
    Diagnosis {
        reason: Some(Reason::CloudBusy),
        ..Diagnosis::new(summary, "the cloud", advice)
    }
}

fn credentials_advice(cluster: &Cluster<'_>, host: &Host<'_>) -> Advice {
    let namespace = &host.machine.meta.namespace;
    let working = cluster
        .scopes
        .iter()
        .filter(|view| view.inventory.error.is_none());
    let secrets = working.filter_map(|view| {
        view.inventory
            .scope
            .as_ref()?
            .credential
            .secret_in(namespace)
    });
    let others = match text::list(secrets.collect::<std::collections::BTreeSet<_>>()) {
        none if none.is_empty() => none,
        names => format!(" Secret {names} works for other Machines."),
    };
    let words = format!(
        "Restore or correct the Secret, and the controller can finish by itself.{others} To see which exist"
    );
    Advice::to_run(words, Command::beside_machines_in(namespace, "get secrets"))
}

fn of_hooks(cluster: &Cluster<'_>, host: &Host<'_>, kind: &str, hooks: &[Hook]) -> Diagnosis {
    let named = text::list(hooks.iter().map(|hook| match hook.owner.as_str() {
        "" => hook.name.clone(),
        owner => format!("{} (owner {owner})", hook.name),
    }));
    let advice = if hooks.iter().any(Hook::guards_quorum) {
        let words =
            "etcd lifts its hook once a replacement has joined and this member is removed. Check";
        Advice::to_run(words, Command::beside_nodes("get clusteroperator etcd"))
            .then(". Never remove the hook or skip the drain: that can cost quorum.")
    } else {
        Advice::new(
            "Ask the hook's owner why it has not removed it. Remove the hook by hand only if that owner is gone for good.",
        )
    };
    let is_peer = |peer: &&Host<'_>| {
        peer.machine.control_plane && peer.machine.cluster == host.machine.cluster
    };
    // etcd has an odd number of members, so an even number of others lacks one.
    let lacks_replacement =
        hooks.iter().any(Hook::guards_quorum) && cluster.living().filter(is_peer).count() % 2 == 0;
    let replacement = if lacks_replacement {
        " No replacement Machine exists, so etcd will not lift it."
    } else {
        ""
    };
    let is_of_a_hook = |said: &&Statement| hooks.iter().any(|hook| hook.name == said.topic);
    let (said, advice) = match host.machine.statements.iter().find(is_of_a_hook) {
        Some(said) => (
            format!(" {}", said.words),
            Advice::new(
                "Every such Machine has this hook. Never remove it by hand: look at the host, and at the log of the hook's owner.",
            ),
        ),
        None => (String::new(), advice),
    };
    Diagnosis::new(
        format!("It waits for {kind} hook {named}.{replacement}{said}"),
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
            "By hand instead: confirm in the cloud that the VM is gone, delete its Node and its ports or NICs, then remove the finalizer",
            machine.command("edit"),
        ),
    }
}

fn vm_summary(host: &Host<'_>, cause: Cause) -> String {
    if let Some(metal) = host.metal {
        return format!(
            "The controller has not released its host. {}",
            trouble::line(metal)
        );
    }
    match (cause, host.seen()) {
        (Cause::INSTANCE_UNRECORDED, Some(_)) => {
            "Its VM's id was never recorded, but a VM has its name."
        }
        (Cause::INSTANCE_UNRECORDED, None) => {
            "Its VM's id was never recorded, and the cloud could not be searched by name."
        }
        (Cause::NODE_MISSING, Some(_)) => "Its Node was deleted first, and its VM is still there.",
        (Cause::NODE_MISSING, None) => "Its Node was deleted first; its VM could not be checked.",
        (Cause::INSTANCE_REMAINS, _) => "The controller has not deleted its VM.",
        _ => "Its VM could not be checked.",
    }
    .to_owned()
}

fn vm_advice(host: &Host<'_>) -> Advice {
    if host.metal.is_some() {
        return host.machine.controller_log();
    }
    let caution = match host.foreign_disks() {
        Some(_) => "Its VM has no undeclared disk.",
        None => "Its VM's disks are unknown: check them before you act on the VM.",
    };
    Advice::new(caution).and(host.machine.controller_log())
}
