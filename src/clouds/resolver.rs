//! Keeps the requests of a Cluster's own scope to the addresses that its namespace may name.

use std::collections::BTreeSet;
use std::sync::Arc;

use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use super::access::Access;
use crate::reach::{self, Reach};

/// Where the auditor's owner can name a host, beside the config file.
const VARIABLES: [&str; 9] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_EC2",
    "AWS_ENDPOINT_URL_STS",
];

#[derive(Clone)]
pub struct Resolver {
    reach: Reach,
    /// The hosts and ports that the auditor's owner has named.
    trusted: Arc<BTreeSet<(String, Option<u16>)>>,
}

fn host_and_port(url: &Url) -> (String, Option<u16>) {
    (
        url.host_str().unwrap_or_default().to_owned(),
        url.port_or_known_default(),
    )
}

impl Resolver {
    /// None where any address will do.
    pub fn of(access: &Access) -> Option<Self> {
        let reach = access.tenant.as_ref()?.reach;
        let from_environment = VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
        let urls = access.endpoints.values().cloned().chain(from_environment);
        let trusted = urls
            .filter_map(|url| Url::parse(&url).ok())
            .map(|url| host_and_port(&url));
        (reach != Reach::Anywhere).then(|| Self {
            reach,
            trusted: Arc::new(trusted.collect()),
        })
    }

    pub fn trusts(&self, url: &Url) -> bool {
        self.trusted.contains(&host_and_port(url))
    }

    fn trusts_host(&self, name: &str) -> bool {
        self.trusted.iter().any(|(host, _)| host == name)
    }

    /// For what the resolver never sees: an address in place of a name, and the port of a trusted name.
    pub async fn check(&self, url: &Url) -> Result<(), String> {
        let host = url.host_str().unwrap_or_default();
        match reach::literal(host) {
            _ if self.trusts(url) => Ok(()),
            Some(address) => self.reach.check(address),
            None if self.trusts_host(host) => self.reach.resolve(host, 0).await.map(drop),
            None => Ok(()),
        }
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let reach = if self.trusts_host(name.as_str()) {
            Reach::Anywhere
        } else {
            self.reach
        };
        Box::pin(async move {
            let addresses: Addrs = Box::new(reach.resolve(name.as_str(), 0).await?.into_iter());
            Ok(addresses)
        })
    }
}
