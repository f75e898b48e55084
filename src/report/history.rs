//! The auditor's past steps, for a terminal and as JSON.

use super::finding::hanging;
use super::terminal::{Ink, Terminal};
use crate::formats;
use crate::model::PastStep;
use crate::model::time::human;

pub fn json(steps: &[&PastStep]) -> String {
    serde_json::to_string_pretty(&formats::history::listing(steps)).unwrap_or_default()
}

/// The steps of one fix stand together under its object, its evidence and who made it.
pub fn render(steps: &[&PastStep], terminal: Terminal) -> String {
    let is_one_fix = |a: &&PastStep, b: &&PastStep| {
        (&a.id, &a.action, &a.by, &a.waiver) == (&b.id, &b.action, &b.by, &b.waiver)
    };
    let mut text = String::new();
    for group in steps.chunk_by(is_one_fix) {
        let Some(first) = group.first() else { continue };
        text += "\n";
        text += &terminal.paragraph(0, Ink::Bold, &headline(first));
        text += &terminal.paragraph(2, Ink::Faint, &first.evidence);
        text.extend(waiver_line(first).map(|line| terminal.paragraph(2, Ink::Yellow, &line)));
        for step in group {
            let ink = if step.has_failed() {
                Ink::Red
            } else {
                Ink::Faint
            };
            text += &hanging(terminal, ink, &time_of(step), &outcome(step));
        }
    }
    text
}

pub fn time_of(step: &PastStep) -> String {
    step.at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

pub fn headline(step: &PastStep) -> String {
    let stuck = step
        .stuck_for()
        .map(|duration| format!(", stuck for {}", human(duration)))
        .unwrap_or_default();
    let by = if step.by.is_empty() {
        String::new()
    } else {
        format!(", by {}", step.by)
    };
    format!("{} {}{stuck}: {}{by}", step.kind, step.name, step.action)
}

pub fn outcome(step: &PastStep) -> String {
    let error = if step.error.is_empty() {
        String::new()
    } else {
        format!(": {}", step.error)
    };
    format!("{}: {}{error}", step.result, step.step)
}

pub fn waiver_line(step: &PastStep) -> Option<String> {
    let waiver = step.waiver.as_ref()?;
    Some(format!(
        "{} waived {}: {}",
        waiver.by,
        waiver.objections.join(", "),
        waiver.reason
    ))
}
