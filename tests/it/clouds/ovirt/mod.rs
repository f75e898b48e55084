mod dialect;

use serde_json::json;

use self::dialect::{Ovirt, credentials, fault};
use super::conformance::conforms;
use super::fake::{Call, Fake, Power, Vm};
use super::onprem::{configure, drive, listed, mount};
use crate::support::objects::{CLUSTER, Edit, STATE, annotated, failed, full, machine, node};
use crate::support::run::FIX_NOW;
use crate::support::sample;
use crate::support::server::Reply;

#[test]
fn it_conforms() {
    conforms(Ovirt::default());
}

/// With the objects of OpenShift 4.5: the old API group, a bare UUID, and the name as `instanceId`.
#[test]
#[ignore = "needs tests/run"]
fn machines_that_failed_in_an_outage_are_revived_once_their_vms_are_up() {
    let dialect = Ovirt::default();
    let fake = Fake::start(dialect.clone());
    let cluster = fake.cluster();
    let spec = fake
        .dialect
        .provider_spec()
        .with(json!({"apiVersion": "ovirtproviderconfig.openshift.io/v1beta1"}));
    for (name, status) in [("w-1", "unknown"), ("w-2", "not_responding")] {
        let vm = fake.add(Fake::vm(name));
        dialect.quirks().statuses.insert(vm.serial, status);
        let recorded =
            json!({"status": {"providerStatus": {"instanceId": vm.name, "instanceState": "up"}}});
        let machine = machine(name, &spec, &vm.uuid())
            .with(failed())
            .with(recorded);
        cluster.create(
            machine
                .with(annotated("VmId", &vm.uuid()))
                .with(annotated(STATE, "up")),
        );
        cluster.create(node(name, &vm.uuid()));
    }
    let report = fake.audit(&cluster, &FIX_NOW).report();
    assert_eq!(
        report.fixes(),
        ["w-1 revive held revivable", "w-2 revive held revivable"]
    );
    assert_eq!(cluster.repairs(), [""; 0]);

    dialect.quirks().statuses.clear();
    let report = fake.audit(&cluster, &FIX_NOW).report();
    assert_eq!(
        report.lines(),
        [
            "w-1 falsely-failed/instance-running",
            "w-2 falsely-failed/instance-running"
        ]
    );
    assert_eq!(report.fixes(), ["w-1 revive applied", "w-2 revive applied"]);
    let status = &cluster.machine("w-1").unwrap()["status"];
    assert_eq!(
        json!([status["phase"], status["errorMessage"]]),
        json!(["Running", null])
    );
    assert_eq!(fake.audit(&cluster, &["-ojson"]).report().lines(), [""; 0]);
    assert_eq!(
        (
            fake.world().count(Call::Write),
            dialect.quirks().tokens.len()
        ),
        (0, 0)
    );

    let Some(recorded) = sample("fog-ovirt/vms.xml") else {
        return;
    };
    fake.world()
        .once
        .push((Call::FirstPage, Reply::text(200, recorded)));
    let vm = listed(&cluster)
        .into_iter()
        .find(|vm| vm["name"] == "test-vm1")
        .unwrap();
    let expected = json!([
        "5ee86332-7b19-465b-8801-2a12ed0d6c1b",
        "stopped",
        "2012-01-31T07:45:13.068Z",
        null
    ]);
    assert_eq!(
        json!([vm["id"], vm["state"], vm["created"], vm["owned"]]),
        expected
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_vm_in_any_doubt_is_not_even_stopped() {
    let dialect = Ovirt::default();
    let fake = Fake::start(dialect.clone());
    let cluster = fake.cluster();
    let stuck = |name: &str| {
        let vm = fake.add(Fake::vm(name));
        cluster.create_deleting(fake.machine(&vm));
        vm.serial
    };
    let [protected, locked, silent, _] = ["protected", "locked", "silent", "w-1"].map(stuck);
    dialect.quirks().protected.push(protected);
    dialect
        .quirks()
        .statuses
        .extend([(locked, "image_locked"), (silent, "not_responding")]);
    let last_fix = || {
        fake.audit(&cluster, &FIX_NOW)
            .report()
            .fixes()
            .pop()
            .unwrap()
    };

    dialect.quirks().forbids_tags = true;
    assert_eq!(last_fix(), "w-1 delete-instance held ours");
    assert!(
        fake.audit(&cluster, &["-ojson"]).report().0["sources"]
            .to_string()
            .contains("/marks")
    );
    (
        dialect.quirks().forbids_tags,
        dialect.quirks().forbids_disks,
    ) = (false, true);
    assert_eq!(last_fix(), "w-1 delete-instance held no-data");
    dialect.quirks().forbids_disks = false;
    // A proxy's 404 is as empty as the engine's.
    fake.world().always.push((Call::Find, Reply::text(404, "")));
    assert_eq!(last_fix(), "w-1 delete-instance held ours no-data");
    assert_eq!(fake.world().count(Call::Write), 0);

    fake.world().always = vec![(Call::Write, fault(409, "The VM is being backed up."))];
    let run = fake.audit(&cluster, &FIX_NOW);
    run.fails(3, &["The VM is being backed up."]);
    let held = ["locked", "protected", "silent"]
        .map(|name| format!("{name} delete-instance held no-data"));
    assert_eq!(run.json().fixes()[..3], held);
    assert_eq!(fake.world().count(Call::Write), 1);
}

#[test]
#[ignore = "needs tests/run"]
fn only_the_auditors_own_credentials_may_name_a_ca_file() {
    let ((fake, ca), stranger) = (
        Fake::start_tls(Ovirt::default()),
        Fake::start(Ovirt::default()),
    );
    let cluster = fake.cluster();
    let elsewhere =
        json!({"spec": {"providerSpec": {"value": {"ovirt_url": stranger.server.url}}}});
    cluster.create(
        fake.machine(&Fake::vm("lost"))
            .with(failed())
            .with(elsewhere),
    );
    let with_file = json!({"stringData": {"ovirt_cafile": cluster.file("ca.pem", &ca)}});
    let secret = credentials(&fake.server.url).with(with_file.clone());
    let is_read = || {
        assert_eq!(
            fake.audit(&cluster, &["-ojson"]).report().lines(),
            ["lost failed/instance-gone"]
        )
    };
    cluster.patch(&secret, with_file);
    fake.audit(&cluster, &["-ojson"])
        .report()
        .says("cloud-unreadable", &["unreachable", "certificate"]);
    cluster.patch(&secret, json!({"stringData": {"ovirt_insecure": "true"}}));
    is_read();
    cluster.patch(
        &secret,
        json!({"stringData": {"ovirt_insecure": "false", "ovirt_ca_bundle": ca}}),
    );
    is_read();

    mount(
        &cluster,
        &secret.with(json!({"stringData": {"ovirt_url": stranger.server.url}})),
    );
    configure(
        &cluster,
        json!({"ovirt": {"credentialsDir": "own", "endpoints": {"engine": fake.server.url}}}),
    );
    is_read();
    assert_eq!(stranger.world().calls.len(), 0);
    for (body, cause) in [
        (
            json!({"error": "access_denied", "error_description": "The account is locked."}),
            "credentials",
        ),
        (
            json!({"error_code": "server_error", "error": "The directory is down."}),
            "unreachable",
        ),
    ] {
        fake.world()
            .once
            .push((Call::Login, Reply::json(200, body)));
        assert_eq!(
            fake.audit(&cluster, &["-ojson"])
                .report()
                .finding("cloud-unreadable")["cause"],
            cause
        );
    }
}

#[test]
#[ignore = "needs tests/run"]
fn the_vendors_sdk_understands_the_fake() {
    let dialect = Ovirt::default();
    let fake = Fake::start(dialect.clone());
    fake.add(Fake::vm("w-1"));
    let vm = fake.add(Vm {
        has_foreign_disk: true,
        power: Power::Off,
        cluster: None,
        ..Fake::vm("w-2")
    });
    dialect.quirks().protected.push(vm.serial);
    let expected = json!({
        "wrong_password": "AuthError",
        "vms": [
            [full("w-1"), "up", false, true, [CLUSTER, "backup-daily"], [true]],
            [full("w-2"), "down", true, true, ["backup-daily"], [false, true]],
        ],
        "while_running": 409, "statuses": ["powering_down", "down", "image_locked"], "afterwards": "NotFoundError",
    });
    assert_eq!(drive("drive_ovirt.py", &fake), expected);
    assert_eq!(fake.world().names(), ["w-2"]);
    assert!(dialect.quirks().tokens.is_empty());
}
