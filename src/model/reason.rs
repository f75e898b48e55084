//! Tells the kind of trouble from an error's text.

use super::reason_signs::{CAUSES, FAILED_CALLS, FAILED_STEPS, NOT_THE_CLOUD};
use super::vocabulary::Reason;

impl Reason {
    /// The reason that a message shows, and the byte at which it does.
    pub fn find_in(message: &str) -> Option<(Self, usize)> {
        let message = message.to_ascii_lowercase();
        let called_the_cloud = !NOT_THE_CLOUD.iter().any(|word| message.contains(word));
        let calls = if called_the_cloud { FAILED_CALLS } else { &[] };
        CAUSES
            .iter()
            .chain(calls)
            .chain(FAILED_STEPS)
            .find_map(|(reason, signs)| {
                let places = signs.iter().filter_map(|sign| find_sign(&message, sign));
                Some((*reason, places.min()?))
            })
            .or_else(|| Self::of_status_in(&message).filter(|_| called_the_cloud))
    }

    /// It can keep a host from being made, and never from being deleted.
    pub fn is_about_creation(self) -> bool {
        !self.stops_a_controller() && !matches!(self, Self::HostDown | Self::InUse)
    }

    pub fn stops_a_controller(self) -> bool {
        matches!(self, Self::Credentials | Self::Spec | Self::CloudBusy)
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Credentials => {
                "The controller's Secret is missing, or the cloud refuses its login or lacks a permission for it."
            }
            Self::Quota => "The account has reached one of its limits.",
            Self::Capacity => "The cloud has no room for such a VM just now.",
            Self::Spec => {
                "The Machine asks for something that is wrong or does not exist, such as an image, a size or a network."
            }
            Self::NoHost => "No bare-metal host is free that the Machine could take.",
            Self::Bootstrap => {
                "The data that a new host boots with is missing, or could not be applied."
            }
            Self::ControlPlane => "It waits for its cluster's control plane.",
            Self::CloudController => {
                "No cloud controller has initialised its Node or given it a providerID."
            }
            Self::Spot => {
                "It is a spot or preemptible VM, which the cloud has reclaimed or will not sell."
            }
            Self::InUse => {
                "Something else still uses, or conflicts with, what the controller wants to change or delete."
            }
            Self::AlreadyExists => {
                "The cloud already has something of the name that the controller wants to use."
            }
            Self::NoAddress => "It has not been given an IP address.",
            Self::HostDown => "Its host is off, in error or out of reach.",
            Self::CloudBusy => {
                "The cloud throttles the controller, fails by itself, or cannot be reached."
            }
        }
    }
}

fn find_sign(message: &str, sign: &str) -> Option<usize> {
    const LONGEST_GAP: usize = 160;
    let Some((head, tail)) = sign.split_once('*') else {
        return message.find(sign);
    };
    let is_followed = |start: &usize| {
        let rest = message.get(start + head.len()..).unwrap_or_default();
        let window = rest.floor_char_boundary(LONGEST_GAP + tail.len());
        rest.get(..window).is_some_and(|near| near.contains(tail))
    };
    message
        .match_indices(head)
        .map(|(start, _)| start)
        .find(is_followed)
}

#[cfg(test)]
mod tests {
    use super::Reason::*;
    use super::*;

    #[test]
    fn messages_that_match_two_rows_get_the_right_one() {
        let cases = [
            (
                "error creating EC2 instance: RequestLimitExceeded: Request limit exceeded. status code: 503",
                Some(CloudBusy),
            ),
            (
                "error launching instance: You have requested more vCPU capacity than your current vCPU limit of 32 allows",
                Some(Quota),
            ),
            (
                "InsufficientInstanceCapacity: We currently do not have sufficient m6i.large capacity. status code: 500",
                Some(Capacity),
            ),
            (
                "error launching instance: Not authorized for images: [ami-0a1]",
                Some(Spec),
            ),
            (
                "error launching instance: You are not authorized to perform this operation.",
                Some(Credentials),
            ),
            (
                "Server.SpotInstanceTermination: Spot instance termination",
                Some(Spot),
            ),
            (
                "Code=\"OperationNotAllowed\" Message=\"it results in exceeding approved standardDSv5Family Cores quota\"",
                Some(Quota),
            ),
            (
                "Code=\"OverconstrainedZonalAllocationRequest\" Message=\"Preemptible VMs (VM might be preempted by another VM)\"",
                Some(Capacity),
            ),
            (
                "googleapi: Error 403: Quota exceeded for quota group 'ReadGroup', rateLimitExceeded",
                Some(CloudBusy),
            ),
            (
                "googleapi: Error 403: Quota 'CPUS' exceeded. Limit: 24.0 in region us-east1",
                Some(Quota),
            ),
            (
                "googleapi: Error 404: The resource 'projects/a/global/images/b' was not found, notFound",
                Some(Spec),
            ),
            (
                "oauth2: cannot fetch token: Post \"https://login.example.com/token\": dial tcp: i/o timeout",
                Some(CloudBusy),
            ),
            (
                "Request forbidden: [POST https://nova.example.com/servers], error message: Quota exceeded for cores",
                Some(Quota),
            ),
            (
                "No valid host was found. There are not enough hosts available.",
                Some(Capacity),
            ),
            (
                "500 Internal Server Error: Cannot complete login due to an incorrect user name or password.",
                Some(Credentials),
            ),
            (
                "unable to get datastore: datastore 'ds1' not found",
                Some(Spec),
            ),
            (
                "Failed to find subnet with name lan: invalid Nutanix credentials",
                Some(Credentials),
            ),
            ("Failed to find subnet with name lan", Some(Spec)),
            (
                "Cannot run VM. There is no host that satisfies current scheduling constraints.",
                Some(Capacity),
            ),
            (
                "Secret \"gcp-cloud-credentials\" not found",
                Some(Credentials),
            ),
            ("Secret \"worker-user-data\" not found", Some(Bootstrap)),
            (
                "InsufficientResources: No available BareMetalHost found",
                Some(NoHost),
            ),
            (
                "Waiting for Cluster control plane to be initialized",
                Some(ControlPlane),
            ),
            (
                "failed calling webhook \"default.machine\": dial tcp 192.0.2.1:443: connection refused",
                None,
            ),
            (
                "Waiting for a Node with spec.providerID aws:///a/i-1 to exist",
                None,
            ),
            ("Instance has not been created", None),
            (
                "Exceeded maximum number of retries. Exceeded max scheduling attempts 3 for instance 5b1e",
                Some(Capacity),
            ),
            (
                "googleapi: Error 404: The resource 'projects/a/zones/b/instances/w' was not found, notFound",
                None,
            ),
            (
                "WebIdentityErr: failed to retrieve credentials: dial tcp 192.0.2.1:443: i/o timeout",
                Some(CloudBusy),
            ),
            (
                "WebIdentityErr: failed to retrieve credentials",
                Some(Credentials),
            ),
            (
                "Get \"https://172.30.0.1:443/api/v1/nodes/w\": dial tcp 172.30.0.1:443: connect: connection refused",
                None,
            ),
            (
                "Code=\"RequestDisallowedByPolicy\" Message=\"Resource 'w' was disallowed by policy.\"",
                Some(Spec),
            ),
        ];
        for (message, reason) in cases {
            assert_eq!(
                Reason::find_in(message).map(|(it, _)| it),
                reason,
                "{message}"
            );
        }
    }

    #[test]
    fn every_sign_can_be_reached() {
        for (reason, signs) in CAUSES.iter().chain(FAILED_CALLS).chain(FAILED_STEPS) {
            for sign in *signs {
                let found = Reason::find_in(&sign.replace('*', " é "));
                assert_eq!(found.map(|(it, _)| it), Some(*reason), "{sign}");
            }
        }
    }
}
