//! Pushes the metrics to a Pushgateway, as two groups. Every pass replaces the group that says how it went;
//! only a completed pass replaces the findings, so resolved ones vanish and a failure keeps the last success.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use reqwest::{Client, Method, Url, redirect};

use crate::engine::Auditor;
use crate::model::{AUDITOR, Failure, Health, Report, text, with_causes};
use crate::report::metrics::{self, Run};

const DEADLINE: Duration = Duration::from_secs(15);
/// Stands for the cluster's name when the pass failed before learning it.
const UNKNOWN: &str = "unknown";
/// Stands for the name of a cluster that has none, as a Cluster API management cluster may not.
const UNNAMED: &str = "unnamed";

/// Before the second try and the third.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];

struct Refusal {
    why: String,
    may_pass: bool,
}

pub struct Gateway {
    url: Url,
    /// In place of the name that the cluster gives.
    push_as: Option<String>,
    client: Client,
}

impl Gateway {
    /// The URL may hold a password, so no message repeats it.
    pub fn new(url: &str, push_as: Option<String>) -> Result<Self, Failure> {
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
            push_as,
            client: client.map_err(|error| {
                Failure::Runtime(format!("cannot set up TLS: {}", with_causes(&error)))
            })?,
        })
    }

    /// A run that has no report asks the cluster for its name, so that the failure shows in that cluster's group.
    pub async fn push_for(
        &self,
        auditor: &Auditor,
        report: Option<&Report>,
        run: &Run,
    ) -> Result<(), Failure> {
        if report.is_some() || self.push_as.is_some() {
            return self.push(report, run).await;
        }
        let name = tokio::time::timeout(DEADLINE, auditor.cluster_name()).await;
        self.push_groups(name.ok().flatten().as_deref(), None, run)
            .await
    }

    /// `report` is the latest that completed, which names the cluster even if this run failed.
    pub async fn push(&self, report: Option<&Report>, run: &Run) -> Result<(), Failure> {
        let name = self
            .push_as
            .as_ref()
            .or(report.map(|report| &report.cluster));
        self.push_groups(name.map(String::as_str), report, run)
            .await
    }

    async fn push_groups(
        &self,
        name: Option<&str>,
        report: Option<&Report>,
        run: &Run,
    ) -> Result<(), Failure> {
        let cluster = match name {
            None => UNKNOWN,
            Some("") => UNNAMED,
            Some(name) => name,
        };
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
        let mut pauses = PAUSES.into_iter();
        loop {
            let Err(refusal) = self
                .send_once(method.clone(), url.clone(), body.clone())
                .await
            else {
                return Ok(());
            };
            match pauses.next().filter(|_| refusal.may_pass) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(failed(refusal.why)),
            }
        }
    }

    async fn send_once(&self, method: Method, url: Url, body: String) -> Result<(), Refusal> {
        let request = self
            .client
            .request(method, url)
            .header("Content-Type", "text/plain; version=0.0.4")
            .body(body);
        let mut reply = request.send().await.map_err(|error| Refusal {
            why: with_causes(&error.without_url()),
            may_pass: true,
        })?;
        let status = reply.status();
        if status.is_success() {
            return Ok(());
        }
        let words = reply.chunk().await.ok().flatten().unwrap_or_default();
        Err(Refusal {
            why: format!(
                "it answered {status}: {}",
                text::clip(&String::from_utf8_lossy(&words))
            ),
            may_pass: status.is_server_error() || status == http::StatusCode::TOO_MANY_REQUESTS,
        })
    }
}
