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
use crate::model::{
    Action, ByHand, Failure, Finding, Fix, FixStatus, Object, Policy, SignedDuration,
};
use crate::progress;
use crate::report::{Terminal, plan};

/// How long a person waits for the second sighting of an absence.
const CONFIRM_AFTER: SignedDuration = SignedDuration::from_secs(30);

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
    result.map_err(|failure| match auditor.stop.is_asked() {
        true => Failure::Runtime("stopped; the same command goes on from here".to_owned()),
        false => failure,
    })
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
    let of_the_run_or_the_object = [String::new(), preview.id.clone()];
    if let Some(why) = of_the_run_or_the_object
        .iter()
        .find_map(|id| pass.failures.get(id))
    {
        return Err(Failure::Runtime(why.clone()));
    }
    let its_findings = || {
        pass.report
            .findings
            .iter()
            .filter(|finding| finding.object.id == preview.id)
    };
    let open: Vec<&Finding> = its_findings().filter(|finding| finding.is_open()).collect();
    if its_findings().any(|finding| {
        finding.fix.as_ref().is_some_and(|fix| {
            fix.action == Action::MarkOutOfService && fix.status == FixStatus::Applied
        })
    }) {
        print(
            "\nKubernetes now frees its pods and volumes. Once the Node is Ready again, the same command takes the taint off.\n",
        )?;
    }
    for finding in open
        .iter()
        .filter(|finding| finding.fix_status() != Some(FixStatus::Applied))
    {
        print(&format!(
            "\n{}",
            plan::of_finding(finding, &pass.report, Terminal::of_stdout())
        ))?;
    }
    if let Some(finding) = open
        .iter()
        .find(|finding| preview.was_to_end(finding.check))
    {
        let why = finding
            .fix
            .as_ref()
            .map(|fix| format!(": {} is {}: {}", fix.action, fix.status, fix.detail));
        return Err(Failure::Runtime(format!(
            "it is still {}{}",
            finding.check,
            why.unwrap_or_default()
        )));
    }
    let is_left =
        |(object, fix): &&(Object, Fix)| preview.is_about(object) && fix.status == FixStatus::Held;
    if let Some((_, fix)) = pass.report.cleanups.iter().find(is_left) {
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
