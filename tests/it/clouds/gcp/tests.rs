use std::process::Command;

use ring::signature::{KeyPair, RsaKeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::{ACCOUNT, Gcp, TOKEN, listing, model};
use crate::clouds::conformance::conforms;
use crate::clouds::fake::{Call, Dialect, Fake, Power, Vm};
use crate::clouds::public::*;
use crate::support::objects::{Edit, failed, new_machine, secret};
use crate::support::run::{FIX_NOW, Run};
use crate::support::sample;
use crate::support::server::Reply;

const RECORDED: &str = "cloud-custodian/gcp/instance-label-aggregated-instances.json";

pub fn new_key(token_uri: &str) -> Value {
    let pem = Run::of(Command::new("openssl").args(["genpkey", "-algorithm", "RSA"]))
        .ok()
        .stdout;
    json!({
        "type": "service_account", "project_id": "lab-project", "client_email": ACCOUNT,
        "private_key_id": "1", "private_key": pem, "token_uri": token_uri,
    })
}

pub fn register(gcp: &Gcp, key: &Value) {
    let der = PrivatePkcs8KeyDer::from_pem_slice(key["private_key"].as_str().unwrap().as_bytes());
    let pair = RsaKeyPair::from_pkcs8(der.unwrap().secret_pkcs8_der()).unwrap();
    *gcp.key.lock().unwrap() = pair.public_key().as_ref().to_vec();
}

#[test]
fn it_conforms() {
    conforms(Gcp::new());
}

#[test]
#[ignore = "needs tests/run"]
fn lost_vms_are_marked_and_deletions_go_by_number_and_are_followed() {
    let fake = Fake::start(Gcp::new());
    let cluster = fake.cluster();
    a_vm_deleted_from_outside_is_marked_and_a_stopped_one_is_not(
        &fake,
        &cluster,
        "instanceState",
        "RUNNING",
    );

    let lost = cluster.create(fake.machine(&Fake::vm("lost")).with(failed()));
    let warning =
        json!({"warning": {"code": "UNREACHABLE", "message": "zones/us-central1-b is down"}});
    for partial in [
        json!({"unreachables": ["zones/us-central1-b"]}),
        json!({"items": {"zones/us-central1-b": warning}}),
        warning,
    ] {
        let page = listing(&[model(&fake.world().vms[0])]).with(partial);
        fake.world()
            .once
            .push((Call::FirstPage, Reply::json(200, page)));
        let report = look(&fake, &cluster);
        report.says("cloud-unreadable", &["incomplete", "us-central1-b"]);
        report.says("failed", &["unverified"]);
    }
    remove(&cluster, &lost);

    let stuck = fake.add(Fake::vm("stuck"));
    cluster.create_deleting(fake.machine(&stuck));
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("protected"))));
    let run = fake.audit(&cluster, &FIX_NOW);
    run.fails(3, &["RESOURCE_NOT_READY: The host is down."]);
    assert_eq!(
        run.json().fixes(),
        [
            "protected delete-instance held no-data",
            "stuck delete-instance failed"
        ]
    );
    let world = fake.world();
    let deleted = world
        .calls
        .iter()
        .filter(|(call, _)| *call == Call::Write)
        .map(|(_, it)| it.segments()[7]);
    assert_eq!(deleted.collect::<Vec<_>>(), [stuck.serial.to_string()]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_mistyped_project_or_an_unreachable_zone_with_no_host_holds_no_other_fix() {
    let fake = Fake::start(Gcp::new());
    let cluster = fake.cluster();
    let with_spec = |spec: Value| json!({"spec": {"providerSpec": {"value": spec}}});
    let in_zone_a = with_spec(json!({"zone": "us-central1-a"}));
    cluster.patch(&cluster.machine("witness").unwrap(), in_zone_a.clone());
    cluster.create_deleting(fake.machine(&Fake::vm("lost")).with(in_zone_a));
    let mistyped = fake
        .dialect
        .provider_spec()
        .with(json!({"projectID": "lab-projcet"}));
    cluster.create(new_machine("typo", &mistyped));
    let look = || {
        fake.audit(&cluster, &["-ojson", "--deleting-after=0s"])
            .report()
    };
    let report = look();
    report.says("cloud-unreadable", &["project lab-projcet does not exist"]);
    assert_eq!(report.fixes(), ["lost release-finalizer ready"]);

    remove(&cluster, &cluster.machine("typo").unwrap());
    for (zone, is_ready) in [("us-central1-b", true), ("us-central1-a", false)] {
        let page = listing(&[model(&fake.world().vms[0])])
            .with(json!({"unreachables": [format!("zones/{zone}")]}));
        fake.world()
            .once
            .push((Call::FirstPage, Reply::json(200, page)));
        let report = look();
        assert!(report.0["sources"].to_string().contains(zone));
        assert_eq!(
            report.fixes() == ["lost release-finalizer ready"],
            is_ready,
            "{:#}",
            report.0["findings"]
        );
    }
}

#[test]
#[ignore = "needs tests/run"]
fn credentials_go_only_where_they_belong() {
    let gcp = Gcp::new();
    let (fake, ca) = Fake::start_tls(gcp.clone());
    let (cluster, elsewhere) = (fake.cluster(), Elsewhere::start());
    let wrong = &elsewhere.server.url;
    look(&fake, &cluster).says("cloud-unreadable", &["unreachable", "certificate"]);
    let settings = gcp.cloud_settings(&fake.server.url)["gcp"]
        .take()
        .with(json!({"caFile": cluster.file("ca.pem", &ca)}));
    configure(&cluster, "gcp", settings.clone());
    std::fs::write(
        gcp.folder.path().join("service_account.json"),
        gcp.federation(wrong).to_string(),
    )
    .unwrap();
    assert_eq!(look(&fake, &cluster).lines(), NOTHING);

    for project in elsewhere.lures() {
        let spec = json!({"spec": {"providerSpec": {"value": {"projectID": project}}}});
        let machine = cluster.create(fake.machine(&Fake::vm("lure")).with(spec));
        look(&fake, &cluster).says("cloud-unreadable", &["was not found"]);
        remove(&cluster, &machine);
    }

    configure(
        &cluster,
        "gcp",
        settings.with(json!({"credentialsDir": null})),
    );
    let with_secret = |account: Value| {
        let data = json!({"stringData": {"service_account.json": account.to_string()}});
        cluster.patch(&secret("gcp-cloud-credentials", json!({})), data);
        look(&fake, &cluster)
    };
    let key = new_key(wrong);
    let sourced = |source: Value| {
        gcp.federation(wrong)
            .with(json!({"credential_source": source}))
    };
    for (account, words) in [
        (gcp.federation(wrong), "a Secret may name no token file"),
        (
            sourced(json!({"file": null, "url": wrong})),
            "whose credential_source is a file",
        ),
        (
            sourced(json!({"file": null, "executable": {"command": "/bin/true"}})),
            "whose credential_source is a file",
        ),
        (
            key.clone().with(json!({"private_key": "torn"})),
            "is not a whole key",
        ),
    ] {
        with_secret(account).says("cloud-unreadable", &[words]);
        assert_eq!(fake.world().calls.len(), 0);
    }
    assert_eq!(
        with_secret(key.clone()).finding("cloud-unreadable")["cause"],
        "credentials"
    );
    assert_eq!(fake.world().calls.len(), 1);
    register(&gcp, &key);
    let last_token = || {
        fake.world()
            .calls
            .last()
            .unwrap()
            .1
            .header("authorization")
            .to_owned()
    };
    assert_eq!(with_secret(key.clone()).lines(), NOTHING);
    assert_eq!(last_token(), format!("Bearer {TOKEN}"));
    fake.world().always = vec![(Call::Login, Reply::text(502, "Blocked"))];
    assert_eq!(with_secret(key).lines(), NOTHING);
    assert_eq!(last_token().matches('.').count(), 2);
    elsewhere.assert_unvisited();

    let Some(recorded) = sample(RECORDED) else {
        return;
    };
    fake.world()
        .always
        .push((Call::FirstPage, Reply::text(200, recorded)));
    let first = &listed(&cluster)[0];
    assert_eq!(
        [&first["id"], &first["state"]],
        ["cloud-custodian/us-central1-c/test-ingwar", "stopped"]
    );
    assert_eq!(
        (&first["incarnation"], &first["dataDisks"]),
        (&json!("8759471929923434140"), &json!([]))
    );
}

#[test]
fn the_fake_has_the_fields_of_recorded_replies() {
    let Some(recorded) = sample(RECORDED) else {
        return;
    };
    let page =
        listing(&[model(&Fake::vm("w-1"))]).with(json!({"items": {"zones/us-central1-b": null}}));
    assert_eq!(
        invented(&page, &serde_json::from_str(&recorded).unwrap()),
        NOTHING
    );
}

#[test]
#[ignore = "needs tests/run"]
fn the_vendors_sdk_takes_the_fake_for_gcp() {
    let gcp = Gcp::new();
    let (fake, ca) = Fake::start_tls(gcp.clone());
    let vm = fake.add(Vm {
        has_foreign_disk: true,
        ..Fake::vm("w-1")
    });
    let stuck = fake.add(Fake::vm("stuck"));
    fake.add(Vm {
        power: Power::Off,
        ..Fake::vm("w-3")
    });
    let url = &fake.server.url;
    let key = new_key(&format!("{url}/token"));
    register(&gcp, &key);
    let input = json!({"url": url, "account": gcp.federation(url), "key": key, "vm": vm.name, "stuck": stuck.name});
    let expected = json!({
        "states": ["RUNNING", "RUNNING", "TERMINATED"], "id": vm.serial, "boot": [true, false, false],
        "deleted": ["RUNNING", "DONE"], "failed": ["RUNNING", "DONE", "RESOURCE_NOT_READY"], "missing": "notFound",
        "tokenForKey": TOKEN,
    });
    assert_eq!(vendors_sdk("sdk_gcp.py", &ca, input), expected);
    assert_eq!(fake.world().names(), ["stuck", "w-3"]);
}
