//! The main job, on the real API server and the real Keystone, Nova and Neutron.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::clouds::openstack::{credentials, provider_spec};
use crate::support::cluster::Cluster;
use crate::support::objects::*;
use crate::support::run::{FIX_NOW, Run};
use crate::support::{Process, eventually, free_port, http, lab};

const PASSWORD: &str = "lab-password";

/// A project and user of the test's own.
struct Project {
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
            name: name.to_owned(),
            token: reply.headers["X-Subject-Token"]
                .to_str()
                .unwrap()
                .to_owned(),
            user_id,
        }
    }

    fn create() -> Self {
        let (admin, name) = (
            Self::log_in("admin"),
            format!("test-{:08x}", fastrand::u32(..)),
        );
        let project = admin.make(0, "/v3/projects", "project", json!({"name": name}));
        let user = admin.make(
            0,
            "/v3/users",
            "user",
            json!({"name": name, "password": PASSWORD}),
        );
        let role =
            admin.call("GET", 0, "/v3/roles?name=member", None).json()["roles"][0]["id"].clone();
        admin
            .call(
                "PUT",
                0,
                &format!(
                    "/v3/projects/{project}/users/{user}/roles/{}",
                    role.as_str().unwrap()
                ),
                None,
            )
            .json();
        Self::log_in(&name)
    }

    fn call(&self, method: &str, offset: u16, path: &str, body: Option<Value>) -> http::Response {
        let request =
            http::request(method, &service(offset, path)).header("X-Auth-Token", &self.token);
        let request = request.header("OpenStack-API-Version", "compute 2.60");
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

    fn auth(&self) -> Value {
        let domains = json!({"user_domain_name": "Default", "project_domain_name": "Default"});
        domains.with(json!({"auth_url": lab("LAB_OPENSTACK_URL"), "username": self.name, "password": PASSWORD, "project_name": self.name}))
    }

    /// A server on a port made beforehand, as the provider does it. Gives its providerID.
    fn boot(&self, name: &str, cluster: &str, flavor: &str) -> String {
        let network = self
            .call("GET", 4, "/v2.0/networks?name=machines", None)
            .json()["networks"][0]["id"]
            .clone();
        let image =
            self.call("GET", 3, "/v2/images?name=rhcos", None).json()["images"][0]["id"].clone();
        let port = self.make(
            4,
            "/v2.0/ports",
            "port",
            json!({"name": format!("{}-0", full(name)), "network_id": network}),
        );
        let tags = [
            "cluster-api-provider-openstack".to_owned(),
            format!("{NAMESPACE}-{cluster}"),
        ];
        let fields = json!({"name": full(name), "flavorRef": flavor, "imageRef": image, "networks": [{"port": port}], "tags": tags});
        let id = self.make(1, "/v2.1/servers", "server", fields);
        eventually("the server to settle", || {
            self.server(&id)
                .filter(|server| server["status"] != "BUILD")
        });
        format!("openstack:///{id}")
    }

    fn server(&self, provider_id: &str) -> Option<Value> {
        let reply = self.call(
            "GET",
            1,
            &format!("/v2.1/servers/{}", provider_id.rsplit('/').next().unwrap()),
            None,
        );
        (reply.status != 404).then(|| reply.json()["server"].clone())
    }

    fn destroy(&self, provider_id: &str) {
        self.call(
            "DELETE",
            1,
            &format!("/v2.1/servers/{}", provider_id.rsplit('/').next().unwrap()),
            None,
        )
        .json();
        eventually("the server to go", || {
            self.server(provider_id).is_none().then_some(())
        });
    }

    fn ports(&self) -> Vec<String> {
        let ports = self.call("GET", 4, "/v2.0/ports", None).json();
        let mut names: Vec<String> = ports["ports"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| short(it["name"].as_str().unwrap()).to_owned())
            .collect();
        names.sort();
        names
    }
}

/// A cluster with one healthy host.
fn stage() -> (Cluster, Project) {
    let (cluster, project) = (Cluster::start(), Project::create());
    cluster.create(infrastructure("OpenStack"));
    cluster.create(credentials(project.auth()));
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
fn incident_1_a_server_in_error_is_explained_and_its_machine_released() {
    let (cluster, project) = stage();
    let server = project.boot("w-1", CLUSTER, "huge");
    let stuck = cluster.create(new_machine("w-1", &provider_spec()));
    let report = cluster.audit(&["--remember", "-ojson"]).report();
    assert_eq!(report.lines(), ["w-1 stuck-provisioning/instance-error"]);
    report.says("stuck-provisioning", &["No valid host"]);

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
    let auth = json!({"auth_url": service(0, "/"), "application_credential_id": id, "application_credential_secret": "app-secret"});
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
    assert_eq!(cluster.writes(), [""; 0]);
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
