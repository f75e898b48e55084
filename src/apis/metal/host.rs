//! Metal3's BareMetalHost. Its BMC's address is read only to keep it out of its error.

use std::net::{Ipv4Addr, Ipv6Addr};

use serde::Deserialize;

use crate::kube::meta::{Opt, RawObject, Side, Time};
use crate::model::{Api, Consumer, HOLD_ANNOTATION, HostError, HostStage, MetalHost, text};

const UNHEALTHY_ANNOTATIONS: [&str; 2] = ["capm3.metal3.io/unhealthy", "capi.metal3.io/unhealthy"];
const ERRORS_OF_THE_BMC: [&str; 3] = [
    "registration error",
    "provisioned registration error",
    "power management error",
];

pub type RawHost = RawObject<Spec, Status>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    online: Opt<bool>,
    automated_cleaning_mode: Opt<String>,
    disable_power_off: Opt<bool>,
    externally_provisioned: Opt<bool>,
    consumer_ref: Option<ConsumerRef>,
    bmc: Opt<Bmc>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Bmc {
    address: Opt<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ConsumerRef {
    api_version: Opt<String>,
    kind: Opt<String>,
    namespace: Opt<String>,
    name: Opt<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    operational_status: Opt<String>,
    error_type: Opt<String>,
    error_message: Side<String>,
    error_count: Side<u32>,
    powered_on: Opt<bool>,
    provisioning: Opt<Provisioning>,
    operation_history: Opt<History>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Provisioning {
    state: Opt<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct History {
    provision: Opt<Operation>,
    deprovision: Opt<Operation>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Operation {
    start: Time,
}

fn stage(state: &str) -> HostStage {
    match state {
        "unmanaged" => HostStage::Unmanaged,
        "available" | "ready" => HostStage::Available,
        "provisioning" => HostStage::Provisioning,
        "provisioned" => HostStage::Provisioned,
        "externally provisioned" => HostStage::ExternallyProvisioned,
        "deprovisioning" => HostStage::Deprovisioning,
        _ => HostStage::Other,
    }
}

impl ConsumerRef {
    fn into_model(self, own_namespace: &str) -> Consumer {
        let api = match (self.api_version.split('/').next(), self.kind.as_str()) {
            (Some("machine.openshift.io"), "Machine") => Some(Api::MachineApi),
            (Some("infrastructure.cluster.x-k8s.io"), "Metal3Machine") => Some(Api::ClusterApi),
            _ => None,
        };
        let namespace = if self.namespace.is_empty() {
            own_namespace
        } else {
            &self.namespace
        };
        Consumer {
            api,
            namespace: text::clip(namespace),
            kind: text::clip(&self.kind),
            name: text::clip(&self.name),
        }
    }
}

/// The name or the IP address in `redfish://user@[fd00::1]:443/path`, of which any other part may be missing.
fn host_in(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?']).next().unwrap_or(rest);
    let host = authority.rsplit('@').next().unwrap_or(authority);
    match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next().unwrap_or(bracketed),
        None if host.matches(':').count() > 1 => host,
        None => host.split(':').next().unwrap_or(host),
    }
}

/// Anywhere in the word, with or without brackets, a zone or a port.
fn has_ip(word: &str) -> bool {
    let is_v4 = |part: &str| part.trim_matches('.').parse::<Ipv4Addr>().is_ok();
    let is_v6 = |part: &str| {
        let part = part.strip_suffix(':').unwrap_or(part);
        let without_port = part.rsplit_once(':').map_or(part, |(address, _)| address);
        let has_digit = part.contains(|c: char| c.is_ascii_digit());
        has_digit
            && [part, without_port]
                .iter()
                .any(|text| text.parse::<Ipv6Addr>().is_ok())
    };
    word.split(|c: char| !c.is_ascii_digit() && c != '.')
        .any(is_v4)
        || word
            .split(|c: char| !c.is_ascii_hexdigit() && c != ':')
            .any(is_v6)
}

/// Any step can fail at the BMC, under an address that its name resolved to or an earlier one. So no IP address stays
/// in any error, and no URL in an error of the BMC itself.
fn without_bmc(words: &str, address: &str, is_of_the_bmc: bool) -> String {
    let bmc = host_in(address).to_ascii_lowercase();
    let names_it = |word: &str| !bmc.is_empty() && word.to_ascii_lowercase().contains(&bmc);
    let hide = |word| {
        if names_it(word) || (is_of_the_bmc && (has_ip(word) || word.contains("://"))) {
            "(the BMC)"
        } else if has_ip(word) {
            "(an address)"
        } else {
            word
        }
    };
    words
        .split_whitespace()
        .map(hide)
        .collect::<Vec<_>>()
        .join(" ")
}

impl Status {
    fn error(&self, bmc: &Bmc) -> Option<HostError> {
        let is_of_the_bmc = ERRORS_OF_THE_BMC.contains(&self.error_type.as_str());
        let has_error = !self.error_type.is_empty() || *self.operational_status == "error";
        // Older operators call a host with no BMC an error of registration.
        (has_error && stage(&self.provisioning.state) != HostStage::Unmanaged).then(|| HostError {
            kind: if self.error_type.is_empty() {
                "error".to_owned()
            } else {
                text::clip(&self.error_type)
            },
            words: text::whole(&without_bmc(
                &self.error_message,
                &bmc.address,
                is_of_the_bmc,
            )),
            count: *self.error_count,
            is_of_the_bmc,
        })
    }
}

impl RawHost {
    pub fn into_model(self) -> MetalHost {
        let Self {
            metadata,
            spec: Opt(spec),
            status,
        } = self;
        let has = |annotation: &str| metadata.annotations.contains_key(annotation);
        let is_reboot = |key: &&String| key.split('/').next() == Some("reboot.metal3.io");
        MetalHost {
            meta: metadata.meta(),
            stage: stage(&status.provisioning.state),
            stage_text: text::clip(&status.provisioning.state),
            error: status.error(&spec.bmc),
            consumer: spec
                .consumer_ref
                .map(|reference| reference.into_model(&metadata.namespace)),
            owners: metadata
                .owner_references
                .iter()
                .map(|owner| owner.name.clone())
                .collect(),
            wanted_on: *spec.online,
            is_wiped_between_uses: *spec.automated_cleaning_mode != "disabled"
                && !*spec.disable_power_off
                && !*spec.externally_provisioned,
            seen_on: *status.powered_on,
            hold: metadata.annotation(HOLD_ANNOTATION),
            is_paused: has("baremetalhost.metal3.io/paused"),
            is_detached: has("baremetalhost.metal3.io/detached")
                || *status.operational_status == "detached",
            is_delayed: *status.operational_status == "delayed",
            is_servicing: *status.operational_status == "servicing",
            is_marked_unhealthy: UNHEALTHY_ANNOTATIONS.into_iter().any(has),
            reboot_request: metadata.annotations.keys().find(is_reboot).cloned(),
            provisioning_began: status.operation_history.provision.start.0,
            deprovisioning_began: status.operation_history.deprovision.start.0,
            labels: metadata.labels.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_form_of_a_bmcs_address_stays_in_an_error() {
        for (address, shown) in [
            ("192.0.2.9", "192.0.2.9:623"),
            ("ipmi://192.0.2.9:6230", "(192.0.2.9)"),
            (
                "redfish-virtualmedia+https://admin@BMC-1.example.com/redfish/v1",
                "https://bmc-1.example.com/redfish",
            ),
            ("idrac://[fd00::9]:443/x", "[fd00::9]:443"),
            ("fd00::9", "fd00::9"),
        ] {
            assert_eq!(
                without_bmc(&format!("POST {shown} failed"), address, false),
                "POST (the BMC) failed"
            );
        }
        assert_eq!(
            without_bmc("dial 192.0.2.7:443: no", "bmc.example.com", true),
            "dial (the BMC) no"
        );
        for shown in [
            "https://192.0.2.1/redfish/v1",
            "[fd00:9::7]:623",
            "host='fd00:9::7',",
            "fd00:9::7:",
            "https://[fe80::1%25eth0]/x",
            "2001:db8:0:0:0:0:0:7:623",
        ] {
            let hidden = without_bmc(&format!("at {shown} no"), "bmc.example.com", false);
            assert_eq!(hidden, "at (an address) no");
        }
        let plain = "GET http://images.example.com/os at 10:42:07 by ironic::agent: 404";
        assert_eq!(without_bmc(plain, "", false), plain);
    }
}
