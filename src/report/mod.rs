//! A finished report, in each of its forms.

pub mod checkup;
mod counters;
pub mod explain;
mod finding;
pub mod fleet;
pub mod glossary;
mod groups;
pub mod history;
pub mod html;
pub mod manual;
pub mod metrics;
pub mod outlook;
mod phrases;
pub mod plan;
mod records;
pub mod table;
mod tallies;
mod terminal;

pub use phrases::{CAPTURE_TIME_SOURCE, FILES_SOURCE};
pub use terminal::{Ink, Terminal};

use crate::formats;
use crate::model::text::printable;
use crate::model::{Audited, Fleet, Report};

pub fn json(report: &Report) -> String {
    as_json(&formats::report::Report::from(report))
}

pub fn yaml(report: &Report) -> String {
    as_yaml(&formats::report::Report::from(report))
}

pub fn fleet_json(fleet: &Fleet) -> String {
    as_json(&formats::fleet::Fleet::from(fleet))
}

pub fn fleet_yaml(fleet: &Fleet) -> String {
    as_yaml(&formats::fleet::Fleet::from(fleet))
}

/// The table, and a word on what it leaves out.
pub fn filtered_table(audited: &Audited, terminal: Terminal) -> String {
    let mut text = table::render(&audited.report, terminal);
    let hidden = tallies::hidden_line(audited.hidden.len());
    text.extend(hidden.map(|line| terminal.paragraph(0, Ink::Yellow, &line)));
    text
}

fn as_json(document: &impl serde::Serialize) -> String {
    ascii_only(&serde_json::to_string_pretty(document).unwrap_or_default()) + "\n"
}

fn as_yaml(document: &impl serde::Serialize) -> String {
    serde_saphyr::to_string(document)
        .unwrap_or_default()
        .lines()
        .map(|line| printable(line) + "\n")
        .collect()
}

/// Control characters beyond ASCII's are valid in JSON strings, and a terminal would obey them.
pub fn ascii_only(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if !c.is_ascii() || c == '\x7f' {
            c.encode_utf16(&mut [0; 2])
                .iter()
                .for_each(|unit| escaped.push_str(&format!("\\u{unit:04x}")));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
