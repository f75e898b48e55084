//! The daemon, through the troubles that it must outlive.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;

use super::pod::Daemon;
use crate::clouds::fake::{Call, Fake, PASSWORD};
use crate::clouds::openstack::{OpenStack, credentials};
use crate::support::objects::{Edit, full, hooked};
use crate::support::run::{Report, Run};
use crate::support::server::Reply;
use crate::support::{Process, eventually, free_port, http};

const SERVE: [&str; 4] = [
    "serve",
    "--listen=127.0.0.1:0",
    "--remember",
    "--deleting-after=0s",
];
const CLOUD: &str =
    "machine_auditor_source_up{source=\"cloud/openstack/openstack-cloud-credentials/openstack\"}";

fn kubeconfig_of_no_server() -> tempfile::NamedTempFile {
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    let config = json!({
        "current-context": "lab", "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "me"}}],
        "clusters": [{"name": "lab", "cluster": {"server": "http://127.0.0.1:1"}}],
        "users": [{"name": "me", "user": {"token": "t"}}],
    });
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    kubeconfig
}

#[test]
fn a_full_pipe_for_its_log_stops_neither_its_passes_nor_its_end() {
    let (_unread, pipe) = std::io::pipe().unwrap();
    let mut filler = pipe.try_clone().unwrap();
    std::thread::spawn(move || filler.write_all(&vec![b'\n'; 1 << 22]));
    let (kubeconfig, address) = (
        kubeconfig_of_no_server(),
        format!("127.0.0.1:{}", free_port()),
    );
    let mut serve = crate::support::run::auditor(["serve", "--listen", &address, "--kubeconfig"]);
    let mut daemon = Process(serve.arg(kubeconfig.path()).stderr(pipe).spawn().unwrap());
    eventually("a failed pass", || {
        let gauges = http::try_send(http::request("GET", &format!("http://{address}/metrics")))?;
        gauges.text.contains("last_pass_success 0").then_some(())
    });
    Run::of(
        std::process::Command::new("sh").args(["-c", &format!("kill -TERM {}", daemon.0.id())]),
    )
    .ok();
    let status = eventually("the daemon to stop", || daemon.0.try_wait().unwrap());
    assert_eq!(status.code(), Some(0));
}

#[test]
fn it_answers_over_ipv6() {
    assert!(super::read("deploy/manifests/daemon.yaml").contains("--listen=[::]:9797"));
    if std::net::TcpListener::bind("[::1]:0").is_err() {
        return eprintln!("SKIPPED listening on [::1]: this machine has no IPv6");
    }
    let kubeconfig = kubeconfig_of_no_server();
    let mut serve = crate::support::run::auditor(["serve", "--listen=[::1]:0", "--kubeconfig"]);
    let daemon = Daemon::start(serve.arg(kubeconfig.path()));
    assert_eq!(daemon.get("/healthz").status, 200);
}

#[test]
#[ignore = "needs tests/run"]
fn it_outlives_the_api_server_a_hung_cloud_and_its_credentials() {
    let fake = Fake::start(OpenStack::default());
    let mut cluster = fake.cluster();
    cluster.create_deleting(
        fake.machine(&fake.add(Fake::vm("w-1")))
            .with(hooked("preDrain")),
    );
    let config = cluster.file("impatient.json", r#"{"cloudTimeout": "1s"}"#);
    let mut serve = cluster.auditor(&SERVE);
    let mut daemon = Daemon::start(serve.args(["--schedule=@every 1s", "--config", &config]));
    daemon.shows("/metrics", &format!("{CLOUD} 1"));

    cluster.halt();
    let metrics = daemon.shows("/metrics", "machine_auditor_last_pass_success 0");
    assert!(
        metrics.contains("cause=\"pre-drain-hook\"") && metrics.contains("last_success_timestamp"),
        "{metrics}"
    );
    let page = daemon.shows("/", "The latest pass failed");
    assert!(page.contains(&full("w-1")));
    assert_eq!(
        Report(daemon.get("/report.json").json()).lines(),
        ["w-1 stuck-deleting/pre-drain-hook"]
    );
    assert_eq!(
        [daemon.get("/healthz").status, daemon.get("/readyz").status],
        [200, 200]
    );

    // One that starts now has nothing to show but the reason.
    let newcomer = Daemon::start(&mut cluster.auditor(&SERVE));
    newcomer.shows("/", "cannot reach the API server");
    assert_eq!(
        ["/healthz", "/readyz", "/report.json"].map(|path| newcomer.get(path).status),
        [200, 503, 503]
    );
    assert!(
        !newcomer
            .get("/metrics")
            .text
            .contains("machine_auditor_findings")
    );
    cluster.resume();
    daemon.shows("/metrics", "machine_auditor_last_pass_success 1");
    // Its schedule has no tick for minutes, and it does not wait for one.
    newcomer.shows("/readyz", "ok");
    drop(newcomer);

    fake.world().always.push((Call::FirstPage, Reply::Hang));
    let metrics = daemon.shows("/metrics", "cause=\"unreachable\"");
    assert!(
        metrics.contains(&format!("{CLOUD} 0")) && metrics.contains("cause=\"pre-drain-hook\""),
        "{metrics}"
    );
    assert!(
        !metrics.contains("machine_auditor_findings{check=\"orphan-instance\""),
        "unknown must not read as clean"
    );
    fake.world().always.clear();
    daemon.shows("/metrics", &format!("{CLOUD} 1"));

    let rotate = |password: &str| {
        let auth = json!({"auth_url": fake.server.url, "username": "demo", "password": password, "project_name": "demo"});
        let secret = credentials(auth);
        cluster.patch(&secret, json!({"stringData": secret["stringData"]}));
    };
    rotate("not-yet-valid");
    daemon.shows("/metrics", "cause=\"credentials\"");
    let (logins, lines) = (fake.world().count(Call::Login), daemon.log().len());
    eventually("two more passes", || {
        (daemon.log().len() > lines + 2).then_some(())
    });
    assert_eq!(fake.world().count(Call::Login), logins);
    rotate(PASSWORD);
    daemon.shows("/metrics", &format!("{CLOUD} 1"));

    assert_eq!(daemon.terminate(), Some(0));
    let log = json!(daemon.log()).to_string();
    assert!(
        log.contains("pass failed") && log.contains("pass completed") && !log.contains(PASSWORD),
        "{log}"
    );
}

#[test]
#[ignore = "needs tests/run"]
fn no_client_starts_a_pass_sees_half_of_one_or_keeps_another_out() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let mut daemon = Daemon::start(cluster.auditor(&SERVE).arg("--schedule=@every 24h"));
    daemon.shows("/readyz", "ok");
    let (metrics, calls) = (daemon.get("/metrics").text, fake.world().calls.len());

    let connect = |request: &[u8]| {
        let mut stream = TcpStream::connect(&daemon.address).unwrap();
        stream.write_all(request).unwrap();
        stream
    };
    let slow: Vec<TcpStream> = (0..400)
        .map(|_| connect(b"GET /metrics HTTP/1.1\r\nHost:"))
        .collect();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..10).for_each(|_| assert_eq!(daemon.get("/metrics").text, metrics)));
        }
    });
    drop(slow);
    let mut answer = String::new();
    connect(b"nonsense\r\n\r\n")
        .read_to_string(&mut answer)
        .unwrap();
    assert!(answer.starts_with("HTTP/1.1 400"), "{answer}");
    assert_eq!(daemon.get("/other").status, 404);
    assert_eq!(
        http::send(http::request(
            "POST",
            &format!("http://{}/metrics", daemon.address)
        ))
        .status,
        405
    );
    assert_eq!(fake.world().calls.len(), calls);
    assert_eq!(daemon.terminate(), Some(0));

    // In the middle of a pass it answers, shows none of that pass, and stops when asked, giving the Lease back.
    fake.world().always.push((Call::FirstPage, Reply::Hang));
    let lists = fake.world().count(Call::FirstPage);
    let config = cluster.file("patient.json", r#"{"cloudTimeout": "9m"}"#);
    let mut daemon = Daemon::start(cluster.auditor(&SERVE).args(["--config", &config]));
    eventually("the pass to hang", || {
        (fake.world().count(Call::FirstPage) > lists).then_some(())
    });
    assert_eq!(
        ["/healthz", "/readyz"].map(|path| daemon.get(path).status),
        [200, 503]
    );
    assert!(
        !daemon
            .get("/metrics")
            .text
            .contains("machine_auditor_machines")
    );
    assert_eq!(daemon.terminate(), Some(0));
    let lease = cluster
        .get("/apis/coordination.k8s.io/v1/namespaces/machine-auditor/leases/machine-auditor")
        .unwrap();
    assert!(lease["spec"]["holderIdentity"].is_null(), "{lease}");

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let listen = format!("--listen={}", taken.local_addr().unwrap());
    Run::of(&mut cluster.auditor(&["serve", &listen])).fails(2, &["cannot listen"]);
}
