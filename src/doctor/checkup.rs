//! The order of the checks, around one ordinary pass that only reads.

use std::sync::Arc;

use super::read_only::{ReadOnly, ReadOnlyClouds};
use super::{locations, paging, permissions, workers};
use crate::engine::{ApiServer, Auditor, Reading};
use crate::kube::{Client, Documents};
use crate::model::{
    Advice, Area, Cause, Check, Checkup, ClusterId, Command, Failure, Probe, Purpose, Report,
};

pub struct Doctor {
    api: Arc<ReadOnly<Client>>,
    clouds: Arc<ReadOnlyClouds>,
    auditor: Auditor,
}

impl Doctor {
    /// `assemble` makes an auditor that has no connections but these two.
    pub fn new(
        api: Client,
        assemble: impl FnOnce(Arc<dyn ApiServer>, Arc<ReadOnlyClouds>) -> Auditor,
    ) -> Self {
        let api = Arc::new(ReadOnly::new(Arc::new(api)));
        let clouds = Arc::new(ReadOnlyClouds::default());
        Self {
            auditor: assemble(api.clone(), clouds.clone()),
            api,
            clouds,
        }
    }

    /// Fails only if a signal stops it.
    pub async fn examine(self) -> Result<Checkup, Failure> {
        let checkup = self.auditor.stop.interrupts(self.probe()).await;
        self.auditor.close().await;
        checkup
    }

    async fn probe(&self) -> Checkup {
        let collector = &self.auditor.collector;
        let pass = self.auditor.pass().await;
        let machines: Vec<_> = pass
            .iter()
            .flat_map(|pass| pass.reading.survey.machines())
            .collect();
        let mut probes = permissions::check(&self.api, &collector.policy, &machines).await;
        let mut cluster = String::new();
        let audit = Probe::new(Area::Kubernetes, "audit", "", Purpose::Reporting);
        match pass {
            Ok(pass) => {
                probes.extend(controllers(&pass.report));
                let mut reading = pass.reading;
                cluster = pass.report.cluster;
                let locations = locations::check(collector, &self.clouds, &reading).await;
                let workers = workers::check(collector, &mut reading).await;
                probes.push(audit.passed("the Machines and Nodes were listed"));
                probes.extend(failed_reads(&reading).chain(ledger(&reading)));
                probes.sort_by_key(|probe| probe.needed_for);
                probes.extend(locations.into_iter().chain(workers));
            }
            Err(failure) => probes.insert(
                0,
                audit.failed(
                    failure.to_string(),
                    "Mend this first: no cloud and no worker could be checked.",
                ),
            ),
        }
        probes.extend(paging::check(&self.api).await);
        Checkup {
            now: self.api.now(),
            cluster,
            account: self.api.whoami().await,
            probes,
        }
    }
}

/// A read can fail though it is allowed, and a workload cluster's permissions show only here.
fn failed_reads(reading: &Reading) -> impl Iterator<Item = Probe> {
    reading.survey.snapshots().flat_map(|snapshot| {
        let kinds = snapshot.coverage.kinds().into_iter();
        kinds.filter_map(|kind| {
            let result = snapshot.coverage.of_kind(kind).filter(|result| result.is_broken())?;
            let subject = match &snapshot.cluster {
                ClusterId::Audited => format!("read {kind}"),
                ClusterId::Workload(_) if kind.is_stored_with_machines() => return None,
                ClusterId::Workload(name) => format!("read {kind} of cluster {name}"),
            };
            Some(
                Probe::new(Area::Kubernetes, "read", subject, Purpose::Reporting).failed(
                    &result.detail,
                    "Mend what the error names. Until then, whatever needs this read is not checked, and not fixed.",
                ),
            )
        })
    })
}

/// One that has only just gone down fails too, since it holds fixes from the first moment.
fn controllers(report: &Report) -> Vec<Probe> {
    let probe = |name: &str| {
        Probe::new(
            Area::Kubernetes,
            "controller",
            format!("controller {name}"),
            Purpose::Fixing,
        )
    };
    let findings = report
        .findings
        .iter()
        .filter(|finding| finding.check == Check::CONTROLLER_DOWN);
    let mut probes: Vec<Probe> = findings
        .map(|finding| probe(&finding.object.name).failed(&finding.summary, finding.advice.clone()))
        .collect();
    for fault in report
        .recent
        .iter()
        .filter(|fault| fault.check == Check::CONTROLLER_DOWN && fault.cause != Cause::IDLE)
    {
        let remedy = Advice::to_run(
            "For more",
            Command::auditor("explain").value(&fault.object.name),
        );
        probes.push(probe(&fault.object.name).failed(
            format!("it has only just stopped working ({})", fault.cause),
            remedy,
        ));
    }
    probes
}

fn ledger(reading: &Reading) -> Option<Probe> {
    let probe = Probe::new(Area::Kubernetes, "ledger", "", Purpose::Fixing);
    let state = &reading.ledger_state;
    match (&state.error, &state.ledgers) {
        (Some(why), _) => Some(probe.failed(
            why,
            "No fix runs with it. Delete it, unless a newer release wrote it and will run again.",
        )),
        (None, Some(_)) => Some(probe.passed("it is whole, and this cluster's")),
        (None, None) => None,
    }
}
