//! One auditor process: its connections, its name in the Leases, and its signal to stop.

use std::time::{Duration, Instant};

use super::read::Collector;
use super::stores::read_ledgers;
use crate::kube::{Wanted, kinds};
use crate::model::{ClusterId, Kind};
use crate::report::metrics::Run;
use crate::stop::Stop;

pub struct Auditor {
    pub collector: Collector,
    /// This process's name in the Lease.
    pub holder: String,
    pub stop: Stop,
}

impl Auditor {
    /// For a run whose pass failed. The name is empty for a cluster that has none.
    pub async fn cluster_name(&self) -> Option<String> {
        let (api, policy) = (&*self.collector.api, &self.collector.policy);
        let infrastructure = kinds::info(Kind::Infrastructure);
        let wanted = Wanted {
            group: infrastructure.group,
            kind: infrastructure.name,
            namespace: "",
            name: Some("cluster"),
        };
        let objects = api.objects(wanted).await.unwrap_or_default();
        let stated = objects
            .first()
            .and_then(|object| object.pointer("/status/infrastructureName")?.as_str());
        match stated {
            Some(name) => Some(name.to_owned()),
            None => Some(
                read_ledgers(api, policy, &ClusterId::Audited)
                    .await
                    .ok()??
                    .cluster,
            ),
        }
    }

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
