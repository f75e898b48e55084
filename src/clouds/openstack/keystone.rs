//! From clouds.yaml to a token and the endpoints of Nova and Neutron.

use std::collections::BTreeMap;

use reqwest::{Method, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::clouds::access::{Access, parse_url};
use crate::clouds::http::{Http, Resend, join};
use crate::clouds::session::Login;
use crate::model::{CloudError, CloudErrorKind};

/// No field of an entry is required here: the provider looks only at the entry that it is told to.
#[derive(Deserialize)]
struct CloudsYaml {
    clouds: BTreeMap<String, Option<Entry>>,
}

/// `cacert` is not read: it is a path, and a Secret may not choose which files are opened.
#[derive(Deserialize)]
pub struct Entry {
    #[serde(default, deserialize_with = "null_as_default")]
    auth: Auth,
    region_name: Option<String>,
    interface: Option<String>,
    endpoint_type: Option<String>,
    compute_endpoint_override: Option<String>,
    network_endpoint_override: Option<String>,
    pub verify: Option<bool>,
}

fn null_as_default<'de, D: Deserializer<'de>>(input: D) -> Result<Auth, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

#[derive(Default, Deserialize)]
struct Auth {
    auth_url: Option<String>,
    username: Option<String>,
    user_id: Option<String>,
    password: Option<SecretString>,
    project_id: Option<String>,
    tenant_id: Option<String>,
    project_name: Option<String>,
    tenant_name: Option<String>,
    user_domain_id: Option<String>,
    user_domain_name: Option<String>,
    project_domain_id: Option<String>,
    project_domain_name: Option<String>,
    domain_id: Option<String>,
    domain_name: Option<String>,
    application_credential_id: Option<String>,
    application_credential_name: Option<String>,
    application_credential_secret: Option<SecretString>,
}

pub struct Token {
    pub secret: SecretString,
    pub project: String,
    /// In lower case, with those that they imply.
    pub roles: Vec<String>,
    pub compute: Url,
    pub network: Option<Url>,
}

fn set(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|value| !value.is_empty())
}

fn exposed(field: &Option<SecretString>) -> Option<&str> {
    field
        .as_ref()
        .map(ExposeSecret::expose_secret)
        .filter(|value| !value.is_empty())
}

impl Entry {
    pub fn read(access: &Access) -> Result<Self, CloudError> {
        // The parser's message is left out, as it quotes the file.
        let mut file: CloudsYaml = serde_saphyr::from_str(access.required("clouds.yaml")?)
            .map_err(|error| {
                let place = error
                    .location()
                    .map(|location| format!(" near line {}", location.line()))
                    .unwrap_or_default();
                CloudError::credentials(format!(
                    "clouds.yaml is malformed{place}; it needs clouds.NAME.auth.auth_url"
                ))
            })?;
        let name = match (
            access.scope.location.account.as_str(),
            file.clouds.first_key_value(),
        ) {
            ("", Some((only, _))) if file.clouds.len() == 1 => only.clone(),
            ("", _) => "openstack".to_owned(),
            (name, _) => name.to_owned(),
        };
        let mut entry =
            file.clouds.remove(&name).flatten().ok_or_else(|| {
                CloudError::credentials(format!("clouds.yaml has no cloud {name}"))
            })?;
        let region = &access.scope.location.region;
        if access.tenant.is_some() && !region.is_empty() {
            entry.region_name = Some(region.clone());
        }
        let configured = |service: &str| access.endpoints.get(service).cloned();
        entry.auth.auth_url = configured("identity").or(entry.auth.auth_url);
        entry.compute_endpoint_override = configured("compute").or(entry.compute_endpoint_override);
        entry.network_endpoint_override = configured("network").or(entry.network_endpoint_override);
        Ok(entry)
    }

    pub fn uses_password(&self) -> bool {
        exposed(&self.auth.application_credential_secret).is_none()
    }

    pub async fn log_in(&self, http: &Http) -> Login<Token> {
        for secret in [
            &self.auth.password,
            &self.auth.application_credential_secret,
        ]
        .into_iter()
        .filter_map(exposed)
        {
            http.conceal(secret);
        }
        let root = set(&self.auth.auth_url)
            .ok_or_else(|| CloudError::credentials("clouds.yaml has no auth_url"))?
            .trim()
            .trim_end_matches('/')
            .trim_end_matches("/v3");
        let url = join(&parse_url(root, "identity")?, &["v3", "auth", "tokens"])?;
        let reply = http
            .send(
                http.request(Method::POST, url).json(&self.auth.request()?),
                Resend::OnFailure,
            )
            .await?;
        // An application credential that no longer exists gets a 404.
        if matches!(reply.status.as_u16(), 400 | 401 | 403)
            || (reply.status == 404 && self.auth.application_credential_secret.is_some())
        {
            return Err(reply.error_of(CloudErrorKind::LoginRejected));
        }
        let Issued { token } = reply.json()?;
        let secret = reply
            .header("X-Subject-Token")
            .ok_or_else(|| reply.nonsense("no token in the reply"))?;
        http.conceal(secret);
        let project = token
            .project
            .as_ref()
            .ok_or_else(|| CloudError::credentials("the login is scoped to no project"))?;
        let compute = self.endpoint(&token, "compute", &self.compute_endpoint_override)?;
        let login = Token {
            secret: secret.into(),
            project: project.id.clone(),
            roles: token
                .roles
                .iter()
                .map(|role| role.name.to_lowercase())
                .collect(),
            compute: compute.ok_or_else(|| {
                CloudError::credentials(
                    "the catalog has no compute endpoint for this region and interface",
                )
            })?,
            network: self.endpoint(&token, "network", &self.network_endpoint_override)?,
        };
        Ok((login, None))
    }

    fn endpoint(
        &self,
        token: &Details,
        service: &str,
        given: &Option<String>,
    ) -> Result<Option<Url>, CloudError> {
        let interface = set(&self.interface)
            .or(set(&self.endpoint_type))
            .unwrap_or("public")
            .trim_end_matches("URL");
        let in_region = |endpoint: &Endpoint| {
            set(&self.region_name).is_none_or(|region| {
                [set(&endpoint.region_id), set(&endpoint.region)].contains(&Some(region))
            })
        };
        let mut endpoints = token
            .catalog
            .iter()
            .filter(|entry| entry.r#type == service)
            .flat_map(|entry| &entry.endpoints);
        let listed = endpoints
            .find(|endpoint| endpoint.interface == interface && in_region(endpoint))
            .map(|endpoint| endpoint.url.as_str());
        set(given)
            .or(listed)
            .map(|url| parse_url(url, service))
            .transpose()
    }
}

impl Auth {
    fn domain(&self, id: &Option<String>, name: &Option<String>) -> Option<Value> {
        let by = |id, name| {
            set(id)
                .map(|id| json!({"id": id}))
                .or(set(name).map(|name| json!({"name": name})))
        };
        by(id, name).or(by(&self.domain_id, &self.domain_name))
    }

    fn request(&self) -> Result<Value, CloudError> {
        let missing = |what: &str| CloudError::credentials(format!("clouds.yaml has no {what}"));
        let user_domain = self
            .domain(&self.user_domain_id, &self.user_domain_name)
            .unwrap_or(json!({"id": "default"}));
        let user = |password: Option<&str>| {
            let mut user = match (set(&self.user_id), set(&self.username)) {
                (Some(id), _) => json!({"id": id}),
                (None, Some(name)) => json!({"name": name, "domain": user_domain}),
                (None, None) => return Err(missing("username")),
            };
            if let Some((fields, password)) = user.as_object_mut().zip(password) {
                fields.insert("password".to_owned(), password.into());
            }
            Ok(user)
        };
        if let Some(secret) = exposed(&self.application_credential_secret) {
            let credential = match (
                set(&self.application_credential_id),
                set(&self.application_credential_name),
            ) {
                (Some(id), _) => json!({"id": id, "secret": secret}),
                (None, Some(name)) => json!({"name": name, "secret": secret, "user": user(None)?}),
                (None, None) => return Err(missing("application_credential_id")),
            };
            return Ok(
                json!({"auth": {"identity": {"methods": ["application_credential"], "application_credential": credential}}}),
            );
        }
        let password = exposed(&self.password)
            .ok_or_else(|| missing("password and no application credential"))?;
        let project_domain = self
            .domain(&self.project_domain_id, &self.project_domain_name)
            .unwrap_or(user_domain.clone());
        let project = match (
            set(&self.project_id).or(set(&self.tenant_id)),
            set(&self.project_name).or(set(&self.tenant_name)),
        ) {
            (Some(id), _) => json!({"id": id}),
            (None, Some(name)) => json!({"name": name, "domain": project_domain}),
            (None, None) => return Err(missing("project_id or project_name")),
        };
        let identity =
            json!({"methods": ["password"], "password": {"user": user(Some(password))?}});
        Ok(json!({"auth": {"identity": identity, "scope": {"project": project}}}))
    }
}

#[derive(Deserialize)]
struct Issued {
    token: Details,
}

#[derive(Deserialize)]
struct Details {
    project: Option<Project>,
    #[serde(default)]
    catalog: Vec<Service>,
    #[serde(default)]
    roles: Vec<Role>,
}

#[derive(Deserialize)]
struct Role {
    #[serde(default)]
    name: String,
}

#[derive(Deserialize)]
struct Project {
    id: String,
}

#[derive(Deserialize)]
struct Service {
    r#type: String,
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    interface: String,
    region: Option<String>,
    region_id: Option<String>,
    url: String,
}
