//! The fixes for a Node or a VM that has no Machine.

use super::definition::fix_definition;
use super::leftovers::destroy;
use super::proposal::{Proposal, Rung};
use crate::decide::join::{Cluster, ScopeView, Seen, Target};
use crate::decide::permit::{ClusterWrite, Step};
use crate::model::{Action, Node};

pub fn delete_node<'a>(cluster: &'a Cluster<'a>, node: &'a Node) -> Proposal {
    let ladder = vec![Rung::Required(Step::Cluster(ClusterWrite::DeleteNode(
        node.meta.clone(),
    )))];
    Proposal::judge(
        cluster,
        fix_definition(Action::DeleteNode),
        Target::Node(node),
        ladder,
    )
}

pub fn delete_orphan<'a>(
    cluster: &'a Cluster<'a>,
    view: &'a ScopeView<'a>,
    seen: Seen<'a>,
) -> Proposal {
    Proposal::judge(
        cluster,
        fix_definition(Action::DeleteOrphan),
        Target::Vm(view, seen),
        destroy(seen),
    )
}
