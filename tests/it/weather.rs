//! Healing and reporting beside a busy or sick API server. The simulation has the troubles of fleets and clouds.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::prelude::*;
use serde_json::{Value, json};

use crate::clouds::fake::Fake;
use crate::clouds::openstack::OpenStack;
use crate::deployment::pod::Daemon;
use crate::support::cluster::path_of;
use crate::support::proxy::Proxy;
use crate::support::run::{FIX_NOW, Report, Run, auditor};
use crate::support::server::{Reply, Request, Server};
use crate::support::{eventually, repository};

const EXEC_VERSION: &str = "client.authentication.k8s.io/v1";
const NODES: &str = "/api/v1/nodes";

fn lists_all_nodes(request: &Request) -> bool {
    request.url.path() == NODES && request.query("fieldSelector").is_none()
}

#[test]
#[ignore = "needs tests/run"]
fn a_status_that_is_rewritten_before_every_request_starves_no_write_and_costs_no_list() {
    let fake = Fake::start(OpenStack::default());
    let cluster = Arc::new(fake.cluster());
    let machine = cluster.create_deleting(fake.machine(&fake.add(Fake::vm("w"))));
    let (proxy, admin, whole_lists) = (
        Proxy::start(&cluster),
        cluster.clone(),
        Arc::new(Mutex::new(0)),
    );
    let counted = whole_lists.clone();
    proxy.hook(move |request| {
        let status =
            json!({"status": {"errorMessage": format!("request {} failed", fastrand::u64(..))}});
        admin.call(
            "PATCH",
            &format!("{}/status", path_of(&machine)),
            Some(&status),
        );
        *counted.lock().unwrap() += usize::from(lists_all_nodes(request));
        None
    });
    let report = fake.audit(&cluster, &FIX_NOW).report();
    assert_eq!(
        report.fixes(),
        ["w delete-instance applied", "w release-finalizer applied"]
    );
    assert_eq!(
        (cluster.machine("w"), *whole_lists.lock().unwrap()),
        (None, 1)
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_pass_waits_as_it_is_asked_and_begins_a_list_again_when_its_token_expires() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let proxy = Proxy::start(&cluster);
    let healthy = fake.audit(&cluster, &["--output=json"]).report();

    let since_deleted = fake.node(&Fake::vm("since-deleted"));
    let script = [
        Reply::json(429, json!({"message": "too many requests"})).header("Retry-After", "2"),
        Reply::json(
            200,
            json!({"items": [since_deleted], "metadata": {"continue": "old"}}),
        ),
        Reply::json(
            410,
            json!({"reason": "Expired", "metadata": {"continue": "inconsistent"}}),
        ),
    ];
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    proxy.hook(move |request| {
        let mut log = Some(log.lock().unwrap()).filter(|_| lists_all_nodes(request))?;
        log.push((Instant::now(), request.query("continue")));
        script.get(log.len() - 1).cloned()
    });
    let report = fake.audit(&cluster, &["--output=json"]).report();
    assert_eq!(
        (&report.0["sources"], report.lines()),
        (&healthy.0["sources"], Vec::new())
    );
    let (times, tokens): (Vec<Instant>, Vec<Option<String>>) =
        asked.lock().unwrap().iter().cloned().unzip();
    assert_eq!(tokens, [None, None, Some("old".to_owned()), None]);
    assert!(times[1] - times[0] >= Duration::from_secs(2));
}

#[test]
#[ignore = "needs tests/run"]
fn the_gauges_tell_of_a_silent_api_server_while_the_pass_still_hangs() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let proxy = Proxy::start(&cluster);
    let daemon = Daemon::start(&mut cluster.auditor(&[
        "serve",
        "--listen=127.0.0.1:0",
        "--schedule=@every 2s",
    ]));
    daemon.shows("/metrics", "machine_auditor_last_pass_success 1");
    daemon.shows("/metrics", r#"machine_auditor_health{state="well"} 1"#);
    proxy.hook(|_| Some(Reply::Hang));
    daemon.shows("/metrics", "machine_auditor_last_pass_success 0");
    daemon.shows("/metrics", r#"machine_auditor_health{state="unknown"} 1"#);
    assert!(daemon.get("/").text.contains("Health unknown"));
    assert!(daemon.get("/").text.contains("has stopped answering"));
    assert!(
        !json!(daemon.log()).to_string().contains("pass failed"),
        "it waited for the pass to time out"
    );
}

#[test]
#[ignore = "needs tests/run"]
fn the_daemon_publishes_while_a_fix_is_pending_and_takes_up_a_rewritten_kubeconfig() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("w"))));
    let mut serve = cluster.auditor(&["serve", "--listen=127.0.0.1:0", "--schedule=@every 1s"]);
    let daemon = Daemon::start(serve.args([
        "--fix",
        "--wait",
        "--deleting-after=0s",
        "--confirm-after=1h",
    ]));
    daemon.shows("/readyz", "ok");
    assert_eq!(
        Report(daemon.get("/report.json").json()).fixes(),
        ["w delete-instance pending"]
    );

    // A new account of the same name makes the old one's tokens worthless.
    for verb in ["delete", "create"] {
        cluster.kubectl(&[
            verb,
            "serviceaccount",
            "machine-auditor",
            "--namespace=machine-auditor",
        ]);
    }
    daemon.shows("/", "rejected the credentials");
    cluster.use_account("machine-auditor", "machine-auditor");
    daemon.shows("/metrics", "machine_auditor_last_pass_success 1");
}

#[test]
#[ignore = "needs tests/run"]
fn a_job_follows_up_within_its_limit_and_pushes_before_it_waits() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("w"))));
    let pushes = Arc::new(Mutex::new(Vec::new()));
    let received = pushes.clone();
    let gateway = Server::start(move |request| {
        received.lock().unwrap().push(request.body.clone());
        Reply::text(200, "")
    });
    let job = |more: &[&str]| {
        let mut command = cluster.auditor(&[
            "audit",
            "--fix",
            "--deleting-after=0s",
            "--schedule=@every 1h",
            "-ojson",
        ]);
        Run::of(command.args(["--push-gateway", &gateway.url]).args(more)).report()
    };
    assert_eq!(
        job(&["--confirm-after=10m", "--follow-up=4m"]).fixes(),
        ["w delete-instance pending"]
    );

    pushes.lock().unwrap().clear();
    let report = job(&["--confirm-after=1s", "--follow-up=4m"]);
    assert_eq!(
        report.fixes(),
        ["w delete-instance applied", "w release-finalizer applied"]
    );
    let names_the_machine = |push: &String| push.contains("machine_auditor_stuck_info{");
    let pushes = pushes.lock().unwrap();
    assert_eq!(
        (
            pushes.iter().any(names_the_machine),
            pushes.last().map(names_the_machine)
        ),
        (true, Some(false))
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_list_that_hangs_alone_is_no_silent_server_and_holds_no_fix() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&Fake::vm("w")));
    let proxy = Proxy::start(&cluster);
    proxy.hook(|request| {
        (request.method == "GET" && request.url.path().ends_with("/events")).then_some(Reply::Hang)
    });
    let mut serve = cluster.auditor(&["serve", "--listen=127.0.0.1:0", "--schedule=@every 10s"]);
    let daemon = Daemon::start(serve.args(["--fix", "--deleting-after=0s", "--confirm-after=1s"]));
    let gauges = daemon.shows("/metrics", "machine_auditor_last_pass_success");
    assert!(
        gauges.contains("machine_auditor_last_pass_success 1"),
        "{gauges}"
    );
    assert!(
        gauges.contains("source_up{source=\"events\"} 0"),
        "{gauges}"
    );
    eventually("the release", || {
        cluster.machine("w").is_none().then_some(())
    });
}

#[test]
#[ignore = "needs tests/run"]
fn the_daemon_takes_up_a_new_ca_file_and_runs_its_login_program_again() {
    let cluster = Fake::start(OpenStack::default()).cluster();
    let kubeconfig = || -> Value {
        serde_json::from_slice(&std::fs::read(cluster.path("auditor.kubeconfig")).unwrap()).unwrap()
    };
    let log_in = || {
        let status = json!({"token": kubeconfig()["users"][0]["user"]["token"]});
        let credential =
            json!({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status});
        cluster.file("credential.json", &credential.to_string())
    };
    let mut config = kubeconfig();
    let server = config["clusters"][0]["cluster"].as_object_mut().unwrap();
    let real_ca = server.remove("certificate-authority-data").unwrap();
    let real_ca =
        String::from_utf8(BASE64_STANDARD.decode(real_ca.as_str().unwrap()).unwrap()).unwrap();
    let other_ca = std::fs::read_to_string(repository("tests/fixtures/unrelated-ca.pem")).unwrap();
    config["clusters"][0]["cluster"]["certificate-authority"] =
        cluster.file("ca.pem", &other_ca).into();
    config["users"][0]["user"] =
        json!({"exec": {"apiVersion": EXEC_VERSION, "command": "cat", "args": [log_in()]}});
    let fixed = cluster.file("fixed.kubeconfig", &config.to_string());
    let daemon = Daemon::start(&mut auditor([
        "serve",
        "--listen=127.0.0.1:0",
        "--no-cloud",
        "--schedule=@every 1s",
        "--kubeconfig",
        &fixed,
    ]));
    daemon.shows("/", "certificate");
    cluster.file("ca.pem", &real_ca);
    daemon.shows("/metrics", "machine_auditor_last_pass_success 1");

    for verb in ["delete", "create"] {
        cluster.kubectl(&[
            verb,
            "serviceaccount",
            "machine-auditor",
            "--namespace=machine-auditor",
        ]);
    }
    daemon.shows("/", "rejected the credentials");
    cluster.use_account("machine-auditor", "machine-auditor");
    log_in();
    daemon.shows("/metrics", "machine_auditor_last_pass_success 1");
}
