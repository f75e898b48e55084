//! `fix NAME...`: show one plan, ask, see it through, and say what came of each object.

mod consent;
mod preview;

use std::collections::BTreeSet;

use super::arguments::{self, Fixing};
use super::config;
use super::session::{live_auditor, print};
use crate::engine::{Auditor, Batch, Order, Outcome};
use crate::model::text::{count, printable, shell_word};
use crate::model::{Failure, Goal, Member, NoPromise, Policy, SignedDuration, Standing, StepId};
use crate::progress;
use crate::report::Terminal;
use crate::report::plan;

/// How long a person waits for the second sighting of an absence.
const CONFIRM_AFTER: SignedDuration = SignedDuration::from_secs(30);
const AFTER_THE_TAINT: &str = "
Kubernetes now frees its pods and volumes. Run the same command again to go on with a deletion, or to take
the taint off once the Node is Ready.
";

pub async fn run(arguments: &arguments::Fix) -> Result<(), Failure> {
    let input = &arguments.input;
    if !input.from.is_empty() || input.inventory.is_some() {
        return Err(Failure::Input(
            "fix needs the live cluster and its cloud; for files, use explain".to_owned(),
        ));
    }
    let policy = config::policy(input, &Fixing::default())?;
    let policy = Policy {
        confirm_after: policy.confirm_after.min(CONFIRM_AFTER),
        ..policy
    };
    let mut auditor = live_auditor(input, policy).await?;
    let result = fix(&mut auditor, arguments).await;
    auditor.close().await;
    if result.is_err() && auditor.stop.is_asked() {
        // The terminal has echoed the keystroke, with no newline.
        print("\n")?;
        return Err(Failure::Runtime(
            "stopped; the same command goes on from here".to_owned(),
        ));
    }
    result
}

async fn fix(auditor: &mut Auditor, arguments: &arguments::Fix) -> Result<(), Failure> {
    while let Some(outcome) = show_and_apply(auditor, arguments).await? {
        print(&format!(
            "\n{}",
            plan::of_standings(&outcome.standings, Terminal::of_stdout())
        ))?;
        let has_news = outcome
            .standings
            .iter()
            .any(|(_, standing)| matches!(standing, Standing::Unshown(_)));
        if !has_news || arguments.yes || auditor.stop.is_asked() {
            return conclude(&outcome);
        }
        print("\n")?;
    }
    Ok(())
}

/// None if there was nothing to apply.
async fn show_and_apply(
    auditor: &mut Auditor,
    arguments: &arguments::Fix,
) -> Result<Option<Outcome>, Failure> {
    let waivers: BTreeSet<String> = arguments.waive.iter().cloned().collect();
    let order = Order {
        names: &arguments.names,
        waivers: &waivers,
        timeout: arguments.timeout,
    };
    let following = progress::follow();
    let batch = Batch::plan(auditor, &order).await?;
    drop(following);
    print(&preview::render(&batch))?;
    if batch
        .members
        .iter()
        .all(|member| matches!(member.promise, Err(NoPromise::Well(_))))
    {
        return Ok(None);
    }
    if !waivers.is_empty()
        && let Some(machine) = preview::beyond_its_cloud(&batch)
    {
        consent::hand_over(auditor, &batch, machine, arguments, &waivers).await?;
        return Ok(None);
    }
    preview::check_waivers(&batch, &waivers)?;

    let held = batch
        .members
        .iter()
        .filter_map(|member| match &member.promise {
            Err(NoPromise::Held(why)) => Some(why.clone()),
            Ok(promise) if promise.leaves_held.is_some() => promise.leaves_held.clone(),
            _ => preview::hold_in_teardown(&batch, member),
        });
    let failure = failure_of(held.collect(), batch.members.len(), "held");
    if arguments.dry_run || batch.members.iter().all(|member| member.promise.is_err()) {
        failure.map_or(Ok(()), Err)?;
        print("\nNothing holds it. This was a dry run, and nothing was changed.\n")?;
        return Ok(None);
    }
    consent::ask(auditor, arguments, "Go ahead?").await?;
    if !waivers.is_empty() {
        consent::record(auditor, &batch, arguments, &waivers).await?;
    }
    progress::begin_telling();
    Ok(Some(batch.see_through(auditor).await))
}

/// For one object it gives the reason, and for several, whose reasons stand above, their number.
fn failure_of(mut reasons: Vec<String>, all: usize, state: &str) -> Option<Failure> {
    Some(Failure::Runtime(match reasons.len() {
        0 => return None,
        1 => reasons.pop()?,
        number => format!("{number} of the {} are {state}", count(all, "object")),
    }))
}

fn conclude(Outcome { standings, pass }: &Outcome) -> Result<(), Failure> {
    let is_taint = |(member, standing): &(Member, Standing)| {
        let goal = member.promise.as_ref().map(|promise| &promise.goal);
        matches!((goal, standing), (Ok(Goal::Steps(steps)), Standing::Done(_)) if steps.iter().any(|step| matches!(step, StepId::TaintNode { .. })))
    };
    if standings.iter().any(is_taint) {
        print(AFTER_THE_TAINT)?;
    }
    let not_done = standings
        .iter()
        .filter(|(_, standing)| !matches!(standing, Standing::Done(_) | Standing::StaysPaused(_)));
    let failure = failure_of(
        not_done
            .map(|(_, standing)| plan::in_words(standing))
            .collect(),
        standings.len(),
        "not done",
    );
    let only = match standings.as_slice() {
        [(member, _)] => Some(member),
        _ => None,
    };
    if let Some(failure) = failure {
        for finding in pass
            .report
            .open_findings()
            .filter(|finding| only.is_some_and(|member| member.id == finding.object.id))
        {
            print(&format!(
                "\n{}",
                plan::of_finding(finding, &pass.report, Terminal::of_stdout())
            ))?;
        }
        return Err(failure);
    }
    let name = only.map(|member| format!(" {}", printable(&shell_word(&member.name))));
    print(&format!(
        "\nDone. machine-auditor history{} has the record.\n",
        name.unwrap_or_default()
    ))
}
