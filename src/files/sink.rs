//! What a reader of documents hands over. A list comes item by item, so memory follows what is kept.

use serde_json::Value;

use super::fault::Fault;

/// An object's `apiVersion` and `kind`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Type {
    pub api_version: String,
    pub kind: String,
}

/// How a document ends.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    /// With its closing bracket, so nothing of it is lost.
    Closed,
    /// YAML ends wherever it is cut.
    Open,
    /// At this line, which may stand for what somebody left out: `...`, a warning, or prose.
    Interrupted(usize),
    /// The file ends here, and within a line.
    MidLine,
}

pub trait Sink {
    /// The fields of a document that are lists to be streamed.
    fn list_keys(&self) -> &'static [&'static str];

    /// Asked before an object is parsed, even if it turns out to be broken. One that is not wanted is left out.
    fn wants(&mut self, _: &Type) -> bool {
        true
    }

    /// With the document's type, if that stands before its items.
    fn list_begins(&mut self, key: &'static str, list: Option<Type>);

    fn item(&mut self, item: Value) -> Result<(), Fault>;

    /// A document, after its items. Its list, or the array that it is, is empty.
    fn document(&mut self, document: Value, ending: Ending) -> Result<(), Fault>;

    /// Whether lines that are no part of a document are passed over: prose, prompts, warnings and logs.
    fn allows_asides(&self) -> bool {
        false
    }

    /// The start of such a line.
    fn aside(&mut self, _: &str) {}
}

/// Hands over a parsed document, whose list may still hold its items.
pub(super) fn deliver(
    sink: &mut dyn Sink,
    mut document: Value,
    ending: Ending,
) -> Result<(), Fault> {
    for key in sink.list_keys() {
        if let Some(items) = document
            .get_mut(key)
            .and_then(Value::as_array_mut)
            .filter(|items| !items.is_empty())
        {
            sink.list_begins(key, None);
            std::mem::take(items)
                .into_iter()
                .try_for_each(|item| sink.item(item))?;
        }
    }
    sink.document(document, ending)
}

/// The text of one item, or of a document without its items.
#[derive(Default)]
pub(super) struct Piece {
    pub text: String,
    pub first_line: usize,
    /// Where the items were: after how many of its lines, and how many lines they took.
    hole: (usize, usize),
}

impl Piece {
    pub fn at(first_line: usize) -> Self {
        Self {
            first_line,
            ..Self::default()
        }
    }

    pub fn restart_at(&mut self, first_line: usize) {
        self.text.clear();
        self.first_line = first_line;
    }

    pub fn push(&mut self, text: &str) -> Result<(), Fault> {
        if self.text.len() + text.len() > super::limits::LARGEST_OBJECT {
            return Err(Fault::too_large(self.first_line));
        }
        self.text.push_str(text);
        Ok(())
    }

    /// What is pushed next comes from this line of the file.
    pub fn resume_at(&mut self, line: usize) {
        if self.hole == (0, 0) {
            let own = self.text.matches('\n').count();
            self.hole = (own, line.saturating_sub(self.first_line + own));
        }
    }

    /// The file's number for one of its own lines.
    pub fn line_in_file(&self, line: usize) -> usize {
        let (before, missing) = self.hole;
        self.first_line + line.saturating_sub(1) + if line > before { missing } else { 0 }
    }
}
