//! The simulated world: what is true, what is stored, and what is going wrong.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::oracle::Oracle;
use crate::cluster::Document;
use crate::model::time::{after, hours};
use crate::model::*;

pub const CLUSTER: &str = "sim";

/// A VM as the cloud shows it, and what only the oracle knows about it.
#[derive(Clone)]
pub struct Vm {
    pub shown: Instance,
    /// The UID of the Machine that it was made for.
    pub made_for: String,
    pub is_ours: bool,
    pub holds_data: bool,
    /// The account that it is in.
    pub account: &'static str,
}

#[derive(Clone)]
pub struct Port {
    pub shown: Resource,
    pub made_for: String,
}

/// How the controller fails a Machine, after the five incidents.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    DeleteFailsOnNotFound,
    DeletesOnlyById,
    LeavesStateStale,
    NeedsItsNode,
    MissesOneLookup,
    /// It cannot reach the cloud for this Machine at all.
    BrokenSpec,
}

#[derive(Clone, Default)]
pub struct Truth {
    pub machines: Vec<Machine>,
    pub nodes: Vec<Node>,
    /// The VM that each Node really runs on, by the Node's UID.
    pub runs_on: BTreeMap<String, String>,
    pub pods: Vec<Pod>,
    pub attachments: Vec<VolumeAttachment>,
    pub local_volumes: Vec<LocalVolume>,
    pub ip_claims: Vec<IpClaim>,
    pub vms: Vec<Vm>,
    pub ports: Vec<Port>,
    pub namespace_hold: Option<String>,
    pub controller_is_down: bool,
    /// A VM that is being deleted never goes.
    pub is_cloud_stuck: bool,
}

/// What goes wrong for as long as it is set.
#[derive(Default)]
pub struct Faults {
    /// The chance, per call, of a passing fault, a stall, a change in the world or a crash.
    pub rate: f32,
    pub wrong_account: bool,
    pub login_rejected: bool,
    pub cloud: Option<TroubleKind>,
    pub resources: Option<TroubleKind>,
    pub failing: BTreeSet<Source>,
    pub malformed: BTreeSet<Source>,
    /// Ids and names that a direct look-up denies, or cannot answer for.
    pub denied: BTreeSet<String>,
    pub unanswered: BTreeSet<String>,
    /// Ids that the listing leaves out without a word.
    pub unlisted: BTreeSet<String>,
    /// Writes whose description starts so are refused, or accepted and ignored.
    pub refused: Vec<&'static str>,
    pub ignored: Vec<&'static str>,
}

/// Runs once, just before the first call whose description starts with the text.
pub type Trap = (&'static str, Box<dyn FnOnce(&mut World) + Send>);

pub struct World {
    pub now: Timestamp,
    pub random: fastrand::Rng,
    pub truth: Truth,
    pub bugs: BTreeMap<String, Bug>,
    pub has_health_check: bool,
    /// VMs must be powered off before they are deleted.
    pub is_two_step: bool,
    pub infrastructure: Option<Infrastructure>,
    pub secret_version: u32,
    pub documents: BTreeMap<Document, Value>,
    pub faults: Faults,
    /// In order: each is armed once the one before has sprung.
    pub traps: Vec<Trap>,
    pub oracle: Oracle,
    /// Every write that took effect on a Machine, Node, VM or port.
    pub writes: Vec<String>,
    pub calls: BTreeMap<&'static str, usize>,
    pub trace: Vec<String>,
    serial: u64,
}

pub fn scope(account: &str) -> Scope {
    let (namespace, secret) = (DEFAULT_NAMESPACE.to_owned(), "credentials".to_owned());
    Scope { provider: Provider::Openstack, namespace, secret, account: account.to_owned(), region: String::new() }
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self {
            now: "2026-01-05T10:00:00Z".parse().unwrap(),
            random: fastrand::Rng::with_seed(seed),
            truth: Truth::default(),
            bugs: BTreeMap::new(),
            has_health_check: false,
            is_two_step: false,
            infrastructure: Some(Infrastructure { name: CLUSTER.to_owned(), ..Infrastructure::default() }),
            secret_version: 0,
            documents: BTreeMap::new(),
            faults: Faults::default(),
            traps: Vec::new(),
            oracle: Oracle::default(),
            writes: Vec::new(),
            calls: BTreeMap::new(),
            trace: Vec::new(),
            serial: 0,
        }
    }

    pub fn note(&mut self, what: impl std::fmt::Display) {
        self.trace.push(format!("{} {what}", self.now.strftime("%d %H:%M:%S")));
    }

    pub fn advance(&mut self, duration: SignedDuration) {
        self.now = after(self.now, duration);
    }

    pub fn ago(&self, duration: SignedDuration) -> Option<Timestamp> {
        Some(after(self.now, -duration))
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.random.f32() < probability
    }

    pub fn unique(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}{}", self.serial)
    }

    fn meta(&mut self, namespace: &str, name: &str, created: Option<Timestamp>) -> Meta {
        let (uid, resource_version) = (self.unique("uid-"), self.unique(""));
        Meta { namespace: namespace.to_owned(), name: name.to_owned(), uid, resource_version, created, deleted: None }
    }

    pub fn has_machine(&self, name: &str) -> bool {
        self.truth.machines.iter().any(|it| it.meta.name == name)
    }

    /// For changing it: its resourceVersion moves on.
    pub fn machine(&mut self, name: &str) -> &mut Machine {
        let version = self.unique("");
        let machine = self.truth.machines.iter_mut().find(|it| it.meta.name == name).unwrap();
        machine.meta.resource_version = version;
        machine
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.truth.nodes.iter().any(|it| it.meta.name == name)
    }

    pub fn node(&mut self, name: &str) -> &mut Node {
        let version = self.unique("");
        let node = self.truth.nodes.iter_mut().find(|it| it.meta.name == name).unwrap();
        node.meta.resource_version = version;
        node
    }

    pub fn has_vm(&self, name: &str) -> bool {
        self.truth.vms.iter().any(|it| it.shown.name == name)
    }

    /// The oldest of that name.
    pub fn vm(&mut self, name: &str) -> &mut Vm {
        self.truth.vms.iter_mut().find(|it| it.shown.name == name).unwrap()
    }

    pub fn add_vm(&mut self, name: &str, made_for: &str, created: Option<Timestamp>) -> &mut Vm {
        let shown = Instance {
            id: self.unique("vm-"),
            name: name.to_owned(),
            state: State::Running,
            owned: Some(true),
            created,
            template: Some(false),
            data_disks: Some(Vec::new()),
            ..Instance::default()
        };
        self.truth.vms.push(Vm {
            shown,
            made_for: made_for.to_owned(),
            is_ours: true,
            holds_data: false,
            account: "main",
        });
        self.truth.vms.last_mut().unwrap()
    }

    pub fn add_node(&mut self, name: &str, vm_id: &str) -> &mut Node {
        let meta = self.meta("", name, Some(self.now));
        self.truth.runs_on.insert(meta.uid.clone(), vm_id.to_owned());
        let (machine, vm_id) = (Some(format!("{DEFAULT_NAMESPACE}/{name}")), Some(vm_id.to_owned()));
        self.truth.nodes.push(Node {
            meta,
            provider: Some(Provider::Openstack),
            vm_id,
            machine,
            ready: true,
            ..Node::default()
        });
        self.truth.nodes.last_mut().unwrap()
    }

    /// A pod that no drain can evict.
    pub fn add_pod(&mut self, node: &str) {
        let meta = self.meta("shop", "db", Some(self.now));
        self.truth.pods.push(Pod { meta, node: node.to_owned(), ..Pod::default() });
    }

    pub fn add_host(&mut self, name: &str) {
        self.add_host_at(name, self.ago(hours(48)));
    }

    /// A healthy Machine with its VM, port and Node.
    pub fn add_host_at(&mut self, name: &str, created: Option<Timestamp>) {
        let meta = self.meta(DEFAULT_NAMESPACE, name, created);
        let vm_id = self.add_vm(name, &meta.uid, created).shown.id.clone();
        let node_uid = self.add_node(name, &vm_id).meta.uid.clone();
        let port = Resource {
            kind: ResourceKind::Port,
            id: self.unique("port-"),
            name: format!("{name}-0"),
            named_for: Some(name.to_owned()),
            owned: true,
            other_cluster: None,
            attached_to: Some(vm_id.clone()),
            created,
        };
        let vm = VmFacts {
            provider: Some(Provider::Openstack),
            scope: Some(scope("main")),
            id: Some(vm_id.clone()),
            leftovers: vec![(port.kind, port.name.clone())],
            ..VmFacts::default()
        };
        self.truth.ports.push(Port { shown: port, made_for: meta.uid.clone() });
        self.truth.machines.push(Machine {
            meta,
            cluster: Some(CLUSTER.to_owned()),
            phase: Phase::Running,
            holds_own_finalizer: true,
            finalizers: vec![MACHINE_FINALIZER.to_owned()],
            node_ref: Some(NodeRef { name: name.to_owned(), uid: node_uid }),
            provider_id: Some(format!("openstack:///{vm_id}")),
            state_annotation: Some(RecordedState { text: "ACTIVE".to_owned(), meaning: State::Running }),
            vm,
            ..Machine::default()
        });
    }

    pub fn delete_machine(&mut self, name: &str, ago: SignedDuration) {
        let time = self.ago(ago);
        let machine = self.machine(name);
        machine.meta.deleted = machine.meta.deleted.or(time);
        machine.phase = Phase::Deleting;
    }

    /// As when an admin removes the finalizer.
    pub fn drop_machine(&mut self, name: &str) {
        self.truth.machines.retain(|it| it.meta.name != name);
    }

    pub fn drop_node(&mut self, name: &str) {
        self.truth.nodes.retain(|it| it.meta.name != name);
        self.truth.pods.retain(|it| it.node != name);
    }

    pub fn drop_vm_by_id(&mut self, id: &str) {
        self.truth.vms.retain(|it| it.shown.id != id);
        for port in self.truth.ports.iter_mut().filter(|it| it.shown.attached_to.as_deref() == Some(id)) {
            port.shown.attached_to = None;
        }
    }

    /// Destroys the VM, and lets its Node go quiet.
    pub fn lose_vm(&mut self, name: &str) {
        let id = self.vm(name).shown.id.clone();
        self.drop_vm_by_id(&id);
        self.run_kubelets();
    }

    /// Leaves the Machine as it is before its controller has recorded anything.
    pub fn forget_id(&mut self, name: &str) {
        self.drop_node(name);
        let machine = self.machine(name);
        (machine.vm.id, machine.provider_id, machine.node_ref, machine.state_annotation) = (None, None, None, None);
        if !machine.is_deleting() {
            machine.phase = Phase::Provisioning;
        }
    }

    pub fn fail_machine(&mut self, name: &str) {
        let now = self.now;
        let machine = self.machine(name);
        (machine.phase, machine.failed_since) = (Phase::Failed, Some(now));
        machine.error = Some("Can't find created instance.".to_owned());
    }

    pub fn attach_disk(&mut self, name: &str) {
        let vm = self.vm(name);
        vm.holds_data = true;
        vm.shown.data_disks.get_or_insert_default().push(Disk::new("pvc".to_owned(), false));
    }
}

pub fn hook() -> Vec<Hook> {
    vec![Hook { name: "Backup".to_owned(), owner: "backup-operator".to_owned() }]
}

pub fn unknown_state() -> RecordedState {
    RecordedState { text: UNKNOWN_STATE.to_owned(), meaning: State::Unknown }
}
