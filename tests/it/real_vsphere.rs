//! vSphere, on the real API server and govmomi's vCenter simulator.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, Crd, path_of};
use crate::support::objects::*;
use crate::support::run::{FIX_NOW, Run};
use crate::support::{Process, eventually, free_port, http, lab};

const SERVER: &str = "127.0.0.1";
pub const PASSWORD: &str = "lab-password";

/// A simulator of the test's own, and an admin's logins to it.
pub struct VCenter {
    _process: Process,
    _datastore: tempfile::TempDir,
    pub port: u16,
    cookie: String,
    session: String,
    tag: String,
}

pub struct Vm {
    reference: String,
    pub provider_id: String,
}

fn text_of(xml: &str, name: &str) -> Option<String> {
    let document = roxmltree::Document::parse(xml).unwrap();
    document
        .descendants()
        .find(|it| it.tag_name().name() == name)
        .and_then(|it| it.text())
        .map(str::to_owned)
}

impl VCenter {
    pub fn start() -> Self {
        let (folder, port, datastore) =
            (lab("LAB_VCSIM"), free_port(), tempfile::tempdir().unwrap());
        let mut command = Command::new(format!("{folder}/vcsim"));
        command.args([
            format!("-port={port}"),
            format!("-cert={folder}/run/server.pem"),
            format!("-key={folder}/run/server.key"),
        ]);
        let process = Process(
            command
                .env("TMPDIR", datastore.path())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let [cookie, session, tag] = Default::default();
        let mut vcenter = Self {
            _process: process,
            _datastore: datastore,
            port,
            cookie,
            session,
            tag,
        };
        eventually("the simulator", || {
            http::try_send(vcenter.request("GET", "/about"))
        });

        let user = format!("<userName>lab</userName><password>{PASSWORD}</password>");
        let login = vcenter.soap("Login", "SessionManager", "SessionManager", &user);
        vcenter.cookie = login.headers["Set-Cookie"]
            .to_str()
            .unwrap()
            .split(';')
            .next()
            .unwrap()
            .to_owned();
        let login = vcenter
            .request("POST", "/rest/com/vmware/cis/session")
            .basic_auth("lab", Some(PASSWORD));
        vcenter.session = http::send(login).json()["value"]
            .as_str()
            .unwrap()
            .to_owned();
        vcenter.tag = vcenter.make_tag(&format!("openshift-{CLUSTER}"), CLUSTER);
        vcenter
    }

    /// With the image that controllers make linked clones of.
    pub fn with_template() -> Self {
        let vcenter = Self::start();
        let template = vcenter.create("rhcos", None, "<version>vmx-15</version>");
        let snapshot = "<name>base</name><memory>false</memory><quiesce>false</quiesce>";
        vcenter.call(
            "CreateSnapshot_Task",
            "VirtualMachine",
            &template.reference,
            snapshot,
        );
        vcenter
    }

    /// One of the commands that tests/lab/vcsim.go adds.
    pub fn control(&self, command: &str) -> Value {
        http::send(self.request("POST", &format!("/lab/{command}"))).json()
    }

    /// Until a task has failed as it was told to.
    pub fn await_failure(&self) {
        eventually("a task to fail", || {
            (self.control("failures") != 0).then_some(())
        });
    }

    /// As an administrator would, from outside the cluster.
    pub fn destroy(&self, name: &str) {
        self.run_tasks(name, &["PowerOffVM_Task", "Destroy_Task"]);
    }

    pub fn run_tasks(&self, name: &str, tasks: &[&str]) {
        let path = format!("<inventoryPath>/DC0/vm/{name}</inventoryPath>");
        let reference = self.call("FindByInventoryPath", "SearchIndex", "SearchIndex", &path);
        for task in tasks {
            self.call(task, "VirtualMachine", &reference, "");
        }
    }

    fn request(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        http::request(method, &format!("https://{SERVER}:{}{path}", self.port))
    }

    fn soap(&self, method: &str, kind: &str, target: &str, arguments: &str) -> http::Response {
        let body = format!(
            r#"<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><Body><{method} xmlns="urn:vim25"><_this type="{kind}">{target}</_this>{arguments}</{method}></Body></Envelope>"#
        );
        http::send(
            self.request("POST", "/sdk")
                .header("Cookie", &self.cookie)
                .body(body),
        )
    }

    fn call(&self, method: &str, kind: &str, target: &str, arguments: &str) -> String {
        let reply = self.soap(method, kind, target, arguments);
        assert_eq!(reply.status, 200, "{}", reply.text);
        text_of(&reply.text, "returnval").unwrap_or_default()
    }

    /// None when the object is gone.
    fn property(&self, kind: &str, object: &str, path: &str) -> Option<String> {
        let spec = format!(
            r#"<specSet><propSet><type>{kind}</type><pathSet>{path}</pathSet></propSet><objectSet><obj type="{kind}">{object}</obj></objectSet></specSet>"#
        );
        text_of(
            &self
                .soap(
                    "RetrieveProperties",
                    "PropertyCollector",
                    "propertyCollector",
                    &spec,
                )
                .text,
            "val",
        )
    }

    pub fn power(&self, vm: &Vm) -> Option<String> {
        self.property("VirtualMachine", &vm.reference, "runtime.powerState")
    }

    fn tagging(&self, path: &str, body: Value) -> Value {
        let request = self.request("POST", &format!("/rest/com/vmware/cis/tagging/{path}"));
        http::send(
            request
                .header("vmware-api-session-id", &self.session)
                .json(&body),
        )
        .json()["value"]
            .clone()
    }

    fn make_tag(&self, category: &str, name: &str) -> String {
        let category = self.tagging(
            "category",
            json!({"create_spec": {"name": category, "cardinality": "SINGLE"}}),
        );
        self.tagging(
            "tag",
            json!({"create_spec": {"name": name, "category_id": category}}),
        )
        .as_str()
        .unwrap()
        .to_owned()
    }

    fn attach(&self, tag: &str, vm: &Vm) {
        let object = json!({"object_id": {"type": "VirtualMachine", "id": vm.reference}});
        self.tagging(&format!("tag-association/id:{tag}?~action=attach"), object);
    }

    /// Powered off and untagged, as a clone is at first. `more` goes into its config.
    pub fn create(&self, name: &str, volume: Option<&str>, more: &str) -> Vm {
        let name = full(name);
        let disk = |(unit, file): (usize, &str)| {
            format!(
                r#"<deviceChange><operation>add</operation><fileOperation>create</fileOperation><device xsi:type="VirtualDisk"><key>-1{unit}</key><backing xsi:type="VirtualDiskFlatVer2BackingInfo"><fileName>[LocalDS_0] {name}/{file}.vmdk</fileName><diskMode>persistent</diskMode></backing><controllerKey>200</controllerKey><unitNumber>{unit}</unitNumber><capacityInKB>1024</capacityInKB></device></deviceChange>"#
            )
        };
        let disks: String = [name.as_str()]
            .into_iter()
            .chain(volume)
            .enumerate()
            .map(disk)
            .collect();
        let [folder, pool] = ["vm", "host/DC0_C0/Resources"].map(|path| {
            self.call(
                "FindByInventoryPath",
                "SearchIndex",
                "SearchIndex",
                &format!("<inventoryPath>/DC0/{path}</inventoryPath>"),
            )
        });
        let arguments = format!(
            r#"<config><name>{name}</name>{more}<guestId>otherGuest</guestId><files><vmPathName>[LocalDS_0]</vmPathName></files>{disks}</config><pool type="ResourcePool">{pool}</pool>"#
        );
        let task = self.call("CreateVM_Task", "Folder", &folder, &arguments);
        let reference = self
            .property("Task", &task, "info.result")
            .expect("the VM is created");
        let provider_id = format!(
            "vsphere://{}",
            self.property("VirtualMachine", &reference, "config.uuid")
                .unwrap()
        );
        Vm {
            reference,
            provider_id,
        }
    }

    fn boot(&self, name: &str, volume: Option<&str>) -> Vm {
        let vm = self.create(name, volume, "");
        self.call("PowerOnVM_Task", "VirtualMachine", &vm.reference, "");
        self.attach(&self.tag, &vm);
        vm
    }
}

/// As OpenShift 4.5 wrote it.
fn provider_spec() -> Value {
    json!({
        "apiVersion": "vsphereprovider.openshift.io/v1beta1", "kind": "VSphereMachineProviderSpec",
        "credentialsSecret": {"name": "vsphere-cloud-credentials"}, "template": full("rhcos"),
        "workspace": {"server": SERVER, "datacenter": "DC0"},
    })
}

fn cloud_config(namespace: &str, name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data})
}

pub fn credentials(password: &str) -> Value {
    secret(
        "vsphere-cloud-credentials",
        json!({"127.0.0.1.username": "lab", "127.0.0.1.password": password}),
    )
}

/// A cluster with one healthy host.
fn stage() -> (Cluster, VCenter) {
    let (cluster, vcenter) = (Cluster::start(), VCenter::start());
    cluster.create(infrastructure("VSphere"));
    cluster.create(credentials(PASSWORD));
    let witness = vcenter.boot("witness", None);
    cluster.create(machine("witness", &provider_spec(), &witness.provider_id));
    cluster.create(node(
        "witness",
        &witness
            .provider_id
            .to_uppercase()
            .replace("VSPHERE", "vsphere"),
    ));
    (cluster, vcenter)
}

#[test]
#[ignore = "needs tests/run"]
fn a_vm_whose_node_was_deleted_first_is_destroyed_and_its_look_alikes_are_not() {
    let (cluster, vcenter) = stage();
    let ini = format!(
        "[Global]\ninsecure-flag = \"1\"\n\n[VirtualCenter \"{SERVER}\"]\nport = {}\n",
        vcenter.port
    );
    cluster.create(cloud_config(
        "openshift-config",
        "cloud-provider-config",
        json!({"config": ini}),
    ));
    let checkup = Run::of(&mut cluster.auditor(&["doctor", "-ojson"])).checkup();
    assert_eq!(checkup.with("failed"), [""; 0], "{:#}", checkup.0);
    checkup.says("trust", &["warning", "no certificate verified"]);
    checkup.says("guards", &["passed"]);
    let stuck = |name: &str, volume: Option<&str>| {
        let vm = vcenter.boot(name, volume);
        let recorded = json!({"instanceId": vm.provider_id.trim_start_matches("vsphere://"), "instanceState": "poweredOn"});
        let status = json!({"status": {"phase": "Deleting", "providerStatus": recorded}});
        cluster.create_deleting(machine(name, &provider_spec(), &vm.provider_id).with(status));
        vm
    };
    let (doomed, draining) = (stuck("w-1", None), stuck("w-10", None));
    let (with_volume, theirs) = (stuck("w-2", Some("pvc-5b1e")), stuck("w-3", None));
    vcenter.attach(&vcenter.make_tag("backup", "nightly"), &doomed);
    vcenter.attach(
        &vcenter.make_tag("openshift-other-9z9z9", "other-9z9z9"),
        &theirs,
    );
    cluster.create(node("w-10", &draining.provider_id).with(cordoned()));
    cluster.create(pod("db-0", "w-10"));
    cluster.create(budget("db"));
    let templates = ["rhcos", "golden"].map(|name| vcenter.create(name, None, ""));
    templates
        .iter()
        .for_each(|vm| vcenter.attach(&vcenter.tag, vm));
    vcenter.call(
        "MarkAsTemplate",
        "VirtualMachine",
        &templates[1].reference,
        "",
    );
    vcenter.boot("stray", None);

    let config = cluster.file("config.json", r#"{"ages": {"orphan-instance": "0s"}}"#);
    let report = cluster
        .audit(&["--deleting-after=0s", "--config", &config, "-ojson"])
        .report();
    let expected = [
        "stray orphan-instance/no-machine",
        "w-1 stuck-deleting/node-missing",
        "w-10 stuck-deleting/drain-blocked",
        "w-2 stuck-deleting/foreign-disk",
        "w-3 stuck-deleting/node-missing",
    ];
    assert_eq!(report.lines(), expected, "{:#}", report.0);

    let mut fixes = cluster.audit(&FIX_NOW).report().fixes();
    fixes.retain(|fix| !fix.starts_with("stray delete-orphan held"));
    assert_eq!(
        fixes,
        [
            "w-1 delete-instance applied",
            "w-1 release-finalizer applied",
            "w-3 delete-instance held ours"
        ]
    );
    assert!(vcenter.power(&doomed).is_none() && cluster.machine("w-1").is_none());
    for survivor in [draining, with_volume, theirs] {
        assert_eq!(vcenter.power(&survivor).unwrap(), "poweredOn");
    }
    assert!(
        templates.iter().all(|vm| vcenter.power(vm).is_some()) && cluster.node("w-10").is_some()
    );
}

#[test]
#[ignore = "needs tests/run"]
fn an_untagged_clone_is_known_by_its_machines_uid_and_its_ip_claim_is_released() {
    let (cluster, vcenter) = stage();
    let yaml = format!(
        "global:\n  insecureFlag: false\nvcenter:\n  one:\n    server: {SERVER}\n    port: {}\n",
        vcenter.port
    );
    let config = cluster.create(cloud_config(
        "openshift-config-managed",
        "kube-cloud-config",
        json!({"cloud.conf": yaml}),
    ));
    cluster
        .audit(&["-ojson"])
        .report()
        .says("cloud-unreadable", &["unreachable", "certificate"]);
    let ca = std::fs::read_to_string(format!("{}/run/ca.pem", lab("LAB_VCSIM"))).unwrap();
    // From here on, only Infrastructure has the port.
    cluster.patch(
        &config,
        json!({"data": {"ca-bundle.pem": ca, "cloud.conf": null}}),
    );
    let vcenters = json!([{"server": SERVER, "port": vcenter.port, "datacenters": ["DC0"]}]);
    cluster.delete(&infrastructure("VSphere"));
    cluster.create(infrastructure("VSphere").with(
        json!({"spec": {"platformSpec": {"type": "VSphere", "vsphere": {"vcenters": vcenters}}}}),
    ));

    cluster.install(&[Crd(
        "ipam.cluster.x-k8s.io",
        "IPAddressClaim",
        "v1beta1",
        "Namespaced",
        None,
    )]);
    let spec = provider_spec()
        .with(json!({"network": {"devices": [{"addressesFromPools": [{"name": "pool"}]}]}}));
    let claim_of = |machine: &Value| {
        let (name, uid) = (
            machine["metadata"]["name"].as_str().unwrap(),
            &machine["metadata"]["uid"],
        );
        let metadata = json!({
            "name": format!("{name}-claim-0-0"), "namespace": NAMESPACE,
            "finalizers": ["machine.openshift.io/ip-claim-protection", "example.com/ipam"],
            "ownerReferences": [{"apiVersion": machine["apiVersion"], "kind": "Machine", "name": name, "uid": uid}],
        });
        cluster.create(
            json!({"apiVersion": "ipam.cluster.x-k8s.io/v1beta1", "kind": "IPAddressClaim", "metadata": metadata}),
        )
    };
    let machines = ["w-1", "w-2"].map(|name| cluster.create_deleting(new_machine(name, &spec)));
    let claims = machines.each_ref().map(claim_of);
    let uid = machines[0]["metadata"]["uid"].as_str().unwrap();
    let own = vcenter.create("w-1", None, &format!("<instanceUuid>{uid}</instanceUuid>"));
    let namesake = vcenter.create("w-2", None, "");

    let expected = [
        "w-1 delete-instance applied",
        "w-1 release-finalizer applied",
        "w-2 delete-instance held ours",
    ];
    assert_eq!(cluster.audit(&FIX_NOW).report().fixes(), expected);
    assert!(vcenter.power(&own).is_none() && vcenter.power(&namesake).is_some());
    let finalizers = claims
        .each_ref()
        .map(|claim| cluster.get(&path_of(claim)).unwrap()["metadata"]["finalizers"].clone());
    assert_eq!(
        finalizers,
        [
            json!(["example.com/ipam"]),
            claims[1]["metadata"]["finalizers"].clone()
        ]
    );

    cluster.patch(
        &credentials(""),
        json!({"stringData": credentials("<wrong&>")["stringData"]}),
    );
    cluster
        .audit(&["-ojson"])
        .report()
        .says("cloud-unreadable", &["credentials", "InvalidLogin"]);
}
