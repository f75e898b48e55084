use serde_json::Value;

use crate::model::{Infrastructure, Provider, State, VmFacts};
use crate::provider::fields::{Fields, id_from, list_at, text_at};

/// The zone can be empty, and one race in the provider leaves the id empty.
pub fn vm_id(path: &str) -> Option<String> {
    crate::provider::last_segment(path).filter(|id| id.starts_with("i-"))
}

pub fn state(native: &str) -> State {
    match native.to_ascii_lowercase().as_str() {
        "pending" => State::Creating,
        "running" => State::Running,
        "stopping" | "stopped" => State::Stopped,
        "shutting-down" | "terminated" => State::Deleting,
        _ => State::Unknown,
    }
}

pub fn facts(fields: &Fields<'_>) -> Result<VmFacts, String> {
    // The root volume is the one entry with no device name.
    let mut declared_disks = 0;
    for device in list_at(fields.spec, "blockDevices")? {
        declared_disks += usize::from(!text_at(device, "deviceName")?.is_empty());
    }
    Ok(VmFacts {
        scope: fields.scope(Provider::Aws, "credentialsSecret", "", text_at(fields.spec, "placement.region")?)?,
        id: id_from(text_at(fields.status, "instanceId")?),
        declared_disks,
        ..VmFacts::default()
    })
}

pub fn infrastructure(_spec: &Value, status: &Value) -> Infrastructure {
    let text = |root: &Value, path: &str| text_at(root, path).unwrap_or_default().to_owned();
    let endpoints = list_at(status, "aws.serviceEndpoints").unwrap_or_default();
    Infrastructure {
        endpoints: endpoints.iter().map(|it| (text(it, "name"), text(it, "url"))).collect(),
        places: vec![(String::new(), text(status, "aws.region"))],
        ..Infrastructure::default()
    }
}
