//! Each fix as its guards and its next write.

mod chores;
mod deletion;
mod records;

pub use chores::chores;
pub use deletion::{delete_instance, delete_node, delete_orphan, finish_without_vm, learned_ids};
pub use records::{mark_failed, mark_unknown, revive};

use super::guards;
use super::join::{Fleet, Member};
use super::permit::{ClusterWrite, Step};
use crate::model::{Action, Cleanup, Meta, Verdict};

pub struct Proposal {
    pub action: Action,
    pub verdicts: Vec<Verdict>,
    /// The incarnation of the VM that the fix is about.
    pub vm: String,
    pub(super) step: Option<Step>,
    pub is_last_step: bool,
    pub cloud_is_deleting: bool,
    pub machine: Option<Meta>,
    pub nodes: Vec<String>,
    pub cleanup: Option<Cleanup>,
}

impl Proposal {
    fn new(action: Action, verdicts: Vec<Verdict>, vm: impl Into<String>, step: Option<Step>) -> Self {
        Self {
            action,
            verdicts,
            vm: vm.into(),
            step,
            is_last_step: true,
            cloud_is_deleting: false,
            machine: None,
            nodes: Vec::new(),
            cleanup: None,
        }
    }

    /// A fix on a Machine: the common guards, then its own.
    fn on(fleet: &Fleet<'_>, member: &Member<'_>, action: Action, own: Vec<Verdict>, step: Option<Step>) -> Self {
        let mut verdicts = guards::for_machine(fleet, member, action);
        verdicts.extend(own);
        let vm = match member.seen() {
            Some(seen) => format!("{} {}", seen.instance.id, seen.instance.incarnation),
            None => member.vm_id.unwrap_or_default().to_owned(),
        };
        let nodes = member.possible_nodes.iter().map(|node| node.meta.name.clone()).collect();
        Self { machine: Some(member.machine.meta.clone()), nodes, ..Self::new(action, verdicts, vm, step) }
    }

    fn patch(fleet: &Fleet<'_>, member: &Member<'_>, action: Action, own: Vec<Verdict>, write: ClusterWrite) -> Self {
        Self::on(fleet, member, action, own, Some(Step::Cluster(write)))
    }

    pub fn is_held(&self) -> bool {
        self.verdicts.iter().any(|verdict| verdict.objection.is_some())
    }
}

/// What a fix does, and the guards that it needs beyond the common ones.
pub fn describe(action: Action) -> (&'static str, &'static [crate::model::Guard]) {
    use crate::model::Guard::{Disposable, Gone, Idle, NoData, NoMassChange, Ours, Released, Revivable};
    match action {
        Action::DeleteInstance => (
            "Deletes a deleting Machine's VM by its id, then the ports, NICs and boot disk that the provider would delete. The controller then finishes if it can.",
            &[Released, Idle, Ours, NoData],
        ),
        Action::SkipDrain => (
            "Sets `exclude-node-draining` on a deleting Machine whose VM is gone, so that the controller finishes its own cleanup. Takes it back if the VM reappears.",
            &[Released, Gone],
        ),
        Action::ReleaseFinalizer => (
            "Deletes the leftovers and the dead Node of a Machine whose VM is gone, then removes `machine.machine.openshift.io` and no other finalizer. It comes after `skip-drain`, unless that does not apply, is off or was refused.",
            &[Released, Gone],
        ),
        Action::MarkUnknown => (
            "Sets the state annotation, and the providerStatus state where there is one, to `Unknown`. The only fix allowed on the control plane.",
            &[Gone],
        ),
        Action::Revive => ("Takes a wrongly Failed Machine back to Running with a status patch.", &[Revivable]),
        Action::MarkFailed => (
            "Sets the phase of a Machine whose VM is gone to Failed. A MachineHealthCheck will then delete the Machine.",
            &[Gone, NoMassChange],
        ),
        Action::DeleteNode => ("Deletes a Node that has neither a Machine nor a VM.", &[Gone, NoMassChange]),
        Action::DeleteOrphan => {
            ("Deletes a stopped VM of this cluster that nothing claims.", &[Disposable, NoMassChange])
        }
    }
}
