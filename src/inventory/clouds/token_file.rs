//! The file with the token that a short-lived login trades for the cloud's own.

use std::io::Read;

use super::http::Http;
use crate::model::CloudError;

/// Where OpenShift's operators mount a projected ServiceAccount token.
pub const PROJECTED: &str = "/var/run/secrets/openshift/serviceaccount/token";
const LARGEST_FILE: u64 = 64 << 10;

pub struct TokenFile(String);

impl TokenFile {
    /// Whoever can write a Secret must not be able to choose which file is sent away.
    pub fn named(path: &str, by_own_credentials: bool) -> Result<Self, CloudError> {
        if by_own_credentials || path == PROJECTED {
            return Ok(Self(path.to_owned()));
        }
        Err(CloudError::credentials(format!(
            "a Secret may name no token file but {PROJECTED}; for another, set credentialsDir in the config file"
        )))
    }

    /// Read at every login, since the kubelet replaces it.
    pub fn read(&self, http: &Http) -> Result<String, CloudError> {
        let mut text = String::new();
        let read = std::fs::File::open(&self.0)
            .and_then(|file| file.take(LARGEST_FILE).read_to_string(&mut text));
        let why = match (read, text.trim()) {
            (Err(error), _) => error.to_string(),
            (_, "") => "it is empty".to_owned(),
            (_, token) => {
                http.conceal(token);
                return Ok(token.to_owned());
            }
        };
        Err(CloudError::credentials(format!(
            "cannot read {}: {why}; mount a projected ServiceAccount token there",
            self.0
        )))
    }
}
