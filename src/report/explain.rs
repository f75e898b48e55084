//! One object in full: what is wrong and what to do, then its fix, the evidence, its three records and its timeline.

use std::collections::BTreeMap;

use super::finding::{evidence, hanging, headline, objection, what_to_do};
use super::history;
use super::phrases::kind_of_fault;
use super::terminal::{Ink, Terminal};
use crate::model::text::{count, list, printable};
use crate::model::time::human;
use crate::model::{
    Age, Branch, Finding, HostRecords, HostState, Policy, Report, SignedDuration, is_meant,
};

/// `wanted` is a name or an id, and may start with a kind or a namespace: `node/NAME`.
pub fn render(
    wanted: &str,
    report: &Report,
    hosts: &[HostRecords],
    lineage: &[Branch],
    terminal: Terminal,
) -> Result<String, String> {
    let short = wanted.rsplit('/').next().unwrap_or(wanted);
    let matched: Vec<&HostRecords> = hosts.iter().filter(|host| host.goes_by(wanted)).collect();
    let mut sections: Vec<String> = matched
        .iter()
        .map(|host| host_section(host, report, terminal))
        .collect();
    if !lineage.is_empty() {
        sections.push(lineage_section(lineage, report, terminal));
    }
    let is_shown = |finding: &Finding| {
        matched
            .iter()
            .any(|host| host.ids.contains(&finding.object.id))
    };
    let others = report
        .findings
        .iter()
        .filter(|finding| finding.object.goes_by(wanted) && !is_shown(finding));
    sections.extend(others.map(|finding| finding_section(finding, report, terminal)));
    let members: Vec<&HostRecords> = hosts
        .iter()
        .filter(|host| {
            host.machine_set
                .as_ref()
                .is_some_and(|set| is_meant(wanted, &host.namespace, set))
        })
        .collect();
    if !members.is_empty() {
        sections.push(machine_set_section(short, &members, report, terminal));
    }
    let past: Vec<_> = report
        .history
        .iter()
        .flat_map(|history| &history.steps)
        .filter(|step| step.is_about(wanted))
        .collect();
    if !past.is_empty() {
        let title = if sections.is_empty() {
            format!("{short} no longer exists. The auditor did this:")
        } else {
            "The auditor did this:".to_owned()
        };
        sections.push(terminal.paragraph(0, Ink::Bold, &title) + &history::render(&past, terminal));
    }
    if sections.is_empty() {
        return Err(not_found(
            "no Machine, Node, VM, owner of Machines or word of the manual",
            wanted,
            hosts,
        ));
    }
    Ok(sections.join("\n"))
}

pub fn not_found(no_such_thing: &str, wanted: &str, hosts: &[HostRecords]) -> String {
    let short = wanted.rsplit('/').next().unwrap_or(wanted);
    let is_similar =
        |name: &str| name.contains(short) || strsim::damerau_levenshtein(name, short) <= 2;
    let similar = hosts.iter().filter(|host| is_similar(&host.name));
    // With the very name, it is in another namespace than the one asked for.
    let similar = list(similar.map(|host| match host.name == short {
        true => format!("{}/{}", host.namespace, host.name),
        false => host.name.clone(),
    }));
    let hint = if similar.is_empty() {
        String::new()
    } else {
        format!("; similar: {similar}")
    };
    printable(&format!("{no_such_thing} is named {wanted}{hint}"))
}

fn lineage_section(lineage: &[Branch], report: &Report, terminal: Terminal) -> String {
    let mut text = String::new();
    for branch in lineage {
        let ink = if branch.is_well {
            Ink::Plain
        } else {
            Ink::Yellow
        };
        text += &terminal.paragraph(
            2 * branch.depth,
            ink,
            &format!("{}: {}", branch.title, branch.state),
        );
        // The findings of the object that was asked about follow in full.
        for finding in report
            .findings
            .iter()
            .filter(|finding| branch.depth > 0 && finding.object.id == branch.id)
        {
            let line = format!("{}: {}", kind_of_fault(finding), finding.summary);
            text += &terminal.paragraph(
                2 * branch.depth + 4,
                Ink::of_severity(finding.severity),
                &line,
            );
        }
    }
    text
}

fn machine_set_section(
    name: &str,
    members: &[&HostRecords],
    report: &Report,
    terminal: Terminal,
) -> String {
    let mut text = terminal.paragraph(
        0,
        Ink::Bold,
        &format!("MachineSet {name} has {}.", count(members.len(), "Machine")),
    );
    for host in members {
        let states = format!(
            "{}: {}; Node {}; {} {}",
            host.name,
            host.machine.state,
            host.node.state,
            host.third_record(),
            host.vm.state
        );
        text += &terminal.paragraph(2, Ink::Plain, &states);
        for finding in report
            .findings
            .iter()
            .filter(|finding| host.ids.contains(&finding.object.id))
        {
            let line = format!("{}/{}: {}", finding.check, finding.cause, finding.summary);
            text += &terminal.paragraph(4, Ink::of_severity(finding.severity), &line);
        }
    }
    text
}

fn host_section(host: &HostRecords, report: &Report, terminal: Terminal) -> String {
    let mut text = terminal.paragraph(0, Ink::Bold, &host.name);
    let findings: Vec<&Finding> = report
        .findings
        .iter()
        .filter(|finding| host.ids.contains(&finding.object.id))
        .collect();
    if findings.is_empty() {
        let (ink, verdict) = match host.state {
            HostState::Ready => (Ink::Green, "No findings."),
            HostState::Unknown => (
                Ink::Yellow,
                "No check has found a fault, and its Node was not read.",
            ),
            HostState::NotReady | HostState::Changing => (
                Ink::Yellow,
                "No check has found a fault, and it is not Ready.",
            ),
        };
        text += &format!("\n{}", terminal.paragraph(0, ink, verdict));
    }
    for finding in findings {
        text += &format!("\n{}", finding_section(finding, report, terminal));
    }
    text += &format!("\n{}", side_by_side(host, terminal));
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
    text
}

fn side_by_side(host: &HostRecords, terminal: Terminal) -> String {
    let width = (terminal.width.min(150) - 4) / 3;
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

fn finding_section(finding: &Finding, report: &Report, terminal: Terminal) -> String {
    let mut text = headline(finding, report, terminal) + &what_to_do(finding, terminal);
    if let Some(fix) = &finding.fix {
        let why = if fix.held_by().is_empty() {
            format!(": {}", fix.detail)
        } else {
            String::new()
        };
        text += "\n";
        text += &terminal.paragraph(
            0,
            Ink::of_fix(fix.status),
            &format!("Fix {} is {}{why}", fix.action, fix.status),
        );
        for verdict in &fix.verdicts {
            text.extend(
                verdict
                    .objections
                    .iter()
                    .map(|raised| objection(verdict.guard, raised, terminal)),
            );
        }
        let passed = fix
            .verdicts
            .iter()
            .filter(|verdict| verdict.objections.is_empty());
        let passed: Vec<String> = passed.map(|verdict| verdict.guard.to_string()).collect();
        if !passed.is_empty() {
            text += &hanging(terminal, Ink::Green, "ok   ", &passed.join(", "));
        }
    }
    if !finding.evidence.is_empty() {
        text += &format!("\n{}", terminal.paragraph(0, Ink::Bold, "Evidence"));
    }
    text + &evidence(finding, terminal)
}

/// Where the scheduled auditor goes by other ages, it pages and fixes at other times than this output suggests.
pub fn note_on_ages(
    scheduled: &BTreeMap<Age, SignedDuration>,
    policy: &Policy,
    terminal: Terminal,
) -> String {
    let differing = scheduled
        .iter()
        .filter(|(age, theirs)| policy.age(**age) != **theirs);
    let ages: Vec<String> = differing
        .map(|(age, theirs)| {
            format!(
                "{age} is {} there and {} here",
                human(*theirs),
                human(policy.age(*age))
            )
        })
        .collect();
    if ages.is_empty() {
        return String::new();
    }
    let note = format!(
        "The scheduled auditor goes by other ages: {}. Pass its --config to see what it sees.",
        ages.join("; ")
    );
    format!("\n{}", terminal.paragraph(0, Ink::Yellow, &note))
}
