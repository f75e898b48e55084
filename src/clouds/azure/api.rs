//! The requests to Azure Resource Manager.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::{StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use super::leftovers::{self, Item};
use super::login::Identity;
use super::permissions::Permission;
use super::vm::{Properties, Vm};
use crate::clouds::access::Access;
use crate::clouds::cloud::{DeleteRight, Opened, Page, Resources, VmActor, VmLister};
use crate::clouds::http::{Http, Options, Reply, Resend, join};
use crate::clouds::reader::read_all;
use crate::clouds::session::Session;
use crate::decide::{CloudWrite, Permit};
use crate::model::Activity;
use crate::model::Timestamp;
use crate::model::VmIdentity;
use crate::model::{
    CloudError, CloudErrorKind, Instance, ListingNotes, Resource, ResourceKind, WriteError,
};
use crate::polling::{self, Progress};

/// A type of resource, with its API version in Azure and in Azure Stack Hub.
#[derive(Clone, Copy)]
struct ResourceType {
    provider: &'static str,
    plural: &'static str,
    versions: (&'static str, &'static str),
}

const VMS: ResourceType = ResourceType {
    provider: "Microsoft.Compute",
    plural: "virtualMachines",
    versions: ("2024-07-01", "2017-12-01"),
};
const DISKS: ResourceType = ResourceType {
    plural: "disks",
    versions: ("2023-04-02", "2017-03-30"),
    ..VMS
};
const NICS: ResourceType = ResourceType {
    provider: "Microsoft.Network",
    plural: "networkInterfaces",
    versions: ("2023-09-01", "2017-10-01"),
};
const ADDRESSES: ResourceType = ResourceType {
    plural: "publicIPAddresses",
    ..NICS
};
const EVENT_TYPES: ResourceType = ResourceType {
    provider: "Microsoft.Insights",
    plural: "eventtypes",
    versions: ("2015-04-01", "2015-04-01"),
};
const PERMISSIONS: ResourceType = ResourceType {
    provider: "Microsoft.Authorization",
    plural: "permissions",
    versions: ("2022-04-01", "2015-07-01"),
};

pub fn open(access: &Access) -> Opened {
    // A Secret for a workload identity names no group.
    let of_secret = access.optional("azure_resourcegroup").unwrap_or_default();
    let group = access
        .account_among([&access.scope.location.account, of_secret])
        .ok_or_else(|| {
            CloudError::credentials(
                "nothing names the resource group; set clouds.azure.account in the config file",
            )
        })?;
    Ok(Arc::new(Azure {
        subscription: access
            .required("azure_subscription_id")?
            .trim()
            .to_ascii_lowercase(),
        group: group.trim().to_ascii_lowercase(),
        identity: Identity::read(access)?,
        is_of_cluster_api: access.tenant.is_some(),
        http: Http::new(access, Options::public(None))?,
        session: Session::default(),
        is_stack_hub: access.infrastructure.environment == "AzureStackCloud",
        cluster: access.cluster.clone(),
        power: Mutex::default(),
    }))
}

struct Azure {
    http: Http,
    identity: Identity,
    session: Session<SecretString>,
    subscription: String,
    group: String,
    is_stack_hub: bool,
    /// Its provider deletes data disks, which a Machine of OpenShift's may keep on purpose.
    is_of_cluster_api: bool,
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
    error: Option<ErrorBody>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorBody {
    code: String,
    message: String,
}

fn outcome(reply: &Reply) -> (String, ErrorBody) {
    let Outcome { status, error } = serde_json::from_slice(&reply.body).unwrap_or_default();
    (status, error.unwrap_or_default())
}

/// A resource's subscription, group and name.
type Place<'a> = [&'a str; 3];

fn place(id: &str, kind: ResourceType) -> Result<Place<'_>, CloudError> {
    match id.split('/').collect::<Vec<_>>().as_slice() {
        [
            "",
            "subscriptions",
            subscription,
            "resourcegroups",
            group,
            "providers",
            provider,
            plural,
            name,
        ] if provider.eq_ignore_ascii_case(kind.provider)
            && plural.eq_ignore_ascii_case(kind.plural) =>
        {
            Ok([subscription, group, name])
        }
        _ => Err(CloudError::incomplete(format!(
            "{id} is not the id of one of Azure's {}",
            kind.plural
        ))),
    }
}

impl Azure {
    fn url(
        &self,
        kind: ResourceType,
        parent: &[&str],
        name: Option<&str>,
    ) -> Result<Url, CloudError> {
        let path = [
            parent,
            &["providers", kind.provider, kind.plural],
            name.as_slice(),
        ]
        .concat();
        let mut url = join(&self.identity.arm, &path)?;
        let (usual, old) = kind.versions;
        url.query_pairs_mut()
            .append_pair("api-version", if self.is_stack_hub { old } else { usual });
        Ok(url)
    }

    fn url_of_all(&self, kind: ResourceType) -> Result<Url, CloudError> {
        self.url(
            kind,
            &[
                "subscriptions",
                &self.subscription,
                "resourceGroups",
                &self.group,
            ],
            None,
        )
    }

    fn url_of_one(
        &self,
        kind: ResourceType,
        [subscription, group, name]: Place<'_>,
    ) -> Result<Url, CloudError> {
        self.url(
            kind,
            &["subscriptions", subscription, "resourceGroups", group],
            Some(name),
        )
    }

    /// A URL from a reply, if the token may follow it.
    fn link(&self, text: &str) -> Result<Url, CloudError> {
        let url = Url::parse(text)
            .ok()
            .filter(|url| url.origin() == self.identity.arm.origin());
        url.ok_or_else(|| {
            CloudError::incomplete("Azure gave a link to another host, which is never followed")
        })
    }

    async fn send(&self, resend: Resend<'_>, url: Url) -> Result<Reply, CloudError> {
        let request = |token: &SecretString| {
            Ok(self
                .http
                .request(resend.method(), url.clone())
                .bearer_auth(token.expose_secret()))
        };
        self.session
            .send(
                &self.http,
                || self.identity.log_in(&self.http),
                resend,
                request,
            )
            .await
    }

    async fn page_of<T: DeserializeOwned>(
        &self,
        first: &Url,
        cursor: Option<&str>,
    ) -> Result<Page<T>, CloudError> {
        let url = cursor.map_or_else(|| Ok(first.clone()), |link| self.link(link))?;
        let reply = self.send(Resend::OnFailure, url).await?;
        let is_missing = matches!(
            outcome(&reply).1.code.as_str(),
            "ResourceGroupNotFound" | "SubscriptionNotFound"
        );
        if reply.status == StatusCode::NOT_FOUND && is_missing && cursor.is_none() {
            let error = reply.error();
            return Err(CloudError::new(
                CloudErrorKind::NoSuchLocation,
                format!("resource group {} does not exist: {error}", self.group),
            ));
        }
        let listing: Listing<T> = reply.json()?;
        Ok(Page::new(listing.value, listing.next_link))
    }

    async fn all<T: DeserializeOwned>(
        &self,
        first: Url,
        id: fn(&T) -> String,
    ) -> Result<Vec<T>, CloudError> {
        let first = &first;
        read_all(
            |cursor: Option<String>| async move { self.page_of(first, cursor.as_deref()).await },
            id,
        )
        .await
    }

    /// A group's list has no power states. Only the subscription's has, and that one has no tags.
    async fn power_states(&self) -> Result<HashMap<String, String>, CloudError> {
        if self.is_stack_hub {
            return Ok(HashMap::new());
        }
        let mut url = self.url(VMS, &["subscriptions", &self.subscription], None)?;
        url.query_pairs_mut().append_pair("statusOnly", "true");
        let state = |row: StatusRow| {
            Some((
                row.id.to_ascii_lowercase(),
                row.properties.power()?.to_owned(),
            ))
        };
        Ok(self
            .all(url, |row: &StatusRow| row.id.clone())
            .await?
            .into_iter()
            .filter_map(state)
            .collect())
    }

    async fn get(&self, place: Place<'_>) -> Result<Vec<Instance>, CloudError> {
        let mut url = self.url_of_one(VMS, place)?;
        url.query_pairs_mut().append_pair("$expand", "instanceView");
        let reply = self.send(Resend::OnFailure, url).await?;
        let [subscription, group, name] = place;
        // A missing group, subscription or API version is a 404 too, with another code.
        if reply.status == StatusCode::NOT_FOUND {
            let (_, ErrorBody { code, message }) = outcome(&reply);
            let names_it = message
                .to_ascii_lowercase()
                .contains(&format!("virtualmachines/{name}'"));
            return if code == "ResourceNotFound" && names_it {
                Ok(Vec::new())
            } else {
                Err(reply.error())
            };
        }
        let vm = reply.json::<Vm>()?.into_instance(&self.cluster, None);
        let vm = vm
            .filter(|vm| vm.name == name)
            .ok_or_else(|| reply.nonsense("the reply is not the VM asked for"))?;
        if subscription != self.subscription || group != self.group {
            return Err(reply.nonsense("the VM is in another resource group"));
        }
        Ok(vec![vm])
    }

    /// Fails only if the operation does. One that cannot be read, or is slow, is left for a later read to judge.
    async fn follow(&self, accepted: &Reply) -> Result<(), WriteError> {
        let link = accepted
            .header("Azure-AsyncOperation")
            .or(accepted.header("Location"));
        let Some(url) = link.and_then(|link| self.link(link).ok()) else {
            return Ok(());
        };
        polling::follow(|| async {
            let Ok(reply) = self.send(Resend::OnFailure, url.clone()).await else {
                return Ok(Progress::Ended);
            };
            match outcome(&reply) {
                (status, ErrorBody { code, message })
                    if status == "Failed" || status == "Canceled" =>
                {
                    Err(reply
                        .nonsense(&format!(
                            "the deletion ended as {status}: {code}: {message}"
                        ))
                        .into())
                }
                (status, _) if status == "InProgress" || reply.status == StatusCode::ACCEPTED => {
                    Ok(Progress::Running(reply.retry_after()))
                }
                _ => Ok(Progress::Ended),
            }
        })
        .await
    }
}

#[async_trait]
impl VmLister for Azure {
    fn can_lock_account(&self) -> bool {
        false
    }

    async fn page(
        &self,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        if let Some(name) = name {
            return Ok(Page::new(
                self.get([&self.subscription, &self.group, &name.to_ascii_lowercase()])
                    .await?,
                None,
            ));
        }
        let page: Page<Vm> = self.page_of(&self.url_of_all(VMS)?, cursor).await?;
        let mut power = self.power.lock().await;
        let mut notes = ListingNotes::default();
        if cursor.is_none() {
            // Without them, the group's list still says which VMs exist.
            *power = self.power_states().await.unwrap_or_else(|error| {
                notes.power_error = Some(error);
                HashMap::new()
            });
        }
        let instance = |vm: Vm| {
            let power = power.get(&vm.id.to_ascii_lowercase()).map(String::as_str);
            vm.into_instance(&self.cluster, power)
                .ok_or_else(|| CloudError::incomplete("Azure listed a VM with a malformed id"))
        };
        Ok(Page {
            notes,
            ..Page::new(
                page.items
                    .into_iter()
                    .map(instance)
                    .collect::<Result<_, _>>()?,
                page.next,
            )
        })
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError> {
        self.get(place(id, VMS)?).await
    }

    async fn activity(&self, vm: &VmIdentity) -> Result<Activity, CloudError> {
        let place = place(&vm.id, VMS)?;
        let mut url = self.url(
            EVENT_TYPES,
            &["subscriptions", &self.subscription],
            Some("management"),
        )?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.push("values");
        }
        let [subscription, group, name] = place;
        let resource = format!(
            "/subscriptions/{subscription}/resourceGroups/{group}/providers/{}/{}/{name}",
            VMS.provider, VMS.plural
        );
        url.query_pairs_mut()
            .append_pair(
                "$filter",
                &super::activity::filter(&resource, Timestamp::now()),
            )
            .append_pair("$select", super::activity::FIELDS);
        let reply = self.send(Resend::Never, url).await?;
        Ok(reply.json::<super::activity::Log>()?.into_activity())
    }

    async fn right_to_delete(&self, _vm: &Instance) -> Result<DeleteRight, CloudError> {
        let roles = self
            .all(self.url_of_all(PERMISSIONS)?, Permission::key)
            .await?;
        let actions =
            [VMS, NICS, DISKS].map(|kind| format!("{}/{}/delete", kind.provider, kind.plural));
        let is_allowed = |action: &str| roles.iter().any(|role| role.allows(action));
        let answers = actions
            .iter()
            .map(|action| (action.as_str(), is_allowed(action)));
        Ok(match DeleteRight::from_privileges(answers) {
            DeleteRight::Granted(how) => {
                DeleteRight::Granted(how + "; a lock or a deny assignment would not show here")
            }
            other => other,
        })
    }

    async fn resources(&self) -> Resources {
        let all = |kind| async move {
            self.all(self.url_of_all(kind)?, |item: &Item| item.id.clone())
                .await
        };
        let (nics, addresses, disks) = futures::join!(all(NICS), all(ADDRESSES), all(DISKS));
        let mut resources = Resources::default();
        let nics = resources.take(ResourceKind::Nic, nics);
        let addresses = resources.take(ResourceKind::PublicIp, addresses);
        let disks = resources.take(ResourceKind::Disk, disks);
        let mut found = leftovers::resources(&nics, &addresses, &disks, &self.cluster);
        if self.is_of_cluster_api {
            found.extend(leftovers::data_disks(&disks, &self.cluster));
        }
        Resources { found, ..resources }
    }
}

#[async_trait]
impl VmActor for Azure {
    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        let resend = Resend::Permitted(&expiry);
        let (kind, id) = match write {
            CloudWrite::Delete(vm) => (VMS, vm.id),
            CloudWrite::DeleteResource(Resource {
                kind: ResourceKind::Nic,
                id,
                ..
            }) => (NICS, id),
            CloudWrite::DeleteResource(Resource {
                kind: ResourceKind::PublicIp,
                id,
                ..
            }) => (ADDRESSES, id),
            CloudWrite::DeleteResource(Resource {
                kind: ResourceKind::Disk,
                id,
                ..
            }) => (DISKS, id),
            _ => return Err(WriteError::Refused("Azure has no such step".to_owned())),
        };
        let reply = self
            .send(resend, self.url_of_one(kind, place(&id, kind)?)?)
            .await?;
        match outcome(&reply).1.code.as_str() {
            "ScopeLocked" => return Err(WriteError::Refused(reply.error().detail)),
            // As on ARO, where it spares only the cluster's own identities. Azure's own words are long.
            "DenyAssignmentAuthorizationFailed" => {
                return Err(WriteError::Barred(format!(
                    "a deny assignment refuses this identity (DenyAssignmentAuthorizationFailed) in resource group {}; use the machine controller's own Secret, or let the controller finish",
                    self.group
                )));
            }
            // Azure keeps a NIC for its last VM for three minutes.
            "NicReservedForAnotherVm" => return Err(WriteError::Conflict(reply.error().detail)),
            _ => reply.accepted()?,
        }
        self.follow(&reply).await
    }
}
