//! Sorts parts into clusters. Parts that share a host or a mark are one cluster, and parts that differ in a mark are
//! two. A part that shows neither, such as a list of pods, joins the cluster that lies nearest.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::identity::{self, Identity};
use crate::apis::cluster_api::cluster_of_machine;
use crate::model::{Kind, NamespacedName};
use crate::offline::entry::Key;
use crate::offline::parts::Part;
use crate::offline::paths;
use crate::offline::tally::Tally;

const MOST_CLUSTERS: usize = 500;

/// The files of one cluster.
pub struct Cluster {
    pub parts: Vec<Part>,
    /// The files of the workload clusters whose Machines it stores.
    pub workloads: Vec<(NamespacedName, Vec<Part>)>,
}

/// Parts, by their indexes, that are known to be of one cluster.
#[derive(Default)]
struct Group<'a> {
    members: Vec<usize>,
    identity: Identity<'a>,
}

/// A group, with what tells how near another lies.
#[derive(Default)]
struct Neighbourhood<'a> {
    group: Group<'a>,
    folders: HashSet<&'a str>,
    hosts: HashSet<(Kind, &'a str)>,
    /// Of its files' names.
    words: HashSet<&'a str>,
    namespaces: HashSet<&'a str>,
}

/// The signs that a group is of a cluster, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Nearness {
    names_a_host: bool,
    length_of_shared_folder: Option<usize>,
    /// Cluster API's Machines are stored in a management cluster sooner than in one of their own.
    could_store_it: bool,
    hosts: usize,
    words: usize,
    namespaces: usize,
}

impl<'a> Group<'a> {
    fn absorb(&mut self, other: Self) {
        self.members.extend(other.members);
        self.identity.absorb(&other.identity);
    }
}

impl<'a> Neighbourhood<'a> {
    fn of(group: Group<'a>, parts: &'a [Part]) -> Self {
        let members = || group.members.iter().filter_map(|index| parts.get(*index));
        let folders = |part: &'a Part| paths::ancestors(&part.path).chain([part.path.as_str()]);
        let words = |part: &'a Part| {
            let name = paths::document_stem(&part.path).unwrap_or(paths::name(&part.path));
            name.split(|letter: char| !letter.is_alphanumeric())
        };
        let keys = members().flat_map(|part| part.objects.entries.keys());
        Self {
            folders: members().flat_map(folders).collect(),
            hosts: members().flat_map(identity::hosts_named).collect(),
            words: members().flat_map(words).collect(),
            namespaces: keys
                .map(Key::namespace)
                .filter(|name| !name.is_empty())
                .collect(),
            group,
        }
    }

    fn nearness(&self, newcomer: &Self) -> Nearness {
        let has_machines = newcomer.group.identity.has_machines;
        let hosts = self.hosts.intersection(&newcomer.hosts).count();
        let folders = self.folders.intersection(&newcomer.folders);
        Nearness {
            names_a_host: hosts > 0,
            length_of_shared_folder: folders.map(|folder| folder.len()).max(),
            could_store_it: has_machines && self.group.identity.workload.is_none(),
            hosts,
            words: self.words.intersection(&newcomer.words).count(),
            namespaces: self.namespaces.intersection(&newcomer.namespaces).count(),
        }
    }

    fn absorb(&mut self, other: Self) {
        // Otherwise `a-pods.yaml` would draw `b-pods.yaml` after it.
        if other.group.identity.has_hosts {
            self.words.extend(other.words);
        }
        self.group.absorb(other.group);
        self.folders.extend(other.folders);
        self.hosts.extend(other.hosts);
        self.namespaces.extend(other.namespaces);
    }
}

/// Joins the parts that share a link.
fn link(parts: &[Part]) -> Vec<Group<'_>> {
    let by_vm = identity::clusters_by_vm(parts);
    let mut groups: Vec<Group<'_>> = Vec::new();
    let mut group_of: Vec<usize> = Vec::new();
    let mut first_with = HashMap::new();
    for (index, part) in parts.iter().enumerate() {
        let identity = Identity::of(part, &by_vm);
        let links = identity.links(part);
        groups.push(Group {
            members: vec![index],
            identity,
        });
        group_of.push(index);
        for link in links {
            let other = *first_with.entry(link.clone()).or_insert(index);
            let pair = [index, other].map(|part| group_of.get(part).copied().unwrap_or(part));
            let Ok([ours, theirs]) = groups.get_disjoint_mut(pair) else {
                continue;
            };
            if !ours.identity.is_one_with(&theirs.identity, &link) {
                continue;
            }
            let (larger, smaller, number) = if ours.members.len() > theirs.members.len() {
                (ours, theirs, pair[0])
            } else {
                (theirs, ours, pair[1])
            };
            for member in &smaller.members {
                if let Some(group) = group_of.get_mut(*member) {
                    *group = number;
                }
            }
            larger.absorb(std::mem::take(smaller));
        }
    }
    groups.retain(|group| !group.members.is_empty());
    groups
}

/// Has each group join the nearest cluster that it could be of, or found its own.
fn place<'a>(
    mut groups: Vec<Group<'a>>,
    parts: &'a [Part],
    tally: &mut Tally,
) -> Result<Vec<Group<'a>>, String> {
    groups.sort_by_cached_key(|group| {
        (
            Reverse(group.identity.certainty()),
            group.members.iter().min().copied(),
        )
    });
    let mut clusters: Vec<Neighbourhood<'a>> = Vec::new();
    for group in groups {
        let is_first = clusters.is_empty();
        let newcomer = Neighbourhood::of(group, parts);
        let identity = &newcomer.group.identity;
        let possible = clusters
            .iter_mut()
            .filter(|cluster| !cluster.group.identity.is_apart_from(identity));
        let mut possible: Vec<_> = possible
            .map(|cluster| (cluster.nearness(&newcomer), cluster))
            .collect();
        possible.sort_by_key(|(nearness, _)| Reverse(*nearness));
        let is_tied =
            matches!(possible.as_slice(), [(first, _), (second, _), ..] if first == second);
        let nearest = if is_tied {
            None
        } else {
            possible.into_iter().next()
        };
        match nearest {
            Some((_, cluster)) => cluster.absorb(newcomer),
            None if identity.has_hosts => clusters.push(newcomer),
            None if is_first => {}
            None => {
                let why = if is_tied {
                    "nothing shows which cluster it is of"
                } else {
                    "it is of another cluster, and has no Machines or Nodes"
                };
                let members = newcomer
                    .group
                    .members
                    .iter()
                    .filter_map(|index| parts.get(*index));
                members.for_each(|part| tally.lost.add(&part.path, why));
            }
        }
        if clusters.len() > MOST_CLUSTERS {
            return Err(format!(
                "it is over the limit of {MOST_CLUSTERS} clusters; audit fewer at a time"
            ));
        }
    }
    Ok(clusters.into_iter().map(|cluster| cluster.group).collect())
}

/// For each group, the one that stores its Machines, if that is another.
fn managers(groups: &[Group<'_>], parts: &[Part]) -> Vec<Option<(usize, NamespacedName)>> {
    let mut stores = HashMap::new();
    for (index, group) in groups.iter().enumerate() {
        let members = group.members.iter().filter_map(|member| parts.get(*member));
        let stored = members
            .flat_map(identity::machines)
            .filter_map(cluster_of_machine);
        stores.extend(stored.map(|cluster| (cluster, index)));
    }
    let manager = |group: &Group<'_>| {
        if group.identity.has_machines {
            return None;
        }
        let workload = group.identity.workload.clone()?;
        Some((stores.remove(&workload)?, workload))
    };
    groups.iter().map(manager).collect()
}

/// Empty where no part has Machines or Nodes.
pub fn sort(parts: Vec<Part>, tally: &mut Tally) -> Result<Vec<Cluster>, String> {
    let groups = place(link(&parts), &parts, tally)?;
    let managers = managers(&groups, &parts);
    let members: Vec<Vec<usize>> = groups.into_iter().map(|group| group.members).collect();

    let mut parts: Vec<Option<Part>> = parts.into_iter().map(Some).collect();
    let mut clusters: Vec<Cluster> = Vec::new();
    for mut members in members {
        members.sort_unstable();
        let parts = members
            .into_iter()
            .filter_map(|index| parts.get_mut(index)?.take());
        clusters.push(Cluster {
            parts: parts.collect(),
            workloads: Vec::new(),
        });
    }
    for (index, manager) in managers.into_iter().enumerate() {
        if let Some((manager, name)) = manager
            && let Ok([workload, manager]) = clusters.get_disjoint_mut([index, manager])
        {
            manager
                .workloads
                .push((name, std::mem::take(&mut workload.parts)));
        }
    }
    clusters.retain(|cluster| !cluster.parts.is_empty());
    Ok(clusters)
}
