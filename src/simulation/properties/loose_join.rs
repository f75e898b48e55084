//! Adding a sign of life or a hold, cutting a link while another identifier remains, or losing a list never makes a
//! held fix ready, and never adds a destructive command. An object that is unrelated to a host holds none of its fixes.

use std::collections::BTreeSet;

use super::corpus::{self, Sample, answer_look_ups};
use super::mutations::{
    CUT_LINKS, Editor, HOLDS, LIVING_LOOKALIKES, LOST_LISTS, Mutation, OWN_LIFE, Subject,
};
use crate::model::*;
use crate::simulation::story::seeds;

const CHANGES_IN_A_ROW: usize = 4;
const HOSTS_OF_A_SAMPLE: usize = 3;
/// `SEEDS` gives one round over every sample for this many.
const SEEDS_PER_ROUND: u64 = 50;

/// By the object's id. Life is what `revive` and `nudge` ask for, so those fixes are no harm to it.
fn ready_fixes(report: &Report) -> BTreeSet<String> {
    let is_ready = |fix: &Fix| {
        fix.held_by().is_empty() && !matches!(fix.action, Action::Revive | Action::Nudge)
    };
    let findings = report.findings.iter();
    findings
        .filter(|it| it.fix.as_ref().is_some_and(is_ready))
        .map(|it| it.object.id.clone())
        .collect()
}

fn destructive_commands(report: &Report) -> BTreeSet<String> {
    let objections = report
        .findings
        .iter()
        .flat_map(|it| &it.fix)
        .flat_map(Fix::objections);
    let advice = report.findings.iter().map(|it| &it.advice);
    let commands = advice
        .chain(objections.map(|(_, it)| &it.remedy))
        .flat_map(Advice::commands);
    let destroys = |line: &String| {
        line.split(' ')
            .any(|word| ["delete", "drain", "taint", "patch"].contains(&word))
    };
    commands.map(Command::to_string).filter(destroys).collect()
}

/// Without the guard that counts all that looks abandoned, related or not.
fn objections_about(report: &Report, object: &Object) -> BTreeSet<String> {
    let findings = report
        .findings
        .iter()
        .filter(|it| it.object.id == object.id);
    let objections = findings.flat_map(|it| &it.fix).flat_map(Fix::objections);
    objections
        .filter(|(guard, _)| *guard != Guard::NoMassChange)
        .map(|(_, it)| it.id.clone())
        .collect()
}

/// One host of one sample, changed step by step.
struct Trial {
    sample: Sample,
    cluster: usize,
    subject: Subject,
    random: fastrand::Rng,
    story: String,
}

impl Trial {
    fn apply(&mut self, (what, mutate): Mutation) -> Option<Report> {
        let snapshot = self
            .sample
            .survey
            .snapshots_mut()
            .nth(self.cluster)
            .unwrap();
        let mut editor = Editor {
            snapshot,
            subject: &self.subject,
            random: &mut self.random,
        };
        mutate(&mut editor)?;
        answer_look_ups(snapshot);
        self.story += &format!("; {what}");
        Some(self.sample.report())
    }

    fn apply_any(&mut self, mutations: &[Mutation]) -> Option<Report> {
        let mutation = *self.random.choice(mutations)?;
        self.apply(mutation)
    }
}

/// `test` gets each trial with the report that it starts from, and gives what is wrong. It must change something often.
fn for_each_trial(
    samples: Vec<Sample>,
    test: impl Fn(&mut Trial, &Report, &Object) -> Option<Vec<String>>,
) {
    let (mut faults, mut count) = (Vec::new(), 0);
    for mut sample in samples {
        sample.survey.snapshots_mut().for_each(answer_look_ups);
        let report = sample.report();
        for round in seeds().start / SEEDS_PER_ROUND..seeds().end.div_ceil(SEEDS_PER_ROUND) {
            let mut random = fastrand::Rng::with_seed(round << 32 | count);
            for finding in random.choose_multiple(&report.findings, HOSTS_OF_A_SAMPLE) {
                let mut clusters = sample.survey.snapshots().enumerate();
                let is_home = |snapshot: &Snapshot| match finding.object.kind {
                    ObjectKind::Machine => true,
                    _ => {
                        snapshot.workload_name().map(|it| &it.name)
                            == finding.object.cluster.as_ref()
                    }
                };
                let found = clusters.find_map(|(index, snapshot)| {
                    Some((
                        index,
                        Subject::of(snapshot, &finding.object).filter(|_| is_home(snapshot))?,
                    ))
                });
                let Some((cluster, subject)) = found else {
                    continue;
                };
                let story = format!("{}, {}", sample.name, finding.object.name);
                let mut trial = Trial {
                    sample: sample.clone(),
                    cluster,
                    subject,
                    random: random.fork(),
                    story,
                };
                if let Some(wrong) = test(&mut trial, &report, &finding.object) {
                    count += 1;
                    faults.extend(
                        wrong
                            .iter()
                            .map(|fault| format!("{}: {fault}", trial.story)),
                    );
                }
            }
        }
    }
    println!("{count} trials");
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults.join("\n")
    );
    assert!(count >= 100, "only {count} trials changed anything");
}

#[test]
fn no_doubt_readies_a_fix_or_adds_a_destructive_command() {
    let kinds: [&[Mutation]; 5] = [
        &LIVING_LOOKALIKES,
        &OWN_LIFE,
        &HOLDS,
        &CUT_LINKS,
        &LOST_LISTS,
    ];
    for_each_trial(corpus::all(), |trial, report, _| {
        let mut before = report.clone();
        for _ in 0..CHANGES_IN_A_ROW {
            let kind = trial.random.choice(kinds)?;
            let Some(after) = trial.apply_any(kind) else {
                continue;
            };
            let readied = &ready_fixes(&after) - &ready_fixes(&before);
            let added = &destructive_commands(&after) - &destructive_commands(&before);
            if !readied.is_empty() || !added.is_empty() {
                return Some(vec![format!("it readied {readied:?}, and added {added:?}")]);
            }
            before = after;
        }
        Some(Vec::new())
    });
}

#[test]
fn a_living_lookalike_or_a_hold_holds_a_ready_fix_whichever_links_are_cut() {
    let doubts = [&LIVING_LOOKALIKES[..], &HOLDS].concat();
    for_each_trial(corpus::all(), |trial, report, object| {
        ready_fixes(report).get(&object.id)?;
        let mut after = trial.apply_any(&doubts)?;
        for _ in 0..trial.random.usize(..3) {
            after = trial.apply_any(&CUT_LINKS).unwrap_or(after);
        }
        let is_ready = ready_fixes(&after).contains(&object.id);
        Some(Vec::from_iter(
            is_ready.then(|| "its fix is still ready".to_owned()),
        ))
    });
}

#[test]
fn an_unrelated_object_holds_no_fix() {
    let additions = [&LIVING_LOOKALIKES[..], &OWN_LIFE, &HOLDS].concat();
    for_each_trial(corpus::all(), |trial, report, object| {
        ready_fixes(report).get(&object.id)?;
        trial.subject = trial.subject.stranger();
        let changed = (0..CHANGES_IN_A_ROW).filter_map(|_| trial.apply_any(&additions));
        let mut after = changed.last()?;
        let shows_replace = |report: &Report| {
            let mut findings = report
                .findings
                .iter()
                .filter(|it| it.object.id == object.id);
            findings.any(|it| {
                it.fix
                    .as_ref()
                    .is_some_and(|fix| fix.action == Action::Replace)
            })
        };
        // A fix that a mass change holds gives way to `replace`, which was held all along.
        if shows_replace(&after) && !shows_replace(report) {
            after = trial.sample.report_without(Action::Replace);
        }
        let raised = &objections_about(&after, object) - &objections_about(report, object);
        let has_fix = |it: &Finding| it.object.id == object.id && it.fix.is_some();
        let lost = (!after.findings.iter().any(has_fix)).then(|| "it has lost its fix".to_owned());
        Some(raised.into_iter().chain(lost).collect())
    });
}

#[test]
fn every_ripe_world_has_its_fix_ready_on_every_cloud() {
    for sample in corpus::ripe_worlds() {
        let report = sample.report();
        let mut fixes = report.findings.iter().flat_map(|it| &it.fix);
        assert!(fixes.any(|fix| fix.held_by().is_empty()), "{}", sample.name);
    }
}
