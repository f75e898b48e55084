//! What `aws ec2 describe-instances` prints.

use serde::Deserialize;
use serde_json::Value;

use super::instance::Described;
use crate::clouds::export_format::{ExportedVm, Format};

pub const FORMAT: Format = Format {
    command: "aws ec2 describe-instances",
    telltale: "InstanceId",
    read,
};

fn read(row: &Value, cluster: &str) -> ExportedVm {
    Ok(Described::deserialize(row)
        .map_err(|error| error.to_string())?
        .into_instance(cluster))
}

pub fn instances_of(reservation: &Value) -> Result<&Vec<Value>, String> {
    let instances = reservation.get("Instances").and_then(Value::as_array);
    instances.ok_or_else(|| "a reservation has no list of Instances".to_owned())
}

/// More pages were left unprinted.
pub fn has_more(document: &Value) -> bool {
    let token = document.get("NextToken").and_then(Value::as_str);
    token.is_some_and(|token| !token.is_empty())
}

pub fn last_words(row: &Value) -> Option<(String, String)> {
    row.pointer("/State/Name")
        .filter(|state| *state == "terminated")?;
    Described::deserialize(row).ok()?.last_words()
}
