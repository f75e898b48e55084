//! `--inventory` on what the clouds' own command-line tools print.

use serde_json::{Value, json};

use crate::clouds::fake::{Fake, Power, Vm};
use crate::clouds::{aws, azure, gcp, openstack};
use crate::support::objects::*;
use crate::support::run::{Run, auditor};
use crate::support::sample;

/// Audits a cluster of these objects against the export.
fn audit(objects: &[Value], export: &Value, flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let (dump, inventory) = (
        folder.path().join("dump.json"),
        folder.path().join("vms.json"),
    );
    std::fs::write(
        &dump,
        json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
    )
    .unwrap();
    std::fs::write(&inventory, export.to_string()).unwrap();
    let mut command = auditor(["audit", "-ojson", "--now=2099-01-01T00:00:00Z", "--from"]);
    Run::of(
        command
            .arg(dump)
            .arg("--inventory")
            .arg(inventory)
            .args(flags),
    )
}

/// One healthy host, one stopped, one lost, an orphan, and another cluster's VM. Gives the objects and the export.
fn three_way(
    platform: &str,
    spec: &Value,
    provider_id: impl Fn(&Vm) -> String,
    print: impl Fn(&[Vm]) -> Value,
) -> (Vec<Value>, Value) {
    let vms = [
        Fake::vm("healthy"),
        Vm {
            power: Power::Off,
            ..Fake::vm("stopped")
        },
        Fake::vm("orphan"),
        Vm {
            cluster: Some("other-9z9z9".to_owned()),
            ..Fake::vm("theirs")
        },
    ];
    let objects = vec![
        infrastructure(platform),
        machine("healthy", spec, &provider_id(&vms[0])),
        node("healthy", &provider_id(&vms[0])),
        machine("stopped", spec, &provider_id(&vms[1])),
        node("stopped", &provider_id(&vms[1])).with(not_ready()),
        machine("lost", spec, &provider_id(&Fake::vm("lost"))).with(failed()),
    ];
    let export = print(&vms);
    let expected = [
        "lost failed/instance-gone",
        "orphan orphan-instance/no-machine",
        "stopped instance-down/stopped",
    ];
    assert_eq!(
        audit(&objects, &export, &["--inventory-complete"])
            .report()
            .lines(),
        expected
    );
    let unvouched = audit(&objects, &export, &[]).report().lines();
    assert!(
        ["lost failed/unverified", expected[2]]
            .iter()
            .all(|it| unvouched.contains(&(*it).to_owned())),
        "{unvouched:?}"
    );
    (objects, export)
}

fn word<'a>(vm: &Vm, on: &'a str, off: &'a str) -> &'a str {
    if vm.power == Power::On { on } else { off }
}

#[test]
fn aws_describe_instances_is_read_and_one_page_of_it_is_never_complete() {
    let row = |vm: &Vm| {
        let mark = format!("kubernetes.io/cluster/{}", vm.cluster.as_ref().unwrap());
        json!({
            "InstanceId": aws::instance_id(vm), "State": {"Name": word(vm, "running", "stopped")}, "LaunchTime": vm.created,
            "Tags": [{"Key": "Name", "Value": vm.name}, {"Key": mark, "Value": "owned"}],
        })
    };
    let terminated = row(&Fake::vm("lost")).with(json!({"State": {"Name": "terminated"}}));
    let (objects, export) = three_way(
        "AWS",
        &aws::provider_spec(),
        |vm| format!("aws:///us-east-1a/{}", aws::instance_id(vm)),
        |vms| json!({"Reservations": [{"Instances": vms.iter().map(row).collect::<Value>()}, {"Instances": [terminated]}]}),
    );
    let report = audit(
        &objects,
        &export.with(json!({"NextToken": "more"})),
        &["--inventory-complete"],
    )
    .report();
    report.says("failed", &["unverified", "only one page"]);
}

#[test]
fn az_vm_list_is_read_whatever_the_case_of_its_ids() {
    let row = |vm: &Vm| {
        let mut model = azure::model(vm);
        let details = json!({"resourceGroup": "LAB-RG", "powerState": word(vm, "VM running", "VM deallocated")});
        let mut row = model["properties"].take().with(model).with(details);
        row["virtualMachineScaleSet"] = Value::Null;
        row
    };
    let group = "azure:///subscriptions/sub-1/resourceGroups/lab-rg";
    three_way(
        "Azure",
        &json!({"kind": "AzureMachineProviderSpec"}),
        |vm| {
            format!(
                "{group}/providers/Microsoft.Compute/virtualMachines/{}",
                vm.name
            )
        },
        |vms| vms.iter().map(row).collect(),
    );
}

#[test]
fn gcloud_instances_list_is_read() {
    three_way(
        "GCP",
        &json!({"kind": "GCPMachineProviderSpec"}),
        |vm| format!("gce://lab-project/us-central1-a/{}", vm.name),
        |vms| vms.iter().map(gcp::model).collect(),
    );
}

#[test]
fn openstack_server_list_is_read_from_old_and_new_clients() {
    let styles: [fn(&str) -> Value; 2] = [
        |mark| json!({"openshiftClusterID": mark}),
        |mark| json!(format!("Name='x-worker', openshiftClusterID='{mark}'")),
    ];
    for properties in styles {
        let row = |vm: &Vm| {
            json!({
                "ID": vm.uuid(), "Name": vm.name, "Status": word(vm, "ACTIVE", "SHUTOFF"), "Task State": null,
                "Properties": properties(vm.cluster.as_ref().unwrap()),
            })
        };
        let provider_id = |vm: &Vm| format!("openstack:///{}", vm.uuid());
        three_way(
            "OpenStack",
            &openstack::provider_spec(),
            provider_id,
            |vms| vms.iter().map(row).collect(),
        );
    }
}

#[test]
fn other_output_is_refused_with_the_commands_that_would_do() {
    let objects = [node("w-1", "aws:///us-east-1a/i-1")];
    for unknown in [json!({"Volumes": []}), json!([["i-1", "running"]])] {
        audit(&objects, &unknown, &[]).fails(
            2,
            &["vms.json", "aws ec2 describe-instances", "az vm list -d"],
        );
    }
    audit(&objects, &json!([{"InstanceId": "i-1"}]), &[]).fails(2, &["VM 1", "State"]);
    let disk =
        gcp::model(&Fake::vm("w-1")).with(json!({"selfLink": "projects/p/zones/z/disks/w-1"}));
    audit(&objects, &json!([disk]), &[]).fails(2, &["is not an instance's"]);
}

#[test]
fn a_recorded_list_of_ec2_instances_is_read() {
    let Some(recorded) = sample("cloud-custodian/aws/ec2-instances.json") else {
        return;
    };
    let provider_id = "aws:///us-east-1a/i-00b257568ecbae7e5";
    let objects = [
        machine("w-1", &aws::provider_spec(), provider_id).with(failed()),
        node("w-1", provider_id),
    ];
    let report = audit(
        &objects,
        &serde_json::from_str(&recorded).unwrap(),
        &["--inventory-complete"],
    )
    .report();
    assert_eq!(report.lines(), ["w-1 falsely-failed/instance-running"]);
}

#[test]
fn an_aws_volume_is_the_machines_own_only_at_a_device_that_it_declares() {
    let row = |name: &str, devices: &[&str]| {
        let volume = |device: &&str| json!({"DeviceName": device, "Ebs": {"VolumeId": format!("vol{device}"), "DeleteOnTermination": true}});
        json!({
            "InstanceId": format!("i-{name}"), "State": {"Name": "running"}, "RootDeviceName": "/dev/xvda",
            "Tags": [{"Key": "Name", "Value": full(name)}], "BlockDeviceMappings": devices.iter().map(volume).collect::<Vec<_>>(),
        })
    };
    for (declared, cause) in [
        ("/dev/xvda", "foreign-disk"),
        ("/dev/xvdb", "foreign-disk"),
        ("/dev/xvdf", "node-missing"),
    ] {
        let spec = aws::provider_spec().with(json!({"blockDevices": [{"deviceName": declared}]}));
        let deleting = machine("w", &spec, "aws:///z/i-w").with(crate::support::dump::deleted(30));
        let objects = [
            infrastructure("AWS"),
            deleting,
            machine("a", &spec, "aws:///z/i-a"),
            node("a", "aws:///z/i-a"),
        ];
        let export = json!({"Reservations": [{"Instances": [row("a", &[]), row("w", &["/dev/xvda", "/dev/xvdf"])]}]});
        let report = audit(&objects, &export, &["--inventory-complete"]).report();
        assert_eq!(
            report.lines(),
            [format!("w stuck-deleting/{cause}")],
            "{declared}"
        );
    }
}

#[test]
fn a_vm_that_hibernates_or_is_starting_is_not_off() {
    let folder = tempfile::tempdir().unwrap();
    let rules = |objects: [Value; 5], export: Value| {
        let (dump, vms) = (
            folder.path().join("dump.json"),
            folder.path().join("vms.json"),
        );
        std::fs::write(&vms, export.to_string()).unwrap();
        std::fs::write(&dump, crate::support::dump::list(&objects).to_string()).unwrap();
        let mut command = auditor([
            "explain",
            &full("w"),
            "--now=2099-01-01T00:00:00Z",
            "--inventory-complete",
        ]);
        let told = Run::of(
            command
                .arg("--from")
                .arg(&dump)
                .arg("--inventory")
                .arg(&vms),
        )
        .ok()
        .stdout;
        (
            told.contains("Fix mark-out-of-service: all"),
            told.contains("vm-not-off"),
        )
    };
    let cluster = |platform: &str, spec: Value, prefix: &str| {
        let (well, off) = (format!("{prefix}i-0"), format!("{prefix}i-9"));
        [
            infrastructure(platform),
            machine("witness", &spec, &well),
            node("witness", &well),
            machine("w", &spec, &off),
            node("w", &off).with(not_ready()),
        ]
    };
    let on_aws = |code: &str| {
        let row = |id: &str, state: &str| json!({"InstanceId": id, "State": {"Name": state}, "StateReason": {"Code": code}});
        let export = json!({"Reservations": [{"Instances": [row("i-0", "running"), row("i-9", "stopped")]}]});
        rules(cluster("AWS", aws::provider_spec(), "aws:///a/"), export)
    };
    let on_openstack = |task: Option<&str>| {
        let row = |id: &str, status: &str| json!({"ID": id, "Name": id, "Status": status, "Task State": task, "Properties": {}});
        rules(
            cluster("OpenStack", openstack::provider_spec(), "openstack:///"),
            json!([row("i-0", "ACTIVE"), row("i-9", "SHUTOFF")]),
        )
    };
    assert_eq!(
        [on_aws("Client.UserInitiatedShutdown"), on_openstack(None)],
        [(true, false); 2]
    );
    assert_eq!(
        [
            on_aws("Client.UserInitiatedHibernate"),
            on_openstack(Some("powering-on"))
        ],
        [(false, true); 2]
    );
}
