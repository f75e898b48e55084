//! The clusters' marks: a tag `ID` in a category `openshift-ID`. Tags have their own API and their own login.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::soap::Soap;
use crate::clouds::http::{Reply, Resend, join};
use crate::clouds::session::{Login, Session};
use crate::model::{CloudError, CloudErrorKind, Instance};

const AT_ONCE: usize = 4;
const SESSION_HEADER: &str = "vmware-api-session-id";
/// Spares each page and look-up the wait for a tagging service that is down.
const REST_AFTER_OUTAGE: Duration = Duration::from_secs(60);

pub struct Tags {
    cluster: String,
    session: Session<Token>,
    /// Tags and categories by id, so that a listing reads each once.
    known: Mutex<BTreeMap<String, Named>>,
    down_since: Mutex<Option<Instant>>,
    /// Why the last try to read them failed.
    error: Mutex<Option<CloudError>>,
}

struct Token {
    secret: SecretString,
    flavor: Flavor,
}

/// vCenter has had `/rest` since 6.5, and deprecated it for `/api` in 7.0 U2.
#[derive(Clone, Copy, PartialEq)]
enum Flavor {
    Rest,
    Api,
}

impl Flavor {
    fn session_url(self, root: &Url) -> Result<Url, CloudError> {
        join(
            root,
            if self == Self::Rest {
                &["rest", "com", "vmware", "cis", "session"]
            } else {
                &["api", "session"]
            },
        )
    }

    fn tagging_url(self, root: &Url, path: &[&str]) -> Result<Url, CloudError> {
        let prefix: &[&str] = if self == Self::Rest {
            &["rest", "com", "vmware"]
        } else {
            &["api"]
        };
        join(root, &[prefix, &["cis", "tagging"], path].concat())
    }
}

#[derive(Clone, Deserialize)]
struct Named {
    name: String,
    category_id: Option<String>,
}

#[derive(Deserialize)]
struct Attached {
    object_id: ObjectId,
    tag_ids: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ObjectId {
    id: String,
}

/// `/rest` wraps each result in `value`.
fn result<T: DeserializeOwned>(reply: &Reply) -> Result<T, CloudError> {
    let mut body: Value = reply.json()?;
    let result = body.get_mut("value").map(Value::take).unwrap_or(body);
    serde_json::from_value(result).map_err(|_| reply.nonsense("unexpected JSON"))
}

impl Tags {
    pub fn new(cluster: String) -> Self {
        Self {
            cluster,
            session: Session::default(),
            known: Mutex::default(),
            down_since: Mutex::default(),
            error: Mutex::default(),
        }
    }

    /// Makes the next request read every tag's name again.
    pub async fn forget_names(&self) {
        self.known.lock().await.clear();
    }

    pub async fn error(&self) -> Option<CloudError> {
        self.error.lock().await.clone()
    }

    /// Where the tags cannot be read, the VMs come back with their marks unknown.
    pub async fn mark(&self, soap: &Soap, vms: Vec<Instance>) -> Result<Vec<Instance>, CloudError> {
        if vms.is_empty()
            || self
                .down_since
                .lock()
                .await
                .is_some_and(|time| time.elapsed() < REST_AFTER_OUTAGE)
        {
            return Ok(vms);
        }
        let marks = self.marks_on(soap, &vms).await;
        *self.error.lock().await = marks.as_ref().err().cloned();
        match marks {
            Ok(marks) => {
                let of = |vm: &Instance| {
                    marks
                        .get(&vm.incarnation)
                        .into_iter()
                        .flatten()
                        .map(String::as_str)
                };
                Ok(vms
                    .into_iter()
                    .map(|vm| (of(&vm), vm))
                    .map(|(its, vm)| vm.marked(&self.cluster, its))
                    .collect())
            }
            Err(error) if error.kind == CloudErrorKind::LoginRejected => Err(error),
            Err(error) => {
                tracing::warn!(
                    "vSphere's tags could not be read, so no VM counts as marked: {error}"
                );
                if error.kind == CloudErrorKind::Unreachable {
                    *self.down_since.lock().await = Some(Instant::now());
                }
                Ok(vms)
            }
        }
    }

    /// The names of clusters, by managed object reference.
    async fn marks_on(
        &self,
        soap: &Soap,
        vms: &[Instance],
    ) -> Result<BTreeMap<String, Vec<String>>, CloudError> {
        let objects: Vec<Value> = vms
            .iter()
            .map(|vm| json!({"type": "VirtualMachine", "id": vm.incarnation}))
            .collect();
        let reply = self.send(soap, |flavor| {
            let mut url = flavor.tagging_url(&soap.vcenter.url, &["tag-association"])?;
            let tilde = if flavor == Flavor::Rest { "~" } else { "" };
            url.set_query(Some(&format!(
                "{tilde}action=list-attached-tags-on-objects"
            )));
            Ok(soap
                .http
                .request(Method::POST, url)
                .json(&json!({"object_ids": objects})))
        });
        let attached: Vec<Attached> = result::<Option<_>>(&reply.await?)?.unwrap_or_default();
        let ids: BTreeSet<String> = attached
            .iter()
            .flat_map(|object| object.tag_ids.iter().flatten().cloned())
            .collect();
        let reads = stream::iter(ids).map(|id| async move {
            self.cluster_of(soap, &id)
                .await
                .map(|cluster| (id, cluster))
        });
        let clusters: BTreeMap<String, Option<String>> =
            reads.buffer_unordered(AT_ONCE).try_collect().await?;
        let marks = |ids: Vec<String>| {
            ids.iter()
                .filter_map(|id| clusters.get(id).cloned().flatten())
                .collect()
        };
        Ok(attached
            .into_iter()
            .map(|object| {
                (
                    object.object_id.id,
                    marks(object.tag_ids.unwrap_or_default()),
                )
            })
            .collect())
    }

    async fn cluster_of(&self, soap: &Soap, tag_id: &str) -> Result<Option<String>, CloudError> {
        let tag = self.named(soap, "tag", tag_id).await?;
        // The machine controller finds its own tag by name alone.
        if tag.name == self.cluster {
            return Ok(Some(tag.name));
        }
        let category = self
            .named(
                soap,
                "category",
                tag.category_id.as_deref().unwrap_or_default(),
            )
            .await?;
        Ok(Some(tag.name).filter(|name| category.name.strip_prefix("openshift-") == Some(name)))
    }

    async fn named(&self, soap: &Soap, kind: &str, id: &str) -> Result<Named, CloudError> {
        if let Some(known) = self.known.lock().await.get(id) {
            return Ok(known.clone());
        }
        let reply = self.send(soap, |flavor| {
            let segment = if flavor == Flavor::Rest {
                format!("id:{id}")
            } else {
                id.to_owned()
            };
            Ok(soap.http.request(
                Method::GET,
                flavor.tagging_url(&soap.vcenter.url, &[kind, &segment])?,
            ))
        });
        let named: Named = result(&reply.await?)?;
        self.known.lock().await.insert(id.to_owned(), named.clone());
        Ok(named)
    }

    async fn send(
        &self,
        soap: &Soap,
        request: impl Fn(Flavor) -> Result<RequestBuilder, CloudError>,
    ) -> Result<Reply, CloudError> {
        let request = |token: &Token| {
            Ok(request(token.flavor)?.header(SESSION_HEADER, token.secret.expose_secret()))
        };
        self.session
            .send(&soap.http, || log_in(soap), Resend::OnFailure, request)
            .await
    }

    pub async fn log_out(&self, soap: &Soap) {
        let Some(token) = self.session.take().await else {
            return;
        };
        let Ok(url) = token.flavor.session_url(&soap.vcenter.url) else {
            return;
        };
        let request = soap
            .http
            .request(Method::DELETE, url)
            .header(SESSION_HEADER, token.secret.expose_secret());
        let _ = soap.http.send(request, Resend::Never).await;
    }
}

async fn log_in(Soap { http, vcenter, .. }: &Soap) -> Login<Token> {
    let (username, password) = (&vcenter.username, vcenter.password.expose_secret());
    http.conceal(&BASE64_STANDARD.encode(format!("{username}:{password}")));
    let ask = |flavor: Flavor| async move {
        let request = http.request(Method::POST, flavor.session_url(&vcenter.url)?);
        Ok::<_, CloudError>((
            flavor,
            http.send(
                request.basic_auth(username, Some(password)),
                Resend::OnFailure,
            )
            .await?,
        ))
    };
    let (flavor, reply) = match ask(Flavor::Rest).await? {
        (_, reply) if reply.status == StatusCode::NOT_FOUND => ask(Flavor::Api).await?,
        answered => answered,
    };
    if reply.status == StatusCode::UNAUTHORIZED {
        return Err(reply.error_of(CloudErrorKind::LoginRejected));
    }
    let secret: String = result(&reply)?;
    http.conceal(&secret);
    Ok((
        Token {
            secret: secret.into(),
            flavor,
        },
        None,
    ))
}
