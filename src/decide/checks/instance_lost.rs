use super::{Definition, has_machines_and_vms};
use crate::decide::advice::{evidence_of_illness, replace, severity_of_loss};
use crate::decide::draft::Draft;
use crate::decide::fixes;
use crate::decide::join::{Fleet, Member};
use crate::model::{Action, Age, Cause, Check};

pub const DEFINITION: Definition = Definition {
    check: Check::InstanceLost,
    when: "A Machine had a VM, which is now absent, and its controller has not noticed. On the control plane it is `critical`.",
    ages: &[Age::InstanceLost],
    causes: &[(Cause::InstanceGone, "Its VM was deleted from outside the cluster.")],
    fixes: &[Action::MarkFailed],
    exclusive: true,
    can_run: |fleet| has_machines_and_vms(fleet) && fleet.unconfirmed().next().is_none(),
    run: |fleet| {
        let lost = fleet.living().filter(|it| it.vm_is_absent() && it.machine.once_had_vm());
        lost.map(|it| diagnose(fleet, it)).collect()
    },
};

fn diagnose(fleet: &Fleet<'_>, member: &Member<'_>) -> Draft {
    let summary = format!("Its VM is gone, but its phase still says {}.", member.machine.phase);
    Draft {
        severity: severity_of_loss(member.machine),
        began_by: member.quiet_since(),
        age: Some(Age::InstanceLost),
        evidence: evidence_of_illness(fleet, member),
        advice: format!("The cloud's activity log shows who deleted the VM. {}", replace(member)),
        proposal: Some(fixes::mark_failed(fleet, member)),
        ..Draft::about(member, Check::InstanceLost, Cause::InstanceGone, summary)
    }
}
