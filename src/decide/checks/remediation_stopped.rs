use super::definition::{CheckDefinition, needs_list_of_each_api};
use super::draft::Draft;
use crate::decide::join::{Cluster, Host};
use crate::model::time::minutes;
use crate::model::{Advice, Age, Cause, Check, Command, HealthCheck, Phase, Severity, text};

const CHECK: Check = Check("remediation-stopped");
const TOO_MANY_UNHEALTHY: Cause = Cause("too-many-unhealthy");
const AGE: Age = Age::new("remediation-stopped", minutes(10));

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A MachineHealthCheck that is not paused has short-circuited, and replaces nothing. \
        It is `info` while its only unhealthy Machines are new ones that are starting, or ones that an update is rebooting.",
    ages: &[AGE],
    causes: || {
        vec![(
            TOO_MANY_UNHEALTHY,
            "More of its Machines are unhealthy than its limit allows.",
        )]
    },
    fixes: &[],
    reads: &[],
    exclusive: false,
    evaluation: |cluster| needs_list_of_each_api(cluster, |api| api.row().health_checks),
    run: |cluster| {
        let checks = cluster.snapshot.health_checks.iter();
        let stopped = checks.filter(|check| {
            check.short_circuited && !check.paused && cluster.policy.covers(&check.meta.namespace)
        });
        stopped.map(|check| diagnose(cluster, check)).collect()
    },
};

fn is_on_its_way(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    let machine = host.machine;
    let is_starting = machine.phase != Phase::Failed
        && !cluster.is_older(machine.meta.created, Age::NEVER_JOINED);
    let is_rebooting = host.node.is_some_and(|node| {
        node.update.is_some() && !cluster.is_older(node.unready_since(), Age::UPDATE_REBOOT)
    });
    let is_leaving =
        machine.is_deleting() && !cluster.is_older(machine.meta.deleted, Age::STUCK_DELETING);
    is_starting || is_rebooting || is_leaving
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
