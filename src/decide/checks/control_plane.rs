//! A control-plane host that is down is critical under any check, since etcd's quorum is at stake.

use super::draft::Draft;
use crate::decide::join::{Cluster, Host};
use crate::model::{Advice, Severity};

fn is_down(host: &Host<'_>) -> bool {
    let has_lost_vm = host.vm_is_absent() && host.machine.once_had_vm();
    has_lost_vm || host.is_down() || host.node.is_some_and(|node| !node.ready)
}

pub fn escalate(cluster: &Cluster<'_>, draft: &mut Draft) {
    let Some(host) = cluster
        .host(&draft.object.id)
        .filter(|host| host.machine.control_plane && is_down(host))
    else {
        return;
    };
    let peers = || {
        cluster.hosts.iter().filter(|peer| {
            peer.machine.control_plane && peer.machine.cluster == host.machine.cluster
        })
    };
    let (down, all) = (
        peers().filter(|peer| is_down(peer)).count(),
        peers().count(),
    );
    let verb = if down == 1 { "is" } else { "are" };
    draft.severity = Severity::Critical;
    draft.summary = format!(
        "{} {down} of {all} control-plane hosts {verb} down.",
        draft.summary
    );
    let guide = Advice::new(format!(
        "To recover the control plane, follow {}",
        host.machine.api().recovery_guide()
    ));
    draft.advice = std::mem::take(&mut draft.advice).and(guide);
}
