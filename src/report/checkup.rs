//! What `doctor` found, for a terminal and as JSON.

use super::finding::{advice, hanging};
use super::terminal::{Ink, Terminal};
use crate::formats;
use crate::model::{Area, Checkup, Probe, ProbeStatus, Purpose, text};

const UNDER_THE_TEXT: usize = 8;

pub fn json(checkup: &Checkup) -> String {
    serde_json::to_string_pretty(&formats::checkup::Checkup::from(checkup)).unwrap_or_default()
}

pub fn render(checkup: &Checkup, terminal: Terminal) -> String {
    let cluster = match checkup.cluster.as_str() {
        "" => "The cluster",
        name => name,
    };
    let account = checkup.account.as_deref().unwrap_or("this account");
    let mut page = terminal.paragraph(0, Ink::Bold, &format!("{cluster}, as {account}"));
    for section in checkup.probes.chunk_by(|a, b| heading(a) == heading(b)) {
        let Some(first) = section.first() else {
            continue;
        };
        page += "\n";
        page += &terminal.paragraph(0, Ink::Bold, &heading(first));
        page += &lines(section, terminal);
    }
    let (ink, verdict) = verdict(checkup);
    page + "\n" + &terminal.paragraph(0, ink, &verdict)
}

fn heading(probe: &Probe) -> String {
    match probe.area {
        Area::Kubernetes => format!("Kubernetes, for {}", probe.needed_for),
        Area::Cloud => format!("Cloud {}", probe.subject).trim_end().to_owned(),
        Area::Monitoring => "The way to a pager".to_owned(),
        Area::Workers => "Healthy workers, judged as if they were stuck".to_owned(),
    }
}

/// Kubernetes has dozens of permissions, so those that were granted share a line, and those not needed have none.
fn lines(section: &[Probe], terminal: Terminal) -> String {
    let (routine, told): (Vec<&Probe>, Vec<&Probe>) = section.iter().partition(|probe| {
        probe.area == Area::Kubernetes
            && matches!(probe.status, ProbeStatus::Passed | ProbeStatus::Skipped)
    });
    let passed = routine
        .iter()
        .filter(|probe| probe.status == ProbeStatus::Passed);
    let mut text = match passed.count() {
        0 => String::new(),
        count => hanging(terminal, Ink::Green, "ok  ", &text::count(count, "check")),
    };
    for alike in told.chunk_by(|a, b| a.remedy == b.remedy) {
        text.extend(alike.iter().map(|probe| line(probe, terminal)));
        let remedy = alike.first().map(|probe| &probe.remedy);
        text.extend(remedy.map(|remedy| advice(remedy, UNDER_THE_TEXT, terminal)));
    }
    text
}

fn line(probe: &Probe, terminal: Terminal) -> String {
    let (ink, label) = match probe.status {
        ProbeStatus::Passed => (Ink::Green, "ok  "),
        ProbeStatus::Warning => (Ink::Yellow, "WARN"),
        ProbeStatus::Failed => (Ink::Red, "FAIL"),
        ProbeStatus::Skipped => (Ink::Faint, "skip"),
    };
    let title = match probe.area {
        Area::Kubernetes if !probe.subject.is_empty() => &probe.subject,
        _ => &probe.name,
    };
    let machines = match probe.machines.as_slice() {
        [] => String::new(),
        _ if probe.status == ProbeStatus::Passed => String::new(),
        names => format!(" ({})", text::list(names)),
    };
    let words = format!("{title}: {}{machines}", probe.detail);
    hanging(terminal, ink, label, &words)
}

fn verdict(checkup: &Checkup) -> (Ink, String) {
    let failed = || checkup.probes.iter().filter(|probe| probe.has_failed());
    let count = text::count(failed().count(), "check");
    let is_untried =
        |probe: &&Probe| probe.status == ProbeStatus::Skipped && probe.area != Area::Kubernetes;
    let untried = match checkup.probes.iter().filter(is_untried).count() {
        0 => String::new(),
        untried => format!(", and {} could not be made", text::count(untried, "check")),
    };
    match failed().map(|probe| probe.needed_for).min() {
        None => (
            Ink::Green,
            format!("Nothing failed{untried}. Nothing was changed."),
        ),
        Some(Purpose::Fixing) => (
            Ink::Red,
            format!(
                "{count} failed. Reporting works, and fixing does not yet. Nothing was changed."
            ),
        ),
        Some(Purpose::Paging) => (
            Ink::Red,
            format!(
                "{count} failed. Reporting works, and nobody would be paged. Nothing was changed."
            ),
        ),
        Some(Purpose::Reporting) => (
            Ink::Red,
            format!(
                "{count} failed. Reports are incomplete until that is mended. Nothing was changed."
            ),
        ),
    }
}
