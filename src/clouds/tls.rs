//! Whom a cloud's client trusts. The rules are Go's, so that it can read any cloud that the machine controller can.

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore,
    SignatureScheme,
};

/// Call it before any client is built.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds without cmake"
)]
pub fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// The usable certificates of a PEM bundle. One bad entry does not spoil the others.
pub fn certificates_in(bundle: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(bundle.as_bytes())
        .flatten()
        .filter(|certificate| webpki::anchor_from_trusted_cert(certificate).is_ok())
        .collect()
}

/// Trusts these beside the system's, and the certificate whose SHA-1 or SHA-256 digest is the thumbprint.
pub fn trusting(
    given: Vec<CertificateDer<'static>>,
    thumbprint: Option<&str>,
) -> Result<ClientConfig, rustls::Error> {
    let provider = CryptoProvider::get_default()
        .ok_or_else(|| rustls::Error::General("no TLS provider is installed".to_owned()))?
        .clone();
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?;
    let verifier = Verifier {
        chains: chain_verifier(&given, provider)?,
        given,
        thumbprint: thumbprint.map(|text| text.replace(':', "").to_ascii_lowercase()),
    };
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

type Chains = rustls_platform_verifier::Verifier;

/// Each holds all the system's roots, so the scopes of hundreds of clusters share one for as long as any is open.
fn chain_verifier(
    given: &[CertificateDer<'static>],
    provider: Arc<CryptoProvider>,
) -> Result<Arc<Chains>, rustls::Error> {
    type InUse = Vec<(Vec<CertificateDer<'static>>, Weak<Chains>)>;
    static IN_USE: Mutex<InUse> = Mutex::new(Vec::new());
    let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    in_use.retain(|(_, chains)| chains.strong_count() > 0);
    if let Some(known) = in_use
        .iter()
        .find(|(roots, _)| roots == given)
        .and_then(|(_, chains)| chains.upgrade())
    {
        return Ok(known);
    }
    let chains = Arc::new(Chains::new_with_extra_roots(given.to_vec(), provider)?);
    in_use.push((given.to_vec(), Arc::downgrade(&chains)));
    Ok(chains)
}

/// Accepts a chain to a trusted CA, or a server certificate that is itself trusted.
#[derive(Debug)]
struct Verifier {
    chains: Arc<Chains>,
    given: Vec<CertificateDer<'static>>,
    thumbprint: Option<String>,
}

impl Verifier {
    fn has_thumbprint(&self, certificate: &CertificateDer<'_>) -> bool {
        let Some(thumbprint) = &self.thumbprint else {
            return false;
        };
        [&SHA1_FOR_LEGACY_USE_ONLY, &SHA256]
            .into_iter()
            .any(|algorithm| {
                let digits: String = digest(algorithm, certificate)
                    .as_ref()
                    .iter()
                    .map(|byte| format!("{byte:02x}"))
                    .collect();
                digits == *thumbprint
            })
    }

    fn trusts_exactly(&self, certificate: &CertificateDer<'_>) -> bool {
        self.given.contains(certificate)
            || rustls_native_certs::load_native_certs()
                .certs
                .contains(certificate)
    }
}

/// webpki checks dates only while it builds a chain, and before it looks at anything else. So a chain to nowhere is
/// asked for, and only the two faults that are found after the dates are let pass.
fn verify_dates(certificate: &ParsedCertificate<'_>, now: UnixTime) -> Result<(), rustls::Error> {
    let nowhere = RootCertStore::empty();
    match verify_server_cert_signed_by_trust_anchor(certificate, &nowhere, &[], now, &[]) {
        Err(rustls::Error::InvalidCertificate(fault)) if lacks_only_an_issuer(&fault) => Ok(()),
        other => other,
    }
}

fn lacks_only_an_issuer(fault: &CertificateError) -> bool {
    match fault {
        CertificateError::UnknownIssuer => true,
        CertificateError::Other(other) => {
            matches!(
                other.0.downcast_ref(),
                Some(webpki::Error::CaUsedAsEndEntity)
            )
        }
        _ => false,
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.has_thumbprint(certificate) {
            return Ok(ServerCertVerified::assertion());
        }
        let by_chain =
            self.chains
                .verify_server_cert(certificate, intermediates, name, ocsp_response, now);
        if by_chain.is_ok() || !self.trusts_exactly(certificate) {
            return by_chain;
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        verify_dates(&parsed, now)?;
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains
            .verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains
            .verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

/// Why TLS could not be set up with a server, if that is what made a request fail.
pub fn refusal_in(error: &(dyn Error + 'static)) -> Option<String> {
    if let Some(refusal) = error.downcast_ref() {
        return describe(refusal);
    }
    // The source of an io::Error skips the error that it wraps.
    match error.downcast_ref().and_then(std::io::Error::get_ref) {
        Some(wrapped) => refusal_in(wrapped),
        None => refusal_in(error.source()?),
    }
}

fn describe(error: &rustls::Error) -> Option<String> {
    match error {
        rustls::Error::InvalidCertificate(fault)
            if lacks_only_an_issuer(fault) || *fault == CertificateError::BadSignature =>
        {
            Some("its certificate is not a trusted one, and no trusted CA has signed it".to_owned())
        }
        rustls::Error::InvalidCertificate(_) => Some(error.to_string()),
        rustls::Error::PeerIncompatible(_)
        | rustls::Error::AlertReceived(
            AlertDescription::HandshakeFailure | AlertDescription::ProtocolVersion,
        ) => Some(format!(
            "{error}; the auditor needs TLS 1.3, or TLS 1.2 with ECDHE and an AEAD cipher, and cannot verify a P-521 key"
        )),
        _ => None,
    }
}
