//! All that an adapter may use to reach its cloud.

use crate::kube::Objects;
use crate::reach::Reach;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};

use super::meter::Meter;
use crate::model::{CloudError, Infrastructure, Scope};

pub struct Access {
    /// Its account and region come from a Machine, which must not be able to steer a credential:
    /// they may choose among trusted endpoints, never name one.
    pub scope: Scope,
    pub cluster: String,
    pub infrastructure: Infrastructure,
    /// The Secret's keys, or the files of the auditor's own credentials.
    pub credentials: BTreeMap<String, SecretString>,
    /// The config file chose the credentials, so they may name files. A Secret may not.
    pub are_own: bool,
    /// The keys of the cluster's cloud-provider ConfigMaps, and of its machine controller's trust bundle.
    pub cloud_config: BTreeMap<String, String>,
    /// From the config file, by service.
    pub endpoints: BTreeMap<String, String>,
    /// From the config file, as PEM.
    pub extra_ca: Option<String>,
    pub timeout: Duration,
    pub meter: Meter,
    /// Present where a Cluster's namespace, whose owner is not trusted, chose the place and the credentials.
    pub tenant: Option<Tenant>,
}

#[derive(Clone, Default)]
pub struct Tenant {
    pub reach: Reach,
    /// The roles to assume, each with the keys that the one before it gave.
    pub roles: Vec<Role>,
    /// PEM certificates to trust.
    pub ca: Option<String>,
    /// The digest of the one certificate to trust beside those.
    pub thumbprint: Option<String>,
    pub is_unverified: bool,
    /// The API server whose objects the VMs are.
    pub vm_host: Option<Arc<dyn Objects>>,
}

#[derive(Clone)]
pub struct Role {
    pub arn: String,
    /// More parameters of the request, such as an external id, or a policy that narrows the role.
    pub parameters: Vec<(String, String)>,
}

impl Access {
    /// A key of the credentials, unless it is missing or blank.
    pub(super) fn optional(&self, key: &str) -> Option<&str> {
        let value = self
            .credentials
            .get(key)?
            .expose_secret()
            .trim_end_matches(['\r', '\n']);
        Some(value).filter(|value| !value.trim().is_empty())
    }

    pub(super) fn required(&self, key: &str) -> Result<&str, CloudError> {
        self.optional(key)
            .ok_or_else(|| CloudError::credentials(format!("the credentials have no key {key}")))
    }

    /// The first of these accounts that is named at all, or else the cluster's own.
    pub(super) fn account_among<'a>(&'a self, named: [&'a str; 2]) -> Option<&'a str> {
        let places = self.infrastructure.places.iter();
        let of_cluster = places.map(|(account, _)| account.as_str());
        let mut accounts = named.into_iter().chain(of_cluster);
        accounts.find(|account| !account.is_empty())
    }

    /// The URL that the config file, or else Infrastructure, gives for a service.
    pub(super) fn endpoint(&self, service: &str) -> Result<Option<Url>, CloudError> {
        let named = self
            .endpoints
            .get(service)
            .or(self.infrastructure.endpoints.get(service));
        named.map(|url| parse_url(url, service)).transpose()
    }
}

/// The text is left out of the error, since a URL can hold a password.
pub(super) fn parse_url(text: &str, what: &str) -> Result<Url, CloudError> {
    let is_usable = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
    };
    let url = Url::parse(text.trim()).ok().filter(is_usable);
    url.ok_or_else(|| {
        CloudError::credentials(format!(
            "the {what} endpoint is not an http or https URL without a user name"
        ))
    })
}
