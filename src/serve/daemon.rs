//! The daemon: a pass at start, then one on each tick of the schedule, and between them a look whenever a fix could move
//! on. The looks at one cluster never overlap.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::routes::Readable;
use super::secure::SecureMetrics;

use super::board::Board;
use super::listen::listen;
use super::push::Gateway;
use super::routes;
use super::schedule::Schedule;
use crate::engine::{Auditor, Pace, Passes};
use crate::model::text::printable;
use crate::model::{Failure, Report, Timestamp};
use crate::report::metrics::Run;

const FIRST_RETRY: Duration = Duration::from_secs(2);
/// An API server that answers nothing for half an interval, within these bounds, counts as down.
const SILENCE_AT_LEAST: Duration = Duration::from_secs(3);
const SILENCE_AT_MOST: Duration = Duration::from_secs(30);
const WATCHDOG_PERIOD: Duration = Duration::from_millis(500);

pub struct Daemon<'a> {
    pub auditor: &'a Auditor,
    pub schedule: &'a Schedule,
    pub gateway: Option<&'a Gateway>,
    /// Other hosts may read the page and the report.
    pub opens_page: bool,
    pub secure_metrics: Option<Arc<SecureMetrics>>,
}

impl Daemon<'_> {
    pub async fn serve(&self, address: SocketAddr) -> Result<(), Failure> {
        let (mut board, published) = Board::new(self.schedule.longest_gap(Timestamp::now()));
        let by_anybody = Readable {
            page: self.opens_page,
            metrics: self.secure_metrics.is_none(),
        };
        let mut servers = JoinSet::new();
        servers.spawn(routes::serve(
            open(address, "listening")?,
            published.clone(),
            by_anybody,
        ));
        if let Some(secure) = &self.secure_metrics {
            let listener = open(secure.address, "listening for scrapes over TLS")?;
            servers.spawn(secure.clone().serve(listener, published));
        }
        let (stop, api) = (&self.auditor.stop, &*self.auditor.collector.api);
        let mut passes = Passes::new(self.auditor);
        let mut retry = FIRST_RETRY;
        while !stop.is_asked() {
            let gap = self.schedule.time_until_next(Timestamp::now());
            passes.begin();
            self.publish_next(
                &mut passes,
                &mut board,
                Pace::follow_up(api, gap, gap),
                false,
            )
            .await;

            // Counted from the end of the pass, so the ticks that a long pass missed are skipped.
            let mut gap = self.schedule.time_until_next(Timestamp::now());
            // With nothing to show yet, a daily schedule would leave it blind and unready for a day.
            if board.report().is_none() {
                gap = gap.min(retry);
                retry = retry.saturating_mul(2);
            }
            let pace = Pace::follow_up(api, gap, gap);
            let follow_up = async {
                while passes.await_work(pace).await {
                    self.publish_next(&mut passes, &mut board, pace, true).await;
                }
                std::future::pending::<()>().await
            };
            let _ = stop.interrupts(tokio::time::timeout(gap, follow_up)).await;
        }
        passes.drain().await;
        servers.abort_all();
        tracing::info!("stopped");
        Ok(())
    }

    /// Runs the looks until they have news, and publishes that.
    async fn publish_next(
        &self,
        passes: &mut Passes<'_>,
        board: &mut Board,
        pace: Pace,
        is_follow_up: bool,
    ) {
        let (auditor, began) = (self.auditor, Instant::now());
        let result = tokio::select! {
            result = passes.advance(pace) => result,
            never = self.watch_for_silence(board, began) => match never {},
        };
        if auditor.stop.is_asked() || matches!(result, Ok(false)) {
            return;
        }
        let mut run = auditor.describe_run(result.is_ok(), began, board.interval);
        if let Err(failure) = result {
            tracing::error!(error = printable(&failure.to_string()), "pass failed");
            board.show_failure(&format!("The latest pass failed: {failure}"), &run);
        } else {
            let duration = run.duration;
            if is_follow_up && let Some(so_far) = board.last_run() {
                run = so_far.followed_by(run);
            }
            log_failures(passes);
            board.take_looks(passes, &auditor.collector.policy);
            board.show_pass(&run);
            // The gauges do not wait for the history, so its failure is shown afterwards.
            if !passes.record_findings().await {
                board.take_looks(passes, &auditor.collector.policy);
                board.show_pass(&run);
            }
            passes.drop_settled_looks();
            board
                .report()
                .inspect(|report| log(report, duration, is_follow_up));
        }
        self.push(board, &run).await;
    }

    /// A request to a silent server takes minutes to fail, and the gauges must not say all that time that all is well.
    async fn watch_for_silence(&self, board: &Board, began: Instant) -> std::convert::Infallible {
        let limit = (board.interval / 2).clamp(SILENCE_AT_LEAST, SILENCE_AT_MOST);
        while self.auditor.collector.api.silent_for().min(began.elapsed()) < limit {
            tokio::time::sleep(WATCHDOG_PERIOD).await;
        }
        tracing::error!(seconds = limit.as_secs(), "the API server is silent");
        let run = self.auditor.describe_run(false, began, board.interval);
        board.show_failure("The API server has stopped answering.", &run);
        self.push(board, &run).await;
        std::future::pending().await
    }

    async fn push(&self, board: &Board, run: &Run) {
        if let Some(gateway) = self.gateway
            && let Ok(Err(failure)) = self
                .auditor
                .stop
                .interrupts(gateway.push_for(self.auditor, board.report(), run))
                .await
        {
            tracing::error!(%failure, "push failed");
        }
    }
}

fn open(address: SocketAddr, message: &str) -> Result<TcpListener, Failure> {
    let cannot_listen = |error| Failure::Input(format!("cannot listen on {address}: {error}"));
    let bind = |address: SocketAddr| {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        TcpListener::from_std(listener)
    };
    let listener = listen(address, bind).map_err(cannot_listen)?;
    tracing::info!(address = %listener.local_addr().map_err(cannot_listen)?, "{message}");
    Ok(listener)
}

fn log_failures(passes: &Passes<'_>) {
    for look in passes.looks().filter_map(|(_, look)| look) {
        for error in look
            .failures
            .values()
            .chain(&look.reading.ledger_state.error)
        {
            tracing::error!("{}", printable(error));
        }
    }
}

fn log(report: &Report, duration: Duration, is_follow_up: bool) {
    let findings = report
        .findings
        .iter()
        .filter(|finding| !finding.is_past)
        .count();
    let machines: usize = report.census.machines.values().sum();
    let seconds = duration.as_secs_f64();
    let message = if is_follow_up {
        "follow-up completed"
    } else {
        "pass completed"
    };
    tracing::info!(findings, machines, seconds, "{message}");
}
