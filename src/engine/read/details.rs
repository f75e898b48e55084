//! Makes the requests that a decision asks for.

use super::turns::namespace_of;
use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};

use super::answers::{Answered, file, forget_deleted_vms};
use super::collector::Collector;
use super::quota::Quota;
use super::scopes;
use super::workloads::clusters_at_once;
use crate::decide::{self, Facts, Need, Request};
use crate::model::{Answer, CloudErrorKind, ClusterId, LedgerState, Snapshot, Survey};

/// An answer can lead to another read, as a VM does to its Node and that Node to its pods.
const ROUNDS: usize = 6;

/// Many workload clusters are read at a time, and each request takes a file descriptor.
fn at_once(cluster: &ClusterId) -> usize {
    match cluster {
        ClusterId::Audited => 8,
        ClusterId::Workload(_) => 4,
    }
}

impl Collector {
    /// Reads what the checks and guards still need, within the caps, until they need nothing new.
    pub(super) async fn read_details(
        &self,
        survey: &mut Survey,
        ledger_state: &LedgerState,
        quotas: &BTreeMap<String, Quota>,
    ) {
        // Each namespace of workload clusters has caps of its own, and so has the audited cluster.
        let mut groups: BTreeMap<String, Vec<&mut Snapshot>> = BTreeMap::new();
        for snapshot in survey.snapshots_mut() {
            groups
                .entry(namespace_of(snapshot).to_owned())
                .or_default()
                .push(snapshot);
        }
        let read = |(namespace, group)| async move {
            if let Some(quota) = quotas.get::<String>(&namespace) {
                self.read_details_of(group, ledger_state, quota).await
            }
        };
        stream::iter(groups)
            .for_each_concurrent(clusters_at_once(), read)
            .await;
    }

    async fn read_details_of(
        &self,
        mut snapshots: Vec<&mut Snapshot>,
        ledger_state: &LedgerState,
        quota: &Quota,
    ) {
        self.meet_needs(&mut snapshots, ledger_state, quota).await;
        let mut has_read_again = false;
        for snapshot in &mut snapshots {
            has_read_again |= self.confirm_faults(snapshot, ledger_state).await;
        }
        if has_read_again {
            self.meet_needs(&mut snapshots, ledger_state, quota).await;
        }
        snapshots
            .iter()
            .for_each(|snapshot| self.close_workload(&snapshot.cluster));
    }

    /// False if there was nothing to read. A read that fails leaves the lists' word standing.
    async fn confirm_faults(&self, snapshot: &mut Snapshot, ledger_state: &LedgerState) -> bool {
        let requests = decide::reads_to_confirm(Facts::new(
            snapshot,
            ledger_state,
            &self.policy,
            self.api.now(),
        ));
        let fetches = stream::iter(requests).map(|request| self.fetch(&snapshot.cluster, request));
        let mut answers: Vec<Answered> =
            fetches.buffered(at_once(&snapshot.cluster)).collect().await;
        answers.retain(|answer| {
            matches!(answer, Answered::List(_, Ok(_)) | Answered::Chain(_, Ok(_)))
        });
        let has_answers = !answers.is_empty();
        answers
            .into_iter()
            .for_each(|answered| file(snapshot, answered));
        if has_answers {
            scopes::of_machines(snapshot, &self.policy);
        }
        has_answers
    }

    async fn meet_needs(
        &self,
        snapshots: &mut [&mut Snapshot],
        ledger_state: &LedgerState,
        quota: &Quota,
    ) {
        let mut needs = self.needs(snapshots, ledger_state);
        for _ in 0..ROUNDS {
            let batch = quota.admit(snapshots, &needs);
            let Some(at_once) = batch.first().map(|(_, cluster, _)| at_once(cluster)) else {
                break;
            };
            let fetch = |(index, cluster, request): (usize, ClusterId, Request)| async move {
                if quota.has_given_up_on(&request) {
                    return None;
                }
                let answered = self.fetch(&cluster, request).await;
                // An odd answer about one VM is no sign of an outage, and must not starve the others.
                if let Answered::LookUp(scope, _, Answer::Unknown(error)) = &answered
                    && error.kind != CloudErrorKind::Incomplete
                {
                    quota.count_failure(scope);
                }
                Some((index, answered))
            };
            let answers: Vec<_> = stream::iter(batch)
                .map(fetch)
                .buffered(at_once)
                .collect()
                .await;
            for (index, answered) in answers.into_iter().flatten() {
                if let Some(snapshot) = snapshots.get_mut(index) {
                    file(snapshot, answered);
                }
            }
            needs = self.needs(snapshots, ledger_state);
        }
        for (index, need) in needs.into_iter().filter(|(_, need)| {
            !need.is_optional()
                && !need
                    .requests
                    .iter()
                    .any(|request| quota.has_given_up_on(request))
        }) {
            if let Some(snapshot) = snapshots.get_mut(index) {
                snapshot.turns_taken.remove(&need.object_id);
                snapshot.unread.insert(need.object_id);
            }
        }
    }

    /// Those of all the clusters in one queue, each with the index of its snapshot.
    fn needs(&self, snapshots: &[&mut Snapshot], ledger_state: &LedgerState) -> Vec<(usize, Need)> {
        let mut needs = Vec::new();
        for (index, snapshot) in snapshots.iter().enumerate() {
            let facts = Facts::new(snapshot, ledger_state, &self.policy, self.api.now());
            needs.extend(
                decide::detail_reads(facts)
                    .into_iter()
                    .map(|need| (index, need)),
            );
        }
        needs.sort_by_key(|(_, need)| need.rank);
        needs
    }

    /// Makes whatever requests `reads` comes to, then those that their answers lead to. False if that does not end.
    pub async fn reread(
        &self,
        snapshot: &mut Snapshot,
        ledger_state: &LedgerState,
        reads: impl Fn(Facts<'_>) -> BTreeSet<Request>,
    ) -> bool {
        let mut fresh = BTreeSet::new();
        for _ in 0..ROUNDS {
            let mut requests = reads(Facts::new(
                snapshot,
                ledger_state,
                &self.policy,
                self.api.now(),
            ));
            requests.retain(|request| fresh.insert(request.clone()));
            if requests.is_empty() {
                return true;
            }
            self.refresh(snapshot, requests).await;
            forget_deleted_vms(snapshot, ledger_state.memory_of(&snapshot.cluster), &fresh);
        }
        false
    }

    /// Makes these requests, whatever the snapshot has for them already.
    pub async fn refresh(&self, snapshot: &mut Snapshot, requests: BTreeSet<Request>) {
        let fetches = stream::iter(requests).map(|request| self.fetch(&snapshot.cluster, request));
        let answers: Vec<Answered> = fetches.buffered(at_once(&snapshot.cluster)).collect().await;
        answers
            .into_iter()
            .for_each(|answered| file(snapshot, answered));
        scopes::of_machines(snapshot, &self.policy);
    }

    async fn fetch(&self, cluster: &ClusterId, request: Request) -> Answered {
        match request {
            Request::List(query) => {
                let listed = match cluster {
                    ClusterId::Workload(name) if !query.kind.is_read_beside_machines() => {
                        self.list_in_workload(name, &query).await
                    }
                    _ => self.api.list(&query).await,
                };
                Answered::List(query, listed)
            }
            Request::Chain(key) => {
                let found = self.read_chain(&key).await;
                Answered::Chain(key, found)
            }
            Request::LookUp(scope, key) => {
                let answer = self.clouds.look_up(&scope, &key).await;
                Answered::LookUp(scope, key, answer)
            }
            Request::Activity(scope, vm) => {
                let activity = self.clouds.activity(&scope, &vm).await;
                Answered::Activity(scope, vm.id, activity)
            }
            Request::Resources(scope, names) => {
                let found = self.clouds.resources_named(&scope, &names).await;
                Answered::Resources(scope, names, found)
            }
        }
    }
}
