//! The clouds: what a Machine says about its VM (`facts`), and how to ask the cloud (`api`).

mod access;
mod aws;
mod azure;
mod cloud;
pub mod exports;
mod fields;
mod gcp;
mod http;
mod nutanix;
mod openstack;
mod ovirt;
pub mod reader;
mod session;
mod tags;
mod token_file;
mod vsphere;
mod wait;
mod xml;

use std::sync::Arc;

use serde_json::Value;

pub use access::Access;
pub use cloud::{Cloud, Page};
pub use fields::Fields;
pub use http::{Meter, install_tls};

use crate::model::{Infrastructure, Provider, State, Trouble, VmFacts};

pub type Opened = Result<Arc<dyn Cloud>, Trouble>;

pub struct Row {
    pub provider: Provider,
    /// As Infrastructure's `platformStatus.type` spells it. It also starts the providerSpec's kind.
    pub platform: &'static str,
    scheme: &'static str,
    pub default_secret: &'static str,
    /// The VM's id, from what follows `scheme://` in a providerID.
    vm_id: fn(&str) -> Option<String>,
    /// The account and region that a VM's id reveals, if any.
    pub place_of: fn(&str) -> (String, String),
    pub state: fn(&str) -> State,
    pub facts: fn(&Fields<'_>) -> Result<VmFacts, String>,
    /// The endpoints and places in Infrastructure's `platformSpec` and `platformStatus`.
    pub infrastructure: fn(&Value, &Value) -> Infrastructure,
    /// Builds a client. It logs in at its first request.
    pub open: fn(&Access) -> Opened,
}

static TABLE: [&Row; 7] =
    [&aws::ROW, &azure::ROW, &gcp::ROW, &openstack::ROW, &vsphere::ROW, &nutanix::ROW, &ovirt::ROW];

pub fn row(provider: Provider) -> Option<&'static Row> {
    TABLE.into_iter().find(|row| row.provider == provider)
}

/// The row for a platform's name, or for a providerSpec's kind.
pub fn row_named(name: &str) -> Option<&'static Row> {
    let name = name.to_ascii_lowercase();
    TABLE.into_iter().find(|row| name.starts_with(&row.platform.to_ascii_lowercase()))
}

/// A providerID's cloud and VM id. For a cloud with no row, the id is all that follows the scheme.
pub fn split_provider_id(provider_id: &str) -> (Option<&'static Row>, Option<String>) {
    let provider_id = provider_id.trim().to_ascii_lowercase();
    let (scheme, rest) = provider_id.split_once("://").unwrap_or(("", &provider_id));
    match TABLE.into_iter().find(|row| row.scheme == scheme) {
        Some(row) => (Some(row), (row.vm_id)(rest)),
        None => (None, Some(rest.trim_matches('/').to_owned()).filter(|id| !id.is_empty())),
    }
}

fn last_segment(path: &str) -> Option<String> {
    path.rsplit('/').next().filter(|id| !id.is_empty()).map(str::to_owned)
}

fn nothing_in_infrastructure(_spec: &Value, _status: &Value) -> Infrastructure {
    Infrastructure::default()
}

fn no_place(_id: &str) -> (String, String) {
    Default::default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_provider_has_a_row() {
        assert!(Provider::VARIANTS.iter().all(|provider| row(*provider).is_some()));
    }

    #[test]
    fn provider_ids_of_every_release_give_the_vm_id() {
        let vm = "/subscriptions/s/resourcegroups/g/providers/microsoft.compute/virtualmachines/w1";
        for (provider_id, expected) in [
            ("aws:///us-east-1a/i-0A1", Some("i-0a1")),
            ("aws:////i-0a1", Some("i-0a1")),
            ("aws:///us-east-1a/", None),
            ("aws:///us-east-1a", None),
            ("azure:///subscriptions/S/resourceGroups/G/providers/Microsoft.Compute/virtualMachines/w1", Some(vm)),
            ("azure:////subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/W1", Some(vm)),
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
            assert_eq!(split_provider_id(provider_id).1.as_deref(), expected, "{provider_id}");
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
