//! Every hold around a Machine counts, and a name or a command is for one cluster alone.

use std::process::Command;

use serde_json::{Value, json};

use super::fleet::*;
use super::real_openstack::CRDS;
use crate::clouds::fake::{Call, Fake, Vm};
use crate::clouds::openstack::OpenStack;
use crate::support::cluster::{path_of, tool};
use crate::support::eventually;
use crate::support::objects::*;
use crate::support::run::Run;
use crate::support::server::Reply;

const HOLD: &str = "machine-auditor.io/hold";

fn parts() -> [Value; 2] {
    let image = json!({"filter": {"name": "rhcos"}});
    let identity = json!({"name": "cloud", "cloudName": "openstack"});
    let server = json!({"identityRef": identity, "flavor": "small", "image": image, "ports": [{}], "sshKeyName": ""});
    [
        object(
            "OpenStackMachine",
            "v1beta2",
            json!({"flavor": {"filter": {"name": "small"}}, "image": image}),
        ),
        object("OpenStackServer", "v1alpha1", server),
    ]
}

/// With a cloud of its own.
fn vacant_tenant<'f>(fleet: &'f Fleet, namespace: &str, cloud: OpenStack) -> (Tenant<'f>, Fake) {
    let fake = Fake::start(cloud);
    let credentials = fake.dialect.objects(&fake.server.url).remove(1);
    fleet.secret(namespace, "cloud", credentials["stringData"].clone());
    let site = json!({"identityRef": {"name": "cloud", "cloudName": "openstack"}});
    (
        fleet.tenant(namespace, object("OpenStackCluster", "v1beta2", site)),
        fake,
    )
}

/// With one healthy host.
fn tenant<'f>(fleet: &'f Fleet, namespace: &str) -> (Tenant<'f>, Fake) {
    let (tenant, fake) = vacant_tenant(fleet, namespace, OpenStack::default());
    let witness = format!("{namespace}-witness");
    tenant.healthy(
        &witness,
        &fake.dialect.provider_id(&fake.add(Fake::vm(&witness))),
        &parts(),
    );
    (tenant, fake)
}

fn stuck((tenant, fake): &(Tenant<'_>, Fake), name: &str, change: Value) -> Host {
    tenant.stuck(
        name,
        &fake.dialect.provider_id(&fake.add(Fake::vm(name))),
        &parts(),
        change,
    )
}

#[test]
#[ignore = "needs tests/run"]
fn holds_names_and_commands_keep_to_their_own_cluster() {
    let fleet = Fleet::start(&CRDS);
    let management = &fleet.management;
    let (first, second) = (tenant(&fleet, "first"), tenant(&fleet, "second"));
    let ended = annotated(HOLD, "2020-01-01T00:00:00Z");
    let masked = stuck(&first, "masked", ended.clone());
    management.patch(&masked.0[1], annotated(HOLD, "INC-1"));
    let plain = stuck(&first, "plain", ended);
    let covered = stuck(&second, "covered", json!({}));

    let fix = |name: &str| fleet.run(&["fix", name, "--yes"], json!({}));
    fix(&format!("first/{}", full("covered"))).fails(2, &["no Machine, Node, VM"]);
    management.patch(&second.0.cluster, annotated(HOLD, "INC-2"));
    let report = fleet.heal(json!({}));
    assert_eq!(objections(&report, "masked"), ["machine-held"]);
    assert_eq!(
        objections(&report, "covered"),
        [format!("machine-held/{CLUSTER}")]
    );
    assert_eq!(fleet.left_of(&plain), [""; 0]);
    fleet.is_untouched(&covered);
    assert_eq!(first.1.world().names(), ["first-witness", "masked"]);

    // Both clusters have a Node of this name. Every printed command is pasted, the last first.
    let dead = first.0.node("twin", "openstack:///gone", not_ready());
    let healthy =
        management.create(node("twin", "").with(json!({"metadata": {"annotations": null}})));
    let report = fleet.audit(json!({"ages": {"orphan-node": "0s"}}));
    let advice = report.finding("orphan-node")["advice"].as_str().unwrap();
    let commands = advice
        .lines()
        .rev()
        .filter_map(|line| Some(line.rsplit_once(": ")?.1));
    let script = format!(
        "kubectl() {{ \"$0\" \"$@\"; }}\n{}",
        commands.collect::<Vec<_>>().join("\n")
    );
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", &script])
        .arg(tool("kubectl").get_program());
    shell
        .env("KUBECONFIG", management.path("admin.kubeconfig"))
        .env("HOME", management.folder.path());
    Run::of(shell.current_dir(management.folder.path())).ok();
    assert!(fleet.workload.get(&path_of(&dead)).is_none(), "{advice}");
    assert!(management.get(&path_of(&healthy)).is_some());
}

#[test]
#[ignore = "needs tests/run"]
fn a_lookalike_holds_in_an_account_that_many_clusters_share() {
    let fleet = Fleet::start(&CRDS);
    let shared = tenant(&fleet, "shared");
    let anothers = |name: &str| Vm {
        cluster: None,
        ..Fake::vm(name)
    };
    for index in 0..30 {
        shared.1.add(anothers(&format!("stranger-{index}")));
    }
    let gone = |name: &str, serial: u32| {
        let id = shared.1.dialect.provider_id(&Vm {
            serial,
            ..Fake::vm(name)
        });
        shared.0.stuck(name, &id, &parts(), json!({}))
    };
    let (restored, lost) = (gone("restored", 900), gone("lost", 901));
    let copy = shared.1.add(Vm {
        name: format!("{}.corp.example", full("restored").to_uppercase()),
        ..anothers("copy")
    });

    let report = fleet.heal(json!({}));
    assert_eq!(
        objections(&report, "restored"),
        [format!("vm-may-be-it/{}", copy.uuid())]
    );
    fleet.is_untouched(&restored);
    assert_eq!(fleet.left_of(&lost), [""; 0]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_cluster_with_no_machine_is_checked_for_orphans_unless_it_is_paused() {
    let fleet = Fleet::start(&CRDS);
    let (vacant, fake) = vacant_tenant(&fleet, "vacant", OpenStack::default());
    fake.add(Fake::vm("left"));
    assert_eq!(
        fleet.audit(json!({})).lines(),
        ["left orphan-instance/no-machine"]
    );
    fleet
        .management
        .patch(&vacant.cluster, json!({"spec": {"paused": true}}));
    assert_eq!(fleet.audit(json!({})).lines(), [""; 0]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_cleanup_is_finished_after_the_clusters_last_machine_has_gone() {
    let (fleet, cloud) = (Fleet::start(&CRDS), OpenStack::default());
    let (tenant, fake) = vacant_tenant(&fleet, "ending", cloud.clone());
    let vm = fake.add(Fake::vm("last"));
    let port = json!({"id": "port", "name": full("last-0"), "device_id": vm.uuid()});
    cloud.network.lock().unwrap().push(("ports", port));
    let host = tenant.stuck("last", &fake.dialect.provider_id(&vm), &parts(), json!({}));

    // The cloud accepts the delete and takes its time, and the provider then lets go.
    fake.world().once.push((Call::Write, Reply::text(204, "")));
    eventually("the delete", || {
        fleet.run(&["audit", "--fix", "--confirm-after=1s"], json!({}));
        fake.world().once.is_empty().then_some(())
    });
    fake.world().vms.clear();
    cloud.network.lock().unwrap()[0].1["device_id"] = json!("");
    for object in &host.0 {
        fleet
            .management
            .patch(object, json!({"metadata": {"finalizers": null}}));
    }
    let report = fleet.heal(json!({}));
    assert!(cloud.network.lock().unwrap().is_empty(), "{:#}", report.0);
}

const LEDGERS: &str = "/api/v1/namespaces/machine-auditor/configmaps";
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/machine-auditor/leases";

#[test]
#[ignore = "needs tests/run"]
fn only_a_gone_clusters_ledger_is_pruned_and_each_that_cannot_be_written_is_named() {
    let fleet = Fleet::start(&CRDS);
    let management = &fleet.management;
    let namespaces = ["going", "east", "west"];
    let tenants = namespaces.map(|namespace| tenant(&fleet, namespace));
    let kept_for = |namespace: &str| -> Vec<Value> {
        let all = [LEDGERS, LEASES].map(|path| management.list(path)).concat();
        let suffix = format!(".{namespace}.{CLUSTER}");
        let is_its = |object: &Value| {
            object["metadata"]["name"]
                .as_str()
                .unwrap()
                .ends_with(&suffix)
        };
        all.into_iter().filter(is_its).collect()
    };
    fleet.heal(json!({}));
    assert_eq!(namespaces.map(|it| kept_for(it).len()), [2, 2, 2]);

    let cluster = &tenants[0].0.cluster;
    let mut objects = vec![cluster.clone()];
    for path in [
        format!("{CORE}/namespaces/going/machines"),
        format!("{GROUP}/v1beta2/namespaces/going/openstackmachines"),
        format!("{GROUP}/v1alpha1/namespaces/going/openstackservers"),
    ] {
        objects.extend(management.list(&format!("/apis/{path}")));
    }
    for object in objects {
        management.patch(&object, json!({"metadata": {"finalizers": null}}));
        management.delete(&object);
    }
    fleet.run(&["audit", "--fix"], json!({}));
    assert_eq!(namespaces.map(|it| kept_for(it).len()), [0, 2, 2]);

    for (tenant, fake) in &tenants[1..] {
        let kind = json!({"apiVersion": "v1", "kind": "ConfigMap"});
        let ledger = kept_for(&tenant.namespace).remove(0).with(kind);
        management.patch(&ledger, json!({"immutable": true}));
        fake.add(Fake::vm(&format!("{}-orphan", tenant.namespace)));
    }
    let run = fleet.run(&["audit", "--fix"], json!({}));
    let last_words = run.stderr.lines().filter(|line| !line.contains("WARN"));
    let last_words: String = last_words.collect();
    assert_eq!(run.code, 3, "{run:?}");
    assert!(
        last_words.contains(".east.") && last_words.contains(".west."),
        "{run:?}"
    );
}

#[test]
#[ignore = "needs tests/run"]
fn an_unmarked_vm_that_outlives_its_machine_and_its_cluster_is_told_until_it_goes() {
    let fleet = Fleet::start(&CRDS);
    let (tenant, fake) = vacant_tenant(&fleet, "leaking", OpenStack::default());
    let mut unmarked = ["left", "moved"].map(Fake::vm);
    unmarked
        .iter_mut()
        .for_each(|vm| (vm.cluster, vm.created) = (None, jiff::Timestamp::UNIX_EPOCH));
    let [left, moved] = unmarked.map(|vm| fake.dialect.provider_id(&fake.add(vm)));
    tenant.node("left", &left, json!({"metadata": {"annotations": null}}));
    let paused = json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}});
    let hosts = [
        tenant.stuck("left", &left, &parts(), json!({})),
        tenant.stuck("moved", &moved, &parts(), paused),
    ];
    let remember = || {
        fleet
            .run(&["audit", "--remember", "-ojson"], json!({}))
            .report()
    };
    remember();
    let strip = |object: &Value| {
        drop(
            fleet
                .management
                .patch(object, json!({"metadata": {"finalizers": null}})),
        )
    };
    hosts.iter().flat_map(|host| &host.0).for_each(strip);
    let report = remember();
    assert_eq!(report.lines(), ["left orphan-instance/outlived"]);
    report.says(
        "orphan-instance",
        &["is on it, and is Ready", "Do not stop or delete the VM yet"],
    );

    strip(&fleet.management.delete(&tenant.cluster));
    remember().says("orphan-instance", &["and its Cluster"]);
    fake.world()
        .once
        .push((Call::FirstPage, Reply::text(200, "garbled")));
    assert_eq!(remember().0["health"], "ill");
    fake.world().vms.clear();
    assert_eq!(remember().lines(), [""; 0]);
    assert!(
        !fleet
            .management
            .list(LEDGERS)
            .iter()
            .any(|it| it.to_string().contains("departures"))
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_dead_provider_holds_its_own_machines_fixes_and_lost_credentials_are_a_root() {
    let fleet = Fleet::start(&CRDS);
    let (tenant, fake) = tenant(&fleet, "fleet");
    tenant.stuck(
        "w",
        &fake.dialect.provider_id(&fake.add(Fake::vm("w"))),
        &parts(),
        json!({}),
    );
    let with_dead = |name| {
        fleet
            .management
            .create(crate::health::estate::provider(name, 0));
        objections(&fleet.audit(json!({})), "w")
    };
    assert_eq!(with_dead("infrastructure-aws"), [""; 0]);
    assert_eq!(
        with_dead("infrastructure-openstack"),
        ["controller-down/infrastructure-openstack-manager"]
    );

    fleet
        .management
        .call("DELETE", "/api/v1/namespaces/fleet/secrets/cloud", None);
    let report = fleet.audit(json!({}));
    assert_eq!(
        report.finding("stuck-deleting")["causedBy"]["check"],
        "cloud-unreadable"
    );
}
