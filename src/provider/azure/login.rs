//! From a client secret or a workload identity to a token for Resource Manager.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use azure_core::credentials::{Secret, TokenCredential};
use azure_core::error::ErrorKind;
use azure_core::http::headers::Headers;
use azure_core::http::{
    AsyncRawResponse, ClientMethodOptions, ClientOptions, HttpClient, Request, RetryOptions, StatusCode, Transport,
};
use azure_identity::{
    ClientAssertion, ClientAssertionCredential, ClientAssertionCredentialOptions, ClientSecretCredential,
    ClientSecretCredentialOptions,
};
use bytes::Bytes;
use reqwest::{Method, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;

use crate::model::{Trouble, TroubleKind};
use crate::provider::Access;
use crate::provider::access::parse_url;
use crate::provider::http::{Http, Resend, join};
use crate::provider::session::Login;
use crate::provider::token_file::{PROJECTED, TokenFile};

/// Infrastructure's `cloudName`, and the hosts of its Resource Manager and its login.
const CLOUDS: [(&str, &str, &str); 3] = [
    ("AzurePublicCloud", "management.azure.com", "login.microsoftonline.com"),
    ("AzureUSGovernmentCloud", "management.usgovcloudapi.net", "login.microsoftonline.us"),
    ("AzureChinaCloud", "management.chinacloudapi.cn", "login.chinacloudapi.cn"),
];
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
    pub fn read(access: &Access) -> Result<Self, Trouble> {
        let name = Some(access.infrastructure.environment.as_str()).filter(|it| !it.is_empty());
        let name = name.unwrap_or("AzurePublicCloud");
        let known = CLOUDS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name));
        let endpoint = |service: &str, host: Option<&str>| match access.endpoint(service)? {
            None => host.map(|host| parse_url(&format!("https://{host}"), service)).transpose(),
            named => Ok(named),
        };
        let no_arm = || Trouble::credentials(format!("{name} has no known endpoint; set clouds.azure.endpoints.arm"));
        let token_file = access.optional("azure_federated_token_file").unwrap_or(PROJECTED);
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

    async fn authority_and_audience(&self, http: &Http) -> Result<(Url, String), Trouble> {
        if let Some(known) = self.authority.clone().zip(self.audience.clone()) {
            return Ok(known);
        }
        let request = http.request(Method::GET, join(&self.arm, &["metadata", "endpoints"])?);
        let reply = http.send(request.query(&[("api-version", "1.0")]), Resend::OnFailure).await?;
        let Metadata { authentication: Authentication { login_endpoint, audiences } } = reply.json()?;
        let audience = audiences.into_iter().next().ok_or_else(|| reply.nonsense("it names no audience"))?;
        Ok((self.authority.clone().map_or_else(|| parse_url(&login_endpoint, "login"), Ok)?, audience))
    }

    /// The SDK's credential lives for one login, so that renewal and rejection are the session's alone.
    pub async fn log_in(&self, http: &Arc<Http>) -> Login<SecretString> {
        let (authority, audience) = self.authority_and_audience(http).await?;
        let url = match authority.path().trim_end_matches('/').ends_with("/adfs") {
            true => join(&authority, &["oauth2", "token"])?,
            false => join(&authority, &[&self.tenant, "oauth2", "v2.0", "token"])?,
        };
        let courier = Arc::new(Courier { http: http.clone(), url, outcome: OnceLock::new() });
        let client_options = ClientOptions {
            transport: Some(Transport::new(courier.clone())),
            retry: RetryOptions::none(),
            ..ClientOptions::default()
        };
        let (tenant, client) = (self.tenant.clone(), self.client.clone());
        let unusable = |_| Trouble::credentials("azure_tenant_id or azure_client_id is malformed");
        let credential: Arc<dyn TokenCredential> = match &self.proof {
            Proof::Secret(secret) => {
                http.conceal(secret.expose_secret());
                let (secret, options) =
                    (Secret::new(secret.expose_secret().to_owned()), ClientSecretCredentialOptions { client_options });
                ClientSecretCredential::new(&tenant, client, secret, Some(options)).map_err(unusable)?
            }
            Proof::Federated(file) => {
                let (token, options) =
                    (Assertion(file.read(http)?.into()), ClientAssertionCredentialOptions { client_options });
                ClientAssertionCredential::new(tenant, client, token, Some(options)).map_err(unusable)?
            }
        };
        let issued = credential.get_token(&[&format!("{}/.default", audience.trim_end_matches('/'))], None).await;
        match (issued, courier.outcome.get()) {
            (Ok(issued), Some(Ok(lifetime))) => Ok((issued.token.secret().into(), Some(*lifetime))),
            (_, Some(Err(trouble))) => Err(trouble.clone()),
            _ => Err(Trouble::credentials("the Azure SDK could not make a login from these credentials")),
        }
    }
}

#[derive(Debug)]
struct Assertion(SecretString);

#[async_trait]
impl ClientAssertion for Assertion {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        Ok(self.0.expose_secret().to_owned())
    }
}

/// Carries the SDK's one request over the shared HTTP layer, to the trusted URL whatever the SDK would choose.
struct Courier {
    http: Arc<Http>,
    url: Url,
    /// The token's lifetime, or why there is none. The SDK's own errors quote the reply unscrubbed.
    outcome: OnceLock<Result<Duration, Trouble>>,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    expires_in: u64,
}

impl Courier {
    async fn post(&self, form: Bytes) -> Result<Issued, Trouble> {
        let request = self.http.request(Method::POST, self.url.clone()).body(form);
        let request = request.header("Content-Type", "application/x-www-form-urlencoded");
        let reply = self.http.send(request, Resend::OnFailure).await?;
        if matches!(reply.status.as_u16(), 400 | 401 | 403) {
            return Err(reply.trouble_of(TroubleKind::LoginRejected));
        }
        let issued: Issued = reply.json()?;
        self.http.conceal(&issued.access_token);
        Ok(Issued { expires_in: issued.expires_in.min(LONGEST_LIFETIME), ..issued })
    }
}

impl fmt::Debug for Courier {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Courier").finish_non_exhaustive()
    }
}

#[async_trait]
impl HttpClient for Courier {
    async fn execute_request(&self, request: &Request) -> azure_core::Result<AsyncRawResponse> {
        let issued = self.post(request.body().into()).await;
        let _ = self.outcome.set(issued.as_ref().map(|it| Duration::from_secs(it.expires_in)).map_err(Trouble::clone));
        let Issued { access_token, expires_in } = issued.map_err(|_| ErrorKind::Credential)?;
        // The SDK insists on a field that AD FS leaves out, and panics on a lifetime beyond the calendar.
        let body = json!({"token_type": "Bearer", "access_token": access_token, "expires_in": expires_in, "ext_expires_in": expires_in});
        Ok(AsyncRawResponse::from_bytes(StatusCode::Ok, Headers::new(), body.to_string()))
    }
}
