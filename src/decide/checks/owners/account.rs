//! Why an owner is in trouble: the most specific thing that it, or anything beneath it, has said.

use crate::decide::checks::reason;
use crate::decide::join::{Cluster, Family, Host};
use crate::model::{Event, Meta, Owner, Statement, Timestamp, text};

/// A statement, and the titles on the way down to whatever made it.
pub struct Account {
    pub said: Statement,
    pub way: Vec<String>,
}

fn signed(said: Statement, way: &[String]) -> Account {
    let by = way.last().cloned().unwrap_or_default();
    let depth = way.len().try_into().unwrap_or(u32::MAX);
    Account {
        said: Statement { by, depth, ..said },
        way: way.to_vec(),
    }
}

/// A Cluster does not wait for its pools, except to delete them.
fn bears_on(owner: &Owner, beneath: &Owner) -> bool {
    let is_of_a_pool = beneath.is_pool() || beneath.kind.ends_with("Pool");
    !owner.is_cluster() || owner.is_deleting() || !is_of_a_pool
}

/// The owner itself first.
pub fn speakers<'f, 'a>(family: &'f Family<'a>) -> impl Iterator<Item = (&'a Owner, &'f [String])> {
    let beneath = family
        .beneath
        .iter()
        .filter(|(owner, _)| bears_on(family.owner, owner));
    std::iter::once((family.owner, &[][..]))
        .chain(beneath.map(|(owner, way)| (*owner, way.as_slice())))
}

/// Unless the object has moved on since, and its controller has stopped repeating it.
fn latest_warning(
    cluster: &Cluster<'_>,
    kind: &str,
    meta: &Meta,
    moved: Option<Timestamp>,
) -> Option<Statement> {
    let events = cluster
        .events_of(kind, &meta.namespace, &meta.name)
        .into_iter();
    let stands = |event: &&Event| {
        event.warning && (reason::is_current(cluster, event) || event.last_seen >= moved)
    };
    events
        .filter(stands)
        .max_by_key(|event| event.last_seen)
        .map(Event::statement)
}

fn of_owners(cluster: &Cluster<'_>, family: &Family<'_>) -> Vec<Account> {
    let mut accounts = Vec::new();
    for (owner, way) in speakers(family) {
        let event = latest_warning(
            cluster,
            &owner.kind,
            &owner.meta,
            owner.last_progress.max(owner.meta.deleted),
        );
        let own = owner
            .statements
            .iter()
            .filter(|said| !said.is_about_the_connection())
            .cloned();
        accounts.extend(own.chain(event).map(|said| signed(said, way)));
    }
    let last_change = family.last_change();
    for set in family.sets {
        let way = [format!("MachineSet {}", set.meta.name)];
        accounts.extend(
            set.refusal
                .iter()
                .chain(&set.hold)
                .map(|said| signed(said.clone(), &way)),
        );
        let event = latest_warning(cluster, "MachineSet", &set.meta, last_change);
        accounts.extend(event.map(|said| signed(said, &way)));
    }
    accounts
}

fn of_host(cluster: &Cluster<'_>, family: &Family<'_>, host: &Host<'_>) -> Option<Account> {
    let machine = host.machine;
    let stage = machine
        .reported_stage()
        .map(|(_, words)| Statement::of_words(words));
    let said = stage
        .or_else(|| reason::of_later_life(cluster, host))
        .or(machine.reported_unready().cloned())?;
    let owner = machine
        .owner
        .as_ref()
        .filter(|name| **name != family.owner.meta.name);
    let mut way = Vec::from_iter(owner.cloned());
    way.push(format!("Machine {}", machine.meta.name));
    way.extend(text::non_empty(Some(said.by.clone())));
    Some(signed(said, &way))
}

fn most_specific(accounts: impl DoubleEndedIterator<Item = Account>) -> Option<Account> {
    // Of equals, the first.
    accounts
        .rev()
        .max_by_key(|account| account.said.specificity())
}

/// A Machine has findings of its own, so its words are borrowed only where the owners have nothing better.
pub fn of(cluster: &Cluster<'_>, family: &Family<'_>) -> Option<Account> {
    let best = most_specific(of_owners(cluster, family).into_iter());
    if best.as_ref().is_some_and(|best| {
        !best.said.is_wait && (!best.said.is_summary() || best.said.reason().is_some())
    }) {
        return best;
    }
    let oldest = family
        .unwell_hosts()
        .min_by_key(|host| (!host.machine.control_plane, host.machine.meta.created));
    most_specific(
        best.into_iter()
            .chain(oldest.and_then(|host| of_host(cluster, family, host))),
    )
}
