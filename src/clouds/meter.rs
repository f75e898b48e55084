//! The count of requests to clouds, and who answered them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::model::{Provider, Scope};

#[derive(Clone, Default)]
pub struct Meter(Arc<Mutex<Readings>>);

#[derive(Default)]
struct Readings {
    /// By provider and outcome.
    counts: BTreeMap<(Provider, &'static str), u64>,
    contacts: BTreeMap<Scope, BTreeMap<String, bool>>,
}

impl Meter {
    fn readings(&self) -> MutexGuard<'_, Readings> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn count(&self, provider: Provider, outcome: &'static str) {
        *self
            .readings()
            .counts
            .entry((provider, outcome))
            .or_default() += 1;
    }

    pub(super) fn note_contact(&self, scope: &Scope, origin: String, is_verified: bool) {
        let mut readings = self.readings();
        let contacts = readings.contacts.entry(scope.clone()).or_default();
        contacts.insert(origin, is_verified);
    }

    /// The servers that have answered for a scope, each with whether its certificate was verified.
    pub fn contacts(&self, scope: &Scope) -> BTreeMap<String, bool> {
        let readings = self.readings();
        readings.contacts.get(scope).cloned().unwrap_or_default()
    }

    /// The counts since the last call. It forgets the contacts too.
    pub fn take(&self) -> BTreeMap<(Provider, &'static str), u64> {
        std::mem::take(&mut *self.readings()).counts
    }
}
