//! Makes the requests that a decision asks for.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::{StreamExt, stream};

use super::answers::{Answered, file};
use super::collector::Collector;
use super::scopes;
use crate::decide::{self, Facts, Request};
use crate::model::{Answer, CloudErrorKind, ClusterId, Kind, LedgerState, Snapshot, Survey};

const ROUNDS: usize = 4;
const AT_ONCE: usize = 8;
/// The Nodes whose pods one pass reads.
const MAX_POD_LISTS: usize = 100;
/// A cloud that fails this many look-ups is left in peace for the rest of the pass.
const MAX_FAILED_LOOKUPS: usize = 8;

impl Collector {
    /// Reads what the checks and guards still need, within the caps, until they need nothing new.
    pub async fn follow_up(&self, survey: &mut Survey, ledger_state: &LedgerState) {
        let (mut lookups_left, mut pod_lists_left) = (self.policy.max_lookups, MAX_POD_LISTS);
        let failures = &AtomicUsize::new(0);
        for _ in 0..ROUNDS {
            let mut batch = Vec::new();
            for (index, snapshot) in survey.snapshots().enumerate() {
                for request in decide::follow_up_reads(Facts::new(snapshot, ledger_state, &self.policy, self.api.now()))
                {
                    let left = match &request {
                        Request::LookUp(..) => &mut lookups_left,
                        Request::List(query) if query.kind == Kind::Pods => &mut pod_lists_left,
                        _ => &mut 1,
                    };
                    if *left > 0 {
                        *left -= 1;
                        batch.push((index, snapshot.cluster.clone(), request));
                    }
                }
            }
            if batch.is_empty() {
                break;
            }
            let fetch = |(index, cluster, request): (usize, ClusterId, Request)| async move {
                if matches!(request, Request::LookUp(..)) && failures.load(Ordering::Relaxed) >= MAX_FAILED_LOOKUPS {
                    return None;
                }
                let answered = self.fetch(&cluster, request).await;
                // An odd answer about one VM is no sign of an outage, and must not starve the others.
                let is_outage = matches!(&answered, Answered::LookUp(.., Answer::Unknown(error)) if error.kind != CloudErrorKind::Incomplete);
                failures.fetch_add(is_outage.into(), Ordering::Relaxed);
                Some((index, answered))
            };
            let answers: Vec<_> = stream::iter(batch).map(fetch).buffered(AT_ONCE).collect().await;
            for (index, answered) in answers.into_iter().flatten() {
                if let Some(snapshot) = survey.snapshots_mut().nth(index) {
                    file(snapshot, answered);
                }
            }
        }
    }

    /// Makes these requests, whatever the snapshot has for them already.
    pub async fn refresh(&self, snapshot: &mut Snapshot, requests: BTreeSet<Request>) {
        let fetches = stream::iter(requests).map(|request| self.fetch(&snapshot.cluster, request));
        let answers: Vec<Answered> = fetches.buffered(AT_ONCE).collect().await;
        answers.into_iter().for_each(|answered| file(snapshot, answered));
        scopes::of_machines(snapshot, &self.policy);
    }

    async fn fetch(&self, cluster: &ClusterId, request: Request) -> Answered {
        match request {
            Request::List(query) => {
                let listed = match cluster {
                    ClusterId::Workload(name) if !query.kind.is_stored_with_machines() => {
                        self.workloads.list(name, &query).await
                    }
                    _ => self.api.list(&query).await,
                };
                Answered::List(query, listed)
            }
            Request::LookUp(scope, key) => {
                let answer = self.clouds.look_up(&scope, &key).await;
                Answered::LookUp(scope, key, answer)
            }
            Request::Resources(scope, names) => {
                let found = self.clouds.resources_named(&scope, &names).await;
                Answered::Resources(scope, names, found)
            }
        }
    }
}
