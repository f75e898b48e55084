//! MachineSets and MachineHealthChecks, which the two APIs spell almost alike.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::cluster_api::{PAUSED_ANNOTATION, Status};
use super::common::amount;
use super::openshift::MIRROR_NAMESPACE;
use crate::kube::meta::Metadata;
use crate::kube::meta::{Condition, LabelSelector, Opt, RawObject, Side, message};
use crate::model::{
    Amount, Api, HOLD_ANNOTATION, HealthCheck, MachineSet, Statement, UnhealthyLimit,
};

pub type RawMachineSet = RawObject<SetSpec, SetStatus>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SetSpec {
    replicas: Option<u32>,
    cluster_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SetStatus {
    replicas: Option<u32>,
    observed_generation: Option<i64>,
    error_message: Side<String>,
    #[serde(rename = "authoritativeAPI")]
    authoritative_api: Opt<String>,
    #[serde(flatten)]
    common: Status,
}

impl SetStatus {
    fn refusal(&self) -> Option<Statement> {
        let failed = self
            .common
            .condition("MachinesCreated")
            .filter(|condition| condition.is_false());
        let broken = self
            .common
            .condition("ScalingUp")
            .filter(|condition| *condition.reason == "InternalError");
        let error = message(&self.error_message).or(self.common.failure());
        let said = failed
            .filter(|said| !is_hold(said))
            .or(broken)
            .map(Condition::statement);
        said.or(error.map(|words| Statement::of_words(&words)))
    }

    fn hold(&self) -> Option<Statement> {
        let conditions =
            ["Paused", "MachinesCreated", "ScalingUp"].map(|kind| self.common.condition(kind));
        conditions
            .into_iter()
            .flatten()
            .find(|condition| is_hold(condition))
            .map(Condition::statement)
    }
}

fn is_hold(condition: &Condition) -> bool {
    match condition.r#type.as_str() {
        "Paused" => condition.is_true(),
        "ScalingUp" => condition.is_true() && condition.message.contains("blocked"),
        _ => condition.is_false() && condition.reason.starts_with("PreflightCheck"),
    }
}

impl RawMachineSet {
    /// None for the idle copy of a MachineSet that exists in both APIs.
    pub fn into_model(self, api: Api) -> Option<MachineSet> {
        let Self {
            metadata,
            spec: Opt(spec),
            status,
        } = self;
        let is_paused = api == Api::ClusterApi && metadata.annotation(PAUSED_ANNOTATION).is_some();
        let is_idle_copy = !matches!(status.authoritative_api.as_str(), "" | "MachineAPI")
            || (is_paused && *metadata.namespace == MIRROR_NAMESPACE);
        let pause = is_paused
            .then(|| Statement::of_words(&format!("it has the annotation {PAUSED_ANNOTATION}")));
        let set = MachineSet {
            meta: metadata.meta(),
            api,
            cluster: spec.cluster_name,
            deployment: metadata.owner().map(|owner| owner.name.clone()),
            wanted: spec.replicas.unwrap_or(1),
            counted: status.replicas,
            is_unseen: status.observed_generation < metadata.generation,
            refusal: status.refusal(),
            hold: pause.or(status.hold()),
            hold_annotation: metadata.annotation(HOLD_ANNOTATION),
        };
        (!is_idle_copy).then_some(set)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawHealthCheck {
    #[serde(default)]
    api_version: Opt<String>,
    metadata: Metadata,
    #[serde(default)]
    spec: Opt<HealthCheckSpec>,
    #[serde(default)]
    status: Opt<HealthCheckStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HealthCheckSpec {
    cluster_name: Option<String>,
    selector: Opt<LabelSelector>,
    max_unhealthy: Option<IntOrString>,
    unhealthy_range: Option<String>,
    unhealthy_conditions: Opt<Vec<Condition>>,
    remediation_template: Option<IgnoredAny>,
    unhealthy_machine_conditions: Opt<Vec<Condition>>,
    /// Cluster API's v1beta2 has these two in place of the five above.
    checks: Opt<Checks>,
    remediation: Opt<Remediation>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Checks {
    unhealthy_node_conditions: Opt<Vec<Condition>>,
    unhealthy_machine_conditions: Opt<Vec<Condition>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Trigger {
    unhealthy_less_than_or_equal_to: Option<IntOrString>,
    unhealthy_in_range: Option<String>,
}

impl HealthCheckSpec {
    /// A range goes before a maximum. None for a limit that makes no sense.
    fn limit(&self) -> Option<UnhealthyLimit> {
        let trigger = &self.remediation.trigger_if;
        let range = trigger.unhealthy_in_range.as_ref();
        if let Some(range) = range.or(self.unhealthy_range.as_ref()) {
            let (least, most) = range.trim_matches(['[', ']']).split_once('-')?;
            return Some(UnhealthyLimit {
                least: least.parse().ok()?,
                most: Amount::Count(most.parse().ok()?),
            });
        }
        let most = trigger.unhealthy_less_than_or_equal_to.as_ref();
        match most.or(self.max_unhealthy.as_ref()) {
            Some(most) => amount(most).map(UnhealthyLimit::at_most),
            None => Some(UnhealthyLimit::NONE),
        }
    }
}

/// A health check has one of the two lists, by its API's version.
fn types_and_statuses(older: &[Condition], newer: &[Condition]) -> Vec<(String, String)> {
    let conditions = older.iter().chain(newer);
    conditions
        .map(|condition| (condition.r#type.clone(), condition.status.clone()))
        .collect()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Remediation {
    template_ref: Option<IgnoredAny>,
    trigger_if: Opt<Trigger>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HealthCheckStatus {
    expected_machines: Option<u32>,
    current_healthy: Opt<u32>,
    #[serde(flatten)]
    common: Status,
}

impl RawHealthCheck {
    pub fn into_model(self, api: Api) -> HealthCheck {
        let Self {
            api_version: Opt(api_version),
            metadata,
            spec: Opt(spec),
            status,
        } = self;
        // One that acts only within a range of unhealthy Machines is also "not allowed" below that range.
        let is_all_well = status
            .expected_machines
            .is_some_and(|expected| expected <= *status.current_healthy);
        let refusal = status
            .common
            .condition("RemediationAllowed")
            .filter(|condition| condition.is_false() && !is_all_well);
        HealthCheck {
            meta: metadata.meta(),
            api,
            limit: spec.limit(),
            unhealthy_conditions: types_and_statuses(
                &spec.unhealthy_conditions,
                &spec.checks.unhealthy_node_conditions,
            ),
            unhealthy_machine_conditions: types_and_statuses(
                &spec.unhealthy_machine_conditions,
                &spec.checks.unhealthy_machine_conditions,
            ),
            counted_unhealthy: status
                .expected_machines
                .map(|expected| expected.saturating_sub(*status.current_healthy)),
            cluster: spec.cluster_name,
            paused: metadata.annotation(PAUSED_ANNOTATION).is_some(),
            own_pause: metadata
                .annotation(PAUSED_ANNOTATION)
                .and_then(|value| super::pause::time_in(&value)),
            has_annotations: !metadata.annotations.is_empty(),
            api_version,
            external_remediation: spec.remediation_template.is_some()
                || spec.remediation.template_ref.is_some(),
            short_circuited: refusal.is_some(),
            refusal: refusal.map(Condition::statement),
            selector: spec.selector.0.into(),
        }
    }
}
