//! A finished report, in each of its forms.

mod counters;
pub mod explain;
mod finding;
pub mod glossary;
pub mod history;
pub mod html;
pub mod manual;
pub mod metrics;
mod phrases;
pub mod plan;
pub mod table;
mod terminal;

pub use terminal::Terminal;

use crate::formats;
use crate::model::Report;
use crate::model::text::printable;

pub fn json(report: &Report) -> String {
    ascii_only(
        &serde_json::to_string_pretty(&formats::report::Report::from(report)).unwrap_or_default(),
    ) + "\n"
}

pub fn yaml(report: &Report) -> String {
    serde_saphyr::to_string(&formats::report::Report::from(report))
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
