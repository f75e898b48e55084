//! The pages of the other words that a table or an alert can show: causes, reasons, objections, statuses and the alerts themselves.

use strum::VariantArray;

use crate::decide::{CHECKS, guard_definition};
use crate::model::{Cause, FixStatus, Guard, Reason, Severity};

const RUNBOOKS: &str = include_str!("../../docs/runbooks.md");
const CONCEPTS: &str = include_str!("../../docs/concepts.md");

/// Every meaning of the word, in Markdown.
pub fn page(word: &str) -> Option<String> {
    let pages = [
        cause_page(word),
        reason_page(word),
        objection_page(word),
        status_page(word),
        severity_page(word),
        concept(word),
        runbook(word),
    ];
    let pages: Vec<String> = pages.into_iter().flatten().collect();
    (!pages.is_empty()).then(|| pages.join("\n"))
}

fn cause_page(word: &str) -> Option<String> {
    let cause: Cause = word.parse().ok()?;
    let mut page = format!("### {cause}\n\nIt is a cause, under these checks:\n\n");
    for definition in CHECKS {
        let meanings = (definition.causes)()
            .into_iter()
            .filter(|(its, _)| *its == cause);
        page.extend(meanings.map(|(_, meaning)| format!("- `{}`: {meaning}\n", definition.check)));
    }
    Some(page)
}

fn reason_page(word: &str) -> Option<String> {
    let reason: Reason = word.parse().ok()?;
    Some(format!(
        "### {reason}\n\nIt is a finding's reason. {}\n",
        reason.meaning()
    ))
}

/// An objection's id may go on with its subject: `node-uncordoned/NAME`.
fn objection_page(word: &str) -> Option<String> {
    let name = word.split('/').next().unwrap_or(word);
    let mut page = String::new();
    for definition in Guard::VARIANTS.iter().map(|guard| guard_definition(*guard)) {
        for rule in definition.rules.iter().filter(|rule| rule.name == name) {
            let waiver = match rule.waivable {
                true => {
                    "On a Machine, a person may waive it with `machine-auditor fix NAME --waive ID`."
                }
                false => "It can never be waived.",
            };
            page += &format!(
                "\nIt is an objection of the guard `{}`, of the kind `{}`. That guard passes when: {}\n\nRemedy: {} {waiver}\n",
                definition.guard, rule.nature, definition.passes_when, rule.remedy
            );
        }
    }
    (!page.is_empty()).then(|| format!("### {name}\n{page}"))
}

fn status_page(word: &str) -> Option<String> {
    let status: FixStatus = word.parse().ok()?;
    let meaning = match status {
        FixStatus::Held => {
            "A guard objects. `machine-auditor explain NAME` gives each objection with its remedy."
        }
        FixStatus::Ready => {
            "The evidence allows it, but it is not switched on. `machine-auditor fix NAME` applies it."
        }
        FixStatus::Pending => {
            "It is switched on, and waits for a second sighting, the Lease, the budget or the cloud."
        }
        FixStatus::Applied => "It has been done. `machine-auditor history NAME` gives its steps.",
        FixStatus::Failed => {
            "Its write failed, or changed nothing three times. It is tried again after a wait."
        }
    };
    Some(format!("### {status}\n\nIt is a fix's status. {meaning}\n"))
}

fn severity_page(word: &str) -> Option<String> {
    let severity: Severity = word.parse().ok()?;
    let meaning = match severity {
        Severity::Info => "It is probably a wait that will end by itself.",
        Severity::Warning => {
            "It needs a person, but not at once. The example route makes a ticket of it."
        }
        Severity::Critical => "It needs a person now. The example route pages for it.",
    };
    Some(format!(
        "### {severity}\n\nIt is a finding's severity. {meaning}\n"
    ))
}

/// A row of the page's tables. Its words may be joined by hyphens, so that they need no quotes.
fn concept(word: &str) -> Option<String> {
    let word = word.replace('-', " ");
    CONCEPTS.lines().find_map(|line| {
        let (term, meaning) = line
            .strip_prefix("| **")?
            .strip_suffix(" |")?
            .split_once("** | ")?;
        term.eq_ignore_ascii_case(&word)
            .then(|| format!("### {term}\n\n{meaning}\n"))
    })
}

fn runbook(alert: &str) -> Option<String> {
    let is_its_own = |section: &&str| {
        section
            .lines()
            .next()
            .is_some_and(|title| title.eq_ignore_ascii_case(alert))
    };
    let section = RUNBOOKS.split("\n## ").skip(1).find(is_its_own)?;
    Some(format!("### {}\n", section.trim_end()))
}
