use super::{Definition, has_machines_and_vms};
use crate::decide::advice::{evidence_of_illness, replace};
use crate::decide::draft::Draft;
use crate::decide::join::{Fleet, Member};
use crate::model::{Age, Cause, Check, Phase, State};

pub const DEFINITION: Definition = Definition {
    check: Check::InstanceDown,
    when: "A Machine is Running, which only means that its VM exists, and that VM is down.",
    ages: &[Age::InstanceDown],
    causes: &[
        (Cause::Stopped, "Its VM is stopped, suspended or deallocated."),
        (Cause::Error, "Its VM is in an error state."),
    ],
    fixes: &[],
    exclusive: true,
    can_run: has_machines_and_vms,
    run: |fleet| fleet.living().filter_map(|it| diagnose(fleet, it)).collect(),
};

fn diagnose(fleet: &Fleet<'_>, member: &Member<'_>) -> Option<Draft> {
    let seen = member.seen().filter(|_| member.machine.phase == Phase::Running)?;
    let (cause, advice) = match seen.state() {
        State::Stopped => (Cause::Stopped, "Find out who stopped the VM, then start it in the cloud.".to_owned()),
        State::Error => (Cause::Error, format!("Try to recover the VM in the cloud. Otherwise: {}", replace(member))),
        _ => return None,
    };
    let summary = format!("It says Running, but its VM is {}.", seen.instance.state_text());
    Some(Draft {
        began_by: member.quiet_since(),
        age: Some(Age::InstanceDown),
        evidence: evidence_of_illness(fleet, member),
        advice,
        ..Draft::about(member, Check::InstanceDown, cause, summary)
    })
}
