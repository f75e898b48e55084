//! The stored forms of a bare-metal host, and of a Machine's claim to one.

use super::objects::{Meta, Selector};
use crate::formats::stored::{stored_enum, stored_struct};
use crate::model::{self, Api, Labels, Timestamp};

stored_struct!(MetalHost for model::MetalHost {
    meta: Meta,
    labels: Labels,
    stage: HostStage,
    stage_text: String,
    error: Option<HostError>,
    consumer: Option<Consumer>,
    owners: Vec<String>,
    wanted_on: bool,
    is_wiped_between_uses: bool,
    seen_on: bool,
    #[serde(default)]
    hold: Option<String>,
    is_paused: bool,
    is_detached: bool,
    is_delayed: bool,
    is_servicing: bool,
    #[serde(rename = "isShunned")]
    is_marked_unhealthy: bool,
    reboot_request: Option<String>,
    provisioning_began: Option<Timestamp>,
    deprovisioning_began: Option<Timestamp>,
});

stored_enum!(HostStage for model::HostStage {
    Unmanaged,
    Available,
    Provisioning,
    Provisioned,
    ExternallyProvisioned,
    Deprovisioning,
    Other,
});

stored_struct!(HostError for model::HostError {
    kind: String,
    words: String,
    count: u32,
    is_of_the_bmc: bool,
});

stored_struct!(Consumer for model::Consumer {
    api: Option<Api>,
    kind: String,
    namespace: String,
    name: String,
});

stored_struct!(HostClaim for model::HostClaim {
    name: Option<String>,
    uid: Option<String>,
    selector: Option<Selector>,
    is_in_remediation: bool,
});
