//! A remedy that drains a Node or detaches a volume is a write too.

use crate::decide::join::{Cluster, Host, Target};
use crate::model::Node;

/// Such a command is given only for the very Node that the Machine's deletion would clear anyway.
pub(super) fn why_to_leave<'a>(
    cluster: &'a Cluster<'a>,
    host: &'a Host<'a>,
    node: &Node,
) -> Option<&'static str> {
    let is_its_own = host.is_linked_to(node) && cluster.successor_of(host).is_none();
    if !is_its_own {
        return Some("find out first whether it is this Machine's");
    }
    why_to_leave_host(cluster, host)
}

pub(super) fn why_to_leave_host<'a>(
    cluster: &'a Cluster<'a>,
    host: &'a Host<'a>,
) -> Option<&'static str> {
    let (machine, target) = (host.machine, Target::Machine(host));
    let matches = target.matches(cluster).firm();
    let nodes = || matches.nodes.iter().map(|matched| matched.found);
    if machine.control_plane || nodes().any(|node| node.control_plane) {
        Some("it is part of the control plane")
    } else if !target.holds(cluster).is_empty() {
        Some("the host is on hold")
    } else if machine.paused.is_some() || !machine.pre_drain_hooks.is_empty() {
        Some("a pause or a hook keeps the deletion back")
    } else if !matches.vms.is_empty() || host.reused_node.is_some() {
        Some("the host may be on another VM now")
    } else if cluster.has_failed_list() {
        Some("a list could not be read")
    } else {
        None
    }
}
