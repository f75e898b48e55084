//! Waits for a cloud to finish something, for a bounded time.

use std::time::Duration;

use crate::model::WriteError;

/// Well inside the Lease's duration.
const PATIENCE: Duration = Duration::from_secs(20);
pub const SHORT_PATIENCE: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

pub enum Progress {
    Ended,
    /// With the pause that the cloud asks for, if it does.
    Running(Option<Duration>),
}

impl Progress {
    pub fn ended_if(has_ended: bool) -> Self {
        if has_ended {
            Self::Ended
        } else {
            Self::Running(None)
        }
    }
}

/// Asks until the work has ended, `ask` fails, or the patience is spent. Gives the last answer.
pub async fn poll_with<A, S>(
    patience: Duration,
    sleep: impl Fn(Duration) -> S,
    ask: impl Fn() -> A,
) -> Result<Progress, WriteError>
where
    A: Future<Output = Result<Progress, WriteError>>,
    S: Future<Output = ()>,
{
    let began = std::time::Instant::now();
    let (mut slept, mut usual_pause) = (Duration::ZERO, FIRST_PAUSE);
    loop {
        let progress = ask().await?;
        let Progress::Running(asked_pause) = progress else {
            return Ok(progress);
        };
        let pause = asked_pause.unwrap_or_default().max(usual_pause);
        if slept.max(began.elapsed()).saturating_add(pause) > patience {
            return Ok(progress);
        }
        sleep(pause).await;
        slept += pause;
        usual_pause = LONGEST_PAUSE.min(usual_pause * 2);
    }
}

/// For a task that may be slow: what has not ended in time is left for a later read to judge.
pub async fn follow<A: Future<Output = Result<Progress, WriteError>>>(
    ask: impl Fn() -> A,
) -> Result<(), WriteError> {
    poll_with(PATIENCE, tokio::time::sleep, ask).await.map(drop)
}

/// For a deletion, whose effect is looked up afterwards in any case.
pub async fn follow_deletion<A: Future<Output = Result<bool, WriteError>>>(
    has_ended: impl Fn() -> A,
) -> Result<(), WriteError> {
    follow(|| async { has_ended().await.map(Progress::ended_if) }).await
}

/// For a task that the next step depends on.
pub async fn until<A: Future<Output = Result<bool, WriteError>>>(
    what: &str,
    has_ended: impl Fn() -> A,
) -> Result<(), WriteError> {
    match poll_with(PATIENCE, tokio::time::sleep, || async {
        has_ended().await.map(Progress::ended_if)
    })
    .await?
    {
        Progress::Ended => Ok(()),
        Progress::Running(_) => Err(WriteError::Unsure(format!(
            "{what} did not end within {}s; the next pass looks again",
            PATIENCE.as_secs()
        ))),
    }
}
