//! A person's word that they take some named risks of one fix, on one Machine and its VM.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::cloud::{Instance, VmIdentity};
use super::objection::Objection;
use super::report::Fix;
use super::time::{after, hours, minutes};
use super::vocabulary::Action;

pub const LONGEST_APPROVAL: SignedDuration = hours(24);
/// How far ahead the clock of whoever wrote an approval may be.
const CLOCK_SKEW: SignedDuration = minutes(5);

#[derive(Debug, Clone, PartialEq)]
pub struct Approval {
    pub machine_uid: String,
    pub vm: VmIdentity,
    pub action: Action,
    /// The ids of the objections, and the parts of those that have any.
    pub risks: BTreeSet<String>,
    pub by: String,
    pub reason: String,
    pub at: Timestamp,
    pub until: Timestamp,
}

/// Who gives an approval, why, and for how long.
pub struct Signature {
    pub by: String,
    pub reason: String,
    pub at: Timestamp,
    pub lasts: SignedDuration,
}

impl Approval {
    /// For these objections as they stand now: one that later gains a part is not covered.
    pub fn new(machine_uid: &str, fix: &Fix, ids: &BTreeSet<String>, signature: Signature) -> Self {
        let named = fix
            .objections()
            .map(|(_, objection)| objection)
            .filter(|objection| ids.contains(&objection.id));
        Self {
            machine_uid: machine_uid.to_owned(),
            vm: fix.vm.clone(),
            action: fix.action,
            risks: named
                .flat_map(Objection::risks)
                .chain(ids)
                .cloned()
                .collect(),
            by: signature.by,
            reason: signature.reason,
            at: signature.at,
            until: after(signature.at, signature.lasts),
        }
    }

    pub fn is_in_force(&self, now: Timestamp) -> bool {
        let is_short_enough = self.until.duration_since(self.at) <= LONGEST_APPROVAL;
        let has_begun = self.at.duration_since(now) <= CLOCK_SKEW;
        is_short_enough && has_begun && now < self.until
    }

    /// A Machine's release may follow the deletion of its VM. No approval for a VM that was gone deletes one.
    pub fn is_for(&self, action: Action) -> bool {
        self.action == action || (self.action.ends_a_deletion() && action.is_release())
    }

    pub fn names_vm(&self, vm: &Instance) -> bool {
        let is_same_incarnation = match self.vm.incarnation.as_str() {
            _ if vm.incarnation.is_empty() => true,
            // Its author could not see the cloud, and can have meant only a VM that was there by then.
            "" => vm.created.is_some_and(|created| created <= self.at),
            incarnation => incarnation == vm.incarnation,
        };
        self.vm.id == vm.id && is_same_incarnation
    }

    pub fn covers(&self, objection: &Objection) -> bool {
        objection.risks().all(|risk| self.risks.contains(risk))
    }
}
