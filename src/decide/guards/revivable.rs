use super::definition::{GuardDefinition, Objections, Rule, Test};
use super::ours::UNCONFIRMED;
use crate::decide::join::{Cluster, Host, ScopeView, Seen};
use crate::decide::reads::declared::Read;
use crate::model::{ControllerKey, Guard, Key, Machine, State};

const RELAPSES_ALLOWED: u32 = 2;

pub(super) const REPLACE: &str =
    "It would fail again. Drain its Node and replace the Machine when it suits you.";
pub(super) const OTHER_FAILURE: Rule = Rule::hazard(
    "other-failure",
    "Correct what the Machine's error names, or replace it.",
);
const NO_PROVIDER_ID: Rule = Rule::hazard("no-provider-id", REPLACE);
const NOT_RUNNING: Rule = Rule::unknown(
    "not-known-running",
    "Make the cloud readable, and check that the VM runs.",
);
const OTHER_VM: Rule = Rule::hazard("not-the-recorded-vm", REPLACE);
pub(super) const NO_READY_NODE: Rule = Rule::hazard(
    "no-ready-node",
    "Check the kubelet, and the Node's providerID.",
);
const CONTROLLER_MISSES: Rule = Rule::hazard(
    "controller-would-miss",
    "Put the VM back where, and under the name by which, the controller looks for it.",
);
pub(super) const RELAPSED: Rule = Rule::hazard(
    "relapsed",
    "Find in the controller's log why its look-ups miss the VM.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Revivable,
    passes_when: "The Machine failed on one missed look-up, the controller's own key finds the same VM running, its Node is \
                  Ready on that VM, and it has not relapsed twice.",
    reads: &[Read::Machine, Read::Nodes, Read::Vm, Read::Namesakes],
    rules: &[
        OTHER_FAILURE,
        NO_PROVIDER_ID,
        NOT_RUNNING,
        OTHER_VM,
        NO_READY_NODE,
        UNCONFIRMED,
        CONTROLLER_MISSES,
        RELAPSED,
    ],
    test: Test::Machine(test),
};

fn test<'a>(cluster: &Cluster<'a>, host: &Host<'a>, objections: &mut Objections<'_>) {
    let machine = host.machine;
    test_history(cluster, machine, objections);
    // Without a providerID, a controller that misses the VM again would create a second one.
    if machine.provider_id.is_none() {
        objections.raise(&NO_PROVIDER_ID, "it has no providerID");
    }
    match host.seen().filter(|seen| seen.state() == State::Running) {
        Some(seen) => test_vm(cluster, host, seen, objections),
        None => objections.raise(&NOT_RUNNING, "its VM is not known to be running"),
    }
}

pub(super) fn test_history(
    cluster: &Cluster<'_>,
    machine: &Machine,
    objections: &mut Objections<'_>,
) {
    if !machine.failed_on_lost_vm() {
        objections.raise(
            &OTHER_FAILURE,
            "it failed for another reason than a missed look-up",
        );
    }
    if cluster
        .memory
        .record(&machine.meta.key())
        .is_some_and(|record| record.revivals >= RELAPSES_ALLOWED)
    {
        objections.raise(&RELAPSED, "it has been revived twice and failed again");
    }
}

fn test_vm<'a>(
    cluster: &Cluster<'a>,
    host: &Host<'a>,
    seen: Seen<'_>,
    objections: &mut Objections<'_>,
) {
    let (machine, id) = (host.machine, &seen.instance.id);
    if machine.vm.id.as_ref() != Some(id) {
        objections.raise(&OTHER_VM, "the running VM is not the recorded one");
    }
    if !host
        .node
        .is_some_and(|node| node.ready && node.vm_id.as_ref() == Some(id))
    {
        objections.raise(&NO_READY_NODE, "no Ready Node has the VM's providerID");
    }
    let is_the_controllers =
        |view: &&ScopeView<'_>| view.is_file() || view.inventory.scope == machine.vm.scope;
    let Some(scope) = cluster
        .scope_of(host)
        .filter(is_the_controllers)
        .filter(|view| seen.is_in(view))
    else {
        return objections.raise(
            &CONTROLLER_MISSES,
            "the VM is not in the scope where the controller looks",
        );
    };
    if !seen.was_read_directly() {
        objections.raise(&UNCONFIRMED, "no direct look-up confirmed the VM");
    }
    if !controller_would_find(machine, scope, seen) {
        objections.raise(
            &CONTROLLER_MISSES,
            "the controller's own look-up would not find this VM",
        );
    }
}

fn controller_would_find(machine: &Machine, scope: &ScopeView<'_>, seen: Seen<'_>) -> bool {
    let (vm, name) = (seen.instance, &machine.meta.name);
    let by_name = vm.name == *name
        && scope.with_name(name).len() == 1
        && scope.doubt_about(&Key::Name(name.clone())).is_none();
    match machine.vm.controller_key {
        ControllerKey::Id => true,
        ControllerKey::Name => by_name,
        ControllerKey::MachineUidThenName => scope
            .made_by(&machine.meta.uid)
            .map_or(by_name, |made| made.instance.is_same_vm(vm)),
    }
}
