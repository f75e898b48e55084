//! Finds the documents in a text, among whatever a terminal, a ticket or `cluster-info dump` put around them.

use super::fault::Fault;
use super::indented::Edges;
use super::limits::{LARGEST_OBJECT, Size};
use super::lines::{is_dash, split_key};
use super::margin::BYTE_ORDER_MARK;
use super::sink::Sink;
use super::text::Text;
use super::yaml::Parser;
use super::{brackets, indented};

const HEAD: usize = 16 << 10;
const LOG_START: &str = "==== START logs for ";
const LOG_END: &str = "==== END logs for ";
/// The last is a snapshot's.
const SIGNS_OF_OBJECTS: [&str; 3] = ["apiVersion", "metadata", "schemaVersion"];

fn is_fence(line: &str) -> bool {
    ["```", "~~~", "{code", "{noformat"]
        .iter()
        .any(|fence| line.starts_with(fence))
}

fn is_marker(line: &str) -> bool {
    let rest = line.strip_prefix("---").or(line.strip_prefix("..."));
    rest.is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace))
}

fn is_warning(line: &str) -> bool {
    line.starts_with("Warning: ") || line.starts_with("WARNING: ")
}

/// A prompt with its command, or what kubectl says beside its output.
fn is_from_terminal(line: &str) -> bool {
    let openings = [
        "$ ",
        "+ ",
        "oc ",
        "kubectl ",
        "error: ",
        "Error from server",
        "No resources found",
        "Cluster info dumped",
        LOG_START,
    ];
    let is_prompt = || {
        let Some((prompt, command)) = line.split_once(['$', '#', '%', '>']) else {
            return false;
        };
        let is_kubectl = command.starts_with(" oc ") || command.starts_with(" kubectl ");
        let is_idle = command.trim().is_empty() && !prompt.starts_with('-');
        (is_kubectl || is_idle) && !prompt.contains(": ") && !prompt.contains('"')
    };
    openings.iter().any(|opening| line.starts_with(opening)) || is_warning(line) || is_prompt()
}

/// Whether a line at the left margin ends the YAML document before it. A garbled line does not: it is an error.
fn ends_yaml(line: &str) -> bool {
    is_marker(line) || is_fence(line) || is_from_terminal(line)
}

fn interrupts_yaml(line: &str) -> bool {
    let start = line.trim_start();
    let is_an_end = line.is_empty()
        || line.starts_with("---")
        || is_fence(start)
        || is_from_terminal(start)
        || opens_yaml(start)
        || opens_brackets(start);
    !is_an_end || is_warning(start)
}

const YAML_EDGES: Edges = Edges {
    ends: ends_yaml,
    interrupts: interrupts_yaml,
};

/// A YAML document that nothing has closed, so that what follows may be the rest of it.
struct Unclosed {
    margin: usize,
    first_key: String,
    first_line: usize,
    next_line: usize,
}

impl Unclosed {
    /// `start` begins what would otherwise be taken for another document.
    fn refuse_its_rest(&self, indent: usize, start: &str) -> Result<(), Fault> {
        let is_late_field = |(key, _): (&str, &str)| {
            key != self.first_key && ["metadata", "spec", "status", "items"].contains(&key)
        };
        let is_rest = split_key(start).is_some_and(is_late_field)
            || indent > self.margin && !start.contains("apiVersion");
        if !is_rest {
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

fn opens_brackets(start: &str) -> bool {
    let is_array = |rest: &str| {
        rest.trim_start()
            .chars()
            .next()
            .is_none_or(|next| "{[]\"".contains(next))
    };
    start.starts_with('{') || start.strip_prefix('[').is_some_and(is_array)
}

/// Kubernetes writes no field with a capital, and `describe` and prose write few without.
fn opens_yaml(start: &str) -> bool {
    let is_field = |(key, _): (&str, &str)| !key.starts_with(char::is_uppercase);
    is_dash(start) || split_key(start).is_some_and(is_field)
}

/// Where the reader is, between two documents.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Bare,
    /// Its indented lines can hold JSON, which is an annotation and not the object.
    InDescription,
    OutsideFence,
    InsideFence,
    /// One that holds a log, a command or anything else but objects.
    InsideOtherFence,
}

impl Place {
    fn at_start_of(head: &str) -> Self {
        let before_objects = head.split("apiVersion").next().unwrap_or(head);
        if before_objects.lines().any(is_fence) {
            Self::OutsideFence
        } else {
            Self::Bare
        }
    }

    fn after_aside(self, line: &str) -> Self {
        match self {
            Self::OutsideFence if is_fence(line) => Self::InsideFence,
            Self::InsideFence | Self::InsideOtherFence if is_fence(line) => Self::OutsideFence,
            Self::Bare if line.starts_with("Name:  ") => Self::InDescription,
            same => same,
        }
    }

    /// `ahead` begins with the first line after the fence that opens a block.
    fn of_fenced(ahead: &str) -> Self {
        for line in ahead.lines() {
            if is_fence(line) {
                return Self::InsideOtherFence;
            } else if SIGNS_OF_OBJECTS.iter().any(|sign| line.contains(sign)) {
                break;
            }
        }
        Self::InsideFence
    }
}

pub fn read_documents(text: &mut Text<'_>, sink: &mut dyn Sink) -> Result<(), Fault> {
    let head = text.peek(HEAD)?;
    // Further on, a NUL may be in a log.
    if head.bytes().take(1024).any(|byte| byte == 0) {
        return Err(match is_in_another_encoding(head) {
            true => Fault::Broken(
                "it is not UTF-8, nor UTF-16 with a byte-order mark; save it as UTF-8".to_owned(),
            ),
            false => {
                Fault::Foreign("it is not text, and not a gzip, xz, tar or zip file".to_owned())
            }
        });
    }
    let mut place = Place::at_start_of(head);
    let mut yaml = Parser::new(text.allowance());
    let mut passed_over = 0;
    let mut unclosed: Option<Unclosed> = None;
    loop {
        let (is_margin, number) = (!text.is_mid_line(), text.line());
        let line = text.peek_line()?;
        let start = line.trim_start_matches([' ', '\t', BYTE_ORDER_MARK]);
        let indent = line.len() - start.len();
        let is_blank = start.trim().is_empty() || start.starts_with(['#', '%']);
        let is_aside = is_fence(line)
            || place == Place::OutsideFence && !line.starts_with("apiVersion:") && line != "{\n"
            || place == Place::InsideOtherFence
            || place == Place::InDescription && indent > 0
            || is_warning(start)
            || sink.allows_asides() && is_from_terminal(start);
        if line.is_empty() {
            return Ok(());
        } else if is_marker(line) {
            unclosed.take_if(|_| line.starts_with("---"));
            text.take("---".len());
        } else if line.starts_with(LOG_START) {
            sink.aside(line);
            text.skip_to(LOG_END)?;
            text.take_line(|_| Ok(()))?;
        } else if !is_aside && opens_brackets(start) {
            text.take(indent);
            brackets::read(text, &mut yaml, sink)?;
            passed_over = 0;
        } else if !is_aside
            && !is_blank
            && (!sink.allows_asides() || is_margin && opens_yaml(start))
        {
            if let Some(earlier) = &unclosed {
                earlier.refuse_its_rest(indent, start)?;
            }
            let first_key = split_key(start).unwrap_or_default().0.to_owned();
            indented::read(text, &mut yaml, sink, YAML_EDGES)?;
            let is_object = ["apiVersion", "kind", "metadata"].contains(&first_key.as_str());
            if is_object {
                unclosed = Some(Unclosed {
                    margin: indent,
                    first_key,
                    first_line: number,
                    next_line: text.line(),
                });
            }
            passed_over = 0;
        } else {
            if is_in_another_encoding(line) {
                return Err(Fault::Broken(format!(
                    "from line {number} on it is in another encoding; save each command's output to a file of its own"
                )));
            }
            unclosed.take_if(|_| line.starts_with("Name:  ") || is_fence(line));
            if !is_blank {
                sink.aside(line);
            }
            let before = place;
            place = before.after_aside(line);
            pass_over_line(text, &mut passed_over)?;
            if before == Place::OutsideFence && place == Place::InsideFence && sink.allows_asides()
            {
                place = Place::of_fenced(text.peek(HEAD)?);
            }
        }
    }
}

/// `passed_over` counts the bytes since the last document.
fn pass_over_line(text: &mut Text<'_>, passed_over: &mut usize) -> Result<(), Fault> {
    text.take_line(|part| {
        *passed_over += part.len();
        if *passed_over > LARGEST_OBJECT {
            let limit = Size(LARGEST_OBJECT as u64);
            return Err(Fault::Broken(format!(
                "it is over the limit of {limit} of text that is neither JSON nor YAML"
            )));
        }
        Ok(())
    })
}
