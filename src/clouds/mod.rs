//! The clouds: what a Machine says about its VM (`facts`), and how to ask the cloud (`api`).

mod access;
mod adapter;
pub mod aws;
mod azure;
mod cloud;
mod cluster_api;
mod export_format;
mod fields;
mod gcp;
mod http;
mod ini;
mod kubevirt;
mod meter;
mod nutanix;
mod openstack;
mod ovirt;
pub mod reader;
mod resolver;
mod session;
mod tags;
mod tls;
mod token_file;
mod vsphere;
mod xml;

pub use access::{Access, Tenant};
pub use adapter::Adapter;
pub use cloud::{Cloud, DeleteRight, Opened, Page, Resources, VmActor, VmLister};
pub use cluster_api::finder::{Finder, GIVE_OWN, INFRASTRUCTURE_GROUP, Login};
pub use cluster_api::row::{CloudRow, Described, Place, Row, site_of};
pub use export_format::{ExportedVm, Format};
pub use fields::{Fields, id_from};
pub use meter::Meter;
pub use tls::install_tls;

use crate::model::{CloudError, NativeState, Provider, parse_among};

static TABLE: &[&Adapter] = &[
    &aws::ADAPTER,
    &azure::ADAPTER,
    &gcp::ADAPTER,
    &openstack::ADAPTER,
    &vsphere::ADAPTER,
    &nutanix::ADAPTER,
    &ovirt::ADAPTER,
    &kubevirt::ADAPTER,
];

pub fn adapters() -> impl Iterator<Item = &'static Adapter> + Clone {
    TABLE.iter().copied()
}

pub fn adapter(provider: Provider) -> Option<&'static Adapter> {
    adapters().find(|adapter| adapter.provider == provider)
}

impl std::str::FromStr for Provider {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        parse_among(name, adapters().map(|adapter| adapter.provider))
    }
}

impl<'de> serde::Deserialize<'de> for Provider {
    fn deserialize<D: serde::Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let name = String::deserialize(json)?;
        name.parse().map_err(serde::de::Error::custom)
    }
}

pub fn open(access: &Access) -> Opened {
    let adapter = adapter(access.scope.location.provider)
        .ok_or_else(|| CloudError::credentials("there is no adapter for it"))?;
    (adapter.open)(access)
}

/// For a file, which does not say whose word it is.
pub fn native_state_of_any(word: &str) -> NativeState {
    let readings = adapters().map(|adapter| adapter.power.read(word));
    readings.max_by_key(|state| state.power).unwrap_or_default()
}

/// The group and the resource of a cloud's VMs, if they are Kubernetes objects.
pub fn vm_resource(provider: Provider) -> Option<(&'static str, &'static str)> {
    let row = adapter(provider)?.cluster_api.as_ref()?;
    row.cloud.as_ref()?.vm_resource
}

/// The adapter for a platform's name, or for a providerSpec's kind.
pub fn adapter_named(name: &str) -> Option<&'static Adapter> {
    let name = name.to_ascii_lowercase();
    adapters().find(|adapter| name.starts_with(&adapter.platform.to_ascii_lowercase()))
}

/// A providerID's cloud and VM id. For a cloud with no adapter, the id is all that follows the scheme.
pub fn split_provider_id(provider_id: &str) -> (Option<&'static Adapter>, Option<String>) {
    if provider_id == crate::model::MASKED_ID {
        return (None, None);
    }
    let provider_id = provider_id.trim().to_ascii_lowercase();
    let (scheme, rest) = provider_id.split_once("://").unwrap_or(("", &provider_id));
    match adapters().find(|adapter| adapter.scheme == scheme) {
        Some(adapter) => (Some(adapter), (adapter.vm_id)(rest)),
        None => (
            None,
            Some(rest.trim_matches('/').to_owned()).filter(|id| !id.is_empty()),
        ),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::State;

    /// Or a snapshot would not replay as it was taken.
    #[test]
    fn a_word_for_a_stopped_vm_means_the_same_in_a_file_as_in_its_cloud() {
        let words =
            adapters().flat_map(|adapter| [adapter.power.off, adapter.power.stopping].concat());
        for word in words {
            for adapter in adapters().filter(|adapter| (adapter.state)(word) == State::Stopped) {
                assert_eq!(adapter.power.read(word), native_state_of_any(word));
            }
        }
    }

    #[test]
    fn provider_ids_of_every_release_give_the_vm_id() {
        let vm = "/subscriptions/s/resourcegroups/g/providers/microsoft.compute/virtualmachines/w1";
        for (provider_id, expected) in [
            ("aws:///us-east-1a/i-0A1", Some("i-0a1")),
            ("aws:////i-0a1", Some("i-0a1")),
            ("aws:///us-east-1a/", None),
            ("aws:///us-east-1a", None),
            (
                "azure:///subscriptions/S/resourceGroups/G/providers/Microsoft.Compute/virtualMachines/w1",
                Some(vm),
            ),
            (
                "azure:////subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/W1",
                Some(vm),
            ),
            ("gce://p/us-central1-a/w1", Some("p/us-central1-a/w1")),
            ("gce://p//w1", None),
            ("openstack:///AB-12", Some("ab-12")),
            ("openstack://regionOne/ab-12", Some("ab-12")),
            ("vsphere://AB-12", Some("ab-12")),
            ("nutanix://ab-12", Some("ab-12")),
            ("ovirt://ab-12", Some("ab-12")),
            ("AB-12", Some("ab-12")),
            ("baremetalhost:///ns/host/uid", Some("ns/host/uid")),
            ("", None),
        ] {
            assert_eq!(
                split_provider_id(provider_id).1.as_deref(),
                expected,
                "{provider_id}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]
        #[test]
        fn no_provider_id_gives_an_empty_vm_id(text in "(aws|azure|gce|openstack|x)?(://)?[/a-zA-Zé .-]{0,20}") {
            prop_assert_ne!(split_provider_id(&text).1, Some(String::new()));
        }
    }
}
