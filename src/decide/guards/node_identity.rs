use super::definition::{GuardDefinition, Objections, Rule, Test};
use crate::decide::join::{Cluster, Host, Target};
use crate::decide::reads::declared::Read;
use crate::model::Guard;

const ON_ANOTHER_VM: Rule = Rule::hazard(
    "node-on-another-vm",
    "Another host has taken the Node's name. Leave that Node alone, and finish this Machine by hand.",
);
const MAY_BE_NEW: Rule = Rule::unknown(
    "node-may-be-new",
    "Wait for the Node to get its providerID, which says what VM it is on.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::NodeIdentity,
    passes_when: "`nodeRef` does not name a Node that is, or may be, on another VM.",
    reads: &[Read::Machine, Read::Nodes],
    rules: &[ON_ANOTHER_VM, MAY_BE_NEW],
    test: Test::Machine(test),
};

fn test<'a>(cluster: &Cluster<'a>, host: &'a Host<'a>, objections: &mut Objections<'_>) {
    let Some(reference) = &host.machine.node_ref else {
        return;
    };
    let Some(node) = cluster.node_named(&reference.name) else {
        return;
    };
    let name = &node.meta.name;
    let is_same_vm = node.vm_id.is_some() && node.vm_id.as_deref() == Target::Machine(host).vm_id();
    let is_same_node = !reference.uid.is_empty() && reference.uid == node.meta.uid;
    if host.reused_node.is_some() {
        objections.raise_about(
            &ON_ANOTHER_VM,
            name,
            format!("Node {name} is now on another VM"),
        );
    } else if !is_same_vm && !is_same_node {
        objections.raise_about(
            &MAY_BE_NEW,
            name,
            format!("Node {name} may be a new one with the old name"),
        );
    }
}
