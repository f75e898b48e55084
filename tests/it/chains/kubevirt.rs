//! KubeVirt, in the management cluster and in another. Its CRDs have no schema here, and none of its controllers runs.

use crate::support::proxy::Proxy;
use crate::support::run::{FIX_NOW, Report};
use crate::support::server::{Reply, Server};
use serde_json::{Value, json};
use std::sync::Arc;

use super::fleet::*;
use crate::support::cluster::{Cluster, Crd, path_of};
use crate::support::objects::*;

const CRDS: [Crd; 2] = [
    crd(
        "KubevirtCluster",
        "v1alpha1",
        "providers/capk-kubevirtclusters",
    ),
    crd(
        "KubevirtMachine",
        "v1alpha1",
        "providers/capk-kubevirtmachines",
    ),
];
const VM_CRDS: [Crd; 2] = [
    Crd("kubevirt.io", "VirtualMachine", "v1", "Namespaced", None),
    Crd(
        "kubevirt.io",
        "VirtualMachineInstance",
        "v1",
        "Namespaced",
        None,
    ),
];

fn id(name: &str) -> String {
    format!("kubevirt://{}", full(name))
}

fn vm(namespace: &str, made_for: &str, name: &str) -> Value {
    let labels = json!({
        "capk.cluster.x-k8s.io/kubevirt-machine-name": full(name), "capk.cluster.x-k8s.io/kubevirt-machine-namespace": made_for,
        "cluster.x-k8s.io/cluster-name": CLUSTER,
    });
    let root = format!("{}-rhcos", full(name));
    let volumes = json!([{"name": "rhcos", "dataVolume": {"name": root}}, {"name": "boot", "cloudInitConfigDrive": {}}]);
    json!({
        "apiVersion": "kubevirt.io/v1", "kind": "VirtualMachine", "metadata": {"name": full(name), "namespace": namespace, "labels": labels},
        "spec": {"dataVolumeTemplates": [{"metadata": {"name": root}}], "template": {"spec": {"volumes": volumes}}},
        "status": {"printableStatus": "Running"},
    })
}

fn instance(vm: Value, volumes: Value) -> Value {
    vm.with(json!({"kind": "VirtualMachineInstance", "spec": null, "status": null}))
        .with(json!({"spec": {"volumes": volumes}}))
}

#[test]
#[ignore = "needs tests/run"]
fn a_vm_goes_only_with_its_own_labels_and_disks_and_is_gone_only_with_its_instance() {
    let fleet = Fleet::start(&CRDS);
    let (here, there, none) = (&fleet.management, &fleet.workload, || json!({}));
    here.install(&VM_CRDS);
    there.install(&VM_CRDS);
    let exists = |cluster: &Cluster, object: &Value| cluster.get(&path_of(object)).is_some();
    let site = |spec: Value| object("KubevirtCluster", "v1alpha1", spec);
    let parts = |spec: Value| [object("KubevirtMachine", "v1alpha1", spec)];

    let a = fleet.tenant("a", site(none()));
    here.create(vm("a", "a", "witness"));
    a.healthy("witness", &id("witness"), &parts(none()));
    let stuck = |name: &str| a.stuck(name, &id(name), &parts(none()), none());
    let (plain_vm, plain) = (here.create(vm("a", "a", "plain")), stuck("plain"));
    let (plugged_vm, plugged) = (here.create(vm("a", "a", "plugged")), stuck("plugged"));
    here.create(instance(
        vm("a", "a", "plugged"),
        json!([{"name": "pvc", "dataVolume": {"name": "pvc-1", "hotpluggable": true}}]),
    ));
    let (anothers_vm, anothers) = (here.create(vm("a", "b", "anothers")), stuck("anothers"));
    let (gone, lingering) = (stuck("gone"), stuck("lingering"));
    here.create(instance(vm("a", "a", "lingering"), json!([])));
    let strange = stuck("strange");
    here.create(
        vm("a", "a", "strange").with(json!({"status": {"printableStatus": "Hibernating"}})),
    );

    let elsewhere = json!({"virtualMachineTemplate": {"metadata": {"namespace": "a"}}});
    let thief = fleet.tenant("thief", site(none())).stuck(
        "witness",
        &id("witness"),
        &parts(elsewhere),
        none(),
    );

    let reference = json!({"infraClusterSecretRef": {"name": "infra"}});
    fleet.secret(
        "far",
        "infra",
        json!({"kubeconfig": fleet.kubeconfig().to_string(), "namespace": "default"}),
    );
    let far_vm = there.create(vm("default", "far", "far"));
    let far = fleet.tenant("far", site(reference.clone())).stuck(
        "far",
        &id("far"),
        &parts(reference),
        none(),
    );

    let report = fleet.heal(none());
    for host in [&plain, &gone, &far] {
        assert_eq!(
            fleet.left_of(host),
            [""; 0],
            "{:#?} {:#?}",
            report.fixes(),
            report.0["sources"]
        );
    }
    assert!(!exists(here, &plain_vm) && !exists(there, &far_vm));
    assert!(exists(here, &plugged_vm) && exists(here, &anothers_vm));
    for host in [&plugged, &anothers, &lingering, &strange, &thief] {
        fleet.is_untouched(host);
    }
    has_no_fix(&report, "plugged", "pvc-1");
    assert_eq!(objections(&report, "anothers"), ["shared-credentials"]);
    assert_eq!(objections(&report, "strange"), ["vm-state-unknown"]);
    is_refused(&report, "thief", "outside the Cluster's namespace");
}

#[test]
#[ignore = "needs tests/run"]
fn a_disk_that_was_added_to_a_vms_templates_keeps_the_vm() {
    let fleet = Fleet::start(&CRDS);
    let (here, none) = (&fleet.management, || json!({}));
    here.install(&VM_CRDS);
    let a = fleet.tenant("a", object("KubevirtCluster", "v1alpha1", none()));
    let parts = |declared: &[&str]| {
        let template = |name| json!({"metadata": {"name": name}, "spec": {}});
        let templates: Vec<Value> = declared.iter().map(template).collect();
        let spec = json!({"dataVolumeTemplates": templates, "template": {}});
        let spec = json!({"virtualMachineTemplate": {"spec": spec}});
        [object("KubevirtMachine", "v1alpha1", spec)]
    };
    here.create(vm("a", "a", "witness"));
    a.healthy("witness", &id("witness"), &parts(&["rhcos"]));
    let stuck = |name: &str, declared: &[&str], present: &[&str]| {
        let (mut templates, mut volumes) = (Vec::new(), Vec::new());
        for disk in present {
            let claim = format!("{}-{disk}", full(name));
            templates.push(json!({"metadata": {"name": claim}}));
            volumes.push(json!({"name": disk, "dataVolume": {"name": claim}}));
        }
        if declared.is_empty() {
            volumes.push(json!({"name": "root", "containerDisk": {"image": "node"}}));
        }
        let spec =
            json!({"dataVolumeTemplates": templates, "template": {"spec": {"volumes": volumes}}});
        here.create(vm("a", "a", name).with(json!({"spec": spec})));
        a.stuck(name, &id(name), &parts(declared), none())
    };
    let declared = stuck("declared", &["rhcos", "data"], &["rhcos", "data"]);
    let added = stuck("added", &["rhcos"], &["data", "rhcos"]);
    let contained = stuck("contained", &[], &["data"]);

    let report = fleet.heal(none());
    assert_eq!(fleet.left_of(&declared), [""; 0], "{:#?}", report.lines());
    for (name, host) in [("added", &added), ("contained", &contained)] {
        fleet.is_untouched(host);
        has_no_fix(&report, name, &format!("{name}-data"));
    }
}

/// What applies of the clouds' conformance suite. There is no login, and trust and throttling are the API server's.
#[test]
#[ignore = "needs tests/run"]
fn a_list_that_fails_proves_nothing_and_a_vm_that_was_replaced_is_not_deleted() {
    let fleet = Arc::new(Fleet::start(&CRDS));
    let (here, none) = (&fleet.management, || json!({}));
    let parts = [object("KubevirtMachine", "v1alpha1", none())];
    let a = fleet.tenant("a", object("KubevirtCluster", "v1alpha1", none()));
    a.healthy("witness", &id("witness"), &parts);
    let gone = a.stuck("gone", &id("gone"), &parts, none());
    let is_unverified = |case: &str| {
        let report = fleet.heal(none());
        assert_ne!(
            finding_of(&report, "gone")["cause"],
            "instance-gone",
            "{case}"
        );
        fleet.is_untouched(&gone);
    };
    is_unverified("KubeVirt is not installed");
    here.install(&VM_CRDS);
    is_unverified("the VM of a Ready Node is not listed");
    let witness = here.create(vm("a", "a", "witness"));

    let checkup = fleet.run(&["doctor", "-ojson"], none()).checkup();
    assert_eq!(checkup.with("failed"), [""; 0], "{:#}", checkup.0);
    let said = checkup.0.to_string();
    assert!(
        said.contains("delete virtualmachines") && said.contains("machine-auditor-ledger.a."),
        "{said}"
    );

    let proxy = Proxy::start(here);
    let list_of = |odd: Value| json!({"metadata": {}, "items": [witness, odd]}).to_string();
    let with_odd_one = list_of(json!({"metadata": {"name": "odd"}, "spec": 7}));
    for plural in ["/virtualmachines", "/virtualmachineinstances"] {
        for (status, body) in [
            (403, "{}".to_owned()),
            (200, "<html>".to_owned()),
            (200, with_odd_one.clone()),
        ] {
            let case = format!("{plural}: {status} {body}");
            proxy.hook(move |request| {
                request
                    .url
                    .path()
                    .ends_with(plural)
                    .then(|| Reply::text(status, body.clone()))
            });
            is_unverified(&case);
        }
    }

    let far = json!({"infraClusterSecretRef": {"name": "infra"}});
    let heavy = list_of(json!({"metadata": {"name": "heavy"}, "more": vec![0; 2_000_000]}));
    let upstream = Server::start(move |request| match request.segments()[..] {
        ["apis", "kubevirt.io"] => Reply::json(
            200,
            json!({"name": "kubevirt.io", "versions": [{"groupVersion": "kubevirt.io/v1", "version": "v1"}]}),
        ),
        ["apis", "kubevirt.io", "v1"] => Reply::json(
            200,
            json!({"groupVersion": "kubevirt.io/v1", "resources": [
                {"name": "virtualmachines", "singularName": "", "kind": "VirtualMachine", "namespaced": true, "verbs": ["list"]},
            ]}),
        ),
        _ => Reply::text(200, heavy.clone()),
    });
    let mut kubeconfig = fleet.kubeconfig();
    kubeconfig["clusters"][0]["cluster"] = json!({"server": upstream.url});
    fleet.secret(
        "heavy",
        "infra",
        json!({"kubeconfig": kubeconfig.to_string()}),
    );
    fleet
        .tenant("heavy", object("KubevirtCluster", "v1alpha1", far))
        .healthy("heavy", &id("heavy"), &parts);

    let swapped = a.stuck("swapped", &id("swapped"), &parts, none());
    let first = here.create(vm("a", "a", "swapped"));
    let (meddler, path) = (fleet.clone(), path_of(&first));
    proxy.hook(move |request| {
        if request.method == "DELETE" && request.url.path() == path_of(&first) {
            meddler.management.delete(&first);
            meddler.management.create(vm("a", "b", "swapped"));
        }
        None
    });
    let run = fleet.run(&[&["audit"], &FIX_NOW[..]].concat(), none());
    let report = Report(serde_json::from_str(&run.stdout).unwrap());
    assert_eq!(fleet.left_of(&gone), [""; 0]);
    fleet.is_untouched(&swapped);
    assert!(
        here.get(&path)
            .is_some_and(|vm| vm.to_string().contains(r#"namespace":"b""#))
    );
    is_refused(&report, "heavy", "over 64 MiB");
    proxy.hook(|_| None);
}
