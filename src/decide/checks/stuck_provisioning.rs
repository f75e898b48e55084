use super::{Definition, NOT_READ, has_machines};
use crate::decide::advice::{controller_log, evidence_of_illness, replace};
use crate::decide::draft::Draft;
use crate::decide::join::{Fleet, Member};
use crate::model::{Age, Cause, Check, Phase, State};

pub const DEFINITION: Definition = Definition {
    check: Check::StuckProvisioning,
    when: "A Machine has no phase, or is Provisioning. With its VM in error it is reported at once.",
    ages: &[Age::StuckProvisioning],
    causes: &[
        (Cause::InstanceError, "Its VM is in an error state."),
        (Cause::InstanceNotCreated, "The cloud has no VM for it."),
        (Cause::InstanceBuilding, "Its VM is still being built."),
        (Cause::StatusNotUpdated, "Its VM exists, but the controller has not recorded that."),
        NOT_READ,
    ],
    fixes: &[],
    exclusive: true,
    can_run: has_machines,
    run: |fleet| {
        let provisioning = fleet.living().filter(|it| matches!(it.machine.phase, Phase::None | Phase::Provisioning));
        provisioning.map(|it| diagnose(fleet, it)).collect()
    },
};

fn diagnose(fleet: &Fleet<'_>, member: &Member<'_>) -> Draft {
    let machine = member.machine;
    let fault = member.seen().and_then(|seen| seen.instance.fault.clone());
    let (cause, summary) = match member.seen().map(|seen| seen.state()) {
        Some(State::Error) => {
            let reason = fault.as_deref().unwrap_or("the cloud gives no reason");
            (Cause::InstanceError, format!("Its VM is in error: {reason}"))
        }
        None if member.vm_is_absent() => (Cause::InstanceNotCreated, "No VM has been created for it.".to_owned()),
        Some(State::Creating) => (Cause::InstanceBuilding, "Its VM is still being built.".to_owned()),
        Some(State::Unknown) | None => (Cause::Unverified, "It has not been provisioned.".to_owned()),
        Some(_) => (Cause::StatusNotUpdated, "Its VM exists, but the Machine does not say so.".to_owned()),
    };
    let mut evidence = evidence_of_illness(fleet, member);
    evidence.extend(
        machine.paused.iter().chain(&machine.invalid).map(|why| format!("The controller leaves it alone: {why}.")),
    );
    Draft {
        own_since: machine.meta.created,
        age: (cause != Cause::InstanceError).then_some(Age::StuckProvisioning),
        evidence,
        advice: match cause {
            Cause::InstanceError => format!("Clear the cause in the cloud first. {}", replace(member)),
            Cause::InstanceBuilding => {
                "Look at the VM's tasks in the cloud; an image or a volume is often the slow part.".to_owned()
            }
            _ => controller_log(machine),
        },
        blocker: fault.unwrap_or_default(),
        ..Draft::about(member, Check::StuckProvisioning, cause, summary)
    }
}
