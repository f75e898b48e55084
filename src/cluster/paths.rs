//! Where each kind lives in the API.

use std::fmt::Write;

use super::Document;
use crate::model::Source;

/// A group's versions that the auditor understands, newest first.
pub struct Home {
    pub group: &'static str,
    pub versions: &'static [&'static str],
    pub plural: &'static str,
}

pub fn home_of(source: Source) -> Home {
    let (group, versions, plural): (_, &[&str], _) = match source {
        Source::Machines => ("machine.openshift.io", &["v1beta1"], "machines"),
        Source::HealthChecks => ("machine.openshift.io", &["v1beta1"], "machinehealthchecks"),
        Source::ClusterApiMachines => ("cluster.x-k8s.io", &["v1beta2", "v1beta1"], "machines"),
        Source::Clusters => ("cluster.x-k8s.io", &["v1beta2", "v1beta1"], "clusters"),
        Source::InfraMachines => ("infrastructure.cluster.x-k8s.io", &[], ""),
        Source::IpClaims => ("ipam.cluster.x-k8s.io", &["v1beta2", "v1beta1", "v1alpha1"], "ipaddressclaims"),
        Source::Infrastructure => ("config.openshift.io", &["v1"], "infrastructures"),
        Source::ClusterVersion => ("config.openshift.io", &["v1"], "clusterversions"),
        Source::Nodes => ("", &["v1"], "nodes"),
        Source::Pods => ("", &["v1"], "pods"),
        Source::Events => ("", &["v1"], "events"),
        Source::Namespace => ("", &["v1"], "namespaces"),
        Source::PersistentVolumes => ("", &["v1"], "persistentvolumes"),
        Source::Controller => ("apps", &["v1"], "deployments"),
        Source::Budgets => ("policy", &["v1", "v1beta1"], "poddisruptionbudgets"),
        Source::VolumeAttachments => ("storage.k8s.io", &["v1"], "volumeattachments"),
        Source::Csrs => ("certificates.k8s.io", &["v1", "v1beta1"], "certificatesigningrequests"),
    };
    Home { group, versions, plural }
}

/// `api_version` as an object states it: `v1` or `group/version`.
pub fn collection(api_version: &str, namespace: &str, plural: &str) -> String {
    let root = match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escape(group), escape(version)),
        None => format!("/api/{}", escape(api_version)),
    };
    match namespace {
        "" => format!("{root}/{}", escape(plural)),
        _ => format!("{root}/namespaces/{}/{}", escape(namespace), escape(plural)),
    }
}

pub fn item(api_version: &str, namespace: &str, plural: &str, name: &str) -> String {
    format!("{}/{}", collection(api_version, namespace, plural), escape(name))
}

impl Document {
    /// Its API version and plural.
    pub(super) fn home(self) -> (&'static str, &'static str) {
        match self {
            Self::ConfigMap => ("v1", "configmaps"),
            Self::Event => ("v1", "events"),
            Self::Namespace => ("v1", "namespaces"),
            Self::Lease => ("coordination.k8s.io/v1", "leases"),
        }
    }
}

/// One path segment or query value, whatever a Machine put in it.
pub fn escape(text: &str) -> String {
    let is_only_dots = text.bytes().all(|byte| byte == b'.');
    text.bytes().fold(String::new(), |mut escaped, byte| {
        if byte.is_ascii_alphanumeric() || byte == b'-' || (byte == b'.' && !is_only_dots) {
            escaped.push(char::from(byte));
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
        escaped
    })
}
