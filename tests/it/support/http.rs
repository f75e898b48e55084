//! A blocking client for the servers that the tests set up on loopback.

use std::sync::LazyLock;

use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;

static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

#[expect(deprecated, reason = "the binary uses ring too")]
pub fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

static CLIENT: LazyLock<Client> = LazyLock::new(|| client(0));
static KEEPING_CLIENT: LazyLock<Client> = LazyLock::new(|| client(8));

fn client(idle_connections: usize) -> Client {
    install_tls();
    let builder = Client::builder()
        .no_proxy()
        .pool_max_idle_per_host(idle_connections)
        .timeout(std::time::Duration::from_secs(120));
    builder
        .tls_danger_accept_invalid_certs(true)
        .build()
        .unwrap()
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Response {
    /// The body of a reply that must have succeeded.
    pub fn json(&self) -> Value {
        assert!(self.status < 300, "{}: {}", self.status, self.text);
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}

pub fn request(method: &str, url: &str) -> RequestBuilder {
    request_with(&CLIENT, method, url)
}

/// For an API server, to which a handshake costs more than most requests do.
pub fn kept_alive(method: &str, url: &str) -> RequestBuilder {
    request_with(&KEEPING_CLIENT, method, url)
}

fn request_with(client: &Client, method: &str, url: &str) -> RequestBuilder {
    assert!(
        url.contains("://127.0.0.1:") || url.contains("://[::1]:"),
        "{url} is not on loopback"
    );
    client.request(method.parse().unwrap(), url)
}

pub fn try_send(request: RequestBuilder) -> Option<Response> {
    RUNTIME.block_on(async {
        let response = request.send().await.ok()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Some(Response {
            status,
            headers,
            text: response.text().await.ok()?,
        })
    })
}

pub fn send(request: RequestBuilder) -> Response {
    try_send(request).expect("the server answers")
}
