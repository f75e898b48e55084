//! A login that is shared, renewed when it lapses, and never repeated once rejected.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::{RequestBuilder, StatusCode};
use tokio::sync::Mutex;

use super::http::{Http, Reply, Resend};
use crate::model::{CloudError, CloudErrorKind};

pub struct Session<T>(Mutex<State<T>>);

enum State<T> {
    Out,
    In(Arc<T>, Option<Instant>),
    Rejected(CloudError),
}

/// What a login gave, and for how long, if the cloud says.
pub type Login<T> = Result<(T, Option<Duration>), CloudError>;

impl<T> Default for Session<T> {
    fn default() -> Self {
        Self(Mutex::new(State::Out))
    }
}

impl<T> Session<T> {
    pub async fn get<F: Future<Output = Login<T>>>(
        &self,
        log_in: impl FnOnce() -> F,
    ) -> Result<Arc<T>, CloudError> {
        let mut state = self.0.lock().await;
        match &*state {
            State::In(login, renew_at) if renew_at.is_none_or(|time| Instant::now() < time) => {
                return Ok(login.clone());
            }
            State::Rejected(error) => return Err(error.clone()),
            _ => {}
        }
        match log_in().await {
            Ok((login, lifetime)) => {
                let login = Arc::new(login);
                *state = State::In(
                    login.clone(),
                    lifetime.and_then(|lifetime| Instant::now().checked_add(lifetime / 4 * 3)),
                );
                Ok(login)
            }
            Err(error) if error.kind == CloudErrorKind::LoginRejected => {
                *state = State::Rejected(error.clone());
                Err(error)
            }
            Err(error) => Err(error),
        }
    }

    /// Drops a login that the cloud no longer takes, unless another request has already replaced it.
    pub async fn forget(&self, lapsed: &Arc<T>) {
        let mut state = self.0.lock().await;
        if matches!(&*state, State::In(login, _) if Arc::ptr_eq(login, lapsed)) {
            *state = State::Out;
        }
    }

    /// Gives up the login, if there is one, so that the caller can end it.
    pub async fn take(&self) -> Option<Arc<T>> {
        let mut state = self.0.lock().await;
        let State::In(login, _) = &*state else {
            return None;
        };
        let login = login.clone();
        *state = State::Out;
        Some(login)
    }

    /// Sends a request, and once more after a new login if the answer is 401.
    pub async fn send<F: Future<Output = Login<T>>>(
        &self,
        http: &Http,
        log_in: impl Fn() -> F,
        resend: Resend<'_>,
        request: impl Fn(&T) -> Result<RequestBuilder, CloudError>,
    ) -> Result<Reply, CloudError> {
        let login = self.get(&log_in).await?;
        let reply = http.send(request(&login)?, resend).await?;
        if reply.status != StatusCode::UNAUTHORIZED {
            return Ok(reply);
        }
        self.forget(&login).await;
        let login = self.get(&log_in).await?;
        http.send(request(&login)?, resend).await
    }
}
