use serde_json::Value;

use crate::clouds::fields::{Fields, id_from, list_at, text_at};
use crate::model::{Infrastructure, PowerWords, Provider, State, VmFacts};

pub const PROVIDER: Provider = Provider("nutanix");

pub const POWER: PowerWords = PowerWords {
    off: &["OFF"],
    stopping: &[],
};

/// Takes a power state. What the Machine records is the v3 entity state, whose `COMPLETE` says nothing of power.
pub fn state(native: &str) -> State {
    match native.to_ascii_uppercase().as_str() {
        "ON" => State::Running,
        "OFF" | "PAUSED" => State::Stopped,
        _ => State::Unknown,
    }
}

/// Both APIs spell them alike.
pub fn declared_disks(spec: &Value) -> Result<usize, String> {
    let mut declared_disks = 0;
    for disk in list_at(spec, "dataDisks")? {
        // The adapter does not count CD-ROMs, so one here would make room for a stranger's disk.
        declared_disks += usize::from(
            !text_at(disk, "deviceProperties.deviceType")?.eq_ignore_ascii_case("cdrom"),
        );
    }
    Ok(declared_disks)
}

pub fn facts(fields: &Fields<'_>) -> Result<VmFacts, String> {
    Ok(VmFacts {
        scope: fields.scope(PROVIDER, "credentialsSecret", "", "")?,
        id: id_from(text_at(fields.status, "vmUUID")?),
        declared_disks: declared_disks(fields.spec)?,
        // The provider adds the category only if it can read it, and goes on without.
        may_be_unmarked: true,
        ..VmFacts::default()
    })
}

pub fn infrastructure(spec: &Value, _status: &Value) -> Infrastructure {
    let address = text_at(spec, "nutanix.prismCentral.address").unwrap_or_default();
    let port = spec
        .pointer("/nutanix/prismCentral/port")
        .and_then(Value::as_u64)
        .unwrap_or(9440);
    let endpoint =
        (!address.is_empty()).then(|| ("prism".to_owned(), format!("https://{address}:{port}")));
    Infrastructure {
        endpoints: endpoint.into_iter().collect(),
        ..Infrastructure::default()
    }
}
