//! The metrics over TLS, for a scraper that the API server vouches for.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use http::{Request, StatusCode, header};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

use super::connections::{self, Answer};
use super::routes::{self, Published, Readable};
use super::scrapers::Scrapers;
use crate::kube::{Client, Review};
use crate::model::Failure;

pub struct SecureMetrics {
    pub address: SocketAddr,
    folder: PathBuf,
    last_good: Mutex<Arc<ServerConfig>>,
    scrapers: Scrapers,
}

impl SecureMetrics {
    pub fn new(address: SocketAddr, folder: &Path, api: Arc<Client>) -> Result<Self, Failure> {
        Ok(Self {
            address,
            folder: folder.to_owned(),
            last_good: Mutex::new(read_certificate(folder).map_err(Failure::Input)?),
            scrapers: Scrapers::new(api),
        })
    }

    pub(super) async fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        published: watch::Receiver<Published>,
    ) {
        connections::accept(listener, move |stream, _| {
            let (this, published) = (self.clone(), published.clone());
            async move {
                if let Ok(stream) = TlsAcceptor::from(this.certificate()).accept(stream).await {
                    let respond = |request: Request<_>| this.respond(request.map(drop), &published);
                    connections::answer_one(stream, respond).await;
                }
            }
        })
        .await;
    }

    /// It is read for each connection. While the pair is being replaced, the last whole one stays in use.
    fn certificate(&self) -> Arc<ServerConfig> {
        let mut last_good = self
            .last_good
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        match read_certificate(&self.folder) {
            Ok(config) => *last_good = config,
            Err(why) => tracing::warn!("the old certificate stays in use: {why}"),
        }
        last_good.clone()
    }

    async fn respond(
        &self,
        request: Request<()>,
        published: &watch::Receiver<Published>,
    ) -> Answer {
        let header = request.headers().get(header::AUTHORIZATION);
        let token = header.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let review = match token {
            Some(token) => self.scrapers.review(token).await,
            None => Some(Review::Unknown),
        };
        match review {
            Some(Review::Allowed) => {
                let readable = Readable {
                    page: false,
                    metrics: true,
                };
                routes::respond(&request, &published.borrow(), readable)
            }
            Some(Review::Unknown) => routes::plain(
                StatusCode::UNAUTHORIZED,
                "send a token that the API server knows\n",
            ),
            Some(Review::Forbidden) => routes::plain(
                StatusCode::FORBIDDEN,
                "this account may not get the non-resource URL /metrics\n",
            ),
            None => routes::plain(
                StatusCode::SERVICE_UNAVAILABLE,
                "the token could not be reviewed; the auditor's log says why\n",
            ),
        }
    }
}

/// The files have the names of a TLS Secret's keys.
fn read_certificate(folder: &Path) -> Result<Arc<ServerConfig>, String> {
    let (chain_file, key_file) = (folder.join("tls.crt"), folder.join("tls.key"));
    let chain = CertificateDer::pem_file_iter(&chain_file)
        .and_then(Iterator::collect)
        .map_err(|error| format!("cannot read {}: {error}", chain_file.display()))?;
    // A PEM error can quote a line of the file.
    let key = PrivateKeyDer::from_pem_file(&key_file)
        .map_err(|_| format!("cannot read a private key in {}", key_file.display()))?;
    let provider = CryptoProvider::get_default().ok_or("no TLS provider is installed")?;
    ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map(Arc::new)
        .map_err(|error| {
            format!(
                "cannot use the certificate in {}: {error}",
                folder.display()
            )
        })
}
