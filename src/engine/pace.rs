//! When a cluster is worth another look before the next scheduled pass.

use std::time::Duration;

use super::api_server::ApiServer;
use super::outcome::Pass;
use super::write::are_fresh;
use crate::decide::{Awaited, Wake};

/// A scheduled pass that comes this soon after a wake spares the new lists that the wake would need.
const NEAR_ENOUGH: Duration = Duration::from_secs(180);
/// A look can begin this late, and must not need new lists because of that.
const LATENESS: Duration = Duration::from_secs(15);
/// The API server's clock is known to the second, so a look that comes on time could seem early.
pub const MARGIN: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// One look at each cluster.
    Once,
    /// Another look whenever a fix could move on. Both times are on the monotonic clock.
    FollowUp { end: Duration, next_pass: Duration },
    /// Another look until no fix is pending.
    UntilSettled,
}

impl Pace {
    /// For at most `limit` from now, and never into the next scheduled pass, which is `gap` away.
    pub fn follow_up(api: &dyn ApiServer, limit: Duration, gap: Duration) -> Self {
        Self::FollowUp {
            end: api.uptime().saturating_add(limit),
            next_pass: api.uptime().saturating_add(gap),
        }
    }

    /// How long until the next look at a cluster. `needs_lists`: its last look's lists cannot be built on.
    pub(super) fn wait(
        self,
        api: &dyn ApiServer,
        last: &Pass,
        needs_lists: bool,
    ) -> Option<Duration> {
        let time_until = |wake: &Wake| {
            let due = wake.at.checked_add(MARGIN).unwrap_or(wake.at);
            Duration::try_from(due.duration_since(api.now())).unwrap_or_default()
        };
        let wakes = last.wakes.iter().map(|(_, wake)| wake);
        match self {
            Self::Once => None,
            Self::UntilSettled if !last.is_unsettled() => None,
            Self::UntilSettled => wakes.map(time_until).min(),
            Self::FollowUp { end, next_pass } => {
                let is_worthwhile = |wake: &&Wake| {
                    let at = api.uptime().saturating_add(time_until(wake));
                    let has_lists =
                        !needs_lists && are_fresh(last.listed_at, at.saturating_add(LATENESS));
                    let deserves_lists =
                        wake.awaits != Awaited::Retry && next_pass > at.saturating_add(NEAR_ENOUGH);
                    at <= end && at < next_pass && (has_lists || deserves_lists)
                };
                wakes.filter(is_worthwhile).map(time_until).min()
            }
        }
    }
}
