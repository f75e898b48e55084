//! What `explain` does alike for a live cluster and for files.

use std::collections::BTreeMap;

use crate::decide::{self, LogQuery};
use crate::engine::Pass;
use crate::logs::Excerpt;
use crate::model::Hindrance;
use crate::model::{Branch, Failure, HostRecords, NamespacedName, Policy};
use crate::report::Terminal;
use crate::report::explain::{self, Explanation};
use crate::report::outlook::Watcher;

/// Several Machines can have one name, each in its own namespace.
const MOST_MACHINES_WITH_LOGS: usize = 3;

/// A pass, and the name that it was asked about.
pub struct Answer<'a> {
    wanted: &'a str,
    pass: &'a Pass,
    policy: &'a Policy,
    hosts: Vec<HostRecords>,
    lineage: Vec<Branch>,
    pub hindrances: BTreeMap<String, Vec<Hindrance>>,
}

impl<'a> Answer<'a> {
    pub fn new(pass: &'a Pass, policy: &'a Policy) -> Self {
        Self {
            wanted: policy.explained.first().map_or("", String::as_str),
            pass,
            policy,
            hosts: pass.reading.host_records(policy),
            lineage: pass.reading.lineage(policy),
            hindrances: BTreeMap::new(),
        }
    }

    /// For each Machine of that name that has a finding, by its id.
    pub fn log_queries(&self) -> Vec<(String, LogQuery)> {
        let named = self.hosts.iter().filter(|host| host.goes_by(self.wanted));
        let is_ill = |id: &&String| {
            self.pass
                .report
                .findings
                .iter()
                .any(|finding| finding.object.id == **id)
        };
        let query = |id: &String| {
            let mut facts = self.pass.reading.facts(self.policy);
            Some((
                id.clone(),
                facts.find_map(|facts| decide::log_query(facts, id))?,
            ))
        };
        named
            .filter_map(|host| host.ids.first())
            .filter(is_ill)
            .filter_map(query)
            .take(MOST_MACHINES_WITH_LOGS)
            .collect()
    }

    pub fn render(
        &self,
        watcher: Watcher,
        own_watchers: BTreeMap<NamespacedName, Watcher>,
        logs: BTreeMap<String, Excerpt>,
    ) -> Option<String> {
        let Self {
            wanted,
            pass,
            hosts,
            lineage,
            ..
        } = self;
        let terminal = Terminal::of_stdout();
        Explanation {
            wanted,
            report: &pass.report,
            hosts,
            lineage,
            watcher,
            own_watchers,
            logs,
            hindrances: self.hindrances.clone(),
            terminal,
        }
        .render()
    }

    pub fn is_found(&self) -> bool {
        self.render(Watcher::Nobody, BTreeMap::new(), BTreeMap::new())
            .is_some()
    }

    pub fn not_found(&self) -> Failure {
        let nothing = "no Machine, Node, VM, pod, volume, owner of Machines or word of the manual";
        Failure::Input(explain::not_found(nothing, self.wanted, &self.hosts))
    }
}

/// If a pod or a volume was asked about, a line that says where that is, and the policy for its Node.
pub fn by_its_node(pass: &Pass, policy: &Policy) -> Option<(String, Policy)> {
    let wanted = policy.explained.first()?;
    let (what, node) = pass
        .reading
        .survey
        .snapshots()
        .find_map(|snapshot| decide::node_under(snapshot, wanted))?;
    let line = crate::model::text::printable(&format!("{what} is on Node {node}.")) + "\n\n";
    Some((
        line,
        Policy {
            explained: vec![node],
            ..policy.clone()
        },
    ))
}
