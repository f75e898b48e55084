//! The requests to Compute Engine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;

use super::instance::Vm;
use super::login::Account;
use crate::decide::{CloudWrite, Permit};
use crate::model::{Instance, Trouble, TroubleKind, WriteError, text};
use crate::provider::http::{Http, Options, Reply, Resend, join};
use crate::provider::session::Session;
use crate::provider::wait::PATIENCE;
use crate::provider::{Access, Cloud, Opened, Page};

const POLL_EVERY: Duration = Duration::from_secs(1);

pub fn open(access: &Access) -> Opened {
    let account = Account::read(access)?;
    let of_cluster = access.infrastructure.places.iter().map(|(project, _)| project);
    let project = [&access.scope.account, &account.project].into_iter().chain(of_cluster).find(|it| !it.is_empty());
    let no_project = || Trouble::credentials("nothing names the project; set clouds.gcp.account in the config file");
    Ok(Arc::new(Gcp {
        project: project.ok_or_else(no_project)?.to_ascii_lowercase(),
        account,
        http: Http::new(access, Options { is_throttled: Some(is_throttled), ..Options::default() })?,
        session: Session::default(),
        cluster: access.cluster.clone(),
    }))
}

struct Gcp {
    http: Http,
    account: Account,
    session: Session<SecretString>,
    project: String,
    cluster: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    kind: String,
    #[serde(default)]
    items: BTreeMap<String, Zone>,
    next_page_token: Option<String>,
    #[serde(default)]
    unreachables: Vec<String>,
    warning: Option<Notice>,
}

#[derive(Deserialize)]
struct Zone {
    #[serde(default)]
    instances: Vec<Vm>,
    warning: Option<Notice>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Notice {
    code: String,
    message: String,
}

#[derive(Deserialize)]
struct Operation {
    name: String,
    status: String,
    error: Option<Errors>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Errors {
    errors: Vec<Notice>,
}

impl Listing {
    /// A reply of 200 can still leave zones out.
    fn gap(&self) -> Option<String> {
        if !self.unreachables.is_empty() {
            return Some(format!("Compute Engine could not reach {}", text::list(&self.unreachables)));
        }
        let mut warnings = self.items.values().map(|zone| &zone.warning).chain([&self.warning]).flatten();
        let Notice { code, message } = warnings.find(|it| it.code != "NO_RESULTS_ON_PAGE")?;
        Some(format!("Compute Engine's list came with the warning {code}: {message}"))
    }
}

/// The reason and the message of an error with this status.
fn fault(reply: &Reply, status: StatusCode) -> Option<(String, String)> {
    let body: Value = serde_json::from_slice(&Some(reply).filter(|it| it.status == status)?.body).ok()?;
    let field = |pointer| Some(body.pointer(pointer)?.as_str()?.to_owned());
    field("/error/errors/0/reason").zip(field("/error/message"))
}

fn is_throttled(reply: &Reply) -> bool {
    fault(reply, StatusCode::FORBIDDEN)
        .is_some_and(|(reason, _)| reason.to_ascii_lowercase().ends_with("ratelimitexceeded"))
}

/// A VM's project, zone and name.
fn place(id: &str) -> Result<[&str; 3], Trouble> {
    let parts: Vec<&str> = id.split('/').collect();
    parts.try_into().map_err(|_| Trouble::incomplete(format!("{id} is not a project, a zone and a name")))
}

impl Gcp {
    async fn send(&self, method: Method, path: &[&str], query: &[(&str, &str)]) -> Result<Reply, Trouble> {
        let resend = if method == Method::GET { Resend::OnFailure } else { Resend::Never };
        let url = join(&self.account.compute, path)?;
        let request = |token: &SecretString| {
            Ok(self.http.request(method.clone(), url.clone()).query(query).bearer_auth(token.expose_secret()))
        };
        let log_in = || self.account.log_in(&self.http);
        if !self.account.is_key() {
            return self.session.send(&self.http, log_in, resend, request).await;
        }
        let reply = self.http.send(request(&*self.session.get(log_in).await?)?, resend).await?;
        match reply.status {
            StatusCode::UNAUTHORIZED => Err(reply.trouble_of(TroubleKind::LoginRejected)),
            _ => Ok(reply),
        }
    }

    fn instance(&self, reply: &Reply, vm: Vm) -> Result<Instance, Trouble> {
        vm.into_instance(&self.cluster).ok_or_else(|| reply.nonsense("an instance has a malformed selfLink"))
    }

    /// Fails only if the operation does. One that cannot be read, or is slow, is left for a later read to judge.
    async fn follow(&self, project: &str, zone: &str, mut reply: Reply) -> Result<(), WriteError> {
        let began = Instant::now();
        while let Ok(Operation { name, status, error }) = reply.json() {
            if let Some(Errors { errors }) = error {
                let why = text::list(errors.iter().map(|it| format!("{}: {}", it.code, it.message)));
                return Err(reply.nonsense(&format!("the deletion ended in an error: {why}")).into());
            }
            if status == "DONE" || began.elapsed() > PATIENCE {
                break;
            }
            tokio::time::sleep(POLL_EVERY).await;
            match self.send(Method::GET, &["projects", project, "zones", zone, "operations", &name], &[]).await {
                Ok(next) => reply = next,
                Err(_) => break,
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Cloud for Gcp {
    async fn page(&self, name: Option<&str>, cursor: Option<&str>) -> Result<Page<Instance>, Trouble> {
        // Any other name could be read as filter syntax, so it narrows nothing.
        let plain = name.filter(|name| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-'));
        let filter = plain.map(|name| format!("name = \"{name}\""));
        let mut query = vec![("maxResults", "500"), ("returnPartialSuccess", "true")];
        query.extend(filter.as_deref().map(|filter| ("filter", filter)));
        query.extend(cursor.map(|token| ("pageToken", token)));
        let reply = self.send(Method::GET, &["projects", &self.project, "aggregated", "instances"], &query).await?;
        let listing: Listing = reply.json()?;
        if listing.kind != "compute#instanceAggregatedList" {
            return Err(reply.nonsense("the reply is not a list of instances"));
        }
        let gap = listing.gap();
        let vms = listing.items.into_values().flat_map(|zone| zone.instances);
        let instances = vms.map(|vm| self.instance(&reply, vm)).collect::<Result<_, _>>()?;
        Ok(Page { gap, ..Page::new(instances, listing.next_page_token) })
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, Trouble> {
        let [project, zone, name] = place(id)?;
        let path = ["projects", project, "zones", zone, "instances", name];
        let reply = self.send(Method::GET, &path, &[]).await?;
        // A missing project or zone has the same status and reason, and names only itself.
        let denial = fault(&reply, StatusCode::NOT_FOUND).filter(|(reason, _)| reason == "notFound");
        if denial.is_some_and(|(_, message)| message.contains(&format!("'{}'", path.join("/")))) {
            return Ok(Vec::new());
        }
        let vm = self.instance(&reply, reply.json()?)?;
        if project != self.project {
            return Err(reply.nonsense("the instance is in another project"));
        }
        Ok(vec![vm])
    }

    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let CloudWrite::Delete(vm) = permit.spend() else {
            return Err(WriteError::Refused("on Compute Engine only instances are deleted".to_owned()));
        };
        let [project, zone, _] = place(&vm.id)?;
        // By number, since the name may have passed to a new VM.
        let path = ["projects", project, "zones", zone, "instances", &vm.incarnation];
        let reply = self.send(Method::DELETE, &path, &[]).await?;
        reply.accepted()?;
        self.follow(project, zone, reply).await
    }
}
