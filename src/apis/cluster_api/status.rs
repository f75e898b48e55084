//! The status that Machines and the objects of their chains share.

use serde::Deserialize;
use serde_json::{Value, json};

use super::polarity::statement_of;
use crate::kube::meta::{
    Addresses, Condition, Conditions, Opt, Reference, Side, Time, WithConditions, message,
};
use crate::model::{Labels, Statement};

/// The conditions that are false when all is well, or that only repeat what the Node or the Machine's owner shows.
const NO_COMPLAINTS: [&str; 14] = [
    "Paused",
    "Deleting",
    "Updating",
    "UpToDate",
    "Available",
    "ScalingUp",
    "ScalingDown",
    "RollingOut",
    "Remediating",
    "NodeHealthy",
    "NodeReady",
    "HealthCheckSucceeded",
    "OwnerRemediated",
    "DrainingSucceeded",
];
/// The reasons by which a controller says that it has seen a Node, and that the Node is not well.
const NODE_VERDICTS: [&str; 8] = [
    "NodeConditionsFailed",
    "NodeNotReady",
    "NodeReadyUnknown",
    "NotReady",
    "Unknown",
    "NodeDeleted",
    "NodeNotFound",
    "ObjectDeleted",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: Opt<String>,
    pub node_ref: Option<Reference>,
    pub addresses: Addresses,
    pub last_updated: Time,
    // Only some providers have these five, and an unknown one may give them any type.
    pub interruptible: Value,
    #[serde(rename = "instanceID")]
    pub instance_id: Value,
    #[serde(rename = "vmUUID")]
    pub vm_uuid: Value,
    pub instance_state: Value,
    pub vm_state: Value,
    failure_reason: Side<String>,
    failure_message: Side<String>,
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
    /// A provider may give any field any shape, so each that cannot be read is left out.
    pub fn of_any_provider(mut status: Value) -> Self {
        if let Ok(whole) = Self::deserialize(&status) {
            return whole;
        }
        if let Some(fields) = status.as_object_mut() {
            fields.retain(|key, value| Self::deserialize(json!({key: value})).is_ok());
        }
        Self::deserialize(status).unwrap_or_default()
    }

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

    /// By type. Where both styles have a type, the new style's status stands.
    pub fn statuses(&self) -> Labels {
        let mut statuses = Labels::new();
        for condition in self.conditions() {
            let status = statuses.entry(condition.r#type.clone());
            status.or_insert_with(|| condition.status.clone());
        }
        statuses
    }

    pub fn failure(&self) -> Option<String> {
        let own = message(&self.failure_message).or(message(&self.failure_reason));
        own.or_else(|| self.deprecated.v1beta1.as_ref()?.failure())
    }

    /// The Deleting condition's reason, or the reason that the old-style conditions amount to.
    pub fn deletion(&self) -> Option<(&str, &Condition)> {
        if let Some(deleting) = self
            .condition("Deleting")
            .filter(|condition| condition.is_true())
        {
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
        let unmet = |kind: &str| {
            self.condition(kind)
                .filter(|condition| condition.is_false())
        };
        let infrastructure =
            unmet("InfrastructureReady").and_then(|condition| match condition.reason.as_str() {
                "Deleting" => Some(("WaitingForInfrastructureDeletion", condition)),
                "Deleted" => Some(("DeletingNode", condition)),
                _ => None,
            });
        infrastructure.or_else(|| {
            old_style
                .into_iter()
                .find_map(|(kind, reason)| Some((reason, unmet(kind)?)))
        })
    }

    /// Its failure, and what every condition says, in both generations.
    pub fn all_statements(&self) -> impl Iterator<Item = Statement> {
        let failure = self.failure().map(|words| Statement::of_words(&words));
        failure
            .into_iter()
            .chain(self.conditions().filter_map(statement_of))
    }

    /// Those of them that are news about a Machine or one of its parts.
    pub fn statements(&self) -> Vec<Statement> {
        // The new generation's Ready repeats the others, each on a line of its own.
        let is_digest = |said: &Statement| said.topic == "Ready" && said.words.starts_with("* ");
        let is_news =
            |said: &Statement| !NO_COMPLAINTS.contains(&said.topic.as_str()) && !is_digest(said);
        self.all_statements().filter(is_news).collect()
    }

    /// It says that its controller cannot reach its Node.
    pub fn cut_off(&self) -> Option<Statement> {
        let conditions = ["NodeReady", "NodeHealthy"].map(|kind| self.condition(kind));
        let unmet = conditions.into_iter().flatten().filter(|it| !it.is_true());
        unmet
            .map(Condition::statement)
            .find(Statement::is_about_the_connection)
    }

    /// NodeHealthy also fails for pressure on a Node that is Ready, and then names only that.
    pub fn unready_node(&self) -> Option<Statement> {
        let condition = self
            .condition("NodeReady")
            .or(self.condition("NodeHealthy"))?;
        let is_only_pressure = *condition.r#type == "NodeHealthy"
            && condition.message.contains("Pressure")
            && !condition.message.contains("Ready");
        let is_unready = !condition.is_true() && NODE_VERDICTS.contains(&condition.reason.as_str());
        (is_unready && !is_only_pressure).then(|| condition.statement())
    }

    pub fn complaint(&self, kinds: &[&str]) -> Option<String> {
        let condition = kinds.iter().find_map(|kind| {
            self.condition(kind)
                .filter(|condition| !condition.is_true() && !condition.message.is_empty())
        })?;
        Some(format!("{}: {}", *condition.r#type, condition.words()))
    }
}
