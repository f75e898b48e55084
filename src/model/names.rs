//! The names of checks, causes, ages and clouds. Reports and stored files use them, so none may change.
//!
//! A check or an adapter declares its own. Only those that several files need are here.

use std::fmt;

use jiff::SignedDuration;

use super::time::{hours, minutes};

macro_rules! names {
    ($($name:ident),+) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub struct $name(pub &'static str);

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.pad(self.0)
            }
        }
    )+};
}

names!(Check, Cause, Provider);

/// How long something must last before it counts. The config file can set each by its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Age {
    pub name: &'static str,
    pub default: SignedDuration,
    /// For the manual, unless it is simply the age at which its check reports.
    pub note: &'static str,
}

impl fmt::Display for Age {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name)
    }
}

impl Age {
    pub const fn new(name: &'static str, default: SignedDuration) -> Self {
        let note = "";
        Self {
            name,
            default,
            note,
        }
    }

    pub const fn noting(self, note: &'static str) -> Self {
        Self { note, ..self }
    }

    pub const INSTANCE_LOST: Self = Self::new("instance-lost", minutes(5));
    pub const CONTROLLER_DOWN: Self = Self::new("controller-down", minutes(10));
    pub const OUT_OF_SERVICE: Self = Self::new("out-of-service", minutes(5))
        .noting("for which a Node must have been unreachable before that fix");
    pub const STUCK_DELETING: Self =
        Self::new("stuck-deleting", minutes(15)).noting("which `--deleting-after` sets too");
    pub const INSTANCE_DOWN: Self = Self::new("instance-down", minutes(15));
    pub const ORPHAN_NODE: Self = Self::new("orphan-node", minutes(15));
    pub const CREATE_IN_FLIGHT: Self = Self::new("create-in-flight", minutes(15))
        .noting("before which a Machine with no VM id never counts as having no VM");
    pub const STUCK_PROVISIONING: Self = Self::new("stuck-provisioning", minutes(20));
    pub const NEVER_JOINED: Self =
        Self::new("never-joined", minutes(30)).noting("for a Machine that has never had a Node");
    pub const ORPHAN_INFRA_MACHINE: Self = Self::new("orphan-infra-machine", minutes(30));
    pub const WAITING_WARNING: Self = Self::new("waiting-warning", hours(1))
        .noting("after which a deliberate wait, such as a pause, a hook or a drain, is a warning");
    pub const UPDATE_REBOOT: Self =
        Self::new("update-reboot", hours(1)).noting("while an update is rebooting the Node");
    pub const HOST_PROVISIONING: Self = Self::new("host-provisioning", minutes(90))
        .noting("on bare metal, while the host has no error");
    pub const WAITING_CRITICAL: Self = Self::new("waiting-critical", hours(4))
        .noting("the longest that a deliberate wait is excused; a deletion is then critical");
    pub const DELETE_ORPHAN: Self = Self::new("delete-orphan", hours(24))
        .noting("for which an orphan must have been stopped before that fix");
}

impl Check {
    pub const STUCK_DELETING: Self = Self("stuck-deleting");
    pub const FALSELY_FAILED: Self = Self("falsely-failed");
    pub const FAILED: Self = Self("failed");
    pub const INSTANCE_LOST: Self = Self("instance-lost");
    pub const STUCK_PROVISIONING: Self = Self("stuck-provisioning");
    pub const NODE_MISSING: Self = Self("node-missing");
    pub const INSTANCE_DOWN: Self = Self("instance-down");
    pub const STATE_STALE: Self = Self("state-stale");
    pub const ORPHAN_NODE: Self = Self("orphan-node");
    pub const ORPHAN_INSTANCE: Self = Self("orphan-instance");
    pub const LEAKED_RESOURCE: Self = Self("leaked-resource");
    pub const CLOUD_UNREADABLE: Self = Self("cloud-unreadable");
    pub const CONTROLLER_DOWN: Self = Self("controller-down");
    pub const OUTAGE: Self = Self("outage");
    pub const CLUSTER_STUCK: Self = Self("cluster-stuck");
    pub const MACHINESET_SHORT: Self = Self("machineset-short");
    pub const NODE_NOT_READY: Self = Self("node-not-ready");
}

impl Cause {
    pub const PAUSED: Self = Self("paused");
    pub const FOREIGN_FINALIZER: Self = Self("foreign-finalizer");
    pub const INVALID_MACHINE: Self = Self("invalid-machine");
    pub const PRE_DRAIN_HOOK: Self = Self("pre-drain-hook");
    pub const DRAIN_BLOCKED: Self = Self("drain-blocked");
    pub const PRE_TERMINATE_HOOK: Self = Self("pre-terminate-hook");
    pub const INSTANCE_GONE: Self = Self("instance-gone");
    pub const VOLUMES_ATTACHED: Self = Self("volumes-attached");
    pub const FOREIGN_DISK: Self = Self("foreign-disk");
    pub const INSTANCE_UNRECORDED: Self = Self("instance-unrecorded");
    pub const NODE_MISSING: Self = Self("node-missing");
    pub const INSTANCE_REMAINS: Self = Self("instance-remains");
    pub const UNVERIFIED: Self = Self("unverified");
    pub const INSTANCE_RUNNING: Self = Self("instance-running");
    pub const INSTANCE_DOWN: Self = Self("instance-down");
    pub const INSTANCE_BUILDING: Self = Self("instance-building");
    pub const IDLE: Self = Self("idle");
    pub const STOPPED: Self = Self("stopped");
    pub const CREDENTIALS: Self = Self("credentials");
    pub const UNREACHABLE: Self = Self("unreachable");
    pub const THROTTLED: Self = Self("throttled");
    pub const INCOMPLETE: Self = Self("incomplete");
    pub const UNPROVEN: Self = Self("unproven");
    pub const CONTROLLER_IDLE: Self = Self("controller-idle");
    pub const HOST_CLEANING_FAILED: Self = Self("host-cleaning-failed");
    pub const BMC_UNREACHABLE: Self = Self("bmc-unreachable");
    pub const HOST_DEPROVISIONING: Self = Self("host-deprovisioning");
    pub const HOST_DETACHED: Self = Self("host-detached");
    pub const HOST_PAUSED: Self = Self("host-paused");
    pub const HOST_DELAYED: Self = Self("host-delayed");
    pub const HOST_ERROR: Self = Self("host-error");
    pub const HOST_REPLACED: Self = Self("host-replaced");
    pub const HOST_GONE: Self = Self("host-gone");
    pub const HOST_REASSIGNED: Self = Self("host-reassigned");
}
