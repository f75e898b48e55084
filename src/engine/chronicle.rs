//! Keeps the history of findings. It is written only when one has begun, changed or ended.

use std::collections::BTreeSet;

use super::auditor::Auditor;
use super::outcome::Pass;
use super::stores::HistoryStore;
use crate::apis::Parsed;
use crate::decide::{self, Look};
use crate::model::{End, Ender, Event, History, Kind, PastFinding, Snapshot};

const MOST_EVENT_LISTS: usize = 5;

impl Auditor {
    /// `clusters` names all that there are, whether or not they are among the `passes`. The error says why the history was not written.
    pub(super) async fn record_findings(
        &self,
        namespace: &str,
        passes: &[&Pass],
        clusters: &BTreeSet<String>,
    ) -> Result<(), String> {
        let (api, policy) = (&*self.collector.api, &self.collector.policy);
        let known = passes.iter().find_map(|pass| pass.report.history.as_ref());
        let Some(known) = known.filter(|_| policy.schedule.is_some()) else {
            return Ok(());
        };
        let knows_every_cluster = passes
            .iter()
            .any(|pass| lists_every_cluster(&pass.reading.survey.audited));
        let enter = |history: &mut History, events: &[Event]| {
            for pass in passes {
                Look {
                    report: &pass.report,
                    survey: &pass.reading.survey,
                    policy,
                }
                .enter(history, events);
            }
            for past in history.findings.values_mut() {
                if past.is_open()
                    && knows_every_cluster
                    && !clusters.contains(&past.cluster)
                    && policy.manages(&past.namespace)
                {
                    let at = crate::model::time::whole_seconds(api.now());
                    past.end = Some(End {
                        at,
                        by: Ender::Deletion.into(),
                        detail: String::new(),
                    });
                }
            }
        };
        let mut changed = History::clone(known);
        enter(&mut changed, &[]);
        if changed.findings == known.findings {
            return Ok(());
        }
        let is_newly_deleted = |(key, past): &(&String, &PastFinding)| {
            past.end
                .as_ref()
                .is_some_and(|end| end.by.is(Ender::Deletion))
                && known.findings.get(*key).is_some_and(PastFinding::is_open)
        };
        let namespaces: BTreeSet<&str> = changed
            .findings
            .iter()
            .filter(is_newly_deleted)
            .map(|(_, past)| past.namespace.as_str())
            .collect();
        let mut events = Vec::new();
        for namespace in namespaces
            .into_iter()
            .filter(|name| !name.is_empty())
            .take(MOST_EVENT_LISTS)
        {
            events.extend(self.events_in(namespace).await);
        }
        let mut store = HistoryStore::new(api, namespace);
        store.change(|history| enter(history, &events)).await;
        store.failure.map_or(Ok(()), Err)
    }

    /// Only they say who has deleted a Machine. None where they cannot be read.
    async fn events_in(&self, namespace: &str) -> Vec<Event> {
        let listing = self
            .collector
            .api
            .list(&decide::events_query(namespace))
            .await;
        let event = |object| match object {
            Parsed::Event(event) => Some(*event),
            _ => None,
        };
        listing
            .unwrap_or_default()
            .objects
            .into_iter()
            .filter_map(event)
            .collect()
    }
}

fn lists_every_cluster(snapshot: &Snapshot) -> bool {
    let kinds = [Kind::Clusters, Kind::ClusterApiMachines];
    !snapshot.is_workload()
        && snapshot.departures_error.is_none()
        && !kinds.iter().any(|kind| snapshot.coverage.has_broken(*kind))
}
