//! The narrow reads about one task, derived from what its guards and its steps declare.

use std::collections::BTreeSet;

use crate::decide::facts::Facts;
use crate::decide::fixes::{LEFTOVERS, fix_definition_for};
use crate::decide::gate::Task;
use crate::decide::join::{Cluster, Target, join};
use crate::decide::reads::declared::{Read, Request, missing_hosts};

/// All that a task's guards and steps read, whether or not the snapshot has an older answer.
pub fn reads_before_write(facts: Facts<'_>, task: &Task) -> BTreeSet<Request> {
    requests_of(&join(facts), task, |_| true)
}

/// The few of them that are read once more after the intent is stored.
pub fn last_look_reads(facts: Facts<'_>, task: &Task) -> BTreeSet<Request> {
    requests_of(&join(facts), task, Read::is_in_last_look)
}

/// What brings a snapshot up to date for these tasks, some time after its lists were read.
pub fn reads_to_revisit(facts: Facts<'_>, tasks: &[&Task]) -> BTreeSet<Request> {
    let cluster = &join(facts);
    let of_tasks = tasks
        .iter()
        .flat_map(|task| requests_of(cluster, task, |_| true));
    of_tasks.chain(missing_hosts(cluster)).collect()
}

fn requests_of<'a>(
    cluster: &'a Cluster<'a>,
    task: &Task,
    is_wanted: fn(Read) -> bool,
) -> BTreeSet<Request> {
    let own = Target::of(cluster, &task.object)
        .map(|target| (target, fix_definition_for(task.action, target)));
    let leftovers = if task.action == LEFTOVERS.action {
        Target::leftovers_of(cluster, &task.object.id)
    } else {
        None
    };
    let mut requests = BTreeSet::new();
    for (target, fix) in own
        .into_iter()
        .chain(leftovers.map(|target| (target, &LEFTOVERS)))
    {
        let reads = fix.reads().into_iter().filter(|read| is_wanted(*read));
        requests.extend(reads.flat_map(|read| read.requests(cluster, target)));
    }
    requests
}
