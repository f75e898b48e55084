//! A set of objects, each once, with what its files said of when it was collected and how much.

use std::collections::{BTreeMap, btree_map};

use serde_json::Value;

use super::coverage::Seen;
use super::entry::{Entry, Key, newest_time};
use super::typing::text_at;
use crate::apis::Parsed;
use crate::files::{Fault, MemoryBudget};
use crate::model::{Kind, Timestamp};

#[derive(Default)]
pub struct Objects {
    pub entries: BTreeMap<Key, Entry>,
    pub seen: Seen,
    /// What no two clusters share, by the kind that holds it.
    pub marks: BTreeMap<Kind, String>,
    pub newest: Option<Timestamp>,
}

fn mark_of(kind: Kind, json: &Value) -> Option<&str> {
    let mark = match (kind, text_at(json, &["metadata", "name"])) {
        (Kind::Infrastructure, "cluster") => text_at(json, &["status", "infrastructureName"]),
        (Kind::ClusterVersion, _) => text_at(json, &["spec", "clusterID"]),
        (Kind::Namespace, "kube-system") => text_at(json, &["metadata", "uid"]),
        _ => "",
    };
    (!mark.is_empty()).then_some(mark)
}

impl Objects {
    pub fn add(&mut self, kind: Kind, json: &Value, kept: &mut MemoryBudget) -> Result<(), Fault> {
        let key = Key::of(kind, json);
        let entry = Entry::of(&key, json);
        kept.add(entry.bytes)?;
        self.newest = self.newest.max(newest_time(kind, json));
        self.seen.kinds.insert(kind);
        kept.release(self.insert(key, entry));
        match mark_of(kind, json) {
            Some(mark) => self
                .mark(kind, crate::model::text::clip(mark))
                .map_err(Fault::Broken),
            None => Ok(()),
        }
    }

    /// Gives the bytes that are freed where there was a copy already.
    fn insert(&mut self, key: Key, entry: Entry) -> usize {
        match self.entries.entry(key) {
            btree_map::Entry::Vacant(place) => {
                place.insert(entry);
                0
            }
            btree_map::Entry::Occupied(mut known) if known.get().version < entry.version => {
                known.insert(entry).bytes
            }
            btree_map::Entry::Occupied(_) => entry.bytes,
        }
    }

    fn mark(&mut self, kind: Kind, mark: String) -> Result<(), String> {
        match self.marks.entry(kind).or_insert_with(|| mark.clone()) {
            first if *first == mark => Ok(()),
            first => Err(format!(
                "it mixes the objects of clusters {first} and {mark}; save one cluster at a time, each in a file or folder of its own"
            )),
        }
    }

    /// Gives the bytes that are freed. It fails where the two are of different clusters.
    pub fn absorb(&mut self, other: Self) -> Result<usize, String> {
        let mut freed = 0;
        if self.entries.is_empty() {
            self.entries = other.entries;
        } else {
            for (key, entry) in other.entries {
                freed += self.insert(key, entry);
            }
        }
        self.seen.absorb(other.seen);
        self.newest = self.newest.max(other.newest);
        for (kind, mark) in other.marks {
            self.mark(kind, mark)?;
        }
        Ok(freed)
    }

    pub fn keys_of(&self, kind: Kind) -> impl Iterator<Item = &Key> {
        self.entries.keys().filter(move |key| key.kind == kind)
    }

    pub fn parsed(&self) -> impl Iterator<Item = &Parsed> {
        self.entries.values().filter_map(Entry::parsed)
    }
}
