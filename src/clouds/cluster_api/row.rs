//! What the table holds for each provider.

use futures::future::LocalBoxFuture;
use serde_json::Value;

use super::finder::{Finder, Login};
use crate::model::{CloudError, Infrastructure, Provider, Site, VmFacts, text};

pub struct Row {
    /// Of its infrastructure machine.
    pub kind: &'static str,
    /// The kind to which that one leaves the VM, if it does.
    pub leaf: Option<&'static str>,
    /// The only ones that the auditor ever takes off those two.
    pub finalizers: &'static [&'static str],
    /// What it holds its leaf's IPAddressClaims with.
    pub claim_finalizer: Option<&'static str>,
    /// Where either object records the VM's id, beside its providerID.
    pub id_fields: &'static [&'static str],
    /// The fields of either object's spec that take the place of the cluster's.
    pub site_fields: &'static [&'static str],
    pub describe: fn(&Described<'_>) -> Result<VmFacts, String>,
    pub cloud: Option<CloudRow>,
}

pub struct CloudRow {
    pub provider: Provider,
    /// The kinds whose spec can be a cluster's site, and the fields that are.
    pub site_kinds: &'static [&'static str],
    pub site_fields: &'static [&'static str],
    /// A Machine's own fields are a whole site if they have this one.
    pub sufficient_field: Option<&'static str>,
    pub controller_namespace: &'static str,
    /// Its account is an entry of the credentials, or an endpoint, so a namespace may not choose it.
    pub is_account_in_login: bool,
    /// The group and the resource of its VMs, if they are Kubernetes objects.
    pub vm_resource: Option<(&'static str, &'static str)>,
    pub place: fn(&Site) -> Place,
    pub log_in:
        for<'a> fn(&'a Finder<'a>, &'a Site) -> LocalBoxFuture<'a, Result<Login, CloudError>>,
}

/// An infrastructure machine or a leaf.
pub struct Described<'a> {
    pub is_leaf: bool,
    pub namespace: &'a str,
    pub name: &'a str,
    pub uid: &'a str,
    /// The name of the object that owns it.
    pub owner: &'a str,
    pub id: Option<&'a str>,
    pub spec: &'a Value,
}

/// What a site says without any other object being read.
#[derive(Default)]
pub struct Place {
    pub account: String,
    pub region: String,
    /// The name of the Secret or identity. Empty for the controller's own.
    pub identity: String,
    /// The cluster's name in its VMs' marks, if that is not the Cluster's.
    pub mark: Option<String>,
    pub infrastructure: Infrastructure,
}

/// As long as a bundle of a few certificates.
const LONGEST_FIELD: usize = 32 << 10;

/// The fields at these dotted paths that say anything.
pub fn site_of(spec: &Value, paths: &[&str]) -> Site {
    let field = |path: &&str| {
        let text = match spec.pointer(&format!("/{}", path.replace('.', "/")))? {
            Value::String(text) => text.clone(),
            value @ (Value::Number(_) | Value::Bool(_)) => value.to_string(),
            _ => return None,
        };
        Some((
            (*path).to_owned(),
            text::non_empty(Some(text)).filter(|value| value.len() <= LONGEST_FIELD)?,
        ))
    };
    paths.iter().filter_map(field).collect()
}

/// Empty when missing.
pub fn field<'s>(site: &'s Site, path: &str) -> &'s str {
    site.get(path).map_or("", String::as_str)
}

/// The facts of a VM that has this very name.
pub fn named(name: &str) -> VmFacts {
    VmFacts {
        alias: Some(name.to_owned()),
        is_alias_exact: true,
        ..VmFacts::default()
    }
}
