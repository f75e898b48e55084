//! What each subcommand does.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::CommandFactory;

use super::arguments::{Audit, Cli, Command, Fixing, Format, Input};
use super::config;
use crate::engine::{Auditor, Collector, Live, Pass, Reading};
use crate::formats::snapshot::{self, Capture};
use crate::inventory::{InventoryFile, clouds};
use crate::model::{AUDITOR, CloudError, Failure, LedgerState, Policy, SignedDuration, Timestamp};
use crate::report::metrics::Run;
use crate::report::{self, Terminal, explain, html, manual, table};
use crate::serve::{Daemon, Gateway};
use crate::stop::Stop;
use crate::{decide, kube, offline, progress};

pub async fn run(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::Audit(arguments) => return audit(&arguments).await,
        Command::Serve { audit, listen } => serve(&audit, listen).await?,
        Command::Explain { name, input } => print(&explain(&name, &input).await?)?,
        Command::Snapshot(input) => print(&snapshot(&input).await?)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), AUDITOR, &mut script);
            print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A reader that stops early, as `head` does, is no failure.
fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = std::io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(Failure::Runtime(
            format!("cannot write the result: {error}"),
        )),
        _ => Ok(()),
    }
}

fn inventory_file(input: &Input) -> Option<InventoryFile> {
    input.inventory.clone().map(|path| InventoryFile {
        path,
        is_complete: input.inventory_complete,
    })
}

async fn live_auditor(input: &Input, policy: Policy) -> Result<Auditor, Failure> {
    let (client, kubeconfig) =
        kube::connect(input.kubeconfig.as_deref(), input.context.as_deref()).await?;
    let open = |access: &clouds::Access| {
        let adapter = clouds::adapter(access.scope.location.provider)
            .ok_or_else(|| CloudError::credentials("there is no adapter for it"))?;
        (adapter.open)(access)
    };
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| AUDITOR.to_owned());
    Ok(Auditor {
        collector: Collector::new(
            Arc::new(Live::new(client, kubeconfig)),
            policy,
            Box::new(open),
            inventory_file(input),
        ),
        holder: format!("{host}_{:08x}", fastrand::u32(..)),
        stop: Stop::on_signal()?,
    })
}

fn offline_pass(input: &Input, policy: &Policy) -> Result<Pass, Failure> {
    let Capture {
        now,
        mut survey,
        mut ledgers,
    } = offline::load(&input.from)?;
    if input.no_cloud || input.inventory.is_some() {
        let inventories = inventory_file(input)
            .iter()
            .map(|file| file.read_for(&survey))
            .collect::<Result<_, _>>()?;
        survey.set_inventories(inventories);
    }
    if let Some(ledgers) = &mut ledgers {
        ledgers.open_for(&survey);
    }
    let reading = Reading {
        survey,
        ledger_state: LedgerState {
            ledgers,
            ..LedgerState::default()
        },
        now: input.now.unwrap_or(now),
    };
    Ok(Pass::offline(reading, policy))
}

/// One pass that writes nothing, live or from files.
async fn look(input: &Input, explained: Option<&str>) -> Result<(Pass, Policy), Failure> {
    let policy = Policy {
        explained: explained.map(str::to_owned),
        ..config::policy(input, &Fixing::default())?
    };
    let _following = progress::follow();
    if !input.from.is_empty() {
        return Ok((offline_pass(input, &policy)?, policy));
    }
    let auditor = live_auditor(input, policy.clone()).await?;
    let pass = auditor.pass().await;
    auditor.close().await;
    Ok((pass?, policy))
}

/// Sightings must outlast the gap between two scheduled passes.
fn scheduled_policy(arguments: &Audit, interval: Duration) -> Result<Policy, Failure> {
    let mut policy = config::policy(&arguments.input, &arguments.fixing)?;
    policy.forget_after = policy
        .forget_after
        .max(SignedDuration::try_from(interval * 3).unwrap_or_default());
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

/// A pass, and the later looks that the flags ask for.
async fn live_run(
    auditor: &Auditor,
    arguments: &Audit,
    gateway: Option<&Gateway>,
    interval: Duration,
) -> (Result<Pass, Failure>, Run) {
    let (began, fixing) = (Instant::now(), &arguments.fixing);
    let next_run = arguments.output.schedule.time_until_next(Timestamp::now());
    let first = auditor.pass().await;
    let first_run = auditor.describe_run(first.is_ok(), began, interval);
    let pass = match first {
        Ok(pass) if pass.has_wakes() && (fixing.wait || fixing.follow_up.is_some()) => pass,
        first => return (first, first_run),
    };
    // A page about one Machine must not wait for another's fix. The last push is the one whose failure is reported.
    if let Some(gateway) = gateway {
        let _ = gateway.push(Some(&pass.report), &first_run).await;
    }
    let pass = match fixing.follow_up.filter(|_| !fixing.wait) {
        Some(limit) => {
            let [limit, gap] =
                [limit.unsigned_abs(), next_run].map(|time| time.saturating_sub(began.elapsed()));
            auditor.follow_up(pass, limit, gap).await
        }
        None => auditor.wait_until_settled(pass).await,
    };
    (
        Ok(pass),
        first_run.followed_by(auditor.describe_run(true, Instant::now(), interval)),
    )
}

async fn audit(arguments: &Audit) -> Result<ExitCode, Failure> {
    let Audit {
        input,
        fixing,
        output,
    } = arguments;
    let is_scheduled = output.push_gateway.is_some() || fixing.remember || fixing.fix.is_some();
    let interval = if is_scheduled {
        output.schedule.longest_gap(Timestamp::now())
    } else {
        Duration::ZERO
    };
    let policy = scheduled_policy(arguments, interval)?;
    let gateway = output
        .push_gateway
        .as_deref()
        .map(Gateway::new)
        .transpose()?;
    let (began, following) = (Instant::now(), progress::follow());
    let (pass, run) = if input.from.is_empty() {
        let auditor = live_auditor(input, policy.clone()).await?;
        let outcome = live_run(&auditor, arguments, gateway.as_ref(), interval).await;
        auditor.close().await;
        outcome
    } else {
        let pass = offline_pass(input, &policy)?;
        let run = Run {
            succeeded: true,
            ended: pass.reading.now,
            duration: began.elapsed(),
            interval,
            cloud_requests: Default::default(),
        };
        (Ok(pass), run)
    };
    drop(following);
    if let Ok(pass) = &pass {
        print(&render(pass, &policy, output.output))?;
    }
    let pushed = match &gateway {
        Some(gateway) => {
            gateway
                .push(pass.as_ref().ok().map(|pass| &pass.report), &run)
                .await
        }
        None => Ok(()),
    };
    let pass = pass?;
    let failures: Vec<String> = pass
        .failures
        .into_values()
        .chain(pushed.err().map(|it| it.to_string()))
        .collect();
    if !failures.is_empty() {
        return Err(Failure::Runtime(failures.join("; ")));
    }
    if let Some(error) = pass
        .reading
        .ledger_state
        .error
        .filter(|_| policy.keeps_ledger())
    {
        tracing::warn!("no fix can run: {error}");
    }
    let mut open = pass
        .report
        .findings
        .iter()
        .filter(|finding| !finding.is_past);
    let matched = output
        .fail_on
        .is_some_and(|least| open.any(|finding| finding.severity >= least));
    Ok(ExitCode::from(u8::from(matched)))
}

fn render(pass: &Pass, policy: &Policy, format: Format) -> String {
    match format {
        Format::Table => table::render(&pass.report, Terminal::of_stdout()),
        Format::Json => report::json(&pass.report),
        Format::Yaml => report::yaml(&pass.report),
        Format::Html => html::render(&pass.report, &pass.reading.host_records(policy), None),
    }
}

async fn serve(arguments: &Audit, address: std::net::SocketAddr) -> Result<(), Failure> {
    let Audit { input, output, .. } = arguments;
    let policy = scheduled_policy(arguments, output.schedule.longest_gap(Timestamp::now()))?;
    if !input.from.is_empty() {
        return Err(Failure::Input(
            "serve needs a live cluster; for a page from files, use audit --from PATH -o html"
                .to_owned(),
        ));
    }
    let gateway = output
        .push_gateway
        .as_deref()
        .map(Gateway::new)
        .transpose()?;
    let auditor = live_auditor(input, policy).await?;
    let served = Daemon {
        auditor: &auditor,
        schedule: &output.schedule,
        gateway: gateway.as_ref(),
    }
    .serve(address)
    .await;
    auditor.close().await;
    served
}

async fn explain(name: &str, input: &Input) -> Result<String, Failure> {
    if let Some(page) = manual::page(name) {
        return Ok(page);
    }
    let (pass, policy) = look(input, Some(name)).await?;
    explain::render(
        name,
        &pass.report,
        &pass.reading.host_records(&policy),
        Terminal::of_stdout(),
    )
    .map_err(Failure::Input)
}

async fn snapshot(input: &Input) -> Result<String, Failure> {
    let (Pass { mut reading, .. }, policy) = look(input, None).await?;
    // A dump has every pod in the cluster. Only those that could ever explain a deletion are passed on.
    let drained: Vec<_> = reading
        .facts(&policy)
        .map(decide::nodes_being_drained)
        .collect();
    for (snapshot, nodes) in reading.survey.snapshots_mut().zip(drained) {
        snapshot.pods.retain(|pod| nodes.contains(&pod.node));
    }
    snapshot::write(&Capture {
        now: reading.now,
        survey: reading.survey,
        ledgers: reading.ledger_state.ledgers,
    })
    .map(|json| report::ascii_only(&json) + "\n")
    .map_err(|error| Failure::Runtime(format!("cannot write the snapshot: {error}")))
}
