use serde_json::Value;

use crate::clouds::fields::{Fields, id_from, list_at, text_at};
use crate::model::{PowerWords, Provider, ResourceKind, State, VmFacts};

pub const PROVIDER: Provider = Provider("openstack");

pub const POWER: PowerWords = PowerWords {
    off: &["SHUTOFF", "SHELVED", "SHELVED_OFFLOADED"],
    stopping: &[],
};

pub fn state(native: &str) -> State {
    match native.to_ascii_uppercase().as_str() {
        "BUILD" | "REBUILD" => State::Creating,
        "ACTIVE" | "REBOOT" | "HARD_REBOOT" | "PASSWORD" | "MIGRATING" | "RESIZE"
        | "VERIFY_RESIZE" | "REVERT_RESIZE" => State::Running,
        "SHUTOFF" | "PAUSED" | "SUSPENDED" | "SHELVED" | "SHELVED_OFFLOADED" | "RESCUE" => {
            State::Stopped
        }
        "ERROR" => State::Error,
        "SOFT_DELETED" | "DELETED" => State::Deleting,
        _ => State::Unknown,
    }
}

pub fn facts(fields: &Fields<'_>) -> Result<VmFacts, String> {
    let mut declared_disks = 0;
    for device in list_at(fields.spec, "additionalBlockDevices")? {
        declared_disks += usize::from(text_at(device, "storage.type")? == "Volume");
    }
    let with_trunk = |name: String| {
        [
            (ResourceKind::Trunk, name.clone()),
            (ResourceKind::Port, name),
        ]
    };
    Ok(VmFacts {
        scope: fields.scope(
            PROVIDER,
            "cloudsSecret",
            text_at(fields.spec, "cloudName")?,
            "",
        )?,
        id: id_from(fields.annotation("openstack-resourceId")),
        declared_disks,
        leftovers: port_names(fields)?
            .into_iter()
            .flat_map(with_trunk)
            .collect(),
        ..VmFacts::default()
    })
}

/// A network that is named by `uuid` or `filter` gets one port. One that is only a list of subnets gets one for each.
fn port_count(network: &Value) -> Result<usize, String> {
    let is_set = |value: &Value| !value.is_null() && *value != "" && *value != 0;
    let filter = network.get("filter").and_then(Value::as_object);
    let has_filter = filter.is_some_and(|fields| fields.values().any(is_set));
    if has_filter || !text_at(network, "uuid")?.is_empty() {
        Ok(1)
    } else {
        Ok(list_at(network, "subnets")?.len())
    }
}

/// Ports are numbered across the networks and then `ports`, unless they have a suffix.
/// Old releases gave every port the Machine's own name.
fn port_names(fields: &Fields<'_>) -> Result<Vec<String>, String> {
    let mut suffixes = Vec::new();
    for network in list_at(fields.spec, "networks")? {
        suffixes.extend(std::iter::repeat_n("", port_count(network)?));
    }
    for port in list_at(fields.spec, "ports")? {
        suffixes.push(text_at(port, "nameSuffix")?);
    }
    if suffixes.is_empty() {
        suffixes.push("");
    }
    let name = fields.name;
    let suffixed = suffixes
        .iter()
        .enumerate()
        .map(|(index, suffix)| match *suffix {
            "" => format!("{name}-{index}"),
            suffix => format!("{name}-{suffix}"),
        });
    Ok(suffixed.chain([name.to_owned()]).collect())
}
