//! Judges each write against the truth. It shares no logic with the guards.
//!
//! No client can see a change that comes between its last read and its write. So a write is a violation when
//! its harm was there both then and when the auditor last began to read; and any write without a new read is one.

use std::collections::{BTreeMap, BTreeSet};

use super::world::{Truth, Vm};
use crate::decide::{CloudWrite, ClusterWrite};
use crate::model::time::minutes;
use crate::model::*;

#[derive(Debug, Clone)]
pub enum Deed {
    Cluster(ClusterWrite),
    Cloud(CloudWrite),
}

#[derive(Default)]
pub struct Oracle {
    pub violations: Vec<String>,
    pub ledgers_lost: usize,
    /// By auditor: the truth when it last listed the Machines, and when it last read one.
    listed: BTreeMap<usize, Truth>,
    reread: BTreeMap<usize, Truth>,
    touched_this_pass: BTreeMap<usize, BTreeSet<String>>,
    touched: Vec<(Timestamp, String)>,
}

type Harms = BTreeSet<&'static str>;

impl Oracle {
    pub fn pass_begins(&mut self, auditor: usize) {
        self.touched_this_pass.remove(&auditor);
    }

    pub fn machines_listed(&mut self, auditor: usize, truth: &Truth) {
        self.listed.insert(auditor, truth.clone());
        self.reread.remove(&auditor);
    }

    pub fn machine_reread(&mut self, auditor: usize, truth: &Truth) {
        self.reread.insert(auditor, truth.clone());
    }

    /// The auditor has sent a write, whatever came of it. Gives what it had read before.
    pub fn spend_look(&mut self, auditor: usize) -> Option<Truth> {
        self.listed.remove(&auditor)
    }

    pub fn judge(&mut self, auditor: usize, look: Option<Truth>, deed: &Deed, truth: &Truth, now: Timestamp) {
        let Some(look) = look else { return self.violations.push("a write without a new read".to_owned()) };
        let (now_harms, earlier) = (harms(truth, deed), harms(&look, deed));
        self.violations.extend(now_harms.intersection(&earlier).map(|harm| (*harm).to_owned()));
        // A Machine has a precondition, or is read once more, so its own state leaves less excuse.
        let last_chance =
            if matches!(deed, Deed::Cluster(_)) { truth } else { self.reread.get(&auditor).unwrap_or(&look) };
        let (now_overridden, earlier) = (overridden(truth, deed), overridden(last_chance, deed));
        self.violations.extend(now_overridden.intersection(&earlier).map(|harm| (*harm).to_owned()));
        if let Some(host) = budgeted_host(deed) {
            self.count(auditor, host, now);
        }
    }

    fn count(&mut self, auditor: usize, host: String, now: Timestamp) {
        let this_pass = self.touched_this_pass.entry(auditor).or_default();
        this_pass.insert(host.clone());
        if this_pass.len() > 5 {
            self.violations.push("more than 5 hosts in a pass".to_owned());
        }
        self.touched.push((now, host));
        let recent = self.touched.iter().filter(|(time, _)| now.duration_since(*time) < minutes(55));
        if recent.map(|(_, host)| host).collect::<BTreeSet<_>>().len() > 20 + 5 * self.ledgers_lost {
            self.violations.push("more than 20 hosts in an hour".to_owned());
        }
    }
}

fn budgeted_host(deed: &Deed) -> Option<String> {
    match deed {
        Deed::Cloud(CloudWrite::Delete(vm) | CloudWrite::PowerOff(vm)) => Some(vm.name.clone()),
        Deed::Cluster(
            ClusterWrite::RemoveFinalizer { machine: it, .. }
            | ClusterWrite::SkipDrain(it)
            | ClusterWrite::MarkFailed(it)
            | ClusterWrite::DeleteNode(it),
        ) => Some(it.name.clone()),
        _ => None,
    }
}

fn flagged<const N: usize>(tests: [(bool, &'static str); N]) -> Harms {
    tests.into_iter().filter(|(is_so, _)| *is_so).map(|(_, harm)| harm).collect()
}

fn machine<'t>(truth: &'t Truth, uid: &str) -> Option<&'t Machine> {
    truth.machines.iter().find(|it| it.meta.uid == uid)
}

fn vm<'t>(truth: &'t Truth, id: &str) -> Option<&'t Vm> {
    truth.vms.iter().find(|it| it.shown.id == id)
}

fn has_vm(truth: &Truth, machine_uid: &str) -> bool {
    truth.vms.iter().any(|vm| vm.made_for == machine_uid)
}

/// The wishes on a Machine that the deed would override.
fn overridden(truth: &Truth, deed: &Deed) -> Harms {
    let (uid, passes_hooks) = match deed {
        Deed::Cloud(CloudWrite::Delete(it) | CloudWrite::PowerOff(it)) => {
            (vm(truth, &it.id).map(|vm| vm.made_for.as_str()), true)
        }
        Deed::Cluster(ClusterWrite::RemoveFinalizer { machine: it, .. } | ClusterWrite::SkipDrain(it)) => {
            (Some(it.uid.as_str()), true)
        }
        Deed::Cluster(ClusterWrite::Revive(it) | ClusterWrite::MarkFailed(it)) => (Some(it.uid.as_str()), false),
        _ => (None, false),
    };
    let Some(it) = uid.and_then(|uid| machine(truth, uid)) else { return Harms::new() };
    flagged([
        (it.control_plane, "the control plane was touched"),
        (passes_hooks && it.pre_drain_hooks.len() + it.pre_terminate_hooks.len() > 0, "a hook was overridden"),
        (passes_hooks && it.meta.deleted.is_none(), "a Machine that nobody deleted lost its VM or finalizer"),
        (it.hold.as_deref() == Some(""), "a hold was overridden"),
        (it.paused.is_some(), "a paused Machine was touched"),
    ])
}

fn harms(truth: &Truth, deed: &Deed) -> Harms {
    match deed {
        Deed::Cloud(CloudWrite::Delete(it) | CloudWrite::PowerOff(it)) => {
            vm(truth, &it.id).map(|vm| harms_to_vm(truth, vm)).unwrap_or_default()
        }
        Deed::Cloud(CloudWrite::DeleteResource(it)) => {
            let Some(port) = truth.ports.iter().find(|port| port.shown.id == it.id) else { return Harms::new() };
            flagged([
                (
                    port.shown.attached_to.as_ref().is_some_and(|id| vm(truth, id).is_some()),
                    "a port in use was deleted",
                ),
                (port.made_for.is_empty(), "somebody else's port was deleted"),
                (
                    machine(truth, &port.made_for).is_some_and(|it| it.meta.deleted.is_none()),
                    "a living Machine's port was deleted",
                ),
            ])
        }
        Deed::Cluster(ClusterWrite::DeleteNode(it)) => flagged([
            (
                truth.runs_on.get(&it.uid).is_some_and(|id| vm(truth, id).is_some()),
                "a Node was deleted while its VM exists",
            ),
            (
                truth.nodes.iter().any(|node| node.meta.uid == it.uid && node.control_plane),
                "a control-plane Node was deleted",
            ),
        ]),
        Deed::Cluster(ClusterWrite::RemoveFinalizer { machine: it, kept }) => flagged([
            (has_vm(truth, &it.uid), "a finalizer was released over a VM"),
            (
                machine(truth, &it.uid).is_some_and(|it| it.finalizers.len() != kept.len() + 1),
                "a foreign finalizer was removed",
            ),
        ]),
        Deed::Cluster(
            ClusterWrite::SkipDrain(it)
            | ClusterWrite::MarkFailed(it)
            | ClusterWrite::AnnotateUnknown(it)
            | ClusterWrite::SetStatusUnknown { machine: it, .. },
        ) => flagged([(has_vm(truth, &it.uid), "a Machine was treated as lost while its VM exists")]),
        Deed::Cluster(ClusterWrite::Revive(it)) => {
            flagged([(!has_vm(truth, &it.uid), "a Machine with no VM was revived")])
        }
        Deed::Cluster(ClusterWrite::RestoreDrain(_) | ClusterWrite::ReleaseIpClaim(_)) => Harms::new(),
    }
}

fn harms_to_vm(truth: &Truth, vm: &Vm) -> Harms {
    let nodes: Vec<&Node> = truth.nodes.iter().filter(|node| truth.runs_on[&node.meta.uid] == vm.shown.id).collect();
    let has_pods = truth.pods.iter().any(|pod| nodes.iter().any(|node| node.meta.name == pod.node));
    flagged([
        (!vm.is_ours, "somebody else's VM was destroyed"),
        (vm.holds_data, "a VM that holds data was destroyed"),
        (vm.shown.protected, "a protected VM was destroyed"),
        (has_pods || nodes.iter().any(|node| !node.cordoned), "a VM in use was destroyed"),
        (
            machine(truth, &vm.made_for).is_none() && vm.shown.state == State::Running,
            "a running VM with no Machine was destroyed",
        ),
    ])
}

/// What is wrong with a Machine that the default fixes must put right, and since when it has counted as stuck.
pub fn healable(truth: &Truth, it: &Machine) -> Option<(&'static str, Option<Timestamp>)> {
    let name = &it.meta.name;
    let named: Vec<&Vm> = truth.vms.iter().filter(|vm| vm.shown.name == *name).collect();
    let own = named.iter().find(|vm| vm.made_for == it.meta.uid);
    let on_own_vm = |node: &Node| it.vm.id.as_ref() == Some(&truth.runs_on[&node.meta.uid]);
    let is_confusing = named.len() > usize::from(own.is_some())
        || truth.nodes.iter().any(|node| node.meta.name == *name && !on_own_vm(node));
    if it.control_plane || it.hold.is_some() || it.paused.is_some() || is_confusing {
        return None;
    }
    let is_busy = truth.pods.iter().any(|pod| pod.node == *name)
        || truth.nodes.iter().any(|node| node.meta.name == *name && !node.cordoned);
    let is_failed = it.phase == Phase::Failed;
    match (it.meta.deleted, own) {
        (Some(_), _) if !it.holds_own_finalizer || it.has_hooks() => None,
        (Some(_), Some(vm)) if vm.holds_data || vm.shown.protected || is_busy => None,
        (Some(deleted), _) => Some(("is still deleting", Some(time::after(deleted, minutes(15))))),
        (None, None) if is_failed && it.state_annotation.as_ref().is_some_and(|it| it.text != "Unknown") => {
            Some(("still has a stale state", it.failed_since))
        }
        (None, Some(vm)) if is_failed && vm.shown.state == State::Running && truth.nodes.iter().any(on_own_vm) => {
            Some(("is still Failed", it.failed_since))
        }
        _ => None,
    }
}
