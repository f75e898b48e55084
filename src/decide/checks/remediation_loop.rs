use std::collections::BTreeMap;

use super::definition::{CheckDefinition, needs_machines};
use super::draft::Draft;
use super::{reason, unlinked};
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::declared::{Read, events_query};
use crate::model::time::{hours, human};
use crate::model::{
    Advice, Cause, Check, Command, Evaluation, Event, MachineSet, Meta, SignedDuration, Timestamp,
    owner_in_name, text,
};

const CHECK: Check = Check("remediation-loop");
const NEVER_READY: Cause = Cause("never-ready");

const REPLACEMENTS: usize = 3;
const WINDOW: SignedDuration = hours(2);

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A MachineHealthCheck has had three Machines of one MachineSet replaced within two hours, and no Machine made since is healthy. \
        Each Machine is too young for any other check. It is detected from Events, so it is missed where they expire before the third.",
    ages: &[],
    causes: || {
        vec![(
            NEVER_READY,
            "Each new Machine is replaced before it becomes healthy.",
        )]
    },
    fixes: &[],
    reads: &[Read::Events],
    exclusive: false,
    evaluation: |cluster| {
        let mut suspects = cluster
            .living()
            .filter(|host| host.machine.owner.is_some() && !host.is_well());
        match suspects.all(|host| {
            cluster
                .snapshot
                .coverage
                .is_whole(&events_query(&host.machine.meta.namespace))
        }) {
            true => needs_machines(cluster),
            false => Evaluation::LacksData,
        }
    },
    run: |cluster| {
        replacements(cluster)
            .into_iter()
            .filter_map(|((namespace, set), replaced)| diagnose(cluster, namespace, set, replaced))
            .collect()
    },
};

/// By namespace and MachineSet, one Event for each Machine that a health check condemned and that is going or gone.
fn replacements<'a>(
    cluster: &Cluster<'a>,
) -> BTreeMap<(&'a str, &'a str), BTreeMap<&'a str, &'a Event>> {
    let mut by_set: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for event in &cluster.snapshot.events {
        let Meta {
            namespace, name, ..
        } = &event.about;
        let is_lately = event
            .last_seen
            .is_some_and(|seen| cluster.age_of(seen) <= WINDOW);
        let lives = || {
            cluster
                .owners_named(name)
                .iter()
                .any(|owner| owner.meta.namespace == *namespace && owner.meta.deleted.is_none())
        };
        if event.remediation().is_some()
            && is_lately
            && cluster.policy.covers(namespace)
            && !lives()
        {
            by_set
                .entry((namespace.as_str(), owner_in_name(name)))
                .or_default()
                .insert(name.as_str(), event);
        }
    }
    by_set
}

fn diagnose(
    cluster: &Cluster<'_>,
    namespace: &str,
    set: &str,
    replaced: BTreeMap<&str, &Event>,
) -> Option<Draft> {
    let mut members = cluster.members_of(namespace, set);
    members.retain(|host| !host.machine.is_deleting());
    let created = |host: &&Host<'_>| host.machine.meta.created;
    let last_success = members
        .iter()
        .filter(|host| host.is_well())
        .filter_map(created)
        .max();
    let in_vain: Vec<&Event> = replaced
        .into_values()
        .filter(|event| event.last_seen > last_success)
        .collect();
    let first = in_vain.iter().filter_map(|event| event.last_seen).min()?;
    let newcomers: Vec<&Host<'_>> = members
        .into_iter()
        .filter(|host| created(host) >= Some(first))
        .collect();
    let never_joined = in_vain
        .iter()
        .filter(|event| {
            event
                .remediation()
                .is_some_and(|remediation| remediation.never_joined)
        })
        .count();
    // Three old hosts that died together, each with its one replacement on the way, are no loop.
    let goes_round = never_joined >= REPLACEMENTS || in_vain.len() > newcomers.len();
    if in_vain.len() < REPLACEMENTS || !goes_round {
        return None;
    }
    Some(describe(
        cluster,
        set,
        &in_vain,
        first,
        newcomers.into_iter().min_by_key(created)?,
    ))
}

fn describe(
    cluster: &Cluster<'_>,
    set: &str,
    replaced: &[&Event],
    first: Timestamp,
    latest: &Host<'_>,
) -> Draft {
    let machine = latest.machine;
    let is_it = |known: &&MachineSet| {
        known.meta.namespace == machine.meta.namespace && known.meta.name == set
    };
    let unlisted = || MachineSet {
        meta: Meta {
            namespace: machine.meta.namespace.clone(),
            name: set.to_owned(),
            ..Meta::default()
        },
        api: machine.api(),
        cluster: machine.cluster.clone(),
        ..MachineSet::default()
    };
    let object = cluster
        .snapshot
        .machine_sets
        .iter()
        .find(is_it)
        .cloned()
        .unwrap_or_else(unlisted)
        .object();
    let check = replaced
        .iter()
        .find_map(|event| event.remediation()?.health_check);
    let check = check.map_or("A MachineHealthCheck".to_owned(), |name| {
        format!("MachineHealthCheck {name}")
    });
    let summary = format!(
        "{check} has had {} replaced in {}, and none of the new ones has become healthy.",
        text::count(replaced.len(), "Machine"),
        human(cluster.age_of(first))
    );
    let mut draft = Draft {
        own_since: Some(first),
        evidence: vec![format!(
            "Replaced: {}.",
            text::list(replaced.iter().map(|event| &event.about.name))
        )],
        advice: Advice::to_run(
            "Pause the health check, so that one Machine lives long enough to be looked at. Then",
            Command::auditor("explain").value(&machine.meta.name),
        ),
        machine_set: set.to_owned(),
        ..Draft::new(CHECK, NEVER_READY, object, summary)
    };
    let (Some(node), None) = (unlinked::likely_node(cluster, latest), &machine.node_ref) else {
        let said = reason::of_creation(cluster, latest).filter(|said| !said.is_wait);
        return draft.citing(said, cluster, Some(machine));
    };
    let (obstacle, reason) = unlinked::obstacle(machine, node);
    draft.summary += &format!(" The latest is {}. {obstacle}", machine.meta.name);
    match reason {
        Some(reason) => draft.because(reason, cluster, Some(machine)),
        None => draft,
    }
}
