//! The simulated world: what is true, what is stored, and what is going wrong.

use crate::model::Labels;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::oracle::Oracle;
use super::truth::{Kubelet, Port, Truth, Vm, own};
use crate::clouds::split_provider_id;
use crate::kube::Document;
use crate::model::time::{after, hours};
use crate::model::*;

pub const CLUSTER: &str = "sim";
pub const FINALIZER: &str = "machine.machine.openshift.io";
/// A label by which a storage driver pins its volumes.
pub const DRIVER_LABEL: &str = "storage.example.com/node";

/// What a host's Node is called.
#[derive(Clone, Copy, Debug)]
pub enum Naming {
    LikeMachine,
    /// Its hostname, which is not the Machine's name, and a domain.
    HostnameWithDomain,
    /// After its address, which a later host can be given.
    LikeAddress,
}

/// A cloud's providerID for a VM of this name and number.
pub type IdForm = fn(&str, u64) -> String;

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

/// What goes wrong for as long as it is set.
#[derive(Default)]
pub struct Faults {
    /// The chance, per call, of a passing fault, a stall, a change in the world or a crash.
    pub rate: f32,
    pub wrong_account: bool,
    pub login_rejected: bool,
    pub cloud: Option<CloudErrorKind>,
    pub resources: Option<CloudErrorKind>,
    pub failing: BTreeSet<Kind>,
    /// These are listed, and the read of one of them meets this error.
    pub failing_by_name: BTreeMap<Kind, crate::kube::ReadError>,
    pub malformed_by_name: BTreeSet<Kind>,
    /// These fail too, but only once the request's deadline has passed.
    pub hanging: BTreeSet<Kind>,
    pub malformed: BTreeSet<Kind>,
    /// Ids and names that a direct look-up denies, or cannot answer for.
    pub denied: BTreeSet<String>,
    pub unanswered: BTreeSet<String>,
    /// Ids that the listing leaves out without a word.
    pub unlisted: BTreeSet<String>,
    /// As on vSphere and oVirt, only a look-up shows a VM's disks.
    pub lists_no_disks: bool,
    /// Ids in a folder that the credentials cannot see: neither the listing nor a look-up shows them.
    pub hidden: BTreeSet<String>,
    /// Writes whose description starts so are refused, accepted and ignored, or always in conflict.
    pub refused: Vec<&'static str>,
    pub ignored: Vec<&'static str>,
    pub conflicting: Vec<&'static str>,
    /// These work, and their answers are lost.
    pub unacknowledged: Vec<&'static str>,
    /// A controller rewrites every deleting Machine's status between any two calls.
    pub rewrites_status: bool,
    pub refuses_history: bool,
    /// The next call of this name never returns.
    pub fatal_call: Option<&'static str>,
}

/// Something that happens to the host of this name.
pub type Change = fn(&mut World, &str);

/// Runs once, just before the first call whose description starts with the text.
pub type Trap = (&'static str, Box<dyn FnOnce(&mut World) + Send>);

pub struct World {
    pub now: Timestamp,
    pub random: fastrand::Rng,
    pub truth: Truth,
    pub bugs: BTreeMap<String, Bug>,
    /// VMs must be powered off before they are deleted.
    pub is_two_step: bool,
    pub naming: Naming,
    /// How long a Node stays Ready after its VM has stopped or gone.
    pub node_lag: SignedDuration,
    /// By UID, when each Node that is still Ready was last heard from.
    pub last_heard: BTreeMap<String, Timestamp>,
    /// A VM's id follows from its name.
    pub reuses_ids: bool,
    pub id_form: Option<IdForm>,
    pub has_ip_claims: bool,
    /// The role lists Machines in their usual namespace only.
    pub has_narrow_role: bool,
    pub may_patch_machines: bool,
    /// How many more Machines the MachineSet makes, and whether each fails before it has a VM.
    pub successors_left: usize,
    pub successors_fail: bool,
    /// As no real controller does, this one leaves a VM that holds data, so that the auditor gets to judge it.
    pub spares_data: bool,
    /// Each asks one running auditor to stop.
    pub signals: Vec<tokio::sync::watch::Sender<bool>>,
    /// A monotonic clock beside `now`.
    pub uptime: SignedDuration,
    /// The hostname and Node name of each host, by its Machine's name.
    pub names: BTreeMap<String, (String, String)>,
    pub infrastructure: Option<Infrastructure>,
    pub secret_version: u32,
    pub documents: BTreeMap<Document, Value>,
    pub history: Option<Value>,
    /// Every approval that the person has given, to be replayed.
    pub approvals: Vec<Approval>,
    pub faults: Faults,
    /// In order: each is armed once the one before has sprung.
    pub traps: Vec<Trap>,
    pub oracle: Oracle,
    /// Every write that took effect on a Machine, Node, VM or port.
    pub writes: Vec<String>,
    pub calls: BTreeMap<&'static str, usize>,
    /// The destructive commands that were printed, and tried out.
    pub commands_run: Vec<&'static str>,
    pub trace: Vec<String>,
    serial: u64,
}

pub fn scope(account: &str) -> Scope {
    let source = CredentialSource::Secret("credentials".to_owned());
    Scope {
        location: Location {
            provider: Provider("openstack"),
            account: account.to_owned(),
            region: String::new(),
        },
        credential: Credential {
            namespace: DEFAULT_NAMESPACE.to_owned(),
            source,
        },
    }
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self {
            now: "2026-01-05T10:00:00Z".parse().unwrap(),
            random: fastrand::Rng::with_seed(seed),
            truth: Truth::default(),
            bugs: BTreeMap::new(),
            is_two_step: false,
            naming: Naming::LikeMachine,
            node_lag: SignedDuration::ZERO,
            last_heard: BTreeMap::new(),
            reuses_ids: false,
            id_form: None,
            has_ip_claims: false,
            has_narrow_role: false,
            may_patch_machines: true,
            successors_left: 8,
            successors_fail: false,
            spares_data: true,
            signals: Vec::new(),
            uptime: SignedDuration::ZERO,
            names: BTreeMap::new(),
            infrastructure: Some(Infrastructure {
                name: CLUSTER.to_owned(),
                ..Infrastructure::default()
            }),
            secret_version: 0,
            documents: BTreeMap::new(),
            history: None,
            approvals: Vec::new(),
            faults: Faults::default(),
            traps: Vec::new(),
            oracle: Oracle::default(),
            writes: Vec::new(),
            calls: BTreeMap::new(),
            commands_run: Vec::new(),
            trace: Vec::new(),
            serial: 0,
        }
    }

    pub fn note(&mut self, what: impl std::fmt::Display) {
        self.trace
            .push(format!("{} {what}", self.now.strftime("%d %H:%M:%S")));
    }

    pub fn advance(&mut self, duration: SignedDuration) {
        self.now = after(self.now, duration);
        self.uptime += duration;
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
        Meta {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            uid,
            resource_version,
            created,
            deleted: None,
        }
    }

    pub fn has_machine(&self, name: &str) -> bool {
        self.truth.machines.iter().any(|it| it.meta.name == name)
    }

    /// For changing it: its resourceVersion moves on.
    pub fn machine(&mut self, name: &str) -> &mut Machine {
        let version = self.unique("");
        let machine = self
            .truth
            .machines
            .iter_mut()
            .find(|it| it.meta.name == name)
            .unwrap();
        machine.meta.resource_version = version;
        machine
    }

    /// Here and below, a Node goes by the name of the Machine that it was made for.
    pub fn node_name(&self, host: &str) -> String {
        self.names
            .get(host)
            .map_or(host, |(_, node)| node)
            .to_owned()
    }

    pub fn has_node(&self, host: &str) -> bool {
        let name = self.node_name(host);
        self.truth.nodes.iter().any(|node| node.meta.name == name)
    }

    pub fn node(&mut self, host: &str) -> &mut Node {
        let (version, name) = (self.unique(""), self.node_name(host));
        let node = self
            .truth
            .nodes
            .iter_mut()
            .find(|node| node.meta.name == name)
            .unwrap();
        node.meta.resource_version = version;
        node
    }

    pub fn has_vm(&self, name: &str) -> bool {
        self.truth.vms.iter().any(|it| it.shown.name == name)
    }

    /// The oldest of that name.
    pub fn vm(&mut self, name: &str) -> &mut Vm {
        self.truth
            .vms
            .iter_mut()
            .find(|it| it.shown.name == name)
            .unwrap()
    }

    pub fn add_vm(&mut self, name: &str, made_for: &str, created: Option<Timestamp>) -> &mut Vm {
        let serial = self.unique("vm-");
        let (id, incarnation) = if self.reuses_ids {
            (format!("vm/{name}"), serial.clone())
        } else if let Some(id_form) = self.id_form {
            let (_, id) = split_provider_id(&id_form(name, self.serial));
            (id.unwrap(), String::new())
        } else {
            (serial.clone(), String::new())
        };
        let shown = Instance {
            id,
            incarnation,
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
            serial,
            holds_data: false,
            holds_released_data: false,
            volumes: Vec::new(),
            stopped_at: None,
            account: "main",
            kubelet: Kubelet::Ready,
        });
        self.truth.vms.last_mut().unwrap()
    }

    pub fn add_node(&mut self, host: &str, vm_id: &str) -> &mut Node {
        let meta = self.meta("", &self.node_name(host), Some(self.now));
        let serial = self
            .truth
            .vm_with_id(vm_id)
            .map_or(vm_id, |vm| &vm.serial)
            .to_owned();
        let hostname = self
            .names
            .get(host)
            .map_or(host, |(hostname, _)| hostname)
            .to_owned();
        let labels = [
            ("kubernetes.io/hostname", &hostname),
            (DRIVER_LABEL, &format!("disk-of-{serial}")),
        ];
        self.truth.runs_on.insert(meta.uid.clone(), serial);
        self.truth.nodes.push(Node {
            meta,
            provider: Some(Provider("openstack")),
            vm_id: Some(vm_id.to_owned()),
            labels: labels
                .into_iter()
                .map(|(key, value)| (key.to_owned(), value.clone()))
                .collect::<Labels>()
                .into(),
            hostname: Some(hostname),
            machine: Some(MachineRef {
                api: Api::MachineApi,
                path: NamespacedName::new(DEFAULT_NAMESPACE, host),
            }),
            ready: true,
            ..Node::default()
        });
        self.truth.nodes.last_mut().unwrap()
    }

    /// A pod that no drain can evict.
    pub fn add_pod(&mut self, host: &str) {
        let meta = self.meta("shop", "db", Some(self.now));
        self.truth.pods.push(Pod {
            meta,
            node: self.node_name(host),
            ..Pod::default()
        });
    }

    /// A volume on the disk of the VM under this Node, pinned by its hostname or by a driver's own label.
    pub fn add_local_volume(&mut self, host: &str, by_hostname: bool, bound: bool) {
        let key = if by_hostname {
            "kubernetes.io/hostname"
        } else {
            DRIVER_LABEL
        };
        let node = self.node(host).clone();
        let Some(value) = node.labels.unpacked().remove(key) else {
            return;
        };
        let labels = Selector(vec![Expression::Equal(key.to_owned(), value.clone())]);
        let terms = vec![AffinityTerm {
            labels,
            fields: Selector::default(),
        }];
        let (name, created) = (self.unique("pv-"), Some(self.now));
        self.truth.local_volumes.push(LocalVolume {
            name: name.clone(),
            hosts: vec![value],
            terms,
            on_host_disk: by_hostname,
            bound,
            created,
        });
        let serial = &self.truth.runs_on[&node.meta.uid];
        for vm in self.truth.vms.iter_mut().filter(|vm| vm.serial == *serial) {
            vm.volumes.push(name.clone());
            *(if bound {
                &mut vm.holds_data
            } else {
                &mut vm.holds_released_data
            }) = true;
        }
    }

    fn choose_names(&mut self, host: &str) -> String {
        let is_free = |name: &String| self.truth.nodes.iter().all(|node| node.meta.name != *name);
        let (hostname, node) = match self.naming {
            Naming::LikeMachine => (host.to_owned(), host.to_owned()),
            Naming::HostnameWithDomain => {
                (format!("host-{host}"), format!("host-{host}.corp.example"))
            }
            Naming::LikeAddress => {
                let address = (1..)
                    .map(|number| format!("ip-10-0-0-{number}"))
                    .find(is_free)
                    .unwrap();
                (address.clone(), address)
            }
        };
        self.names.insert(host.to_owned(), (hostname.clone(), node));
        hostname
    }

    pub fn add_host(&mut self, name: &str) {
        self.add_host_at(name, self.ago(hours(48)));
    }

    /// A healthy Machine with its VM, port and Node.
    pub fn add_host_at(&mut self, name: &str, created: Option<Timestamp>) {
        let meta = self.meta(DEFAULT_NAMESPACE, name, created);
        let hostname = self.choose_names(name);
        let vm_id = self.add_vm(name, &meta.uid, created).shown.id.clone();
        let node = self.add_node(name, &vm_id);
        node.meta.created = created;
        let node_uid = node.meta.uid.clone();
        let port = Resource {
            kind: ResourceKind::Port,
            id: self.unique("port-"),
            name: format!("{name}-0"),
            named_for: Some(name.to_owned()),
            owned: true,
            part_of: None,
            is_up: false,
            is_vip: false,
            addresses: Vec::new(),
            other_cluster: None,
            attached_to: Some(vm_id.clone()),
            created,
        };
        let vm = VmFacts {
            provider: Some(Provider("openstack")),
            scope: Some(scope("main")),
            id: Some(vm_id.clone()),
            leftovers: vec![(port.kind, port.name.clone())],
            has_ip_claims: self.has_ip_claims,
            ..VmFacts::default()
        };
        if self.has_ip_claims {
            let claim_name = self.unique("claim-");
            let (owner_uids, finalizers) =
                (vec![meta.uid.clone()], vec![IP_CLAIM_FINALIZER.to_owned()]);
            let meta = self.meta(DEFAULT_NAMESPACE, &claim_name, created);
            self.truth.ip_claims.push(IpClaim {
                meta,
                owner_uids,
                finalizers,
                ..IpClaim::default()
            });
        }
        let state_annotation = Some(RecordedState {
            text: "ACTIVE".to_owned(),
            meaning: State::Running,
        });
        self.truth.ports.push(Port {
            shown: port,
            made_for: meta.uid.clone(),
            account: "main",
        });
        self.truth.machines.push(Machine {
            meta,
            cluster: Some(CLUSTER.to_owned()),
            has_controller_owner: true,
            phase: Phase::Running,
            holds_own_finalizer: true,
            finalizers: vec![FINALIZER.to_owned()],
            node_ref: Some(NodeRef {
                name: self.node_name(name),
                uid: node_uid,
            }),
            provider_id: Some(format!("openstack:///{vm_id}")),
            own: ApiFacts::OpenShift(OpenShiftFacts {
                state_annotation,
                ..OpenShiftFacts::default()
            }),
            addresses: vec![hostname],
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

    pub fn drop_node(&mut self, host: &str) {
        self.drop_node_named(&self.node_name(host));
    }

    pub fn drop_node_named(&mut self, name: &str) {
        self.truth.nodes.retain(|it| it.meta.name != name);
        self.truth.pods.retain(|it| it.node != name);
    }

    pub fn drop_vm_by_id(&mut self, id: &str) {
        self.truth.vms.retain(|it| it.shown.id != id);
        for port in self
            .truth
            .ports
            .iter_mut()
            .filter(|it| it.shown.attached_to.as_deref() == Some(id))
        {
            port.shown.attached_to = None;
        }
    }

    /// The index of the oldest VM that was made for the Machine, unless that is being deleted.
    pub fn own_vm(&self, name: &str) -> Option<usize> {
        let machine = self.truth.machines.iter().find(|it| it.meta.name == name)?;
        let mut vms = self.truth.vms.iter();
        vms.position(|vm| vm.made_for == machine.meta.uid && vm.shown.state != State::Deleting)
    }

    pub fn destroy_own_vm(&mut self, name: &str) {
        if let Some(index) = self.own_vm(name) {
            let id = self.truth.vms[index].shown.id.clone();
            self.drop_vm_by_id(&id);
        }
    }

    /// Whether the Node of its name is on its own VM.
    pub fn has_own_node(&self, name: &str) -> bool {
        let node_name = self.node_name(name);
        self.own_vm(name).is_some_and(|index| {
            let mut nodes = self.truth.nodes_on(&self.truth.vms[index]);
            nodes.any(|node| node.meta.name == node_name)
        })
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
        (machine.vm.id, machine.provider_id, machine.node_ref) = (None, None, None);
        machine.addresses.clear();
        own(machine).state_annotation = None;
        if !machine.is_deleting() {
            machine.phase = Phase::Provisioning;
        }
    }

    /// Moves a host to another account: `silent` never answers, and `mistyped` does not exist.
    pub fn move_to(&mut self, name: &str, account: &'static str) {
        self.machine(name).vm.scope = Some(scope(account));
        self.vm(name).account = account;
        self.port_of(name).for_each(|port| port.account = account);
    }

    pub fn port_of(&mut self, name: &str) -> impl Iterator<Item = &mut Port> {
        let uid = self.machine(name).meta.uid.clone();
        let ports = self.truth.ports.iter_mut();
        ports.filter(move |port| port.made_for == uid)
    }

    pub fn give_bug(&mut self, name: &str, bug: Bug) {
        let uid = self.machine(name).meta.uid.clone();
        self.bugs.insert(uid, bug);
    }

    pub fn fail_machine(&mut self, name: &str) {
        let now = self.now;
        let machine = self.machine(name);
        (machine.phase, machine.failed_since) = (Phase::Failed, Some(now));
        machine.error = Some("Can't find created instance.".to_owned());
    }

    pub fn stop_vm(&mut self, id: &str) {
        for vm in self.truth.vms.iter_mut().filter(|vm| vm.shown.id == id) {
            vm.shown.state = State::Stopped;
            vm.stopped_at.get_or_insert(self.now);
        }
    }

    /// Stops or starts the oldest VM of that name.
    pub fn set_power(&mut self, name: &str, state: State) {
        let now = self.now;
        let vm = self.vm(name);
        vm.shown.state = state;
        vm.stopped_at = vm
            .stopped_at
            .or(Some(now))
            .filter(|_| state == State::Stopped);
    }

    pub fn attach_disk(&mut self, name: &str) {
        let vm = self.vm(name);
        vm.holds_data = true;
        vm.shown
            .data_disks
            .get_or_insert_default()
            .push(Disk::new("pvc".to_owned(), false));
    }
}

pub fn hook() -> Vec<Hook> {
    vec![Hook {
        name: "Backup".to_owned(),
        owner: "backup-operator".to_owned(),
    }]
}

pub fn unknown_state() -> RecordedState {
    RecordedState {
        text: UNKNOWN_STATE.to_owned(),
        meaning: State::Unknown,
    }
}
