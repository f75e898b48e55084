//! A snapshot that is written and read again gives the same report.

use super::corpus::{self, Sample};
use super::mutations::{
    CUT_LINKS, Editor, HOLDS, LIVING_LOOKALIKES, LOST_LISTS, OWN_LIFE, Subject,
};
use crate::formats::snapshot::{self, Capture};
use crate::model::*;

fn replayed(sample: &Sample) -> Sample {
    let capture = Capture {
        now: sample.now,
        survey: sample.survey.clone(),
        ledgers: sample.ledger_state.ledgers.clone(),
        provenance: Default::default(),
    };
    let mut read = snapshot::read_text(&snapshot::write(&capture).unwrap()).unwrap();
    if let Some(ledgers) = &mut read.ledgers {
        ledgers.open_for(&read.survey);
    }
    Sample {
        name: sample.name.clone(),
        survey: read.survey,
        ledger_state: LedgerState {
            ledgers: read.ledgers,
            ..sample.ledger_state.clone()
        },
        now: read.now,
    }
}

fn first_difference(one: &Report, other: &Report) -> Option<String> {
    let (one, other) = (format!("{one:#?}"), format!("{other:#?}"));
    let (one, other) = one
        .lines()
        .zip(other.lines())
        .find(|(one, other)| one != other)?;
    Some(format!("{} became {}", one.trim(), other.trim()))
}

#[test]
fn a_replayed_snapshot_gives_the_same_report() {
    let mutations = [
        &LIVING_LOOKALIKES[..],
        &OWN_LIFE,
        &HOLDS,
        &CUT_LINKS,
        &LOST_LISTS,
    ]
    .concat();
    let mut random = fastrand::Rng::with_seed(1);
    let mut faults = Vec::new();
    for mut sample in corpus::all() {
        for _ in 0..3 {
            let report = sample.report();
            let difference = first_difference(&report, &replayed(&sample).report());
            faults.extend(difference.map(|it| format!("{}: {it}", sample.name)));
            // Only the audited cluster has every field to itself.
            let snapshot = &mut sample.survey.audited;
            let finding = random
                .choice(&report.findings)
                .filter(|_| sample.survey.workloads.is_empty());
            let Some(subject) = finding.and_then(|it| Subject::of(snapshot, &it.object)) else {
                break;
            };
            for (what, mutate) in random.choose_multiple(&mutations, 3) {
                if mutate(&mut Editor {
                    snapshot,
                    subject: &subject,
                    random: &mut random,
                })
                .is_some()
                {
                    sample.name += &format!("; {what}");
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
