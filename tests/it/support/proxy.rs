//! Stands between the auditor and the real API server, to meddle at a chosen moment, to fail, or to shift the clock.

use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::http;
use super::server::{Reply, Request, Server};

/// Runs before each request is passed on. A reply takes the place of the server's.
type Hook = Arc<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
struct State {
    hook: Option<Hook>,
    shift: SignedDuration,
    is_look_under_way: bool,
}

pub struct Proxy {
    _server: Server,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    /// From now on [`Cluster::auditor`] goes through it.
    pub fn start(cluster: &Cluster) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let (shared, upstream) = (state.clone(), cluster.url.clone());
        let server = Server::start(move |request| {
            if request.url.path().contains("/leases") {
                let gives_it_back =
                    request.method == "PUT" && request.json()["spec"]["holderIdentity"].is_null();
                shared.lock().unwrap().is_look_under_way = !gives_it_back;
            }
            let hook = shared.lock().unwrap().hook.clone();
            let reply = hook
                .and_then(|hook| hook(request))
                .unwrap_or_else(|| forward(&upstream, request));
            let now = Timestamp::now() + shared.lock().unwrap().shift;
            reply.header(
                "Date",
                &jiff::fmt::rfc2822::DateTimePrinter::new()
                    .timestamp_to_rfc9110_string(&now)
                    .unwrap(),
            )
        });
        let mut kubeconfig: Value =
            serde_json::from_slice(&std::fs::read(cluster.path("auditor.kubeconfig")).unwrap())
                .unwrap();
        kubeconfig["clusters"][0]["cluster"] = json!({"server": server.url});
        cluster.file("auditor.kubeconfig", &kubeconfig.to_string());
        Self {
            _server: server,
            state,
        }
    }

    pub fn hook(&self, hook: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        self.state.lock().unwrap().hook = Some(Arc::new(hook));
    }

    /// From when an auditor asks for its Lease until it gives it back.
    pub fn is_look_under_way(&self) -> bool {
        self.state.lock().unwrap().is_look_under_way
    }

    /// Moves the time that the API server seems to tell.
    pub fn shift_clock(&self, by: SignedDuration) {
        self.state.lock().unwrap().shift += by;
    }
}

fn forward(upstream: &str, request: &Request) -> Reply {
    let url = format!(
        "{upstream}{}?{}",
        request.url.path(),
        request.url.query().unwrap_or_default()
    );
    let headers = ["authorization", "content-type"]
        .into_iter()
        .filter(|name| !request.header(name).is_empty());
    let onward = headers.fold(http::request(&request.method, &url), |onward, name| {
        onward.header(name, request.header(name))
    });
    match http::try_send(onward.body(request.body.clone())) {
        Some(reply) => {
            Reply::text(reply.status, reply.text).header("Content-Type", "application/json")
        }
        None => Reply::text(502, ""),
    }
}
