//! Tells the kind of trouble from the shape of a condition's reason, or from an HTTP status, whichever provider wrote it.

use super::vocabulary::Reason;

/// The words of `ImageNotFound` or `WaitingForIPAllocation`.
pub fn words_of(code: &str) -> impl Iterator<Item = &str> {
    let bytes = code.as_bytes();
    let is = move |at: usize, test: fn(&u8) -> bool| bytes.get(at).is_some_and(test);
    let begins_word = move |at: &usize| {
        is(*at, u8::is_ascii_uppercase)
            && (!is(at - 1, u8::is_ascii_uppercase) || is(at + 1, u8::is_ascii_lowercase))
    };
    let ends = (1..code.len()).filter(begins_word).chain([code.len()]);
    ends.scan(0, move |start, end| {
        code.get(std::mem::replace(start, end)..end)
    })
}

fn has(code: &str, wanted: &[&str]) -> bool {
    words_of(code).any(|word| wanted.contains(&word))
}

pub fn names_a_failure(code: &str) -> bool {
    has(
        code,
        &[
            "Failed",
            "Failure",
            "Error",
            "Degraded",
            "Stalled",
            "Blocked",
            "Unhealthy",
            "Exceeded",
        ],
    )
}

/// What a provider says of a VM that it once had.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    Gone,
    Stopped,
}

impl Fate {
    /// From a state in any cloud's words.
    pub fn of_state(state: &str) -> Option<Self> {
        match state
            .to_ascii_lowercase()
            .replace(['_', '-', ' '], "")
            .as_str()
        {
            "deleted" | "terminated" | "destroyed" | "expunged" | "softdeleted" | "notfound" => {
                Some(Self::Gone)
            }
            "stopped" | "off" | "offline" | "shutoff" | "poweredoff" | "deallocated"
            | "suspended" => Some(Self::Stopped),
            _ => None,
        }
    }

    /// From a reason such as `InstanceNotFound` or `ServerOff`. Many other things can be missing too, so it must be about a VM.
    pub fn of_code(code: &str) -> Option<Self> {
        let about_a_vm = [
            "Instance",
            "Server",
            "VM",
            "VirtualMachine",
            "Device",
            "Droplet",
        ];
        let rest = about_a_vm.iter().find_map(|noun| code.strip_prefix(noun));
        let by_uuid = code.starts_with("NotFoundBy").then_some(Self::Gone);
        rest.and_then(Self::of_state).or(by_uuid)
    }
}

impl Reason {
    pub fn of_code(code: &str) -> Option<Self> {
        let is_wrong =
            code.contains("NotFound") || has(code, &["Invalid", "Missing", "Unsupported"]);
        let is_of_a_spec = has(
            code,
            &[
                "Image",
                "Template",
                "Flavor",
                "Type",
                "Offering",
                "Key",
                "Subnet",
                "Spec",
                "Configuration",
            ],
        );
        let is_awaited = has(
            code,
            &["Waiting", "Allocation", "Claim", "Claimed", "Exhausted"],
        );
        let rows = [
            (
                Self::CloudBusy,
                code.contains("RateLimit") || has(code, &["Throttled"]),
            ),
            (
                Self::Quota,
                has(code, &["Quota"]) || code.contains("LimitExceeded"),
            ),
            (
                Self::Credentials,
                has(
                    code,
                    &[
                        "Unauthorized",
                        "Forbidden",
                        "Credential",
                        "Credentials",
                        "Authentication",
                        "Identity",
                    ],
                ),
            ),
            (Self::InUse, code.contains("InUse")),
            (
                Self::AlreadyExists,
                code.contains("AlreadyExists") || has(code, &["Duplicate"]),
            ),
            (
                Self::NoAddress,
                has(code, &["IP", "Address", "Addresses"]) && is_awaited,
            ),
            (
                Self::Capacity,
                has(code, &["Capacity", "Insufficient", "Stock"]),
            ),
            (Self::Bootstrap, has(code, &["Certificate", "Certificates"])),
            (Self::HostDown, Fate::of_code(code).is_some()),
            (Self::Spec, is_wrong && is_of_a_spec),
        ];
        rows.into_iter()
            .find(|(_, fits)| *fits)
            .map(|(reason, _)| reason)
    }

    /// By a status that follows a word such as `code` or `got`, with the byte at which that stands. The message is in lower case.
    pub(super) fn of_status_in(message: &str) -> Option<(Self, usize)> {
        const LEADS: [&str; 6] = ["code", "status", "got", "error", "http", "response"];
        let statuses = [
            ("401", Self::Credentials),
            ("403", Self::Credentials),
            ("409", Self::InUse),
            ("429", Self::CloudBusy),
            ("500", Self::CloudBusy),
            ("502", Self::CloudBusy),
            ("503", Self::CloudBusy),
            ("504", Self::CloudBusy),
        ];
        statuses.into_iter().find_map(|(status, reason)| {
            let is_a_status = |at: &usize| {
                let (before, rest) = message.split_at_checked(*at).unwrap_or_default();
                let lead = before.trim_end_matches([' ', ':', '=', '"', '(']);
                let goes_on = rest
                    .chars()
                    .nth(status.len())
                    .is_some_and(char::is_alphanumeric);
                !goes_on && LEADS.iter().any(|word| lead.ends_with(word))
            };
            let mut places = message.match_indices(status).map(|(at, _)| at);
            Some((reason, places.find(is_a_status)?))
        })
    }
}
