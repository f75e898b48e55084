//! A stand-in for the kubelet that the API server fetches the machine controller's log from.

use serde_json::json;

use super::cluster::Cluster;
use super::objects::{Edit, NAMESPACE, full, pod};
use super::server::{Reply, Server};

/// It puts the controller's pod on the Node of `host`. `log` gives its lines.
pub fn serve(
    cluster: &Cluster,
    host: &str,
    log: impl Fn() -> String + Send + Sync + 'static,
) -> Server {
    let (kubelet, _) = Server::start_tls(move |request| {
        assert_eq!(request.query("tailLines").as_deref(), Some("5000"));
        let stamp = |line: &str| format!("{} {line}\n", jiff::Timestamp::now());
        Reply::text(200, log().lines().map(stamp).collect::<String>())
    });
    let status = json!({"addresses": [{"type": "Hostname", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.port}}});
    cluster
        .call(
            "PATCH",
            &format!("/api/v1/nodes/{}/status", full(host)),
            Some(&json!({"status": status})),
        )
        .json();
    let containers = ["machine-controller", "kube-rbac-proxy-machine-mtrc"]
        .map(|name| json!({"name": name, "image": "main"}));
    let own = json!({"metadata": {"namespace": NAMESPACE}, "spec": {"containers": containers}});
    cluster.create(pod("machine-api-controllers-5d8c7b9f4-x7k2p", host).with(own));
    kubelet
}
