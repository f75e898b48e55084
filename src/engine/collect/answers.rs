//! Puts answers into a snapshot.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::decide::Request;
use crate::engine::api_server::Listing;
use crate::ingest::{self, Parsed};
use crate::kube::ReadError;
use crate::model::{
    Answer, CloudError, Instance, Inventory, Key, Query, ReadResult, Resource, Scope, Snapshot, SourceStatus, text,
};

pub type Listed = Result<Listing, ReadError>;

pub enum Answered {
    List(Query, Listed),
    LookUp(Scope, Key, Answer),
    Resources(Scope, BTreeSet<String>, Result<Vec<Resource>, CloudError>),
}

/// A list's objects, and how whole it was.
pub fn sort_out(listed: Listed) -> (Vec<Parsed>, ReadResult) {
    match listed {
        Ok(Listing { objects, malformed }) if malformed.is_empty() => (objects, ReadResult::complete()),
        Ok(Listing { objects, malformed }) => {
            (objects, ReadResult::new(SourceStatus::Incomplete, format!("malformed: {}", text::list(malformed))))
        }
        Err(ReadError::NotFound) => (Vec::new(), ReadResult::new(SourceStatus::Skipped, "not on this cluster")),
        Err(error) => (Vec::new(), ReadResult::new(SourceStatus::Failed, error.to_string())),
    }
}

fn inventory_of<'s>(snapshot: &'s mut Snapshot, scope: &Scope) -> Option<&'s mut Inventory> {
    snapshot.inventories.iter_mut().find(|inventory| inventory.scope.as_ref() == Some(scope))
}

pub fn file(snapshot: &mut Snapshot, answered: Answered) {
    match answered {
        Answered::List(query, listed) => {
            let (mut objects, result) = sort_out(listed);
            if snapshot.is_workload() {
                // The Machines of several workload clusters can share a namespace.
                let is_its_own = |name: &str| snapshot.machines.iter().any(|machine| machine.meta.name == name);
                objects.retain(|object| !matches!(object, Parsed::Event(event) if !is_its_own(&event.about.name)));
            }
            // After a failure the older objects stay: a Machine that cannot be read again has not gone.
            if result.status != SourceStatus::Failed {
                ingest::replace(snapshot, &query, objects);
            }
            snapshot.coverage.record(query, result);
        }
        Answered::LookUp(scope, key, answer) => {
            if let Some(inventory) = inventory_of(snapshot, &scope) {
                inventory.record(key, answer);
            }
        }
        Answered::Resources(scope, names, found) => {
            let Some(inventory) = inventory_of(snapshot, &scope) else { return };
            let resources = Arc::make_mut(&mut inventory.resources);
            resources.retain(|resource| !names.contains(&resource.name));
            match found {
                Ok(found) => resources.extend(found.into_iter().filter(|resource| names.contains(&resource.name))),
                Err(error) => inventory.resource_error = Some(error),
            }
        }
    }
}

/// A search by name is the listing, narrowed. So a listed VM that a fresh search and a fresh look-up both miss has gone.
pub fn forget_vanished_vms(snapshot: &mut Snapshot, fresh: &BTreeSet<Request>) {
    for Inventory { scope, instances, by_id, by_name, .. } in &mut snapshot.inventories {
        let Some(scope) = scope else { continue };
        let is_fresh = |key: Key| fresh.contains(&Request::LookUp(scope.clone(), key));
        let has_vanished = |vm: &Instance| {
            let misses = |answer: Option<&Answer>| match answer {
                Some(Answer::Absent) => true,
                Some(Answer::Present(found)) => !found.iter().any(|other| other.is_same_vm(vm)),
                Some(Answer::Unknown(_)) | None => false,
            };
            misses(by_id.get(&vm.id))
                && misses(by_name.get(&vm.name))
                && is_fresh(Key::Id(vm.id.clone()))
                && is_fresh(Key::Name(vm.name.clone()))
        };
        if instances.iter().any(has_vanished) {
            Arc::make_mut(instances).retain(|vm| !has_vanished(vm));
        }
    }
}
