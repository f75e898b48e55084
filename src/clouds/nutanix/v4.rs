//! The v4 API.

use std::collections::BTreeMap;

use reqwest::header::IF_MATCH;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::prism::{Attachment, MARK_KEY, MARK_PREFIX, Prism};
use crate::clouds::cloud::Page;
use crate::clouds::fields::time_in;
use crate::clouds::http::{Reply, Resend};
use crate::clouds::reader::read_all;
use crate::model::text;
use crate::model::time::hours;
use crate::model::{CloudError, Disk, Instance, Timestamp, WriteError};
use crate::polling::{self, TaskState};

const VMS: &[&str] = &["api", "vmm", "v4.0", "ahv", "config", "vms"];
const CATEGORIES: &[&str] = &["api", "prism", "v4.0", "config", "categories"];
const TASKS: &[&str] = &["api", "prism", "v4.0", "config", "tasks"];
/// The most that Prism allows.
const PAGE_SIZE: &str = "100";
const UNFINISHED: &str =
    "status eq Prism.Config.TaskStatus'RUNNING' or status eq Prism.Config.TaskStatus'QUEUED'";

#[derive(Deserialize)]
struct Listing<T> {
    /// Left out when empty.
    data: Option<Vec<T>>,
    metadata: Count,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Count {
    total_available_results: usize,
}

#[derive(Deserialize)]
struct One<T> {
    data: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    ext_id: String,
    name: Option<String>,
    rel: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Vm {
    ext_id: String,
    name: String,
    power_state: Option<String>,
    create_time: Option<String>,
    categories: Option<Vec<Reference>>,
    disks: Option<Vec<Value>>,
    host: Option<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Category {
    ext_id: String,
    key: String,
    value: String,
}

/// The clusters' marks by id, since a VM gives only the ids of its categories.
pub type Categories = BTreeMap<String, Category>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    ext_id: String,
    status: String,
    operation: Option<String>,
    created_time: Option<String>,
    entities_affected: Option<Vec<Reference>>,
    error_messages: Option<Vec<Message>>,
    legacy_error_message: Option<String>,
}

#[derive(Deserialize)]
struct Errors {
    error: Vec<Message>,
}

#[derive(Deserialize)]
struct Message {
    code: Option<String>,
    message: Option<String>,
}

fn data_disk(disk: &Value) -> Option<Disk> {
    let text = |path: &str| disk.pointer(path).and_then(Value::as_str);
    let index = disk.pointer("/diskAddress/index").and_then(Value::as_u64);
    let attachment = Attachment {
        id: text("/extId"),
        address: (
            text("/diskAddress/busType"),
            index.and_then(|number| number.try_into().ok()),
        ),
        volume_group: text("/backingInfo/volumeGroupExtId"),
        is_vm_disk: text("/backingInfo/$objectType").is_some_and(|kind| kind.ends_with(".VmDisk")),
    };
    attachment.data_disk()
}

impl Vm {
    pub fn into_instance(self, prism: &Prism, categories: Option<&Categories>) -> Instance {
        let native_state = self.power_state.unwrap_or_default();
        let vm = Instance {
            id: self.ext_id.to_ascii_lowercase(),
            name: self.name,
            state: super::facts::state(&native_state),
            native_state: super::facts::POWER.read(&native_state),
            created: time_in(self.create_time.as_deref()),
            template: Some(false),
            hypervisor: self.host.map(|host| text::clip(&host.ext_id)),
            data_disks: self
                .disks
                .map(|disks| disks.iter().filter_map(data_disk).collect()),
            ..Instance::default()
        };
        let Some(categories) = categories else {
            return vm;
        };
        let own = self
            .categories
            .iter()
            .flatten()
            .filter_map(|reference| categories.get(&reference.ext_id));
        prism.mark(
            vm,
            own.map(|category| (category.key.as_str(), category.value.as_str())),
        )
    }
}

/// The cursor is a page's number and the count of the rows before it.
fn position(cursor: Option<&str>) -> (usize, usize) {
    let parts = cursor.and_then(|cursor| cursor.split_once(' '));
    parts
        .and_then(|(page, seen)| page.parse().ok().zip(seen.parse().ok()))
        .unwrap_or_default()
}

async fn ask(
    prism: &Prism,
    api: &[&str],
    query: &[(&str, &str)],
    cursor: Option<&str>,
) -> Result<Reply, CloudError> {
    let paging = [
        ("$page", position(cursor).0.to_string()),
        ("$limit", PAGE_SIZE.to_owned()),
    ];
    prism
        .send(
            prism
                .request(Method::GET, api, &[])?
                .query(&paging)
                .query(query),
            Resend::OnFailure,
        )
        .await
}

pub fn rows<T: DeserializeOwned>(
    reply: &Reply,
    cursor: Option<&str>,
) -> Result<Page<T>, CloudError> {
    let listing: Listing<T> = reply.json()?;
    let (rows, total) = (
        listing.data.unwrap_or_default(),
        listing.metadata.total_available_results,
    );
    let (page, before) = position(cursor);
    let seen = before + rows.len();
    // The total can lag behind the rows, so passing it does not end the list.
    let next = (!rows.is_empty() && seen != total).then(|| format!("{} {seen}", page + 1));
    Ok(Page {
        total: Some(total),
        ..Page::new(rows, next)
    })
}

pub async fn list_vms(
    prism: &Prism,
    name: Option<&str>,
    cursor: Option<&str>,
) -> Result<Reply, CloudError> {
    let filter = name.map(|name| format!("name eq '{name}'"));
    let query = filter
        .as_deref()
        .map_or(("$orderby", "name"), |filter| ("$filter", filter));
    ask(prism, VMS, &[query], cursor).await
}

pub async fn categories(prism: &Prism) -> Result<Categories, CloudError> {
    let mut filter = format!("startswith(key, '{MARK_PREFIX}')");
    if prism.is_of_cluster {
        filter += &format!(" or key eq '{MARK_KEY}'");
    }
    let filter = &filter;
    let fetch = |cursor: Option<String>| async move {
        rows(
            &ask(prism, CATEGORIES, &[("$filter", filter)], cursor.as_deref()).await?,
            cursor.as_deref(),
        )
    };
    let all = read_all(fetch, |category: &Category| category.ext_id.clone()).await?;
    Ok(all
        .into_iter()
        .map(|category| (category.ext_id.clone(), category))
        .collect())
}

impl Task {
    fn may_create(&self, name: &str) -> bool {
        // The names of operations are not documented, and differ between the APIs.
        let operation = self
            .operation
            .as_deref()
            .unwrap_or_default()
            .to_ascii_lowercase();
        let creates = operation.contains("vm")
            && ["create", "clone", "deploy"]
                .iter()
                .any(|verb| operation.contains(verb));
        let entities = self.entities_affected.iter().flatten();
        let vms =
            entities.filter(|entity| entity.rel.as_deref().is_none_or(|rel| rel.ends_with("vm")));
        let names: Vec<&str> = vms.filter_map(|entity| entity.name.as_deref()).collect();
        // A task that names no VM and never ends must not hold every fix for ever.
        let began = time_in(self.created_time.as_deref());
        let is_recent = began.is_none_or(|time| Timestamp::now().duration_since(time) < hours(1));
        creates && (names.contains(&name) || (names.is_empty() && is_recent))
    }
}

/// Why a VM of this name may be about to appear: the list leaves a VM out until it has been created.
pub async fn create_in_flight(prism: &Prism, name: &str) -> Result<Option<String>, CloudError> {
    let mut cursor = None;
    // Tasks come and go while they are listed, so their count is not checked.
    for _ in 0..10 {
        let reply = ask(prism, TASKS, &[("$filter", UNFINISHED)], cursor.as_deref()).await?;
        if reply.status == StatusCode::FORBIDDEN {
            tracing::warn!(
                "Nutanix's tasks could not be read, so a create in flight would not be seen"
            );
            return Ok(None);
        }
        let page: Page<Task> = rows(&reply, cursor.as_deref())?;
        if let Some(task) = page.items.iter().find(|task| task.may_create(name)) {
            return Ok(Some(format!(
                "task {} may be creating a VM of this name",
                task.ext_id
            )));
        }
        let Some(next) = page.next else {
            return Ok(None);
        };
        cursor = Some(next);
    }
    Ok(Some(
        "Prism Central has too many unfinished tasks to rule out a create".to_owned(),
    ))
}

/// The VM and its ETag, or None on Prism's own not-found.
pub async fn get(prism: &Prism, id: &str) -> Result<Option<(Vm, Option<String>)>, CloudError> {
    let reply = prism.get(VMS, &[id]).await?;
    let denies_it = |message: &Message| {
        message.code.as_deref() == Some("VMM-30100")
            && message
                .message
                .as_ref()
                .is_some_and(|text| text.contains(id))
    };
    let is_denied = serde_json::from_slice::<One<Errors>>(&reply.body)
        .is_ok_and(|denial| denial.data.error.iter().any(denies_it));
    if reply.status == StatusCode::NOT_FOUND && is_denied {
        return Ok(None);
    }
    let tag = reply.header("ETag").or(reply.header("X-Ntnx-Etag"));
    Ok(Some((
        reply.json::<One<Vm>>()?.data,
        tag.map(str::to_owned),
    )))
}

pub async fn delete(prism: &Prism, vm: &Instance, resend: Resend<'_>) -> Result<(), WriteError> {
    let Some((current, tag)) = get(prism, &vm.id).await? else {
        return Ok(());
    };
    // The ETag vouches for this reading, so this reading must be what the guards saw.
    let current = current.into_instance(prism, None);
    if (&current.name, current.state, &current.data_disks) != (&vm.name, vm.state, &vm.data_disks) {
        return Err(WriteError::Conflict(
            "the VM changed since it was read".to_owned(),
        ));
    }
    let tag = tag.ok_or_else(|| {
        WriteError::Refused("Prism gave no ETag; check any proxy before it".to_owned())
    })?;
    let request = prism
        .request(Method::DELETE, VMS, &[&vm.id])?
        .header(IF_MATCH, tag);
    let reply = prism
        .send(request.header("NTNX-Request-Id", random_uuid()), resend)
        .await?;
    if reply.status == StatusCode::PRECONDITION_FAILED {
        return Err(WriteError::Conflict(reply.error().detail));
    }
    if !reply.status.is_success() {
        return reply.accepted();
    }
    let task = &reply.json::<One<Reference>>()?.data.ext_id;
    polling::follow_deletion(|| async {
        let reply = prism.get(TASKS, &[task]).await?;
        let task = reply.json::<One<Task>>()?.data;
        let words = task
            .error_messages
            .into_iter()
            .flatten()
            .find_map(|message| message.message)
            .or(task.legacy_error_message);
        Ok(match task.status.as_str() {
            status @ ("FAILED" | "CANCELED") => {
                let why = format!("{status}: {}", words.unwrap_or_default());
                TaskState::Failed(reply.nonsense(&why).into())
            }
            status => TaskState::ended_if(status == "SUCCEEDED"),
        })
    })
    .await
}

fn random_uuid() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_be_bytes())
        .into_uuid()
        .to_string()
}
