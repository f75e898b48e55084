//! The past findings and the auditor's steps, for a terminal and as JSON.

use super::finding::hanging;
use super::terminal::{Ink, Terminal};
use crate::formats;
use crate::model::End;
use crate::model::Ender;
use crate::model::PastFinding;
use crate::model::PastStep;
use crate::model::Timestamp;
use crate::model::Word;
use crate::model::time::human;

pub fn json(steps: &[&PastStep], findings: &[&PastFinding]) -> String {
    serde_json::to_string_pretty(&formats::history::listing(steps, findings)).unwrap_or_default()
}

/// In the order in which things happened.
pub fn render(steps: &[&PastStep], findings: &[&PastFinding], terminal: Terminal) -> String {
    let mut entries = of_fixes(steps, terminal);
    entries.extend(
        findings
            .iter()
            .map(|past| (past.began, of_finding(past, terminal))),
    );
    entries.sort_by_key(|(time, _)| *time);
    entries
        .into_iter()
        .map(|(_, text)| format!("\n{text}"))
        .collect()
}

fn of_finding(past: &PastFinding, terminal: Terminal) -> String {
    let fault = match &past.severity {
        Some(severity) => format!(": {}/{} ({severity})", past.check, past.cause),
        None if past.check.is_empty() => String::new(),
        None => format!(": {}/{} (too young to count)", past.check, past.cause),
    };
    let mut text = terminal.paragraph(0, Ink::Bold, &format!("{} {}{fault}", past.kind, past.name));
    if !past.summary.is_empty() {
        text += &terminal.paragraph(2, Ink::Faint, &past.summary);
    }
    let began = if past.is_open() {
        "began, and has not been seen to end"
    } else {
        "began"
    };
    if !past.check.is_empty() {
        text += &hanging(terminal, Ink::Faint, &in_utc(past.began), began);
    }
    text.extend(
        past.end
            .iter()
            .map(|end| hanging(terminal, Ink::Faint, &in_utc(end.at), &ending(end))),
    );
    text
}

fn ending(End { by, detail, .. }: &End) -> String {
    match by {
        Word::Known(Ender::Auditor) => format!("ended by the auditor's {detail}"),
        Word::Known(Ender::HealthCheck) => format!("deleted by MachineHealthCheck {detail}"),
        Word::Known(Ender::Deletion) => {
            "ended with its deletion, and not by the auditor".to_owned()
        }
        Word::Known(Ender::AnotherFinding) => format!("became {detail}"),
        Word::Known(Ender::Unknown) => "ended, and not by the auditor".to_owned(),
        Word::Unknown(word) => format!("ended by {word} {detail}"),
    }
}

fn in_utc(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// The steps of one fix stand together under its object, its evidence and who made it.
fn of_fixes(steps: &[&PastStep], terminal: Terminal) -> Vec<(Timestamp, String)> {
    let is_one_fix = |a: &&PastStep, b: &&PastStep| {
        (&a.id, &a.action, &a.by, &a.waiver) == (&b.id, &b.action, &b.by, &b.waiver)
    };
    let mut entries = Vec::new();
    for group in steps.chunk_by(is_one_fix) {
        let Some(first) = group.first() else { continue };
        let mut text = terminal.paragraph(0, Ink::Bold, &headline(first));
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
        entries.push((first.at, text));
    }
    entries
}

pub fn time_of(step: &PastStep) -> String {
    in_utc(step.at)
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
