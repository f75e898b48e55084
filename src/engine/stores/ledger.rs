//! The ledgers' ConfigMap and the Lease beside it, for the length of one pass.

use std::time::Duration;

use super::config_map::{ConfigMap, left_alone};
use crate::formats::{self, Unusable};
use crate::kube::{Document, Documents, Lease, ReadError};
use crate::model::{
    AUDITOR, ClusterId, Ledger, LedgerState, Ledgers, Policy, Survey, WriteError, text,
};

pub const LEDGER_NAME: &str = "machine-auditor-ledger";
const LEDGER_KEY: &str = "ledger.json";
/// A ConfigMap holds 1 MiB.
const LARGEST_LEDGER: usize = 900 << 10;
const PERSONS_TRIES_AT_THE_LEASE: usize = 60;
const NO_LEASE: &str = "this auditor does not hold the Lease";

pub struct LedgerStore<'a> {
    api: &'a dyn Documents,
    pub namespace: String,
    pub state: LedgerState,
    /// The Lease or the ledger was wanted, and the API server did not allow it.
    pub failure: Option<String>,
    lease: Option<Lease>,
    stored: ConfigMap,
    home: ClusterId,
}

/// Where the Lease, the ledger and the history are kept.
pub async fn own_namespace(api: &dyn Documents, policy: &Policy) -> Result<String, String> {
    match api.get(Document::Namespace, "", AUDITOR).await {
        Ok(_) => Ok(AUDITOR.to_owned()),
        Err(ReadError::NotFound) => Ok(policy.machine_namespace().to_owned()),
        Err(error) => Err(format!("cannot tell where the ledger is kept: {error}")),
    }
}

/// As they were last written, without a Lease. None where there are none.
pub async fn read_ledgers(
    api: &dyn Documents,
    policy: &Policy,
    cluster: &ClusterId,
) -> Result<Option<Ledgers>, String> {
    let (namespace, name) = (
        own_namespace(api, policy).await?,
        name_for(LEDGER_NAME, cluster),
    );
    match api.get(Document::ConfigMap, &namespace, &name).await {
        Ok(stored) => decode(&ConfigMap(stored))
            .map(Some)
            .map_err(|why| left_alone(&namespace, &name, "ledger", &why)),
        Err(ReadError::NotFound) => Ok(None),
        Err(error) => Err(format!("cannot read the ledger: {error}")),
    }
}

/// A namespace's name has no dot, so no two clusters of different namespaces come to the same name.
pub fn name_for(base: &str, cluster: &ClusterId) -> String {
    let ClusterId::Workload(cluster) = cluster else {
        return base.to_owned();
    };
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() {
            c.to_ascii_lowercase()
        } else {
            '-'
        }
    };
    let name: String = cluster.name.chars().take(100).map(plain).collect();
    match name == cluster.name && !name.is_empty() {
        true => format!("{base}.{}.{name}", cluster.namespace),
        // Should two of these meet, the second finds the first one's name in the ledger, and leaves it alone.
        false => format!("{base}.{}.x.x{name}x", cluster.namespace),
    }
}

impl<'a> LedgerStore<'a> {
    /// Reads a cluster's ledgers, having taken its Lease if there is a `holder` and the policy lets this pass write.
    /// `namespace` is where they are kept, if that is known already.
    pub async fn open(
        api: &'a dyn Documents,
        policy: &Policy,
        holder: Option<&str>,
        home: &ClusterId,
        namespace: Option<&str>,
    ) -> Self {
        let mut store = Self {
            api,
            namespace: AUDITOR.to_owned(),
            state: LedgerState::default(),
            failure: None,
            lease: None,
            stored: ConfigMap::named(&name_for(LEDGER_NAME, home)),
            home: home.clone(),
        };
        // A pass that only looks can do without a ledger.
        if let Err(why) = store.load(policy, holder, namespace).await
            && policy.keeps_ledger()
        {
            let why = store.naming_the_cluster(why);
            store.state = LedgerState {
                error: Some(why.clone()),
                ..LedgerState::default()
            };
            store.failure = Some(why);
        }
        store
    }

    async fn load(
        &mut self,
        policy: &Policy,
        holder: Option<&str>,
        namespace: Option<&str>,
    ) -> Result<(), String> {
        self.namespace = match namespace {
            Some(known) => known.to_owned(),
            None => own_namespace(self.api, policy).await?,
        };
        if policy.keeps_ledger()
            && let Some(holder) = holder
        {
            let name = name_for(AUDITOR, &self.home);
            self.lease = Lease::acquire(self.api, &self.namespace, &name, holder).await?;
            // A busy daemon frees it only for moments, and a person must not miss them all.
            for _ in 0..PERSONS_TRIES_AT_THE_LEASE {
                if self.lease.is_some() || policy.by_hand.is_none() {
                    break;
                }
                self.api.pause(Duration::from_millis(250)).await;
                self.lease = Lease::acquire(self.api, &self.namespace, &name, holder).await?;
            }
        }
        let name = name_for(LEDGER_NAME, &self.home);
        let decoded = match self
            .api
            .get(Document::ConfigMap, &self.namespace, &name)
            .await
        {
            Ok(stored) => {
                self.stored = ConfigMap(stored);
                decode(&self.stored)
            }
            Err(ReadError::NotFound) if policy.keeps_ledger() => Ok(Ledgers::new(self.api.now())),
            Err(ReadError::NotFound) => return Ok(()),
            Err(error) => return Err(format!("cannot read the ledger: {error}")),
        };
        match decoded {
            Ok(mut ledgers) => {
                ledgers.home = self.home.clone();
                ledgers.begin_pass(self.api.now(), policy.forget_after);
                self.state = LedgerState {
                    ledgers: Some(ledgers),
                    recording: policy.keeps_ledger(),
                    holds_lease: self.lease.is_some(),
                    ..LedgerState::default()
                };
            }
            Err(why) => self.distrust(&why),
        }
        Ok(())
    }

    fn naming_the_cluster(&self, why: String) -> String {
        match &self.home {
            ClusterId::Audited => why,
            ClusterId::Workload(name) => format!("Cluster {name}: {why}"),
        }
    }

    fn distrust(&mut self, why: &Unusable) {
        let name = name_for(LEDGER_NAME, &self.home);
        let error = left_alone(&self.namespace, &name, "ledger", why);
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
        let name = match &self.home {
            ClusterId::Audited => survey.audited.cluster_name(),
            ClusterId::Workload(name) => name.to_string(),
        };
        if ledgers.cluster.is_empty() || ledgers.cluster == name {
            ledgers.cluster = name;
            ledgers.open_for(survey);
        } else {
            let why = format!("belongs to cluster {}", text::clip(&ledgers.cluster));
            self.distrust(&Unusable::Damaged(why));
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
        let object = self.stored.with_text(LEDGER_KEY, encode(ledgers));
        match self
            .api
            .put(Document::ConfigMap, &self.namespace, &object)
            .await
        {
            Ok(stored) => {
                self.stored = ConfigMap(stored);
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
            _ => {
                let why = self.naming_the_cluster(format!("cannot write the ledger: {error}"));
                self.failure.insert(why).clone()
            }
        }
    }

    pub async fn release(&mut self) {
        if let Some(lease) = self.lease.take() {
            lease.release(self.api).await;
        }
    }
}

pub(super) fn decode(stored: &ConfigMap) -> Result<Ledgers, Unusable> {
    let json = serde_json::from_str(stored.text(LEDGER_KEY))
        .map_err(|_| Unusable::Damaged(format!("has no valid JSON under {LEDGER_KEY}")))?;
    formats::ledger::read(json)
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
