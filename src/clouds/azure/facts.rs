use serde_json::Value;

use crate::clouds::fields::{Fields, flag_at, list_at, text_at};
use crate::model::{
    ControllerKey, Infrastructure, PowerWords, Provider, ResourceKind, State, VmFacts,
};

/// The VM's resource path in lower case. Old providerIDs have extra slashes before it.
pub fn vm_id(path: &str) -> Option<String> {
    let path = path.trim_matches('/').to_ascii_lowercase();
    path.starts_with("subscriptions/")
        .then(|| format!("/{path}"))
}

pub fn place_of(id: &str) -> (String, String) {
    (
        id.split('/').nth(4).unwrap_or_default().to_owned(),
        String::new(),
    )
}

pub const PROVIDER: Provider = Provider("azure");

pub const POWER: PowerWords = PowerWords {
    off: &["stopped", "deallocated"],
    stopping: &["stopping", "deallocating"],
};

/// Takes a power state or a provisioning state, as the Machine records either.
/// `Failed` and `Updating` describe the last operation, not the VM, so they say nothing.
pub fn state(native: &str) -> State {
    match native.to_ascii_lowercase().as_str() {
        "creating" | "starting" => State::Creating,
        "running" => State::Running,
        "stopping" | "stopped" | "deallocating" | "deallocated" | "hibernated" => State::Stopped,
        "deleting" => State::Deleting,
        _ => State::Unknown,
    }
}

pub fn facts(fields: &Fields<'_>) -> Result<VmFacts, String> {
    let name = fields.name;
    let mut leftovers = vec![
        (ResourceKind::Nic, format!("{name}-nic")),
        (ResourceKind::Disk, format!("{name}_OSDisk")),
    ];
    if flag_at(fields.spec, "publicIP")? {
        leftovers.push((ResourceKind::PublicIp, format!("{}-{name}", fields.cluster)));
    }
    let group = text_at(fields.spec, "resourceGroup")?.to_ascii_lowercase();
    Ok(VmFacts {
        scope: fields.scope(PROVIDER, "credentialsSecret", &group, "")?,
        id: if fields.has_provider_id {
            None
        } else {
            vm_id(text_at(fields.status, "vmId")?)
        },
        declared_disks: list_at(fields.spec, "dataDisks")?.len(),
        leftovers,
        controller_key: ControllerKey::Name,
        ..VmFacts::default()
    })
}

pub fn infrastructure(_spec: &Value, status: &Value) -> Infrastructure {
    let text = |path: &str| text_at(status, path).unwrap_or_default().to_owned();
    let arm = Some(text("azure.armEndpoint")).filter(|url| !url.is_empty());
    Infrastructure {
        environment: text("azure.cloudName"),
        endpoints: arm.map(|url| ("arm".to_owned(), url)).into_iter().collect(),
        places: vec![(
            text("azure.resourceGroupName").to_ascii_lowercase(),
            String::new(),
        )],
        ..Infrastructure::default()
    }
}
