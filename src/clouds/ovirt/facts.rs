use crate::clouds::fields::{Fields, id_from};
use crate::model::{ControllerKey, PowerWords, Provider, State, VmFacts};

pub const PROVIDER: Provider = Provider("ovirt");

pub const POWER: PowerWords = PowerWords {
    off: &["down"],
    stopping: &[],
};

/// `unknown` and `not_responding` follow a host's failure: the VM exists, and may come back.
pub fn state(native: &str) -> State {
    match native.to_ascii_lowercase().as_str() {
        "image_locked" | "wait_for_launch" | "powering_up" => State::Creating,
        "up" | "migrating" | "reboot_in_progress" | "restoring_state" => State::Running,
        "down" | "powering_down" | "paused" | "suspended" | "saving_state" => State::Stopped,
        _ => State::Unknown,
    }
}

pub fn facts(fields: &Fields<'_>) -> Result<VmFacts, String> {
    Ok(VmFacts {
        scope: fields.scope(PROVIDER, "credentialsSecret", "", "")?,
        // Not providerStatus.instanceId, which holds the name on 4.5.
        id: id_from(fields.annotation("VmId")),
        controller_key: ControllerKey::Name,
        // The provider tags a VM after it has made it, and never tries again.
        may_be_unmarked: true,
        ..VmFacts::default()
    })
}
