use serde_json::Value;

use crate::inventory::clouds::fields::{Fields, id_from, list_at, text_at};
use crate::model::{Infrastructure, Provider, State, VmFacts, text};

/// The zone can be empty, and one race in the provider leaves the id empty.
pub fn vm_id(path: &str) -> Option<String> {
    crate::inventory::clouds::adapter::last_segment(path).filter(|id| id.starts_with("i-"))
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
    // The root volume may be declared with a device name or without.
    let mut declared_devices = Vec::new();
    for device in list_at(fields.spec, "blockDevices")? {
        declared_devices.extend(text::non_empty(Some(
            text_at(device, "deviceName")?.to_owned(),
        )));
    }
    Ok(VmFacts {
        scope: fields.scope(
            Provider::Aws,
            "credentialsSecret",
            "",
            text_at(fields.spec, "placement.region")?,
        )?,
        id: id_from(text_at(fields.status, "instanceId")?),
        declared_disks: declared_devices.len(),
        declared_devices,
        ..VmFacts::default()
    })
}

pub fn infrastructure(_spec: &Value, status: &Value) -> Infrastructure {
    let text = |root: &Value, path: &str| text_at(root, path).unwrap_or_default().to_owned();
    let endpoints = list_at(status, "aws.serviceEndpoints").unwrap_or_default();
    Infrastructure {
        endpoints: endpoints
            .iter()
            .map(|it| (text(it, "name"), text(it, "url")))
            .collect(),
        places: vec![(String::new(), text(status, "aws.region"))],
        ..Infrastructure::default()
    }
}
