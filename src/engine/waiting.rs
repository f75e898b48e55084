//! When to look again between two scheduled passes, and the runs that do.

use std::time::Duration;

use super::auditor::Auditor;
use super::pass::Pass;
use super::verify::are_fresh;
use crate::decide::{Awaited, Wake};
use crate::model::text::printable;
use crate::model::time::human;
use crate::model::{Failure, FixStatus};
use crate::progress;

/// A scheduled pass that comes this soon after a wake spares the whole pass that the wake would need.
const NEAR_ENOUGH: Duration = Duration::from_secs(180);
/// A look can begin this late, and one that was meant to be narrow must not turn into a whole pass for it.
const LATENESS: Duration = Duration::from_secs(15);
/// Longer than the hourly budget can keep a fix waiting.
const PATIENCE: Duration = Duration::from_secs(70 * 60);
/// `--wait` outlasts this many failed looks in a row.
const FAILED_LOOKS_OUTLASTED: usize = 2;
/// The API server's clock is known to the second, so a look that comes on time could seem early.
const MARGIN: Duration = Duration::from_millis(200);

impl Pass {
    /// A later look could move some fix forward.
    pub fn has_wakes(&self) -> bool {
        !self.wakes.is_empty()
    }

    /// A fix waits for something that time will bring.
    pub fn is_unsettled(&self) -> bool {
        self.wakes.iter().any(|(_, wake)| wake.awaits.is_pending())
    }
}

impl Auditor {
    fn time_until(&self, wake: &Wake) -> Duration {
        Duration::try_from(wake.at.duration_since(self.collector.api.now())).unwrap_or_default()
            + MARGIN
    }

    /// How long until a look that is worth making before the next scheduled pass, which is `gap` away.
    pub fn next_look(&self, pass: &Pass, gap: Duration) -> Option<Duration> {
        let uptime = self.collector.api.uptime();
        let worthwhile = pass.wakes.iter().filter_map(|(_, wake)| {
            let wait = self.time_until(wake);
            let is_narrow = are_fresh(
                pass.listed_at,
                uptime.saturating_add(wait).saturating_add(LATENESS),
            );
            let deserves_whole_pass =
                wake.awaits != Awaited::Retry && gap > wait.saturating_add(NEAR_ENOUGH);
            (wait < gap && (is_narrow || deserves_whole_pass)).then_some(wait)
        });
        worthwhile.min()
    }

    async fn look_again_after(&self, wait: Duration, earlier: &Pass) -> Result<Pass, Failure> {
        self.stop.interrupts(self.collector.api.pause(wait)).await?;
        self.look_again(earlier).await
    }

    /// Looks again at each wake that comes within `limit`, and before the next scheduled pass, which is `gap` away.
    pub async fn follow_up(&self, mut pass: Pass, limit: Duration, gap: Duration) -> Pass {
        let began = self.collector.api.uptime();
        loop {
            let spent = self.collector.api.uptime().saturating_sub(began);
            let wait = self.next_look(&pass, gap.saturating_sub(spent));
            let Some(wait) = wait.filter(|wait| spent.saturating_add(*wait) <= limit) else {
                return pass;
            };
            match self.look_again_after(wait, &pass).await {
                Ok(next) => pass = next,
                Err(failure) => {
                    tracing::warn!(
                        "the next pass must go on from here: {}",
                        printable(&failure.to_string())
                    );
                    return pass;
                }
            }
        }
    }

    /// Looks again until no fix is pending. Whatever ends it, the result tells all that was done.
    pub async fn wait_until_settled(&self, mut pass: Pass) -> Pass {
        let api = &self.collector.api;
        let patience = PATIENCE.saturating_add(self.collector.policy.confirm_after.unsigned_abs());
        let (mut last_progress, mut failed_looks) = (api.uptime(), 0);
        while pass.is_unsettled() {
            if api.uptime().saturating_sub(last_progress) > patience {
                let why = "--wait gave up: the pending fixes made no progress for over an hour";
                pass.failures.insert(String::new(), why.to_owned());
                break;
            }
            let wait = pass
                .wakes
                .iter()
                .map(|(_, wake)| self.time_until(wake))
                .min()
                .unwrap_or_default();
            tell_what_is_awaited(&pass, wait);
            let back_off = Duration::from_secs(5 * failed_looks as u64);
            match self.look_again_after(wait.max(back_off), &pass).await {
                Ok(next) => (pass, failed_looks) = (next, 0),
                Err(_) if failed_looks < FAILED_LOOKS_OUTLASTED && !self.stop.is_asked() => {
                    failed_looks += 1
                }
                Err(failure) => {
                    pass.failures.insert(String::new(), failure.to_string());
                    break;
                }
            }
            if failed_looks == 0
                && pass
                    .fixes_with(FixStatus::Applied)
                    .any(|finding| !finding.is_past)
            {
                last_progress = api.uptime();
            }
        }
        pass
    }
}

fn tell_what_is_awaited(pass: &Pass, wait: Duration) {
    let first = pass
        .fixes_with(FixStatus::Pending)
        .find_map(|finding| Some((finding, finding.fix.as_ref()?)));
    let Some((finding, fix)) = first else {
        let wait = human(wait.try_into().unwrap_or_default());
        return progress::tell(|| format!("looks again in {wait}, to see what is left"));
    };
    progress::tell(|| format!("{}: {}", fix.action, fix.detail));
    tracing::info!(
        "{} on {}: {}",
        fix.action,
        printable(&finding.object.name),
        printable(&fix.detail)
    );
}
