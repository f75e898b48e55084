//! What a pass leaves in the ledger about the VMs that should go with their Machines.

use std::collections::BTreeMap;

use crate::decide::join::{Cluster, Sequel};
use crate::model::time::whole_seconds;
use crate::model::{Departure, Ledger, MAX_RECORDS};

/// By id, each departure that has changed. None: it is over.
pub struct Departures(BTreeMap<String, Option<Departure>>);

impl Departures {
    pub fn of(cluster: &Cluster<'_>) -> Self {
        let now = whole_seconds(cluster.now);
        let mut changes = BTreeMap::new();
        for (id, known) in cluster
            .memory
            .ledger
            .iter()
            .flat_map(|ledger| &ledger.departures)
        {
            let change = match cluster.sequel(id, known) {
                Sequel::Outlived(_) => Some(Departure {
                    seen: now,
                    ..known.clone()
                }),
                Sequel::Settled => None,
                Sequel::Unknown => continue,
            };
            changes.insert(id.clone(), change);
        }
        for (id, machine) in cluster.departing() {
            let departure = Departure {
                machine: machine.meta.name.clone(),
                cloud: machine
                    .vm
                    .provider
                    .map(|cloud| cloud.to_string())
                    .unwrap_or_default(),
                left: now,
                seen: now,
            };
            changes.insert(id.to_owned(), Some(departure));
        }
        Self(changes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn enter(&self, ledger: &mut Ledger) {
        let known = &mut ledger.departures;
        known.retain(|id, _| !matches!(self.0.get(id), Some(None)));
        for (id, departure) in &self.0 {
            if let Some(departure) = departure
                && (known.len() < MAX_RECORDS || known.contains_key(id))
            {
                known.insert(id.clone(), departure.clone());
            }
        }
    }
}
