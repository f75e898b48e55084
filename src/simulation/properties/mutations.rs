//! Changes to one host of a snapshot. They share no logic with the loose join.

use std::sync::Arc;

use crate::model::*;

/// What a host is known by, taken before any link is cut.
#[derive(Clone, Default, Debug)]
pub struct Subject {
    pub machine: Option<Meta>,
    pub node: Option<String>,
    pub names: Vec<String>,
    pub vm_id: Option<String>,
    pub addresses: Vec<String>,
}

impl Subject {
    pub fn of(snapshot: &Snapshot, object: &Object) -> Option<Self> {
        let machine = snapshot
            .machines
            .iter()
            .find(|it| it.meta.key() == object.id);
        let node_name = match (machine, object.kind) {
            (Some(machine), _) => machine.node_ref.as_ref().map(|it| it.name.clone()),
            (None, ObjectKind::Node) => Some(object.name.clone()),
            (None, ObjectKind::Instance) => None,
            _ => return None,
        };
        let vm_id = machine.and_then(|it| it.vm.id.clone());
        let is_its = |node: &&Node| {
            Some(&node.meta.name) == node_name.as_ref() && (vm_id.is_none() || node.vm_id == vm_id)
        };
        let node = snapshot.nodes.iter().find(is_its);
        let of_node = node.iter().flat_map(|it| &it.addresses);
        let addresses = machine.iter().flat_map(|it| &it.addresses).chain(of_node);
        Some(Self {
            machine: machine.map(|it| it.meta.clone()),
            node: node.map(|it| it.meta.name.clone()),
            names: node_name.into_iter().chain([object.name.clone()]).collect(),
            addresses: addresses
                .filter(|it| it.parse::<std::net::IpAddr>().is_ok())
                .cloned()
                .collect(),
            vm_id: vm_id
                .or(node.and_then(|it| it.vm_id.clone()))
                .or((object.kind == ObjectKind::Instance).then(|| object.id.clone())),
        })
    }

    /// Its identifiers are near misses of this one's.
    pub fn stranger(&self) -> Self {
        let near_misses = |name: &String| {
            let short = name.split('.').next().unwrap();
            [
                format!("{short}0x"),
                format!("x{name}"),
                format!("other.{short}"),
            ]
        };
        Self {
            names: self.names.iter().flat_map(near_misses).collect(),
            vm_id: self.vm_id.as_ref().map(|id| format!("{id}x")),
            addresses: vec!["198.51.100.77".to_owned()],
            ..Self::default()
        }
    }
}

pub struct Editor<'e> {
    pub snapshot: &'e mut Snapshot,
    pub subject: &'e Subject,
    pub random: &'e mut fastrand::Rng,
}

/// None where the host has nothing that it could change.
pub type Mutation = (&'static str, fn(&mut Editor<'_>) -> Option<()>);

/// Each adds a record that shares one identifier with the host.
pub const LIVING_LOOKALIKES: [Mutation; 2] = [
    ("a Node whose kubelet reports", |editor| {
        let is_ready = editor.random.bool();
        make_report(editor.add_node()?, is_ready);
        Some(())
    }),
    ("a VM that is not off", |editor| editor.add_vm()),
];

pub const OWN_LIFE: [Mutation; 3] = [
    ("its kubelet complains", |editor| {
        make_report(editor.node().filter(|node| !node.ready)?, false);
        Some(())
    }),
    ("its VM hibernates", |editor| {
        let vm = editor.vm().filter(|vm| vm.is_powered_off())?;
        vm.native_state = crate::clouds::native_state_of_any("hibernated");
        Some(())
    }),
    ("a port is up on its VM", |editor| {
        let port = Resource {
            kind: ResourceKind::Port,
            id: editor.fresh("port"),
            name: editor.fresh("port"),
            named_for: None,
            owned: false,
            other_cluster: None,
            attached_to: Some(editor.subject.vm_id.clone()?),
            part_of: None,
            is_up: true,
            is_vip: false,
            addresses: Vec::new(),
            created: None,
        };
        Arc::make_mut(&mut editor.snapshot.inventories.first_mut()?.resources).push(port);
        Some(())
    }),
];

pub const HOLDS: [Mutation; 5] = [
    ("a held Node shares an identifier", |editor| {
        editor.add_node()?.hold = Some(String::new());
        Some(())
    }),
    ("a hold on the Machine", |editor| {
        editor.machine()?.hold = Some("ticket".to_owned());
        Some(())
    }),
    ("a hold on the Node", |editor| {
        editor.node()?.hold = Some("ticket".to_owned());
        Some(())
    }),
    ("a hold on an owner, behind one that has ended", |editor| {
        let holds = ["2020-01-01T00:00:00Z", "ticket"]
            .map(|value| Hold::on("Cluster", "fleet", "edge", value));
        editor.machine()?.holds_around.extend(holds);
        Some(())
    }),
    ("a hold on the namespace", |editor| {
        let namespace = editor.subject.machine.as_ref()?.namespace.clone();
        editor
            .snapshot
            .namespace_holds
            .insert(namespace, String::new());
        Some(())
    }),
];

/// Each leaves another identifier that ties the same two records together.
pub const CUT_LINKS: [Mutation; 5] = [
    ("the Machine loses its nodeRef", |editor| {
        let on_vm = editor.node()?.vm_id.clone()?;
        let machine = editor.machine().filter(|it| it.vm.id == Some(on_vm))?;
        machine.node_ref.take().map(drop)
    }),
    ("the Machine loses its providerID", |editor| {
        let on_vm = editor.node()?.vm_id.clone();
        let machine = editor
            .machine()
            .filter(|it| it.node_ref.is_some() && it.vm.id == on_vm)?;
        machine.provider_id = None;
        machine.vm.id.take().map(drop)
    }),
    ("the Node loses its providerID", |editor| {
        editor.machine().filter(|it| it.vm.id.is_some())?;
        let node = editor.node().filter(|it| it.machine.is_some())?;
        node.provider_id = None;
        node.vm_id.take().map(drop)
    }),
    ("the Node loses its annotation", |editor| {
        editor.machine()?.node_ref.as_ref()?;
        editor.node()?.machine.take().map(drop)
    }),
    ("the VM is renamed", |editor| {
        let (name, id) = (editor.fresh("renamed"), editor.subject.vm_id.clone());
        let is_named_by_node = editor.node().is_some_and(|it| it.vm_id == id);
        editor
            .machine()
            .filter(|it| it.vm.id == id || is_named_by_node)?;
        editor.vm()?.name = name;
        Some(())
    }),
];

pub const LOST_LISTS: [Mutation; 3] = [
    ("a list of the cluster's fails", |editor| {
        type Clear = fn(&mut Snapshot);
        let lists: [(Kind, Clear); 8] = [
            (Kind::Nodes, |it| it.nodes.clear()),
            (Kind::Pods, |it| it.pods.clear()),
            (Kind::PersistentVolumes, |it| it.local_volumes.clear()),
            (Kind::VolumeAttachments, |it| it.attachments.clear()),
            (Kind::Namespace, |it| it.namespace_holds.clear()),
            (Kind::HealthChecks, |it| it.health_checks.clear()),
            (Kind::BareMetalHosts, |it| it.metal_hosts.clear()),
            (Kind::Controller, |it| it.controllers.clear()),
        ];
        let (kind, clear) = editor.random.choice(lists)?;
        clear(editor.snapshot);
        let coverage = &mut editor.snapshot.coverage;
        let asked = coverage.iter().map(|(query, _)| query.clone());
        let asked: Vec<Query> = asked.filter(|query| query.kind == kind).collect();
        for query in asked.into_iter().chain([Query::all(kind)]) {
            coverage.record(query, ReadResult::new(SourceStatus::Failed, "no answer"));
        }
        Some(())
    }),
    ("a list of VMs fails", |editor| {
        let inventory = editor.random.choice(&mut editor.snapshot.inventories)?;
        *inventory = Inventory {
            scope: inventory.scope.clone(),
            error: Some(CloudError::new(CloudErrorKind::Unreachable, "no answer")),
            ..Inventory::default()
        };
        Some(())
    }),
    ("a list of ports fails", |editor| {
        let inventory = editor.random.choice(&mut editor.snapshot.inventories)?;
        (inventory.resources, inventory.listed_kinds) = Default::default();
        inventory.resource_error = Some(CloudError::new(CloudErrorKind::Unreachable, "no answer"));
        Some(())
    }),
];

fn make_report(node: &mut Node, is_ready: bool) {
    (node.ready, node.unreachable) = (is_ready, false);
    node.complaint = (!is_ready).then(String::new);
}

impl Editor<'_> {
    fn fresh(&mut self, prefix: &str) -> String {
        format!("{prefix}-{:08x}", self.random.u32(..))
    }

    fn machine(&mut self) -> Option<&mut Machine> {
        let meta = self.subject.machine.as_ref()?;
        self.snapshot
            .machines
            .iter_mut()
            .find(|it| it.meta == *meta)
    }

    fn node(&mut self) -> Option<&mut Node> {
        let name = self.subject.node.as_ref()?;
        self.snapshot
            .nodes
            .iter_mut()
            .find(|it| it.meta.name == *name)
    }

    fn vm(&mut self) -> Option<&mut Instance> {
        let id = self.subject.vm_id.as_ref()?;
        let inventories = self.snapshot.inventories.iter_mut();
        let mut vms = inventories.flat_map(|it| Arc::make_mut(&mut it.instances).iter_mut());
        vms.find(|vm| vm.id == *id)
    }

    fn name_in_any_spelling(&mut self) -> Option<String> {
        let name = self.random.choice(&self.subject.names)?;
        let spellings = [
            name.clone(),
            name.to_uppercase(),
            format!("{name}.corp.example"),
            format!("{name}."),
        ];
        self.random.choice(spellings)
    }

    /// As the firmware may give it: in capitals, or with its first three groups reversed.
    fn system_uuid(&mut self) -> Option<String> {
        let id = uuid::Uuid::try_parse(self.subject.vm_id.as_ref()?).ok()?;
        let reversed = uuid::Uuid::from_bytes_le(id.into_bytes());
        self.random
            .choice([id.to_string().to_uppercase(), reversed.to_string()])
    }

    /// It is silent, and not cordoned.
    fn add_node(&mut self) -> Option<&mut Node> {
        let mut node = Node {
            unreachable: true,
            ..Node::default()
        };
        (node.meta.name, node.meta.uid) = (self.fresh("node"), self.fresh("uid"));
        match self.random.u8(..6) {
            0 => node.meta.name = self.name_in_any_spelling()?,
            1 => node.hostname = Some(self.name_in_any_spelling()?),
            2 => node.addresses = vec![self.random.choice(&self.subject.addresses)?.to_uppercase()],
            3 => node.vm_id = Some(self.subject.vm_id.clone()?),
            4 => node.system_uuid = Some(self.system_uuid()?),
            _ => {
                let api = self.machine()?.api();
                let meta = self.subject.machine.as_ref()?;
                let path = NamespacedName::new(&meta.namespace, &meta.name);
                node.machine = Some(MachineRef { api, path });
            }
        }
        let nodes = &mut self.snapshot.nodes;
        nodes
            .iter()
            .all(|it| it.meta.name != node.meta.name)
            .then_some(())?;
        nodes.push(node);
        nodes.last_mut()
    }

    /// In a scope that was read, or in one of its own.
    fn add_vm(&mut self) -> Option<()> {
        let states = [
            (State::Running, "ACTIVE"),
            (State::Stopped, "hibernated"),
            (State::Stopped, "RESCUE"),
        ];
        let (state, native_state) = self.random.choice(states)?;
        let mut vm = Instance {
            id: self.fresh("vm"),
            name: self.fresh("vm"),
            state,
            native_state: crate::clouds::native_state_of_any(native_state),
            ..Instance::default()
        };
        match self.random.u8(..4) {
            0 => vm.name = self.name_in_any_spelling()?,
            1 => vm.addresses = vec![self.random.choice(&self.subject.addresses)?.clone()],
            2 => vm.incarnation = self.system_uuid()?,
            _ => {
                vm.id = format!(
                    "moved/elsewhere/{}",
                    self.subject.vm_id.as_ref()?.rsplit('/').next()?
                )
            }
        }
        let inventories = &mut self.snapshot.inventories;
        let inventory = inventories.iter_mut().find(|it| it.error.is_none())?;
        match inventory.scope.clone().filter(|_| self.random.bool()) {
            None => Arc::make_mut(&mut inventory.instances).push(vm),
            Some(mut scope) => {
                scope.location.account.clone_from(&vm.id);
                inventories.push(Inventory {
                    scope: Some(scope),
                    instances: vec![vm].into(),
                    ..Inventory::default()
                });
            }
        }
        Some(())
    }
}
