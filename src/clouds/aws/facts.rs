use serde_json::Value;

use crate::clouds::adapter::IdShape;
use crate::clouds::fields::{Fields, id_from, list_at, text_at};
use crate::model::{Infrastructure, PowerWords, Provider, State, VmFacts, text};

/// The zone can be empty, and one race in the provider leaves the id empty.
pub fn vm_id(path: &str) -> Option<String> {
    crate::clouds::adapter::last_segment(path).filter(|id| id.starts_with("i-"))
}

pub const PROVIDER: Provider = Provider("aws");

pub const IDS: IdShape = IdShape {
    fits: |id| {
        let digits = id.strip_prefix("i-");
        digits.is_some_and(|digits| digits.chars().all(|digit| digit.is_ascii_hexdigit()))
    },
    // The old, short form, since EC2 can call a made-up long id malformed.
    unused: |_, _| format!("i-{:08x}", fastrand::u32(1 << 28..1 << 31)),
};

pub const POWER: PowerWords = PowerWords {
    off: &["stopped"],
    stopping: &["stopping"],
};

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
            PROVIDER,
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
            .map(|endpoint| (text(endpoint, "name"), text(endpoint, "url")))
            .collect(),
        places: vec![(String::new(), text(status, "aws.region"))],
        ..Infrastructure::default()
    }
}
