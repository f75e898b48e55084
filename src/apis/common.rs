//! What the two APIs spell alike.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::Value;

use crate::kube::meta::{Metadata, Reference};
use crate::model::{Amount, NodeRef, Phase};

pub fn phase(text: &str) -> Phase {
    match text {
        "" | "Pending" => Phase::None,
        "Provisioning" => Phase::Provisioning,
        "Provisioned" => Phase::Provisioned,
        "Running" | "Updating" => Phase::Running,
        "Deleting" | "Deleted" => Phase::Deleting,
        "Failed" => Phase::Failed,
        _ => Phase::Unknown,
    }
}

pub fn node_ref(reference: Option<Reference>) -> Option<NodeRef> {
    reference
        .filter(|reference| !reference.name.is_empty())
        .map(|reference| NodeRef {
            name: reference.name.0,
            uid: reference.uid.0,
        })
}

pub fn owning_set(machine: &Metadata) -> Option<String> {
    let owner = machine
        .owner()
        .filter(|owner| *owner.kind == "MachineSet")?;
    Some(owner.name.clone())
}

/// By the fields that the providers of both APIs have for it.
pub fn asks_for_spot(provider_spec: &Value) -> bool {
    let has = |field: &str| provider_spec.get(field).is_some_and(Value::is_object);
    let is = |field: &str, value: Value| provider_spec.get(field) == Some(&value);
    has("spotMarketOptions")
        || has("spotVMOptions")
        || is("preemptible", true.into())
        || is("marketType", "Spot".into())
        || is("provisioningModel", "Spot".into())
}

/// None for a text that is neither a number nor a percentage.
pub fn amount(value: &IntOrString) -> Option<Amount> {
    match value {
        IntOrString::Int(count) => Some(Amount::Count(u32::try_from(*count).unwrap_or(0))),
        IntOrString::String(text) => match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(Amount::Percent),
            None => text.trim().parse().ok().map(Amount::Count),
        },
    }
}
