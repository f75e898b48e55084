//! The Lease that lets one auditor write at a time.

use std::time::Duration;

use serde_json::{Value, json};

use super::documents::{Document, Documents, ReadError};
use crate::model::SignedDuration;
use crate::model::time::after;
use crate::model::time::parse_time;
use crate::model::{Timestamp, WriteError};

/// Longer than any one write, and short enough that a killed auditor delays the next but little.
const DURATION_SECONDS: i64 = 45;

pub struct Lease {
    namespace: String,
    holder: String,
    /// As last read or written, for its resourceVersion.
    object: Value,
}

enum Tenure {
    Free,
    Taken,
    /// Another's clock, or the API server's, was ahead when it was renewed, so its time says nothing.
    RenewedInTheFuture,
}

fn tenure(object: &Value, holder: &str, now: Timestamp) -> Tenure {
    let text = |pointer: &str| {
        object
            .pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_default()
    };
    let duration = object
        .pointer("/spec/leaseDurationSeconds")
        .and_then(Value::as_i64)
        .unwrap_or(DURATION_SECONDS);
    let age =
        parse_time(text("/spec/renewTime")).map(|renewed| now.duration_since(renewed).as_secs());
    match age {
        _ if ["", holder].contains(&text("/spec/holderIdentity")) => Tenure::Free,
        Ok(age) if age < -DURATION_SECONDS => Tenure::RenewedInTheFuture,
        Ok(age) if age <= duration => Tenure::Taken,
        _ => Tenure::Free,
    }
}

impl Lease {
    /// Who holds it, and when that lapses unless it is renewed.
    pub fn holder_of(object: &Value, now: Timestamp) -> Option<(&str, Timestamp)> {
        let holder = object.pointer("/spec/holderIdentity")?.as_str()?;
        let lapses = after(now, SignedDuration::from_secs(DURATION_SECONDS));
        (!matches!(tenure(object, "", now), Tenure::Free)).then_some((holder, lapses))
    }

    /// None while another auditor holds it.
    pub async fn acquire(
        api: &dyn Documents,
        namespace: &str,
        name: &str,
        holder: &str,
    ) -> Result<Option<Self>, String> {
        let object = match api.get(Document::Lease, namespace, name).await {
            Ok(object) => object,
            Err(ReadError::NotFound) => json!({"metadata": {"name": name}}),
            Err(error) => return Err(format!("cannot read the Lease: {error}")),
        };
        match tenure(&object, holder, api.now()) {
            Tenure::Free => {}
            Tenure::Taken => return Ok(None),
            // A holder that is alive renews it meanwhile, and the write below then conflicts.
            Tenure::RenewedInTheFuture => {
                api.pause(Duration::from_secs(DURATION_SECONDS.unsigned_abs()))
                    .await
            }
        }
        let mut lease = Self {
            namespace: namespace.to_owned(),
            holder: holder.to_owned(),
            object,
        };
        match lease.renew(api).await {
            Ok(()) => Ok(Some(lease)),
            Err(WriteError::Conflict(_)) => Ok(None),
            Err(error) => Err(format!("cannot take the Lease: {error}")),
        }
    }

    /// Fails if anybody has written the Lease since this process did.
    pub async fn renew(&mut self, api: &dyn Documents) -> Result<(), WriteError> {
        let spec = json!({
            "holderIdentity": self.holder,
            "leaseDurationSeconds": DURATION_SECONDS,
            "renewTime": format!("{:.6}", api.now()),
        });
        self.write(api, spec).await
    }

    pub async fn delete(self, api: &dyn Documents) -> Result<(), WriteError> {
        api.delete(Document::Lease, &self.namespace, &self.object)
            .await
    }

    pub async fn release(mut self, api: &dyn Documents) {
        if let Err(error) = self.write(api, json!({})).await {
            tracing::debug!(%error, "the Lease is left to expire");
        }
    }

    async fn write(&mut self, api: &dyn Documents, spec: Value) -> Result<(), WriteError> {
        let object = json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": self.object.get("metadata"),
            "spec": spec,
        });
        self.object = api.put(Document::Lease, &self.namespace, &object).await?;
        Ok(())
    }
}
