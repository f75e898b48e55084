//! How many objects the fixes may touch in a pass, and in an hour.

use std::collections::BTreeSet;

use crate::decide::facts::Facts;
use crate::model::time::hours;
use crate::model::{Action, Spend, text};

/// Fixes that destroy nothing still cost fresh reads, so they too are limited.
const HARMLESS_FIXES_PER_DESTRUCTIVE: usize = 4;

struct Allowance {
    limit: usize,
    period: &'static str,
    /// The ids of the objects that have drawn on it.
    drawn: BTreeSet<String>,
}

pub struct Budget {
    destructive: [Allowance; 2],
    harmless: [Allowance; 1],
}

impl Budget {
    pub fn new(facts: Facts<'_>) -> Self {
        let (policy, ledger) = (facts.policy, facts.memory.ledger);
        let allowance = |limit: usize, period: &'static str, counts: &dyn Fn(&Spend) -> bool| {
            let spent = ledger.into_iter().flat_map(|ledger| &ledger.spent);
            Allowance {
                limit,
                period,
                drawn: spent.filter(|spend| counts(spend)).map(|spend| spend.object.clone()).collect(),
            }
        };
        let is_destructive = |spend: &Spend| spend.action.is_destructive();
        let is_in_this_pass = |spend: &Spend| ledger.is_some_and(|ledger| spend.pass == ledger.pass);
        // A lost ledger must not hand out a new hour's budget.
        let hourly = match ledger.is_some_and(|ledger| facts.age_of(ledger.created) >= hours(1)) {
            true => allowance(policy.max_fixes_per_hour, "an hour", &is_destructive),
            false => allowance(
                policy.max_fixes.min(policy.max_fixes_per_hour),
                "in a new ledger's first hour",
                &is_destructive,
            ),
        };
        let most_harmless = policy.max_fixes.saturating_mul(HARMLESS_FIXES_PER_DESTRUCTIVE);
        Self {
            destructive: [
                allowance(policy.max_fixes, "a pass", &|spend| is_destructive(spend) && is_in_this_pass(spend)),
                hourly,
            ],
            harmless: [allowance(most_harmless, "a pass", &|spend| !is_destructive(spend) && is_in_this_pass(spend))],
        }
    }

    /// An object that has drawn already draws no more.
    pub fn draw(&mut self, object_id: &str, action: Action) -> Result<(), String> {
        let allowances: &mut [Allowance] =
            if action.is_destructive() { &mut self.destructive } else { &mut self.harmless };
        for Allowance { limit, period, drawn } in allowances.iter() {
            if drawn.len() >= *limit && !drawn.contains(object_id) {
                return Err(format!("over the budget of {} {period}", text::count(*limit, "fix")));
            }
        }
        for allowance in allowances {
            allowance.drawn.insert(object_id.to_owned());
        }
        Ok(())
    }
}
