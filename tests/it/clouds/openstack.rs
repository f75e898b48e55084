//! A fake OpenStack, for the faults and features that the real one in the lab cannot show.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::conformance::conforms;
use super::fake::{Call, Dialect, Fake, PASSWORD, Power, Vm, World};
use crate::support::objects::{Edit, NAMESPACE, failed, full, infrastructure, secret};
use crate::support::proxy::Proxy;
use crate::support::run::{FIX_NOW, Run};
use crate::support::server::{Reply, Request, Server};

const TOKEN: &str = "fake-token";

#[derive(Clone, Default)]
pub struct OpenStack {
    /// Ports and trunks, each with its collection's name.
    pub network: Arc<Mutex<Vec<(&'static str, Value)>>>,
}

pub fn provider_spec() -> Value {
    json!({"kind": "OpenstackProviderSpec", "cloudName": "openstack", "cloudsSecret": {"name": "openstack-cloud-credentials"}})
}

pub fn credentials(auth: Value) -> Value {
    secret(
        "openstack-cloud-credentials",
        json!({"clouds.yaml": json!({"clouds": {"openstack": {"auth": auth}}}).to_string()}),
    )
}

fn server(vm: &Vm) -> Value {
    let volumes: Vec<Value> = vm
        .has_foreign_disk
        .then(|| json!({"id": "pv-1", "delete_on_termination": false}))
        .into_iter()
        .collect();
    json!({
        "id": vm.uuid(), "name": vm.name, "tenant_id": "project", "created": vm.created, "locked": false, "image": {"id": "rhcos"},
        "status": match vm.power { Power::On => "ACTIVE", Power::Off => "SHUTOFF", Power::Strange => "HOVERING" },
        "tags": vm.cluster.iter().map(|cluster| format!("{NAMESPACE}-{cluster}")).collect::<Vec<_>>(),
        "metadata": {}, "os-extended-volumes:volumes_attached": volumes,
    })
}

impl Dialect for OpenStack {
    fn objects(&self, url: &str) -> Vec<Value> {
        let auth = json!({"auth_url": url, "username": "demo", "password": PASSWORD, "project_name": "demo"});
        vec![infrastructure("OpenStack"), credentials(auth)]
    }

    fn provider_spec(&self) -> Value {
        provider_spec()
    }

    fn provider_id(&self, vm: &Vm) -> String {
        format!("openstack:///{}", vm.uuid())
    }

    fn classify(&self, request: &Request) -> Call {
        match (request.method.as_str(), &request.segments()[..]) {
            ("POST", _) => Call::Login,
            ("DELETE", _) => Call::Write,
            (_, [_, "servers", "detail"]) if request.query("marker").is_some() => Call::LaterPage,
            (_, [_, "servers", "detail"]) => Call::FirstPage,
            (_, [_, "servers", _]) => Call::Find,
            _ => Call::Other,
        }
    }

    fn respond(&self, world: &mut World, request: &Request) -> Reply {
        let mut network = self.network.lock().unwrap();
        match (request.method.as_str(), &request.segments()[..]) {
            ("POST", _)
                if request.json()["auth"]["identity"]["password"]["user"]["password"]
                    != PASSWORD =>
            {
                self.rejected()
            }
            ("POST", _) => {
                let service = |kind: &str| json!({"type": kind, "endpoints": [{"interface": "public", "url": format!("{}/{kind}", request.origin())}]});
                let roles = [json!({"name": "reader"}), json!({"name": "member"})];
                let roles = &roles[..if world.is_read_only { 1 } else { 2 }];
                let token = json!({"token": {"project": {"id": "project"}, "roles": roles, "catalog": [service("compute"), service("network")]}});
                Reply::json(201, token).header("X-Subject-Token", TOKEN)
            }
            _ if request.header("x-auth-token") != TOKEN => self.lapsed(),
            ("GET", [_, "servers", "detail"]) => {
                // Looser than Nova's regular expression, as a filter is allowed to be.
                let stem = request
                    .query("name")
                    .unwrap_or_default()
                    .replace(['^', '$'], "");
                let servers: Vec<Value> = world
                    .vms
                    .iter()
                    .filter(|vm| vm.name.contains(&stem))
                    .map(server)
                    .collect();
                let (servers, next) = world.page(
                    &servers,
                    request.query("marker").map_or(0, |it| it.parse().unwrap()),
                );
                let origin = world.link_origin.clone().unwrap_or(request.origin());
                let links: Vec<Value> = next
                    .iter()
                    .map(
                        |next| json!({"rel": "next", "href": format!("{origin}/compute/servers/detail?marker={next}")}),
                    )
                    .collect();
                Reply::json(200, json!({"servers": servers, "servers_links": links}))
            }
            (method, [_, "servers", id]) => {
                match (method, world.vms.iter().position(|vm| vm.uuid() == *id)) {
                    (_, None) => Reply::json(
                        404,
                        json!({"itemNotFound": {"code": 404, "message": format!("Instance {id} could not be found.")}}),
                    ),
                    ("GET", Some(index)) => {
                        Reply::json(200, json!({"server": server(&world.vms[index])}))
                    }
                    (_, Some(index)) => {
                        world.vms.remove(index);
                        network
                            .iter_mut()
                            .filter(|(_, it)| it["device_id"] == *id)
                            .for_each(|(_, port)| port["device_id"] = json!(""));
                        Reply::text(204, "")
                    }
                }
            }
            ("GET", [_, "v2.0", collection]) => {
                let asked = request.url.query_pairs().filter(|(key, _)| key == "name");
                let names: Vec<Value> = asked.map(|(_, name)| json!(name)).collect();
                let items: Vec<&Value> = network
                    .iter()
                    .filter(|(kind, _)| kind == collection)
                    .filter(|(_, item)| names.is_empty() || names.contains(&item["name"]))
                    .map(|(_, item)| item)
                    .collect();
                Reply::json(200, json!({*collection: items}))
            }
            ("DELETE", [_, "v2.0", "ports", id])
                if network.iter().any(|(_, it)| it["port_id"] == *id) =>
            {
                Reply::text(409, "PortInUseAsTrunkParent")
            }
            ("DELETE", [_, "v2.0", _, id]) => {
                network.retain(|(_, item)| item["id"] != *id);
                Reply::text(204, "")
            }
            _ => Reply::text(400, "unexpected request"),
        }
    }

    fn throttled(&self) -> Reply {
        Reply::text(429, "").header("Retry-After", "1")
    }

    fn lapsed(&self) -> Reply {
        Reply::json(
            401,
            json!({"error": {"message": "The request you have made requires authentication."}}),
        )
    }

    fn rejected(&self) -> Reply {
        Reply::json(
            401,
            json!({"error": {"message": format!("{PASSWORD} is wrong")}}),
        )
    }

    fn look_alikes(&self) -> Vec<Reply> {
        vec![
            Reply::text(404, ""),
            Reply::json(
                404,
                json!({"itemNotFound": {"code": 404, "message": "The resource could not be found."}}),
            ),
            Reply::json(
                200,
                json!({"server": {"id": "x", "status": "UNKNOWN", "tenant_id": "project"}}),
            ),
            Reply::json(200, json!({"server": server(&Fake::vm("another"))})),
        ]
    }
}

#[test]
fn it_conforms() {
    conforms(OpenStack::default());
}

#[test]
#[ignore = "needs tests/run"]
fn a_down_cell_hides_no_absence_and_an_old_nova_is_still_read() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create(fake.machine(&Fake::vm("w-1")).with(failed()));
    let page = json!({"servers": [server(&fake.world().vms[0]), {"id": "hidden", "status": "UNKNOWN", "tenant_id": "project"}]});
    fake.world()
        .once
        .push((Call::FirstPage, Reply::json(200, page)));
    let report = fake.audit(&cluster, &["-ojson"]).report();
    report.says("cloud-unreadable", &["incomplete", "cell is down"]);
    report.says("failed", &["unverified"]);
    let (_, first) = fake
        .world()
        .calls
        .iter()
        .find(|(call, _)| *call == Call::FirstPage)
        .cloned()
        .unwrap();
    assert_eq!(
        (first.url.query(), first.header("openstack-api-version")),
        (None, "compute 2.69")
    );

    fake.world().once.push((
        Call::FirstPage,
        Reply::text(406, "Version 2.69 is not supported by the API."),
    ));
    assert_eq!(
        fake.audit(&cluster, &["-ojson"]).report().lines(),
        ["w-1 failed/instance-gone"]
    );
    assert_eq!(
        fake.world()
            .calls
            .last()
            .unwrap()
            .1
            .header("openstack-api-version"),
        "compute 2.26"
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_trunk_goes_before_its_port_and_a_vip_is_no_leak() {
    let dialect = OpenStack::default();
    let fake = Fake::start(dialect.clone());
    let cluster = fake.cluster();
    let vm = fake.add(Fake::vm("w-1"));
    cluster.create_deleting(fake.machine(&vm));
    let port = |id: &str, name: &str, device: &str| json!({"id": id, "name": full(name), "device_id": device});
    let vip = json!([{"ip_address": "192.0.2.7"}]);
    dialect.network.lock().unwrap().extend([
        ("ports", port("own", "w-1-0", &vm.uuid())),
        (
            "trunks",
            json!({"id": "trunk", "name": full("w-1-0"), "port_id": "own"}),
        ),
        ("ports", port("leaked", "w-10-0", "")),
        ("ports", port("api", "api-port", "")),
        (
            "ports",
            port("keepalived", "router-1", "").with(json!({"fixed_ips": vip})),
        ),
        (
            "ports",
            port("witness", "witness-0", "x").with(json!({"allowed_address_pairs": vip})),
        ),
    ]);
    let report = fake.audit(&cluster, &["-ojson"]).report();
    assert_eq!(report.lines(), ["w-10-0 leaked-resource/port"]);

    fake.audit(&cluster, &FIX_NOW).ok();
    let left: Vec<Value> = dialect
        .network
        .lock()
        .unwrap()
        .iter()
        .map(|(_, it)| it["id"].clone())
        .collect();
    assert_eq!(left, ["leaked", "api", "keepalived", "witness"]);
    assert_eq!(fake.world().names(), ["witness"]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_private_ca_is_trusted_from_the_secret_or_the_cloud_config_and_not_otherwise() {
    let (fake, ca) = Fake::start_tls(OpenStack::default());
    let cluster = fake.cluster();
    fake.audit(&cluster, &["-ojson"])
        .report()
        .says("cloud-unreadable", &["unreachable", "certificate"]);
    assert_eq!(fake.world().calls.len(), 0);

    let metadata = json!({"name": "cloud-provider-config", "namespace": "openshift-config"});
    let config = cluster
        .create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"ca-bundle.pem": ca}}));
    assert_eq!(fake.audit(&cluster, &["-ojson"]).report().lines(), [""; 0]);
    cluster.delete(&config);
    cluster.patch(
        &credentials(json!({})),
        json!({"stringData": {"cacert": ca}}),
    );
    assert_eq!(fake.audit(&cluster, &["-ojson"]).report().lines(), [""; 0]);
}

#[test]
#[ignore = "needs tests/run"]
fn the_proxy_variables_are_obeyed() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let proxy =
        Server::start(|request| Reply::text(403, format!("the proxy saw {}", request.url.path())));
    let run = Run::of(
        cluster
            .auditor(&["audit", "-ojson"])
            .env("HTTP_PROXY", &proxy.url)
            .env_remove("NO_PROXY")
            .env_remove("ALL_PROXY"),
    );
    run.report()
        .says("cloud-unreadable", &["the proxy saw /v3/auth/tokens"]);
    assert_eq!(fake.world().calls.len(), 0);
}

#[test]
#[ignore = "needs tests/run"]
fn ports_are_numbered_as_the_provider_does_and_other_entries_of_clouds_yaml_are_ignored() {
    let dialect = OpenStack::default();
    let fake = Fake::start(dialect.clone());
    let cluster = fake.cluster();
    let clouds = format!(
        "clouds:\n  empty:\n  vendor: {{profile: public, auth: null}}\n  half: {{auth: {{password: 12345}}}}\n  \
         openstack: {{auth: {{auth_url: '{}', username: demo, password: {PASSWORD}, project_name: demo}}}}\n",
        fake.server.url
    );
    cluster.patch(
        &credentials(json!({})),
        json!({"stringData": {"clouds.yaml": clouds}}),
    );
    let subnets = json!([{"uuid": "a"}, {"uuid": "b"}]);
    let spec = json!({
        "networks": [
            {"uuid": "n", "subnets": subnets},
            {"filter": {"name": "n"}, "subnets": subnets},
            {"filter": {}, "subnets": subnets},
        ],
        "ports": [{"nameSuffix": "sriov"}, {}],
    });
    let vm = fake.add(Fake::vm("w"));
    cluster.create_deleting(
        fake.machine(&vm)
            .with(json!({"spec": {"providerSpec": {"value": spec}}})),
    );
    let port = |suffix| {
        (
            "ports",
            json!({"id": suffix, "name": full(&format!("w-{suffix}")), "device_id": ""}),
        )
    };
    let ports = ["0", "1", "2", "3", "sriov", "5", "4", "7"].map(port);
    dialect.network.lock().unwrap().extend(ports);
    fake.audit(&cluster, &FIX_NOW).ok();
    let network = dialect.network.lock().unwrap();
    assert_eq!(
        Vec::from_iter(network.iter().map(|(_, it)| &it["id"])),
        ["4", "7"]
    );
}

#[test]
#[ignore = "needs tests/run"]
fn no_port_is_deleted_that_is_up_is_a_vips_or_was_not_in_the_plan() {
    let dialect = OpenStack::default();
    let fake = Fake::start(dialect.clone());
    let cluster = fake.cluster();
    let port = |name: &str, more: Value| {
        (
            "ports",
            json!({"id": name, "name": full(&format!("{name}-0")), "device_id": ""}).with(more),
        )
    };
    let (hidden, vip) = (Fake::vm("hidden"), json!([{"ip_address": "192.0.2.7"}]));
    cluster.create_deleting(fake.machine(&hidden));
    cluster.create_deleting(fake.machine(&Fake::vm("vip")));
    dialect.network.lock().unwrap().extend([
        port(
            "hidden",
            json!({"device_id": hidden.uuid(), "device_owner": "compute:nova", "status": "ACTIVE"}),
        ),
        port("vip", json!({"fixed_ips": vip})),
        port(
            "witness",
            json!({"device_id": "x", "allowed_address_pairs": vip}),
        ),
    ]);
    assert_eq!(
        fake.audit(&cluster, &FIX_NOW).report().fixes(),
        [
            "hidden release-finalizer held gone",
            "vip release-finalizer applied"
        ]
    );

    // The port appears once the plan has been shown, as the Lease is taken.
    cluster.create_deleting(fake.machine(&Fake::vm("late")));
    let (network, late) = (
        dialect.network.clone(),
        Mutex::new(Some(port("late", json!({})))),
    );
    let proxy = Proxy::start(&cluster);
    proxy.hook(move |request| {
        if request.method != "GET" && request.url.path().contains("/leases") {
            network.lock().unwrap().extend(late.lock().unwrap().take());
        }
        None
    });
    let config = cluster.file("quick.yaml", "confirmAfter: 1s");
    let fix =
        || Run::of(&mut cluster.auditor(&["fix", &full("late"), "--yes", "--config", &config]));
    fix().fails(3, &["delete port", "which the plan did not show"]);
    assert_eq!(dialect.network.lock().unwrap().len(), 4);
    assert!(fix().ok().stdout.contains("delete port"));
    assert!(dialect.network.lock().unwrap().len() == 3 && cluster.machine("late").is_none());
}
