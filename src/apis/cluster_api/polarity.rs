//! Which way a condition points, by the shape of its name. Providers make up their own, so no list could have them all.

use crate::kube::meta::Condition;
use crate::model::{Statement, names_a_failure, words_of};

/// A condition that is named after one of these is true while something is going on, or has been asked for.
const EVENTS: [&str; 15] = [
    "Paused",
    "Suspended",
    "Hibernated",
    "Down",
    "Deprecated",
    "Enabled",
    "Active",
    "Required",
    "Requested",
    "Started",
    "Rollout",
    "Interruptible",
    "Restored",
    "Computed",
    "Remediated",
];
/// A condition that ends with one of these is true while something is wrong.
const FAULTS: [&str; 11] = [
    "Failing",
    "Pressure",
    "Unavailable",
    "Unreachable",
    "Conflict",
    "Expired",
    "Missing",
    "Lost",
    "Invalid",
    "Throttled",
    "Drifted",
];

/// Reasons for which a condition that is false is no fault.
const MEANT: [&str; 5] = [
    "AsExpected",
    "NotApplicable",
    "NotRequired",
    "NotConfigured",
    "Disabled",
];

enum Polarity {
    /// `Ready`, `EtcdClusterHealthy`, `NoDiskPressure`
    GoodIfTrue,
    /// `Degraded`, `RateLimitExceeded`
    BadIfTrue,
    /// `ScalingUp`, `AutoscalingEnabled`
    Activity,
}

fn polarity(topic: &str) -> Polarity {
    let (first, last) = (words_of(topic).next(), words_of(topic).last());
    let last = last.unwrap_or_default();
    let is_ongoing = |word: &str| word.ends_with("ing") && word != "Running";
    let is_a_state = ["Ready", "Available", "Healthy", "Succeeded"].contains(&last);
    let is_an_activity = EVENTS.contains(&last)
        || is_ongoing(last)
        || first.is_some_and(is_ongoing)
        || topic.ends_with("InProgress");
    if is_a_state || first == Some("No") {
        Polarity::GoodIfTrue
    } else if names_a_failure(topic) || FAULTS.contains(&last) {
        Polarity::BadIfTrue
    } else if is_an_activity {
        Polarity::Activity
    } else {
        Polarity::GoodIfTrue
    }
}

/// What a condition says is wrong, awaited or under way. None if it says that all is well.
pub fn statement_of(condition: &Condition) -> Option<Statement> {
    let topic = condition.r#type.as_str();
    // The first are for a rollout to end, and the second are about a hosted cluster's own operators.
    let is_of_others = topic.ends_with("UpToDate") || topic.starts_with("ClusterVersion");
    let is_blocked = condition.message.contains(" blocked");
    let is_aside = match polarity(topic) {
        Polarity::GoodIfTrue
            if condition.is_true() || MEANT.contains(&condition.reason.as_str()) =>
        {
            return None;
        }
        // Many conditions are unknown on a cluster that is well, for want of anything to judge.
        Polarity::GoodIfTrue => {
            is_of_others
                || !(condition.is_false() || topic == "Ready" || topic.ends_with("Healthy"))
        }
        Polarity::BadIfTrue if condition.is_true() => is_of_others,
        Polarity::Activity if condition.is_false() && names_a_failure(&condition.reason) => {
            is_of_others
        }
        Polarity::Activity
            if is_blocked
                || (condition.is_true()
                    && !topic.ends_with("Enabled")
                    && !topic.ends_with("Active")) =>
        {
            true
        }
        Polarity::BadIfTrue | Polarity::Activity => return None,
    };
    let said = condition.statement();
    let is_wait = said.is_wait || (is_aside && !is_blocked && !names_a_failure(&said.code));
    Some(Statement {
        is_aside,
        is_wait,
        ..said
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_condition_is_a_complaint_by_its_shape_and_its_status() {
        for (topic, status, reason, is_complaint) in [
            (
                "EtcdClusterHealthyCondition",
                "False",
                "EtcdClusterUnhealthy",
                true,
            ),
            ("DiskEncrypted", "False", "KeyMissing", true),
            ("VMRunning", "False", "Stopped", true),
            ("DrainingSucceeded", "False", "Draining", true),
            ("Degraded", "True", "NoReadyMachines", true),
            ("RateLimitExceeded", "True", "", true),
            ("EKSControlPlaneUpdating", "False", "UpdateFailed", true),
            ("Ready", "Unknown", "Waiting", true),
            ("Degraded", "False", "", false),
            ("ScalingUp", "True", "ScalingUp", false),
            ("EKSControlPlaneCreating", "False", "created", false),
            ("AutoscalingEnabled", "False", "", false),
            ("ClusterSizeTransitionPending", "False", "", false),
            ("AllMachinesReady", "False", "AsExpected", false),
            ("ExternalDNSReachable", "Unknown", "StatusUnknown", false),
            ("MachinesUpToDate", "False", "NotUpToDate", false),
            (
                "ClusterVersionSucceeding",
                "False",
                "ClusterOperatorsNotAvailable",
                false,
            ),
            ("EtcdMemberHealthy", "Unknown", "ConnectionDown", false),
        ] {
            let condition =
                serde_json::from_value(json!({"type": topic, "status": status, "reason": reason}));
            let said = statement_of(&condition.unwrap());
            assert_eq!(
                said.is_some_and(|said| said.is_complaint()),
                is_complaint,
                "{topic}={status}"
            );
        }
    }
}
