//! Lists once, splits the lists into clusters, and runs the looks at each cluster at that cluster's own pace.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until};

use super::auditor::Auditor;
use super::cluster::Start;
use super::outcome::{Pass, Subject};
use super::pace::{MARGIN, Pace};
use super::read::{Lists, SharedReads, by_turns, clusters_at_once};
use super::stores::LedgerStore;
use super::write::are_fresh;
use crate::model::text::printable;
use crate::model::{ClusterId, Failure, Survey};

/// What the other clusters' looks have found is told without a slower one's after this long.
const WAIT_FOR_SLOWER: Duration = Duration::from_secs(10);
/// `--wait` gives up after this long without progress, which is longer than the hourly budget can hold a fix back.
const PATIENCE: Duration = Duration::from_secs(70 * 60);
/// `--wait` outlasts this many failed looks in a row.
const FAILED_LOOKS_OUTLASTED: u32 = 2;
const BACK_OFF: Duration = Duration::from_secs(5);

pub struct Passes<'a> {
    auditor: &'a Auditor,
    clusters: BTreeMap<ClusterId, Progress>,
    /// The last looks at the Clusters that have gone during this run.
    gone: Vec<Rc<Pass>>,
    running: FuturesUnordered<LocalBoxFuture<'a, Done<'a>>>,
    slots: Rc<Semaphore>,
    /// Where the ledgers are.
    namespace: String,
    /// New lists are read as soon as the audited cluster is idle.
    wants_lists: bool,
    /// When the first look ended that the caller has not been told of.
    news_since: Option<Instant>,
    /// When a fix was last applied, on the monotonic clock.
    last_progress: Duration,
}

#[derive(Default)]
struct Progress {
    last: Option<Rc<Pass>>,
    is_busy: bool,
    /// A report without a look at it would look healthier than it is known to be.
    has_result: bool,
    needs_lists: bool,
    /// The failed looks in a row, and the last one's failure.
    failed: Option<(u32, String)>,
    /// On the monotonic clock.
    rests_until: Duration,
}

enum Done<'a> {
    Lists(Box<LedgerStore<'a>>, Box<Lists>, Duration),
    Look(ClusterId, Result<Option<Box<Pass>>, Failure>),
}

impl Auditor {
    /// One look at each cluster.
    pub async fn pass(&self) -> Result<Pass, Failure> {
        self.run(Pace::Once).await
    }

    /// A pass, and its later looks.
    pub async fn run(&self, pace: Pace) -> Result<Pass, Failure> {
        let mut passes = Passes::new(self);
        passes.first(pace).await?;
        passes.finish(pace).await
    }
}

impl<'a> Passes<'a> {
    pub fn new(auditor: &'a Auditor) -> Self {
        Self {
            auditor,
            clusters: BTreeMap::new(),
            gone: Vec::new(),
            running: FuturesUnordered::new(),
            slots: Rc::new(Semaphore::new(clusters_at_once())),
            namespace: String::new(),
            wants_lists: false,
            news_since: None,
            last_progress: auditor.collector.api.uptime(),
        }
    }

    /// Begins a scheduled pass, whose reports tell nothing of the passes before it. A cluster that is still busy goes on.
    pub fn begin(&mut self) {
        for progress in self.clusters.values_mut() {
            (progress.last, progress.failed) = (None, None);
        }
        self.gone.clear();
        self.wants_lists = true;
    }

    /// Begins a pass, and runs it until every cluster has had a look.
    pub async fn first(&mut self, pace: Pace) -> Result<(), Failure> {
        self.begin();
        let result = self.advance(pace).await;
        if result.is_err() {
            self.drain().await;
        } else {
            self.record_findings().await;
        }
        result.map(drop)
    }

    /// Runs the later looks. Whatever ends them, the result tells all that was done.
    pub async fn finish(mut self, pace: Pace) -> Result<Pass, Failure> {
        while self.await_work(pace).await {
            match self.advance(pace).await {
                Ok(_) => _ = self.record_findings().await,
                Err(failure) => {
                    let why = printable(&failure.to_string());
                    tracing::warn!("a later look failed: {why}");
                }
            }
        }
        let gave_up = if pace == Pace::UntilSettled {
            self.why_unsettled()
        } else {
            None
        };
        let looks = self
            .clusters
            .into_values()
            .filter_map(|progress| progress.last);
        let mut pass = Pass::of_all(looks.filter_map(Rc::into_inner))
            .ok_or_else(|| Failure::Runtime("no cluster was read".to_owned()))?;
        self.gone.iter().for_each(|gone| pass.inherit(gone));
        pass.failures.extend(gave_up.map(|why| (Subject::Run, why)));
        Ok(pass)
    }

    /// Enters in the history what the looks that are kept have found. False if that failed, which the audited cluster's
    /// report then says.
    pub async fn record_findings(&mut self) -> bool {
        let passes: Vec<&Pass> = self.looks().filter_map(|(_, look)| look).collect();
        let name = |cluster: &ClusterId| match cluster {
            ClusterId::Audited => String::new(),
            ClusterId::Workload(name) => name.to_string(),
        };
        let clusters = self.clusters.keys().map(name).collect();
        let record = self
            .auditor
            .record_findings(&self.namespace, &passes, &clusters);
        let Ok(Err(why)) = self.auditor.stop.interrupts(record).await else {
            return true;
        };
        tracing::warn!("{why}; the findings are not recorded");
        // A look that is under way shares the last one. The write is tried again when it ends.
        let last = self.progress(&ClusterId::Audited).last.as_mut();
        if let Some(last) = last.and_then(Rc::get_mut) {
            last.note_history_failure(&why);
        }
        false
    }

    /// Lets the looks that have begun come to their end.
    pub async fn drain(&mut self) {
        while let Some(done) = self.running.next().await {
            let _ = self.take(done);
        }
    }

    /// The clusters of the latest lists, each with its last look if that is still kept.
    pub fn looks(&self) -> impl Iterator<Item = (&ClusterId, Option<&Pass>)> {
        let clusters = self.clusters.iter();
        clusters.map(|(cluster, progress)| (cluster, progress.last.as_deref()))
    }

    /// Frees the looks that no later one will build on.
    pub fn drop_settled_looks(&mut self) {
        for progress in self.clusters.values_mut() {
            progress.last.take_if(|last| !last.has_wakes());
        }
    }

    /// Waits until there is work for [`Self::advance`]. False if none will come at this pace.
    pub async fn await_work(&mut self, pace: Pace) -> bool {
        loop {
            let next = self.start_what_is_due(pace);
            if !self.running.is_empty() {
                return true;
            }
            let Some((wait, cluster)) = next else {
                return false;
            };
            if let Some(last) = &self.progress(&cluster).last
                && pace == Pace::UntilSettled
            {
                last.log_what_is_awaited();
            }
            let pause = self.auditor.collector.api.pause(wait);
            if self.auditor.stop.interrupts(pause).await.is_ok() {
                self.look_again(&cluster);
            }
        }
    }

    /// Runs the looks until there is news of all the clusters, and is true then. It fails if the audited cluster's
    /// look does. It may be cancelled at any point, and called again.
    pub async fn advance(&mut self, pace: Pace) -> Result<bool, Failure> {
        loop {
            let next = self.start_what_is_due(pace);
            let is_whole =
                !self.wants_lists && self.clusters.values().all(|progress| progress.has_result);
            let tell_at = match self.news_since {
                Some(since) if is_whole => Some(since + WAIT_FOR_SLOWER),
                _ => None,
            };
            if self.running.is_empty() || tell_at.is_some_and(|time| time <= Instant::now()) {
                self.news_since = None;
                return Ok(tell_at.is_some());
            }
            let api = &self.auditor.collector.api;
            let next_is_due = async {
                let (wait, cluster) = next?;
                api.pause(wait).await;
                Some(cluster)
            };
            tokio::select! {
                biased;
                Some(done) = self.running.next() => self.take(done)?,
                Some(cluster) = next_is_due => self.look_again(&cluster),
                () = sleep_until(tell_at.unwrap_or_else(Instant::now)), if tell_at.is_some() => {}
            }
        }
    }

    fn progress(&mut self, cluster: &ClusterId) -> &mut Progress {
        self.clusters.entry(cluster.clone()).or_default()
    }

    fn has_lost_patience(&self) -> bool {
        let collector = &self.auditor.collector;
        let patience = PATIENCE.saturating_add(collector.policy.confirm_after.unsigned_abs());
        collector.api.uptime().saturating_sub(self.last_progress) > patience
    }

    fn why_unsettled(&self) -> Option<String> {
        let is_unsettled = |progress: &&Progress| {
            progress
                .last
                .as_ref()
                .is_some_and(|last| last.is_unsettled())
        };
        let progress = self.clusters.values().find(is_unsettled)?;
        let audited = self.clusters.get(&ClusterId::Audited)?;
        Some(match progress.failed.as_ref().or(audited.failed.as_ref()) {
            _ if self.auditor.stop.is_asked() => "stopped by a signal".to_owned(),
            Some((_, why)) => why.clone(),
            None => {
                "--wait gave up: the pending fixes made no progress for over an hour".to_owned()
            }
        })
    }

    /// Gives the cluster whose look is due next, and how long that is away.
    fn start_what_is_due(&mut self, pace: Pace) -> Option<(Duration, ClusterId)> {
        let mut waits: Vec<(Duration, ClusterId)> = self
            .clusters
            .iter()
            .filter_map(|(cluster, progress)| {
                Some((self.wait_for(progress, pace)?, cluster.clone()))
            })
            .collect();
        for (_, cluster) in waits.extract_if(.., |(wait, _)| wait.is_zero()) {
            self.look_again(&cluster);
        }
        if self.wants_lists && !self.progress(&ClusterId::Audited).is_busy {
            self.list();
        }
        waits.into_iter().min()
    }

    fn wait_for(&self, progress: &Progress, pace: Pace) -> Option<Duration> {
        let api = &*self.auditor.collector.api;
        let is_waiting = pace == Pace::UntilSettled;
        let has_given_up = |progress: &Progress| {
            let failed = progress.failed.as_ref();
            failed.is_some_and(|(count, _)| !is_waiting || *count > FAILED_LOOKS_OUTLASTED)
        };
        let audited = self.clusters.get(&ClusterId::Audited)?;
        if progress.is_busy
            || has_given_up(progress)
            || self.auditor.stop.is_asked()
            || (is_waiting && self.has_lost_patience())
        {
            return None;
        }
        let mut rests_until = progress.rests_until;
        if progress.needs_lists {
            // The lists are read in the audited cluster's turn.
            if audited.is_busy || has_given_up(audited) {
                return None;
            }
            rests_until = rests_until.max(audited.rests_until);
        }
        let wait = pace.wait(api, progress.last.as_ref()?, progress.needs_lists)?;
        Some(wait.max(rests_until.saturating_sub(api.uptime())))
    }

    fn look_again(&mut self, cluster: &ClusterId) {
        let uptime = self.auditor.collector.api.uptime();
        let progress = self.progress(cluster);
        match progress.last.clone() {
            Some(last) if !progress.needs_lists && are_fresh(last.listed_at, uptime) => {
                self.start_look(cluster, Start::Earlier(last), None)
            }
            _ => {
                progress.needs_lists = true;
                self.wants_lists = true;
            }
        }
    }

    fn list(&mut self) {
        self.wants_lists = false;
        let audited = self.progress(&ClusterId::Audited);
        (audited.is_busy, audited.has_result) = (true, false);
        let auditor = self.auditor;
        let list = async move {
            let mut store = auditor.open_store(&ClusterId::Audited, "").await?;
            let listed_at = auditor.collector.api.uptime();
            let lists = auditor
                .stop
                .interrupts(auditor.lists(&store.namespace))
                .await;
            match lists.flatten() {
                Ok(lists) => Ok(Done::Lists(Box::new(store), Box::new(lists), listed_at)),
                Err(failure) => {
                    store.release().await;
                    Err(failure)
                }
            }
        };
        let or_failure = |done: Result<_, _>| {
            done.unwrap_or_else(|failure| Done::Look(ClusterId::Audited, Err(failure)))
        };
        self.running.push(list.map(or_failure).boxed_local());
    }

    fn split(&mut self, store: LedgerStore<'a>, lists: Lists, listed_at: Duration) {
        let shared = Rc::new(SharedReads::new(
            &lists,
            &self.auditor.collector.policy,
            listed_at,
        ));
        let has_gone = |cluster: &ClusterId, progress: &mut Progress| {
            !progress.is_busy && !shared.separate_clusters.contains(cluster)
        };
        let gone = self.clusters.extract_if(.., has_gone);
        self.gone
            .extend(gone.filter_map(|(_, progress)| progress.last));
        self.namespace.clone_from(&store.namespace);

        let start = |survey| Start::Lists(Box::new(survey), shared.clone());
        self.start_look(&ClusterId::Audited, start(lists.survey), Some(store));
        for snapshot in by_turns(lists.separate) {
            let cluster = snapshot.cluster.clone();
            if !self.progress(&cluster).is_busy {
                self.start_look(&cluster, start(Survey::of_one(snapshot)), None);
            }
        }
    }

    fn start_look(&mut self, cluster: &ClusterId, start: Start, store: Option<LedgerStore<'a>>) {
        self.progress(cluster).is_busy = true;
        let (auditor, slots) = (self.auditor, self.slots.clone());
        let (cluster, namespace) = (cluster.clone(), self.namespace.clone());
        let look = async move {
            let look = async {
                let _slot = match cluster {
                    ClusterId::Audited => None,
                    ClusterId::Workload(_) => slots.acquire().await.ok(),
                };
                let mut store = match store {
                    Some(store) => store,
                    None => auditor.open_store(&cluster, &namespace).await?,
                };
                // Boxed, so that a look which waits for a slot takes little memory.
                let pass = Box::pin(auditor.look(start, &mut store)).await;
                store.release().await;
                auditor.collector.close_workload(&cluster);
                Ok(pass?.map(Box::new))
            };
            let result = look.await;
            Done::Look(cluster, result)
        };
        self.running.push(look.boxed_local());
    }

    fn take(&mut self, done: Done<'a>) -> Result<(), Failure> {
        let (cluster, result) = match done {
            Done::Lists(store, lists, listed_at) => {
                self.split(*store, *lists, listed_at);
                return Ok(());
            }
            Done::Look(cluster, result) => (cluster, result),
        };
        let uptime = self.auditor.collector.api.uptime();
        let progress = self.clusters.entry(cluster.clone()).or_default();
        progress.is_busy = false;
        progress.rests_until = uptime + MARGIN;
        match result {
            Ok(None) => progress.needs_lists = true,
            Ok(Some(mut pass)) => {
                if pass.has_applied_a_fix() {
                    self.last_progress = uptime;
                }
                progress
                    .last
                    .iter()
                    .for_each(|earlier| pass.inherit(earlier));
                progress.last = Some(pass.into());
                (progress.has_result, progress.needs_lists, progress.failed) = (true, false, None);
                self.news_since.get_or_insert_with(Instant::now);
            }
            Err(failure) => {
                let count = progress.failed.take().map_or(1, |(count, _)| count + 1);
                progress.failed = Some((count, failure.to_string()));
                progress.rests_until += BACK_OFF * count;
                // Only a signal fails a workload cluster's first look.
                if cluster == ClusterId::Audited || !progress.has_result {
                    progress.has_result = false;
                    return Err(failure);
                }
                let why = printable(&failure.to_string());
                tracing::warn!("a later look at a workload cluster failed: {why}");
            }
        }
        Ok(())
    }
}
