//! The requests to Nova and Neutron.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use reqwest::{StatusCode, Url};
use secrecy::ExposeSecret;

use super::common::{Link, Marks};
use super::keystone::{Entry, Token};
use super::{neutron, nova};
use crate::clouds::access::Access;
use crate::clouds::cloud::{DeleteRight, Opened, Page, Resources, VmActor, VmLister};
use crate::clouds::http::{Http, Options, Reply, Resend, join};
use crate::clouds::reader::read_all;
use crate::clouds::session::Session;
use crate::decide::{CloudWrite, Permit};
use crate::model::Activity;
use crate::model::ListingNotes;
use crate::model::VmIdentity;
use crate::model::{CloudError, DEFAULT_NAMESPACE, Instance, ResourceKind, WriteError, text};

/// 2.69 shows stubs for the servers of a down cell; 2.26 is the first with tags.
const MICROVERSIONS: [&str; 2] = ["2.69", "2.26"];
/// More would make too long a URL, so the whole list is read instead.
const MOST_NAMES_IN_A_QUERY: usize = 20;

pub fn open(access: &Access) -> Opened {
    let entry = Entry::read(access)?;
    let options = Options {
        ca: access.optional("cacert"),
        insecure: entry.verify == Some(false),
        ..Options::default()
    };
    Ok(Arc::new(OpenStack {
        http: Http::new(access, options)?,
        entry,
        session: Session::default(),
        microversion: AtomicUsize::new(0),
        marks: Marks {
            cluster: access.cluster.clone(),
            // Cluster API's provider adds no tag of its own, so a user's that begins with the namespace is no mark.
            namespace: match access.tenant {
                Some(_) => DEFAULT_NAMESPACE.to_owned(),
                None => access.scope.credential.namespace.clone(),
            },
        },
    }))
}

struct OpenStack {
    http: Http,
    entry: Entry,
    session: Session<Token>,
    /// An index into [`MICROVERSIONS`].
    microversion: AtomicUsize,
    marks: Marks,
}

/// Only the marker is taken from a next link, so the token never follows one to another host.
fn next_marker(reply: &Reply, links: &[Link]) -> Result<Option<String>, CloudError> {
    let Some(next) = links.iter().find(|link| link.rel == "next") else {
        return Ok(None);
    };
    let url = Url::parse(&next.href).ok();
    let marker = url.as_ref().and_then(|url| {
        url.query_pairs()
            .find(|(key, value)| key == "marker" && !value.is_empty())
    });
    marker
        .map(|(_, marker)| Some(marker.into_owned()))
        .ok_or_else(|| reply.nonsense("the next link has no marker"))
}

impl OpenStack {
    async fn send(
        &self,
        resend: Resend<'_>,
        url: impl Fn(&Token) -> Result<Url, CloudError> + Sync,
        query: &[(&str, &str)],
    ) -> Result<Reply, CloudError> {
        loop {
            let index = self.microversion.load(Ordering::Relaxed);
            let version = MICROVERSIONS.get(index).copied().unwrap_or_default();
            let request = |token: &Token| {
                let request = self.http.request(resend.method(), url(token)?).query(query);
                Ok(request
                    .header("X-Auth-Token", token.secret.expose_secret())
                    .header("Accept", "application/json")
                    .header("OpenStack-API-Version", format!("compute {version}"))
                    .header("X-OpenStack-Nova-API-Version", version))
            };
            let reply = self
                .session
                .send(
                    &self.http,
                    || self.entry.log_in(&self.http),
                    resend,
                    request,
                )
                .await?;
            let is_too_new = reply.status == StatusCode::NOT_ACCEPTABLE
                && String::from_utf8_lossy(&reply.body).contains(version);
            if !is_too_new || index + 1 == MICROVERSIONS.len() {
                return Ok(reply);
            }
            tracing::warn!(
                "Nova lacks microversion {version}, so its listing cannot show that a cell is down"
            );
            self.microversion.store(index + 1, Ordering::Relaxed);
        }
    }

    async fn nova(
        &self,
        resend: Resend<'_>,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Reply, CloudError> {
        self.send(resend, |token| join(&token.compute, path), query)
            .await
    }

    async fn neutron(
        &self,
        resend: Resend<'_>,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Reply, CloudError> {
        let url = |token: &Token| {
            let root = token
                .network
                .as_ref()
                .ok_or_else(|| CloudError::credentials("the catalog has no network endpoint"))?;
            let is_versioned = root.path().trim_end_matches('/').ends_with("/v2.0");
            join(
                &if is_versioned {
                    root.clone()
                } else {
                    join(root, &["v2.0"])?
                },
                path,
            )
        };
        self.send(resend, url, query).await
    }

    async fn project(&self) -> Result<String, CloudError> {
        Ok(self
            .session
            .get(|| self.entry.log_in(&self.http))
            .await?
            .project
            .clone())
    }

    async fn list_neutron(
        &self,
        collection: &str,
        names: &BTreeSet<String>,
    ) -> Result<Vec<neutron::Item>, CloudError> {
        let project = &self.project().await?;
        let can_filter = names.len() <= MOST_NAMES_IN_A_QUERY && !names.contains("");
        let fetch = |marker: Option<String>| async move {
            let mut query = vec![("project_id", project.as_str())];
            if can_filter {
                query.extend(names.iter().map(|name| ("name", name.as_str())));
            }
            query.extend(marker.as_deref().map(|marker| ("marker", marker)));
            let reply = self
                .neutron(Resend::OnFailure, &[collection], &query)
                .await?;
            // Trunks are an optional extension.
            if collection == "trunks" && marker.is_none() && reply.status == StatusCode::NOT_FOUND {
                return Ok(Page::new(Vec::new(), None));
            }
            let listing: neutron::Listing = reply.json()?;
            Ok(Page::new(
                listing.items,
                next_marker(&reply, &listing.links)?,
            ))
        };
        read_all(fetch, |item| item.id.clone()).await
    }
}

#[async_trait]
impl VmLister for OpenStack {
    fn can_lock_account(&self) -> bool {
        self.entry.uses_password()
    }

    async fn page(
        &self,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        // The first page of the listing goes bare: any parameter makes Nova drop a down cell's stubs silently.
        let pattern = name.map(nova::name_pattern);
        let query = [
            pattern.as_deref().map(|pattern| ("name", pattern)),
            cursor.map(|marker| ("marker", marker)),
        ];
        let reply = self
            .nova(
                Resend::OnFailure,
                &["servers", "detail"],
                &query.into_iter().flatten().collect::<Vec<_>>(),
            )
            .await?;
        let listing: nova::Servers = reply.json()?;
        let stubs = listing
            .servers
            .iter()
            .filter(|server| server.name.is_none())
            .count();
        let notes = ListingNotes {
            hypervisors: listing
                .servers
                .iter()
                .filter_map(nova::Server::hypervisor)
                .collect(),
            ..ListingNotes::default()
        };
        let servers = listing
            .servers
            .into_iter()
            .filter(|server| server.status != "DELETED");
        Ok(Page {
            notes,
            gap: (stubs > 0)
                .then(|| format!("a Nova cell is down, which hides {stubs} or more servers")),
            ..Page::new(
                servers
                    .map(|server| server.into_instance(&self.marks))
                    .collect(),
                next_marker(&reply, &listing.servers_links)?,
            )
        })
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError> {
        let reply = self.nova(Resend::OnFailure, &["servers", id], &[]).await?;
        let body: Option<serde_json::Value> = serde_json::from_slice(&reply.body).ok();
        let denial = body
            .as_ref()
            .and_then(|body| body.pointer("/itemNotFound/message")?.as_str());
        if reply.status == StatusCode::NOT_FOUND
            && denial.is_some_and(|message| message.contains(id))
        {
            return Ok(Vec::new());
        }
        let nova::OneServer { server } = reply.json()?;
        if server.name.is_none() {
            return Err(reply.nonsense("the server's cell is down"));
        }
        // An admin can get, and delete, any project's server.
        if server.tenant_id != Some(self.project().await?) {
            return Err(reply.nonsense("the server belongs to another project"));
        }
        Ok(vec![server.into_instance(&self.marks)])
    }

    async fn activity(&self, vm: &VmIdentity) -> Result<Activity, CloudError> {
        let path = ["servers", &vm.id, "os-instance-actions"];
        let reply = self.nova(Resend::Never, &path, &[]).await?;
        Ok(reply.json::<nova::Actions>()?.into_activity())
    }

    /// Nova has no dry run and does not publish its policy, so the login's roles are held against the default one.
    async fn right_to_delete(&self, _vm: &Instance) -> Result<DeleteRight, CloudError> {
        let token = self.session.get(|| self.entry.log_in(&self.http)).await?;
        let may_delete = |role: &&String| ["member", "_member_", "admin"].contains(&role.as_str());
        Ok(match token.roles.iter().find(may_delete) {
            Some(role) => DeleteRight::Granted(format!(
                "the login has the role {role}, which Nova's default policy lets delete"
            )),
            None if token.roles == ["reader"] => DeleteRight::Refused(
                "the login has only the role reader, and a delete needs member".to_owned(),
            ),
            None => DeleteRight::Unknown(format!(
                "only Nova's policy says what the login's roles allow: {}",
                text::list(&token.roles)
            )),
        })
    }

    async fn resources(&self) -> Resources {
        self.resources_named(&BTreeSet::new()).await
    }

    /// With no names, Neutron lists them all.
    async fn resources_named(&self, names: &BTreeSet<String>) -> Resources {
        let (ports, trunks) = futures::join!(
            self.list_neutron("ports", names),
            self.list_neutron("trunks", names)
        );
        // Only its port shows whether a trunk is in use.
        let trunks = ports.as_ref().map_err(CloudError::clone).and(trunks);
        let mut resources = Resources::default();
        let (ports, trunks) = (
            resources.take(ResourceKind::Port, ports),
            resources.take(ResourceKind::Trunk, trunks),
        );
        Resources {
            found: neutron::resources(&ports, &trunks, &self.marks),
            ..resources
        }
    }
}

#[async_trait]
impl VmActor for OpenStack {
    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        let resend = Resend::Permitted(&expiry);
        let reply = match write {
            CloudWrite::Delete(vm) => self.nova(resend, &["servers", &vm.id], &[]).await?,
            CloudWrite::DeleteResource(resource) => {
                let collection = if resource.kind == ResourceKind::Trunk {
                    "trunks"
                } else {
                    "ports"
                };
                self.neutron(resend, &[collection, &resource.id], &[])
                    .await?
            }
            CloudWrite::PowerOff(_) => {
                return Err(WriteError::Refused("Nova needs no power-off".to_owned()));
            }
        };
        reply.accepted()
    }
}
