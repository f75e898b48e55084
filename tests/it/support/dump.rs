//! A cluster as files: one `oc get` dump and one inventory.

use serde_json::{Value, json};

use super::objects::*;
use super::run::{Report, Run, auditor};

pub const NOW: &str = "2026-01-05T10:00:00Z";

pub fn minutes_ago(minutes: i64) -> String {
    (NOW.parse::<jiff::Timestamp>().unwrap() - jiff::SignedDuration::from_mins(minutes)).to_string()
}

pub fn deleted(minutes: i64) -> Value {
    json!({"metadata": {"deletionTimestamp": minutes_ago(minutes)}, "status": {"phase": "Deleting"}})
}

pub fn drained() -> Value {
    json!({"status": {"conditions": [{"type": "Drained", "status": "True", "lastTransitionTime": LONG_AGO}]}})
}

pub fn list(items: &[Value]) -> Value {
    json!({"apiVersion": "v1", "items": items, "kind": "List"})
}

fn empty_list(api_version: &str, kind: &str) -> Value {
    json!({"apiVersion": api_version, "items": [], "kind": format!("{kind}List")})
}

/// It starts with a healthy `witness` and a healthy `w`, for a test to make ill.
#[derive(Clone)]
pub struct Dump {
    pub objects: Vec<Value>,
    /// None: no inventory is passed.
    pub vms: Option<Vec<Value>>,
    pub knows_pods: bool,
}

impl Dump {
    pub fn new() -> Self {
        Self::on(
            "OpenStack",
            &json!({"kind": "OpenstackProviderSpec"}),
            |name| format!("openstack:///id-{name}"),
        )
    }

    pub fn on(platform: &str, provider_spec: &Value, provider_id: impl Fn(&str) -> String) -> Self {
        let mut dump = Self {
            objects: vec![infrastructure(platform)],
            vms: Some(Vec::new()),
            knows_pods: true,
        };
        for name in ["witness", "w"] {
            dump = dump.host(name, provider_spec, &provider_id(name));
        }
        dump
    }

    pub fn host(self, name: &str, provider_spec: &Value, provider_id: &str) -> Self {
        let born = json!({"metadata": {"creationTimestamp": LONG_AGO}});
        let vm = json!({"id": provider_id, "name": full(name), "state": "running", "owned": true, "created": LONG_AGO, "template": false, "foreignDisks": []});
        let mut dump = self
            .and(machine(name, provider_spec, provider_id).with(born))
            .and(node(name, provider_id));
        dump.vms.get_or_insert_default().push(vm);
        dump
    }

    pub fn and(mut self, object: Value) -> Self {
        self.objects.push(object);
        self
    }

    fn is_w(object: &Value, kind: &str) -> bool {
        object["kind"] == kind && object["metadata"]["name"] == full("w")
    }

    fn edit(mut self, kind: &str, patch: Value) -> Self {
        let object = self
            .objects
            .iter_mut()
            .find(|it| Self::is_w(it, kind))
            .unwrap();
        *object = object.take().with(patch);
        self
    }

    pub fn machine(self, patch: Value) -> Self {
        self.edit("Machine", patch)
    }

    pub fn node(self, patch: Value) -> Self {
        self.edit("Node", patch)
    }

    pub fn vm(mut self, patch: Value) -> Self {
        let vm = self
            .vms
            .iter_mut()
            .flatten()
            .find(|it| it["name"] == full("w"))
            .unwrap();
        *vm = vm.take().with(patch);
        self
    }

    /// `Machine` or `Node`.
    pub fn without(mut self, kind: &str) -> Self {
        self.objects.retain(|it| !Self::is_w(it, kind));
        self
    }

    /// Its Node, if it has one, goes quiet.
    pub fn without_vm(mut self) -> Self {
        self.vms
            .iter_mut()
            .for_each(|vms| vms.retain(|it| it["name"] != full("w")));
        if self.objects.iter().any(|it| Self::is_w(it, "Node")) {
            self.node(not_ready())
        } else {
            self
        }
    }

    pub fn without_cloud(self) -> Self {
        Self { vms: None, ..self }
    }

    /// The Machine before its controller has recorded a VM or a Node.
    pub fn unrecorded(self) -> Self {
        self.without("Node")
            .machine(json!({"spec": {"providerID": null}, "status": {"phase": "Provisioning", "nodeRef": null}}))
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        let folder = tempfile::tempdir().unwrap();
        let mut documents = vec![
            list(&self.objects),
            empty_list("storage.k8s.io/v1", "VolumeAttachment"),
            empty_list("v1", "PersistentVolume"),
        ];
        documents.extend(self.knows_pods.then(|| empty_list("v1", "Pod")));
        let (dump, inventory) = (
            folder.path().join("dump.json"),
            folder.path().join("vms.json"),
        );
        std::fs::write(
            &dump,
            documents.iter().map(Value::to_string).collect::<String>(),
        )
        .unwrap();
        let mut command = auditor(arguments);
        command.args(["--now", NOW, "--from"]).arg(dump);
        if let Some(vms) = &self.vms {
            std::fs::write(
                &inventory,
                json!({"schemaVersion": 1, "complete": true, "instances": vms}).to_string(),
            )
            .unwrap();
            command.arg("--inventory").arg(inventory);
        }
        Run::of(&mut command)
    }

    pub fn audit(&self) -> Report {
        self.run(&["audit", "-ojson"]).report()
    }

    /// Checks that these are all the findings, and that all are about `w`.
    #[track_caller]
    pub fn finds(&self, expected: &[&str]) -> Report {
        let report = self.audit();
        assert_eq!(
            report.lines(),
            expected
                .iter()
                .map(|it| format!("w {it}"))
                .collect::<Vec<_>>()
        );
        report
    }
}
