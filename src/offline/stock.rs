//! The objects read from files so far, each once, and what that says about how whole each kind is.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use strum::VariantArray;

use super::Capture;
use crate::ingest::{self, Assembly, Object};
use crate::model::time::parse_time;
use crate::model::{Coverage, Snapshot, Source, SourceStatus, Timestamp, text};

pub struct Entry {
    pub source: Source,
    /// `kind/namespace/name`.
    pub name: String,
    /// Tells the later of two copies.
    version: (Option<Timestamp>, u64),
    /// The latest moment that the object mentions as past.
    newest: Option<Timestamp>,
    namespace: String,
    object: Result<Option<Object>, String>,
}

pub struct Batch {
    pub entries: Vec<Entry>,
    /// The kind of a typed list, which counts as collected even when empty.
    pub listed: Option<Source>,
    /// It is one page of a longer list.
    pub is_partial: bool,
    pub is_list: bool,
}

impl Entry {
    pub fn of(source: Source, json: &Value) -> Self {
        let text = |pointer: &str| json.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let time = |value: &Value| parse_time(value.as_str()?).ok();
        let created = json.pointer("/metadata/creationTimestamp").and_then(time);
        // A pod's deletionTimestamp is a deadline, and so can be in the future.
        let deleted = json.pointer("/metadata/deletionTimestamp").filter(|_| source != Source::Pods);
        let stamps = ["/status/lastUpdated", "/lastTimestamp", "/eventTime", "/series/lastObservedTime"]
            .map(|it| json.pointer(it));
        let conditions = json.pointer("/status/conditions").and_then(Value::as_array).into_iter().flatten();
        let of_conditions = conditions.flat_map(|it| [it.get("lastTransitionTime"), it.get("lastHeartbeatTime")]);
        let kind = if source == Source::InfraMachines { text("/kind") } else { "" };
        Self {
            source,
            name: [kind, text("/metadata/namespace"), text("/metadata/name")]
                .join("/")
                .trim_start_matches('/')
                .to_owned(),
            version: (created, text("/metadata/resourceVersion").parse().unwrap_or_default()),
            newest: stamps
                .into_iter()
                .chain([deleted])
                .chain(of_conditions)
                .flatten()
                .filter_map(time)
                .chain(created)
                .max(),
            namespace: text("/metadata/namespace").to_owned(),
            object: ingest::parse(source, json).map_err(|error| ingest::describe_malformed(json, &error)),
        }
    }
}

pub fn is_essential(source: Source) -> bool {
    matches!(source, Source::Machines | Source::ClusterApiMachines | Source::Nodes)
}

/// What the file being read has held so far.
#[derive(Default)]
struct Dump {
    namespaces: BTreeSet<String>,
    sources: BTreeSet<Source>,
    documents: usize,
    has_list: bool,
}

#[derive(Default)]
pub struct Stock {
    entries: BTreeMap<(Source, String), Entry>,
    seen: BTreeSet<Source>,
    /// Seen in a dump that spans namespaces, and so is taken to cover them all.
    seen_everywhere: BTreeSet<Source>,
    /// Seen as the one object of a file, as `oc get KIND NAME` writes it.
    seen_alone: BTreeSet<Source>,
    dump: Dump,
    gaps: BTreeMap<Source, Vec<String>>,
    captured: Option<Timestamp>,
    cluster: Option<String>,
}

impl Stock {
    pub fn is_empty(&self) -> bool {
        self.seen.is_empty()
    }

    pub fn note_capture(&mut self, time: Timestamp) {
        self.captured = self.captured.max(Some(time));
    }

    pub fn note_gap(&mut self, source: Source, why: String) {
        self.gaps.entry(source).or_default().push(why);
    }

    /// `is_collected`: from a must-gather or inspect folder, which covers only some namespaces.
    pub fn add(&mut self, batch: Batch, is_collected: bool) -> Result<(), String> {
        let mut sources: BTreeSet<Source> = batch.listed.into_iter().collect();
        self.seen_everywhere.extend(batch.listed.filter(|_| !is_collected && batch.entries.is_empty()));
        for mut entry in batch.entries {
            sources.insert(entry.source);
            self.dump.namespaces.extend(text::non_empty(Some(std::mem::take(&mut entry.namespace))));
            if let Ok(Some(Object::Infrastructure(it))) = &entry.object {
                let first = self.cluster.get_or_insert_with(|| it.name.clone());
                if *first != it.name {
                    return Err(format!(
                        "it is from cluster {}, but earlier input is from {first}; audit one cluster at a time",
                        it.name
                    ));
                }
            }
            let key = (entry.source, std::mem::take(&mut entry.name));
            if self.entries.get(&key).is_none_or(|known| known.version < entry.version) {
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
        for source in self.seen_alone.clone().into_iter().filter(|source| is_essential(*source)) {
            if self.entries.keys().filter(|(of, _)| *of == source).count() == 1 {
                self.note_gap(source, "only one was saved, by name".to_owned());
            }
        }
        let mut assembly = Assembly::default();
        let mut newest = None;
        for entry in std::mem::take(&mut self.entries).into_values() {
            newest = newest.max(entry.newest);
            match entry.object {
                Ok(object) => assembly.add("", object),
                Err(why) => self.note_gap(entry.source, format!("malformed: {why}")),
            }
        }
        let mut snapshot = assembly.settle();
        self.describe_sources(&mut snapshot);
        Ok(Capture { now: self.captured.or(newest).unwrap_or_else(Timestamp::now), snapshot, ledger: None })
    }

    fn describe_sources(&self, snapshot: &mut Snapshot) {
        for source in Source::VARIANTS.iter().copied() {
            let is_rare = matches!(
                source,
                Source::ClusterApiMachines | Source::Clusters | Source::InfraMachines | Source::IpClaims
            );
            let is_seen =
                self.seen.contains(&source) && (source != Source::Controller || snapshot.controller.is_some());
            let spans_namespaces = matches!(source, Source::Pods | Source::Budgets);
            let coverage = match self.gaps.get(&source) {
                Some(gaps) => Coverage::new(SourceStatus::Incomplete, text::list(gaps)),
                None if !is_seen && is_rare => continue,
                None if !is_seen => Coverage::new(SourceStatus::Skipped, "not collected"),
                None if spans_namespaces && !self.seen_everywhere.contains(&source) => {
                    Coverage::new(SourceStatus::Incomplete, "collected from some namespaces only")
                }
                None => Coverage::complete(),
            };
            snapshot.cover(source, coverage);
        }
        let abroad = snapshot.machines.iter().filter(|machine| !machine.home.is_empty());
        snapshot.homes =
            abroad.map(|it| (it.home.clone(), Coverage::new(SourceStatus::Skipped, "not collected"))).collect();
    }
}
