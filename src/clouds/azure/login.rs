//! From a client secret or a workload identity to a token for Resource Manager.

use std::time::Duration;

use reqwest::{Method, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use crate::clouds::access::{Access, parse_url};
use crate::clouds::http::{Http, Resend, join};
use crate::clouds::session::Login;
use crate::clouds::token_file::{PROJECTED, TokenFile};
use crate::model::{CloudError, CloudErrorKind};

/// Infrastructure's `cloudName`, and the hosts of its Resource Manager and its login.
const CLOUDS: [(&str, &str, &str); 3] = [
    (
        "AzurePublicCloud",
        "management.azure.com",
        "login.microsoftonline.com",
    ),
    (
        "AzureUSGovernmentCloud",
        "management.usgovcloudapi.net",
        "login.microsoftonline.us",
    ),
    (
        "AzureChinaCloud",
        "management.chinacloudapi.cn",
        "login.chinacloudapi.cn",
    ),
];
const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const LONGEST_LIFETIME: u64 = 86_400;

pub struct Identity {
    pub arm: Url,
    /// None where the cloud is not a known one: its Resource Manager is asked.
    audience: Option<String>,
    authority: Option<Url>,
    tenant: String,
    client: String,
    proof: Proof,
}

enum Proof {
    Secret(SecretString),
    Federated(TokenFile),
}

#[derive(Deserialize)]
struct Metadata {
    authentication: Authentication,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Authentication {
    login_endpoint: String,
    audiences: Vec<String>,
}

impl Identity {
    pub fn read(access: &Access) -> Result<Self, CloudError> {
        let name = Some(access.infrastructure.environment.as_str()).filter(|name| !name.is_empty());
        let name = name.unwrap_or("AzurePublicCloud");
        let known = CLOUDS
            .iter()
            .find(|(known, ..)| known.eq_ignore_ascii_case(name));
        let endpoint = |service: &str, host: Option<&str>| match access.endpoint(service)? {
            None => host
                .map(|host| parse_url(&format!("https://{host}"), service))
                .transpose(),
            named => Ok(named),
        };
        let no_arm = || {
            CloudError::credentials(format!(
                "{name} has no known endpoint; set clouds.azure.endpoints.arm"
            ))
        };
        let token_file = access
            .optional("azure_federated_token_file")
            .unwrap_or(PROJECTED);
        Ok(Self {
            arm: endpoint("arm", known.map(|(_, arm, _)| *arm))?.ok_or_else(no_arm)?,
            authority: endpoint("login", known.map(|(.., login)| *login))?,
            audience: known.map(|(_, arm, _)| format!("https://{arm}")),
            tenant: access.required("azure_tenant_id")?.trim().to_owned(),
            client: access.required("azure_client_id")?.trim().to_owned(),
            proof: match access.optional("azure_client_secret") {
                Some(secret) => Proof::Secret(secret.into()),
                None => Proof::Federated(TokenFile::named(token_file.trim(), access.are_own)?),
            },
        })
    }

    async fn authority_and_audience(&self, http: &Http) -> Result<(Url, String), CloudError> {
        if let Some(known) = self.authority.clone().zip(self.audience.clone()) {
            return Ok(known);
        }
        let request = http.request(Method::GET, join(&self.arm, &["metadata", "endpoints"])?);
        let reply = http
            .send(request.query(&[("api-version", "1.0")]), Resend::OnFailure)
            .await?;
        let Metadata {
            authentication:
                Authentication {
                    login_endpoint,
                    audiences,
                },
        } = reply.json()?;
        let audience = audiences
            .into_iter()
            .next()
            .ok_or_else(|| reply.nonsense("it names no audience"))?;
        Ok((
            self.authority
                .clone()
                .map_or_else(|| parse_url(&login_endpoint, "login"), Ok)?,
            audience,
        ))
    }

    /// OAuth's client credentials grant.
    pub async fn log_in(&self, http: &Http) -> Login<SecretString> {
        let (authority, audience) = self.authority_and_audience(http).await?;
        let url = match authority.path().trim_end_matches('/').ends_with("/adfs") {
            true => join(&authority, &["oauth2", "token"])?,
            false => join(&authority, &[&self.tenant, "oauth2", "v2.0", "token"])?,
        };
        let scope = format!("{}/.default", audience.trim_end_matches('/'));
        let mut form = vec![
            ("grant_type", "client_credentials"),
            ("client_id", &self.client),
            ("scope", &scope),
        ];
        let assertion;
        match &self.proof {
            Proof::Secret(secret) => {
                http.conceal(secret.expose_secret());
                form.push(("client_secret", secret.expose_secret()));
            }
            Proof::Federated(file) => {
                assertion = file.read(http)?;
                form.extend([
                    ("client_assertion_type", JWT_BEARER),
                    ("client_assertion", &assertion),
                ]);
            }
        }
        let reply = http.post_form(&url, &form).await?;
        if matches!(reply.status.as_u16(), 400 | 401 | 403) {
            let error = reply.error_of(CloudErrorKind::LoginRejected);
            return Err(match &self.proof {
                Proof::Secret(_) => error,
                Proof::Federated(file) => file.explain(error),
            });
        }
        let Issued {
            access_token,
            expires_in,
        } = reply.json()?;
        http.conceal(&access_token);
        Ok((
            access_token.into(),
            Some(Duration::from_secs(expires_in.min(LONGEST_LIFETIME))),
        ))
    }
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    expires_in: u64,
}
