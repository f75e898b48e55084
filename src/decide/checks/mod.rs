//! The table of checks. Each has one file, with its manual page and its logic.

mod cloud_unreadable;
mod controller_down;
mod drain;
mod failed;
mod falsely_failed;
mod instance_down;
mod instance_lost;
mod leaked_resource;
mod node_missing;
mod orphan_instance;
mod orphan_node;
mod state_stale;
mod stuck_deleting;
mod stuck_provisioning;

use std::collections::HashSet;

pub use orphan_instance::unclaimed_vms;
pub use orphan_node::{could_be_orphan, former_vm_name};
pub use stuck_deleting::may_delete_vm;

use super::draft::Draft;
use super::join::Fleet;
use crate::model::{Action, Age, Cause, Check, Source};

pub struct Definition {
    pub check: Check,
    pub when: &'static str,
    pub ages: &'static [Age],
    /// In order: the first that applies is the cause.
    pub causes: &'static [(Cause, &'static str)],
    pub fixes: &'static [Action],
    /// A Machine gets only the first exclusive finding in [`CHECKS`] that applies to it.
    exclusive: bool,
    /// False where silence would not mean that all is well.
    pub(super) can_run: fn(&Fleet<'_>) -> bool,
    run: fn(&Fleet<'_>) -> Vec<Draft>,
}

pub static CHECKS: [Definition; 13] = [
    stuck_deleting::DEFINITION,
    falsely_failed::DEFINITION,
    failed::DEFINITION,
    instance_lost::DEFINITION,
    stuck_provisioning::DEFINITION,
    node_missing::DEFINITION,
    instance_down::DEFINITION,
    state_stale::DEFINITION,
    orphan_node::DEFINITION,
    orphan_instance::DEFINITION,
    leaked_resource::DEFINITION,
    cloud_unreadable::DEFINITION,
    controller_down::DEFINITION,
];

const NOT_READ: (Cause, &str) = (Cause::Unverified, "The cloud was not read, or could not tell.");

pub fn run_all(fleet: &Fleet<'_>) -> Vec<Draft> {
    let mut diagnosed = HashSet::new();
    let mut drafts = Vec::new();
    for definition in &CHECKS {
        let found = (definition.run)(fleet).into_iter();
        drafts.extend(found.filter(|draft| !definition.exclusive || diagnosed.insert(draft.object.id.clone())));
    }
    // Not even a proposal: what would be safe here depends on objects that the auditor does not judge.
    for draft in drafts.iter_mut().filter(|draft| draft.object.api == Some(crate::model::Api::ClusterApi)) {
        draft.proposal = None;
    }
    drafts
}

fn has_machines(fleet: &Fleet<'_>) -> bool {
    !fleet.members.is_empty()
        || [Source::Machines, Source::ClusterApiMachines].iter().any(|api| fleet.snapshot.is_whole(*api))
}

fn has_machines_and_nodes(fleet: &Fleet<'_>) -> bool {
    has_machines(fleet) && fleet.audited().all(|member| member.nodes_known)
}

fn has_machines_and_vms(fleet: &Fleet<'_>) -> bool {
    has_machines(fleet) && fleet.saw_every_vm()
}
