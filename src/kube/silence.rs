//! Tells a server that has gone silent from one that is slow with one request.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// After a request has waited out a silence, the others fail at once for this long.
const RESPITE: Duration = Duration::from_secs(2);

/// After this long a small request tests whether the server answers anything.
pub const PROBE_AFTER: Duration = Duration::from_secs(1);
/// One that hangs is followed by another, on a new connection.
pub const PROBE_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Silence(Mutex<State>);

#[derive(Default)]
struct State {
    /// When the first request was sent that nothing has answered since.
    since: Option<Instant>,
    gave_up_at: Option<Instant>,
    probed_at: Option<Instant>,
}

impl Silence {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn asked(&self) {
        self.state().since.get_or_insert_with(Instant::now);
    }

    /// A refused connection counts: it fails a pass quickly by itself.
    pub fn heard(&self) {
        *self.state() = State::default();
    }

    pub fn duration(&self) -> Duration {
        self.state()
            .since
            .map(|since| since.elapsed())
            .unwrap_or_default()
    }

    /// True for the one request that is to send a probe now.
    pub fn begin_probe(&self) -> bool {
        let mut state = self.state();
        let is_due = state
            .since
            .is_some_and(|since| since.elapsed() >= PROBE_AFTER)
            && state
                .probed_at
                .is_none_or(|time| time.elapsed() >= PROBE_DEADLINE);
        if is_due {
            state.probed_at = Some(Instant::now());
        }
        is_due
    }

    /// A request has had no answer within its deadline.
    pub fn timed_out(&self, deadline: Duration) {
        if self.duration() >= deadline {
            self.state().gave_up_at = Some(Instant::now());
        }
    }

    pub fn is_given_up(&self) -> bool {
        self.state()
            .gave_up_at
            .is_some_and(|time| time.elapsed() < RESPITE)
    }
}
