use super::definition::{GuardDefinition, Objections, Rule, Test};
use crate::decide::join::{Cluster, Host, ScopeView, Seen};
use crate::decide::reads::declared::Read;
use crate::model::time::minutes;
use crate::model::{Advice, Guard, Instance, Key, Machine, Objection, SignedDuration, Timestamp};

const SETTLE: &str =
    "Find out in the cloud which VM belongs to this Machine, and delete that one by hand.";
const NOT_FOUND: Rule = Rule::unknown(
    "vm-not-seen",
    "Make the cloud readable, so that the VM can be found.",
);
const OTHER_SCOPE: Rule = Rule::hazard("vm-in-other-scope", SETTLE).with_vm();
const OTHER_NAME: Rule = Rule::hazard("vm-has-other-name", SETTLE).with_vm();
const OTHER_CLUSTER: Rule = Rule::hazard(
    "vm-of-other-cluster",
    "Leave the VM alone unless that cluster's owner gives it up.",
);
const UNMARKED: Rule = Rule::unknown(
    "vm-unmarked",
    "If the VM is this Machine's, give it the cluster's tag.",
)
.waivable()
.with_vm();
const OTHER_MANAGER: Rule = Rule::hazard(
    "vm-has-other-manager",
    "Remove the VM through whatever manages it.",
);
const OTHER_CLAIMANT: Rule = Rule::hazard("vm-has-other-claimant", SETTLE).with_vm();
pub(super) const SHARED_ID: Rule = Rule::hazard(
    "vm-id-shared",
    "Find out in the cloud which of the VMs with that id should go, and delete that one by hand.",
)
.with_vm();
pub(super) const UNCONFIRMED: Rule = Rule::unknown(
    "vm-unconfirmed",
    "Wait for the cloud to answer a direct look-up.",
);
const OTHER_ID: Rule = Rule::hazard("vm-has-other-id", SETTLE).with_vm();
const SHARED_NAME: Rule = Rule::hazard("vm-name-shared", SETTLE).with_vm();
const TOO_OLD: Rule = Rule::hazard("vm-older-than-machine", SETTLE).with_vm();
const AGE_UNKNOWN: Rule = Rule::unknown("vm-age-unknown", SETTLE).with_vm();

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Ours,
    passes_when: "The VM has the Machine's name, this cluster's mark and no other's, and no other claimant. It has the \
                  recorded id; with none recorded, it is the only VM of that name and at most 5m older than the Machine. \
                  The Machine's UID on the VM stands for the mark and the age. Where the provider can fail to mark a VM, \
                  the recorded id stands for the mark. Marks that were not read cannot be waived.",
    reads: &[
        Read::Lists,
        Read::Machine,
        Read::Nodes,
        Read::Vm,
        Read::Namesakes,
    ],
    rules: &[
        NOT_FOUND,
        OTHER_SCOPE,
        OTHER_NAME,
        OTHER_CLUSTER,
        UNMARKED,
        OTHER_MANAGER,
        OTHER_CLAIMANT,
        SHARED_ID,
        UNCONFIRMED,
        OTHER_ID,
        SHARED_NAME,
        TOO_OLD,
        AGE_UNKNOWN,
    ],
    test: Test::Machine(test),
};

/// How far the cloud's clock and the cluster's may differ.
pub(super) const CLOCK_SKEW: SignedDuration = minutes(5);

/// Too old to have been made for this Machine.
pub fn predates(created: Timestamp, machine: &Machine) -> bool {
    machine
        .meta
        .created
        .is_none_or(|born| born.duration_since(created) > CLOCK_SKEW)
}

fn test<'a>(cluster: &Cluster<'a>, host: &Host<'a>, objections: &mut Objections<'_>) {
    let machine = host.machine;
    let Some((seen, scope)) = host.seen().zip(cluster.scope_of(host)) else {
        return objections.raise(&NOT_FOUND, "the VM was not seen");
    };
    let vm = seen.instance;
    if !seen.is_in(scope) {
        objections.raise(
            &OTHER_SCOPE,
            "the VM is in another scope than the Machine's",
        );
    }
    if vm.name != machine.vm_name() {
        objections.raise(&OTHER_NAME, format!("the VM is named {}", vm.name));
    }
    test_marks(machine, vm, objections);
    test_claimants(cluster, machine, vm, objections);
    if scope.with_id(&vm.id).len() > 1 {
        objections.raise(&SHARED_ID, "two VMs share its id");
    }
    if !seen.was_read_directly() {
        objections.raise(&UNCONFIRMED, "no direct look-up confirmed the VM");
    }
    match &machine.vm.id {
        Some(recorded) if *recorded == vm.id => {}
        Some(recorded) => objections.raise(
            &OTHER_ID,
            format!("the Machine recorded VM {recorded}, not this one"),
        ),
        None => test_name_alone(cluster, host, scope, seen, objections),
    }
}

pub fn was_made_by(vm: &Instance, machine: &Machine) -> bool {
    vm.machine_uid.as_deref() == Some(machine.maker())
}

/// Where the provider can fail to mark a VM, the id that it recorded stands for the mark. Marks that were not read may
/// hide another cluster's.
fn needs_no_mark(vm: &Instance, machine: &Machine) -> bool {
    machine.vm.may_be_unmarked && vm.owned == Some(false) && machine.vm.id.as_ref() == Some(&vm.id)
}

fn test_marks(machine: &Machine, vm: &Instance, objections: &mut Objections<'_>) {
    if let Some(other) = &vm.other_cluster {
        objections.raise_about(
            &OTHER_CLUSTER,
            other,
            format!("the VM carries the mark of cluster {other}"),
        );
    }
    if vm.owned != Some(true) && !was_made_by(vm, machine) && !needs_no_mark(vm, machine) {
        match vm.owned {
            Some(_) => objections.raise(&UNMARKED, "the VM does not carry this cluster's mark"),
            // Nobody may waive another cluster's mark, and one may be among them.
            None => objections.add(Objection {
                waivable: false,
                remedy: Advice::new("Let the credentials read the VM's tags or categories."),
                ..objections.about_target(&UNMARKED, "the VM's marks were not read")
            }),
        }
    }
    if let Some(manager) = &vm.managed_by {
        objections.raise(&OTHER_MANAGER, format!("the VM belongs to {manager}"));
    }
}

fn test_claimants(
    cluster: &Cluster<'_>,
    machine: &Machine,
    vm: &Instance,
    objections: &mut Objections<'_>,
) {
    for rival in cluster
        .claimants(vm)
        .into_iter()
        .filter(|claimant| !claimant.is(machine))
    {
        let path = rival.meta.path();
        objections.raise_about(
            &OTHER_CLAIMANT,
            &path,
            format!("Machine {path} claims the VM too"),
        );
    }
    for node in cluster.nodes_on(&vm.id) {
        if let Some(named) = node
            .machine
            .as_ref()
            .filter(|named| !named.path.names(&machine.meta))
        {
            let detail = format!("Node {} on the VM names another Machine", node.meta.name);
            objections.raise_about(&OTHER_CLAIMANT, &named.path.to_string(), detail);
        }
    }
    if cluster.snapshot.foreign_node_vms.contains(&vm.id) {
        objections.raise(&OTHER_CLAIMANT, "a Node of another cluster is on the VM");
    }
}

/// With no id recorded, the name is all that ties the VM to the Machine.
fn test_name_alone(
    cluster: &Cluster<'_>,
    host: &Host<'_>,
    scope: &ScopeView<'_>,
    seen: Seen<'_>,
    objections: &mut Objections<'_>,
) {
    let (machine, vm) = (host.machine, seen.instance);
    if let Some(doubt) = host.doubt_about(scope, &Key::Name(vm.name.clone())) {
        objections.raise(&UNCONFIRMED, doubt);
    }
    let namesakes = cluster.namesakes(machine.vm.provider, &vm.name).len();
    if namesakes != 1 {
        objections.raise(&SHARED_NAME, format!("{namesakes} VMs have its name"));
    }
    match vm.created {
        // A clone can keep its template's date, and no template has the Machine's UID.
        _ if was_made_by(vm, machine) => {}
        Some(created) if predates(created, machine) => {
            objections.raise(&TOO_OLD, "the VM is older than the Machine")
        }
        Some(_) => {}
        None => objections.raise(&AGE_UNKNOWN, "the VM's age is unknown"),
    }
}
