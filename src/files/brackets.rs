//! Cuts a document in brackets into its items: JSON, or the flow style of YAML that `-o kyaml` prints.

use std::fmt;

use serde::Deserializer;
use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::fault::Fault;
use super::limits::{DEEPEST_NESTING, MOST_VALUES};
use super::sink::{Ending, Piece, Sink, Type, deliver};
use super::text::Text;
use super::yaml::Parser;

/// Where [`Scanner::scan`] stopped.
#[derive(PartialEq)]
enum Stop {
    /// After the bracket that closes the value.
    Closed,
    /// After the bracket that opens an array in a field of the value.
    Array,
    /// Before the comma or bracket that follows a value with no brackets.
    Beside,
}

/// Follows strings and brackets, and leaves every other rule to the parser.
#[derive(Default)]
struct Scanner {
    /// YAML has comments, and a quote within a plain value opens no string.
    is_yaml: bool,
    follows_space: bool,
    depth: usize,
    deepest: usize,
    values: usize,
    quote: Option<u8>,
    is_escaped: bool,
    /// The last byte outside a string that was no space.
    last: u8,
}

impl Scanner {
    /// How many of the bytes belong to the value, and why it stopped if it did.
    fn scan(&mut self, bytes: &[u8]) -> (usize, Option<Stop>) {
        let mut at = 0;
        while let Some(&byte) = bytes.get(at) {
            if let Some(quote) = self.quote {
                at += self.scan_string(bytes.get(at..).unwrap_or_default(), quote);
                continue;
            }
            at += 1;
            let follows_space =
                std::mem::replace(&mut self.follows_space, byte.is_ascii_whitespace());
            match byte {
                b' ' | b'\n' | b'\t' => continue,
                b'#' if self.is_yaml && follows_space => {
                    // A comment is a string that a line end closes.
                    (self.quote, self.follows_space) = (Some(b'\n'), true);
                    continue;
                }
                b'"' if !self.is_yaml => self.quote = Some(byte),
                b'"' | b'\'' if b":,[{\0".contains(&self.last) => self.quote = Some(byte),
                b',' | b']' | b'}' if self.depth == 0 => return (at - 1, Some(Stop::Beside)),
                b',' => self.values += 1,
                b'{' | b'[' => {
                    self.values += 1;
                    self.depth += 1;
                    self.deepest = self.deepest.max(self.depth);
                }
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
            // In YAML two single quotes stand for one, so the string goes on.
            self.last = if byte == b'\'' && self.quote.is_some() {
                b':'
            } else {
                byte
            };
            match (byte, self.depth) {
                (b'}' | b']', 0) => return (at, Some(Stop::Closed)),
                (b'[', 2) => return (at, Some(Stop::Array)),
                _ => {}
            }
        }
        (bytes.len(), None)
    }

    fn scan_string(&mut self, bytes: &[u8], quote: u8) -> usize {
        if std::mem::take(&mut self.is_escaped) {
            return 1;
        }
        let Some(at) = memchr::memchr2(quote, b'\\', bytes) else {
            return bytes.len();
        };
        if bytes.get(at) == Some(&quote) {
            self.quote = None;
        } else {
            self.is_escaped = quote == b'"';
        }
        at + 1
    }
}

struct Splitter<'a, 'r> {
    text: &'a mut Text<'r>,
    yaml: &'a mut Parser<'r>,
    sink: &'a mut dyn Sink,
    is_json: bool,
}

/// The text is at the opening bracket.
pub fn read<'r>(
    text: &mut Text<'r>,
    yaml: &mut Parser<'r>,
    sink: &mut dyn Sink,
) -> Result<(), Fault> {
    let head = text.peek(256)?;
    let is_array = head.starts_with('[');
    let first_key = head.trim_start_matches(['{', '[', ' ', '\n', '\t']);
    let is_json =
        !first_key.starts_with(|first: char| first.is_ascii_alphabetic() || "'#".contains(first));
    let mut reader = Splitter {
        text,
        yaml,
        sink,
        is_json,
    };
    if is_array {
        reader.text.take(1);
        reader.items()?;
        reader.text.take(1);
        reader
            .sink
            .document(Value::Array(Vec::new()), Ending::Closed)
    } else {
        reader.document()
    }
}

impl Splitter<'_, '_> {
    fn scanner(&self) -> Scanner {
        Scanner {
            is_yaml: !self.is_json,
            ..Scanner::default()
        }
    }

    fn document(&mut self) -> Result<(), Fault> {
        let (mut piece, mut scanner) = (Piece::at(self.text.line()), self.scanner());
        let mut is_list = false;
        while self.scan(&mut piece, &mut scanner)? == Stop::Array {
            let key = self
                .sink
                .list_keys()
                .iter()
                .find(|key| **key == last_key(&piece.text));
            if !is_list && let Some(key) = key {
                is_list = true;
                self.sink.list_begins(key, type_of(&piece.text));
                self.items()?;
                piece.resume_at(self.text.line());
            }
        }
        match self.parse(&piece, &scanner, is_list)? {
            Some(document) => deliver(self.sink, document, Ending::Closed),
            None => Ok(()),
        }
    }

    /// From after an array's opening bracket to before its closing one.
    fn items(&mut self) -> Result<(), Fault> {
        let mut piece = Piece::default();
        loop {
            let rest = self.text.peek(1)?;
            let next = rest.trim_start_matches([' ', '\n', '\t', ',']);
            let (gap, is_last) = (rest.len() - next.len(), next.starts_with(']'));
            if gap > 0 {
                self.text.take(gap);
                continue;
            }
            if !self.is_json && next.starts_with('#') {
                self.text.take_line(|_| Ok(()))?;
                continue;
            }
            if is_last {
                return Ok(());
            }
            piece.restart_at(self.text.line());
            let mut scanner = self.scanner();
            while self.scan(&mut piece, &mut scanner)? == Stop::Array {}
            if piece.text.is_empty() {
                let line = piece.first_line;
                return Err(Fault::Broken(format!(
                    "it is not valid JSON: a list is not closed at line {line}"
                )));
            }
            if let Some(item) = self.parse(&piece, &scanner, false)? {
                self.sink.item(item)?;
            }
        }
    }

    fn scan(&mut self, piece: &mut Piece, scanner: &mut Scanner) -> Result<Stop, Fault> {
        let scanned = self.scan_within_limits(piece, scanner);
        scanned.map_err(|fault| {
            if let Some(object) = type_of(&piece.text) {
                self.sink.wants(&object);
            }
            // A lost quote or bracket looks like an object with no end.
            let syntax = serde_json::from_str::<IgnoredAny>(&piece.text).err();
            let syntax = syntax.filter(|error| self.is_json && error.is_syntax());
            syntax.map_or(fault, |error| invalid(piece, &error))
        })
    }

    fn scan_within_limits(
        &mut self,
        piece: &mut Piece,
        scanner: &mut Scanner,
    ) -> Result<Stop, Fault> {
        loop {
            let rest = self.text.peek(1)?;
            if rest.is_empty() {
                let line = self.text.line();
                return Err(Fault::truncated(format_args!(
                    "it ends at line {line}, within brackets"
                )));
            }
            let (length, stop) = scanner.scan(rest.as_bytes());
            piece.push(self.text.take(length))?;
            if scanner.deepest > DEEPEST_NESTING {
                return Err(Fault::too_deep(piece.first_line));
            }
            if let Some(stop) = stop {
                return Ok(stop);
            }
        }
    }

    /// None for an object that is not wanted.
    fn parse(
        &mut self,
        piece: &Piece,
        scanner: &Scanner,
        is_list: bool,
    ) -> Result<Option<Value>, Fault> {
        if !self.is_json {
            return self.yaml.parse(piece).map(Some);
        }
        self.text.allowance().spend(scanner.values)?;
        let parsed =
            if !is_list && type_of(&piece.text).is_some_and(|object| !self.sink.wants(&object)) {
                serde_json::from_str::<IgnoredAny>(&piece.text).map(|_| None)
            } else if scanner.values > MOST_VALUES {
                return Err(Fault::too_many_values(piece.first_line));
            } else {
                serde_json::from_str(&piece.text).map(Some)
            };
        parsed.map_err(|error| invalid(piece, &error))
    }
}

fn invalid(piece: &Piece, error: &serde_json::Error) -> Fault {
    let message = error.to_string();
    let what = message.split(" at line ").next().unwrap_or_default();
    let line = piece.text.lines().nth(error.line().saturating_sub(1));
    let hint = if line.is_some_and(|line| line.contains(['“', '”'])) {
        "; an editor has curled its quotes, so save the output straight to a file"
    } else {
        ""
    };
    let line = piece.line_in_file(error.line());
    Fault::Broken(format!("it is not valid JSON: {what} at line {line}{hint}"))
}

/// The key before the bracket with which the text ends.
fn last_key(text: &str) -> &str {
    let key = text
        .trim_end_matches('[')
        .trim_end()
        .trim_end_matches(':')
        .trim_end();
    let key = key.trim_end_matches(['"', '\'']);
    key.rsplit(['"', '\'', ' ', '\n', '{', ','])
        .next()
        .unwrap_or_default()
}

/// It reads no further than it must, so the text may be cut short.
fn type_of(json: &str) -> Option<Type> {
    let mut found = None;
    let _ = serde_json::Deserializer::from_str(json).deserialize_map(TypeFinder(&mut found));
    found
}

struct TypeFinder<'a>(&'a mut Option<Type>);

impl<'de> Visitor<'de> for TypeFinder<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (mut api_version, mut kind) = (None, None);
        while api_version.is_none() || kind.is_none() {
            match fields.next_key::<&str>()? {
                Some("apiVersion") => api_version = Some(fields.next_value()?),
                Some("kind") => kind = Some(fields.next_value()?),
                Some(_) => drop(fields.next_value::<IgnoredAny>()?),
                None => return Err(de::Error::missing_field("kind")),
            }
        }
        *self.0 = api_version
            .zip(kind)
            .map(|(api_version, kind)| Type { api_version, kind });
        Ok(())
    }
}
