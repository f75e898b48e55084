//! From service_account.json to a bearer token: traded for a key's signature, or for a workload's identity.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;

use super::key::Key;
use crate::clouds::access::{Access, parse_url};
use crate::clouds::http::{Http, Resend, join};
use crate::clouds::session::Login;
use crate::clouds::token_file::TokenFile;
use crate::model::{CloudError, CloudErrorKind};

const KEY: &str = "service_account.json";
const PUBLIC_UNIVERSE: &str = "googleapis.com";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
/// What an assertion is addressed to, whichever host it goes through.
const TOKEN_AUDIENCE: &str = "https://oauth2.googleapis.com/token";
/// Of a signed token, and of an impersonated one.
const LIFETIME: Duration = Duration::from_secs(3600);

/// Its `token_url` and `token_uri` are not read, nor the host of its impersonation URL: the token file is not a Secret's to send away.
#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    r#type: String,
    project_id: String,
    universe_domain: String,
    client_email: String,
    private_key_id: String,
    private_key: SecretString,
    audience: String,
    service_account_impersonation_url: String,
    credential_source: Kind,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kind {
    file: Option<String>,
}

pub struct Account {
    /// The key's own project, if it names one.
    pub project: String,
    pub compute: Url,
    proof: Proof,
}

enum Proof {
    /// With the endpoint that trades its signature for a token. Only the public universe has one.
    Key(Box<Key>, Option<Url>),
    Federated(Box<Federation>),
}

struct Federation {
    token: TokenFile,
    audience: String,
    sts: Url,
    impersonation: Option<Url>,
}

/// A key may name its own universe. A token file goes only where the cluster or the auditor's owner says.
fn universe<'a>(file: &'a File, of_cluster: &'a str, are_own: bool) -> Result<&'a str, CloudError> {
    let trusted = if of_cluster.is_empty() {
        PUBLIC_UNIVERSE
    } else {
        of_cluster
    };
    match file.universe_domain.as_str() {
        "" => Ok(trusted),
        named if named == trusted || are_own || file.r#type == "service_account" => Ok(named),
        _ => Err(CloudError::credentials(format!(
            "{KEY} names another universe_domain than the cluster's, {trusted}"
        ))),
    }
}

impl Account {
    pub fn read(access: &Access) -> Result<Self, CloudError> {
        let json = access.required(KEY)?;
        // The parser's message is left out, as it quotes the file.
        let file: File = serde_json::from_str(json).map_err(|error| {
            CloudError::credentials(format!("{KEY} is malformed near line {}", error.line()))
        })?;
        let universe = universe(&file, &access.infrastructure.environment, access.are_own)?;
        let endpoint = |service: &str, path: &[&str]| match access.endpoint(service)? {
            Some(root) => join(&root, path),
            None => join(
                &parse_url(&format!("https://{service}.{universe}"), service)?,
                path,
            ),
        };
        let proof = match (file.r#type.as_str(), &file.credential_source.file) {
            ("service_account", _) => {
                let pem = file.private_key.expose_secret();
                let key = Key::parse(pem, &file.private_key_id, &file.client_email)
                    .ok_or_else(unusable_key)?;
                let oauth = (universe == PUBLIC_UNIVERSE).then(|| endpoint("oauth2", &["token"]));
                Proof::Key(Box::new(key), oauth.transpose()?)
            }
            ("external_account", Some(path)) => {
                let call = file
                    .service_account_impersonation_url
                    .rsplit('/')
                    .next()
                    .filter(|account| !account.is_empty());
                let account = call.map(|call| {
                    call.trim_end_matches(":generateAccessToken")
                        .replace("%40", "@")
                });
                let impersonation = account.map(|account| {
                    let call = format!("{account}:generateAccessToken");
                    endpoint(
                        "iamcredentials",
                        &["v1", "projects", "-", "serviceAccounts", &call],
                    )
                });
                Proof::Federated(Box::new(Federation {
                    token: TokenFile::named(path, access.are_own)?,
                    audience: file.audience.clone(),
                    sts: endpoint("sts", &["v1", "token"])?,
                    impersonation: impersonation.transpose()?,
                }))
            }
            _ => {
                return Err(CloudError::credentials(format!(
                    "{KEY} must be a service_account key, or an external_account whose credential_source is a file"
                )));
            }
        };
        Ok(Self {
            compute: endpoint("compute", &["compute", "v1"])?,
            project: file.project_id.clone(),
            proof,
        })
    }

    pub async fn log_in(&self, http: &Http) -> Login<SecretString> {
        let (token, lifetime) = match &self.proof {
            Proof::Key(key, oauth) => token_for_key(http, key, oauth.as_ref()).await?,
            Proof::Federated(federation) => federation
                .exchange(http)
                .await
                .map_err(|error| federation.token.explain(error))?,
        };
        http.conceal(&token);
        Ok((token.into(), Some(lifetime)))
    }
}

fn unusable_key() -> CloudError {
    CloudError::credentials(format!(
        "{KEY} is not a whole key, with a client_email and an RSA private_key"
    ))
}

/// By the OAuth exchange, as the machine controller logs in. Where that cannot be reached, as behind a firewall that
/// admits only Compute Engine, the key signs a token of its own.
async fn token_for_key(
    http: &Http,
    key: &Key,
    oauth: Option<&Url>,
) -> Result<(String, Duration), CloudError> {
    if let Some(url) = oauth {
        let assertion = key
            .assertion(SCOPE, TOKEN_AUDIENCE)
            .ok_or_else(unusable_key)?;
        http.conceal(&assertion);
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
            ("assertion", &assertion),
        ];
        match ask(http, http.request(Method::POST, url.clone()).form(&form)).await {
            Ok(issued) => return Ok(issued.with_lifetime()),
            Err(error) if error.kind == CloudErrorKind::Unreachable => {
                tracing::warn!("trying a self-signed token on Compute Engine, since {error}");
            }
            Err(error) => return Err(error),
        }
    }
    Ok((
        key.self_signed_token(SCOPE).ok_or_else(unusable_key)?,
        LIFETIME,
    ))
}

#[derive(Deserialize)]
struct Issued {
    #[serde(alias = "accessToken")]
    access_token: String,
    expires_in: Option<u64>,
}

impl Issued {
    fn with_lifetime(self) -> (String, Duration) {
        let lifetime = self.expires_in.map_or(LIFETIME, Duration::from_secs);
        (self.access_token, lifetime)
    }
}

impl Federation {
    async fn exchange(&self, http: &Http) -> Result<(String, Duration), CloudError> {
        let form = [
            (
                "grant_type",
                "urn:ietf:params:oauth:grant-type:token-exchange",
            ),
            ("audience", &self.audience),
            ("scope", SCOPE),
            (
                "requested_token_type",
                "urn:ietf:params:oauth:token-type:access_token",
            ),
            ("subject_token_type", "urn:ietf:params:oauth:token-type:jwt"),
            ("subject_token", &self.token.read(http)?),
        ];
        let mut issued = ask(
            http,
            http.request(Method::POST, self.sts.clone()).form(&form),
        )
        .await?;
        if let Some(url) = &self.impersonation {
            let body = json!({"scope": [SCOPE], "lifetime": format!("{}s", LIFETIME.as_secs())});
            issued = ask(
                http,
                http.request(Method::POST, url.clone())
                    .bearer_auth(&issued.access_token)
                    .json(&body),
            )
            .await?;
        }
        Ok(issued.with_lifetime())
    }
}

async fn ask(http: &Http, request: RequestBuilder) -> Result<Issued, CloudError> {
    let reply = http.send(request, Resend::OnFailure).await?;
    if matches!(reply.status.as_u16(), 400 | 401 | 403) {
        return Err(reply.error_of(CloudErrorKind::LoginRejected));
    }
    let issued: Issued = reply.json()?;
    http.conceal(&issued.access_token);
    Ok(issued)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_cannot_send_the_token_file_to_another_universe() {
        let file = |kind: &str, domain: &str| File {
            r#type: kind.into(),
            universe_domain: domain.into(),
            ..File::default()
        };
        let federated = file("external_account", "example.org");
        assert!(universe(&federated, "", false).is_err());
        assert_eq!(
            universe(&federated, "example.org", false),
            Ok("example.org")
        );
        assert_eq!(universe(&federated, "", true), Ok("example.org"));
        assert_eq!(
            universe(&file("service_account", "example.org"), "", false),
            Ok("example.org")
        );
        assert_eq!(
            universe(&file("external_account", ""), "", false),
            Ok(PUBLIC_UNIVERSE)
        );
    }
}
