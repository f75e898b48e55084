//! What `fix` shows before it asks, and when it stops short.

use super::finding::{diagnosis, hanging, objection, what_to_do};
use super::terminal::{Ink, Terminal};
use crate::model::{Finding, Fix, Report};

/// The finding, and then its fix's whole ladder and objections, or else its advice.
pub fn of_finding(finding: &Finding, report: &Report, terminal: Terminal) -> String {
    let title = terminal.paragraph(
        0,
        Ink::Bold,
        &format!("{} {}", finding.object.kind, finding.object.full_name()),
    );
    let mut text = title + &diagnosis(finding, report, terminal);
    text.extend(
        finding
            .fix
            .as_ref()
            .map(|fix| format!("\n{}", of_fix(fix, terminal))),
    );
    if finding
        .fix
        .as_ref()
        .is_none_or(|fix| !fix.held_by().is_empty())
    {
        text += &what_to_do(finding, terminal);
    }
    text
}

pub fn of_fix(fix: &Fix, terminal: Terminal) -> String {
    let mut text = terminal.paragraph(0, Ink::Bold, &format!("Fix {}", fix.action));
    for (number, step) in (1..).zip(&fix.steps) {
        text += &hanging(
            terminal,
            Ink::Plain,
            &format!("{number}."),
            &step.to_string(),
        );
    }
    if fix.action.ends_a_deletion() {
        text += &terminal.paragraph(
            2,
            Ink::Faint,
            "A step that the machine controller takes first is skipped. Nothing else is done without asking again.",
        );
    }
    text.extend(
        fix.objections()
            .map(|(guard, raised)| objection(guard, raised, "", terminal)),
    );
    text
}
