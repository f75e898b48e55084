//! How many objects the fixes may touch in one interval of the schedule, and in an hour.

use std::collections::BTreeMap;

use super::waits::Stopped;
use crate::decide::facts::Facts;
use crate::model::time::{after, hours};
use crate::model::{Action, SignedDuration, Timestamp, text};

/// Fixes that destroy nothing still cost fresh reads, so they too are limited.
const HARMLESS_FIXES_PER_DESTRUCTIVE: usize = 4;

struct Allowance {
    limit: usize,
    /// With the setting that it goes by.
    period: &'static str,
    window: SignedDuration,
    /// By the id of each object that has drawn on it, when that stops counting.
    drawn: BTreeMap<String, Timestamp>,
}

impl Allowance {
    fn new(
        facts: Facts<'_>,
        is_destructive: bool,
        limit: usize,
        (period, window): (&'static str, SignedDuration),
    ) -> Self {
        let spent = facts
            .memory
            .ledger
            .into_iter()
            .flat_map(|ledger| &ledger.spent);
        let counting = spent.filter(|spend| {
            spend.action.is_destructive() == is_destructive && facts.age_of(spend.at) < window
        });
        Self {
            limit,
            period,
            window,
            drawn: counting
                .map(|spend| (spend.object.clone(), after(spend.at, window)))
                .collect(),
        }
    }
}

pub struct Budget {
    now: Timestamp,
    destructive: [Allowance; 2],
    harmless: [Allowance; 1],
}

impl Budget {
    pub fn new(facts: Facts<'_>) -> Self {
        let policy = facts.policy;
        // A little short of the interval, so that the last pass's writes do not count against the next one's start.
        let a_pass = (
            "a pass (maxFixes in the config file)",
            (policy.interval / 10 * 9).min(hours(1)),
        );
        // A lost ledger must not hand out a new hour's budget.
        let hourly = match facts
            .memory
            .ledger
            .is_some_and(|ledger| facts.age_of(ledger.created) >= hours(1))
        {
            true => Allowance::new(
                facts,
                true,
                policy.max_fixes_per_hour,
                ("an hour (maxFixesPerHour in the config file)", hours(1)),
            ),
            false => Allowance::new(
                facts,
                true,
                policy.max_fixes.min(policy.max_fixes_per_hour),
                (
                    "in a new ledger's first hour (the lower of maxFixes and maxFixesPerHour in the config file)",
                    hours(1),
                ),
            ),
        };
        Self {
            now: facts.now,
            destructive: [
                hourly,
                Allowance::new(facts, true, policy.max_fixes, a_pass),
            ],
            harmless: [Allowance::new(
                facts,
                false,
                policy
                    .max_fixes
                    .saturating_mul(HARMLESS_FIXES_PER_DESTRUCTIVE),
                a_pass,
            )],
        }
    }

    /// An object that has drawn already draws no more.
    pub fn draw(&mut self, object_id: &str, action: Action) -> Result<(), Stopped> {
        let allowances: &mut [Allowance] = if action.is_destructive() {
            &mut self.destructive
        } else {
            &mut self.harmless
        };
        for Allowance {
            limit,
            period,
            drawn,
            ..
        } in allowances.iter()
        {
            if drawn.len() >= *limit && !drawn.contains_key(object_id) {
                let detail = format!("over the budget of {} {period}", text::count(*limit, "fix"));
                return Err(Stopped::pending(detail, drawn.values().min().copied()));
            }
        }
        for allowance in allowances {
            allowance
                .drawn
                .insert(object_id.to_owned(), after(self.now, allowance.window));
        }
        Ok(())
    }
}
