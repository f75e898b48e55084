//! The lists of VMs that the clouds' own command-line tools print.

use serde_json::Value;

use super::export_format::Format;
use super::{aws, azure, gcp, openstack};
use crate::model::{Instance, text};

const FORMATS: [Format; 4] = [
    aws::export::FORMAT,
    azure::export::FORMAT,
    gcp::export::FORMAT,
    openstack::export::FORMAT,
];

pub struct Export {
    pub instances: Vec<Instance>,
    /// How the file itself shows that it leaves VMs out.
    pub gap: Option<String>,
}

pub fn read(json: &Value, cluster: &str) -> Result<Export, String> {
    let (rows, has_more) = match aws::export::unwrap(json) {
        Some((rows, has_more)) => (rows?, has_more),
        None => (
            json.as_array().ok_or_else(unrecognised)?.iter().collect(),
            false,
        ),
    };
    let mut instances = Vec::new();
    if let Some(first) = rows.first() {
        let format = FORMATS
            .iter()
            .find(|format| first.get(format.telltale).is_some())
            .ok_or_else(unrecognised)?;
        for (number, row) in (1..).zip(rows) {
            let describe = |why| {
                text::clip(&format!(
                    "VM {number} is not as `{}` prints it: {why}",
                    format.command
                ))
            };
            instances.extend((format.read)(row, cluster).map_err(describe)?);
        }
    }
    Ok(Export {
        instances,
        gap: has_more.then(|| "the file is only one page: it has a NextToken".to_owned()),
    })
}

fn unrecognised() -> String {
    let commands = FORMATS
        .map(|format| format!("`{}`", format.command))
        .join(", ");
    format!(
        "it is not an inventory: it has no list of instances, and is not the output of any of {commands}"
    )
}
