//! What is true in the simulated world, including what only the oracle knows.

use std::collections::BTreeMap;

use crate::model::*;

/// The one hold that has ended. Any other value is in force.
pub const ENDED_HOLD: &str = "2020-01-01T00:00:00Z";

/// An account that no credentials of the auditor's reach.
pub const UNREAD: &str = "unread";
/// Where the bare-metal servers are.
pub const RACK: &str = "rack";

/// What the API server hears from a VM that runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Kubelet {
    Ready,
    NotReady,
    CutOff,
}

#[derive(Clone)]
pub struct Vm {
    pub shown: Instance,
    /// Unique for ever, as an id need not be.
    pub serial: String,
    /// The UID of the Machine that it was made for.
    pub made_for: String,
    pub is_ours: bool,
    pub holds_data: bool,
    /// A retained volume that nothing is bound to. Only its Machine can tie that to the VM.
    pub holds_released_data: bool,
    /// The names of the volumes whose data is on it, bound or not.
    pub volumes: Vec<String>,
    pub stopped_at: Option<Timestamp>,
    /// The account that it is in.
    pub account: &'static str,
    pub kubelet: Kubelet,
}

#[derive(Clone)]
pub struct Port {
    pub shown: Resource,
    pub made_for: String,
    pub account: &'static str,
}

#[derive(Clone, Default)]
pub struct Truth {
    pub machines: Vec<Machine>,
    pub nodes: Vec<Node>,
    /// The serial of the VM that each Node really runs on, by the Node's UID.
    pub runs_on: BTreeMap<String, String>,
    pub pods: Vec<Pod>,
    pub attachments: Vec<VolumeAttachment>,
    pub local_volumes: Vec<LocalVolume>,
    pub ip_claims: Vec<IpClaim>,
    pub vms: Vec<Vm>,
    pub ports: Vec<Port>,
    pub metal_hosts: Vec<MetalHost>,
    pub health_check: Option<HealthCheck>,
    pub machine_set: Option<MachineSet>,
    pub namespace_hold: Option<String>,
    pub controller_is_down: bool,
    /// A VM that is being deleted never goes.
    pub is_cloud_stuck: bool,
}

impl Truth {
    pub fn machine(&self, uid: &str) -> Option<&Machine> {
        self.machines.iter().find(|machine| machine.meta.uid == uid)
    }

    pub fn vm_with_id(&self, id: &str) -> Option<&Vm> {
        self.vms.iter().find(|vm| vm.shown.id == id)
    }

    pub fn vm_of(&self, machine_uid: &str) -> Option<&Vm> {
        self.vms.iter().find(|vm| vm.made_for == machine_uid)
    }

    pub fn vm_under(&self, node_uid: &str) -> Option<&Vm> {
        let serial = self.runs_on.get(node_uid)?;
        self.vms.iter().find(|vm| vm.serial == *serial)
    }

    pub fn nodes_on<'t>(&'t self, vm: &'t Vm) -> impl Iterator<Item = &'t Node> {
        self.nodes
            .iter()
            .filter(|node| self.runs_on[&node.meta.uid] == vm.serial)
    }

    /// The very Node that the Machine was linked to.
    pub fn linked_node(&self, machine: &Machine) -> Option<&Node> {
        self.nodes.iter().find(|node| {
            machine
                .node_ref
                .as_ref()
                .is_some_and(|linked| linked.uid == node.meta.uid)
        })
    }

    pub fn is_up(&self, port: &Port) -> bool {
        let user = port.shown.attached_to.as_ref();
        user.and_then(|id| self.vm_with_id(id))
            .is_some_and(|vm| vm.shown.state == State::Running)
    }

    /// Whether anything that the auditor can read tells this VM from one that is gone.
    pub fn leaves_a_trace(&self, vm: &Vm) -> bool {
        let reports = |node: &Node| vm.shown.state == State::Running && !node.unreachable;
        let Some(machine) = self.machine(&vm.made_for) else {
            return vm.account != UNREAD || self.nodes_on(vm).any(reports);
        };
        let is_referenced = |node: &&Node| {
            let reference = machine.node_ref.as_ref();
            reference.is_some_and(|it| it.name == node.meta.name)
        };
        let mut its_nodes = self.nodes_on(vm).filter(is_referenced);
        if vm.account == UNREAD {
            let mut ports = self.ports.iter().filter(|it| it.made_for == vm.made_for);
            return has_copied_secret(machine)
                || its_nodes.any(reports)
                || ports.any(|port| port.account != UNREAD && self.is_up(port));
        }
        vm.account == RACK
            || vm.shown.name == machine.meta.name
            || machine.vm.id.as_ref() == Some(&vm.shown.id)
            || its_nodes.any(|node| node.vm_id.as_ref() == Some(&vm.shown.id) || reports(node))
    }

    pub fn is_busy(&self, node: &Node) -> bool {
        !node.cordoned || self.pods.iter().any(|pod| pod.node == node.meta.name)
    }
}

pub fn own(machine: &mut Machine) -> &mut OpenShiftFacts {
    match &mut machine.own {
        ApiFacts::OpenShift(facts) => facts,
        ApiFacts::ClusterApi(_) => panic!("{} is not OpenShift's", machine.meta.name),
    }
}

/// The Secret of a second project, which somebody has filled with the first one's credentials.
pub fn copied_secret() -> CredentialSource {
    CredentialSource::Secret("copied".to_owned())
}

pub fn has_copied_secret(machine: &Machine) -> bool {
    let scope = machine.vm.scope.as_ref();
    scope.is_some_and(|scope| scope.credential.source == copied_secret())
}
