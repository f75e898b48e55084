//! The daemon: a pass at start, then one on each tick of the schedule. Passes never overlap.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use tokio::net::TcpListener;
use tokio::sync::watch;

use super::push::Gateway;
use super::routes::{self, Published};
use super::schedule::Schedule;
use crate::engine::{Auditor, Pass};
use crate::model::text::printable;
use crate::model::{Failure, HostRecords, Report, Timestamp};
use crate::report::{self, html, metrics};

const FIRST_RETRY: Duration = Duration::from_secs(2);

pub struct Daemon<'a> {
    pub auditor: &'a Auditor,
    pub schedule: &'a Schedule,
    pub gateway: Option<&'a Gateway>,
    pub wait: bool,
}

/// The last pass that completed. A failed pass leaves it standing, so that no page resolves unseen.
struct Completed {
    report: Report,
    hosts: Vec<HostRecords>,
}

impl Daemon<'_> {
    pub async fn serve(&self, address: SocketAddr) -> Result<(), Failure> {
        let cannot_listen = |error| Failure::Input(format!("cannot listen on {address}: {error}"));
        let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
        tracing::info!(address = %listener.local_addr().map_err(cannot_listen)?, "listening");
        let interval = self.schedule.longest_gap(Timestamp::now());
        let (publisher, published) = watch::channel(Published {
            metrics: metrics::of_process(interval).into(),
            page: html::render_notice("The first pass is running.").into(),
            report: None,
        });
        let server = tokio::spawn(routes::accept(listener, published));

        let stop = &self.auditor.stop;
        let (mut completed, mut retry) = (None, FIRST_RETRY);
        while !stop.is_asked() {
            if let Some(published) = self.pass(&mut completed, interval).await {
                publisher.send_replace(published);
            }
            // Counted from the end of the pass, so the ticks that a long pass missed are skipped.
            let now = Timestamp::now();
            let mut wait =
                self.schedule.next_after(now).map_or(Duration::MAX, |next| next.duration_since(now).unsigned_abs());
            // With nothing to show yet, a daily schedule would leave it blind and unready for a day.
            if completed.is_none() {
                wait = wait.min(retry);
                retry = retry.saturating_mul(2);
            }
            let _ = stop.interrupts(tokio::time::sleep(wait)).await;
        }
        server.abort();
        tracing::info!("stopped");
        Ok(())
    }

    async fn pass(&self, completed: &mut Option<Completed>, interval: Duration) -> Option<Published> {
        let auditor = self.auditor;
        let began = Instant::now();
        let pass = if self.wait { auditor.passes_until_settled().await } else { auditor.pass().await };
        if auditor.stop.is_asked() {
            return None;
        }
        let run = auditor.describe_run(pass.is_ok(), began, interval);
        let notice = match pass {
            Ok(pass) => {
                log(&pass, run.duration);
                *completed = Some(Completed {
                    hosts: pass.reading.host_records(&auditor.collector.policy),
                    report: pass.report,
                });
                None
            }
            Err(failure) => {
                tracing::error!(error = printable(&failure.to_string()), "pass failed");
                Some(format!("The latest pass failed: {failure}"))
            }
        };
        let report = completed.as_ref().map(|it| &it.report);
        if let Some(gateway) = self.gateway
            && let Ok(Err(failure)) = auditor.stop.interrupts(gateway.push(report, &run)).await
        {
            tracing::error!(%failure, "push failed");
        }
        let page = match completed.as_ref() {
            Some(it) => html::render(&it.report, &it.hosts, notice.as_deref()),
            None => html::render_notice(notice.as_deref().unwrap_or_default()),
        };
        Some(Published {
            metrics: (report.map(metrics::of_report).unwrap_or_default() + &metrics::of_run(&run)).into(),
            page: page.into(),
            report: report.map(|it| report::json(it).into()),
        })
    }
}

fn log(pass: &Pass, duration: Duration) {
    for error in pass.failures.values().chain(&pass.reading.ledger_state.error) {
        tracing::error!("{}", printable(error));
    }
    let findings = pass.report.findings.len();
    tracing::info!(
        findings,
        machines = pass.reading.survey.machines().count(),
        seconds = duration.as_secs_f64(),
        "pass completed"
    );
}
