//! What a pass leaves in the ledger for the next.

use std::collections::{BTreeMap, BTreeSet};

use super::departures::Departures;
use crate::decide::checks::Draft;
use crate::decide::fixes;
use crate::decide::gate::had_no_effect;
use crate::decide::join::{Cluster, ScopeView};
use crate::model::time::whole_seconds;
use crate::model::{
    Evidence, Grounds, Ledger, MAX_SIGHTINGS, Meta, Sighting, SightingKey, Site, StepId, Timestamp,
    Turn,
};

pub struct Observations {
    /// In whole seconds: the next process reads the server's clock so, and must not find this pass in its future.
    now: Timestamp,
    faults: Vec<Observation>,
    /// Each Machine that recorded no id, with that of the VM which is surely its own.
    learned_ids: Vec<(Meta, String)>,
    finished_cleanups: Vec<String>,
    departures: Departures,
    /// The object ids and steps of the tries that changed nothing.
    pub ineffective_attempts: Vec<(String, StepId)>,
    /// The ids of the Ready Nodes' VMs that their scopes miss.
    missing_vms: BTreeSet<String>,
    /// A list failed, or a scope cannot be believed, so a fault may be hidden and not healed.
    is_blind: bool,
    unread: BTreeSet<String>,
    turns_taken: BTreeMap<String, bool>,
    site: Site,
    /// Each of a Cluster's own scopes, with the version of its credentials if it has a witness.
    own_scopes: BTreeMap<String, Option<String>>,
}

struct Observation {
    key: SightingKey,
    first: Timestamp,
    grounds: Option<Grounds>,
    vm_is_stopped: bool,
    is_in_proven_scope: bool,
}

impl Observations {
    pub fn of(cluster: &Cluster<'_>, drafts: &[Draft]) -> Self {
        // Only a fault with no timestamp of its own, or with a fix to confirm, is worth the ledger's space.
        let worth_keeping = drafts
            .iter()
            .filter(|draft| draft.own_since.is_none() || draft.proposal.is_some());
        let fault = |draft: &Draft| Observation {
            key: draft.key(),
            first: whole_seconds(draft.first_sighting(cluster.now)),
            grounds: draft.grounds(),
            vm_is_stopped: draft.vm_is_stopped,
            is_in_proven_scope: cluster.partial_list().is_none()
                && cluster
                    .host(&draft.object.id)
                    .and_then(|host| cluster.scope_of(host))
                    .is_some_and(|view| view.is_trusted()),
        };
        let next_steps = drafts
            .iter()
            .filter_map(|draft| Some((&draft.object.id, draft.proposal.as_ref()?.next_step()?)));
        let ineffective_attempts =
            next_steps.filter(|(id, step)| had_no_effect(cluster.facts, id, step));
        let missing = cluster.scopes.iter().flat_map(|view| &view.proof.missing);
        let own_scopes = cluster
            .scopes
            .iter()
            .filter(|view| view.is_of_one_cluster());
        let has_witness = |view: &ScopeView<'_>| view.is_trusted() && view.proof.witness.is_some();
        let has_doubted_scope = cluster
            .scopes
            .iter()
            .any(|view| view.proof.matters && !view.is_trusted());
        Self {
            now: whole_seconds(cluster.now),
            faults: worth_keeping.map(fault).collect(),
            learned_ids: fixes::learned_ids(cluster)
                .map(|(host, id)| (host.machine.meta.clone(), id.to_owned()))
                .collect(),
            finished_cleanups: fixes::finished_cleanups(cluster),
            departures: Departures::of(cluster),
            ineffective_attempts: ineffective_attempts
                .map(|(id, step)| (id.clone(), step.id()))
                .collect(),
            missing_vms: missing.map(|(_, id)| (*id).to_owned()).collect(),
            is_blind: has_doubted_scope || !cluster.saw_every_vm(),
            unread: cluster.snapshot.unread.clone(),
            turns_taken: cluster.snapshot.turns_taken.clone(),
            site: cluster.snapshot.site.clone(),
            own_scopes: own_scopes
                .map(|view| {
                    (
                        view.inventory.name(),
                        has_witness(view).then(|| view.inventory.credentials_version.clone()),
                    )
                })
                .collect(),
        }
    }

    /// The ledger lacks something that a later deletion could need.
    pub fn has_news_for(&self, ledger: &Ledger) -> bool {
        let mut proven = self
            .own_scopes
            .iter()
            .filter(|(_, version)| version.is_some());
        (!self.site.is_empty() && self.site != ledger.site)
            || proven.any(|(scope, version)| ledger.proven_scopes.get(scope) != version.as_ref())
    }

    fn enter_surroundings(&self, ledger: &mut Ledger) {
        if !self.site.is_empty() {
            ledger.site.clone_from(&self.site);
        }
        let proven: Vec<_> = self
            .own_scopes
            .iter()
            .filter_map(|(scope, version)| Some((scope.clone(), version.clone()?)))
            .collect();
        if !proven.is_empty() {
            ledger
                .proven_scopes
                .retain(|scope, _| self.own_scopes.contains_key(scope));
            ledger.proven_scopes.extend(proven);
        }
    }

    pub fn grounds(&self) -> impl Iterator<Item = (&SightingKey, &Grounds)> {
        self.faults
            .iter()
            .filter_map(|fault| Some((&fault.key, fault.grounds.as_ref()?)))
    }

    pub fn is_uneventful(&self) -> bool {
        self.faults.is_empty()
            && self.missing_vms.is_empty()
            && self.learned_ids.is_empty()
            && self.departures.is_empty()
    }

    pub fn enter(&self, ledger: &mut Ledger) {
        self.enter_sightings(ledger);
        self.enter_missing_vms(ledger);
        self.enter_turns(ledger);
        self.departures.enter(ledger);
        self.enter_surroundings(ledger);
        for (machine, vm_id) in &self.learned_ids {
            ledger.learn_id(&machine.key(), &machine.name, vm_id, self.now);
        }
        for (id, step) in &self.ineffective_attempts {
            if !step.is_reversible() {
                ledger.refund(id, step);
            }
            if let Some(record) = ledger.records.get_mut(id) {
                record.set_back = record
                    .set_back
                    .max(record.attempts.get(step).map(|attempt| attempt.at));
            }
        }
        for id in &self.finished_cleanups {
            if let Some(record) = ledger.records.get_mut(id) {
                record.cleanup = None;
            }
        }
    }

    fn enter_sightings(&self, ledger: &mut Ledger) {
        let mut earlier = std::mem::take(&mut ledger.sightings);
        let mut faults: Vec<&Observation> = self.faults.iter().collect();
        faults.sort_by_key(|fault| (fault.grounds.is_none(), !earlier.contains_key(&fault.key)));
        for fault in faults.into_iter().take(MAX_SIGHTINGS) {
            let sighting = self.sighting(fault, earlier.remove(&fault.key), ledger.pass);
            ledger.sightings.insert(fault.key.clone(), sighting);
        }
        // An outage hides faults without healing them: keep their clocks, but not their evidence. So does a cap.
        let room = MAX_SIGHTINGS.saturating_sub(ledger.sightings.len());
        let hidden = earlier
            .into_iter()
            .filter(|(key, _)| self.is_blind || self.unread.contains(&key.object_id));
        ledger
            .sightings
            .extend(hidden.take(room).map(|(key, sighting)| {
                (
                    key,
                    Sighting {
                        evidence: None,
                        ..sighting
                    },
                )
            }));
    }

    /// An outage forgets these too, but it also voids every sighting that they could have held back.
    fn enter_missing_vms(&self, ledger: &mut Ledger) {
        ledger
            .missing_vms
            .retain(|id, _| self.missing_vms.contains(id));
        for id in self.missing_vms.iter().take(MAX_SIGHTINGS) {
            ledger.missing_vms.entry(id.clone()).or_insert(self.now);
        }
    }

    fn enter_turns(&self, ledger: &mut Ledger) {
        ledger.turns.retain(|id, _| self.unread.contains(id));
        if self.unread.is_empty() {
            return;
        }
        for (id, was_promising) in &self.turns_taken {
            ledger.turns.insert(
                id.clone(),
                Turn {
                    pass: ledger.pass,
                    was_promising: *was_promising,
                },
            );
        }
        // With no room for all, those that have waited longest are forgotten, which keeps them at the front.
        if ledger.turns.len() > MAX_SIGHTINGS {
            let oldest = ledger.turns.values().map(|turn| turn.pass).min();
            ledger.turns.retain(|_, turn| Some(turn.pass) != oldest);
        }
    }

    fn sighting(&self, fault: &Observation, before: Option<Sighting>, pass: u64) -> Sighting {
        let (first, stopped_since, evidence) = match before {
            Some(before) => (before.first, before.stopped_since, before.evidence),
            None => (fault.first, None, None),
        };
        let evidence = match &fault.grounds {
            Some(grounds) => {
                let unchanged = evidence.filter(|evidence| evidence.grounds.serve_for(grounds));
                Some(unchanged.unwrap_or_else(|| Evidence {
                    grounds: grounds.clone(),
                    since: self.now,
                    pass,
                }))
            }
            // Its guards object only because it has not been read, and it will be before any write.
            None => {
                if self.unread.contains(&fault.key.object_id) && fault.is_in_proven_scope {
                    evidence
                } else {
                    None
                }
            }
        };
        let stopped_since = fault
            .vm_is_stopped
            .then(|| stopped_since.unwrap_or(self.now));
        Sighting {
            first,
            last: self.now,
            evidence,
            stopped_since,
        }
    }
}
