use super::definition::{GuardDefinition, Objections, Rule, Test};
use super::no_data::{
    self, DISKS_UNREAD, FOREIGN_DISK, LOCAL_VOLUME, PROTECTED, SNAPSHOT, STATE_UNKNOWN,
    STRANDED_VOLUME, TEMPLATE, VOLUMES_UNREAD,
};
use crate::decide::join::{Cluster, ScopeView, Seen};
use crate::decide::reads::Read;
use crate::model::time::human;
use crate::model::{Age, Check, Guard, Kind, State, VmFacts};

const BOOTSTRAP: Rule = Rule::hazard(
    "bootstrap-vm",
    "Have the installer remove its bootstrap resources.",
);
const NO_INFRASTRUCTURE: Rule = Rule::unknown(
    "infrastructure-unread",
    "Grant the read of the Infrastructure object, which names the cluster.",
);
const NOT_STOPPED: Rule = Rule::hazard(
    "vm-not-stopped",
    "If nobody needs the VM, stop it in the cloud.",
);
const UNCONFIRMED: Rule = Rule::unknown(
    "vm-unconfirmed",
    "Wait for the cloud to answer a direct look-up.",
);
const TOO_SOON: Rule = Rule::unknown(
    "not-stopped-long-enough",
    "Leave it stopped, with an auditor that keeps a ledger running.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Disposable,
    passes_when: "The VM is marked, unprotected and not the bootstrap VM. It has only a boot disk, and no local volume is, \
                  or may be, on it. Every pass for 24h has found it an orphan, and stopped.",
    reads: &[Read::Lists, Read::Nodes, Read::Vm, Read::Volumes],
    rules: &[
        BOOTSTRAP,
        NO_INFRASTRUCTURE,
        NOT_STOPPED,
        DISKS_UNREAD,
        FOREIGN_DISK,
        SNAPSHOT,
        PROTECTED,
        TEMPLATE,
        STATE_UNKNOWN,
        UNCONFIRMED,
        TOO_SOON,
        LOCAL_VOLUME,
        STRANDED_VOLUME,
        VOLUMES_UNREAD,
    ],
    test: Test::UnclaimedVm(test),
};

fn test(cluster: &Cluster<'_>, _: &ScopeView<'_>, seen: Seen<'_>, objections: &mut Objections<'_>) {
    let vm = seen.instance;
    if vm.is_bootstrap() {
        objections.raise(&BOOTSTRAP, "it is the bootstrap VM");
    }
    if cluster.snapshot.infrastructure.is_none() {
        objections.raise(&NO_INFRASTRUCTURE, "the Infrastructure object was not read");
    }
    if seen.state() != State::Stopped {
        objections.raise(&NOT_STOPPED, "the VM is not stopped");
    }
    no_data::test_vm(seen, &VmFacts::default(), objections);
    if !seen.was_read_directly() {
        objections.raise(&UNCONFIRMED, "no direct look-up confirmed the VM");
    }
    let stopped_since = cluster
        .memory
        .sighting(Check::OrphanInstance, &vm.id)
        .and_then(|sighting| sighting.stopped_since);
    // Where ids are names, the sighting may be of an earlier VM.
    if stopped_since.is_none()
        || !cluster.is_older(stopped_since.max(vm.created), Age::DeleteOrphan)
    {
        let wait = human(cluster.policy.age(Age::DeleteOrphan));
        objections.raise(
            &TOO_SOON,
            format!("the ledger has not had it as a stopped orphan for {wait}"),
        );
    }
    no_data::test_local_volumes(cluster, &[&vm.name], &[], objections);
    no_data::test_stranded_volumes(cluster, vm.created, objections);
    if !cluster.snapshot.has_all(Kind::PersistentVolumes) {
        objections.raise_about(
            &VOLUMES_UNREAD,
            "PersistentVolumes",
            "PersistentVolumes were not collected",
        );
    }
}
