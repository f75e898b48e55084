//! A service account's key, and the tokens that it signs.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use crate::model::Timestamp;

/// Google refuses a token from the future, and the two clocks can differ.
const BACKDATED_BY_SECONDS: i64 = 10;
const LIFETIME_SECONDS: i64 = 3600;

pub struct Key {
    pair: RsaKeyPair,
    id: String,
    account: String,
}

impl Key {
    pub fn parse(pem: &str, id: &str, account: &str) -> Option<Self> {
        if account.is_empty() {
            return None;
        }
        let pair = match PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()? {
            PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
            other => RsaKeyPair::from_pkcs8(other.secret_der()),
        };
        Some(Self {
            pair: pair.ok()?,
            id: id.to_owned(),
            account: account.to_owned(),
        })
    }

    /// To be traded for an access token at this endpoint.
    pub fn assertion(&self, scope: &str, endpoint: &str) -> Option<String> {
        self.sign(scope, ("aud", endpoint))
    }

    /// To be sent to the API itself.
    pub fn self_signed_token(&self, scope: &str) -> Option<String> {
        self.sign(scope, ("sub", &self.account))
    }

    fn sign(&self, scope: &str, (claim, value): (&str, &str)) -> Option<String> {
        let issued = Timestamp::now().as_second() - BACKDATED_BY_SECONDS;
        let header = json!({"alg": "RS256", "typ": "JWT", "kid": self.id});
        let claims = json!({
            "iss": self.account, "scope": scope, "iat": issued, "exp": issued + LIFETIME_SECONDS, claim: value,
        });
        let encode = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
        let signed = format!("{}.{}", encode(header), encode(claims));
        let mut signature = vec![0; self.pair.public().modulus_len()];
        self.pair
            .sign(
                &RSA_PKCS1_SHA256,
                &SystemRandom::new(),
                signed.as_bytes(),
                &mut signature,
            )
            .ok()?;
        Some(format!(
            "{signed}.{}",
            BASE64_URL_SAFE_NO_PAD.encode(signature)
        ))
    }
}
