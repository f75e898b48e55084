//! What kind an object is: by its own word, or else by its fields.

use serde_json::Value;

use crate::kube::kinds;
use crate::model::Kind;

#[derive(Clone, Copy, PartialEq)]
pub enum Typing {
    Read(Kind),
    /// With the kind of its items, unless each has its own.
    List(Option<Kind>),
    /// A kind, or a list of one, that no check reads.
    Unread,
    /// It must not pass for a kind that no check reads.
    Garbled,
    /// The API server leaves the kind off a list's items, and so do tools that save what their client read.
    Missing,
}

pub fn of_type(api_version: &str, kind: &str) -> Typing {
    let (api_version, kind) = (api_version.trim(), kind.trim());
    if !api_version.is_ascii()
        || kind.is_empty()
        || !kind.chars().all(|letter| letter.is_ascii_alphanumeric())
    {
        return Typing::Garbled;
    }
    let listed = || kinds::of_object(api_version, kind.strip_suffix("List")?);
    match kinds::of_object(api_version, kind) {
        Some(kind) => Typing::Read(kind),
        None if kind == "List" => Typing::List(None),
        None => listed().map_or(Typing::Unread, |kind| Typing::List(Some(kind))),
    }
}

pub fn text_at<'v>(object: &'v Value, path: &[&str]) -> &'v str {
    at(object, path)
        .and_then(Value::as_str)
        .unwrap_or_default()
        .trim()
}

/// Unlike a JSON pointer, this allocates nothing.
pub fn at<'v>(object: &'v Value, path: &[&str]) -> Option<&'v Value> {
    path.iter().try_fold(object, |value, key| value.get(key))
}

pub fn conditions(object: &Value) -> impl Iterator<Item = &Value> {
    at(object, &["status", "conditions"])
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
}

pub fn of_object(object: &Value) -> Typing {
    match (text_at(object, &["apiVersion"]), text_at(object, &["kind"])) {
        (_, "List") => Typing::List(None),
        ("", _) | (_, "") => by_fields(object).map_or(Typing::Missing, Typing::Read),
        (api_version, kind) => match of_type(api_version, kind) {
            Typing::Unread => by_owner(kind, object).map_or(Typing::Unread, Typing::Read),
            typing => typing,
        },
    }
}

/// A provider can have an API group of its own. Its objects are then known by what Cluster API has put on them.
fn by_owner(kind: &str, object: &Value) -> Option<Kind> {
    let role = kinds::by_name_alone(kind)?;
    let owners = at(object, &["metadata", "ownerReferences"]).and_then(Value::as_array);
    let is_of_cluster_api =
        |owner: &Value| text_at(owner, &["apiVersion"]).starts_with("cluster.x-k8s.io/");
    let is_owned = owners.into_iter().flatten().any(is_of_cluster_api);
    // One that has lost its Machine keeps the label, which a provider also puts on its VMs.
    let is_labelled = at(
        object,
        &["metadata", "labels", "cluster.x-k8s.io/cluster-name"],
    )
    .is_some();
    let is_left_behind =
        role == Kind::InfraMachines && is_labelled && !kind.ends_with("VirtualMachine");
    (is_owned || is_left_behind).then_some(role)
}

/// The hosts of another API, such as Gardener's or Karpenter's.
pub fn is_of_another_machine_api(kind: &str) -> bool {
    ["Machine", "NodeClaim"].contains(&kind.strip_suffix("List").unwrap_or(kind))
}

pub fn has_name(object: &Value) -> bool {
    at(object, &["metadata", "name"]).is_some()
}

/// Half of it is left. Files such as `install-config.yaml` never had a kind, and have no spec.
pub fn has_lost_its_type(object: &Value) -> bool {
    let has = |key: &str| object.get(key).is_some();
    has_name(object) && (has("kind") || has("apiVersion") && (has("spec") || has("status")))
}

/// A Machine or an owner of Machines as an installer or a repository has it: no API server has ever seen it.
pub fn is_manifest(kind: Kind, object: &Value) -> bool {
    let is_set = |value: &Value| !value.is_null() && value != 0;
    let has = |path: &[&str]| at(object, path).is_some_and(is_set);
    let servers_fields = [
        "uid",
        "resourceVersion",
        "creationTimestamp",
        "deletionTimestamp",
    ];
    let status = object.get("status").and_then(Value::as_object);
    (kind.is_owner() || matches!(kinds::info(kind).name, "Machine" | "MachineSet"))
        && !servers_fields.iter().any(|field| has(&["metadata", field]))
        && !has(&["spec", "providerID"])
        && !status.is_some_and(|status| status.values().any(is_set))
}

fn by_fields(object: &Value) -> Option<Kind> {
    let has = |path: &[&str]| at(object, path).is_some();
    let is_kubelets = |condition: &Value| {
        text_at(condition, &["type"]) == "Ready" && condition.get("lastHeartbeatTime").is_some()
    };
    let kind = if !has_name(object) {
        return None;
    } else if !has(&["metadata", "namespace"])
        && (has(&["status", "nodeInfo"]) || conditions(object).any(is_kubelets))
    {
        Kind::Nodes
    } else if has(&["spec", "providerSpec"]) {
        Kind::Machines
    } else if has(&["spec", "clusterName"]) && has(&["spec", "infrastructureRef"]) {
        Kind::ClusterApiMachines
    } else if has(&["spec", "containers"]) && has(&["status"]) {
        Kind::Pods
    } else if has(&["involvedObject"]) {
        Kind::Events
    } else {
        return None;
    };
    let own_word = text_at(object, &["kind"]);
    (own_word.is_empty() || own_word == kinds::info(kind).name).then_some(kind)
}

/// Whether an object with no kind can be of the one that its path suggests.
pub fn could_be_read(object: &Value) -> bool {
    has_name(object)
        && object.get("kind").is_none_or(|kind| kind == "")
        && (object.get("spec").is_some() || object.get("status").is_some())
}
