//! The one way to a cloud: deadlines, bounded retries and bodies, no redirects, and no secret in an error.

use super::resolver::Resolver;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, Method, Request, RequestBuilder, StatusCode, Url, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;

use super::access::Access;
use super::meter::Meter;
use super::tls;
use crate::decide::Expiry;
use crate::model::{CloudError, CloudErrorKind, Scope, Timestamp, WriteError, with_causes};

const TRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A cloud that asks for a longer pause is left alone until the next pass.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const LARGEST_BODY: usize = 64 << 20;
const SECRETS_REMEMBERED: usize = 64;

/// The keys of the cluster's ConfigMaps that hold what its machine controller trusts.
const CLUSTER_BUNDLES: [&str; 2] = ["ca-bundle.pem", "ca-bundle.crt"];

#[derive(Clone, Copy)]
pub enum Resend<'a> {
    /// A read: safe to send again.
    OnFailure,
    /// A logout or a dry run, which is not worth a second try.
    Never,
    /// A write: sent once, and only while its Permit stands.
    Permitted(&'a Expiry),
}

impl Resend<'_> {
    /// For the APIs in which every read is a GET and every write a DELETE.
    pub fn method(self) -> Method {
        match self {
            Self::OnFailure | Self::Never => Method::GET,
            Self::Permitted(_) => Method::DELETE,
        }
    }
}

#[derive(Default)]
pub struct Options<'a> {
    /// PEM certificates to trust beside the system's, the cluster's and the config file's.
    pub ca: Option<&'a str>,
    /// The cluster's own settings turn verification off. A CA in the config file turns it on again.
    pub insecure: bool,
    /// A public cloud: no cluster can choose its hosts, and its 500 is a passing fault, where a SOAP server's is an answer.
    pub is_public: bool,
    /// Recognises throttling that does not come as a 429.
    pub is_throttled: Option<fn(&Reply) -> bool>,
}

impl Options<'_> {
    pub fn public(is_throttled: Option<fn(&Reply) -> bool>) -> Self {
        Self {
            is_public: true,
            is_throttled,
            ..Self::default()
        }
    }
}

pub struct Http {
    client: Client,
    is_public: bool,
    scope: Scope,
    verifies: bool,
    resolver: Option<Resolver>,
    meter: Meter,
    is_throttled: Option<fn(&Reply) -> bool>,
    secrets: Secrets,
}

#[derive(Clone, Default)]
struct Secrets(Arc<Mutex<VecDeque<SecretString>>>);

impl Secrets {
    fn scrub(&self, text: &str) -> String {
        let secrets = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        secrets.iter().fold(text.to_owned(), |text, secret| {
            text.replace(secret.expose_secret(), "[hidden]")
        })
    }
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// The method and URL, without the query.
    asked: String,
    /// A namespace chose the server, which may be some other service, so its words stay out of errors.
    is_mute: bool,
    secrets: Secrets,
}

fn no_tls(error: &dyn std::error::Error) -> CloudError {
    CloudError::credentials(format!("cannot set up TLS: {}", with_causes(error)))
}

fn trust(access: &Access, from_secret: Option<&str>) -> Result<rustls::ClientConfig, CloudError> {
    let from_file = access.extra_ca.as_deref().unwrap_or_default();
    let mut trusted = tls::certificates_in(from_file);
    if trusted.is_empty() && from_file.contains("BEGIN CERTIFICATE") {
        return Err(CloudError::new(
            CloudErrorKind::Untrusted,
            "the config's caFile holds no valid PEM certificate",
        ));
    }
    let tenant = access.tenant.as_ref();
    let from_cluster = CLUSTER_BUNDLES
        .iter()
        .filter_map(|key| access.cloud_config.get(*key));
    let bundles = from_cluster
        .map(String::as_str)
        .chain(from_secret)
        .chain(tenant.and_then(|tenant| tenant.ca.as_deref()));
    trusted.extend(bundles.flat_map(tls::certificates_in));
    tls::trusting(
        trusted,
        tenant.and_then(|tenant| tenant.thumbprint.as_deref()),
    )
    .map_err(|error| no_tls(&error))
}

impl Http {
    pub fn new(access: &Access, options: Options<'_>) -> Result<Self, CloudError> {
        let builder = Client::builder()
            .user_agent(concat!("machine-auditor/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            .timeout(access.timeout);
        // A login outlives its pass, and hundreds of Clusters' idle connections would use up the file descriptors.
        let builder = match access.tenant {
            Some(_) => builder.pool_max_idle_per_host(0),
            None => builder,
        };
        let resolver = Resolver::of(access);
        let builder = match resolver.clone() {
            Some(resolver) => builder.dns_resolver(resolver),
            None => builder,
        };
        let is_insecure = options.insecure
            || access
                .tenant
                .as_ref()
                .is_some_and(|tenant| tenant.is_unverified);
        let verifies = !is_insecure || access.extra_ca.is_some();
        let builder = if verifies {
            builder.tls_backend_preconfigured(trust(access, options.ca)?)
        } else {
            builder.tls_danger_accept_invalid_certs(true)
        };
        let client = builder.build().map_err(|error| no_tls(&error))?;
        Ok(Self {
            client,
            is_public: options.is_public,
            scope: access.scope.clone(),
            verifies,
            resolver,
            meter: access.meter.clone(),
            is_throttled: options.is_throttled,
            secrets: Secrets::default(),
        })
    }

    /// Keeps a password or token out of every error, should the cloud echo it.
    pub fn conceal(&self, secret: &str) {
        let mut secrets = self
            .secrets
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let in_json = serde_json::Value::from(secret).to_string();
        let in_form = Url::parse_with_params("x:", [("", secret)]).ok();
        let in_form = in_form
            .as_ref()
            .and_then(|url| url.query()?.strip_prefix('='))
            .unwrap_or_default();
        for spelling in [secret, in_json.trim_matches('"'), in_form]
            .into_iter()
            .filter(|spelling| !spelling.is_empty())
        {
            secrets.retain(|known| known.expose_secret() != spelling);
            secrets.push_front(spelling.into());
        }
        secrets.truncate(SECRETS_REMEMBERED);
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    /// For a login's request, which is safe to send again.
    pub async fn post_form(&self, url: &Url, form: &[(&str, &str)]) -> Result<Reply, CloudError> {
        let request = self.request(Method::POST, url.clone()).form(form);
        self.send(request, Resend::OnFailure).await
    }

    /// Any status is a reply, but for throttling and a gateway's errors that outlast the retries.
    pub async fn send(
        &self,
        request: RequestBuilder,
        resend: Resend<'_>,
    ) -> Result<Reply, CloudError> {
        let request = request.build().map_err(|_| {
            CloudError::credentials("the credentials do not fit in an HTTP request")
        })?;
        if let Resend::Permitted(expiry) = resend {
            expiry
                .check()
                .map_err(|why| CloudError::new(CloudErrorKind::NotSent, why))?;
        }
        let mut tries = 0;
        loop {
            let copy = request
                .try_clone()
                .ok_or_else(|| CloudError::incomplete("a request cannot be copied"))?;
            let (error, asked_pause) = match self.send_once(copy).await {
                Ok(reply) => match self.transient_error(&reply) {
                    Some(kind) => (reply.error_of(kind), reply.retry_after()),
                    None => {
                        self.meter.count(self.scope.location.provider, "answered");
                        return Ok(reply);
                    }
                },
                Err(error) => (error, None),
            };
            self.meter.count(
                self.scope.location.provider,
                if error.kind == CloudErrorKind::Throttled {
                    "throttled"
                } else {
                    "failed"
                },
            );
            let pause = asked_pause
                .unwrap_or_else(|| (FIRST_PAUSE * 2u32.pow(tries)).mul_f64(1.0 + fastrand::f64()));
            tries += 1;
            if !matches!(resend, Resend::OnFailure)
                || tries >= TRIES
                || pause > LONGEST_PAUSE
                || matches!(
                    error.kind,
                    CloudErrorKind::Incomplete | CloudErrorKind::Untrusted
                )
            {
                return Err(error);
            }
            tokio::time::sleep(pause).await;
        }
    }

    fn transient_error(&self, reply: &Reply) -> Option<CloudErrorKind> {
        let status = reply.status.as_u16();
        let asks_for_pause = matches!(status, 413 | 503) && reply.headers.contains_key(RETRY_AFTER);
        if status == 429 || asks_for_pause || self.is_throttled.is_some_and(|test| test(reply)) {
            Some(CloudErrorKind::Throttled)
        } else {
            (matches!(status, 408 | 502..=504) || (status == 500 && self.is_public))
                .then_some(CloudErrorKind::Unreachable)
        }
    }

    async fn send_once(&self, request: Request) -> Result<Reply, CloudError> {
        let url = request.url();
        let asked = self.secrets.scrub(&format!(
            "{} {}{}",
            request.method(),
            url.origin().ascii_serialization(),
            url.path()
        ));
        let failed = |error: reqwest::Error| {
            let (kind, why) = match tls::refusal_in(&error) {
                Some(why) => (CloudErrorKind::Untrusted, why),
                None if error.is_timeout() => {
                    (CloudErrorKind::Unreachable, "no answer in time".to_owned())
                }
                None => (
                    CloudErrorKind::Unreachable,
                    with_causes(&error.without_url()),
                ),
            };
            CloudError::new(kind, self.secrets.scrub(&format!("{asked}: {why}")))
        };
        if let Some(resolver) = &self.resolver {
            let refused =
                |why: String| CloudError::new(CloudErrorKind::Untrusted, format!("{asked}: {why}"));
            resolver.check(url).await.map_err(refused)?;
        }
        let is_mute = !self.is_public
            && self
                .resolver
                .as_ref()
                .is_some_and(|resolver| !resolver.trusts(url));
        let origin = self.secrets.scrub(&url.origin().ascii_serialization());
        let is_verified = self.verifies && url.scheme() == "https";
        let mut response = self.client.execute(request).await.map_err(failed)?;
        self.meter.note_contact(&self.scope, origin, is_verified);
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > LARGEST_BODY {
                return Err(CloudError::incomplete(format!(
                    "{asked}: the reply is over {} MiB",
                    LARGEST_BODY >> 20
                )));
            }
            body.extend_from_slice(&chunk);
        }
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        tracing::debug!(request = asked, status = status.as_u16(), "cloud request");
        Ok(Reply {
            status,
            headers,
            body,
            asked,
            is_mute,
            secrets: self.secrets.clone(),
        })
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.header(RETRY_AFTER.as_str())?.trim();
        text.parse().map(Duration::from_secs).ok().or_else(|| {
            let time = jiff::fmt::rfc2822::DateTimeParser::new()
                .parse_timestamp(text)
                .ok()?;
            Some(
                time.duration_since(Timestamp::now())
                    .try_into()
                    .unwrap_or_default(),
            )
        })
    }

    /// The body of a successful reply. A parser's own message is left out, as it quotes what it read.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, CloudError> {
        if !self.status.is_success() {
            return Err(self.error());
        }
        serde_json::from_slice(&self.body).map_err(|error| {
            self.nonsense(&format!(
                "unexpected JSON at line {}, column {}",
                error.line(),
                error.column()
            ))
        })
    }

    /// For a reply that succeeded and cannot be understood.
    pub fn nonsense(&self, what: &str) -> CloudError {
        CloudError::incomplete(self.secrets.scrub(&format!("{}: {what}", self.asked)))
    }

    /// For a reply with a status that the caller did not want.
    pub fn error(&self) -> CloudError {
        self.error_of(match self.status.as_u16() {
            401 | 403 => CloudErrorKind::Credentials,
            300..=399 | 500.. => CloudErrorKind::Unreachable,
            _ => CloudErrorKind::Incomplete,
        })
    }

    pub fn error_of(&self, kind: CloudErrorKind) -> CloudError {
        let body = self.secrets.scrub(&String::from_utf8_lossy(&self.body));
        let words = match serde_json::from_str(&body)
            .ok()
            .as_ref()
            .and_then(message_in)
        {
            _ if self.status.is_redirection() => "a redirect, which is never followed".to_owned(),
            _ if self.is_mute => self
                .status
                .canonical_reason()
                .unwrap_or("an error")
                .to_owned(),
            Some(message) => self.secrets.scrub(message),
            None => body
                .split_whitespace()
                .take(80)
                .collect::<Vec<_>>()
                .join(" "),
        };
        CloudError::new(
            kind,
            format!("{} answered {}: {words}", self.asked, self.status.as_u16()),
        )
    }

    /// The outcome of a mutation. A 404 passes here, and proves nothing: the next read decides.
    pub fn accepted(&self) -> Result<(), WriteError> {
        match self.status.as_u16() {
            200..=299 | 404 => Ok(()),
            400 | 403 | 405 => Err(WriteError::Refused(self.error().detail)),
            _ => Err(self.error().into()),
        }
    }
}

/// The first `message` in an error body, however deep its cloud puts it.
fn message_in(value: &serde_json::Value) -> Option<&str> {
    match value {
        serde_json::Value::Object(fields) => fields
            .get("message")
            .and_then(|message| message.as_str())
            .or_else(|| fields.values().find_map(message_in)),
        serde_json::Value::Array(items) => items.iter().find_map(message_in),
        _ => None,
    }
}

/// `base` with more path segments, each escaped so that it stays one segment.
pub fn join(base: &Url, segments: &[&str]) -> Result<Url, CloudError> {
    let mut url = base.clone();
    let bad = || CloudError::incomplete("an id or name cannot be part of a URL");
    if segments
        .iter()
        .any(|segment| matches!(*segment, "" | "." | ".."))
    {
        return Err(bad());
    }
    url.path_segments_mut()
        .map_err(|()| bad())?
        .pop_if_empty()
        .extend(segments);
    Ok(url)
}
