//! Cuts a YAML document in block style into its items, by their indentation.

use serde_json::Value;

use super::fault::Fault;
use super::lines::{Intrusions, indent_of, is_dash, split_key};
use super::sink::{Ending, Piece, Sink, Type, deliver};
use super::text::Text;
use super::yaml::Parser;

/// What the lines around a document look like.
#[derive(Clone, Copy)]
pub struct Edges {
    /// It cannot be part of a document.
    pub ends: fn(&str) -> bool,
    /// It has ended a document, and is no sign that the document was whole.
    pub interrupts: fn(&str) -> bool,
}

/// The fields that follow an object's type.
pub const LATE_KEYS: [&str; 4] = ["metadata", "spec", "status", "items"];
/// Those that a document has.
pub type LateKeys = std::collections::BTreeSet<&'static str>;

/// What a line is to the document.
enum Line {
    /// More of the item or the field before it.
    Continues,
    Item,
    /// With its key, if it is a list to be streamed.
    Field(Option<&'static str>),
    /// The first of whatever comes next.
    After,
}

struct YamlSplitter<'a, 'r> {
    text: &'a mut Text<'r>,
    yaml: &'a mut Parser<'r>,
    sink: &'a mut dyn Sink,
    /// The document without its items.
    rest: Piece,
    /// Empty outside the list.
    item: Piece,
    list: Option<&'static str>,
}

/// The shape of the document so far.
struct Outline {
    margin: usize,
    /// None in a document that is an array.
    first_key: Option<String>,
    list: List,
    follows_blank: bool,
    late_keys: LateKeys,
}

#[derive(Clone, Copy, PartialEq)]
enum List {
    None,
    Announced,
    /// With the indentation of its dashes.
    Open(usize),
}

impl Outline {
    fn starting_with(line: &str) -> Self {
        let start = line.trim_start_matches(' ');
        let key = split_key(start).map_or("", |(key, _)| key);
        Self {
            margin: indent_of(line),
            first_key: (!is_dash(start)).then(|| key.to_owned()),
            list: if is_dash(start) {
                List::Announced
            } else {
                List::None
            },
            follows_blank: false,
            late_keys: LateKeys::new(),
        }
    }

    fn place(
        &mut self,
        line: &str,
        is_first: bool,
        list_keys: &[&'static str],
        ends: fn(&str) -> bool,
    ) -> Line {
        let indent = indent_of(line);
        let start = line.get(indent..).unwrap_or_default();
        let follows_blank = std::mem::replace(&mut self.follows_blank, start == "\n");
        if line.is_empty() {
            return Line::After;
        }
        if start.trim_start().is_empty() || start.starts_with('#') {
            return Line::Continues;
        }
        if is_dash(start)
            && indent >= self.margin
            && (self.list == List::Announced || self.list == List::Open(indent))
        {
            self.list = List::Open(indent);
            return Line::Item;
        }
        if self.list == List::Announced {
            self.list = List::None;
        }
        if indent > self.margin {
            return Line::Continues;
        }
        let field = split_key(start);
        // The output of two commands, appended to one file, has nothing between them.
        let begins_again = field.is_some_and(|(key, _)| self.first_key.as_deref() == Some(key));
        // Kubernetes writes no field with a capital, so that is a label, such as `Output:`.
        let is_capital = |key: &str| key.starts_with(char::is_uppercase);
        let is_label = field.is_some_and(|(key, _)| is_capital(key))
            && self
                .first_key
                .as_deref()
                .is_some_and(|first| !is_capital(first));
        let is_prose = follows_blank && (is_label || field.is_none() && !is_dash(start));
        let is_outside = indent < self.margin || self.first_key.is_none() && field.is_some();
        if !is_first && (is_outside || begins_again || is_prose || ends(start)) {
            return Line::After;
        }
        let Some((key, value)) = field else {
            return Line::Continues;
        };
        self.late_keys
            .extend(LATE_KEYS.into_iter().find(|late| *late == key));
        let is_on_next_lines = value.trim().is_empty() || value.trim().starts_with('#');
        let list = list_keys
            .iter()
            .copied()
            .find(|list| *list == key && is_on_next_lines);
        self.list = if list.is_some() {
            List::Announced
        } else {
            List::None
        };
        Line::Field(list)
    }
}

/// The text is at the document's first line.
pub fn read<'r>(
    text: &mut Text<'r>,
    yaml: &mut Parser<'r>,
    sink: &mut dyn Sink,
    edges: Edges,
) -> Result<LateKeys, Fault> {
    let mut reader = YamlSplitter {
        rest: Piece::at(text.line()),
        item: Piece::default(),
        list: None,
        text,
        yaml,
        sink,
    };
    reader.document(edges).inspect_err(|_| {
        let in_hand = type_of(&reader.item.text).or_else(|| type_of(&reader.rest.text));
        if let Some(object) = in_hand {
            reader.sink.wants(&object);
        }
    })
}

impl YamlSplitter<'_, '_> {
    fn document(&mut self, edges: Edges) -> Result<LateKeys, Fault> {
        let mut outline = Outline::starting_with(self.text.peek_line()?);
        let (mut is_first, mut intrusions) = (true, Intrusions::default());
        loop {
            let number = self.text.line();
            let line = self.text.peek_line()?;
            let intrusion = intrusions.find(line);
            match outline.place(
                line,
                std::mem::take(&mut is_first),
                self.sink.list_keys(),
                edges.ends,
            ) {
                Line::After => break,
                Line::Continues => {}
                Line::Item => {
                    let indent = indent_of(line);
                    self.end_item()?;
                    // Without its dash an item is a document of its own.
                    self.item.restart_at(self.text.line());
                    self.item.push(self.text.take(indent))?;
                    self.item.push(" ")?;
                    self.text.take(1);
                }
                Line::Field(list) => {
                    if !self.item.text.is_empty() {
                        self.end_item()?;
                        self.rest.resume_at(self.text.line());
                    }
                    if self.list.is_none()
                        && let Some(key) = list
                    {
                        self.begin_list(key)?;
                    }
                }
            }
            if let Some(what) = intrusion {
                return Err(Fault::Broken(format!("line {number} {what}")));
            }
            let piece = if self.item.text.is_empty() {
                &mut self.rest
            } else {
                &mut self.item
            };
            self.text.take_line(|part| piece.push(part))?;
        }
        let is_cut = self.text.is_mid_line();
        let ending = if is_cut {
            Ending::MidLine
        } else if (edges.interrupts)(self.text.peek_line()?) {
            Ending::Interrupted(self.text.line())
        } else {
            Ending::Open
        };
        self.end_document(outline.first_key.is_none(), ending)
            .map(|()| outline.late_keys)
            .map_err(|fault| match fault {
                Fault::Broken(why) if is_cut && why.starts_with(super::yaml::INVALID) => {
                    Fault::Broken(format!(
                        "{why}; it ends within a line, so it may be truncated"
                    ))
                }
                fault => fault,
            })
    }

    fn begin_list(&mut self, key: &'static str) -> Result<(), Fault> {
        self.list = Some(key);
        self.sink.list_begins(key, type_of(&self.rest.text));
        if has_anchor(&self.rest.text) {
            self.yaml.parse(&self.rest)?;
        }
        Ok(())
    }

    fn end_item(&mut self) -> Result<(), Fault> {
        if !self.item.text.is_empty() && is_wanted(&self.item, self.sink) {
            match self.yaml.parse(&self.item) {
                Ok(item) => self.sink.item(item)?,
                Err(Fault::Broken(why))
                    if why.starts_with(super::yaml::INVALID) && self.is_at_a_bullet() =>
                {
                    self.sink.aside(&self.item.text)
                }
                Err(fault) => return Err(fault),
            }
        }
        self.item.text.clear();
        Ok(())
    }

    /// The item is one line of prose after a dash, in no list of objects.
    fn is_at_a_bullet(&self) -> bool {
        let text = self.item.text.trim();
        self.list.is_none()
            && self.sink.allows_asides()
            && !text.contains(['\n', '{'])
            && !text.contains("kind")
    }

    fn end_document(&mut self, is_array: bool, ending: Ending) -> Result<(), Fault> {
        self.end_item()?;
        if is_array {
            self.sink.document(Value::Array(Vec::new()), ending)
        } else if self.list.is_some() || is_wanted(&self.rest, self.sink) {
            let mut document = self.yaml.parse(&self.rest)?;
            let streamed = if self.item.first_line > 0 {
                self.list
            } else {
                None
            };
            if let Some(list) = streamed
                .and_then(|key| document.get_mut(key))
                .filter(|list| list.is_null())
            {
                *list = Value::Array(Vec::new());
            }
            deliver(self.sink, document, ending)
        } else {
            Ok(())
        }
    }
}

/// A later object may need the anchors of one that is not wanted for itself.
fn is_wanted(piece: &Piece, sink: &mut dyn Sink) -> bool {
    type_of(&piece.text).is_none_or(|object| sink.wants(&object)) || has_anchor(&piece.text)
}

fn has_anchor(text: &str) -> bool {
    text.match_indices('&').any(|(at, _)| {
        let before = text.get(..at).unwrap_or_default();
        let word = before.trim_end_matches(' ');
        word.len() < before.len() && (word.is_empty() || word.ends_with([':', '-', '\n', ',', '[']))
    })
}

/// None too where a lost dash has run two objects together, which the parser then reports.
fn type_of(text: &str) -> Option<Type> {
    let margin = indent_of(text);
    let (mut api_version, mut kind) = (None, None);
    for line in text.lines() {
        let Some((indent, start)) = line.split_at_checked(margin) else {
            continue;
        };
        let (found, value) = match (
            start.strip_prefix("apiVersion: "),
            start.strip_prefix("kind: "),
        ) {
            (Some(value), _) => (&mut api_version, value),
            (_, Some(value)) => (&mut kind, value),
            _ => continue,
        };
        if indent_of(indent) == margin
            && found
                .replace(value.trim().trim_matches(['"', '\'']))
                .is_some()
        {
            return None;
        }
    }
    let is_word = |word: &&str| {
        word.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"./-".contains(&byte))
    };
    Some(Type {
        api_version: api_version.filter(is_word)?.to_owned(),
        kind: kind.filter(is_word)?.to_owned(),
    })
}
