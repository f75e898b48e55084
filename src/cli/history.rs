//! `history`: what has happened.

use super::arguments::{History, HistoryFormat};
use super::session::connect;
use crate::engine::read_history;
use crate::kube::Documents;
use crate::model::{Failure, PastFinding, PastStep, Policy};
use crate::report::{self, Terminal};

pub async fn history(arguments: &History) -> Result<String, Failure> {
    let api = connect(&arguments.connection).await?;
    let policy = Policy {
        namespace: arguments.connection.namespace.clone(),
        ..Policy::default()
    };
    let history = read_history(&api, &policy)
        .await
        .map_err(Failure::Runtime)?;
    let name = arguments.name.as_ref();
    let is_recent = |time| {
        arguments
            .since
            .is_none_or(|since| api.now().duration_since(time) <= since)
    };
    let steps = history
        .steps
        .iter()
        .filter(|step| name.is_none_or(|name| step.is_about(name)) && is_recent(step.at));
    let steps: Vec<&PastStep> = steps.collect();
    let findings = history.findings.values().filter(|past| {
        past.is_told()
            && name.is_none_or(|name| past.is_about(name))
            && past.end.as_ref().is_none_or(|end| is_recent(end.at))
    });
    let findings: Vec<&PastFinding> = findings.collect();
    Ok(match arguments.output {
        HistoryFormat::Json => report::ascii_only(&report::history::json(&steps, &findings)) + "\n",
        HistoryFormat::Table if steps.is_empty() && findings.is_empty() => {
            "The history has no such finding or step.\n".to_owned()
        }
        HistoryFormat::Table => report::history::render(&steps, &findings, Terminal::of_stdout())
            .trim_start()
            .to_owned(),
    })
}
