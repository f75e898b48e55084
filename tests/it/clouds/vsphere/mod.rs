pub mod dialect;

use serde_json::json;

use self::dialect::{
    SERVER, VSphere, credentials, disk, envelope, fault, method, provider_spec, withheld,
};
use super::conformance::conforms;
use super::fake::{Call, Fake, Power, Vm};
use super::onprem::{configure, mount};
use crate::support::objects::{Edit, failed, full, machine, new_machine, node};
use crate::support::run::FIX_NOW;
use crate::support::sample;

#[test]
fn it_conforms() {
    conforms(VSphere::default());
}

#[test]
#[ignore = "needs tests/run"]
fn a_vm_in_any_doubt_is_not_even_powered_off() {
    let dialect = VSphere::default();
    let fake = Fake::start(dialect.clone());
    let cluster = fake.cluster();
    let stuck = |name: &str, data_disks: usize, properties: &[(&'static str, Option<&str>)]| {
        let vm = fake.add(Fake::vm(name));
        let spec = json!({"spec": {"providerSpec": {"value": {"dataDisks": vec![json!({"name": "data"}); data_disks]}}}});
        cluster.create_deleting(fake.machine(&vm).with(spec));
        let values = properties
            .iter()
            .map(|(path, value)| ((vm.serial, *path), value.map(str::to_owned)));
        dialect.quirks().properties.extend(values);
        vm
    };
    let two_disks =
        |name: &str, more: &str| disk(&full(name), "") + &disk(&format!("{}_1", full(name)), more);
    let devices = "config.hardware.device";
    stuck(
        "declared",
        1,
        &[(devices, Some(&two_disks("declared", "")))],
    );
    stuck(
        "undeclared",
        0,
        &[(devices, Some(&two_disks("undeclared", "")))],
    );
    stuck(
        "renamed",
        1,
        &[(
            devices,
            Some(&two_disks("renamed", "<vDiskId><id>1</id></vDiskId>")),
        )],
    );
    stuck(
        "snapshot",
        0,
        &[(
            "rootSnapshot",
            Some("<ManagedObjectReference>snapshot-1</ManagedObjectReference>"),
        )],
    );
    stuck("diskless", 0, &[(devices, None)]);
    stuck(
        "disconnected",
        0,
        &[("runtime.connectionState", Some("disconnected"))],
    );
    stuck(
        "inaccessible",
        0,
        &[
            ("runtime.connectionState", Some("inaccessible")),
            ("config.uuid", None),
        ],
    );
    stuck(
        "locked",
        0,
        &[("disabledMethod", Some("<string>PowerOffVM_Task</string>"))],
    );
    stuck(
        "managed",
        0,
        &[(
            "config.managedBy",
            Some("<extensionKey>com.vmware.vcDr</extensionKey>"),
        )],
    );
    let shared = stuck("shared", 0, &[]);
    dialect
        .quirks()
        .more_marks
        .push((shared.serial, "other-9z9z9"));
    let (original, copy) = (
        stuck("copied", 0, &[]),
        fake.add(Vm {
            cluster: None,
            ..Fake::vm("copy")
        }),
    );
    dialect
        .quirks()
        .properties
        .insert((copy.serial, "config.uuid"), Some(original.uuid()));

    let report = fake.audit(&cluster, &FIX_NOW).report();
    let expected = [
        "copied delete-instance held idle ours",
        "declared delete-instance applied",
        "declared release-finalizer applied",
        "disconnected delete-instance held no-data",
        "diskless delete-instance held no-data",
        "inaccessible delete-instance held ours no-data",
        "locked delete-instance held no-data",
        "managed delete-instance held ours",
        "shared delete-instance held ours",
        "snapshot delete-instance held no-data",
    ];
    assert_eq!(report.fixes(), expected, "{:#}", report.0);
    for name in ["undeclared", "renamed", "snapshot"] {
        assert!(
            report
                .lines()
                .contains(&format!("{name} stuck-deleting/foreign-disk")),
            "{name}"
        );
    }
    let world = fake.world();
    let writes = world
        .calls
        .iter()
        .filter(|(call, _)| *call == Call::Write)
        .map(|(_, request)| method(request));
    assert_eq!(
        writes.collect::<Vec<_>>(),
        ["PowerOffVM_Task", "Destroy_Task"]
    );
    assert!(world.vms.len() == 12 && world.vms.iter().all(|vm| vm.power == Power::On));
    assert_eq!(
        (world.count(Call::Login), dialect.quirks().sessions.len()),
        (1, 0)
    );
}

#[test]
#[ignore = "needs tests/run"]
fn hidden_faults_unread_tags_and_failed_tasks_are_reported() {
    let dialect = VSphere::default();
    let fake = Fake::start(dialect.clone());
    let cluster = fake.cluster();
    fake.world()
        .once
        .push((Call::FirstPage, withheld("NoPermission")));
    dialect.quirks().forbids_tags = true;
    fake.audit(&cluster, &["-ojson"])
        .report()
        .says("cloud-unreadable", &["incomplete", "NoPermission on name"]);
    if let Some(recorded) = sample("specs/vsphere/soap/not_authenticated_fault.xml") {
        fake.world().calls.clear();
        fake.world().once.push((
            Call::FirstPage,
            envelope(200, recorded.split_once("?>").unwrap().1),
        ));
        assert_eq!(fake.audit(&cluster, &["-ojson"]).report().lines(), [""; 0]);
        assert_eq!(fake.world().count(Call::Login), 2);
    }

    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("w-1"))));
    let run = fake.audit(&cluster, &FIX_NOW);
    assert!(run.stderr.contains("tags could not be read"), "{run:?}");
    assert!(run.json().0["sources"].to_string().contains("/marks"));
    assert_eq!(run.report().fixes(), ["w-1 delete-instance held ours"]);

    (dialect.quirks().forbids_tags, dialect.quirks().lacks_rest) = (false, true);
    dialect.quirks().task_fault = Some("HostCommunication");
    fake.audit(&cluster, &FIX_NOW)
        .fails(3, &["HostCommunication: It went wrong."]);

    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("w-2"))));
    fake.world()
        .always
        .push((Call::Write, fault("NoPermission", "Permission was denied.")));
    fake.audit(
        &cluster,
        &[&FIX_NOW[..], &["--only", &full("w-2")]].concat(),
    )
    .fails(3, &["Permission was denied."]);
    assert_eq!(fake.world().count(Call::Write), 2);
    assert!(fake.world().vms.iter().all(|vm| vm.power == Power::On));
}

#[test]
#[ignore = "needs tests/run"]
fn a_clone_with_its_templates_date_is_known_by_the_machines_uid() {
    let dialect = VSphere::default();
    let fake = Fake::start(dialect.clone());
    let cluster = fake.cluster();
    let stuck = |name: &str| {
        let vm = fake.add(Vm {
            created: "2024-01-01T00:00:00Z".parse().unwrap(),
            ..Fake::vm(name)
        });
        (
            vm.serial,
            cluster.create_deleting(new_machine(name, &provider_spec(SERVER))),
        )
    };
    let ((serial, machine), _) = (stuck("clone"), stuck("old"));
    let uid = machine["metadata"]["uid"].as_str().map(str::to_owned);
    dialect
        .quirks()
        .properties
        .insert((serial, "config.instanceUuid"), uid);
    assert_eq!(
        fake.audit(&cluster, &FIX_NOW).report().fixes(),
        [
            "clone delete-instance applied",
            "clone release-finalizer applied",
            "old delete-instance held ours"
        ]
    );
}

#[test]
#[ignore = "needs tests/run"]
fn one_rejected_login_ends_the_other() {
    let dialect = VSphere::default();
    let fake = Fake::start(dialect.clone());
    dialect.quirks().rejects_tagging_login = true;
    assert_eq!(
        fake.audit(&fake.cluster(), &["-ojson"])
            .report()
            .finding("cloud-unreadable")["cause"],
        "credentials"
    );
    assert_eq!(
        (
            fake.world().count(Call::Login),
            dialect.quirks().sessions.len()
        ),
        (1, 0)
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_password_goes_only_to_the_vcenter_that_it_is_for() {
    let [fake, second, stranger] = [(); 3].map(|()| Fake::start(VSphere::default()));
    let cluster = fake.cluster();
    let endpoints = json!({SERVER: fake.server.url, "second.test": second.server.url});
    configure(&cluster, json!({"vsphere": {"endpoints": endpoints}}));
    let both = credentials(&[SERVER, "second.test"]);
    cluster.patch(&both, json!({"stringData": both["stringData"]}));
    let provider_id = |vm: &Vm| fake.dialect.provider_id(vm);
    let there = provider_id(&second.add(Fake::vm("there")));
    let mut machines =
        vec![cluster.create(machine("there", &provider_spec("second.test"), &there))];
    cluster.create(node("there", &there));
    let lost = machine(
        "lost",
        &provider_spec("second.test"),
        &provider_id(&Fake::vm("lost")),
    );
    machines.push(cluster.create(lost.with(failed())));
    assert_eq!(
        fake.audit(&cluster, &["-ojson"]).report().lines(),
        ["lost failed/instance-gone"]
    );

    mount(&cluster, &both);
    configure(
        &cluster,
        json!({"vsphere": {"endpoints": endpoints, "credentialsDir": "own"}}),
    );
    assert_eq!(
        fake.audit(&cluster, &["-ojson"]).report().lines(),
        ["lost failed/instance-gone"]
    );

    let elsewhere = stranger.server.url.trim_start_matches("http://");
    machines.push(cluster.create(new_machine("astray", &provider_spec(elsewhere))));
    fake.audit(&cluster, &["-ojson"]).report().says(
        "cloud-unreadable",
        &[&format!("no key {elsewhere}.username")],
    );
    assert_eq!(stranger.world().calls.len(), 0);

    // With no Machine left, as on user-provisioned infrastructure, nothing names a vCenter.
    for machine in machines.iter().chain(&cluster.machine("witness")) {
        cluster.patch(machine, json!({"metadata": {"finalizers": null}}));
        cluster.delete(machine);
    }
    let report = fake.audit(&cluster, &["-ojson"]).report();
    assert!(
        report.0["sources"]
            .to_string()
            .contains("nothing says which vCenter"),
        "{:#}",
        report.0
    );
    std::fs::remove_file(cluster.path("own/second.test.username")).unwrap();
    fake.world().calls.clear();
    fake.audit(&cluster, &["-ojson"]).ok();
    assert!(fake.world().count(Call::FirstPage) > 0);
}

#[test]
#[ignore = "needs tests/run"]
fn a_view_that_has_gone_with_its_session_is_made_again_at_once() {
    let fake = Fake::start(VSphere::default());
    let cluster = fake.cluster();
    let detail = r#"<ManagedObjectNotFoundFault xmlns="urn:vim25" xsi:type="ManagedObjectNotFound"><obj type="ContainerView">view-1</obj></ManagedObjectNotFoundFault>"#;
    let lost = envelope(
        500,
        &format!(
            "<s:Fault><faultcode>ServerFaultCode</faultcode><faultstring/><detail>{detail}</detail></s:Fault>"
        ),
    );
    fake.world().once.push((Call::FirstPage, lost));
    assert_eq!(fake.audit(&cluster, &["-ojson"]).report().lines(), [""; 0]);
    assert!(fake.world().once.is_empty());
}

#[test]
#[ignore = "needs tests/run"]
fn a_slow_deletion_has_not_failed() {
    let dialect = VSphere::default();
    dialect.quirks().destroys_slowly = true;
    super::onprem::waits_for_a_slow_deletion(&Fake::start(dialect));
}
