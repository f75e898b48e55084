//! `audit` on several contexts: the clusters are read side by side, each against a deadline of its own.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::time::{Instant, timeout_at};

use super::arguments::{Clusters, Input};
use super::session::auditor_on;
use super::view::View;
use crate::engine::Pass;
use crate::kube::{Contexts, Route};
use crate::model::text::{count, list};
use crate::model::time::human;
use crate::model::{ClusterResult, Failure, Policy, SignedDuration};
use crate::stop::Stop;
use crate::{descriptors, progress};

/// A pass holds its whole cluster in memory, and has several connections open.
const AT_ONCE: usize = 32;
/// To its API server and its clouds.
const DESCRIPTORS_EACH: u64 = 24;
const PROGRESS_PERIOD: Duration = Duration::from_millis(200);

struct ContextAuditor {
    contexts: Contexts,
    input: Input,
    policy: Policy,
    view: View,
    time_limit: SignedDuration,
    stop: Stop,
}

pub async fn read(
    input: &Input,
    clusters: &Clusters,
    policy: &Policy,
    view: &View,
) -> Result<Vec<ClusterResult>, Failure> {
    if !input.from.is_empty() || input.inventory.is_some() {
        return Err(Failure::Input(
            "several contexts are read live, so they cannot go with --from or --inventory"
                .to_owned(),
        ));
    }
    let contexts = Contexts::read(input.connection.kubeconfig.as_deref())?;
    let routes = if clusters.all_contexts {
        contexts.all()?
    } else {
        contexts.named(&input.connection.contexts)?
    };
    let reader = Arc::new(ContextAuditor {
        contexts,
        input: input.clone(),
        policy: policy.clone(),
        view: view.clone(),
        time_limit: clusters.context_timeout,
        stop: Stop::on_signal()?,
    });
    let mut waiting: Vec<String> = routes.iter().map(|route| route.cluster.clone()).collect();
    let total = count(routes.len(), "cluster");
    let mut readings = futures::stream::iter(routes)
        .map(|route| {
            // On a thread of its own, so that parsing one large cluster does not use up another's time.
            let (reader, runtime) = (reader.clone(), tokio::runtime::Handle::current());
            tokio::task::spawn_blocking(move || runtime.block_on(reader.read(route)))
        })
        .buffer_unordered(descriptors::room_for(DESCRIPTORS_EACH).min(AT_ONCE));
    let (mut results, _following) = (Vec::new(), progress::follow_several());
    loop {
        match tokio::time::timeout(PROGRESS_PERIOD, readings.next()).await {
            Ok(Some(result)) => {
                let result = result.map_err(|error| Failure::Runtime(error.to_string()))?;
                if let Some(index) = waiting
                    .iter()
                    .position(|name| *name == result.fallback_name)
                {
                    waiting.remove(index);
                }
                results.push(result);
            }
            Ok(None) => return Ok(results),
            Err(_) => {}
        }
        if !waiting.is_empty() {
            progress::show_overall(|| {
                let done = results.len();
                format!("{done} of {total} done; waiting for {}", list(&waiting))
            });
        }
    }
}

impl ContextAuditor {
    /// Tries each context in turn. If none works, it is the first whose failure is told.
    async fn read(&self, route: Route) -> ClusterResult {
        let deadline = Instant::now() + self.time_limit.unsigned_abs();
        let mut first_failure = None;
        for context in &route.contexts {
            let mut policy = self.policy.clone();
            policy.invocation.context = Some(context.clone());
            match self.pass(context, &policy, deadline).await {
                Ok(pass) => {
                    return ClusterResult {
                        fallback_name: route.cluster,
                        context: Some(context.clone()),
                        outcome: Ok(self.view.of_pass(&pass, &policy)),
                    };
                }
                Err(failure) => drop(first_failure.get_or_insert(failure.to_string())),
            }
            if Instant::now() >= deadline || self.stop.is_asked() {
                break;
            }
        }
        ClusterResult {
            fallback_name: route.cluster,
            context: route.contexts.first().cloned(),
            outcome: Err(first_failure.unwrap_or_default()),
        }
    }

    async fn pass(
        &self,
        context: &str,
        policy: &Policy,
        deadline: Instant,
    ) -> Result<Pass, Failure> {
        let too_slow = |what: &str| {
            let limit = human(self.time_limit);
            Failure::Runtime(format!(
                "{what} did not finish within {limit} (--context-timeout)"
            ))
        };
        let connecting = timeout_at(deadline, self.contexts.connect(context));
        let client = self
            .stop
            .interrupts(connecting)
            .await?
            .map_err(|_| too_slow("its login program"))?
            .map_err(Failure::Runtime)?;
        let auditor = auditor_on(
            client.into(),
            &self.input,
            policy.clone(),
            self.stop.clone(),
        );
        let mut pass = timeout_at(deadline, auditor.pass()).await;
        if let Ok(Ok(pass)) = &mut pass {
            let _ = timeout_at(deadline, self.view.add_history(pass, &auditor)).await;
        }
        auditor.close().await;
        pass.map_err(|_| too_slow("reading its API server and cloud"))?
    }
}
