mod dialect;

use serde_json::json;

pub use self::dialect::Nutanix;
use self::dialect::credentials;
use super::conformance::conforms;
use super::fake::{Call, Fake, PASSWORD, Power, Vm};
use super::onprem::{configure, drive, listed, mount};
use crate::support::objects::{CLUSTER, Edit, failed, full, infrastructure, new_machine};
use crate::support::run::FIX_NOW;
use crate::support::sample;
use crate::support::server::Reply;

#[test]
fn v4_conforms() {
    conforms(Nutanix::default());
}

#[test]
fn v3_conforms() {
    conforms(Nutanix::without_v4());
}

/// On a Prism Central of that time: v3 only, behind a private CA, at the address that Infrastructure gives.
#[test]
#[ignore = "needs tests/run"]
fn a_vm_whose_id_was_never_recorded_is_found_by_name_and_deleted() {
    let (fake, ca) = Fake::start_tls(Nutanix::without_v4());
    let cluster = fake.cluster();
    fake.audit(&cluster, &["-ojson"])
        .report()
        .says("cloud-unreadable", &["unreachable", "certificate"]);
    configure(
        &cluster,
        json!({"nutanix": {"caFile": cluster.file("ca.pem", &ca)}}),
    );
    for vm in [
        Fake::vm("w-1"),
        Vm {
            has_foreign_disk: true,
            ..Fake::vm("w-10")
        },
    ] {
        let machine = new_machine(
            crate::support::objects::short(&fake.add(vm).name),
            &fake.dialect.provider_spec(),
        );
        cluster.create_deleting(
            machine.with(json!({"status": {"phase": "Deleting", "providerStatus": {}}})),
        );
    }
    let report = fake
        .audit(&cluster, &["--deleting-after=0s", "-ojson"])
        .report();
    assert_eq!(
        report.lines(),
        [
            "w-1 stuck-deleting/instance-unrecorded",
            "w-10 stuck-deleting/foreign-disk"
        ]
    );
    assert!(report.0.to_string().contains("volume group 99999999"));

    let fixes = fake.audit(&cluster, &FIX_NOW).report().fixes();
    assert_eq!(
        fixes,
        [
            "w-1 delete-instance applied",
            "w-1 release-finalizer applied"
        ]
    );
    assert!(cluster.machine("w-1").is_none() && cluster.machine("w-10").is_some());
    assert_eq!(fake.world().names(), ["witness", "w-10"]);

    let (Some(list), Some(create)) = (
        sample("nutanix/ListVM-0.json"),
        sample("nutanix/CreateVM-0.json"),
    ) else {
        return;
    };
    fake.world()
        .once
        .push((Call::FirstPage, Reply::text(200, list)));
    let vm = listed(&cluster).remove(0);
    let expected = json!({"name": "test-vm", "state": "stopped", "owned": false, "dataDisks": [], "created": "2025-06-07T18:23:52Z"});
    assert_eq!(vm.clone().with(expected), vm);
    let page = format!(r#"{{"metadata": {{"total_matches": 1}}, "entities": [{create}]}}"#);
    fake.world()
        .once
        .push((Call::FirstPage, Reply::text(200, page)));
    let vm = listed(&cluster).remove(0);
    assert_eq!(
        json!([vm["name"], vm["state"], vm["owned"], vm["dataDisks"]]),
        json!(["test-vm", "creating", null, null])
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_list_that_changes_is_read_again_and_only_one_that_keeps_shrinking_is_incomplete() {
    for dialect in [Nutanix::default(), Nutanix::without_v4()] {
        let fake = Fake::start(dialect.clone());
        let cluster = fake.cluster();
        for index in 0..7 {
            let stranger = Vm {
                cluster: None,
                ..Fake::vm(&format!("x-{index}"))
            };
            fake.world().vms.insert(0, stranger);
        }
        let look = || fake.audit(&cluster, &["-ojson"]).report();
        dialect.quirks().loses_vms_between_pages = 2;
        look().says(
            "cloud-unreadable",
            &["incomplete", "counted 7 but listed 6"],
        );
        dialect.quirks().loses_vms_between_pages = 1;
        assert_eq!(look().lines(), [""; 0]);
        // The witness is last, beyond the stated total.
        dialect.quirks().total_lags_by = 2;
        assert_eq!(look().lines(), [""; 0]);
        dialect.quirks().total_lags_by = 0;
        dialect.quirks().gains_vms_between_pages = true;
        assert_eq!(look().lines(), [""; 0]);
    }
}

#[test]
#[ignore = "needs tests/run"]
fn a_role_that_may_not_list_categories_reads_the_marks_through_v3_and_deletes_through_v4() {
    let dialect = Nutanix::default();
    let fake = Fake::start(dialect.clone());
    let cluster = fake.cluster();
    dialect.quirks().forbids_categories = true;
    fake.add(Fake::vm("w-1"));
    cluster.create_deleting(new_machine("w-1", &fake.dialect.provider_spec()));
    let theirs = fake.add(Vm {
        cluster: Some("other-9z9z9".to_owned()),
        ..Fake::vm("w-2")
    });
    cluster.create_deleting(fake.machine(&theirs));
    assert_eq!(
        fake.audit(&cluster, &FIX_NOW).report().fixes(),
        [
            "w-1 delete-instance applied",
            "w-1 release-finalizer applied",
            "w-2 delete-instance held ours"
        ]
    );
    let world = fake.world();
    let (_, delete) = world
        .calls
        .iter()
        .find(|(call, _)| *call == Call::Write)
        .unwrap();
    assert!(delete.header("if-match").starts_with("tag-"));
}

#[test]
#[ignore = "needs tests/run"]
fn what_prism_may_not_have_shown_holds_the_fix() {
    let dialect = Nutanix::default();
    let fake = Fake::start(dialect.clone());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&Fake::vm("unborn")));
    dialect.quirks().creating = ["a", "b", "unborn"].map(full).into();
    let with_second_disk = |name: &str, device_type: &str| {
        let vm = fake.add(Fake::vm(name));
        dialect.quirks().second_disks.push(vm.serial);
        let disks = json!({"dataDisks": [{"deviceProperties": {"deviceType": device_type}}]});
        cluster.create_deleting(
            fake.machine(&vm)
                .with(json!({"spec": {"providerSpec": {"value": disks}}})),
        );
    };
    with_second_disk("declared", "Disk");
    with_second_disk("undeclared", "CDRom");
    dialect.quirks().forbids_categories = true;
    dialect.quirks().forbids_v3 = true;
    let report = fake.audit(&cluster, &FIX_NOW).report();
    assert_eq!(
        report.source("cloud/nutanix/nutanix-credentials/marks")["status"],
        "failed"
    );
    assert_eq!(
        report.fixes(),
        [
            "declared delete-instance held ours",
            "unborn release-finalizer held gone"
        ]
    );
    assert!(
        report
            .lines()
            .contains(&"undeclared stuck-deleting/foreign-disk".to_owned())
    );

    dialect.quirks().creating.pop();
    (
        dialect.quirks().forbids_categories,
        dialect.quirks().fails_tasks,
    ) = (false, true);
    let run = fake.audit(&cluster, &FIX_NOW);
    run.fails(3, &["FAILED: The host is down."]);
    assert_eq!(
        run.json().fixes(),
        [
            "declared delete-instance failed",
            "unborn release-finalizer applied"
        ]
    );
    assert_eq!(fake.world().count(Call::Write), 1);

    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("late"))));
    (
        dialect.quirks().fails_tasks,
        dialect.quirks().attaches_at_deletion,
    ) = (false, true);
    fake.audit(
        &cluster,
        &[&FIX_NOW[..], &["--only", &full("late")]].concat(),
    )
    .ok();
    assert!(fake.world().names().contains(&"late") && cluster.machine("late").is_some());
    assert_eq!(fake.world().count(Call::Write), 2);
}

#[test]
#[ignore = "needs tests/run"]
fn a_deletion_whose_task_cannot_be_read_is_judged_by_its_vm() {
    let dialect = Nutanix::default();
    dialect.quirks().forbids_tasks = true;
    let fake = Fake::start(dialect);
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("w"))));
    let fixes = fake.audit(&cluster, &FIX_NOW).report().fixes();
    assert_eq!(fixes[0], "w delete-instance applied");
    assert!(!fake.world().names().contains(&"w"));
}

#[test]
#[ignore = "needs tests/run"]
fn an_own_api_key_goes_only_to_a_prism_that_the_config_or_infrastructure_names() {
    let [fake, stranger] = [(); 2].map(|()| Fake::start(Nutanix::default()));
    let cluster = fake.cluster();
    let lost = fake.machine(&Fake::vm("lost")).with(failed());
    let elsewhere =
        stranger.dialect.objects(&stranger.server.url)[0]["spec"]["platformSpec"]["nutanix"]
            .clone();
    cluster.create(lost.with(json!({"spec": {"providerSpec": {"value": elsewhere}}})));
    mount(
        &cluster,
        &credentials("api_key", json!({"apiKey": PASSWORD})),
    );
    configure(
        &cluster,
        json!({"nutanix": {"credentialsDir": "own", "endpoints": {"prism": fake.server.url}}}),
    );
    assert_eq!(
        fake.audit(&cluster, &["-ojson"]).report().lines(),
        ["lost failed/instance-gone"]
    );
    assert!(
        fake.world()
            .calls
            .iter()
            .all(|(_, request)| request.header("authorization").is_empty())
    );

    // A role that allows only v3.
    fake.world()
        .once
        .push((Call::FirstPage, Reply::text(403, "")));
    assert_eq!(
        fake.audit(&cluster, &["-ojson"]).report().lines(),
        ["lost failed/instance-gone"]
    );
    assert_eq!(fake.world().calls.last().unwrap().1.segments()[2], "v3");

    cluster.file("own/credentials", &format!("[{PASSWORD}"));
    fake.audit(&cluster, &["-ojson"])
        .report()
        .says("cloud-unreadable", &["must be a JSON list"]);
    cluster.delete(&infrastructure("Nutanix"));
    cluster.create(infrastructure("Nutanix"));
    configure(&cluster, json!({"nutanix": {"credentialsDir": "own"}}));
    fake.audit(&cluster, &["-ojson"])
        .report()
        .says("cloud-unreadable", &["names no Prism Central"]);
    assert_eq!(stranger.world().calls.len(), 0);
}

#[test]
#[ignore = "needs tests/run"]
fn the_vendors_sdk_understands_the_fake() {
    let dialect = Nutanix::default();
    let fake = Fake::start(dialect.clone());
    fake.add(Fake::vm("w-1"));
    fake.add(Vm {
        has_foreign_disk: true,
        ..Fake::vm("w-2")
    });
    fake.add(Vm {
        power: Power::Off,
        cluster: None,
        ..Fake::vm("w-3")
    });
    dialect.quirks().creating.push(full("w-4"));
    let mark = format!("kubernetes-io-cluster-{CLUSTER}=owned");
    let expected = json!({
        "vms": [
            [full("w-1"), "ON", [mark], ["SCSI 0 VmDisk"]],
            [full("w-2"), "ON", [mark], ["SCSI 0 VmDisk", "SCSI 2 ADSFVolumeGroupReference"]],
            [full("w-3"), "OFF", [], ["SCSI 0 VmDisk"]],
        ],
        "creating": [["kVmCreate", full("w-4")]],
        "without_etag": 412, "deletion": ["RUNNING", "SUCCEEDED"], "afterwards": 404,
    });
    assert_eq!(drive("drive_nutanix.py", &fake), expected);
    assert_eq!(fake.world().names(), ["w-2", "w-3"]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_slow_deletion_has_not_failed() {
    let dialect = Nutanix::default();
    dialect.quirks().deletes_slowly = true;
    super::onprem::waits_for_a_slow_deletion(&Fake::start(dialect));
}
