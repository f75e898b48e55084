use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::Host;
use crate::decide::reads::declared::Read;
use crate::model::Phase;
use crate::model::{Action, Guard};

const MOST_OBJECTS: usize = 3;
const MOST_PERCENT: usize = 20;

const MASS_CHANGE: Rule = Rule::hazard(
    "mass-change",
    "Check that the auditor reads the right cluster and account, then clear them by hand.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::NoMassChange,
    passes_when: "The candidates for the opt-in fixes do not exceed both 3 and 20% of the Machines. For `mark-out-of-service`, every host that is down counts too. For `replace`, every Failed Machine does, unless a person has agreed to the plan.",
    reads: &[Read::Lists],
    rules: &[MASS_CHANGE],
    test: Test::Anything(test),
};

/// Many objects that look abandoned at once point to a fault in what the auditor sees.
fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let cluster = case.cluster;
    let is_in_a_persons_plan = || {
        case.target
            .host()
            .is_some_and(|host| cluster.is_in_a_persons_hands(&host.object()))
    };
    let down = match case.action {
        Action::Replace if is_in_a_persons_plan() => return,
        Action::Replace => cluster
            .living()
            .filter(|host| host.machine.phase == Phase::Failed)
            .count(),
        Action::MarkOutOfService => cluster
            .reported_hosts()
            .filter(|host| host.is_down())
            .count(),
        _ => 0,
    };
    let candidates = cluster.abandoned_count() + down;
    // Anybody with a namespace can make Cluster API Machines, so only those with a Node here count.
    let is_surely_here =
        |host: &&Host<'_>| host.machine.api().is_openshift() || host.node.is_some();
    let machines = cluster.hosts.iter().filter(is_surely_here).count();
    if candidates > MOST_OBJECTS && candidates * 100 > machines * MOST_PERCENT {
        objections.raise(
            &MASS_CHANGE,
            format!(
                "{candidates} objects look abandoned at once, in a cluster of {machines} Machines"
            ),
        );
    }
}
