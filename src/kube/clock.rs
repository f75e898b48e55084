//! The API server's time, so that a skewed local clock cannot age anything.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use crate::model::time::after;
use crate::model::{SignedDuration, Timestamp};

/// `Date` has whole seconds, and a reply takes time to arrive.
const TOLERANCE: SignedDuration = SignedDuration::from_secs(5);

#[derive(Default)]
pub struct Clock {
    told: Mutex<Option<(Timestamp, Instant)>>,
    /// The uptime, and both local clocks when it was last read.
    uptime: Mutex<Option<(Duration, Instant, SystemTime)>>,
}

fn extrapolate((then, instant): (Timestamp, Instant)) -> Timestamp {
    after(then, instant.elapsed().try_into().unwrap_or_default())
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        self.told
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .map_or_else(Timestamp::now, extrapolate)
    }

    /// `Instant` stands still while a laptop sleeps, so a step forward of the wall clock counts too.
    pub fn uptime(&self) -> Duration {
        let mut last = self.uptime.lock().unwrap_or_else(PoisonError::into_inner);
        let (instant, wall) = (Instant::now(), SystemTime::now());
        let uptime = last.map_or(Duration::ZERO, |(uptime, then, wall_then)| {
            let by_wall_clock = wall.duration_since(wall_then).unwrap_or_default();
            uptime + instant.duration_since(then).max(by_wall_clock)
        });
        *last = Some((uptime, instant, wall));
        uptime
    }

    /// Takes a reply's `Date`. The clock is never set back by the little that the header rounds away.
    pub fn observe(&self, date: &str) {
        let Ok(told) = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date) else {
            return;
        };
        let mut anchor = self.told.lock().unwrap_or_else(PoisonError::into_inner);
        let ahead_by = anchor.map(|anchor| extrapolate(anchor).duration_since(told));
        if !ahead_by.is_some_and(|ahead| (SignedDuration::ZERO..TOLERANCE).contains(&ahead)) {
            *anchor = Some((told, Instant::now()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_the_server_and_not_the_local_clock() {
        let clock = Clock::default();
        clock.observe("Mon, 05 Jan 2015 10:00:03 GMT");
        clock.observe("Mon, 05 Jan 2015 10:00:02 GMT");
        clock.observe("nonsense");
        let now = clock.now().to_string();
        assert!(
            ("2015-01-05T10:00:03".."2015-01-06").contains(&now.as_str()),
            "{now}"
        );
    }
}
