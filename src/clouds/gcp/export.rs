//! What `gcloud compute instances list --format=json` prints: the API's own instances.

use serde::Deserialize;
use serde_json::Value;

use super::instance::Vm;
use crate::clouds::export_format::{ExportedVm, Format};

pub const FORMAT: Format = Format {
    command: "gcloud compute instances list --format=json",
    telltale: "selfLink",
    read,
};

fn read(row: &Value, cluster: &str) -> ExportedVm {
    let vm = Vm::deserialize(row)
        .map_err(|error| error.to_string())?
        .into_instance(cluster);
    Ok(Some(vm.ok_or("its selfLink is not an instance's")?))
}
