//! The objects read from files so far, each once, and what that says about how whole each kind is.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use strum::VariantArray;

use crate::formats::snapshot::Capture;
use crate::ingest::{self, Assembly, Parsed};
use crate::model::time::parse_time;
use crate::model::{Kind, Query, ReadResult, Snapshot, SourceStatus, Survey, Timestamp, text};

pub struct Entry {
    pub source: Kind,
    /// `kind/namespace/name`.
    pub name: String,
    /// Tells the later of two copies.
    version: (Option<Timestamp>, u64),
    /// The latest moment that the object mentions as past.
    newest: Option<Timestamp>,
    namespace: String,
    object: Result<Option<Parsed>, String>,
}

pub struct Batch {
    pub entries: Vec<Entry>,
    /// The kind of a typed list, which counts as collected even when empty.
    pub listed: Option<Kind>,
    /// It is one page of a longer list.
    pub is_partial: bool,
    pub is_list: bool,
}

impl Entry {
    pub fn of(source: Kind, json: &Value) -> Self {
        let text = |pointer: &str| {
            json.pointer(pointer)
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        let time = |value: &Value| parse_time(value.as_str()?).ok();
        let created = json.pointer("/metadata/creationTimestamp").and_then(time);
        // A pod's deletionTimestamp is a deadline, and so can be in the future.
        let deleted = json
            .pointer("/metadata/deletionTimestamp")
            .filter(|_| source != Kind::Pods);
        let stamps = [
            "/status/lastUpdated",
            "/lastTimestamp",
            "/eventTime",
            "/series/lastObservedTime",
        ]
        .map(|it| json.pointer(it));
        let conditions = json
            .pointer("/status/conditions")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        let of_conditions =
            conditions.flat_map(|it| [it.get("lastTransitionTime"), it.get("lastHeartbeatTime")]);
        let kind = if source == Kind::InfraMachines {
            text("/kind")
        } else {
            ""
        };
        Self {
            source,
            name: [kind, text("/metadata/namespace"), text("/metadata/name")]
                .join("/")
                .trim_start_matches('/')
                .to_owned(),
            version: (
                created,
                text("/metadata/resourceVersion")
                    .parse()
                    .unwrap_or_default(),
            ),
            newest: stamps
                .into_iter()
                .chain([deleted])
                .chain(of_conditions)
                .flatten()
                .filter_map(time)
                .chain(created)
                .max(),
            namespace: text("/metadata/namespace").to_owned(),
            object: ingest::parse(source, json)
                .map_err(|error| ingest::describe_malformed(json, &error)),
        }
    }
}

pub fn is_essential(source: Kind) -> bool {
    matches!(
        source,
        Kind::Machines | Kind::ClusterApiMachines | Kind::Nodes
    )
}

/// What the file being read has held so far.
#[derive(Default)]
struct Dump {
    namespaces: BTreeSet<String>,
    sources: BTreeSet<Kind>,
    documents: usize,
    has_list: bool,
}

#[derive(Default)]
pub struct Objects {
    entries: BTreeMap<(Kind, String), Entry>,
    seen: BTreeSet<Kind>,
    /// Seen in a dump that spans namespaces, and so is taken to cover them all.
    seen_everywhere: BTreeSet<Kind>,
    /// Seen as the one object of a file, as `oc get KIND NAME` writes it.
    seen_alone: BTreeSet<Kind>,
    dump: Dump,
    gaps: BTreeMap<Kind, Vec<String>>,
    captured: Option<Timestamp>,
    cluster: Option<String>,
}

impl Objects {
    pub fn is_empty(&self) -> bool {
        self.seen.is_empty()
    }

    pub fn note_capture(&mut self, time: Timestamp) {
        self.captured = self.captured.max(Some(time));
    }

    pub fn note_gap(&mut self, source: Kind, why: String) {
        self.gaps.entry(source).or_default().push(why);
    }

    /// `is_collected`: from a must-gather or inspect folder, which covers only some namespaces.
    pub fn add(&mut self, batch: Batch, is_collected: bool) -> Result<(), String> {
        let mut sources: BTreeSet<Kind> = batch.listed.into_iter().collect();
        self.seen_everywhere.extend(
            batch
                .listed
                .filter(|_| !is_collected && batch.entries.is_empty()),
        );
        for mut entry in batch.entries {
            sources.insert(entry.source);
            self.dump
                .namespaces
                .extend(text::non_empty(Some(std::mem::take(&mut entry.namespace))));
            if let Ok(Some(Parsed::Infrastructure(it))) = &entry.object {
                let first = self.cluster.get_or_insert_with(|| it.name.clone());
                if *first != it.name {
                    return Err(format!(
                        "it is from cluster {}, but earlier input is from {first}; audit one cluster at a time",
                        it.name
                    ));
                }
            }
            let key = (entry.source, std::mem::take(&mut entry.name));
            if self
                .entries
                .get(&key)
                .is_none_or(|known| known.version < entry.version)
            {
                self.entries.insert(key, entry);
            }
        }
        self.dump.documents += 1;
        self.dump.has_list |= batch.is_list;
        for source in sources {
            self.dump.sources.insert(source);
            self.seen.insert(source);
            if batch.is_partial {
                self.note_gap(source, "the list is only one page".to_owned());
            }
        }
        Ok(())
    }

    pub fn end_file(&mut self, is_collected: bool) {
        let dump = std::mem::take(&mut self.dump);
        if !is_collected && dump.namespaces.len() > 1 {
            self.seen_everywhere.extend(dump.sources);
        } else if !is_collected && dump.documents == 1 && !dump.has_list {
            self.seen_alone.extend(dump.sources);
        }
    }

    pub fn into_capture(mut self) -> Result<Capture, String> {
        if !self.seen.iter().any(|source| is_essential(*source)) {
            return Err("there are no Machines and no Nodes in it; save them with: oc get machines.machine.openshift.io,nodes -A -o yaml".to_owned());
        }
        for source in self
            .seen_alone
            .clone()
            .into_iter()
            .filter(|source| is_essential(*source))
        {
            if self.entries.keys().filter(|(of, _)| *of == source).count() == 1 {
                self.note_gap(source, "only one was saved, by name".to_owned());
            }
        }
        let mut assembly = Assembly::default();
        let mut newest = None;
        for entry in std::mem::take(&mut self.entries).into_values() {
            newest = newest.max(entry.newest);
            match entry.object {
                Ok(object) => assembly.add(object),
                Err(why) => self.note_gap(entry.source, format!("malformed: {why}")),
            }
        }
        let (mut audited, mut workloads) = assembly.settle();
        self.describe_sources(&mut audited);
        for workload in &mut workloads {
            workload.coverage.record(
                Query::all(Kind::Nodes),
                ReadResult::new(SourceStatus::Skipped, "not collected"),
            );
        }
        let now = self.captured.or(newest).unwrap_or_else(Timestamp::now);
        Ok(Capture {
            now,
            survey: Survey::new(audited, workloads),
            ledgers: None,
        })
    }

    fn describe_sources(&self, snapshot: &mut Snapshot) {
        for source in Kind::VARIANTS.iter().copied() {
            let is_rare = matches!(
                source,
                Kind::ClusterApiMachines | Kind::Clusters | Kind::InfraMachines | Kind::IpClaims
            );
            let is_seen = self.seen.contains(&source)
                && (source != Kind::Controller || snapshot.controller.is_some());
            let spans_namespaces = matches!(source, Kind::Pods | Kind::Pdbs);
            let coverage = match self.gaps.get(&source) {
                Some(gaps) => ReadResult::new(SourceStatus::Incomplete, text::list(gaps)),
                None if !is_seen && is_rare => continue,
                None if !is_seen => ReadResult::new(SourceStatus::Skipped, "not collected"),
                None if spans_namespaces && !self.seen_everywhere.contains(&source) => {
                    ReadResult::new(
                        SourceStatus::Incomplete,
                        "collected from some namespaces only",
                    )
                }
                None => ReadResult::complete(),
            };
            snapshot.coverage.record(Query::all(source), coverage);
        }
    }
}
