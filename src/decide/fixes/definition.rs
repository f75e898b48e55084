//! The table of fixes. This is the only place that says which guards a fix needs.

use std::collections::BTreeSet;

use crate::decide::guards::guard_definition;
use crate::decide::join::{Form, Host, Target};
use crate::decide::reads::declared::Read;
use crate::model::Api;
use crate::model::Guard::{
    BareMetalOn, Chained, ControllerUp, Disposable, Down, FixableApi, Gone, HostReleased,
    HostRevivable, Idle, Ledger, NoData, NoHold, NoMassChange, NodeIdentity, NotControlPlane,
    NotPaused, Ours, Proven, Releasable, Replaceable, Revivable, WakesNothing, WholeLists,
    WithinNamespace,
};
use crate::model::{Action, Guard};

pub struct FixDefinition {
    pub action: Action,
    pub does: &'static str,
    guards: &'static [&'static [Guard]],
    /// What it reads to work out its steps.
    pub step_reads: &'static [Read],
}

impl FixDefinition {
    pub fn guards(&self) -> impl Iterator<Item = Guard> {
        self.guards
            .iter()
            .copied()
            .flatten()
            .copied()
            .chain([Ledger])
    }

    /// All that its guards and its steps read.
    pub fn reads(&self) -> BTreeSet<Read> {
        self.guards()
            .flat_map(|guard| guard_definition(guard).reads)
            .chain(self.step_reads)
            .copied()
            .collect()
    }
}

const ON_MACHINE: &[Guard] = &[
    WholeLists,
    ControllerUp,
    FixableApi,
    NotPaused,
    NoHold,
    NodeIdentity,
    Proven,
];
const ON_OWNERLESS: &[Guard] = &[
    WholeLists,
    ControllerUp,
    FixableApi,
    NoHold,
    NotControlPlane,
];
const ON_REPLACEMENT: &[Guard] = &[NotControlPlane, Replaceable, NoMassChange, WakesNothing];
/// A cleanup finishes or undoes a fix that has passed its own guards.
const ON_CLEANUP: &[Guard] = &[WholeLists, ControllerUp, NotPaused, NoHold];

pub fn fix_definition(action: Action) -> &'static FixDefinition {
    match action {
        Action::DeleteInstance => &FixDefinition {
            action: Action::DeleteInstance,
            does: "Deletes a deleting Machine's VM by its id, then the ports, NICs and boot disk that the provider would \
                   delete. The controller then finishes if it can.",
            guards: &[
                ON_MACHINE,
                &[
                    NotControlPlane,
                    Releasable,
                    Idle,
                    Ours,
                    NoData,
                    WakesNothing,
                ],
            ],
            step_reads: &[Read::Leftovers],
        },
        Action::SkipDrain => &FixDefinition {
            action: Action::SkipDrain,
            does: "Tells the controller to skip the drain of a deleting Machine whose VM is gone, so that it finishes its \
                   own cleanup. Takes that back if the host is there after all, unless a hold or a pause is set.",
            guards: &[
                ON_MACHINE,
                &[NotControlPlane, Releasable, Gone, WakesNothing],
            ],
            step_reads: &[],
        },
        Action::ReleaseFinalizer => &FixDefinition {
            action: Action::ReleaseFinalizer,
            does: "Deletes the leftovers and the dead Node of a Machine whose VM is gone, then removes its controller's \
                   finalizer and no other. It comes after `skip-drain`, unless that does not apply, is off or was refused.",
            guards: &[
                ON_MACHINE,
                &[NotControlPlane, Releasable, Gone, WakesNothing],
            ],
            step_reads: &[Read::Leftovers, Read::IpClaims],
        },
        Action::MarkUnknown => &FixDefinition {
            action: Action::MarkUnknown,
            does: "Sets the VM's state to `Unknown` wherever the Machine records it. It is the only fix that a daemon applies to \
                   the control plane.",
            guards: &[ON_MACHINE, &[Gone]],
            step_reads: &[],
        },
        Action::Revive => &FixDefinition {
            action: Action::Revive,
            does: "Takes a wrongly Failed Machine back to Running with a status patch.",
            guards: &[ON_MACHINE, &[NotControlPlane, Revivable, WakesNothing]],
            step_reads: &[],
        },
        Action::MarkFailed => &FixDefinition {
            action: Action::MarkFailed,
            does: "Sets the phase of a Machine whose VM is gone to Failed. A MachineHealthCheck will then delete the Machine.",
            guards: &[
                ON_MACHINE,
                &[NotControlPlane, Gone, NoMassChange, WakesNothing],
            ],
            step_reads: &[],
        },
        Action::MarkOutOfService => &FixDefinition {
            action: Action::MarkOutOfService,
            does: "Sets the taint `node.kubernetes.io/out-of-service` on the Node of a worker whose VM is off or gone, so that \
                   Kubernetes frees its pods and volumes. Takes its own taint off when the Node is Ready again.",
            guards: &[ON_MACHINE, &[NotControlPlane, Down, NoMassChange]],
            step_reads: &[],
        },
        Action::Replace => &FixDefinition {
            action: Action::Replace,
            does: "Deletes a worker Machine that has failed, was never made or has lost its VM, so that its MachineSet makes another. \
           `fix` follows the new Machine until it is Ready or has failed.",
            guards: &[ON_MACHINE, ON_REPLACEMENT, &[Gone]],
            step_reads: &[],
        },
        Action::Nudge => &FixDefinition {
            action: Action::Nudge,
            does: "Annotates a Machine, to wake a controller that has backed off from an obstacle which has since gone: a PodDisruptionBudget, or credentials that did not work.",
            guards: &[ON_CLEANUP, &[FixableApi, NotControlPlane, WakesNothing]],
            step_reads: &[],
        },
        Action::PauseHealthCheck => &FixDefinition {
            action: Action::PauseHealthCheck,
            does: "Pauses a stopped MachineHealthCheck that another fix would wake, as that fix's first step and under its guards. \
           Any auditor that has a fix switched on lifts that pause, and nobody else's, under the guards below.",
            guards: &[&[WholeLists, FixableApi, NoHold, WakesNothing]],
            step_reads: &[],
        },
        Action::DeleteNode => &FixDefinition {
            action: Action::DeleteNode,
            does: "Deletes a Node that has neither a Machine nor a VM.",
            guards: &[ON_OWNERLESS, &[Gone, NoMassChange]],
            step_reads: &[],
        },
        Action::DeleteOrphan => &FixDefinition {
            action: Action::DeleteOrphan,
            does: "Deletes a stopped VM of this cluster that nothing claims.",
            guards: &[ON_OWNERLESS, &[Proven, Disposable, NoMassChange]],
            step_reads: &[],
        },
    }
}

/// No cloud is asked, so these have no `proven`.
const ON_METAL: &[Guard] = &[
    WholeLists,
    ControllerUp,
    FixableApi,
    BareMetalOn,
    NotPaused,
    NoHold,
    NodeIdentity,
    NotControlPlane,
    WakesNothing,
];

/// The only two fixes on bare metal.
pub static METAL_FIXES: [FixDefinition; 2] = [RELEASE_ON_METAL, REVIVE_ON_METAL];

const RELEASE_ON_METAL: FixDefinition = FixDefinition {
    action: Action::ReleaseFinalizer,
    does: "On bare metal it only removes the finalizer, once the Machine's host has been released. The Node stays.",
    guards: &[ON_METAL, &[Releasable, HostReleased]],
    step_reads: &[],
};

const REVIVE_ON_METAL: FixDefinition = FixDefinition {
    action: Action::Revive,
    does: "On bare metal it does the same, once the controller would find the Machine's host again.",
    guards: &[ON_METAL, &[HostRevivable]],
    step_reads: &[],
};

const ON_CHAIN: &[Guard] = &[
    NotControlPlane,
    Releasable,
    Chained,
    WithinNamespace,
    WakesNothing,
];

/// The fixes that end the deletion of a Cluster API Machine on a VM.
pub static CLUSTER_API_FIXES: [FixDefinition; 3] = [
    FixDefinition {
        action: Action::DeleteInstance,
        does: "Under Cluster API it does the same, but deletes no ports, NICs or disks with credentials that several namespaces share.",
        guards: &[ON_MACHINE, ON_CHAIN, &[Idle, Ours, NoData]],
        step_reads: &[Read::Leftovers],
    },
    FixDefinition {
        action: Action::SkipDrain,
        does: "Under Cluster API it skips the wait for volumes too.",
        guards: &[ON_MACHINE, ON_CHAIN, &[Gone]],
        step_reads: &[],
    },
    FixDefinition {
        action: Action::ReleaseFinalizer,
        does: "Under Cluster API it removes the finalizers one at a time, starting with the provider's object, and gives the controllers a moment after each. \
               It deletes a provider's object if no controller ever will. It does not delete the Node.",
        guards: &[ON_MACHINE, ON_CHAIN, &[Gone]],
        step_reads: &[Read::Leftovers],
    },
];

/// The other forms of `replace`.
pub static REPLACEMENTS: [FixDefinition; 3] = [
    FixDefinition {
        action: Action::Replace,
        does: "A VM that is still there goes with its Machine.",
        guards: &[ON_MACHINE, ON_REPLACEMENT, &[Ours, NoData]],
        step_reads: &[],
    },
    FixDefinition {
        action: Action::Replace,
        does: "Under Cluster API it does the same.",
        guards: &[
            ON_MACHINE,
            ON_REPLACEMENT,
            &[Chained, WithinNamespace, Gone],
        ],
        step_reads: &[],
    },
    FixDefinition {
        action: Action::Replace,
        does: "Under Cluster API too, a VM that is still there goes with its Machine.",
        guards: &[
            ON_MACHINE,
            ON_REPLACEMENT,
            &[Chained, WithinNamespace, Ours, NoData],
        ],
        step_reads: &[],
    },
];

pub const RELEASE_ON_METAL3: FixDefinition = FixDefinition {
    does: "Under Metal3 it releases the Metal3Machine and then the Machine, once the host has been released.",
    guards: &[ON_METAL, &[Releasable, Chained, HostReleased]],
    ..RELEASE_ON_METAL
};

/// The form of the fix that applies to this target.
pub fn fix_definition_for(action: Action, target: Target<'_>) -> &'static FixDefinition {
    if let Some(host) = target.host().filter(|_| action == Action::Replace) {
        let [with_vm, chain_without_vm, chain_with_vm] = &REPLACEMENTS;
        return match (host.machine.api(), host.seen()) {
            (Api::MachineApi, None) => fix_definition(action),
            (Api::MachineApi, Some(_)) => with_vm,
            (Api::ClusterApi, None) => chain_without_vm,
            (Api::ClusterApi, Some(_)) => chain_with_vm,
        };
    }
    let own_forms: &[FixDefinition] = match target.host().map(Host::form) {
        None | Some(Form::OpenShiftVm | Form::ClusterApiUnknownProvider) => &[],
        Some(Form::OpenShiftMetal) => &METAL_FIXES,
        Some(Form::ClusterApiVm) => &CLUSTER_API_FIXES,
        Some(Form::ClusterApiMetal) => &[RELEASE_ON_METAL3],
    };
    // A fix that a form lacks is never applied to it, but its guards still judge the advice to do the same by hand.
    let own = own_forms.iter().find(|fix| fix.action == action);
    own.unwrap_or(fix_definition(action))
}

pub const LEFTOVERS: FixDefinition = FixDefinition {
    action: Action::DeleteInstance,
    does: "Deletes what was noted beside a VM, once that VM is gone.",
    guards: &[ON_CLEANUP, &[Gone]],
    step_reads: &[Read::Leftovers],
};

pub const RESTORE_DRAIN: FixDefinition = FixDefinition {
    action: Action::SkipDrain,
    does: "Takes back the auditor's own skipping of a drain.",
    // A controller that is down would delete the VM undrained as soon as it is back.
    guards: &[&[WholeLists, NotPaused, NoHold]],
    step_reads: &[],
};

pub const BACK_IN_SERVICE: FixDefinition = FixDefinition {
    action: Action::MarkOutOfService,
    does: "Takes the auditor's own taint off a Node that is Ready again.",
    guards: &[&[WholeLists, NoHold]],
    step_reads: &[],
};
