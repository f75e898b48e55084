//! The VMs from a file, for offline audits and for clouds with no adapter.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::files::{read_small_file, yaml_error};
use crate::inventory::clouds;
use crate::inventory::clouds::exports::{self, Export};
use crate::model::time::parse_time;
use crate::model::{CloudError, Disk, Failure, Instance, Inventory, Survey, parse_word, text};

const LARGEST_FILE: u64 = 256 << 20;
const VERSION: u64 = 1;

#[derive(Clone)]
pub struct InventoryFile {
    pub path: PathBuf,
    /// The user vouches that it lists every VM.
    pub is_complete: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct OwnFormat {
    schema_version: Option<u64>,
    complete: Option<bool>,
    instances: Vec<Value>,
}

/// A missing field is unknown, not false.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileVm {
    id: String,
    name: String,
    state: String,
    native_state: Option<String>,
    owned: Option<bool>,
    created: Option<String>,
    template: Option<bool>,
    foreign_disks: Option<Vec<String>>,
}

impl InventoryFile {
    pub fn read_for(&self, survey: &Survey) -> Result<Inventory, Failure> {
        let read = read_small_file(&self.path, LARGEST_FILE).map_err(|error| error.to_string());
        let (Export { mut instances, gap }, is_complete) = read
            .and_then(|text| parse(&text, &survey.audited.cluster_name()))
            .map_err(|why| Failure::Input(format!("{}: {why}", self.path.display())))?;
        spell_ids_as_the_cluster_does(&mut instances, survey);
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let doubt = (!is_complete && !self.is_complete)
            .then(|| "the file is not known to list every VM".to_owned());
        Ok(Inventory {
            origin: format!("file {name}"),
            error: gap.or(doubt).map(CloudError::incomplete),
            instances: instances.into(),
            ..Inventory::default()
        })
    }
}

/// The VMs, and whether the file says that they are all. A CLI's output never does: it may have been filtered.
fn parse(text: &str, cluster: &str) -> Result<(Export, bool), String> {
    let json: Value = match text.trim_start().chars().next() {
        None => return Err("it is empty".to_owned()),
        Some('{' | '[') => serde_json::from_str(text)
            .map_err(|error| format!("it is truncated, or not valid JSON: {error}"))?,
        Some(_) => serde_saphyr::from_str(text)
            .map_err(|error| format!("it is neither JSON nor YAML: {}", yaml_error(&error)))?,
    };
    if json.get("instances").is_none() {
        return Ok((exports::read(&json, cluster)?, false));
    }
    if let Some(version) = json
        .get("schemaVersion")
        .and_then(Value::as_u64)
        .filter(|version| *version > VERSION)
    {
        return Err(format!(
            "it has schemaVersion {version}; open it with a newer release"
        ));
    }
    let file = OwnFormat::deserialize(json).map_err(|error| text::clip(&error.to_string()))?;
    if file
        .schema_version
        .is_some_and(|version| version != VERSION)
    {
        return Err(format!("its schemaVersion must be {VERSION}"));
    }
    let rows = file.instances.into_iter().enumerate();
    let instances = rows.map(|(index, row)| {
        instance(row).map_err(|why| text::clip(&format!("instance {}: {why}", index + 1)))
    });
    Ok((
        Export {
            instances: instances.collect::<Result<_, _>>()?,
            gap: None,
        },
        file.complete == Some(true),
    ))
}

fn instance(row: Value) -> Result<Instance, String> {
    let row = FileVm::deserialize(row).map_err(|error| error.to_string())?;
    let foreign = |name: String| Disk::new(text::clip(&name), false);
    Ok(Instance {
        id: clouds::split_provider_id(&row.id)
            .1
            .ok_or("its id is empty or malformed")?,
        name: row.name.trim().to_owned(),
        state: parse_word(&row.state).map_err(|why| format!("state {why}"))?,
        native_state: text::clip(&row.native_state.unwrap_or_default()),
        owned: row.owned,
        created: row
            .created
            .filter(|time| !time.trim().is_empty())
            .map(|time| parse_time(&time))
            .transpose()?,
        template: row.template,
        data_disks: row
            .foreign_disks
            .map(|disks| disks.into_iter().map(foreign).collect()),
        ..Instance::default()
    })
}

/// Where an id is a path, a file may give it without its leading slash, or give only its last part.
fn spell_ids_as_the_cluster_does(instances: &mut [Instance], survey: &Survey) {
    let of_machines = survey
        .machines()
        .filter_map(|machine| machine.vm.id.as_deref());
    let paths = of_machines
        .chain(
            survey
                .snapshots()
                .flat_map(|snapshot| &snapshot.nodes)
                .filter_map(|node| node.vm_id.as_deref()),
        )
        .filter(|id| id.contains('/'));
    let spellings: HashMap<&str, &str> = paths
        .flat_map(|id| {
            [
                (id.trim_start_matches('/'), id),
                (id.rsplit('/').next().unwrap_or(id), id),
            ]
        })
        .collect();
    for instance in instances {
        if let Some(id) = spellings.get(instance.id.as_str()) {
            (*id).clone_into(&mut instance.id);
        }
    }
}
