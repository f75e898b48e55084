//! Ordinary situations that look safe to a careless guard.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::clouds::fake::{Fake, Power, Vm};
use crate::clouds::openstack::OpenStack;
use crate::support::dump::{Dump, deleted, drained};
use crate::support::objects::*;
use crate::support::proxy::Proxy;
use crate::support::run::{FIX_NOW, Run, auditor};

const HOLD: &str = "machine-auditor.io/hold";

/// Nothing keeps `w`'s VM from being deleted.
fn ripe(dump: Dump) -> Dump {
    dump.machine(deleted(30))
        .machine(drained())
        .node(cordoned())
}

#[test]
fn a_hold_ends_only_at_a_full_rfc_3339_time() {
    let with_hold = |value: &str| {
        ripe(Dump::new())
            .machine(annotated(HOLD, value))
            .audit()
            .fixes()
    };
    let no_times = [
        "20240517",
        "03981105",
        "2026-01-05",
        "2026-01-05 09:00:00",
        "2026-01-05T09:00:00",
        "2026-01-05T09Z",
        "20260105T090000Z",
    ];
    for value in no_times.into_iter().chain([
        "2026-01-05T09:00Z",
        "2026-01-05T10:00:01Z",
        "2026-01-05T09:30:00-01:00",
    ]) {
        assert_eq!(
            with_hold(value),
            ["w delete-instance held no-hold"],
            "{value}"
        );
    }
    for value in ["2026-01-05T10:00:00Z", "2026-01-05T10:59:59.5+01:00"] {
        assert_eq!(with_hold(value), ["w delete-instance ready"], "{value}");
    }
}

fn pinned_volume(key: &str, value: &str) -> Value {
    let term = json!({"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]});
    json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "data"},
        "spec": {"csi": {"driver": "example.com"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}},
        "status": {"phase": "Bound"},
    })
}

#[test]
fn a_local_volume_is_found_by_any_name_of_a_host_whose_node_is_gone() {
    let unbound = pinned_volume("kubernetes.io/hostname", "db-1")
        .with(json!({"status": {"phase": "Released"}}));
    for addresses in [json!([{"type": "Hostname", "address": "db-1"}]), json!([])] {
        let status =
            json!({"status": {"nodeRef": {"name": "db-1.corp.example"}, "addresses": addresses}});
        let report = ripe(Dump::new())
            .without("Node")
            .machine(status)
            .and(unbound.clone())
            .audit();
        assert_eq!(report.fixes(), ["w delete-instance held no-data"]);
    }
}

#[test]
fn a_local_volume_is_found_by_any_label_of_the_node() {
    let labelled = |key: &str, value: &str| json!({"metadata": {"labels": {key: value}}});
    let (held, ready) = (
        ["w delete-instance held no-data"],
        ["w delete-instance ready"],
    );
    let key = "topology.topolvm.io/node";
    let dump = ripe(Dump::new()).node(labelled(key, "4f1c"));
    assert_eq!(
        dump.clone().and(pinned_volume(key, "4f1c")).audit().fixes(),
        held
    );
    assert_eq!(
        dump.clone()
            .and(pinned_volume(key, "other"))
            .audit()
            .fixes(),
        ready
    );

    // With the Node gone, only another Node that the volume matches clears the host.
    let without_node = dump.without("Node").and(pinned_volume(key, "4f1c"));
    assert_eq!(without_node.audit().fixes(), held);
    let neighbour = node("neighbour", "").with(json!({"metadata": {"annotations": null}}));
    assert_eq!(
        without_node
            .and(neighbour.clone().with(labelled(key, "4f1c")))
            .audit()
            .fixes(),
        ready
    );

    for shared in ["topology.kubernetes.io/zone", "example.com/datacenter"] {
        let dump = ripe(Dump::new())
            .node(labelled(shared, "a"))
            .and(neighbour.clone().with(labelled(shared, "a")));
        assert_eq!(
            dump.clone().and(pinned_volume(shared, "a")).audit().fixes(),
            ready,
            "{shared}"
        );
        let on_a_disk = pinned_volume(shared, "a")
            .with(json!({"spec": {"csi": null, "local": {"path": "/mnt"}}}));
        assert_eq!(dump.and(on_a_disk).audit().fixes(), held, "{shared}");
    }
}

#[test]
#[ignore = "needs tests/run"]
fn the_machines_of_one_namespace_do_not_stand_for_all_owners() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let elsewhere = json!({"metadata": {"namespace": "other"}});
    cluster.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "other"}}));
    cluster.create(
        fake.dialect
            .objects(&fake.server.url)
            .remove(1)
            .with(elsewhere.clone()),
    );
    let stopped = |name: &str| {
        fake.add(Vm {
            power: Power::Off,
            ..Fake::vm(name)
        })
    };
    cluster.create(fake.machine(&stopped("here")));
    cluster.create(fake.machine(&stopped("there")).with(elsewhere));
    stopped("orphan");
    let config = cluster.file(
        "ages.yaml",
        "ages: {orphan-instance: 0s, delete-orphan: 0s}",
    );
    for namespace in [&["-n", "other"][..], &[]] {
        for _ in 0..4 {
            let mut command = auditor([
                "audit",
                "--fix=delete-orphan",
                "--confirm-after=0s",
                "--config",
                &config,
            ]);
            Run::of(
                command
                    .arg("--kubeconfig")
                    .arg(cluster.path("admin.kubeconfig"))
                    .args(namespace),
            )
            .ok();
        }
        assert!(
            fake.world()
                .names()
                .starts_with(&["witness", "here", "there"]),
            "{namespace:?}"
        );
    }
    assert_eq!(fake.world().names().len(), 3);
}

#[test]
#[ignore = "needs tests/run"]
fn no_vm_is_deleted_under_a_role_that_could_not_finish_the_job() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("w"))));
    let role = crate::support::repository("deploy/manifests/fix-role.yaml");
    cluster.kubectl(&["delete", "--filename", &role.display().to_string()]);
    let run = fake.audit(&cluster, &FIX_NOW);
    assert_eq!(fake.world().names(), ["witness", "w"]);
    run.fails(
        3,
        &[
            "delete-instance failed",
            "may not patch machines",
            "fix role",
        ],
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_signal_that_comes_as_the_intent_is_stored_stops_the_write() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("w"))));
    let proxy = Proxy::start(&cluster);
    let mut command = cluster.auditor(&[&["audit"], &FIX_NOW[..]].concat());
    let mut process = crate::support::Process(
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let (id, (sender, signalled)) = (process.0.id().to_string(), std::sync::mpsc::channel());
    proxy.hook(move |request| {
        if request.method == "PUT" && request.body.contains("attempts") && sender.send(()).is_ok() {
            Run::of(Command::new("sh").args(["-c", "kill -TERM $0 && sleep 0.5", &id]));
        }
        None
    });
    process.0.wait().unwrap();
    assert!(signalled.try_recv().is_ok());
    assert_eq!(fake.world().names(), ["witness", "w"]);
}
