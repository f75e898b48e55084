//! A stream of JSON or YAML documents. A list's items are reduced one by one, so memory follows what is kept.

use std::fmt;
use std::io::{BufReader, Cursor, Read};

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::objects::{Batch, Entry};
use crate::files::{Ending, Limit, decode, peek, yaml_error};
use crate::formats::snapshot::SNAPSHOT_KIND;
use crate::kube::kinds;
use crate::model::Kind;
use crate::model::text::clip;
use crate::progress;

const LARGEST_FILE: u64 = 4 << 30;
const DEEPEST_NESTING: usize = 100;
const MOST_ALIASES: usize = 1000;
const HEAD: usize = 4096;
const TABLE: &str = "it is a table, which lacks most fields; save it with -o yaml or -o json";

pub enum Document {
    Objects(Batch),
    Snapshot(Value),
    /// Well-formed, but not from Kubernetes; and why.
    Other(String),
}

pub fn read(
    reader: &mut dyn Read,
    take: &mut dyn FnMut(Document) -> Result<(), String>,
) -> Result<(), String> {
    let mut limited = Limit::new(reader, LARGEST_FILE);
    let mut text = decode(&mut limited).map_err(|error| error.to_string())?;
    let head = peek(&mut text, HEAD).map_err(|error| error.to_string())?;
    let start = String::from_utf8_lossy(&head).trim_start().to_owned();
    if matches!(start.split_whitespace().next(), Some("NAME" | "NAMESPACE")) {
        return Err(TABLE.to_owned());
    }
    if head.contains(&0) {
        return Err("it is not text, and not a gzip, xz, tar or zip file".to_owned());
    }
    let mut text = BufReader::with_capacity(1 << 16, Ending::new(Cursor::new(head).chain(text)));
    let mut is_empty = true;
    let mut take = |raw: Raw| {
        is_empty = false;
        take(raw.into_document()?)
    };
    if start.starts_with(['{', '[']) {
        let mut documents = serde_json::Deserializer::from_reader(text).into_iter();
        documents.try_for_each(|raw| take(raw.map_err(json_error)?))?;
    } else {
        let documents =
            serde_saphyr::read_with_options::<_, Option<Raw>>(&mut text, yaml_options());
        let invalid = |error| {
            format!(
                "it is not valid YAML, or is truncated or past a limit: {}",
                yaml_error(&error)
            )
        };
        let mut lack = None;
        for raw in documents.filter_map(Result::transpose) {
            let raw = raw.map_err(invalid)?;
            lack = raw.late_field_lacking();
            take(raw)?;
        }
        // Cut YAML is often valid. Either sign alone is seen in whole files too.
        if let Some(lack) = lack.filter(|_| text.get_ref().is_mid_line()) {
            return Err(format!(
                "it is truncated: it ends within a line, and {lack}; save it again"
            ));
        }
    }
    if is_empty {
        Err("it is empty; the command that made it may have failed".to_owned())
    } else {
        Ok(())
    }
}

fn json_error(error: serde_json::Error) -> String {
    match error.classify() {
        serde_json::error::Category::Eof => {
            format!("it is truncated at line {}; save it again", error.line())
        }
        serde_json::error::Category::Io => clip(&error.to_string()),
        _ => format!(
            "it is not valid JSON, or is nested too deeply: {}",
            clip(&error.to_string())
        ),
    }
}

/// The file's size bounds everything but what aliases can multiply.
fn yaml_options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        non_finite_float_policy: serde_saphyr::options::NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_documents: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
            max_depth: DEEPEST_NESTING,
            max_aliases: MOST_ALIASES,
        },
    }
}

#[derive(Default)]
struct Raw {
    items: Option<Vec<Item>>,
    fields: Map<String, Value>,
    is_array: bool,
}

enum Item {
    Read(Entry),
    /// The API server leaves the kind off a built-in list's items.
    Untyped(Value),
    Unread,
}

/// None for a garbled kind too, which must not pass for one that the auditor has no use for.
fn type_of(fields: &Map<String, Value>) -> Option<(&str, &str)> {
    let (api_version, kind) = (
        fields.get("apiVersion")?.as_str()?.trim(),
        fields.get("kind")?.as_str()?.trim(),
    );
    (api_version.is_ascii() && kind.chars().all(|c| c.is_ascii_alphanumeric()))
        .then_some((api_version, kind))
}

impl Item {
    fn of(object: Value) -> Self {
        match object.as_object().and_then(type_of) {
            Some((api_version, kind)) => kinds::of_object(api_version, kind)
                .map_or(Self::Unread, |source| {
                    Self::Read(Entry::of(source, &object))
                }),
            None => Self::Untyped(object),
        }
    }
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let item = Self::of(Value::deserialize(input)?);
        if let Self::Read(entry) = &item {
            progress::show(|| format!("Reading {} {}", entry.source, entry.name));
        }
        Ok(item)
    }
}

impl Raw {
    /// For a lone Machine or Node: a field that a verdict rests on, and that kubectl writes near the end.
    fn late_field_lacking(&self) -> Option<&'static str> {
        let (api_version, kind) = type_of(&self.fields)?;
        let status = |name: &str| {
            self.fields
                .get("status")
                .and_then(|status| status.get(name))
        };
        match kinds::of_object(api_version, kind)? {
            Kind::Machines | Kind::ClusterApiMachines => {
                let has_phase = status("phase").is_some_and(Value::is_string);
                (!has_phase).then_some("its last Machine has no phase")
            }
            Kind::Nodes => {
                let mut conditions = status("conditions")
                    .and_then(Value::as_array)
                    .into_iter()
                    .flatten();
                let has_ready =
                    conditions.any(|it| it.get("type").is_some_and(|kind| kind == "Ready"));
                (!has_ready).then_some("its last Node has no Ready condition")
            }
            _ => None,
        }
    }

    fn into_document(self) -> Result<Document, String> {
        let kind = self
            .fields
            .get("kind")
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned();
        let next_page = self
            .fields
            .get("metadata")
            .and_then(|it| it.get("continue")?.as_str());
        let is_partial = next_page.is_some_and(|token| !token.is_empty());
        let is_list = self.items.is_some();
        let (items, listed) = match self.items {
            _ if kind == SNAPSHOT_KIND => return Ok(Document::Snapshot(self.fields.into())),
            _ if kind == "Table" => return Err(TABLE.to_owned()),
            Some(items) if self.is_array || kind.ends_with("List") => {
                let listed = type_of(&self.fields).and_then(|(api_version, kind)| {
                    kinds::of_object(api_version, kind.strip_suffix("List")?)
                });
                (items, listed)
            }
            // kubectl writes a list's kind after its items.
            Some(_) => {
                return Err(
                    "it is truncated: its list of items does not end with the list's kind; save it again".to_owned()
                );
            }
            None if kind.ends_with("List") => {
                return Err(
                    "it is truncated: its list has no items field; save it again".to_owned(),
                );
            }
            None if self.fields.contains_key("instances") => {
                return Ok(Document::Other(
                    "it lists VMs; pass it with --inventory".to_owned(),
                ));
            }
            None if type_of(&self.fields).is_none() || !self.fields.contains_key("metadata") => {
                return Ok(Document::Other(
                    "it is truncated, or is not Kubernetes objects: a document lacks apiVersion, kind or metadata"
                        .to_owned(),
                ));
            }
            None => (vec![Item::of(self.fields.into())], None),
        };
        let mut entries = Vec::with_capacity(items.len());
        for item in items {
            match (item, listed) {
                (Item::Read(entry), _) => entries.push(entry),
                (Item::Untyped(object), Some(source)) => entries.push(Entry::of(source, &object)),
                (Item::Untyped(_), None) if kind == "List" || self.is_array => {
                    return Ok(Document::Other(
                        "it is truncated, or is not Kubernetes objects: an item has no valid apiVersion and kind"
                            .to_owned(),
                    ));
                }
                _ => {}
            }
        }
        Ok(Document::Objects(Batch {
            entries,
            listed,
            is_partial,
            is_list,
        }))
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Kubernetes objects")
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<Raw, E> {
        Ok(Raw::default())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Raw, A::Error> {
        let mut raw = Raw::default();
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                raw.items
                    .get_or_insert_default()
                    .extend(map.next_value::<Option<Vec<Item>>>()?.unwrap_or_default());
            } else {
                raw.fields.insert(key, map.next_value()?);
            }
        }
        Ok(raw)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Raw, A::Error> {
        let items = Vec::deserialize(de::value::SeqAccessDeserializer::new(items))?;
        Ok(Raw {
            items: Some(items),
            is_array: true,
            ..Raw::default()
        })
    }
}
