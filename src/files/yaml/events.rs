//! A value from the parser's events, with what aliases expand to counted in bytes.

use std::collections::HashMap;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{self, Event, Parser, ScalarStyle, StrInput};

use super::scalar::resolve;
use crate::files::allowance::Allowance;
use crate::files::fault::Fault;
use crate::files::limits::{DEEPEST_NESTING, MOST_VALUES};

/// What it costs to start the parser, in bytes of text.
const START: usize = 256;
/// Roughly what each takes in memory.
const VALUE_BYTES: usize = 32;
const MAPPING_BYTES: usize = 640;

#[derive(Debug, PartialEq)]
pub enum Failure {
    Syntax { what: String, line: usize },
    TooDeep,
    TooManyValues,
    Spent(Fault),
}

pub struct Builder<'a> {
    allowance: &'a Allowance,
    anchors: HashMap<String, Value>,
    /// In the object that is being read.
    values: usize,
}

struct Events<'t> {
    parser: Parser<'t, StrInput<'t>>,
    /// The parser numbers the anchors of one text. Their names hold for the whole file.
    names: HashMap<usize, String>,
    line: usize,
}

impl<'t> Events<'t> {
    fn next(&mut self) -> Result<Event<'t>, Failure> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.line = span.start.line();
                if event.anchor_id().is_some()
                    && let Some(Ok((Event::Anchor(id, name), _))) = self.parser.peek()
                {
                    self.names.insert(*id, name.to_string());
                    self.parser.next_event();
                }
                Ok(event)
            }
            Some(Err(error)) if error.info().contains("limit") => Err(Failure::TooDeep),
            Some(Err(error)) => {
                self.line = error.marker().line();
                Err(self.invalid(&error.info()))
            }
            None => Err(self.invalid("it ends too soon")),
        }
    }

    fn invalid(&self, what: &str) -> Failure {
        Failure::Syntax {
            what: crate::model::text::clip(what),
            line: self.line,
        }
    }
}

impl<'a> Builder<'a> {
    pub fn new(allowance: &'a Allowance) -> Self {
        Self {
            allowance,
            anchors: HashMap::new(),
            values: 0,
        }
    }

    fn count_value(&mut self, depth: usize) -> Result<(), Failure> {
        self.values += 1;
        if depth > DEEPEST_NESTING {
            Err(Failure::TooDeep)
        } else if self.values > MOST_VALUES {
            Err(Failure::TooManyValues)
        } else {
            Ok(())
        }
    }

    pub fn parse(&mut self, text: &str) -> Result<Value, Failure> {
        self.values = 0;
        // YAML is the slower to parse, so its text counts a second time.
        self.allowance
            .spend(START + text.len())
            .map_err(Failure::Spent)?;
        let mut options =
            granit_parser::options! { emit_anchor_events: true, emit_unresolved_aliases: true };
        options.set_emit_comments(false);
        let mut events = Events {
            parser: Parser::new_from_str_with_options(text, options),
            names: HashMap::new(),
            line: 1,
        };
        let mut document = None;
        loop {
            match events.next()? {
                Event::StreamEnd => return Ok(document.unwrap_or_default()),
                Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
                _ if document.is_some() => return Err(events.invalid("a second document begins")),
                event => document = Some(self.node(event, &mut events, 0)?),
            }
        }
    }

    fn node<'t>(
        &mut self,
        event: Event<'t>,
        events: &mut Events<'t>,
        depth: usize,
    ) -> Result<Value, Failure> {
        self.count_value(depth)?;
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar(text, ScalarStyle::Plain, _, tag)
                if !tag
                    .as_ref()
                    .is_some_and(|tag| tag.is_yaml_core_schema_tag("str")) =>
            {
                resolve(&text)
            }
            Event::Scalar(text, ..) => Value::String(text.into_owned()),
            Event::SequenceStart(..) => self.sequence(events, depth)?,
            Event::MappingStart(..) => self.mapping(events, depth)?,
            Event::Alias(id) => self.alias(
                events.names.get(&id).map_or("", String::as_str),
                events,
                depth,
            )?,
            Event::UnresolvedAlias(name) => self.alias(&name, events, depth)?,
            _ => return Err(events.invalid("a value is missing")),
        };
        if let Some(name) = anchor.and_then(|id| events.names.get(&id)) {
            let bytes = name.len() + VALUE_BYTES + Extent::of(&value).bytes;
            self.allowance
                .spend_on_aliases(bytes)
                .map_err(Failure::Spent)?;
            self.anchors.insert(name.clone(), value.clone());
        }
        Ok(value)
    }

    fn alias(&mut self, name: &str, events: &Events<'_>, depth: usize) -> Result<Value, Failure> {
        let value = self
            .anchors
            .get(name)
            .ok_or_else(|| events.invalid("an alias has no anchor"))?;
        let extent = Extent::of(value);
        self.allowance
            .spend_on_aliases(extent.bytes)
            .map_err(Failure::Spent)?;
        let value = value.clone();
        self.values += extent.values;
        self.count_value(depth + extent.depth)?;
        Ok(value)
    }

    fn sequence(&mut self, events: &mut Events<'_>, depth: usize) -> Result<Value, Failure> {
        let mut items = Vec::new();
        loop {
            match events.next()? {
                Event::SequenceEnd => return Ok(Value::Array(items)),
                event => items.push(self.node(event, events, depth + 1)?),
            }
        }
    }

    fn mapping(&mut self, events: &mut Events<'_>, depth: usize) -> Result<Value, Failure> {
        let (mut fields, mut merged) = (Map::new(), Vec::new());
        loop {
            let (key, style) = match events.next()? {
                Event::MappingEnd => break,
                Event::Scalar(key, style, ..) => (key, style),
                _ => return Err(events.invalid("a key is not text")),
            };
            if fields.contains_key(key.as_ref()) {
                return Err(events.invalid("a key is repeated"));
            }
            let event = events.next()?;
            match self.node(event, events, depth + 1)? {
                Value::Array(others) if key == "<<" && style == ScalarStyle::Plain => {
                    merged.extend(others)
                }
                other if key == "<<" && style == ScalarStyle::Plain => merged.push(other),
                value => drop(fields.insert(key.into_owned(), value)),
            }
        }
        for other in merged {
            let Value::Object(other) = other else {
                return Err(events.invalid("only a mapping can be merged"));
            };
            for (key, value) in other {
                fields.entry(key).or_insert(value);
            }
        }
        Ok(Value::Object(fields))
    }
}

/// How much a copy of a value adds.
#[derive(Default)]
struct Extent {
    bytes: usize,
    values: usize,
    depth: usize,
}

impl Extent {
    fn of(value: &Value) -> Self {
        let mut extent = Self::default();
        extent.add(value, 0);
        extent
    }

    fn add(&mut self, value: &Value, depth: usize) {
        self.bytes += VALUE_BYTES;
        self.values += 1;
        self.depth = self.depth.max(depth);
        match value {
            Value::String(text) => self.bytes += text.len(),
            Value::Array(items) => items.iter().for_each(|item| self.add(item, depth + 1)),
            Value::Object(fields) => {
                self.bytes += MAPPING_BYTES
                    + fields
                        .keys()
                        .map(|key| key.len() + VALUE_BYTES)
                        .sum::<usize>();
                fields.values().for_each(|field| self.add(field, depth + 1));
            }
            _ => {}
        }
    }
}
