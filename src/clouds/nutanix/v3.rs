//! The v3 API, for a Prism Central that has no v4.

use std::collections::BTreeMap;

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::prism::{Attachment, Prism};
use crate::clouds::cloud::Page;
use crate::clouds::fields::time_in;
use crate::clouds::http::Resend;
use crate::model::{CloudError, Disk, Instance, State, WriteError, text};
use crate::polling::{self, TaskState};

const API: &[&str] = &["api", "nutanix", "v3"];
const PAGE_SIZE: usize = 500;

#[derive(Deserialize)]
struct Listing {
    metadata: Count,
    entities: Option<Vec<Vm>>,
}

#[derive(Deserialize)]
struct Count {
    total_matches: usize,
}

#[derive(Deserialize)]
struct Vm {
    metadata: Metadata,
    spec: Option<Spec>,
    status: Status,
}

#[derive(Deserialize)]
struct Metadata {
    uuid: String,
    creation_time: Option<String>,
    categories: Option<BTreeMap<String, String>>,
    /// Has every value of a key, where `categories` has one.
    categories_mapping: Option<BTreeMap<String, Vec<String>>>,
}

#[derive(Deserialize)]
struct Spec {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Status {
    name: Option<String>,
    state: Option<String>,
    resources: Option<Resources>,
    message_list: Option<Vec<Message>>,
}

#[derive(Default, Deserialize)]
struct Resources {
    host_reference: Option<Value>,
    power_state: Option<String>,
    disk_list: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct Message {
    message: Option<String>,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Denial {
    kind: Option<String>,
    message_list: Vec<Message>,
}

#[derive(Deserialize)]
struct Task {
    status: String,
    error_detail: Option<String>,
}

fn data_disk(disk: &Value) -> Option<Disk> {
    let text = |path: &str| disk.pointer(path).and_then(Value::as_str);
    let index = disk
        .pointer("/device_properties/disk_address/device_index")
        .and_then(Value::as_u64);
    let group = disk
        .get("volume_group_reference")
        .filter(|reference| !reference.is_null());
    let kind = text("/device_properties/device_type");
    let attachment = Attachment {
        id: text("/uuid"),
        address: (
            text("/device_properties/disk_address/adapter_type"),
            index.and_then(|number| number.try_into().ok()),
        ),
        volume_group: text("/volume_group_reference/uuid"),
        is_vm_disk: kind == Some("DISK") && group.is_none(),
    };
    // The Ignition config comes on a CD-ROM.
    if kind == Some("CDROM") && group.is_none() {
        return None;
    }
    attachment.data_disk()
}

impl Vm {
    fn into_instance(self, prism: &Prism) -> Instance {
        let Self {
            metadata,
            spec,
            status,
        } = self;
        let resources = status.resources.unwrap_or_default();
        let (entity, power) = (status.state.unwrap_or_default(), resources.power_state);
        // The entity's state is that of the last request, so a running VM can be in ERROR.
        let (state, native_state) = match (entity.as_str(), power) {
            ("DELETE_PENDING", _) => (State::Deleting, entity),
            (_, Some(power)) => (super::facts::state(&power), power),
            ("PENDING", None) => (State::Creating, entity),
            ("ERROR", None) => (State::Error, entity),
            (_, None) => (State::Unknown, entity),
        };
        let vm = Instance {
            id: metadata.uuid.to_ascii_lowercase(),
            name: status
                .name
                .or(spec.and_then(|spec| spec.name))
                .unwrap_or_default(),
            state,
            native_state: super::facts::POWER.read(&native_state),
            created: time_in(metadata.creation_time.as_deref()),
            template: Some(false),
            hypervisor: resources.host_reference.and_then(|host| {
                host.get("name")
                    .or(host.get("uuid"))?
                    .as_str()
                    .map(text::clip)
            }),
            data_disks: resources
                .disk_list
                .map(|disks| disks.iter().filter_map(data_disk).collect()),
            fault: status
                .message_list
                .into_iter()
                .flatten()
                .find_map(|message| message.message)
                .map(|words| text::whole(&words)),
            ..Instance::default()
        };
        let Some(single) = &metadata.categories else {
            return vm;
        };
        let several = metadata.categories_mapping.iter().flatten();
        let several =
            several.flat_map(|(key, values)| values.iter().map(move |value| (key, value)));
        prism.mark(
            vm,
            single
                .iter()
                .chain(several)
                .map(|(key, value)| (key.as_str(), value.as_str())),
        )
    }
}

/// The cursor is an offset. Prism may send fewer rows than were asked for.
pub async fn page(
    prism: &Prism,
    name: Option<&str>,
    cursor: Option<&str>,
) -> Result<Page<Instance>, CloudError> {
    let offset: usize = cursor
        .and_then(|cursor| cursor.parse().ok())
        .unwrap_or_default();
    let mut query = json!({"kind": "vm", "length": PAGE_SIZE, "offset": offset});
    if let Some((fields, name)) = query.as_object_mut().zip(name) {
        fields.insert("filter".to_owned(), format!("vm_name=={name}").into());
    }
    let request = prism
        .request(Method::POST, API, &["vms", "list"])?
        .json(&query);
    let listing: Listing = prism.send(request, Resend::OnFailure).await?.json()?;
    let vms: Vec<Instance> = listing
        .entities
        .into_iter()
        .flatten()
        .map(|vm| vm.into_instance(prism))
        .collect();
    let (seen, total) = (offset + vms.len(), listing.metadata.total_matches);
    // The total can lag behind the rows, so passing it does not end the list.
    let next = (!vms.is_empty() && seen != total).then(|| seen.to_string());
    Ok(Page {
        total: Some(total),
        ..Page::new(vms, next)
    })
}

pub async fn find(prism: &Prism, id: &str) -> Result<Vec<Instance>, CloudError> {
    let reply = prism.get(API, &["vms", id]).await?;
    let is_denied = serde_json::from_slice::<Denial>(&reply.body).is_ok_and(|denial| {
        let is_about_it = |message: &Message| {
            denial.kind.as_deref() == Some("vm")
                || message
                    .message
                    .as_ref()
                    .is_some_and(|message| message.contains(id))
        };
        denial.message_list.iter().any(|message| {
            message.reason.as_deref() == Some("ENTITY_NOT_FOUND") && is_about_it(message)
        })
    });
    if reply.status == StatusCode::NOT_FOUND && is_denied {
        return Ok(Vec::new());
    }
    Ok(vec![reply.json::<Vm>()?.into_instance(prism)])
}

pub async fn delete(prism: &Prism, vm: &Instance, resend: Resend<'_>) -> Result<(), WriteError> {
    let reply = prism
        .send(
            prism.request(Method::DELETE, API, &["vms", &vm.id])?,
            resend,
        )
        .await?;
    if !reply.status.is_success() {
        return reply.accepted();
    }
    let body: Value = reply.json()?;
    // One id in some releases, a list in others.
    let task = body
        .pointer("/status/execution_context/task_uuid")
        .and_then(|ids| ids.get(0).unwrap_or(ids).as_str());
    let task = task.ok_or_else(|| reply.nonsense("the reply names no task"))?;
    polling::follow_deletion(|| async {
        let reply = prism.get(API, &["tasks", task]).await?;
        let Task {
            status,
            error_detail,
        } = reply.json()?;
        Ok(match status.as_str() {
            "FAILED" | "ABORTED" => {
                let why = format!("{status}: {}", error_detail.unwrap_or_default());
                TaskState::Failed(reply.nonsense(&why).into())
            }
            status => TaskState::ended_if(status == "SUCCEEDED"),
        })
    })
    .await
}
