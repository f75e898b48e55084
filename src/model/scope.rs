//! Where VMs are, and with what the auditor looks there.

use std::fmt;

use super::meta::NamespacedName;
use super::names::Provider;

/// A place that holds VMs. Its endpoint is the one that the cluster or the config gives for the provider and account.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub provider: Provider,
    /// The cloud entry, vCenter, resource group or project; empty where the credential decides.
    pub account: String,
    pub region: String,
}

impl Location {
    /// False only where the two are certainly different places.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let may_agree = |ours: &str, theirs: &str| {
            ours.is_empty() || theirs.is_empty() || ours.eq_ignore_ascii_case(theirs)
        };
        self.provider == other.provider
            && may_agree(&self.account, &other.account)
            && may_agree(&self.region, &other.region)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Credential {
    /// The namespace of the Machines that it serves.
    pub namespace: String,
    pub source: CredentialSource,
}

impl Credential {
    pub fn secret_in(&self, namespace: &str) -> Option<&str> {
        match &self.source {
            CredentialSource::Secret(name) if self.namespace == namespace => Some(name),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum CredentialSource {
    /// The auditor's own, from the config file.
    Own,
    /// A Secret in the Machines' namespace.
    Secret(String),
    /// A Machine points at it, but it is never read.
    SecretElsewhere(NamespacedName),
    /// Whatever serves one Cluster of the namespace.
    OfCluster(ClusterIdentity),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClusterIdentity {
    pub cluster: String,
    /// The name of the Secret or identity object.
    pub name: String,
    /// Other namespaces can use it too, so it reaches VMs that are not this one's.
    pub is_shared: bool,
}

/// One location as one credential sees it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    pub location: Location,
    pub credential: Credential,
}

impl Scope {
    pub fn identity(&self) -> Option<&ClusterIdentity> {
        match &self.credential.source {
            CredentialSource::OfCluster(identity) => Some(identity),
            _ => None,
        }
    }

    /// The one Cluster that it serves.
    pub fn cluster(&self) -> Option<NamespacedName> {
        Some(NamespacedName::new(
            &self.credential.namespace,
            &self.identity()?.cluster,
        ))
    }

    pub fn is_shared(&self) -> bool {
        self.identity().is_some_and(|identity| identity.is_shared)
    }
}

/// `provider/secret/account/region` without the empty parts, as reports name a scope.
impl fmt::Display for Scope {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.location.provider)?;
        match &self.credential.source {
            CredentialSource::Own => {}
            CredentialSource::Secret(name) => write!(out, "/{name}")?,
            CredentialSource::SecretElsewhere(path) => write!(out, "/{path}")?,
            CredentialSource::OfCluster(ClusterIdentity { cluster, name, .. }) => {
                write!(out, "/{}/{cluster}/{name}", self.credential.namespace)?
            }
        }
        for part in [&self.location.account, &self.location.region] {
            if !part.is_empty() {
                write!(out, "/{part}")?;
            }
        }
        Ok(())
    }
}
