//! The Events that the auditor leaves.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use serde_json::json;

use crate::engine::stores::LEDGER_NAME;
use crate::kube::{Document, Documents};
use crate::model::time::whole_seconds;
use crate::model::{AUDITOR, Api, Finding, Object, ObjectKind, Severity, WriteError, text};

const LONGEST_MESSAGE: usize = 1000;
const EVENTS_PER_PASS: usize = 20;
/// The next step of a fix waits no longer for an Event.
const PATIENCE: Duration = Duration::from_secs(3);

pub async fn leave_finding_events(api: &dyn Documents, own_namespace: &str, findings: &[Finding]) {
    let open = findings.iter().filter(|finding| finding.is_open());
    for finding in open.take(EVENTS_PER_PASS) {
        let kind = format!("{}/{}", finding.check, finding.cause);
        let notice = Notice {
            object: &finding.object,
            reason: "Finding",
            warning: finding.severity > Severity::Info,
            message: format!("{kind}: {}", finding.summary),
            repeat_key: Some(kind),
        };
        notice.leave(api, own_namespace).await;
    }
}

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
        match tokio::time::timeout(PATIENCE, api.put(Document::Event, namespace, &event)).await {
            Ok(Ok(_) | Err(WriteError::Conflict(_))) => {}
            Ok(Err(error)) => tracing::warn!(%error, "cannot leave an Event"),
            Err(_) => tracing::warn!("cannot leave an Event: no answer in time"),
        }
    }
}
