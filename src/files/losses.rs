//! Refuses a text in which an object, or a part of one, would be passed over.

use super::edges::SIGNS_OF_OBJECTS;
use super::fault::Fault;
use super::indented::{LATE_KEYS, LateKeys};
use super::lines::split_key;

/// A YAML document that nothing has closed, so that what follows may be the rest of it.
pub struct Unclosed {
    /// None once a fence or a description has begun, whose indentation says nothing of the object.
    pub margin: Option<usize>,
    pub late_keys: LateKeys,
    pub first_line: usize,
    pub next_line: usize,
}

impl Unclosed {
    fn lacks_field(&self, start: &str) -> bool {
        let is_lacking =
            |(key, _): (&str, &str)| LATE_KEYS.contains(&key) && !self.late_keys.contains(key);
        !self.late_keys.contains("items") && split_key(start).is_some_and(is_lacking)
    }

    /// `start` begins what would otherwise be taken for another document.
    pub fn refuse_its_rest(&self, indent: usize, start: &str) -> Result<(), Fault> {
        let is_deeper =
            self.margin.is_some_and(|margin| indent > margin) && !start.contains("apiVersion");
        if !is_deeper && !self.lacks_field(start) {
            return Ok(());
        }
        let (first, next) = (self.first_line, self.next_line);
        Err(Fault::Broken(format!(
            "line {next} cuts the object at line {first} in two; take that line out if nothing was lost, or save the object again"
        )))
    }
}

/// Objects that were read in one encoding and written in the other, as when two shells append to one file. They are
/// refused, since they would otherwise be passed over as prose.
pub fn is_in_another_encoding(text: &str) -> bool {
    if text.is_ascii() && !text.contains('\0') {
        return false;
    }
    let has_signs = |text: &str| SIGNS_OF_OBJECTS.iter().any(|sign| text.contains(sign));
    let letters = text.encode_utf16().flat_map(u16::to_le_bytes);
    !has_signs(text)
        && has_signs(
            &letters
                .filter(|byte| *byte != 0)
                .map(char::from)
                .collect::<String>(),
        )
}

/// For a line that is about to be passed over. The output of `describe` has JSON that is only an annotation.
pub fn refuse_hidden_objects(line: &str, number: usize, is_described: bool) -> Result<(), Fault> {
    if is_in_another_encoding(line) {
        return Err(Fault::Broken(format!(
            "from line {number} on it is in another encoding; save each command's output to a file of its own"
        )));
    }
    if !line.contains("kind") {
        return Ok(());
    }
    let bare = line
        .trim_start_matches(['>', '-', ' '])
        .replace([' ', '\n'], "");
    let is_of = |kind: &str| {
        let is_in_json = bare.contains(&format!("\"kind\":\"{kind}\""))
            && (bare.starts_with("\"kind") || bare.contains("\"metadata\""));
        let before = line.trim_end().strip_suffix(&format!("kind: {kind}"));
        // A time, a line number or a mark stands before it. One that is commented out is meant to be left out.
        let is_prefixed = before.is_some_and(|before| {
            before.ends_with([' ', '\t', '+', '|']) && !before.trim_start().starts_with('#')
        });
        bare == format!("kind:{kind}") || (is_in_json || is_prefixed) && !is_described
    };
    match ["Machine", "Node"].into_iter().find(|kind| is_of(kind)) {
        Some(kind) => Err(Fault::Broken(format!(
            "line {number} is of a {kind} that is quoted, or begins within other text; give each object lines of its own"
        ))),
        None => Ok(()),
    }
}
