//! `explain` and `history`: the subcommands that answer a question.

use super::arguments::{History, HistoryFormat, Input};
use super::files::{FilePass, Files};
use super::session::{connect, look, reading_policy};
use crate::engine::{Pass, read_history};
use crate::kube::Documents;
use crate::model::text::printable;
use crate::model::{Failure, PastStep, Policy};
use crate::progress;
use crate::report::{self, Terminal, explain, glossary, manual};

pub async fn explain(name: &str, input: &Input) -> Result<String, Failure> {
    let page = glossary::page(name);
    if let Some(entry) = manual::page(name) {
        return Ok(entry + &page.map(|page| format!("\n{page}")).unwrap_or_default());
    }
    // A host could well be called `bootstrap` or `disk`, and then it is the host that is meant.
    let could_be_a_host = name.chars().all(|letter| letter.is_ascii_lowercase());
    match page {
        Some(page) if could_be_a_host => Ok(explain_object(name, input).await.unwrap_or(page)),
        Some(page) => Ok(page),
        None => explain_object(name, input).await,
    }
}

async fn explain_object(name: &str, input: &Input) -> Result<String, Failure> {
    let (policy, _following) = (reading_policy(input, Some(name))?, progress::follow());
    if input.from.is_empty() {
        return explain_in(&look(input, &policy).await?, name, &policy);
    }
    let files = Files::load(input)?;
    if !files.are_several() {
        return explain_in(
            &files.only_pass("explain", input, &policy)?.pass,
            name,
            &policy,
        );
    }
    let mut answers = Vec::new();
    for cluster in files.passes(input, &policy) {
        let FilePass { path, pass, .. } = cluster?;
        let heading = printable(format!("{} ({path})", pass.report.cluster).trim_start());
        answers.extend(
            explain_in(&pass, name, &policy).map(|text| format!("Cluster {heading}\n\n{text}")),
        );
    }
    if answers.is_empty() {
        return Err(Failure::Input(format!(
            "none of the clusters in these files has anything called {name:?}"
        )));
    }
    Ok(answers.join("\n"))
}

fn explain_in(pass: &Pass, name: &str, policy: &Policy) -> Result<String, Failure> {
    let (hosts, terminal) = (pass.reading.host_records(policy), Terminal::of_stdout());
    let lineage = pass.reading.lineage(policy);
    let text =
        explain::render(name, &pass.report, &hosts, &lineage, terminal).map_err(Failure::Input)?;
    let ledgers = pass.reading.ledger_state.ledgers.as_ref();
    let note =
        ledgers.map(|ledgers| explain::note_on_ages(&ledgers.scheduled_ages, policy, terminal));
    Ok(text + &note.unwrap_or_default())
}

pub async fn history(arguments: &History) -> Result<String, Failure> {
    let api = connect(&arguments.connection).await?;
    let policy = Policy {
        namespace: arguments.connection.namespace.clone(),
        ..Policy::default()
    };
    let history = read_history(&api, &policy)
        .await
        .map_err(Failure::Runtime)?;
    let is_wanted = |step: &&PastStep| {
        arguments
            .name
            .as_ref()
            .is_none_or(|name| step.is_about(name))
            && arguments
                .since
                .is_none_or(|since| api.now().duration_since(step.at) <= since)
    };
    let steps: Vec<&PastStep> = history.steps.iter().filter(is_wanted).collect();
    Ok(match arguments.output {
        HistoryFormat::Json => report::ascii_only(&report::history::json(&steps)) + "\n",
        HistoryFormat::Table if steps.is_empty() => "The history has no such step.\n".to_owned(),
        HistoryFormat::Table => report::history::render(&steps, Terminal::of_stdout())
            .trim_start()
            .to_owned(),
    })
}
