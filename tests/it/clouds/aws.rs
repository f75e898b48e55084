//! A fake EC2 and STS, for the faults that moto cannot show.

use serde_json::{Value, json};

use super::conformance::conforms;
use super::fake::{Call, Dialect, Fake, Lacks, PASSWORD, Power, Vm, World};
use super::public::*;
use crate::support::objects::{Edit, failed, infrastructure, secret};
use crate::support::sample;
use crate::support::server::{Reply, Request};

const KEY_ID: &str = "AKIAFAKE";
const ROLE: &str = "role_arn = arn:aws:iam::123456789012:role/auditor";

pub struct Aws;

pub fn provider_spec() -> Value {
    json!({"kind": "AWSMachineProviderConfig", "placement": {"region": "us-east-1"}, "blockDevices": [{"ebs": {}}]})
}

pub fn credentials(data: Value) -> Value {
    secret("aws-cloud-credentials", data)
}

pub fn instance_id(vm: &Vm) -> String {
    format!("i-{:017x}", vm.serial)
}

fn instance(vm: &Vm) -> String {
    let tag =
        |key: &str, value: &str| format!("<item><key>{key}</key><value>{value}</value></item>");
    let mark = vm
        .cluster
        .iter()
        .map(|cluster| tag(&format!("kubernetes.io/cluster/{cluster}"), "owned"));
    let tags: String = mark
        .chain([tag("Name", &vm.name), tag("karpenter.sh/discovery", "lab")])
        .collect();
    let device = |name: &str, goes: bool| {
        let ebs = format!(
            "<volumeId>vol-{name}</volumeId><deleteOnTermination>{goes}</deleteOnTermination>"
        );
        format!("<item><deviceName>/dev/{name}</deviceName><ebs>{ebs}</ebs></item>")
    };
    let devices: String = vm
        .has_foreign_disk
        .then(|| device("xvdaa", false))
        .into_iter()
        .chain([device("xvda", true)])
        .collect();
    let state = match vm.power {
        Power::On => "running",
        Power::Off => "stopped",
        Power::Strange => "hovering",
    };
    format!(
        "<item><instanceId>{}</instanceId><instanceState><name>{state}</name></instanceState>\
         <launchTime>{}</launchTime><rootDeviceName>/dev/xvda</rootDeviceName>\
         <blockDeviceMapping>{devices}</blockDeviceMapping><tagSet>{tags}</tagSet></item>",
        instance_id(vm),
        vm.created
    )
}

fn answer(action: &str, body: &str) -> Reply {
    Reply::text(
        200,
        format!(
            r#"<{action}Response xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">{body}</{action}Response>"#
        ),
    )
}

fn described(instances: &[String], next: Option<usize>) -> Reply {
    let reservations: String = instances
        .iter()
        .map(|it| format!("<item><instancesSet>{it}</instancesSet></item>"))
        .collect();
    let token = next
        .map(|next| format!("<nextToken>{next}</nextToken>"))
        .unwrap_or_default();
    answer(
        "DescribeInstances",
        &format!("<reservationSet>{reservations}</reservationSet>{token}"),
    )
}

fn error(status: u16, code: &str, message: &str) -> Reply {
    let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
    Reply::text(
        status,
        format!("<Response><Errors>{error}</Errors></Response>"),
    )
}

fn not_found(id: &str) -> Reply {
    error(
        400,
        "InvalidInstanceID.NotFound",
        &format!("The instance ID '{id}' does not exist"),
    )
}

impl Dialect for Aws {
    fn lacks(&self) -> &'static [Lacks] {
        &[Lacks::Login, Lacks::Lockout]
    }

    fn objects(&self, _url: &str) -> Vec<Value> {
        let keys = json!({"aws_access_key_id": KEY_ID, "aws_secret_access_key": PASSWORD});
        vec![infrastructure("AWS"), credentials(keys)]
    }

    fn cloud_settings(&self, url: &str) -> Value {
        json!({"aws": {"endpoints": {"ec2": url, "sts": url}}})
    }

    fn provider_spec(&self) -> Value {
        provider_spec()
    }

    fn provider_id(&self, vm: &Vm) -> String {
        format!("aws:///us-east-1a/{}", instance_id(vm))
    }

    fn classify(&self, request: &Request) -> Call {
        let form = form(request);
        match form["Action"].as_str() {
            "AssumeRoleWithWebIdentity" => Call::Login,
            _ if form.get("DryRun").is_some_and(|it| it == "true") => Call::Other,
            "TerminateInstances" => Call::Write,
            _ if form.contains_key("InstanceId.1") => Call::Find,
            _ if form.contains_key("NextToken") => Call::LaterPage,
            _ => Call::FirstPage,
        }
    }

    fn respond(&self, world: &mut World, request: &Request) -> Reply {
        let (form, call) = (form(request), self.classify(request));
        match call {
            Call::Login if form["WebIdentityToken"] != PASSWORD => {
                error(400, "InvalidIdentityToken", "No.")
            }
            Call::Login => {
                let keys = format!(
                    "<AccessKeyId>{KEY_ID}</AccessKeyId><SecretAccessKey>s3cr3t</SecretAccessKey>"
                );
                let issued = format!(
                    "<Credentials>{keys}<SessionToken>from-sts</SessionToken></Credentials>"
                );
                let result = format!(
                    "<AssumeRoleWithWebIdentityResult>{issued}</AssumeRoleWithWebIdentityResult>"
                );
                answer("AssumeRoleWithWebIdentity", &result)
            }
            // moto checks the signature itself.
            _ if !request
                .header("authorization")
                .contains(&format!("Credential={KEY_ID}/")) =>
            {
                self.rejected()
            }
            Call::Other if world.is_read_only && form["Action"] == "TerminateInstances" => {
                error(403, "UnauthorizedOperation", "You are not authorized.")
            }
            Call::Other => error(412, "DryRunOperation", "Request would have succeeded."),
            Call::Find | Call::Write => match world
                .vms
                .iter()
                .position(|vm| instance_id(vm) == form["InstanceId.1"])
            {
                None => not_found(&form["InstanceId.1"]),
                Some(index) if call == Call::Find => {
                    described(&[instance(&world.vms[index])], None)
                }
                Some(index) => {
                    world.vms.remove(index);
                    answer("TerminateInstances", "")
                }
            },
            _ => {
                let stem = form.get("Filter.1.Value.1").map_or("", String::as_str);
                let all: Vec<String> = world
                    .vms
                    .iter()
                    .filter(|vm| vm.name.contains(stem))
                    .map(instance)
                    .collect();
                let (page, next) = world.page(
                    &all,
                    form.get("NextToken").map_or(0, |it| it.parse().unwrap()),
                );
                described(&page, next)
            }
        }
    }

    fn throttled(&self) -> Reply {
        error(503, "RequestLimitExceeded", "Request limit exceeded.")
    }

    fn lapsed(&self) -> Reply {
        error(400, "RequestExpired", "Request has expired.")
    }

    fn rejected(&self) -> Reply {
        error(401, "AuthFailure", &format!("{PASSWORD} is wrong"))
    }

    fn look_alikes(&self) -> Vec<Reply> {
        let another = instance(&Fake::vm("another"));
        vec![
            described(&[], Some(2)),
            not_found("i-0123"),
            error(400, "InvalidInstanceID.Malformed", "Invalid id"),
            described(&[another.replace("running", "terminated")], None),
        ]
    }
}

#[test]
fn it_conforms() {
    conforms(Aws);
}

#[test]
#[ignore = "needs tests/run"]
fn credentials_go_only_where_they_belong() {
    let (fake, ca) = Fake::start_tls(Aws);
    let (cluster, elsewhere) = (fake.cluster(), Elsewhere::start());
    let (url, wrong) = (&fake.server.url, &elsewhere.server.url);
    let ca_file = cluster.file("ca.pem", &ca);
    configure(&cluster, "aws", json!({"caFile": ca_file}));
    let endpoints = ["ec2", "sts"].map(|name| json!({"name": name, "url": url}));
    let status = json!({"status": {"platformStatus": {"aws": {"region": "us-east-1", "serviceEndpoints": endpoints}}}});
    cluster
        .call(
            "PATCH",
            "/apis/config.openshift.io/v1/infrastructures/cluster/status",
            Some(&status),
        )
        .json();
    assert_eq!(look(&fake, &cluster).lines(), NOTHING);

    for region in elsewhere.lures() {
        let spec = json!({"spec": {"providerSpec": {"value": {"placement": {"region": region}}}}});
        let machine = cluster.create(fake.machine(&Fake::vm("lure")).with(spec));
        look(&fake, &cluster).says("cloud-unreadable", &["is not the name of an AWS region"]);
        remove(&cluster, &machine);
    }

    let token = cluster.file("token", &format!("{PASSWORD}\n"));
    let profile =
        format!("[default]\n{ROLE}\nweb_identity_token_file = {token}\nendpoint_url = {wrong}\n");
    for (ini, words) in [
        (profile.as_str(), "a Secret may name no token file"),
        (
            &profile.replace(&token, "/var/run/secrets/openshift/serviceaccount/token"),
            "give the auditor credentials of its own",
        ),
        (
            "[default]\ncredential_process = /bin/true",
            "credential_process, which is never used",
        ),
        (
            &format!("[default]\n{ROLE}\ncredential_source = Ec2InstanceMetadata"),
            "credential_source, which",
        ),
    ] {
        cluster.patch(
            &credentials(json!({})),
            json!({"stringData": {"credentials": ini}}),
        );
        look(&fake, &cluster).says("cloud-unreadable", &[words]);
        assert_eq!(fake.world().calls.len(), 0);
    }

    cluster.file("own/credentials", &profile);
    configure(
        &cluster,
        "aws",
        json!({"caFile": ca_file, "credentialsDir": "own"}),
    );
    cluster.create(fake.machine(&Fake::vm("lost")).with(failed()));
    fake.world().once.push((Call::FirstPage, Aws.lapsed()));
    assert_eq!(look(&fake, &cluster).lines(), ["lost failed/instance-gone"]);
    assert_eq!(fake.world().count(Call::Login), 2);
    assert_eq!(
        fake.world()
            .calls
            .last()
            .unwrap()
            .1
            .header("x-amz-security-token"),
        "from-sts"
    );

    for (reply, cause) in [
        (
            error(400, "InvalidIdentityToken", &format!("{PASSWORD} is wrong")),
            "credentials",
        ),
        (
            error(400, "IDPCommunicationError", "The issuer did not answer."),
            "unreachable",
        ),
        (
            Reply::text(307, "").header("Location", wrong),
            "unreachable",
        ),
    ] {
        fake.world().always = vec![(Call::Login, reply)];
        assert_eq!(
            look(&fake, &cluster).finding("cloud-unreadable")["cause"],
            cause
        );
        assert_eq!(fake.world().calls.len(), 1);
    }
    elsewhere.assert_unvisited();

    let Some(recorded) = sample("libcloud/ec2/describe_instances.xml") else {
        return;
    };
    fake.world().always = vec![(Call::FirstPage, Reply::text(200, recorded))];
    let first = &listed(&cluster)[0];
    assert_eq!(
        [&first["id"], &first["state"], &first["created"]],
        ["i-4382922a", "stopped", "2013-04-09T18:01:01Z"]
    );
    assert_eq!(first["dataDisks"], json!([]));
}
