//! The file with the token that a short-lived login trades for the cloud's own.

use std::io::Read;

use super::http::Http;
use crate::model::{CloudError, CloudErrorKind};

/// Where OpenShift's operators mount a projected ServiceAccount token.
pub const PROJECTED: &str = "/var/run/secrets/openshift/serviceaccount/token";
const LARGEST_FILE: u64 = 64 << 10;

const OWN_IDENTITY: &str = "the Machine API's identity trusts only its own ServiceAccount, so give the auditor \
                            credentials of its own (credentials in the chart, credentialsDir in the config file)";

pub struct TokenFile {
    path: String,
    /// The auditor's own credentials name it, and not a Machine's Secret.
    is_own: bool,
}

impl TokenFile {
    /// Whoever can write a Secret must not be able to choose which file is sent away.
    pub fn named(path: &str, by_own_credentials: bool) -> Result<Self, CloudError> {
        if by_own_credentials || path == PROJECTED {
            return Ok(Self {
                path: path.to_owned(),
                is_own: by_own_credentials,
            });
        }
        Err(CloudError::credentials(format!(
            "a Secret may name no token file but {PROJECTED}; for another, set credentialsDir in the config file"
        )))
    }

    /// Read at every login, since the kubelet replaces it.
    pub fn read(&self, http: &Http) -> Result<String, CloudError> {
        let mut text = String::new();
        let read = std::fs::File::open(&self.path)
            .and_then(|file| file.take(LARGEST_FILE).read_to_string(&mut text));
        let why = match (read, text.trim()) {
            (Err(error), _) => error.to_string(),
            (_, "") => "it is empty".to_owned(),
            (_, token) => {
                http.conceal(token);
                return Ok(token.to_owned());
            }
        };
        let remedy = if self.is_own {
            "mount a projected ServiceAccount token there"
        } else {
            OWN_IDENTITY
        };
        Err(CloudError::credentials(format!(
            "cannot read {}: {why}; {remedy}",
            self.path
        )))
    }

    /// Adds the likely remedy to a cloud's refusal of the token.
    pub fn explain(&self, error: CloudError) -> CloudError {
        if self.is_own || error.kind != CloudErrorKind::LoginRejected {
            return error;
        }
        CloudError::new(error.kind, format!("{OWN_IDENTITY}: {error}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_of_the_machine_apis_identity_is_blamed_on_its_trust() {
        let is_blamed = |is_own, kind| {
            let file = TokenFile::named(PROJECTED, is_own).unwrap();
            file.explain(CloudError::new(kind, "no"))
                .detail
                .contains("credentials of its own")
        };
        assert!(is_blamed(false, CloudErrorKind::LoginRejected));
        assert!(!is_blamed(true, CloudErrorKind::LoginRejected));
        assert!(!is_blamed(false, CloudErrorKind::Unreachable));
    }
}
