//! vSphere's chain, thumbprints and identities, on the vCenter simulator.

use std::process::Command;

use serde_json::{Value, json};

use super::fleet::*;
use crate::real_vsphere::{PASSWORD, VCenter};
use crate::support::cluster::{Crd, path_of};
use crate::support::lab;
use crate::support::objects::*;
use crate::support::run::Run;

const CRDS: [Crd; 4] = [
    crd(
        "VSphereCluster",
        "v1beta2",
        "providers/capv-vsphereclusters",
    ),
    crd(
        "VSphereMachine",
        "v1beta2",
        "providers/capv-vspheremachines",
    ),
    crd("VSphereVM", "v1beta2", "providers/capv-vspherevms"),
    identity_crd(
        "VSphereClusterIdentity",
        "v1beta2",
        "providers/capv-vsphereclusteridentities",
    ),
];

fn parts() -> [Value; 2] {
    let spec = json!({"template": "ubuntu", "network": {"devices": [{"networkName": "machines"}]}});
    ["VSphereMachine", "VSphereVM"].map(|kind| object(kind, "v1beta2", spec.clone()))
}

pub fn certificate() -> String {
    format!("{}/run/server.pem", lab("LAB_VCSIM"))
}

fn thumbprint() -> String {
    let printed = Run::of(Command::new("openssl").args([
        "x509",
        "-noout",
        "-fingerprint",
        "-sha1",
        "-in",
        &certificate(),
    ]))
    .ok();
    printed.stdout.trim().rsplit('=').next().unwrap().to_owned()
}

#[test]
#[ignore = "needs tests/run"]
fn a_shared_identity_goes_only_to_a_named_server_and_deletes_only_by_uid() {
    let (fleet, vcenter) = (Fleet::start(&CRDS), VCenter::start());
    let (management, none) = (&fleet.management, || json!({}));
    let (server, account) = (
        format!("127.0.0.1:{}", vcenter.port),
        json!({"username": "lab", "password": PASSWORD}),
    );
    fleet.secret("capv-system", "shared", account.clone());
    let shared = identity(
        "VSphereClusterIdentity",
        "v1beta2",
        "shared",
        json!({"secretName": "shared", "allowedNamespaces": {"selector": {}}}),
    );
    management.create(shared.with(json!({"status": {"ready": true}})));
    let tenant = |namespace: &str, kind: &str, thumbprint: String| {
        fleet.secret(namespace, "shared", account.clone());
        let spec = json!({"server": server, "thumbprint": thumbprint, "identityRef": {"kind": kind, "name": "shared"}});
        let (tenant, name) = (
            fleet.tenant(namespace, object("VSphereCluster", "v1beta2", spec)),
            format!("{namespace}-witness"),
        );
        tenant.healthy(
            &name,
            &vcenter.create(&name, None, "").provider_id,
            &parts(),
        );
        tenant
    };
    let (own, sharing) = (
        tenant("own", "Secret", thumbprint()),
        tenant("sharing", "VSphereClusterIdentity", thumbprint()),
    );
    tenant("fooled", "Secret", ["00"; 20].join(":"));

    let (moved_vm, with_disk_vm, other_vm) = (
        vcenter.create("moved", None, ""),
        vcenter.create("disk", Some("pvc-1"), ""),
        vcenter.create("other", None, ""),
    );
    let moved = own.stuck("moved", &moved_vm.provider_id, &parts(), none());
    let with_disk = own.stuck("disk", &with_disk_vm.provider_id, &parts(), none());
    let other = sharing.stuck("other", &other_vm.provider_id, &parts(), none());
    let made = sharing.stuck("made", "", &parts(), none());
    let uid = made.0[2]["metadata"]["uid"].as_str().unwrap();
    let made_vm = vcenter.create("made", None, &format!("<instanceUuid>{uid}</instanceUuid>"));

    let report = fleet.heal(none());
    assert!(
        fleet.left_of(&moved).is_empty() && vcenter.power(&moved_vm).is_none(),
        "{:#?}",
        report.findings()
    );
    has_no_fix(&report, "disk", "foreign-disk");
    is_refused(&report, "sharing", "clouds.vsphere.account");
    is_refused(&report, "fooled", "not a trusted one");
    fleet.is_untouched(&made);

    let by_its_thumbprint = fleet.audit(json!({"clouds": {"vsphere": {"account": server}}}));
    is_refused(&by_its_thumbprint, "sharing", "certificate");
    let report =
        fleet.heal(json!({"clouds": {"vsphere": {"account": server, "caFile": certificate()}}}));
    assert!(
        management.get(&path_of(&made.0[0])).is_none() && vcenter.power(&made_vm).is_none(),
        "{:#?}",
        report.findings()
    );
    assert_eq!(objections(&report, "other"), ["shared-credentials"]);
    for (host, vm) in [(&other, &other_vm), (&with_disk, &with_disk_vm)] {
        fleet.is_untouched(host);
        assert!(vcenter.power(vm).is_some());
    }
}
