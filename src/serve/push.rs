//! Pushes the metrics to a Pushgateway, as two groups. Every pass replaces the group that says how it went;
//! only a completed pass replaces the findings, so resolved ones vanish and a failure keeps the last success.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use reqwest::{Client, Method, Url, redirect};

use crate::model::{AUDITOR, Failure, Health, Report, text, with_causes};
use crate::report::metrics::{self, Run};

const DEADLINE: Duration = Duration::from_secs(15);
/// Stands for the cluster's name when the pass failed before learning it.
const UNKNOWN: &str = "unknown";
/// Stands for the name of a cluster that has none, as a Cluster API management cluster may not.
const UNNAMED: &str = "unnamed";

pub struct Gateway {
    url: Url,
    client: Client,
}

impl Gateway {
    /// The URL may hold a password, so no message repeats it.
    pub fn new(url: &str) -> Result<Self, Failure> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Failure::Input("--push-gateway needs a URL such as http://pushgateway:9091".to_owned())
        })?;
        let client = Client::builder()
            .timeout(DEADLINE)
            .redirect(redirect::Policy::none())
            .build();
        Ok(Self {
            url,
            client: client.map_err(|error| {
                Failure::Runtime(format!("cannot set up TLS: {}", with_causes(&error)))
            })?,
        })
    }

    /// `report` is the latest that completed, which names the cluster even if this run failed.
    pub async fn push(&self, report: Option<&Report>, run: &Run) -> Result<(), Failure> {
        let cluster = report.map_or(UNKNOWN, |report| {
            if report.cluster.is_empty() {
                UNNAMED
            } else {
                &report.cluster
            }
        });
        if run.succeeded
            && let Some(report) = report
        {
            self.send(Method::PUT, cluster, "findings", metrics::of_report(report))
                .await?;
            self.send(Method::DELETE, UNKNOWN, "run", String::new())
                .await?;
        }
        let health = report
            .filter(|_| run.succeeded)
            .map_or(Health::Unknown, Report::health);
        self.send(Method::PUT, cluster, "run", metrics::of_run(run, health))
            .await
    }

    async fn send(
        &self,
        method: Method,
        cluster: &str,
        group: &str,
        body: String,
    ) -> Result<(), Failure> {
        let failed = |why: String| {
            Failure::Runtime(format!(
                "cannot push to {}: {why}",
                self.url.origin().ascii_serialization()
            ))
        };
        let mut url = self.url.clone();
        let cluster = BASE64_URL_SAFE.encode(cluster);
        let path = [
            "metrics",
            "job",
            AUDITOR,
            "cluster_name@base64",
            &cluster,
            "group",
            group,
        ];
        url.path_segments_mut()
            .map_err(|()| failed("it is not a URL".to_owned()))?
            .pop_if_empty()
            .extend(path);
        let request = self
            .client
            .request(method, url)
            .header("Content-Type", "text/plain; version=0.0.4")
            .body(body);
        let mut reply = request
            .send()
            .await
            .map_err(|error| failed(with_causes(&error.without_url())))?;
        if reply.status().is_success() {
            return Ok(());
        }
        let words = reply.chunk().await.ok().flatten().unwrap_or_default();
        Err(failed(format!(
            "it answered {}: {}",
            reply.status(),
            text::clip(&String::from_utf8_lossy(&words))
        )))
    }
}
