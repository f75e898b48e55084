//! A Node that has joined, and that no controller has linked to its Machine.
//!
//! It is matched by name and address, which another host can come to have. So this explains, and no fix rests on it.

use super::advice::node_state;
use crate::decide::join::{Cluster, Host};
use crate::model::{MASKED_ID, Machine, Node, Reason};

pub fn likely_node<'a>(cluster: &Cluster<'a>, host: &Host<'a>) -> Option<&'a Node> {
    host.node.or_else(|| cluster.stray_like(host.machine))
}

/// What keeps the two apart, as a sentence, and the reason if that shows one.
pub fn obstacle(machine: &Machine, node: &Node) -> (String, Option<Reason>) {
    let joined = format!(
        "Node {} ({}) looks like its own",
        node.meta.name,
        node_state(node)
    );
    let taint = "still has the uninitialized taint, which a cloud controller takes off";
    let (lack, reason) = match (&node.provider_id, &machine.provider_id) {
        (None, _) if node.is_uninitialized() => (
            format!("has no providerID, and {taint}"),
            Some(Reason::CloudController),
        ),
        (None, _) => (
            "has no providerID to be linked by".to_owned(),
            Some(Reason::CloudController),
        ),
        (Some(its), Some(ours)) if its != ours && its != MASKED_ID && ours != MASKED_ID => (
            format!("has providerID {its}, where the Machine has {ours}"),
            None,
        ),
        _ if node.is_uninitialized() => (taint.to_owned(), Some(Reason::CloudController)),
        (Some(_), None) => (
            "the Machine has no providerID to be linked by".to_owned(),
            None,
        ),
        (Some(_), Some(_)) => ("is not linked to it".to_owned(), None),
    };
    (format!("{joined}, but {lack}."), reason)
}
