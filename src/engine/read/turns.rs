//! The order in which workload clusters are served, in which no namespace can crowd out another.

use std::collections::BTreeMap;

use crate::model::{ClusterId, Snapshot};

pub fn namespace_of(snapshot: &Snapshot) -> &str {
    match &snapshot.cluster {
        ClusterId::Workload(name) => &name.namespace,
        ClusterId::Audited => "",
    }
}

/// Every namespace's first cluster, then every namespace's second, and so on.
pub fn by_turns<T: std::borrow::Borrow<Snapshot>>(
    workloads: impl IntoIterator<Item = T>,
) -> Vec<T> {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    let with_turn = |workload: T| {
        let count = counts
            .entry(namespace_of(workload.borrow()).to_owned())
            .or_default();
        *count += 1;
        (*count, workload)
    };
    let mut turns: Vec<(usize, T)> = workloads.into_iter().map(with_turn).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, workload)| workload).collect()
}
