//! Who can read the daemon's page and its metrics.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::OPERATOR_CRDS;
use super::install::helm_install;
use super::pod::{self, Daemon, OWN, text};
use crate::monitoring::stack::Stack;
use crate::support::cluster::Cluster;
use crate::support::identity::Identity;
use crate::support::{eventually, free_port, http};

/// From the address that a service mesh's sidecar uses.
fn status_for_another_pod(daemon: &Daemon, path: &str) -> u16 {
    let client = reqwest::Client::builder()
        .no_proxy()
        .local_address(Some(Ipv4Addr::new(127, 0, 0, 6).into()));
    http::send(
        client
            .build()
            .unwrap()
            .get(format!("http://{}{path}", daemon.address)),
    )
    .status
}

fn installed(values: &Value) -> Cluster {
    let cluster = Cluster::openshift();
    cluster.install(&OPERATOR_CRDS);
    helm_install(&cluster, "default", values);
    pod::inject_any_ca(&cluster);
    cluster
}

#[test]
#[ignore = "needs tests/run"]
fn the_page_answers_only_on_loopback_until_it_is_opened() {
    let cluster = installed(&json!({}));
    let statuses = || {
        let daemon = Daemon::start(&mut pod::command(
            &cluster,
            &pod::daemon_template(&cluster),
            &[],
        ));
        daemon.shows("/readyz", "ok");
        assert_eq!(
            ["/", "/report.json"].map(|path| daemon.get(path).status),
            [200; 2]
        );
        ["/", "/report.json", "/metrics", "/healthz", "/readyz"]
            .map(|path| status_for_another_pod(&daemon, path))
    };
    assert_eq!(statuses(), [403, 403, 200, 200, 200]);
    helm_install(&cluster, "default", &json!({"openPage": true}));
    assert_eq!(statuses(), [200; 5]);
}

fn token_of(cluster: &Cluster, account: &str) -> String {
    cluster.kubectl(&["-n=machine-auditor", "create", "serviceaccount", account]);
    let issued = cluster.call(
        "POST",
        &format!("{OWN}/serviceaccounts/{account}/token"),
        Some(&json!({"spec": {}})),
    );
    text(&issued.json()["status"]["token"]).to_owned()
}

#[test]
#[ignore = "needs tests/run"]
fn under_platform_monitoring_only_a_reviewed_token_scrapes_and_a_new_certificate_is_taken_up() {
    let cluster = installed(&json!({"monitoring": {"platform": true, "testPage": true}}));
    let own = |plural: &str| {
        cluster
            .get(&format!(
                "/apis/monitoring.coreos.com/v1/namespaces/machine-auditor/{plural}/machine-auditor"
            ))
            .unwrap()
    };
    let endpoint = own("servicemonitors")["spec"]["endpoints"][0].clone();
    let name = text(&endpoint["tlsConfig"]["serverName"]);

    // What OpenShift's service CA operator does.
    let service = cluster
        .get(&format!("{OWN}/services/machine-auditor"))
        .unwrap();
    let secret =
        &service["metadata"]["annotations"]["service.beta.openshift.io/serving-cert-secret-name"];
    let [(first, first_ca), (second, second_ca)] =
        [(); 2].map(|()| Identity::with_private_ca_for(&format!("DNS:{name}")));
    cluster.create(json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": secret, "namespace": "machine-auditor"},
        "stringData": {"tls.crt": first.certificate, "tls.key": first.key},
    }));
    let (scraper, stranger) = (
        token_of(&cluster, "scraper"),
        token_of(&cluster, "stranger"),
    );
    cluster.kubectl(&[
        "create",
        "clusterrole",
        "scraper",
        "--verb=get",
        "--non-resource-url=/metrics",
    ]);
    cluster.kubectl(&[
        "create",
        "clusterrolebinding",
        "scraper",
        "--clusterrole=scraper",
        "--serviceaccount=machine-auditor:scraper",
    ]);

    let address = format!("127.0.0.1:{}", free_port());
    let listen = format!("--metrics-listen={address}");
    let daemon = Daemon::start(&mut pod::command(
        &cluster,
        &pod::daemon_template(&cluster),
        &[&listen],
    ));
    daemon.shows("/readyz", "ok");
    assert_eq!(status_for_another_pod(&daemon, "/metrics"), 403);
    let status = |path: &str, token: Option<&str>| {
        let request = http::request("GET", &format!("https://{address}{path}"));
        http::send(
            token
                .into_iter()
                .fold(request, |request, token| request.bearer_auth(token)),
        )
        .status
    };
    let tokens = [
        None,
        Some("wrong"),
        Some(stranger.as_str()),
        Some(scraper.as_str()),
    ];
    assert_eq!(
        tokens.map(|token| status("/metrics", token)),
        [401, 401, 403, 200]
    );
    assert_eq!(status("/report.json", Some(&scraper)), 403);

    let job = |job: &str, ca: &str| {
        json!({
            "job_name": job, "scheme": endpoint["scheme"], "authorization": {"credentials": scraper},
            "tls_config": {"ca_file": cluster.file(&format!("{job}.crt"), ca), "server_name": name},
            "static_configs": [{"targets": [address], "labels": {"cluster": "shop"}}],
        })
    };
    let stack = Stack::start(
        &own("prometheusrules")["spec"],
        &json!([job("first", &first_ca), job("second", &second_ca)]),
    );
    let only_trusts = |up: &str, down: &str| {
        let query = format!("up{{job='{up}'}} == 1 and on () up{{job='{down}'}} == 0");
        eventually(&query, || stack.query(&query).pop());
    };
    only_trusts("first", "second");
    let page = eventually("the test page", || stack.pages("shop").pop());
    assert_eq!(page["labels"]["alertname"], "MachineAuditorTest");

    cluster.file("pod/etc/machine-auditor/tls/tls.crt", &second.certificate);
    assert_eq!(
        status("/metrics", Some(&scraper)),
        200,
        "half of a new pair must not end the scrapes"
    );
    cluster.file("pod/etc/machine-auditor/tls/tls.key", &second.key);
    only_trusts("second", "first");
    assert!(!json!(daemon.log()).to_string().contains(&scraper));
}
