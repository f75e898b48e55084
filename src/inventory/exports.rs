//! The lists of VMs that the clouds' own command-line tools print.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::clouds::{self, ExportedVm, Format, aws};
use crate::model::{Instance, text};

fn formats() -> impl Iterator<Item = Format> {
    clouds::adapters().filter_map(|adapter| adapter.export)
}

/// The list in `aws ec2 describe-instances`. The other tools print a bare array of VMs.
pub const RESERVATIONS: &str = "Reservations";

const MOST_LAST_WORDS: usize = 10_000;

/// Reads the rows of one file, whose first tells its format.
pub struct Rows<'a> {
    cluster: &'a str,
    format: Option<Format>,
    number: usize,
    /// Why each VM that has been terminated was, by its id.
    pub last_words: BTreeMap<String, String>,
}

impl<'a> Rows<'a> {
    pub fn new(cluster: &'a str) -> Self {
        Self {
            cluster,
            format: None,
            number: 0,
            last_words: BTreeMap::new(),
        }
    }

    pub fn read_reservation(&mut self, reservation: &Value) -> Result<Vec<Instance>, String> {
        let rows = aws::export::instances_of(reservation)?.iter();
        rows.filter_map(|row| self.read(row).transpose()).collect()
    }

    pub fn read(&mut self, row: &Value) -> ExportedVm {
        let by_row = || formats().find(|format| row.get(format.telltale).is_some());
        let format = self.format.or_else(by_row).ok_or_else(unrecognised)?;
        self.format = Some(format);
        self.number += 1;
        if let Some((id, words)) =
            aws::export::last_words(row).filter(|_| self.last_words.len() < MOST_LAST_WORDS)
        {
            self.last_words.insert(text::clip(&id), text::clip(&words));
        }
        (format.read)(row, self.cluster).map_err(|why| {
            text::clip(&format!(
                "VM {} is not as `{}` prints it: {why}",
                self.number, format.command
            ))
        })
    }
}

/// How the file itself, apart from its rows, shows that it leaves VMs out.
pub fn gap(document: &Value) -> Result<Option<String>, String> {
    if !document.is_array() && document.get(RESERVATIONS).is_none() {
        return Err(unrecognised());
    }
    Ok(aws::export::has_more(document)
        .then(|| "the file is only one page: it has a NextToken".to_owned()))
}

fn unrecognised() -> String {
    let commands = formats()
        .map(|format| format!("`{}`", format.command))
        .collect::<Vec<_>>()
        .join(", ");
    format!(
        "it does not begin with a list of instances, or with the output of any of {commands}; it must hold that alone, with no prompt or other text"
    )
}
