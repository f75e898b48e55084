//! What each subcommand does.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::CommandFactory;

use super::arguments::{Audit, Cli, Clusters, Command, Input};
use super::arguments::{Listening, Output};
use super::files::Files;
use super::session::{auditor_on, connect};
use super::session::{live_auditor, look, print, reading_policy};
use super::view::{View, refuse_writes_to_a_fleet};
use super::{config, contexts, doctor, explain, fix};
use crate::engine::{Auditor, Pace, Pass, Passes};
use crate::formats::snapshot::{self, Capture, Provenance};
use crate::model::text::printable;
use crate::model::{
    AUDITOR, Failure, FixStatus, PdbIndex, Policy, Report, SignedDuration, Timestamp,
};
use crate::report;
use crate::report::metrics::Run;
use crate::serve::{Daemon, Gateway, SecureMetrics};
use crate::stop::Stop;
use crate::{decide, progress};

pub async fn run(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::Audit {
            audit: arguments,
            clusters,
            filters,
        } => {
            return audit(&arguments, &clusters, View::new(&arguments.output, filters)).await;
        }
        Command::Serve { audit, listening } => serve(&audit, &listening).await?,
        Command::Explain { name, input } => print(&explain::explain(&name, &input).await?)?,
        Command::Fix(arguments) => fix::run(&arguments).await?,
        Command::History(arguments) => print(&super::history::history(&arguments).await?)?,
        Command::Doctor(arguments) => return doctor::run(&arguments).await,
        Command::Snapshot(input) => print(&snapshot(&input).await?)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), AUDITOR, &mut script);
            print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Sightings must outlast the gap between two scheduled passes.
fn scheduled_policy(arguments: &Audit, interval: Duration) -> Result<Policy, Failure> {
    let mut policy = config::policy(&arguments.input, &arguments.fixing)?;
    policy.forget_after = policy
        .forget_after
        .max(SignedDuration::try_from(interval * 3).unwrap_or_default());
    if policy.remember {
        policy.schedule = interval.try_into().ok();
        // It runs unattended, so its files are not where the reader of its advice is.
        (policy.invocation.config, policy.invocation.kubeconfig) = (None, None);
    }
    if !policy.fixes.is_empty() {
        policy.interval = arguments
            .output
            .schedule
            .shortest_gap(Timestamp::now())
            .try_into()
            .unwrap_or(policy.interval);
    }
    Ok(policy)
}

fn gateway(output: &Output) -> Result<Option<Gateway>, Failure> {
    let url = output.push_gateway.as_deref();
    url.map(|url| Gateway::new(url, output.push_as.clone()))
        .transpose()
}

/// A pass, and the later looks that the flags ask for.
async fn live_run(
    auditor: &Auditor,
    arguments: &Audit,
    gateway: Option<&Gateway>,
    interval: Duration,
) -> (Result<Pass, Failure>, Run) {
    let (began, fixing) = (Instant::now(), &arguments.fixing);
    let next_run = arguments.output.schedule.time_until_next(Timestamp::now());
    let pace = match fixing.follow_up {
        _ if fixing.wait => Pace::UntilSettled,
        Some(limit) => Pace::follow_up(&*auditor.collector.api, limit.unsigned_abs(), next_run),
        None => Pace::Once,
    };
    let mut passes = Passes::new(auditor);
    let first = passes.first(pace).await;
    let first_run = auditor.describe_run(first.is_ok(), began, interval);
    if let Err(failure) = first {
        return (Err(failure), first_run);
    }
    let looks = || passes.looks().filter_map(|(_, look)| look);
    if pace == Pace::Once || !looks().any(Pass::has_wakes) {
        return (passes.finish(pace).await, first_run);
    }
    // A page about one Machine must not wait for another's fix. The last push is the one whose failure is reported.
    if let Some(gateway) = gateway {
        let report = Report::of_all(looks().map(|look| look.report.clone()));
        let _ = gateway.push(report.as_ref(), &first_run).await;
    }
    let pass = passes.finish(pace).await;
    let last_run = auditor.describe_run(true, Instant::now(), interval);
    (pass, first_run.followed_by(last_run))
}

async fn audit(arguments: &Audit, clusters: &Clusters, view: View) -> Result<ExitCode, Failure> {
    let Audit {
        input,
        fixing,
        output,
        ..
    } = arguments;
    let is_scheduled = output.push_gateway.is_some() || fixing.remember || fixing.fix.is_some();
    let interval = if is_scheduled {
        output.schedule.longest_gap(Timestamp::now())
    } else {
        Duration::ZERO
    };
    let policy = scheduled_policy(arguments, interval)?;
    view.refuse_filtered_fixes(&policy)?;
    if clusters.all_contexts || input.connection.contexts.len() > 1 {
        refuse_writes_to_a_fleet(arguments, &policy)?;
        return view.print_fleet(contexts::read(input, clusters, &policy, &view).await?);
    }
    let gateway = gateway(output)?;
    let (began, following) = (Instant::now(), progress::follow());
    let (pass, run, auditor) = if input.from.is_empty() {
        let auditor = live_auditor(input, policy.clone()).await?;
        let mut outcome = live_run(&auditor, arguments, gateway.as_ref(), interval).await;
        if let Ok(pass) = &mut outcome.0 {
            view.add_history(pass, &auditor).await;
        }
        auditor.close().await;
        (outcome.0, outcome.1, Some(auditor))
    } else {
        let files = Files::load(input)?;
        if files.are_several() && gateway.is_none() {
            let fleet = files.fleet(input, &policy, &view)?;
            drop(following);
            return view.print_fleet(fleet);
        }
        let pass = files.only_pass("--push-gateway", input, &policy)?.pass;
        let run = Run {
            succeeded: true,
            ended: pass.reading.now,
            duration: began.elapsed(),
            interval,
            cloud_requests: Default::default(),
        };
        (Ok(pass), run, None)
    };
    drop(following);
    let mut exit_code = ExitCode::SUCCESS;
    if let Ok(pass) = &pass {
        exit_code = view.print_cluster(&view.of_pass(pass, &policy))?;
        warn_of_names_not_fixed(pass, &policy);
    }
    let report = pass.as_ref().ok().map(|pass| &pass.report);
    let pushed = match (&gateway, &auditor) {
        (Some(gateway), Some(auditor)) => gateway.push_for(auditor, report, &run).await,
        (Some(gateway), None) => gateway.push(report, &run).await,
        (None, _) => Ok(()),
    };
    let pass = pass?;
    let failures: Vec<String> = pass
        .failures
        .into_values()
        .chain(pushed.err().map(|error| error.to_string()))
        .collect();
    if !failures.is_empty() {
        return Err(Failure::Runtime(failures.join("; ")));
    }
    if policy.keeps_ledger()
        && let Some(error) = pass.reading.ledger_state.error
    {
        tracing::warn!("no fix can run: {error}");
    }
    Ok(exit_code)
}

/// `--only` leaves the exit code alone, so a typo or a held fix would otherwise pass for success.
fn warn_of_names_not_fixed(pass: &Pass, policy: &Policy) {
    for name in &policy.only {
        let findings = || {
            pass.report
                .findings
                .iter()
                .filter(|finding| finding.object.name == *name || finding.object.id == *name)
        };
        let is_known = || {
            pass.reading
                .host_records(policy)
                .iter()
                .any(|host| host.name == *name)
        };
        let why = match findings().find_map(|finding| finding.fix.as_ref()) {
            _ if findings().any(|finding| finding.fix_status() == Some(FixStatus::Applied)) => {
                continue;
            }
            Some(fix) => format!(
                "was not fixed: {} is {}: {}",
                fix.action, fix.status, fix.detail
            ),
            None if findings().next().is_some() => "has no fix".to_owned(),
            None if is_known() => "has no finding that is old enough".to_owned(),
            None => "was not found".to_owned(),
        };
        tracing::warn!(
            "{}",
            printable(&format!(
                "--only {name} {why}; machine-auditor fix NAME says more"
            ))
        );
    }
}

async fn serve(arguments: &Audit, listening: &Listening) -> Result<(), Failure> {
    let Audit { input, output, .. } = arguments;
    let interval = output.schedule.longest_gap(Timestamp::now());
    let mut policy = scheduled_policy(arguments, interval)?;
    policy.schedule = interval.try_into().ok().filter(|_| policy.keeps_ledger());
    if !input.from.is_empty() {
        return Err(Failure::Input(
            "serve needs a live cluster; for a page from files, use audit --from PATH -o html"
                .to_owned(),
        ));
    }
    let gateway = gateway(output)?;
    let api = Arc::new(connect(&input.connection).await?);
    let secure_metrics = listening
        .metrics_tls
        .as_ref()
        .map(|folder| SecureMetrics::new(listening.metrics_listen, folder, api.clone()))
        .transpose()?;
    let auditor = auditor_on(api, input, policy, Stop::on_signal()?);
    let served = Daemon {
        opens_page: listening.open_page,
        secure_metrics: secure_metrics.map(Arc::new),
        auditor: &auditor,
        schedule: &output.schedule,
        gateway: gateway.as_ref(),
    }
    .serve(listening.listen)
    .await;
    auditor.close().await;
    served
}

async fn snapshot(input: &Input) -> Result<String, Failure> {
    let (policy, _following) = (reading_policy(input, None)?, progress::follow());
    let (mut reading, provenance) = if input.from.is_empty() {
        (look(input, &policy).await?.reading, Provenance::default())
    } else {
        let files = Files::load(input)?.only_pass("snapshot", input, &policy)?;
        (files.pass.reading, files.provenance)
    };
    // A dump has every pod in the cluster. Only those that could ever explain a deletion are passed on.
    let drained: Vec<_> = reading
        .facts(&policy)
        .map(decide::nodes_whose_pods_matter)
        .collect();
    for (snapshot, nodes) in reading.survey.snapshots_mut().zip(drained) {
        let short = PdbIndex::new(snapshot.pdbs.iter().filter(|pdb| pdb.is_short()));
        snapshot.pods.retain(|pod| {
            nodes.contains(&pod.node) || (pod.unready && short.covering(pod).next().is_some())
        });
    }
    snapshot::write(&Capture {
        now: reading.now,
        survey: reading.survey,
        ledgers: reading.ledger_state.into_ledgers(reading.now),
        provenance,
    })
    .map(|json| report::ascii_only(&json) + "\n")
    .map_err(|error| Failure::Runtime(format!("cannot write the snapshot: {error}")))
}
