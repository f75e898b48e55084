use super::advice::{evidence_of_illness, replace};
use super::definition::{CheckDefinition, NOT_READ, READS_OF_ILLNESS, needs_machines};
use super::draft::Draft;
use crate::decide::join::{Cluster, Host};
use crate::model::{Advice, Age, Cause, Check, Phase, State};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::StuckProvisioning,
    when: "A Machine has no phase, or is Provisioning. With its VM in error it is reported at once.",
    ages: &[Age::StuckProvisioning],
    causes: &[
        (Cause::InstanceError, "Its VM is in an error state."),
        (Cause::InstanceNotCreated, "The cloud has no VM for it."),
        (Cause::InstanceBuilding, "Its VM is still being built."),
        (
            Cause::StatusNotUpdated,
            "Its VM exists, but the controller has not recorded that.",
        ),
        NOT_READ,
    ],
    fixes: &[],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: needs_machines,
    run: |cluster| {
        let provisioning = cluster
            .living()
            .filter(|host| matches!(host.machine.phase, Phase::None | Phase::Provisioning));
        provisioning.map(|host| diagnose(cluster, host)).collect()
    },
};

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Draft {
    let machine = host.machine;
    let fault = host.seen().and_then(|seen| seen.instance.fault.clone());
    let (cause, summary) = match host.seen().map(|seen| seen.state()) {
        Some(State::Error) => {
            let reason = fault.as_deref().unwrap_or("the cloud gives no reason");
            (
                Cause::InstanceError,
                format!("Its VM is in error: {reason}"),
            )
        }
        None if host.vm_is_absent() => (
            Cause::InstanceNotCreated,
            "No VM has been created for it.".to_owned(),
        ),
        Some(State::Creating) => (
            Cause::InstanceBuilding,
            "Its VM is still being built.".to_owned(),
        ),
        Some(State::Unknown) | None => {
            (Cause::Unverified, "It has not been provisioned.".to_owned())
        }
        Some(_) => (
            Cause::StatusNotUpdated,
            "Its VM exists, but the Machine does not say so.".to_owned(),
        ),
    };
    let mut evidence = evidence_of_illness(cluster, host);
    evidence.extend(
        machine
            .paused
            .as_deref()
            .into_iter()
            .chain(machine.invalid())
            .map(|why| format!("The controller leaves it alone: {why}.")),
    );
    Draft {
        own_since: machine.meta.created,
        age: (cause != Cause::InstanceError).then_some(Age::StuckProvisioning),
        evidence,
        advice: match cause {
            Cause::InstanceError => {
                Advice::new("Clear the cause in the cloud first. ").followed_by(replace(host))
            }
            Cause::InstanceBuilding => Advice::new(
                "Look at the VM's tasks in the cloud; an image or a volume is often the slow part.",
            ),
            _ => machine.controller_log(),
        },
        blocker: fault.unwrap_or_default(),
        ..Draft::about(host, Check::StuckProvisioning, cause, summary)
    }
}
