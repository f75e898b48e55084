//! One cluster's parts as a survey.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::capture_time::{capture_time, doubt_about_span};
use super::clusters::Cluster;
use super::entry::Key;
use super::objects::Objects;
use super::parts::Part;
use super::tally::Tally;
use crate::apis::{self, Assembly, Parsed};
use crate::formats::snapshot::{Capture, Provenance};
use crate::model::{
    Api, CONTROLLER_NAME, ClusterId, Kind, Query, ReadResult, Snapshot, Survey, Timestamp,
};

/// One cluster's files.
pub struct Loaded {
    /// The file or folder that holds most of it.
    pub path: String,
    pub capture: Capture,
}

pub fn of_each(clusters: Vec<Cluster>, tally: &Tally) -> Vec<Loaded> {
    let paths: Vec<String> = clusters.iter().map(main_path).collect();
    let load = |(cluster, path): (Cluster, &String)| {
        let files = tally.result(path, &paths, doubt_about_span(&cluster.parts));
        Loaded {
            path: path.clone(),
            capture: capture(cluster, files),
        }
    };
    clusters.into_iter().zip(&paths).map(load).collect()
}

fn main_path(cluster: &Cluster) -> String {
    let largest = cluster
        .parts
        .iter()
        .rev()
        .max_by_key(|part| (part.has_hosts(), part.objects.entries.len()));
    largest.map(|part| part.path.clone()).unwrap_or_default()
}

fn capture(cluster: Cluster, files: Option<ReadResult>) -> Capture {
    let Cluster {
        parts,
        mut workloads,
    } = cluster;
    let every_part = || {
        parts
            .iter()
            .chain(workloads.iter().flat_map(|(_, parts)| parts))
    };
    let captured = every_part().filter_map(capture_time).max();
    let newest = every_part().filter_map(|part| part.objects.newest).max();
    let provenance = Provenance {
        is_time_guessed: captured.is_none(),
        files,
    };

    let mut assembly = Assembly::default();
    let results = unpack(parts, |_| true, |object| assembly.add([object]));
    record(&mut assembly.snapshot, results);
    let (audited, mut stored) = assembly.settle();
    for snapshot in &mut stored {
        let its_own = workloads
            .iter_mut()
            .find(|(name, _)| snapshot.cluster == ClusterId::Workload(name.clone()));
        match its_own {
            Some((_, parts)) => add_own_files(snapshot, std::mem::take(parts)),
            None => snapshot
                .coverage
                .record(Query::all(Kind::Nodes), ReadResult::not_collected()),
        }
    }
    Capture {
        now: captured.or(newest).unwrap_or_else(Timestamp::now),
        survey: Survey::new(audited, stored),
        ledgers: None,
        provenance,
    }
}

/// Hands over the objects of the wanted kinds, and gives how whole each of those is.
fn unpack(
    parts: Vec<Part>,
    is_wanted: fn(Kind) -> bool,
    mut take: impl FnMut(Parsed),
) -> Vec<(Query, ReadResult)> {
    let mut objects = Objects::default();
    for part in parts {
        // Parts that differ in a mark are never of one cluster.
        let _ = objects.absorb(part.objects);
    }
    for kind in objects.seen.alone.clone() {
        if kind.is_essential() && objects.keys_of(kind).count() == 1 {
            objects
                .seen
                .note_gap(kind, "only one was saved, by name".to_owned());
        }
    }
    // Other Deployments say nothing of this one.
    if !objects
        .parsed()
        .any(|object| matches!(object, Parsed::Controller(it) if it.meta.name == CONTROLLER_NAME))
    {
        objects.seen.kinds.remove(&Kind::Controller);
    }
    if objects
        .parsed()
        .any(|object| matches!(object, Parsed::Provider(_)))
    {
        objects.seen.kinds.insert(Kind::Providers);
    }
    let unlisted = namespaces_without_machines(&objects);
    let Objects {
        entries, mut seen, ..
    } = objects;
    for (key, entry) in entries.into_iter().filter(|(key, _)| is_wanted(key.kind)) {
        match entry.object {
            Ok(object) => object.into_iter().for_each(&mut take),
            Err(why) => seen.note_gap(key.kind, format!("malformed: {why}")),
        }
    }
    seen.results()
        .map(|(kind, result)| (Query::all(kind), result))
        .chain(
            unlisted
                .into_iter()
                .map(|query| (query, ReadResult::not_collected())),
        )
        .filter(|(query, _)| is_wanted(query.kind))
        .collect()
}

/// Where there are MachineSets and no Machine at all, the Machines were most likely saved from another namespace only.
fn namespaces_without_machines(objects: &Objects) -> Vec<Query> {
    let namespaces = |kind: Kind| {
        objects
            .keys_of(kind)
            .map(Key::namespace)
            .collect::<BTreeSet<_>>()
    };
    let mut queries = Vec::new();
    for api in Api::VARIANTS {
        let (kind, with_sets) = (api.row().machines, namespaces(api.row().machine_sets));
        let with_machines = namespaces(kind);
        if !with_machines.is_empty() && !objects.seen.everywhere.contains(&kind) {
            let without = with_sets.difference(&with_machines);
            queries.extend(without.map(|namespace| Query::all(kind).within(namespace)));
        }
    }
    queries
}

fn record(snapshot: &mut Snapshot, results: Vec<(Query, ReadResult)>) {
    for (query, result) in results {
        snapshot.coverage.record(query, result);
    }
}

/// Gives a workload cluster what was collected from its own API server.
fn add_own_files(snapshot: &mut Snapshot, parts: Vec<Part>) {
    let is_its_own = |kind: Kind| {
        !kind.is_stored_with_machines()
            && !matches!(
                kind,
                Kind::Machines | Kind::Infrastructure | Kind::Controller
            )
    };
    let mut objects = Vec::new();
    let results = unpack(parts, is_its_own, |object| objects.push(object));
    apis::replace(snapshot, &Query::all(Kind::Nodes), objects);
    record(snapshot, results);
}
