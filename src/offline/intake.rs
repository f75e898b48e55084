//! What becomes of each file: read, passed over, noted as lost, or the end of the audit.

use std::io::Read;

use super::capture::Loaded;
use super::collector::Collector;
use super::parts::{Part, Parts};
use super::read::{Contents, Reader, likely_kind, saved};
use super::tally::Tally;
use super::walk::{Member, Visitor};
use super::{clues, paths};
use crate::files::{Allowance, Fault, MemoryBudget, Text, is_in_another_encoding, read_documents};
use crate::model::Kind;
use crate::model::time::parse_time;

/// Enough of a file to tell whether it may hold objects.
const HEAD: usize = 16 << 10;
/// What it costs to open a file, in bytes of text that could be parsed meanwhile.
const FILE_COST: usize = 2048;
const MOST_SNAPSHOTS: usize = 1000;

pub struct Intake<'a> {
    allowance: &'a Allowance,
    /// The name of the input that is being walked.
    input: String,
    parts: Parts,
    snapshots: Vec<Loaded>,
    /// One was given to `--from` itself, and not found in a folder.
    has_named_snapshot: bool,
    /// The last file that had a Machine or a Node.
    last_essential: String,
    kept: &'a mut MemoryBudget,
    tally: Tally,
}

/// What all the inputs hold.
pub enum Found {
    Snapshots(Vec<Loaded>),
    Objects(Vec<Part>, Tally),
}

/// For a file whose name does not say that it is a document.
fn may_hold_objects(head: &str) -> bool {
    let begins_object = |line: &str| {
        let start = line.trim_start_matches([' ', '\t', '-']);
        start.starts_with("apiVersion: ") || start.starts_with("\"apiVersion\":")
    };
    let is_json = head.trim_start().starts_with(['{', '[']);
    is_in_another_encoding(head)
        || head.lines().any(begins_object)
        || is_json && (head.contains("\"apiVersion\"") || head.contains("\"metadata\""))
}

/// An error with the file's name before it. The input's own is added later.
fn about(path: &str, why: impl std::fmt::Display) -> String {
    if path.is_empty() {
        why.to_string()
    } else {
        format!("{path}: {why}")
    }
}

impl Visitor for Intake<'_> {
    fn file(&mut self, file: Member<'_>, reader: &mut dyn Read) -> Result<(), String> {
        let mut text = Text::new(reader, self.allowance);
        let opened = self.allowance.spend(FILE_COST);
        let head = match opened.and_then(|()| text.peek(HEAD)) {
            Ok(head) => head,
            Err(fault) => return self.unreadable(file.path, fault.to_string()),
        };
        let mut contents = Contents::default();
        let is_by_hand = Collector::of_path(file.path).is_none();
        // A command that fails leaves the file of its output empty.
        let is_left_empty = head.is_empty() && paths::document_stem(file.path).is_some();
        let was_meant_to = is_left_empty || clues::was_meant_to_hold_objects(head);
        let has_signs = may_hold_objects(head) || is_by_hand && was_meant_to;
        if saved::begins_snapshot(head) {
            let snapshot = saved::read(&mut text, self.kept);
            contents
                .snapshots
                .push(snapshot.map_err(|fault| about(file.path, fault))?);
        } else if paths::name(file.path) == "timestamp" {
            let times = head.lines().take(100).map(parse_time);
            contents.captured = times.flatten().max();
        } else if has_signs || file.is_the_input() || paths::document_stem(file.path).is_some() {
            contents = self.read_objects(file, &mut text, has_signs)?;
        } else {
            self.note_other_file(file.path, head);
        }
        self.take(file, contents)
    }

    fn pass_over(&mut self, size: u64) {
        self.tally.pass_over(size);
    }

    fn unreadable(&mut self, path: &str, why: String) -> Result<(), String> {
        // An archive that has begun to show the hosts may have lost the rest of them.
        if path.is_empty() || self.last_essential.starts_with(&format!("{path}/")) {
            return Err(about(path, why));
        }
        let mut contents = Contents::default();
        let may_have_held_objects = paths::is_archive(path) || paths::document_stem(path).is_some();
        self.note_broken(path, &why, &mut contents, may_have_held_objects)?;
        self.take(Member::at(path), contents)
    }
}

impl<'a> Intake<'a> {
    pub fn new(allowance: &'a Allowance, kept: &'a mut MemoryBudget) -> Self {
        Self {
            allowance,
            input: String::new(),
            parts: Parts::default(),
            snapshots: Vec::new(),
            has_named_snapshot: false,
            last_essential: String::new(),
            kept,
            tally: Tally::default(),
        }
    }

    pub fn begin(&mut self, input: &str) {
        self.input = input.trim_end_matches('/').to_owned();
        self.last_essential.clear();
    }

    fn read_objects(
        &mut self,
        file: Member<'_>,
        text: &mut Text<'_>,
        has_signs: bool,
    ) -> Result<Contents, String> {
        let head = text.peek(HEAD).unwrap_or_default();
        let (clue, template) = (
            clues::of_unread_head(head),
            clues::of_template(file.path, head),
        );
        let mut reader = Reader::new(file.path, self.kept);
        let read = read_documents(text, &mut reader);
        let (mut contents, outcome) = reader.finish(read);
        if outcome.is_err()
            && contents.objects.entries.is_empty()
            && let Some(why) = template
        {
            if file.is_the_input() {
                return Err(why);
            }
            self.tally.near_misses.add(file.path, &why);
            return Ok(Contents::default());
        }
        let clue = if contents.count == 0 {
            clue.map(Fault::Broken)
        } else {
            None
        };
        match outcome.map_err(|fault| clue.unwrap_or(fault)) {
            Ok(()) => self.tally.foreign_documents += contents.foreign,
            Err(fault) if file.is_the_input() => return Err(fault.to_string()),
            Err(Fault::Foreign(why)) if contents.has_wrapped_objects => {
                self.note_broken(file.path, &why, &mut contents, true)?
            }
            Err(Fault::Foreign(why)) if has_signs => self.tally.near_misses.add(file.path, &why),
            Err(Fault::Foreign(_)) => {}
            Err(Fault::Broken(why)) => {
                self.note_broken(file.path, &why, &mut contents, has_signs)?
            }
        }
        Ok(contents)
    }

    /// For a file that is passed over, in case somebody meant it to be read.
    fn note_other_file(&mut self, path: &str, head: &str) {
        let clue = head.lines().next().and_then(clues::of_line);
        if paths::is_archive(path) && (clue.is_some() || head.is_empty()) {
            let why = clue.unwrap_or_else(clues::empty);
            self.tally.lost.add(&paths::join(&self.input, path), &why);
        } else if let Some(clue) = clue {
            self.tally.near_misses.add(path, &clue);
        }
    }

    /// Collectors do leave broken files. Only the Machines and Nodes are worth failing for.
    fn note_broken(
        &mut self,
        path: &str,
        why: &str,
        contents: &mut Contents,
        may_have_held_objects: bool,
    ) -> Result<(), String> {
        let mut kinds = contents.met.clone();
        if contents.count == 0 && kinds.is_empty() {
            kinds.extend(likely_kind(path));
        }
        if kinds.iter().copied().any(Kind::is_essential) || self.kept.check().is_err() {
            return Err(about(path, why));
        }
        // A bundle's paths say what its files hold, so one that names no kind of ours is no loss.
        let is_of_a_bundle = Collector::of_path(path).is_some();
        if may_have_held_objects && (!is_of_a_bundle || paths::is_archive(path)) {
            self.tally.lost.add(&paths::join(&self.input, path), why);
        } else if !is_of_a_bundle {
            self.tally.near_misses.add(path, why);
        }
        // Of all the Deployments and Namespaces, the checks read only those that the Machines are with.
        let is_needed = |kind: &Kind| {
            !matches!(kind, Kind::Controller | Kind::Namespace) || path.contains("machine-api")
        };
        for kind in kinds.into_iter().filter(is_needed) {
            let gap = format!("{path}: {}", clues::cause_of(why));
            self.kept
                .add(2 * gap.len())
                .map_err(|fault| fault.to_string())?;
            contents.objects.seen.note_gap(kind, gap);
        }
        Ok(())
    }

    fn take(&mut self, file: Member<'_>, mut contents: Contents) -> Result<(), String> {
        let path = paths::join(&self.input, file.path);
        let kinds = &contents.objects.seen.kinds;
        let is_of_use =
            !kinds.is_empty() || !contents.snapshots.is_empty() || contents.captured.is_some();
        if is_of_use || file.is_the_input() {
            self.tally.read += 1;
        } else {
            self.tally.pass_over(file.size);
        }
        if kinds.iter().copied().any(Kind::is_essential) {
            file.path.clone_into(&mut self.last_essential);
        }
        if contents.count > 0
            && let Some(error) = contents.error.as_ref()
        {
            self.tally.lost.add(&path, &format!("in part: {error}"));
        }
        self.tally
            .note_unread_kinds(std::mem::take(&mut contents.unread_kinds));
        self.tally.unaudited = self.tally.unaudited.take().or(contents.unaudited.take());
        for capture in std::mem::take(&mut contents.snapshots) {
            self.has_named_snapshot |= file.is_the_input();
            self.snapshots.push(Loaded {
                path: path.clone(),
                capture,
            });
        }
        if self.snapshots.len() > MOST_SNAPSHOTS {
            return Err(format!(
                "it is over the limit of {MOST_SNAPSHOTS} snapshots"
            ));
        }
        self.parts
            .add(&self.input, file, contents, self.kept)
            .map_err(|fault| about(file.path, fault))
    }

    pub fn finish(mut self) -> Result<Found, String> {
        let parts = self.parts.finish()?;
        if self.has_named_snapshot && !parts.is_empty() {
            return Err("a snapshot is whole by itself; pass it as the only --from, or with other snapshots".to_owned());
        }
        if !self.snapshots.is_empty() && !parts.iter().any(Part::has_hosts) {
            return Ok(Found::Snapshots(self.snapshots));
        }
        for snapshot in self.snapshots {
            self.tally.lost.add(
                &snapshot.path,
                "a snapshot is audited apart from other files",
            );
        }
        Ok(Found::Objects(parts, self.tally))
    }
}
