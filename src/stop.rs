//! A request to stop. It interrupts reads, and lets a write that has begun finish.

use tokio::sync::watch;

use crate::model::Failure;

#[derive(Clone)]
pub struct Stop(watch::Receiver<bool>);

impl Stop {
    #[cfg(test)]
    pub fn by_hand() -> (watch::Sender<bool>, Self) {
        let (sender, receiver) = watch::channel(false);
        (sender, Self(receiver))
    }

    pub fn on_signal() -> Result<Self, Failure> {
        let signal = signal()
            .map_err(|error| Failure::Runtime(format!("cannot listen for signals: {error}")))?;
        let (sender, receiver) = watch::channel(false);
        tokio::spawn(async move {
            signal.await;
            sender.send_replace(true);
        });
        Ok(Self(receiver))
    }

    pub fn is_asked(&self) -> bool {
        *self.0.borrow()
    }

    /// Runs `work` unless a stop is asked for first.
    pub async fn interrupts<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let mut receiver = self.0.clone();
        tokio::select! {
            biased;
            true = async { receiver.wait_for(|asked| *asked).await.is_ok() } => Err(Failure::Runtime("stopped by a signal".to_owned())),
            result = work => Ok(result),
        }
    }
}

#[cfg(unix)]
fn signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
