use super::{Definition, NOT_READ, has_machines_and_nodes};
use crate::decide::advice::{evidence_of_illness, severity_of_loss};
use crate::decide::draft::Draft;
use crate::decide::fixes;
use crate::decide::join::{Fleet, Member};
use crate::model::{Action, Cause, Check, Phase, State};

pub const DEFINITION: Definition = Definition {
    check: Check::FalselyFailed,
    when: "A Machine is Failed, but its Node is Ready and its VM is not known to be down or gone. \
           One missed look-up fails a Machine for good, and a MachineHealthCheck then destroys a healthy host.",
    ages: &[],
    causes: &[(Cause::InstanceRunning, "The cloud shows its VM running."), NOT_READ],
    fixes: &[Action::Revive],
    exclusive: true,
    can_run: has_machines_and_nodes,
    run: |fleet| fleet.living().filter(|it| applies(it)).map(|it| diagnose(fleet, it)).collect(),
};

pub fn applies(member: &Member<'_>) -> bool {
    let is_down = member.seen().is_some_and(|seen| seen.state().is_down() || seen.state() == State::Deleting);
    member.machine.phase == Phase::Failed && member.node_is_ready() && !member.vm_is_absent() && !is_down
}

fn diagnose(fleet: &Fleet<'_>, member: &Member<'_>) -> Draft {
    let (cause, summary) = if member.seen().is_some_and(|seen| seen.state() == State::Running) {
        (Cause::InstanceRunning, "It is marked Failed, but its VM is running and its Node is Ready.")
    } else {
        (Cause::Unverified, "It is marked Failed, but its Node is Ready.")
    };
    Draft {
        severity: severity_of_loss(member.machine),
        own_since: member.machine.failed_since,
        evidence: evidence_of_illness(fleet, member),
        advice: "Do not delete it: the host is alive. Pause any MachineHealthCheck that selects it, \
                 then clear the failure from its status, or drain the Node and replace it at leisure."
            .to_owned(),
        proposal: Some(fixes::revive(fleet, member)),
        ..Draft::about(member, Check::FalselyFailed, cause, summary)
    }
}
