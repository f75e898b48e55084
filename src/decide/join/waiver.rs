//! Which risks a person has taken on one host.

use std::collections::BTreeSet;

use super::scope_view::{ScopeView, Seen};
use crate::decide::facts::Facts;
use crate::model::{Action, Approval, Machine, Objection};

/// The one rule whose waiver changes what is believed, and not only what is allowed.
pub const UNPROVEN_LOCATION: &str = "location-unproven";

#[derive(Clone, Copy)]
pub enum Waiver<'a> {
    /// In force, and bound to this very Machine and VM.
    Approved(&'a Approval),
    /// Not yet given: it serves to show a person the plan, while every fix is off.
    Proposed(&'a BTreeSet<String>),
}

impl<'a> Waiver<'a> {
    /// `vm_id` is the one that the Machine is known to have had.
    pub(super) fn find(
        facts: Facts<'a>,
        machine: &'a Machine,
        vm_id: Option<&str>,
        seen: Option<Seen<'a>>,
    ) -> Option<Self> {
        let meta = &machine.meta;
        if let Some(ids) = facts
            .policy
            .proposed_waivers()
            .filter(|ids| !ids.is_empty() && facts.policy.explains(&meta.namespace, &meta.key()))
        {
            return Some(Self::Proposed(ids));
        }
        let approval = machine.approval.as_ref()?;
        let is_same_machine = !meta.uid.is_empty() && approval.machine_uid == meta.uid;
        let is_same_vm = match seen {
            Some(seen) => approval.names_vm(seen.instance),
            None => vm_id.is_none_or(|id| approval.vm.id == id),
        };
        (is_same_machine && is_same_vm && approval.is_in_force(facts.now))
            .then_some(Self::Approved(approval))
    }

    /// It has this very id, whether or not that objection stands or may be waived.
    pub fn names(self, id: &str) -> bool {
        match self {
            Self::Approved(approval) => approval.risks.contains(id),
            Self::Proposed(ids) => ids.contains(id),
        }
    }

    pub fn covers(self, action: Action, objection: &Objection) -> bool {
        let is_taken = match self {
            Self::Approved(approval) => approval.is_for(action) && approval.covers(objection),
            Self::Proposed(ids) => ids.contains(&objection.id),
        };
        objection.waivable && is_taken
    }

    /// The person has checked that this scope is the right one, where nothing in the cluster can prove it.
    pub(super) fn vouches_for(self, view: &ScopeView<'_>) -> bool {
        self.names(&format!("{UNPROVEN_LOCATION}/{}", view.inventory.name()))
    }
}
