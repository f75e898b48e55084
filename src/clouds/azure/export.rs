//! What `az vm list -d` prints: the API's VM with its properties lifted to the top, and its power state in words.

use serde::Deserialize;
use serde_json::Value;

use super::vm::{Properties, Vm};
use crate::clouds::export_format::{ExportedVm, Format};
use crate::clouds::tags::Tags;

pub const FORMAT: Format = Format {
    command: "az vm list -d",
    telltale: "resourceGroup",
    read,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    id: String,
    tags: Option<Tags>,
    power_state: Option<String>,
    #[serde(flatten)]
    properties: Properties,
}

fn read(row: &Value, cluster: &str) -> ExportedVm {
    let Listed {
        id,
        tags,
        power_state,
        properties,
    } = Listed::deserialize(row).map_err(|error| error.to_string())?;
    let power = power_state
        .as_deref()
        .and_then(|words| words.strip_prefix("VM "));
    let vm = Vm {
        id,
        tags,
        properties,
    }
    .into_instance(cluster, power);
    let vm = vm.filter(|vm| {
        vm.id
            .contains("/providers/microsoft.compute/virtualmachines/")
    });
    Ok(Some(vm.ok_or("its id is not a virtual machine's")?))
}
