//! What one file held.

use std::collections::BTreeSet;

use crate::formats::snapshot::Capture;
use crate::model::{Kind, Timestamp};
use crate::offline::objects::Objects;
use crate::offline::paths;

/// As far as it was read.
#[derive(Default)]
pub struct Contents {
    pub objects: Objects,
    pub snapshots: Vec<Capture>,
    /// The kinds that it began to show, even of an object that is broken.
    pub met: BTreeSet<Kind>,
    pub unread_kinds: BTreeSet<String>,
    /// The hosts of another API that it has.
    pub unaudited: Option<String>,
    /// How many objects and lists, of any kind.
    pub count: usize,
    pub has_list: bool,
    /// How many documents beside them were something else.
    pub foreign: usize,
    /// Some stand within a field of another document, and were not read.
    pub has_wrapped_objects: bool,
    /// What kubectl said among them.
    pub error: Option<String>,
    /// It is a bundle's note of when it was made.
    pub captured: Option<Timestamp>,
    /// It is that of `cluster-info dump`, which by default leaves out most namespaces.
    pub is_cluster_info: bool,
    /// It is one of the files of `clusterctl move`, which saves every object by itself.
    pub is_of_a_move: bool,
}

impl Contents {
    /// How far the file's lists reach, if it is somebody's own dump.
    pub(super) fn note_reach(&mut self, path: &str) {
        let Objects { entries, seen, .. } = &mut self.objects;
        let mut namespaces = entries
            .keys()
            .map(|key| key.namespace())
            .filter(|namespace| !namespace.is_empty());
        let first = namespaces.next();
        let spans_namespaces = namespaces.any(|namespace| Some(namespace) != first);
        let has_items = |kind: &Kind| entries.keys().any(|key| key.kind == *kind);
        let depth = paths::ancestors(path).count();
        if !self.is_cluster_info && spans_namespaces {
            seen.everywhere.extend(&seen.kinds);
        } else if !self.is_cluster_info && depth <= 1 {
            // Further down, an empty list is likely to be that of the namespace which its folder is named after.
            seen.everywhere
                .extend(seen.listed.iter().filter(|kind| !has_items(kind)));
        }
        if self.count == 1 && !self.has_list && depth <= 2 && !self.is_of_a_move {
            seen.alone.extend(&seen.kinds);
        }
    }
}
