//! The Machines that `replace` has deleted, and those that their MachineSets have made since.

use std::collections::HashSet;

use super::cluster::Cluster;
use super::host::Host;
use crate::model::time::{after, hours, whole_seconds};
use crate::model::{SignedDuration, StepId, Timestamp};

/// A Machine that is made later than this after a deletion was made for some other reason.
pub const SUCCESSOR_COMES_WITHIN: SignedDuration = hours(1);

pub struct Replacement<'c, 'a> {
    /// The id and the name of the Machine that was deleted.
    pub id: &'a str,
    pub name: &'a str,
    pub set: &'a str,
    pub at: Timestamp,
    pub successor: Option<&'c Host<'a>>,
}

impl<'a> Cluster<'a> {
    pub fn replacements(&self) -> Vec<Replacement<'_, 'a>> {
        let mut replacements = Vec::new();
        for (id, record) in self.memory.records() {
            if self
                .host(id)
                .is_some_and(|host| !host.machine.is_deleting())
            {
                continue;
            }
            for (step, attempt) in record
                .attempts
                .iter()
                .filter(|(_, attempt)| !attempt.refused)
            {
                if let StepId::DeleteMachine { set } = step {
                    replacements.push(Replacement {
                        id,
                        name: &record.name,
                        set,
                        at: whole_seconds(attempt.at),
                        successor: None,
                    });
                }
            }
        }
        self.with_successors(replacements)
    }

    /// Nothing records which new Machine stands for which old one, so they are paired in their order.
    pub fn with_successors<'c>(
        &'c self,
        mut replacements: Vec<Replacement<'c, 'a>>,
    ) -> Vec<Replacement<'c, 'a>> {
        replacements.sort_by_key(|replacement| replacement.at);
        let mut paired = HashSet::new();
        for replacement in &mut replacements {
            let window = replacement.at..after(replacement.at, SUCCESSOR_COMES_WITHIN);
            let is_candidate = |host: &&Host<'a>| {
                let machine = host.machine;
                machine.owner.as_deref() == Some(replacement.set)
                    && machine
                        .meta
                        .created
                        .is_some_and(|created| window.contains(&created))
                    && !paired.contains(&machine.meta.uid)
            };
            replacement.successor = self
                .living()
                .filter(is_candidate)
                .min_by_key(|host| (host.machine.meta.created, &host.machine.meta.name));
            paired.extend(replacement.successor.map(|host| &host.machine.meta.uid));
        }
        replacements
    }
}
