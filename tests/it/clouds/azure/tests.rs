use serde_json::{Value, json};

use super::{Azure, GROUP, credentials, error, model, view, vm_path};
use crate::clouds::conformance::conforms;
use crate::clouds::fake::{Call, Fake, PASSWORD, Power, Vm};
use crate::clouds::public::*;
use crate::support::objects::{CLUSTER, Edit, failed, full, new_machine, secret};
use crate::support::run::FIX_NOW;
use crate::support::server::Reply;
use crate::support::{eventually, sample};

const NICS: &str = "Microsoft.Network/networkInterfaces";
const ADDRESSES: &str = "Microsoft.Network/publicIPAddresses";
const DISKS: &str = "Microsoft.Compute/disks";

fn resource(kind: &str, name: &str, properties: Value) -> Value {
    json!({"id": format!("{GROUP}/{kind}/{name}"), "name": name, "properties": properties})
}

/// The NIC, public IP and OS disk that the provider makes for a VM.
fn parts_of(vm: &Vm) -> [Value; 3] {
    let (name, user) = (&vm.name, vm_path(&vm.name));
    let nic = resource(
        NICS,
        &format!("{name}-nic"),
        json!({"virtualMachine": {"id": user}}),
    );
    let holder = format!("{}/ipConfigurations/pipConfig", nic["id"].as_str().unwrap());
    let disk = resource(
        DISKS,
        &format!("{name}_osdisk"),
        json!({"osType": "Linux", "diskState": "Attached"}),
    );
    [
        nic,
        resource(
            ADDRESSES,
            &format!("{CLUSTER}-{name}"),
            json!({"ipConfiguration": {"id": holder}}),
        ),
        disk.with(json!({"managedBy": user})),
    ]
}

#[test]
fn it_conforms() {
    conforms(Azure::default());
}

#[test]
#[ignore = "needs tests/run"]
fn lost_vms_are_marked_and_deletions_are_followed_and_tidied() {
    let azure = Azure::default();
    let fake = Fake::start(azure.clone());
    let cluster = fake.cluster();
    a_vm_deleted_from_outside_is_marked_and_a_stopped_one_is_not(
        &fake, &cluster, "vmState", "Running",
    );

    let vm = fake.add(Fake::vm("w-1"));
    cluster.create_deleting(fake.machine(&vm));
    let kept = [
        resource(NICS, &full("w-10-nic"), json!({})),
        resource(ADDRESSES, &full("pip-v4"), json!({})),
        resource(DISKS, &full("w-1_data"), json!({"diskState": "Unattached"})),
        resource(
            DISKS,
            &full("w-2_OSDisk"),
            json!({"diskState": "Unattached"}),
        ),
    ];
    azure
        .0
        .lock()
        .unwrap()
        .resources
        .extend(parts_of(&vm).into_iter().chain(kept.clone()));
    assert_eq!(
        look(&fake, &cluster).lines(),
        ["w-10-nic leaked-resource/nic"]
    );

    azure.0.lock().unwrap().fails_operations = true;
    let run = fake.audit(&cluster, &FIX_NOW);
    run.fails(3, &["InternalExecutionError: The host is down."]);
    assert_eq!(run.json().fixes(), ["w-1 delete-instance failed"]);

    // A new ledger knows nothing of the failure, and so does not back off.
    cluster
        .call(
            "DELETE",
            "/api/v1/namespaces/machine-auditor/configmaps/machine-auditor-ledger",
            None,
        )
        .json();
    azure.0.lock().unwrap().fails_operations = false;
    let report = fake.audit(&cluster, &FIX_NOW).report();
    assert_eq!(
        report.fixes(),
        [
            "w-1 delete-instance applied",
            "w-1 release-finalizer applied"
        ]
    );
    assert_eq!(azure.0.lock().unwrap().resources, kept);
    assert!(fake.world().names() == ["witness"] && cluster.machine("w-1").is_none());

    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("locked"))));
    fake.world().always.push((
        Call::Write,
        error(409, "ScopeLocked", "Please remove the lock."),
    ));
    fake.audit(&cluster, &FIX_NOW)
        .fails(3, &["remove the lock"]);
    assert!(cluster.machine("locked").is_some());
}

#[test]
#[ignore = "needs tests/run"]
fn a_disk_that_may_not_be_listed_is_named_and_the_other_leftovers_go() {
    let azure = Azure::default();
    let fake = Fake::start(azure.clone());
    let cluster = fake.cluster();
    let vm = fake.add(Fake::vm("w-1"));
    cluster.create_deleting(fake.machine(&vm));
    azure.0.lock().unwrap().resources.extend(parts_of(&vm));
    azure.0.lock().unwrap().hides_disks = true;
    let report = fake.audit(&cluster, &FIX_NOW).report();
    report.says(
        "stuck-deleting",
        &["may not list disk lab-7xk2p-w-1_OSDisk", "left behind"],
    );
    assert!(cluster.machine("w-1").is_none());
    let group = azure.0.lock().unwrap();
    assert_eq!(
        Vec::from_iter(group.resources.iter().map(|it| &it["name"])),
        ["lab-7xk2p-w-1_osdisk"]
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_deny_assignment_keeps_the_machine_until_its_leftovers_can_go() {
    let azure = Azure::default();
    let fake = Fake::start(azure.clone());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&Fake::vm("w-1")));
    azure
        .0
        .lock()
        .unwrap()
        .resources
        .push(resource(NICS, &full("w-1-nic"), json!({})));
    azure.0.lock().unwrap().has_deny_assignment = true;
    // More tries than any other leftover gets before the ladder goes on without it.
    eventually("four refusals", || {
        fake.audit(&cluster, &FIX_NOW)
            .fails(3, &["a deny assignment refuses this identity"]);
        assert!(cluster.machine("w-1").is_some());
        (fake.world().count(Call::Write) >= 4).then_some(())
    });

    azure.0.lock().unwrap().has_deny_assignment = false;
    eventually("the next try", || {
        (fake.audit(&cluster, &FIX_NOW).code == 0).then_some(())
    });
    assert!(cluster.machine("w-1").is_none() && azure.0.lock().unwrap().resources.is_empty());
}

#[test]
#[ignore = "needs tests/run"]
fn with_no_group_in_the_secret_or_the_machine_infrastructures_is_read() {
    let fake = Fake::start(Azure::default());
    let cluster = fake.cluster();
    cluster.patch(
        &secret("azure-cloud-credentials", json!({})),
        json!({"data": {"azure_resourcegroup": null}}),
    );
    cluster.patch(
        &cluster.machine("witness").unwrap(),
        json!({"spec": {"providerSpec": {"value": {"resourceGroup": null}}}}),
    );
    look(&fake, &cluster).says("cloud-unreadable", &["nothing names the resource group"]);
    let status = json!({"status": {"platformStatus": {"azure": {"resourceGroupName": "Lab-Rg"}}}});
    let path = "/apis/config.openshift.io/v1/infrastructures/cluster/status";
    cluster.call("PATCH", path, Some(&status)).json();
    assert_eq!(look(&fake, &cluster).lines(), NOTHING);
}

#[test]
#[ignore = "needs tests/run"]
fn a_mistyped_group_and_unknown_power_states_hold_no_other_fix() {
    let azure = Azure::default();
    let fake = Fake::start(azure.clone());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&Fake::vm("lost")));
    cluster.create(new_machine(
        "typo",
        &fake
            .dialect
            .provider_spec()
            .with(json!({"resourceGroup": "lab-gr"})),
    ));
    azure.0.lock().unwrap().hides_power_states = true;
    let report = fake
        .audit(&cluster, &["-ojson", "--deleting-after=0s"])
        .report();
    report.says(
        "cloud-unreadable",
        &["resource group lab-gr does not exist"],
    );
    assert!(report.0["sources"].to_string().contains("/power-states"));
    assert_eq!(report.fixes(), ["lost release-finalizer ready"]);
}

#[test]
#[ignore = "needs tests/run"]
fn credentials_go_only_where_they_belong() {
    let azure = Azure::default();
    let (fake, ca) = Fake::start_tls(azure.clone());
    let (cluster, elsewhere) = (fake.cluster(), Elsewhere::start());
    look(&fake, &cluster).says("cloud-unreadable", &["unreachable", "certificate"]);
    let url = &fake.server.url;
    let settings =
        json!({"caFile": cluster.file("ca.pem", &ca), "endpoints": {"arm": url, "login": url}});
    configure(&cluster, "azure", settings.clone());

    for group in elsewhere.lures() {
        let spec = json!({"spec": {"providerSpec": {"value": {"resourceGroup": group}}}});
        let machine = cluster.create(fake.machine(&Fake::vm("lure")).with(spec));
        look(&fake, &cluster).says("cloud-unreadable", &["No such group"]);
        remove(&cluster, &machine);
    }
    let moved = fake
        .dialect
        .provider_id(&Fake::vm("moved"))
        .replace("lab-rg", "gone-rg");
    let machine = cluster.create(
        fake.machine(&Fake::vm("moved"))
            .with(failed())
            .with(json!({"spec": {"providerID": moved}})),
    );
    azure.0.lock().unwrap().hides_power_states = true;
    assert_eq!(look(&fake, &cluster).lines(), ["moved failed/unverified"]);
    assert_eq!(listed(&cluster)[0]["state"], "unknown");
    remove(&cluster, &machine);

    let token = cluster.file("token", PASSWORD);
    let federated = json!({"azure_client_secret": "", "azure_federated_token_file": token});
    cluster.patch(
        &secret("azure-cloud-credentials", json!({})),
        json!({"stringData": federated}),
    );
    look(&fake, &cluster).says("cloud-unreadable", &["a Secret may name no token file"]);
    assert_eq!(fake.world().calls.len(), 0);

    for (key, value) in credentials().with(federated).as_object().unwrap() {
        cluster.file(&format!("own/{key}"), value.as_str().unwrap());
    }
    let settings = settings.with(json!({"credentialsDir": "own"}));
    let login_on = |azure: Value| {
        let status = json!({"status": {"platformStatus": {"azure": azure}}});
        cluster
            .call(
                "PATCH",
                "/apis/config.openshift.io/v1/infrastructures/cluster/status",
                Some(&status),
            )
            .json();
        assert_eq!(look(&fake, &cluster).lines(), NOTHING);
        let (_, login) = fake
            .world()
            .calls
            .iter()
            .find(|(call, _)| *call == Call::Login)
            .cloned()
            .unwrap();
        assert_eq!(form(&login)["client_assertion"], PASSWORD);
        format!("{} {}", login.url.path(), form(&login)["scope"])
    };
    configure(&cluster, "azure", settings.clone());
    let government = login_on(json!({"cloudName": "AzureUSGovernmentCloud"}));
    assert_eq!(
        government,
        "/tenant/oauth2/v2.0/token https://management.usgovcloudapi.net/.default"
    );
    configure(&cluster, "azure", settings.with(json!({"endpoints": null})));
    let hub = login_on(json!({"cloudName": "AzureStackCloud", "armEndpoint": url}));
    assert_eq!(hub, "/adfs/oauth2/token https://hub.invalid/1/.default");
    elsewhere.assert_unvisited();

    let Some(recorded) = sample("cloud-custodian/azure/virtual_machine_instance-1.json") else {
        return;
    };
    fake.world().always.push((
        Call::FirstPage,
        Reply::text(200, format!(r#"{{"value": [{recorded}]}}"#)),
    ));
    let first = &listed(&cluster)[0];
    assert_eq!([&first["name"], &first["state"]], ["cctestvm", "running"]);
    assert_eq!(first["incarnation"], "f6a6b9b2-9b99-45b0-8a18-025998fc74d0");
    assert_eq!(first["dataDisks"].as_array().unwrap().len(), 1);
}

#[test]
fn the_fake_has_the_fields_of_recorded_replies() {
    let Some(recorded) = sample("cloud-custodian/azure/virtual_machine_instance-1.json") else {
        return;
    };
    let vm = Vm {
        has_foreign_disk: true,
        ..Fake::vm("w-1")
    };
    // The recording is from before the API had a creation time.
    let unrecorded = invented(
        &model(&vm).with(view(&vm)),
        &serde_json::from_str(&recorded).unwrap(),
    );
    assert_eq!(unrecorded, ["/properties/timeCreated"]);
    let nics = sample(
        "libcloud/azure_arm/_subscriptions_99999999_providers_Microsoft_Network_networkInterfaces.json",
    );
    let nics: Value = serde_json::from_str(&nics.unwrap()).unwrap();
    assert_eq!(invented(&parts_of(&vm)[0], &nics["value"][0]), NOTHING);
}

#[test]
#[ignore = "needs tests/run"]
fn the_vendors_sdk_takes_the_fake_for_azure() {
    let azure = Azure::default();
    let (fake, ca) = Fake::start_tls(azure.clone());
    let vm = fake.add(Vm {
        has_foreign_disk: true,
        ..Fake::vm("w-1")
    });
    fake.add(Fake::vm("w-2"));
    fake.add(Vm {
        power: Power::Off,
        ..Fake::vm("w-3")
    });
    azure.0.lock().unwrap().resources.extend(parts_of(&vm));
    let seen = vendors_sdk(
        "sdk_azure.py",
        &ca,
        json!({"url": fake.server.url, "secret": PASSWORD, "vm": vm.name}),
    );
    let expected = json!({
        "listed": 3, "power": ["PowerState/running", "PowerState/running", "PowerState/deallocated"],
        "vmId": vm.uuid(), "created": vm.created.as_second(), "dataDisks": ["pvc-1"],
        "usedBefore": [true, true, true], "usedAfter": [false, true, false], "missing": "ResourceNotFound",
    });
    assert_eq!(seen, expected);
    assert_eq!(fake.world().names(), ["w-2", "w-3"]);
}
