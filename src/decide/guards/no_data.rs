use super::definition::{GuardDefinition, Objections, Rule, Test};
use super::ours::CLOCK_SKEW;
use super::remedies::why_to_leave_host;
use crate::decide::join::{Cluster, Host, Seen, storage};
use crate::decide::reads::declared::Read;
use crate::model::{
    Advice, Command, Guard, Kind, LocalVolume, Nature, Objection, State, Timestamp, VmFacts,
};

const VOLUME: Rule = Rule::hazard(
    "volume-attached",
    "Find why it does not detach, in the CSI controller's log. It can be waived only where the cloud shows no such disk.",
)
.waivable();
const MOVE_DATA: &str =
    "Move the data off the host, or give it up and delete the PersistentVolume.";
pub(super) const LOCAL_VOLUME: Rule = Rule::hazard("local-volume", MOVE_DATA).waivable();
pub(super) const STRANDED_VOLUME: Rule = Rule::unknown(
    "stranded-volume",
    "No Node can reach this volume. Find out which host it is on, then move its data or delete it.",
)
.waivable();
pub(super) const DISKS_UNREAD: Rule =
    Rule::unknown("disks-unread", "Let the credentials read the VM's disks.");
pub(super) const FOREIGN_DISK: Rule = Rule::hazard(
    "foreign-disk",
    "Stop whatever uses the disk, then detach it in the cloud.",
)
.with_vm();
pub(super) const SNAPSHOT: Rule =
    Rule::hazard("vm-snapshot", "A snapshot can hold a volume that was detached since. Check that this one does not, then delete it in the cloud.").waivable().with_vm();
pub(super) const PROTECTED: Rule = Rule::hazard(
    "vm-protected",
    "Ask whoever locked the VM, then unlock it in the cloud.",
)
.with_vm();
pub(super) const TEMPLATE: Rule = Rule::hazard(
    "vm-template",
    "Check in the cloud that the VM is no template.",
)
.with_vm();
pub(super) const STATE_UNKNOWN: Rule = Rule::unknown(
    "vm-state-unknown",
    "Wait for the cloud to give the VM's state.",
);
pub(super) const VOLUMES_UNREAD: Rule = Rule::unknown(
    "volumes-unread",
    "Grant the list or, for files, collect it.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::NoData,
    passes_when: "The host has no attached or local volume and no undeclared disk. With its Node gone or registered anew, every bound local \
                  volume is on another host that is older than it. The VM is not protected, a template or in an unknown state. In a teardown whose Nodes cannot be read, only the VM is checked.",
    reads: &[Read::Lists, Read::Nodes, Read::Vm, Read::Volumes],
    rules: &[
        VOLUME,
        LOCAL_VOLUME,
        STRANDED_VOLUME,
        DISKS_UNREAD,
        FOREIGN_DISK,
        SNAPSHOT,
        PROTECTED,
        TEMPLATE,
        STATE_UNKNOWN,
        VOLUMES_UNREAD,
    ],
    test: Test::Machine(test),
};

fn test<'a>(cluster: &Cluster<'a>, host: &Host<'a>, objections: &mut Objections<'_>) {
    let machine = host.machine;
    let cloud_shows_no_disk = host.foreign_disks().is_some_and(|disks| disks.is_empty());
    for volume in cluster.volumes_of(host) {
        let objection = objections.about(
            &VOLUME,
            volume,
            format!("volume {volume} is still attached"),
        );
        objections.add(Objection {
            remedy: volume_remedy(cluster, host, volume),
            waivable: cloud_shows_no_disk,
            ..objection
        });
    }
    raise_local_volumes(cluster.local_volumes_of(host), objections);
    match host.node {
        // A host that is known to have had a Node is in doubt for every such volume, however old.
        None => {
            let had_node = machine.node_ref.is_some() || !machine.addresses.is_empty();
            let since = if had_node { None } else { machine.meta.created };
            test_stranded_volumes(cluster, since, None, objections);
        }
        // A Node that registers again has lost the labels that were put on it, by which a volume may be pinned.
        Some(node) => {
            let is_replaced = machine
                .node_ref
                .as_ref()
                .is_some_and(|linked| !linked.uid.is_empty() && linked.uid != node.meta.uid);
            if is_replaced || node.meta.created.is_some() {
                let registered = if is_replaced { None } else { node.meta.created };
                test_stranded_volumes(cluster, machine.meta.created, registered, objections);
            }
        }
    }
    match host.seen() {
        Some(seen) => test_vm(seen, &machine.vm, objections),
        None => objections.raise(&DISKS_UNREAD, "the VM's disks were not read"),
    }
    for (kind, what) in [
        (Kind::VolumeAttachments, "VolumeAttachments"),
        (Kind::PersistentVolumes, "PersistentVolumes"),
    ] {
        if !cluster.snapshot.has_all(kind) && (host.nodes_known || !cluster.is_in_teardown(host)) {
            objections.raise_about(&VOLUMES_UNREAD, what, format!("{what} were not collected"));
        }
    }
}

/// What to do about a volume that Kubernetes still has on the host.
pub fn volume_remedy<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>, volume: &str) -> Advice {
    let may_detach = || why_to_leave_host(cluster, host).is_none();
    let attachment = cluster.attachment_of(host, volume);
    match (
        host.foreign_disks().map(|disks| disks.is_empty()),
        attachment,
    ) {
        (Some(true), Some(name)) if may_detach() => Advice::to_run(
            "The cloud shows no such disk on the VM, so the record is stale unless the volume is mounted over the network. \
             If nothing writes to it, have Kubernetes detach it",
            Command::beside_nodes("delete volumeattachment").value(name),
        ),
        (Some(true), None) => Advice::new(
            "The cloud shows no such disk on the VM, so the Node's record is stale unless the volume is mounted over the network.",
        ),
        (_, Some(name)) => Advice::to_run(
            "Keep the VM while the disk may be on it. Read why it does not detach",
            Command::beside_nodes("describe volumeattachment").value(name),
        ),
        (_, None) => Advice::new(
            "Keep the VM while the disk may be on it. The CSI controller's log says why it does not detach.",
        ),
    }
}

pub(super) fn raise_local_volumes(volumes: Vec<&LocalVolume>, objections: &mut Objections<'_>) {
    for volume in volumes {
        objections.raise_about(
            &LOCAL_VOLUME,
            &volume.name,
            format!("PersistentVolume {} is local to this host", volume.name),
        );
    }
}

/// For a host that may have lost the labels that a volume is pinned by. A volume that was made before `host_created` is
/// not on it, nor is one that was made after its present Node had `registered`.
pub(super) fn test_stranded_volumes(
    cluster: &Cluster<'_>,
    host_created: Option<Timestamp>,
    registered: Option<Timestamp>,
    objections: &mut Objections<'_>,
) {
    for volume in storage::stranded(cluster) {
        let is_older = volume
            .created
            .zip(host_created)
            .is_some_and(|(volume, host)| host.duration_since(volume) > CLOCK_SKEW);
        let is_newer = volume
            .created
            .zip(registered)
            .is_some_and(|(volume, node)| volume > node);
        if !is_older && !is_newer && !objections.has_one_about(&volume.name) {
            let detail = format!(
                "PersistentVolume {} is on no Node, and may be on this host",
                volume.name
            );
            objections.raise_about(&STRANDED_VOLUME, &volume.name, detail);
        }
    }
}

pub(super) fn test_vm(seen: Seen<'_>, declared: &VmFacts, objections: &mut Objections<'_>) {
    let vm = seen.instance;
    match vm.foreign_disks(declared) {
        None => objections.raise(&DISKS_UNREAD, "the VM's disks were not read"),
        Some(disks) => {
            for disk in disks {
                if vm.is_snapshot(disk) {
                    objections.raise_about(
                        &SNAPSHOT,
                        disk,
                        format!("the VM keeps {disk}, which would go with it"),
                    );
                } else {
                    objections.raise_about(
                        &FOREIGN_DISK,
                        disk,
                        format!("disk {disk} is attached to the VM"),
                    );
                }
            }
        }
    }
    if vm.protected {
        objections.raise(&PROTECTED, "the VM is locked or protected");
    }
    match vm.template {
        Some(false) => {}
        Some(true) => objections.raise(&TEMPLATE, "the VM is a template"),
        None => objections.add(Objection {
            nature: Nature::Unknown,
            ..objections.about_target(&TEMPLATE, "the VM may be a template")
        }),
    }
    if seen.state() == State::Unknown {
        objections.raise(&STATE_UNKNOWN, "the VM's state is unknown");
    }
}
