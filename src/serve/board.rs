//! What the daemon shows: the last pass that completed, and how the latest one went.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::sync::watch;

use super::routes::{Published, Render};
use crate::engine::Passes;
use crate::model::{Audited, ClusterId, Filter, Health, Policy, Report, SourceReport};
use crate::report::metrics::{self, Run};
use crate::report::{self, html};

pub struct Board {
    pub interval: Duration,
    publisher: watch::Sender<Published>,
    /// The last look at each workload cluster that has looks of its own, and at the audited cluster.
    looks: BTreeMap<ClusterId, Arc<Audited>>,
    /// All of those as one, where there are several.
    merged: Option<Arc<Audited>>,
    /// The last that completed. A failed pass leaves its findings standing, so that no page resolves unseen.
    run: Option<Run>,
}

impl Board {
    pub fn new(interval: Duration) -> (Self, watch::Receiver<Published>) {
        let (publisher, published) = watch::channel(Published {
            metrics: metrics::of_process(interval).into(),
            page: html::render_status(None, Some("The first pass is running.")).into(),
            report: None,
        });
        (
            Self {
                interval,
                publisher,
                looks: BTreeMap::new(),
                merged: None,
                run: None,
            },
            published,
        )
    }

    fn audited(&self) -> Option<&Arc<Audited>> {
        self.merged.as_ref().or(self.looks.values().next())
    }

    pub fn report(&self) -> Option<&Report> {
        self.audited().map(|audited| &audited.report)
    }

    pub fn last_run(&self) -> Option<&Run> {
        self.run.as_ref()
    }

    pub fn take_looks(&mut self, passes: &Passes<'_>, policy: &Policy) {
        let mut earlier = std::mem::take(&mut self.looks);
        for (cluster, look) in passes.looks() {
            let mut audited = earlier.remove(cluster);
            if let Some(look) = look {
                let hosts = look.reading.host_records(policy);
                audited = Some(Audited::new(look.report.clone(), hosts, &Filter::default()).into());
            }
            self.looks
                .extend(audited.map(|audited| (cluster.clone(), audited)));
        }
    }

    pub fn show_pass(&mut self, run: &Run) {
        self.merged = None;
        if self.looks.len() > 1 {
            let report = Report::of_all(self.looks.values().map(|look| look.report.clone()));
            let hosts = self
                .looks
                .values()
                .flat_map(|look| look.hosts.clone())
                .collect();
            self.merged =
                report.map(|report| Audited::new(report, hosts, &Filter::default()).into());
        }
        self.run = Some(run.clone());
        self.publish(None, run);
    }

    pub fn show_failure(&self, notice: &str, run: &Run) {
        self.publish(Some(notice), run);
    }

    /// After a pass that failed, the last report still has its findings, and is never `well`.
    fn shown(&self, notice: Option<&str>) -> Option<Arc<Audited>> {
        let mut audited = self.audited()?.clone();
        if let Some(notice) = notice {
            let source = SourceReport::failed("latest-pass", notice).hiding_health();
            Arc::make_mut(&mut audited).report.sources.push(source);
        }
        Some(audited)
    }

    fn publish(&self, notice: Option<&str>, run: &Run) {
        let shown = self.shown(notice);
        let health = shown
            .as_ref()
            .map_or(Health::Unknown, |shown| shown.report.health());
        let page = html::render_status(shown.as_deref(), notice);
        let json = shown
            .map(|audited| -> Render { Box::new(move || report::json(&audited.report).into()) });
        self.publisher.send_replace(Published {
            metrics: (self.report().map(metrics::of_report).unwrap_or_default()
                + &metrics::of_run(run, health))
                .into(),
            page: page.into(),
            report: json.map(LazyLock::new).map(Arc::new),
        });
    }
}
