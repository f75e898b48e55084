//! What `openstack server list --long -f json` prints. It has no tags and no volumes.

use serde::Deserialize;
use serde_json::Value;

use crate::clouds::export_format::{ExportedVm, Format};
use crate::model::Instance;

pub const FORMAT: Format = Format {
    command: "openstack server list --long -f json",
    telltale: "ID",
    read,
};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Server {
    #[serde(rename = "ID")]
    id: String,
    name: Option<String>,
    status: String,
    #[serde(rename = "Task State")]
    task_state: Option<String>,
    #[serde(default)]
    properties: Value,
}

impl Server {
    /// Old clients print the metadata as one text: `key='value', key='value'`.
    fn property(&self, key: &str) -> Option<&str> {
        match &self.properties {
            Value::String(all) => all.split(", ").find_map(|entry| {
                entry
                    .strip_prefix(key)?
                    .strip_prefix("='")?
                    .strip_suffix('\'')
            }),
            all => all.get(key)?.as_str(),
        }
    }
}

fn read(row: &Value, cluster: &str) -> ExportedVm {
    let server = Server::deserialize(row).map_err(|error| error.to_string())?;
    let (state, native_state) = super::nova::state_of(&server.status, server.task_state.as_deref());
    let vm = Instance {
        id: server.id.to_ascii_lowercase(),
        name: server.name.clone().unwrap_or_default(),
        state,
        native_state,
        control_plane: server
            .property("Name")
            .is_some_and(|role| role.ends_with("-master")),
        template: Some(false),
        ..Instance::default()
    };
    // With no mark in the metadata there may still be one in the tags, so the owner stays unknown.
    let vm = match server.property("openshiftClusterID") {
        Some(mark) => vm.marked(cluster, [mark]),
        None => vm,
    };
    Ok((server.status != "DELETED").then_some(vm))
}
