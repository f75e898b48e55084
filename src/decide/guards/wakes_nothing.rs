use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::Cluster;
use crate::decide::join::Target;
use crate::decide::join::{Change, Forecast, Host};
use crate::decide::reads::declared::Read;
use crate::model::HealthCheck;
use crate::model::{Action, Advice, Guard, Objection, text};

pub const WAKES_HEALTH_CHECK: &str = "wakes-health-check";
const WAKES: Rule = Rule::hazard(
    WAKES_HEALTH_CHECK,
    "Pause that MachineHealthCheck, and remove the pause once its Machines are healthy.",
);
const STILL_NEEDED: Rule = Rule::hazard(
    "pause-still-needed",
    "Heal or replace those Machines, and the pause is lifted.",
);
const UNREAD: Rule = Rule::unknown(
    "health-checks-unread",
    "Grant the list of MachineHealthChecks, or wait for the API server.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::WakesNothing,
    passes_when: "The fix brings no stopped MachineHealthCheck back within its limit while that selects another unhealthy Machine \
                  with something to lose: a host that is not known to be off or gone, a hold, data, or disks that were not read. A paused health check holds nothing, and the auditor's own pause is lifted only once no such Machine is left.",
    reads: &[Read::HealthChecks],
    rules: &[WAKES, STILL_NEEDED, UNREAD],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let cluster = case.cluster;
    if let Target::HealthCheck(check) = case.target {
        return test_lift(cluster, check, objections);
    }
    let Some(host) = case.target.host() else {
        return;
    };
    let change = match case.action {
        Action::MarkFailed => Change::Sickens,
        _ => Change::StopsCounting,
    };
    for forecast in woken_by(cluster, host, change) {
        objections.add(woken(&forecast, objections));
    }
    if cluster.lacks_health_checks_of(host)
        && let Some(victim) = cluster.likely_victim_beside(host)
    {
        let detail = format!(
            "the MachineHealthChecks were not read, and one that has stopped could wake and delete {}",
            name(victim)
        );
        objections.raise(&UNREAD, detail);
    }
}

/// The stopped health checks that would act again, on a host with something to lose.
pub fn woken_by<'c, 'a>(
    cluster: &'c Cluster<'a>,
    host: &'c Host<'a>,
    change: Change,
) -> Vec<Forecast<'c, 'a>> {
    let mut forecasts = cluster.forecast(host, change);
    forecasts.retain(|forecast| forecast.wakes() && forecast.victims().next().is_some());
    forecasts
}

fn test_lift(cluster: &Cluster<'_>, check: &HealthCheck, objections: &mut Objections<'_>) {
    let victims = text::list(cluster.victims_of(check).into_iter().map(name));
    if !victims.is_empty() {
        objections.raise(
            &STILL_NEEDED,
            format!("without its pause, it could delete {victims}"),
        );
    }
    if cluster.snapshot.coverage.is_broken(&check.query()) {
        objections.raise(&UNREAD, "it could not be read again");
    }
}

fn name<'a>(host: &Host<'a>) -> &'a str {
    &host.machine.meta.name
}

fn woken(forecast: &Forecast<'_, '_>, objections: &Objections<'_>) -> Objection {
    let check = forecast.check;
    let deed = if check.external_remediation {
        "remediate"
    } else {
        "delete"
    };
    let detail = format!(
        "MachineHealthCheck {} has stopped, and would then act again and {deed} {}",
        check.meta.name,
        text::list(forecast.victims().map(name))
    );
    Objection {
        remedy: Advice::to_run(
            "Pause the health check until its Machines are healthy",
            check.command_to_pause(),
        ),
        ..objections.about(&WAKES, &check.meta.name, detail)
    }
}
