//! Azure, GCP and Nutanix, on their fakes.

use serde_json::{Value, json};

use super::fleet::*;
use crate::clouds::azure::Azure;
use crate::clouds::fake::{Fake, PASSWORD};
use crate::clouds::gcp::Gcp;
use crate::clouds::gcp::tests::{new_key, register};
use crate::clouds::nutanix::Nutanix;
use crate::support::cluster::Crd;
use crate::support::objects::Edit;

const CRDS: [Crd; 7] = [
    crd("AzureCluster", "v1beta1", "providers/capz-azureclusters"),
    crd("AzureMachine", "v1beta1", "providers/capz-azuremachines"),
    crd(
        "AzureClusterIdentity",
        "v1beta1",
        "providers/capz-azureclusteridentities",
    ),
    crd("GCPCluster", "v1beta1", "providers/capg-gcpclusters"),
    crd("GCPMachine", "v1beta1", "providers/capg-gcpmachines"),
    crd(
        "NutanixCluster",
        "v1beta1",
        "providers/capx-nutanixclusters",
    ),
    crd(
        "NutanixMachine",
        "v1beta1",
        "providers/capx-nutanixmachines",
    ),
];

/// A healthy host, and one that is stuck over a VM.
fn populate(fleet: &Fleet, namespace: &str, fake: &Fake, site: Value, part: &Value) -> Host {
    let (tenant, parts) = (fleet.tenant(namespace, site), [part.clone()]);
    let id = |name: &str| fake.dialect.provider_id(&fake.add(Fake::vm(name)));
    let (witness, stuck) = (
        format!("{namespace}-witness"),
        format!("{namespace}-doomed"),
    );
    tenant.healthy(&witness, &id(&witness), &parts);
    tenant.stuck(&stuck, &id(&stuck), &parts, json!({}))
}

#[test]
#[ignore = "needs tests/run"]
fn each_is_healed_with_its_own_secret_and_never_with_anothers_or_the_auditors_identity() {
    let fleet = Fleet::start(&CRDS);
    let (mut healed, mut refused) = (Vec::new(), Vec::new());

    let azure = Fake::start(Azure::default());
    let part = object(
        "AzureMachine",
        "v1beta1",
        json!({"vmSize": "small", "osDisk": {"osType": "Linux"}, "dataDisks": [{"nameSuffix": "etcd", "diskSizeGB": 8}]}),
    );
    let on_azure = |namespace: &str, home: &str, spec: Value| {
        fleet.secret(
            home,
            &format!("for-{namespace}"),
            json!({"clientSecret": PASSWORD}),
        );
        let usual = json!({"type": "ServicePrincipal", "tenantID": "tenant", "clientID": "client", "allowedNamespaces": {}, "clientSecret": {"name": format!("for-{namespace}"), "namespace": home}});
        let identity = identity(
            "AzureClusterIdentity",
            "v1beta1",
            namespace,
            usual.with(spec),
        );
        fleet
            .management
            .create(identity.with(json!({"metadata": {"namespace": home}})));
        let site = json!({"location": "west", "subscriptionID": "sub-1", "resourceGroup": "Lab-Rg", "identityRef": {"name": namespace, "namespace": home}});
        populate(
            &fleet,
            namespace,
            &azure,
            object("AzureCluster", "v1beta1", site),
            &part,
        )
    };
    healed.push(on_azure("az", "az", json!({})));
    let sharing = on_azure("az-shared", "admin", json!({}));
    for (namespace, home, spec, words) in [
        (
            "az-pod",
            "az-pod",
            json!({"type": "WorkloadIdentity"}),
            "only a client secret",
        ),
        (
            "az-thief",
            "az-thief",
            json!({"clientSecret": {"name": "for-az", "namespace": "az"}}),
            "outside that identity's namespace",
        ),
        (
            "az-out",
            "admin",
            json!({"allowedNamespaces": {"list": ["az"]}}),
            "does not allow",
        ),
    ] {
        refused.push((on_azure(namespace, home, spec), namespace, words));
    }

    let (dialect, key) = (Gcp::new(), new_key("http://127.0.0.1:1"));
    register(&dialect, &key);
    let gcp = Fake::start(dialect);
    let part = object("GCPMachine", "v1beta1", json!({"instanceType": "small"}));
    let on_gcp = |namespace: &str, home: &str, key: &Value| {
        fleet.secret(namespace, "key", json!({"credentials": key.to_string()}));
        let site = json!({"project": "lab-project", "region": "us-central1", "credentialsRef": {"name": "key", "namespace": home}});
        populate(
            &fleet,
            namespace,
            &gcp,
            object("GCPCluster", "v1beta1", site),
            &part,
        )
    };
    healed.push(on_gcp("gcp", "gcp", &key));
    refused.push((
        on_gcp("gcp-thief", "gcp", &key),
        "gcp-thief",
        "outside the Cluster's namespace",
    ));
    let reads_a_file = json!({"type": "external_account", "credential_source": {"file": "/var/run/secrets/openshift/serviceaccount/token"}});
    refused.push((
        on_gcp("gcp-file", "gcp-file", &reads_a_file),
        "gcp-file",
        "no service_account key",
    ));

    let (nutanix, ca) = Fake::start_tls(Nutanix::default());
    let part = object(
        "NutanixMachine",
        "v1beta1",
        json!({"memorySize": "4Gi", "systemDiskSize": "40Gi", "vcpuSockets": 1, "vcpusPerSocket": 1, "image": {"type": "name", "name": "ubuntu"}}),
    );
    let on_nutanix = |namespace: &str, home: &str| {
        let entries = json!([{"type": "basic_auth", "data": {"prismCentral": {"username": "lab", "password": PASSWORD}}}]);
        fleet.secret(
            namespace,
            "prism",
            json!({"credentials": entries.to_string()}),
        );
        let prism = json!({
            "address": "127.0.0.1", "port": reqwest::Url::parse(&nutanix.server.url).unwrap().port(),
            "credentialRef": {"kind": "Secret", "name": "prism", "namespace": home}, "additionalTrustBundle": {"kind": "String", "data": ca},
        });
        let site = json!({"prismCentral": prism, "controlPlaneEndpoint": {"host": "api.example", "port": 6443}});
        populate(
            &fleet,
            namespace,
            &nutanix,
            object("NutanixCluster", "v1beta1", site),
            &part,
        )
    };
    healed.push(on_nutanix("ntnx", "ntnx"));
    refused.push((
        on_nutanix("ntnx-thief", "ntnx"),
        "ntnx-thief",
        "outside the Cluster's namespace",
    ));

    let endpoints = |fake: &Fake, name: &str| json!({"endpoints": fake.dialect.cloud_settings(&fake.server.url)[name]["endpoints"]});
    let report = fleet.heal(
        json!({"clouds": {"azure": endpoints(&azure, "azure"), "gcp": endpoints(&gcp, "gcp")}}),
    );
    for host in &healed {
        assert_eq!(
            fleet.left_of(host),
            [""; 0],
            "{:#?} {:#?}",
            report.fixes(),
            report.0["sources"]
        );
    }
    for (host, namespace, words) in &refused {
        fleet.is_untouched(host);
        is_refused(&report, namespace, words);
    }
    assert_eq!(
        objections(&report, "az-shared-doomed"),
        ["shared-credentials"]
    );
    fleet.is_untouched(&sharing);
    for (fake, namespace, left) in [(&azure, "az", 9), (&gcp, "gcp", 5), (&nutanix, "ntnx", 3)] {
        let world = fake.world();
        assert!(
            world.vms.len() == left
                && !world
                    .names()
                    .contains(&format!("{namespace}-doomed").as_str())
        );
    }
    assert!(!report.0.to_string().contains(PASSWORD));
    let history = fleet
        .management
        .auditor(&["history", "-ojson"])
        .output()
        .unwrap()
        .stdout;
    assert!(
        String::from_utf8(history)
            .unwrap()
            .contains("never deletes data disk lab-7xk2p-az-doomed_etcd")
    );
}
