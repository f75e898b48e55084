//! Finds the documents in a text, among whatever a terminal, a ticket or `cluster-info dump` put around them.

use super::edges::{
    LOG_END, LOG_START, SIGNS_OF_OBJECTS, YAML_EDGES, begins_object, closes_document,
    is_from_terminal, is_marker, is_warning, opens_brackets, opens_yaml,
};
use super::fault::Fault;
use super::limits::{LARGEST_OBJECT, Size};
use super::lines::{is_fence, split_key};
use super::losses::{Unclosed, is_in_another_encoding, refuse_hidden_objects};
use super::margin::BYTE_ORDER_MARK;
use super::sink::Sink;
use super::text::Text;
use super::yaml::Parser;
use super::{brackets, indented};

const HEAD: usize = 16 << 10;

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
            || place == Place::OutsideFence && !begins_object(start)
            || place == Place::InsideOtherFence
            || place == Place::InDescription && indent > 0
            || is_warning(start)
            || sink.allows_asides() && is_from_terminal(start);
        if line.is_empty() {
            return Ok(());
        } else if is_marker(line) {
            unclosed.take_if(|_| closes_document(line));
            text.take("---".len());
        } else if line.starts_with(LOG_START) {
            sink.aside(line);
            text.skip_to(LOG_END)?;
            if text.peek(1)?.is_empty() {
                return Err(Fault::truncated(format_args!(
                    "the log at line {number} has no end"
                )));
            }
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
            let is_object = split_key(start)
                .is_some_and(|(key, _)| ["apiVersion", "kind", "metadata"].contains(&key));
            let late_keys = indented::read(text, &mut yaml, sink, YAML_EDGES)?;
            if is_object {
                unclosed = Some(Unclosed {
                    margin: Some(indent),
                    late_keys,
                    first_line: number,
                    next_line: text.line(),
                });
            }
            passed_over = 0;
        } else {
            refuse_hidden_objects(line, number, place == Place::InDescription)?;
            if let Some(earlier) = &mut unclosed {
                earlier
                    .margin
                    .take_if(|_| line.starts_with("Name:  ") || is_fence(start));
                earlier.refuse_its_rest(0, line)?;
            }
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
