//! Certificate requests. A kubelet's first comes from the bootstrapper's account, so only the request names the Node.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use crate::apis::parsed::Parsed;
use crate::kube::meta::{Opt, RawObject, WithConditions};
use crate::model::{PendingCsr, text};

/// The DER encoding of the object identifier of commonName.
const COMMON_NAME: [u8; 5] = [0x06, 0x03, 0x55, 0x04, 0x03];

pub type Raw = RawObject<Spec, WithConditions>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    request: Opt<String>,
    #[serde(rename = "signerName")]
    signer_name: Opt<String>,
    usages: Opt<Vec<String>>,
    username: Opt<String>,
}

impl Raw {
    pub fn into_object(self) -> Option<Parsed> {
        let is_approved = self.status.conditions.get("Approved").is_some();
        if !is_approved && self.status.conditions.iter().next().is_some() {
            return None;
        }
        // Insights and redactors leave no request. A kubelet that has joined asks in its own name.
        let subject = subject(&self.spec.request).unwrap_or_else(|| self.spec.username.0.clone());
        let node = subject.strip_prefix("system:node:")?;
        let request = PendingCsr {
            node: text::clip(node),
            is_serving: *self.spec.signer_name == "kubernetes.io/kubelet-serving"
                || self.spec.usages.iter().any(|usage| usage == "server auth"),
            created: self.metadata.creation_timestamp.0,
            name: self.metadata.name,
        };
        Some(if is_approved {
            Parsed::ApprovedCsr(request)
        } else {
            Parsed::PendingCsr(request)
        })
    }
}

fn subject(request: &str) -> Option<String> {
    let pem = String::from_utf8(BASE64_STANDARD.decode(request.trim()).ok()?).ok()?;
    let body: String = pem
        .lines()
        .filter(|line| !line.starts_with("-----"))
        .map(str::trim)
        .collect();
    let der = BASE64_STANDARD.decode(body).ok()?;
    common_name(&der).map(str::to_owned)
}

/// The subject comes first in a request, so the first commonName is its own.
fn common_name(der: &[u8]) -> Option<&str> {
    let start = der
        .windows(COMMON_NAME.len())
        .position(|window| window == COMMON_NAME)?
        + COMMON_NAME.len();
    let (length, rest) = match der.get(start..)? {
        [_tag, 0x81, length, rest @ ..] | [_tag, length @ 0..=0x7f, rest @ ..] => {
            (usize::from(*length), rest)
        }
        _ => return None,
    };
    std::str::from_utf8(rest.get(..length)?).ok()
}
