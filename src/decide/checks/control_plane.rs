//! A control-plane host that is down is critical under any check, since etcd's quorum is at stake.

use super::draft::Draft;
use super::metal::loss;
use crate::decide::join::{Cluster, Host};
use crate::model::ClusterState;
use crate::model::{Check, ObjectKind, Severity};

fn is_down(host: &Host<'_>) -> bool {
    let has_lost_vm = host.vm_is_absent() && host.machine.once_had_vm();
    has_lost_vm
        || host.is_down()
        || loss::is_switched_off(host)
        || host.has_unready_node()
        || host.recorded_as_down().is_some()
        || host.fate().is_some()
}

/// Whether each control-plane host of the draft's cluster is down, if the draft is about one that is.
fn peers_down(cluster: &Cluster<'_>, draft: &Draft) -> Option<Vec<bool>> {
    if draft.object.kind == ObjectKind::Node {
        // One that has lost its Machine is what is left of a host that was replaced.
        cluster.node_named(&draft.object.name).filter(|node| {
            node.control_plane && !node.ready && draft.check != Check::ORPHAN_NODE
        })?;
        let peers = cluster
            .snapshot
            .nodes
            .iter()
            .filter(|peer| peer.control_plane);
        return Some(peers.map(|peer| !peer.ready).collect());
    }
    let host = cluster
        .host(&draft.object.id)
        .filter(|host| host.machine.control_plane && is_down(host))
        // A Cluster that is being deleted needs no quorum.
        .filter(|host| {
            !host
                .machine
                .chain()
                .is_some_and(|chain| chain.cluster == ClusterState::Deleting)
        })?;
    let peers = cluster
        .hosts
        .iter()
        .filter(|peer| peer.machine.control_plane && peer.machine.cluster == host.machine.cluster);
    Some(peers.map(is_down).collect())
}

pub fn escalate(cluster: &Cluster<'_>, draft: &mut Draft) {
    let Some(peers) = peers_down(cluster, draft) else {
        return;
    };
    let (down, all) = (
        peers.iter().filter(|is_down| **is_down).count(),
        peers.len(),
    );
    let verb = if down == 1 { "is" } else { "are" };
    let stop = if draft.summary.ends_with(['.', '…']) {
        ""
    } else {
        "."
    };
    draft.severity = Severity::Critical;
    draft.summary = format!(
        "{}{stop} {down} of {all} control-plane hosts {verb} down.",
        draft.summary
    );
    draft.is_control_plane_down = true;
}
