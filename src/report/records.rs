//! A host's Machine, Node and VM for a terminal, and its timeline.

use super::finding::hanging;
use super::terminal::{Ink, Terminal, width_of};
use crate::model::time::human;
use crate::model::{HostRecords, Timestamp};

/// Side by side, unless that would break a name or an id, which a person wants to copy.
pub fn records(host: &HostRecords, terminal: Terminal) -> String {
    let width = (terminal.width.min(150) - 4) / 3;
    let columns = [
        ("MACHINE", &host.machine),
        ("NODE", &host.node),
        (&host.third_record().to_uppercase(), &host.vm),
    ]
    .map(|(title, column)| (title.to_owned(), column));
    let texts = columns
        .iter()
        .flat_map(|(_, column)| column.facts.iter().chain([&column.name]));
    if texts
        .flat_map(|text| text.split(' '))
        .all(|word| width_of(word) <= width)
    {
        return side_by_side(host, width, terminal);
    }
    let mut text = String::new();
    for (title, column) in columns {
        text += &terminal.paragraph(
            0,
            Ink::Bold,
            &format!("{title:<7} {}  {}", column.state, column.name),
        );
        text.extend(
            column
                .facts
                .iter()
                .map(|fact| terminal.paragraph(2, Ink::Plain, fact)),
        );
    }
    text
}

pub fn timeline(host: &HostRecords, now: Timestamp, terminal: Terminal) -> String {
    let mut text = String::new();
    if !host.timeline.is_empty() {
        text += &format!("\n{}", terminal.paragraph(0, Ink::Bold, "Timeline"));
    }
    for (time, what) in &host.timeline {
        let when = format!(
            "{} {:>7} ago",
            time.strftime("%m-%d %H:%M"),
            human(now.duration_since(*time))
        );
        text += &hanging(terminal, Ink::Faint, &when, what);
    }
    text
}

fn side_by_side(host: &HostRecords, width: usize, terminal: Terminal) -> String {
    let third = host.third_record().to_uppercase();
    let columns = [
        ("MACHINE", &host.machine),
        ("NODE", &host.node),
        (third.as_str(), &host.vm),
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
