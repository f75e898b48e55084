//! Which findings a reader wants to see. It is applied to a finished report, so it never changes a decision.

use std::collections::HashMap;

use super::names::Check;
use super::report::{Finding, HostRecords, Report};
use super::vocabulary::{ObjectKind, Severity};

/// A finding must pass each part that is given.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub checks: Vec<Check>,
    pub least_severity: Option<Severity>,
    pub machine_sets: Vec<String>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.least_severity.is_none() && self.machine_sets.is_empty()
    }

    fn admits(&self, check: Check, severity: Severity, machine_set: &String) -> bool {
        (self.checks.is_empty() || self.checks.contains(&check))
            && self.least_severity.is_none_or(|least| severity >= least)
            && (self.machine_sets.is_empty() || self.machine_sets.contains(machine_set))
    }

    /// Gives the findings that it took out. A fault that is too recent to count passes as `info`.
    pub fn apply(&self, report: &mut Report, hosts: &[HostRecords]) -> Vec<Finding> {
        if self.is_empty() {
            return Vec::new();
        }
        let machine_set_of: HashMap<&String, &String> = hosts
            .iter()
            .filter_map(|host| Some((host.ids.first()?, host.machine_set.as_ref()?)))
            .collect();
        report.recent.retain(|fault| {
            let machine_set = match fault.object.kind {
                ObjectKind::MachineSet => Some(&fault.object.name),
                _ => machine_set_of.get(&fault.object.id).copied(),
            };
            self.admits(
                fault.check,
                Severity::Info,
                machine_set.unwrap_or(&String::new()),
            )
        });
        let is_hidden = |finding: &mut Finding| {
            !self.admits(finding.check, finding.severity, &finding.machine_set)
        };
        report.worst_hidden = report.worst();
        report.findings.extract_if(.., is_hidden).collect()
    }
}
