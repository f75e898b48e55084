//! `explain` on a live cluster, by the scheduled auditor's ages and with the person's own login.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::answer::{Answer, by_its_node};
use crate::cli::arguments::Input;
use crate::cli::session::{auditor_on, connect, reading_policy};
use crate::decide::{LogQuery, Look};
use crate::engine::{Auditor, Pass, read_ledgers};
use crate::kube::Client;
use crate::logs::Excerpt;
use crate::model::{ClusterId, Failure, Kind, Ledgers, NamespacedName, Policy, Query};
use crate::report::outlook::Watcher;
use crate::report::{Terminal, explain};
use crate::stop::Stop;

const DEADLINE_FOR_LOGS: Duration = Duration::from_secs(15);
const MOST_LEDGERS: usize = 10;

pub async fn explain(name: &str, input: &Input) -> Result<String, Failure> {
    let mut policy = reading_policy(input, Some(name))?;
    let api = Arc::new(connect(&input.connection).await?);
    let stop = Stop::on_signal()?;
    let ledgers = stop
        .interrupts(read_ledgers(&*api, &policy, &ClusterId::Audited))
        .await?;
    let ages = ledgers
        .iter()
        .flatten()
        .flat_map(|ledgers| ledgers.scheduled_ages.clone())
        .collect::<BTreeMap<_, _>>();
    for (age, theirs) in &ages {
        policy.ages.entry(*age).or_insert(*theirs);
    }
    let note = explain::note_on_ages(&ages, &policy, Terminal::of_stdout());
    let mut auditor = auditor_on(api.clone(), input, policy, stop);
    let text = answer(&api, &mut auditor, watcher_of(ledgers)).await;
    auditor.close().await;
    Ok(text? + &note)
}

fn watcher_of(ledgers: Result<Option<Ledgers>, String>) -> Watcher {
    match ledgers.map(|ledgers| ledgers?.scheduled) {
        Ok(scheduled) => scheduled.map_or(Watcher::Nobody, Watcher::Scheduled),
        Err(why) => Watcher::Unread(why),
    }
}

async fn answer(api: &Client, auditor: &mut Auditor, watcher: Watcher) -> Result<String, Failure> {
    let (mut pass, mut preface) = (auditor.pass().await?, String::new());
    if !Answer::new(&pass, &auditor.collector.policy).is_found() {
        auditor
            .stop
            .interrupts(look_further(auditor, &mut pass))
            .await?;
        if let Some((line, policy)) = by_its_node(&pass, &auditor.collector.policy) {
            (preface, auditor.collector.policy) = (line, policy);
            pass = auditor.pass().await?;
        }
    }
    let policy = &auditor.collector.policy;
    let mut answer = Answer::new(&pass, policy);
    answer.hindrances = auditor
        .stop
        .interrupts(crate::engine::hindrances(&auditor.collector, &pass))
        .await?;
    let mut logs = BTreeMap::new();
    for (id, query) in answer.log_queries() {
        logs.insert(id, auditor.stop.interrupts(read_logs(api, query)).await?);
    }
    let own_watchers = auditor
        .stop
        .interrupts(own_watchers(api, &pass, policy))
        .await?;
    let text = answer.render(watcher, own_watchers, logs);
    Ok(preface + &text.ok_or_else(|| answer.not_found())?)
}

/// The name may be a pod's or a volume's, or that of a Machine of which only the Events are left.
async fn look_further(auditor: &Auditor, pass: &mut Pass) {
    let (collector, survey) = (&auditor.collector, &mut pass.reading.survey);
    let policy = &collector.policy;
    let wanted = policy.explained.first().map_or("", String::as_str);
    let pod = Query::named(Kind::Pods, wanted.rsplit('/').next().unwrap_or(wanted));
    let events = crate::decide::events_query(policy.machine_namespace());
    let queries = [
        pod,
        events,
        Query::all(Kind::VolumeAttachments),
        Query::all(Kind::PersistentVolumes),
    ];
    collector
        .refresh(
            &mut survey.audited,
            queries.map(crate::decide::Request::List).into(),
        )
        .await;
    let mut history = pass.report.history.take().unwrap_or_default();
    Look {
        report: &pass.report,
        survey,
        policy,
    }
    .enter(Arc::make_mut(&mut history), &[]);
    pass.report.history = Some(history);
}

async fn own_watchers(
    api: &Client,
    pass: &Pass,
    policy: &Policy,
) -> BTreeMap<NamespacedName, Watcher> {
    let objects = pass.report.findings.iter().map(|finding| &finding.object);
    let asked = objects.filter(|object| {
        policy.explains(&object.namespace, &object.name)
            || policy.explains(&object.namespace, &object.id)
    });
    let clusters: BTreeSet<NamespacedName> = asked
        .filter(|object| object.api.is_some_and(|api| !api.is_openshift()))
        .filter_map(|object| {
            Some(NamespacedName::new(
                &object.namespace,
                object.cluster.as_ref()?,
            ))
        })
        .collect();
    let mut watchers = BTreeMap::new();
    for name in clusters.into_iter().take(MOST_LEDGERS) {
        let ledgers = read_ledgers(api, policy, &ClusterId::Workload(name.clone())).await;
        if let watcher @ Watcher::Scheduled(_) = watcher_of(ledgers) {
            watchers.insert(name, watcher);
        }
    }
    watchers
}

async fn read_logs(api: &Client, query: LogQuery) -> Excerpt {
    let mut excerpt = Excerpt::about(query.names);
    for deployment in &query.deployments {
        let logs = match tokio::time::timeout(DEADLINE_FOR_LOGS, api.logs_of(deployment)).await {
            Ok(Ok(logs)) => logs,
            Ok(Err(error)) => vec![(String::new(), Err(error))],
            Err(_) => {
                excerpt.error = Some("its Node did not answer in time".to_owned());
                continue;
            }
        };
        for (container, log) in logs {
            match log {
                // Bytes in memory cannot fail to be read.
                Ok(log) => drop(excerpt.read(&container, &*log)),
                Err(crate::kube::ReadError::Forbidden(_)) => {
                    excerpt.error =
                        Some(format!("this login may not read the logs of {deployment}"))
                }
                Err(error) => excerpt.error = Some(error.to_string()),
            }
        }
    }
    excerpt
}
