//! The table: worst first, one fault behind many Machines once, and what `--fix` would do last.

use std::collections::HashMap;

use super::phrases::{age, caveats, fix_line, heading};
use super::terminal::{Ink, Terminal, width_of};
use crate::model::text::{count, list};
use crate::model::{Finding, FixStatus, ObjectKind, Report};

const SMALLEST_GROUP: usize = 3;
const HEADER: [&str; 5] = ["SEVERITY", "AGE", "OBJECT", "FINDING", "FIX"];

type Cells = [(Ink, String); 5];

/// Findings that differ only in their object, in the order of each group's worst.
fn groups(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let key = |it: &'_ Finding| {
        let fix = it
            .fix
            .as_ref()
            .map(|fix| (fix.action, fix.status, fix.held_by().clone()));
        // With no named blocker, only the very same words make it the same fault.
        let what = if it.blocker.is_empty() {
            &it.summary
        } else {
            &it.blocker
        };
        (it.check, it.cause, it.severity, what.clone(), fix)
    };
    let mut by_key: HashMap<_, Vec<&Finding>> = HashMap::new();
    findings
        .iter()
        .for_each(|finding| by_key.entry(key(finding)).or_default().push(finding));
    let mut groups = Vec::new();
    for finding in findings {
        match by_key.get(&key(finding)) {
            Some(group) if group.len() >= SMALLEST_GROUP => {
                groups.extend(by_key.remove(&key(finding)))
            }
            Some(_) => groups.push(vec![finding]),
            None => {}
        }
    }
    groups
}

fn cells(report: &Report, first: &Finding, members: usize) -> Cells {
    let object = &first.object;
    let noun = if object.kind == ObjectKind::Instance {
        "VM".to_owned()
    } else {
        object.kind.to_string()
    };
    let name = match object.kind {
        _ if members > 1 => count(members, &noun),
        ObjectKind::Machine if object.namespace != crate::model::DEFAULT_NAMESPACE => {
            format!("{}/{}", object.namespace, object.name)
        }
        ObjectKind::Node | ObjectKind::Instance => format!("{noun} {}", object.name),
        _ => object.name.clone(),
    };
    let fix = first.fix.as_ref().map(|fix| {
        (
            Ink::of_fix(fix.status),
            format!("{} ({})", fix.action, fix.status),
        )
    });
    [
        (Ink::of_severity(first.severity), first.severity.to_string()),
        (Ink::Plain, age(report, first)),
        (Ink::Bold, name),
        (Ink::Plain, format!("{}/{}", first.check, first.cause)),
        fix.unwrap_or((Ink::Faint, "-".to_owned())),
    ]
}

fn details(terminal: Terminal, indent: usize, first: &Finding, group: &[&Finding]) -> String {
    let mut text = terminal.paragraph(indent, Ink::Plain, &first.summary);
    if group.len() > 1 {
        text += &terminal.paragraph(
            indent,
            Ink::Plain,
            &list(group.iter().map(|it| &it.object.name)),
        );
    }
    if let Some(fix) = first
        .fix
        .as_ref()
        .filter(|fix| fix.status != FixStatus::Ready)
    {
        text += &terminal.paragraph(
            indent,
            Ink::Faint,
            &format!("Fix {}: {}.", fix.status, fix.detail.trim_end_matches('.')),
        );
    }
    text
}

pub fn render(report: &Report, terminal: Terminal) -> String {
    let groups = groups(&report.findings);
    let rows: Vec<_> = groups
        .iter()
        .filter_map(|group| {
            group
                .first()
                .map(|first| (cells(report, first, group.len()), *first, group))
        })
        .collect();
    let mut widths = HEADER.map(str::len);
    for (cells, ..) in &rows {
        widths
            .iter_mut()
            .zip(cells)
            .for_each(|(width, (_, text))| *width = width_of(text).max(*width));
    }
    let fits = widths.iter().map(|width| width + 2).sum::<usize>() - 2 <= terminal.width;

    let mut text = terminal.paragraph(0, Ink::Bold, &heading(report)) + "\n";
    if rows.is_empty() {
        text += &terminal.paragraph(0, Ink::Green, "No findings.");
    } else if fits {
        text += &terminal.row(&HEADER.map(|title| (Ink::Faint, title.to_owned())), &widths);
    }
    let indent = if fits {
        widths.iter().take(2).map(|width| width + 2).sum()
    } else {
        2
    };
    for (index, (cells, first, group)) in rows.iter().enumerate() {
        if fits {
            text += &terminal.row(cells, &widths);
        } else {
            text += if index == 0 { "" } else { "\n" };
            text += &stacked(terminal, cells);
        }
        text += &details(terminal, indent, first, group);
    }
    text += "\n";
    for line in caveats(report) {
        text += &terminal.paragraph(0, Ink::Faint, &line);
    }
    if !rows.is_empty() {
        text += &terminal.paragraph(
            0,
            Ink::Faint,
            "For the evidence and the next step: machine-auditor explain NAME. To end one now: machine-auditor fix NAME",
        );
    }
    text + &terminal.paragraph(0, Ink::Bold, &fix_line(report))
}

/// For a terminal too narrow for the columns: the cells flow over as many lines as they need.
fn stacked(terminal: Terminal, cells: &Cells) -> String {
    let mut text = String::new();
    let mut used = 0;
    for (index, (ink, cell)) in cells
        .iter()
        .enumerate()
        .filter(|(_, (_, cell))| cell != "-")
    {
        for part in Terminal::wrap(cell, terminal.width - 2) {
            let starts_finding = index == 3;
            if used > 0 {
                let breaks = starts_finding || used + 2 + width_of(&part) > terminal.width;
                text += if breaks { "\n  " } else { "  " };
                used = if breaks { 2 } else { used + 2 };
            }
            text += &terminal.paint(*ink, &part);
            used += width_of(&part);
        }
    }
    text + "\n"
}
