//! The table: worst first, one fault behind many Machines once, and what `--fix` would do last.

use super::groups::{Row, rows};
use super::phrases::{age, caveats, fix_line, heading, health_line, in_cluster, kind_of_fault};
use super::terminal::{Ink, Terminal, width_of};
use crate::model::text::{count, list};
use crate::model::{FixStatus, ObjectKind, Report};

const HEADER: [&str; 5] = ["SEVERITY", "AGE", "OBJECT", "FINDING", "FIX"];

type Cells = [(Ink, String); 5];

fn cells(report: &Report, row: &Row<'_>) -> Cells {
    let (first, members) = (row.first, row.members.len());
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
        ObjectKind::Node | ObjectKind::Instance | ObjectKind::MachineSet | ObjectKind::Host => {
            format!("{noun} {}", object.name)
        }
        ObjectKind::MachineHealthCheck => format!("MHC {}", object.name),
        ObjectKind::Machine | ObjectKind::Resource | ObjectKind::Scope | ObjectKind::Controller => {
            object.name.clone()
        }
        _ => format!("{noun} {}", object.full_name()),
    };
    let name = if members > 1 {
        name
    } else {
        in_cluster(object, name)
    };
    let name = if row.follows {
        format!("└ {name}")
    } else {
        name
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
        (Ink::Plain, kind_of_fault(first)),
        fix.unwrap_or((Ink::Faint, "-".to_owned())),
    ]
}

fn details(terminal: Terminal, indent: usize, row: &Row<'_>) -> String {
    let summaries = row.summaries().into_iter();
    let mut text: String = summaries
        .map(|summary| terminal.paragraph(indent, Ink::Plain, summary))
        .collect();
    text.extend(
        row.impact_note()
            .map(|note| terminal.paragraph(indent, Ink::Plain, &note)),
    );
    if row.members.len() > 1 {
        let names = list(row.members.iter().map(|finding| &finding.object.name));
        text += &terminal.paragraph(indent, Ink::Plain, &names);
    }
    text.extend(
        row.echo_note()
            .map(|note| terminal.paragraph(indent, Ink::Faint, &note)),
    );
    if let Some(fix) = row
        .first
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

/// The heading and the rows.
pub fn findings(report: &Report, terminal: Terminal) -> String {
    let rows = rows(&report.findings).into_iter();
    let rows: Vec<_> = rows.map(|row| (cells(report, &row), row)).collect();
    let mut widths = HEADER.map(str::len);
    for (cells, ..) in &rows {
        widths
            .iter_mut()
            .zip(cells)
            .for_each(|(width, (_, text))| *width = width_of(text).max(*width));
    }
    let fits = widths.iter().map(|width| width + 2).sum::<usize>() - 2 <= terminal.width;

    let mut text = terminal.paragraph(0, Ink::Bold, &heading(report));
    text += &terminal.paragraph(0, Ink::of_health(report.health()), &health_line(report));
    text += if rows.is_empty() { "" } else { "\n" };
    if fits && !rows.is_empty() {
        text += &terminal.row(&HEADER.map(|title| (Ink::Faint, title.to_owned())), &widths);
    }
    let indent = if fits {
        widths.iter().take(2).map(|width| width + 2).sum()
    } else {
        2
    };
    for (index, (cells, row)) in rows.iter().enumerate() {
        if fits {
            text += &terminal.row(cells, &widths);
        } else {
            text += if index == 0 { "" } else { "\n" };
            text += &stacked(terminal, cells);
        }
        text += &details(terminal, indent, row);
    }
    text
}

pub fn render(report: &Report, terminal: Terminal) -> String {
    let mut text = findings(report, terminal) + "\n";
    for line in caveats(report) {
        text += &terminal.paragraph(0, Ink::Faint, &line);
    }
    if !report.findings.is_empty() {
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
