//! What `fix` shows before it asks, and when it stops short.

use super::finding::advice;
use super::finding::{diagnosis, hanging, objection, what_to_do};
use super::terminal::{Ink, Terminal};
use crate::model::Goal;
use crate::model::Hindrance;
use crate::model::Member;
use crate::model::NoPromise;
use crate::model::Promise;
use crate::model::Standing;
use crate::model::StepId;
use crate::model::{Finding, Fix, Report};

/// The finding, and then its fix's whole ladder and objections, or else its advice.
pub fn of_finding(finding: &Finding, report: &Report, terminal: Terminal) -> String {
    let title = terminal.paragraph(
        0,
        Ink::Bold,
        &format!("{} {}", finding.object.kind, finding.object.full_name()),
    );
    let mut text = title + &diagnosis(finding, report, terminal);
    text.extend(
        finding
            .fix
            .as_ref()
            .map(|fix| format!("\n{}", of_fix(fix, terminal))),
    );
    if finding
        .fix
        .as_ref()
        .is_none_or(|fix| !fix.held_by().is_empty())
    {
        text += &what_to_do(finding, terminal);
    }
    text
}

pub fn of_fix(fix: &Fix, terminal: Terminal) -> String {
    let mut text = terminal.paragraph(0, Ink::Bold, &format!("Fix {}", fix.action));
    for (number, step) in (1..).zip(&fix.steps) {
        text += &hanging(
            terminal,
            Ink::Plain,
            &format!("{number}."),
            &step.to_string(),
        );
    }
    if fix.action.ends_a_deletion() || fix.steps.contains(&StepId::SkipDrain) {
        text += &terminal.paragraph(
            2,
            Ink::Faint,
            "A step that the machine controller takes first is skipped. Nothing else is done without asking again.",
        );
    }
    text.extend(
        fix.objections()
            .map(|(guard, raised)| objection(guard, raised, "", terminal)),
    );
    text
}

/// One member of a plan for several, in a few lines.
pub fn of_member<'a>(
    member: &Member,
    findings: &[&Finding],
    fixes: impl Iterator<Item = &'a Fix>,
    terminal: Terminal,
) -> String {
    let mut text = terminal.paragraph(0, Ink::Bold, &member.name);
    for finding in findings {
        text += &terminal.paragraph(
            2,
            Ink::of_severity(finding.severity),
            &format!("{}/{}: {}", finding.check, finding.cause, finding.summary),
        );
    }
    match &member.promise {
        Ok(promise) => text += &of_promise(promise, terminal),
        Err(NoPromise::Well(words)) => {
            text += &terminal.paragraph(2, Ink::Plain, &format!("It {words}."))
        }
        Err(NoPromise::Held(_)) => {}
    }
    let objections = fixes.flat_map(Fix::objections);
    let objections: String = objections
        .map(|(guard, raised)| objection(guard, raised, "", terminal))
        .collect();
    if objections.is_empty() && member.promise.is_err() {
        text.extend(
            findings
                .iter()
                .filter(|finding| finding.fix.is_none())
                .map(|finding| advice(&finding.advice, 2, terminal)),
        );
    }
    text + &objections
}

pub fn of_promise(promise: &Promise, terminal: Terminal) -> String {
    let steps: Vec<String> = promise.steps.iter().map(StepId::to_string).collect();
    let steps =
        (!steps.is_empty()).then(|| hanging(terminal, Ink::Plain, "STEPS", &steps.join("; ")));
    steps.unwrap_or_default() + &of_goal(promise, terminal)
}

pub fn of_goal(promise: &Promise, terminal: Terminal) -> String {
    let goal = match &promise.goal {
        Goal::Gone => "it is gone".to_owned(),
        Goal::Replaced(set) => {
            format!("it is gone, and the new Machine of {set} is Ready or has failed")
        }
        Goal::Ready => "it is Ready".to_owned(),
        Goal::Steps(_) => return String::new(),
    };
    hanging(terminal, Ink::Plain, "UNTIL", &goal)
}

pub fn of_hindrances(hindrances: Option<&Vec<Hindrance>>, terminal: Terminal) -> String {
    let line = |hindrance: &Hindrance| {
        let label = if hindrance.until.is_some() {
            "WAITS"
        } else {
            "HOLDS"
        };
        hanging(terminal, Ink::Yellow, label, &hindrance.to_string())
    };
    hindrances.into_iter().flatten().map(line).collect()
}

/// A line for each member.
pub fn of_standings(standings: &[(Member, Standing)], terminal: Terminal) -> String {
    let line = |(member, standing): &(Member, Standing)| {
        let (ink, label) = match standing {
            Standing::Done(_) => (Ink::Green, "done    "),
            Standing::StaysPaused(_) => (Ink::Yellow, "paused  "),
            Standing::Waiting(..) | Standing::NotDone(_) | Standing::Unshown(_) => {
                (Ink::Red, "NOT DONE")
            }
        };
        hanging(
            terminal,
            ink,
            label,
            &format!("{}: {}", member.name, in_words(standing)),
        )
    };
    standings.iter().map(line).collect()
}

pub fn in_words(standing: &Standing) -> String {
    match standing {
        Standing::Done(words)
        | Standing::Waiting(words, _)
        | Standing::NotDone(words)
        | Standing::StaysPaused(words) => words.clone(),
        Standing::Unshown(step) => format!(
            "things have changed, and the next step is to {step}, which the plan did not show; run the command again for the new plan"
        ),
    }
}
