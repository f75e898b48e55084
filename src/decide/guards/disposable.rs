use super::definition::{GuardDefinition, Objections, Rule, Test};
use super::life::{self, ADDRESS_IN_USE, ELSEWHERE, OTHER_VM, PORT_UP, TOO_MANY};
use super::no_data::{
    self, DISKS_UNREAD, FOREIGN_DISK, LOCAL_VOLUME, PROTECTED, SNAPSHOT, STATE_UNKNOWN,
    STRANDED_VOLUME, TEMPLATE, VOLUMES_UNREAD,
};
use super::ours::{SHARED_ID, UNCONFIRMED};
use crate::decide::join::{Cluster, ScopeView, Seen, storage};
use crate::decide::reads::declared::Read;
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
)
.with_vm();
const HAS_NODE: Rule = Rule::hazard(
    "node-may-be-on-it",
    "Find out whether that Node was on this VM. If it is not wanted, delete the Node first.",
);
const ONLY_COPY: Rule = Rule::hazard(
    "may-be-only-copy",
    "It may be that Machine's VM, restored under a new id. Keep it until that Machine has been repaired or deleted.",
);
const TOO_SOON: Rule = Rule::unknown(
    "not-stopped-long-enough",
    "Leave it stopped, with an auditor that keeps a ledger running.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Disposable,
    passes_when: "The VM is marked, unprotected and not the bootstrap VM. It has only a boot disk, and no local volume is, \
                  or may be, on it. For 24h, every pass that could see it has found it an orphan, and powered off. A gap that restarts the second sighting restarts that wait too. It shares no identifier with a Node, with a VM that is not off, \
                  or with a Machine whose own VM is not running. No scope of its cloud is in an outage.",
    reads: &[
        Read::Lists,
        Read::Nodes,
        Read::Vm,
        Read::Lookalikes,
        Read::Volumes,
    ],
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
        SHARED_ID,
        UNCONFIRMED,
        TOO_SOON,
        HAS_NODE,
        ONLY_COPY,
        OTHER_VM,
        ELSEWHERE,
        PORT_UP,
        ADDRESS_IN_USE,
        TOO_MANY,
        LOCAL_VOLUME,
        STRANDED_VOLUME,
        VOLUMES_UNREAD,
    ],
    test: Test::UnclaimedVm(test),
};

fn test<'a>(
    cluster: &Cluster<'a>,
    scope: &ScopeView<'_>,
    seen: Seen<'a>,
    objections: &mut Objections<'_>,
) {
    let vm = seen.instance;
    if vm.is_bootstrap() {
        objections.raise(&BOOTSTRAP, "it is the bootstrap VM");
    }
    if cluster.snapshot.infrastructure.is_none() {
        objections.raise(&NO_INFRASTRUCTURE, "the Infrastructure object was not read");
    }
    if !seen.is_powered_off() {
        objections.raise(
            &NOT_STOPPED,
            format!("the VM is not stopped for good: it is {}", vm.state_text()),
        );
    }
    test_matches(cluster, seen, objections);
    let provider = seen
        .inventory
        .scope
        .as_ref()
        .map(|scope| scope.location.provider);
    life::test_outages(cluster, provider, None, objections);
    no_data::test_vm(seen, &VmFacts::default(), objections);
    if scope.with_id(&vm.id).len() > 1 {
        objections.raise(&SHARED_ID, "two VMs share its id");
    }
    if !seen.was_read_directly() {
        objections.raise(&UNCONFIRMED, "no direct look-up confirmed the VM");
    }
    let stopped_since = cluster
        .memory
        .sighting(Check::ORPHAN_INSTANCE, &vm.id)
        .and_then(|sighting| sighting.stopped_since);
    // Where ids are names, the sighting may be of an earlier VM.
    if stopped_since.is_none()
        || !cluster.is_older(stopped_since.max(vm.created), Age::DELETE_ORPHAN)
    {
        let wait = human(cluster.policy.age(Age::DELETE_ORPHAN));
        objections.raise(
            &TOO_SOON,
            format!("the ledger has not had it as a stopped orphan for {wait}"),
        );
    }
    let names: Vec<&str> = vm
        .addresses
        .iter()
        .chain([&vm.name])
        .map(String::as_str)
        .collect();
    no_data::raise_local_volumes(storage::local_to(cluster.snapshot, &names, &[]), objections);
    no_data::test_stranded_volumes(cluster, vm.created, None, objections);
    if !cluster.snapshot.has_all(Kind::PersistentVolumes) {
        objections.raise_about(
            &VOLUMES_UNREAD,
            "PersistentVolumes",
            "PersistentVolumes were not collected",
        );
    }
}

fn test_matches<'a>(cluster: &Cluster<'a>, seen: Seen<'a>, objections: &mut Objections<'_>) {
    let matches = cluster.matches_of_vm(seen);
    life::test_living_vms(&matches, objections);
    for matched in &matches.nodes {
        let name = &matched.found.meta.name;
        life::raise(
            &HAS_NODE,
            matched,
            name,
            format!("Node {name} may be on it"),
            objections,
        );
    }
    let runs = |id: &str| {
        let mut sightings = cluster.scopes.iter().flat_map(|view| view.with_id(id));
        sightings.any(|own| own.state() == State::Running)
    };
    let here = cluster
        .hosts_like_vm(seen.instance)
        .into_iter()
        .map(|host| (&host.machine.meta, host.vm_id));
    let anywhere = cluster
        .owners_named(&seen.instance.name)
        .iter()
        .map(|owner| (owner.meta, owner.vm.id.as_deref()));
    for (machine, _) in here.chain(anywhere).filter(|(_, id)| !id.is_some_and(runs)) {
        let path = machine.path();
        let detail = format!(
            "it shares an identifier with Machine {path}, whose own VM is not known to run"
        );
        objections.raise_about(&ONLY_COPY, &path, detail);
    }
}
