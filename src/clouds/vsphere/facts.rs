use serde_json::Value;

use crate::clouds::fields::{Fields, id_from, list_at, text_at};
use crate::model::{ControllerKey, Infrastructure, PowerWords, Provider, State, VmFacts, text};

pub const PROVIDER: Provider = Provider("vsphere");

pub const POWER: PowerWords = PowerWords {
    off: &["poweredOff"],
    stopping: &[],
};

pub fn state(native: &str) -> State {
    match native.to_ascii_lowercase().as_str() {
        "poweredon" => State::Running,
        "poweredoff" | "suspended" => State::Stopped,
        _ => State::Unknown,
    }
}

pub fn facts(fields: &Fields<'_>) -> Result<VmFacts, String> {
    let mut has_ip_claims = false;
    for device in list_at(fields.spec, "network.devices")? {
        has_ip_claims |= !list_at(device, "addressesFromPools")?.is_empty();
    }
    Ok(VmFacts {
        scope: fields.scope(
            PROVIDER,
            "credentialsSecret",
            text_at(fields.spec, "workspace.server")?,
            "",
        )?,
        id: id_from(text_at(fields.status, "instanceId")?),
        declared_disks: list_at(fields.spec, "dataDisks")?.len(),
        has_ip_claims,
        template: text::non_empty(Some(text_at(fields.spec, "template")?.to_owned())),
        controller_key: ControllerKey::MachineUidThenName,
        ..VmFacts::default()
    })
}

pub fn infrastructure(spec: &Value, _status: &Value) -> Infrastructure {
    let mut infrastructure = Infrastructure::default();
    for vcenter in list_at(spec, "vsphere.vcenters").unwrap_or_default() {
        let server = text_at(vcenter, "server").unwrap_or_default();
        if let Some(port) = vcenter
            .get("port")
            .and_then(Value::as_u64)
            .filter(|port| *port != 0)
        {
            infrastructure
                .endpoints
                .insert(server.to_owned(), format!("https://{server}:{port}"));
        }
        infrastructure
            .places
            .push((server.to_owned(), String::new()));
    }
    infrastructure
}
