//! Puts each finding under the root that explains it. Only a root pages, so a root is never milder than a follower.

use std::collections::BTreeMap;
use std::collections::BTreeSet;

use super::names::Check;
use super::report::{Finding, Report, Root};
use super::vocabulary::Severity;

impl Finding {
    pub fn as_root(&self) -> Root {
        Root {
            check: self.check,
            object: self.object.clone(),
        }
    }

    /// Its own severity says nothing of what waits on it, so it takes on that of its worst follower.
    fn rises_with_its_followers(&self) -> bool {
        matches!(self.check, Check::CONTROLLER_DOWN | Check::CLOUD_UNREADABLE)
    }

    fn can_speak_for(&self, follower: &Self) -> bool {
        let counts = self.is_open() && self.counts_from.is_none() && self.severity > Severity::Info;
        counts && (self.severity >= follower.severity || self.rises_with_its_followers())
    }
}

impl Report {
    pub(super) fn settle_roots(&mut self) {
        let findings = &mut self.findings;
        let suspected: BTreeSet<Check> = findings
            .iter()
            .flat_map(|finding| &finding.suspected_roots)
            .map(|root| root.check)
            .collect();
        let places: BTreeMap<Root, usize> = findings
            .iter()
            .zip(0..)
            .filter(|(finding, _)| suspected.contains(&finding.check) && finding.is_open())
            .map(|(finding, place)| (finding.as_root(), place))
            .collect();
        let direct_root = |follower: &Finding| {
            let mut present = follower
                .suspected_roots
                .iter()
                .filter_map(|root| places.get(root).copied());
            present.find(|place| {
                findings
                    .get(*place)
                    .is_some_and(|root| root.can_speak_for(follower))
            })
        };
        // A root can have a root of its own, and that one has none.
        let last_root = |follower: &Finding| {
            direct_root(follower)
                .map(|place| findings.get(place).and_then(direct_root).unwrap_or(place))
        };
        let roots: Vec<Option<usize>> = findings
            .iter()
            .map(|finding| last_root(finding).filter(|_| finding.is_open()))
            .collect();
        findings
            .iter_mut()
            .for_each(|finding| (finding.caused_by, finding.followers) = (None, 0));
        for (place, root) in roots.into_iter().enumerate() {
            if let Some(Ok([follower, root])) =
                root.map(|root| findings.get_disjoint_mut([place, root]))
            {
                follower.caused_by = Some(root.as_root());
                root.followers += 1;
                root.severity = root.severity.max(follower.severity);
            }
        }
    }
}
