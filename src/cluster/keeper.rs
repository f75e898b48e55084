//! The ledger's ConfigMap and the Lease beside it, for the length of one pass.

use serde_json::{Value, json};

use super::lease::Lease;
use super::{Cluster, Document, ReadError};
use crate::model::{AUDITOR, LEDGER_VERSION, Ledger, Memory, Policy, WriteError};

pub const LEDGER_NAME: &str = "machine-auditor-ledger";
const LEDGER_KEY: &str = "ledger.json";
/// A ConfigMap holds 1 MiB.
const LARGEST_LEDGER: usize = 900 << 10;

pub struct Keeper<'c> {
    cluster: &'c dyn Cluster,
    pub namespace: String,
    pub memory: Memory,
    /// The Lease or the ledger was wanted, and the API server did not allow it.
    pub failure: Option<String>,
    lease: Option<Lease>,
    metadata: Value,
}

impl<'c> Keeper<'c> {
    /// Reads the ledger, having taken the Lease if the policy lets this pass write.
    pub async fn open(cluster: &'c dyn Cluster, policy: &Policy, holder: &str) -> Self {
        let metadata = json!({"name": LEDGER_NAME});
        let mut keeper = Self {
            cluster,
            namespace: AUDITOR.to_owned(),
            memory: Memory::default(),
            failure: None,
            lease: None,
            metadata,
        };
        // A pass that only looks can do without a ledger.
        if let Err(why) = keeper.load(policy, holder).await
            && policy.keeps_ledger()
        {
            keeper.fail(why);
        }
        keeper
    }

    async fn load(&mut self, policy: &Policy, holder: &str) -> Result<(), String> {
        match self.cluster.get(Document::Namespace, "", AUDITOR).await {
            Ok(_) => {}
            Err(ReadError::NotFound) => policy.machine_namespace().clone_into(&mut self.namespace),
            Err(error) => return Err(format!("cannot tell where the ledger is kept: {error}")),
        }
        if policy.keeps_ledger() {
            self.lease = Lease::acquire(self.cluster, &self.namespace, holder).await?;
        }
        let mut ledger = match self.cluster.get(Document::ConfigMap, &self.namespace, LEDGER_NAME).await {
            Ok(stored) => {
                self.metadata = stored.get("metadata").cloned().unwrap_or_default();
                match decode(&stored) {
                    Ok(ledger) => ledger,
                    Err(why) => {
                        self.distrust(&why);
                        return Ok(());
                    }
                }
            }
            Err(ReadError::NotFound) if policy.keeps_ledger() => Ledger::new("", self.cluster.now()),
            Err(ReadError::NotFound) => return Ok(()),
            Err(error) => return Err(format!("cannot read the ledger: {error}")),
        };
        ledger.expire(self.cluster.now(), policy.forget_after);
        ledger.begin_pass();
        self.memory = Memory {
            ledger: Some(ledger),
            recording: policy.keeps_ledger(),
            holds_lease: self.lease.is_some(),
            trouble: None,
        };
        Ok(())
    }

    fn distrust(&mut self, why: &str) {
        let trouble = format!(
            "ConfigMap {}/{LEDGER_NAME} {why}; it is left as it is, and deleting it starts a new ledger",
            self.namespace
        );
        self.memory = Memory { trouble: Some(trouble), ..Memory::default() };
    }

    fn fail(&mut self, why: String) {
        self.memory = Memory { trouble: Some(why.clone()), ..Memory::default() };
        self.failure = Some(why);
    }

    /// Ties a new ledger to this cluster, and sets aside one that was copied from another.
    pub fn bind(&mut self, cluster_name: &str) {
        let Some(ledger) = &mut self.memory.ledger else { return };
        if ledger.cluster.is_empty() {
            cluster_name.clone_into(&mut ledger.cluster);
        } else if ledger.cluster != cluster_name {
            let why = format!("belongs to cluster {}", crate::model::text::clip(&ledger.cluster));
            self.distrust(&why);
        }
    }

    /// Renews the Lease, changes the ledger and stores it. After any failure this pass writes no more.
    pub async fn update(&mut self, change: impl FnOnce(&mut Ledger)) -> Result<(), String> {
        let (Some(lease), Some(ledger)) = (&mut self.lease, &mut self.memory.ledger) else {
            return Err("this auditor does not hold the Lease".to_owned());
        };
        change(ledger);
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": self.metadata, "data": {LEDGER_KEY: encode(ledger)}});
        let stored = match lease.renew(self.cluster).await {
            Ok(()) => self.cluster.put(Document::ConfigMap, &self.namespace, &object).await,
            Err(error) => Err(error),
        };
        match stored {
            Ok(stored) => {
                self.metadata = stored.get("metadata").cloned().unwrap_or_default();
                Ok(())
            }
            Err(error) => {
                self.memory.holds_lease = false;
                if let Some(lease) = self.lease.take() {
                    lease.release(self.cluster).await;
                }
                if matches!(error, WriteError::Conflict(_)) {
                    return Err("another process has written the Lease or the ledger".to_owned());
                }
                Err(self.failure.insert(format!("cannot write the ledger: {error}")).clone())
            }
        }
    }

    pub async fn renew(&mut self) -> Result<(), String> {
        let lease = self.lease.as_mut().ok_or("this auditor does not hold the Lease")?;
        lease.renew(self.cluster).await.map_err(|error| format!("cannot renew the Lease: {error}"))
    }

    pub async fn release(&mut self) {
        if let Some(lease) = self.lease.take() {
            lease.release(self.cluster).await;
        }
    }
}

fn decode(config_map: &Value) -> Result<Ledger, String> {
    let text = config_map.get("data").and_then(|data| data.get(LEDGER_KEY)?.as_str()).unwrap_or_default();
    let json: Value = serde_json::from_str(text).map_err(|_| format!("has no valid JSON under {LEDGER_KEY}"))?;
    match json.get("schemaVersion").and_then(Value::as_u64) {
        Some(version) if version > LEDGER_VERSION.into() => {
            Err(format!("was written by a newer release (version {version})"))
        }
        _ => serde_json::from_value(json).map_err(|_| "does not hold a ledger".to_owned()),
    }
}

/// Sheds the stalest records until the ledger fits. The budget is never shed.
fn encode(ledger: &mut Ledger) -> String {
    loop {
        let text = serde_json::to_string(ledger).unwrap_or_default();
        if text.len() <= LARGEST_LEDGER {
            return text;
        }
        let mut by_age: Vec<_> = ledger.records.iter().map(|(id, record)| (record.touched, id.clone())).collect();
        by_age.sort();
        let half = by_age.len() / 2;
        for (_, id) in by_age.into_iter().take(half) {
            ledger.records.remove(&id);
        }
        if half == 0 {
            let kept = ledger.sightings.len() / 2;
            if kept == 0 {
                return text;
            }
            ledger.sightings = std::mem::take(&mut ledger.sightings).into_iter().take(kept).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{MAX_RECORDS, Timestamp};

    #[test]
    fn an_oversized_ledger_sheds_its_stalest_records() {
        let mut ledger = Ledger::new("lab", Timestamp::UNIX_EPOCH);
        for index in 0..2 * MAX_RECORDS {
            ledger.touch(&index.to_string(), &"n".repeat(5000), Timestamp::from_second(index as i64).unwrap());
        }
        assert_eq!(ledger.records.len(), MAX_RECORDS);
        assert!(encode(&mut ledger).len() <= LARGEST_LEDGER);
        assert!(ledger.records.contains_key(&(2 * MAX_RECORDS - 1).to_string()));
    }

    #[test]
    fn the_first_released_ledger_opens_whole() {
        let text = include_str!("../../tests/fixtures/ledger-v1.json");
        let ledger = decode(&json!({"data": {LEDGER_KEY: text}})).unwrap();
        assert_eq!(serde_json::to_value(ledger).unwrap(), serde_json::from_str::<Value>(text).unwrap());
    }
}
