//! Fetches what the checks still want, within caps, until they want nothing new.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::{StreamExt, stream};

use super::{Collector, Read, absorb};
use crate::cluster::{Filter, Query};
use crate::decide::{self, Facts, Task, Want};
use crate::ingest::Assembly;
use crate::model::{Answer, Memory, Snapshot, Source, SourceStatus, TroubleKind};

const ROUNDS: usize = 4;
const AT_ONCE: usize = 8;
/// The Nodes whose pods one pass reads.
const MAX_POD_LISTS: usize = 100;
/// A cloud that fails this many look-ups is left in peace for the rest of the pass.
const MAX_FAILED_LOOKUPS: usize = 8;

enum Fetched {
    Answer(Answer),
    List(Read),
    Nothing,
}

impl Collector {
    pub async fn follow_up(&self, mut snapshot: Snapshot, memory: &Memory, focus: Option<&Task>) -> Snapshot {
        let mut asked = BTreeSet::new();
        let (mut lookups, mut pod_lists) = (0, 0);
        let failures = &AtomicUsize::new(0);
        for _ in 0..ROUNDS {
            let facts = Facts { snapshot: &snapshot, memory, policy: &self.policy, now: self.cluster.now() };
            let mut wants = decide::wants(facts, focus);
            wants.retain(|want| {
                let (count, cap) = match want {
                    _ if !asked.insert(want.clone()) => return false,
                    Want::Lookup(..) => (&mut lookups, self.policy.max_lookups),
                    Want::Pods { .. } => (&mut pod_lists, MAX_POD_LISTS),
                    _ => return true,
                };
                *count += 1;
                *count <= cap
            });
            if wants.is_empty() {
                break;
            }
            let fetches = stream::iter(wants).map(|want| async move { (self.fetch(&want, failures).await, want) });
            let mut fetches = std::pin::pin!(fetches.buffered(AT_ONCE));
            let mut assembly = Assembly::from(snapshot);
            while let Some((fetched, want)) = fetches.next().await {
                file(&mut assembly, want, fetched);
            }
            snapshot = assembly.snapshot;
        }
        snapshot
    }

    async fn fetch(&self, want: &Want, failures: &AtomicUsize) -> Fetched {
        let (home, query) = match want {
            Want::Lookup(..) if failures.load(Ordering::Relaxed) >= MAX_FAILED_LOOKUPS => return Fetched::Nothing,
            Want::Lookup(scope, key) => {
                let answer = self.clouds.look_up(scope, key).await;
                // An odd answer about one VM is no sign of an outage, and must not starve the others.
                let is_outage = matches!(&answer, Answer::Unknown(it) if it.kind != TroubleKind::Incomplete);
                failures.fetch_add(is_outage.into(), Ordering::Relaxed);
                return Fetched::Answer(answer);
            }
            Want::Pods { home, node } => (home.as_str(), Query::filtered(Source::Pods, "", Filter::OnNode(node))),
            Want::Budgets { home } => (home.as_str(), Query::all(Source::Budgets, "")),
            Want::List(source, namespace) => ("", Query::all(*source, namespace)),
        };
        Fetched::List(match home {
            "" => self.cluster.list(query).await,
            _ => self.workloads.list(home, query).await,
        })
    }
}

fn file(assembly: &mut Assembly, want: Want, fetched: Fetched) {
    let (home, source, node, read) = match (want, fetched) {
        (Want::Lookup(scope, key), Fetched::Answer(answer)) => {
            let inventory = assembly.snapshot.inventories.iter_mut().find(|it| it.scope.as_ref() == Some(&scope));
            return inventory.map_or((), |inventory| inventory.record(key, answer));
        }
        (Want::Pods { home, node }, Fetched::List(read)) => (home, Source::Pods, Some(node), read),
        (Want::Budgets { home }, Fetched::List(read)) => (home, Source::Budgets, None, read),
        (Want::List(source, _), Fetched::List(read)) => (String::new(), source, None, read),
        _ => return,
    };
    let coverage = absorb(assembly, &home, read);
    if let Some(node) = node.filter(|_| coverage.status == SourceStatus::Complete) {
        assembly.snapshot.pods_read.insert((home.clone(), node));
    }
    if home.is_empty() {
        assembly.snapshot.cover(source, coverage);
    }
}
