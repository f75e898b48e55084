//! What a pass has read, and the decisions that follow from it: one for each cluster.

use crate::decide::{self, Decision, Facts};
use crate::model::{Branch, HostRecords, LedgerState, Policy, Report, Survey, Timestamp};

pub struct Reading {
    pub survey: Survey,
    pub ledger_state: LedgerState,
    pub now: Timestamp,
}

impl Reading {
    /// The audited cluster's first.
    pub fn facts<'a>(&'a self, policy: &'a Policy) -> impl Iterator<Item = Facts<'a>> {
        let facts = |snapshot| Facts::new(snapshot, &self.ledger_state, policy, self.now);
        self.survey.snapshots().map(facts)
    }

    /// The report on all the clusters, and each one's decision in the order of [`Self::facts`].
    pub fn decide(&self, policy: &Policy) -> (Report, Vec<Decision>) {
        let (mut report, decision) = decide::decide(Facts::new(
            &self.survey.audited,
            &self.ledger_state,
            policy,
            self.now,
        ));
        let mut decisions = vec![decision];
        for (workload_report, decision) in self.facts(policy).skip(1).map(decide::decide) {
            report.absorb(workload_report);
            decisions.push(decision);
        }
        report.sort_findings();
        (report, decisions)
    }

    pub fn lineage(&self, policy: &Policy) -> Vec<Branch> {
        self.facts(policy).flat_map(decide::lineage).collect()
    }

    pub fn host_records(&self, policy: &Policy) -> Vec<HostRecords> {
        self.facts(policy).flat_map(decide::host_records).collect()
    }
}
