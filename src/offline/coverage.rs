//! How whole each kind is. What a tool does not collect is never taken for empty, nor a part for the whole.

use std::collections::{BTreeMap, BTreeSet};

use strum::VariantArray;

use super::collector::Collector;
use crate::kube::kinds;
use crate::model::{Kind, ReadResult, SourceStatus, text};

/// What the files showed of each kind.
#[derive(Default)]
pub struct Seen {
    pub kinds: BTreeSet<Kind>,
    /// In a list, and not one object at a time.
    pub listed: BTreeSet<Kind>,
    /// In every namespace.
    pub everywhere: BTreeSet<Kind>,
    /// As the one object of a file, as `oc get KIND NAME` writes it.
    pub alone: BTreeSet<Kind>,
    /// The namespaces for which troubleshoot.sh has a file.
    pub namespaces: BTreeSet<(Kind, String)>,
    /// What is known to be lost.
    pub gaps: BTreeMap<Kind, Vec<String>>,
    /// Why a collector's share is only a part. It does not count where another had the kind whole.
    partial: BTreeMap<Kind, &'static str>,
    whole: BTreeSet<Kind>,
}

impl Seen {
    pub fn note_gap(&mut self, kind: Kind, why: String) {
        self.gaps.entry(kind).or_default().push(why);
    }

    pub fn absorb(&mut self, other: Self) {
        self.kinds.extend(other.kinds);
        self.listed.extend(other.listed);
        self.everywhere.extend(other.everywhere);
        self.alone.extend(other.alone);
        self.namespaces.extend(other.namespaces);
        self.partial.extend(other.partial);
        self.whole.extend(other.whole);
        for (kind, gaps) in other.gaps {
            self.gaps.entry(kind).or_default().extend(gaps);
        }
    }

    /// Judges one bundle's share by what its collector leaves out. `namespaces` are those of its Namespace objects.
    pub fn judge(&mut self, collector: Collector, namespaces: &[&str]) {
        for kind in self.kinds.iter().copied() {
            // These matter in every namespace. The other kinds matter only beside the Machines.
            let lacks_namespaces = matches!(kind, Kind::Pods | Kind::Pdbs)
                && !self.has_every_namespace(collector, kind, namespaces);
            let lack = collector
                .leaves_out(kind)
                .or(lacks_namespaces.then_some("collected from some namespaces only"));
            match lack {
                Some(why) => drop(self.partial.insert(kind, why)),
                None => drop(self.whole.insert(kind)),
            }
        }
    }

    fn has_every_namespace(&self, collector: Collector, kind: Kind, namespaces: &[&str]) -> bool {
        let has_file =
            |namespace: &&str| self.namespaces.contains(&(kind, (*namespace).to_owned()));
        match collector {
            Collector::Unknown => self.everywhere.contains(&kind),
            Collector::Troubleshoot => {
                self.listed.contains(&Kind::Namespace) && namespaces.iter().all(has_file)
            }
            _ => false,
        }
    }

    pub fn results(&self) -> impl Iterator<Item = (Kind, ReadResult)> {
        Kind::VARIANTS.iter().copied().filter_map(|kind| {
            let result = match (self.gaps.get(&kind), self.partial.get(&kind)) {
                (Some(gaps), _) => ReadResult::new(SourceStatus::Incomplete, text::list(gaps)),
                _ if !self.kinds.contains(&kind) => {
                    return is_common(kind).then(|| (kind, ReadResult::not_collected()));
                }
                (_, Some(why)) if !self.whole.contains(&kind) => {
                    ReadResult::new(SourceStatus::Incomplete, *why)
                }
                _ => ReadResult::complete(),
            };
            Some((kind, result))
        })
    }
}

/// Of Kubernetes or OpenShift. Few clusters have the others, so a report does not say that those were not collected.
fn is_common(kind: Kind) -> bool {
    let group = kinds::info(kind).group;
    !matches!(kind, Kind::Agents | Kind::Providers)
        && !kind.is_owner()
        && (!group.contains('.') || group.ends_with(".k8s.io") || group.ends_with(".openshift.io"))
}
