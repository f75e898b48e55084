//! What a cluster's health would have to rest on, and was not read.

use std::collections::BTreeSet;

use crate::decide::join::Cluster;
use crate::model::{Api, Kind, ReadResult, SourceStatus};

/// Nothing at all stands behind the word `well`.
pub fn is_empty(cluster: &Cluster<'_>) -> bool {
    let snapshot = cluster.snapshot;
    !snapshot.is_workload()
        && snapshot.nodes.is_empty()
        && cluster.hosts.is_empty()
        && snapshot.claims.is_empty()
}

pub fn lacks_nodes(cluster: &Cluster<'_>) -> bool {
    let snapshot = cluster.snapshot;
    let needs_them = match snapshot.workload_name() {
        Some(name) => cluster.policy.covers(&name.namespace) && !snapshot.has_gone(),
        // Files of a management cluster need not have its own Nodes.
        None => !cluster.hosts.is_empty() || snapshot.claims.is_empty(),
    };
    needs_them && !snapshot.has_all(Kind::Nodes)
}

pub fn kinds(cluster: &Cluster<'_>) -> BTreeSet<Kind> {
    let coverage = &cluster.snapshot.coverage;
    let mut kinds = cluster.unread_owners();
    for (query, result) in coverage.iter() {
        let is_of_hosts = query.kind.is_essential() || query.kind.is_owner();
        if result.status == SourceStatus::Failed || (is_of_hosts && result.is_broken()) {
            kinds.insert(query.kind);
        }
    }
    if !cluster.machine_lists().any(ReadResult::is_whole) && !cluster.is_without_machines() {
        let api = if cluster.uses(Api::ClusterApi) {
            Api::ClusterApi
        } else {
            Api::MachineApi
        };
        kinds.insert(api.row().machines);
    }
    // A Node says which API has its Machine.
    let named = cluster
        .strays
        .iter()
        .filter(|node| node.managed_by.is_none())
        .filter_map(|node| node.machine.as_ref());
    kinds.extend(
        named
            .map(|machine| machine.api.row().machines)
            .filter(|kind| {
                coverage
                    .of_kind(*kind)
                    .is_none_or(|list| *list == ReadResult::not_collected())
                    && !cluster.is_without_machines()
            }),
    );
    kinds.extend(lacks_nodes(cluster).then_some(Kind::Nodes));
    kinds
}

/// What would read the VMs, if some host's cloud was not read.
pub fn cloud(cluster: &Cluster<'_>) -> Option<&'static str> {
    let host = cluster
        .reported_hosts()
        .find(|host| host.scope.is_none() && host.metal.is_none())?;
    Some(match host.machine.api() {
        _ if !cluster.policy.read_cloud => "leave out --no-cloud",
        Api::MachineApi => "--inventory reads them from a file",
        Api::ClusterApi => "clusterApi.discoverCredentials or --inventory reads them",
    })
}
