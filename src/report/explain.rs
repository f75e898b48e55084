//! One object in full: its three records, its timeline, each guard's verdict, and what to do by hand.

use super::phrases::age;
use super::terminal::{Ink, Terminal};
use crate::model::text::{list, printable};
use crate::model::time::human;
use crate::model::{Advice, Finding, HostRecords, Report};

/// `wanted` is a name or an id, and may start with a kind or a namespace: `node/NAME`.
pub fn render(
    wanted: &str,
    report: &Report,
    hosts: &[HostRecords],
    terminal: Terminal,
) -> Result<String, String> {
    let short = wanted.rsplit('/').next().unwrap_or(wanted);
    let is_it = |name: &String| name == wanted || name == short;
    let matched: Vec<&HostRecords> = hosts
        .iter()
        .filter(|host| {
            [&host.name, &host.node.name]
                .into_iter()
                .chain(&host.ids)
                .any(is_it)
        })
        .collect();
    let mut sections: Vec<String> = matched
        .iter()
        .map(|host| host_section(host, report, terminal))
        .collect();
    let is_shown = |finding: &Finding| {
        matched
            .iter()
            .any(|host| host.ids.contains(&finding.object.id))
    };
    let others = report
        .findings
        .iter()
        .filter(|it| (is_it(&it.object.name) || is_it(&it.object.id)) && !is_shown(it));
    sections.extend(others.map(|finding| finding_section(finding, report, terminal)));
    if sections.is_empty() {
        let similar = list(
            hosts
                .iter()
                .map(|host| &host.name)
                .filter(|name| name.contains(short)),
        );
        let hint = if similar.is_empty() {
            String::new()
        } else {
            format!("; similar: {similar}")
        };
        return Err(printable(&format!(
            "no Machine, Node, VM, check, fix or guard is named {wanted}{hint}"
        )));
    }
    Ok(sections.join("\n"))
}

fn host_section(host: &HostRecords, report: &Report, terminal: Terminal) -> String {
    let mut text = side_by_side(host, terminal);
    if !host.timeline.is_empty() {
        text += &format!("\n{}", terminal.paragraph(0, Ink::Bold, "Timeline"));
    }
    for (time, what) in &host.timeline {
        let when = format!(
            "{} {:>7} ago",
            time.strftime("%m-%d %H:%M"),
            human(report.now.duration_since(*time))
        );
        text += &hanging(terminal, Ink::Faint, &when, what);
    }
    let findings: Vec<&Finding> = report
        .findings
        .iter()
        .filter(|it| host.ids.contains(&it.object.id))
        .collect();
    if findings.is_empty() {
        text += &format!("\n{}", terminal.paragraph(0, Ink::Green, "No findings."));
    }
    findings.into_iter().fold(text, |text, finding| {
        text + "\n" + &finding_section(finding, report, terminal)
    })
}

fn side_by_side(host: &HostRecords, terminal: Terminal) -> String {
    let width = (terminal.width.min(150) - 4) / 3;
    let columns = [
        ("MACHINE", &host.machine),
        ("NODE", &host.node),
        ("VM", &host.vm),
    ]
    .map(|(title, column)| {
        let head = [
            (Ink::Faint, title),
            (Ink::Bold, &column.state),
            (Ink::Plain, &column.name),
        ];
        let lines = head
            .into_iter()
            .chain(column.facts.iter().map(|fact| (Ink::Plain, fact.as_str())));
        lines
            .flat_map(|(ink, text)| {
                Terminal::wrap(text, width)
                    .into_iter()
                    .map(move |line| (ink, line))
            })
            .collect::<Vec<_>>()
    });
    let height = columns.iter().map(Vec::len).max().unwrap_or_default();
    let cells = |line: usize| {
        columns.each_ref().map(|column| {
            column
                .get(line)
                .cloned()
                .unwrap_or((Ink::Plain, String::new()))
        })
    };
    (0..height)
        .map(|line| terminal.row(&cells(line), &[width; 3]))
        .collect()
}

/// A label, and text that wraps clear of it.
fn hanging(terminal: Terminal, ink: Ink, label: &str, text: &str) -> String {
    let indent = label.len() + 4;
    let body = terminal.paragraph(indent, Ink::Plain, text);
    format!("  {}  {}\n", terminal.paint(ink, label), body.trim())
}

fn finding_section(finding: &Finding, report: &Report, terminal: Terminal) -> String {
    let lasting = finding
        .since
        .map(|_| format!(", for {}", age(report, finding)))
        .unwrap_or_default();
    let title = format!(
        "{}/{} ({}{lasting})",
        finding.check, finding.cause, finding.severity
    );
    let mut text = terminal.paragraph(0, Ink::of_severity(finding.severity), &title)
        + &terminal.paragraph(2, Ink::Bold, &finding.summary);
    for line in &finding.evidence {
        text += &hanging(terminal, Ink::Faint, "-", line);
    }
    if let Some(fix) = &finding.fix {
        let is_held = !fix.held_by().is_empty();
        let title = format!(
            "Fix {} is {}{}",
            fix.action,
            fix.status,
            if is_held {
                String::new()
            } else {
                format!(": {}", fix.detail)
            }
        );
        text += &format!(
            "\n{}",
            terminal.paragraph(0, Ink::of_fix(fix.status), &title)
        );
        for verdict in &fix.verdicts {
            if !verdict.holds() {
                text += &hanging(terminal, Ink::Green, "ok   ", &verdict.guard.to_string());
            }
            for objection in &verdict.objections {
                let line = format!(
                    "{}: {} ({}: {})",
                    verdict.guard, objection.detail, objection.nature, objection.id
                );
                text += &hanging(terminal, Ink::Yellow, "HOLDS", &line);
                text += &advice(&objection.remedy, 9, terminal);
            }
        }
    }
    text + "\n"
        + &terminal.paragraph(0, Ink::Bold, "What to do")
        + &advice(&finding.advice, 2, terminal)
}

/// The command that it ends in is kept on a line of its own, so that it can be pasted.
fn advice(advice: &Advice, indent: usize, terminal: Terminal) -> String {
    let (words, command) = advice.split_last_command();
    let command =
        command.map(|command| format!("{:indent$}  {}\n", "", printable(&command.to_string())));
    terminal.paragraph(indent, Ink::Plain, &words) + &command.unwrap_or_default()
}
