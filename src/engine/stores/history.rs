//! The history's ConfigMap, for the length of one look. Nothing here can hold a fix back, or make one happen twice.

use std::sync::Arc;
use std::time::Duration;

use super::config_map::{ConfigMap, left_alone};
use super::ledger::own_namespace;
use crate::formats;
use crate::kube::{Document, Documents, ReadError};
use crate::model::{History, Policy, WriteError};

pub const HISTORY_NAME: &str = "machine-auditor-history";
const KEY: &str = "history.json";
/// A ConfigMap holds 1 MiB.
const LARGEST: usize = 900 << 10;
/// The next step of a ladder waits no longer than this, and only once a look.
const PATIENCE: Duration = Duration::from_secs(5);

/// Of all that try at once, one wins each round.
const MOST_TRIES: usize = 50;

pub struct HistoryStore<'a> {
    api: &'a dyn Documents,
    namespace: String,
    /// Once this look has read it.
    stored: Option<(Arc<History>, ConfigMap)>,
    /// Why it cannot be read or written. It is not tried again in this look.
    pub failure: Option<String>,
}

pub async fn read_history(api: &dyn Documents, policy: &Policy) -> Result<History, String> {
    Ok(fetch(api, &own_namespace(api, policy).await?).await?.0)
}

async fn fetch(api: &dyn Documents, namespace: &str) -> Result<(History, ConfigMap), String> {
    match api.get(Document::ConfigMap, namespace, HISTORY_NAME).await {
        Ok(stored) => {
            let stored = ConfigMap(stored);
            let history = formats::history::read(stored.text(KEY))
                .map_err(|why| left_alone(namespace, HISTORY_NAME, "history", &why))?;
            Ok((history, stored))
        }
        Err(ReadError::NotFound) => Ok((History::default(), ConfigMap::named(HISTORY_NAME))),
        Err(error) => Err(format!("cannot read the history: {error}")),
    }
}

impl<'a> HistoryStore<'a> {
    pub fn new(api: &'a dyn Documents, namespace: &str) -> Self {
        Self {
            api,
            namespace: namespace.to_owned(),
            stored: None,
            failure: None,
        }
    }

    pub fn history(&self) -> Option<Arc<History>> {
        self.stored.as_ref().map(|(history, _)| history.clone())
    }

    pub async fn load(&mut self) {
        if self.stored.is_none() && self.failure.is_none() {
            let result = patiently(fetch(self.api, &self.namespace)).await;
            self.keep(result);
        }
    }

    /// Each workload cluster has a Lease of its own, so others can be adding steps at the same time.
    pub async fn change(&mut self, change: impl Fn(&mut History)) {
        self.load().await;
        let (Some((history, config_map)), None) = (self.stored.clone(), &self.failure) else {
            return;
        };
        let put = async {
            let (mut history, mut config_map) = (History::clone(&history), config_map);
            let mut tries = 0;
            loop {
                change(&mut history);
                let object = config_map.with_text(KEY, encode(&mut history));
                tries += 1;
                match self
                    .api
                    .put(Document::ConfigMap, &self.namespace, &object)
                    .await
                {
                    Ok(stored) => {
                        return Ok((history, ConfigMap(stored)));
                    }
                    Err(WriteError::Conflict(_)) if tries < MOST_TRIES => {
                        (history, config_map) = fetch(self.api, &self.namespace).await?
                    }
                    Err(error) => return Err(format!("cannot write the history: {error}")),
                }
            }
        };
        let result = patiently(put).await;
        self.keep(result);
    }

    fn keep(&mut self, result: Result<(History, ConfigMap), String>) {
        match result {
            Ok((history, config_map)) => self.stored = Some((Arc::new(history), config_map)),
            Err(why) => self.failure = Some(why),
        }
    }
}

async fn patiently<T>(work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    let too_slow = |_| "the API server was too slow with the history".to_owned();
    tokio::time::timeout(PATIENCE, work)
        .await
        .map_err(too_slow)?
}

/// Drops findings until it fits, and only with none left the oldest steps.
fn encode(history: &mut History) -> String {
    loop {
        let text = formats::history::write(history);
        match (history.findings.len(), history.steps.len()) {
            _ if text.len() <= LARGEST => return text,
            (0, 0) => return text,
            (0, steps) => drop(history.steps.drain(..steps.div_ceil(20))),
            (findings, _) => history.shed_findings(findings.div_ceil(10)),
        }
    }
}
