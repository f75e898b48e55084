use super::definition::{GuardDefinition, Objections, Rule, Test, objection_id};
use super::life::{self, ADDRESS_IN_USE, ELSEWHERE, OTHER_VM, PORT_UP, TOO_MANY};
use super::remedies::why_to_leave;
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::declared::Read;
use crate::model::{Advice, Command, Guard, Instance, Node, Objection, State, text};

/// The rule whose waiver turns a blocked drain into a deletion.
pub const PODS_REMAIN: &str = "pods-remain";

const UNCORDONED: Rule = Rule::hazard(
    "node-uncordoned",
    "Cordon the Node. It can be waived only on a host that is down.",
)
.waivable();
const PODS_UNREAD: Rule = Rule::unknown(
    "pods-unread",
    "Grant the list of pods or, for files, collect the pods of every namespace.",
);
const PODS: Rule = Rule::hazard(
    PODS_REMAIN,
    "Drain the Node. It can be waived only on a host that is down.",
)
.waivable();

const JUST_LEFT: Rule = Rule::unknown(
    "node-just-left",
    "Wait for the next pass, whose list of Nodes shows whether the host has registered under another name.",
);

/// The id that the objection to the pods on a host's Node has, or would have.
pub fn pods_objection_id(host: &Host<'_>) -> Option<String> {
    Some(objection_id(
        PODS_REMAIN,
        &host.node?.meta.name,
        &host.machine.meta.name,
    ))
}

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Idle,
    passes_when: "Each Node that shares an identifier with the host is cordoned, and has only DaemonSet, mirror and finished pods. \
                  A Cluster's teardown skips that. No other VM that shares one shows a sign of life, unless it is another cluster's, and no scope that could have one is in an outage.",
    reads: &[Read::Nodes, Read::Pods, Read::Lookalikes],
    rules: &[
        UNCORDONED,
        PODS_UNREAD,
        PODS,
        JUST_LEFT,
        OTHER_VM,
        ELSEWHERE,
        PORT_UP,
        ADDRESS_IN_USE,
        TOO_MANY,
    ],
    test: Test::Machine(test),
};

/// Its VM is off or in error, and nothing says that the host lives. Only then may a person give up its pods.
pub fn is_dead<'a>(cluster: &Cluster<'a>, host: &Host<'a>) -> bool {
    let has_ended = host
        .seen()
        .is_some_and(|seen| seen.is_powered_off() || seen.state() == State::Error);
    has_ended && !cluster.matches_of_host(host).firm().show_life()
}

fn test<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>, objections: &mut Objections<'_>) {
    let mut matches = cluster.matches_of_host(host);
    // Another cluster's VM can share a name, and runs none of this host's pods.
    let is_anothers = |vm: &Instance| vm.other_cluster.is_some() && vm.owned != Some(true);
    matches
        .vms
        .retain(|matched| !is_anothers(matched.found.instance));
    life::test_living_vms(&matches, objections);
    life::test_other_locations(cluster, host, objections);
    if cluster.is_in_teardown(host) {
        return;
    }
    test_nodes_just_left(cluster, host, objections);
    for matched in &matches.nodes {
        let (node, name) = (matched.found, &matched.found.meta.name);
        let is_drained =
            node.cordoned && cluster.knows_pods_of(node) && cluster.pods_to_evict(node).is_empty();
        match matched.is_by_address {
            _ if is_drained => {}
            true => life::raise(
                &PODS,
                matched,
                name,
                format!("Node {name} is not drained"),
                objections,
            ),
            false => test_node(cluster, host, node, objections),
        }
    }
}

/// A Node is read again by its name, so only a list that is newer than its deletion can show a successor.
fn test_nodes_just_left(cluster: &Cluster<'_>, host: &Host<'_>, objections: &mut Objections<'_>) {
    let Some(seen) = host.seen().filter(|seen| seen.state() == State::Running) else {
        return;
    };
    for node in &cluster.snapshot.nodes_just_left {
        if node.vm_id.as_ref().is_none_or(|id| *id == seen.instance.id) {
            let name = &node.meta.name;
            objections.raise_about(
                &JUST_LEFT,
                name,
                format!("Node {name} has gone since the Nodes were listed"),
            );
        }
    }
}

fn test_node<'a>(
    cluster: &'a Cluster<'a>,
    host: &'a Host<'a>,
    node: &Node,
    objections: &mut Objections<'_>,
) {
    let name = &node.meta.name;
    let waivable = is_dead(cluster, host);
    let remedy = |words: &str, command: Command| match why_to_leave(cluster, host, node) {
        Some(why) => Advice::new(format!("Leave Node {name} as it is for now: {why}.")),
        None => Advice::to_run(words, command),
    };
    if !node.cordoned {
        let objection = objections.about(&UNCORDONED, name, format!("Node {name} is not cordoned"));
        objections.add(Objection {
            remedy: remedy(
                "Cordon the Node",
                Command::beside_nodes("adm cordon").value(name),
            ),
            waivable,
            ..objection
        });
    }
    if !cluster.knows_pods_of(node) {
        objections.raise_about(
            &PODS_UNREAD,
            name,
            format!("the pods of Node {name} were not collected"),
        );
    }
    let pods = cluster.pods_to_evict(node);
    if !pods.is_empty() {
        let drain = Command::beside_nodes("adm drain")
            .value(name)
            .words("--ignore-daemonsets");
        let detail = format!(
            "Node {name} still runs pod {}",
            text::list(pods.iter().map(|pod| pod.meta.path()))
        );
        let objection = objections.about(&PODS, name, detail);
        objections.add(Objection {
            remedy: match host.is_down() && !node.kubelet_reports() {
                true => Advice::new("The host is down, so no drain can finish. Start the VM, or free its pods with mark-out-of-service."),
                false => remedy("Drain the Node", drain),
            },
            waivable,
            parts: pods.iter().map(|pod| pod.risk()).collect(),
            ..objection
        });
    }
}
