//! The status that Machines and infrastructure machines share.

use serde::Deserialize;

use crate::kube::meta::{
    Addresses, Condition, Conditions, Opt, Reference, Time, WithConditions, message,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: Opt<String>,
    pub node_ref: Option<Reference>,
    pub addresses: Addresses,
    pub last_updated: Time,
    failure_reason: Opt<String>,
    failure_message: Opt<String>,
    conditions: Conditions,
    /// In v1beta1, the conditions of v1beta2.
    v1beta2: Opt<WithConditions>,
    /// In v1beta2, the conditions and failure of v1beta1.
    deprecated: Opt<Deprecated>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Deprecated {
    v1beta1: Option<Box<Status>>,
}

impl Status {
    /// New-style conditions first. The two styles share no type that is read by name here.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let old = self
            .deprecated
            .v1beta1
            .iter()
            .flat_map(|old| old.conditions.iter());
        self.v1beta2
            .conditions
            .iter()
            .chain(self.conditions.iter())
            .chain(old)
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions()
            .find(|condition| *condition.r#type == kind)
    }

    pub fn failure(&self) -> Option<String> {
        let own = message(&self.failure_message).or(message(&self.failure_reason));
        own.or_else(|| self.deprecated.v1beta1.as_ref()?.failure())
    }

    /// The Deleting condition's reason, or the reason that the old-style conditions amount to.
    pub fn deletion(&self) -> Option<(&str, &Condition)> {
        if let Some(deleting) = self.condition("Deleting").filter(|it| it.is_true()) {
            return Some((&deleting.reason, deleting));
        }
        let old_style = [
            ("PreDrainDeleteHookSucceeded", "WaitingForPreDrainHook"),
            ("DrainingSucceeded", "DrainingNode"),
            ("VolumeDetachSucceeded", "WaitingForVolumeDetach"),
            (
                "PreTerminateDeleteHookSucceeded",
                "WaitingForPreTerminateHook",
            ),
        ];
        let unmet = |kind: &str| self.condition(kind).filter(|it| it.is_false());
        let infrastructure = unmet("InfrastructureReady").and_then(|it| match it.reason.as_str() {
            "Deleting" => Some(("WaitingForInfrastructureDeletion", it)),
            "Deleted" => Some(("DeletingNode", it)),
            _ => None,
        });
        infrastructure.or_else(|| {
            old_style
                .into_iter()
                .find_map(|(kind, reason)| Some((reason, unmet(kind)?)))
        })
    }

    pub fn complaint(&self, kinds: &[&str]) -> Option<String> {
        let condition = kinds.iter().find_map(|kind| {
            self.condition(kind)
                .filter(|it| !it.is_true() && !it.message.is_empty())
        })?;
        Some(format!("{}: {}", *condition.r#type, condition.words()))
    }
}
