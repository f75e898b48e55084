//! `explain --from`.

use std::collections::BTreeMap;

use super::answer::{Answer, by_its_node};
use crate::cli::arguments::Input;
use crate::cli::files::{FilePass, Files};
use crate::cli::session::reading_policy;
use crate::engine::Pass;
use crate::logs::Excerpt;
use crate::model::text::printable;
use crate::model::{AUDITOR, Failure, Policy};
use crate::offline;
use crate::report::Terminal;
use crate::report::outlook::Watcher;

pub fn explain(name: &str, input: &Input) -> Result<String, Failure> {
    let policy = reading_policy(input, Some(name))?;
    let files = Files::load(input)?;
    if !files.are_several() {
        return of_cluster(
            files.only_pass("explain", input, &policy)?.pass,
            input,
            &policy,
        );
    }
    let mut answers = Vec::new();
    for cluster in files.passes(input, &policy) {
        let FilePass { path, pass, .. } = cluster?;
        let heading = printable(format!("{} ({path})", pass.report.cluster).trim_start());
        answers.extend(
            of_cluster(pass, input, &policy).map(|text| format!("Cluster {heading}\n\n{text}")),
        );
    }
    if answers.is_empty() {
        return Err(Failure::Input(format!(
            "none of the clusters in these files has anything called {name:?}"
        )));
    }
    Ok(answers.join("\n"))
}

fn of_cluster(pass: Pass, input: &Input, policy: &Policy) -> Result<String, Failure> {
    match by_its_node(&pass, policy).filter(|_| !Answer::new(&pass, policy).is_found()) {
        Some((line, policy)) => {
            Ok(line + &render(&Pass::offline(pass.reading, &policy), input, &policy)?)
        }
        None => render(&pass, input, policy),
    }
}

fn render(pass: &Pass, input: &Input, policy: &Policy) -> Result<String, Failure> {
    let answer = Answer::new(pass, policy);
    let mut logs = BTreeMap::new();
    for (id, query) in answer.log_queries() {
        let excerpt = logs.entry(id).or_insert(Excerpt::about(query.names));
        offline::read_logs(&input.from, &query.deployments, excerpt);
    }
    let ledgers = pass.reading.ledger_state.ledgers.as_ref();
    let scheduled = ledgers.and_then(|ledgers| ledgers.scheduled.clone());
    let watcher = scheduled.map_or(Watcher::NotInFiles, Watcher::Scheduled);
    let text = answer
        .render(watcher, BTreeMap::new(), logs)
        .ok_or_else(|| answer.not_found())?;
    if !text.contains(&format!("{AUDITOR} fix ")) {
        return Ok(text);
    }
    let cluster = match pass.report.cluster.as_str() {
        "" => "the cluster that these files are of",
        name => name,
    };
    let caution = format!(
        "This is from files. Each command below reaches the cluster of your current context, so check that it is {cluster}."
    );
    Ok(Terminal::of_stdout().caution(&caution) + "\n" + &text)
}
