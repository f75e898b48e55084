//! `fix NAME`: show the plan for one object, ask, and see it through. Its writes pass every guard that a daemon's do.

mod consent;
mod preview;

use std::collections::BTreeSet;

use strum::VariantArray;

use self::preview::Preview;
use super::arguments::{self, Fixing};
use super::config;
use super::session::{live_auditor, print};
use crate::engine::{Auditor, Pace, Pass, Subject};
use crate::model::text::{printable, shell_word};
use crate::model::{Action, ByHand, Failure, Finding, FixStatus, Policy, SignedDuration, StepId};
use crate::progress;
use crate::report::{Terminal, plan};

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
        explained: Some(arguments.name.clone()),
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
    let mut wanted = arguments.name.clone();
    while let Ending::Unshown { id, step } = show_and_apply(auditor, arguments, &wanted).await? {
        let news = format!(
            "things have changed, and the next step is to {step}, which the plan did not show"
        );
        if arguments.yes {
            return Err(Failure::Runtime(format!(
                "{news}; run the command again for the new plan"
            )));
        }
        print(&format!("\nStopped: {}.\n\n", printable(&news)))?;
        wanted = id;
    }
    Ok(())
}

enum Ending {
    Done,
    /// The object with this id needs a step that the person has not agreed to.
    Unshown {
        id: String,
        step: StepId,
    },
}

async fn show_and_apply(
    auditor: &mut Auditor,
    arguments: &arguments::Fix,
    wanted: &str,
) -> Result<Ending, Failure> {
    let waivers: BTreeSet<String> = arguments.waive.iter().cloned().collect();
    let preview = Preview::take(auditor, wanted, &waivers).await?;
    print(&preview.render())?;
    if preview.is_well() {
        return Ok(Ending::Done);
    }
    if !waivers.is_empty() && preview.is_blind_to_the_cloud() {
        consent::hand_over(auditor, &preview, arguments, &waivers).await?;
        return Ok(Ending::Done);
    }
    let actions = preview.clear_actions(&waivers)?;
    if arguments.dry_run {
        print("\nNothing holds it. This was a dry run, and nothing was changed.\n")?;
        return Ok(Ending::Done);
    }
    consent::ask(auditor, arguments, "Go ahead?").await?;
    if !waivers.is_empty()
        && let Some(fix) = preview.waived_fix()
    {
        consent::record(auditor, &preview, fix, arguments, &waivers).await?;
    }
    see_through(auditor, &preview, &actions).await
}

/// Only the fixes and the steps that were shown are switched on, and only for that object.
async fn see_through(
    auditor: &mut Auditor,
    preview: &Preview,
    shown: &BTreeSet<Action>,
) -> Result<Ending, Failure> {
    let is_deletion = shown.iter().any(|action| action.ends_a_deletion());
    let is_agreed =
        |action: &Action| shown.contains(action) || (is_deletion && action.is_release());
    let policy = &mut auditor.collector.policy;
    policy.fixes = Action::VARIANTS.iter().copied().filter(is_agreed).collect();
    policy.only = vec![preview.id.clone()];
    policy.by_hand = Some(ByHand {
        began: auditor.collector.api.now(),
        proposed_waivers: BTreeSet::new(),
        agreed_steps: preview.steps(),
    });
    progress::begin_telling();
    let pass = auditor.run(Pace::UntilSettled).await?;
    match unshown_step(&pass, preview, &auditor.collector.policy) {
        Some(step) => Ok(Ending::Unshown {
            id: preview.id.clone(),
            step,
        }),
        None => conclude(&pass, preview).map(|()| Ending::Done),
    }
}

/// The next step of an agreed fix that nothing else keeps back.
fn unshown_step(pass: &Pass, preview: &Preview, policy: &Policy) -> Option<StepId> {
    let findings = pass
        .report
        .findings
        .iter()
        .filter(|finding| finding.is_open());
    let of_findings = findings.filter_map(|finding| Some((&finding.object, finding.fix.as_ref()?)));
    let of_cleanups = pass
        .report
        .cleanups
        .iter()
        .map(|(object, fix)| (object, fix));
    of_findings
        .chain(of_cleanups)
        .filter(|(object, fix)| {
            preview.is_about(object)
                && fix.status == FixStatus::Ready
                && policy.fixes.contains(&fix.action)
        })
        .filter_map(|(_, fix)| fix.steps.first())
        .find(|step| !policy.allows_step(step))
        .cloned()
}

fn conclude(pass: &Pass, preview: &Preview) -> Result<(), Failure> {
    let is_relevant = |subject: &Subject| !matches!(subject, Subject::Fix(id) if *id != preview.id);
    if let Some((_, why)) = pass
        .failures
        .iter()
        .find(|(subject, _)| is_relevant(subject))
    {
        return Err(Failure::Runtime(why.clone()));
    }
    let findings = pass
        .report
        .findings
        .iter()
        .filter(|finding| preview.is_about(&finding.object));
    let (done, left): (Vec<&Finding>, Vec<&Finding>) =
        findings.partition(|finding| finding.fix_status() == Some(FixStatus::Applied));
    if done
        .iter()
        .flat_map(|finding| &finding.fix)
        .any(|fix| fix.action == Action::MarkOutOfService)
    {
        print(AFTER_THE_TAINT)?;
    }
    for finding in left.iter().filter(|finding| finding.is_open()) {
        print(&format!(
            "\n{}",
            plan::of_finding(finding, &pass.report, Terminal::of_stdout())
        ))?;
    }
    let mut open = done.iter().chain(&left).filter(|finding| finding.is_open());
    if let Some(finding) = open.find(|finding| preview.was_to_end(finding.check)) {
        return Err(Failure::Runtime(why_it_remains(finding)));
    }
    let mut cleanups = pass
        .report
        .cleanups
        .iter()
        .filter(|(object, _)| preview.is_about(object));
    if let Some((_, fix)) =
        cleanups.find(|(_, fix)| fix.status == FixStatus::Held && preview.has_only_cleanups())
    {
        return Err(Failure::Runtime(format!(
            "what is left of {} is held: {}",
            fix.action, fix.detail
        )));
    }
    print(&format!(
        "\nDone. machine-auditor history {} has the record.\n",
        shell_word(&preview.name)
    ))
}

fn why_it_remains(finding: &Finding) -> String {
    let check = finding.check;
    match &finding.fix {
        Some(fix) if fix.status == FixStatus::Applied => {
            format!("{} is done, but it is still {check}", fix.action)
        }
        Some(fix) => format!(
            "it is still {check}: {} is {}: {}",
            fix.action, fix.status, fix.detail
        ),
        None => format!("it is still {check}; the next step is above"),
    }
}
