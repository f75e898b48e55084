//! What is true in the management cluster, its workload clusters and their cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::model::time::after;
use crate::model::{Instance, SignedDuration, State, Timestamp};
use crate::simulation::oracle::Oracle;

/// Every namespace has one Cluster, and all of them this name.
pub const CLUSTER: &str = "edge";
pub const GROUP: &str = "infrastructure.cluster.x-k8s.io";
pub const INFRA: &str = "OpenStackMachine";
pub const LEAF: &str = "OpenStackServer";

/// `own` has a project to itself. `sharing` and `hostile` can both use the shared one, and `unlisted` may not be fixed.
pub const NAMESPACES: [&str; 4] = ["own", "sharing", "hostile", "unlisted"];
pub const SHARED: &str = "shared";

/// A kind, a namespace and a name. A workload cluster's Nodes and pods are under its namespace.
pub type Path = (String, String, String);

pub fn path(kind: &str, namespace: &str, name: &str) -> Path {
    (kind.to_owned(), namespace.to_owned(), name.to_owned())
}

#[derive(Clone)]
pub struct Vm {
    pub shown: Instance,
    pub project: String,
    /// The namespace of the Machine of its name that it was made for.
    pub namespace: String,
}

#[derive(Clone, Default)]
pub struct Truth {
    pub objects: BTreeMap<Path, Arc<Value>>,
    pub vms: Vec<Vm>,
}

impl Truth {
    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<&Value> {
        self.objects
            .get(&path(kind, namespace, name))
            .map(|object| &**object)
    }

    pub fn vm_of(&self, namespace: &str, name: &str) -> Option<&Vm> {
        self.vms
            .iter()
            .find(|vm| vm.namespace == namespace && vm.shown.name == name)
    }

    pub fn is_deleting(&self, kind: &str, namespace: &str, name: &str) -> bool {
        self.get(kind, namespace, name)
            .is_some_and(|object| object["metadata"]["deletionTimestamp"].is_string())
    }

    pub fn is_paused(&self, namespace: &str) -> bool {
        self.get("Cluster", namespace, CLUSTER)
            .is_some_and(|cluster| cluster["spec"]["paused"] == true)
    }

    pub fn has_annotation(&self, kind: &str, namespace: &str, name: &str, key: &str) -> bool {
        self.get(kind, namespace, name)
            .is_some_and(|object| object["metadata"]["annotations"][key].is_string())
    }

    /// The namespace and name of each object of a kind.
    pub fn all(&self, kind: &str) -> Vec<(String, String)> {
        let of_kind = self.objects.keys().filter(|(its, ..)| its == kind);
        of_kind
            .map(|(_, namespace, name)| (namespace.clone(), name.clone()))
            .collect()
    }
}

pub struct World {
    pub now: Timestamp,
    pub random: fastrand::Rng,
    pub truth: Truth,
    /// One for each Cluster, as each has a ledger, a Lease and a budget of its own.
    pub oracles: BTreeMap<&'static str, Oracle<Truth>>,
    /// The hosts whose provider never finishes a deletion.
    pub broken: BTreeSet<(String, String)>,
    pub cut_off: BTreeSet<String>,
    /// The namespace whose servers keep every request waiting.
    pub stalled: Option<String>,
    /// The name of a Secret whose read is never answered.
    pub unanswered: Option<&'static str>,
    /// The kinds that cannot be listed.
    pub unlistable: BTreeSet<&'static str>,
    /// The name of a Lease or a ConfigMap that may not be written.
    pub forbidden: Option<String>,
    /// Its webhook then refuses every write to its objects.
    pub provider_is_down: bool,
    /// The chance, per call, of a fault or a change.
    pub rate: f32,
    pub writes: Vec<String>,
    pub trace: Vec<String>,
    serial: u64,
}

fn merge(target: &mut Value, patch: Value) {
    match (target, patch) {
        (Value::Object(fields), Value::Object(changes)) => {
            for (key, change) in changes {
                merge(fields.entry(key).or_insert(Value::Null), change);
            }
            fields.retain(|_, value| !value.is_null());
        }
        (target, patch) => *target = patch,
    }
}

pub fn identity(is_shared: bool) -> Value {
    match is_shared {
        true => json!({"type": "ClusterIdentity", "name": SHARED, "cloudName": "sim"}),
        false => json!({"name": "cloud", "cloudName": "sim"}),
    }
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut world = Self {
            now: "2026-01-05T10:00:00Z".parse().unwrap(),
            random: fastrand::Rng::with_seed(seed),
            truth: Truth::default(),
            oracles: NAMESPACES
                .into_iter()
                .map(|namespace| (namespace, Oracle::default()))
                .collect(),
            broken: BTreeSet::new(),
            cut_off: BTreeSet::new(),
            stalled: None,
            unanswered: None,
            forbidden: None,
            unlistable: BTreeSet::new(),
            provider_is_down: false,
            rate: 0.0,
            writes: Vec::new(),
            trace: Vec::new(),
            serial: 0,
        };
        world.create("Secret", "admin", SHARED, json!({"project": SHARED}));
        world.create(
            "OpenStackClusterIdentity",
            "",
            SHARED,
            json!({"spec": {"secretRef": {"namespace": "admin", "name": SHARED}}}),
        );
        for namespace in NAMESPACES {
            world.create("Secret", namespace, "cloud", json!({"project": namespace}));
            world.create(
                "OpenStackCluster",
                namespace,
                CLUSTER,
                json!({"spec": {"identityRef": identity(namespace == "sharing")}}),
            );
            world.create("Cluster", namespace, CLUSTER, json!({"spec": {"infrastructureRef": {"kind": "OpenStackCluster", "name": CLUSTER}}}));
            world.create(
                "MachineSet",
                namespace,
                "workers",
                json!({"spec": {"clusterName": CLUSTER, "replicas": 3}}),
            );
            for name in ["witness", "w-1", "w-2"] {
                world.add_host(namespace, &format!("{namespace}-{name}"));
            }
        }
        world
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.random.f32() < probability
    }

    pub fn advance(&mut self, duration: SignedDuration) {
        self.now = after(self.now, duration);
    }

    pub fn note(&mut self, what: impl std::fmt::Display) {
        self.trace
            .push(format!("{} {what}", self.now.strftime("%H:%M:%S")));
        for oracle in self.oracles.values_mut() {
            oracle.observe(&self.truth);
        }
    }

    pub fn unique(&mut self) -> String {
        self.serial += 1;
        self.serial.to_string()
    }

    pub fn create(&mut self, kind: &str, namespace: &str, name: &str, body: Value) -> Value {
        let group = if kind.starts_with("OpenStack") {
            "infrastructure.cluster.x-k8s.io"
        } else {
            "sim"
        };
        let metadata = json!({"name": name, "namespace": namespace, "uid": format!("uid-{}", self.unique()), "creationTimestamp": "2026-01-01T00:00:00Z"});
        self.truth.objects.insert(
            path(kind, namespace, name),
            Arc::new(
                json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": metadata}),
            ),
        );
        self.patch(kind, namespace, name, body);
        self.truth.get(kind, namespace, name).unwrap().clone()
    }

    /// As the API server does: an object that is being deleted goes with its last finalizer, and its dependents after it.
    pub fn patch(&mut self, kind: &str, namespace: &str, name: &str, patch: Value) {
        let (key, version) = (path(kind, namespace, name), self.unique());
        let Some(stored) = self.truth.objects.get_mut(&key) else {
            return;
        };
        let mut object = Value::clone(stored);
        merge(&mut object, patch);
        if object == **stored {
            return;
        }
        object["metadata"]["resourceVersion"] = version.into();
        let is_held = object["metadata"]["finalizers"]
            .as_array()
            .is_some_and(|names| !names.is_empty());
        if is_held || object["metadata"]["deletionTimestamp"].is_null() {
            *stored = Arc::new(object);
            return;
        }
        self.truth.objects.remove(&key);
        match kind {
            "Machine" => self.delete(INFRA, namespace, name),
            INFRA => self.delete(LEAF, namespace, name),
            _ => {}
        }
    }

    pub fn delete(&mut self, kind: &str, namespace: &str, name: &str) {
        if !self.truth.is_deleting(kind, namespace, name) {
            self.patch(
                kind,
                namespace,
                name,
                json!({"metadata": {"deletionTimestamp": self.now.to_string()}}),
            );
        }
    }

    pub fn release(&mut self, kind: &str, namespace: &str, name: &str) {
        self.patch(
            kind,
            namespace,
            name,
            json!({"metadata": {"finalizers": null}}),
        );
    }

    pub fn annotate(&mut self, kind: &str, namespace: &str, name: &str, key: &str, value: &str) {
        self.patch(
            kind,
            namespace,
            name,
            json!({"metadata": {"annotations": {key: value}}}),
        );
    }

    pub fn add_host(&mut self, namespace: &str, name: &str) {
        let (id, is_shared) = (format!("vm-{}", self.unique()), namespace == "sharing");
        let shown = Instance {
            id: id.clone(),
            name: name.to_owned(),
            state: State::Running,
            owned: Some(false),
            template: Some(false),
            data_disks: Some(Vec::new()),
            ..Instance::default()
        };
        let project = if is_shared { SHARED } else { namespace };
        self.truth.vms.push(Vm {
            shown,
            project: project.to_owned(),
            namespace: namespace.to_owned(),
        });
        self.add_objects(namespace, name, &id, is_shared);
    }

    /// A Machine with its parts and its Node, whether or not that VM is its own.
    pub fn add_objects(&mut self, namespace: &str, name: &str, id: &str, is_shared: bool) {
        let provider_id = format!("openstack:///{id}");
        let infra = json!({"apiGroup": GROUP, "kind": INFRA, "name": name});
        let set = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineSet", "name": "workers", "controller": true, "uid": self.truth.get("MachineSet", namespace, "workers").unwrap()["metadata"]["uid"]});
        let mut owner = self.create("Machine", namespace, name, json!({
            "metadata": {"finalizers": ["machine.cluster.x-k8s.io"], "ownerReferences": [set]},
            "spec": {"clusterName": CLUSTER, "providerID": provider_id, "infrastructureRef": infra},
            "status": {"phase": "Running", "nodeRef": {"name": name}},
        }));
        for kind in [INFRA, LEAF] {
            let reference = json!({"kind": owner["kind"], "name": name, "uid": owner["metadata"]["uid"], "controller": kind == INFRA});
            let metadata = json!({"finalizers": [format!("{}.{GROUP}", kind.to_lowercase())], "ownerReferences": [reference], "labels": {"cluster.x-k8s.io/cluster-name": CLUSTER}});
            owner = self.create(kind, namespace, name, json!({"metadata": metadata, "spec": {"identityRef": identity(is_shared)}, "status": {"instanceID": id}}));
        }
        self.create("Node", namespace, name, json!({"spec": {"providerID": provider_id}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}));
    }

    pub fn lose_vm(&mut self, namespace: &str, name: &str) {
        self.truth
            .vms
            .retain(|vm| vm.namespace != namespace || vm.shown.name != name);
    }
}
