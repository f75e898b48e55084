//! Bare-metal hosts. One outlives its Machine and is used again, and an absent record never proves that a server is off.

use jiff::Timestamp;

use super::api::Api;
use super::labels::Labels;
use super::meta::Meta;
use super::report::Object;
use super::selector::Selector;
use super::vocabulary::ObjectKind;

/// A BareMetalHost, without the address or the credentials of its BMC.
#[derive(Debug, Clone, Default)]
pub struct MetalHost {
    pub meta: Meta,
    pub labels: Labels,
    pub stage: HostStage,
    /// The stage in its operator's own words.
    pub stage_text: String,
    pub error: Option<HostError>,
    pub consumer: Option<Consumer>,
    /// The names of the objects whose deletion would delete it too.
    pub owners: Vec<String>,
    pub wanted_on: bool,
    /// Its settings have a deprovisioning wipe its disks and switch it off.
    pub is_wiped_between_uses: bool,
    /// As last seen. [`Self::power`] says whether to believe it.
    pub seen_on: bool,
    pub hold: Option<String>,
    pub is_paused: bool,
    pub is_detached: bool,
    /// It waits for one of the slots in which hosts are provisioned.
    pub is_delayed: bool,
    pub is_servicing: bool,
    /// It is marked so that no Machine will pick it.
    pub is_marked_unhealthy: bool,
    /// The annotation that keeps it off, or reboots it.
    pub reboot_request: Option<String>,
    pub provisioning_began: Option<Timestamp>,
    pub deprovisioning_began: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum HostStage {
    /// It has no BMC that its operator can use.
    Unmanaged,
    Available,
    Provisioning,
    Provisioned,
    ExternallyProvisioned,
    Deprovisioning,
    /// On its way in or out: registering, inspecting, deleting and the like.
    #[default]
    Other,
}

#[derive(Debug, Clone, Default)]
pub struct HostError {
    pub kind: String,
    pub words: String,
    pub count: u32,
    /// Its operator cannot register it, or cannot read or set its power.
    pub is_of_the_bmc: bool,
}

/// What has taken a host. Like its controllers, the auditor compares these and no UID.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Consumer {
    /// None for what is no Machine's, such as a reservation.
    pub api: Option<Api>,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

/// What a Machine on bare metal says of its host, which is always in its own namespace.
#[derive(Debug, Clone, Default)]
pub struct HostClaim {
    pub name: Option<String>,
    pub uid: Option<String>,
    /// The hosts that it could take. None where that was not read.
    pub selector: Option<Selector>,
    /// Its controller is turning the host off and on, and deletes the Node meanwhile.
    pub is_in_remediation: bool,
}

impl MetalHost {
    pub fn object(&self) -> Object {
        Object::of(ObjectKind::Host, &self.meta)
    }

    /// Whether it is on. None while nothing is asking its BMC.
    pub fn power(&self) -> Option<bool> {
        let is_polled = matches!(
            self.stage,
            HostStage::Available | HostStage::Provisioned | HostStage::ExternallyProvisioned
        );
        let is_frozen = self.is_paused || self.is_detached;
        let is_unreachable = self.error.as_ref().is_some_and(|error| error.is_of_the_bmc);
        (is_polled && !is_frozen && !is_unreachable).then_some(self.seen_on)
    }

    /// A Metal3Remediation keeps it off, until it has deleted the Node.
    pub fn is_remediated(&self) -> bool {
        let request = self.reboot_request.as_deref().unwrap_or_default();
        request.starts_with("reboot.metal3.io/metal3-remediation-")
    }

    pub fn is_in_service(&self) -> bool {
        matches!(
            self.stage,
            HostStage::Provisioned | HostStage::ExternallyProvisioned | HostStage::Unmanaged
        )
    }

    /// Its stage, its power and whatever freezes them.
    pub fn state_text(&self) -> String {
        let power = match self.power() {
            Some(true) => "on",
            Some(false) => "off",
            None => "power unknown",
        };
        let stage = if self.stage_text.is_empty() {
            "new"
        } else {
            &self.stage_text
        };
        let marks = [
            (self.error.is_some(), "in error"),
            (self.is_paused, "paused"),
            (self.is_detached, "detached"),
            (self.is_delayed, "delayed"),
            (self.is_servicing, "being serviced"),
        ];
        let marks = marks
            .into_iter()
            .filter(|(is_set, _)| *is_set)
            .map(|(_, mark)| mark);
        [stage, power]
            .into_iter()
            .chain(marks)
            .collect::<Vec<_>>()
            .join(", ")
    }
}
