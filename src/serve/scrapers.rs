//! Whose token may read the metrics. The API server decides, and a yes is kept for a while.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ring::digest::{SHA256, digest};
use tokio::sync::Semaphore;

use crate::kube::{Client, Review};
use crate::model::text::printable;

const ASK_AGAIN_AFTER: Duration = Duration::from_secs(60);
/// The gauges that tell of a dead API server must still reach the scraper that it last allowed.
const KEPT_WITHOUT_AN_ANSWER: Duration = Duration::from_secs(3600);
/// Well within a scrape's timeout.
const DEADLINE: Duration = Duration::from_secs(3);
const REVIEWS_AT_ONCE: usize = 4;
const MOST_KEPT: usize = 256;

pub struct Scrapers {
    api: Arc<Client>,
    slots: Semaphore,
    /// When each token was last allowed, by its digest.
    allowed: Mutex<BTreeMap<Vec<u8>, Instant>>,
}

impl Scrapers {
    pub fn new(api: Arc<Client>) -> Self {
        Self {
            api,
            slots: Semaphore::new(REVIEWS_AT_ONCE),
            allowed: Mutex::default(),
        }
    }

    /// None if nothing is known of the token, and the API server does not say.
    pub async fn review(&self, token: &str) -> Option<Review> {
        let key = digest(&SHA256, token.as_bytes()).as_ref().to_vec();
        let allowed_at = self.allowed().get(&key).copied();
        if allowed_at.is_some_and(|time| time.elapsed() < ASK_AGAIN_AFTER) {
            return Some(Review::Allowed);
        }
        match self.ask(token).await {
            Ok(review) => {
                let mut allowed = self.allowed();
                allowed.remove(&key);
                if review == Review::Allowed && allowed.len() < MOST_KEPT {
                    allowed.insert(key, Instant::now());
                }
                Some(review)
            }
            Err(why) => {
                tracing::warn!(error = printable(&why), "cannot review a scraper's token");
                allowed_at.map(|_| Review::Allowed)
            }
        }
    }

    async fn ask(&self, token: &str) -> Result<Review, String> {
        let review = async {
            let _slot = self.slots.acquire().await;
            self.api.review_scraper(token).await
        };
        match tokio::time::timeout(DEADLINE, review).await {
            Ok(review) => review.map_err(|error| error.to_string()),
            Err(_) => Err("no answer in time".to_owned()),
        }
    }

    fn allowed(&self) -> MutexGuard<'_, BTreeMap<Vec<u8>, Instant>> {
        let mut allowed = self.allowed.lock().unwrap_or_else(PoisonError::into_inner);
        allowed.retain(|_, time| time.elapsed() < KEPT_WITHOUT_AN_ANSWER);
        allowed
    }
}
