//! The connection to the engine, and its single sign-on.

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, RequestBuilder, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::clouds::access::{Access, parse_url};
use crate::clouds::http::{Http, Options, Reply, Resend, join};
use crate::clouds::session::{Login, Session};
use crate::model::{CloudError, CloudErrorKind};

const SCOPE: (&str, &str) = ("scope", "ovirt-app-api");

pub struct Engine {
    http: Http,
    api: Url,
    username: String,
    password: SecretString,
    session: Session<SecretString>,
}

impl Engine {
    pub fn new(access: &Access) -> Result<Self, CloudError> {
        let api = match access.endpoint("engine")? {
            Some(url) => url,
            None => parse_url(access.required("ovirt_url")?, "engine")?,
        };
        let api = if api.path() == "/" {
            join(&api, &["ovirt-engine", "api"])?
        } else {
            api
        };
        // A Secret may not choose which files are opened.
        let from_file = match access.optional("ovirt_cafile") {
            Some(path) if access.are_own => Some(std::fs::read_to_string(path).map_err(|error| {
                CloudError::credentials(format!("cannot read ovirt_cafile {path}: {error}"))
            })),
            _ => None,
        };
        let ca = match access.optional("ovirt_ca_bundle") {
            Some(bundle) => Some(bundle.to_owned()),
            None => from_file.transpose()?,
        };
        let insecure = access.optional("ovirt_insecure").map(str::to_lowercase);
        let insecure = matches!(insecure.as_deref(), Some("true" | "t" | "1"));
        Ok(Self {
            http: Http::new(
                access,
                Options {
                    ca: ca.as_deref(),
                    insecure,
                    ..Options::default()
                },
            )?,
            api,
            username: access.required("ovirt_username")?.to_owned(),
            password: access.required("ovirt_password")?.into(),
            session: Session::default(),
        })
    }

    pub async fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Reply, CloudError> {
        self.send(Method::GET, path, Resend::OnFailure, |request| {
            request.query(query)
        })
        .await
    }

    pub async fn act(&self, path: &[&str], resend: Resend<'_>) -> Result<Reply, CloudError> {
        let action = |request: RequestBuilder| {
            request
                .header(CONTENT_TYPE, "application/xml")
                .body("<action/>")
        };
        self.send(Method::POST, path, resend, action).await
    }

    pub async fn delete(&self, path: &[&str], resend: Resend<'_>) -> Result<Reply, CloudError> {
        self.send(Method::DELETE, path, resend, |request| request)
            .await
    }

    async fn send(
        &self,
        method: Method,
        path: &[&str],
        resend: Resend<'_>,
        finish: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply, CloudError> {
        let request = |token: &SecretString| {
            let request = self
                .http
                .request(method.clone(), join(&self.api, path)?)
                .bearer_auth(token.expose_secret());
            Ok(finish(
                request
                    .header(ACCEPT, "application/xml")
                    .header("Version", "4"),
            ))
        };
        self.session
            .send(&self.http, || self.log_in(), resend, request)
            .await
    }

    fn sso(&self, path: &str, form: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.api.clone();
        url.set_path(path);
        self.http
            .request(Method::POST, url)
            .header(ACCEPT, "application/json")
            .form(form)
    }

    async fn log_in(&self) -> Login<SecretString> {
        let password = self.password.expose_secret();
        self.http.conceal(password);

        let form = [
            ("grant_type", "password"),
            SCOPE,
            ("username", &self.username),
            ("password", password),
        ];
        let reply = self
            .http
            .send(
                self.sso("/ovirt-engine/sso/oauth/token", &form),
                Resend::OnFailure,
            )
            .await?;
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let field = |key: &str| {
            body.get(key)
                .and_then(Value::as_str)
                .filter(|text| !text.is_empty())
        };
        // An error can come with any status. Older engines put its code in `error_code`.
        match field("error_code").or(field("error")) {
            Some("server_error" | "temporarily_unavailable") => {
                return Err(reply.error_of(CloudErrorKind::Unreachable));
            }
            None if !matches!(reply.status.as_u16(), 400 | 401) => {}
            _ => return Err(reply.error_of(CloudErrorKind::LoginRejected)),
        }
        if !reply.status.is_success() {
            return Err(reply.error());
        }
        let token = field("access_token").ok_or_else(|| reply.nonsense("no token in the reply"))?;
        self.http.conceal(token);
        Ok((token.into(), None))
    }

    pub async fn log_out(&self) {
        if let Some(token) = self.session.take().await {
            let request = self.sso(
                "/ovirt-engine/services/sso-logout",
                &[SCOPE, ("token", token.expose_secret())],
            );
            let _ = self.http.send(request, Resend::Never).await;
        }
    }
}
