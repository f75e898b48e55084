//! The caps on one pass's detail reads.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use crate::decide::{Need, Request};
use crate::model::{ClusterId, Kind, MAX_POD_LISTS, Policy, Scope, Snapshot};

/// A scope that fails this many look-ups is left in peace for the rest of the pass.
const MAX_FAILED_LOOKUPS: usize = 8;
/// A fix looks its VM up by id and by name.
const LOOKUPS_FOR_A_FIX: usize = 2;

pub struct Quota {
    lookups_left: Cell<usize>,
    pod_lists_left: Cell<usize>,
    failures: RefCell<BTreeMap<Scope, usize>>,
}

fn is_lookup(request: &Request) -> bool {
    matches!(request, Request::LookUp(..) | Request::Activity(..))
}

fn is_pod_list(request: &Request) -> bool {
    matches!(request, Request::List(query) if query.kind == Kind::Pods)
}

impl Quota {
    pub fn new(policy: &Policy) -> Self {
        Self {
            lookups_left: policy.max_lookups.into(),
            pod_lists_left: MAX_POD_LISTS.into(),
            failures: RefCell::default(),
        }
    }

    pub fn count_failure(&self, scope: &Scope) {
        *self.failures.borrow_mut().entry(scope.clone()).or_default() += 1;
    }

    pub fn has_given_up_on(&self, request: &Request) -> bool {
        matches!(request, Request::LookUp(scope, _) | Request::Activity(scope, _) if self.failures.borrow().get(scope) >= Some(&MAX_FAILED_LOOKUPS))
    }

    /// The next round's requests, each with its snapshot's index and cluster. An object gets all that it needs, or
    /// nothing: half its answers would settle no more than none.
    pub fn admit(
        &self,
        snapshots: &mut [&mut Snapshot],
        needs: &[(usize, Need)],
    ) -> Vec<(usize, ClusterId, Request)> {
        let mut batch = BTreeSet::new();
        // An empty list of pods leads to look-ups in the next round, which those further back must leave room for.
        let mut reserved = 0;
        for (index, need) in needs {
            let Some(snapshot) = snapshots.get_mut(*index) else {
                continue;
            };
            let requests: Vec<&Request> = need
                .requests
                .iter()
                .filter(|request| !self.has_given_up_on(request))
                .collect();
            let lookups = requests.iter().filter(|request| is_lookup(request)).count();
            let pod_lists = requests
                .iter()
                .filter(|request| is_pod_list(request))
                .count();
            let reserve = if need.is_promising && pod_lists > 0 {
                LOOKUPS_FOR_A_FIX.saturating_sub(lookups)
            } else {
                0
            };
            let fits = lookups <= self.lookups_left.get().saturating_sub(reserved)
                && pod_lists <= self.pod_lists_left.get();
            if !fits && !need.is_named() {
                continue;
            }
            reserved += reserve;
            self.lookups_left
                .set(self.lookups_left.get().saturating_sub(lookups));
            self.pod_lists_left
                .set(self.pod_lists_left.get().saturating_sub(pod_lists));
            *snapshot
                .turns_taken
                .entry(need.object_id.clone())
                .or_default() |= need.is_promising;
            batch.extend(
                requests
                    .into_iter()
                    .map(|request| (*index, snapshot.cluster.clone(), request.clone())),
            );
        }
        batch.into_iter().collect()
    }
}
