//! [`Cluster`] on a real API server. Lists are read page by page straight into the model.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList, ListMeta};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::clock::Clock;
use super::paths::{self, escape};
use super::{Cluster, Document, Filter, Listing, Query, ReadError, Secret, writes};
use crate::decide::{ClusterWrite, Permit};
use crate::model::{Source, Timestamp, WriteError, text, with_causes};
use crate::{ingest, progress};

const PAGE_SIZE: usize = 500;
const SAMPLE_SIZE: usize = 20;
const MAX_PAGES: usize = 2000;
const LARGEST_REPLY: usize = 256 << 20;
const READ_DEADLINE: Duration = Duration::from_secs(60);
/// Well inside the Lease's duration.
const WRITE_DEADLINE: Duration = Duration::from_secs(20);
const READ_TRIES: u32 = 3;

pub struct Kube {
    client: kube::Client,
    server: String,
    clock: Clock,
}

struct Reply {
    status: StatusCode,
    body: Bytes,
}

impl Reply {
    fn message(&self) -> String {
        let status: Option<Value> = serde_json::from_slice(&self.body).ok();
        let message = status.as_ref().and_then(|status| status.get("message")?.as_str());
        message.map_or_else(|| format!("the API server answered {}", self.status), text::clip)
    }
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    items: Vec<&'a RawValue>,
    metadata: ListMeta,
}

impl Kube {
    pub fn new(client: kube::Client, server: String) -> Self {
        Self { client, server, clock: Clock::default() }
    }

    async fn send(&self, request: http::request::Builder, body: Vec<u8>, deadline: Duration) -> Result<Reply, String> {
        let exchange = async {
            let request = request.header("Accept", "application/json").header("User-Agent", crate::model::AUDITOR);
            let request = request.body(body.into()).map_err(|error| error.to_string())?;
            let (head, body) = self.client.send(request).await.map_err(|error| with_causes(&error))?.into_parts();
            if let Some(date) = head.headers.get("Date").and_then(|date| date.to_str().ok()) {
                self.clock.observe(date);
            }
            let body = Limited::new(body, LARGEST_REPLY).collect().await.map_err(|error| with_causes(&*error))?;
            Ok(Reply { status: head.status, body: body.to_bytes() })
        };
        let outcome =
            tokio::time::timeout(deadline, exchange).await.unwrap_or_else(|_| Err("no answer in time".to_owned()));
        outcome.map_err(|why| format!("cannot reach the API server at {}: {}", self.server, text::clip(&why)))
    }

    async fn read(&self, path: &str) -> Result<Bytes, ReadError> {
        let mut tries = 0;
        let reply = loop {
            let reply = self.send(Request::get(path), Vec::new(), READ_DEADLINE).await;
            tries += 1;
            let may_pass = reply.as_ref().map_or(true, |it| matches!(it.status.as_u16(), 429 | 500 | 502..=504));
            if !may_pass || tries == READ_TRIES {
                break reply.map_err(ReadError::Failed)?;
            }
            tokio::time::sleep(Duration::from_millis(400) * tries).await;
        };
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

    async fn read_json<T: DeserializeOwned>(&self, path: &str) -> Result<T, ReadError> {
        serde_json::from_slice(&self.read(path).await?).map_err(|_| self.nonsense())
    }

    fn nonsense(&self) -> ReadError {
        ReadError::Failed(format!("{} does not answer as a Kubernetes API server does", self.server))
    }

    async fn change(&self, method: Method, path: &str, body: &Value) -> Result<Value, WriteError> {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let names_old_object = method != Method::POST;
        let request = Request::builder().method(method).uri(path).header("Content-Type", content_type);
        let reply =
            self.send(request, body.to_string().into_bytes(), WRITE_DEADLINE).await.map_err(WriteError::Unsure)?;
        match reply.status.as_u16() {
            200..=299 => Ok(serde_json::from_slice(&reply.body).unwrap_or_default()),
            409 => Err(WriteError::Conflict(reply.message())),
            404 if names_old_object => Err(WriteError::Conflict(reply.message())),
            400 | 403 | 404 | 422 => Err(WriteError::Refused(reply.message())),
            _ => Err(WriteError::Unsure(reply.message())),
        }
    }

    /// The API version and plural to list. Discovery is open to everyone, so unlike a list it tells
    /// a kind that is not served from one that is forbidden.
    async fn locate(&self, query: Query<'_>) -> Result<(String, String), ReadError> {
        let home = paths::home_of(query.source);
        if home.group.is_empty() {
            return Ok(("v1".to_owned(), home.plural.to_owned()));
        }
        let group: APIGroup = self.read_json(&format!("/apis/{}", home.group)).await?;
        let Filter::OfKind(kind) = query.filter else {
            let served = |version: &&str| group.versions.iter().find(|it| it.version == *version);
            let version = home.versions.iter().find_map(served).ok_or_else(|| match query.source {
                Source::ClusterApiMachines => {
                    ReadError::Failed(format!("{} is served in no version that this release knows", home.group))
                }
                _ => ReadError::NotFound,
            })?;
            return Ok((version.group_version.clone(), home.plural.to_owned()));
        };
        for version in &group.versions {
            let served: APIResourceList =
                self.read_json(&format!("/apis/{}/{}", home.group, escape(&version.version))).await?;
            if let Some(resource) = served.resources.into_iter().find(|it| it.kind == kind && !it.name.contains('/')) {
                return Ok((version.group_version.clone(), resource.name));
            }
        }
        Err(ReadError::NotFound)
    }

    async fn read_pages(&self, query: Query<'_>, collection: &str) -> Result<Listing, ReadError> {
        let parameters = match query.filter {
            Filter::Sample => format!("limit={SAMPLE_SIZE}"),
            Filter::OnNode(node) => {
                format!("limit={PAGE_SIZE}&fieldSelector={}", escape(&format!("spec.nodeName={node}")))
            }
            _ if query.source == Source::Events => {
                format!("limit={PAGE_SIZE}&fieldSelector=involvedObject.kind%3DMachine")
            }
            _ => format!("limit={PAGE_SIZE}"),
        };
        let mut listing = Listing::default();
        let mut path = format!("{collection}?{parameters}");
        for number in 0..MAX_PAGES {
            let body = self.read(&path).await.map_err(|error| match error {
                // Only the first page can say that the kind is not served.
                ReadError::NotFound if number > 0 => ReadError::Failed("a page of the list is missing".to_owned()),
                other => other,
            })?;
            let page: Page<'_> = serde_json::from_slice(&body).map_err(|_| self.nonsense())?;
            page.items.into_iter().for_each(|item| listing.add(query.source, item.get().as_bytes()));
            progress::show(|| format!("Reading {}: {}", query.source, listing.objects.len()));
            match text::non_empty(page.metadata.continue_).filter(|_| !matches!(query.filter, Filter::Sample)) {
                Some(token) => path = format!("{collection}?{parameters}&continue={}", escape(&token)),
                None => return Ok(listing),
            }
        }
        Err(ReadError::Failed(format!("the list did not end within {MAX_PAGES} pages")))
    }
}

impl Listing {
    fn add(&mut self, source: Source, json: &[u8]) {
        match ingest::parse(source, &mut serde_json::Deserializer::from_slice(json)) {
            Ok(object) => self.objects.extend(object),
            Err(error) => self
                .malformed
                .push(ingest::describe_malformed(&serde_json::from_slice(json).unwrap_or_default(), &error)),
        }
    }
}

#[async_trait]
impl Cluster for Kube {
    fn now(&self) -> Timestamp {
        self.clock.now()
    }

    async fn pause(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    async fn list(&self, query: Query<'_>) -> Result<Listing, ReadError> {
        let (api_version, plural) = self.locate(query).await?;
        let Filter::Named(name) = query.filter else {
            return self.read_pages(query, &paths::collection(&api_version, query.namespace, &plural)).await;
        };
        let mut listing = Listing::default();
        listing.add(query.source, &self.read(&paths::item(&api_version, query.namespace, &plural, name)).await?);
        Ok(listing)
    }

    async fn secret(&self, namespace: &str, name: &str) -> Result<Secret, ReadError> {
        #[derive(Deserialize)]
        struct Raw {
            metadata: kube::core::ObjectMeta,
            data: Option<BTreeMap<String, SecretString>>,
        }
        let Raw { metadata, data } = self.read_json(&paths::item("v1", namespace, "secrets", name)).await?;
        let decode = |value: SecretString| String::from_utf8(BASE64_STANDARD.decode(value.expose_secret()).ok()?).ok();
        Ok(Secret {
            version: format!("{}/{}", metadata.uid.unwrap_or_default(), metadata.resource_version.unwrap_or_default()),
            data: data.into_iter().flatten().filter_map(|(key, value)| Some((key, decode(value)?.into()))).collect(),
        })
    }

    async fn get(&self, kind: Document, namespace: &str, name: &str) -> Result<Value, ReadError> {
        let (api_version, plural) = kind.home();
        self.read_json(&paths::item(api_version, namespace, plural, name)).await
    }

    async fn put(&self, kind: Document, namespace: &str, object: &Value) -> Result<Value, WriteError> {
        let (api_version, plural) = kind.home();
        let field = |pointer: &str| object.pointer(pointer).and_then(Value::as_str);
        match field("/metadata/resourceVersion").and(field("/metadata/name")) {
            Some(name) => self.change(Method::PUT, &paths::item(api_version, namespace, plural, name), object).await,
            None => self.change(Method::POST, &paths::collection(api_version, namespace, plural), object).await,
        }
    }

    async fn write(&self, permit: Permit<ClusterWrite>) -> Result<(), WriteError> {
        let (method, path, body) = writes::request(&permit.spend())?;
        self.change(method, &path, &body).await.map(drop)
    }

    async fn may_patch(&self, machine: &crate::model::Meta) -> Result<bool, WriteError> {
        let review = serde_json::json!({"spec": {"resourceAttributes": {
            "verb": "patch", "group": "machine.openshift.io", "resource": "machines",
            "namespace": machine.namespace, "name": machine.name,
        }}});
        let answer =
            self.change(Method::POST, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review).await?;
        Ok(answer.pointer("/status/allowed") == Some(&Value::Bool(true)))
    }

    async fn workload(&self, kubeconfig: &SecretString) -> Result<Arc<dyn Cluster>, ReadError> {
        super::connect::connect_untrusted(kubeconfig.expose_secret()).await
    }
}
