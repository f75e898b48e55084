//! A small HTTP server for fakes. Unlike a library's, it can hang, or answer without end.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::Url;
use serde_json::Value;

use super::identity::Identity;

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// Absolute, with the server's own origin.
    pub url: Url,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn segments(&self) -> Vec<&str> {
        self.url
            .path()
            .split('/')
            .filter(|segment| !segment.is_empty())
            .collect()
    }

    pub fn query(&self, key: &str) -> Option<String> {
        self.url
            .query_pairs()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value.into_owned())
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

#[derive(Debug, Clone)]
pub enum Reply {
    Whole {
        status: u16,
        headers: Vec<(String, String)>,
        body: String,
    },
    Hang,
    Endless,
}

impl Reply {
    pub fn text(status: u16, body: impl Into<String>) -> Self {
        Self::Whole {
            status,
            headers: Vec::new(),
            body: body.into(),
        }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, body.to_string()).header("Content-Type", "application/json")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let Self::Whole { headers, .. } = &mut self {
            headers.push((name.to_owned(), value.to_owned()));
        }
        self
    }
}

pub struct Server {
    pub url: String,
    pub port: u16,
    stopped: Arc<AtomicBool>,
}

type Handler = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

impl Server {
    pub fn start(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(Arc::new(handler), None)
    }

    /// With a new private CA, whose certificate is returned as PEM.
    pub fn start_tls(
        handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> (Self, String) {
        let (identity, ca) = Identity::with_private_ca();
        (Self::start_as(&identity, handler), ca)
    }

    pub fn start_as(
        identity: &Identity,
        handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self::listen(Arc::new(handler), Some(identity.server_config()))
    }

    fn listen(handler: Handler, tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let url = format!(
            "{}://127.0.0.1:{port}",
            if tls.is_some() { "https" } else { "http" }
        );
        let stopped = Arc::new(AtomicBool::new(false));
        let server = Self {
            url: url.clone(),
            port,
            stopped: stopped.clone(),
        };
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !stopped.load(Ordering::SeqCst))
            {
                let (handler, tls, url) = (handler.clone(), tls.clone(), url.clone());
                std::thread::spawn(move || match tls {
                    Some(config) => {
                        let connection = rustls::ServerConnection::new(config).unwrap();
                        exchange(
                            &mut rustls::StreamOwned::new(connection, stream),
                            &url,
                            &handler,
                        )
                    }
                    None => exchange(&mut &stream, &url, &handler),
                });
            }
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn exchange(stream: &mut (impl Read + Write), origin: &str, handler: &Handler) -> Option<()> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).ok()?;
        head.extend(byte);
    }
    let mut slots = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).ok()?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let headers: BTreeMap<_, _> = parsed
        .headers
        .iter()
        .map(|it| (it.name.to_lowercase(), text(it.value)))
        .collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap())
    ];
    stream.read_exact(&mut body).ok()?;
    let url = Url::parse(origin).unwrap().join(parsed.path?).ok()?;
    match handler(&Request {
        method: parsed.method?.to_owned(),
        url,
        headers,
        body: text(&body),
    }) {
        Reply::Whole {
            status,
            headers,
            body,
        } => {
            let headers: String = headers
                .iter()
                .map(|(name, value)| format!("{name}: {value}\r\n"))
                .collect();
            let reply = format!(
                "HTTP/1.1 {status} Fake\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
            stream
                .write_all(reply.as_bytes())
                .and_then(|()| stream.flush())
                .ok()
        }
        Reply::Hang => stream.read_to_end(&mut Vec::new()).ok().map(drop),
        Reply::Endless => {
            stream
                .write_all(b"HTTP/1.1 200 Fake\r\nConnection: close\r\n\r\n")
                .ok()?;
            loop {
                stream.write_all(&[b' '; 1 << 16]).ok()?;
            }
        }
    }
}
