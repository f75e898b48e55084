//! Follows a cloud's task to its end, for a bounded time.

use std::time::{Duration, Instant};

use crate::model::WriteError;

/// Well inside the Lease's duration.
pub const PATIENCE: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// Asks until `has_ended` says yes or fails.
pub async fn until<F>(what: &str, has_ended: impl Fn() -> F) -> Result<(), WriteError>
where
    F: Future<Output = Result<bool, WriteError>>,
{
    let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
    while !has_ended().await? {
        if began.elapsed() > PATIENCE {
            let seconds = PATIENCE.as_secs();
            return Err(WriteError::Unsure(format!("{what} did not end within {seconds}s; the next pass looks again")));
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    Ok(())
}
