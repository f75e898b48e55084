//! The conditions that a fix must meet. Each returns its objection, so doubt always reads as a no.

mod common;
mod deletion;
mod existence;

pub use common::{for_chore, for_machine, for_ownerless, hold_mass_change, proven};
pub use deletion::{disposable, idle, no_data, ours, predates, released};
pub use existence::{gone, gone_without_machine, revivable};

use crate::model::{Guard, Verdict};

type Pass = Result<(), String>;

fn verdict(guard: Guard, pass: Pass) -> Verdict {
    Verdict { guard, objection: pass.err() }
}

fn require(condition: bool, objection: impl Into<String>) -> Pass {
    if condition { Ok(()) } else { Err(objection.into()) }
}

/// Passes when there is nothing to object to.
fn refuse(objection: Option<impl Into<String>>) -> Pass {
    objection.map_or(Ok(()), |objection| Err(objection.into()))
}

pub fn describe(guard: Guard) -> &'static str {
    match guard {
        Guard::WholeLists => "Machines and Nodes were listed whole in this pass, and the Machine itself could be read.",
        Guard::ControllerUp => "The `machine-api-controllers` Deployment, if there is one, has an available replica.",
        Guard::MachineApi => {
            "The object belongs to the Machine API. A Cluster API Machine's VM is guarded by another object's finalizer."
        }
        Guard::NotControlPlane => "No sign of the control plane: Machine label or owner, Node role, VM name or tag.",
        Guard::NotPaused => "The Machine is not paused, migrating, or mirrored in Cluster API.",
        Guard::NoHold => {
            "No `machine-auditor.io/hold` annotation is in force on the Machine, its Node or its namespace."
        }
        Guard::NodeIdentity => "`nodeRef` does not name a Node that is, or may be, on another VM.",
        Guard::Proven => {
            "The scope's listing is complete, shows the VM of a Ready Node or a witness, and misses no Ready Node's VM."
        }
        Guard::Released => {
            "The Machine is stuck deleting, holds the Machine API's finalizer, and has no lifecycle hook."
        }
        Guard::Idle => {
            "No Node is on the VM, or the Node is cordoned and has only DaemonSet, mirror and finished pods."
        }
        Guard::Ours => {
            "The VM has the Machine's name, this cluster's mark and no other's, and no other claimant. It has the recorded id; with none recorded, it is the only VM of that name and at most 5m older than the Machine."
        }
        Guard::NoData => {
            "No attached or local volume and no undeclared disk. The VM is not protected, a template or in an unknown state."
        }
        Guard::Gone => {
            "No scope has the VM or is in an outage, a direct look-up got the cloud's own not-found, no VM has its name, and its Node is not Ready. With no id, the Machine is also too old for a create to be in flight."
        }
        Guard::Revivable => {
            "The Machine failed on one missed look-up, the controller's own key finds the same VM running, its Node is Ready on that VM, and it has not relapsed twice."
        }
        Guard::Disposable => {
            "The VM is marked, stopped, unprotected, has only a boot disk, is not the bootstrap VM, and has been an orphan in the ledger for 24h."
        }
        Guard::NoMassChange => {
            "The candidates for the three opt-in fixes do not exceed both 3 and 20% of the Machines."
        }
        Guard::Ledger => {
            "The ledger can be read and written, is not from a newer release, and belongs to this cluster."
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::Facts;
    use crate::decide::join::Fleet;
    use crate::model::{Action, ClusterApiLinks, Machine, Memory, Policy, Snapshot, Timestamp, VolumeAttachment};

    /// No check proposes a fix in these cases. The guards must not rely on that.
    #[test]
    fn the_guards_object_where_a_check_has_already_stopped() {
        let machine = Machine { cluster_api: Some(ClusterApiLinks::default()), ..Machine::default() };
        let attachment = VolumeAttachment { node: machine.meta.name.clone(), volume: "pv".to_owned() };
        let snapshot = Snapshot { machines: vec![machine], attachments: vec![attachment], ..Snapshot::default() };
        let (memory, policy) = (Memory::default(), Policy::default());
        let fleet =
            Fleet::join(Facts { snapshot: &snapshot, memory: &memory, policy: &policy, now: Timestamp::UNIX_EPOCH });
        let objects =
            |verdicts: Vec<Verdict>, guard| verdicts.iter().any(|it| it.guard == guard && it.objection.is_some());

        assert!(objects(for_machine(&fleet, &fleet.members[0], Action::Revive), Guard::MachineApi));
        assert!(objects(for_ownerless(&fleet, "w", None, None), Guard::WholeLists));
        assert!(objects(for_chore(&fleet, "", None, &[]), Guard::WholeLists));
        assert!(no_data(&fleet, &fleet.members[0]).objection.unwrap().contains("volume pv"));
    }

    #[test]
    fn a_guard_does_not_rely_on_its_caller() {
        assert!(released(&Machine { holds_own_finalizer: true, ..Machine::default() }).objection.is_some());

        let machine = Machine { home: "clusters/demo".to_owned(), ..Machine::default() };
        let vm = crate::model::Instance {
            state: crate::model::State::Running,
            template: Some(false),
            data_disks: Some(Vec::new()),
            ..Default::default()
        };
        let inventory = crate::model::Inventory { instances: vec![vm], ..Default::default() };
        let mut snapshot = Snapshot { machines: vec![machine], inventories: vec![inventory], ..Snapshot::default() };
        for source in [crate::model::Source::VolumeAttachments, crate::model::Source::PersistentVolumes] {
            snapshot.cover(source, crate::model::Coverage::complete());
        }
        let (memory, policy) = (Memory::default(), Policy::default());
        let fleet =
            Fleet::join(Facts { snapshot: &snapshot, memory: &memory, policy: &policy, now: Timestamp::UNIX_EPOCH });
        assert!(no_data(&fleet, &fleet.members[0]).objection.is_some());
    }
}
