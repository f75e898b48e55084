//! One Machine, joined with its Node and its VM.

use super::scope_view::{ScopeView, Seen};
use super::waiver::Waiver;
use crate::model::CloudVm;
use crate::model::{
    Api, CloudError, Fate, Key, Machine, MetalHost, Node, Object, ObjectKind, Phase, RecordedState,
    State, Statement, Timestamp,
};

pub struct Host<'a> {
    pub machine: &'a Machine,
    /// The index of its scope among the cluster's.
    pub scope: Option<usize>,
    /// Why the credentials that the Machine itself names do not work.
    pub credentials_error: Option<&'a CloudError>,
    /// Recorded on the Machine, or else learned into the ledger.
    pub vm_id: Option<&'a str>,
    pub vm: Vm<'a>,
    /// Present on bare metal, unless an inventory file speaks for the host.
    pub metal: Option<Metal<'a>>,
    pub node: Option<&'a Node>,
    /// Every Node that might be on its VM: by providerID, by `nodeRef` or by name.
    pub possible_nodes: Vec<&'a Node>,
    /// The Node that `nodeRef` names, when that Node is on another VM.
    pub reused_node: Option<&'a Node>,
    /// The Nodes were read whole, so no Node here means no Node.
    pub nodes_known: bool,
    /// The auditor has only just deleted its VM, so its Node may rightly still say Ready.
    pub just_lost_vm: bool,
    /// Its scope is believed, but shows no VM of any Machine that names the same credentials.
    pub lacks_proof: bool,
    /// Its scope denies its VM, and its kubelet or its port says that the VM runs.
    pub is_out_of_sight: bool,
    pub waiver: Option<Waiver<'a>>,
}

/// Which API a Machine is of, and what it runs on. That decides which fixes it has.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    OpenShiftVm,
    OpenShiftMetal,
    ClusterApiVm,
    ClusterApiMetal,
    ClusterApiUnknownProvider,
}

pub enum Vm<'a> {
    Present(Seen<'a>),
    Absent,
    Unknown(String),
}

#[derive(Clone, Copy)]
pub enum Metal<'a> {
    /// Its host was not collected.
    Unread,
    /// It has taken none yet.
    Unassigned,
    Its(&'a MetalHost),
    /// The host that it names is free, or is another's.
    Reassigned(&'a MetalHost),
    /// A host has the name, and another UID.
    Replaced(&'a MetalHost),
    /// No host has the name. The server may be running all the same.
    Gone,
}

impl<'a> Host<'a> {
    pub fn seen(&self) -> Option<Seen<'a>> {
        match self.vm {
            Vm::Present(seen) => Some(seen),
            Vm::Absent | Vm::Unknown(_) => None,
        }
    }

    pub fn in_cloud(&self) -> CloudVm<'a> {
        let recorded = CloudVm {
            scope: self.machine.vm.scope.as_ref(),
            id: self.vm_id.or(self.machine.recorded_vm_id()),
        };
        match self.seen().map(Seen::in_cloud) {
            _ if self.machine.metal.is_some() => CloudVm::default(),
            Some(seen) => CloudVm {
                scope: seen.scope.or(recorded.scope),
                ..seen
            },
            None => recorded,
        }
    }

    pub fn vm_state(&self) -> Option<State> {
        self.seen().map(|seen| seen.state())
    }

    pub fn form(&self) -> Form {
        let is_known_provider = self.machine.chain().is_some();
        match (self.machine.api(), self.metal) {
            (Api::MachineApi, None) => Form::OpenShiftVm,
            (Api::MachineApi, Some(_)) => Form::OpenShiftMetal,
            (Api::ClusterApi, None) if is_known_provider => Form::ClusterApiVm,
            (Api::ClusterApi, None) => Form::ClusterApiUnknownProvider,
            (Api::ClusterApi, Some(_)) => Form::ClusterApiMetal,
        }
    }

    pub fn own_metal_host(&self) -> Option<&'a MetalHost> {
        match self.metal? {
            Metal::Its(host) => Some(host),
            _ => None,
        }
    }

    /// Its bare-metal host is being remediated or serviced, so a dark host and a missing Node are to be expected.
    pub fn is_under_repair(&self) -> bool {
        self.machine
            .metal
            .as_ref()
            .is_some_and(|claim| claim.is_in_remediation)
            || self
                .own_metal_host()
                .is_some_and(|host| host.is_servicing || host.is_remediated())
    }

    pub fn vm_is_absent(&self) -> bool {
        matches!(self.vm, Vm::Absent)
    }

    /// Its VM is stopped or in error, and no Node on it says otherwise.
    pub fn is_down(&self) -> bool {
        self.seen().is_some_and(|seen| seen.state().is_down()) && !self.kubelet_reports()
    }

    pub fn kubelet_reports(&self) -> bool {
        self.node.is_some_and(Node::kubelet_reports)
    }

    /// By the strict join: the Node is on its VM, or is the very one that `nodeRef` names.
    pub fn is_linked_to(&self, node: &Node) -> bool {
        let own_vm = self
            .vm_id
            .or(self.seen().map(|seen| seen.instance.id.as_str()));
        let is_referenced = self.machine.node_ref.as_ref().is_some_and(|reference| {
            reference.name == node.meta.name
                && (reference.uid.is_empty() || reference.uid == node.meta.uid)
        });
        match node.vm_id.as_deref().zip(own_vm) {
            Some((its, own)) => its == own,
            None => is_referenced,
        }
    }

    /// Its scope was listed whole, and lacks only the proof that it is the right place for this Machine.
    pub fn is_unproven_in(&self, view: &ScopeView<'_>) -> bool {
        view.is_only_unproven() || self.lacks_proof
    }

    pub fn is_shutting_down(&self) -> bool {
        self.seen()
            .is_some_and(|seen| seen.instance.is_shutting_down())
    }

    pub fn is_vouched_for(&self, view: &ScopeView<'_>) -> bool {
        self.is_unproven_in(view) && self.waiver.is_some_and(|waiver| waiver.vouches_for(view))
    }

    /// As [`ScopeView::doubt_about`], where a person's word can stand for the scope's proof.
    pub fn doubt_about(&self, view: &ScopeView<'_>, key: &Key) -> Option<String> {
        if self.is_vouched_for(view) {
            view.doubt_about_answer(key)
        } else if self.lacks_proof {
            Some(format!(
                "{} shows no VM of any Machine that names the same credentials",
                view.inventory.name()
            ))
        } else {
            view.doubt_about(key)
        }
    }

    pub fn node_is_ready(&self) -> bool {
        self.node.is_some_and(|node| node.ready)
    }

    /// `nodeRef` names a Node that is known not to be there.
    pub fn lost_its_node(&self) -> bool {
        self.nodes_known && self.machine.node_ref.is_some() && self.node.is_none()
    }

    /// When its Node stopped being Ready.
    pub fn quiet_since(&self) -> Option<Timestamp> {
        self.node.filter(|node| !node.ready)?.ready_changed
    }

    /// Its Node is not Ready, as the Node itself says or, where Nodes were not read, its controller.
    pub fn has_unready_node(&self) -> bool {
        match self.node {
            Some(node) => !node.ready,
            None => !self.nodes_known && self.machine.reported_unready().is_some(),
        }
    }

    /// It has joined, and is Ready.
    pub fn is_well(&self) -> bool {
        let is_said_ready = !self.nodes_known && !self.has_unready_node();
        let has_joined = self.machine.node_ref.is_some() && (self.node_is_ready() || is_said_ready);
        has_joined || (self.machine.needs_no_node() && self.machine.phase == Phase::Running)
    }

    /// What its provider says has become of its VM, where neither the cloud nor a kubelet says otherwise. No write rests on it.
    pub fn fate(&self) -> Option<&'a (Fate, Statement)> {
        let is_unknown =
            matches!(self.vm, Vm::Unknown(_)) && self.metal.is_none() && !self.kubelet_reports();
        let has_run = self.machine.node_ref.is_some() || self.machine.phase == Phase::Running;
        self.machine
            .cluster_api()?
            .fate
            .as_deref()
            .filter(|_| is_unknown && has_run)
    }

    pub fn said_to_be(&self, wanted: Fate) -> Option<&'a Statement> {
        self.fate()
            .filter(|(fate, _)| *fate == wanted)
            .map(|(_, said)| said)
    }

    /// Its controller says that it cannot reach its Node's cluster.
    pub fn cut_off(&self) -> Option<&'a Statement> {
        self.machine.cluster_api()?.cut_off.as_deref()
    }

    pub fn zone(&self) -> Option<&'a str> {
        self.machine.zone().or(self.node.and_then(Node::zone))
    }

    /// It has served, and its Node does not now, as against a fault of its records alone.
    pub fn is_out(&self) -> bool {
        let has_lost_its_vm = self.is_down() || self.vm_is_absent() || self.fate().is_some();
        self.machine.node_ref.is_some()
            && !self.node_is_ready()
            && (self.has_unready_node() || has_lost_its_vm)
    }

    /// It should be serving, and some record says that it is not.
    pub fn is_failing(&self) -> bool {
        let should_serve = matches!(
            self.machine.phase,
            Phase::Running | Phase::Unknown | Phase::Failed
        ) || (self.machine.phase == Phase::Deleting
            && !self.machine.is_deleting());
        let is_in_doubt = self.is_down()
            || self.vm_is_absent()
            || self.fate().is_some()
            || self.cut_off().is_some();
        should_serve && (!self.is_well() || is_in_doubt || self.machine.phase == Phase::Failed)
    }

    /// With the cloud unread, its provider's record that its VM is stopped or in error. It serves only to explain.
    pub fn recorded_as_down(&self) -> Option<&'a RecordedState> {
        let is_unknown = matches!(self.vm, Vm::Unknown(_)) && !self.kubelet_reports();
        self.machine
            .recorded_state()
            .filter(|state| is_unknown && state.meaning.is_down())
    }

    /// Its Ready Node's name and VM id: that VM must exist.
    pub fn ready_vm(&self) -> Option<(&'a str, &'a str)> {
        let node = self.node.filter(|node| node.ready && !self.just_lost_vm)?;
        // A Node that only has the old name, and no providerID yet, may be on any VM.
        let is_linked = self
            .machine
            .node_ref
            .as_ref()
            .is_some_and(|linked| linked.uid == node.meta.uid);
        let recorded = if is_linked {
            self.machine.vm.id.as_deref()
        } else {
            None
        };
        Some((&node.meta.name, node.vm_id.as_deref().or(recorded)?))
    }

    /// Its Nodes were not read, and its controller says that its Node is Ready.
    pub fn is_reported_ready(&self) -> bool {
        self.machine.reported_ready() && !self.nodes_known
    }

    /// The id of its VM, if the cluster has reason to say that it runs.
    pub fn vouches_for(&self) -> Option<&'a str> {
        match self.ready_vm() {
            Some((_, id)) => Some(id),
            None => {
                if self.is_reported_ready() {
                    self.machine.vm.id.as_deref()
                } else {
                    None
                }
            }
        }
    }

    /// The names that a Node on its VM has, or would have.
    pub fn node_names(&self) -> Vec<&'a str> {
        let present = self.possible_nodes.iter().map(|node| &node.meta.name);
        let referenced = self.machine.node_ref.iter().map(|node| &node.name);
        present
            .chain(referenced)
            .chain([&self.machine.meta.name])
            .map(String::as_str)
            .collect()
    }

    /// Some health check may count it as unhealthy.
    pub fn may_be_unhealthy(&self) -> bool {
        !self.is_well() || self.machine.is_condemned() || self.machine.has_failed_health_check()
    }

    /// What else a person may call its Machine: its Node, present or gone, its VM's id, or its BareMetalHost.
    pub fn aliases(&self) -> impl Iterator<Item = &'a String> {
        let machine = self.machine;
        let present = self.node.map(|node| &node.meta.name);
        let referenced = machine.node_ref.as_ref().map(|node| &node.name);
        let metal = self.own_metal_host().map(|own| &own.meta.name);
        [present, referenced, machine.vm.id.as_ref(), metal]
            .into_iter()
            .flatten()
    }

    /// None: the VM's disks were not read.
    pub fn foreign_disks(&self) -> Option<Vec<&'a str>> {
        self.seen()?.instance.foreign_disks(&self.machine.vm)
    }

    pub fn object(&self) -> Object {
        let machine = self.machine;
        let kind = if machine.is_stand_in() {
            ObjectKind::Resource
        } else {
            ObjectKind::Machine
        };
        Object {
            namespace: machine.meta.namespace.clone(),
            api: Some(machine.api()),
            cluster: machine.cluster.clone(),
            ..Object::new(kind, &machine.meta.name, machine.meta.key())
        }
    }
}
