//! One object for somebody who was just woken: what is wrong, what it hurts, whether it will be healed, and what to do.
//! The evidence follows.

use std::collections::BTreeMap;

use super::finding::{evidence, hanging, headline, objection, what_to_do};
use super::outlook::{self, Watcher};
use super::phrases::kind_of_fault;
use super::terminal::{Ink, Terminal};
use super::{history, records};
use crate::logs::Excerpt;
use crate::model::Hindrance;
use crate::model::text::{count, list, printable};
use crate::model::time::human;
use crate::model::{
    Age, Branch, Finding, Fix, HostRecords, HostState, NamespacedName, Policy, Report,
    SignedDuration, is_meant,
};

pub struct Explanation<'a> {
    /// A name or an id, which may start with a kind or a namespace: `node/NAME`.
    pub wanted: &'a str,
    pub report: &'a Report,
    pub hosts: &'a [HostRecords],
    pub lineage: &'a [Branch],
    pub watcher: Watcher,
    /// Those of the workload clusters that have ledgers of their own.
    pub own_watchers: BTreeMap<NamespacedName, Watcher>,
    /// By the Machine's id.
    pub logs: BTreeMap<String, Excerpt>,
    /// By object id, what would keep back a fix under this login.
    pub hindrances: BTreeMap<String, Vec<Hindrance>>,
    pub terminal: Terminal,
}

impl Explanation<'_> {
    /// None if nothing has that name, or ever had.
    pub fn render(&self) -> Option<String> {
        let Self {
            wanted,
            report,
            hosts,
            terminal,
            ..
        } = *self;
        let short = wanted.rsplit('/').next().unwrap_or(wanted);
        let matched: Vec<&HostRecords> = hosts.iter().filter(|host| host.goes_by(wanted)).collect();
        let mut sections: Vec<String> = matched.iter().map(|host| self.host(host)).collect();
        let is_shown = |finding: &Finding| {
            matched
                .iter()
                .any(|host| host.ids.contains(&finding.object.id))
        };
        let others = report
            .findings
            .iter()
            .filter(|finding| finding.object.goes_by(wanted) && !is_shown(finding));
        sections.extend(others.map(|finding| {
            let title = format!("{} {}", finding.object.kind, finding.object.full_name());
            format!(
                "{}\n{}",
                terminal.paragraph(0, Ink::Bold, &title),
                self.finding(finding)
            )
        }));
        if !self.lineage.is_empty() {
            sections.push(lineage_section(self.lineage, report, terminal));
        }
        let is_member = |host: &&HostRecords| {
            host.machine_set
                .as_ref()
                .is_some_and(|set| is_meant(wanted, &host.namespace, set))
        };
        let members: Vec<&HostRecords> = hosts.iter().filter(is_member).collect();
        if !members.is_empty() {
            sections.push(machine_set_section(short, &members, report, terminal));
        }
        sections.extend(self.past(short, !sections.is_empty()));
        (!sections.is_empty()).then(|| sections.join("\n"))
    }

    fn past(&self, name: &str, is_found: bool) -> Option<String> {
        let history = self.report.history.as_ref()?;
        let steps: Vec<_> = history
            .steps
            .iter()
            .filter(|step| step.is_about(self.wanted))
            .collect();
        let is_above = |id: &str, check: &str| {
            self.report
                .findings
                .iter()
                .any(|finding| finding.object.id == id && finding.check.0 == check)
        };
        let mut findings: Vec<_> = history
            .findings
            .values()
            .filter(|past| past.is_told() && past.is_about(self.wanted))
            .collect();
        findings.retain(|past| !past.is_open() || !is_above(&past.id, &past.check));
        let title = match findings.iter().any(|past| past.is_open()) {
            _ if steps.is_empty() && findings.is_empty() => return None,
            true => format!(
                "The scheduled auditor last saw a fault in {name} that does not show from here. It may have just ended, or that auditor has other credentials or another --config."
            ),
            false if is_found => "History".to_owned(),
            false => format!(
                "{name} no longer exists, or no longer has a finding. This is what happened:"
            ),
        };
        Some(
            self.terminal.paragraph(0, Ink::Bold, &title)
                + &history::render(&steps, &findings, self.terminal),
        )
    }

    fn host(&self, host: &HostRecords) -> String {
        let terminal = self.terminal;
        let mut text = terminal.paragraph(0, Ink::Bold, &host.name);
        let findings: Vec<&Finding> = self
            .report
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
        text.extend(
            findings
                .into_iter()
                .map(|finding| format!("\n{}", self.finding(finding))),
        );
        text.extend(
            host.ids
                .iter()
                .filter_map(|id| self.logs.get(id))
                .map(|excerpt| self.log(excerpt)),
        );
        text + "\n"
            + &records::records(host, terminal)
            + &records::timeline(host, self.report.now, terminal)
    }

    fn finding(&self, finding: &Finding) -> String {
        let (object, terminal) = (&finding.object, self.terminal);
        let cluster = object
            .cluster
            .as_ref()
            .map(|name| NamespacedName::new(&object.namespace, name));
        let watcher = cluster
            .and_then(|name| self.own_watchers.get(&name))
            .unwrap_or(&self.watcher);
        let mut text = headline(finding, self.report, terminal);
        text += &self.heading("Will it be healed?");
        text += &terminal.paragraph(
            2,
            Ink::Plain,
            &outlook::of(finding, watcher, self.report.now),
        );
        text += &what_to_do(finding, terminal);
        text.extend(
            finding
                .fix
                .iter()
                .map(|fix| self.guards(fix, &finding.advice.to_string())),
        );
        if finding
            .fix
            .as_ref()
            .is_some_and(|fix| fix.held_by().is_empty())
        {
            text += &super::plan::of_hindrances(self.hindrances.get(&object.id), terminal);
        }
        if !finding.evidence.is_empty() {
            text += &self.heading("Evidence");
        }
        text + &evidence(finding, terminal)
    }

    fn guards(&self, fix: &Fix, told: &str) -> String {
        let (held, all) = (fix.held_by().len(), fix.verdicts.len());
        let title = match held {
            0 => format!("Fix {}: all {all} guards pass", fix.action),
            _ => format!("Fix {} is held by {held} of its {all} guards", fix.action),
        };
        let objections = fix
            .objections()
            .map(|(guard, raised)| objection(guard, raised, told, self.terminal));
        self.heading(&title) + &objections.collect::<String>()
    }

    fn log(&self, excerpt: &Excerpt) -> String {
        let terminal = self.terminal;
        let mut text = String::new();
        for line in &excerpt.lines {
            let ago = line
                .at
                .map(|time| format!(", {} ago", human(self.report.now.duration_since(time))));
            let repeats = (line.count > 1).then(|| format!(", {} times", line.count));
            let words = format!(
                "{}{}{}: {}",
                line.source,
                ago.unwrap_or_default(),
                repeats.unwrap_or_default(),
                line.words
            );
            text += &hanging(terminal, Ink::Faint, "-", &words);
        }
        let note = match &excerpt.error {
            Some(why) => format!("Not all of it was read: {why}"),
            None if excerpt.logs_read == 0 => return String::new(),
            None if excerpt.lines.is_empty() => {
                "It has no recent error about this Machine.".to_owned()
            }
            None => return self.heading("The controller's log") + &text,
        };
        self.heading("The controller's log") + &text + &terminal.paragraph(2, Ink::Faint, &note)
    }

    fn heading(&self, title: &str) -> String {
        format!("\n{}", self.terminal.paragraph(0, Ink::Bold, title))
    }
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
        "The scheduled auditor goes by other ages: {}. Leave out your own to see what it sees.",
        ages.join("; ")
    );
    format!("\n{}", terminal.paragraph(0, Ink::Yellow, &note))
}
