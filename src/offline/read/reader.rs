//! Takes the objects out of one file. A list's items are reduced one by one, so memory follows what is kept.

use std::collections::BTreeSet;

use serde_json::Value;

use super::contents::Contents;
use super::likely_kind::likely_kind;
use super::quirks;
use crate::files::{Ending, Fault, MemoryBudget, Sink, Type};
use crate::formats::snapshot::{self, SNAPSHOT_KIND};
use crate::model::{Kind, text};
use crate::offline::clues;
use crate::offline::typing::{self, Typing, at, conditions, text_at};
use crate::progress;

use crate::kube::kinds;

/// After this many values that are no objects, and none that is, the file is a log or some other data.
const PATIENCE: usize = 100;
const MOST_KINDS_NAMED: usize = 20;

/// The list that is being read.
#[derive(Default)]
struct List {
    /// Where it stood before the items.
    typing: Option<Typing>,
    /// The list's own kind, as far as it is known.
    kind: String,
    /// The items that wait for the list to say what they are, as JSON, which is smaller than their values.
    untyped: Vec<String>,
    typed: usize,
    foreign: usize,
}

pub struct Reader<'a> {
    /// Within the input.
    path: &'a str,
    kept: &'a mut MemoryBudget,
    contents: Contents,
    list: List,
    /// What the last object lacks of the fields that kubectl writes last.
    lack: Option<&'static str>,
    clue: Option<String>,
    has_asides: bool,
    /// Why objects that stand within another document were not read.
    wrapped: Option<String>,
}

impl Sink for Reader<'_> {
    fn list_keys(&self) -> &'static [&'static str] {
        &["items"]
    }

    fn wants(&mut self, Type { api_version, kind }: &Type) -> bool {
        self.lack = None;
        match typing::of_type(api_version, kind) {
            Typing::Read(kind) | Typing::List(Some(kind)) => {
                self.contents.met.insert(kind);
                true
            }
            // These are no objects of the cluster, and what they are is told later.
            Typing::Unread
                if matches!(kind.as_str(), "Table" | "Status")
                    || is_audit_log(api_version)
                    || quirks::is_velero_note(self.path) =>
            {
                true
            }
            // Only its metadata shows whether it is a provider's.
            Typing::Unread
                if kinds::by_name_alone(kind.strip_suffix("List").unwrap_or(kind)).is_some() =>
            {
                true
            }
            Typing::Unread => {
                self.pass_over(api_version, kind);
                false
            }
            _ => true,
        }
    }

    fn list_begins(&mut self, _: &'static str, list: Option<Type>) {
        self.list.typing = list
            .as_ref()
            .map(|list| typing::of_type(&list.api_version, &list.kind));
        self.list.kind = list.unwrap_or_default().kind;
        if let Some(Typing::List(Some(kind))) = self.list.typing {
            self.contents.met.insert(kind);
        }
    }

    fn item(&mut self, mut item: Value) -> Result<(), Fault> {
        self.note_wrapped(&item);
        let has_no_kind = text_at(&item, &["kind"]).is_empty();
        match (typing::of_object(&item), self.list.typing) {
            (_, Some(Typing::Unread)) if has_no_kind => Ok(()),
            (Typing::Read(kind), _) | (Typing::Missing, Some(Typing::List(Some(kind)))) => {
                self.add(kind, item)
            }
            (Typing::List(listed), _) => {
                let items = item
                    .get_mut("items")
                    .and_then(Value::as_array_mut)
                    .map(std::mem::take);
                let outer = self.list.typing.replace(Typing::List(listed));
                items
                    .into_iter()
                    .flatten()
                    .try_for_each(|item| self.item(item))?;
                self.list.typing = outer;
                self.note_list(&item, listed);
                Ok(())
            }
            (Typing::Unread, _) => {
                self.pass_over_object(&item);
                Ok(())
            }
            (Typing::Garbled, _) => Err(no_valid_type(&item)),
            (Typing::Missing, _) => self.untyped_item(&item),
        }
    }

    fn document(&mut self, document: Value, ending: Ending) -> Result<(), Fault> {
        self.note_wrapped(&document);
        let is_list = document.is_array() || document.get("items").is_some();
        let ends_with_kind = is_list && !document.is_array() && self.list.typing.is_none();
        if text_at(&document, &["kind"]) == SNAPSHOT_KIND {
            self.contents.count += 1;
            self.contents
                .snapshots
                .push(snapshot::read(document).map_err(Fault::Broken)?);
        } else if is_list {
            self.end_list(&document, ending)?;
        } else {
            self.lone_object(document, ending)?;
        }
        self.list = List::default();
        // Cut YAML is often valid. Either sign alone is seen in whole files too.
        match (self.lack.take().filter(|_| !ends_with_kind), ending) {
            (Some(lack), Ending::MidLine) => Err(Fault::truncated(format_args!(
                "it ends within a line, and {lack}"
            ))),
            (Some(lack), Ending::Interrupted(line)) => Err(cut_at(line, lack)),
            _ => Ok(()),
        }
    }

    fn allows_asides(&self) -> bool {
        true
    }

    fn aside(&mut self, line: &str) {
        self.has_asides = true;
        self.contents.is_cluster_info |= line.starts_with("==== START logs");
        self.contents.error = self.contents.error.take().or_else(|| clues::error_in(line));
        if self.clue.is_none() && self.contents.count == 0 {
            self.clue = clues::of_line(line);
        }
    }
}

impl<'a> Reader<'a> {
    pub fn new(path: &'a str, kept: &'a mut MemoryBudget) -> Self {
        Self {
            path,
            kept,
            contents: Contents::default(),
            list: List::default(),
            lack: None,
            clue: None,
            has_asides: false,
            wrapped: None,
        }
    }

    fn add(&mut self, kind: Kind, mut object: Value) -> Result<(), Fault> {
        progress::show(|| format!("Reading {kind} {}", text_at(&object, &["metadata", "name"])));
        if !self.path.is_empty() && typing::is_manifest(kind, &object) {
            self.pass_over("", "manifests");
            return Ok(());
        }
        // Each provider has its own kind of infrastructure machine, and Machines refer to them by it.
        if let Some(listed) = self
            .list
            .kind
            .strip_suffix("List")
            .filter(|listed| !listed.is_empty())
            && let Some(fields) = object.as_object_mut()
        {
            fields.entry("kind").or_insert_with(|| listed.into());
        }
        quirks::undo(kind, &mut object, self.path);
        self.contents.is_of_a_move |= quirks::is_saved_by_clusterctl(&object, self.path);
        self.lack = late_field_lacking(kind, &object);
        self.list.typed += 1;
        self.contents.count += 1;
        self.contents.met.insert(kind);
        self.contents.objects.add(kind, &object, self.kept)
    }

    /// A list within a list is read, and an object of another kind may hold any object that it likes.
    fn note_wrapped(&mut self, value: &Value) {
        if self.wrapped.is_none()
            && let Some(why) = clues::of_wrapper(value)
            && match typing::of_object(value) {
                Typing::Unread => false,
                Typing::List(_) => value
                    .get("items")
                    .is_none_or(|items| items.get(0).is_none()),
                Typing::Read(_) | Typing::Missing | Typing::Garbled => true,
            }
        {
            self.wrapped = Some(why);
        }
    }

    fn pass_over_object(&mut self, object: &Value) {
        self.pass_over(text_at(object, &["apiVersion"]), text_at(object, &["kind"]));
    }

    fn pass_over(&mut self, api_version: &str, kind: &str) {
        if typing::is_of_another_machine_api(kind) && self.contents.unaudited.is_none() {
            let group = api_version.split('/').next().unwrap_or_default();
            self.contents.unaudited = Some(text::clip(&format!(
                "{}s of {group}",
                kind.trim_end_matches("List")
            )));
        }
        self.list.typed += 1;
        self.contents.count += 1;
        self.contents.is_cluster_info |= kind == "ReplicationControllerList";
        let kinds = &mut self.contents.unread_kinds;
        if kinds.len() < MOST_KINDS_NAMED && !kinds.contains(kind) {
            kinds.insert(text::clip(kind));
        }
    }

    fn untyped_item(&mut self, item: &Value) -> Result<(), Fault> {
        if typing::has_name(item) {
            let json = item.to_string();
            self.kept.add(weight(&json))?;
            self.list.untyped.push(json);
            Ok(())
        } else if let Some(event) = quirks::event_of_insights(item) {
            self.add(Kind::Events, event)
        } else {
            self.list.foreign += 1;
            self.clue = self.clue.take().or_else(|| clues::of_item(item));
            self.lose_patience(self.list.foreign)
        }
    }

    fn end_list(&mut self, document: &Value, ending: Ending) -> Result<(), Fault> {
        let typing = typing::of_object(document);
        text_at(document, &["kind"]).clone_into(&mut self.list.kind);
        let (listed, likely) = match typing {
            Typing::List(listed) => (listed, likely_kind(self.path)),
            Typing::Missing => (None, likely_kind(self.path)),
            _ => (None, None),
        };
        let (mut unknown, mut last_unknown) = (self.list.foreign, Value::Null);
        for json in std::mem::take(&mut self.list.untyped) {
            self.kept.release(weight(&json));
            let item: Value = serde_json::from_str(&json).unwrap_or_default();
            match listed.or(likely) {
                Some(kind) if listed.is_some() || typing::could_be_read(&item) => {
                    self.add(kind, item)?
                }
                _ => (unknown, last_unknown) = (unknown + 1, item),
            }
        }
        let has_objects = self.list.typed > 0;
        let is_kubectls = has_objects || text_at(document, &["apiVersion"]) == "v1";
        // kubectl writes a list's kind after its items. Tools that leave the kind out still write the metadata there.
        let has_its_end = ending == Ending::Closed
            || document.is_array()
            || text_at(document, &["kind"]).ends_with("List")
            || document.get("metadata").is_some() && document.get("kind").is_none();
        match typing {
            _ if is_kubectls && !has_its_end => {
                let lack = "its list of items does not end with the list's kind";
                Err(match ending {
                    Ending::Interrupted(line) => cut_at(line, lack),
                    _ => Fault::truncated(lack),
                })
            }
            Typing::List(_) if unknown > 0 => Err(no_valid_type(&last_unknown)),
            Typing::Missing if unknown > 0 && has_objects => Err(no_valid_type(&last_unknown)),
            Typing::Missing if !has_objects => self.foreign(document),
            Typing::Unread | Typing::Read(_) => {
                self.pass_over_object(document);
                Ok(())
            }
            _ => {
                self.note_list(document, listed);
                Ok(())
            }
        }
    }

    fn note_list(&mut self, list: &Value, listed: Option<Kind>) {
        let Contents {
            objects,
            met,
            count,
            has_list,
            ..
        } = &mut self.contents;
        (*count, *has_list) = (*count + 1, true);
        objects.seen.kinds.extend(listed);
        objects.seen.listed.extend(listed);
        if !matches!(text_at(list, &["metadata", "continue"]), "" | "null") {
            for kind in listed.map_or_else(|| met.clone(), |kind| BTreeSet::from([kind])) {
                objects
                    .seen
                    .gaps
                    .entry(kind)
                    .or_insert_with(|| vec!["the list is only one page".to_owned()]);
            }
        }
    }

    fn lone_object(&mut self, document: Value, ending: Ending) -> Result<(), Fault> {
        let document = quirks::csr_of_insights(&document).unwrap_or(document);
        let lacks = |what: &str| match ending {
            Ending::Closed => Fault::Broken(clues::unedited(what)),
            _ => Fault::truncated(what),
        };
        let api_version = text_at(&document, &["apiVersion"]);
        let is_no_object = is_audit_log(api_version)
            || quirks::is_velero_note(self.path)
            || clues::of_document(&document).is_some();
        match typing::of_object(&document) {
            Typing::Unread | Typing::Missing if is_no_object => self.foreign(&document),
            Typing::Read(_) if document.get("metadata").is_none() => {
                Err(lacks("an object has no metadata"))
            }
            Typing::Read(kind) => self.add(kind, document),
            Typing::List(_) => Err(lacks("its list has no items field")),
            Typing::Unread => {
                self.pass_over_object(&document);
                Ok(())
            }
            Typing::Garbled => Err(no_valid_type(&document)),
            Typing::Missing => match likely_kind(self.path) {
                Some(kind) if typing::could_be_read(&document) => self.add(kind, document),
                _ if typing::has_lost_its_type(&document) => Err(no_valid_type(&document)),
                _ if !api_version.is_empty()
                    && document.as_object().is_some_and(|fields| fields.len() == 1) =>
                {
                    Err(lacks("an object has no kind"))
                }
                _ => self.foreign(&document),
            },
        }
    }

    fn foreign(&mut self, document: &Value) -> Result<(), Fault> {
        for kind in quirks::failed_gatherers(document) {
            self.contents
                .objects
                .seen
                .note_gap(kind, "Insights failed to gather them all".to_owned());
        }
        self.contents.captured = self
            .contents
            .captured
            .max(quirks::capture_time(document, self.path));
        if self.clue.is_none() {
            self.clue = clues::of_document(document);
        }
        self.contents.foreign += 1;
        self.lose_patience(self.contents.foreign)
    }

    fn lose_patience(&self, foreign: usize) -> Result<(), Fault> {
        if foreign > PATIENCE && self.contents.count == 0 {
            return Err(Fault::Foreign(
                self.clue.clone().unwrap_or_else(clues::not_objects),
            ));
        }
        Ok(())
    }

    /// Takes how the reading of the documents ended.
    pub fn finish(mut self, read: Result<(), Fault>) -> (Contents, Result<(), Fault>) {
        self.kept
            .release(self.list.untyped.iter().map(|json| weight(json)).sum());
        self.contents.has_wrapped_objects = self.wrapped.is_some();
        let clue = self.clue.take().or_else(|| self.wrapped.clone());
        let outcome = match (read, clue) {
            (read, _) if self.contents.count > 0 || !self.contents.met.is_empty() => {
                read.and(self.wrapped.take().map(Fault::Broken).map_or(Ok(()), Err))
            }
            (_, Some(clue)) if self.has_asides => Err(Fault::Broken(clue)),
            (Err(fault), _) => Err(fault),
            (Ok(()), clue) if self.contents.foreign > 0 => {
                Err(Fault::Foreign(clue.unwrap_or_else(clues::not_objects)))
            }
            (Ok(()), _) if self.has_asides => Err(Fault::Broken(clues::not_objects())),
            (Ok(()), _) => Err(Fault::Broken(clues::empty())),
        };
        self.contents.note_reach(self.path);
        (self.contents, outcome)
    }
}

fn weight(json: &str) -> usize {
    2 * json.len() + size_of::<String>()
}

fn cut_at(line: usize, lack: &str) -> Fault {
    Fault::Broken(format!(
        "line {line} cuts it short, and {lack}; take that line out if nothing was lost, or save the objects again"
    ))
}

fn is_audit_log(api_version: &str) -> bool {
    api_version.starts_with("audit.k8s.io/")
}

fn no_valid_type(object: &Value) -> Fault {
    let [name, api_version, kind] = [&["metadata", "name"][..], &["apiVersion"], &["kind"]]
        .map(|field| text::clip(text_at(object, field)));
    Fault::Broken(clues::unedited(&format!(
        "the object {name:?} has no valid apiVersion and kind ({api_version:?} and {kind:?})"
    )))
}

/// For a Machine or a Node: a field that a verdict rests on, and that kubectl writes near the end.
fn late_field_lacking(kind: Kind, object: &Value) -> Option<&'static str> {
    match kind {
        Kind::Machines | Kind::ClusterApiMachines => {
            let has_phase = at(object, &["status", "phase"]).is_some_and(Value::is_string);
            (!has_phase).then_some("its last Machine has no phase")
        }
        Kind::Nodes => {
            let has_ready =
                conditions(object).any(|condition| text_at(condition, &["type"]) == "Ready");
            (!has_ready).then_some("its last Node has no Ready condition")
        }
        _ => None,
    }
}
