//! The main job, on the real API server and the real Keystone, Nova, Neutron and Cinder. The auditor reaches them by TLS.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::clouds::openstack::{credentials, provider_spec};
use crate::support::cluster::Cluster;
use crate::support::identity::Identity;
use crate::support::objects::*;
use crate::support::run::{FIX_NOW, Run};
use crate::support::{Process, eventually, free_port, http, lab};

const PASSWORD: &str = "lab-password";

/// A project and user of the test's own.
pub struct Project {
    id: String,
    name: String,
    token: String,
    user_id: String,
}

fn service(offset: u16, path: &str) -> String {
    let port = reqwest::Url::parse(&lab("LAB_OPENSTACK_URL"))
        .unwrap()
        .port()
        .unwrap();
    format!("http://127.0.0.1:{}{path}", port + offset)
}

fn public_keystone(path: &str) -> String {
    service(6, path).replace("http:", "https:")
}

pub fn certificate() -> String {
    std::fs::read_to_string(lab("LAB_OPENSTACK_CERTIFICATE")).unwrap()
}

pub fn id_of(provider_id: &str) -> &str {
    provider_id.rsplit('/').next().unwrap()
}

impl Project {
    fn log_in(name: &str) -> Self {
        let named = json!({"name": name, "domain": {"id": "default"}});
        let identity = json!({"methods": ["password"], "password": {"user": named.clone().with(json!({"password": PASSWORD}))}});
        let body = json!({"auth": {"identity": identity, "scope": {"project": named}}});
        let reply = http::send(http::request("POST", &service(0, "/v3/auth/tokens")).json(&body));
        let user_id = reply.json()["token"]["user"]["id"]
            .as_str()
            .unwrap()
            .to_owned();
        Self {
            id: reply.json()["token"]["project"]["id"]
                .as_str()
                .unwrap()
                .to_owned(),
            name: name.to_owned(),
            token: reply.headers["X-Subject-Token"]
                .to_str()
                .unwrap()
                .to_owned(),
            user_id,
        }
    }

    pub fn create() -> Self {
        let (admin, name) = (
            Self::log_in("admin"),
            format!("test-{:08x}", fastrand::u32(..)),
        );
        let project = admin.make(0, "/v3/projects", "project", json!({"name": name}));
        admin.enrol(&name, &project, "member");
        Self::log_in(&name)
    }

    /// As the admin: a new user with one role in a project.
    fn enrol(&self, name: &str, project: &str, role: &str) {
        let user = self.make(
            0,
            "/v3/users",
            "user",
            json!({"name": name, "password": PASSWORD}),
        );
        let roles = self
            .call("GET", 0, &format!("/v3/roles?name={role}"), None)
            .json();
        let role = roles["roles"][0]["id"].as_str().unwrap();
        self.call(
            "PUT",
            0,
            &format!("/v3/projects/{project}/users/{user}/roles/{role}"),
            None,
        )
        .json();
    }

    fn call(&self, method: &str, offset: u16, path: &str, body: Option<Value>) -> http::Response {
        let request =
            http::request(method, &service(offset, path)).header("X-Auth-Token", &self.token);
        let request = request.header("OpenStack-API-Version", "compute 2.60, volume 3.0");
        http::send(
            body.iter()
                .fold(request, |request, body| request.json(body)),
        )
    }

    fn make(&self, offset: u16, path: &str, kind: &str, fields: Value) -> String {
        self.call("POST", offset, path, Some(json!({kind: fields})))
            .json()[kind]["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn auth(&self) -> Value {
        let domains = json!({"user_domain_name": "Default", "project_domain_name": "Default"});
        domains.with(json!({"auth_url": public_keystone("/v3"), "username": self.name, "password": PASSWORD, "project_name": self.name}))
    }

    pub fn port(&self, name: &str) -> String {
        let networks = self
            .call("GET", 4, "/v2.0/networks?name=machines", None)
            .json();
        let fields = json!({"name": name, "network_id": networks["networks"][0]["id"]});
        self.make(4, "/v2.0/ports", "port", fields)
    }

    /// A server on a port made beforehand, as the provider does it. Gives its providerID.
    fn boot(&self, name: &str, cluster: &str, flavor: &str) -> String {
        let port = self.port(&format!("{}-0", full(name)));
        self.boot_on(&port, name, cluster, json!({"flavorRef": flavor}))
    }

    pub fn boot_on(&self, port: &str, name: &str, cluster: &str, more: Value) -> String {
        let image =
            self.call("GET", 3, "/v2/images?name=rhcos", None).json()["images"][0]["id"].clone();
        let tags = [
            "cluster-api-provider-openstack".to_owned(),
            format!("{NAMESPACE}-{cluster}"),
        ];
        let fields = json!({"name": full(name), "flavorRef": "small", "imageRef": image, "networks": [{"port": port}], "tags": tags});
        let id = self.make(1, "/v2.1/servers", "server", fields.with(more));
        eventually("the server to settle", || {
            self.server(&id)
                .filter(|server| server["status"] != "BUILD")
        });
        format!("openstack:///{id}")
    }

    /// As the provider does it: each volume is made first, and goes with the server. The first is the root.
    fn boot_from_volumes(&self, name: &str, suffixes: &[&str]) -> String {
        let mapping = |(index, suffix)| {
            json!({
                "uuid": self.volume(&format!("{name}-{suffix}")), "source_type": "volume", "destination_type": "volume",
                "boot_index": if index == 0 { 0 } else { -1 }, "delete_on_termination": true,
            })
        };
        let mappings: Vec<Value> = suffixes.iter().enumerate().map(mapping).collect();
        let port = self.port(&format!("{}-0", full(name)));
        self.boot_on(
            &port,
            name,
            CLUSTER,
            json!({"imageRef": null, "block_device_mapping_v2": mappings}),
        )
    }

    pub fn volume(&self, name: &str) -> String {
        let id = self.make(5, "/v3/volumes", "volume", json!({"name": name, "size": 1}));
        self.await_volume(&id, "available");
        let bootable = json!({"os-set_bootable": {"bootable": true}});
        assert_eq!(
            self.call(
                "POST",
                5,
                &format!("/v3/volumes/{id}/action"),
                Some(bootable)
            )
            .status,
            200
        );
        id
    }

    fn await_volume(&self, id: &str, status: &str) {
        eventually(&format!("the volume to be {status}"), || {
            let volume = self
                .call("GET", 5, &format!("/v3/volumes/{id}"), None)
                .json();
            assert_ne!(volume["volume"]["status"], "error");
            (volume["volume"]["status"] == status).then_some(())
        });
    }

    /// As the CSI driver does it. Gives the attachment's path.
    pub fn attach(&self, provider_id: &str, volume: &str) -> String {
        let path = format!("/v2.1/servers/{}/os-volume_attachments", id_of(provider_id));
        self.make(1, &path, "volumeAttachment", json!({"volumeId": volume}));
        self.await_volume(volume, "in-use");
        format!("{path}/{volume}")
    }

    fn volumes(&self) -> Vec<String> {
        self.names(5, "/v3/volumes", "volumes")
    }

    pub fn server(&self, provider_id: &str) -> Option<Value> {
        let reply = self.call(
            "GET",
            1,
            &format!("/v2.1/servers/{}", id_of(provider_id)),
            None,
        );
        (reply.status != 404).then(|| reply.json()["server"].clone())
    }

    pub fn destroy(&self, provider_id: &str) {
        self.call(
            "DELETE",
            1,
            &format!("/v2.1/servers/{}", id_of(provider_id)),
            None,
        )
        .json();
        eventually("the server to go", || {
            self.server(provider_id).is_none().then_some(())
        });
    }

    pub fn servers(&self) -> Vec<Value> {
        let listed = self.call("GET", 1, "/v2.1/servers/detail", None).json();
        listed["servers"].as_array().unwrap().clone()
    }

    pub fn ports(&self) -> Vec<String> {
        self.names(4, "/v2.0/ports", "ports")
    }

    fn names(&self, offset: u16, path: &str, key: &str) -> Vec<String> {
        let listed = self.call("GET", offset, path, None).json();
        let name = |it: &Value| short(it["name"].as_str().unwrap()).to_owned();
        let mut names: Vec<String> = listed[key].as_array().unwrap().iter().map(name).collect();
        names.sort();
        names
    }
}

/// A cluster with one healthy host.
fn stage() -> (Cluster, Project) {
    let (cluster, project) = (Cluster::start(), Project::create());
    cluster.create(infrastructure("OpenStack"));
    cluster
        .create(credentials(project.auth()).with(json!({"stringData": {"cacert": certificate()}})));
    let witness = project.boot("witness", CLUSTER, "small");
    cluster.create(machine("witness", &provider_spec(), &witness));
    cluster.create(node("witness", &witness));
    (cluster, project)
}

fn use_credentials(cluster: &Cluster, secret: Value) {
    cluster.patch(&secret, json!({"stringData": secret["stringData"]}));
}

#[test]
#[ignore = "needs tests/run"]
fn a_server_in_error_is_explained_and_its_machine_released() {
    let (cluster, project) = stage();
    let server = project.boot("w-1", CLUSTER, "huge");
    let stuck = cluster.create(new_machine("w-1", &provider_spec()));
    let report = cluster.audit(&["--remember", "-ojson"]).report();
    assert_eq!(report.lines(), ["w-1 stuck-provisioning/instance-error"]);
    report.says(
        "stuck-provisioning",
        &[
            "No valid host",
            &format!("create by user {} failed", project.user_id),
        ],
    );

    project.destroy(&server);
    cluster.delete(&stuck);
    assert_eq!(project.ports(), ["w-1-0", "witness-0"]);
    let run = cluster.audit(&FIX_NOW).ok();
    assert_eq!(run.json().lines(), ["w-1 stuck-deleting/instance-gone"]);
    assert_eq!(run.json().fixes(), ["w-1 release-finalizer applied"]);
    assert!(cluster.machine("w-1").is_none());
    assert_eq!(project.ports(), ["witness-0"]);
    assert!(
        run.stderr.contains("fix applied") && run.stderr.contains("The cloud has no such VM"),
        "{}",
        run.stderr
    );
    assert!(
        cluster
            .kubectl(&["get", "events", "-n", NAMESPACE])
            .contains("remove the finalizer")
    );
}

#[test]
#[ignore = "needs tests/run"]
fn an_unrecorded_server_is_found_by_name_and_its_look_alikes_survive() {
    let (cluster, project) = stage();
    let neighbour = project.boot("w-10", CLUSTER, "small");
    cluster.create(machine("w-10", &provider_spec(), &neighbour));
    cluster.create(node("w-10", &neighbour));
    let own = project.boot("w-1", CLUSTER, "small");
    let theirs = project.boot("w-2", "other-9z9z9", "small");
    let with_hook = project.boot("w-3", CLUSTER, "small");
    let (recorded, namesake) = (
        project.boot("w-4", CLUSTER, "small"),
        project.boot("w-4", "other-9z9z9", "small"),
    );
    let locked = project.boot("w-5", CLUSTER, "small");
    project
        .call(
            "POST",
            1,
            &format!(
                "/v2.1/servers/{}/action",
                locked.rsplit('/').next().unwrap()
            ),
            Some(json!({"lock": null})),
        )
        .json();
    for name in ["w-1", "w-2", "w-5"] {
        cluster.create_deleting(new_machine(name, &provider_spec()));
    }
    cluster.create_deleting(new_machine("w-3", &provider_spec()).with(hooked("preTerminate")));
    cluster.create_deleting(machine("w-4", &provider_spec(), &recorded));

    let expected = [
        "w-1 delete-instance applied",
        "w-1 release-finalizer applied",
        "w-2 delete-instance held ours",
        "w-4 delete-instance applied",
        "w-4 release-finalizer held gone",
        "w-5 delete-instance held no-data",
    ];
    assert_eq!(cluster.audit(&FIX_NOW).report().fixes(), expected);
    assert!(
        project.server(&own).is_none()
            && project.server(&recorded).is_none()
            && cluster.machine("w-1").is_none()
    );
    for survivor in [neighbour, theirs, with_hook, namesake, locked] {
        assert_eq!(project.server(&survivor).unwrap()["status"], "ACTIVE");
    }
    assert_eq!(
        project.ports(),
        ["w-10-0", "w-2-0", "w-3-0", "w-4-0", "w-5-0", "witness-0"]
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_failed_machine_whose_server_is_gone_is_marked_unknown_with_an_application_credential() {
    let (cluster, project) = stage();
    let path = format!("/v3/users/{}/application_credentials", project.user_id);
    let id = project.make(
        0,
        &path,
        "application_credential",
        json!({"name": "auditor", "secret": "app-secret"}),
    );
    let auth = json!({"auth_url": public_keystone("/"), "application_credential_id": id, "application_credential_secret": "app-secret"});
    use_credentials(&cluster, credentials(auth));
    let server = project.boot("w-1", CLUSTER, "small");
    cluster.create(
        machine("w-1", &provider_spec(), &server)
            .with(failed())
            .with(annotated(STATE, "ACTIVE")),
    );
    project.destroy(&server);

    assert_eq!(
        cluster.audit(&["-ojson"]).report().fixes(),
        ["w-1 mark-unknown ready"]
    );
    for arguments in [
        &["explain", &full("w-1")][..],
        &["snapshot"],
        &["audit", "-ohtml"],
    ] {
        assert!(
            !Run::of(&mut cluster.auditor(arguments))
                .ok()
                .stdout
                .contains("app-secret")
        );
    }
    // explain asks whether its user could apply the fix, which stores nothing.
    let writes = cluster.writes();
    assert!(
        writes
            .iter()
            .all(|it| it == "create selfsubjectaccessreviews"),
        "{writes:?}"
    );
    assert_eq!(
        cluster.audit(&FIX_NOW).report().fixes(),
        ["w-1 mark-unknown applied"]
    );
    assert_eq!(
        cluster.machine("w-1").unwrap()["metadata"]["annotations"][STATE],
        "Unknown"
    );
    assert_eq!(cluster.repairs(), ["patch machines"]);
}

#[test]
#[ignore = "needs tests/run"]
fn an_unreadable_cloud_is_reported_and_nothing_is_written() {
    let (cluster, project) = stage();
    let server = project.boot("w-1", CLUSTER, "small");
    cluster.create_deleting(machine("w-1", &provider_spec(), &server));
    let stopped_nova = json!({"auth": project.auth(), "compute_endpoint_override": format!("http://127.0.0.1:{}/v2.1", free_port())});
    for (entry, cause) in [
        (json!({"auth": Project::create().auth()}), "unproven"),
        (stopped_nova, "unreachable"),
        (
            json!({"auth": project.auth().with(json!({"password": "wrong"}))}),
            "credentials",
        ),
    ] {
        let clouds = json!({"clouds": {"openstack": entry}}).to_string();
        use_credentials(
            &cluster,
            secret(
                "openstack-cloud-credentials",
                json!({"clouds.yaml": clouds}),
            ),
        );
        let report = cluster.audit(&FIX_NOW).report();
        assert_eq!(report.finding("cloud-unreadable")["cause"], cause);
        // Only a cloud that answers can show which fix the Machine would need.
        let fix = (cause == "unproven").then_some("w-1 release-finalizer held proven gone");
        assert_eq!(report.fixes(), fix.as_slice());
    }
    cluster
        .audit(&FIX_NOW)
        .report()
        .says("cloud-unreadable", &["no new login until"]);
    assert_eq!(cluster.repairs(), [""; 0]);
    assert!(project.server(&server).is_some());

    use_credentials(&cluster, credentials(project.auth()));
    assert_eq!(cluster.audit(&["-ojson"]).report().lines(), [""; 0]);
}

#[test]
#[ignore = "needs tests/run"]
fn two_auditors_killed_at_random_still_heal_the_cluster_and_harm_nothing() {
    let (cluster, project) = stage();
    let doomed = ["w-1", "w-2", "w-3"].map(|name| (name, project.boot(name, CLUSTER, "small")));
    let kept = project.boot("w-10", CLUSTER, "small");
    let foreign = json!({"metadata": {"finalizers": [FINALIZER, "example.com/keep"]}});
    cluster.create_deleting(new_machine("w-1", &provider_spec()));
    cluster.create_deleting(machine("w-2", &provider_spec(), &doomed[1].1));
    cluster.create_deleting(machine("w-3", &provider_spec(), &doomed[2].1).with(foreign));
    cluster.create_deleting(machine("w-10", &provider_spec(), &kept).with(hooked("preDrain")));

    let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "machine-auditor", "namespace": "machine-auditor"}});
    let mut random = fastrand::Rng::with_seed(7);
    let spawn = || {
        Process(
            cluster
                .auditor(&["audit"])
                .args(FIX_NOW)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    };
    for _ in 0..10 {
        let pair = [spawn(), spawn()];
        for auditor in pair {
            std::thread::sleep(Duration::from_millis(random.u64(300..2500)));
            drop(auditor);
        }
        // In place of waiting out a dead holder's Lease.
        cluster.call(
            "PATCH",
            &crate::support::cluster::path_of(&lease),
            Some(&json!({"spec": {"leaseDurationSeconds": 1}})),
        );
    }
    cluster.audit(&FIX_NOW).ok();

    assert!(
        doomed
            .iter()
            .all(|(_, server)| project.server(server).is_none())
    );
    assert!(cluster.machine("w-1").is_none() && cluster.machine("w-2").is_none());
    assert_eq!(
        cluster.machine("w-3").unwrap()["metadata"]["finalizers"],
        json!(["example.com/keep"])
    );
    assert!(project.server(&kept).is_some() && cluster.node("witness").is_some());
    assert_eq!(project.ports(), ["w-10-0", "witness-0"]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_servers_own_volumes_go_with_it_and_a_persistent_volume_keeps_it() {
    let (cluster, project) = stage();
    let with_etcd = provider_spec()
        .with(json!({"additionalBlockDevices": [{"name": "etcd", "storage": {"type": "Volume"}}]}));
    let declared = project.boot_from_volumes("declared", &["root", "etcd"]);
    cluster.create_deleting(machine("declared", &with_etcd, &declared));
    let undeclared = project.boot_from_volumes("undeclared", &["root", "data"]);
    cluster.create_deleting(machine("undeclared", &provider_spec(), &undeclared));
    let (holder, volume) = (
        project.boot_from_volumes("holder", &["root"]),
        project.volume("pvc-1"),
    );
    let attachment = project.attach(&holder, &volume);
    cluster.create_deleting(machine("holder", &with_etcd, &holder));

    let report = cluster.audit(&FIX_NOW).report();
    assert_eq!(
        report.fixes(),
        [
            "declared delete-instance applied",
            "declared release-finalizer applied"
        ]
    );
    for name in ["holder", "undeclared"] {
        assert!(
            report
                .lines()
                .contains(&format!("{name} stuck-deleting/foreign-disk"))
        );
    }
    assert!(report.0.to_string().contains(&volume));
    assert!(project.server(&holder).is_some() && project.server(&undeclared).is_some());

    project.call("DELETE", 1, &attachment, None).json();
    project.await_volume(&volume, "available");
    cluster.audit(&FIX_NOW).ok();
    assert!(project.server(&holder).is_none() && cluster.machine("holder").is_none());
    eventually("the root volumes to go", || {
        (project.volumes() == ["pvc-1", "undeclared-data", "undeclared-root"]).then_some(())
    });
}

#[test]
#[ignore = "needs tests/run"]
fn a_trunk_goes_with_its_subports_and_another_machines_stay() {
    let (cluster, project) = stage();
    let trunked = |name: &str, subports: &[&str]| {
        let parent = project.port(&format!("{}-0", full(name)));
        let subport = |(vlan, name): (u32, &&str)| json!({"port_id": project.port(name), "segmentation_type": "vlan", "segmentation_id": vlan});
        let subports: Vec<Value> = (100..).zip(subports).map(subport).collect();
        let trunk =
            json!({"name": format!("{}-0", full(name)), "port_id": parent, "sub_ports": subports});
        project.make(4, "/v2.0/trunks", "trunk", trunk);
        project.boot_on(&parent, name, CLUSTER, json!({}))
    };
    let (doomed, kept) = (
        trunked("w-1", &["pod-a", ""]),
        trunked("w-10", &["pod-b", ""]),
    );
    project.port("pod-a");
    cluster.create_deleting(machine("w-1", &provider_spec(), &doomed));
    cluster.create(machine("w-10", &provider_spec(), &kept));
    cluster.create(node("w-10", &kept));

    cluster.audit(&FIX_NOW).ok();
    assert!(cluster.machine("w-1").is_none());
    assert_eq!(project.names(4, "/v2.0/trunks", "trunks"), ["w-10-0"]);
    assert_eq!(
        project.ports(),
        ["", "pod-a", "pod-b", "w-10-0", "witness-0"]
    );
}

#[test]
#[ignore = "needs tests/run"]
fn doctor_passes_and_names_a_wrong_ca_a_wrong_project_a_read_only_role_and_a_missing_permission() {
    let (cluster, project) = stage();
    let doctor = || Run::of(&mut cluster.auditor(&["doctor", "-ojson"])).checkup();
    let (db, volume) = (
        project.boot_from_volumes("db", &["root"]),
        project.volume("pvc-1"),
    );
    project.attach(&db, &volume);
    let in_use = json!({"status": {"volumesInUse": [format!("kubernetes.io/csi/cinder.csi.openstack.org^{volume}")]}});
    cluster.create(machine("db", &provider_spec(), &db));
    cluster.create(node("db", &db).with(in_use));
    let checkup = doctor();
    assert_eq!(checkup.with("failed"), [""; 0], "{:#}", checkup.0);
    assert_eq!(
        checkup.with("warning"),
        [
            "delete machines.machine.openshift.io in openshift-machine-api",
            "patch machinehealthchecks.machine.openshift.io in openshift-machine-api",
            "patch nodes"
        ]
    );
    assert_eq!(checkup.with("skipped"), ["prometheus"]);
    assert_eq!(checkup.machines("guards"), ["db", "witness"]);
    println!("{}", Run::of(&mut cluster.auditor(&["doctor"])).ok().stdout);

    let reader = format!("{}-reader", project.name);
    Project::log_in("admin").enrol(&reader, &project.id, "reader");
    let another_ca = Identity::self_signed().certificate;
    for (auth, ca, check, words) in [
        (
            project.auth(),
            another_ca,
            "trust",
            ["not a trusted one", "clouds.openstack.caFile"],
        ),
        (
            Project::create().auth(),
            certificate(),
            "location",
            ["it lists 0 VMs", "own project"],
        ),
        (
            project.auth().with(json!({"username": reader})),
            certificate(),
            "delete",
            ["only the role reader", "read-only"],
        ),
    ] {
        use_credentials(
            &cluster,
            credentials(auth).with(json!({"stringData": {"cacert": ca}})),
        );
        let checkup = doctor();
        assert_eq!(checkup.with("failed"), [check], "{:#}", checkup.0);
        checkup.says(check, &words);
    }
    // Nova itself agrees about the reader.
    let doomed = project.boot("w-1", CLUSTER, "small");
    cluster.create_deleting(machine("w-1", &provider_spec(), &doomed));
    cluster.audit(&FIX_NOW).fails(3, &["403"]);

    use_credentials(&cluster, credentials(project.auth()));
    cluster.revoke("pods");
    assert!(doctor().with("failed").contains(&"list pods"));
    assert!(project.server(&db).is_some() && project.server(&doomed).is_some());
}
