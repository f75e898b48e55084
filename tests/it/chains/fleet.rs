//! A management cluster, a workload cluster, and the objects of their Machines.

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, Crd, path_of};
use crate::support::objects::*;
use crate::support::repository;
use crate::support::run::{FIX_NOW, Report, Run};

pub const GROUP: &str = "infrastructure.cluster.x-k8s.io";
pub const CORE: &str = "cluster.x-k8s.io/v1beta2";

pub const CORE_CRDS: [Crd; 5] = [
    Crd(
        "cluster.x-k8s.io",
        "Machine",
        "v1beta2",
        "Namespaced",
        Some("capi-machines"),
    ),
    Crd(
        "cluster.x-k8s.io",
        "Cluster",
        "v1beta2",
        "Namespaced",
        Some("capi-clusters"),
    ),
    Crd(
        "cluster.x-k8s.io",
        "MachineSet",
        "v1beta2",
        "Namespaced",
        None,
    ),
    Crd(
        "bootstrap.cluster.x-k8s.io",
        "KubeadmConfig",
        "v1beta2",
        "Namespaced",
        None,
    ),
    Crd(
        "ipam.cluster.x-k8s.io",
        "IPAddressClaim",
        "v1beta2",
        "Namespaced",
        Some("providers/capi-ipaddressclaims"),
    ),
];

pub const fn crd(kind: &'static str, version: &'static str, file: &'static str) -> Crd {
    Crd(GROUP, kind, version, "Namespaced", Some(file))
}

pub const fn identity_crd(kind: &'static str, version: &'static str, file: &'static str) -> Crd {
    Crd(GROUP, kind, version, "Cluster", Some(file))
}

/// One of a provider's objects, with the finalizer that most of them have. It lacks a name.
pub fn object(kind: &str, version: &str, spec: Value) -> Value {
    let finalizer = format!("{}.{GROUP}", kind.to_lowercase());
    json!({"apiVersion": format!("{GROUP}/{version}"), "kind": kind, "metadata": {"finalizers": [finalizer]}, "spec": spec})
}

pub fn identity(kind: &str, version: &str, name: &str, spec: Value) -> Value {
    object(kind, version, spec).with(json!({"metadata": {"name": name, "finalizers": null}}))
}

pub fn owned_by(owner: &Value, is_controller: bool) -> Value {
    let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]});
    json!({"metadata": {"ownerReferences": [reference.with(json!({"controller": is_controller.then_some(true)}))]}})
}

pub fn condition(kind: &str, status: &str, reason: &str) -> Value {
    json!({"status": {"conditions": [{"type": kind, "status": status, "reason": reason, "message": "", "lastTransitionTime": LONG_AGO}]}})
}

pub struct Fleet {
    pub management: Cluster,
    pub workload: Cluster,
}

/// A Machine's objects as they are stored, the Machine first and the leaf last.
pub struct Host(pub Vec<Value>);

/// The Cluster of one namespace.
pub struct Tenant<'f> {
    pub fleet: &'f Fleet,
    pub namespace: String,
    pub cluster: Value,
    pub site: Value,
}

/// Its roles allow fixes in every namespace. Each run's config says where they apply.
pub fn install_chart(management: &Cluster, is_openshift: bool) {
    let values = json!({
        "fix": true, "openshift": is_openshift, "mode": "cronjob", "clusterApi": {"secretNamespaces": ["*"]},
        "config": {"clusterApi": {"fix": ["*"]}, "bareMetal": {"fix": true}},
    });
    let values = management.file("values.json", &values.to_string());
    let rendered = Run::of(
        management
            .client("helm")
            .args(["template", "--namespace=default", "--values", &values])
            .arg(repository("deploy/chart")),
    );
    management.kubectl(&[
        "create",
        "--validate=false",
        "--filename",
        &management.file("chart.yaml", &rendered.ok().stdout),
    ]);
    management.use_account("machine-auditor", "machine-auditor");
}

impl Fleet {
    pub fn start(crds: &[Crd]) -> Self {
        Self::on(Cluster::bare(), crds, false)
    }

    pub fn on(management: Cluster, crds: &[Crd], is_openshift: bool) -> Self {
        management.install(&CORE_CRDS);
        management.install(crds);
        install_chart(&management, is_openshift);
        Self {
            management,
            workload: Cluster::bare(),
        }
    }

    pub fn namespace(&self, name: &str) -> Value {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"team": name}}});
        self.management
            .get(&path_of(&namespace))
            .unwrap_or_else(|| self.management.create(namespace))
    }

    pub fn secret(&self, namespace: &str, name: &str, data: Value) -> Value {
        self.namespace(namespace);
        self.management
            .create(secret(name, data).with(json!({"metadata": {"namespace": namespace}})))
    }

    pub fn kubeconfig(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.workload.path("admin.kubeconfig")).unwrap())
            .unwrap()
    }

    /// `site` is its infrastructure cluster.
    pub fn tenant(&self, namespace: &str, site: Value) -> Tenant<'_> {
        self.secret(
            namespace,
            &full("kubeconfig"),
            json!({"value": self.kubeconfig().to_string()}),
        );
        let metadata = json!({"name": CLUSTER, "namespace": namespace, "finalizers": null});
        let site = self
            .management
            .create(site.with(json!({"metadata": metadata})));
        let reference = json!({"apiGroup": GROUP, "kind": site["kind"], "name": CLUSTER});
        let cluster = json!({"apiVersion": CORE, "kind": "Cluster", "metadata": metadata, "spec": {"infrastructureRef": reference}});
        let cluster = self.management.create(
            cluster.with(json!({"metadata": {"finalizers": ["cluster.cluster.x-k8s.io"]}})),
        );
        Tenant {
            fleet: self,
            namespace: namespace.to_owned(),
            cluster,
            site,
        }
    }

    /// With credentials discovered, and fixes allowed in every namespace, unless `config` says otherwise.
    pub fn run(&self, arguments: &[&str], config: Value) -> Run {
        let usual = json!({
            "clusterApi": {"discoverCredentials": true, "fix": ["*"]}, "maxFixes": 50, "maxFixesPerHour": 50, "confirmAfter": "1s",
            "ages": {"stuck-deleting": "0s", "orphan-infra-machine": "0s", "orphan-instance": "0s", "controller-down": "0s", "create-in-flight": "0s"},
        });
        let config = self
            .management
            .file("config.json", &usual.with(config).to_string());
        Run::of(
            self.management
                .auditor(arguments)
                .args(["--config", &config]),
        )
    }

    #[track_caller]
    pub fn audit(&self, config: Value) -> Report {
        self.run(&["audit", "-ojson"], config).report()
    }

    #[track_caller]
    pub fn heal(&self, config: Value) -> Report {
        self.run(&[&["audit"], &FIX_NOW[..]].concat(), config)
            .report()
    }

    /// The kinds of its objects that still exist.
    pub fn left_of(&self, host: &Host) -> Vec<String> {
        let left = host
            .0
            .iter()
            .filter(|object| self.management.get(&path_of(object)).is_some());
        left.map(|object| object["kind"].as_str().unwrap().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn is_untouched(&self, host: &Host) {
        for object in &host.0 {
            assert_eq!(self.management.get(&path_of(object)).as_ref(), Some(object));
        }
    }
}

impl Tenant<'_> {
    /// A Running Machine over these parts, each owned by the one before. With no providerID, it has no Node either.
    pub fn host(&self, name: &str, provider_id: &str, parts: &[Value], change: Value) -> Host {
        let management = &self.fleet.management;
        let metadata = json!({"metadata": {"name": full(name), "namespace": self.namespace, "labels": {"cluster.x-k8s.io/cluster-name": CLUSTER}}});
        let machine = json!({
            "apiVersion": CORE, "kind": "Machine", "metadata": {"finalizers": ["machine.cluster.x-k8s.io"]},
            "spec": {
                "clusterName": CLUSTER, "providerID": Some(provider_id).filter(|id| !id.is_empty()), "bootstrap": {"dataSecretName": "boot"},
                "infrastructureRef": {"apiGroup": GROUP, "kind": parts[0]["kind"], "name": full(name)},
            },
            "status": {"phase": "Running", "nodeRef": (!provider_id.is_empty()).then(|| json!({"name": full(name)}))},
        });
        let mut stored = vec![management.create(machine.with(metadata.clone()).with(change))];
        for (index, part) in parts.iter().enumerate() {
            let owner = owned_by(&stored[index], index == 0);
            stored.push(management.create(metadata.clone().with(owner).with(part.clone())));
        }
        Host(stored)
    }

    pub fn node(&self, name: &str, provider_id: &str, change: Value) -> Value {
        let annotations = json!({
            "machine.openshift.io/machine": null, "cluster.x-k8s.io/machine": full(name),
            "cluster.x-k8s.io/cluster-name": CLUSTER, "cluster.x-k8s.io/cluster-namespace": self.namespace,
        });
        self.fleet.workload.create(
            node(name, provider_id)
                .with(json!({"metadata": {"annotations": annotations}}))
                .with(change),
        )
    }

    pub fn healthy(&self, name: &str, provider_id: &str, parts: &[Value]) -> Host {
        self.node(name, provider_id, json!({}));
        self.host(name, provider_id, parts, json!({}))
    }

    /// Its controller is at this step, and has deleted nothing yet.
    pub fn deleting(
        &self,
        name: &str,
        provider_id: &str,
        parts: &[Value],
        step: &str,
        change: Value,
    ) -> Host {
        let mut host = self.host(
            name,
            provider_id,
            parts,
            condition("Deleting", "True", step).with(change),
        );
        host.0[0] = self.fleet.management.delete(&host.0[0]);
        host
    }

    /// It has been drained, and its provider does not finish.
    pub fn stuck(&self, name: &str, provider_id: &str, parts: &[Value], change: Value) -> Host {
        let mut host = self.deleting(
            name,
            provider_id,
            parts,
            "WaitingForInfrastructureDeletion",
            change,
        );
        for part in &mut host.0[1..] {
            *part = self.fleet.management.delete(part);
        }
        host
    }
}

/// The ids of the objections to an object's fix.
#[track_caller]
pub fn objections(report: &Report, name: &str) -> Vec<String> {
    let fix = &finding_of(report, name)["fix"];
    let ids = fix["objections"]
        .as_array()
        .unwrap_or_else(|| panic!("{name} has no fix: {:#}", finding_of(report, name)));
    ids.iter()
        .map(|it| it["id"].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
pub fn finding_of<'r>(report: &'r Report, name: &str) -> &'r Value {
    let found = report
        .findings()
        .iter()
        .find(|it| it["object"]["name"] == full(name) && it["check"] != "orphan-node");
    found.unwrap_or_else(|| panic!("nothing on {name}: {:?}", report.lines()))
}

#[track_caller]
pub fn has_no_fix(report: &Report, name: &str, words: &str) {
    let finding = finding_of(report, name);
    assert!(
        finding["fix"].is_null() && finding.to_string().contains(words),
        "{finding:#}"
    );
}

/// Why a namespace's cloud was not read.
#[track_caller]
pub fn is_refused(report: &Report, namespace: &str, words: &str) {
    let of_it =
        |it: &&Value| it["check"] == "cloud-unreadable" && it["object"]["namespace"] == namespace;
    let found = report.findings().iter().find(of_it);
    assert!(
        found.is_some_and(|it| it["summary"].as_str().unwrap().contains(words)),
        "{namespace}: {found:#?} in {:?}",
        report.lines()
    );
}
