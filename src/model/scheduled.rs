//! What the scheduled auditor leaves in the ledger about itself, so that `explain` can say what it will do.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::report::Report;
use super::text;
use super::time::{after, minutes, whole_seconds};
use super::vocabulary::{Action, FixStatus};
use super::word::Word;

const MOST_PROSPECTS: usize = 200;
const MOST_BLIND_SPOTS: usize = 3;
const LONGEST_DETAIL: usize = 240;

#[derive(Debug, Clone, PartialEq)]
pub struct Scheduled {
    pub last_pass: Timestamp,
    /// The longest gap of its schedule.
    pub interval_seconds: u64,
    pub fixes: Vec<Word<Action>>,
    /// The sources that it could not read, each with why.
    pub blind_spots: Vec<String>,
    /// By object id, for the worst of its findings that have a fix.
    pub prospects: BTreeMap<String, Prospect>,
}

/// A fix, as the scheduled auditor judged it with its own settings and credentials.
#[derive(Debug, Clone, PartialEq)]
pub struct Prospect {
    pub action: Word<Action>,
    pub status: Word<FixStatus>,
    pub detail: String,
    pub until: Option<Timestamp>,
}

impl Scheduled {
    pub fn of(report: &Report, interval: SignedDuration) -> Self {
        let mut prospects = BTreeMap::new();
        let fixes = report
            .findings
            .iter()
            .filter_map(|finding| Some((&finding.object.id, finding.fix.as_ref()?)));
        for (id, fix) in fixes.take(MOST_PROSPECTS) {
            prospects.entry(id.clone()).or_insert(Prospect {
                action: fix.action.into(),
                status: fix.status.into(),
                detail: text::cut(&fix.detail, LONGEST_DETAIL),
                until: fix.until.map(whole_seconds),
            });
        }
        let blind_spots = report.broken_sources().take(MOST_BLIND_SPOTS);
        Self {
            last_pass: report.now,
            interval_seconds: interval.as_secs().unsigned_abs(),
            fixes: report.fixing.iter().copied().map(Word::from).collect(),
            blind_spots: blind_spots
                .map(|source| {
                    text::cut(
                        &format!("{} ({})", source.name, source.detail),
                        LONGEST_DETAIL,
                    )
                })
                .collect(),
            prospects,
        }
    }

    fn interval(&self) -> SignedDuration {
        SignedDuration::from_secs(self.interval_seconds.try_into().unwrap_or(i64::MAX))
    }

    pub fn next_pass(&self) -> Timestamp {
        after(self.last_pass, self.interval())
    }

    /// It has missed two passes, and the time that one takes.
    pub fn has_stopped(&self, now: Timestamp) -> bool {
        now > after(after(self.next_pass(), self.interval()), minutes(2))
    }
}
