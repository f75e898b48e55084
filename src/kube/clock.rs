//! The API server's time, so that a skewed local clock cannot age anything.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::model::time::after;
use crate::model::{SignedDuration, Timestamp};

/// `Date` has whole seconds, and a reply takes time to arrive.
const TOLERANCE: SignedDuration = SignedDuration::from_secs(5);

#[derive(Default)]
pub struct Clock(Mutex<Option<(Timestamp, Instant)>>);

fn extrapolate((then, instant): (Timestamp, Instant)) -> Timestamp {
    after(then, instant.elapsed().try_into().unwrap_or_default())
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .map_or_else(Timestamp::now, extrapolate)
    }

    /// Takes a reply's `Date`. The clock is never set back by the little that the header rounds away.
    pub fn observe(&self, date: &str) {
        let Ok(told) = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date) else {
            return;
        };
        let mut anchor = self.0.lock().unwrap_or_else(PoisonError::into_inner);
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
