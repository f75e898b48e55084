//! The Events that the auditor leaves.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::json;

use super::ledger_store::LEDGER_NAME;
use crate::kube::{Document, Documents};
use crate::model::time::whole_seconds;
use crate::model::{AUDITOR, Api, Object, ObjectKind, WriteError, text};

const LONGEST_MESSAGE: usize = 1000;

pub struct Notice<'a> {
    pub object: &'a Object,
    pub reason: &'a str,
    pub warning: bool,
    pub message: String,
    /// Notices with the same key are left once an hour. None: every time.
    pub repeat_key: Option<String>,
}

impl Notice<'_> {
    /// Files it under its Machine, or else under the ledger. A failure is only logged.
    pub async fn leave(self, api: &dyn Documents, own_namespace: &str) {
        let (object, now) = (self.object, api.now());
        let (namespace, about) = if object.kind == ObjectKind::Machine
            && object.api != Some(Api::ClusterApi)
        {
            let about = json!({"apiVersion": "machine.openshift.io/v1beta1", "kind": "Machine", "namespace": object.namespace, "name": object.name, "uid": object.id});
            (object.namespace.as_str(), about)
        } else {
            (
                own_namespace,
                json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": own_namespace, "name": LEDGER_NAME}),
            )
        };
        let mut name = DefaultHasher::new();
        match &self.repeat_key {
            Some(key) => (&object.id, key, now.as_second() / 3600).hash(&mut name),
            None => (&object.id, &self.message, now).hash(&mut name),
        }
        let message = text::printable(&format!(
            "{} {}: {}",
            object.kind, object.name, self.message
        ));
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": format!("{AUDITOR}.{:016x}", name.finish())},
            "involvedObject": about,
            "type": if self.warning { "Warning" } else { "Normal" },
            "reason": self.reason,
            "message": message.chars().take(LONGEST_MESSAGE).collect::<String>(),
            "source": {"component": AUDITOR},
            "reportingComponent": AUDITOR,
            "firstTimestamp": whole_seconds(now),
            "lastTimestamp": whole_seconds(now),
            "count": 1,
        });
        match api.put(Document::Event, namespace, &event).await {
            Ok(_) | Err(WriteError::Conflict(_)) => {}
            Err(error) => tracing::warn!(%error, "cannot leave an Event"),
        }
    }
}
