//! The objections to a sign of life on anything that the loose join matched. Several guards share them.

use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::{Cluster, Host, Match, Matches, Seen};
use crate::model::{CloudError, Guard, Location, Node, Objection, Provider};

pub(super) const NODE_READY: Rule = Rule::hazard(
    "node-ready",
    "A kubelet falls silent within a minute of losing its host. While this one reports, treat its host as alive.",
);
pub(super) const OTHER_VM: Rule = Rule::hazard(
    "vm-may-be-it",
    "Find out in the cloud whether that VM is this host, renamed, restored or failed over. If it is not wanted, delete it there.",
).with_vm();
pub(super) const ELSEWHERE: Rule = Rule::unknown(
    "other-location-unread",
    "Wait for that scope's outage to end.",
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
        rules: &[
            NODE_READY,
            OTHER_VM,
            ELSEWHERE,
            PORT_UP,
            ADDRESS_IN_USE,
            TOO_MANY,
        ],
        test: Test::Anything(|case, objections| {
            let matches = case.target.matches(case.cluster);
            test_kubelets(&matches, None, objections);
            test_living_vms(&matches, objections);
            if let Some(host) = case.target.host() {
                test_other_locations(case.cluster, host, objections);
            }
        }),
    };
    SIGNS.judge(case).objections
}

/// Under `rule`, unless only an address leads to the record.
pub(super) fn raise<T>(
    rule: &Rule,
    matched: &Match<T>,
    subject: &str,
    fact: String,
    objections: &mut Objections<'_>,
) {
    if matched.is_by_address {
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
    for matched in &matches.nodes {
        let (node, name) = (matched.found, &matched.found.meta.name);
        if !node.kubelet_reports() || judged.is_some_and(|judged| std::ptr::eq(judged, node)) {
            continue;
        }
        let fact = if node.ready {
            format!("Node {name} is Ready")
        } else {
            format!("the kubelet of Node {name} still reports")
        };
        raise(&NODE_READY, matched, name, fact, objections);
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
    for matched in matches.vms.iter().filter(|matched| objects(matched.found)) {
        let vm = matched.found.instance;
        if !objections.has_one_about(&vm.id) {
            let fact = format!(
                "VM {} ({}, {}) in {} may be this host",
                vm.id,
                vm.name,
                vm.state_text(),
                matched.found.inventory.name()
            );
            raise(&OTHER_VM, matched, &vm.id, fact, objections);
        }
    }
    for matched in &matches.ports {
        let port = matched.found;
        let fact = format!(
            "{} {} is up on a VM that is out of sight",
            port.kind, port.name
        );
        raise(&PORT_UP, matched, &port.id, fact, objections);
    }
    if matches.is_cut_short {
        objections.raise(&TOO_MANY, "too many records share an identifier with it");
    }
}

pub(super) fn test_other_locations(
    cluster: &Cluster<'_>,
    host: &Host<'_>,
    objections: &mut Objections<'_>,
) {
    let vm = &host.machine.vm;
    let only_place = if vm.id_names_location {
        vm.scope.as_ref()
    } else {
        None
    };
    test_outages(
        cluster,
        vm.provider,
        only_place.map(|scope| &scope.location),
        objections,
    );
}

/// Only an outage counts: a scope with no working credentials will not come back by itself.
pub(super) fn test_outages(
    cluster: &Cluster<'_>,
    provider: Option<Provider>,
    only_place: Option<&Location>,
    objections: &mut Objections<'_>,
) {
    for view in cluster.scopes_of(provider) {
        let could_be_there = only_place
            .zip(view.inventory.scope.as_ref())
            .is_none_or(|(place, scope)| place.may_overlap(&scope.location));
        if could_be_there
            && view
                .inventory
                .error
                .as_ref()
                .is_some_and(CloudError::is_outage)
        {
            let name = view.inventory.name();
            objections.raise_about(
                &ELSEWHERE,
                &name,
                format!("{name} was not listed whole, and may have the VM or a copy of it"),
            );
        }
    }
}
