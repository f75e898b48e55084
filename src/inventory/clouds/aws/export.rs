//! What `aws ec2 describe-instances` prints.

use serde::Deserialize;
use serde_json::Value;

use super::instance::Described;
use crate::inventory::clouds::export_format::{ExportedVm, Format};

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

/// The instances within the reservations, and whether more pages were left unprinted. None for other output.
pub fn unwrap(json: &Value) -> Option<(Result<Vec<&Value>, String>, bool)> {
    let reservations = json.get("Reservations")?.as_array()?;
    let lists: Option<Vec<&Vec<Value>>> = reservations
        .iter()
        .map(|it| it.get("Instances")?.as_array())
        .collect();
    let rows = lists.map(|lists| lists.into_iter().flatten().collect());
    let has_more = json
        .get("NextToken")
        .and_then(Value::as_str)
        .is_some_and(|token| !token.is_empty());
    Some((
        rows.ok_or_else(|| "a reservation has no list of Instances".to_owned()),
        has_more,
    ))
}
