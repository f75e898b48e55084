//! How the result of `audit` is shown: its filters, its form, and the exit code that follows from it.

use std::process::ExitCode;
use std::time::Duration;

use super::arguments::{Audit, Filters, Format, Output};
use super::session::print;
use crate::engine::{Auditor, Collector, Pass, read_history};
use crate::model::text::{count, list, printable};
use crate::model::{Audited, ClusterResult, Failure, Filter, Fleet, Policy, Severity};
use crate::report::{self, Terminal, html};

const HISTORY_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct View {
    format: Format,
    filter: Filter,
    fail_on: Option<Severity>,
}

impl View {
    pub fn new(output: &Output, filters: Filters) -> Self {
        Self {
            format: output.output,
            filter: Filter {
                checks: filters.check,
                least_severity: filters.severity,
                machine_sets: filters.machineset,
            },
            fail_on: output.fail_on,
        }
    }

    /// Somebody who passes `--machineset` with `--fix` expects it to limit the fixes, which it would not.
    pub fn refuse_filtered_fixes(&self, policy: &Policy) -> Result<(), Failure> {
        if self.filter.is_empty() || policy.fixes.is_empty() {
            return Ok(());
        }
        Err(Failure::Input(
            "--check, --severity and --machineset choose only what is shown, so they cannot go with --fix; \
             to limit the fixes, use --fix=LIST, --only or --selector"
                .to_owned(),
        ))
    }

    /// Only the page tells what was healed lately. A history that cannot be read is left out, and the page says so.
    pub async fn add_history(&self, pass: &mut Pass, auditor: &Auditor) {
        if self.format == Format::Html && pass.report.history.is_none() {
            let Collector { api, policy, .. } = &auditor.collector;
            let reading = tokio::time::timeout(HISTORY_DEADLINE, read_history(&**api, policy));
            if let Ok(Ok(Ok(history))) = auditor.stop.interrupts(reading).await {
                pass.report.history = Some(history.into());
            }
        }
    }

    pub fn of_pass(&self, pass: &Pass, policy: &Policy) -> Audited {
        let needs_hosts = self.format == Format::Html || !self.filter.machine_sets.is_empty();
        let hosts = if needs_hosts {
            pass.reading.host_records(policy)
        } else {
            Vec::new()
        };
        Audited::new(pass.report.clone(), hosts, &self.filter)
    }

    pub fn print_cluster(&self, audited: &Audited) -> Result<ExitCode, Failure> {
        print(&match self.format {
            Format::Table => report::filtered_table(audited, Terminal::of_stdout()),
            Format::Json => report::json(&audited.report),
            Format::Yaml => report::yaml(&audited.report),
            Format::Html => html::render(audited),
        })?;
        self.warn_of_unknown_machine_sets(&[audited]);
        Ok(self.exit_code(&[audited]))
    }

    /// Prints the report on several clusters, and then fails if one of them could not be read.
    pub fn print_fleet(&self, clusters: Vec<ClusterResult>) -> Result<ExitCode, Failure> {
        let fleet = Fleet::new(clusters);
        print(&match self.format {
            Format::Table => report::fleet::render(&fleet, Terminal::of_stdout()),
            Format::Json => report::fleet_json(&fleet),
            Format::Yaml => report::fleet_yaml(&fleet),
            Format::Html => html::render_fleet(&fleet),
        })?;
        let audited: Vec<&Audited> = fleet.audited().collect();
        self.warn_of_unknown_machine_sets(&audited);
        let unread: Vec<&str> = fleet.unread().map(|(cluster, _)| cluster.name()).collect();
        if !unread.is_empty() {
            return Err(Failure::Runtime(format!(
                "{} of {} could not be read: {}",
                unread.len(),
                count(fleet.clusters.len(), "cluster"),
                list(&unread)
            )));
        }
        Ok(self.exit_code(&audited))
    }

    /// `--fail-on` goes by what is shown.
    fn exit_code(&self, clusters: &[&Audited]) -> ExitCode {
        let mut standing = clusters
            .iter()
            .flat_map(|audited| &audited.report.findings)
            .filter(|finding| !finding.is_past);
        let matched = self
            .fail_on
            .is_some_and(|least| standing.any(|finding| finding.severity >= least));
        ExitCode::from(u8::from(matched))
    }

    /// A mistyped name would otherwise pass for a healthy MachineSet.
    fn warn_of_unknown_machine_sets(&self, clusters: &[&Audited]) {
        for name in &self.filter.machine_sets {
            let knows_it = |audited: &&Audited| {
                let mut findings = audited.report.findings.iter().chain(&audited.hidden);
                let mut hosts = audited.hosts.iter();
                findings.any(|finding| finding.machine_set == *name)
                    || hosts.any(|host| host.machine_set.as_ref() == Some(name))
            };
            if !clusters.iter().any(knows_it) {
                tracing::warn!("--machineset {}: no Machine belongs to it", printable(name));
            }
        }
    }
}

/// A fleet is only read: each cluster has its own auditor for the rest.
pub fn refuse_writes_to_a_fleet(arguments: &Audit, policy: &Policy) -> Result<(), Failure> {
    if policy.keeps_ledger() || arguments.output.push_gateway.is_some() {
        return Err(Failure::Input(
            "an audit of several clusters only reads; give --fix, --remember or --push-gateway one cluster at a time"
                .to_owned(),
        ));
    }
    Ok(())
}
