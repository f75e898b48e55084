//! The requests to Azure Resource Manager.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use reqwest::{Method, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use super::leftovers::{self, Item};
use super::login::Identity;
use super::vm::{Properties, Vm};
use crate::decide::{CloudWrite, Permit};
use crate::model::{Instance, Resource, ResourceKind, Trouble, TroubleKind, WriteError};
use crate::provider::http::{Http, Options, Reply, Resend, join};
use crate::provider::reader::read_all;
use crate::provider::session::Session;
use crate::provider::wait::PATIENCE;
use crate::provider::{Access, Cloud, Opened, Page};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

/// A type of resource, with its API version in Azure and in Azure Stack Hub.
#[derive(Clone, Copy)]
struct Kind {
    provider: &'static str,
    plural: &'static str,
    versions: (&'static str, &'static str),
}

const VMS: Kind =
    Kind { provider: "Microsoft.Compute", plural: "virtualMachines", versions: ("2024-07-01", "2017-12-01") };
const DISKS: Kind = Kind { plural: "disks", versions: ("2023-04-02", "2017-03-30"), ..VMS };
const NICS: Kind =
    Kind { provider: "Microsoft.Network", plural: "networkInterfaces", versions: ("2023-09-01", "2017-10-01") };
const ADDRESSES: Kind = Kind { plural: "publicIPAddresses", ..NICS };

pub fn open(access: &Access) -> Opened {
    let group = match access.scope.account.as_str() {
        "" => access.required("azure_resourcegroup")?,
        named => named,
    };
    Ok(Arc::new(Azure {
        subscription: access.required("azure_subscription_id")?.trim().to_ascii_lowercase(),
        group: group.trim().to_ascii_lowercase(),
        identity: Identity::read(access)?,
        http: Arc::new(Http::new(access, Options::default())?),
        session: Session::default(),
        is_stack_hub: access.infrastructure.environment == "AzureStackCloud",
        cluster: access.cluster.clone(),
        power: Mutex::default(),
    }))
}

struct Azure {
    http: Arc<Http>,
    identity: Identity,
    session: Session<SecretString>,
    subscription: String,
    group: String,
    is_stack_hub: bool,
    cluster: String,
    /// Power states by VM id, read with a listing's first page.
    power: Mutex<HashMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing<T> {
    value: Vec<T>,
    next_link: Option<String>,
}

#[derive(Deserialize)]
struct StatusRow {
    id: String,
    #[serde(default)]
    properties: Properties,
}

/// An error's body, or an operation's.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outcome {
    status: String,
    error: Option<Fault>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fault {
    code: String,
    message: String,
}

fn outcome(reply: &Reply) -> (String, Fault) {
    let Outcome { status, error } = serde_json::from_slice(&reply.body).unwrap_or_default();
    (status, error.unwrap_or_default())
}

/// A resource's subscription, group and name.
type Place<'a> = [&'a str; 3];

fn place(id: &str, kind: Kind) -> Result<Place<'_>, Trouble> {
    match id.split('/').collect::<Vec<_>>().as_slice() {
        ["", "subscriptions", subscription, "resourcegroups", group, "providers", provider, plural, name]
            if provider.eq_ignore_ascii_case(kind.provider) && plural.eq_ignore_ascii_case(kind.plural) =>
        {
            Ok([subscription, group, name])
        }
        _ => Err(Trouble::incomplete(format!("{id} is not the id of one of Azure's {}", kind.plural))),
    }
}

impl Azure {
    fn url(&self, kind: Kind, parent: &[&str], name: Option<&str>) -> Result<Url, Trouble> {
        let path = [parent, &["providers", kind.provider, kind.plural], name.as_slice()].concat();
        let mut url = join(&self.identity.arm, &path)?;
        let (usual, old) = kind.versions;
        url.query_pairs_mut().append_pair("api-version", if self.is_stack_hub { old } else { usual });
        Ok(url)
    }

    fn url_of_all(&self, kind: Kind) -> Result<Url, Trouble> {
        self.url(kind, &["subscriptions", &self.subscription, "resourceGroups", &self.group], None)
    }

    fn url_of_one(&self, kind: Kind, [subscription, group, name]: Place<'_>) -> Result<Url, Trouble> {
        self.url(kind, &["subscriptions", subscription, "resourceGroups", group], Some(name))
    }

    /// A URL from a reply, if the token may follow it.
    fn link(&self, text: &str) -> Result<Url, Trouble> {
        let url = Url::parse(text).ok().filter(|url| url.origin() == self.identity.arm.origin());
        url.ok_or_else(|| Trouble::incomplete("Azure gave a link to another host, which is never followed"))
    }

    async fn send(&self, method: Method, url: Url) -> Result<Reply, Trouble> {
        let resend = if method == Method::GET { Resend::OnFailure } else { Resend::Never };
        let request = |token: &SecretString| {
            Ok(self.http.request(method.clone(), url.clone()).bearer_auth(token.expose_secret()))
        };
        self.session.send(&self.http, || self.identity.log_in(&self.http), resend, request).await
    }

    async fn page_of<T: DeserializeOwned>(&self, first: &Url, cursor: Option<&str>) -> Result<Page<T>, Trouble> {
        let url = cursor.map_or_else(|| Ok(first.clone()), |link| self.link(link))?;
        let listing: Listing<T> = self.send(Method::GET, url).await?.json()?;
        Ok(Page::new(listing.value, listing.next_link))
    }

    async fn all<T: DeserializeOwned>(&self, first: Url, id: fn(&T) -> String) -> Result<Vec<T>, Trouble> {
        let first = &first;
        read_all(|cursor: Option<String>| async move { self.page_of(first, cursor.as_deref()).await }, id).await
    }

    /// A group's list has no power states. Only the subscription's has, and that one has no tags.
    async fn power_states(&self) -> Result<HashMap<String, String>, Trouble> {
        if self.is_stack_hub {
            return Ok(HashMap::new());
        }
        let mut url = self.url(VMS, &["subscriptions", &self.subscription], None)?;
        url.query_pairs_mut().append_pair("statusOnly", "true");
        let state = |row: StatusRow| Some((row.id.to_ascii_lowercase(), row.properties.power()?.to_owned()));
        match self.all(url, |row: &StatusRow| row.id.clone()).await {
            Ok(rows) => Ok(rows.into_iter().filter_map(state).collect()),
            // A missing permission will not pass, and the group's list still says which VMs exist.
            Err(trouble) if trouble.kind == TroubleKind::Credentials => {
                tracing::warn!("stopped VMs go unnoticed, since their power states cannot be listed: {trouble}");
                Ok(HashMap::new())
            }
            Err(trouble) => Err(trouble),
        }
    }

    async fn get(&self, place: Place<'_>) -> Result<Vec<Instance>, Trouble> {
        let mut url = self.url_of_one(VMS, place)?;
        url.query_pairs_mut().append_pair("$expand", "instanceView");
        let reply = self.send(Method::GET, url).await?;
        let [subscription, group, name] = place;
        // A missing group, subscription or API version is a 404 too, with another code.
        if reply.status == StatusCode::NOT_FOUND {
            let (_, Fault { code, message }) = outcome(&reply);
            let names_it = message.to_ascii_lowercase().contains(&format!("virtualmachines/{name}'"));
            return if code == "ResourceNotFound" && names_it { Ok(Vec::new()) } else { Err(reply.trouble()) };
        }
        let vm = reply.json::<Vm>()?.into_instance(&self.cluster, None);
        let vm = vm.filter(|vm| vm.name == name).ok_or_else(|| reply.nonsense("the reply is not the VM asked for"))?;
        if subscription != self.subscription || group != self.group {
            return Err(reply.nonsense("the VM is in another resource group"));
        }
        Ok(vec![vm])
    }

    /// Fails only if the operation does. One that cannot be read, or is slow, is left for a later read to judge.
    async fn follow(&self, accepted: &Reply) -> Result<(), WriteError> {
        let link = accepted.header("Azure-AsyncOperation").or(accepted.header("Location"));
        let Some(url) = link.and_then(|link| self.link(link).ok()) else { return Ok(()) };
        let (began, mut asked_pause) = (Instant::now(), accepted.retry_after());
        loop {
            let pause = asked_pause.unwrap_or_default().max(SHORTEST_PAUSE);
            if began.elapsed().saturating_add(pause) > PATIENCE {
                return Ok(());
            }
            tokio::time::sleep(pause).await;
            let Ok(reply) = self.send(Method::GET, url.clone()).await else { return Ok(()) };
            match outcome(&reply) {
                (status, Fault { code, message }) if status == "Failed" || status == "Canceled" => {
                    return Err(reply.nonsense(&format!("the deletion ended as {status}: {code}: {message}")).into());
                }
                (status, _) if status == "InProgress" || reply.status == StatusCode::ACCEPTED => {}
                _ => return Ok(()),
            }
            asked_pause = reply.retry_after();
        }
    }
}

#[async_trait]
impl Cloud for Azure {
    async fn page(&self, name: Option<&str>, cursor: Option<&str>) -> Result<Page<Instance>, Trouble> {
        if let Some(name) = name {
            return Ok(Page::new(self.get([&self.subscription, &self.group, &name.to_ascii_lowercase()]).await?, None));
        }
        let page: Page<Vm> = self.page_of(&self.url_of_all(VMS)?, cursor).await?;
        let mut power = self.power.lock().await;
        if cursor.is_none() {
            *power = self.power_states().await?;
        }
        let instance = |vm: Vm| {
            let power = power.get(&vm.id.to_ascii_lowercase()).map(String::as_str);
            vm.into_instance(&self.cluster, power)
                .ok_or_else(|| Trouble::incomplete("Azure listed a VM with a malformed id"))
        };
        Ok(Page::new(page.items.into_iter().map(instance).collect::<Result<_, _>>()?, page.next))
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, Trouble> {
        self.get(place(id, VMS)?).await
    }

    async fn resources(&self) -> Result<Vec<Resource>, Trouble> {
        let all = |kind| async move { self.all(self.url_of_all(kind)?, |it: &Item| it.id.clone()).await };
        let (nics, addresses, disks) = futures::try_join!(all(NICS), all(ADDRESSES), all(DISKS))?;
        Ok(leftovers::resources(&nics, &addresses, &disks, &self.cluster))
    }

    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let (kind, id) = match permit.spend() {
            CloudWrite::Delete(vm) => (VMS, vm.id),
            CloudWrite::DeleteResource(Resource { kind: ResourceKind::Nic, id, .. }) => (NICS, id),
            CloudWrite::DeleteResource(Resource { kind: ResourceKind::PublicIp, id, .. }) => (ADDRESSES, id),
            CloudWrite::DeleteResource(Resource { kind: ResourceKind::Disk, id, .. }) => (DISKS, id),
            _ => return Err(WriteError::Refused("Azure has no such step".to_owned())),
        };
        let reply = self.send(Method::DELETE, self.url_of_one(kind, place(&id, kind)?)?).await?;
        match outcome(&reply).1.code.as_str() {
            "ScopeLocked" => return Err(WriteError::Refused(reply.trouble().detail)),
            // Azure keeps a NIC for its last VM for three minutes.
            "NicReservedForAnotherVm" => return Err(WriteError::Conflict(reply.trouble().detail)),
            _ => reply.accepted()?,
        }
        self.follow(&reply).await
    }
}
