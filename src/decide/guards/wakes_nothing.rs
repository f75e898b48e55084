use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::{Change, Forecast, Host};
use crate::decide::reads::declared::Read;
use crate::model::{Action, Advice, Guard, Objection, text};

const WAKES: Rule = Rule::hazard(
    "wakes-health-check",
    "Pause that MachineHealthCheck, and remove the pause once its Machines are healthy.",
);
const UNREAD: Rule = Rule::unknown(
    "health-checks-unread",
    "Grant the list of MachineHealthChecks, or wait for the API server.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::WakesNothing,
    passes_when: "The fix brings no stopped MachineHealthCheck back within its limit while that selects another unhealthy Machine \
                  with something to lose: a host that is not known to be off or gone, a hold, or data. A paused health check holds nothing.",
    reads: &[Read::HealthChecks],
    rules: &[WAKES, UNREAD],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let cluster = case.cluster;
    let Some(host) = case.target.host() else {
        return;
    };
    let change = match case.action {
        Action::MarkFailed => Change::Sickens,
        _ => Change::StopsCounting,
    };
    for forecast in cluster.forecast(host, change) {
        if forecast.wakes() && forecast.victims().next().is_some() {
            objections.add(woken(&forecast, objections));
        }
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
