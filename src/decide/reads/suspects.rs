//! What must be read again before a fault is reported.

use std::collections::BTreeSet;

use crate::decide::checks;
use crate::decide::facts::Facts;
use crate::decide::join::{Target, join};
use crate::decide::reads::declared::{Read, Request};

/// With more, the whole lists cost less than a read of each.
const MOST_SUSPECTS: usize = 50;

/// A host can be removed between the list of Machines and the cloud's, and then looks lost. A fault that nothing dates
/// is reported at once, so its Machine and its Nodes are read again first.
pub fn reads_to_confirm(facts: Facts<'_>) -> BTreeSet<Request> {
    let cluster = &join(facts);
    let drafts = checks::run_all(cluster);
    let undated = drafts.iter().filter(|draft| draft.since(facts).is_none());
    let targets = undated.filter_map(|draft| Target::of(cluster, &draft.object));
    let belying = cluster.hosts.iter().filter(|host| {
        cluster.is_missing_under_ready_node(host)
            && cluster
                .scope_of(host)
                .is_some_and(|view| !view.proof.are_few_missing)
    });
    targets
        .chain(belying.map(Target::Machine))
        .filter(|target| matches!(target, Target::Machine(_) | Target::Node(_)))
        .take(MOST_SUSPECTS)
        .flat_map(|target| [Read::Machine, Read::Nodes].map(|read| read.requests(cluster, target)))
        .flatten()
        .collect()
}
