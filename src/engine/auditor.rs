//! One auditor process: its connections, its name in the Leases, and its signal to stop.

use std::time::{Duration, Instant};

use super::read::Collector;
use crate::report::metrics::Run;
use crate::stop::Stop;

pub struct Auditor {
    pub collector: Collector,
    /// This process's name in the Lease.
    pub holder: String,
    pub stop: Stop,
}

impl Auditor {
    pub fn describe_run(&self, succeeded: bool, began: Instant, interval: Duration) -> Run {
        let (ended, cloud_requests) =
            (self.collector.api.now(), self.collector.clouds.meter.take());
        Run {
            succeeded,
            ended,
            duration: began.elapsed(),
            interval,
            cloud_requests,
        }
    }

    /// Ends the cloud logins.
    pub async fn close(&self) {
        let _ = tokio::time::timeout(
            Duration::from_secs(5),
            self.collector.clouds.keep_only(|_| false),
        )
        .await;
    }
}
