use super::definition::{CheckDefinition, needs_list_of_each_api};
use super::draft::Draft;
use crate::decide::fixes;
use crate::decide::join::{Cluster, Host};
use crate::model::Action;
use crate::model::Timestamp;
use crate::model::time::minutes;
use crate::model::{Advice, Age, Cause, Check, Command, HealthCheck, Phase, Severity, text};

const CHECK: Check = Check("remediation-stopped");
const TOO_MANY_UNHEALTHY: Cause = Cause("too-many-unhealthy");
const PAUSED_BY_AUDITOR: Cause = Cause("paused-by-auditor");
const AGE: Age = Age::new("remediation-stopped", minutes(10));

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A MachineHealthCheck that is not paused has short-circuited, and replaces nothing. One that the auditor itself has paused is reported at once, as `info` until its age. \
        It is `info` while its only unhealthy Machines are new ones that are starting, or ones that an update is rebooting.",
    ages: &[AGE],
    causes: || {
        vec![
            (
                TOO_MANY_UNHEALTHY,
                "More of its Machines are unhealthy than its limit allows.",
            ),
            (
                PAUSED_BY_AUDITOR,
                "The auditor paused it around a fix, and has not yet lifted the pause.",
            ),
        ]
    },
    fixes: &[Action::PauseHealthCheck],
    reads: &[],
    exclusive: false,
    evaluation: |cluster| needs_list_of_each_api(cluster, |api| api.row().health_checks),
    run: |cluster| {
        let checks = cluster
            .snapshot
            .health_checks
            .iter()
            .filter(|check| cluster.policy.covers(&check.meta.namespace));
        let draft = |check| match check {
            &HealthCheck {
                own_pause: Some(since),
                ..
            } => Some(of_own_pause(cluster, check, since)),
            _ => (check.short_circuited && !check.paused).then(|| diagnose(cluster, check)),
        };
        checks.filter_map(draft).collect()
    },
};

fn of_own_pause<'a>(cluster: &'a Cluster<'a>, check: &'a HealthCheck, since: Timestamp) -> Draft {
    let victims = cluster.victims_of(check);
    let advice = match victims.first() {
        Some(host) => Advice::to_run(
            "The pause is lifted once its Machines are healthy or replaced. Start with one of them",
            Command::auditor("explain").value(&host.object().full_name()),
        ),
        None if cluster.partial_list().is_none() => {
            Advice::to_run("To lift the pause by hand", check.command_to_resume())
        }
        None => Advice::default(),
    };
    Draft {
        severity: if cluster.is_older(Some(since), AGE) {
            Severity::Warning
        } else {
            Severity::Info
        },
        own_since: Some(since),
        advice,
        proposal: Some(fixes::lift_pause(cluster, check)),
        ..Draft::new(
            CHECK,
            PAUSED_BY_AUDITOR,
            check.object(),
            "The auditor paused it around a fix, so it replaces no Machine.",
        )
    }
}

fn is_on_its_way(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    let machine = host.machine;
    let is_starting = machine.phase != Phase::Failed
        && !cluster.is_older(machine.meta.created, Age::NEVER_JOINED);
    let is_leaving =
        machine.is_deleting() && !cluster.is_older(machine.meta.deleted, Age::STUCK_DELETING);
    is_starting || cluster.is_rebooting(host) || is_leaving
}

fn diagnose(cluster: &Cluster<'_>, check: &HealthCheck) -> Draft {
    let selected = cluster
        .hosts
        .iter()
        .filter(|host| check.selects(host.machine));
    let mut unwell: Vec<&Host<'_>> = selected
        .filter(|host| !host.is_well() || host.machine.phase == Phase::Failed)
        .collect();
    unwell.sort_by_key(|host| &host.machine.meta.name);
    let is_passing = !unwell.is_empty() && unwell.iter().all(|host| is_on_its_way(cluster, host));
    let names = text::list(unwell.iter().map(|host| &host.machine.meta.name));
    let caution = "So many at once usually share a cause, such as a zone or the network: find it before you raise the limit, \
        or the check will replace them all.";
    let pause = Advice::to_run(
        "Before you bring any of them back, pause it, or it deletes the slowest",
        check.command_to_pause(),
    );
    let pause = if is_passing { Advice::default() } else { pause };
    let first = unwell.first().map(|host| {
        Advice::to_run(
            "Start with one of them",
            Command::auditor("explain").value(&host.machine.meta.name),
        )
    });
    Draft {
        severity: if is_passing {
            Severity::Info
        } else {
            Severity::Warning
        },
        own_since: check.refusal.as_ref().and_then(|said| said.since),
        age: Some(AGE),
        evidence: text::non_empty(Some(names))
            .map(|names| format!("Of its Machines, these are not well: {names}."))
            .into_iter()
            .collect(),
        advice: Advice::new(caution)
            .and(pause)
            .and(first.unwrap_or_default()),
        ..Draft::new(
            CHECK,
            TOO_MANY_UNHEALTHY,
            check.object(),
            "It has stopped replacing Machines, because too many are unhealthy.",
        )
    }
    .citing(check.refusal.clone(), cluster, None)
}
