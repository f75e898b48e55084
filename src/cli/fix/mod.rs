//! `fix NAME`: show the plan for one object, ask, and see it through. Its writes pass every guard that a daemon's do.

mod consent;
mod preview;

use std::collections::BTreeSet;

use strum::VariantArray;

use self::preview::Preview;
use super::arguments::{self, Fixing};
use super::config;
use super::session::{live_auditor, print};
use crate::engine::{Auditor, Pass};
use crate::model::text::shell_word;
use crate::model::{Action, ByHand, Failure, Finding, FixStatus, Policy, SignedDuration};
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
    let waivers: BTreeSet<String> = arguments.waive.iter().cloned().collect();
    let preview = Preview::take(auditor, &arguments.name, &waivers).await?;
    print(&preview.render())?;
    if preview.is_well() {
        return Ok(());
    }
    if !waivers.is_empty() && preview.is_blind_to_the_cloud() {
        return consent::hand_over(auditor, &preview, arguments, &waivers).await;
    }
    let actions = preview.clear_actions(&waivers)?;
    if arguments.dry_run {
        return print("\nNothing holds it. This was a dry run, and nothing was changed.\n");
    }
    consent::ask(auditor, arguments, "Go ahead?").await?;
    if let Some(fix) = preview.waived_fix().filter(|_| !waivers.is_empty()) {
        consent::record(auditor, &preview, fix, arguments, &waivers).await?;
    }
    see_through(auditor, &preview, &actions).await
}

/// Only the fixes that were shown are switched on, and only for that object.
async fn see_through(
    auditor: &mut Auditor,
    preview: &Preview,
    shown: &BTreeSet<Action>,
) -> Result<(), Failure> {
    let is_deletion = shown.iter().any(|action| action.ends_a_deletion());
    let is_agreed =
        |action: &Action| shown.contains(action) || (is_deletion && action.is_release());
    let policy = &mut auditor.collector.policy;
    policy.fixes = Action::VARIANTS.iter().copied().filter(is_agreed).collect();
    policy.only = vec![preview.id.clone()];
    policy.by_hand = Some(ByHand {
        began: auditor.collector.api.now(),
        proposed_waivers: BTreeSet::new(),
    });
    progress::begin_telling();
    let pass = auditor.wait_until_settled(auditor.pass().await?).await;
    conclude(&pass, preview)
}

fn conclude(pass: &Pass, preview: &Preview) -> Result<(), Failure> {
    // A failure of the run itself is filed under no object.
    if let Some(why) = ["", &preview.id]
        .iter()
        .find_map(|id| pass.failures.get(*id))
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
