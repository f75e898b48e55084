//! What the daemon answers, and to whom. It serves what the last pass left, and never waits for a pass.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::Full;
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::connections::{self, Answer};

const CLOSED_PAGE: &str =
    "this answers only on loopback: use port-forward, or run serve with --open-page\n";

/// Swapped whole, so that a request never sees half a pass.
#[derive(Clone, Default)]
pub struct Published {
    pub metrics: Bytes,
    pub page: Bytes,
    /// None until a pass has completed.
    pub report: Option<Arc<LazyLock<Bytes, Render>>>,
}

/// The JSON of an outage is large and seldom asked for, so the first request renders it.
pub type Render = Box<dyn FnOnce() -> Bytes + Send>;

/// What a client may read, beside the probes.
#[derive(Clone, Copy)]
pub struct Readable {
    pub page: bool,
    pub metrics: bool,
}

pub async fn serve(
    listener: TcpListener,
    published: watch::Receiver<Published>,
    by_anybody: Readable,
) {
    connections::accept(listener, move |stream, peer| {
        let readable = match is_own_host(peer.ip()) {
            true => Readable {
                page: true,
                metrics: true,
            },
            false => by_anybody,
        };
        let published = published.clone();
        connections::answer_one(stream, move |request| {
            std::future::ready(respond(&request, &published.borrow(), readable))
        })
    })
    .await;
}

/// Not all of 127.0.0.0/8: a service mesh's sidecar forwards other pods' requests from 127.0.0.6.
fn is_own_host(peer: IpAddr) -> bool {
    let peer = peer.to_canonical();
    peer == Ipv4Addr::LOCALHOST || peer == Ipv6Addr::LOCALHOST
}

pub fn respond<B>(request: &Request<B>, published: &Published, readable: Readable) -> Answer {
    let ok = |content_type, body: &Bytes| answer(StatusCode::OK, content_type, body.clone());
    match (request.uri().path(), &published.report) {
        _ if !matches!(*request.method(), Method::GET | Method::HEAD) => {
            plain(StatusCode::METHOD_NOT_ALLOWED, "only GET\n")
        }
        ("/" | "/report.json", _) if !readable.page => plain(StatusCode::FORBIDDEN, CLOSED_PAGE),
        ("/metrics", _) if !readable.metrics => plain(
            StatusCode::FORBIDDEN,
            "the metrics are served over TLS, on another port\n",
        ),
        ("/", _) => ok("text/html; charset=utf-8", &published.page),
        ("/metrics", _) => ok(
            "text/plain; version=0.0.4; charset=utf-8",
            &published.metrics,
        ),
        ("/healthz", _) | ("/readyz", Some(_)) => plain(StatusCode::OK, "ok\n"),
        ("/report.json", Some(report)) => ok("application/json", report),
        ("/readyz" | "/report.json", None) => plain(
            StatusCode::SERVICE_UNAVAILABLE,
            "no pass has completed yet\n",
        ),
        _ => plain(StatusCode::NOT_FOUND, "not found\n"),
    }
}

pub fn plain(status: StatusCode, words: &'static str) -> Answer {
    answer(status, "text/plain; charset=utf-8", words.into())
}

fn answer(status: StatusCode, content_type: &'static str, body: Bytes) -> Answer {
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    for (name, value) in [
        (header::CONTENT_TYPE, content_type),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
        (header::ALLOW, "GET, HEAD"),
    ] {
        response
            .headers_mut()
            .insert(name, header::HeaderValue::from_static(value));
    }
    response
}
