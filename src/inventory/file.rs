//! The VMs from a file, for offline audits and for clouds with no adapter.

use std::collections::BTreeMap;
use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::clouds;
use crate::files::{self, Allowance, Ending, Fault, Limit, MemoryBudget, Sink, Text, Type};
use crate::inventory::exports;
use crate::model::time::parse_time;
use crate::model::{
    CloudError, Disk, Failure, Instance, Inventory, ListingNotes, Survey, parse_word, text,
};

const LARGEST_FILE: u64 = 1 << 30;
const MOST_VMS: usize = 500_000;
const OWN_LIST: &str = "instances";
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
    #[serde(rename = "schemaVersion")]
    _version: Option<IgnoredAny>,
    complete: Option<bool>,
    /// Its rows have been read by now.
    #[serde(rename = "instances")]
    _instances: Vec<IgnoredAny>,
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

/// A file's VMs, and what it says of itself.
#[derive(Default)]
pub struct Listing {
    last_words: BTreeMap<String, String>,
    instances: Vec<Instance>,
    /// How it shows that it leaves VMs out.
    gap: Option<String>,
    /// It says that they are all. A CLI's output never does: it may have been filtered.
    is_complete: bool,
}

impl InventoryFile {
    pub fn read_for(&self, survey: &Survey) -> Result<Inventory, Failure> {
        self.read_beside(survey, &mut MemoryBudget::default())
    }

    /// Within what other files have left of the limit on memory.
    pub fn read_beside(
        &self,
        survey: &Survey,
        kept: &mut MemoryBudget,
    ) -> Result<Inventory, Failure> {
        let allowance = Allowance::default();
        let read = files::open(&self.path, &allowance)
            .map_err(Fault::from)
            .and_then(|mut file| {
                parse(&mut file, &allowance, kept, &survey.audited.cluster_name())
            });
        let Listing {
            mut instances,
            last_words,
            gap,
            is_complete,
        } = read.map_err(|why| Failure::Input(format!("{}: {why}", self.path.display())))?;
        spell_ids_as_the_cluster_does(&mut instances, survey);
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let doubt = (!is_complete && !self.is_complete)
            .then(|| "the file is not known to list every VM".to_owned());
        Ok(Inventory {
            origin: format!("file {name}"),
            error: gap.or(doubt).map(CloudError::incomplete),
            instances: instances.into(),
            notes: ListingNotes {
                last_words,
                ..ListingNotes::default()
            },
            ..Inventory::default()
        })
    }
}

pub fn parse(
    file: &mut dyn Read,
    allowance: &Allowance,
    kept: &mut MemoryBudget,
    cluster: &str,
) -> Result<Listing, Fault> {
    let mut reader = VmSink {
        exported: exports::Rows::new(cluster),
        list: None,
        rows: 0,
        kept,
        bad_row: None,
        has_ended: false,
        listing: Listing::default(),
    };
    let mut file = Limit::new(file, LARGEST_FILE);
    files::read_documents(&mut Text::new(&mut file, allowance), &mut reader)?;
    if !reader.has_ended {
        return Err(Fault::Broken(
            "it is empty, so the command that made it may have failed".to_owned(),
        ));
    }
    Ok(Listing {
        last_words: reader.exported.last_words,
        ..reader.listing
    })
}

/// Reduces each row as it comes, so memory follows the VMs and not the file.
struct VmSink<'a> {
    exported: exports::Rows<'a>,
    /// The field that the rows are in. None in a bare array.
    list: Option<&'static str>,
    rows: usize,
    kept: &'a mut MemoryBudget,
    /// It waits for the file's version, which may come last and may be the cause.
    bad_row: Option<String>,
    has_ended: bool,
    listing: Listing,
}

impl Sink for VmSink<'_> {
    fn list_keys(&self) -> &'static [&'static str] {
        &[OWN_LIST, exports::RESERVATIONS]
    }

    fn list_begins(&mut self, key: &'static str, _: Option<Type>) {
        self.list = Some(key);
    }

    /// gcloud goes on with this warning when a zone does not answer.
    fn aside(&mut self, line: &str) {
        if line.contains("did not succeed") {
            self.listing.gap = Some(text::clip(line.trim()));
        }
    }

    fn item(&mut self, row: Value) -> Result<(), Fault> {
        self.rows += 1;
        let (read, weight) = files::weigh(&row, || match self.list {
            _ if self.bad_row.is_some() => Ok(Vec::new()),
            Some(OWN_LIST) => instance(&row)
                .map(|vm| vec![vm])
                .map_err(|why| text::clip(&format!("instance {}: {why}", self.rows))),
            Some(_) => self.exported.read_reservation(&row),
            None => self.exported.read(&row).map(Vec::from_iter),
        });
        let instances = read.unwrap_or_else(|why| {
            self.bad_row = Some(why);
            Vec::new()
        });
        // The list is copied once.
        let bytes = weight + size_of_val(instances.as_slice());
        self.listing.instances.extend(instances);
        if self.kept.add(bytes).is_err() || self.rows.max(self.listing.instances.len()) > MOST_VMS {
            return Err(Fault::Broken(self.bad_row.take().unwrap_or_else(|| {
                format!(
                    "it is over the limit of {MOST_VMS} VMs, or of {} in memory; list only this cluster's region, group or project",
                    MemoryBudget::LIMIT
                )
            })));
        }
        Ok(())
    }

    fn document(&mut self, document: Value, _: Ending) -> Result<(), Fault> {
        if std::mem::replace(&mut self.has_ended, true) {
            return Err(Fault::Broken(
                "it has other text or another document after its list; give only the output of one command".to_owned(),
            ));
        }
        // In YAML, a list that is cut before its first row looks like no list at all.
        if self
            .list_keys()
            .iter()
            .any(|key| document.get(key).is_some_and(|list| !list.is_array()))
        {
            return Err(Fault::Broken(
                "it is truncated, or its VMs are not in a list".to_owned(),
            ));
        }
        if document.get(OWN_LIST).is_some() {
            self.listing.is_complete = is_said_to_be_complete(document).map_err(Fault::Broken)?;
        } else {
            let gap = exports::gap(&document).map_err(Fault::Broken)?;
            self.listing.gap = gap.or(self.listing.gap.take());
        }
        self.bad_row
            .take()
            .map_or(Ok(()), |why| Err(Fault::Broken(why)))
    }
}

fn is_said_to_be_complete(document: Value) -> Result<bool, String> {
    let version = document
        .get("schemaVersion")
        .filter(|version| !version.is_null());
    match version.map(Value::as_u64) {
        None | Some(Some(VERSION)) => {}
        Some(Some(version)) if version > VERSION => {
            return Err(format!(
                "it has schemaVersion {version}; open it with a newer release"
            ));
        }
        Some(_) => return Err(format!("its schemaVersion must be the number {VERSION}")),
    }
    let file = OwnFormat::deserialize(document).map_err(|error| text::clip(&error.to_string()))?;
    Ok(file.complete == Some(true))
}

fn instance(row: &Value) -> Result<Instance, String> {
    let row = FileVm::deserialize(row).map_err(|error| error.to_string())?;
    let foreign = |name: String| Disk::new(text::clip(&name), false);
    Ok(Instance {
        id: clouds::split_provider_id(&row.id)
            .1
            .ok_or("its id is empty or malformed")?,
        name: row.name.trim().to_owned(),
        state: parse_word(&row.state).map_err(|why| format!("state {why}"))?,
        native_state: clouds::native_state_of_any(&row.native_state.unwrap_or_default()),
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
