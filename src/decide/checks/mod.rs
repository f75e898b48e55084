//! The table of checks. Each has one file, with its manual page, what it reads, and its logic.

mod activity;
mod advice;
mod causes;
mod chain_diagnosis;
mod cloud_unreadable;
mod control_plane;
mod controller_down;
mod csr_pending;
mod definition;
mod deletion_diagnosis;
mod diagnosis;
mod draft;
mod drain;
mod drain_stuck;
mod failed;
mod falsely_failed;
mod instance_down;
mod instance_lost;
mod leaked_resource;
mod machine_degraded;
mod machineset_short;
mod metal;
mod node_missing;
mod node_not_ready;
mod orphan_instance;
mod orphan_node;
mod orphan_part;
mod outage;
mod owners;
mod reason;
mod remediation_loop;
mod remediation_stopped;
mod state_stale;
mod stuck_deleting;
mod stuck_provisioning;
mod unlinked;

use std::collections::{BTreeSet, HashSet};
use std::str::FromStr;

pub use advice::node_state;
pub use definition::CheckDefinition;
pub use draft::{Draft, Manual, ManualStep};

use crate::decide::join::Cluster;
use crate::model::{Action, Age, Api, Cause, Check, Object, parse_among};

pub static CHECKS: &[CheckDefinition] = &[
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
    node_not_ready::DEFINITION,
    machineset_short::DEFINITION,
    remediation_stopped::DEFINITION,
    remediation_loop::DEFINITION,
    drain_stuck::DEFINITION,
    csr_pending::DEFINITION,
    metal::host_unhealthy::DEFINITION,
    metal::orphan_host::DEFINITION,
    orphan_part::DEFINITION,
    owners::cluster_stuck::DEFINITION,
    owners::control_plane_stuck::DEFINITION,
    owners::pool_stuck::DEFINITION,
    machine_degraded::DEFINITION,
    outage::DEFINITION,
];

pub fn all_ages() -> BTreeSet<Age> {
    let ages = CHECKS.iter().flat_map(|definition| definition.ages);
    ages.copied().collect()
}

impl FromStr for Check {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        parse_among(name, CHECKS.iter().map(|definition| definition.check))
    }
}

impl FromStr for Cause {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let rows = CHECKS.iter().flat_map(|definition| (definition.causes)());
        parse_among(name, rows.map(|(cause, _)| cause))
    }
}

impl FromStr for Age {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        parse_among(name, all_ages().iter().copied())
    }
}

/// Every fault, however young, oldest first.
pub fn run_all(cluster: &Cluster<'_>) -> Vec<Draft> {
    let mut diagnosed = HashSet::new();
    let mut drafts = Vec::new();
    for definition in CHECKS {
        for mut draft in (definition.run)(cluster) {
            if definition.exclusive && !diagnosed.insert(draft.object.id.clone()) {
                continue;
            }
            if definition.exclusive {
                control_plane::escalate(cluster, &mut draft);
                activity::tell(cluster, &mut draft);
            }
            // Not even a held fix is shown where none could ever apply.
            draft
                .proposal
                .take_if(|proposal| !could_apply(cluster, &draft.object, proposal.action));
            drafts.push(Draft {
                reads: definition.reads,
                ..draft
            });
        }
    }
    drafts.sort_by_cached_key(|draft| {
        (
            draft.since(cluster.facts).unwrap_or(jiff::Timestamp::MAX),
            draft.object.clone(),
        )
    });
    drafts
}

fn could_apply(cluster: &Cluster<'_>, object: &Object, action: Action) -> bool {
    let may_finish = || {
        cluster
            .host(&object.id)
            .is_none_or(|host| cluster.policy.may_finish(host.machine))
    };
    object.api.is_none_or(Api::is_openshift) || (action.applies_to_cluster_api() && may_finish())
}
