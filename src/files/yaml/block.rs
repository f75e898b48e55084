//! The quick way through YAML: mappings and sequences in block style, whose values are whole on their lines.
//! A field or an item with any other value goes to the full parser, and None sends the whole object there.

use serde_json::{Map, Value};

use super::events::Builder;
use super::scalar::{indent_of, is_dash, is_printable, simple, split_key};

/// A line that is neither blank nor a comment.
#[derive(Clone, Copy)]
struct Line<'t> {
    /// Of what is left of it: a dash that has been read counts as a space.
    indent: usize,
    start: &'t str,
    /// Where `start` is in the text.
    offset: usize,
}

struct BlockParser<'t, 'b, 'a> {
    text: &'t str,
    /// Where the line after `line` begins.
    next: usize,
    line: Option<Line<'t>>,
    builder: &'b mut Builder<'a>,
}

pub fn parse(text: &str, builder: &mut Builder<'_>) -> Option<Value> {
    let is_odd = |byte: u8| (byte < b' ') & (byte != b'\n');
    if text
        .bytes()
        .fold(false, |has_odd, byte| has_odd | is_odd(byte))
    {
        return None;
    }
    let mut reader = BlockParser {
        text,
        next: 0,
        line: None,
        builder,
    };
    reader.advance();
    let value = reader.collection(0)?;
    reader.line.is_none().then_some(value)
}

impl<'t> BlockParser<'t, '_, '_> {
    fn advance(&mut self) {
        self.line = None;
        while let Some(rest) = self.text.get(self.next..).filter(|rest| !rest.is_empty()) {
            let length = memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len());
            let indent = indent_of(rest);
            let start = rest.get(indent..length).unwrap_or_default();
            let offset = self.next + indent;
            self.next += length + 1;
            let is_comment = start.starts_with('#') && start.bytes().all(is_printable);
            if !start.is_empty() && !is_comment {
                self.line = Some(Line {
                    indent,
                    start,
                    offset,
                });
                return;
            }
        }
    }

    fn line_at(&self, indent: usize) -> Option<Line<'t>> {
        self.line.filter(|line| line.indent == indent)
    }

    fn is_deeper_than(&self, indent: usize) -> bool {
        self.line.is_some_and(|line| line.indent > indent)
    }

    fn collection(&mut self, depth: usize) -> Option<Value> {
        let first = self.line?;
        self.builder.count_value(depth).ok()?;
        if is_dash(first.start) {
            self.sequence(first.indent, depth)
        } else {
            self.mapping(first.indent, depth)
        }
    }

    fn mapping(&mut self, indent: usize, depth: usize) -> Option<Value> {
        let mut fields = Map::new();
        while let Some(line) = self.line_at(indent) {
            let (key, rest) = split_key(line.start)?;
            self.advance();
            let is_followed_by_items = self.line_at(indent).is_some_and(|next| is_dash(next.start));
            let value = match rest.trim_matches(' ') {
                "" if is_followed_by_items || self.opens_collection(indent) => {
                    self.collection(depth + 1)?
                }
                rest => match self.simple_value(rest, indent, depth) {
                    Some(value) => value,
                    None => {
                        self.skip_value(indent, true);
                        self.parse_fully(line, depth)?.get_mut(key)?.take()
                    }
                },
            };
            if fields.insert(key.to_owned(), value).is_some() {
                return None;
            }
        }
        (!self.is_deeper_than(indent)).then_some(Value::Object(fields))
    }

    fn sequence(&mut self, indent: usize, depth: usize) -> Option<Value> {
        let mut items = Vec::new();
        while let Some(line) = self.line_at(indent).filter(|line| is_dash(line.start)) {
            let start = line.start.get(1..)?.trim_start_matches(' ');
            if is_dash(start) || split_key(start).is_some() {
                let width = line.start.len() - start.len();
                self.line = Some(Line {
                    indent: indent + width,
                    start,
                    offset: line.offset + width,
                });
                items.push(self.collection(depth + 1)?);
                continue;
            }
            self.advance();
            items.push(
                match self.simple_value(start.trim_end_matches(' '), indent, depth) {
                    Some(value) => value,
                    None => {
                        self.skip_value(indent, false);
                        self.parse_fully(line, depth)?.get_mut(0)?.take()
                    }
                },
            );
        }
        (!self.is_deeper_than(indent)).then_some(Value::Array(items))
    }

    fn opens_collection(&self, indent: usize) -> bool {
        let next = self.line.filter(|next| next.indent > indent);
        next.is_some_and(|next| is_dash(next.start) || split_key(next.start).is_some())
    }

    /// The reader is past the value's line, so it can see whether the value goes on.
    fn simple_value(&mut self, text: &str, indent: usize, depth: usize) -> Option<Value> {
        if self.is_deeper_than(indent) {
            return None;
        }
        let value = simple(text)?;
        self.builder.count_value(depth + 1).ok()?;
        Some(value)
    }

    /// A field's items may be indented no further than its key.
    fn skip_value(&mut self, indent: usize, is_field: bool) {
        while self.is_deeper_than(indent)
            || is_field && self.line_at(indent).is_some_and(|line| is_dash(line.start))
        {
            self.advance();
        }
    }

    /// From this line up to the reader's, as a mapping of one field or a sequence of one item.
    fn parse_fully(&mut self, first: Line<'t>, depth: usize) -> Option<Value> {
        let end = self
            .line
            .map_or(self.text.len(), |next| next.offset - next.indent);
        let text = " ".repeat(first.indent) + self.text.get(first.offset..end)?;
        self.builder.parse(&text, depth).ok()
    }
}
