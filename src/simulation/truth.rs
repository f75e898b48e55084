//! What is true in the simulated world, including what only the oracle knows.

use std::collections::BTreeMap;

use crate::model::*;

/// The one hold that has ended. Any other value is in force.
pub const ENDED_HOLD: &str = "2020-01-01T00:00:00Z";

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
}

#[derive(Clone)]
pub struct Port {
    pub shown: Resource,
    pub made_for: String,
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
    pub health_check: Option<HealthCheck>,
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
