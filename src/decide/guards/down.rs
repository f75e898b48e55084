use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use super::gone::{self, IN_FLIGHT, NAME_UNCHECKED, NAMESAKE, NOT_KNOWN_GONE, PORTS_UNLISTED};
use super::life::{self, ADDRESS_IN_USE, ELSEWHERE, NODE_READY, OTHER_VM, PORT_UP, TOO_MANY};
use super::ours::UNCONFIRMED;
use crate::decide::join::{Cluster, Host, Seen};
use crate::model::time::human;
use crate::model::{Age, Guard, Node};

const NOT_OFF: Rule = Rule::hazard(
    "vm-not-off",
    "Power the VM off in the cloud. One that is running, starting, stopping, paused or hibernated can still write to its volumes.",
).with_vm();
const NOT_ITS_NODE: Rule = Rule::unknown(
    "node-not-on-vm",
    "The Node's providerID does not show that it is on this VM. Find its host, and taint it by hand once that is off.",
);
const REACHABLE: Rule = Rule::hazard(
    "node-reachable",
    "Its kubelet still reports, so its host is alive. Leave its pods to it.",
);
const TOO_SOON: Rule = Rule::unknown(
    "not-unreachable-long-enough",
    "Its pods can be freed once the Node has been silent for long enough.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Down,
    passes_when: "A direct look-up shows the VM powered off, or it is gone as for the guard `gone`. The Node is on that \
                  very VM, and has been unreachable for 5m. Nothing that shares an identifier with the host shows a sign of life, in any scope.",
    reads: gone::DEFINITION.reads,
    rules: &[
        NOT_OFF,
        UNCONFIRMED,
        NOT_ITS_NODE,
        REACHABLE,
        TOO_SOON,
        NOT_KNOWN_GONE,
        NAMESAKE,
        NAME_UNCHECKED,
        ELSEWHERE,
        NODE_READY,
        OTHER_VM,
        PORT_UP,
        PORTS_UNLISTED,
        ADDRESS_IN_USE,
        TOO_MANY,
        IN_FLIGHT,
    ],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let Some((host, node)) = case.target.host().and_then(|host| Some((host, host.node?))) else {
        return objections.raise(&NOT_ITS_NODE, "it has no Node");
    };
    match host.seen() {
        Some(seen) => test_vm(case.cluster, host, seen, objections),
        None => gone::test(case, objections),
    }
    let name = &node.meta.name;
    if node.vm_id.is_none() || node.vm_id != host.machine.vm.id {
        objections.raise_about(
            &NOT_ITS_NODE,
            name,
            format!("Node {name} does not name the Machine's VM"),
        );
    }
    test_silence(case.cluster, node, objections);
}

fn test_vm<'a>(
    cluster: &Cluster<'a>,
    host: &Host<'a>,
    seen: Seen<'_>,
    objections: &mut Objections<'_>,
) {
    let matches = cluster.matches_of_host(host);
    life::test_kubelets(&matches, host.node, objections);
    life::test_living_vms(&matches, objections);
    life::test_other_locations(cluster, host, objections);
    let vm = seen.instance;
    if !vm.is_powered_off() {
        objections.raise(&NOT_OFF, format!("the VM is {}", vm.state_text()));
    }
    let is_the_only_one = cluster
        .scope_of(host)
        .is_some_and(|scope| seen.is_in(scope) && scope.with_id(&vm.id).len() == 1);
    if !seen.was_read_directly() || !is_the_only_one || host.machine.vm.id.as_ref() != Some(&vm.id)
    {
        objections.raise(
            &UNCONFIRMED,
            "no direct look-up showed the one VM that the Machine recorded",
        );
    }
}

fn test_silence(cluster: &Cluster<'_>, node: &Node, objections: &mut Objections<'_>) {
    let name = &node.meta.name;
    if !node.unreachable {
        objections.raise_about(
            &REACHABLE,
            name,
            format!("the kubelet of Node {name} still reports"),
        );
    } else if node.ready_changed.is_none()
        || !cluster.is_older(node.ready_changed, Age::OUT_OF_SERVICE)
    {
        let wait = human(cluster.policy.age(Age::OUT_OF_SERVICE));
        objections.raise_about(
            &TOO_SOON,
            name,
            format!("Node {name} has not been unreachable for {wait}"),
        );
    }
}
