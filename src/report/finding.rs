//! One finding for a terminal, in the parts that `explain` and `fix` share.

use super::phrases::{age, kind_of_fault};
use super::terminal::{Ink, Terminal};
use crate::model::text::printable;
use crate::model::time::human;
use crate::model::{Advice, Finding, Guard, Impact, Objection, Report, text};

/// A label, and text that wraps clear of it.
pub fn hanging(terminal: Terminal, ink: Ink, label: &str, text: &str) -> String {
    let indent = label.len() + 4;
    let body = terminal.paragraph(indent, Ink::Plain, text);
    format!("  {}  {}\n", terminal.paint(ink, label), body.trim())
}

/// What is wrong, and the evidence.
pub fn diagnosis(finding: &Finding, report: &Report, terminal: Terminal) -> String {
    headline(finding, report, terminal) + &evidence(finding, terminal)
}

pub fn evidence(finding: &Finding, terminal: Terminal) -> String {
    finding
        .evidence
        .iter()
        .map(|line| hanging(terminal, Ink::Faint, "-", line))
        .collect()
}

/// What is wrong, what it hurts, and what explains it.
pub fn headline(finding: &Finding, report: &Report, terminal: Terminal) -> String {
    let lasting = finding
        .since
        .map(|_| format!(", for {}", age(report, finding)))
        .unwrap_or_default();
    let weight = match finding.counts_from {
        Some(time) => format!(
            "too young to count for another {}",
            human(time.duration_since(report.now))
        ),
        None => finding.severity.to_string(),
    };
    let title = format!("{} ({weight}{lasting})", kind_of_fault(finding));
    let impact = finding.impact.as_ref().and_then(Impact::sentence);
    let root = finding.caused_by.as_ref().map(|root| {
        format!(
            "It follows from {} of {} {}. Start there.",
            root.check, root.object.kind, root.object.name
        )
    });
    let followers = (finding.followers > 0).then(|| {
        format!(
            "It explains {}.",
            text::count(finding.followers, "other finding")
        )
    });
    let notes = [impact, root, followers].into_iter().flatten();
    terminal.paragraph(0, Ink::of_severity(finding.severity), &title)
        + &terminal.paragraph(2, Ink::Bold, &finding.summary)
        + &notes
            .map(|note| terminal.paragraph(2, Ink::Plain, &note))
            .collect::<String>()
}

/// Its remedy is left out if `told` has it already.
pub fn objection(guard: Guard, objection: &Objection, told: &str, terminal: Terminal) -> String {
    let waivable = if objection.waivable && !objection.is_waived {
        ", waivable"
    } else {
        ""
    };
    let line = format!(
        "{guard}: {} ({}{waivable}: {})",
        objection.detail, objection.nature, objection.id
    );
    match objection.is_waived {
        true => hanging(terminal, Ink::Red, "WAIVED", &line),
        false if told.contains(&objection.remedy.to_string()) => {
            hanging(terminal, Ink::Yellow, "HOLDS", &line)
        }
        false => {
            hanging(terminal, Ink::Yellow, "HOLDS", &line) + &advice(&objection.remedy, 9, terminal)
        }
    }
}

pub fn what_to_do(finding: &Finding, terminal: Terminal) -> String {
    format!(
        "\n{}{}",
        terminal.paragraph(0, Ink::Bold, "What to do"),
        advice(&finding.advice, 2, terminal)
    )
}

/// Each command is kept on a line of its own, so that it can be pasted.
pub fn advice(advice: &Advice, indent: usize, terminal: Terminal) -> String {
    let mut text = String::new();
    for (words, command) in advice.paragraphs() {
        text += &terminal.paragraph(indent, Ink::Plain, &words);
        text.extend(
            command.map(|command| format!("{:indent$}  {}\n", "", printable(&command.to_string()))),
        );
    }
    text
}
