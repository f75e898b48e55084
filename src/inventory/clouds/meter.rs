//! The count of requests to clouds.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::model::Provider;

/// Counts requests by provider and outcome.
#[derive(Clone, Default)]
pub struct Meter(Arc<Mutex<BTreeMap<(Provider, &'static str), u64>>>);

impl Meter {
    pub(super) fn count(&self, provider: Provider, outcome: &'static str) {
        *self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry((provider, outcome))
            .or_default() += 1;
    }

    /// The counts since the last call.
    pub fn take(&self) -> BTreeMap<(Provider, &'static str), u64> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
