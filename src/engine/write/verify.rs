//! The reads and decisions that stand between a fix that is due and its Permit.

use std::time::Duration;

use crate::decide::{self, Expiry, Facts, Intent, Permitted, Task};
use crate::engine::read::Collector;
use crate::engine::stores::LedgerStore;
use crate::model::{LedgerState, Snapshot};
use crate::stop::Stop;

/// What only the whole lists can prove, such as that no other Machine claims a VM, stands for this long.
const LISTS_LAST: Duration = Duration::from_secs(180);
const REREAD_LASTS: Duration = Duration::from_secs(60);
const PERMIT_LASTS: Duration = Duration::from_secs(10);

/// Lists whose reading began at `listed_at` will still stand for a write that is begun at `uptime`.
pub fn are_fresh(listed_at: Duration, uptime: Duration) -> bool {
    uptime.saturating_sub(listed_at) + REREAD_LASTS / 2 <= LISTS_LAST
}

/// One cluster's snapshot, which narrow reads keep fresh for one task.
pub struct Verifier<'a> {
    pub collector: &'a Collector,
    pub stop: &'a Stop,
    pub snapshot: Snapshot,
    /// When the reading of its whole lists began, on the monotonic clock.
    pub listed_at: Duration,
}

/// An intent, and when the reads behind it began.
pub struct Verified {
    pub intent: Intent,
    began: Duration,
}

impl Verifier<'_> {
    fn facts<'f>(&'f self, ledger_state: &'f LedgerState) -> Facts<'f> {
        Facts::new(
            &self.snapshot,
            ledger_state,
            &self.collector.policy,
            self.collector.api.now(),
        )
    }

    /// Reads again all that the task's guards declare, and decides again.
    pub async fn reread(
        &mut self,
        task: &Task,
        ledger_state: &LedgerState,
    ) -> Result<Verified, String> {
        let began = self.collector.api.uptime();
        let reread = self
            .collector
            .reread(&mut self.snapshot, ledger_state, |facts| {
                decide::reads_before_write(facts, task)
            });
        if !self
            .stop
            .interrupts(reread)
            .await
            .map_err(|failure| failure.to_string())?
        {
            return Err(
                "the objects kept changing while they were read again; nothing was written"
                    .to_owned(),
            );
        }
        let (_, decision) = decide::decide(self.facts(ledger_state));
        let intent = decision
            .intent(task)
            .ok_or("a second look found things changed; the next pass looks again")?;
        Ok(Verified { intent, began })
    }

    /// Looks for a hold, a hook, a lost Lease or a signal that came while the intent was being stored.
    /// `ledger_state` is from before that, or the intent would look like an earlier try.
    pub async fn last_look(
        &mut self,
        verified: &Verified,
        ledger_state: &LedgerState,
        store: &mut LedgerStore<'_>,
    ) -> Result<Permitted, String> {
        let expiry = self.expiry(verified);
        let requests = decide::last_look_reads(self.facts(ledger_state), &verified.intent.task);
        let refresh = self.collector.refresh(&mut self.snapshot, requests);
        self.stop
            .interrupts(refresh)
            .await
            .map_err(|failure| failure.to_string())?;
        let (_, decision) = decide::decide(self.facts(ledger_state));
        let permitted = decision
            .into_permit(&verified.intent, expiry.clone())
            .ok_or("the last look found things changed")?;
        store.renew_lease().await?;
        expiry.check()?;
        Ok(permitted)
    }

    /// Its ten seconds count from now, before the last look's first read.
    fn expiry(&self, verified: &Verified) -> Expiry {
        let (api, stop) = (self.collector.api.clone(), self.stop.clone());
        let deadlines = [
            (
                api.uptime() + PERMIT_LASTS,
                "the last look took too long to be relied on",
            ),
            (
                verified.began + REREAD_LASTS,
                "the second look took too long to be relied on",
            ),
            (
                self.listed_at + LISTS_LAST,
                "the lists are too old to be relied on",
            ),
        ];
        Expiry::new(move || {
            if stop.is_asked() {
                return Err("stopped by a signal".to_owned());
            }
            match deadlines
                .iter()
                .find(|(deadline, _)| api.uptime() > *deadline)
            {
                Some((_, why)) => Err((*why).to_owned()),
                None => Ok(()),
            }
        })
    }
}
