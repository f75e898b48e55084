//! What must be read again before a fault is reported. A cache may say that a host is well, and no more.

use std::collections::BTreeSet;

use super::checks::{self, Draft};
use super::facts::Facts;
use super::fixes;
use super::join::{Cluster, Target, join};
use super::reads::{Read, Request};

/// With more, the whole lists cost less than a read of each.
const MOST_SUSPECTS: usize = 50;

/// The reads of each host that looks unwell. None if it takes consistent lists: a finding on anything but one Machine
/// rests on what the lists lack, and so does a write.
pub fn reads_to_convict(facts: Facts<'_>) -> Option<BTreeSet<Request>> {
    let cluster = &join(facts);
    let drafts = checks::run_all(cluster);
    let has_cleanups = !facts.policy.fixes.is_empty() && !fixes::cleanups(cluster).is_empty();
    if drafts.len() > MOST_SUSPECTS
        || has_cleanups
        || drafts
            .iter()
            .any(|draft| may_lead_to_a_write(cluster, draft))
    {
        return None;
    }
    let mut requests = BTreeSet::new();
    for draft in &drafts {
        let host = cluster
            .host(&draft.object.id)
            .filter(|host| host.machine.chain().is_none())?;
        let target = Target::Machine(host);
        requests.extend(
            [Read::Machine, Read::Nodes]
                .iter()
                .flat_map(|read| read.requests(cluster, target)),
        );
    }
    Some(requests)
}

/// The follow-up reads can give a fix to a fault that has none yet.
fn may_lead_to_a_write(cluster: &Cluster<'_>, draft: &Draft) -> bool {
    let definition = checks::CHECKS
        .iter()
        .find(|definition| definition.check == draft.check);
    definition.is_some_and(|definition| {
        definition
            .fixes
            .iter()
            .any(|fix| cluster.policy.fixes.contains(fix))
    })
}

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
