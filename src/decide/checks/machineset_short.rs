use super::causes::{Row, first_found, meanings};
use super::definition::{CheckDefinition, needs_list_of_each_api};
use super::draft::Draft;
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::declared::Read;
use crate::model::time::minutes;
use crate::model::{
    Advice, Age, Cause, Check, Command, Event, MachineSet, Query, Severity, Statement, text,
};

const CHECK: Check = Check::MACHINESET_SHORT;
const CREATE_REFUSED: Cause = Cause("create-refused");
const CREATE_HELD: Cause = Cause("create-held");
const AGE: Age = Age::new("machineset-short", minutes(20));

/// Finds what the controller has said, if anything.
type Test = fn(&Cluster<'_>, &MachineSet, &[&Host<'_>]) -> Option<Option<Statement>>;

const CAUSES: &[Row<Test>] = &[
    Row(
        CREATE_HELD,
        "It or its Cluster is paused, or a preflight check stops it.",
        |_, set, _| set.hold.clone().map(Some),
    ),
    Row(
        CREATE_REFUSED,
        "Its controller tried, and a webhook, a quota or a missing template refused.",
        |cluster, set, members| refusal(cluster, set, members).map(Some),
    ),
    Row(
        Cause::UNVERIFIED,
        "No condition or Event gives a cause.",
        |_, _, _| Some(None),
    ),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A MachineSet has fewer Machines than replicas. A Machine that exists and is not yet up counts, and has checks of its own. \
        A shortfall of unknown age, after a change that the controller has not yet seen, is `info`; so is one that has been held for less than `waiting-warning`.",
    ages: &[AGE, Age::WAITING_WARNING],
    causes: || meanings(CAUSES),
    fixes: &[],
    reads: &[Read::Events],
    exclusive: false,
    evaluation: |cluster| needs_list_of_each_api(cluster, |api| api.row().machine_sets),
    run: |cluster| {
        let sets = cluster.snapshot.machine_sets.iter();
        let audited = sets
            .filter(|set| set.meta.deleted.is_none() && cluster.policy.covers(&set.meta.namespace));
        audited.filter_map(|set| diagnose(cluster, set)).collect()
    },
};

/// Its own count goes stale when its controller stops, so that serves only where the Machines cannot be counted.
fn count(cluster: &Cluster<'_>, set: &MachineSet, members: &[&Host<'_>]) -> Option<usize> {
    let were_listed = cluster
        .snapshot
        .coverage
        .is_whole(&Query::all(set.api.row().machines).within(&set.meta.namespace));
    if !were_listed || cluster.hosts.iter().any(|host| host.machine.mirrored) {
        return set.counted.map(|counted| counted as usize);
    }
    let counts =
        |host: &&&Host<'_>| !host.machine.is_deleting() || set.api.row().counts_deleting_machines;
    Some(members.iter().filter(counts).count())
}

fn refusal(cluster: &Cluster<'_>, set: &MachineSet, members: &[&Host<'_>]) -> Option<Statement> {
    let last_success = members
        .iter()
        .filter_map(|host| host.machine.meta.created)
        .max();
    let events = cluster.events_of("MachineSet", &set.meta.namespace, &set.meta.name);
    let current = events
        .into_iter()
        .filter(|event| event.warning && event.last_seen >= last_success);
    let event = current
        .max_by_key(|event| event.last_seen)
        .map(Event::statement);
    // An Event has more detail than "check the controller's log", and a condition the earlier time.
    let since = set
        .refusal
        .iter()
        .chain(&event)
        .filter_map(|said| said.since)
        .min();
    let said = set
        .refusal
        .iter()
        .chain(&event)
        .max_by_key(|said| (said.reason().is_some(), said.words.len()))?;
    Some(Statement {
        since,
        ..said.clone()
    })
}

fn diagnose(cluster: &Cluster<'_>, set: &MachineSet) -> Option<Draft> {
    let members = cluster.members_of(&set.meta.namespace, &set.meta.name);
    let present = count(cluster, set, &members).filter(|present| *present < set.wanted as usize)?;
    let describe = Command::beside_machines_in(&set.meta.namespace, "describe")
        .words(set.api.row().machine_set_resource)
        .value(&set.meta.name);
    let (cause, said) = first_found(CAUSES, |test| test(cluster, set, &members))?;
    let advice = match cause {
        CREATE_HELD => Advice::to_run("It goes on by itself once that is over. For more", describe),
        CREATE_REFUSED => Advice::to_run("For all that its controller has said", describe),
        _ => set.api.wake_controller(&set.meta.namespace),
    };
    // The missing replica is still deleting, which stuck-deleting reports.
    if cause == Cause::UNVERIFIED
        && members.len() >= set.wanted as usize
        && set.counted >= Some(set.wanted)
    {
        return None;
    }
    let changes = members
        .iter()
        .flat_map(|host| [host.machine.meta.created, host.machine.meta.deleted]);
    let summary = format!(
        "It has {} of the {} that it wants.",
        text::count(present, "Machine"),
        set.wanted
    );
    let mut draft = Draft {
        own_since: said.as_ref().and_then(|said| said.since),
        not_before: match said {
            Some(_) => set.meta.created,
            None => changes.flatten().max().max(set.meta.created),
        },
        age: Some(AGE),
        // Whether it is refused, and since when, is in its Events.
        is_read_early: true,
        machine_set: set.meta.name.clone(),
        advice,
        ..Draft::new(CHECK, cause, set.object(), summary)
    };
    let may_be_new =
        cause == Cause::UNVERIFIED && set.is_unseen && draft.since(cluster.facts).is_none();
    if may_be_new
        || (cause == CREATE_HELD
            && !cluster.is_older(draft.since(cluster.facts), Age::WAITING_WARNING))
    {
        draft.severity = Severity::Info;
    }
    Some(draft.citing(said, cluster, None))
}
