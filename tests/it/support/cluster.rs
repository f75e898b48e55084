//! A real kube-apiserver that the test has to itself, with the shipped roles. No controller runs unless the test starts some.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::api_server::{ApiServer, make_certificate};
use super::http::{self, Response};
use super::objects::{Edit, NAMESPACE, full};
use super::run::{Run, auditor};
use super::server::Server;
use super::{eventually, lab, optional_data, repository};

const ACCOUNT: &str = "system:serviceaccount:machine-auditor:machine-auditor";

/// Group, kind, version and scope; and the file with upstream's own CRD, used where LAB_CRDS names a folder of them.
pub struct Crd(
    pub &'static str,
    pub &'static str,
    pub &'static str,
    pub &'static str,
    pub Option<&'static str>,
);

pub const OPENSHIFT_CRDS: [Crd; 4] = [
    Crd(
        "machine.openshift.io",
        "MachineSet",
        "v1beta1",
        "Namespaced",
        Some("openshift-machinesets-Default"),
    ),
    Crd(
        "machine.openshift.io",
        "Machine",
        "v1beta1",
        "Namespaced",
        Some("openshift-machines-Default"),
    ),
    Crd(
        "machine.openshift.io",
        "MachineHealthCheck",
        "v1beta1",
        "Namespaced",
        Some("openshift-machinehealthchecks"),
    ),
    Crd(
        "config.openshift.io",
        "Infrastructure",
        "v1",
        "Cluster",
        Some("openshift-infrastructures-Default"),
    ),
];

static UPSTREAM_CRDS: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    optional_data(
        "LAB_CRDS",
        "upstream's CRDs, for schemaless ones, in every test as",
    )
});

pub struct Cluster {
    server: Option<ApiServer>,
    /// In place of that server, for as long as this is held.
    _in_memory: Option<Server>,
    pub url: String,
    pub folder: tempfile::TempDir,
    token: String,
}

pub fn tool(name: &str) -> Command {
    Command::new(format!("{}/env/bin/{name}", lab("LAB_KUBE")))
}

fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    if kind.ends_with('s') {
        return format!("{kind}es");
    }
    kind.strip_suffix('y')
        .map_or(format!("{kind}s"), |stem| format!("{stem}ies"))
}

fn collection(object: &Value) -> String {
    let version = object["apiVersion"].as_str().unwrap();
    let root = if version.contains('/') { "apis" } else { "api" };
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .map(|it| format!("/namespaces/{it}"))
        .unwrap_or_default();
    format!(
        "/{root}/{version}{namespace}/{}",
        plural(object["kind"].as_str().unwrap())
    )
}

pub fn path_of(object: &Value) -> String {
    format!(
        "{}/{}",
        collection(object),
        object["metadata"]["name"].as_str().unwrap()
    )
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Some(server) = self.server.take().filter(|_| !std::thread::panicking()) {
            server.hand_on();
        }
    }
}

impl Cluster {
    /// Plain Kubernetes.
    pub fn bare() -> Self {
        let (server, folder) = (ApiServer::take(), tempfile::tempdir().unwrap());
        for name in ["ca.crt", "leaf.crt", "apiserver.crt", "apiserver.key"] {
            fs::copy(server.path(name), folder.path().join(name)).unwrap();
        }
        let cluster = Self {
            url: server.url.clone(),
            token: server.token.clone(),
            server: Some(server),
            _in_memory: None,
            folder,
        };
        cluster.kubeconfig("admin", &cluster.token);
        cluster
    }

    /// OpenShift's objects with no API server, and no role to hold the auditor back.
    pub fn in_memory() -> Self {
        let server = super::memory::serve();
        let cluster = Self {
            server: None,
            url: server.url.clone(),
            _in_memory: Some(server),
            folder: tempfile::tempdir().unwrap(),
            token: "token".to_owned(),
        };
        make_certificate(cluster.folder.path());
        cluster.kubeconfig("auditor", &cluster.token);
        for name in [NAMESPACE, "machine-auditor"] {
            cluster.create(
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
            );
        }
        cluster
    }

    /// OpenShift's CRDs and namespaces, with nothing of the auditor's.
    pub fn openshift() -> Self {
        let cluster = Self::bare();
        cluster.install(&OPENSHIFT_CRDS);
        for name in [NAMESPACE, "openshift-config", "openshift-config-managed"] {
            cluster.create(
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
            );
        }
        cluster
    }

    /// OpenShift with the auditor installed, its fix role included.
    pub fn start() -> Self {
        let cluster = Self::openshift();
        let manifest = |name: &str| {
            format!(
                "--filename={}",
                repository("deploy/manifests").join(name).display()
            )
        };
        cluster.kubectl(&[
            "create",
            "--validate=false",
            &manifest("cronjob.yaml"),
            &manifest("fix-role.yaml"),
        ]);
        cluster.use_account("machine-auditor", "machine-auditor");
        cluster
    }

    /// Makes [`Self::auditor`] run as this ServiceAccount.
    pub fn use_account(&self, namespace: &str, name: &str) {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let issued = self.call("POST", &path, Some(&json!({"spec": {}}))).json();
        self.kubeconfig("auditor", issued["status"]["token"].as_str().unwrap());
    }

    /// Kills the API server. Its data stays in etcd.
    pub fn halt(&mut self) {
        self.server.as_mut().unwrap().halt();
    }

    pub fn resume(&mut self) {
        self.server.as_mut().unwrap().resume();
    }

    pub fn audit_log(&self) -> String {
        self.server.as_ref().unwrap().audit_log()
    }

    pub fn install(&self, crds: &[Crd]) {
        for Crd(group, kind, version, scope, upstream) in crds {
            let upstream = upstream
                .and_then(|name| Some(UPSTREAM_CRDS.as_ref()?.join(format!("{name}.crd.yaml"))));
            let upstream = upstream.filter(|path| {
                if !path.exists() {
                    super::skipped(&format!(
                        "upstream's CRD of {kind}, for a schemaless one: LAB_CRDS lacks it"
                    ));
                }
                path.exists()
            });
            let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
            let own = json!({
                "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                "metadata": {"name": format!("{}.{group}", plural(kind))},
                "spec": {
                    "group": group, "scope": scope, "names": {"kind": kind, "plural": plural(kind)},
                    "versions": [{"name": version, "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema}],
                },
            });
            let body = upstream.map_or(own.to_string(), |path| fs::read_to_string(path).unwrap());
            let request = http::request("POST", &format!("{}{}", self.url, collection(&own)))
                .bearer_auth(&self.token);
            http::send(
                request
                    .header("Content-Type", "application/yaml")
                    .body(body),
            )
            .json();
        }
        for Crd(group, kind, version, ..) in crds {
            eventually("the CRD", || {
                self.get(&format!("/apis/{group}"))
                    .and(self.get(&format!("/apis/{group}/{version}/{}", plural(kind))))
            });
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file into the test's folder, and gives its path.
    pub fn file(&self, name: &str, text: &str) -> String {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path.display().to_string()
    }

    fn kubeconfig(&self, name: &str, token: &str) {
        use base64::Engine;
        let ca =
            base64::prelude::BASE64_STANDARD.encode(fs::read(self.path("apiserver.crt")).unwrap());
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": {"server": self.url, "certificate-authority-data": ca}}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": name}}],
        });
        self.file(&format!("{name}.kubeconfig"), &config.to_string());
    }

    /// A client tool, as the admin.
    pub fn client(&self, name: &str) -> Command {
        let mut command = tool(name);
        command
            .env("KUBECONFIG", self.path("admin.kubeconfig"))
            .env("HOME", self.folder.path());
        command
    }

    pub fn kubectl(&self, arguments: &[&str]) -> String {
        Run::of(self.client("kubectl").args(arguments)).ok().stdout
    }

    /// As the admin.
    pub fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Response {
        let content_type = if method == "PATCH" {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let request =
            http::kept_alive(method, &format!("{}{path}", self.url)).bearer_auth(&self.token);
        let request = request
            .header("Content-Type", content_type)
            .body(body.map(Value::to_string).unwrap_or_default());
        // A kind's cache takes a moment to fill after its CRD is made, or after the server starts.
        eventually(path, || {
            Some(http::send(request.try_clone().unwrap())).filter(|reply| reply.status != 429)
        })
    }

    pub fn get(&self, path: &str) -> Option<Value> {
        Some(self.call("GET", path, None))
            .filter(|reply| reply.status != 404)
            .map(|reply| reply.json())
    }

    /// Each with its kind, which a list leaves out of its items.
    pub fn list(&self, path: &str) -> Vec<Value> {
        let list = self.get(path).unwrap();
        let kind = json!({"apiVersion": list["apiVersion"], "kind": list["kind"].as_str().unwrap().strip_suffix("List")});
        let items = list["items"].as_array().unwrap().iter();
        items.map(|item| item.clone().with(kind.clone())).collect()
    }

    /// Creates the object with its status, and gives it as stored.
    pub fn create(&self, object: Value) -> Value {
        let created = self
            .call(
                "POST",
                &collection(&object),
                Some(&object.clone().with(json!({"status": null}))),
            )
            .json();
        match object.get("status") {
            Some(status) => self
                .call(
                    "PATCH",
                    &format!("{}/status", path_of(&object)),
                    Some(&json!({"status": status})),
                )
                .json(),
            None => created,
        }
    }

    /// Creates the object and deletes it, so that its finalizers hold it.
    pub fn create_deleting(&self, object: Value) -> Value {
        self.delete(&self.create(object))
    }

    pub fn patch(&self, object: &Value, patch: Value) -> Value {
        self.call("PATCH", &path_of(object), Some(&patch)).json()
    }

    pub fn delete(&self, object: &Value) -> Value {
        self.call("DELETE", &path_of(object), None).json()
    }

    pub fn machine(&self, name: &str) -> Option<Value> {
        self.get(&format!(
            "/apis/machine.openshift.io/v1beta1/namespaces/{NAMESPACE}/machines/{}",
            full(name)
        ))
    }

    pub fn node(&self, name: &str) -> Option<Value> {
        self.get(&format!("/api/v1/nodes/{}", full(name)))
    }

    /// The binary, as the ServiceAccount.
    pub fn auditor(&self, arguments: &[&str]) -> Command {
        let mut command = auditor(arguments);
        command.env("KUBECONFIG", self.path("auditor.kubeconfig"));
        command
    }

    /// The binary, as a person with an admin's login and no config file runs it.
    pub fn as_a_person(&self, arguments: &[&str]) -> Run {
        Run::of(auditor(arguments).env("KUBECONFIG", self.path("admin.kubeconfig")))
    }

    pub fn audit(&self, arguments: &[&str]) -> Run {
        Run::of(self.auditor(&["audit"]).args(arguments))
    }

    /// Takes a resource out of the shipped cluster-wide read role.
    pub fn revoke(&self, resource: &str) {
        let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/machine-auditor-read";
        let mut role = self.get(path).unwrap();
        for rule in role["rules"].as_array_mut().unwrap() {
            let resources = rule["resources"].as_array_mut().unwrap();
            resources.retain(|it| it != resource);
        }
        self.call("PUT", path, Some(&role)).json();
    }

    /// `verb resource[/subresource]` for each request of the shipped ServiceAccount but its dry runs, from the audit log.
    pub fn requests(&self) -> Vec<String> {
        let log = self.audit_log();
        let entries = log
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let line = |entry: Value| {
            let parts = ["resource", "subresource"]
                .map(|key| entry["objectRef"][key].as_str().unwrap_or_default());
            format!(
                "{} {}",
                entry["verb"].as_str().unwrap(),
                parts.join("/").trim_end_matches('/')
            )
        };
        entries
            .filter(|entry| entry["user"]["username"] == ACCOUNT)
            .filter(|entry| !entry["requestURI"].as_str().unwrap().contains("dryRun=All"))
            .map(line)
            .collect()
    }

    pub fn writes(&self) -> Vec<String> {
        self.requests()
            .into_iter()
            .filter(|it| !it.starts_with("get ") && !it.starts_with("list "))
            .collect()
    }

    /// The writes to anything but the auditor's own Lease, ledger and Events.
    pub fn repairs(&self) -> Vec<String> {
        self.writes()
            .into_iter()
            .filter(|it| {
                ![
                    "leases",
                    "configmaps",
                    "events",
                    "selfsubjectaccessreviews",
                    "selfsubjectreviews",
                ]
                .iter()
                .any(|own| it.ends_with(own))
            })
            .collect()
    }
}
