//! What a pass leaves in the ledger for the next.

use super::checks::Draft;
use super::fixes;
use super::join::Cluster;
use crate::model::time::whole_seconds;
use crate::model::{Evidence, Grounds, Ledger, MAX_SIGHTINGS, Meta, Sighting, SightingKey, Timestamp};

pub struct Observations {
    /// In whole seconds: the next process reads the server's clock so, and must not find this pass in its future.
    now: Timestamp,
    faults: Vec<Fault>,
    /// Each Machine that recorded no id, with that of the VM which is surely its own.
    learned_ids: Vec<(Meta, String)>,
    finished_cleanups: Vec<String>,
    saw_every_vm: bool,
}

struct Fault {
    key: SightingKey,
    first: Timestamp,
    grounds: Option<Grounds>,
    vm_is_stopped: bool,
}

impl Observations {
    pub fn of(cluster: &Cluster<'_>, drafts: &[Draft]) -> Self {
        // Only a fault with no timestamp of its own, or with a fix to confirm, is worth the ledger's space.
        let worth_keeping = drafts.iter().filter(|draft| draft.own_since.is_none() || draft.proposal.is_some());
        let fault = |draft: &Draft| Fault {
            key: draft.key(),
            first: whole_seconds(draft.first_sighting(cluster.now)),
            grounds: draft.grounds().filter(|_| draft.is_old_enough(cluster.facts)),
            vm_is_stopped: draft.vm_is_stopped,
        };
        Self {
            now: whole_seconds(cluster.now),
            faults: worth_keeping.map(fault).collect(),
            learned_ids: fixes::learned_ids(cluster)
                .map(|(host, id)| (host.machine.meta.clone(), id.to_owned()))
                .collect(),
            finished_cleanups: fixes::finished_cleanups(cluster),
            saw_every_vm: cluster.saw_every_vm(),
        }
    }

    pub fn enter(&self, ledger: &mut Ledger) {
        self.enter_sightings(ledger);
        for (machine, vm_id) in &self.learned_ids {
            ledger.touch(&machine.key(), &machine.name, self.now).learned_id = Some(vm_id.clone());
        }
        for id in &self.finished_cleanups {
            if let Some(record) = ledger.records.get_mut(id) {
                record.cleanup = None;
            }
        }
    }

    fn enter_sightings(&self, ledger: &mut Ledger) {
        let mut earlier = std::mem::take(&mut ledger.sightings);
        let mut faults: Vec<&Fault> = self.faults.iter().collect();
        faults.sort_by_key(|fault| (fault.grounds.is_none(), !earlier.contains_key(&fault.key)));
        for fault in faults.into_iter().take(MAX_SIGHTINGS) {
            let sighting = self.sighting(fault, earlier.remove(&fault.key), ledger.pass);
            ledger.sightings.insert(fault.key.clone(), sighting);
        }
        // A cloud outage hides faults without healing them: keep their clocks, but not their evidence.
        if !self.saw_every_vm {
            let room = MAX_SIGHTINGS.saturating_sub(ledger.sightings.len());
            let hidden = earlier.into_iter().take(room);
            ledger.sightings.extend(hidden.map(|(key, sighting)| (key, Sighting { evidence: None, ..sighting })));
        }
    }

    fn sighting(&self, fault: &Fault, before: Option<Sighting>, pass: u64) -> Sighting {
        let (first, stopped_since, evidence) = match before {
            Some(before) => (before.first, before.stopped_since, before.evidence),
            None => (fault.first, None, None),
        };
        let evidence = fault.grounds.as_ref().map(|grounds| {
            let unchanged = evidence.filter(|evidence| evidence.grounds == *grounds);
            unchanged.unwrap_or_else(|| Evidence { grounds: grounds.clone(), since: self.now, pass })
        });
        let stopped_since = fault.vm_is_stopped.then(|| stopped_since.unwrap_or(self.now));
        Sighting { first, last: self.now, evidence, stopped_since }
    }
}
