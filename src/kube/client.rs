//! The requests to a real API server.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use kube::core::{ObjectList, PartialObjectMeta};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};

use super::change::Change;
use super::clock::Clock;
use super::documents::{Document, Documents, ReadError};
use super::origin::Origin;
use super::paths;
use super::silence::{PROBE_AFTER, PROBE_DEADLINE, Silence};
use crate::model::{AUDITOR, Timestamp, WriteError, text, with_causes};

const LARGEST_REPLY: usize = 256 << 20;
/// From a workload cluster, which is asked for smaller pages.
const LARGEST_UNTRUSTED_REPLY: usize = 16 << 20;
/// For a page of a list without which a pass fails.
pub(super) const ESSENTIAL_DEADLINE: Duration = Duration::from_secs(60);
/// For any other read. One that hangs must leave the lists fresh enough for a write.
pub(super) const READ_DEADLINE: Duration = Duration::from_secs(20);
/// Each takes a connection, which then stays open for a while.
const READS_AT_ONCE: usize = 16;
/// With a Permit's ten seconds, still well inside the Lease's duration.
const WRITE_DEADLINE: Duration = Duration::from_secs(20);
const READ_TRIES: u32 = 3;
/// A server that says when to come back is busy, not broken, and gets more tries.
const TRIES_WHEN_ASKED_TO_WAIT: u32 = 6;
/// One that asks for longer is left alone until the next pass.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Client {
    client: Mutex<kube::Client>,
    silence: Silence,
    slots: Semaphore,
    /// Its credentials were rejected, or no connection could be made, since they were last read.
    needs_reopening: AtomicBool,
    server: String,
    pub clock: Clock,
    /// Whoever wrote its kubeconfig chose the server, which may be no API server at all.
    pub(super) is_untrusted: bool,
    /// None for a client that lives for one pass.
    pub(super) origin: Option<Origin>,
    account: OnceCell<Option<String>>,
}

pub struct Secret {
    /// Changes whenever the Secret does.
    pub version: String,
    pub data: BTreeMap<String, SecretString>,
}

pub(super) struct Reply {
    pub status: StatusCode,
    retry_after: Option<Duration>,
    body: Bytes,
}

#[derive(Debug, thiserror::Error)]
enum NoReply {
    #[error("{0}")]
    Unreachable(String),
    /// The server answers other requests. Waiting as long again would only hold up the rest of the pass.
    #[error("{0}")]
    TooSlow(String),
}

impl Reply {
    fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    fn message(&self) -> String {
        let status = self.json();
        let message = status.get("message").and_then(Value::as_str);
        message.map_or_else(
            || format!("the API server answered {}", self.status),
            text::clip,
        )
    }

    /// A patch whose test failed gets a 422, as does one that admission refused. Only the second names the object.
    fn is_failed_test(&self) -> bool {
        let status = self.json();
        let is_from_admission = status.pointer("/details/name").is_some()
            || self.message().contains("admission webhook");
        self.status == StatusCode::UNPROCESSABLE_ENTITY && !is_from_admission
    }
}

impl Client {
    pub(super) fn new(client: kube::Client, server: String) -> Self {
        Self {
            client: client.into(),
            silence: Silence::default(),
            slots: Semaphore::new(READS_AT_ONCE),
            needs_reopening: AtomicBool::new(false),
            server,
            clock: Clock::default(),
            is_untrusted: false,
            origin: None,
            account: OnceCell::new(),
        }
    }

    pub(super) fn distrusting(self) -> Self {
        Self {
            is_untrusted: true,
            ..self
        }
    }

    pub fn is_on_loopback(&self) -> bool {
        let host = self
            .server
            .rsplit_once(':')
            .map_or(self.server.as_str(), |(host, _)| host);
        host == "localhost"
            || crate::reach::literal(host).is_some_and(|address| address.is_loopback())
    }

    fn connection(&self) -> MutexGuard<'_, kube::Client> {
        self.client.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn take_credentials_of(&self, other: &Self) {
        *self.connection() = other.connection().clone();
        self.needs_reopening.store(false, Ordering::Relaxed);
    }

    pub(super) fn needs_reopening(&self) -> bool {
        self.needs_reopening.load(Ordering::Relaxed)
    }

    pub fn silent_for(&self) -> Duration {
        self.silence.duration()
    }

    async fn send(
        &self,
        request: http::request::Builder,
        body: Vec<u8>,
        deadline: Duration,
    ) -> Result<Reply, NoReply> {
        let unreachable = |why: &str| {
            let (server, why) = (&self.server, text::clip(why));
            NoReply::Unreachable(format!("cannot reach the API server at {server}: {why}"))
        };
        if self.silence.is_given_up() {
            return Err(unreachable("no answer in time"));
        }
        let exchange = async {
            let request = request
                .header("Accept", "application/json")
                .header("User-Agent", AUDITOR);
            let request = request
                .body(body.into())
                .map_err(|error| error.to_string())?;
            let connection = self.connection().clone();
            let (head, body) = connection
                .send(request)
                .await
                .map_err(|error| with_causes(&error))?
                .into_parts();
            let header = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok());
            if let Some(date) = header("Date") {
                self.clock.observe(date);
            }
            let retry_after = header("Retry-After")
                .and_then(|seconds| seconds.trim().parse().ok())
                .map(Duration::from_secs);
            let largest = if self.is_untrusted {
                LARGEST_UNTRUSTED_REPLY
            } else {
                LARGEST_REPLY
            };
            // Frame by frame, so that a page is never held twice.
            let (mut frames, mut body) = (Limited::new(body, largest), Vec::new());
            while let Some(frame) = frames.frame().await {
                let frame = frame.map_err(|error| with_causes(&*error))?;
                body.extend_from_slice(frame.data_ref().map_or(&[], AsRef::as_ref));
            }
            let mut reply = Reply {
                status: head.status,
                retry_after,
                body: body.into(),
            };
            // What some other server says must not end up in a report.
            if self.is_untrusted
                && !reply.status.is_success()
                && reply.json().get("kind") != Some(&"Status".into())
            {
                reply.body.clear();
            }
            Ok(reply)
        };
        self.silence.asked();
        let outcome = tokio::select! {
            biased;
            outcome = tokio::time::timeout(deadline, exchange) => outcome,
            never = self.probe_while_waiting() => match never {},
        };
        let Ok(outcome): Result<Result<Reply, String>, _> = outcome else {
            self.silence.timed_out(deadline);
            return Err(if self.silence.is_given_up() {
                unreachable("no answer in time")
            } else {
                NoReply::TooSlow(format!(
                    "the API server at {} did not answer this request in time",
                    self.server
                ))
            });
        };
        self.silence.heard();
        if !outcome
            .as_ref()
            .is_ok_and(|reply| reply.status != StatusCode::UNAUTHORIZED)
        {
            self.needs_reopening.store(true, Ordering::Relaxed);
        }
        outcome.map_err(|why| unreachable(&why))
    }

    /// Any answer will do. The object is one that the server must read from its storage.
    async fn probe_while_waiting(&self) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(PROBE_AFTER / 2).await;
            self.silence.asked();
            let probe = Request::get(paths::item("v1", "", "namespaces", AUDITOR));
            if let Ok(probe) = probe.header("User-Agent", AUDITOR).body(Vec::new().into())
                && !self.is_untrusted
                && self.silence.begin_probe()
            {
                let connection = self.connection().clone();
                if let Ok(Ok(_)) =
                    tokio::time::timeout(PROBE_DEADLINE, connection.send(probe)).await
                {
                    self.silence.heard();
                }
            }
        }
    }

    /// The last reply, after trying again where that may help.
    pub(super) async fn send_read(
        &self,
        path: &str,
        deadline: Duration,
    ) -> Result<Reply, ReadError> {
        let mut tries = 0;
        // Only reads queue. A write goes out while its Permit stands.
        let _slot = self.slots.acquire().await;
        loop {
            let reply = self.send(Request::get(path), Vec::new(), deadline).await;
            tries += 1;
            let is_transient = match &reply {
                Ok(reply) => matches!(reply.status.as_u16(), 429 | 500 | 502..=504),
                Err(NoReply::Unreachable(_)) => true,
                Err(NoReply::TooSlow(_)) => false,
            };
            let (pause, most_tries) = match reply.as_ref().ok().and_then(|reply| reply.retry_after)
            {
                Some(asked) => (asked, TRIES_WHEN_ASKED_TO_WAIT),
                None => (Duration::from_millis(400) * tries, READ_TRIES),
            };
            if !is_transient
                || tries >= most_tries
                || pause > LONGEST_PAUSE
                || self.silence.is_given_up()
            {
                return reply.map_err(|error| ReadError::Failed(error.to_string()));
            }
            tokio::time::sleep(pause).await;
        }
    }

    pub(super) async fn read(&self, path: &str) -> Result<Bytes, ReadError> {
        self.body_of(self.send_read(path, READ_DEADLINE).await?)
    }

    pub(super) fn body_of(&self, reply: Reply) -> Result<Bytes, ReadError> {
        match reply.status.as_u16() {
            200 => Ok(reply.body),
            401 => Err(ReadError::Failed(format!(
                "the API server at {} rejected the credentials (Unauthorized); log in again",
                self.server
            ))),
            403 => Err(ReadError::Forbidden(reply.message())),
            404 => Err(ReadError::NotFound),
            _ => Err(ReadError::Failed(reply.message())),
        }
    }

    pub(super) async fn read_json<T: DeserializeOwned>(&self, path: &str) -> Result<T, ReadError> {
        serde_json::from_slice(&self.read(path).await?).map_err(|_| self.nonsense())
    }

    pub(super) fn nonsense(&self) -> ReadError {
        ReadError::Failed(format!(
            "{} does not answer as a Kubernetes API server does",
            self.server
        ))
    }

    /// Sent once, whatever comes of it.
    pub(super) async fn send_write(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Value, WriteError> {
        let is_patch = method == Method::PATCH;
        let content_type = if is_patch {
            "application/json-patch+json"
        } else {
            "application/json"
        };
        let names_old_object = method != Method::POST;
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header("Content-Type", content_type);
        let reply = self
            .send(request, body.to_string().into_bytes(), WRITE_DEADLINE)
            .await
            .map_err(|error| WriteError::Unsure(error.to_string()))?;
        // The server turned it away unread. The pause is kept here, so that whatever is sent next respects it.
        if reply.status == StatusCode::TOO_MANY_REQUESTS {
            tokio::time::sleep(
                reply
                    .retry_after
                    .unwrap_or(Duration::from_secs(1))
                    .min(LONGEST_PAUSE),
            )
            .await;
            return Err(WriteError::NotSent(reply.message()));
        }
        match reply.status.as_u16() {
            200..=299 => Ok(reply.json()),
            409 => Err(WriteError::Conflict(reply.message())),
            404 if names_old_object => Err(WriteError::Conflict(reply.message())),
            422 if is_patch && reply.is_failed_test() => Err(WriteError::Conflict(
                "a field that the decision rested on has changed".to_owned(),
            )),
            400 | 403 | 404 | 422 => Err(WriteError::Refused(reply.message())),
            _ => Err(WriteError::Unsure(reply.message())),
        }
    }

    pub async fn apply(&self, change: &Change) -> Result<(), WriteError> {
        self.send_write(change.method.clone(), &change.path(), &change.body)
            .await
            .map(drop)
    }

    pub async fn dry_run(&self, change: &Change) -> Result<(), WriteError> {
        let mut body = change.body.clone();
        // A delete that has a body takes its options from that alone.
        if let Some(options) = body.as_object_mut() {
            options.insert("dryRun".to_owned(), serde_json::json!(["All"]));
        }
        let path = format!("{}?dryRun=All", change.path());
        self.send_write(change.method.clone(), &path, &body)
            .await
            .map(drop)
    }

    /// The name of this account, on a server that tells it.
    pub async fn account(&self) -> Option<String> {
        self.account
            .get_or_init(|| self.ask_account())
            .await
            .clone()
    }

    async fn ask_account(&self) -> Option<String> {
        let path = paths::collection("authentication.k8s.io/v1", "", "selfsubjectreviews");
        let review = serde_json::json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let answer = self.send_write(Method::POST, &path, &review).await.ok()?;
        answer
            .pointer("/status/userInfo/username")?
            .as_str()
            .map(text::clip)
    }

    pub async fn secret(&self, namespace: &str, name: &str) -> Result<Secret, ReadError> {
        #[derive(Deserialize)]
        struct Raw {
            metadata: kube::core::ObjectMeta,
            data: Option<BTreeMap<String, SecretString>>,
        }
        let Raw { metadata, data } = self
            .read_json(&paths::item("v1", namespace, "secrets", name))
            .await?;
        let decode = |value: SecretString| {
            String::from_utf8(BASE64_STANDARD.decode(value.expose_secret()).ok()?).ok()
        };
        Ok(Secret {
            version: format!(
                "{}/{}",
                metadata.uid.unwrap_or_default(),
                metadata.resource_version.unwrap_or_default()
            ),
            data: data
                .into_iter()
                .flatten()
                .filter_map(|(key, value)| Some((key, decode(value)?.into())))
                .collect(),
        })
    }
}

#[async_trait]
impl Documents for Client {
    fn now(&self) -> Timestamp {
        self.clock.now()
    }

    async fn pause(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    async fn get(&self, kind: Document, namespace: &str, name: &str) -> Result<Value, ReadError> {
        let (api_version, plural) = kind.api_version_and_plural();
        self.read_json(&paths::item(api_version, namespace, plural, name))
            .await
    }

    async fn names(&self, kind: Document, namespace: &str) -> Result<Vec<String>, ReadError> {
        let (api_version, plural) = kind.api_version_and_plural();
        let list: ObjectList<PartialObjectMeta> = self
            .read_json(&paths::collection(api_version, namespace, plural))
            .await?;
        Ok(list
            .into_iter()
            .filter_map(|item| item.metadata.name)
            .collect())
    }

    async fn delete(
        &self,
        kind: Document,
        namespace: &str,
        object: &Value,
    ) -> Result<(), WriteError> {
        let (api_version, plural) = kind.api_version_and_plural();
        let field = |name: &str| object.get("metadata")?.get(name)?.as_str();
        let path = paths::item(
            api_version,
            namespace,
            plural,
            field("name").unwrap_or_default(),
        );
        let options = serde_json::json!({"preconditions": {"uid": field("uid"), "resourceVersion": field("resourceVersion")}});
        match field("name").and(field("resourceVersion")) {
            Some(_) => self
                .send_write(Method::DELETE, &path, &options)
                .await
                .map(drop),
            None => Err(WriteError::NotSent(
                "it has no name or resourceVersion".to_owned(),
            )),
        }
    }

    async fn put(
        &self,
        kind: Document,
        namespace: &str,
        object: &Value,
    ) -> Result<Value, WriteError> {
        let (api_version, plural) = kind.api_version_and_plural();
        let field = |pointer: &str| object.pointer(pointer).and_then(Value::as_str);
        let (method, path) = match field("/metadata/resourceVersion").and(field("/metadata/name")) {
            Some(name) => (
                Method::PUT,
                paths::item(api_version, namespace, plural, name),
            ),
            None => (
                Method::POST,
                paths::collection(api_version, namespace, plural),
            ),
        };
        // These are the auditor's own objects, and each put tests their version, so it is safe to send one again.
        for _ in 1..READ_TRIES {
            match self.send_write(method.clone(), &path, object).await {
                Err(WriteError::NotSent(_)) => {}
                result => return result,
            }
        }
        self.send_write(method, &path, object).await
    }
}
