//! The objections to a sign of life on anything that the loose join matched. Several guards share them.

use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::{Match, Matches, Seen};
use crate::model::{Guard, Node, Objection};

pub(super) const NODE_READY: Rule = Rule::hazard(
    "node-ready",
    "A kubelet falls silent within a minute of losing its host. While this one reports, treat its host as alive.",
);
pub(super) const OTHER_VM: Rule = Rule::hazard(
    "vm-may-be-it",
    "Find out in the cloud whether that VM is this host, renamed, restored or failed over. If it is not wanted, delete it there.",
);
pub(super) const PORT_UP: Rule = Rule::hazard(
    "port-up",
    "Look for its VM with an administrator's credentials. If there is none, detach the port.",
);
pub(super) const ADDRESS_IN_USE: Rule = Rule::unknown(
    "address-in-use",
    "Check whether that is this host, or another that has been given its address.",
)
.waivable();
pub(super) const TOO_MANY: Rule = Rule::unknown(
    "too-many-matches",
    "Find the name, address or UUID that so many Nodes or VMs share, and give each its own.",
);

/// What `idle` says of a host whose VM is there, for advice, which is not held to a drain.
pub fn signs_of_life(case: &Case<'_>) -> Vec<Objection> {
    const SIGNS: GuardDefinition = GuardDefinition {
        guard: Guard::Idle,
        passes_when: "",
        reads: &[],
        rules: &[NODE_READY, OTHER_VM, PORT_UP, ADDRESS_IN_USE, TOO_MANY],
        test: Test::Anything(|case, objections| {
            let matches = case.target.matches(case.cluster);
            test_kubelets(&matches, None, objections);
            test_living_vms(&matches, objections);
        }),
    };
    SIGNS.judge(case).objections
}

/// Under `rule`, unless only an address leads to the record.
pub(super) fn raise<T>(
    rule: &Rule,
    it: &Match<T>,
    subject: &str,
    fact: String,
    objections: &mut Objections<'_>,
) {
    if it.is_by_address {
        objections.raise_about(
            &ADDRESS_IN_USE,
            subject,
            format!("{fact}, and has the host's address"),
        );
    } else {
        objections.raise_about(rule, subject, fact);
    }
}

/// `judged` is a Node that the guard has a rule of its own for.
pub(super) fn test_kubelets(
    matches: &Matches<'_>,
    judged: Option<&Node>,
    objections: &mut Objections<'_>,
) {
    for it in &matches.nodes {
        let (node, name) = (it.found, &it.found.meta.name);
        if !node.kubelet_reports() || judged.is_some_and(|judged| std::ptr::eq(judged, node)) {
            continue;
        }
        let fact = if node.ready {
            format!("Node {name} is Ready")
        } else {
            format!("the kubelet of Node {name} still reports")
        };
        raise(&NODE_READY, it, name, fact, objections);
    }
}

/// For a guard that says that there is no VM, even one that is off objects.
pub(super) fn test_any_vm(matches: &Matches<'_>, objections: &mut Objections<'_>) {
    test_cloud(matches, |_| true, objections);
}

pub(super) fn test_living_vms(matches: &Matches<'_>, objections: &mut Objections<'_>) {
    test_cloud(matches, |seen| !seen.is_powered_off(), objections);
}

fn test_cloud(
    matches: &Matches<'_>,
    objects: fn(Seen<'_>) -> bool,
    objections: &mut Objections<'_>,
) {
    for it in matches.vms.iter().filter(|it| objects(it.found)) {
        let vm = it.found.instance;
        if !objections.has_one_about(&vm.id) {
            let fact = format!(
                "VM {} ({}, {}) in {} may be this host",
                vm.id,
                vm.name,
                vm.state_text(),
                it.found.inventory.name()
            );
            raise(&OTHER_VM, it, &vm.id, fact, objections);
        }
    }
    for it in &matches.ports {
        let port = it.found;
        let fact = format!(
            "{} {} is up on a VM that is out of sight",
            port.kind, port.name
        );
        raise(&PORT_UP, it, &port.id, fact, objections);
    }
    if matches.is_cut_short {
        objections.raise(&TOO_MANY, "too many records share an identifier with it");
    }
}
