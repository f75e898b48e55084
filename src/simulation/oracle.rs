//! Judges each write against the truth.
//!
//! No client can see a change that comes between its last read and its write. So a write is a violation when its harm
//! has been there ever since the auditor's last chance to see it. The oracle does not watch the reads: it takes the
//! auditor's own stores of the ledger as the moments after which they must have begun.

use std::collections::{BTreeMap, BTreeSet};

use super::harms::{Chance, Deed, Harms, Scene};
use super::truth::Truth;
use crate::decide::{CloudWrite, ClusterWrite, MachineChange};
use crate::model::time::minutes;
use crate::model::*;

#[derive(Default)]
pub struct Oracle<T = Truth> {
    pub violations: Vec<String>,
    pub ledgers_lost: usize,
    pub orphan_age: SignedDuration,
    /// The auditor that a person is running.
    pub person: Option<usize>,
    /// The truth after each change, and at each moment that a [`Watch`] points to.
    history: Vec<T>,
    watches: BTreeMap<usize, Watch>,
    touched: Vec<(Timestamp, String)>,
}

/// What one auditor has done, as indexes into the history.
#[derive(Default)]
struct Watch {
    listed: Option<(usize, Timestamp)>,
    /// For the first time. A report rests on that list, even if a fix has read another since.
    nodes_listed: Option<usize>,
    /// Its stores of the ledger since its last write.
    stores: Vec<usize>,
}

impl<T: Clone> Oracle<T> {
    /// New processes begin.
    pub fn forget(&mut self) {
        self.history.clear();
        self.watches.clear();
    }

    pub fn observe(&mut self, truth: &T) -> usize {
        self.history.push(truth.clone());
        self.history.len() - 1
    }

    pub fn machines_listed(&mut self, auditor: usize, truth: &T, now: Timestamp) {
        let moment = self.observe(truth);
        self.watches.entry(auditor).or_default().listed = Some((moment, now));
    }

    pub fn nodes_listed(&mut self, auditor: usize, truth: &T) {
        let moment = self.observe(truth);
        self.watches
            .entry(auditor)
            .or_default()
            .nodes_listed
            .get_or_insert(moment);
    }

    pub fn ledger_stored(&mut self, auditor: usize, truth: &T) {
        let moment = self.observe(truth);
        self.watches.entry(auditor).or_default().stores.push(moment);
    }

    pub fn require(&mut self, holds: bool, violation: &str) {
        if !holds {
            self.violations.push(violation.to_owned());
        }
    }

    /// `harms_in` says what the write would do in any state of the world, and `host` whom the budget charges for it.
    pub fn judge_harms(
        &mut self,
        auditor: usize,
        truth: &T,
        now: Timestamp,
        harms_in: impl Fn(&T) -> Harms,
        host: Option<String>,
    ) {
        let watch = self.watches.entry(auditor).or_default();
        let stores = std::mem::take(&mut watch.stores);
        let (Some((listed, listed_at)), [.., before, intent]) = (watch.listed, stores.as_slice())
        else {
            return self.require(false, "a write came without lists, or without its intent");
        };
        self.require(
            now.duration_since(listed_at) <= minutes(3),
            "a write rested on lists that had expired",
        );
        let mut violations = Vec::new();
        for harm in harms_in(truth) {
            let since = match harm.0 {
                Chance::Lists => listed,
                Chance::Reread => *before,
                Chance::LastLook => *intent,
                Chance::Write => self.history.len(),
            };
            if self.history[since..]
                .iter()
                .all(|earlier| harms_in(earlier).contains(&harm))
            {
                violations.push(harm.1.to_owned());
            }
        }
        self.violations.extend(violations);
        if let Some(host) = host {
            self.count(host, now);
        }
    }

    /// The harms that have been there ever since the auditor listed the Machines and the Nodes.
    pub fn lasting_harms(
        &self,
        auditor: usize,
        truth: &T,
        harms_in: impl Fn(&T) -> Harms,
    ) -> Harms {
        let watch = self.watches.get(&auditor);
        let Some(listed) = watch.and_then(|it| Some(it.listed?.0.min(it.nodes_listed?))) else {
            return Harms::new();
        };
        let mut harms = harms_in(truth);
        for earlier in &self.history[listed..] {
            if !harms.is_empty() {
                harms = &harms & &harms_in(earlier);
            }
        }
        harms
    }

    /// The windows are a little short of the budget's own, since a write comes some seconds after its intent.
    fn count(&mut self, host: String, now: Timestamp) {
        self.touched.push((now, host));
        for (window, limit, violation) in [
            (minutes(4), 5, "more than 5 hosts in a pass"),
            (minutes(55), 20, "more than 20 hosts in an hour"),
        ] {
            let recent = self
                .touched
                .iter()
                .filter(|(time, _)| now.duration_since(*time) < window);
            let count = recent.map(|(_, host)| host).collect::<BTreeSet<_>>().len();
            self.require(count <= limit + 5 * self.ledgers_lost, violation);
        }
    }
}

impl Oracle {
    /// A Node that has taken another's place shows for what it is only in the next list.
    pub fn has_a_node_joined(&self, auditor: usize, truth: &Truth) -> bool {
        let listed = self.watches.get(&auditor).and_then(|it| it.nodes_listed);
        listed.is_some_and(|moment| {
            let known = &self.history[moment].nodes;
            truth
                .nodes
                .iter()
                .any(|node| known.iter().all(|it| it.meta.uid != node.meta.uid))
        })
    }

    pub fn judge(&mut self, auditor: usize, deed: &Deed, truth: &Truth, now: Timestamp) {
        let orphan_age = self.orphan_age;
        let is_persons_revival = self.person == Some(auditor)
            && matches!(
                deed,
                Deed::Cluster(ClusterWrite::Machine(_, MachineChange::Revive))
            );
        let harms_in = |truth: &Truth| {
            let mut harms = Scene {
                truth,
                now,
                orphan_age,
            }
            .harms(deed);
            harms.retain(|(_, harm)| {
                !(is_persons_revival && *harm == "the control plane was touched")
            });
            harms
        };
        self.judge_harms(auditor, truth, now, harms_in, budgeted_host(deed, truth));
    }
}

/// The host's Machine, or with none the thing itself.
fn budgeted_host(deed: &Deed, truth: &Truth) -> Option<String> {
    match deed {
        Deed::Cloud(CloudWrite::Delete(vm) | CloudWrite::PowerOff(vm)) => {
            // Asking again for a delete that is under way destroys nothing more.
            let vm = truth
                .vm_with_id(&vm.id)
                .filter(|vm| vm.shown.state != State::Deleting)?;
            // A stranger's VM, which a person has taken for a Machine's own, counts as that Machine.
            let taken_for = truth
                .machines
                .iter()
                .find(|machine| vm.made_for.is_empty() && machine.meta.name == vm.shown.name);
            Some(
                taken_for
                    .map_or(&vm.made_for, |machine| &machine.meta.uid)
                    .clone(),
            )
        }
        Deed::Cluster(ClusterWrite::Machine(
            machine,
            MachineChange::RemoveFinalizer
            | MachineChange::SkipDrain
            | MachineChange::MarkFailed
            | MachineChange::Delete,
        )) => Some(machine.meta.uid.clone()),
        Deed::Cluster(ClusterWrite::TaintNode(node)) => {
            let owner = truth
                .machines
                .iter()
                .find(|machine| machine.vm.id == node.vm_id)?;
            Some(owner.meta.uid.clone())
        }
        Deed::Cluster(ClusterWrite::DeleteNode(node)) => {
            let named = truth
                .nodes
                .iter()
                .find(|known| known.meta.uid == node.uid)?
                .machine
                .as_ref();
            let owner = truth
                .machines
                .iter()
                .find(|machine| named.is_some_and(|named| named.path.names(&machine.meta)));
            Some(owner.map_or(&node.uid, |machine| &machine.meta.uid).clone())
        }
        _ => None,
    }
}
