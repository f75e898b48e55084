//! The ledgers' ConfigMap and the Lease beside it, for the length of one pass.

use serde_json::{Value, json};

use crate::formats;
use crate::kube::{Document, Documents, Lease, ReadError};
use crate::model::{
    AUDITOR, ClusterId, Ledger, LedgerState, Ledgers, Policy, Survey, WriteError, text,
};

pub const LEDGER_NAME: &str = "machine-auditor-ledger";
const LEDGER_KEY: &str = "ledger.json";
/// A ConfigMap holds 1 MiB.
const LARGEST_LEDGER: usize = 900 << 10;
const NO_LEASE: &str = "this auditor does not hold the Lease";

pub struct LedgerStore<'a> {
    api: &'a dyn Documents,
    pub namespace: String,
    pub state: LedgerState,
    /// The Lease or the ledger was wanted, and the API server did not allow it.
    pub failure: Option<String>,
    lease: Option<Lease>,
    metadata: Value,
}

/// Where the Lease, the ledger and the history are kept.
pub async fn own_namespace(api: &dyn Documents, policy: &Policy) -> Result<String, String> {
    match api.get(Document::Namespace, "", AUDITOR).await {
        Ok(_) => Ok(AUDITOR.to_owned()),
        Err(ReadError::NotFound) => Ok(policy.machine_namespace().to_owned()),
        Err(error) => Err(format!("cannot tell where the ledger is kept: {error}")),
    }
}

impl<'a> LedgerStore<'a> {
    /// Reads the ledgers, having taken the Lease if the policy lets this pass write.
    pub async fn open(api: &'a dyn Documents, policy: &Policy, holder: &str) -> Self {
        let metadata = json!({"name": LEDGER_NAME});
        let mut store = Self {
            api,
            namespace: AUDITOR.to_owned(),
            state: LedgerState::default(),
            failure: None,
            lease: None,
            metadata,
        };
        // A pass that only looks can do without a ledger.
        if let Err(why) = store.load(policy, holder).await
            && policy.keeps_ledger()
        {
            store.state = LedgerState {
                error: Some(why.clone()),
                ..LedgerState::default()
            };
            store.failure = Some(why);
        }
        store
    }

    async fn load(&mut self, policy: &Policy, holder: &str) -> Result<(), String> {
        self.namespace = own_namespace(self.api, policy).await?;
        if policy.keeps_ledger() {
            self.lease = Lease::acquire(self.api, &self.namespace, holder).await?;
        }
        let decoded = match self
            .api
            .get(Document::ConfigMap, &self.namespace, LEDGER_NAME)
            .await
        {
            Ok(stored) => {
                self.metadata = stored.get("metadata").cloned().unwrap_or_default();
                decode(&stored)
            }
            Err(ReadError::NotFound) if policy.keeps_ledger() => Ok(Ledgers::new(self.api.now())),
            Err(ReadError::NotFound) => return Ok(()),
            Err(error) => return Err(format!("cannot read the ledger: {error}")),
        };
        match decoded {
            Ok(mut ledgers) => {
                ledgers.begin_pass(self.api.now(), policy.forget_after);
                self.state = LedgerState {
                    ledgers: Some(ledgers),
                    recording: policy.keeps_ledger(),
                    holds_lease: self.lease.is_some(),
                    error: None,
                };
            }
            Err(why) => self.distrust(&why),
        }
        Ok(())
    }

    fn distrust(&mut self, why: &str) {
        let error = format!(
            "ConfigMap {}/{LEDGER_NAME} {why}; it is left as it is, and deleting it starts a new ledger",
            self.namespace
        );
        self.state = LedgerState {
            error: Some(error),
            ..LedgerState::default()
        };
    }

    /// Ties new ledgers to this cluster, and sets aside those that were copied from another.
    pub fn bind(&mut self, survey: &Survey) {
        let Some(ledgers) = &mut self.state.ledgers else {
            return;
        };
        let name = survey.audited.cluster_name();
        if ledgers.cluster.is_empty() || ledgers.cluster == name {
            ledgers.cluster = name;
            ledgers.open_for(survey);
        } else {
            let why = format!("belongs to cluster {}", text::clip(&ledgers.cluster));
            self.distrust(&why);
        }
    }

    pub fn pass_number(&self) -> Option<u64> {
        Some(self.state.ledgers.as_ref()?.audited.pass)
    }

    /// Fails if anybody else has written the Lease. After any failure this pass writes no more.
    pub async fn renew_lease(&mut self) -> Result<(), String> {
        let renewed = self.lease.as_mut().ok_or(NO_LEASE)?.renew(self.api).await;
        match renewed {
            Ok(()) => Ok(()),
            Err(error) => Err(self.give_up(&error).await),
        }
    }

    /// Renews the Lease, changes the ledgers and stores them.
    pub async fn update(&mut self, change: impl FnOnce(&mut Ledgers)) -> Result<(), String> {
        self.renew_lease().await?;
        let ledgers = self.state.ledgers.as_mut().ok_or(NO_LEASE)?;
        change(ledgers);
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": self.metadata, "data": {LEDGER_KEY: encode(ledgers)}});
        match self
            .api
            .put(Document::ConfigMap, &self.namespace, &object)
            .await
        {
            Ok(stored) => {
                self.metadata = stored.get("metadata").cloned().unwrap_or_default();
                Ok(())
            }
            Err(error) => Err(self.give_up(&error).await),
        }
    }

    pub async fn update_ledger(
        &mut self,
        cluster: &ClusterId,
        change: impl FnOnce(&mut Ledger),
    ) -> Result<(), String> {
        self.update(|ledgers| ledgers.of_mut(cluster).map_or((), change))
            .await
    }

    async fn give_up(&mut self, error: &WriteError) -> String {
        self.state.holds_lease = false;
        self.release().await;
        match error {
            WriteError::Conflict(_) => {
                "another process has written the Lease or the ledger".to_owned()
            }
            _ => self
                .failure
                .insert(format!("cannot write the ledger: {error}"))
                .clone(),
        }
    }

    pub async fn release(&mut self) {
        if let Some(lease) = self.lease.take() {
            lease.release(self.api).await;
        }
    }
}

fn decode(config_map: &Value) -> Result<Ledgers, String> {
    let text = config_map
        .get("data")
        .and_then(|data| data.get(LEDGER_KEY)?.as_str())
        .unwrap_or_default();
    formats::ledger::read(
        serde_json::from_str(text).map_err(|_| format!("has no valid JSON under {LEDGER_KEY}"))?,
    )
}

/// Sheds from the largest ledger until they all fit.
fn encode(ledgers: &mut Ledgers) -> String {
    loop {
        let text = formats::ledger::write(ledgers);
        let largest = ledgers
            .all_mut()
            .max_by_key(|ledger| ledger.records.len() + ledger.sightings.len());
        if text.len() <= LARGEST_LEDGER || !largest.is_some_and(Ledger::shed) {
            return text;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{MAX_RECORDS, Timestamp};

    #[test]
    fn an_oversized_ledger_sheds_its_stalest_records() {
        let mut ledgers = Ledgers::new(Timestamp::UNIX_EPOCH);
        for index in 0..2 * MAX_RECORDS {
            ledgers.audited.touch(
                &index.to_string(),
                &"n".repeat(5000),
                Timestamp::from_second(index as i64).unwrap(),
            );
        }
        assert_eq!(ledgers.audited.records.len(), MAX_RECORDS);
        assert!(encode(&mut ledgers).len() <= LARGEST_LEDGER);
        assert!(
            ledgers
                .audited
                .records
                .contains_key(&(2 * MAX_RECORDS - 1).to_string())
        );
    }
}
