//! AWS on the real API server and moto, which checks every signature and permission of the auditor's.

use serde_json::{Value, json};

use crate::clouds::aws::{credentials, provider_spec};
use crate::clouds::public::{NOTHING, configure};
use crate::support::cluster::Cluster;
use crate::support::objects::*;
use crate::support::run::{FIX_NOW, Run};
use crate::support::server::{Reply, Server};
use crate::support::{http, lab};

/// All that the manual asks for.
pub const POLICY: &str = r#"{"Version": "2012-10-17", "Statement": [
    {"Effect": "Allow", "Action": ["ec2:DescribeInstances", "ec2:TerminateInstances"], "Resource": "*"}]}"#;

pub fn moto(path: &str, body: &str) {
    let request = http::request("POST", &format!("{}/moto-api/{path}", lab("LAB_MOTO_URL")));
    http::send(
        request
            .header("Content-Type", "text/plain")
            .body(body.to_owned()),
    )
    .json();
}

fn check_signatures(is_on: bool) {
    moto("reset-auth", if is_on { "0" } else { "inf" });
}

/// An unsigned call, as the account's owner.
pub fn call(service: &str, action: &str, parameters: &[(&str, &str)]) -> String {
    check_signatures(false);
    let version = if service == "iam" {
        "2010-05-08"
    } else {
        "2016-11-15"
    };
    let form = [&[("Action", action), ("Version", version)], parameters].concat();
    let routing = format!(
        "AWS4-HMAC-SHA256 Credential=owner/20260101/us-east-1/{service}/aws4_request, Signature=0"
    );
    let reply = http::send(
        http::request("POST", &lab("LAB_MOTO_URL"))
            .header("Authorization", routing)
            .form(&form),
    );
    check_signatures(true);
    assert_eq!(reply.status, 200, "{}", reply.text);
    reply.text
}

pub fn field(xml: &str, name: &str) -> String {
    let document = roxmltree::Document::parse(xml).unwrap();
    document
        .descendants()
        .find(|it| it.tag_name().name() == name)
        .and_then(|it| it.text())
        .unwrap()
        .to_owned()
}

pub fn launch(name: &str, tags: &[(&str, &str)]) -> String {
    let (name, mark) = (full(name), format!("kubernetes.io/cluster/{CLUSTER}"));
    let launched = call(
        "ec2",
        "RunInstances",
        &[
            ("ImageId", "ami-12c6146b"),
            ("MinCount", "1"),
            ("MaxCount", "1"),
        ],
    );
    let id = field(&launched, "instanceId");
    for (key, value) in [("Name", name.as_str()), (&mark, "owned")]
        .iter()
        .chain(tags)
    {
        call(
            "ec2",
            "CreateTags",
            &[
                ("ResourceId.1", &id),
                ("Tag.1.Key", key),
                ("Tag.1.Value", value),
            ],
        );
    }
    id
}

pub fn state(id: &str) -> String {
    let xml = call("ec2", "DescribeInstances", &[("InstanceId.1", id)]);
    let (_, state) = xml.split_once("<instanceState>").unwrap();
    state
        .split_once("<name>")
        .unwrap()
        .1
        .split('<')
        .next()
        .unwrap()
        .to_owned()
}

pub fn provider_id(id: &str) -> String {
    format!("aws:///us-east-1a/{id}")
}

fn running(name: &str, id: &str) -> Value {
    let recorded =
        json!({"status": {"providerStatus": {"instanceId": id, "instanceState": "running"}}});
    machine(name, &provider_spec(), &provider_id(id))
        .with(annotated(STATE, "running"))
        .with(recorded)
}

/// moto has one switch for its checks, so its tests take turns.
pub fn take_turn() -> std::sync::MutexGuard<'static, ()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let turn = TURN
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner);
    moto("reset", "");
    turn
}

#[test]
#[ignore = "needs tests/run"]
fn ec2_is_audited_and_healed_with_keys_and_with_a_web_identity() {
    let _turn = take_turn();
    let policy = [("PolicyName", "auditor"), ("PolicyDocument", POLICY)];
    call("iam", "CreateUser", &[("UserName", "auditor")]);
    call(
        "iam",
        "PutUserPolicy",
        &[policy[0], policy[1], ("UserName", "auditor")],
    );
    let key = call("iam", "CreateAccessKey", &[("UserName", "auditor")]);
    let (key_id, key_secret) = (field(&key, "AccessKeyId"), field(&key, "SecretAccessKey"));

    let cluster = Cluster::start();
    cluster.create(infrastructure("AWS"));
    let keys = cluster.create(credentials(
        json!({"aws_access_key_id": key_id, "aws_secret_access_key": "wrong"}),
    ));
    configure(&cluster, "aws", json!({}));
    let audit = |arguments: &[&str]| {
        let mut auditor = cluster.auditor(&["audit", "--config"]);
        Run::of(
            auditor
                .arg(cluster.path("config.json"))
                .args(arguments)
                .env("AWS_ENDPOINT_URL", lab("LAB_MOTO_URL")),
        )
    };
    let witness = launch("witness", &[]);
    cluster.create(running("witness", &witness));
    cluster.create(node("witness", &provider_id(&witness)));
    audit(&["-ojson"])
        .report()
        .says("cloud-unreadable", &["credentials", "AuthFailure"]);
    let profile =
        format!("[default]\naws_access_key_id = {key_id}\naws_secret_access_key = {key_secret}\n");
    cluster.patch(&keys, json!({"stringData": {"credentials": profile}}));
    assert_eq!(audit(&["-ojson"]).report().lines(), NOTHING);

    let doctor = || {
        let mut auditor = cluster.auditor(&["doctor", "-ojson"]);
        Run::of(auditor.env("AWS_ENDPOINT_URL", lab("LAB_MOTO_URL"))).checkup()
    };
    let allow = |document: &str| {
        call(
            "iam",
            "PutUserPolicy",
            &[
                policy[0],
                ("PolicyDocument", document),
                ("UserName", "auditor"),
            ],
        )
    };
    allow(&POLICY.replace("Terminate", "Describe"));
    let checkup = doctor();
    assert_eq!(checkup.with("failed"), ["delete"], "{:#}", checkup.0);
    checkup.says("delete", &["ec2:TerminateInstances", "read-only"]);
    allow(&POLICY.replace("Describe", "Terminate"));
    doctor().says("login", &["failed", "ec2:DescribeInstances"]);
    allow(POLICY);
    let checkup = doctor();
    assert_eq!(checkup.with("failed"), NOTHING, "{:#}", checkup.0);
    assert_eq!(checkup.with("skipped"), ["prometheus"]);
    checkup.says("delete", &["passed", "dry run"]);
    assert_eq!(state(&witness), "running");

    // More than churn could explain, but EC2 itself says that they are terminated.
    let reclaimed = ["spot-1", "spot-2"].map(|name| {
        let id = launch(name, &[]);
        call("ec2", "TerminateInstances", &[("InstanceId.1", &id)]);
        (
            cluster.create(running(name, &id)),
            cluster.create(node(name, &provider_id(&id))),
        )
    });
    audit(&["-ojson"]).report().lacks("cloud-unreadable");
    for (machine, node) in reclaimed {
        crate::clouds::public::remove(&cluster, &machine);
        cluster.delete(&node);
    }

    let [lost, stopped, with_volume] = ["lost", "stopped", "volume"].map(|name| launch(name, &[]));
    call("ec2", "TerminateInstances", &[("InstanceId.1", &lost)]);
    call("ec2", "StopInstances", &[("InstanceId.1", &stopped)]);
    let volume = field(
        &call(
            "ec2",
            "CreateVolume",
            &[("AvailabilityZone", "us-east-1a"), ("Size", "1")],
        ),
        "volumeId",
    );
    call(
        "ec2",
        "AttachVolume",
        &[
            ("VolumeId", &volume),
            ("InstanceId", &with_volume),
            ("Device", "/dev/xvdaa"),
        ],
    );
    cluster.create(running("lost", &lost).with(failed()));
    cluster.create(running("purged", "i-0123456789abcdef0").with(failed()));
    cluster.create(running("stopped", &stopped));
    cluster.create(node("stopped", &provider_id(&stopped)).with(not_ready()));
    cluster.create_deleting(running("volume", &with_volume));
    // A terminated namesake must not make the live one ambiguous.
    call(
        "ec2",
        "TerminateInstances",
        &[("InstanceId.1", &launch("w-1", &[]))],
    );
    let doomed = launch("w-1", &[]);
    let shared = launch(
        "shared",
        &[(&format!("kubernetes.io/cluster/{CLUSTER}"), "shared")],
    );
    let karpenters = launch("spot", &[("karpenter.sh/nodepool", "spot")]);
    for name in ["w-1", "shared", "spot"] {
        cluster.create_deleting(new_machine(name, &provider_spec()));
    }
    let report = audit(&FIX_NOW).report();
    let fixes = [
        "lost mark-unknown applied",
        "purged mark-unknown applied",
        "shared delete-instance held ours",
        "spot delete-instance held ours",
        "w-1 delete-instance applied",
        "w-1 release-finalizer applied",
    ];
    assert_eq!(report.fixes(), fixes, "{:#}", report.0);
    for line in [
        "lost failed/instance-gone",
        "stopped instance-down/stopped",
        "volume stuck-deleting/foreign-disk",
    ] {
        assert!(
            report.lines().contains(&line.to_owned()),
            "{:?}",
            report.lines()
        );
    }
    assert_eq!(
        cluster.machine("lost").unwrap()["status"]["providerStatus"]["instanceState"],
        "Unknown"
    );
    assert!(cluster.machine("w-1").is_none());
    let states = [&doomed, &shared, &karpenters, &with_volume].map(|id| state(id));
    assert_eq!(states, ["terminated", "running", "running", "running"]);

    let role = call(
        "iam",
        "CreateRole",
        &[("RoleName", "auditor"), ("AssumeRolePolicyDocument", "{}")],
    );
    call(
        "iam",
        "PutRolePolicy",
        &[policy[0], policy[1], ("RoleName", "auditor")],
    );
    let token = cluster.file("token", "header.claims.signature");
    cluster.file(
        "own/credentials",
        &format!(
            "[default]\nrole_arn = {}\nweb_identity_token_file = {token}",
            field(&role, "Arn")
        ),
    );
    // With its checks on, moto wants a signature even on the one call that AWS takes without.
    let sts = Server::start(|request| {
        check_signatures(false);
        let relayed = http::request("POST", &lab("LAB_MOTO_URL"))
            .header("Content-Type", request.header("content-type"));
        let reply = http::send(relayed.body(request.body.clone()));
        check_signatures(true);
        Reply::text(reply.status, reply.text)
    });
    configure(
        &cluster,
        "aws",
        json!({"credentialsDir": "own", "endpoints": {"sts": sts.url}}),
    );
    let protected = launch("protected", &[]);
    call(
        "ec2",
        "ModifyInstanceAttribute",
        &[
            ("InstanceId", &protected),
            ("DisableApiTermination.Value", "true"),
        ],
    );
    cluster.create_deleting(running("protected", &protected));
    audit(&FIX_NOW).fails(3, &["OperationNotPermitted", "disableApiTermination"]);
    assert!(state(&protected) == "running" && cluster.machine("protected").is_some());
}
