//! The order in which workload clusters are served, in which no namespace can crowd out another.

use std::collections::BTreeMap;

use crate::model::{ClusterId, Snapshot};

pub fn namespace_of(snapshot: &Snapshot) -> &str {
    match &snapshot.cluster {
        ClusterId::Workload(name) => &name.namespace,
        ClusterId::Audited => "",
    }
}

/// Its controllers say that they cannot reach it, so reading it is likely to take until the deadline.
fn is_cut_off(snapshot: &Snapshot) -> bool {
    snapshot.machines.iter().any(|machine| {
        machine.chain().is_some_and(|chain| chain.is_cut_off)
            || machine
                .cluster_api()
                .is_some_and(|facts| facts.cut_off.is_some())
    })
}

/// Every namespace's first cluster, then every namespace's second, and so on. Those that are cut off take their turns
/// after all the others, which they could otherwise keep from every slot in every pass.
pub fn by_turns<T: std::borrow::Borrow<Snapshot>>(
    workloads: impl IntoIterator<Item = T>,
) -> Vec<T> {
    let mut counts: BTreeMap<(bool, String), usize> = BTreeMap::new();
    let with_turn = |workload: T| {
        let is_last = is_cut_off(workload.borrow());
        let namespace = namespace_of(workload.borrow()).to_owned();
        let count = counts.entry((is_last, namespace)).or_default();
        *count += 1;
        ((is_last, *count), workload)
    };
    let mut turns: Vec<((bool, usize), T)> = workloads.into_iter().map(with_turn).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, workload)| workload).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{ApiFacts, Chain, ClusterApiFacts, Machine, NamespacedName};

    fn cluster(namespace: &str, name: &str, facts: ClusterApiFacts) -> Snapshot {
        let machine = Machine {
            own: ApiFacts::ClusterApi(facts),
            ..Machine::default()
        };
        Snapshot {
            cluster: ClusterId::Workload(NamespacedName::new(namespace, name)),
            machines: vec![machine],
            ..Snapshot::default()
        }
    }

    #[test]
    fn namespaces_take_turns_and_clusters_that_are_cut_off_come_last() {
        let said_by_machine = ClusterApiFacts {
            cut_off: Some(Box::default()),
            ..ClusterApiFacts::default()
        };
        let chain = Chain {
            is_cut_off: true,
            ..Chain::default()
        };
        let said_by_cluster = ClusterApiFacts {
            chain: Some(Box::new(chain)),
            ..ClusterApiFacts::default()
        };
        let order = by_turns([
            cluster("a", "down", said_by_machine),
            cluster("a", "first", ClusterApiFacts::default()),
            cluster("a", "second", ClusterApiFacts::default()),
            cluster("b", "down", said_by_cluster),
            cluster("b", "first", ClusterApiFacts::default()),
        ]);
        let names = order.iter().filter_map(Snapshot::workload_name);
        assert_eq!(
            names.map(ToString::to_string).collect::<Vec<_>>(),
            ["a/first", "b/first", "a/second", "a/down", "b/down"]
        );
    }
}
