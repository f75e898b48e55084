//! Will it heal by itself? What the scheduled auditor will do about a finding, and when, or why it will not.

use crate::model::time::human;
use crate::model::{Finding, FixStatus, Prospect, Scheduled, Timestamp, Word, text};

/// What is known of the scheduled auditor.
#[derive(Clone)]
pub enum Watcher {
    /// The input is files, which hold no ledger.
    NotInFiles,
    /// With why.
    Unread(String),
    Nobody,
    Scheduled(Scheduled),
}

pub fn of(finding: &Finding, watcher: &Watcher, now: Timestamp) -> String {
    let Watcher::Scheduled(scheduled) = watcher else {
        return without_schedule(finding, watcher);
    };
    let ago = human(now.duration_since(scheduled.last_pass));
    let next = when(scheduled.next_pass(), now);
    let prospect = scheduled.prospects.get(&finding.object.id);
    let action = prospect.map(|prospect| prospect.action.clone());
    let action = action.or(finding.fix.as_ref().map(|fix| fix.action.into()));
    let blindness = (!scheduled.blind_spots.is_empty())
        .then(|| format!(" It cannot read {}.", text::list(&scheduled.blind_spots)));
    let blindness = blindness.unwrap_or_default();
    match (action, prospect) {
        _ if scheduled.has_stopped(now) => {
            format!("No. The scheduled auditor is not running: its last pass was {ago} ago.")
        }
        (None, _) => format!("{NO_FIX}{blindness}"),
        (Some(action), _) if !scheduled.fixes.contains(&action) => {
            format!("No. The scheduled auditor has {action} switched off.")
        }
        (_, Some(prospect)) => of_prospect(prospect, scheduled, now) + &blindness,
        (Some(_), None) if !blindness.is_empty() => {
            format!("Not while the scheduled auditor is blind.{blindness}")
        }
        (Some(action), None) => match finding.counts_from {
            _ if finding.fix_status() == Some(FixStatus::Held) => {
                format!("No. The scheduled auditor has {action} on, but a guard holds it.")
            }
            Some(time) => format!(
                "Probably. It counts {}, and the scheduled auditor then applies {action} if every guard still passes.",
                when(time, now)
            ),
            None => format!(
                "Perhaps. The scheduled auditor has {action} on, and had not proposed it at its last pass, {ago} ago. Its next pass is due {next}."
            ),
        },
    }
}

const NO_FIX: &str = "Not by the auditor, which has no fix for this.";

fn without_schedule(finding: &Finding, watcher: &Watcher) -> String {
    match (&finding.fix, watcher) {
        (None, _) => NO_FIX.to_owned(),
        (Some(fix), Watcher::Nobody) => format!(
            "No. No scheduled auditor keeps a ledger here, so nothing applies {} unasked.",
            fix.action
        ),
        (Some(_), Watcher::Unread(why)) => format!("That is not known: {why}."),
        (Some(fix), _) => format!(
            "These files do not show whether a scheduled auditor has {} on.",
            fix.action
        ),
    }
}

fn of_prospect(prospect: &Prospect, scheduled: &Scheduled, now: Timestamp) -> String {
    let Prospect {
        action,
        status,
        detail,
        until,
    } = prospect;
    let due = when(until.unwrap_or(scheduled.next_pass()), now);
    match status {
        Word::Known(FixStatus::Held) => {
            format!("No. The scheduled auditor has {action} on, but a guard holds it: {detail}.")
        }
        Word::Known(FixStatus::Ready) => {
            format!("No. The scheduled auditor leaves it alone: {detail}.")
        }
        Word::Known(FixStatus::Failed) => format!(
            "Perhaps. The scheduled auditor has tried {action}, and tries again {due}. So far: {detail}."
        ),
        _ if until.is_none() => {
            format!("No. The scheduled auditor has {action} on, but is {detail}.")
        }
        _ => format!(
            "Yes. The scheduled auditor can apply {action} {due}. At its last pass: {detail}."
        ),
    }
}

fn when(time: Timestamp, now: Timestamp) -> String {
    match time > now {
        true => format!(
            "in {} (at {})",
            human(time.duration_since(now)),
            time.strftime("%H:%M UTC")
        ),
        false => "at any moment".to_owned(),
    }
}
