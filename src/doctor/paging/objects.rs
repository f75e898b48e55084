//! The Prometheus Operator's objects, and how one of them selects another.

use serde::Deserialize;
use serde_json::Value;

use crate::kube::meta::LabelSelector;
use crate::kube::{Document, Objects, ReadError, Wanted};
use crate::model::{AUDITOR, Area, Labels, Probe, Purpose, Selector};

pub const OPERATOR: &str = "monitoring.coreos.com";

pub fn probe(name: &str) -> Probe {
    Probe::new(Area::Monitoring, name, "", Purpose::Paging)
}

pub struct Installed {
    /// Those of the auditor's namespace.
    pub namespace_labels: Labels,
    /// A CronJob has none.
    pub scrape: Option<Value>,
    pub rules: Value,
    pub servers: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    OtherNamespaces,
    OtherLabels,
    Selected,
}

impl Installed {
    /// The error says what could not be seen.
    pub async fn read(api: &dyn Objects) -> Result<Self, String> {
        let scrape = own(api, "ServiceMonitor").await?;
        let Some(rules) = own(api, "PrometheusRule").await? else {
            return Err("the auditor has no PrometheusRule, so whether its alerts are loaded cannot be seen from here".to_owned());
        };
        let namespace = api.get(Document::Namespace, "", AUDITOR).await;
        let namespace =
            namespace.map_err(|error| format!("cannot read the auditor's namespace: {error}"))?;
        Ok(Self {
            namespace_labels: labels_of(&namespace),
            scrape,
            rules,
            servers: list(api, OPERATOR, "Prometheus", "").await?,
        })
    }

    /// `stem` begins the names of two fields, such as `ruleSelector` and `ruleNamespaceSelector`. Without the first
    /// the operator selects nothing, and without the second it looks only in the selecting object's own namespace.
    pub fn selection(&self, by: &Value, stem: &str, object: &Value) -> Selection {
        let is_in_sight = match selector(by, &format!("/spec/{stem}NamespaceSelector")) {
            Some(namespaces) => namespaces.matches(&self.namespace_labels),
            None => namespace_of(by) == AUDITOR,
        };
        match selector(by, &format!("/spec/{stem}Selector")) {
            _ if !is_in_sight => Selection::OtherNamespaces,
            Some(labels) if labels.matches(&labels_of(object)) => Selection::Selected,
            _ => Selection::OtherLabels,
        }
    }
}

/// A kind that is not served has no objects.
pub async fn list(
    api: &dyn Objects,
    group: &'static str,
    kind: &str,
    namespace: &str,
) -> Result<Vec<Value>, String> {
    match api
        .objects(Wanted {
            group,
            kind,
            namespace,
            name: None,
        })
        .await
    {
        Ok(objects) => Ok(objects),
        Err(ReadError::NotFound) => Ok(Vec::new()),
        Err(error) => Err(format!("cannot list the kind {kind}: {error}")),
    }
}

async fn own(api: &dyn Objects, kind: &str) -> Result<Option<Value>, String> {
    let mut objects = list(api, OPERATOR, kind, AUDITOR).await?.into_iter();
    Ok(objects.find(|object| text_at(object, "/metadata/name") == AUDITOR))
}

pub fn selector(object: &Value, pointer: &str) -> Option<Selector> {
    LabelSelector::deserialize(object.pointer(pointer)?)
        .ok()
        .map(Selector::from)
}

pub fn labels_of(object: &Value) -> Labels {
    let labels = object.pointer("/metadata/labels");
    labels
        .and_then(|labels| Labels::deserialize(labels).ok())
        .unwrap_or_default()
}

pub fn text_at<'v>(object: &'v Value, pointer: &str) -> &'v str {
    object
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

pub fn items_at<'v>(object: &'v Value, pointer: &str) -> &'v [Value] {
    object
        .pointer(pointer)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

pub fn namespace_of(object: &Value) -> &str {
    text_at(object, "/metadata/namespace")
}

pub fn path_of(object: &Value) -> String {
    format!(
        "{}/{}",
        namespace_of(object),
        text_at(object, "/metadata/name")
    )
}

pub fn is_scaled_down(object: &Value) -> bool {
    object
        .pointer("/spec/replicas")
        .is_some_and(|replicas| replicas == 0)
}

pub fn is_openshifts(object: &Value) -> bool {
    ["openshift-monitoring", "openshift-user-workload-monitoring"].contains(&namespace_of(object))
}

/// What to set, so that `by` selects the chart's objects.
pub fn remedy(by: &Value, stem: &str, selection: Selection) -> String {
    let field = match selection {
        Selection::OtherNamespaces => format!("{stem}NamespaceSelector"),
        _ => format!("{stem}Selector"),
    };
    let selector = by
        .pointer(&format!("/spec/{field}"))
        .filter(|selector| !selector.is_null());
    let labels = selector
        .filter(|selector| items_at(selector, "/matchExpressions").is_empty())
        .and_then(|selector| selector.get("matchLabels"));
    match (selection, selector, labels) {
        (_, None, _) => format!("Set spec.{field} of {} to {{}}.", path_of(by)),
        (Selection::OtherNamespaces, Some(selector), _) => {
            format!("Label the namespace {AUDITOR} so that it matches {selector}.")
        }
        (_, _, Some(labels)) => format!("Add {labels} to the chart's value monitoring.labels."),
        (_, Some(selector), None) => {
            format!("Set the chart's value monitoring.labels so that it matches {selector}.")
        }
    }
}
