//! The requests to Compute Engine.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::instance::Vm;
use super::login::Account;
use super::operations::{Errors, Notice, Operations};
use crate::clouds::access::Access;
use crate::clouds::cloud::{DeleteRight, Opened, Page, VmActor, VmLister};
use crate::clouds::http::{Http, Options, Reply, Resend, join};
use crate::clouds::session::Session;
use crate::decide::{CloudWrite, Permit};
use crate::model::Activity;
use crate::model::VmIdentity;
use crate::model::{CloudError, CloudErrorKind, Instance, ListingNotes, WriteError, text};
use crate::polling::{self, Progress};

pub fn open(access: &Access) -> Opened {
    let account = Account::read(access)?;
    let project = access.account_among([&access.scope.location.account, &account.project]);
    let no_project = || {
        CloudError::credentials(
            "nothing names the project; set clouds.gcp.account in the config file",
        )
    };
    Ok(Arc::new(Gcp {
        project: project.ok_or_else(no_project)?.to_ascii_lowercase(),
        account,
        http: Http::new(access, Options::public(Some(is_throttled)))?,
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

#[derive(Deserialize)]
struct Operation {
    name: String,
    status: String,
    error: Option<Errors>,
}

impl Listing {
    /// A reply of 200 can still leave zones out.
    fn unreachable_zones(&self) -> BTreeSet<String> {
        let warned = self
            .items
            .iter()
            .filter(|(_, zone)| zone.warning.as_ref().is_some_and(Notice::is_gap));
        let places = warned.map(|(place, _)| place).chain(&self.unreachables);
        places
            .filter_map(|place| zone_in(place))
            .map(str::to_owned)
            .collect()
    }

    /// Something is left out that is not one of those zones.
    fn gap(&self) -> Option<String> {
        let others: Vec<&String> = self
            .unreachables
            .iter()
            .filter(|place| zone_in(place).is_none())
            .collect();
        if !others.is_empty() {
            return Some(format!(
                "Compute Engine could not reach {}",
                text::list(others)
            ));
        }
        let of_others = self
            .items
            .iter()
            .filter(|(place, _)| zone_in(place).is_none())
            .map(|(_, other)| &other.warning);
        let of_the_whole = self
            .warning
            .iter()
            .filter(|notice| notice.code != "UNREACHABLE" || self.unreachables.is_empty());
        let Notice { code, message } = of_others
            .flatten()
            .chain(of_the_whole)
            .find(|notice| notice.is_gap())?;
        Some(format!(
            "Compute Engine's list came with the warning {code}: {message}"
        ))
    }
}

impl Notice {
    fn is_gap(&self) -> bool {
        self.code != "NO_RESULTS_ON_PAGE"
    }
}

/// From `zones/NAME`, alone or at the end of a URL.
fn zone_in(place: &str) -> Option<&str> {
    let (parent, zone) = place.rsplit_once('/')?;
    (parent.rsplit('/').next() == Some("zones")).then_some(zone)
}

/// The reason and the message of an error with this status.
fn fault(reply: &Reply, status: StatusCode) -> Option<(String, String)> {
    let body: Value =
        serde_json::from_slice(&Some(reply).filter(|answer| answer.status == status)?.body).ok()?;
    let field = |pointer| Some(body.pointer(pointer)?.as_str()?.to_owned());
    field("/error/errors/0/reason").zip(field("/error/message"))
}

fn is_throttled(reply: &Reply) -> bool {
    fault(reply, StatusCode::FORBIDDEN)
        .is_some_and(|(reason, _)| reason.to_ascii_lowercase().ends_with("ratelimitexceeded"))
}

/// A VM's project, zone and name.
fn place(id: &str) -> Result<[&str; 3], CloudError> {
    let parts: Vec<&str> = id.split('/').collect();
    parts
        .try_into()
        .map_err(|_| CloudError::incomplete(format!("{id} is not a project, a zone and a name")))
}

impl Gcp {
    async fn send(
        &self,
        resend: Resend<'_>,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Reply, CloudError> {
        let url = join(&self.account.compute, path)?;
        let request = || self.http.request(resend.method(), url.clone()).query(query);
        self.send_with_token(resend, request).await
    }

    async fn send_with_token(
        &self,
        resend: Resend<'_>,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<Reply, CloudError> {
        let request = |token: &SecretString| Ok(request().bearer_auth(token.expose_secret()));
        let log_in = || self.account.log_in(&self.http);
        self.session.send(&self.http, log_in, resend, request).await
    }

    fn instance(&self, reply: &Reply, vm: Vm) -> Result<Instance, CloudError> {
        vm.into_instance(&self.cluster)
            .ok_or_else(|| reply.nonsense("an instance has a malformed selfLink"))
    }

    /// Fails only if the operation does. One that cannot be read, or is slow, is left for a later read to judge.
    async fn follow(&self, project: &str, zone: &str, accepted: Reply) -> Result<(), WriteError> {
        let (Progress::Running(_), Ok(Operation { name, .. })) =
            (progress(&accepted)?, accepted.json())
        else {
            return Ok(());
        };
        let path = ["projects", project, "zones", zone, "operations", &name];
        polling::follow(|| async {
            self.send(Resend::OnFailure, &path, &[])
                .await
                .map_or(Ok(Progress::Ended), |reply| progress(&reply))
        })
        .await
    }
}

fn progress(reply: &Reply) -> Result<Progress, WriteError> {
    match reply.json() {
        Ok(Operation {
            error: Some(errors),
            ..
        }) => {
            let why = errors.in_words();
            Err(reply
                .nonsense(&format!("the deletion ended in an error: {why}"))
                .into())
        }
        Ok(Operation { status, .. }) => Ok(Progress::ended_if(status == "DONE")),
        Err(_) => Ok(Progress::Ended),
    }
}

#[async_trait]
impl VmLister for Gcp {
    fn can_lock_account(&self) -> bool {
        false
    }

    async fn page(
        &self,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        // Any other name could be read as filter syntax, so it narrows nothing.
        let plain = name.filter(|name| {
            name.bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        });
        let filter = plain.map(|name| format!("name = \"{name}\""));
        let mut query = vec![("maxResults", "500"), ("returnPartialSuccess", "true")];
        query.extend(filter.as_deref().map(|filter| ("filter", filter)));
        query.extend(cursor.map(|token| ("pageToken", token)));
        let reply = self
            .send(
                Resend::OnFailure,
                &["projects", &self.project, "aggregated", "instances"],
                &query,
            )
            .await?;
        let denial =
            fault(&reply, StatusCode::NOT_FOUND).filter(|(reason, _)| reason == "notFound");
        if denial
            .is_some_and(|(_, message)| message.contains(&format!("'projects/{}'", self.project)))
        {
            let error = reply.error();
            return Err(CloudError::new(
                CloudErrorKind::NoSuchLocation,
                format!("project {} does not exist: {error}", self.project),
            ));
        }
        let listing: Listing = reply.json()?;
        if listing.kind != "compute#instanceAggregatedList" {
            return Err(reply.nonsense("the reply is not a list of instances"));
        }
        let gap = listing.gap();
        let notes = ListingNotes {
            unreachable_zones: listing.unreachable_zones(),
            ..ListingNotes::default()
        };
        let vms = listing.items.into_values().flat_map(|zone| zone.instances);
        let instances = vms
            .map(|vm| self.instance(&reply, vm))
            .collect::<Result<_, _>>()?;
        Ok(Page {
            gap,
            notes,
            ..Page::new(instances, listing.next_page_token)
        })
    }

    async fn activity(&self, vm: &VmIdentity) -> Result<Activity, CloudError> {
        let [project, zone, _] = place(&vm.id)?;
        let number: u64 = vm
            .incarnation
            .parse()
            .map_err(|_| CloudError::incomplete("the instance has no number"))?;
        let path = ["projects", project, "zones", zone, "operations"];
        let filter = format!("targetId = {number}");
        let reply = self
            .send(Resend::Never, &path, &[("filter", &filter)])
            .await?;
        Ok(reply.json::<Operations>()?.into_activity())
    }

    async fn right_to_delete(&self, vm: &Instance) -> Result<DeleteRight, CloudError> {
        const DELETE: &str = "compute.instances.delete";
        #[derive(Deserialize)]
        struct Held {
            #[serde(default)]
            permissions: Vec<String>,
        }
        let [project, zone, name] = place(&vm.id)?;
        let path = [
            "projects",
            project,
            "zones",
            zone,
            "instances",
            name,
            "testIamPermissions",
        ];
        let url = join(&self.account.compute, &path)?;
        let body = json!({"permissions": [DELETE]});
        let request = || self.http.request(Method::POST, url.clone()).json(&body);
        let reply = self.send_with_token(Resend::OnFailure, request).await?;
        let held = reply.json::<Held>()?.permissions;
        let is_held = held.iter().any(|permission| permission == DELETE);
        Ok(DeleteRight::from_privileges([(DELETE, is_held)]))
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError> {
        let [project, zone, name] = place(id)?;
        let path = ["projects", project, "zones", zone, "instances", name];
        let reply = self.send(Resend::OnFailure, &path, &[]).await?;
        // A missing project or zone has the same status and reason, and names only itself.
        let denial =
            fault(&reply, StatusCode::NOT_FOUND).filter(|(reason, _)| reason == "notFound");
        if denial.is_some_and(|(_, message)| message.contains(&format!("'{}'", path.join("/")))) {
            return Ok(Vec::new());
        }
        let vm = self.instance(&reply, reply.json()?)?;
        if project != self.project {
            return Err(reply.nonsense("the instance is in another project"));
        }
        Ok(vec![vm])
    }
}

#[async_trait]
impl VmActor for Gcp {
    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        let resend = Resend::Permitted(&expiry);
        let CloudWrite::Delete(vm) = write else {
            return Err(WriteError::Refused(
                "on Compute Engine only instances are deleted".to_owned(),
            ));
        };
        let [project, zone, _] = place(&vm.id)?;
        // By number, since the name may have passed to a new VM.
        let path = [
            "projects",
            project,
            "zones",
            zone,
            "instances",
            &vm.incarnation,
        ];
        let reply = self.send(resend, &path, &[]).await?;
        reply.accepted()?;
        self.follow(project, zone, reply).await
    }
}
