//! Puts answers into a snapshot.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::apis::{self, Assembly, Parsed};
use crate::clouds::Resources;
use crate::decide::{ChainKey, Request};
use crate::engine::api_server::Listing;
use crate::kube::ReadError;
use crate::kube::kinds;
use crate::model::Activity;
use crate::model::{
    Answer, Instance, Inventory, Key, Kind, Machine, Memory, Query, ReadResult, Resource, Scope,
    Selection, Snapshot, SourceStatus, text,
};

pub type Listed = Result<Listing, ReadError>;

pub enum Answered {
    List(Query, Listed),
    LookUp(Scope, Key, Answer),
    Resources(Scope, BTreeSet<String>, Resources),
    /// With the id of its VM.
    Activity(Scope, String, Activity),
    /// With the Machines and stand-ins that were found for it.
    Chain(ChainKey, Result<Vec<Machine>, ReadError>),
}

fn result_of(query: &Query, listed: &Listed) -> ReadResult {
    match listed {
        Ok(listing) if listing.malformed.is_empty() => ReadResult::complete(),
        Ok(listing) => ReadResult::new(
            SourceStatus::Incomplete,
            format!("malformed: {}", text::list(&listing.malformed)),
        ),
        // Every API server serves these, so something in front of it has answered.
        Err(ReadError::NotFound) if matches!(query.kind, Kind::Nodes | Kind::Pods) => {
            ReadResult::new(SourceStatus::Failed, "the list was answered with 404")
        }
        Err(ReadError::NotFound) => ReadResult::not_served(),
        // They can hold join tokens, so the chart lets its user withhold them.
        Err(ReadError::Forbidden(_)) if query.kind == Kind::BootstrapConfigs => {
            ReadResult::switched_off()
        }
        Err(error) => ReadResult::new(SourceStatus::Failed, error.to_string()),
    }
}

/// A list's objects, and how whole it was.
fn sort_out(query: &Query, listed: Listed) -> (Vec<Parsed>, ReadResult) {
    let result = result_of(query, &listed);
    let listing = listed.unwrap_or_default();
    let machines = listing.machines.into_iter();
    let machines = machines.map(|machine| Parsed::Machine(Box::new(machine), None));
    let nodes = listing.nodes.into_iter().map(Box::new).map(Parsed::Node);
    let objects = machines.chain(nodes).chain(listing.objects);
    (objects.collect(), result)
}

pub fn absorb(assembly: &mut Assembly, (query, listed): (Query, Listed)) {
    let result = result_of(&query, &listed);
    let listing = listed.unwrap_or_default();
    append(&mut assembly.snapshot.machines, listing.machines);
    append(&mut assembly.snapshot.nodes, listing.nodes);
    assembly.add(listing.objects);
    assembly.snapshot.coverage.record(query, result);
}

/// The first list is not copied.
fn append<T>(all: &mut Vec<T>, more: Vec<T>) {
    if all.is_empty() {
        *all = more;
    } else {
        all.extend(more);
    }
}

fn inventory_of<'s>(snapshot: &'s mut Snapshot, scope: &Scope) -> Option<&'s mut Inventory> {
    snapshot
        .inventories
        .iter_mut()
        .find(|inventory| inventory.scope.as_ref() == Some(scope))
}

/// A kind does not stop being served within a pass, so only the get of one object can rightly be a 404 then.
fn was_served(snapshot: &Snapshot, query: &Query) -> bool {
    let is_a_get =
        matches!(query.selection, Selection::Named(_)) && !kinds::is_listed_by_name(query.kind);
    let earlier = snapshot.coverage.result(query);
    !is_a_get && earlier.is_some_and(|result| result.is_whole() || result.is_broken())
}

pub fn file(snapshot: &mut Snapshot, answered: Answered) {
    match answered {
        Answered::List(query, listed) => {
            let (mut objects, mut result) = sort_out(&query, listed);
            if result.is_not_served() && was_served(snapshot, &query) {
                result = ReadResult::new(SourceStatus::Failed, "the list was answered with 404");
            }
            objects.retain(|object| !matches!(object, Parsed::Event(event) if !snapshot.is_concerned_with(event)));
            // After a failure the older objects stay: a Machine that cannot be read again has not gone.
            if result.status != SourceStatus::Failed {
                apis::replace(snapshot, &query, objects);
            }
            snapshot.coverage.record(query, result);
        }
        Answered::Chain(key, found) => {
            let query = key.query();
            let result = match found {
                Ok(found) => {
                    apis::replace_chained(snapshot, &key.id, found);
                    ReadResult::complete()
                }
                Err(error) => ReadResult::new(SourceStatus::Failed, error.to_string()),
            };
            snapshot.coverage.record(query, result);
        }
        Answered::Activity(scope, id, activity) => {
            if let Some(inventory) = inventory_of(snapshot, &scope) {
                inventory.activity.insert(id, activity);
            }
        }
        Answered::LookUp(scope, key, answer) => {
            if let Some(inventory) = inventory_of(snapshot, &scope) {
                inventory.record(key, answer);
            }
        }
        Answered::Resources(
            scope,
            names,
            Resources {
                found,
                listed_kinds,
                error,
            },
        ) => {
            let Some(inventory) = inventory_of(snapshot, &scope) else {
                return;
            };
            let resources = Arc::make_mut(&mut inventory.resources);
            let is_asked = |resource: &Resource| names.contains(&resource.name);
            let older: Vec<Resource> = resources
                .extract_if(.., |resource| is_asked(resource))
                .collect();
            for mut resource in found.into_iter().filter(is_asked) {
                // A list of a few ports cannot show that others answer for the address.
                resource.is_vip |= older.iter().any(|old| old.id == resource.id && old.is_vip);
                resources.push(resource);
            }
            if error.is_some() {
                inventory
                    .listed_kinds
                    .retain(|kind| listed_kinds.contains(kind));
                inventory.resource_error = error;
            }
        }
    }
}

/// Takes out of the listing each VM that the auditor has deleted since, once a fresh look-up and a fresh search by name
/// both miss it. Any other that they miss stays, in an unknown state, until a whole listing can prove the scope again.
pub fn forget_deleted_vms(snapshot: &mut Snapshot, memory: Memory<'_>, fresh: &BTreeSet<Request>) {
    let deletions = memory
        .records()
        .filter_map(|(_, record)| record.deletion.as_ref());
    let deleted: BTreeSet<&str> = deletions
        .filter(|deletion| deletion.took_effect.is_some())
        .map(|deletion| deletion.vm.as_str())
        .collect();
    for Inventory {
        scope,
        instances,
        by_id,
        by_name,
        ..
    } in &mut snapshot.inventories
    {
        let Some(scope) = scope else { continue };
        let is_fresh = |key: Key| fresh.contains(&Request::LookUp(scope.clone(), key));
        let has_vanished = |vm: &Instance| {
            let misses = |answer: Option<&Answer>| match answer {
                Some(Answer::Absent) => true,
                Some(Answer::Present(found)) => !found.iter().any(|other| other.is_same_vm(vm)),
                Some(Answer::Unknown(_)) | None => false,
            };
            deleted.contains(vm.id.as_str())
                && misses(by_id.get(&vm.id))
                && misses(by_name.get(&vm.name))
                && is_fresh(Key::Id(vm.id.clone()))
                && is_fresh(Key::Name(vm.name.clone()))
        };
        if instances.iter().any(has_vanished) {
            Arc::make_mut(instances).retain(|vm| !has_vanished(vm));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Node;

    #[test]
    fn a_node_is_not_gone_because_a_load_balancer_answers_404() {
        let mut node = Node::default();
        node.meta.name = "n".to_owned();
        let mut snapshot = Snapshot {
            nodes: vec![node],
            ..Snapshot::default()
        };
        file(
            &mut snapshot,
            Answered::List(Query::named(Kind::Nodes, "n"), Err(ReadError::NotFound)),
        );
        assert_eq!(snapshot.nodes.len(), 1);
    }
}
