use super::advice::evidence;
use super::definition::{CheckDefinition, needs_machines};
use super::draft::Draft;
use super::drain_stuck::update_in_conditions;
use crate::decide::join::{Cluster, Host};
use crate::model::time::minutes;
use crate::model::{Age, Cause, Check, Phase, Severity, Statement};

const CHECK: Check = Check("machine-degraded");
const CONDITION: Cause = Cause("condition");
const AGE: Age = Age::new("machine-degraded", minutes(30));

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A Running Machine that no other check matches has a bad condition, or an object that it owns has. A condition that is known to be harmless is `info`, and so is any on a paused Machine.",
    ages: &[AGE],
    causes: || vec![(CONDITION, "The finding quotes the most specific one.")],
    fixes: &[],
    reads: &[],
    exclusive: true,
    evaluation: needs_machines,
    run: |cluster| {
        cluster
            .living()
            .filter_map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Draft> {
    let machine = host.machine;
    // An update's drain is drain-stuck's to tell, and a cluster that is out of reach cluster-stuck's.
    let is_draining =
        host.node.is_some_and(|node| node.cordoned) && update_in_conditions(host).is_some();
    if machine.phase != Phase::Running || is_draining || host.cut_off().is_some() {
        return None;
    }
    let complaints = || machine.statements.iter().filter(|said| said.is_complaint());
    let is_harmless = complaints().all(Statement::is_harmless);
    let counted = || complaints().filter(|said| is_harmless || !said.is_harmless());
    let said = counted().max_by_key(|said| said.specificity())?;
    let summary = match said.topic.as_str() {
        "" => "It is Running, and an object that it owns has failed.".to_owned(),
        topic => format!("It is Running, and the condition {topic} stays bad."),
    };
    let draft = Draft {
        severity: if is_harmless || machine.paused.is_some() {
            Severity::Info
        } else {
            Severity::Warning
        },
        own_since: counted().filter_map(|said| said.since).min(),
        not_before: machine.meta.created,
        age: Some(AGE),
        evidence: evidence(cluster, host),
        advice: machine
            .controller_log()
            .and("The finding ends once the condition is met.".into()),
        ..Draft::about(host, CHECK, CONDITION, summary)
    };
    Some(draft.citing(Some(said.clone()), cluster, Some(machine)))
}
