//! Gathers files into parts: the sets of objects that their paths alone show to be of one cluster.

use std::collections::{BTreeMap, HashMap};

use super::collector::Collector;
use super::objects::Objects;
use super::paths;
use super::read::Contents;
use super::walk::Member;
use crate::files::{Fault, MemoryBudget};
use crate::model::{Kind, Timestamp};

const PART_BYTES: usize = 8 << 10;
/// Beside its text, for an entry in a map or a set.
const NOTE_BYTES: usize = 256;
/// Insights keeps most of its files in these, whose names say nothing of it.
const INSIGHTS_FOLDERS: [&str; 4] = ["config", "events", "machinesets", "conditional"];

/// A bundle, a dump, or the single objects of one folder.
#[derive(Default)]
pub struct Part {
    /// With the name of its input.
    pub path: String,
    pub collector: Collector,
    pub objects: Objects,
    /// When its collector says that it ran.
    pub noted: Option<Timestamp>,
    /// When its last file was put into the archive.
    pub packed: Option<Timestamp>,
}

impl Part {
    /// It says something of Machines or Nodes, if only that there are none, or that an owner has made none.
    pub fn has_hosts(&self) -> bool {
        let is_set = |kind| matches!(kind, Kind::MachineSets | Kind::ClusterApiMachineSets);
        let mut kinds = self.objects.seen.kinds.iter().copied();
        kinds.any(|kind| {
            kind.is_essential() || is_set(kind) || (kind.is_owner() && kind != Kind::InfraOwners)
        })
    }

    fn judge_coverage(&mut self) {
        let Objects { entries, seen, .. } = &mut self.objects;
        let namespaces = entries.keys().filter(|key| key.kind == Kind::Namespace);
        let names: Vec<&str> = namespaces.map(|key| key.name()).collect();
        seen.judge(self.collector, &names);
    }
}

#[derive(Default)]
pub struct Parts {
    by_path: BTreeMap<String, Part>,
    /// The capture times, by the folder that each holds for.
    times: HashMap<String, Timestamp>,
}

impl Parts {
    pub fn add(
        &mut self,
        input: &str,
        file: Member<'_>,
        mut contents: Contents,
        kept: &mut MemoryBudget,
    ) -> Result<(), Fault> {
        if let Some(time) = contents.captured {
            let folder = paths::join(input, paths::folder(file.path));
            kept.add(NOTE_BYTES + folder.len())?;
            self.times.insert(folder, time);
        }
        let (collector, place) = place_of(file, &contents);
        let seen = &mut contents.objects.seen;
        if seen.kinds.is_empty() && seen.gaps.is_empty() && collector != Collector::Insights {
            return Ok(());
        }
        if collector != Collector::Unknown {
            seen.alone.clear();
        }
        if collector == Collector::Troubleshoot
            && let Some(namespace) = paths::document_stem(file.path)
        {
            kept.add(NOTE_BYTES + namespace.len())?;
            let of_namespace = |kind: &Kind| (*kind, namespace.to_owned());
            seen.namespaces.extend(seen.kinds.iter().map(of_namespace));
        }
        let path = paths::join(input, &place);
        if !self.by_path.contains_key(&path) {
            kept.add(PART_BYTES + 4 * path.len())?;
        }
        let part = self.by_path.entry(path).or_default();
        part.collector = part.collector.max(collector);
        part.packed = part.packed.max(file.packed);
        kept.release(
            part.objects
                .absorb(contents.objects)
                .map_err(Fault::Broken)?,
        );
        Ok(())
    }

    /// The folder of the Insights archive that a part lies in, if it is that archive's own.
    fn insights_around<'p>(&self, path: &'p str) -> Option<&'p str> {
        let is_insights = |folder: &&str| {
            let part = self.by_path.get(*folder);
            part.is_some_and(|part| part.collector == Collector::Insights)
        };
        let root = paths::ancestors(path).find(is_insights)?;
        let top = path.get(root.len() + 1..)?.split('/').next()?;
        INSIGHTS_FOLDERS.contains(&top).then_some(root)
    }

    fn gather_insights(&mut self) -> Result<(), String> {
        let strays: Vec<(String, String)> = self
            .by_path
            .iter()
            .filter(|(_, part)| part.collector <= Collector::Inspect)
            .filter_map(|(path, _)| Some((path.clone(), self.insights_around(path)?.to_owned())))
            .collect();
        for (path, root) in strays {
            if let Some(stray) = self.by_path.remove(&path)
                && let Some(archive) = self.by_path.get_mut(&root)
            {
                archive.objects.absorb(stray.objects)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Part>, String> {
        self.gather_insights()?;
        let finish = |(path, mut part): (String, Part)| {
            let folders = std::iter::once(path.as_str()).chain(paths::ancestors(&path));
            part.noted = folders
                .filter_map(|folder| self.times.get(folder))
                .max()
                .copied();
            part.path = path;
            part.judge_coverage();
            part
        };
        Ok(self.by_path.into_iter().map(finish).collect())
    }
}

/// The part that a file goes into, by its path within the input.
fn place_of(file: Member<'_>, contents: &Contents) -> (Collector, String) {
    let is_single = contents.count <= 1 && !contents.has_list && contents.objects.marks.is_empty();
    Collector::of_path(file.path).unwrap_or_else(|| {
        let place = if is_single {
            paths::folder(file.path)
        } else {
            file.path
        };
        (Collector::Unknown, place.to_owned())
    })
}
