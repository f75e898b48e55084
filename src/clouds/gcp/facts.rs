use serde_json::Value;

use crate::clouds::fields::{Fields, flag_at, id_from, list_at, text_at};
use crate::model::{ControllerKey, Infrastructure, PowerWords, Provider, State, VmFacts};

/// `project/zone/name`.
pub fn vm_id(path: &str) -> Option<String> {
    let parts: Vec<&str> = path.split('/').collect();
    (parts.len() == 3 && !parts.contains(&"")).then(|| path.to_owned())
}

pub fn place_of(id: &str) -> (String, String) {
    (
        id.split('/').next().unwrap_or_default().to_owned(),
        String::new(),
    )
}

pub const PROVIDER: Provider = Provider("gcp");

pub const POWER: PowerWords = PowerWords {
    off: &["TERMINATED", "STOPPED"],
    stopping: &["STOPPING", "PENDING_STOP"],
};

/// `TERMINATED` is a stopped VM that still exists.
pub fn state(native: &str) -> State {
    match native.to_ascii_uppercase().as_str() {
        "PENDING" | "PROVISIONING" | "STAGING" => State::Creating,
        "RUNNING" => State::Running,
        "PENDING_STOP" | "STOPPING" | "STOPPED" | "SUSPENDING" | "SUSPENDED" | "TERMINATED" => {
            State::Stopped
        }
        "REPAIRING" => State::Error,
        "DEPROVISIONING" => State::Deleting,
        _ => State::Unknown,
    }
}

pub fn facts(fields: &Fields<'_>) -> Result<VmFacts, String> {
    let mut declared_disks = 0;
    for disk in list_at(fields.spec, "disks")? {
        declared_disks +=
            usize::from(!flag_at(disk, "boot")? && text_at(disk, "type")? != "local-ssd");
    }
    Ok(VmFacts {
        scope: fields.scope(
            PROVIDER,
            "credentialsSecret",
            text_at(fields.spec, "projectID")?,
            "",
        )?,
        declared_disks,
        zone: id_from(text_at(fields.spec, "zone")?),
        controller_key: ControllerKey::Name,
        ..VmFacts::default()
    })
}

pub fn infrastructure(_spec: &Value, status: &Value) -> Infrastructure {
    let text = |path: &str| text_at(status, path).unwrap_or_default().to_owned();
    Infrastructure {
        environment: text("gcp.universeDomain"),
        places: vec![(text("gcp.projectID"), String::new())],
        ..Infrastructure::default()
    }
}
