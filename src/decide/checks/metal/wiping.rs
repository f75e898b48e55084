//! Deleting a BareMetalHost wipes its server, so that is advised only where nothing says that the server is in use.

use crate::decide::join::{Cluster, Host, hold_on_metal_host, hold_on_node, storage};
use crate::model::{Hold, MetalHost, Node};

/// As a clause.
pub fn why_not_to_wipe<'a>(cluster: &Cluster<'a>, record: &MetalHost) -> Option<String> {
    let is_on_it = |host: &&Host<'a>| {
        host.own_metal_host()
            .is_some_and(|own| std::ptr::eq(own, record))
    };
    let hosts: Vec<&Host<'a>> = cluster
        .hosts_like_metal_host(record)
        .into_iter()
        .filter(is_on_it)
        .collect();
    let mut nodes: Vec<&Node> = cluster.matches_of_metal_host(record).into_nodes();
    nodes.extend(
        hosts
            .iter()
            .flat_map(|host| cluster.matches_of_host(host).into_nodes()),
    );
    let on_namespace = cluster.snapshot.namespace_holds.get(&record.meta.namespace);
    let mut holds = hold_on_metal_host(record)
        .into_iter()
        .chain(on_namespace.map(|value| Hold::on("namespace", "", &record.meta.namespace, value)))
        .chain(nodes.iter().filter_map(|node| hold_on_node(node)))
        .chain(hosts.iter().flat_map(|host| {
            host.machine
                .own_hold()
                .into_iter()
                .chain(host.machine.holds_around.clone())
        }));
    let names: Vec<&str> = nodes.iter().map(|node| node.meta.name.as_str()).collect();

    if nodes.iter().any(|node| node.control_plane)
        || hosts.iter().any(|host| host.machine.control_plane)
    {
        Some("it is a control-plane host, which goes only by the procedure for replacing an etcd member".to_owned())
    } else if let Some(node) = nodes.iter().find(|node| node.kubelet_reports()) {
        Some(format!(
            "the kubelet of Node {} still reports",
            node.meta.name
        ))
    } else if record.is_paused || record.is_detached {
        Some("it is paused or detached, as during a move or a restore".to_owned())
    } else if let Some(hold) = holds.find(|hold| hold.is_in_force(cluster.now)) {
        Some(format!("{} {} is on hold", hold.kind, hold.name))
    } else if let Some(volume) = storage::local_to(cluster.snapshot, &names, &nodes).first() {
        Some(format!("PersistentVolume {} is local to it", volume.name))
    } else if cluster.has_failed_list() {
        Some("a list that could show it in use was not read whole".to_owned())
    } else {
        None
    }
}
