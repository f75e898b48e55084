//! All that a decision depends on.

use crate::model::{Age, LedgerState, Memory, Policy, SignedDuration, Snapshot, Timestamp};

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub snapshot: &'a Snapshot,
    pub memory: Memory<'a>,
    pub policy: &'a Policy,
    pub now: Timestamp,
}

impl<'a> Facts<'a> {
    /// Of the ledgers, only this cluster's is passed on.
    pub fn new(
        snapshot: &'a Snapshot,
        ledger_state: &'a LedgerState,
        policy: &'a Policy,
        now: Timestamp,
    ) -> Self {
        Self {
            snapshot,
            memory: ledger_state.memory_of(&snapshot.cluster),
            policy,
            now,
        }
    }

    pub fn age_of(&self, time: Timestamp) -> SignedDuration {
        self.now.duration_since(time)
    }

    /// An unknown time counts as old enough.
    pub fn is_older(&self, time: Option<Timestamp>, age: Age) -> bool {
        time.is_none_or(|time| self.age_of(time) >= self.policy.age(age))
    }
}
