//! Waits for a cloud to finish something, for a bounded time.

use std::time::Duration;

use crate::model::{CloudError, WriteError};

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

/// What a cloud says of a task that it has accepted.
pub enum TaskState {
    Running,
    Ended,
    Failed(WriteError),
}

impl TaskState {
    pub fn ended_if(has_ended: bool) -> Self {
        if has_ended {
            Self::Ended
        } else {
            Self::Running
        }
    }

    fn progress(self) -> Result<Progress, WriteError> {
        match self {
            Self::Running => Ok(Progress::Running(None)),
            Self::Ended => Ok(Progress::Ended),
            Self::Failed(error) => Err(error),
        }
    }
}

/// Fails only if the deletion does. Its effect is looked up afterwards, which also judges a task that cannot be read.
pub async fn follow_deletion<A: Future<Output = Result<TaskState, CloudError>>>(
    read_task: impl Fn() -> A,
) -> Result<(), WriteError> {
    follow(|| async { read_task().await.unwrap_or(TaskState::Ended).progress() }).await
}

/// For a task that the next step depends on.
pub async fn until<A: Future<Output = Result<TaskState, CloudError>>>(
    what: &str,
    read_task: impl Fn() -> A,
) -> Result<(), WriteError> {
    let ask = || async { read_task().await?.progress() };
    match poll_with(PATIENCE, tokio::time::sleep, ask).await? {
        Progress::Ended => Ok(()),
        Progress::Running(_) => Err(WriteError::Unsure(format!(
            "{what} did not end within {}s; the next pass looks again",
            PATIENCE.as_secs()
        ))),
    }
}
