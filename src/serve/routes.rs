//! The HTTP side of the daemon. It serves what the last pass left, and never waits for a pass.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

const MOST_CONNECTIONS: usize = 256;
const HEADER_DEADLINE: Duration = Duration::from_secs(5);
const CONNECTION_DEADLINE: Duration = Duration::from_secs(30);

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

pub async fn accept(listener: TcpListener, published: watch::Receiver<Published>) {
    let mut connections: VecDeque<JoinHandle<()>> = VecDeque::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        // The oldest gives way, so idle clients cannot keep out a probe or a scrape.
        connections.retain(|connection| !connection.is_finished());
        if connections.len() >= MOST_CONNECTIONS {
            connections.pop_front().inspect(JoinHandle::abort);
        }
        let published = published.clone();
        let service = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(respond(&request, &published.borrow())))
        });
        connections.push_back(tokio::spawn(async move {
            let mut server = http1::Builder::new();
            server
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_DEADLINE)
                .keep_alive(false)
                .max_buf_size(16 << 10);
            let _ = tokio::time::timeout(
                CONNECTION_DEADLINE,
                server.serve_connection(TokioIo::new(stream), service),
            )
            .await;
        }));
    }
}

fn respond<B>(request: &Request<B>, published: &Published) -> Response<Full<Bytes>> {
    const TEXT: &str = "text/plain; charset=utf-8";
    let (status, content_type, body) = match (request.uri().path(), &published.report) {
        _ if !matches!(*request.method(), Method::GET | Method::HEAD) => {
            (StatusCode::METHOD_NOT_ALLOWED, TEXT, "only GET\n".into())
        }
        ("/", _) => (
            StatusCode::OK,
            "text/html; charset=utf-8",
            published.page.clone(),
        ),
        ("/metrics", _) => (
            StatusCode::OK,
            "text/plain; version=0.0.4; charset=utf-8",
            published.metrics.clone(),
        ),
        ("/healthz", _) | ("/readyz", Some(_)) => (StatusCode::OK, TEXT, "ok\n".into()),
        ("/report.json", Some(report)) => {
            (StatusCode::OK, "application/json", Bytes::clone(report))
        }
        ("/readyz" | "/report.json", None) => (
            StatusCode::SERVICE_UNAVAILABLE,
            TEXT,
            "no pass has completed yet\n".into(),
        ),
        _ => (StatusCode::NOT_FOUND, TEXT, "not found\n".into()),
    };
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
