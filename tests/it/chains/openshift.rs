//! OpenShift's own Cluster API with its mirrors, and Metal3.

use serde_json::{Value, json};

use super::fleet::*;
use crate::clouds::fake::Fake;
use crate::clouds::openstack::OpenStack;
use crate::support::cluster::{Cluster, Crd, OPENSHIFT_CRDS, path_of};
use crate::support::objects::*;

const MIRRORS: &str = "openshift-cluster-api";
const SYNC: &str = "sync.machine.openshift.io/finalizer";

#[test]
#[ignore = "needs tests/run"]
fn a_mirror_is_written_to_only_once_its_twin_has_ceded_and_metal3_only_once_its_host_is_free() {
    let management = Cluster::bare();
    let [sets, _, checks, infrastructures] = OPENSHIFT_CRDS;
    let machines = Crd(
        "machine.openshift.io",
        "Machine",
        "v1beta1",
        "Namespaced",
        Some("openshift-machines-TechPreviewNoUpgrade"),
    );
    management.install(&[sets, machines, checks, infrastructures]);
    for name in [NAMESPACE, "openshift-config", "openshift-config-managed"] {
        management
            .create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    }
    let crds = [
        crd(
            "OpenStackCluster",
            "v1beta2",
            "providers/capo-openstackclusters",
        ),
        crd(
            "OpenStackMachine",
            "v1beta2",
            "providers/capo-openstackmachines",
        ),
        crd("Metal3Cluster", "v1beta2", "providers/capm3-metal3clusters"),
        crd("Metal3Machine", "v1beta2", "providers/capm3-metal3machines"),
        Crd(
            "metal3.io",
            "BareMetalHost",
            "v1alpha1",
            "Namespaced",
            Some("providers/bmo-baremetalhosts"),
        ),
    ];
    let (fleet, fake) = (
        Fleet::on(management, &crds, true),
        Fake::start(OpenStack::default()),
    );
    let management = &fleet.management;
    for object in fake.dialect.objects(&fake.server.url) {
        if object["kind"] == "Secret" {
            fleet.secret(
                MIRRORS,
                "openstack-cloud-credentials",
                object["stringData"].clone(),
            );
        }
        management.create(object);
    }
    let witness = fake.add(Fake::vm("witness"));
    management.create(fake.machine(&witness));
    management.create(fake.node(&witness));

    let site =
        json!({"identityRef": {"name": "openstack-cloud-credentials", "cloudName": "openstack"}});
    let mirrors = fleet.tenant(MIRRORS, object("OpenStackCluster", "v1beta2", site));
    let parts = [object(
        "OpenStackMachine",
        "v1beta2",
        json!({"flavor": {"filter": {"name": "small"}}, "image": {"filter": {"name": "rhcos"}}}),
    )];
    let pair = |name: &str, wanted: &str| {
        let vm = Fake::vm(name);
        let twin = management.create(fake.machine(&vm).with(json!({"spec": {"authoritativeAPI": wanted}, "status": {"authoritativeAPI": "ClusterAPI"}})));
        let finalizers = json!({"metadata": {"finalizers": ["machine.cluster.x-k8s.io", SYNC]}});
        (
            Host(vec![twin]),
            mirrors.stuck(name, &fake.dialect.provider_id(&vm), &parts, finalizers),
        )
    };
    let ((ceded_twin, ceded), (returning_twin, returning)) =
        (pair("ceded", "ClusterAPI"), pair("returning", "MachineAPI"));
    let (held_twin, held) = pair("held", "ClusterAPI");
    management.patch(
        &held_twin.0[0],
        annotated("machine-auditor.io/hold", "INC-1"),
    );

    let metal = fleet.tenant(
        "metal",
        object(
            "Metal3Cluster",
            "v1beta2",
            json!({"cloudProviderEnabled": false}),
        ),
    );
    let on_host = |name: &str, state: &str, change: Value| {
        let status = json!({
            "errorCount": 0, "errorMessage": "", "operationalStatus": "OK", "poweredOn": false, "provisioningFailCount": 0,
            "provisioning": {"ID": "", "state": state}, "operationHistory": {"deprovision": {"start": LONG_AGO}},
        });
        let host = json!({"apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "metadata": {"name": name, "namespace": "metal"}, "spec": {"online": false}, "status": status});
        let uid = management.create(host.with(change))["metadata"]["uid"]
            .as_str()
            .unwrap()
            .to_owned();
        let part = object(
            "Metal3Machine",
            "v1beta2",
            json!({"customDeploy": {"method": "install"}}),
        );
        metal.stuck(name, &format!("metal3://{uid}"), &[part], json!({}))
    };
    let freed = on_host("freed", "available", json!({}));
    let owner = json!({"apiVersion": format!("{GROUP}/v1beta2"), "kind": "Metal3Machine", "metadata": {"name": full("owning"), "uid": "its-uid"}});
    let owning = on_host("owning", "available", owned_by(&owner, true));

    let report = fleet.heal(json!({}));
    assert_eq!(fleet.left_of(&ceded), ["Machine"], "{:#}", report.0);
    assert_eq!(
        management.get(&path_of(&ceded.0[0])).unwrap()["metadata"]["finalizers"],
        json!([SYNC])
    );
    assert_eq!(objections(&report, "returning"), ["mirrored"]);
    assert_eq!(objections(&report, "held"), ["machine-held"]);
    assert_eq!(objections(&report, "freed"), ["bare-metal-off"]);
    let report = fleet.heal(json!({"bareMetal": {"fix": true}}));
    assert_eq!(fleet.left_of(&freed), [""; 0]);
    assert_eq!(objections(&report, "owning"), ["host-names-machine/owning"]);
    for host in [&ceded_twin, &returning_twin, &returning, &held, &owning] {
        fleet.is_untouched(host);
    }
}
