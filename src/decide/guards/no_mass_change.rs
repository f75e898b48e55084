use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::Host;
use crate::decide::reads::declared::Read;
use crate::model::{Action, Age, Guard, Phase, State};

const MOST_OBJECTS: usize = 3;
const MOST_PERCENT: usize = 20;

const MASS_CHANGE: Rule = Rule::hazard(
    "mass-change",
    "Check that the auditor reads the right cluster and account, then clear them by hand.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::NoMassChange,
    passes_when: "Lost VMs, orphan Nodes and orphan VMs together do not exceed both 3 and 20% of the Machines. For `mark-out-of-service`, every host that is down counts too. For `replace`, every Machine that has failed or is stuck provisioning does. A person's `replace` always passes.",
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
    let has_not_come_up = |host: &Host<'_>| {
        let is_overdue = cluster.is_older(host.machine.meta.created, Age::STUCK_PROVISIONING);
        matches!(host.machine.phase, Phase::None | Phase::Provisioning)
            && (is_overdue || host.vm_state() == Some(State::Error))
    };
    // The other lost VMs are among the abandoned already.
    let has_failed_without_vm = |host: &Host<'_>| {
        host.machine.phase == Phase::Failed && host.vm_is_absent() && host.node.is_some()
    };
    let down = match case.action {
        Action::Replace if is_in_a_persons_plan() => return,
        Action::Replace => cluster
            .living()
            .filter(|host| host.machine.phase == Phase::Failed || has_not_come_up(host))
            .count(),
        Action::MarkOutOfService => cluster
            .reported_hosts()
            .filter(|host| host.is_down() || has_failed_without_vm(host))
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
