//! The end of a controller's log, read with a person's own login.

use bytes::Bytes;
use serde_json::Value;

use super::client::Client;
use super::documents::ReadError;
use super::paths::{self, escape};
use crate::model::NamespacedName;

const MOST_LOGS: usize = 12;
const LINES: usize = 5000;
const MOST_BYTES: usize = 8 << 20;

impl Client {
    /// One for each container of the Deployment's pods, with that container's name.
    pub async fn logs_of(
        &self,
        deployment: &NamespacedName,
    ) -> Result<Vec<(String, Result<Bytes, ReadError>)>, ReadError> {
        let namespace = &deployment.namespace;
        let pods: Value = self
            .read_json(&format!(
                "{}?limit=500",
                paths::collection("v1", namespace, "pods")
            ))
            .await?;
        let items =
            |value: Option<&Value>| value.and_then(Value::as_array).cloned().unwrap_or_default();
        let name_of = |value: Option<&Value>| Some(value?.get("name")?.as_str()?.to_owned());
        let mut wanted = Vec::new();
        for pod in items(pods.get("items")) {
            let Some(name) = name_of(pod.get("metadata")).filter(|name| deployment.names_pod(name))
            else {
                continue;
            };
            for container in items(pod.pointer("/spec/containers")) {
                wanted.extend(name_of(Some(&container)).map(|container| (name.clone(), container)));
            }
        }
        wanted.retain(|(_, container)| !container.contains("rbac-proxy"));
        let read = |(pod, container): (String, String)| async move {
            let pod = paths::item("v1", namespace, "pods", &pod);
            let path = format!(
                "{pod}/log?container={}&timestamps=true&tailLines={LINES}&limitBytes={MOST_BYTES}",
                escape(&container)
            );
            (container, self.read(&path).await)
        };
        Ok(futures::future::join_all(wanted.into_iter().take(MOST_LOGS).map(read)).await)
    }
}
