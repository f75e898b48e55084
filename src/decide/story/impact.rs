//! The pods, volumes and workloads that a host takes down with it.

use std::collections::BTreeSet;
use std::collections::HashMap;
use std::collections::HashSet;

use crate::decide::join::{Cluster, Outage};
use crate::model::{
    Check, Finding, Impact, Kind, Node, Object, ObjectKind, Pod, Query, Severity, Workload,
};

/// These reads only add to what is told, so they leave most of a pass's pod lists to the fixes.
const MOST_NODES: usize = 20;
const MOST_NAMESPACES: usize = 30;

/// A namespace, a kind and a name.
type Key<'a> = (&'a str, &'a str, &'a str);

fn key(pod: &Pod) -> Option<Key<'_>> {
    let (kind, name) = pod.workload.as_ref()?;
    Some((&pod.meta.namespace, kind, name))
}

fn node_that_is_down<'a>(cluster: &Cluster<'a>, object: &Object) -> Option<&'a Node> {
    let node = match object.kind {
        ObjectKind::Node => cluster.node_named(&object.name),
        _ => cluster.host(&object.id)?.node,
    };
    node.filter(|node| !node.ready)
}

/// The pods of the first few hosts that are down, and then those of the namespaces that their workloads are in.
pub fn reads<'d>(
    cluster: &Cluster<'_>,
    objects: impl Iterator<Item = &'d Object>,
) -> BTreeSet<Query> {
    let nodes: Vec<&Node> = objects
        .filter_map(|object| node_that_is_down(cluster, object))
        .take(MOST_NODES)
        .collect();
    let pods = nodes.iter().flat_map(|node| cluster.pods_to_evict(node));
    let namespaces: BTreeSet<&str> = pods.filter_map(|pod| Some(key(pod)?.0)).collect();
    let of_namespaces = namespaces
        .into_iter()
        .take(MOST_NAMESPACES)
        .map(|namespace| Query::all(Kind::Pods).within(namespace));
    nodes
        .iter()
        .map(|node| Query::pods_on(&node.meta.name))
        .chain(of_namespaces)
        .collect()
}

/// The names of the Nodes that have a pod of a workload which is also on a Node that is down.
pub fn nodes_involved(cluster: &Cluster<'_>) -> BTreeSet<String> {
    let down = cluster.snapshot.nodes.iter().filter(|node| !node.ready);
    let hurt: HashSet<Key<'_>> = down
        .clone()
        .flat_map(|node| cluster.pods_to_evict(node))
        .filter_map(|pod| key(pod))
        .collect();
    let siblings = cluster
        .snapshot
        .pods
        .iter()
        .filter(|pod| key(pod).is_some_and(|key| hurt.contains(&key)));
    down.map(|node| &node.meta.name)
        .chain(siblings.map(|pod| &pod.node))
        .cloned()
        .collect()
}

/// How many pods of each workload are ready, and how many it wants.
fn readiness<'a>(cluster: &Cluster<'a>) -> HashMap<Key<'a>, (usize, usize)> {
    let mut counts: HashMap<Key<'a>, (usize, usize)> = HashMap::new();
    for pod in &cluster.snapshot.pods {
        let Some(key @ (_, kind, _)) = key(pod) else {
            continue;
        };
        let is_leaving = pod.meta.deleted.is_some();
        // A pod's last word stays Ready for a while after its Node has fallen silent.
        let is_ready = !pod.unready
            && !is_leaving
            && cluster.node_named(&pod.node).is_none_or(|node| node.ready);
        let (ready, wanted) = counts.entry(key).or_default();
        *ready += usize::from(is_ready);
        // A StatefulSet replaces a pod only once that has gone.
        *wanted += usize::from(!is_leaving || kind == "StatefulSet");
    }
    counts
}

fn of_nodes<'a>(
    cluster: &Cluster<'a>,
    nodes: &[&Node],
    counts: &HashMap<Key<'a>, (usize, usize)>,
) -> Option<Impact> {
    if nodes.is_empty() || !nodes.iter().all(|node| cluster.knows_pods_of(node)) {
        return None;
    }
    let pods = || nodes.iter().flat_map(|node| cluster.pods_to_evict(node));
    let workload = |key @ (namespace, kind, name): Key<'a>| {
        let is_read = cluster
            .snapshot
            .coverage
            .is_whole(&Query::all(Kind::Pods).within(namespace));
        Workload {
            namespace: namespace.to_owned(),
            kind: kind.to_owned(),
            name: name.to_owned(),
            readiness: counts.get(&key).copied().filter(|_| is_read),
        }
    };
    let keys: BTreeSet<Key<'a>> = pods().filter_map(|pod| key(pod)).collect();
    let mut workloads: Vec<Workload> = keys.into_iter().map(workload).collect();
    workloads.sort_by_key(|workload| !workload.is_down());
    Some(Impact {
        pods: pods().count(),
        volumes: nodes.iter().map(|node| node.volumes.len()).sum(),
        workloads,
    })
}

pub fn weigh(cluster: &Cluster<'_>, outages: &[Outage<'_>], findings: &mut [Finding]) {
    if findings.is_empty() {
        return;
    }
    let counts = readiness(cluster);
    for finding in findings {
        let nodes: Vec<&Node> = match finding.check {
            Check::OUTAGE => {
                let its_own = outages
                    .iter()
                    .filter(|outage| outage.object == finding.object);
                its_own
                    .flat_map(|outage| &outage.down)
                    .filter_map(|host| host.node)
                    .collect()
            }
            Check::STUCK_DELETING
            | Check::NODE_NOT_READY
            | Check::INSTANCE_DOWN
            | Check::INSTANCE_LOST
            | Check::FAILED => Vec::from_iter(node_that_is_down(cluster, &finding.object)),
            _ => continue,
        };
        finding.impact = of_nodes(cluster, &nodes, &counts);
        if finding.workloads_down() > 0 {
            finding.severity = Severity::Critical;
        }
    }
}
