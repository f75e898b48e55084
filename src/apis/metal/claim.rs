//! How a Machine names its bare-metal host.

use serde_json::Value;

use crate::kube::meta::items;
use crate::model::{HostClaim, Labels, Selector, expression};

pub const METAL3_MACHINE: &str = "Metal3Machine";
const HOST_ANNOTATION: &str = "metal3.io/BareMetalHost";
const REMEDIATION_ANNOTATION: &str = "host.metal3.io/external-remediation";
const REMEDIATION_PROGRESS: &str = "remediation.metal3.io/";

/// The name in `NAMESPACE/NAME`.
pub fn annotated_host(annotations: &Labels) -> Option<String> {
    let name = annotations.get(HOST_ANNOTATION)?.rsplit('/').next()?;
    (!name.is_empty()).then(|| name.to_owned())
}

/// None unless something says that the Machine is on bare metal.
pub fn of_openshift(
    namespace: &str,
    provider_id: Option<&str>,
    annotations: &Labels,
    spec: &Value,
) -> Option<Box<HostClaim>> {
    let path = provider_id.and_then(|id| id.strip_prefix("baremetalhost:///"));
    let annotation = annotations.get(HOST_ANNOTATION);
    let says_so = spec
        .get("kind")
        .is_some_and(|kind| kind == "BareMetalMachineProviderSpec")
        || spec.get("hostSelector").is_some();
    let mut parts = path
        .or(annotation.map(String::as_str))
        .or(says_so.then_some(""))?
        .split('/');
    // A host in another namespace is not followed.
    let is_here = parts.next() == Some(namespace);
    let mut next = || {
        parts
            .next()
            .filter(|part| is_here && !part.is_empty())
            .map(str::to_owned)
    };
    Some(Box::new(HostClaim {
        name: next(),
        uid: next(),
        selector: selector(spec.get("hostSelector").unwrap_or(&Value::Null)),
        is_in_remediation: annotations
            .keys()
            .any(|key| key == REMEDIATION_ANNOTATION || key.starts_with(REMEDIATION_PROGRESS)),
    }))
}

/// From `metal3://NAMESPACE/HOST/MACHINE`, or the older `metal3://UID`.
pub fn of_cluster_api(infra_kind: &str, provider_id: Option<&str>) -> Option<Box<HostClaim>> {
    let path = provider_id
        .and_then(|id| id.strip_prefix("metal3://"))
        .unwrap_or_default();
    let (name, uid) = match path.split('/').collect::<Vec<_>>()[..] {
        [_, host, _] => (Some(host.to_owned()), None),
        [uid] if !uid.is_empty() => (None, Some(uid.to_owned())),
        _ => (None, None),
    };
    (infra_kind == METAL3_MACHINE).then(|| {
        Box::new(HostClaim {
            name,
            uid,
            ..HostClaim::default()
        })
    })
}

/// A `hostSelector` spells its operators as kubectl does. None if it has one that labels alone cannot answer.
pub fn selector(raw: &Value) -> Option<Selector> {
    let mut expressions = Vec::new();
    let labels = raw.get("matchLabels").and_then(Value::as_object);
    for (key, value) in labels.into_iter().flatten() {
        expressions.push(expression(key, "In", &[value.as_str()?.to_owned()])?);
    }
    for requirement in items(raw, "matchExpressions") {
        let text = |field| requirement.get(field)?.as_str();
        let operator = match text("operator")?.to_ascii_lowercase().as_str() {
            "in" | "=" | "==" => "In",
            "notin" | "!=" => "NotIn",
            "exists" => "Exists",
            "!" => "DoesNotExist",
            _ => return None,
        };
        let values = items(requirement, "values").filter_map(Value::as_str);
        let values: Vec<String> = values.map(str::to_owned).collect();
        expressions.push(expression(text("key")?, operator, &values)?);
    }
    Some(Selector(expressions))
}
